//! Why a node, or the whole cluster, cannot take a pod, in kube-scheduler's words.

use std::fmt;

use crate::model::{Resource, Text, Unsupported};

/// Why one node cannot take a pod.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// The pod's affinity names other nodes.
    NotNamed,
    /// Its gang must keep to other nodes.
    OutOfBounds,
    Cordoned,
    Tainted,
    /// It is outside the territory, which upstream calls `addedAffinity`.
    Foreign,
    NodeAffinity,
    PortTaken,
    Short(Resource),
    DiskInUse,
    /// Another pod has a ReadWriteOncePod claim.
    ClaimInUse,
    NoDriver(Text),
    VolumeLimit,
    VolumeAffinity,
    NoVolume,
    NoStorage,
    VolumeGone,
    VolumeZone,
    SpreadLabel,
    Spread,
    PodAffinity,
    AntiAffinity,
    PlacedAntiAffinity,
}

impl Rejection {
    /// Whether a pod with other labels might escape it.
    pub fn depends_on_labels(&self) -> bool {
        matches!(self, Self::Spread | Self::PodAffinity | Self::PlacedAntiAffinity)
    }

    /// Whether taking pods off the node could lift it.
    pub fn is_about_other_pods(&self) -> bool {
        use Rejection::*;
        matches!(
            self,
            PortTaken
                | Short(_)
                | DiskInUse
                | ClaimInUse
                | VolumeLimit
                | Spread
                | AntiAffinity
                | PlacedAntiAffinity
        )
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::NotNamed => "node(s) didn't satisfy plugin(s) [NodeAffinity]",
            Self::OutOfBounds => "node(s) were outside the gang's topology",
            Self::Cordoned => "node(s) were unschedulable",
            Self::Tainted => "node(s) had untolerated taint(s)",
            Self::Foreign => "node(s) didn't match scheduler-enforced node affinity",
            Self::NodeAffinity => "node(s) didn't match Pod's node affinity/selector",
            Self::PortTaken => "node(s) didn't have free ports for the requested pod ports",
            Self::Short(Resource::Pods) => "Too many pods",
            Self::Short(resource) => return write!(f, "Insufficient {resource}"),
            Self::DiskInUse => "node(s) had no available disk",
            Self::ClaimInUse => "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode \
                 already in-use by another pod",
            Self::NoDriver(name) => return write!(f, "{name} CSI driver is not installed on the node"),
            Self::VolumeLimit => "node(s) exceed max volume count",
            Self::VolumeAffinity => "node(s) didn't match PersistentVolume's node affinity",
            Self::NoVolume => "node(s) didn't find available persistent volumes to bind",
            Self::NoStorage => "node(s) did not have enough free storage",
            Self::VolumeGone => "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)",
            Self::VolumeZone => "node(s) had no available volume zone",
            Self::SpreadLabel => "node(s) didn't match pod topology spread constraints (missing required label)",
            Self::Spread => "node(s) didn't match pod topology spread constraints",
            Self::PodAffinity => "node(s) didn't match pod affinity rules",
            Self::AntiAffinity => "node(s) didn't match pod anti-affinity rules",
            Self::PlacedAntiAffinity => "node(s) didn't satisfy existing pods anti-affinity rules",
        })
    }
}

/// Why no node can take a pod, whatever the nodes are like.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    NamesConflict,
    /// What is wrong with a claim.
    Volume(String),
    Unsupported(Unsupported),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NamesConflict => f.write_str("pod affinity terms conflict"),
            Self::Volume(why) => f.write_str(why),
            Self::Unsupported(rule) => rule.fmt(f),
        }
    }
}

//! Claims, volumes and the objects that say where they can be.

use super::{LabelSelector, Labels, NodeTerm, Text};

/// A volume of a pod that bears on its placement.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Mount {
    /// `key` is `namespace/name`. An ephemeral claim is made for the pod, which must own it.
    Claim {
        key: Text,
        ephemeral: bool,
    },
    Inline {
        disk: Option<Disk>,
        lock: Option<DiskLock>,
    },
}

/// A disk as attach limits count it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Disk {
    pub driver: Text,
    pub handle: Text,
    /// Declared in a kind of source that predates CSI, and is now served by this driver.
    pub is_in_tree: bool,
}

/// An inline disk that two pods on one node may not both use.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DiskLock {
    pub id: Text,
    /// For RBD, where two disks are one only if they also have a monitor in common.
    pub monitors: Option<Box<[Text]>>,
    pub shared: bool,
}

impl DiskLock {
    pub fn clashes_with(&self, other: &Self) -> bool {
        let monitors = self.monitors.as_ref().zip(other.monitors.as_ref());
        self.id == other.id
            && !(self.shared && other.shared)
            && monitors.is_none_or(|(ours, theirs)| ours.iter().any(|one| theirs.contains(one)))
    }
}

/// What a claim asks for, or a volume offers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Traits {
    pub class: Text,
    pub attributes_class: Text,
    pub is_block: bool,
    pub access_modes: Box<[Text]>,
    pub bytes: i64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Claim {
    pub uid: Text,
    pub traits: Traits,
    /// `None` matches no volume.
    pub selector: Option<LabelSelector>,
    pub volume: Option<Text>,
    /// The volume controller has finished binding it to `volume`.
    pub is_bound: bool,
    pub is_lost: bool,
    pub terminating: bool,
    /// The node that a provisioner has been told to make its volume for.
    pub selected_node: Option<Text>,
    pub owner_uid: Option<Text>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Volume {
    /// A directory of whichever node the pod is on.
    pub is_host_path: bool,
    pub traits: Traits,
    pub labels: Labels,
    /// A node must match one of these.
    pub node_terms: Option<Box<[NodeTerm]>>,
    /// For an in-tree volume: its plugin, and the terms that hold on a node that has migrated that.
    pub translated: Option<(&'static str, Box<[NodeTerm]>)>,
    /// The key and the UID, which may be empty, of the claim that it is meant for.
    pub claim: Option<(Text, Text)>,
    pub is_available: bool,
    pub terminating: bool,
    pub disk: Option<Disk>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StorageClass {
    pub provisioner: Text,
    pub waits_for_consumer: bool,
    /// A node must match one of these.
    pub topologies: Option<Box<[NodeTerm]>>,
    /// What its volumes count as until they exist.
    pub driver: Text,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CsiNode {
    /// The most volumes of each driver.
    /// A driver with no limit has the greatest.
    pub limits: Box<[(Text, usize)]>,
    /// The in-tree plugins that the node leaves to their CSI drivers.
    pub migrated: Box<[&'static str]>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CsiDriver {
    pub reports_capacity: bool,
    /// A pod with one of its volumes can go only where it is installed.
    pub is_required: bool,
}

/// A CSIStorageCapacity.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Capacity {
    pub class: Text,
    pub nodes: LabelSelector,
    pub largest_volume: i64,
}

/// A VolumeAttachment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attachment {
    pub node: Text,
    pub driver: Text,
    pub volume: Text,
}

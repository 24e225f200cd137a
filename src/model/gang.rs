//! Pods that are of no use unless enough of them run.

use super::{Resources, Text};

/// What a pod says of its gang.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gang {
    /// `namespace/name`.
    pub key: Text,
    pub size: Option<u32>,
    /// The label of whose values the gang must keep to one.
    pub topology: Option<Text>,
    /// A PodGroup of that name has its terms.
    pub has_pod_group: bool,
}

impl Gang {
    pub const LARGEST: u32 = 100_000;
}

/// The PodGroup of kubernetes-sigs/scheduler-plugins.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodGroup {
    pub size: u32,
    /// What its pods will need in all, with those that have yet to be created.
    pub min_resources: Resources,
    /// For how many seconds it may hold room that it does not use.
    pub timeout: Option<u32>,
}

//! A node, as far as scheduling cares. Heartbeats and conditions are not part of it.

use jiff::{SignedDuration, Timestamp};

use super::{Labels, PriceTerms, Resources, Taint, Text};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub name: Text,
    pub labels: Labels,
    pub taints: Box<[Taint]>,
    pub cordoned: bool,
    pub terminating: bool,
    pub created: Option<Timestamp>,
    pub allocatable: Resources,
    /// From the node's own annotations, like the next.
    pub available_until: Option<Timestamp>,
    pub price: PriceTerms,
}

/// What Karpenter means to do with one of its nodes.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeClaim {
    pub node: Text,
    pub expires: Option<Timestamp>,
    /// It will be replaced as soon as the disruption budgets allow.
    pub is_drifted: bool,
}

impl Node {
    /// The taint of a node that `lsmos consolidate` is emptying, or is about to.
    pub const CONSOLIDATING: &str = "lsmos.io/consolidating";
    /// A node that ends within this time is ending soon.
    pub const LAST_WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);

    /// Whether it is being deleted, or has been marked for removal.
    pub fn is_leaving(&self) -> bool {
        self.is_being_removed()
            || self.has_taint(&["DeletionCandidateOfClusterAutoscaler", Self::CONSOLIDATING])
    }

    /// Whether that has begun.
    pub fn is_being_removed(&self) -> bool {
        const MARKS: [&str; 3] =
            ["ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption"];
        self.terminating || self.has_taint(&MARKS)
    }

    pub fn has_taint(&self, keys: &[&str]) -> bool {
        self.taints.iter().any(|taint| keys.contains(&&*taint.key))
    }
}

//! Rules that tie a pod's place to where other pods are.

use super::{LabelSelector, Labels, Pod, Text};

/// Selects pods, and names the label by which nodes count as one place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodTerm {
    /// `None` selects no pod.
    pub selector: Option<LabelSelector>,
    pub namespaces: Box<[Text]>,
    /// Adds to `namespaces`.
    pub namespace_selector: Option<LabelSelector>,
    pub topology_key: Text,
}

impl PodTerm {
    pub fn selects<L: AsRef<Labels>>(&self, pod: &Pod, labels_of: impl Fn(&str) -> L) -> bool {
        let by_labels =
            |selector: &LabelSelector| selector.matches(labels_of(&pod.namespace).as_ref());
        self.selector.as_ref().is_some_and(|selector| selector.matches(&pod.labels))
            && (self.namespaces.contains(&pod.namespace)
                || self.namespace_selector.as_ref().is_some_and(by_labels))
    }
}

/// A topology spread constraint.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spread {
    pub term: PodTerm,
    pub max_skew: i32,
    pub min_domains: usize,
    /// `DoNotSchedule`, as opposed to `ScheduleAnyway`.
    pub is_hard: bool,
    /// Whether to leave out the nodes that the pod's node affinity, or their taints, rule out.
    pub honours_affinity: bool,
    pub honours_taints: bool,
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug, PartialEq)]
pub struct Budget {
    pub namespace: Text,
    pub selector: LabelSelector,
    pub disruptions_allowed: i32,
    /// Pods whose eviction the figure above already allows for.
    pub disrupted: Box<[Text]>,
}

impl Budget {
    /// As the Eviction API reads a budget, an empty selector covers the whole namespace.
    pub fn guards(&self, pod: &Pod) -> bool {
        self.namespace == pod.namespace && self.selector.matches(&pod.labels)
    }

    /// As the scheduler reads a budget, an empty selector covers no pod.
    pub fn covers(&self, pod: &Pod) -> bool {
        self.guards(pod)
            && !self.selector.0.is_empty()
            && !pod.labels.is_empty()
            && !self.disrupted.contains(&pod.name)
    }
}

//! The policies in force, by name.

use foldhash::HashMap;

use super::Decision;
use crate::model::{DEFAULT_POLICY, Pod, Policy, Text};

#[derive(Default)]
pub struct Policies {
    named: HashMap<Text, Policy>,
    built_in: Policy,
}

impl Policies {
    pub(super) fn set(&mut self, name: Text, policy: Option<Policy>) {
        match policy {
            Some(policy) => self.named.insert(name, policy),
            None => self.named.remove(&name),
        };
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Policy> {
        self.named.values()
    }

    pub fn default_policy(&self) -> &Policy {
        self.named.get(DEFAULT_POLICY).unwrap_or(&self.built_in)
    }

    /// The policy that the pod names, or else the default one.
    pub fn of(&self, pod: &Pod) -> (&str, &Policy) {
        let named = pod.constraints.policy.as_ref().and_then(|name| self.named.get_key_value(name));
        named.map_or((DEFAULT_POLICY, self.default_policy()), |(name, policy)| (name, policy))
    }

    /// The text of the annotation that says why the pod went to its node.
    pub fn account_for(&self, pod: &Pod, decision: &Decision) -> String {
        let (name, policy) = self.of(pod);
        format!("{decision}; policy {name}{}", if policy.tuned.is_some() { ", tuned" } else { "" })
    }

    /// What to tell the owner of a pod that names a policy that we do not have.
    pub fn warning(&self, pod: &Pod) -> Option<String> {
        let wanted = pod.constraints.policy.as_ref().filter(|&name| name != self.of(pod).0)?;
        Some(format!(
            "there is no valid SchedulingPolicy {wanted:?}, so {DEFAULT_POLICY:?} applies"
        ))
    }
}

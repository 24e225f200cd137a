//! The placed pods of each gang, leaving out those that are terminating.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::Cluster;
use crate::model::{Pod, PodGroup, Resources, Text, Uid};

#[derive(Default)]
pub struct Members {
    pub pods: BTreeMap<Uid, Arc<Pod>>,
    pub requested: Resources,
    pub last_start: Option<Timestamp>,
}

impl Cluster {
    /// `None` if it has none.
    pub(in crate::engine) fn members(&self, gang: &str) -> Option<&Members> {
        self.gangs.get(gang)
    }

    pub(in crate::engine) fn running_gangs(&self) -> impl Iterator<Item = (&Text, &Members)> {
        self.gangs.iter()
    }

    /// Whether some of the gang runs, but less than it needs.
    pub(in crate::engine) fn is_unfinished(&self, gang: &str) -> bool {
        let Some(Members { pods, requested, .. }) = self.members(gang) else { return false };
        pods.values().next().and_then(|pod| self.gang_size(pod)) > Some(pods.len())
            || self.facts.get(gang).is_some_and(|it: &PodGroup| it.min_resources.exceeds(requested))
    }

    /// As far as one member tells.
    pub fn gang_size(&self, member: &Pod) -> Option<usize> {
        let gang = member.footprint.gang.as_ref()?;
        let stated = || Some(self.facts.get::<PodGroup>(&gang.key)?.size);
        gang.size.or_else(stated).map(|size| size as usize)
    }

    pub(in crate::engine) fn restore_last_start(&mut self, gang: &str, time: Option<Timestamp>) {
        self.gangs.get_mut(gang).into_iter().for_each(|members| members.last_start = time);
    }

    pub(super) fn index_member(&mut self, pod: &Arc<Pod>, present: bool) {
        let Some(key) = pod.gang().filter(|_| !pod.terminating) else { return };
        let members = self.gangs.entry(key.clone()).or_default();
        if present {
            members.pods.insert(pod.uid.clone(), pod.clone());
            members.requested.add_all(&pod.footprint.requests);
            members.last_start = members.last_start.max(pod.started);
        } else {
            members.pods.remove(&pod.uid);
            members.requested.subtract_all(&pod.footprint.requests);
        }
        if members.pods.is_empty() {
            self.gangs.remove(key);
        }
    }
}

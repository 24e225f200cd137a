//! The four volume filters: exclusive use, attach limits, binding and zones.

mod binding;
mod limits;
mod plan;
mod zones;

pub use plan::{Progress, Step, VolumePlan};

use crate::engine::cluster::{Cluster, NodeId, NodeSet};
use crate::engine::feasibility::Feasibility;
use crate::engine::rejection::{Refusal, Rejection};
use crate::model::{Claim, Disk, DiskLock, Mount, Pod, StorageClass, Text, Volume};
use binding::Binding;

/// A claim with its key.
type Keyed<'a> = (&'a Text, &'a Claim);

pub struct Volumes<'a> {
    cluster: &'a Cluster,
    pod: &'a Pod,
    /// The pod's ReadWriteOncePod claims.
    exclusive: Vec<&'a Text>,
    disks: Vec<Disk>,
    required_drivers: Vec<Text>,
    binding: Binding<'a>,
    /// The nodes outside each bound claim's zones.
    out_of_zone: Vec<(&'a Text, NodeSet)>,
}

impl<'a> Volumes<'a> {
    /// `None` for a pod with no volume that matters.
    pub fn of(cluster: &'a Cluster, pod: &'a Pod) -> Result<Option<Self>, Refusal> {
        if pod.footprint.mounts.is_empty() {
            return Ok(None);
        }
        let facts = &cluster.facts;
        let missing =
            |key| Refusal::Volume(format!("persistentvolumeclaim {:?} not found", name_of(key)));
        let find = |key: &'a Text| {
            facts.get::<Claim>(key).map(|claim| (key, claim)).ok_or_else(|| missing(key))
        };
        let shared: Vec<Keyed> =
            pod.footprint.shared_claims().map(find).collect::<Result<_, _>>()?;
        let claims: Vec<Keyed> = pod
            .footprint
            .claims()
            .map(|(key, own)| usable(cluster, pod, key, own))
            .collect::<Result<_, _>>()?;

        let waits = |claim: &Claim| {
            facts
                .get::<StorageClass>(&claim.traits.class)
                .is_some_and(|class| class.waits_for_consumer)
        };
        if claims
            .iter()
            .any(|(_, claim)| !claim.is_bound && (claim.volume.is_some() || !waits(claim)))
        {
            return Err(Refusal::Volume("pod has unbound immediate PersistentVolumeClaims".into()));
        }
        let mut out_of_zone = Vec::new();
        for (key, name) in
            shared.iter().filter_map(|&(key, claim)| Some((key, claim.volume.as_ref()?)))
        {
            let missing = || Refusal::Volume(format!("persistentvolume {name:?} not found"));
            out_of_zone.push((
                key,
                zones::outside(cluster, facts.get::<Volume>(name).ok_or_else(missing)?),
            ));
        }
        let is_exclusive = |(_, claim): &&Keyed| {
            claim.traits.access_modes.iter().any(|mode| mode == "ReadWriteOncePod")
        };
        let mut exclusive: Vec<_> =
            shared.iter().filter(is_exclusive).map(|&(key, _)| key).collect();
        // With nothing to check among placed pods, upstream skips the filter, nominees and all.
        if locks(pod).next().is_none()
            && exclusive.iter().all(|&key| cluster.claim_users.get(key) == 0)
        {
            exclusive.clear();
        }
        let disks = Vec::from_iter(limits::disks_of(cluster, pod));
        Ok(Some(Self {
            cluster,
            pod,
            exclusive,
            required_drivers: limits::required_drivers(cluster, &disks),
            disks,
            binding: Binding::of(cluster, &claims),
            out_of_zone,
        }))
    }

    pub fn filter(&self, result: &mut Feasibility) {
        for node in result.feasible.clone().ones() {
            let host = self.cluster.host(node);
            if let Some(reason) =
                self.judge_use(node, host.usage.mounts, host.pods.iter().map(|pod| &**pod), 0)
            {
                result.reject_node(node, [reason]);
            }
        }
        let feasible = result.feasible.clone();
        result.reject_for_each(
            self.binding.failures().map(|(reason, nodes)| (reason.clone(), nodes & &feasible)),
        );
        self.out_of_zone
            .iter()
            .for_each(|(_, nodes)| result.reject(Rejection::VolumeZone, nodes.clone()));
    }

    /// How many of the pod's exclusive claims `other` uses.
    pub fn exclusive_uses(&self, other: &Pod) -> i32 {
        other.footprint.shared_claims().filter(|key| self.exclusive.contains(key)).count() as i32
    }

    /// The verdict if these were the node's pods with volumes, and the uses of exclusive claims had changed so.
    pub fn judge(&self, node: NodeId, pods: &[&Pod], exclusive_change: i32) -> Vec<Rejection> {
        let mounts = pods.iter().map(|pod| pod.footprint.mounts.len()).sum();
        if let Some(reason) = self.judge_use(node, mounts, pods.iter().copied(), exclusive_change) {
            return vec![reason];
        }
        let failures = self.binding.failures().filter(|(_, nodes)| nodes[node]);
        let mut reasons: Vec<_> = failures.map(|(reason, _)| reason.clone()).collect();
        if reasons.is_empty() && self.out_of_zone.iter().any(|(_, nodes)| nodes[node]) {
            reasons.push(Rejection::VolumeZone);
        }
        reasons
    }

    /// The rules that depend on a node's other pods, which have `mounts` mounts in all.
    fn judge_use<'p>(
        &self,
        node: NodeId,
        mounts: usize,
        pods: impl Iterator<Item = &'p Pod> + Clone,
        exclusive_change: i32,
    ) -> Option<Rejection> {
        let uses = self.exclusive.iter().map(|&key| self.cluster.claim_users.get(key) as i32);
        if locks(self.pod).next().is_some()
            && pods.clone().any(|other| self.shares_disk_with(other))
        {
            Some(Rejection::DiskInUse)
        } else if uses.sum::<i32>() + exclusive_change > 0 {
            Some(Rejection::ClaimInUse)
        } else if let Some(driver) =
            self.required_drivers.iter().find(|it| limits::lacks_driver(self.cluster, node, it))
        {
            Some(Rejection::NoDriver(driver.clone()))
        } else {
            limits::exceeded(self.cluster, node, &self.disks, mounts, pods)
                .map(|_| Rejection::VolumeLimit)
        }
    }

    fn shares_disk_with(&self, other: &Pod) -> bool {
        locks(self.pod).any(|ours| locks(other).any(|theirs| ours.clashes_with(theirs)))
    }

    /// What must be written before the pod can be bound to the node, if anything.
    pub fn plan(&self, node: NodeId) -> Option<VolumePlan> {
        self.binding.plan(node)
    }

    pub fn describe(&self, node: NodeId, reason: &Rejection) -> Option<String> {
        let host = self.cluster.host(node);
        let mut pods = host.pods.iter().map(|pod| &**pod);
        match reason {
            Rejection::DiskInUse => {
                pods.find(|other| self.shares_disk_with(other)).map(|pod| format!("pod {pod}"))
            }
            Rejection::ClaimInUse => {
                let key =
                    self.exclusive.iter().find(|&&key| self.cluster.claim_users.get(key) > 0)?;
                Some(format!("claim {key}"))
            }
            Rejection::VolumeLimit => {
                let (driver, limit) =
                    limits::exceeded(self.cluster, node, &self.disks, host.usage.mounts, pods)?;
                Some(format!("{driver} allows {limit}"))
            }
            Rejection::VolumeZone => self
                .out_of_zone
                .iter()
                .find(|(_, nodes)| nodes[node])
                .map(|(key, _)| format!("claim {key}")),
            _ => self.binding.culprit(node, reason).map(|key| format!("claim {key}")),
        }
    }
}

fn usable<'a>(
    cluster: &'a Cluster,
    pod: &Pod,
    key: &'a Text,
    ephemeral: bool,
) -> Result<Keyed<'a>, Refusal> {
    let name = name_of(key);
    Err(Refusal::Volume(match cluster.facts.get::<Claim>(key) {
        None => format!(
            "waiting for ephemeral volume controller to create the persistentvolumeclaim {name:?}"
        ),
        Some(claim) if claim.is_lost => {
            let volume = claim.volume.as_deref().unwrap_or_default();
            format!(
                "persistentvolumeclaim {name:?} bound to non-existent persistentvolume {volume:?}"
            )
        }
        Some(claim) if claim.terminating => {
            format!("persistentvolumeclaim {name:?} is being deleted")
        }
        Some(claim) if ephemeral && claim.owner_uid.as_deref() != Some(&pod.uid) => {
            format!("PVC {key} was not created for pod {pod} (pod is not owner)")
        }
        Some(claim) => return Ok((key, claim)),
    }))
}

fn name_of(key: &Text) -> &str {
    key.split_once('/').map_or(key, |(_, name)| name)
}

fn locks(pod: &Pod) -> impl Iterator<Item = &DiskLock> {
    pod.footprint.mounts.iter().filter_map(|mount| match mount {
        Mount::Inline { lock, .. } => lock.as_ref(),
        Mount::Claim { .. } => None,
    })
}

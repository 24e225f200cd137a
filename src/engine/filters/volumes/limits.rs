//! The most volumes that each CSI driver can attach to a node.

use foldhash::HashSet;

use crate::engine::cluster::{Cluster, NodeId};
use crate::model::{
    Attachment, Claim, CsiDriver, CsiNode, Disk, Mount, Pod, StorageClass, Text, Volume,
};

pub fn disks_of<'a>(cluster: &'a Cluster, pod: &'a Pod) -> impl Iterator<Item = Disk> {
    let facts = &cluster.facts;
    pod.footprint.mounts.iter().filter_map(|mount| match mount {
        Mount::Inline { disk, .. } => disk.clone(),
        Mount::Claim { key, .. } => {
            let claim = facts.get::<Claim>(key)?;
            match claim.volume.as_ref().and_then(|name| facts.get::<Volume>(name)) {
                Some(volume) => volume.disk.clone(),
                // It will be one disk of its class's driver. No real handle has a NUL in it.
                None => facts.get::<StorageClass>(&claim.traits.class).map(|class| Disk {
                    driver: class.driver.clone(),
                    handle: compact_str::format_compact!("\0{key}"),
                    is_in_tree: false,
                }),
            }
        }
    })
}

/// The drivers of `wanted` that must be on the node.
pub fn required_drivers(cluster: &Cluster, wanted: &[Disk]) -> Vec<Text> {
    let is_required =
        |driver: &&Text| cluster.facts.get::<CsiDriver>(driver).is_some_and(|it| it.is_required);
    wanted.iter().map(|disk| &disk.driver).filter(is_required).cloned().collect()
}

pub fn lacks_driver(cluster: &Cluster, node: NodeId, driver: &Text) -> bool {
    let csi = cluster.facts.get::<CsiNode>(&cluster.host(node).node.name);
    csi.is_none_or(|csi| csi.limits.iter().all(|(installed, _)| installed != driver))
}

/// The driver and limit that `wanted` would exceed beside `pods`, which have `mounts` mounts.
pub fn exceeded<'a, 'p>(
    cluster: &'a Cluster,
    node: NodeId,
    wanted: &[Disk],
    mounts: usize,
    pods: impl Iterator<Item = &'p Pod> + Clone,
) -> Option<&'a (Text, usize)> {
    let (facts, name) = (&cluster.facts, &cluster.host(node).node.name);
    let csi = facts.get::<CsiNode>(name).filter(|_| !wanted.is_empty())?;
    let at_most = wanted.len() + mounts + facts.attachments(name).count();
    csi.limits.iter().filter(|(_, limit)| at_most > *limit).find(|(driver, limit)| {
        let handle = |disk: Disk| (disk.driver == *driver).then_some(disk.handle);
        let attached = |Attachment { driver: attacher, volume, .. }: &Attachment| {
            let disk = facts.get::<Volume>(volume)?.disk.as_ref()?;
            (attacher == driver && !disk.is_in_tree).then(|| disk.handle.clone())
        };
        let mut held: HashSet<Text> =
            pods.clone().flat_map(|pod| disks_of(cluster, pod)).filter_map(handle).collect();
        // Only a volume that a pod already uses is free. One that is merely attached counts twice.
        let new: HashSet<Text> =
            wanted.iter().cloned().filter_map(handle).filter(|it| !held.contains(it)).collect();
        held.extend(facts.attachments(name).filter_map(attached));
        !new.is_empty() && held.len() + new.len() > *limit
    })
}

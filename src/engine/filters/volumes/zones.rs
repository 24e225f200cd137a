//! Where a bound volume is, by its node affinity and by its zone and region labels.

use crate::engine::cluster::{Cluster, NodeSet};
use crate::model::cloud::{REGION_KEYS, ZONE_KEYS};
use crate::model::{CsiNode, Test, Volume};

pub fn in_reach(cluster: &Cluster, volume: &Volume) -> NodeSet {
    let mut nodes = cluster.matching_any(volume.node_terms.as_deref());
    if let Some((plugin, terms)) = &volume.translated {
        let translated = cluster.matching_any(Some(terms));
        let migrated =
            cluster.facts.all::<CsiNode>().filter(|(_, it)| it.migrated.contains(plugin));
        for node in migrated.filter_map(|(name, _)| cluster.find(name)) {
            nodes.set(node, translated[node]);
        }
    }
    nodes
}

pub fn outside(cluster: &Cluster, volume: &Volume) -> NodeSet {
    let mut outside = cluster.no_nodes();
    for [current, old] in [ZONE_KEYS, REGION_KEYS] {
        for key in [current, old] {
            let Some(listed) = volume.labels.get(key) else { continue };
            let values = listed.split("__").map(str::trim);
            // Upstream skips a label that it cannot parse.
            if values.clone().any(str::is_empty) {
                continue;
            }
            // A node that lacks the old label is judged by its current one.
            let mut inside = cluster.in_domains(current, values.clone());
            inside.intersect_with(&cluster.labelled(key, Test::DoesNotExist));
            inside.union_with(&cluster.in_domains(key, values));
            inside.toggle_range(..);
            outside.union_with(&inside);
        }
    }
    // A node with none of the four labels is taken to be in a cluster with one zone.
    let mut zoned = cluster.no_nodes();
    [ZONE_KEYS, REGION_KEYS]
        .as_flattened()
        .iter()
        .for_each(|key| zoned.union_with(&cluster.labelled(key, Test::Exists)));
    outside.intersect_with(&zoned);
    outside
}

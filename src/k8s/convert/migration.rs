//! The kinds of volume that predate CSI, and are now served by a CSI driver.

use crate::k8s::wire::{Expression, NodeSelectorTerm, Word};
use crate::model::cloud::{REGION_KEYS, ZONE_KEYS};
use crate::model::{Labels, Text};

pub struct Migration {
    pub plugin: &'static str,
    pub driver: &'static str,
    /// The node label that takes the place of the zone in a volume's affinity.
    pub zone_key: Option<&'static str>,
}

const fn migration(
    plugin: &'static str,
    driver: &'static str,
    zone_key: Option<&'static str>,
) -> Migration {
    Migration { plugin, driver, zone_key }
}

pub const MIGRATIONS: [Migration; 5] = [
    migration("kubernetes.io/aws-ebs", "ebs.csi.aws.com", Some("topology.ebs.csi.aws.com/zone")),
    migration("kubernetes.io/azure-disk", "disk.csi.azure.com", None),
    migration(
        "kubernetes.io/cinder",
        "cinder.csi.openstack.org",
        Some("topology.cinder.csi.openstack.org/zone"),
    ),
    migration("kubernetes.io/gce-pd", "pd.csi.storage.gke.io", Some("topology.gke.io/zone")),
    migration("kubernetes.io/portworx-volume", "pxd.portworx.com", None),
];

/// A volume's terms as k8s.io/csi-translation-lib rewrites them, given its labels.
pub fn translate(
    mut terms: Vec<NodeSelectorTerm>,
    labels: &Labels,
    zone_key: &str,
) -> Vec<NodeSelectorTerm> {
    let in_terms = |key: &&str| expressions(&terms).any(|it| it.key == *key);
    let zone = ZONE_KEYS.into_iter().find(in_terms);
    let Some(zone) = zone.or(ZONE_KEYS.into_iter().find(|key| labels.get(key).is_some())) else {
        return terms;
    };
    if !rename(&mut terms, zone, zone_key) {
        let listed = labels.get(zone).unwrap_or_default().split("__").filter(|it| !it.is_empty());
        let values: Vec<Word> = listed.map(|zone| Text::from(zone).into()).collect();
        if !values.is_empty() {
            let within = Expression { key: zone_key.into(), operator: "In".into(), values };
            terms.resize_with(terms.len().max(1), NodeSelectorTerm::default);
            terms.iter_mut().for_each(|term| term.match_expressions.push(within.clone()));
        }
    }
    let ([_, old_zone], [region, old_region]) = (ZONE_KEYS, REGION_KEYS);
    if zone == old_zone {
        rename(&mut terms, old_region, region);
    }
    terms
}

fn expressions(terms: &[NodeSelectorTerm]) -> impl Iterator<Item = &Expression> {
    terms.iter().flat_map(|term| &term.match_expressions)
}

/// Does nothing, and says so, unless some expression gives the key a value.
fn rename(terms: &mut [NodeSelectorTerm], from: &str, to: &str) -> bool {
    let has_value = expressions(terms).any(|it| it.key == from && !it.values.is_empty());
    let all = terms.iter_mut().flat_map(|term| &mut term.match_expressions);
    all.filter(|it| has_value && it.key == from).for_each(|it| it.key = to.into());
    has_value
}

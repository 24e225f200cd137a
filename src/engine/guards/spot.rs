//! Keeps off spot nodes the pods that would be hurt by losing one.

use crate::engine::cluster::{Cluster, NodeSet};
use crate::model::{Constraints, Lifetime, OwnerKind, Pod, Requirement, Test, cloud};

pub fn too_risky(cluster: &Cluster, pod: &Pod) -> Option<NodeSet> {
    if cluster.spot.is_clear() {
        return None;
    }
    let footprint = &pod.footprint;
    let at_risk = match &footprint.owner {
        None => true,
        Some(owner) if owner.kind == OwnerKind::StatefulSet || footprint.do_not_evict => true,
        // One replica of each service has to outlive a run on spot capacity.
        Some(owner) => {
            footprint.lifetime == Lifetime::Service
                && cluster.replicas.get(&owner.uid).is_none_or(|replicas| replicas.off_spot == 0)
        }
    };
    (at_risk && !accepts_spot(&pod.constraints)).then(|| cluster.spot.clone())
}

/// Only naming spot counts: a toleration of every taint says nothing about it.
fn accepts_spot(constraints: &Constraints) -> bool {
    let tolerates = constraints.tolerations.iter().any(|toleration| {
        let (key, value) = (toleration.key.as_deref(), toleration.value.as_ref().map(|it| &*it.1));
        // Teams taint spot pools themselves, as `spot=true` or `lifecycle=spot`.
        [key, value].iter().flatten().any(|word| word.eq_ignore_ascii_case("spot"))
            || key.is_some_and(|key| cloud::marks_spot(key, value))
    });
    tolerates || constraints.node_selectors().flat_map(|selector| &selector.0).any(selects_spot)
}

fn selects_spot(Requirement { key, test }: &Requirement) -> bool {
    match test {
        Test::In(values) => values.iter().any(|value| cloud::marks_spot(key, Some(value))),
        // Such a label is on spot nodes alone.
        Test::Exists => cloud::marks_spot(key, Some("true")),
        _ => false,
    }
}

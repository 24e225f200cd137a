//! Guards keep a placement safe under every policy.
//!
//! Invariant: each keeps the nodes that do best on it, so none can leave a pod with nowhere to go.

mod health;
mod home;
mod merits;
mod preference;
mod spot;
mod spread;

use jiff::Timestamp;

pub use health::last_chances;

use super::cluster::{Cluster, NodeId, NodeSet};
use crate::model::{Guard, Pod, Policy};
use merits::Merits;

/// Narrows `nodes`, and returns what each guard removed.
pub fn apply(
    cluster: &Cluster,
    pod: &Pod,
    policy: &Policy,
    now: Timestamp,
    nodes: &mut NodeSet,
) -> Vec<(Guard, NodeSet)> {
    let mut removals = Vec::new();
    for guard in Guard::IN_ORDER.into_iter().filter(|g| !policy.disabled_guards.contains(g)) {
        let by_score = |score: fn(&Cluster, &Pod, &mut Merits)| {
            let mut merits = Merits::new(cluster);
            score(cluster, pod, &mut merits);
            merits.below_best(nodes)
        };
        let worse = match guard {
            Guard::Health => health::unhealthy(cluster, now),
            Guard::Preference => by_score(preference::score),
            Guard::Spread => by_score(spread::score),
            Guard::Accelerator => needless_accelerators(cluster, pod),
            Guard::Spot => spot::too_risky(cluster, pod),
            Guard::Home => home::away(cluster, pod, policy),
        };
        let mut removed = remove(worse, nodes);
        if guard == Guard::Health
            && let Some(more) = remove(health::shortest_lived(cluster, pod, now, nodes), nodes)
        {
            removed.get_or_insert_default().union_with(&more);
        }
        removals.extend(removed.map(|removed| (guard, removed)));
    }
    removals
}

/// Takes the `worse` out of `nodes` and returns them, unless that is none or all.
fn remove(worse: Option<NodeSet>, nodes: &mut NodeSet) -> Option<NodeSet> {
    let mut worse = worse?;
    worse.intersect_with(nodes);
    (!worse.is_clear() && !nodes.is_subset(&worse)).then(|| {
        nodes.difference_with(&worse);
        worse
    })
}

/// The nodes on which the pod would be at risk or in the way, and more so than on one of `accepted`.
/// A guard would only send it there for want of any other.
pub fn hazards(
    cluster: &Cluster,
    pod: &Pod,
    policy: &Policy,
    now: Timestamp,
    accepted: &[NodeId],
) -> NodeSet {
    let unless_accepted =
        |nodes: Option<NodeSet>| nodes.filter(|it| !accepted.iter().any(|&node| it[node]));
    let sets = [
        (Guard::Health, health::unhealthy(cluster, now)),
        (Guard::Health, health::shorter_lived(cluster, pod, now, accepted)),
        (Guard::Accelerator, unless_accepted(needless_accelerators(cluster, pod))),
        (Guard::Spot, unless_accepted(spot::too_risky(cluster, pod))),
        (Guard::Home, unless_accepted(home::away(cluster, pod, policy))),
    ];
    let mut hazards = cluster.no_nodes();
    let in_force = sets.into_iter().filter(|(guard, _)| !policy.disabled_guards.contains(guard));
    in_force.filter_map(|(_, nodes)| nodes).for_each(|nodes| hazards.union_with(&nodes));
    hazards
}

/// A pod that uses no accelerator would take the CPU and memory that one needs.
fn needless_accelerators(cluster: &Cluster, pod: &Pod) -> Option<NodeSet> {
    (!cluster.accelerated.is_clear() && pod.footprint.requests.accelerator_count() == 0)
        .then(|| cluster.accelerated.clone())
}

//! The pod's own soft wishes, by weight.

use super::merits::Merits;
use crate::engine::cluster::Cluster;
use crate::engine::cluster::NodeSums;
use crate::engine::filters::{Census, Skew};
use crate::model::{Pod, Test};

/// Upstream weighs taints against affinity and spread as 3 to 2, and a term weighs at most 100.
const TAINT_WEIGHT: i32 = 150;
/// For each pod by which a `ScheduleAnyway` constraint would be exceeded.
const SKEW_WEIGHT: i32 = 100;

pub fn score(cluster: &Cluster, pod: &Pod, merits: &mut Merits) {
    let constraints = &pod.constraints;
    for (weight, term) in &constraints.preferred_terms {
        merits.add(&cluster.matching(term), *weight);
    }
    for (weight, term) in &constraints.preferred_peers {
        let domains = cluster.labels.values(&term.topology_key);
        for (domain, count) in Census::take(cluster, term, |_, _| true).counts() {
            // One wanted pod is enough, but of unwanted ones the fewer the better.
            merits.add_to_domain(domains, domain, weight * if *weight > 0 { 1 } else { count });
        }
    }
    for skew in Skew::of(cluster, pod, false) {
        let (key, mut worst) = (&skew.rule.term.topology_key, 0);
        for (domain, excess) in skew.overfull() {
            merits.add_to_domain(cluster.labels.values(key), domain, -SKEW_WEIGHT * excess);
            worst = worst.max(excess);
        }
        // As upstream, a node outside every domain comes last.
        merits.add(&cluster.labelled(key, Test::DoesNotExist), -SKEW_WEIGHT * (worst + 1));
    }
    cluster.shunned_by(pod).for_each(|tainted| merits.add(&tainted, -TAINT_WEIGHT));
}

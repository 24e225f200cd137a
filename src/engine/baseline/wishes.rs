//! The TaintToleration, NodeAffinity, InterPodAffinity and PodTopologySpread scores. Each is scaled
//! by its range among the feasible nodes.

use crate::engine::cluster::NodeSums;
use fearless_simd::Level;

use super::{FULL_MARKS, Scores};
use crate::engine::cluster::{Cluster, NodeSet};
use crate::engine::filters::{Census, Skew};
use crate::model::{Baseline, Pod, Test, cloud};

const TAINT_WEIGHT: i32 = 3;
/// Of each of the other three.
const WEIGHT: i32 = 2;
/// The weight of the node affinity that `prepaid-first` gives every pod, which is the most allowed.
const PREPAID_WISH: i32 = 100;
/// Spread adds up fractions before it rounds, so its scores count in these parts of a point.
const PARTS: f64 = 1024.0;
/// The `maxSkew`s of the spread that a replica with no constraint of its own is given.
const DEFAULT_HOST_SKEW: i32 = 3;
const DEFAULT_ZONE_SKEW: i32 = 5;

pub fn add(
    level: Level,
    cluster: &Cluster,
    pod: &Pod,
    baseline: Baseline,
    nodes: &NodeSet,
    total: &mut Scores,
) {
    let mut taints = Scores::new(level, cluster);
    cluster.shunned_by(pod).for_each(|tainted| taints.add(&tainted, 1));
    let mut wanted = Scores::new(level, cluster);
    for (weight, term) in &pod.constraints.preferred_terms {
        wanted.add(&cluster.matching(term), *weight);
    }
    if baseline == Baseline::PrepaidFirst {
        wanted.add(&cluster.present.difference(&cluster.paid).collect(), PREPAID_WISH);
    }
    for (scores, weight) in [(taints, -TAINT_WEIGHT), (wanted, WEIGHT)] {
        if let Some((_, most @ 1..)) = scores.extent(nodes) {
            total.add_scaled(&scores, |score| marks(score, most.into()) * weight);
        }
    }

    let mut peers = Scores::new(level, cluster);
    weigh_peers(cluster, pod, &mut peers);
    if let Some((least, most)) = peers.extent(nodes).filter(|(least, most)| least < most) {
        let (least, range) = (f64::from(least), f64::from(most - least));
        total.add_scaled(&peers, |score| marks((score - least) / range, 1.0) * WEIGHT);
    }

    let (mut crowding, mut labelled) = (Scores::new(level, cluster), nodes.clone());
    match pod.constraints.spreads.is_empty() {
        true => weigh_replicas(cluster, pod, nodes, &mut crowding),
        false => weigh_spreads(cluster, pod, &mut labelled, &mut crowding),
    }
    if let Some((least, most)) = crowding.extent(&labelled) {
        let points = |parts: f64| f64::from((parts / PARTS + 0.5) as i32);
        let (least, most) = (points(least.into()), points(most.into()));
        let mut spread = Scores::new(level, cluster);
        spread.add_scaled(&crowding, |parts| match most > 0.0 {
            true => marks(most + least - points(parts), most),
            false => marks(1.0, 1.0),
        });
        labelled.ones().for_each(|node| total.add_to_node(node, spread.values()[node] * WEIGHT));
    }
}

/// A node that is not feasible may lie outside the range.
fn marks(part: f64, whole: f64) -> i32 {
    (FULL_MARKS * part / whole).clamp(0.0, FULL_MARKS) as i32
}

/// The pod's wishes about the placed pods, and theirs about it.
fn weigh_peers(cluster: &Cluster, pod: &Pod, scores: &mut Scores) {
    for (weight, term) in &pod.constraints.preferred_peers {
        let domains = cluster.labels.values(&term.topology_key);
        for (domain, count) in Census::take(cluster, term, |_, _| true).counts() {
            scores.add_to_domain(domains, domain, weight * count);
        }
    }
    for (weight, terms) in &cluster.wishes {
        let terms = terms.candidates(&pod.labels).filter(|(term, _)| cluster.selects(term, pod));
        for (term, counts) in terms {
            let domains = cluster.labels.values(&term.topology_key);
            for (domain, count) in counts.iter() {
                scores.add_to_domain(domains, domain, weight * count as i32);
            }
        }
    }
}

/// Leaves in `nodes` those that have the label of every `ScheduleAnyway` constraint.
fn weigh_spreads(cluster: &Cluster, pod: &Pod, nodes: &mut NodeSet, scores: &mut Scores) {
    let skews = Skew::of(cluster, pod, false);
    for skew in &skews {
        nodes.intersect_with(&cluster.labelled(&skew.rule.term.topology_key, Test::Exists));
    }
    for skew in &skews {
        let key = &skew.rule.term.topology_key;
        let Some(domains) = cluster.labels.values(key) else { continue };
        let domain_count = match key == cloud::HOST_KEY {
            true => nodes.count_ones(..),
            false => domains.keys_among(nodes),
        };
        scores.add(nodes, allowance(skew.rule.max_skew));
        for (domain, count) in skew.counts() {
            scores.add_to_domain(Some(domains), domain, crowding(count, domain_count));
        }
    }
}

/// Upstream also counts the pods that share a Service, which we do not read.
fn weigh_replicas(cluster: &Cluster, pod: &Pod, nodes: &NodeSet, scores: &mut Scores) {
    let Some(owner) = pod.footprint.replica_owner() else { return };
    let hosts = cluster.labelled(cloud::HOST_KEY, Test::Exists);
    scores.add(&hosts, allowance(DEFAULT_HOST_SKEW));
    scores.add(&cluster.labelled(cloud::ZONE_KEYS[0], Test::Exists), allowance(DEFAULT_ZONE_SKEW));

    let Some(replicas) = cluster.replicas.get(&owner.uid) else { return };
    let (host_count, zone_count) = (nodes.count_ones(..), cluster.zones.keys_among(nodes));
    for (&node, count) in replicas.by_node.iter().filter(|&(&node, _)| hosts[node]) {
        scores.add_to_node(node, crowding(count as i32, host_count));
    }
    let zones = cluster.labels.values(cloud::ZONE_KEYS[0]);
    for (zone, count) in replicas.by_zone.iter() {
        scores.add_to_domain(zones, zone, crowding(count as i32, zone_count));
    }
}

fn allowance(max_skew: i32) -> i32 {
    in_parts((max_skew - 1).into())
}

fn crowding(pods: i32, domains: usize) -> i32 {
    in_parts(f64::from(pods) * (domains as f64 + 2.0).ln())
}

/// Capped, so that the terms of any pod add up within an `i32`.
fn in_parts(points: f64) -> i32 {
    ((points * PARTS).round() as i32).min(1 << 26)
}

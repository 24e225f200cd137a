//! Keeps a gang within one value of its topology label, and in as few zones as it can be.
//!
//! A first seating on all the nodes shows where the policy would like the members. Domains are then
//! tried in that order, leaving out those that plainly lack the room.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::roster::Roster;
use super::seating::{Recourse, Seating, seat};
use crate::engine::cluster::{Cluster, NodeId, NodeSet};
use crate::engine::sandbox::Sandbox;
use crate::engine::{filters, guards};
use crate::model::{Labels, Test, cloud};

#[derive(Default)]
struct Domain {
    nodes: Vec<NodeId>,
    /// At most how many members it has room for now, and would have if it were empty.
    room: usize,
    size: usize,
    /// How many members the first seating put there, and how many run there already.
    seated: usize,
    running: usize,
}

/// The best seating. It has fewer seats than the quorum if the gang does not fit.
pub fn arrange(sandbox: &mut Sandbox, roster: &Roster, recourse: Recourse) -> Seating {
    if let Some(key) = &roster.topology {
        return within_one(key, sandbox, roster, recourse);
    }
    let nodes = sandbox.engine.cluster.present.clone();
    let first = seat(sandbox, roster, &nodes, recourse, 0);
    if first.seats.len() >= roster.quorum() {
        return in_fewest_zones(sandbox, roster, &nodes, recourse, first);
    }
    // Members that must be near each other follow the first, which may have chosen too small a place.
    let attraction = roster.members.iter().find_map(|pod| pod.constraints.affinity.first());
    let elsewhere =
        attraction.map(|term| within_one(&term.topology_key, sandbox, roster, recourse));
    elsewhere.filter(|it| it.seats.len() > first.seats.len()).unwrap_or(first)
}

fn within_one(key: &str, sandbox: &mut Sandbox, roster: &Roster, recourse: Recourse) -> Seating {
    let labelled = sandbox.engine.cluster.labelled(key, Test::Exists);
    let first = seat(sandbox, roster, &labelled, Recourse::None, 0);
    let mut domains = survey(&sandbox.engine.cluster, roster, &labelled, &first, |it| it.get(key));
    if domains.first().is_some_and(|domain| domain.running > 0) {
        domains.truncate(1);
    }
    let (quorum, mut best) = (roster.quorum(), None);
    for (nth, domain) in domains.iter().enumerate() {
        let most = if matches!(recourse, Recourse::None) { domain.room } else { domain.size };
        // The first is tried in full, to say what the gang lacks.
        if nth == 0 || most >= quorum {
            let nodes = set_of(&sandbox.engine.cluster, [domain]);
            let seating =
                seat(sandbox, roster, &nodes, recourse, if nth == 0 { 0 } else { quorum });
            if seating.seats.len() >= quorum {
                return in_fewest_zones(sandbox, roster, &nodes, recourse, seating);
            }
            best.get_or_insert(seating);
        }
    }
    best.unwrap_or(first)
}

fn in_fewest_zones(
    sandbox: &mut Sandbox,
    roster: &Roster,
    nodes: &NodeSet,
    recourse: Recourse,
    first: Seating,
) -> Seating {
    let (cluster, goal) = (&sandbox.engine.cluster, first.seats.len());
    let zone_of = |node: NodeId| cloud::zone(&cluster.host(node).node.labels);
    let used = first.seats.iter().map(|seat| seat.node).chain(homes(cluster, roster));
    let is_in_one = Vec::from_iter(used.map(zone_of)).windows(2).all(|pair| pair[0] == pair[1]);
    // Fewer zones are not worth more victims, or a longer wait.
    if is_in_one || !matches!(recourse, Recourse::None) {
        return first;
    }
    let nodes = without_hazards(sandbox, roster, nodes, &first);
    let mut zones = survey(cluster, roster, &nodes, &first, |it| cloud::zone(it).or(Some("")));
    let to_beat = zones.iter().filter(|zone| zone.seated + zone.running > 0).count();
    let mut taken: Vec<_> = zones.extract_if(.., |zone| zone.running > 0).collect();

    let mut try_with = |taken: &[Domain], another: Option<&Domain>| {
        let zones = || taken.iter().chain(another);
        let could_do =
            zones().count() < to_beat && zones().map(|it| it.room).sum::<usize>() >= goal;
        let nodes = could_do.then(|| set_of(&sandbox.engine.cluster, zones()))?;
        Some(seat(sandbox, roster, &nodes, recourse, goal)).filter(|it| it.seats.len() >= goal)
    };
    let mut found = try_with(&taken, None);
    while found.is_none() && taken.len() + 1 < to_beat {
        found = zones.iter().find_map(|zone| try_with(&taken, Some(zone)));
        let roomiest = (0..zones.len()).min_by_key(|&nth| Reverse(zones[nth].room));
        taken.push(zones.remove(roomiest.unwrap_or_default()));
    }
    found.unwrap_or(first)
}

/// Nor are they worth a node that a guard would have kept the members off.
fn without_hazards(
    sandbox: &Sandbox,
    roster: &Roster,
    nodes: &NodeSet,
    first: &Seating,
) -> NodeSet {
    let (engine, mut nodes) = (&sandbox.engine, nodes.clone());
    let (pod, used) =
        (&roster.members[0], Vec::from_iter(first.seats.iter().map(|seat| seat.node)));
    let policy = engine.policies.of(pod).1;
    nodes.difference_with(&guards::hazards(&engine.cluster, pod, policy, sandbox.now, &used));
    nodes.extend(used);
    nodes.extend(homes(&engine.cluster, roster));
    nodes
}

/// The node of each member that runs.
fn homes<'a>(cluster: &'a Cluster, roster: &Roster) -> impl Iterator<Item = NodeId> + use<'a> {
    let running = cluster.members(&roster.key).into_iter().flat_map(|it| it.pods.values());
    running.filter_map(|pod| cluster.find(pod.node.as_ref()?))
}

/// The domains of `nodes`, the most promising first. Room is judged by the commonest shape.
fn survey<'a>(
    cluster: &'a Cluster,
    roster: &Roster,
    nodes: &NodeSet,
    first: &Seating,
    domain_of: impl Fn(&'a Labels) -> Option<&'a str>,
) -> Vec<Domain> {
    let alike = roster.shapes().min_by_key(|alike| Reverse(alike.len())).unwrap_or_default();
    let (pod, others) = (&alike[0], roster.members.len() - alike.len());
    let (admitting, mut domains) = (filters::admitting(cluster, pod), BTreeMap::<_, Domain>::new());
    let name_of = |node: NodeId| domain_of(&cluster.host(node).node.labels).unwrap_or_default();
    for node in nodes.ones() {
        let (host, domain) = (cluster.host(node), domains.entry(name_of(node)).or_default());
        domain.nodes.push(node);
        if admitting[node] {
            let (size, requests) = (&host.node.allocatable, &pod.footprint.requests);
            domain.room += size.holds(requests, &host.usage.requested).min(alike.len());
            domain.size += size.holds(requests, &Default::default()).min(alike.len());
        }
    }
    for node in first.seats.iter().map(|seat| seat.node) {
        domains.entry(name_of(node)).and_modify(|domain| domain.seated += 1);
    }
    for node in homes(cluster, roster).filter(|&node| nodes[node]) {
        domains.entry(name_of(node)).and_modify(|domain| domain.running += 1);
    }
    let domains = domains.into_values().map(|domain| Domain {
        room: domain.room + others,
        size: domain.size + others,
        ..domain
    });
    let mut domains = Vec::from_iter(domains);
    domains.sort_by_key(|it| Reverse((it.running, it.room.min(roster.members.len()), it.seated)));
    domains
}

fn set_of<'a>(cluster: &Cluster, domains: impl IntoIterator<Item = &'a Domain>) -> NodeSet {
    let mut nodes = cluster.no_nodes();
    nodes.extend(domains.into_iter().flat_map(|domain| domain.nodes.iter().copied()));
    nodes
}

//! Which paid nodes could be emptied, and where their pods would go.
//!
//! The nodes that save most for each eviction are drained first, onto those that will stay. So no
//! pod moves twice, and each move is the decision that its replacement would get.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::sandbox::Sandbox;
use super::{Cluster, Engine, Host, NodeId, NodeSet, guards};
use crate::model::{Billing, Pod, Resource, Resources, Text, UnitPrices};

const HOURS_A_MONTH: f64 = 730.0;
/// Nodes whose prices for their size are within about this share count as equally dear.
const ALIKE_IN_PRICE: f64 = 0.15;

/// The plan is made again, around the nodes that could not be emptied, up to so many times or moves.
const MOST_ROUNDS: usize = 16;
const MOST_MOVES: usize = 50_000;

pub struct Release {
    pub node: Text,
    /// In the order of their eviction.
    pub moves: Vec<(Arc<Pod>, Text)>,
    pub monthly_saving: f64,
}

#[derive(Default)]
pub struct Consolidation {
    /// In the order in which to drain them.
    pub releases: Vec<Release>,
    /// The other candidates, each with why it stays.
    pub kept: Vec<(Text, String)>,
}

impl Engine {
    /// Every pod that keeps one of the `candidates` alive must be free to move, and still have its
    /// constraints. No pod goes to a node that is `closed`.
    pub fn consolidate(
        &mut self,
        candidates: &[Text],
        closed: &[Text],
        now: Timestamp,
    ) -> Consolidation {
        let cluster = &self.cluster;
        let mut candidates =
            Vec::from_iter(candidates.iter().filter_map(|name| cluster.find(name)));
        candidates.sort_by_cached_key(|&node| appeal(cluster.host(node)));
        let mut open = cluster.present.clone();
        closed.iter().filter_map(|name| cluster.find(name)).for_each(|node| open.remove(node));

        let (mut best, mut stuck, mut moves) = (None::<Consolidation>, cluster.no_nodes(), 0);
        for _ in 0..MOST_ROUNDS {
            let was_stuck = stuck.clone();
            let plan = round(&mut Sandbox::new(self, now), &candidates, open.clone(), &mut stuck);
            moves += plan.releases.iter().map(|release| release.moves.len()).sum::<usize>();
            if best.as_ref().is_none_or(|best| plan.monthly_saving() > best.monthly_saving()) {
                best = Some(plan);
            }
            if stuck == was_stuck || moves > MOST_MOVES {
                break;
            }
        }
        best.unwrap_or_default()
    }
}

impl Consolidation {
    pub fn monthly_saving(&self) -> f64 {
        self.releases.iter().fold(0.0, |sum, release| sum + release.monthly_saving)
    }
}

/// Tries the candidates that are not known to be `stuck` first, and adds to those.
fn round(
    sandbox: &mut Sandbox,
    candidates: &[NodeId],
    mut open: NodeSet,
    stuck: &mut NodeSet,
) -> Consolidation {
    let cluster = &sandbox.engine.cluster;
    let (mut likely, others) = by_volume(cluster, candidates, &open, stuck);
    likely.iter().for_each(|&node| open.remove(node));
    // Small pods would take the room that large ones need.
    likely.sort_by_cached_key(|&node| {
        let host = cluster.host(node);
        Reverse(tenants(host).map(|pod| share(pod, host).to_bits()).max().unwrap_or(u64::MAX))
    });
    let (mut plan, mut has_taken_pods) = (Consolidation::default(), cluster.no_nodes());
    for (nth, &node) in likely.iter().chain(&others).enumerate() {
        open.remove(node);
        let drained = match has_taken_pods[node] {
            true => Err("it takes other nodes' pods".into()),
            false => sandbox.all_or_none(|sandbox| drain(sandbox, node, &open)),
        };
        let cluster = &sandbox.engine.cluster;
        match drained {
            Ok(release) => {
                has_taken_pods.extend(release.moves.iter().filter_map(|(_, to)| cluster.find(to)));
                plan.releases.push(release);
            }
            Err(why) => {
                open.insert(node);
                stuck.set(node, stuck[node] || nth < likely.len());
                plan.kept.push((cluster.host(node).node.name.clone(), why));
            }
        }
    }
    plan
}

fn drain(sandbox: &mut Sandbox, node: NodeId, open: &NodeSet) -> Result<Release, String> {
    let (host, now) = (sandbox.engine.cluster.host(node), sandbox.now);
    let mut pods = Vec::from_iter(tenants(host).cloned());
    pods.sort_by(|a, b| share(b, host).total_cmp(&share(a, host)).then(a.uid.cmp(&b.uid)));
    let monthly_saving = monthly_price(host, now);
    let mut release = Release { node: host.node.name.clone(), moves: Vec::new(), monthly_saving };
    for pod in pods {
        sandbox.lift(&pod.uid);
        let (engine, pending) = (&mut *sandbox.engine, Pod { node: None, ..Pod::clone(&pod) });
        engine.cluster.prepare_for(&pending);
        let mut bounds = open.clone();
        // A saving is no reason to leave a pod worse off than a guard would have.
        let hazards = guards::hazards(&engine.cluster, &pod, engine.policies.of(&pod).1, now);
        hazards.iter().filter(|it| !it[node]).for_each(|it| bounds.difference_with(it));
        let choice = engine.decide_within(&pending, now.into(), Some(&bounds)).choice;
        let to = choice.ok_or_else(|| format!("no node that stays would take {pod}"))?.node;
        let host = engine.cluster.host(to);
        if host.rate.billing == Billing::Use {
            release.monthly_saving -= share(&pod, host) * monthly_price(host, now);
        }
        release.moves.push((pod, host.node.name.clone()));
        sandbox.place(&pending, to);
    }
    match release.monthly_saving > 0.0 {
        true => Ok(release),
        false => Err("its pods would cost more elsewhere".into()),
    }
}

fn tenants(host: &Host) -> impl Iterator<Item = &Arc<Pod>> {
    host.pods.iter().filter(|pod| pod.keeps_node_alive())
}

/// Less is better: the dearest for its size, and then the fewest evictions for its price.
fn appeal(host: &Host) -> impl Ord + use<> {
    let hourly = host.rate.hold_hourly();
    let dearness = hourly / UnitPrices::GUESS.hourly(&host.node.allocatable);
    let evictions = tenants(host).count() as f64 / hourly;
    let dearness = (dearness.ln() / ALIKE_IN_PRICE).round() as i64;
    // Positive floats sort as their bits do.
    (Reverse(dearness), evictions.to_bits(), host.load().to_bits(), host.node.name.clone())
}

/// Splits off the first candidates that the free room would make up for, if it could all be used.
fn by_volume(
    cluster: &Cluster,
    candidates: &[NodeId],
    open: &NodeSet,
    stuck: &NodeSet,
) -> (Vec<NodeId>, Vec<NodeId>) {
    let mut free = Resources::default();
    for host in open.difference(&cluster.cordoned).map(|node| cluster.host(node)) {
        for (resource, size) in host.node.allocatable.iter() {
            free.add(resource, (size - host.usage.requested.get(resource)).max(0));
        }
    }
    candidates.iter().partition(|&&node| {
        let host = cluster.host(node);
        let mut lost = host.node.allocatable.clone();
        let daemons = host.pods.iter().filter(|pod| !pod.keeps_node_alive());
        daemons.for_each(|pod| lost.subtract_all(&pod.footprint.requests));
        let can_go = !stuck[node] && !lost.exceeds(&free);
        if can_go {
            free.subtract_all(&lost);
        }
        can_go
    })
}

/// The greatest of the pod's shares of the node's CPU, memory and accelerators.
fn share(pod: &Pod, host: &Host) -> f64 {
    let requests = &pod.footprint.requests;
    let amounts = [(&Resource::Cpu, requests.cpu), (&Resource::Memory, requests.memory)];
    let amounts = amounts.into_iter().chain(requests.accelerators());
    amounts
        .map(|(it, amount)| amount as f64 / host.node.allocatable.get(it).max(1) as f64)
        .fold(0.0, f64::max)
}

/// A tariff repeats each week.
fn monthly_price(host: &Host, now: Timestamp) -> f64 {
    let (clock, week) = (&host.rate.clock, SignedDuration::from_hours(7 * 24));
    let factor = clock.tariff.as_ref().map_or(1.0, |tariff| {
        let spans = tariff.spans(clock.zone_or_utc(), now, week).into_iter();
        spans.map(|it| f64::from((it.end - it.start) * it.factor)).sum::<f64>()
            / week.as_hours() as f64
    });
    host.rate.hourly * factor * HOURS_A_MONTH
}

//! Which paid nodes could be emptied, and where their pods would go.
//!
//! The nodes that save most for each eviction are drained first, onto those that will stay. So no
//! pod moves twice, and each move is the decision that its replacement would get.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::sandbox::Sandbox;
use super::{Cluster, Engine, Host, NodeId, NodeSet, guards};
use crate::model::{Billing, Claim, Pod, Resources, Text, UnitPrices, Volume};

const DOWN: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];
const HOURS_A_MONTH: f64 = 730.0;
/// Nodes whose prices are within about this share count as equally dear.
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
    /// constraints. No more than `most` nodes have their pods moved.
    pub fn consolidate(
        &mut self,
        candidates: &[Text],
        most: usize,
        now: Timestamp,
    ) -> Consolidation {
        let cluster = &self.cluster;
        let candidates = Vec::from_iter(candidates.iter().filter_map(|name| cluster.find(name)));
        let (mut open, mut ours) = (destinations(cluster), cluster.no_nodes());
        ours.extend(candidates.iter().copied());
        // A pod would keep such a node from being removed, and we could not weigh that.
        for (node, host) in cluster.hosts().filter(|&(node, _)| !ours[node]) {
            open.set(
                node,
                open[node] && (host.rate.hold_hourly() == 0.0 || tenants(host).next().is_some()),
            );
        }
        let mut search = Search { candidates, open, stuck: cluster.no_nodes(), most };
        search.choose_order(cluster);

        let (mut best, mut moves) = (None::<Consolidation>, 0);
        for _ in 0..MOST_ROUNDS {
            let was_stuck = search.stuck.clone();
            let plan = search.round(&mut Sandbox::new(self, now));
            moves += plan.releases.iter().map(|release| release.moves.len()).sum::<usize>();
            if best.as_ref().is_none_or(|best| plan.monthly_saving() > best.monthly_saving()) {
                best = Some(plan);
            }
            if search.stuck == was_stuck || moves > MOST_MOVES {
                break;
            }
        }
        best.unwrap_or_default()
    }

    /// Whether one node of a plan can still be emptied, onto nodes other than the `closed`.
    pub fn drain_alone(
        &mut self,
        node: &str,
        closed: &[Text],
        now: Timestamp,
    ) -> Result<Release, String> {
        let (node, mut open) =
            (self.cluster.find(node).ok_or("it has gone")?, destinations(&self.cluster));
        closed.iter().filter_map(|name| self.cluster.find(name)).for_each(|node| open.remove(node));
        drain(&mut Sandbox::new(self, now), node, &open)
    }
}

impl Consolidation {
    pub fn monthly_saving(&self) -> f64 {
        self.releases.iter().fold(0.0, |sum, release| sum + release.monthly_saving)
    }
}

/// A pod may tolerate a node that is cordoned or down.
fn destinations(cluster: &Cluster) -> NodeSet {
    let is_fit =
        |host: &Host| !host.is_foreign && !host.node.cordoned && !host.node.has_taint(&DOWN);
    let mut nodes = cluster.no_nodes();
    nodes.extend(cluster.hosts().filter(|(_, host)| is_fit(host)).map(|(node, _)| node));
    nodes
}

struct Search {
    /// The most appealing first.
    candidates: Vec<NodeId>,
    open: NodeSet,
    /// Those that an earlier round could not empty.
    stuck: NodeSet,
    most: usize,
}

impl Search {
    /// The dearest for their size leave the most room for the money. But where few nodes can go, the
    /// dearest of all may save more.
    fn choose_order(&mut self, cluster: &Cluster) {
        let price = |&node: &NodeId| cluster.host(node).rate.hold_hourly();
        let [for_size, in_all] = [true, false].map(|is_for_size| {
            self.candidates.sort_by_cached_key(|&node| appeal(cluster.host(node), is_for_size));
            (self.by_volume(cluster).0.iter().map(price).sum::<f64>(), self.candidates.clone())
        });
        self.candidates = if in_all.0 > for_size.0 { in_all.1 } else { for_size.1 };
    }

    /// Splits off the first candidates that the free room would make up for, if it could all be used.
    fn by_volume(&self, cluster: &Cluster) -> (Vec<NodeId>, Vec<NodeId>) {
        let (mut free, mut allowed) = (Resources::default(), self.most);
        for host in self.open.ones().map(|node| cluster.host(node)) {
            for (resource, _) in host.node.allocatable.iter() {
                free.add(resource, host.free(resource).max(0));
            }
        }
        self.candidates.iter().partition(|&&node| {
            let host = cluster.host(node);
            let (mut lost, effort) = (host.node.allocatable.clone(), tenants(host).take(1).count());
            let daemons = host.pods.iter().filter(|pod| !pod.keeps_node_alive());
            daemons.for_each(|pod| lost.subtract_all(&pod.footprint.requests));
            let can_go = !self.stuck[node] && effort <= allowed && !lost.exceeds(&free);
            if can_go {
                free.subtract_all(&lost);
                allowed -= effort;
            }
            can_go
        })
    }

    fn round(&mut self, sandbox: &mut Sandbox) -> Consolidation {
        let cluster = &sandbox.engine.cluster;
        let ((mut likely, others), mut open) = (self.by_volume(cluster), self.open.clone());
        likely.iter().for_each(|&node| open.remove(node));
        // Small pods would take the room that large ones need.
        likely.sort_by_cached_key(|&node| {
            let host = cluster.host(node);
            Reverse(tenants(host).map(|pod| share(pod, host).to_bits()).max().unwrap_or(u64::MAX))
        });
        let (mut plan, mut has_taken_pods) = (Consolidation::default(), cluster.no_nodes());
        let mut allowed = self.most;
        for (nth, &node) in likely.iter().chain(&others).enumerate() {
            open.remove(node);
            let effort = tenants(sandbox.engine.cluster.host(node)).take(1).count();
            let drained = match has_taken_pods[node] {
                true => Err("it takes other nodes' pods".into()),
                false if effort > allowed => Err("no more nodes may be emptied in one run".into()),
                false => sandbox.all_or_none(|sandbox| drain(sandbox, node, &open)),
            };
            let cluster = &sandbox.engine.cluster;
            match drained {
                Ok(release) => {
                    let targets = release.moves.iter().filter_map(|(_, to)| cluster.find(to));
                    has_taken_pods.extend(targets);
                    allowed -= effort;
                    plan.releases.push(release);
                }
                Err(why) => {
                    open.set(node, self.open[node]);
                    self.stuck.extend((nth < likely.len()).then_some(node));
                    plan.kept.push((cluster.host(node).node.name.clone(), why));
                }
            }
        }
        plan
    }
}

fn drain(sandbox: &mut Sandbox, node: NodeId, open: &NodeSet) -> Result<Release, String> {
    let (host, now) = (sandbox.engine.cluster.host(node), sandbox.now);
    let mut pods = Vec::from_iter(tenants(host).cloned());
    pods.sort_by(|a, b| share(b, host).total_cmp(&share(a, host)).then(a.uid.cmp(&b.uid)));
    // The pod that it must be near has to move first.
    pods.sort_by_key(|pod| !pod.constraints.affinity.is_empty());
    let monthly_saving = monthly_price(host, now);
    let mut release = Release { node: host.node.name.clone(), moves: Vec::new(), monthly_saving };
    for pod in pods {
        if let Some(why) = tied_by_volume(&sandbox.engine.cluster, &pod) {
            return Err(format!("{pod} {why}"));
        }
        sandbox.lift(&pod.uid);
        let (engine, pending) = (&mut *sandbox.engine, Pod { node: None, ..Pod::clone(&pod) });
        engine.cluster.prepare_for(&pending);
        let mut bounds = open.clone();
        // A saving is no reason to leave a pod worse off than a guard would have.
        let hazards =
            guards::hazards(&engine.cluster, &pod, engine.policies.of(&pod).1, now, &[node]);
        bounds.difference_with(&hazards);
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

/// What the filters would let pass, but the pod would not survive.
fn tied_by_volume(cluster: &Cluster, pod: &Pod) -> Option<&'static str> {
    pod.footprint.shared_claims().find_map(|key| {
        let claim = cluster.facts.get::<Claim>(key)?;
        let volume = claim.volume.as_ref().and_then(|name| cluster.facts.get::<Volume>(name));
        let is_for_one_node = claim.traits.access_modes.iter().all(|mode| !mode.ends_with("Many"));
        match volume.is_some_and(|volume| volume.is_host_path) {
            true => Some("has local data"),
            false => (is_for_one_node && cluster.claim_users.get(key) > 1)
                .then_some("shares a ReadWriteOnce claim with another pod"),
        }
    })
}

fn tenants(host: &Host) -> impl Iterator<Item = &Arc<Pod>> {
    host.pods.iter().filter(|pod| pod.keeps_node_alive())
}

/// Less is better: the dearest, and then the fewest evictions for its price.
fn appeal(host: &Host, is_for_size: bool) -> impl Ord + use<> {
    let hourly = host.rate.hold_hourly();
    let size = if is_for_size { UnitPrices::GUESS.hourly(&host.node.allocatable) } else { 1.0 };
    let dearness = hourly / size;
    let evictions = tenants(host).count() as f64 / hourly;
    let dearness = (dearness.ln() / ALIKE_IN_PRICE).round() as i64;
    // Positive floats sort as their bits do.
    (Reverse(dearness), evictions.to_bits(), host.load().to_bits(), host.node.name.clone())
}

fn share(pod: &Pod, host: &Host) -> f64 {
    pod.footprint.requests.share_of(&host.node.allocatable)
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

//! Which changes could help a pod that no node would take.

use std::sync::Arc;

use foldhash::HashSet;
use smallvec::SmallVec;

use super::sizes::Class;
use crate::engine::cluster::{Cluster, Host};
use crate::engine::rejection::{Refusal, Rejection};
use crate::engine::{Decision, Preemption};
use crate::model::{Pod, Text};

/// Past this many changed pods, it is quicker to wake those that wait for any than to check each.
const MOST_PEERS: usize = 64;
const MOST_CLAIMS: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub enum Cause {
    NodeAdded,
    NodeGone,
    /// A node's cordon or taints changed.
    NodeTaints,
    NodeLabels,
    /// A node grew, or a pod on it shrank or left.
    Room,
    /// A pod that the rules concern came, left or was relabelled.
    Peer,
    NamespaceLabels,
    /// One of the pod's own claims changed.
    Claim,
    /// A storage object other than a claim changed.
    Storage,
    /// A pod with volumes left, or gave up those that it had chosen.
    VolumesFreed,
    /// Less room is promised to gangs.
    Promise,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Causes(u16);

impl Causes {
    /// The changes that could lift one of the rejections, or let the pod preempt.
    pub fn that_could_lift(decision: &Decision) -> Self {
        use Cause::*;
        let Decision { feasibility, preemption, .. } = decision;
        let mut causes = match &feasibility.refusal {
            _ if decision.obstacle.is_some() => vec![Promise, Room, NodeAdded],
            Some(Refusal::Volume(_)) => vec![Claim, Storage],
            Some(_) => Vec::new(),
            None => vec![NodeAdded],
        };
        causes.extend(feasibility.rejections.iter().flat_map(|(reason, _)| lifting(reason)));
        match preemption {
            Some(Preemption::NoUse { obstacles, .. }) => {
                causes.extend(obstacles.iter().flat_map(lifting))
            }
            Some(Preemption::Evict { .. } | Preemption::Underway) => causes.push(Room),
            Some(Preemption::Forbidden) | None => {}
        }
        causes.into_iter().fold(Self::default(), Self::with)
    }

    /// Those that could lift a rejection over other pods.
    pub fn among_peers(rejection: &Rejection) -> Self {
        let causes = lifting(rejection).iter().copied().fold(Self::default(), Self::with);
        if causes.has(Cause::Peer) { causes } else { Self::default() }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn of(cause: Cause) -> Self {
        Self::default().with(cause)
    }

    pub fn without(self, cause: Cause) -> Self {
        Self(self.0 & !Self::of(cause).0)
    }

    fn with(self, cause: Cause) -> Self {
        Self(self.0 | 1 << cause as u16)
    }

    pub fn has(self, cause: Cause) -> bool {
        self == self.with(cause)
    }
}

fn lifting(rejection: &Rejection) -> &'static [Cause] {
    use Cause::*;
    match rejection {
        Rejection::NotNamed => &[],
        Rejection::Cordoned | Rejection::Tainted => &[NodeTaints],
        Rejection::Foreign
        | Rejection::NodeAffinity
        | Rejection::SpreadLabel
        | Rejection::OutOfBounds => &[NodeLabels],
        Rejection::PortTaken | Rejection::Short(_) => &[Room],
        Rejection::Spread => &[Peer, NodeLabels, NodeTaints, NodeGone],
        Rejection::PodAffinity | Rejection::AntiAffinity | Rejection::PlacedAntiAffinity => {
            &[Peer, NodeLabels, NodeGone, NamespaceLabels]
        }
        Rejection::DiskInUse | Rejection::ClaimInUse | Rejection::VolumeLimit => {
            &[VolumesFreed, Storage, Claim, NodeGone]
        }
        Rejection::NoDriver(_)
        | Rejection::VolumeAffinity
        | Rejection::NoVolume
        | Rejection::NoStorage
        | Rejection::VolumeGone
        | Rejection::VolumeZone => &[VolumesFreed, Storage, Claim, NodeLabels],
    }
}

/// The changes since parked pods were last looked at.
#[derive(Default)]
pub struct Wakes {
    /// Those that wake every pod that waits for their kind. The lists below are checked pod by pod.
    causes: Causes,
    roomier_nodes: HashSet<Text>,
    relabelled_nodes: HashSet<Text>,
    peers: Vec<Arc<Pod>>,
    claims: HashSet<Text>,
}

impl Wakes {
    pub fn is_empty(&self) -> bool {
        self.kinds() == Causes::default()
    }

    pub fn add(&mut self, cause: Cause) {
        self.causes = self.causes.with(cause);
    }

    pub fn add_room(&mut self, node: &Text) {
        self.roomier_nodes.insert(node.clone());
    }

    pub fn add_labels(&mut self, node: &Text) {
        self.relabelled_nodes.insert(node.clone());
        // Its room is new to the pods that it did not admit when that came free.
        self.add_room(node);
    }

    pub fn add_peer(&mut self, pod: &Arc<Pod>) {
        if self.peers.len() < MOST_PEERS {
            self.peers.push(pod.clone())
        } else {
            self.add(Cause::Peer)
        }
    }

    pub fn add_claim(&mut self, key: &Text) {
        self.claims.insert(key.clone());
    }

    pub fn extend(&mut self, later: Self) {
        self.causes = self.causes.union(later.causes);
        self.roomier_nodes.extend(later.roomier_nodes);
        self.relabelled_nodes.extend(later.relabelled_nodes);
        later.peers.iter().for_each(|peer| self.add_peer(peer));
        self.claims.extend(later.claims);
    }

    /// They pile up in a copy that never schedules, and while the queue is never idle.
    pub fn trim(&mut self, cluster: &Cluster) {
        if self.roomier_nodes.len() > 2 * cluster.node_count() {
            let matters =
                |name: &Text| cluster.find(name).is_some() || !cluster.nominees_on(name).is_empty();
            self.roomier_nodes.retain(matters);
            self.relabelled_nodes.retain(matters);
        }
        if self.claims.len() > MOST_CLAIMS {
            self.claims.clear();
            self.add(Cause::Claim);
        }
    }

    /// The kinds of change that have happened at all.
    pub fn kinds(&self) -> Causes {
        let listed = [
            (Cause::Room, self.roomier_nodes.len()),
            (Cause::NodeLabels, self.relabelled_nodes.len()),
            (Cause::Peer, self.peers.len()),
            (Cause::Claim, self.claims.len()),
        ];
        listed
            .into_iter()
            .filter(|&(_, count)| count > 0)
            .fold(self.causes, |all, (cause, _)| all.with(cause))
    }

    /// The first few are looked up once for all pods. Of many, one is soon found to fit.
    fn roomier_hosts<'a>(
        &'a self,
        cluster: &'a Cluster,
    ) -> impl Fn(&dyn Fn(&Host) -> bool) -> bool + 'a {
        let host = |name: &Text| Some(cluster.host(cluster.find(name)?));
        let mut others = self.roomier_nodes.iter();
        let first: SmallVec<_, 4> = others.by_ref().take(4).filter_map(host).collect();
        move |test| first.iter().copied().chain(others.clone().filter_map(host)).any(test)
    }

    /// A test of whether the room could be enough for some pod of a class.
    pub fn could_fit_class<'a>(&'a self, cluster: &'a Cluster) -> impl Fn(&Class) -> bool + 'a {
        let is_any_host = self.roomier_hosts(cluster);
        move |Class { priority, least }| {
            least.is_empty()
                || is_any_host(&|host| {
                    host.could_have_room_for(
                        least.iter().map(|(it, amount)| (it, *amount)),
                        *priority,
                    )
                })
        }
    }

    /// A test of whether the changes could help a pod that waits for some causes.
    pub fn could_help<'a>(&'a self, cluster: &'a Cluster) -> impl Fn(&Pod, Causes) -> bool + 'a {
        let (host, is_any_host) =
            (|name: &Text| Some(cluster.host(cluster.find(name)?)), self.roomier_hosts(cluster));
        move |pod, waits_for| {
            // A nominee must also learn that its room has gone to another, or its node has changed.
            self.causes.overlaps(waits_for)
                || pod
                    .nominated_node
                    .as_deref()
                    .is_some_and(|node| self.roomier_nodes.contains(node))
                || (waits_for.has(Cause::Room)
                    && is_any_host(&|host| could_fit(cluster, pod, host)))
                || (waits_for.has(Cause::NodeLabels)
                    // Rules about other pods depend even on nodes that the pod cannot go to.
                    && self.relabelled_nodes.iter().any(|name| {
                        waits_for.has(Cause::Peer) || host(name).is_some_and(|it| pod.constraints.admits(&it.node))
                    }))
                || (waits_for.has(Cause::Peer)
                    && self.peers.iter().any(|peer| concerns(cluster, pod, peer)))
                || (waits_for.has(Cause::Claim)
                    && pod.footprint.claims().any(|(key, _)| self.claims.contains(key)))
        }
    }
}

/// Whether the node has room for the pod, or would have after a preemption.
fn could_fit(cluster: &Cluster, pod: &Pod, host: &Host) -> bool {
    let priority = if pod.constraints.never_preempts { i32::MIN } else { pod.footprint.priority };
    // Pods that are already leaving will wake it when they have gone.
    let is_evictable =
        |other: &Pod| other.footprint.priority < priority && !cluster.is_being_preempted(other);
    let is_in_the_way =
        |other: &Arc<Pod>| pod.footprint.clashes_on_ports_with(other) && !is_evictable(other);
    host.could_have_room_for(pod.footprint.requests.iter(), priority)
        && pod.constraints.admits(&host.node)
        && host.has_room_for(pod, is_evictable)
        && (pod.footprint.host_ports.is_empty() || !host.pods.iter().any(is_in_the_way))
}

fn concerns(cluster: &Cluster, pod: &Pod, peer: &Pod) -> bool {
    pod.hard_terms().any(|term| cluster.selects(term, peer))
        || peer.footprint.anti_affinity.iter().any(|term| cluster.selects(term, pod))
}

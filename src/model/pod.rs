//! A pod: who it is, what it takes from a node, and where it may go.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;

use super::{
    Gang, HostPort, LabelSelector, Labels, Mount, Node, NodeTerm, PodTerm, Resources, Spread,
    Taint, Text, Timing, Toleration,
};

/// Names are reused, so pods are known by this.
pub type Uid = Arc<str>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    pub uid: Uid,
    pub namespace: Text,
    pub name: Text,
    pub labels: Labels,
    pub footprint: Arc<Footprint>,
    /// Empty for a pod that was already bound when we read it.
    pub constraints: Arc<Constraints>,
    /// Only for a job.
    pub timing: Option<Arc<Timing>>,
    pub node: Option<Text>,
    /// Boxed, as few pods have one.
    pub nominated_node: Option<Box<Text>>,
    /// When it reached its node.
    pub started: Option<Timestamp>,
    pub terminating: bool,
    /// A scheduler has chosen it as a victim.
    pub preempted: bool,
}

impl Pod {
    /// Upstream takes a pod that has not started for the youngest.
    pub fn start_or_future(&self) -> Timestamp {
        self.started.unwrap_or(Timestamp::MAX)
    }

    /// A DaemonSet's pod goes with its node, and a terminating one is going.
    pub fn keeps_node_alive(&self) -> bool {
        !self.terminating && !self.footprint.is_owned_by(OwnerKind::Node)
    }

    /// Equal for pods that share their footprint and constraints, as replicas do in the engine.
    pub fn shape(&self) -> (usize, usize) {
        (Arc::as_ptr(&self.footprint).addr(), Arc::as_ptr(&self.constraints).addr())
    }

    /// One that was written by hand has no UID.
    pub fn identified(self) -> Self {
        if self.uid.is_empty() { Self { uid: self.to_string().into(), ..self } } else { self }
    }

    /// Its gang's key.
    pub fn gang(&self) -> Option<&Text> {
        self.footprint.gang.as_ref().map(|gang| &gang.key)
    }

    pub fn has_deadline(&self) -> bool {
        self.timing.as_ref().is_some_and(|timing| timing.due.is_some())
    }

    /// The terms of its required affinity, anti-affinity and spread.
    pub fn hard_terms(&self) -> impl Iterator<Item = &PodTerm> {
        let spreads = self.constraints.spreads.iter().filter(|spread| spread.is_hard);
        spreads
            .map(|spread| &spread.term)
            .chain(&self.constraints.affinity)
            .chain(&self.footprint.anti_affinity)
    }

    pub fn soft_terms(&self) -> impl Iterator<Item = &PodTerm> {
        let spreads = self.constraints.spreads.iter().filter(|spread| !spread.is_hard);
        spreads
            .map(|spread| &spread.term)
            .chain(self.constraints.preferred_peers.iter().map(|(_, term)| term))
    }

    /// The one node that a pending pod is headed for: by nomination or, like a DaemonSet's, by name.
    pub fn destination(&self) -> Option<&Text> {
        let named = match self.constraints.required_terms.as_deref() {
            Some([only]) => only.named.first(),
            _ => None,
        };
        self.nominated_node.as_deref().or(named)
    }
}

impl fmt::Display for Pod {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// What a pod means to the node that it is on. Replicas share one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Footprint {
    pub requests: Resources,
    /// CPU and memory as ranking counts them, with a stand-in for each missing request.
    pub ranked_cpu: i64,
    pub ranked_memory: i64,
    pub host_ports: Box<[HostPort]>,
    pub anti_affinity: Box<[PodTerm]>,
    pub mounts: Box<[Mount]>,
    pub priority: i32,
    pub lifetime: Lifetime,
    pub owner: Option<Owner>,
    pub do_not_evict: bool,
    pub gang: Option<Box<Gang>>,
}

impl Footprint {
    /// Whether it asks for no CPU, memory or accelerator. Other requests say nothing of its load.
    pub fn has_no_requests(&self) -> bool {
        let requests = &self.requests;
        requests.cpu == 0 && requests.memory == 0 && requests.accelerator_count() == 0
    }

    fn clashes_with(&self, port: &HostPort) -> bool {
        self.host_ports.iter().any(|ours| ours.clashes_with(port))
    }

    pub fn clashes_on_ports_with(&self, other: &Pod) -> bool {
        other.footprint.host_ports.iter().any(|port| self.clashes_with(port))
    }

    /// The key of each claim, and whether it is ephemeral.
    pub fn claims(&self) -> impl Iterator<Item = (&Text, bool)> {
        self.mounts.iter().filter_map(|mount| match mount {
            Mount::Claim { key, ephemeral } => Some((key, *ephemeral)),
            Mount::Inline { .. } => None,
        })
    }

    /// The claims that another pod could name too.
    pub fn shared_claims(&self) -> impl Iterator<Item = &Text> {
        self.claims().filter(|(_, ephemeral)| !ephemeral).map(|(key, _)| key)
    }

    pub fn is_owned_by(&self, kind: OwnerKind) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.kind == kind)
    }

    /// Its ReplicaSet or StatefulSet.
    pub fn replica_owner(&self) -> Option<&Owner> {
        let owner = self.owner.as_ref();
        owner.filter(|owner| matches!(owner.kind, OwnerKind::ReplicaSet | OwnerKind::StatefulSet))
    }

    /// Whether an autoscaler may evict it, and something would then recreate it.
    pub fn is_movable(&self) -> bool {
        self.owner.is_some() && !self.do_not_evict
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Lifetime {
    /// Runs until it is removed.
    #[default]
    Service,
    /// Will end.
    Job,
}

/// The controller of a pod.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Owner {
    pub kind: OwnerKind,
    pub uid: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OwnerKind {
    ReplicaSet,
    StatefulSet,
    /// A DaemonSet, or the node of a mirror pod: the pod comes and goes with its node.
    Node,
    Other,
}

/// Where a pod may go, and would like to. Replicas share one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constraints {
    pub scheduler: Text,
    pub policy: Option<Text>,
    pub gated: bool,
    pub tolerations: Box<[Toleration]>,
    pub node_selector: LabelSelector,
    /// A node must match one of these, so an empty list admits none.
    pub required_terms: Option<Box<[NodeTerm]>>,
    /// Each with its weight.
    pub preferred_terms: Box<[(i32, NodeTerm)]>,
    pub affinity: Box<[PodTerm]>,
    /// Each with its weight, which is negative for anti-affinity.
    pub preferred_peers: Box<[(i32, PodTerm)]>,
    pub spreads: Box<[Spread]>,
    pub never_preempts: bool,
    pub unsupported: Option<Unsupported>,
}

impl Constraints {
    /// Whether the node's labels meet the selector and some required term.
    pub fn admits(&self, node: &Node) -> bool {
        let meets = |terms: &[NodeTerm]| terms.iter().any(|term| term.labels.matches(&node.labels));
        self.node_selector.matches(&node.labels) && self.required_terms.as_deref().is_none_or(meets)
    }

    /// Every selector over a node's labels, required or preferred.
    pub fn node_selectors(&self) -> impl Iterator<Item = &LabelSelector> {
        let preferred = self.preferred_terms.iter().map(|(_, term)| term);
        let terms = self.required_terms.iter().flatten().chain(preferred);
        terms.map(|term| &term.labels).chain([&self.node_selector])
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| toleration.tolerates(taint))
    }
}

/// A hard rule that lsmos cannot check. A pod that is subject to one is never bound.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Unsupported {
    Feature(&'static str),
    /// The pod could not be decoded, for this reason.
    Unreadable(Text),
}

impl fmt::Display for Unsupported {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Feature(name) => write!(
                f,
                "lsmos does not yet support {name} as a scheduler; \
                 use its extender mode, in which kube-scheduler checks the rules"
            ),
            Self::Unreadable(why) => write!(f, "lsmos cannot read this pod: {why}"),
        }
    }
}

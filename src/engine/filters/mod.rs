//! The hard rules, in kube-scheduler's order.
//!
//! Invariant: they are exactly upstream's. Autoscalers simulate upstream's rules, so a pod refused
//! for a rule of ours would get no new node.

mod census;
mod fit;
mod node_affinity;
mod pod_affinity;
mod ports;
mod spread;
mod taints;
mod trial;
mod volumes;

use fearless_simd::Level;

pub use census::Census;
pub use fit::{Shortages, too_small};
pub use spread::Skew;
pub use taints::repels;
pub use trial::Trial;
pub use volumes::{Progress, Step, VolumePlan};

use super::cluster::{Cluster, NodeId, NodeSet};
use super::feasibility::Feasibility;
use super::rejection::{Refusal, Rejection};
use crate::model::Pod;
use pod_affinity::Affinities;
use volumes::Volumes;

/// A pod's rules, measured against the cluster once for all nodes.
pub struct Rules<'a> {
    pub cluster: &'a Cluster,
    pub pod: &'a Pod,
    /// The only nodes that the pod's affinity names, if it is that narrow.
    named: Option<NodeSet>,
    /// The only nodes in question, for a gang or a consolidation.
    bounds: Option<&'a NodeSet>,
    volumes: Option<Volumes<'a>>,
    spreads: Vec<Skew<'a>>,
    affinities: Affinities<'a>,
}

impl<'a> Rules<'a> {
    pub fn of(cluster: &'a Cluster, pod: &'a Pod) -> Result<Self, Refusal> {
        if let Some(rule) = &pod.constraints.unsupported {
            return Err(Refusal::Unsupported(rule.clone()));
        }
        Ok(Self {
            cluster,
            pod,
            named: node_affinity::named(cluster, pod)?,
            bounds: None,
            volumes: Volumes::of(cluster, pod)?,
            spreads: Skew::of(cluster, pod, true),
            affinities: Affinities::of(cluster, pod),
        })
    }

    pub fn within(self, bounds: Option<&'a NodeSet>) -> Self {
        Self { bounds, ..self }
    }

    pub fn filter(&self, level: Level) -> Feasibility {
        self.filter_knowing(level, &mut Shortages::default())
    }

    pub fn filter_knowing(&self, level: Level, shortages: &mut Shortages) -> Feasibility {
        let Self { cluster, pod, .. } = *self;
        let mut result = Feasibility::of_all(cluster);
        if let Some(bounds) = self.bounds {
            result.require(Rejection::OutOfBounds, bounds);
        }
        if let Some(named) = &self.named {
            result.require(Rejection::NotNamed, named);
        }
        admit(cluster, pod, &mut result);

        // A node must pass with its nominees, here, and without them, below.
        for name in cluster.nominated_nodes().filter(|name| self.nominees_on(name).next().is_some())
        {
            if let Some(node) = cluster.find(name).filter(|&node| result.feasible[node]) {
                result.reject_node(node, Trial::new(self, node).reasons());
            }
        }
        ports::filter(cluster, pod, &mut result);
        shortages.filter(level, cluster, pod, &mut result);
        self.volumes.iter().for_each(|volumes| volumes.filter(&mut result));
        self.spreads.iter().for_each(|skew| skew.filter(&mut result));
        self.affinities.filter(&mut result);
        result
    }

    /// A nominee holds its room against pods of the same or lower priority.
    fn nominees_on(&self, node: &str) -> impl Iterator<Item = &'a Pod> + use<'a> {
        let pod = self.pod;
        let nominees = self.cluster.nominees_on(node).iter().map(|nominee| &**nominee);
        nominees.filter(move |other| {
            other.footprint.priority >= pod.footprint.priority && other.uid != pod.uid
        })
    }

    /// Whether a node's own pods alone decide if the pod can go there.
    pub fn are_local(&self) -> bool {
        self.volumes.is_none() && self.spreads.is_empty() && self.affinities.is_empty()
    }

    pub fn volume_plan(&self, node: NodeId) -> Option<VolumePlan> {
        self.volumes.as_ref()?.plan(node)
    }

    /// For reports: names the pod, claim or domain behind a rejection.
    pub fn describer(&self) -> impl Fn(NodeId, &Rejection) -> Option<String> {
        let repellers = self.affinities.repellers();
        move |node, reason| {
            let host = self.cluster.host(node);
            let detail = match reason {
                Rejection::NotNamed
                | Rejection::OutOfBounds
                | Rejection::Cordoned
                | Rejection::Foreign
                | Rejection::NodeAffinity => return None,
                Rejection::Tainted => {
                    let taint =
                        host.node.taints.iter().find(|taint| taints::repels(taint, self.pod))?;
                    Some(format!("taint {}", taint.key))
                }
                Rejection::PortTaken => host
                    .pods
                    .iter()
                    .find(|other| self.pod.footprint.clashes_on_ports_with(other))
                    .map(|pod| format!("pod {pod}")),
                Rejection::Short(_) => None,
                Rejection::Spread | Rejection::SpreadLabel => {
                    self.spreads.iter().find_map(|skew| skew.describe(node))
                }
                Rejection::PodAffinity => self.affinities.describe_wanted(node),
                Rejection::AntiAffinity => self.affinities.describe_shunned(node),
                Rejection::PlacedAntiAffinity => repellers
                    .iter()
                    .filter_map(|census| self.affinities.example(census, node))
                    .min(),
                _ => self.volumes.as_ref()?.describe(node, reason),
            };
            detail.or_else(|| {
                self.nominees_on(&host.node.name)
                    .next()
                    .map(|pod| format!("room held for pod {pod}"))
            })
        }
    }
}

/// The rules that depend on no other pod.
fn admit(cluster: &Cluster, pod: &Pod, result: &mut Feasibility) {
    taints::filter(cluster, pod, result);
    if !cluster.foreign.is_clear() {
        result.reject(Rejection::Foreign, cluster.foreign.clone());
    }
    if pod.constraints.required_terms.is_some() || !pod.constraints.node_selector.0.is_empty() {
        result.require(Rejection::NodeAffinity, &node_affinity::admitted(cluster, pod));
    }
}

/// The nodes that would take the pod but for their other pods and its volumes.
pub fn admitting(cluster: &Cluster, pod: &Pod) -> NodeSet {
    let mut result = Feasibility::of_all(cluster);
    admit(cluster, pod, &mut result);
    result.feasible
}

pub fn still_admits(cluster: &Cluster, pod: &Pod, node: &str) -> bool {
    cluster.find(node).is_some_and(|node| admitting(cluster, pod)[node])
}

/// The nodes that admit the pod and have room for it, whatever its rules about pods and volumes.
pub fn could_host(level: Level, cluster: &Cluster, pod: &Pod) -> NodeSet {
    let mut result = Feasibility::of_all(cluster);
    admit(cluster, pod, &mut result);
    Shortages::default().filter(level, cluster, pod, &mut result);
    result.feasible
}

//! Makes room for a pod by evicting pods of lower priority, as kube-scheduler does.
//!
//! Upstream tries a sample of the nodes. We try them all, and where its order leaves a tie we take
//! the cheaper node.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use fearless_simd::Level;
use jiff::Timestamp;
use smallvec::SmallVec;

use super::Proposal;
use super::cluster::{Cluster, NodeId, NodeSet};
use super::filters::{self, Rules, Trial};
use super::rejection::{Feasibility, Rejection, unavailable};
use crate::model::{Budget, Pod, Resource};

pub enum Preemption {
    Evict {
        node: NodeId,
        victims: Vec<Arc<Pod>>,
    },
    /// The victims of an earlier attempt are still leaving the pod's nominated node.
    Underway,
    Forbidden,
    /// `obstacles` are the rejections that outlast every pod of lower priority.
    NoUse {
        message: String,
        obstacles: Vec<Rejection>,
    },
}

/// What follows the filters' message.
impl fmt::Display for Preemption {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let why = match self {
            Self::Evict { .. } => return Ok(()),
            Self::Underway => "not eligible due to a terminating pod on the nominated node.",
            Self::Forbidden => "not eligible due to preemptionPolicy=Never.",
            Self::NoUse { message, .. } => message,
        };
        write!(f, " preemption: {why}")
    }
}

pub fn plan(level: Level, rules: &Rules, feasibility: &Feasibility) -> Preemption {
    let Rules { cluster, pod, .. } = *rules;
    if pod.constraints.never_preempts {
        return Preemption::Forbidden;
    }
    let hopeful = hopeful_nodes(level, rules, feasibility);
    let nominated = pod.nominated_node.as_ref().and_then(|name| cluster.find(name));
    let is_leaving = |other: &Arc<Pod>| is_lower(other, pod) && cluster.is_being_preempted(other);
    if nominated.is_some_and(|node| hopeful[node] && cluster.host(node).pods.iter().any(is_leaving))
    {
        return Preemption::Underway;
    }

    let mut failures: Vec<Rejection> = Vec::new();
    let (mut best, mut tried) = (None::<Candidate>, 0);
    if cluster.has_pod_below(pod.footprint.priority) {
        let mut budgets = Budgets::of(cluster);
        for node in hopeful
            .ones()
            .filter(|&node| cluster.host(node).usage.has_pod_below(pod.footprint.priority))
        {
            tried += 1;
            match Candidate::on(rules, node, &mut budgets) {
                Ok(candidate)
                    if best.as_ref().is_none_or(|best| candidate.beats(best, cluster)) =>
                {
                    best = Some(candidate)
                }
                Ok(_) => {}
                Err(reasons) => failures.extend(reasons),
            }
        }
    }
    if let Some(Candidate { node, victims, .. }) = best {
        return Preemption::Evict { node, victims: victims.into_iter().cloned().collect() };
    }
    let hopeful = hopeful.count_ones(..);
    let mut counts = BTreeMap::from([
        ("No preemption victims found for incoming pod".to_owned(), hopeful - tried),
        ("Preemption is not helpful for scheduling".to_owned(), feasibility.node_count - hopeful),
    ]);
    failures.iter().for_each(|reason| *counts.entry(reason.to_string()).or_default() += 1);
    failures.dedup();
    Preemption::NoUse { message: unavailable(feasibility.node_count, counts), obstacles: failures }
}

/// `None` if we have not seen every node and victim.
pub fn least_harmful(cluster: &Cluster, proposals: &[Proposal]) -> Option<NodeId> {
    let candidate = |Proposal { node, victims, broken_budgets }: &Proposal| {
        let mut victims: SmallVec<[_; 8]> =
            victims.iter().map(|uid| cluster.placed(uid)).collect::<Option<_>>()?;
        victims.sort_by_key(|victim| Reverse(importance(victim)));
        let node = cluster.find(node).filter(|_| !victims.is_empty())?;
        Some(Candidate { node, victims, broken_budgets: *broken_budgets })
    };
    let candidates: Vec<_> = proposals.iter().map(candidate).collect::<Option<_>>()?;
    let best = candidates.iter().reduce(|best, it| if it.beats(best, cluster) { it } else { best });
    Some(best?.node)
}

fn is_lower(other: &Pod, pod: &Pod) -> bool {
    other.footprint.priority < pod.footprint.priority
}

/// The nodes that were rejected for something that evicting pods could change.
fn hopeful_nodes(level: Level, rules: &Rules, feasibility: &Feasibility) -> NodeSet {
    let mut hopeful = rules.cluster.present.clone();
    for (reason, nodes) in &feasibility.rejections {
        match reason {
            Rejection::Short(Resource::Pods) => {}
            Rejection::Short(resource) => {
                hopeful.difference_with(&filters::too_small(
                    level,
                    rules.cluster,
                    rules.pod,
                    resource,
                    nodes.clone(),
                ));
            }
            reason if reason.is_about_other_pods() => {}
            _ => hopeful.difference_with(nodes),
        }
    }
    hopeful
}

struct Candidate<'a> {
    node: NodeId,
    /// The most important first.
    victims: SmallVec<[&'a Arc<Pod>; 8]>,
    broken_budgets: usize,
}

impl<'a> Candidate<'a> {
    /// Takes away every pod of lower priority, then puts back each one that still leaves room.
    fn on(
        rules: &'a Rules<'a>,
        node: NodeId,
        budgets: &mut Budgets,
    ) -> Result<Self, Vec<Rejection>> {
        let pods = rules.cluster.host(node).pods.iter();
        let mut lower: SmallVec<[_; 16]> =
            pods.filter(|other| is_lower(other, rules.pod)).collect();
        let mut trial = Trial::new(rules, node);
        lower.iter().for_each(|other| trial.remove(other));
        if !trial.passes() {
            return Err(trial.reasons());
        }
        lower.sort_unstable_by(|a, b| {
            importance(b).cmp(&importance(a)).then_with(|| a.uid.cmp(&b.uid))
        });
        let protected = budgets.protected(&lower);
        let mut candidate = Self { node, victims: SmallVec::new(), broken_budgets: 0 };
        for wanted in [true, false] {
            for (&other, _) in
                lower.iter().zip(&protected).filter(|&(_, &protected)| protected == wanted)
            {
                trial.add(other);
                if !trial.passes() {
                    trial.remove(other);
                    candidate.victims.push(other);
                    candidate.broken_budgets += usize::from(wanted);
                }
            }
        }
        candidate.victims.sort_by_key(|victim| Reverse(importance(victim)));
        // With no victim, the node failed only without its nominees, and evicting would not help.
        if candidate.victims.is_empty() { Err(Vec::new()) } else { Ok(candidate) }
    }

    /// Upstream's order: less is better.
    fn harm(&self) -> impl Ord {
        let (priority, earliness) = importance(self.victims[0]);
        let sum: i64 = self
            .victims
            .iter()
            .map(|victim| i64::from(victim.footprint.priority) + (1 << 31))
            .sum();
        (self.broken_budgets, priority, sum, self.victims.len(), earliness)
    }

    fn beats(&self, other: &Self, cluster: &Cluster) -> bool {
        let [ours, theirs] = [self.node, other.node].map(|node| cluster.host(node));
        let by_price = || ours.rate.paid_hourly().total_cmp(&theirs.rate.paid_hourly());
        self.harm()
            .cmp(&other.harm())
            .then_with(by_price)
            .then_with(|| ours.node.name.cmp(&theirs.node.name))
            .is_lt()
    }
}

/// Higher priority, then an earlier start.
fn importance(pod: &Pod) -> (i32, Reverse<Timestamp>) {
    (pod.footprint.priority, Reverse(pod.started.unwrap_or(Timestamp::MAX)))
}

/// Disruption budgets by namespace, each with the evictions that it still allows on the node in hand.
struct Budgets<'a>(foldhash::HashMap<&'a str, Vec<(&'a Budget, i32)>>);

impl<'a> Budgets<'a> {
    fn of(cluster: &'a Cluster) -> Self {
        let mut budgets = Self(foldhash::HashMap::default());
        for (_, budget) in cluster.facts.all::<Budget>() {
            budgets
                .0
                .entry(&budget.namespace)
                .or_default()
                .push((budget, budget.disruptions_allowed));
        }
        budgets
    }

    /// For each pod in turn, whether evicting it after those before would break a budget.
    fn protected(&mut self, pods: &[&Arc<Pod>]) -> SmallVec<[bool; 16]> {
        let protected = pods.iter().map(|pod| {
            let budgets = self.0.get_mut(&*pod.namespace).into_iter().flatten();
            budgets.filter(|(budget, _)| budget.covers(pod)).fold(false, |broken, (_, left)| {
                *left -= 1;
                broken || *left < 0
            })
        });
        let protected = protected.collect();
        for pod in pods {
            let budgets = self.0.get_mut(&*pod.namespace).into_iter().flatten();
            budgets.for_each(|(budget, left)| *left = budget.disruptions_allowed);
        }
        protected
    }
}

//! `lsmos consolidate`: finds the paid nodes that could be emptied and, if asked, empties them.

mod apply;
mod budgets;
mod drain;
mod replacements;

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

pub use apply::{apply, clean_up};

use crate::engine::Consolidation;
use crate::k8s::{Snapshot, convert};
use crate::model::{LabelSelector, Policy, Text};
use crate::still::Still;
use budgets::Budgets;

pub struct Terms {
    /// Only its pods are moved.
    pub scheduler: String,
    /// They win over the cluster's.
    pub policies: BTreeMap<Text, Policy>,
    pub territory: LabelSelector,
    pub includes_karpenter: bool,
    pub most_nodes: usize,
}

pub struct Plan {
    pub consolidation: Consolidation,
    pub paid_nodes: usize,
    pub notes: Vec<String>,
}

/// A cluster, with its paid nodes sorted into those whose pods may all move and those that stay.
struct Survey {
    still: Still,
    candidates: Vec<Text>,
    kept: Vec<(Text, String)>,
}

pub fn plan(snapshot: Snapshot, terms: &Terms, now: Timestamp) -> Result<Plan> {
    let is_in_use = snapshot.pods.iter().any(|pod| pod.spec.scheduler_name == terms.scheduler);
    let is_untried = !is_in_use
        && snapshot.pods.iter().any(|pod| pod.spec.scheduler_name == "default-scheduler");
    let Survey { mut still, candidates, kept } = Survey::of(snapshot, terms, now)?;
    if is_untried {
        let advice =
            "--scheduler-name default-scheduler shows what moving that one's pods would save";
        still.notes.push(format!("no pod names {}; {advice}", terms.scheduler));
    }
    if still.engine.cluster().own_hosts().next().is_none() {
        still.notes.push("--node-selector matches no node".into());
    }
    let paid_nodes = candidates.len() + kept.len();
    let mut consolidation = still.engine.consolidate(&candidates, terms.most_nodes, now);
    consolidation.kept.extend(kept);
    consolidation.kept.sort();
    let guessed = still.engine.cluster().guessed_count();
    still.notes.extend((guessed > 0).then(|| format!("the price of {guessed} node(s) is a guess")));
    Ok(Plan { consolidation, paid_nodes, notes: still.notes })
}

impl Survey {
    fn of(mut snapshot: Snapshot, terms: &Terms, now: Timestamp) -> Result<Self> {
        let Terms { scheduler, policies, territory, includes_karpenter, .. } = terms;
        let mut still = Still::new(
            &mut snapshot,
            policies.clone(),
            (scheduler, scheduler),
            territory.clone(),
            now,
        )?;
        let anchor = |node| convert::node_anchor(node, *includes_karpenter).map(String::from);
        let mut anchors: HashMap<Text, Option<String>> =
            snapshot.nodes.iter().map(|node| (node.metadata.name.clone(), anchor(node))).collect();
        let budgets = Budgets::among(&snapshot.facts);
        let pods = Vec::from_iter(still.pods_among(snapshot.pods));
        let unready =
            pods.iter().filter(|pod| !pod.is_ready() && pod.metadata.deletion_timestamp.is_none());
        let weakened: HashSet<Text> =
            unready.filter_map(|it| Some(it.metadata.controller()?.uid.clone())).collect();
        for pod in pods {
            let is_relied_on = pod.is_ready()
                && pod.metadata.controller().is_some_and(|it| weakened.contains(&it.uid));
            let (pod, why) = convert::tenant(pod, scheduler, now);
            if let Some(anchor @ None) = pod.node.as_ref().and_then(|node| anchors.get_mut(node))
                && pod.keeps_node_alive()
            {
                let why = why.or_else(|| budgets.objection(&pod, is_relied_on));
                *anchor = why.map(|why| format!("{pod} {why}"));
            }
            still.add(pod);
        }
        // Pending pods have the first claim on free room.
        while let Some(attempt) = still.engine.attempt(now) {
            if let Some(anchor) = attempt.node.and_then(|node| anchors.get_mut(&node)) {
                anchor.get_or_insert_with(|| format!("{} is about to go there", attempt.pod));
            }
        }

        let (mut candidates, mut kept) = (Vec::new(), Vec::new());
        for host in still.engine.cluster().own_hosts().filter(|it| it.rate.hold_hourly() > 0.0) {
            let name = host.node.name.clone();
            let is_leaving = || host.node.is_being_removed().then(|| "it is being removed".into());
            match anchors.remove(&name).flatten().or_else(is_leaving) {
                Some(why) => kept.push((name, why)),
                None => candidates.push(name),
            }
        }
        Ok(Self { still, candidates, kept })
    }
}

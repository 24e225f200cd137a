//! What happened in a replay, or in a recorded cluster: which node was up when, and which pod ran where.

use std::ops::Range;
use std::sync::Arc;

use super::trace::{End, Lives, NodeLife, Trace};
use crate::engine::Review;
use crate::model::time::Millis;
use crate::model::{Node, PriceRule, Rate, Resource, Resources, Text, cloud};

#[derive(Default)]
pub struct Log {
    pub nodes: Vec<Uptime>,
    /// A pod that is evicted has more than one.
    pub stints: Vec<Stint>,
    /// When the last pod ended.
    pub horizon: Millis,
    pub preemptions: usize,
    /// Pods that the autoscaler moved, or that lost their node.
    pub moves: usize,
    /// Of those, the latter.
    pub lost: usize,
    /// The pods that a variation left out.
    pub left_out: usize,
    /// The jobs that were still held at the end.
    pub held: usize,
    /// A pod that was still pending at the end, and why.
    pub stranded: Option<(u32, String)>,
    pub sample: Option<Sample>,
    /// What a policy that tunes itself did, and when.
    pub tuning: Vec<String>,
}

pub struct Uptime {
    pub name: Text,
    /// The index of its pool.
    pub pool: Option<usize>,
    pub kit: Arc<Kit>,
    /// From when it was asked for, since booting is paid for too.
    pub life: Range<Millis>,
}

/// What measures need to know of a node.
pub struct Kit {
    pub rate: Rate,
    pub size: Resources,
    pub overhead: Resources,
    pub region: Option<Text>,
}

impl Kit {
    pub fn of(node: &Node, overhead: &Resources, prices: &[PriceRule]) -> Self {
        let (size, region) =
            (node.allocatable.clone(), cloud::region(&node.labels).map(Text::from));
        Self { rate: Rate::of(node, prices), size, overhead: overhead.clone(), region }
    }

    /// What is left for the trace's pods.
    pub fn room(&self, resource: &Resource) -> i64 {
        (self.size.get(resource) - self.overhead.get(resource)).max(0)
    }
}

#[derive(Clone, Copy)]
pub struct Stint {
    pub task: u32,
    pub node: u32,
    pub submitted: Millis,
    pub started: Millis,
    pub ended: Millis,
}

/// One decision, to show what a front looks like.
pub struct Sample {
    pub task: u32,
    pub chosen: Text,
    pub review: Review,
}

impl Log {
    pub fn as_recorded(trace: &Trace, history: &[NodeLife], prices: &[PriceRule]) -> Self {
        let (End::Cut(horizon) | End::NotBefore(horizon)) = trace.end;
        let uptime = |NodeLife { node, life, overhead, .. }: &NodeLife| Uptime {
            name: node.name.clone(),
            pool: None,
            kit: Kit::of(node, overhead, prices).into(),
            life: life.start..life.end.min(horizon),
        };
        let (nodes, lives) = (Vec::from_iter(history.iter().map(uptime)), Lives::new(history));
        let stints = trace.tasks.iter().zip(0..).filter_map(|(task, index)| {
            let origin = task.origin.as_ref()?;
            let (node, started) = (lives.index(&origin.node, origin.started)?, origin.started);
            // A pod can outlive its node in the API.
            let ended =
                task.life.end(started).unwrap_or(horizon).min(nodes[node].life.end).max(started);
            Some(Stint { task: index, node: node as u32, submitted: task.arrival, started, ended })
        });
        Self { stints: stints.collect(), nodes, horizon, ..Self::default() }
    }
}

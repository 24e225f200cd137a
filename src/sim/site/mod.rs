//! The nodes of a replay: those that are simply there, and the pools that an autoscaler sizes.

mod assumed;
mod derive;
mod dump;
mod fleet;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

pub use dump::Overheads;
pub use fleet::read as read_fleet;

use super::format::{Format, Opened, file_name};
use super::trace::{self, Trace};
use crate::k8s::Snapshot;
use crate::k8s::files::{Manifests, read_manifests};
use crate::model::time::{MINUTE, Millis};
use crate::model::{Node, PriceRule, Resources, Text, cloud};

/// In one pool at one time, and in all pools at the start.
pub const MOST_NODES: usize = 200_000;
const DEFAULT_BOOT_TIME: Millis = 2 * MINUTE;
/// That of cluster-autoscaler.
const DEFAULT_IDLE_TIMEOUT: Millis = 10 * MINUTE;
/// The kubelet's.
const DEFAULT_PODS_EACH: i64 = 110;

#[derive(Clone)]
pub struct Site {
    /// What it is, for people.
    pub source: String,
    pub given: Vec<Given>,
    pub pools: Vec<Pool>,
    pub idle_timeout: Millis,
    /// The share of use under which a node is drained.
    pub scale_down_below: Option<f64>,
}

/// A node that no autoscaler has to add.
#[derive(Clone)]
pub struct Given {
    pub node: Node,
    /// What its DaemonSet and mirror pods request.
    pub overhead: Resources,
    /// The pool whose autoscaler may remove it.
    pub pool: Option<usize>,
    pub life: Range<Millis>,
}

impl Given {
    pub fn lasting(node: Node) -> Self {
        Self { node, overhead: Resources::default(), pool: None, life: Millis::MIN..Millis::MAX }
    }
}

#[derive(Clone)]
pub struct Pool {
    pub name: Text,
    pub min: usize,
    pub max: usize,
    pub boot_time: Millis,
    pub template: Node,
    pub overhead: Resources,
}

impl Pool {
    /// A label that holds the template's name gets the new one.
    pub fn node(&self, name: Text) -> Node {
        let Node { name: old, labels, .. } = &self.template;
        let is_name = |key: &str, value: &Text| key == cloud::HOST_KEY || value == old;
        let labels = labels
            .iter()
            .map(|it| (&*it.key, if is_name(&it.key, &it.value) { &*name } else { &*it.value }));
        Node { labels: labels.collect(), name, created: None, ..self.template.clone() }
    }
}

impl Site {
    fn fixed(source: String, given: Vec<Given>) -> Self {
        Self {
            source,
            given,
            pools: Vec::new(),
            idle_timeout: DEFAULT_IDLE_TIMEOUT,
            scale_down_below: None,
        }
    }

    pub fn can_scale(&self) -> bool {
        self.pools.iter().any(|pool| pool.min < pool.max)
    }

    /// Reads nodes or a Fleet. Also returns whatever else was in the files.
    pub fn read(paths: &[PathBuf]) -> Result<(Self, Snapshot)> {
        let (format, files) = Opened::all(paths)?;
        let names = Vec::from_iter(paths.iter().map(|path| file_name(path))).join(", ");
        let mut rest = Snapshot::default();
        let given = match format {
            Format::GoogleMachines => trace::read_google_machines(files)?,
            Format::AlibabaNodes => trace::read_alibaba_nodes(files)?,
            Format::Manifests => {
                let Manifests { cluster, workloads, fleets, .. } =
                    read_manifests(files.into_iter().map(|it| it.input))?;
                rest = cluster;
                if let [(place, fleet), others @ ..] = &fleets[..] {
                    ensure!(
                        others.is_empty() && rest.nodes.is_empty(),
                        "{place}: expected one Fleet, or else nodes"
                    );
                    return Ok((fleet::read(fleet, &names).with_context(|| place.clone())?, rest));
                }
                let overheads = Overheads::of(&workloads)?;
                if overheads.other_pods > 0 {
                    let count = overheads.other_pods;
                    rest.warnings.push(format!(
                        "the {count} pods in --cluster take no room unless they are also in --trace"
                    ));
                }
                overheads.take_nodes(&mut rest)
            }
            _ => bail!(
                "{}: expected nodes or a Fleet; pass this as --trace ({format})",
                paths[0].display()
            ),
        };
        ensure!(!given.is_empty(), "{names}: there is no node, and no Fleet");
        Ok((Self::of_nodes(&names, given), rest))
    }

    fn of_nodes(names: &str, given: Vec<Given>) -> Self {
        // Of two lasting copies of a node, the later counts.
        let by_name = given.into_iter().map(|it| ((it.node.name.clone(), it.life.start), it));
        let given: Vec<_> = BTreeMap::from_iter(by_name).into_values().collect();
        let count = given.chunk_by(|a, b| a.node.name == b.node.name).count();
        Self::fixed(
            format!("{count} fixed node{} from {names}", if count == 1 { "" } else { "s" }),
            given,
        )
    }

    /// The nodes that came with the trace, or else one pool on which each of its pods has room.
    pub fn implied_by(trace: &mut Trace, prices: &[PriceRule]) -> Self {
        if let Some(history) = &trace.history {
            return derive::fleet(history, &trace.shapes, prices);
        }
        if !trace.surroundings.nodes.is_empty() {
            return Self::of_nodes(
                "the trace",
                trace.overheads.take_nodes(&mut trace.surroundings),
            );
        }
        assumed::site(&trace.shapes)
    }
}

//! The nodes of a dump. Of its pods, they keep those that come and go with a node.

use anyhow::Result;
use foldhash::HashMap;

use super::Given;
use crate::k8s::files::{Maker, Workload};
use crate::k8s::{Snapshot, convert};
use crate::model::{OwnerKind, Resources, Text};

#[derive(Default)]
pub struct Overheads {
    by_node: HashMap<Text, Resources>,
    pub other_pods: usize,
}

impl Overheads {
    pub fn of(workloads: &[Workload]) -> Result<Self> {
        let mut overheads = Self::default();
        for workload in workloads.iter().filter(|it| it.maker == Maker::Pod && it.ran.is_none()) {
            let template = serde_json::from_slice(workload.template.as_bytes())?;
            let footprint = convert::pod(template).value.footprint;
            match workload.node.clone().filter(|_| footprint.is_owned_by(OwnerKind::Node)) {
                Some(node) => {
                    overheads.by_node.entry(node).or_default().add_all(&footprint.requests)
                }
                None => overheads.other_pods += 1,
            }
        }
        Ok(overheads)
    }

    pub fn take_nodes(&self, dump: &mut Snapshot) -> Vec<Given> {
        let nodes = std::mem::take(&mut dump.nodes).into_iter().map(convert::node).map(|node| {
            dump.warnings
                .extend(node.warnings.iter().map(|it| format!("node {}: {it}", node.value.name)));
            let overhead = self.by_node.get(&node.value.name).cloned().unwrap_or_default();
            Given { overhead, ..Given::lasting(node.value) }
        });
        nodes.collect()
    }
}

//! One pool on which each of a trace's pods has room, for when nothing says what the nodes are.

use std::collections::BTreeMap;

use super::{DEFAULT_BOOT_TIME, DEFAULT_PODS_EACH, MOST_NODES, Pool, Site};
use crate::model::{GIB, Labels, Node, PriceTerms, Requirement, Resource, Resources, Test, cloud};
use crate::sim::trace::{GPU_SHARES, Shape};

pub fn site(shapes: &[Shape]) -> Site {
    let least = [
        (Resource::Cpu, 32_000),
        (Resource::Memory, 128 << 30),
        (Resource::Pods, DEFAULT_PODS_EACH),
    ];
    let mut size = Resources::from_iter(least);
    for (resource, amount) in shapes.iter().flat_map(|shape| shape.pod.footprint.requests.iter()) {
        // A fraction of a GPU needs a whole card.
        let amount = if resource.name() == GPU_SHARES { amount.max(1000) } else { amount };
        size.raise(resource, amount);
    }
    let source = format!(
        "an assumed pool of nodes with {} CPUs and {:.0} GiB, at 1 an hour (see --cluster)",
        size.cpu as f64 / 1000.0,
        size.memory as f64 / GIB
    );
    let template = Node {
        name: "template".into(),
        labels: labels(shapes),
        allocatable: size,
        price: PriceTerms { hourly: Some(1.0), ..PriceTerms::default() },
        ..Node::default()
    };
    let (boot_time, overhead) = (DEFAULT_BOOT_TIME, Resources::default());
    let pool =
        Pool { name: "on-demand".into(), min: 0, max: MOST_NODES, boot_time, template, overhead };
    Site { pools: vec![pool], ..Site::fixed(source, Vec::new()) }
}

/// Those that pods ask for. Where they ask for different values, the first wins.
fn labels(shapes: &[Shape]) -> Labels {
    let mut labels = BTreeMap::from([(cloud::HOST_KEY, "")]);
    let selectors = shapes.iter().flat_map(|shape| shape.pod.constraints.node_selectors());
    for Requirement { key, test } in selectors.flat_map(|selector| &selector.0) {
        match test {
            Test::In(values) => {
                values.iter().for_each(|value| _ = labels.entry(key).or_insert(value))
            }
            Test::Exists => _ = labels.entry(key).or_insert("any"),
            _ => {}
        }
    }
    for term in shapes.iter().flat_map(|shape| shape.pod.hard_terms()) {
        labels.entry(&term.topology_key).or_insert("any");
    }
    labels.into_iter().collect()
}

//! A Node into the model.

use super::{Converted, annotations, requests};
use crate::k8s::wire;
use crate::model::{Node, PriceTerms, Taint, parse_time_zone};

pub fn node(node: wire::Node) -> Converted<Node> {
    let wire::Node { metadata, spec, status, unreadable } = node;
    let mut warnings = Vec::new();
    warnings
        .extend(unreadable.map(|why| format!("cannot read this node, so will not use it: {why}")));

    let (notes, w) = (&metadata.annotations, &mut warnings);
    let price = PriceTerms {
        hourly: annotations::read(
            "lsmos.io/hourly-price",
            &notes.hourly_price,
            annotations::price,
            w,
        ),
        billing: annotations::read("lsmos.io/billing", &notes.billing, annotations::billing, w),
        time_zone: annotations::read("lsmos.io/time-zone", &notes.time_zone, parse_time_zone, w),
    };
    let taints = spec.taints.into_iter();
    let value = Node {
        name: metadata.name,
        labels: metadata.labels.0.into_iter().collect(),
        taints: taints.map(|t| Taint { key: t.key, value: t.value.0, effect: t.effect }).collect(),
        terminating: metadata.deletion_timestamp.is_some(),
        created: metadata.creation_timestamp,
        cordoned: spec.unschedulable,
        allocatable: requests::rounded(&status.allocatable.0),
        price,
    };
    Converted { value, warnings }
}

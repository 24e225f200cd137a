//! A Node, and its NodeClaim, into the model.

use super::{Converted, annotations, non_empty, requests};
use crate::k8s::wire::{self, custom};
use crate::model::{Node, NodeClaim, PriceTerms, Taint, parse_duration, parse_time_zone};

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
    let available_until =
        annotations::read("lsmos.io/available-until", &notes.available_until, annotations::time, w);
    let taints = spec.taints.into_iter();
    let value = Node {
        name: metadata.name,
        labels: metadata.labels.0.into_iter().collect(),
        taints: taints.map(|t| Taint { key: t.key, value: t.value.0, effect: t.effect }).collect(),
        terminating: metadata.deletion_timestamp.is_some(),
        created: metadata.creation_timestamp,
        cordoned: spec.unschedulable,
        allocatable: requests::rounded(&status.allocatable.0),
        available_until,
        price,
    };
    Converted { value, warnings }
}

/// `None` until its node has joined.
pub fn claim(custom::NodeClaim { metadata, spec, status }: custom::NodeClaim) -> Option<NodeClaim> {
    let life = parse_duration(&spec.expire_after).ok().zip(metadata.creation_timestamp);
    Some(NodeClaim {
        node: non_empty(status.node_name)?,
        expires: life.and_then(|(life, created)| created.checked_add(life).ok()),
        is_drifted: status.conditions.iter().any(|it| it.kind == "Drifted" && it.status == "True"),
    })
}

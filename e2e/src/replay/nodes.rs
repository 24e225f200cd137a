//! A scenario's nodes as objects. No autoscaler runs live, so a pool has as many as it ever needs.

use lsmos::model::time::Millis;
use lsmos::model::{Node, Resource, Resources};
use lsmos::sim::Scenario;
use lsmos::sim::log::Log;
use lsmos::sim::measures::extremes;
use serde_json::{Map, Value, json};

/// `log` is that of a replay of the scenario.
pub fn nodes(Scenario { site, trace, .. }: &Scenario, log: &Log) -> Vec<Value> {
    let given = site.given.iter().filter(|it| it.pool.is_none() && it.life.contains(&trace.begin));
    let mut nodes: Vec<_> = given.map(|given| object(&given.node, &given.overhead)).collect();
    for (index, pool) in site.pools.iter().enumerate() {
        let own = || log.nodes.iter().filter(|node| node.pool == Some(index));
        let (_, most) = extremes(own().map(|node| node.life.clone()), trace.begin..Millis::MAX);
        nodes.extend(
            own().take(most).map(|node| object(&pool.node(node.name.clone()), &pool.overhead)),
        );
    }
    nodes
}

fn object(
    Node { name, labels, taints, cordoned, allocatable, price, .. }: &Node,
    overhead: &Resources,
) -> Value {
    let room = allocatable.iter().map(|(resource, amount)| {
        let unit = if *resource == Resource::Cpu { "m" } else { "" };
        (resource.to_string(), format!("{}{unit}", (amount - overhead.get(resource)).max(0)).into())
    });
    let labels =
        Map::from_iter(labels.iter().map(|label| (label.key.to_string(), json!(label.value))));
    let taints = taints
        .iter()
        .map(|it| json!({"key": it.key, "value": it.value, "effect": format!("{:?}", it.effect)}));
    let annotations = [
        ("lsmos.io/hourly-price", price.hourly.map(|hourly| hourly.to_string())),
        ("lsmos.io/billing", price.billing.map(|billing| billing.to_string())),
        (
            "lsmos.io/time-zone",
            price.time_zone.as_ref().and_then(|zone| Some(zone.iana_name()?.into())),
        ),
    ];
    let annotations = Map::from_iter(
        annotations.into_iter().filter_map(|(key, value)| Some((key.into(), value?.into()))),
    );
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels, "annotations": annotations},
        "spec": {"unschedulable": cordoned, "taints": Vec::from_iter(taints)},
        "status": {"capacity": Map::from_iter(room)},
    })
}

//! Works out from a recording the Fleet that would have behaved like its cluster.

use compact_str::format_compact;
use foldhash::{HashMap, HashSet};

use super::{DEFAULT_BOOT_TIME, DEFAULT_IDLE_TIMEOUT, Given, MOST_NODES, Pool, Site};
use crate::model::time::Millis;
use crate::model::{Billing, GIB, Label, Node, PriceRule, Rate, Requirement, Test, Text, cloud};
use crate::sim::measures::extremes;
use crate::sim::trace::{NodeLife, Shape};

/// cluster-autoscaler's default.
const SCALE_DOWN_BELOW: f64 = 0.5;

pub fn fleet(history: &[NodeLife], shapes: &[Shape], prices: &[PriceRule]) -> Site {
    let keys = telling_keys(shapes);
    let watched = history.iter().map(|it| it.life.start).fold(0, Millis::min)..Millis::MAX;
    let (mut types, mut by_traits) = (Vec::<Vec<&NodeLife>>::new(), HashMap::default());
    let mut given = Vec::new();
    let named = named_nodes(shapes);
    for life in history {
        // No autoscaler can add a node that costs nothing, or the very node that a pod asks for.
        let node = &life.node;
        let is_named = [Some(&*node.name), node.labels.get(cloud::HOST_KEY)]
            .into_iter()
            .flatten()
            .any(|it| named.contains(it));
        if is_named || Rate::of(node, prices).billing == Billing::Prepaid {
            given.push(Given {
                node: node.clone(),
                overhead: life.overhead.clone(),
                pool: None,
                life: life.life.clone(),
            });
            continue;
        }
        let pool = *by_traits.entry(traits(&life.node, &keys, prices)).or_insert(types.len());
        types.resize_with(types.len().max(pool + 1), Vec::new);
        types[pool].push(life);
        if life.life.contains(&0) {
            let (overhead, pool) = (life.overhead.clone(), Some(pool));
            given.push(Given { overhead, pool, ..Given::lasting(life.node.clone()) });
        }
    }
    let usual_boot_time = boot_time(history.iter(), watched.start);
    let has_autoscaler = history.iter().any(|it| it.life != watched);
    let mut names = HashMap::<Text, usize>::default();
    let pools = types.iter_mut().map(|lives| {
        lives.sort_by_key(|it| it.overhead.cpu);
        let typical = lives[lives.len() / 2];
        let (min, most) = extremes(lives.iter().map(|it| it.life.clone()), watched.clone());
        let name = pool_name(&typical.node);
        let uses = *names.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1);
        Pool {
            name: if uses == 1 { name } else { format_compact!("{name}-{uses}") },
            min,
            max: if has_autoscaler { MOST_NODES } else { most },
            boot_time: boot_time(lives.iter().copied(), watched.start)
                .or(usual_boot_time)
                .unwrap_or(DEFAULT_BOOT_TIME),
            template: typical.node.clone(),
            overhead: typical.overhead.clone(),
        }
    });
    let source = match has_autoscaler {
        true => "a Fleet derived from the recording",
        false => "the recorded nodes, taken as fixed since none joined or left",
    };
    let (source, pools) = (source.into(), pools.collect());
    Site {
        source,
        given,
        pools,
        idle_timeout: DEFAULT_IDLE_TIMEOUT,
        scale_down_below: Some(SCALE_DOWN_BELOW),
    }
}

/// The names and host names by which pods ask for one node.
fn named_nodes(shapes: &[Shape]) -> HashSet<&str> {
    let mut names = HashSet::default();
    for constraints in shapes.iter().map(|shape| &shape.pod.constraints) {
        names.extend(
            constraints
                .required_terms
                .iter()
                .flatten()
                .flat_map(|term| &term.named)
                .map(Text::as_str),
        );
        for Requirement { key, test } in
            constraints.node_selectors().flat_map(|selector| &selector.0)
        {
            if let (cloud::HOST_KEY, Test::In(values)) = (key.as_str(), test) {
                names.extend(values.iter().map(Text::as_str));
            }
        }
    }
    names
}

/// The labels that some pod's rules, or ours, look at. Many others differ from node to node.
fn telling_keys(shapes: &[Shape]) -> HashSet<&str> {
    let mut keys = HashSet::from_iter(cloud::REGION_KEYS.into_iter().chain(cloud::ZONE_KEYS));
    for Shape { pod, .. } in shapes {
        let selectors = pod.constraints.node_selectors().flat_map(|selector| &selector.0);
        keys.extend(selectors.map(|requirement| requirement.key.as_str()));
        keys.extend(
            pod.hard_terms().chain(pod.soft_terms()).map(|term| term.topology_key.as_str()),
        );
    }
    keys
}

/// Equal for nodes of one type. Their memory differs by a few pages, and so does a guessed price.
fn traits(node: &Node, keys: &HashSet<&str>, prices: &[PriceRule]) -> String {
    let is_telling =
        |it: &&Label| keys.contains(&*it.key) && it.key != cloud::HOST_KEY && it.value != node.name;
    let labels = Vec::from_iter(node.labels.iter().filter(is_telling));
    let size = &node.allocatable;
    let size = (size.cpu, (size.memory as f64 / GIB).round(), Vec::from_iter(size.accelerators()));
    let Rate { billing, hourly, clock, .. } = Rate::of(node, prices);
    let kind = (cloud::instance_type(&node.labels), cloud::is_spot(&node.labels));
    format!(
        "{labels:?} {size:?} {kind:?} {:?} {} {billing} {hourly:.2e} {clock:?}",
        node.taints, node.cordoned
    )
}

/// The median among those that were seen to join.
fn boot_time<'a>(lives: impl Iterator<Item = &'a NodeLife>, begin: Millis) -> Option<Millis> {
    let mut times: Vec<_> =
        lives.filter(|it| it.life.start > begin).map(|it| it.ready - it.life.start).collect();
    times.sort_unstable();
    times.get(times.len() / 2).copied()
}

fn pool_name(node: &Node) -> Text {
    let by_size = || format_compact!("{}-cpu", node.allocatable.cpu as f64 / 1000.0);
    let kind = cloud::instance_type(&node.labels).map_or_else(by_size, Text::from);
    let spot = cloud::is_spot(&node.labels).then_some("spot");
    let parts = [Some(&*kind), spot, cloud::zone(&node.labels).or(cloud::region(&node.labels))];
    Vec::from_iter(parts.into_iter().flatten()).join("-").into()
}

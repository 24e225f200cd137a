//! An engine that places pods only on some nodes.

use lsmos::model::{LabelSelector, PodTerm, Requirement};

use super::*;

fn in_pool(name: &str, pool: &str, zone: &str) -> Node {
    Node { labels: [("pool", pool), ("zone", zone)].into_iter().collect(), ..node(name, 4) }
}

fn within_our_pool(nodes: &[Node], pods: &[Pod]) -> Bench {
    let territory = LabelSelector([Requirement::equals("pool", "ours")].into());
    let mut engine = Engine::new("lsmos").within(territory);
    nodes.iter().for_each(|node| engine.apply(at(0), Change::Node(node.clone())));
    pods.iter().for_each(|pod| engine.apply(at(0), Change::Pod(pod.clone())));
    Bench(engine)
}

#[test]
fn it_neither_places_nor_preempts_elsewhere_until_the_node_is_relabelled() {
    let mut urgent = pod("urgent", 4);
    footprint(&mut urgent).priority = 10;
    let nodes = [in_pool("a", "theirs", "1"), in_pool("b", "theirs", "1")];
    let mut bench = within_our_pool(&nodes, &[placed("low", 4, "a"), urgent]);
    let attempt = bench.0.attempt(at(0)).unwrap();
    assert_eq!((attempt.node, attempt.evictions), (None, Vec::new()));
    let message = attempt.decision.to_string();
    assert!(
        message.contains("2 node(s) didn't match scheduler-enforced node affinity"),
        "{message}"
    );
    assert_eq!(bench.after(5, Change::Node(in_pool("b", "ours", "1"))), ["urgent>b"]);
}

#[test]
fn a_pod_on_another_scheduler_s_node_still_keeps_ours_out_of_its_zone() {
    let mut theirs = placed("theirs", 1, "c");
    footprint(&mut theirs).anti_affinity = [PodTerm {
        selector: Some(LabelSelector::default()),
        namespaces: ["default".into()].into(),
        namespace_selector: None,
        topology_key: "zone".into(),
    }]
    .into();
    let nodes = [in_pool("a", "ours", "1"), in_pool("b", "ours", "2"), in_pool("c", "theirs", "1")];
    assert_eq!(within_our_pool(&nodes, &[theirs, pod("p", 1)]).attempts(0), ["p>b"]);
}

#[test]
fn a_consolidation_counts_on_no_room_elsewhere() {
    let mut nodes = ["a", "b", "c", "d"].map(|name| in_pool(name, "ours", "1"));
    nodes[3] = in_pool("d", "theirs", "1");
    nodes[..3].iter_mut().for_each(|node| node.price.hourly = Some(1.0));
    nodes[3].allocatable.cpu *= 100;
    let pods = ["a", "b", "c"].map(|node| placed(node, 1, node));
    let plan =
        within_our_pool(&nodes, &pods).0.consolidate(&["a", "b", "c"].map(Into::into), 9, at(0));
    let targets = Vec::from_iter(plan.releases.iter().map(|release| &release.moves[0].1));
    assert!(targets.len() == 2 && targets[0] == targets[1] && targets[0] != "d", "{targets:?}");
}

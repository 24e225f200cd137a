//! Which pods are tried, in what order, and when again.

use lsmos::model::{Effect, LabelSelector, Owner, OwnerKind, PodTerm, Requirement, Taint};

use super::*;

fn with_priority(mut pod: Pod, priority: i32) -> Pod {
    footprint(&mut pod).priority = priority;
    constraints(&mut pod).never_preempts = true;
    pod
}

#[test]
fn higher_priority_goes_first_and_a_misfit_blocks_nobody() {
    let pods = [
        pod("first", 1),
        pod("second", 1),
        with_priority(pod("urgent", 1), 1),
        with_priority(pod("huge", 9), 2),
    ];
    assert_eq!(
        Bench::new(&[node("a", 2)], &pods).attempts(0),
        ["huge>", "urgent>a", "first>a", "second>"]
    );
}

#[test]
fn other_schedulers_pods_count_only_once_they_are_placed() {
    let mut theirs = pod("theirs", 2);
    constraints(&mut theirs).scheduler = "default-scheduler".into();
    let mut bench = Bench::new(&[node("a", 2)], &[theirs, pod("ours", 1), placed("early", 2, "b")]);
    assert_eq!(bench.attempts(0), ["ours>a"]);
    assert_eq!(bench.after(1, Change::Node(node("b", 2))), NONE);
    assert_eq!(bench.after(2, Change::Pod(pod("late", 2))), ["late>"]);
}

#[test]
fn room_is_held_from_the_decision_until_the_bind_is_known_to_have_failed() {
    let mut bench = Bench::new(&[node("a", 1)], &[pod("one", 1), pod("two", 1)]);
    assert_eq!(bench.attempts(0), ["one>a", "two>"]);
    let relabelled = Pod { labels: [("new", "label")].into_iter().collect(), ..pod("one", 1) };
    assert_eq!(bench.after(1, Change::Pod(relabelled)), NONE);
    assert_eq!(bench.attempts(3600), ["two>"]);
    assert_eq!(bench.after(3601, Change::BindFailed("one".into())), ["two>a"]);
}

#[test]
fn a_failure_that_comes_after_the_watch_showed_the_bind_frees_nothing() {
    let mut bench = Bench::new(&[node("a", 1)], &[pod("one", 1), pod("two", 1)]);
    bench.attempts(0);
    assert_eq!(bench.after(1, Change::Pod(placed("one", 1, "a"))), NONE);
    assert_eq!(bench.after(2, Change::BindFailed("one".into())), NONE);
    assert_eq!(bench.attempts(100), NONE);
}

#[test]
fn failed_binds_back_off_from_one_second_to_ten() {
    let mut bench = Bench::new(&[node("a", 1)], &[pod("p", 1)]);
    let mut now = 0;
    for backoff in [1, 2, 4, 8, 10, 10] {
        assert_eq!(bench.attempts(now), ["p>a"]);
        assert_eq!(bench.after(now, Change::BindFailed("p".into())), NONE);
        now += backoff;
        assert_eq!(bench.0.next_alarm(), Some(at(now)));
    }
    bench.attempts(now);
    assert_eq!(bench.after(now, Change::BindOutdated("p".into())), ["p>a"]);
}

#[test]
fn a_parked_pod_wakes_for_enough_room_and_for_nothing_less() {
    let pods = [placed("small", 1, "a"), placed("large", 3, "a"), pod("p", 2)];
    let mut bench = Bench::new(&[node("a", 4)], &pods);
    assert_eq!(bench.attempts(0), ["p>"]);
    let relabelled = Node { labels: [("new", "label")].into_iter().collect(), ..node("a", 4) };
    assert_eq!(bench.after(1, Change::Node(relabelled)), NONE);
    assert_eq!(bench.after(2, Change::Pod(pod("p", 2))), NONE);
    assert_eq!(bench.after(3, Change::PodGone("small".into())), NONE);
    assert_eq!(bench.after(4, Change::Pod(placed("large", 2, "a"))), ["p>a"]);
}

#[test]
fn each_kind_of_rejection_has_its_wake_up() {
    let taint = Taint { key: "k".into(), value: "".into(), effect: Effect::NoSchedule };
    let good = Node { labels: [("disk", "ssd")].into_iter().collect(), ..node("a", 1) };
    let mut picky = pod("p", 1);
    constraints(&mut picky).node_selector =
        LabelSelector([Requirement::equals("disk", "ssd")].into());
    for bad in [
        Node { cordoned: true, ..good.clone() },
        Node { taints: [taint].into(), ..good.clone() },
        node("a", 1),
        Node { allocatable: node("a", 0).allocatable, ..good.clone() },
        node("elsewhere", 1),
    ] {
        let mut bench = Bench::new(&[bad], std::slice::from_ref(&picky));
        assert_eq!(bench.attempts(0), ["p>"]);
        assert_eq!(bench.after(0, Change::Node(good.clone())), ["p>a"]);
    }
}

#[test]
fn of_many_replicas_only_as_many_wake_as_could_fit_and_one_more() {
    let replicas: Vec<_> = (0..100).map(|nth| pod(&format!("r{nth}"), 1)).collect();
    let mut bench = Bench::new(&[], &replicas);
    assert_eq!(bench.attempts(0).len(), 100);
    assert_eq!(bench.after(1, Change::Node(node("a", 2))), ["r0>a", "r1>a", "r2>"]);
    assert_eq!(bench.0.backlog().parked, 98);
}

#[test]
fn freed_room_goes_to_the_higher_priority_even_during_its_backoff() {
    let mut bench = Bench::new(&[node("a", 1)], &[placed("old", 1, "a"), pod("low", 1)]);
    bench.attempts(0);
    bench.after(60, Change::Pod(with_priority(pod("high", 1), 1)));
    assert_eq!(bench.after(60, Change::PodGone("old".into())), ["high>a"]);
    // The room was gone by its turn, so it was not tried, and is still parked.
    assert_eq!(bench.after(61, Change::PodGone("high".into())), ["low>a"]);
}

#[test]
fn a_gated_pod_waits_and_a_deleted_one_is_dropped() {
    let mut gated = pod("gated", 1);
    constraints(&mut gated).gated = true;
    let mut bench =
        Bench::new(&[node("a", 2)], &[gated, Pod { terminating: true, ..pod("leaving", 1) }]);
    assert_eq!(bench.attempts(3600), NONE);
    assert_eq!(bench.after(3600, Change::Pod(pod("gated", 1))), ["gated>a"]);
}

fn preemptor(name: &str, cpus: i64, priority: i32) -> Pod {
    let mut pod = pod(name, cpus);
    footprint(&mut pod).priority = priority;
    pod
}

#[test]
fn a_nomination_that_cannot_be_met_is_dropped_and_frees_its_room() {
    let nominee = Pod { nominated_node: Some(Box::new("a".into())), ..pod("nominee", 9) };
    let mut bench = Bench::new(&[node("a", 2)], &[pod("p", 1), nominee.clone()]);
    assert_eq!(bench.attempts(0), ["p>", "nominee>", "p>a"]);
    assert_eq!(bench.after(1, Change::Pod(nominee)), NONE);
}

#[test]
fn a_preemptor_evicts_once_and_holds_the_room_until_its_victims_have_gone() {
    let pods = [placed("x", 1, "a"), placed("y", 1, "a"), preemptor("urgent", 2, 1), pod("low", 1)];
    let mut bench = Bench::new(&[node("a", 2)], &pods);
    assert_eq!(bench.0.attempt(at(0)).unwrap().evictions.len(), 2);
    assert_eq!(bench.attempts(0), ["low>"]);
    bench.0.apply(at(1), Change::PodGone("x".into()));
    assert!(
        bench.0.attempt(at(1)).is_some_and(|it| it.pod.name == "urgent" && it.evictions.is_empty())
    );
    assert_eq!(bench.attempts(1), ["low>"]);
    assert_eq!(bench.after(2, Change::PodGone("y".into())), ["urgent>a"]);
}

#[test]
fn a_failed_eviction_is_tried_again_after_a_backoff() {
    let mut bench = Bench::new(&[node("a", 1)], &[placed("x", 1, "a"), preemptor("urgent", 1, 1)]);
    bench.attempts(0);
    assert_eq!(bench.after(0, Change::EvictionFailed("x".into())), NONE);
    assert_eq!(bench.0.attempt(at(2)).unwrap().evictions[0].name, "x");
}

#[test]
fn a_higher_priority_takes_over_a_nomination() {
    let mut bench = Bench::new(&[node("a", 1)], &[placed("x", 1, "a"), preemptor("high", 1, 1)]);
    bench.attempts(0);
    assert!(bench.after(1, Change::Pod(preemptor("higher", 1, 2))).contains(&"high>".into()));
    assert_eq!((bench.0.nomination("high"), bench.0.nomination("higher").is_some()), (None, true));
    assert_eq!(bench.after(2, Change::PodGone("x".into())), ["higher>a"]);
}

#[test]
fn a_pod_wakes_when_a_departure_lets_it_preempt() {
    let peer = Pod { node: Some("a".into()), ..preemptor("peer", 1, 1) };
    let mut bench =
        Bench::new(&[node("a", 2)], &[peer, placed("x", 1, "a"), preemptor("urgent", 2, 1)]);
    assert_eq!(bench.attempts(0), ["urgent>"]);
    bench.0.apply(at(1), Change::PodGone("peer".into()));
    assert_eq!(bench.0.attempt(at(1)).unwrap().evictions[0].name, "x");
}

#[test]
fn another_schedulers_pod_is_left_its_room_for_five_seconds() {
    let mut bench = Bench::new(&[node("a", 2)], &[rival(1), pod("one", 1), pod("two", 1)]);
    assert_eq!(bench.0.attempt(at(0)).unwrap().node.unwrap(), "a");
    assert!(bench.0.attempt(at(4)).unwrap().decision.is_deferred());
    assert_eq!(bench.attempts(5), ["two>a"]);
}

fn rival(cpus: i64) -> Pod {
    let mut theirs = Pod { nominated_node: Some(Box::new("a".into())), ..pod("theirs", cpus) };
    constraints(&mut theirs).scheduler = "default-scheduler".into();
    theirs
}

#[test]
fn a_rival_that_never_comes_cannot_close_a_busy_node() {
    assert_eq!(Bench::new(&[node("a", 2)], &[rival(3), pod("p", 1)]).attempts(0), ["p>a"]);

    let mut bench = Bench::new(&[node("a", 2)], &[rival(2), pod("p", 1)]);
    for second in 0..5 {
        bench.0.apply(at(second), Change::Pod(placed("passing", 0, "a")));
        assert_eq!(bench.after(second, Change::PodGone("passing".into())), ["p>"]);
    }
    assert_eq!(bench.attempts(5), ["p>a"]);
}

#[test]
fn replicas_all_wake_for_a_new_node_once_its_daemons_have_had_their_turn() {
    let mut daemon = placed("daemon", 0, "old");
    footprint(&mut daemon).owner = Some(Owner { kind: OwnerKind::Node, uid: "agent".into() });
    let mut bench = Bench::new(&[], &[daemon, pod("r0", 1), pod("r1", 1), pod("r2", 1)]);
    bench.attempts(0);
    assert_eq!(
        bench.after(9, Change::Node(Node { created: Some(at(9)), ..node("a", 4) })),
        ["r0>"]
    );
    assert_eq!(bench.attempts(12), ["r0>a", "r1>a", "r2>a"]);
}

#[test]
fn a_preemptor_looks_elsewhere_when_its_node_goes_or_is_cordoned() {
    for change in
        [Change::NodeGone("a".into()), Change::Node(Node { cordoned: true, ..node("a", 1) })]
    {
        let pods = [placed("x", 1, "a"), placed("y", 1, "b"), preemptor("urgent", 1, 1)];
        let mut bench = Bench::new(&[node("a", 1), node("b", 1)], &pods);
        bench.attempts(0);
        bench.0.apply(at(1), change);
        assert_eq!(bench.0.attempt(at(1)).unwrap().evictions[0].name, "y");
    }
}

#[test]
fn a_pod_wakes_when_the_peer_that_kept_it_from_preempting_arrives() {
    let labels = || [("app", "db")].into_iter().collect();
    let mut urgent = preemptor("urgent", 1, 1);
    let selector = Some(LabelSelector([Requirement::equals("app", "db")].into()));
    let term = PodTerm {
        selector,
        namespaces: ["default".into()].into(),
        namespace_selector: None,
        topology_key: "app".into(),
    };
    constraints(&mut urgent).affinity = [term].into();
    let mut bench =
        Bench::new(&[Node { labels: labels(), ..node("a", 1) }], &[placed("x", 1, "a"), urgent]);
    assert!(bench.0.attempt(at(0)).unwrap().evictions.is_empty());
    bench.0.apply(
        at(1),
        Change::Pod(Pod { labels: labels(), node: Some("a".into()), ..preemptor("db", 0, 1) }),
    );
    assert_eq!(bench.0.attempt(at(1)).unwrap().evictions[0].name, "x");
}

#[test]
fn parked_replicas_preempt_together_and_not_one_grace_period_apart() {
    let peer = Pod { node: Some("a".into()), ..preemptor("peer", 5, 1) };
    let victims = [placed("large", 2, "a"), placed("small", 1, "a")];
    let mut bench = Bench::new(&[node("a", 8)], &[peer, victims[0].clone(), victims[1].clone()]);
    for name in ["one", "two"] {
        assert_eq!(bench.after(0, Change::Pod(preemptor(name, 4, 1))), [format!("{name}>")]);
    }
    // Both are pending when the peer's room goes to a pod that they can evict.
    bench.0.apply(at(1), Change::PodGone("peer".into()));
    bench.0.apply(at(1), Change::Pod(placed("large", 7, "a")));
    let evictions = std::iter::from_fn(|| bench.0.attempt(at(1))).flat_map(|it| it.evictions);
    assert_eq!(Vec::from_iter(evictions.map(|it| it.name.clone())), ["large", "small"]);
}

#[test]
fn room_goes_to_the_oldest_pods_that_fit_however_many_sizes_wait() {
    let mut rng = fastrand::Rng::with_seed(3);
    let sizes = Vec::from_iter((0..300).map(|_| rng.i64(1..40)));
    let pods = Vec::from_iter(sizes.iter().enumerate().map(|(nth, &cpus)| {
        let mut pod = pod(&nth.to_string(), cpus);
        footprint(&mut pod).requests.memory = nth as i64;
        pod
    }));
    let mut bench = Bench::new(&[node("a", 64)], &[&[placed("full", 64, "a")], &pods[..]].concat());
    assert_eq!(bench.attempts(0).len(), pods.len());
    let (mut waiting, mut running, mut free) =
        (Vec::from_iter(0..pods.len()), vec![("full".to_owned(), 64)], 0);
    while !waiting.is_empty() {
        let (gone, cpus) = running.swap_remove(rng.usize(..running.len()));
        free += cpus;
        let fits = |nth: &mut usize| (sizes[*nth] <= free).then(|| free -= sizes[*nth]).is_some();
        let expected = Vec::from_iter(waiting.extract_if(.., fits));
        let attempts = Vec::from_iter(expected.iter().map(|nth| format!("{nth}>a")));
        assert_eq!(bench.after(60, Change::PodGone(gone.into())), attempts);
        running.extend(expected.into_iter().map(|nth| (nth.to_string(), sizes[nth])));
    }
}

#[test]
fn room_that_turns_out_to_be_no_use_costs_one_attempt_for_each_workload() {
    let taint = Taint { key: "own".into(), value: "".into(), effect: Effect::NoSchedule };
    let nodes = [node("full", 1), Node { taints: [taint].into(), ..node("closed", 1) }];
    let replica =
        |nth: usize| Pod { namespace: (nth % 2).to_string().into(), ..pod(&nth.to_string(), 1) };
    let pods =
        [placed("x", 1, "full"), placed("y", 1, "closed")].into_iter().chain((0..6).map(replica));
    let mut bench = Bench::new(&nodes, &Vec::from_iter(pods));
    assert_eq!(bench.attempts(0).len(), 6);
    assert_eq!(bench.after(60, Change::PodGone("y".into())), ["0>", "1>"]);
}

#[test]
fn room_that_came_free_under_other_labels_is_not_missed() {
    let labelled =
        |value: &str| Node { labels: [("pool", value)].into_iter().collect(), ..node("a", 1) };
    let mut picky = pod("picky", 1);
    constraints(&mut picky).node_selector =
        LabelSelector([Requirement::equals("pool", "x")].into());
    let mut bench = Bench::new(&[labelled("x")], &[placed("old", 1, "a"), picky]);
    assert_eq!(bench.attempts(0), ["picky>"]);
    assert_eq!(bench.after(1, Change::Node(labelled("y"))), NONE);
    assert_eq!(bench.after(2, Change::PodGone("old".into())), NONE);
    assert_eq!(bench.after(3, Change::Node(labelled("x"))), ["picky>a"]);
}

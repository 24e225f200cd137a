//! Gangs on a virtual clock.

use std::collections::BTreeMap;

use fastrand::Rng;
use lsmos::model::{
    Effect, Gang, LabelSelector, News, Owner, OwnerKind, PodGroup, PodTerm, Taint, Toleration,
};

use super::*;

const ZONE: &str = "topology.kubernetes.io/zone";

/// Pods named after the gang, such as `g0`.
fn gang(name: &str, size: u32, cpus: i64) -> Vec<Pod> {
    let member = |nth| {
        let mut pod = job(pod(&format!("{name}{nth}"), cpus), None);
        let gang = Gang { key: name.into(), size: Some(size), ..Gang::default() };
        footprint(&mut pod).gang = Some(gang.into());
        pod
    };
    (0..size).map(member).collect()
}

fn each(mut pods: Vec<Pod>, change: impl Fn(&mut Pod)) -> Vec<Pod> {
    pods.iter_mut().for_each(change);
    pods
}

fn terms(pod: &mut Pod) -> &mut Gang {
    footprint(pod).gang.as_mut().unwrap()
}

fn on(node: &str, pod: &Pod) -> Pod {
    Pod { node: Some(node.into()), ..pod.clone() }
}

fn labelled(node: Node, key: &str, value: &str) -> Node {
    Node { labels: node.labels.with(key, value), ..node }
}

impl Bench {
    /// The attempts that found a node.
    fn starts(&mut self, seconds: i64) -> Vec<String> {
        self.attempts(seconds).into_iter().filter(|attempt| !attempt.ends_with('>')).collect()
    }

    fn starts_after(
        &mut self,
        seconds: i64,
        changes: impl IntoIterator<Item = Change>,
    ) -> Vec<String> {
        changes.into_iter().for_each(|change| self.0.apply(at(seconds), change));
        self.starts(seconds)
    }

    fn message(&mut self, seconds: i64) -> String {
        let attempts = std::iter::from_fn(|| self.0.attempt(at(seconds)));
        attempts.last().unwrap().decision.to_string()
    }
}

fn come(pods: &[Pod]) -> Vec<Change> {
    pods.iter().cloned().map(Change::Pod).collect()
}

fn go(names: &[&str]) -> Vec<Change> {
    names.iter().map(|&name| Change::PodGone(name.into())).collect()
}

#[test]
fn a_gang_waits_for_its_members_and_then_for_room_and_holds_none() {
    let members = gang("g", 3, 2);
    let mut bench = Bench::new(&[node("a", 4)], &members[..2]);
    assert_eq!(bench.attempts(0), NONE);
    assert_eq!(bench.message(1), "gang g needs 3 pods, and has 2 so far");
    bench.0.apply(at(2), Change::Pod(members[2].clone()));
    assert_eq!(
        bench.message(2),
        "gang g needs 3 at once, and 2 would fit; for the rest, 0/1 nodes are available: 1 Insufficient cpu."
    );
    assert_eq!(bench.starts_after(3, come(&[pod("small", 4)])), ["small>a"]);
    assert_eq!(bench.starts_after(4, [Change::Node(node("b", 2))]), NONE);
    assert_eq!(bench.starts_after(5, go(&["small"])).len(), 3);
}

#[test]
fn members_beyond_its_size_start_as_room_allows() {
    let members = each(gang("g", 4, 1), |pod| terms(pod).size = Some(2));
    let mut bench = Bench::new(&[node("a", 3)], &members);
    assert_eq!(bench.attempts(0), ["g0>a", "g1>a", "g2>a", "g3>"]);
    assert_eq!(bench.starts_after(1, go(&["g0"])), ["g3>a"]);
}

#[test]
fn the_oldest_gang_that_could_fit_collects_room_after_a_minute_and_for_ten() {
    let pods =
        [gang("hopeless", 3, 3), gang("g", 2, 2), vec![placed("x", 2, "a"), placed("y", 2, "a")]];
    let mut bench = Bench::new(&[node("a", 4)], &pods.concat());
    assert_eq!(bench.starts(0), NONE);
    assert_eq!(
        bench.starts_after(30, [go(&["x"]), come(&[pod("early", 2)])].into_iter().flatten()),
        ["early>a"]
    );
    assert_eq!(bench.starts(60), NONE);
    assert_eq!(
        bench.starts_after(90, [go(&["early"]), come(&[pod("late", 2)])].into_iter().flatten()),
        NONE
    );
    assert_eq!(bench.0.nomination("g0"), None, "an autoscaler must still see it");
    assert_eq!(bench.starts(659), NONE);
    assert_eq!(bench.starts(660), ["late>a"]);

    assert_eq!(bench.starts(1260), NONE);
    assert_eq!(
        bench.starts_after(1270, [go(&["y"]), come(&[pod("last", 2)])].into_iter().flatten()),
        NONE
    );
    assert_eq!(bench.starts_after(1280, go(&["late"])), ["g0>a", "g1>a"]);
}

#[test]
fn a_pod_that_has_waited_longer_takes_room_before_a_gang_even_one_that_collects() {
    for freed_at in [30, 90] {
        let running = [placed("x", 2, "a"), placed("y", 2, "a")];
        let mut bench = Bench::new(&[node("a", 4)], &[&running[..], &[pod("old", 2)]].concat());
        assert_eq!(bench.starts(0), NONE);
        assert_eq!(bench.starts_after(1, come(&gang("g", 2, 1))), NONE);
        assert_eq!(bench.starts(freed_at - 1), NONE);
        assert_eq!(bench.starts_after(freed_at, go(&["x"])), ["old>a"]);
        assert_eq!(bench.starts_after(freed_at + 1, go(&["y"])), ["g0>a", "g1>a"]);
    }
}

#[test]
fn a_gang_is_classed_by_its_whole_size_and_does_not_collect_while_it_yields() {
    let mut bench = Bench::new(&[node("a", 4)], &[placed("x", 3, "a")]);
    bench.0.apply(at(0), super::queue_order::policy(&[(1, 3600, 0), (4, 3600, 600)]));
    assert_eq!(bench.starts_after(0, come(&gang("g", 4, 1))), NONE);
    assert_eq!(bench.starts(659), NONE);
    assert!(!bench.0.is_collecting());
    assert_eq!(bench.starts(660), NONE);
    assert!(bench.0.is_collecting());
}

#[test]
fn a_gang_preempts_only_if_all_of_it_then_fits() {
    let urgent = |size| each(gang("g", size, 2), |pod| footprint(pod).priority = 5);
    let mut equal = placed("equal", 2, "b");
    footprint(&mut equal).priority = 5;
    let evictions = |size| {
        let pods = [urgent(size), vec![placed("x", 2, "a"), placed("y", 2, "b"), equal.clone()]];
        let mut bench = Bench::new(&[node("a", 2), node("b", 4)], &pods.concat());
        let evictions = std::iter::from_fn(|| bench.0.attempt(at(0))).flat_map(|it| it.evictions);
        (Vec::from_iter(evictions.map(|pod| pod.name.to_string())), bench)
    };
    assert_eq!(evictions(3).0, NONE);
    let (victims, mut bench) = evictions(2);
    assert_eq!(victims, ["x", "y"]);
    assert_eq!(
        bench.starts_after(1, [go(&["x"]), come(&[pod("thief", 2)])].into_iter().flatten()),
        NONE
    );
    assert_eq!(bench.starts_after(2, go(&["y"])), ["g0>a", "g1>b"]);
}

#[test]
fn a_gang_never_preempts_its_own() {
    let mut members = [gang("g", 2, 4).remove(0), gang("g", 2, 1).remove(1)];
    (footprint(&mut members[0]).priority, footprint(&mut members[1]).priority) = (10, 100);
    let mut bench = Bench::new(&[node("a", 4)], &[&members[..], &[placed("x", 4, "a")]].concat());
    assert!(std::iter::from_fn(|| bench.0.attempt(at(0))).all(|it| it.evictions.is_empty()));
}

#[test]
fn a_member_with_fewer_choices_gets_to_choose_first() {
    let taint = Taint { key: "k".into(), value: "".into(), effect: Effect::NoSchedule };
    let mut members = gang("g", 2, 4);
    constraints(&mut members[0]).tolerations =
        [Toleration { key: None, value: None, effect: None }].into();
    let nodes = [node("a", 4), Node { taints: [taint].into(), ..node("b", 4) }];
    assert_eq!(Bench::new(&nodes, &members).starts(0), ["g1>a", "g0>b"]);
}

#[test]
fn members_that_must_be_together_find_the_zone_with_room_for_all() {
    let together = PodTerm {
        selector: Some(LabelSelector::default()),
        namespaces: ["default".into()].into(),
        namespace_selector: None,
        topology_key: ZONE.into(),
    };
    let members =
        each(gang("g", 4, 2), |pod| constraints(pod).affinity = [together.clone()].into());
    let nodes = [("a", 2, "x"), ("b", 4, "y"), ("c", 4, "y")]
        .map(|(name, cpus, zone)| labelled(node(name, cpus), ZONE, zone));
    assert_eq!(Bench::new(&nodes, &members).starts(0).len(), 4);
}

#[test]
fn a_collector_whose_terms_are_lost_lets_its_room_go() {
    let members = gang("g", 3, 2);
    let pods =
        [each(members[..2].to_vec(), |pod| terms(pod).size = Some(2)), vec![placed("x", 2, "a")]];
    let mut bench = Bench::new(&[node("a", 4)], &pods.concat());
    assert_eq!((bench.starts(0), bench.starts(60)), (vec![], vec![]));
    assert_eq!(bench.starts_after(61, come(&[pod("small", 1)])), NONE);
    let stray = each(members[2..].to_vec(), |pod| terms(pod).has_pod_group = true);
    bench.0.apply(at(61), Change::NoPodGroups);
    assert_eq!(bench.starts_after(62, come(&stray)), ["small>a"]);
}

#[test]
fn the_last_retry_of_a_job_does_not_wait_for_the_members_that_succeeded() {
    let owner = Owner { kind: OwnerKind::Other, uid: "job".into() };
    let members = each(gang("g", 3, 1), |pod| footprint(pod).owner = Some(owner.clone()));
    let mut bench = Bench::new(&[node("a", 4)], &members[..1]);
    assert_eq!(bench.starts_after(0, [Change::MemberSucceeded("job".into())]), NONE);
    assert_eq!(bench.starts(1), ["g0>a"]);
}

#[test]
fn a_member_whose_bind_failed_keeps_its_room() {
    let mut bench = Bench::new(&[node("a", 2)], &[gang("g", 2, 1), vec![pod("thief", 1)]].concat());
    assert_eq!(bench.starts(0), ["g0>a", "g1>a"]);
    assert_eq!(bench.starts_after(5, [Change::BindFailed("g1".into())]), NONE);
    assert_eq!(bench.starts(6), ["g1>a"]);
}

#[test]
fn after_a_restart_an_unfinished_gang_comes_before_everything() {
    let members = gang("g", 2, 1);
    let mut urgent = pod("urgent", 1);
    (footprint(&mut urgent).priority, constraints(&mut urgent).never_preempts) = (9, true);
    let pods = [gang("other", 1, 1), vec![urgent, members[1].clone(), on("a", &members[0])]];
    assert_eq!(Bench::new(&[node("a", 2)], &pods.concat()).starts(0), ["g1>a"]);
}

#[test]
fn of_two_unfinished_gangs_that_hold_each_others_room_the_younger_gives_way() {
    let (old, young) = (gang("old", 2, 1), gang("young", 2, 1));
    let mut bench =
        Bench::new(&[node("a", 2)], &[on("a", &old[0]), on("a", &young[0]), old[1].clone()]);
    assert_eq!(bench.starts(0), NONE);
    assert_eq!(bench.starts_after(1, come(&young[1..])), NONE);
    let bystander = gang("bystander", 2, 9);
    let changes = [
        Change::Node(node("b", 9)),
        Change::Pod(on("b", &bystander[0])),
        Change::Pod(bystander[1].clone()),
    ];
    let cordon = Change::Node(Node { cordoned: true, ..node("b", 9) });
    assert_eq!(bench.starts_after(100, changes.into_iter().chain([cordon])), NONE);
    let evictions = std::iter::from_fn(|| bench.0.attempt(at(300))).flat_map(|it| it.evictions);
    assert_eq!(Vec::from_iter(evictions.map(|pod| pod.name.clone())), ["young0"]);
    assert_eq!(bench.starts_after(303, go(&["young0"])), ["old1>a"]);
}

#[test]
fn a_gang_keeps_to_as_few_zones_as_it_can() {
    let nodes = [("a", 1, "x"), ("b", 2, "y"), ("c", 3, "z"), ("d", 1, "z")];
    let nodes = nodes.map(|(name, cpus, zone)| labelled(node(name, cpus), ZONE, zone));
    let nodes_of = |size| {
        let starts = Bench::new(&nodes, &gang("g", size, 1)).starts(0);
        let mut nodes = Vec::from_iter(starts.iter().flat_map(|start| start.chars().last()));
        nodes.sort_unstable();
        String::from_iter(nodes)
    };
    assert_eq!([4, 6, 7, 8].map(nodes_of), ["cccd", "bbcccd", "abbcccd", ""]);
}

#[test]
fn and_always_to_one_value_of_its_topology_even_for_a_replacement() {
    let racks =
        [labelled(node("a", 2), "rack", "1"), labelled(node("b", 2), "rack", "2"), node("bare", 9)];
    let members = each(gang("g", 3, 1), |pod| terms(pod).topology = Some("rack".into()));
    let mut bench = Bench::new(&racks, &members);
    assert!(bench.message(0).contains("2 would fit; for the rest within one rack, 0/3 nodes"));
    let starts = bench.starts_after(1, [Change::Node(labelled(node("c", 1), "rack", "2"))]);
    assert_eq!(starts, ["g0>c", "g1>b", "g2>b"]);
    let replacement = Pod { uid: "again".into(), ..members[0].clone() };
    let changes =
        [Change::NodeGone("c".into()), Change::PodGone("g0".into()), Change::Pod(replacement)];
    assert_eq!(bench.starts_after(2, changes), NONE);
    assert_eq!(bench.starts_after(3, go(&["g1"])), ["g0>b"]);
}

fn of_pod_group(name: &str, size: u32) -> Vec<Pod> {
    each(gang(name, size, 1), |pod| (terms(pod).size, terms(pod).has_pod_group) = (None, true))
}

fn pod_group(name: &str, cpus: i64, timeout: Option<u32>) -> Change {
    let min_resources = [(Resource::Cpu, cpus * 1000)].into_iter().collect();
    Change::Fact(News::of(name, PodGroup { size: 1, min_resources, timeout }))
}

#[test]
fn ten_spark_applications_with_room_for_two_all_finish() {
    let mut bench = Bench::new(&[node("a", 4), node("b", 4)], &[]);
    let applications = Vec::from_iter(('a'..='j').map(|name| of_pod_group(&name.to_string(), 4)));
    for pods in &applications {
        bench.0.apply(at(0), pod_group(pods[0].gang().unwrap(), 4, None));
        bench.0.apply(at(0), Change::Pod(pods[0].clone()));
    }
    for (pair, second) in applications.chunks(2).zip((0..).step_by(50)) {
        let drivers = bench.starts(second);
        assert_eq!(
            Vec::from_iter(drivers.iter().map(|it| &it[..2])),
            [&pair[0][0].name, &pair[1][0].name]
        );
        assert_eq!(bench.starts_after(second + 1, come(&[pod("thief", 1)])), NONE);
        bench.0.apply(at(second + 1), Change::PodGone("thief".into()));
        assert_eq!(
            bench.starts_after(second + 9, pair.iter().flat_map(|it| come(&it[1..]))).len(),
            6
        );
        pair.iter()
            .flatten()
            .for_each(|pod| bench.0.apply(at(second + 50), Change::PodGone(pod.uid.clone())));
    }
}

#[test]
fn room_that_was_promised_is_free_again_after_the_pod_groups_timeout() {
    let mut bench = Bench::new(&[node("a", 4)], &[]);
    let changes = [pod_group("g", 4, Some(30)), Change::Pod(of_pod_group("g", 1).remove(0))];
    assert_eq!(bench.starts_after(0, changes), ["g0>a"]);
    bench.0.apply(at(1), Change::Pod(pod("other", 1)));
    assert_eq!(bench.message(1), "the free cpu is promised to PodGroup g");
    assert_eq!((bench.0.next_alarm(), bench.starts(30)), (Some(at(30)), vec!["other>a".into()]));
}

#[test]
fn a_pod_waits_for_its_pod_group_unless_the_cluster_has_no_such_kind() {
    let mut bench = Bench::new(&[node("a", 4)], &[]);
    bench.0.apply(at(0), Change::NoPodGroups);
    assert_eq!(bench.starts_after(1, come(&of_pod_group("g", 1))), NONE);
    assert!(bench.message(2).starts_with("there is no PodGroup g"));
    assert_eq!(bench.starts_after(4, [Change::NoPodGroups]), ["g0>a"]);
}

/// Random gangs and lone pods come, run for a while and go, and some binds fail.
fn churn(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let zoned = |nth: i64| {
        labelled(node(&format!("n{nth}"), 4 + nth % 3 * 2), ZONE, &format!("z{}", nth % 2))
    };
    let mut bench = Bench::new(&Vec::from_iter((0..6).map(zoned)), &[]);
    let (mut ends, mut unstarted) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
    for second in (0..200_000).step_by(20) {
        if second < 3000 && rng.u8(..3) == 0 {
            let (name, size) = (format!("g{second}-"), rng.u32(1..=5));
            let (is_alone, is_zonal, priority) = (rng.bool(), rng.bool(), rng.i32(0..2));
            let pods = each(gang(&name, if is_alone { 1 } else { size }, rng.i64(1..=2)), |pod| {
                terms(pod).topology = is_zonal.then(|| ZONE.into());
                footprint(pod).gang.take_if(|_| is_alone);
                (footprint(pod).priority, constraints(pod).never_preempts) = (priority, true);
            });
            unstarted.insert(name, pods.len());
            come(&pods).into_iter().for_each(|change| bench.0.apply(at(second), change));
        }
        for uid in ends.remove(&second).unwrap_or_default() {
            bench.0.apply(at(second), Change::PodGone(uid));
        }
        let mut started = BTreeMap::<_, Vec<_>>::new();
        while let Some(attempt) = bench.0.attempt(at(second)) {
            let name = attempt.pod.name.trim_end_matches(|c| c != '-').to_owned();
            attempt.node.iter().for_each(|node| {
                started.entry(name.clone()).or_default().push(on(node, &attempt.pod))
            });
        }
        for (name, mut pods) in started {
            assert_eq!(
                unstarted.remove(&name),
                Some(pods.len()),
                "seed {seed}: {name} started in part"
            );
            let cluster = bench.0.cluster();
            let zone =
                |pod: &Pod| cluster.domain(cluster.find(pod.node.as_ref().unwrap()).unwrap(), ZONE);
            let is_zonal =
                pods[0].footprint.gang.as_ref().is_some_and(|gang| gang.topology.is_some());
            assert!(!is_zonal || pods.iter().all(|pod| zone(pod) == zone(&pods[0])), "seed {seed}");
            if let Some(failed) = pods.pop_if(|_| rng.u8(..8) == 0) {
                unstarted.insert(name, 1);
                bench.0.apply(at(second), Change::BindFailed(failed.uid));
            }
            ends.entry(second + 20 * rng.i64(2..60))
                .or_default()
                .extend(pods.iter().map(|pod| pod.uid.clone()));
            come(&pods).into_iter().for_each(|change| bench.0.apply(at(second), change));
        }
        let mut hosts = bench.0.cluster().hosts();
        assert!(
            hosts.all(|(_, it)| !it.usage.requested.exceeds(&it.node.allocatable)),
            "seed {seed}"
        );
        if second >= 3000 && unstarted.is_empty() {
            return;
        }
    }
    panic!("seed {seed}: {unstarted:?} never started");
}

#[test]
fn under_random_churn_every_gang_starts_whole_in_the_end() {
    (0..40).for_each(churn);
}

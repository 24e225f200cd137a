//! How a backlog is grouped onto nodes.

use fastrand::Rng;
use lsmos::model::{Baseline, DEFAULT_POLICY, Due, Policy, PriceTerms, Ranking};

use super::*;

fn paid(name: &str, cpus: i64) -> Node {
    Node { price: PriceTerms { hourly: Some(1.0), ..PriceTerms::default() }, ..node(name, cpus) }
}

/// Jobs of an hour, named after their sizes and places in the queue.
fn jobs(sizes: &[i64]) -> Vec<Pod> {
    let named =
        sizes.iter().zip('a'..).map(|(&cpus, letter)| pod(&format!("{letter}{cpus}"), cpus));
    named.map(|pod| job(pod, Some(3600))).collect()
}

#[test]
fn large_jobs_are_paired_with_small_ones() {
    let mut bench = Bench::new(&[paid("m", 10), paid("n", 10)], &jobs(&[3, 3, 7, 7]));
    assert_eq!(bench.attempts(0), ["a3>m", "c7>m", "d7>n", "b3>n"]);
}

#[test]
fn so_are_those_that_waited_for_a_node() {
    let mut bench = Bench::new(&[], &jobs(&[3, 3, 7, 7]));
    assert_eq!(bench.attempts(0).len(), 4);
    assert_eq!(bench.after(60, Change::Node(paid("m", 10)))[..2], ["a3>m", "c7>m"]);
    assert_eq!(bench.after(70, Change::Node(paid("n", 10))), ["d7>n", "b3>n"]);
}

#[test]
fn a_group_takes_no_job_that_would_outlast_its_node() {
    let mut pods = jobs(&[3, 7, 6, 5]);
    pods[1] = job(pods[1].clone(), Some(20 * 3600));
    let ending = Node { available_until: Some(at(2 * 3600)), ..paid("m", 10) };
    let attempts = Bench::new(&[ending, paid("n", 12)], &pods).attempts(0);
    assert_eq!(attempts, ["a3>m", "c6>m", "b7>n", "d5>n"]);
}

#[test]
fn a_higher_priority_breaks_into_a_group_and_a_lower_one_never_joins() {
    let mut pods = jobs(&[3, 2, 4, 7, 5]);
    footprint(&mut pods[3]).priority = -1;
    footprint(&mut pods[4]).priority = 1;
    let mut bench = Bench::new(&[paid("m", 10), paid("n", 12)], &pods[..4]);
    assert_eq!(bench.0.attempt(at(0)).unwrap().pod.name, "a3");
    let attempts = bench.after(0, Change::Pod(pods[4].clone()));
    assert!(attempts[0].starts_with("e5>") && attempts[3].starts_with("d7>"), "{attempts:?}");
}

#[test]
fn no_group_takes_the_room_of_a_job_with_a_deadline() {
    let mut pods = jobs(&[2, 4, 6, 3]);
    Arc::make_mut(pods[1].timing.as_mut().unwrap()).due = Some(Due::FinishBy(at(3700)));
    assert_eq!(Bench::new(&[paid("m", 8)], &pods).attempts(0)[..2], ["a2>m", "b4>m"]);
}

#[test]
fn a_small_job_is_not_passed_over_for_ever() {
    let mut bench = Bench::new(&[], &[]);
    let add = |bench: &mut Bench, second: i64, name: &str, cpus| {
        bench.0.apply(at(second), Change::Pod(job(pod(name, cpus), Some(3600))));
    };
    // Each large job has a node to itself, and there is always another.
    (0..40).for_each(|nth| bench.0.apply(at(0), Change::Node(paid(&format!("own-{nth}"), 8))));
    [("first", 8), ("small", 2), ("next", 8)]
        .into_iter()
        .for_each(|(name, cpus)| add(&mut bench, 0, name, cpus));
    let turn = (0..30).find(|&second| {
        add(&mut bench, second, &format!("large-{second}"), 8);
        bench.0.attempt(at(second)).unwrap().pod.name == "small"
    });
    assert_eq!(turn, Some(5));
}

#[test]
fn the_papers_rule_takes_the_largest_and_the_smallest_in_turn() {
    let mut bench = Bench::new(&[paid("m", 16), paid("n", 20)], &jobs(&[9, 1, 2, 3, 6, 8]));
    let policy = Policy { ranking: Ranking::Baseline(Baseline::BigAndSmall), ..Policy::default() };
    let attempts = bench.after(0, Change::Policy(DEFAULT_POLICY.into(), Some(policy)));
    assert_eq!(attempts, ["a9>n", "b1>n", "f8>n", "c2>n", "e6>m", "d3>m"]);
}

#[test]
fn a_random_backlog_needs_few_nodes_beyond_the_lower_bound() {
    for seed in 0..5 {
        let mut rng = Rng::with_seed(seed);
        let sized = |nth| {
            let mut pod = job(pod(&format!("p{nth}"), rng.i64(1..=12)), None);
            let footprint = footprint(&mut pod);
            footprint.requests.memory = rng.i64(1..=24) << 30;
            footprint.ranked_memory = footprint.requests.memory;
            pod
        };
        let pods = Vec::from_iter((0..1000).map(sized));
        let nodes = Vec::from_iter((0..300).map(|nth| paid(&format!("n{nth}"), 32)));
        let mut bench = Bench::new(&nodes, &pods);
        assert!(bench.attempts(0).iter().all(|attempt| !attempt.ends_with('>')));
        let used = bench.0.cluster().hosts().filter(|(_, host)| !host.pods.is_empty()).count();
        let total =
            |resource| pods.iter().map(|pod| pod.footprint.requests.get(resource)).sum::<i64>();
        let bound = (total(&Resource::Cpu) / 32_000).max(total(&Resource::Memory) >> 36) + 1;
        assert!(used as f64 <= bound as f64 * 1.03, "seed {seed}: {used} for {bound}");
    }
}

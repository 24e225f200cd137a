//! Classes of jobs that let others go first.

use lsmos::model::{Due, Policy, Profile, QueueClass};

use super::*;

/// Each class has its CPUs, its seconds, and the seconds for which it yields.
pub fn policy(classes: &[(i64, u32, u32)]) -> Change {
    let class = |&(cpus, seconds, yields): &(i64, _, _)| QueueClass {
        name: None,
        typical: Profile { millicores: cpus * 1000, seconds },
        yields,
    };
    let queue_order = classes.iter().map(class).collect();
    Change::Policy("default".into(), Some(Policy { queue_order, ..Policy::default() }))
}

/// The order in which they get the one place, if they come at these times and it is busy until the last has.
fn order_of(arrivals: &[(i64, Pod)]) -> Vec<String> {
    let mut bench = Bench::new(&[node("a", 1)], &[placed("first", 1, "a")]);
    bench.0.apply(at(0), policy(&[(1, 60, 0), (1, 7200, 100)]));
    arrivals.iter().for_each(|(time, pod)| drop(bench.after(*time, Change::Pod(pod.clone()))));
    let (mut running, mut now) = ("first".to_owned(), arrivals.last().unwrap().0);
    let next = |_| {
        now += 20;
        let attempts = bench.after(now, Change::PodGone(running.as_str().into()));
        running = attempts.iter().find_map(|it| it.strip_suffix(">a")).unwrap().into();
        running.clone()
    };
    arrivals.iter().map(next).collect()
}

fn lasting(name: &str, seconds: u32) -> Pod {
    job(pod(name, 1), Some(seconds))
}

#[test]
fn a_job_yields_to_those_that_come_within_its_time_and_to_no_others() {
    let arrivals =
        [(0, lasting("long", 9000)), (50, lasting("soon", 30)), (101, lasting("late", 30))];
    assert_eq!(order_of(&arrivals), ["soon", "long", "late"]);
}

#[test]
fn it_yields_to_no_lower_priority_and_not_at_all_with_a_deadline() {
    let (mut high, mut due) = (lasting("high", 9000), lasting("due", 9000));
    footprint(&mut high).priority = 1;
    constraints(&mut high).never_preempts = true;
    Arc::make_mut(due.timing.as_mut().unwrap()).due = Some(Due::FinishBy(at(9000)));
    assert_eq!(
        order_of(&[(0, high), (1, due), (2, lasting("short", 30))]),
        ["high", "due", "short"]
    );
}

#[test]
fn it_starts_at_once_if_there_is_room() {
    let mut bench = Bench::new(&[node("a", 1)], &[]);
    bench.0.apply(at(0), policy(&[(1, 7200, 100)]));
    assert_eq!(bench.after(0, Change::Pod(lasting("long", 9000))), ["long>a"]);
}

#[test]
fn a_new_order_reaches_the_pods_that_wait() {
    let mut bench = Bench::new(&[node("a", 1)], &[placed("first", 1, "a")]);
    bench.0.apply(at(0), policy(&[(1, 60, 0), (1, 7200, 9000)]));
    bench.after(0, Change::Pod(lasting("long", 9000)));
    bench.after(1, Change::Pod(lasting("short", 30)));
    bench.after(2, policy(&[]));
    assert_eq!(bench.after(20, Change::PodGone("first".into())), ["long>a"]);
}

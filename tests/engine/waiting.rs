//! Jobs with deadlines, on a virtual clock.

use std::collections::BTreeSet;

use fastrand::Rng;
use lsmos::engine::{Change, Engine};
use lsmos::model::{
    Billing, DEFAULT_POLICY, Due, Feed, Measure, Origin, PastRun, Policy, Preset, PriceRule,
    Ranking, Series, Sticker, Tariff, parse_time_zone,
};

use super::*;

const HOUR: i64 = 3600;
const BOOT: i64 = 300;
/// `at(0)` is 08:00 in UTC.
const NIGHTFALL: i64 = 14 * HOUR;

fn due(name: &str, seconds: u32, created: Timestamp, deadline: Timestamp) -> Pod {
    let (due, created) = (Some(Due::FinishBy(deadline)), Some(created));
    let timing =
        Timing { kind: Some("k".into()), declared: Some(seconds), due, created, limit: None };
    Pod { timing: Some(timing.into()), ..job(pod(name, 1), None) }
}

fn engine(now: Timestamp, policy: Policy, nodes: &[Node], pods: &[Pod]) -> Engine {
    let mut engine = Engine::new("lsmos");
    engine.apply(now, Change::Policy(DEFAULT_POLICY.into(), Some(policy)));
    nodes.iter().for_each(|node| engine.apply(now, Change::Node(node.clone())));
    pods.iter().for_each(|pod| engine.apply(now, Change::Pod(pod.clone())));
    engine
}

fn cheap_nights() -> Policy {
    let rule = PriceRule {
        sticker: Some(Sticker::Hourly(1.0)),
        billing: Some(Billing::Use),
        tariff: Some(Tariff::cheap_nights().clone()),
        ..PriceRule::default()
    };
    Policy { prices: vec![rule], ..Policy::default() }
}

struct Release {
    pod: String,
    time: Timestamp,
    node: String,
}

/// Lets the clock run while any job is held. Gives when and where each was let go.
fn releases(engine: &mut Engine, mut now: Timestamp) -> Vec<Release> {
    let mut releases = Vec::new();
    loop {
        let attempts = std::iter::from_fn(|| engine.attempt(now)).filter(|it| it.held.is_none());
        releases.extend(attempts.map(|it| Release {
            pod: it.pod.name.to_string(),
            time: now,
            node: it.node.unwrap_or_default().into(),
        }));
        match engine.next_alarm().filter(|_| engine.backlog().held > 0) {
            Some(alarm) => now = alarm,
            None => return releases,
        }
    }
}

#[test]
fn held_jobs_start_one_after_another_and_at_the_same_times_after_a_restart() {
    let pods =
        Vec::from_iter((0..100).map(|nth| due(&format!("p{nth}"), 3600, at(0), at(24 * HOUR))));
    let starts = |from| {
        let mut engine = engine(from, cheap_nights(), &[node("a", 100)], &pods);
        Vec::from_iter(releases(&mut engine, from).into_iter().map(|it| it.time))
    };
    let times = starts(at(0));
    assert_eq!(times.len(), 100);
    assert!(times.iter().all(|time| (at(NIGHTFALL)..=at(NIGHTFALL + 300)).contains(time)));
    assert!(BTreeSet::from_iter(&times).len() > 70);
    assert_eq!(starts(at(5 * HOUR)), times);
}

#[test]
fn a_long_run_of_its_kind_brings_a_held_job_forward() {
    let deadline = NIGHTFALL + 2 * HOUR;
    let pod = due("p", 3600, at(0), at(deadline));
    let mut engine = engine(at(0), cheap_nights(), &[node("a", 8)], &[pod]);
    assert!(engine.attempt(at(0)).unwrap().held.unwrap().start >= at(NIGHTFALL));
    for ended in 1..=10 {
        engine.learn(at(60), &"k".into(), PastRun { ended, ran: 9000, declared: Some(3600) });
    }
    let [Release { time: start, .. }] = releases(&mut engine, at(60))[..] else { panic!() };
    assert!((at(deadline - 4 * HOUR)..=at(deadline - 9000 - BOOT)).contains(&start), "{start}");
}

fn full_prepaid_node() -> Engine {
    let resident = Pod {
        node: Some("own".into()),
        started: Some(at(0)),
        ..job(pod("resident", 1), Some(3600))
    };
    let jobs = [("patient", 9), ("urgent", 5)]
        .map(|(name, hours)| due(name, 1800, at(0), at(hours * HOUR)));
    let mut engine =
        engine(at(0), Policy::default(), &[node("own", 1)], &[&[resident], &jobs[..]].concat());
    for _ in jobs {
        let plan = engine.attempt(at(0)).unwrap().held.unwrap();
        assert_eq!((plan.start, plan.node.as_deref()), (at(HOUR), Some("own")));
    }
    engine
}

#[test]
fn room_that_comes_free_early_goes_to_the_most_urgent_job() {
    let mut engine = full_prepaid_node();
    engine.apply(at(60), Change::PodGone("resident".into()));
    let attempt = engine.attempt(at(60)).unwrap();
    assert_eq!((&*attempt.pod.name, attempt.node.as_deref()), ("urgent", Some("own")));
    assert!(engine.attempt(at(60)).is_none());
}

#[test]
fn if_the_room_never_comes_an_autoscaler_is_asked_in_time() {
    let released = releases(&mut full_prepaid_node(), at(0));
    for (name, hours) in [("urgent", 5), ("patient", 9)] {
        let Release { time, node, .. } = released.iter().find(|it| it.pod == name).unwrap();
        assert!(node.is_empty() && *time <= at(hours * HOUR - 1800 - BOOT), "{time}");
    }
}

#[test]
fn a_pool_that_has_shrunk_to_nothing_still_has_its_cheap_hours() {
    let pod = due("p", 3600, at(0), at(24 * HOUR));
    let mut engine = engine(at(0), cheap_nights(), &[node("a", 8)], &[pod]);
    engine.apply(at(0), Change::NodeGone("a".into()));
    let plan = engine.attempt(at(0)).unwrap().held.unwrap();
    assert!(plan.node.is_none() && plan.start >= at(NIGHTFALL));
}

#[test]
fn a_pool_whose_nodes_all_differ_does_not_push_out_what_is_known_of_another() {
    let unusable = |nth: usize| {
        let name = format!("odd-{nth}");
        let labels = [("node.kubernetes.io/instance-type", "odd"), ("serial", &name)];
        Node { labels: labels.into_iter().collect(), ..node(&name, 0) }
    };
    let nodes = [node("a", 8)].into_iter().chain((0..300).map(unusable));
    let nodes = Vec::from_iter(nodes.chain([node("kin-of-a", 0)]));
    let mut engine = engine(at(0), cheap_nights(), &nodes, &[due("p", 3600, at(0), at(24 * HOUR))]);
    engine.apply(at(0), Change::NodeGone("a".into()));
    assert!(engine.attempt(at(0)).unwrap().held.unwrap().start >= at(NIGHTFALL));
}

/// The values of a zone's hours, from `start` in Unix seconds.
struct Zone {
    name: &'static str,
    start: i64,
    values: Vec<f64>,
}

impl Zone {
    fn rule(&self, measure: Measure) -> PriceRule {
        let points = Vec::from_iter((self.start..).step_by(HOUR as usize).zip(self.values.clone()));
        let series = Some(Series::new(&points).unwrap().into());
        let feed =
            Feed { measure, origin: Origin::File("".into()), column: None, scale: 1.0, series };
        let rule = PriceRule {
            labels: [("zone", self.name)].into_iter().collect(),
            time_zone: parse_time_zone(self.name).ok(),
            sticker: Some(Sticker::Hourly(0.1)),
            billing: Some(Billing::Use),
            tariff: Some(Tariff::cheap_nights().clone()),
            watts: Some(1000.0),
            ..PriceRule::default()
        };
        match measure {
            Measure::Electricity => PriceRule { electricity: Some(feed.into()), ..rule },
            Measure::Carbon => PriceRule { carbon: Some(feed.into()), ..rule },
        }
    }

    /// What the node comes to in the second that begins at `time`, by the wall clock.
    fn rate(&self, measure: Measure, time: i64) -> f64 {
        let value = self.values[((time - self.start) / HOUR) as usize];
        let hour = Timestamp::from_second(time).unwrap().in_tz(self.name).unwrap().hour();
        let tariff = if (6..22).contains(&hour) { 0.1 } else { 0.05 };
        if measure == Measure::Carbon { value } else { tariff + value / 1000.0 }
    }
}

#[test]
fn the_node_and_the_start_are_within_1_percent_of_trying_every_minute() {
    const ZONES: [&str; 4] =
        ["America/New_York", "Europe/Berlin", "Asia/Kolkata", "Australia/Sydney"];
    // The eve of each change of the clocks in those.
    const EVES: [&str; 6] = ["03-11", "03-25", "04-01", "09-30", "10-28", "11-04"];
    for seed in 0..36 {
        let mut rng = Rng::with_seed(seed);
        let eve: Timestamp = format!("2023-{}T00:00:00Z", EVES[seed as usize % 6]).parse().unwrap();
        let (measure, preset, least) = match seed < 18 {
            true => (Measure::Electricity, Preset::Cost, -80.0),
            false => (Measure::Carbon, Preset::Carbon, 50.0),
        };
        let zones = ZONES.map(|name| Zone {
            name,
            start: eve.as_second() - rng.i64(0..2) * 1800,
            values: (0..80).map(|_| least + rng.f64() * 400.0).collect(),
        });
        let (now, minutes, slack) = (
            eve + SignedDuration::from_mins(rng.i64(0..1440)),
            rng.usize(10..600),
            rng.usize(60..1500),
        );
        let deadline = now + SignedDuration::from_mins((minutes + slack) as i64);

        let nodes = ZONES
            .map(|name| Node { labels: [("zone", name)].into_iter().collect(), ..node(name, 1) });
        let prices = zones.iter().map(|zone| zone.rule(measure)).collect();
        let policy = Policy { ranking: Ranking::Preset(preset), prices, ..Policy::default() };
        let pod = due("p", 60 * minutes as u32, now, deadline);
        let [Release { time: start, node: chosen, .. }] =
            &releases(&mut engine(now, policy, &nodes, &[pod]), now)[..]
        else {
            panic!()
        };
        assert!(*start + SignedDuration::from_secs(60 * minutes as i64 + BOOT) <= deadline);

        let zone = zones.iter().find(|zone| zone.name == chosen).unwrap();
        let seconds = start.as_second()..start.as_second() + 60 * minutes as i64;
        let found = seconds.map(|time| zone.rate(measure, time)).sum::<f64>() / 60.0;
        let totals = zones.iter().flat_map(|zone| {
            let times = (now.as_second()..).step_by(60).take(minutes + slack - BOOT as usize / 60);
            let rates = Vec::from_iter(times.map(|time| zone.rate(measure, time)));
            Vec::from_iter(rates.windows(minutes).map(|run| run.iter().sum::<f64>()))
        });
        let best = totals.fold(f64::MAX, f64::min);
        assert!(found <= best + best.abs() * 0.01, "seed {seed}: {found} against {best}");
    }
}

#[test]
fn a_held_job_keeps_its_place_in_the_queue() {
    let mut engine = full_prepaid_node();
    engine.apply(at(30), Change::Pod(pod("later", 1)));
    assert!(engine.attempt(at(30)).unwrap().node.is_none());
    for (gone, next) in [("resident", "urgent"), ("urgent", "patient"), ("patient", "later")] {
        engine.apply(at(60), Change::PodGone(gone.into()));
        let placed = std::iter::from_fn(|| engine.attempt(at(60))).filter(|it| it.node.is_some());
        assert_eq!(Vec::from_iter(placed.map(|it| it.pod.name.clone())), [next]);
    }
}

#[test]
fn the_hope_of_prepaid_room_does_not_cost_a_job_the_night() {
    let mut own = node("own", 1);
    own.price.billing = Some(Billing::Prepaid);
    // It overruns, so that its room is always about to come free.
    let resident = Pod {
        node: Some("own".into()),
        started: Some(at(0)),
        ..job(pod("resident", 1), Some(3600))
    };
    let pods = [resident, due("p", 7200, at(0), at(34 * HOUR))];
    let mut engine = engine(at(0), cheap_nights(), &[own, node("paid", 8)], &pods);
    let [Release { time, .. }] = releases(&mut engine, at(0))[..] else { panic!() };
    assert!((at(NIGHTFALL)..=at(NIGHTFALL + 6 * HOUR)).contains(&time), "{time}");
}

//! A made-up week, for a first look: services that follow each region's day, and jobs of three kinds.

use anyhow::Result;
use compact_str::format_compact;
use fastrand::Rng;

use super::site::{Site, read_fleet};
use super::trace::{Builder, Life, Sketch, Task, Trace};
use crate::model::cloud;
use crate::model::time::{DAY, HOUR, MINUTE, Millis};

const DAYS: i64 = 7;
/// Each with the hours by which it is ahead of UTC, and its weight.
const REGIONS: [(&str, i64, i64); 3] =
    [("us-east-1", -5, 4), ("eu-west-1", 0, 3), ("ap-northeast-1", 9, 2)];
/// Each with its millicores and GiB.
const SERVICES: [(&str, i64, i64); 3] = [("web", 500, 1), ("api", 1000, 4), ("search", 2000, 12)];

struct JobKind {
    name: &'static str,
    cores: i64,
    gib: i64,
    usual: Millis,
    /// In a day, for each unit of a region's weight.
    count: i64,
    /// When they are submitted, in local hours.
    hours: (i64, i64),
    pods: i64,
}

const JOBS: [JobKind; 3] = [
    JobKind {
        name: "build",
        cores: 4,
        gib: 8,
        usual: 12 * MINUTE,
        count: 60,
        hours: (9, 18),
        pods: 1,
    },
    JobKind {
        name: "etl",
        cores: 2,
        gib: 12,
        usual: 50 * MINUTE,
        count: 2,
        hours: (0, 5),
        pods: 8,
    },
    JobKind {
        name: "train",
        cores: 4,
        gib: 16,
        usual: 5 * HOUR,
        count: 2,
        hours: (9, 18),
        pods: 1,
    },
];

pub fn site() -> Result<Site> {
    let fleet = read_fleet(&serde_saphyr::from_str(include_str!("fleet.yaml"))?, "")?;
    Ok(Site { source: "the example's Fleet: three regions, prepaid and on demand".into(), ..fleet })
}

pub fn trace() -> Result<Trace> {
    let (mut trace, mut rng) = (Builder::default(), Rng::with_seed(1));
    trace.window = Some((0, DAYS * DAY));
    for (region, ahead, weight) in REGIONS {
        let local = |day: i64, hour: i64| day * DAY + (hour - ahead) * HOUR;
        let is_in_week = |time: &Millis| (0..DAYS * DAY).contains(time);
        for (name, millicores, gib) in SERVICES {
            let name = format_compact!("{name}-{region}");
            let shape = trace.sketch(Sketch {
                namespace: Some("shop".into()),
                millicores,
                bytes: gib << 30,
                service: Some(("ReplicaSet", name.clone())),
                node_labels: vec![(cloud::REGION_KEYS[0].into(), vec![region.into()])],
                ..Sketch::default()
            })?;
            for nth in 0..2 * weight {
                trace.add(Task::new(format_compact!("{name}-{nth}"), shape, 0, Life::Endless))?;
            }
            // More replicas come in the morning, and go in the evening.
            for (day, nth) in (0..=DAYS).flat_map(|day| (0..2 * weight).map(move |nth| (day, nth)))
            {
                let (up, down) =
                    (local(day, 7) + rng.i64(0..4 * HOUR), local(day, 17) + rng.i64(0..5 * HOUR));
                if is_in_week(&up) {
                    trace.add(Task::new(
                        format_compact!("{name}-{day}-{nth}"),
                        shape,
                        up,
                        Life::Until(down),
                    ))?;
                }
            }
        }
        for JobKind { name, cores, gib, usual, count, hours, pods } in JOBS {
            let (namespace, expected) = (Some("batch".into()), Some(usual));
            let sketch = Sketch {
                namespace,
                millicores: cores * 1000,
                bytes: gib << 30,
                expected,
                ..Sketch::default()
            };
            let shape = trace.sketch(sketch)?;
            for (day, nth) in
                (0..=DAYS).flat_map(|day| (0..count * weight).map(move |nth| (day, nth)))
            {
                let arrival = rng.i64(local(day, hours.0)..local(day, hours.1));
                for part in (0..pods).filter(|_| is_in_week(&arrival)) {
                    // What a job declares is only roughly right.
                    let life = Life::Runs(rng.i64(usual / 2..usual * 3 / 2));
                    trace.add(Task::new(
                        format_compact!("{name}-{region}-{day}-{nth}-{part}"),
                        shape,
                        arrival,
                        life,
                    ))?;
                }
            }
        }
    }
    trace.note("this workload is made up; save your own with lsmos record");
    trace.finish("the built-in example".into())
}

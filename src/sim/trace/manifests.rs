//! Kubernetes manifests, or a dump of pods, as a trace.

use anyhow::{Context, Result};
use compact_str::format_compact;
use jiff::Timestamp;

use super::{Builder, Life, Origin, Task};
use crate::engine::Forecast;
use crate::files::Input;
use crate::k8s::files::{Maker, Workload, read_manifests};
use crate::model::time::{self, Calendar, Millis, SECOND};
use crate::model::{History, OwnerKind};
use crate::sim::site::Overheads;

pub fn read(inputs: impl IntoIterator<Item = Input>, trace: &mut Builder) -> Result<()> {
    let manifests = read_manifests(inputs)?;
    let workloads = &manifests.workloads;
    let zero = workloads.iter().filter_map(|workload| workload.created).min();
    let has_stored_pods = workloads.iter().any(|it| it.is_stored && it.maker == Maker::Pod);
    for workload in workloads {
        match workload.maker {
            Maker::Owned => {}
            // The dump shows what it made.
            maker if maker != Maker::Pod && workload.is_stored && has_stored_pods => {}
            _ => add(workload, zero, trace).with_context(|| workload.place.clone())?,
        }
    }
    for _ in 0..manifests.other_makers {
        trace.skip("its kind makes pods that only a recording or a dump can show")?;
    }
    trace.calendar = zero.map(|zero| Calendar::matching(0, zero));
    trace.surroundings = manifests.cluster;
    trace.overheads = Overheads::of(workloads)?;
    Ok(())
}

fn add(workload: &Workload, zero: Option<Timestamp>, trace: &mut Builder) -> Result<()> {
    let on_clock = |date: Option<Timestamp>| {
        date.zip(zero)
            .map(|(date, zero)| time::from_duration(date.duration_since(zero)))
            .transpose()
    };
    let (shape, arrival) =
        (trace.shape(&workload.template)?, on_clock(workload.created)?.unwrap_or(0));
    let pod = trace.pod(shape);
    let job = pod.timing.as_ref().map(|_| Forecast::of(pod, &History::default()));
    if pod.footprint.is_owned_by(OwnerKind::Node) {
        return trace
            .skip("it comes with its node; a Fleet's overhead or a dump's nodes count those");
    }
    let life = match (workload.ran, on_clock(workload.deleted)?, job) {
        (Some((started, ended)), ..) => {
            Life::Runs(time::from_duration(ended.duration_since(started))?)
        }
        (_, Some(deleted), _) => Life::Until(deleted),
        (.., None) => Life::Endless,
        (.., Some(job)) if !job.is_known && workload.is_stored && workload.maker == Maker::Pod => {
            Life::Endless
        }
        (.., Some(job)) => {
            if !job.is_known {
                trace.note("a job with no lsmos.io/expected-duration runs for an hour");
            }
            Life::Runs(Millis::from(job.seconds[0]) * SECOND)
        }
    };
    if life.end(arrival).is_some_and(|end| end <= arrival) {
        return trace.skip("its run time is 0");
    }
    let (count, at_once) = match workload.maker {
        Maker::Replicas(count) => (count, count),
        Maker::Job { parallelism: 0, .. } => (0, 1),
        Maker::Job { completions, parallelism } => (completions, parallelism),
        _ => (1, 1),
    };
    trace.expect(count as usize)?;
    for nth in (0..at_once.min(count)).flat_map(|first| (first..count).step_by(at_once as usize)) {
        let name = match workload.maker {
            Maker::Pod => workload.name.clone(),
            _ => format_compact!("{}-{nth}", workload.name),
        };
        // In a dump, the node is only what the scheduler of the day chose.
        let node = workload.node.clone().filter(|_| !workload.is_stored);
        let origin = node.map(|node| Box::new(Origin { node, started: arrival, is_given: true }));
        trace.add(Task {
            origin,
            follows: nth >= at_once && matches!(life, Life::Runs(_)),
            ..Task::new(name, shape, arrival, life)
        })?;
    }
    Ok(())
}

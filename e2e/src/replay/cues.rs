//! A trace's tasks as pods that an API server accepts.

use anyhow::Result;
use lsmos::sim::trace::{Life, Task, Trace};
use serde_json::{Value, json};

use super::{Cue, Pace};
use crate::objects::{self, With};

const CLASS_PREFIX: &str = "replay-priority.";
/// Higher ones are the system's.
const MOST_PRIORITY: i32 = 1_000_000_000;

/// A cue for each task, in the same order. Its containers are like `container`.
pub fn cues(trace: &Trace, pace: Pace, container: &Value) -> Result<Vec<Cue>> {
    let shapes = trace.shapes.iter().map(|shape| {
        let mut pod = admissible(serde_json::from_str(&shape.manifest)?, container);
        let declared = shape.pod.timing.as_ref().and_then(|timing| timing.declared);
        if let (Some(seconds), Pace::Speed(speed)) = (declared, pace) {
            pod = pod.annotated(
                "lsmos.io/expected-duration",
                &format!("{:.0}ms", (f64::from(seconds) * 1000.0 / speed).max(1.0)),
            );
        }
        let class = format!("{CLASS_PREFIX}p{}", shape.pod.footprint.priority.min(MOST_PRIORITY));
        Ok(pod.with_spec(json!({"priorityClassName": class})))
    });
    let shapes = shapes.collect::<Result<Vec<_>>>()?;
    let cue = |(index, task): (usize, &Task)| {
        let letters = task.name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let name = format!("p{index}-{letters:.40}");
        let mut pod = shapes[task.shape as usize].clone();
        if let Some(kind) = &task.kind {
            let letters = kind.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            pod = pod.annotated("lsmos.io/job-kind", &format!("k{letters:.60}k"));
        }
        Cue {
            at: (!task.follows).then_some(task.arrival - trace.begin),
            object: pod.with(json!({"metadata": {"name": name.trim_end_matches('-')}})),
            life: if let Life::Until(end) = task.life {
                Life::Until(end - trace.begin)
            } else {
                task.life
            },
        }
    };
    Ok(trace.tasks.iter().enumerate().map(cue).collect())
}

pub fn priority_class(name: &str) -> Option<Value> {
    Some(objects::priority_class(name, name.strip_prefix(CLASS_PREFIX)?[1..].parse().ok()?))
}

fn admissible(mut pod: Value, like: &Value) -> Value {
    // No garbage collector can look up an owner in this group, so none deletes the pod for lacking it.
    items(&mut pod["metadata"]["ownerReferences"])
        .for_each(|owner| owner["apiVersion"] = "replay.lsmos.io/v1".into());
    for list in ["containers", "initContainers"] {
        for (nth, container) in items(&mut pod["spec"][list]).enumerate() {
            items(&mut container["ports"])
                .for_each(|port| port["containerPort"] = port["hostPort"].clone());
            // An extended resource must have a limit.
            let resources = json!({"limits": container["resources"]["requests"]});
            let name = format!("{}-{nth}", list.to_lowercase());
            *container = container
                .take()
                .with(like.clone())
                .with(json!({"name": name, "resources": resources}));
        }
    }
    let dropped =
        json!({"priority": null, "preemptionPolicy": null, "overhead": null, "volumes": null});
    pod.with(json!({"apiVersion": "v1", "kind": "Pod"}))
        .with_spec(dropped)
        .with_spec(json!({"schedulerName": "lsmos", "terminationGracePeriodSeconds": 0}))
}

fn items(list: &mut Value) -> impl Iterator<Item = &mut Value> {
    list.as_array_mut().into_iter().flatten()
}

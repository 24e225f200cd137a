//! What a Pod says of its time, before it runs and after.

use anyhow::{Result, anyhow, ensure};
use jiff::{SignedDuration, Timestamp};

use super::annotations;
use crate::k8s::wire;
use crate::model::time::{parse_time, unix_time};
use crate::model::{Due, PastRun, Text, Timing, is_label_value, kind_of, parse_duration};

/// `None` for a service.
pub fn timing(pod: &wire::Pod, warnings: &mut Vec<String>) -> Option<Timing> {
    let (meta, notes) = (&pod.metadata, &pod.metadata.annotations);
    let key = "lsmos.io/expected-duration";
    let declared =
        annotations::read(key, &notes.expected_duration, annotations::duration, warnings);
    let limit = pod.spec.active_deadline_seconds.filter(|&seconds| seconds > 0);
    let limit = limit.map(|seconds| seconds.min(annotations::LONGEST_DURATION.as_secs()) as u32);
    let restarts = matches!(pod.spec.restart_policy.as_str(), "" | "Always");
    // A pod that restarts runs until its limit.
    let declared =
        declared.map(|duration| duration.as_secs() as u32).or(limit.filter(|_| restarts));
    if restarts && declared.is_none() {
        return None;
    }
    let stated = annotations::read("lsmos.io/job-kind", &notes.job_kind, kind_name, warnings);
    let job = meta.controller().filter(|owner| owner.kind == "Job");
    let due = annotations::read("lsmos.io/deadline", &notes.deadline, deadline, warnings);
    // An autoscaler may be adding a node for a pod that has been called unschedulable.
    let has_failed = pod.condition("PodScheduled").is_some_and(|it| it.reason == "Unschedulable");
    let due = due.filter(|_| !pod.is_bound() && !has_failed);
    Some(Timing {
        kind: match stated.or_else(|| airflow_task(meta)) {
            Some(name) => Some(compact_str::format_compact!("{}/{name}", meta.namespace)),
            None => kind_of(&meta.namespace, job.map_or(&meta.name, |job| &job.name)),
        },
        declared,
        limit,
        due,
        created: due.and(meta.creation_timestamp),
    })
}

/// What a job has said that it will keep to.
#[derive(PartialEq)]
pub struct Commitment {
    pub timing: Timing,
    /// Only if an annotation gives it.
    pub duration: Option<SignedDuration>,
    pub deadline: Option<Timestamp>,
}

/// `None` if it has said nothing. Unlike [`timing`], this keeps the deadline once the pod is bound.
pub fn commitment(pod: &wire::Pod) -> Option<Commitment> {
    let (meta, notes) = (&pod.metadata, &pod.metadata.annotations);
    let duration =
        annotations::read("", &notes.expected_duration, annotations::duration, &mut vec![]);
    let due = annotations::read("", &notes.deadline, deadline, &mut vec![]);
    let deadline = due.and_then(|due| match due {
        Due::FinishWithin(span) => meta.creation_timestamp?.checked_add(span).ok(),
        Due::FinishBy(time) | Due::StartBy(time) => Some(time),
    });
    let timing = (duration.is_some() || deadline.is_some()).then(|| timing(pod, &mut vec![]))??;
    Some(Commitment { timing, duration, deadline })
}

/// What a pod teaches that succeeded at `ended`. One that failed, or was stopped, did not show how
/// long its work takes.
pub fn past_run(pod: &wire::Pod, ended: Timestamp) -> Option<(Text, PastRun)> {
    let Timing { kind, declared, .. } = timing(pod, &mut Vec::new())?;
    let was_stopped = pod.metadata.deletion_timestamp.is_some();
    let ran = unix_time(ended).checked_sub(unix_time(pod.started()?))?;
    let run = PastRun { ended: unix_time(ended), ran: ran.max(1), declared };
    kind.filter(|_| pod.status.phase == "Succeeded" && !was_stopped).map(|kind| (kind, run))
}

/// Its pods' names end in letters that cannot be told from a word.
fn airflow_task(meta: &wire::Meta) -> Option<Text> {
    Some(compact_str::format_compact!("{}.{}", meta.label("dag_id")?, meta.label("task_id")?))
}

fn kind_name(text: &str) -> Result<Text> {
    ensure!(!text.is_empty() && is_label_value(text), "{text:?} is not a name like nightly-etl");
    Ok(text.into())
}

fn deadline(text: &str) -> Result<Due> {
    // 06:00:00 could be a duration or a time of day.
    let within = || parse_duration(text).ok().filter(|_| !text.contains(':'));
    let due = parse_time(text).map(Due::FinishBy).or_else(|| within().map(Due::FinishWithin));
    due.ok_or_else(|| {
        anyhow!("{text:?} is not a deadline; write it like 12h or 2027-03-01T06:00:00Z")
    })
}

//! How long a job is expected to run, and where that sends it.

use super::*;

fn undeclared(owner: &str) -> Value {
    service().owned_by("Job", owner).with_spec(json!({"restartPolicy": "Never"}))
}

/// A copy of `pod` that ran for these minutes on the `nth` of January.
fn ended(pod: Value, nth: u32, minutes: u32, phase: &str) -> Value {
    let time =
        |minutes: u32| format!("2027-01-{nth:02}T{:02}:{:02}:00Z", minutes / 60, minutes % 60);
    let container = json!({"name": "app", "state": {"terminated": {"finishedAt": time(minutes)}}});
    on(&format!("gone-{nth}"), pod).with(
        json!({"status": {"phase": phase, "startTime": time(0), "containerStatuses": [container]}}),
    )
}

/// Nodes whose pods end after 20 minutes, 3 hours and 2 days.
fn staggered() -> Vec<Value> {
    let each = [("soon", "20m"), ("later", "3h"), ("last", "2d")].into_iter();
    let busy = |(name, duration)| [paid(name, "1"), on(name, job(duration).owned_by("Job", name))];
    each.flat_map(busy).collect()
}

fn among_staggered(more: &[Value]) -> Answer {
    explain(&[&staggered()[..], more].concat())
}

#[test]
fn a_job_joins_the_pods_that_end_just_after_it() {
    for (duration, node) in [("15m", "soon"), ("2h", "later"), ("30h", "last"), ("9d", "last")] {
        assert_eq!(among_staggered(&[job(duration)]).chosen(), node, "{duration}");
    }
}

#[test]
fn it_never_wakes_a_cheap_node_or_passes_ample_prepaid_room_to_do_so() {
    let dear = [paid("dear", "9"), on("dear", job("30d")), paid("cheap", "0.1"), job("1h")];
    assert_eq!(explain(&dear).chosen(), "dear");
    assert_eq!(among_staggered(&[node("own"), job("20m")]).chosen(), "own");

    let nearly_full = on("own", requesting(service(), json!({"cpu": "7"})));
    assert_eq!(among_staggered(&[node("own"), nearly_full.clone(), job("20m")]).chosen(), "soon");
    assert_eq!(among_staggered(&[node("own"), nearly_full, job("5d")]).chosen(), "own");
}

#[test]
fn a_cron_job_is_placed_by_its_runs_that_succeeded() {
    let runs = |minutes, phase| {
        let run = |nth| ended(undeclared(&format!("backup-2996{nth:04}")), nth, minutes, phase);
        Vec::from_iter((1..=6).map(run).chain([undeclared("backup-29970000")]))
    };
    let answer = among_staggered(&runs(10, "Succeeded"));
    assert_eq!(answer.chosen(), "soon");
    assert_eq!(answer.0["lifetime"]["kind"], "default/backup");
    assert_eq!(answer.0["lifetime"]["seconds"], json!([600, 600, 600, 600]));
    assert_eq!(among_staggered(&runs(900, "Succeeded")).chosen(), "last");
    assert_eq!(among_staggered(&runs(10, "Failed")).0["lifetime"]["learnedFrom"], 0);
}

#[test]
fn history_corrects_what_a_job_declares_and_a_limit_caps_it() {
    let runs = (1..=3).map(|nth| ended(job("1d"), nth, 10, "Succeeded"));
    assert_eq!(among_staggered(&Vec::from_iter(runs.chain([job("1d")]))).chosen(), "soon");
    let limited = job("1d").with_spec(json!({"activeDeadlineSeconds": 7200}));
    assert_eq!(among_staggered(&[limited]).chosen(), "later");
}

#[test]
fn a_job_that_is_overdue_is_expected_to_go_on() {
    let objects = [paid("a", "1"), on("a", job("1h")), job("3h")];
    // Two hours in, it has two more.
    explain_at("2027-01-15T14:00:00Z", &objects).assert_value("a", "cost", 1.0 + 3.0 * 0.01 / 8.0);
}

#[test]
fn what_lsmos_stored_is_read_from_a_dump() {
    let stored = |text: &str| {
        let map = objects::object(
            "v1",
            "ConfigMap",
            "lsmos-durations",
            json!({"data": {"durations.json": text}}),
        );
        among_staggered(&[map, undeclared("x").annotated("lsmos.io/job-kind", "etl")])
    };
    let runs = json!([[3, 60, 0], [2, 60, 0], [1, 60, 0]]);
    assert_eq!(
        stored(&json!({"version": 1, "kinds": [["default/etl", runs]]}).to_string()).chosen(),
        "soon"
    );
    assert!(stored(r#"{"version": 9}"#).notes().contains("of version 9"));
}

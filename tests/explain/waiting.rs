//! Which pods would be held, until when, and for what saving.

use super::*;

fn due(pod: Value, deadline: &str) -> Value {
    pod.annotated("lsmos.io/deadline", deadline)
}

fn off_peak(pod: Value) -> [Value; 3] {
    let night = json!({"from": "22:00", "to": "06:00", "factor": 0.25});
    [
        default_policy(json!({"prices": [{"billing": "use", "tariff": [night]}]})),
        paid("a", "8"),
        pod,
    ]
}

#[test]
fn a_job_waits_for_the_night_and_says_what_that_saves() {
    for deadline in ["20h", "2027-01-16T08:00:00Z", "2027-01-16 17:00+09:00"] {
        let answer = explain(&off_peak(due(job("2h"), deadline)));
        let (held, latest) =
            (&answer.0["held"], answer.0["lifetime"]["latestStart"].as_str().unwrap());
        assert_eq!(
            (answer.chosen(), &held["node"], &held["saving"]),
            ("nowhere", &json!("a"), &json!(1.5))
        );
        assert!(held["start"].as_str().unwrap().starts_with("2027-01-15T22:0"), "{held}");
        assert_eq!(latest, "2027-01-16T05:55:00Z");
        assert!(
            answer.message().contains("saving 1.5; its latest start is"),
            "{}",
            answer.message()
        );
    }
}

#[test]
fn no_other_pod_is_held() {
    let undeclared = service().with_spec(json!({"restartPolicy": "Never"}));
    let unschedulable =
        json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
    for (pod, note) in [
        (job("2h"), ""),
        (due(service(), "20h"), ""),
        (due(job("2h"), "9h"), ""),
        (due(job("2h"), "2027-01-01"), ""),
        (due(job("2h"), "20h").with(json!({"status": {"conditions": [unschedulable]}})), ""),
        (due(undeclared, "20h"), "its duration is unknown"),
        (due(job("2h"), "06:00:00"), "is not a deadline"),
    ] {
        let answer = explain(&off_peak(pod));
        assert_eq!(answer.chosen(), "a", "{}", answer.message());
        assert!(answer.notes().contains(note), "{}", answer.notes());
    }
    assert_eq!(explain(&[paid("a", "1"), due(job("2h"), "20h")]).chosen(), "a");
}

#[test]
fn a_job_waits_for_prepaid_room_or_a_node_that_will_be_up_anyway() {
    let filler = |node, duration| on(node, requesting(job(duration), json!({"cpu": "7500m"})));
    let plan = |more: &[Value]| {
        explain(&[&[paid("empty", "1"), due(job("2h"), "6h")], more].concat()).0["held"].take()
    };

    let held = plan(&[node("own"), filler("own", "1h")]);
    assert_eq!((&held["node"], &held["start"]), (&json!("own"), &json!("2027-01-15T13:00:00Z")));
    assert!(plan(&[node("own"), filler("own", "5h")]).is_null());

    let anchor = on("busy", requesting(job("9h"), json!({"cpu": "100m"})))
        .with(json!({"metadata": {"name": "anchor"}}));
    assert_eq!(plan(&[paid("busy", "1"), filler("busy", "1h"), anchor])["node"], "busy");
    assert!(plan(&[paid("busy", "1"), filler("busy", "1h")]).is_null());
}

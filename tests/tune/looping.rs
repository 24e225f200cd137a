//! The loop of `spec.adaptive`, on the virtual clock.

use jiff::{SignedDuration, Timestamp};

use super::*;

const QUICK: Phase = (2 * DAY, [60, 900]);
const SLOW: Phase = (14 * DAY, [900, 14_400]);

fn said(run: &Value) -> Vec<(Timestamp, &str)> {
    let lines = run["tuning"].as_array().into_iter().flatten().map(|line| line.as_str().unwrap());
    lines.map(|line| (line[3..23].parse().unwrap(), &line[25..])).collect()
}

fn switches(run: &Value) -> Vec<(Timestamp, &str)> {
    said(run)
        .into_iter()
        .filter(|(_, what)| what.contains("switched") || what.contains("went back"))
        .collect()
}

#[test]
fn on_two_mixes_in_turn_it_beats_the_policy_that_was_tuned_for_either() {
    let folder = folder("", &fleet(2, 2), json!({}));
    for (name, (length, run_times)) in [("quick", QUICK), ("slow", SLOW)] {
        folder.write("trace", &trace(&[(3 * length, run_times)], 27.0, 1));
        folder.write(name, &folder.tune(&["--goal=wait"]).0);
    }
    folder.write("trace", &trace(&[QUICK, SLOW].repeat(5), 27.0, 0));
    folder.write(
        "adaptive",
        &json!({"spec": {"adaptive": {"mode": "apply", "goal": "wait"}}}).to_string(),
    );
    let runs = folder.runs("quick,slow,adaptive");
    let waits = figures(&runs, "meanWaitSeconds");
    println!("mean waits under the default, either tuned policy, and the loop: {waits:.0?}");
    assert!(waits[3] < waits[1].min(waits[2]), "{waits:?}");

    let switches = switches(&runs[3]);
    let searched =
        said(&runs[3]).into_iter().rfind(|(_, what)| what.contains("other settings")).unwrap().0;
    let later = switches.iter().filter(|(time, _)| *time > searched).count();
    assert!(later > 4, "known mixes are searched again: {:#?}", said(&runs[3]));
    assert!(
        switches
            .windows(2)
            .all(|it| it[1].0.duration_since(it[0].0) >= SignedDuration::from_hours(1))
    );
}

#[test]
fn it_changes_nothing_unless_it_may_apply_and_gives_the_same_answer_each_time() {
    let spec = |mode| json!({"preset": "headroom", "adaptive": {"mode": mode}});
    let folder = folder(&trace(&[SLOW], 100.0, 0), &fleet(0, 99), spec("Off"));
    for mode in ["recommend", "apply"] {
        folder.write(mode, &json!({"spec": spec(mode)}).to_string());
    }
    let runs = folder.runs("recommend,apply");
    let bills = figures(&runs, "bill");
    assert!(bills[1] == bills[0] && bills[2] < bills[0] * 0.9, "{bills:?}");
    assert!(
        said(&runs[0]).is_empty() && !said(&runs[1]).is_empty() && switches(&runs[1]).is_empty()
    );
    assert_eq!(runs, folder.runs("recommend,apply"));
}

/// Jobs that ask for no memory do best on the large node, which is cheap. Then, with the same CPUs and durations,
/// each leaves too little there for a later pod that fits nowhere else.
#[test]
fn it_goes_back_if_what_followed_would_have_done_better_under_the_old_settings() {
    let node = |name: &str, cpus: u32, memory: &str, hourly: &str| {
        let notes = json!({"lsmos.io/billing": "use", "lsmos.io/hourly-price": hourly});
        let size = json!({"allocatable": {"cpu": cpus, "memory": memory, "pods": 9}});
        json!({"kind": "Node", "metadata": {"name": name, "annotations": notes}, "status": size})
            .to_string()
    };
    let row = |nth: u32| {
        let memory = if nth < 5000 { "1Mi" } else { ["1Gi", "64Gi"][nth as usize % 2] };
        format!("{},60,1,{memory}\n", nth / 2 * 200 + nth % 2)
    };
    let trace =
        "submitted,duration,cpu,memory\n".to_owned() + &String::from_iter((0..5600).map(row));
    let spec = json!({"objectives": [{"name": "cpuLeft"}], "adaptive": {"mode": "apply"}});
    let cluster = node("cheap", 8, "64Gi", "1") + &node("dear", 2, "2Gi", "9");
    let runs = folder(&trace, &cluster, spec).runs("");
    let [(_, first), (_, second)] = switches(&runs[0])[..] else { panic!("{:#?}", said(&runs[0])) };
    assert!(
        first.contains("switched to tuned") && second.contains("went back"),
        "{first}; {second}"
    );
}

/// Its nodes boot, have DaemonSets, and are drained.
#[test]
fn it_runs_on_the_built_in_example() {
    let folder = folder("", "", json!({"adaptive": {"mode": "apply"}}));
    let answer = parsed(&folder.lsmos(&["simulate", "-o=json", "--compare=policy"]).unwrap());
    let bills = figures(answer["runs"].as_array().unwrap(), "bill");
    assert!(bills[1] < bills[0] * 1.02 && answer["runs"][1]["unplaced"] == 0, "{bills:?}");
}

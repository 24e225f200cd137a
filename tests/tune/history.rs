//! The stored history.

use lsmos::adaptive::History;
use lsmos::k8s::wire::ConfigMap;
use lsmos::model::{Goal, LongRun, Objective, Profile, QueueClass, Ranking, Resource, Settings};

use super::*;

/// As released. Never edit it.
const VERSION_1: &str = include_str!("history-v1.json");

fn read(stored: &Value) -> anyhow::Result<History> {
    History::read(&ConfigMap {
        data: [(History::KEY.into(), stored.to_string())].into(),
        ..ConfigMap::default()
    })
}

#[test]
fn version_1_opens_whole_and_a_later_one_is_refused() {
    let mut stored = parsed(VERSION_1);
    let history = read(&stored).unwrap();
    assert_eq!(read(&parsed(&history.write().unwrap())).unwrap(), history);
    assert_eq!(parsed(&history.write().unwrap()), stored);
    stored["version"] = 2.into();
    assert!(format!("{:#}", read(&stored).unwrap_err()).contains("of version 2"));
}

#[test]
fn explain_names_the_tuned_settings_but_only_under_the_spec_that_they_were_tuned_from() {
    let objects = [
        json!({"kind": "Node", "metadata": {"name": "a"}, "status": {"allocatable": {"cpu": 4, "pods": 9}}}),
        json!({"kind": "Pod", "metadata": {"name": "p"}, "spec": {"schedulerName": "lsmos", "containers": [{"resources": {"requests": {"cpu": 1}}}]}}),
        json!({"kind": "ConfigMap", "metadata": {"name": "lsmos-tuning"}, "data": {"tuning.json": VERSION_1}}),
    ];
    let explained = |preset: &str, mode: &str| {
        let spec = json!({"preset": preset, "adaptive": {"mode": mode, "goal": "wait"}});
        let folder = folder("", &json!({"kind": "List", "items": objects}).to_string(), spec);
        folder.lsmos(&["explain", "p", "--cluster=cluster", "--policy=policy"]).unwrap()
    };
    let tuned = explained("headroom", "apply");
    assert!(tuned.contains("default, as tuned at 2027-01-04T12:00:00Z"), "{tuned}");
    assert!(
        tuned.contains("youth 0.2") && tuned.contains("its class \"small, long\" yields for 16h"),
        "{tuned}"
    );
    assert!(
        !(explained("balanced", "apply") + &explained("headroom", "recommend")).contains("tuned")
    );
}

#[test]
fn it_is_bounded_in_lessons_and_in_bytes() {
    let stored = parsed(VERSION_1);
    let mut history = read(&stored).unwrap();
    for nth in 0..200 {
        let mut lesson = stored["lessons"][0].clone();
        lesson["subject"]["policy"] = format!("{nth:030000}").into();
        history.learn(serde_json::from_value(lesson).unwrap());
    }
    let text = history.write().unwrap();
    let kept: Value = serde_json::from_str(&text).unwrap();
    assert!(
        text.len() < 1 << 20
            && kept["lessons"][0]["subject"]["policy"].as_str().unwrap().ends_with("199")
    );
    assert_eq!(json!(history)["lessons"].as_array().unwrap().len(), 64);
}

/// Or a restart would take the policy for an edited one, and forget what it had learned.
#[test]
fn any_settings_read_back_as_they_were() {
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let mut typed = |most: u32| f64::from(rng.u32(..most * 1000)) / 1000.0;
        let goal = Goal {
            objective: Objective::Cost,
            within: Some((typed(200) / 100.0) as f32),
            weight: typed(50) as f32,
        };
        let long_run =
            LongRun { overhang: typed(1) as f32, youth: typed(1) as f32, vacancy: typed(1) as f32 };
        let typical = Profile { millicores: rng.i64(0..9999), seconds: rng.u32(..) };
        let settings = Settings {
            ranking: Ranking::Listed(vec![goal]),
            headroom_fallback: rng.bool(),
            long_run,
            threshold: vec![
                (Resource::Cpu, rng.i64(1..9999)),
                (Resource::Memory, rng.i64(1..99) << rng.u8(..34)),
            ],
            queue_order: vec![QueueClass { name: None, typical, yields: rng.u32(..7 * DAY) }],
        };
        assert_eq!(
            serde_json::from_value::<Settings>(json!(settings)).unwrap(),
            settings,
            "seed {seed}"
        );
    }
}

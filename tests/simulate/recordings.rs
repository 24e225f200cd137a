//! Replays of a recording in each released version of the format. Never edit those files.

use super::*;

pub const RECORDING: &str = include_str!("recording-v1.jsonl");

fn replay(recording: &[u8]) -> Result<Outcome, String> {
    simulate_files(&[("trace", recording)], &[])
}

#[test]
fn what_really_happened_is_priced_beside_the_replays() {
    let outcome = replay(RECORDING.as_bytes()).unwrap();
    assert_near(outcome.measure("as-recorded", "bill"), 1.0 + 0.9);
    let rows = |policy| {
        Vec::from_iter(outcome.of(policy).iter().map(|it| (it.node.clone(), it.started, it.ended)))
    };
    assert_eq!(rows("as-recorded"), [("old".into(), 0.0, 1000.0), ("new".into(), 76.0, 176.5)]);
    // The daemon leaves no room beside the service, so a node boots, and goes ten minutes after the job.
    assert_eq!(rows("lsmos"), [("old".into(), 0.0, 1000.0), ("node-000001".into(), 65.0, 165.5)]);
    assert_near(outcome.measure("lsmos", "bill"), 1.0 + 0.7455);
    assert!(outcome.notes().contains("the recorder missed 12 minutes"));
}

#[test]
fn the_fleet_is_derived_from_the_recording_unless_one_is_given() {
    let pools = &replay(RECORDING.as_bytes()).unwrap().json["pools"];
    let derived = json!({"name": "m8-a", "min": 1, "bootSeconds": 45.0, "overhead": {"cpu": 1000, "pods": 1}});
    assert_eq!((pools.as_array().unwrap().len(), &with(pools[0].clone(), derived)), (1, &pools[0]));

    let outcome = simulate(RECORDING, &on_demand(), &[]);
    assert_eq!(
        [outcome.measure("lsmos", "peakNodes"), outcome.measure("as-recorded", "peakNodes")],
        [1.0, 2.0]
    );
}

#[test]
fn a_recording_that_was_cut_off_anywhere_still_opens() {
    let first_node = RECORDING.match_indices('\n').nth(1).unwrap().0;
    for end in (first_node..RECORDING.len()).step_by(97) {
        let whole_lines = &RECORDING[..RECORDING[..=end].rfind('\n').unwrap()];
        let (cut, expected) = (
            replay(&RECORDING.as_bytes()[..end]).unwrap(),
            replay(whole_lines.as_bytes()).unwrap(),
        );
        assert_eq!(cut.json["runs"], expected.json["runs"], "{end}");
    }
    let zipped = gzipped(RECORDING.as_bytes());
    let outcome = replay(&zipped[..zipped.len() - 30]).unwrap();
    assert_eq!(outcome.measure("as-recorded", "pods"), 2.0);
}

#[test]
fn a_pod_stays_in_the_zone_of_its_volume() {
    let mount = r#""volumes":[{"name":"data","persistentVolumeClaim":{"claimName":"data"}}],"restartPolicy":"Never""#;
    let zone = json!({"matchExpressions": [{"key": "zone", "operator": "In", "values": ["dear"]}]});
    let claim = json!({"name": "data", "namespace": "batch", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}});
    let objects = [
        json!({"kind": "PersistentVolumeClaim", "metadata": claim, "spec": {"volumeName": "disk"}}),
        json!({"kind": "PersistentVolume", "metadata": {"name": "disk"}, "spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": [zone]}}}}),
    ];
    let lines = objects.map(|object| format!("{}\n", json!({"at": 1000, "object": object})));
    let recording = RECORDING.replace(r#""restartPolicy":"Never""#, mount);
    let pools = [("cheap", 1.0), ("dear", 2.0)]
        .map(|(name, it)| with(pool(name, 8, it), json!({"labels": {"zone": name}})));
    let pool_of_job = |recording: &str| {
        simulate(recording, &fleet(json!({}), &pools), &[]).of("lsmos")[1].pool.clone()
    };
    assert_eq!(pool_of_job(&recording), "cheap");
    assert_eq!(pool_of_job(&(recording + &lines.concat())), "dear");
}

#[test]
fn overhead_and_the_bound_follow_each_node_as_it_really_was() {
    let lines = Vec::from_iter(RECORDING.lines());
    let [header, node, daemon, service, prices] = lines[..5] else { unreachable!() };
    let other = |line: &str, name: &str| {
        line.replace("old", name).replace("\"web\"", &format!("\"web-{name}\""))
    };
    let lines = [
        [header, node, daemon, prices].join("\n"),
        service.replace("\"4\"", "\"7\""),
        // This one has no daemon, and so more room than the pool's template.
        other(node, "bare"),
        other(service, "bare").replace("\"4\"", "\"8\""),
        other(node, "stillborn"),
        r#"{"at":0,"nodeGone":"stillborn"}"#.into(),
        other(node, "brief"),
        other(daemon, "brief"),
        r#"{"at":5,"podGone":"logs-old"}"#.into(),
        daemon
            .replace("0.0", "6")
            .replace("logs-old", "reinstalled")
            .replace("daemonset", "another"),
        r#"{"at":20,"nodeGone":"brief"}"#.into(),
        r#"{"at":40}"#.into(),
    ];
    let outcome = replay(lines.join("\n").as_bytes()).unwrap();
    assert_eq!(
        ["peakNodes", "meanWaitSeconds", "lowerBound"].map(|it| outcome.measure("lsmos", it)),
        [3.0, 0.0, 0.08]
    );
}

#[test]
fn a_node_that_is_prepaid_or_asked_for_by_name_comes_when_it_really_did() {
    let pinned = RECORDING
        .replace(r#""Never""#, r#""Never","nodeSelector":{"kubernetes.io/hostname":"new"}"#);
    let prepaid = RECORDING.replace(
        r#""name":"new","#,
        r#""name":"new","annotations":{"lsmos.io/billing":"prepaid"},"#,
    );
    let outcome = replay(pinned.as_bytes()).unwrap();
    assert_eq!((&*outcome.of("lsmos")[1].node, outcome.of("lsmos")[1].started), ("new", 30.0));
    // The job came before the prepaid node.
    assert_eq!(replay(prepaid.as_bytes()).unwrap().of("lsmos")[1].node, "node-000001");
}

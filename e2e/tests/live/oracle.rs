//! lsmos beside the real kube-scheduler, on the same pods.

use std::collections::BTreeSet;

use lsmos_e2e::objects::{object, priority_class};

use super::*;

#[test]
fn a_pod_that_fits_nowhere_gets_kube_schedulers_message() -> Result<()> {
    let taint = json!({"taints": [{"key": "team", "value": "db", "effect": "NoExecute"}]});
    let mut listener = pod("listener", "1", "1Gi").with_spec(json!({"nodeName": "listening"}));
    listener["spec"]["containers"][0]["ports"] = json!([{"containerPort": 80, "hostPort": 80}]);
    let special = [
        node("cordoned", "4", "4Gi").with_spec(json!({"unschedulable": true})),
        node("tainted", "4", "4Gi").with_spec(taint),
        node("listening", "4", "4Gi").labelled("rank", "5"),
        node("full", "4", "4Gi").with(json!({"status": {"allocatable": {"pods": "0"}}})),
        listener.clone(),
    ];
    let plane = cluster(&[&nodes(10), &special[..]].concat())?;
    let _oracle = plane.start_kube_scheduler(json!({}))?;
    let _lsmos = Lsmos::start(&plane, &[])?;

    let requiring = |term| {
        let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
        json!({"affinity": {"nodeAffinity": required}})
    };
    let named = |name| json!({"key": "metadata.name", "operator": "In", "values": [name]});
    let ranked =
        |bound| json!({"matchExpressions": [{"key": "rank", "operator": "Gt", "values": [bound]}]});
    let extras =
        json!({"limits": {"example.com/gpu": "1", "ephemeral-storage": "1Gi", "memory": "9Gi"}});
    let specs = [
        json!({}),
        json!({"nodeSelector": {"rank": "5"}}),
        json!({"tolerations": [{"operator": "Exists"}]}),
        json!({"initContainers": [{"name": "init", "image": "x", "resources": extras}]}),
        json!({"nodeSelector": {"rank": "5"}, "containers": listener["spec"]["containers"]}),
        requiring(json!({"matchFields": [named("tainted")]})),
        requiring(json!({"matchFields": [named("absent")]})),
        requiring(json!({"matchFields": [named("n1"), named("n2")]})),
        requiring(ranked("4")),
        requiring(ranked("x")),
        requiring(json!({})),
    ];
    for (nth, spec) in specs.into_iter().enumerate() {
        let [ours, theirs] = ["lsmos", "default-scheduler"].map(|scheduler| {
            let name = format!("{scheduler}-{nth}");
            let probe = pod(&name, "5", "1Gi").with_spec(spec.clone());
            plane.api.create(&probe.with_spec(json!({"schedulerName": scheduler})))?;
            plane.api.why_pending(&name, "Unschedulable")
        });
        // Upstream adds a word on device claims, and a stray one after a reason for the whole pod.
        let theirs = theirs?.replace(" no new claims to deallocate,", "");
        let theirs = theirs
            .split_once("conflict.")
            .map_or(theirs.clone(), |(start, _)| format!("{start}conflict."));
        assert_eq!(ours?, theirs, "{spec}");
    }
    Ok(())
}

/// `cargo differential` runs many more.
#[test]
fn random_clusters_give_the_same_feasible_nodes_and_reasons() -> Result<()> {
    let report = lsmos_e2e::differential::run(0, 800, env!("CARGO_TARGET_TMPDIR").as_ref())?;
    assert!(report.mismatches.is_empty(), "{report}");
    let discerning = report.coverage.values().filter(|[_, another_fitted]| *another_fitted > 0);
    assert!(discerning.count() >= 20, "some rule was never put to the test:\n{report}");
    Ok(())
}

/// Four nodes full of pods, a disruption budget, and a pod that only these nodes admit.
fn preemption_case(seed: usize) -> Vec<Value> {
    let (mut dice, case) = (fastrand::Rng::with_seed(seed as u64), format!("c{seed}"));
    let selector = json!({"matchLabels": {"guarded": case}});
    let budget = json!({
        "spec": {"selector": selector, "maxUnavailable": 1},
        "status": {"disruptionsAllowed": dice.u32(..2)},
    });
    let mut objects =
        vec![object("policy/v1", "PodDisruptionBudget", &format!("default/{case}"), budget)];
    // No two start together, since upstream breaks a tie at random.
    let mut starts: Vec<u32> = (0..60).collect();
    dice.shuffle(&mut starts);
    for name in (0..4).map(|nth| format!("{case}-n{nth}")) {
        objects.push(node(&name, "8", "64Gi").labelled("case", &case));
        let mut room = 8;
        while room > 0 {
            let cpu = dice.u32(1..=room.min(3));
            room -= cpu;
            let class = format!("p{}", dice.u32(..4));
            let start = format!("2027-01-01T00:00:{:02}Z", starts.pop().expect("at most 32 pods"));
            let pod = pod(&format!("{name}-{room}"), &cpu.to_string(), "1Gi")
                .with_spec(json!({"nodeName": name, "priorityClassName": class}))
                .with(json!({"status": {"startTime": start}}));
            objects.push(pod.labelled("guarded", if dice.u32(..3) == 0 { &case } else { "no" }));
        }
    }
    let spec = json!({"priorityClassName": "p3", "nodeSelector": {"case": case}});
    objects.push(pod(&case, &dice.u32(1..6).to_string(), "1Gi").with_spec(spec));
    objects
}

#[test]
fn random_preemptions_take_the_same_node_and_victims() -> Result<()> {
    const CASES: usize = 60;
    let classes: Vec<_> = (0..4).map(|value| priority_class(&format!("p{value}"), value)).collect();
    let plane = cluster(&classes)?;
    let api = &plane.api;
    for object in (0..CASES).flat_map(preemption_case) {
        api.create_with_status(&object)?;
    }
    let ours =
        (0..CASES).map(|seed| Ok(explain(&plane, &format!("c{seed}"))?["preemption"].take()));
    let ours = ours.collect::<Result<Vec<_>>>()?;
    assert!(ours.iter().filter(|it| it["victims"][1].is_string()).count() > CASES / 4);

    let _oracle = plane.start_kube_scheduler(json!({"profiles": [{"schedulerName": "lsmos"}]}))?;
    for (seed, ours) in ours.into_iter().enumerate() {
        api.why_pending(&format!("c{seed}"), "Unschedulable")?;
        let node = api.pod(&format!("c{seed}"))?["status"]["nominatedNodeName"].take();
        assert_eq!(ours["node"], node, "seed {seed}");
        let Some(node) = node.as_str() else { continue };
        let ours: BTreeSet<String> = serde_json::from_value(ours["victims"].clone())?;
        // With no kubelet, the victims stay, terminating.
        let theirs = wait_for("the victims", || {
            let pods = api.list(&format!(
                "/api/v1/pods?resourceVersion=0&fieldSelector=spec.nodeName%3D{node}"
            ))?;
            let leaving =
                pods.iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_string());
            let names = leaving
                .filter_map(|pod| Some(format!("default/{}", pod["metadata"]["name"].as_str()?)));
            Ok(Some(names.collect::<BTreeSet<_>>()).filter(|names| names.len() >= ours.len()))
        })?;
        assert_eq!(ours, theirs, "seed {seed}");
    }
    Ok(())
}

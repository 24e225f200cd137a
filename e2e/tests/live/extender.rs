//! `lsmos extender`, driven by the real kube-scheduler.

use lsmos_e2e::objects::{object, priority_class};
use lsmos_e2e::{Process, in_repository};

use super::*;

/// kube-scheduler as the chart sets it up, with every verb, and with `more` merged into the extender's entry.
pub fn drive(plane: &ControlPlane, lsmos: &Lsmos, more: Value) -> Result<Process> {
    plane.start_as_in_chart("extender", |config| {
        // A failure of lsmos must not go unnoticed.
        let ours = json!({"urlPrefix": format!("http://{}", lsmos.address), "ignorable": false, "bindVerb": "bind"});
        config["extenders"][0] = config["extenders"][0].take().with(ours).with(more);
        config["leaderElection"]["leaderElect"] = false.into();
    })
}

fn calls(lsmos: &Lsmos, verb: &str) -> Result<f64> {
    lsmos.metric(&format!("lsmos_extender_request_duration_seconds_count{{verb=\"{verb}\"}}"))
}

fn ask(lsmos: &Lsmos, verb: &str, request: &Value) -> Result<Value> {
    let (status, body) = lsmos.post(&format!("/{verb}"), &request.to_string())?;
    assert_eq!(status, 200, "{body}");
    Ok(serde_json::from_str(&body)?)
}

/// kube-scheduler's own scores favour the last, which is the largest and the dearest.
fn mixed_nodes() -> Vec<Value> {
    let sizes = [("2", "0"), ("4", "0"), ("4", "0.2"), ("8", "0.3"), ("8", "0.5"), ("64", "9")];
    let nth = |(nth, (cpu, price))| priced(node(&format!("n{nth}"), cpu, "64Gi"), price);
    sizes.into_iter().enumerate().map(nth).collect()
}

fn places_a_burst_as_run_would(settings: Value, verb: &str) -> Result<()> {
    let job =
        |nth| pod(&format!("p{nth}"), "500m", "1Gi").with_spec(json!({"restartPolicy": "Never"}));
    let plane = cluster(&[mixed_nodes(), (0..30).map(job).collect()].concat())?;
    let run = Lsmos::start(&plane, &["--dry-run"])?;
    wait_until("the dry run", || Ok(run.process.log().matches(" would go to ").count() == 30))?;
    let expected = run.process.log();

    let lsmos = Lsmos::start_extender(&plane, &[])?;
    let binds = settings["bindVerb"] != "";
    let _driver = drive(&plane, &lsmos, settings)?;
    wait_until("the burst", || Ok(bound_count(&plane.api)? == 30))?;
    let pods = plane.api.pods()?;
    for node in (0..6).map(|nth| format!("n{nth}")) {
        let count = pods.iter().filter(|pod| pod["spec"]["nodeName"] == node).count();
        assert_eq!(count, expected.matches(&format!(" would go to {node}:")).count(), "{node}");
    }
    assert_eq!(calls(&lsmos, verb)?, 30.0);
    assert_eq!(decision_of(&plane.api, "p0")?.contains("on the front"), binds);
    Ok(())
}

#[test]
fn filter_places_a_burst_as_run_would() -> Result<()> {
    places_a_burst_as_run_would(json!({}), "filter")?;
    places_a_burst_as_run_would(json!({"bindVerb": ""}), "filter")?;
    places_a_burst_as_run_would(json!({"nodeCacheCapable": false}), "filter")
}

#[test]
fn prioritize_alone_places_a_burst_as_run_would() -> Result<()> {
    places_a_burst_as_run_would(json!({"filterVerb": ""}), "prioritize")?;
    places_a_burst_as_run_would(json!({"filterVerb": "", "nodeCacheCapable": false}), "prioritize")
}

#[test]
fn a_tie_between_preemptions_goes_to_the_cheaper_node() -> Result<()> {
    for is_cache_capable in [true, false] {
        let plane = cluster(&[priority_class("high", 1000)])?;
        let api = &plane.api;
        for (name, price) in [("a", "3"), ("b", "2"), ("c", "1"), ("d", "4")] {
            api.create(&priced(node(name, "1", "8Gi"), price))?;
            let spec = json!({"nodeName": name, "terminationGracePeriodSeconds": 0});
            let started = json!({"status": {"startTime": "2027-01-01T00:00:00Z"}});
            api.create_with_status(&pod(name, "1", "1Gi").with_spec(spec).with(started))?;
        }
        let lsmos = Lsmos::start_extender(&plane, &[])?;
        let _driver = drive(&plane, &lsmos, json!({"nodeCacheCapable": is_cache_capable}))?;
        api.create(&pod("urgent", "1", "1Gi").with_spec(json!({"priorityClassName": "high"})))?;
        assert_eq!(api.node_of("urgent")?, "c");
        assert!(calls(&lsmos, "preempt")? >= 1.0);
        assert_eq!(api.pods()?.len(), 4);
    }
    Ok(())
}

#[test]
fn a_pod_with_a_device_claim_goes_to_the_cheapest_node_with_the_device() -> Result<()> {
    let resource =
        |kind, name, spec| object("resource.k8s.io/v1", kind, name, json!({"spec": spec}));
    let slice = |node| {
        let pool = json!({"name": node, "generation": 1, "resourceSliceCount": 1});
        let devices = json!([{"name": "gpu"}]);
        resource(
            "ResourceSlice",
            node,
            json!({"driver": "gpu.example.com", "nodeName": node, "pool": pool, "devices": devices}),
        )
    };
    let request = json!({"name": "gpu", "exactly": {"deviceClassName": "gpu"}});
    let claims = json!({"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]});
    let devices = vec![
        resource("DeviceClass", "gpu", json!({})),
        slice("n3"),
        slice("n5"),
        resource("ResourceClaim", "default/gpu", json!({"devices": {"requests": [request]}})),
        pod("trainer", "1", "1Gi").with_spec(claims),
    ];
    let plane = cluster(&[mixed_nodes(), devices].concat())?;
    let lsmos = Lsmos::start_extender(&plane, &[])?;
    let _driver = drive(&plane, &lsmos, json!({}))?;
    assert_eq!(plane.api.node_of("trainer")?, "n3");
    Ok(())
}

#[test]
fn the_clusters_policies_apply_and_the_owners_of_bad_objects_are_told() -> Result<()> {
    let plane = cluster(&[nodes(2), vec![priced(node("odd", "1", "1Mi"), "cheap")]].concat())?;
    plane.install_crd()?;
    let api = &plane.api;
    api.create(&policy("default", policies::charging_for("n0")))?;
    let lsmos = Lsmos::start_extender(&plane, &[])?;
    let _driver = drive(&plane, &lsmos, json!({}))?;
    api.create(&pod("web", "1", "1Gi").annotated("lsmos.io/policy", "typo"))?;
    assert_eq!(api.node_of("web")?, "n1");
    assert!(policies::ready(api, "default")?.0);
    api.event("web", "UnknownPolicy")?;
    api.event("odd", "InvalidAnnotation").map(drop)
}

#[test]
fn what_lsmos_does_not_know_is_never_turned_away() -> Result<()> {
    let plane = cluster(&mixed_nodes())?;
    let lsmos = Lsmos::start_extender(&plane, &[])?;
    let filter = |pod: Value, names: Value| {
        anyhow::Ok(
            ask(&lsmos, "filter", &json!({"Pod": pod, "NodeNames": names}))?["NodeNames"].take(),
        )
    };
    let small = || pod("small", "1", "1Gi");
    assert_eq!(filter(small(), json!(["n5", "n0"]))?, json!(["n0"]));
    assert_eq!(filter(small(), json!(["new", "newer"]))?, json!(["new", "newer"]));
    assert_eq!(filter(small(), json!(["new", "n5", "n0"]))?, json!(["n0", "new"]));
    assert_eq!(filter(small(), json!([]))?, json!([]));
    // By our view it fits on neither, but kube-scheduler has offered them.
    assert_eq!(filter(pod("huge", "999", "1Gi"), json!(["n5", "n4"]))?, json!(["n4"]));
    let unreadable = small().with_spec(json!({"priority": "from a later Kubernetes"}));
    assert_eq!(filter(unreadable, json!(["n5", "n0"]))?, json!(["n5", "n0"]));
    Ok(())
}

#[test]
fn a_pick_holds_its_room_until_it_is_replaced_or_its_bind_fails() -> Result<()> {
    let plane = cluster(&mixed_nodes())?;
    let lsmos = Lsmos::start_extender(&plane, &[])?;
    let best = |name: &str| {
        let pod = pod(name, "2", "1Gi").with(json!({"metadata": {"uid": name}}));
        let scores = ask(&lsmos, "prioritize", &json!({"Pod": pod, "NodeNames": ["n0", "n5"]}))?;
        anyhow::Ok(scores[0]["Host"].clone())
    };
    assert_eq!([best("one")?, best("one")?, best("two")?], ["n0", "n0", "n5"]);
    let bind = json!({"PodName": "one", "PodNamespace": "default", "PodUID": "one", "Node": "n0"});
    assert!(ask(&lsmos, "bind", &bind)?["Error"].to_string().contains("not found"));
    assert_eq!(best("three")?, "n0");
    Ok(())
}

#[test]
fn every_captured_request_gets_a_valid_answer() -> Result<()> {
    let plane = ControlPlane::start()?;
    let lsmos = Lsmos::start_extender(&plane, &[])?;
    let replay = |name: &str| {
        let text = std::fs::read_to_string(in_repository(&format!("e2e/captures/{name}.json")))?;
        let request: Value = serde_json::from_str(&text)?;
        let (status, body) =
            lsmos.post(&format!("/{}", &name[..name.find('-').unwrap()]), &text)?;
        assert_eq!(status, 200, "{body}");
        anyhow::Ok((request, serde_json::from_str::<Value>(&body)?))
    };
    let (request, answer) = replay("filter-nodecache-false")?;
    assert_eq!(answer["Nodes"]["items"], request["Nodes"]["items"]);
    assert_eq!(replay("prioritize-nodecache-true")?.1, json!([]));

    plane.api.create_all(&[priced(node("node-a", "4", "8Gi"), "1"), node("node-b", "4", "8Gi")])?;
    wait_until("the nodes", || Ok(lsmos.metric(r#"scheduler_cache_size{type="nodes"}"#)? == 2.0))?;
    assert_eq!(replay("filter-nodecache-true")?.1, json!({"NodeNames": ["node-b"]}));
    assert_eq!(
        replay("filter-nodecache-false")?.1["Nodes"]["items"],
        json!([request["Nodes"]["items"][1]])
    );
    for mode in ["true", "false"] {
        let (_, scores) = replay(&format!("prioritize-nodecache-{mode}"))?;
        assert_eq!(scores, json!([{"Host": "node-b", "Score": 10}]));
        let (request, answer) = replay(&format!("preempt-nodecache-{mode}"))?;
        let uid = match mode {
            "true" => &request["NodeNameToMetaVictims"]["node-b"]["Pods"][0]["UID"],
            _ => &request["NodeNameToVictims"]["node-b"]["Pods"][0]["metadata"]["uid"],
        };
        let victims = json!({"Pods": [{"UID": uid}], "NumPDBViolations": 0});
        assert_eq!(answer, json!({"NodeNameToMetaVictims": {"node-b": victims}}));
        assert!(replay(&format!("bind-nodecache-{mode}"))?.1["Error"].is_string());
    }
    Ok(())
}

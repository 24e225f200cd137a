//! `lsmos consolidate --apply` with real controllers, as the chart's account. The tests stand in for kubelets.

use std::process::Command;

use lsmos_e2e::Process;
use lsmos_e2e::objects::workload;

use super::*;

/// Two replicas on the node `dear`, with a budget that lets one go, and room on `own`.
fn shrunk_cluster() -> Result<(ControlPlane, Process, Lsmos)> {
    let taint = json!({"taints": [{"key": "theirs", "effect": "PreferNoSchedule"}]});
    let plane = cluster(&[priced(node("dear", "4", "8Gi"), "1").with_spec(taint)])?;
    let (api, controllers, lsmos) =
        (&plane.api, plane.start_controllers()?, Lsmos::start(&plane, &[])?);
    let spec = json!({"spec": {"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}}});
    api.create(&object("policy/v1", "PodDisruptionBudget", "default/web", spec))?;
    api.create(&workload("Deployment", "web", pod("", "1", "1Gi"), json!({"replicas": 2})))?;
    wait_until("the replicas to run", || Ok(start_pods(api)? == ["dear", "dear"]))?;
    api.create(&node("own", "4", "8Gi"))?;
    until_budget_allows(api)?;
    Ok((plane, controllers, lsmos))
}

fn until_budget_allows(api: &Api) -> Result<()> {
    let budget = || api.get("/apis/policy/v1/namespaces/default/poddisruptionbudgets/web");
    wait_until("the budget", || Ok(budget()?["status"]["disruptionsAllowed"] == 1))
}

/// Makes the bound pods ready, and returns the nodes of those that are not terminating.
fn start_pods(api: &Api) -> Result<Vec<String>> {
    let ready = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
    let mut nodes = Vec::new();
    for pod in api.pods()?.iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null()) {
        if let (Some(name), Some(node)) =
            (pod["metadata"]["name"].as_str(), pod["spec"]["nodeName"].as_str())
        {
            api.patch(&(pod_path(name) + "/status"), &ready)?;
            nodes.push(node.to_owned());
        }
    }
    nodes.sort();
    Ok(nodes)
}

fn consolidate(plane: &ControlPlane, options: &[&str]) -> Result<Command> {
    let mut command = lsmos_command()?;
    command.arg("consolidate").args(options).env("KUBECONFIG", plane.consolidator()?);
    Ok(command)
}

fn until_cordoned(api: &Api) -> Result<()> {
    wait_until("the cordon", || Ok(api.get(&node_path("dear"))?["spec"]["unschedulable"] == true))
}

#[test]
fn it_changes_nothing_until_applied_and_then_moves_one_replica_at_a_time() -> Result<()> {
    let (plane, _controllers, _lsmos) = shrunk_cluster()?;
    let (api, before) = (&plane.api, plane.api.list("/api/v1/nodes")?);
    let plan: Value = serde_json::from_str(&output_of(&mut consolidate(&plane, &["-o=json"])?)?)?;
    assert_eq!((&plan["nodes"], &plan["moves"][1]["to"]), (&json!(["dear"]), &json!("own")));
    assert_eq!((api.list("/api/v1/nodes")?, api.pods()?.len()), (before, 2));

    let mut run = Process::start(&mut consolidate(&plane, &["--apply"])?, plane.folder())?;
    wait_until("the first replacement", || Ok(bound_count(api)? == 3))?;
    assert_eq!(start_pods(api)?, ["dear", "own"]);
    wait_until("the second", || Ok(start_pods(api)? == ["own", "own"]))?;
    assert!(run.exit()?.success(), "{}", run.log());
    let spec = &api.get(&node_path("dear"))?["spec"];
    assert_eq!(
        (&spec["unschedulable"], &spec["taints"][1]["value"]),
        (&json!(true), &json!("emptied"))
    );

    let pinned = pod("", "1", "1Gi").with_spec(json!({"nodeName": "named"}));
    api.create_all(&[
        priced(node("named", "4", "8Gi"), "1"),
        workload("StatefulSet", "db", pinned, json!({})),
    ])?;
    let db = wait_for("its pod", || Ok(api.pod("db-0").ok()))?;
    output_of(&mut consolidate(&plane, &["--apply"])?)?;
    assert_eq!((api.pod("db-0")?, &api.get(&node_path("named"))?["spec"]), (db, &json!({})));
    Ok(())
}

#[test]
fn it_undoes_its_cordon_after_a_failure_a_signal_or_a_crash() -> Result<()> {
    let (plane, _controllers, mut lsmos) = shrunk_cluster()?;
    let api = &plane.api;
    let spec = || anyhow::Ok(api.get(&node_path("dear"))?["spec"].take());
    let (before, apply) = (spec()?, |timeout| consolidate(&plane, &["--apply", timeout]));
    // Each run then stops at its first replacement, which comes back to `dear` afterwards.
    let restore = |lsmos: &mut Lsmos| {
        api.patch(&node_path("own"), &json!({"spec": {"unschedulable": true}}))?;
        *lsmos = Lsmos::start(&plane, &[])?;
        wait_until("the replicas to run", || Ok(start_pods(api)? == ["dear", "dear"]))?;
        let mut pods =
            api.pods()?.into_iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_string());
        pods.try_for_each(|pod| api.delete(&pod_path(pod["metadata"]["name"].as_str().unwrap())))?;
        api.patch(&node_path("own"), &json!({"spec": {"unschedulable": false}}))?;
        lsmos.process.terminate()?;
        until_budget_allows(api)
    };
    lsmos.process.terminate()?;
    let error = output_of(&mut apply("--timeout=1s")?).unwrap_err().to_string();
    assert!(error.contains("has no node after 1s"), "{error}");
    assert_eq!(spec()?, before);

    restore(&mut lsmos)?;
    let mut run = Process::start(&mut apply("--timeout=1h")?, plane.folder())?;
    until_cordoned(api)?;
    assert!(!run.terminate()?.success());
    assert_eq!(spec()?, before);

    restore(&mut lsmos)?;
    let mut run = Process::start(&mut apply("--timeout=1h")?, plane.folder())?;
    until_cordoned(api)?;
    run.kill();
    output_of(&mut apply("--scheduler-name=another")?)?;
    assert_eq!(spec()?["unschedulable"], true);
    output_of(&mut apply("--max-nodes=0")?)?;
    assert_eq!(spec()?, before);
    Ok(())
}

//! Beside kube-scheduler, on the same nodes.

use lsmos_e2e::objects::workload;

use super::*;

#[test]
fn daemon_pods_get_their_room_on_nodes_that_join_during_a_burst() -> Result<()> {
    let joining = nodes(12);
    let daemon =
        pod("agent", "900m", "900Mi").with_spec(json!({"schedulerName": "default-scheduler"}));
    let plane = cluster(&[joining[0].clone(), workload("DaemonSet", "agent", daemon, json!({}))])?;
    let (api, _controllers, _theirs) =
        (&plane.api, plane.start_controllers()?, plane.start_kube_scheduler(json!({}))?);
    wait_until("the first daemon pod", || Ok(bound_count(api)? == 1))?;
    let _lsmos = Lsmos::start(&plane, &[])?;
    api.create_all(&burst(300))?;
    for node in &joining[1..] {
        api.create(node)?;
    }
    let daemons = "/api/v1/pods?labelSelector=app%3Dagent&fieldSelector=spec.nodeName!%3D";
    wait_until("every daemon pod", || Ok(api.list(daemons)?.len() == 12))?;
    eventually_sound(api)
}

#[test]
fn a_pod_yields_to_another_schedulers_nominee_without_being_marked() -> Result<()> {
    let plane = cluster(&[node("a", "1", "8Gi")])?;
    let theirs = pod("theirs", "1", "1Gi")
        .with(json!({"spec": {"schedulerName": "other"}, "status": {"nominatedNodeName": "a"}}));
    let (api, lsmos) = (&plane.api, Lsmos::start(&plane, &[])?);
    api.create_with_status(&theirs)?;
    api.create(&pod("ours", "1", "1Gi"))?;
    wait_until("ours to wait", || {
        Ok(lsmos.metric(r#"scheduler_pending_pods{queue="backoff"}"#)? == 1.0)
    })?;
    // The other scheduler never comes, so after a few seconds the room is ours.
    api.event("ours", "Scheduled")?;
    assert!(api.events("FailedScheduling")?.is_empty());
    Ok(())
}

#[test]
fn a_kubelets_rejection_is_counted_and_sends_the_next_pod_elsewhere() -> Result<()> {
    let plane = cluster(&[nodes(2), vec![pod("first", "1", "1Gi")]].concat())?;
    let (api, lsmos) = (&plane.api, Lsmos::start(&plane, &[])?);
    assert_eq!(api.node_of("first")?, "n0");
    api.patch(
        &(pod_path("first") + "/status"),
        &json!({"status": {"phase": "Failed", "reason": "OutOfcpu"}}),
    )?;
    wait_until("the metric", || {
        Ok(lsmos.metric(r#"lsmos_kubelet_rejections_total{scheduler="lsmos"}"#)? == 1.0)
    })?;
    api.create(&pod("second", "1", "1Gi"))?;
    assert_eq!(api.node_of("second")?, "n1");
    assert!(
        api.pod("second")?["metadata"]["annotations"]
            .to_string()
            .contains("health guard left out 1")
    );
    Ok(())
}

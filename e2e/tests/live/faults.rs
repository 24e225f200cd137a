//! Restarts, and binds that go wrong.

use lsmos_e2e::faults::{self, Mishap};
use lsmos_e2e::{Fault, Proxy};

use super::*;

/// Starts lsmos on a backlog, and returns as soon as some of it is bound.
fn in_mid_burst(plane: &ControlPlane) -> Result<Lsmos> {
    let before = plane.api.list("/api/v1/pods?fieldSelector=spec.nodeName!%3D")?.len() as f64;
    let lsmos = Lsmos::start(plane, &[])?;
    wait_until("the first binds", || {
        Ok(lsmos.metric(r#"scheduler_cache_size{type="pods"}"#)? > before + 100.0)
    })?;
    Ok(lsmos)
}

#[test]
fn a_restart_in_mid_burst_loses_no_pod() -> Result<()> {
    let plane = cluster(&[nodes(260), burst(3000)].concat())?;
    assert!(in_mid_burst(&plane)?.process.terminate()?.success());
    // A clean stop also sends every event.
    assert_eq!(plane.api.events("Scheduled")?.len(), bound_count(&plane.api)?);
    in_mid_burst(&plane)?.process.kill();
    assert!(bound_count(&plane.api)? < 3000, "the burst was over before the restarts");

    failover::shorten_lease(&plane.api)?;
    let _lsmos = Lsmos::start(&plane, &[])?;
    eventually_sound(&plane.api)?;
    assert_eq!(bound_count(&plane.api)?, 3000);
    Ok(())
}

#[test]
fn an_api_server_killed_in_mid_burst_leaves_no_node_overfull_and_no_room_leaked() -> Result<()> {
    let mut plane = cluster(&[nodes(60), burst(1200)].concat())?;
    let lsmos = in_mid_burst(&plane)?;
    plane.restart_api_server()?;
    lsmos.line("cannot reach the API server at https://127.0.0.1")?;
    eventually_sound(&plane.api)
}

/// One node with room for one of two pods, and lsmos behind a proxy that mistreats the first binds.
fn contest(faults: &[Fault]) -> Result<(Lsmos, Proxy, ControlPlane)> {
    let plane = cluster(&[node("a", "1", "8Gi"), pod("one", "1", "1Gi"), pod("two", "1", "1Gi")])?;
    let proxy = Proxy::start(&plane)?;
    proxy.weather().faults.extend(faults);
    let lsmos = Lsmos::spawn(&plane, &proxy.kubeconfig, &[])?.ready()?;
    wait_until("the faults", || Ok(proxy.weather().faults.is_empty()))?;
    Ok((lsmos, proxy, plane))
}

#[test]
fn a_bind_whose_reply_is_lost_keeps_its_room() -> Result<()> {
    let (_lsmos, _proxy, plane) = contest(&[Fault::LoseReply])?;
    plane.api.event("one", "Scheduled")?;
    plane.api.why_pending("two", "Unschedulable")?;
    assert_eq!(plane.api.pod("one")?["status"]["conditions"][0]["status"], "True");
    Ok(())
}

#[test]
fn a_bind_that_arrives_after_its_room_was_given_away_cannot_land() -> Result<()> {
    let (_lsmos, proxy, plane) = contest(&[Fault::Hold])?;
    assert_eq!(plane.api.node_of("two")?, "a");
    assert_eq!(proxy.deliver_held_bind()?, 409);
    plane.api.why_pending("one", "Unschedulable").map(drop)
}

#[test]
fn a_throttled_bind_is_repeated_and_a_failed_one_gives_its_room_back() -> Result<()> {
    let (lsmos, _proxy, plane) = contest(&[429, 500, 403].map(Fault::Answer))?;
    wait_until("a pod to be bound", || Ok(bound_count(&plane.api)? == 1))?;
    assert_eq!(
        lsmos.metric(r#"scheduler_schedule_attempts_total{profile="lsmos",result="error"}"#)?,
        2.0
    );
    wait_until("the other to be parked", || {
        Ok(lsmos.metric(r#"scheduler_pending_pods{queue="unschedulable"}"#)? == 1.0)
    })?;
    assert_eq!(bound_count(&plane.api)?, 1);
    Ok(())
}

/// `cargo faults` runs many more, with the slow mishaps too.
#[test]
fn the_cluster_is_sound_after_a_few_runs_of_the_fault_suite() -> Result<()> {
    use Mishap::*;
    faults::run(1, &[PodIsRecreated, BindRepliesAreLost, NodeVanishes, Replies(500)])?;
    faults::run(2, &[ValuesAreNewer, CrdComesOrGoes, EtcdRestarts])?;
    faults::run(3, &[WatchesStall]).map(drop)
}

/// More pods than a page holds. The cache does not know that `one` has filled the only node.
#[test]
fn a_list_from_a_stale_or_failing_cache_gives_no_room_away_twice() -> Result<()> {
    let plane = cluster_with_a_full_page_of_pods()?;
    let (api, proxy) = (&plane.api, Proxy::start(&plane)?);
    api.create(&node("a", "1", "8Gi"))?;
    let version = api.create(&pod("two", "1", "1Gi"))?["metadata"]["resourceVersion"].take();
    api.create(&pod("one", "1", "1Gi").with_spec(json!({"nodeName": "a"})))?;

    proxy.weather().stalls_pod_watches = true;
    proxy.weather().cache_version = version.as_str().map(String::from);
    let mut lsmos = Lsmos::spawn(&plane, &proxy.kubeconfig, &[])?;
    lsmos.line("1000 pods on them")?;
    wait_until("the marker", || Ok(decision_of(api, "two")?.contains("listed the pods at")))?;
    proxy.weather().stalls_pod_watches = false;
    assert!(api.why_pending("two", "Unschedulable")?.contains("Insufficient cpu"));
    lsmos.process.terminate()?;

    proxy.weather().cache_version = Some("99999999".into());
    let lsmos = Lsmos::spawn(&plane, &proxy.kubeconfig, &[])?;
    lsmos.line("listing in pages instead")?;
    lsmos.line("1001 pods on them").map(drop)
}

/// Opening a pipe that nobody writes to never returns, and lsmos reads its policy on the scheduling thread.
#[test]
fn a_wedged_loop_fails_the_liveness_probe() -> Result<()> {
    let plane = cluster(&nodes(1))?;
    let policy = plane.folder().join("policy");
    std::fs::write(&policy, "spec: {}")?;
    let lsmos = Lsmos::start(&plane, &["--policy", &policy.to_string_lossy()])?;
    let pipe = plane.folder().join("pipe");
    output_of(std::process::Command::new("mkfifo").arg(&pipe))?;
    assert!(lsmos.is_live());
    std::fs::rename(pipe, policy)?;
    wait_until("the probe to fail", || Ok(!lsmos.is_live()))
}

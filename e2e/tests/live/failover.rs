//! Two copies of `lsmos run`, and the Lease between them.

use lsmos_e2e::Proxy;
use rustix::process::Signal;

use super::*;

const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/lsmos/leases/lsmos";

/// Spares a test most of the wait for a dead leader.
pub fn shorten_lease(api: &Api) -> Result<()> {
    api.patch(LEASE, &json!({"spec": {"leaseDurationSeconds": 1}})).map(drop)
}

fn leader(plane: &ControlPlane) -> Result<Lsmos> {
    let lsmos = Lsmos::start(plane, &[])?;
    wait_until("a leader", || lsmos.is_leader())?;
    Ok(lsmos)
}

#[test]
fn a_standby_binds_nothing_until_the_leader_hands_the_lease_on() -> Result<()> {
    let plane = cluster(&nodes(4))?;
    let dry_run = Lsmos::start(&plane, &["--dry-run"])?;
    plane.api.create(&pod("first", "1", "1Gi"))?;
    dry_run.line("default/first would go to")?;
    assert!(plane.api.get(LEASE).is_err());

    let (mut first, second) = (leader(&plane)?, Lsmos::start(&plane, &[])?);
    second.line("standing by")?;
    plane.api.create_all(&burst(20))?;
    wait_until("the leader's binds", || Ok(first.binds()? == 21.0))?;
    assert_eq!((second.binds()?, second.is_leader()?), (0.0, false));

    assert!(first.process.terminate()?.success());
    let holder = &plane.api.get(LEASE)?["spec"];
    assert!(holder["holderIdentity"] == "" || holder["leaseTransitions"] == 1, "{holder}");
    plane.api.create(&pod("last", "1", "1Gi"))?;
    plane.api.node_of("last")?;
    assert!(decision_of(&plane.api, "last")?.contains("nodes fit"));
    Ok(())
}

#[test]
fn twenty_killed_leaders_leave_no_pod_pending_and_no_node_overcommitted() -> Result<()> {
    const A_ROUND: usize = 200;
    // On paid nodes the pods are packed, so one bind that a new leader missed would overfill a node.
    let paid: Vec<_> = nodes(290).into_iter().map(|node| priced(node, "1")).collect();
    let plane = cluster(&paid)?;
    let (pods, mut interrupted) = (burst(20 * A_ROUND), 0);
    let mut next = Lsmos::start(&plane, &[])?;
    next.line("leading")?;
    next.process.kill();
    next = Lsmos::start(&plane, &[])?;
    for pods in pods.chunks(A_ROUND) {
        plane.api.create_all(pods)?;
        let standby = Lsmos::start(&plane, &[])?;
        shorten_lease(&plane.api)?;
        let mut both = [next, standby];
        let winner = wait_for("the first binds", || {
            Ok(both.iter().position(|lsmos| lsmos.binds().is_ok_and(|binds| binds > 0.0)))
        })?;
        both[winner].process.kill();
        let pending =
            plane.api.list("/api/v1/pods?fieldSelector=spec.nodeName%3D&resourceVersion=0")?;
        interrupted += usize::from(!pending.is_empty());
        both.swap(0, winner);
        [_, next] = both;
    }
    assert!(interrupted >= 10, "only {interrupted} leaders were killed in mid-burst");
    shorten_lease(&plane.api)?;
    eventually_sound(&plane.api)?;
    assert_eq!(bound_count(&plane.api)?, pods.len());
    Ok(())
}

/// A standby takes over without having seen the bind that filled the only node.
fn take_over_while_behind(watch_recovers: bool) -> Result<()> {
    let picky = pod("two", "1", "1Gi").with_spec(json!({"nodeSelector": {"ready": "yes"}}));
    let plane = cluster(&[node("a", "1", "8Gi"), picky])?;
    let (api, proxy, mut first) = (&plane.api, Proxy::start(&plane)?, leader(&plane)?);
    api.why_pending("two", "Unschedulable")?;
    let _second = Lsmos::spawn(&plane, &proxy.kubeconfig, &[])?.ready()?;
    proxy.weather().stalls_pod_watches = true;
    api.create(&pod("one", "1", "1Gi"))?;
    api.node_of("one")?;
    first.process.kill();
    api.patch(&node_path("a"), &json!({"metadata": {"labels": {"ready": "yes"}}}))?;
    shorten_lease(api)?;
    wait_until("the marker", || Ok(decision_of(api, "two")?.contains("has taken over")))?;
    proxy.weather().stalls_pod_watches = !watch_recovers;
    wait_until("the new leader's verdict", || {
        Ok(api.why_pending("two", "Unschedulable")?.contains("Insufficient cpu"))
    })
}

#[test]
fn a_new_leader_waits_for_its_watch_to_catch_up() -> Result<()> {
    take_over_while_behind(true)
}

#[test]
fn a_new_leader_whose_watch_is_stuck_lists_the_pods_again() -> Result<()> {
    take_over_while_behind(false)
}

#[test]
fn a_leader_frozen_past_its_lease_binds_nothing_more_and_exits() -> Result<()> {
    let plane = cluster(&[node("a", "1", "8Gi")])?;
    let (mut frozen, mut rival) = (leader(&plane)?, Lsmos::start(&plane, &[])?);
    frozen.process.signal(Signal::STOP)?;
    wait_until("the rival to lead", || rival.is_leader())?;
    rival.process.kill();
    plane.api.create(&pod("late", "1", "1Gi"))?;
    frozen.process.signal(Signal::CONT)?;
    assert_eq!(frozen.process.exit()?.code(), Some(1));
    frozen.line("lsmos: lost the Lease lsmos/lsmos to another copy")?;
    assert_eq!(bound_count(&plane.api)?, 0);
    Ok(())
}

#[test]
fn a_leader_that_cannot_renew_pauses_and_resumes_if_nobody_took_over() -> Result<()> {
    let plane = cluster(&nodes(1))?;
    let (api, lsmos) = (&plane.api, leader(&plane)?);
    wait_until("a renewal", || {
        let spec = &api.get(LEASE)?["spec"];
        Ok(spec["renewTime"] != spec["acquireTime"])
    })?;
    let role = "/apis/rbac.authorization.k8s.io/v1/namespaces/lsmos/roles/scheduler";
    let rules = api.get(role)?["rules"].take();
    api.patch(role, &json!({"rules": []}))?;
    wait_until("the Lease to lapse", || Ok(!lsmos.is_leader()?))?;
    api.create(&pod("web", "1", "1Gi"))?;
    wait_until("the pod to be queued", || {
        Ok(lsmos.metric(r#"scheduler_pending_pods{queue="active"}"#)? == 1.0)
    })?;
    assert_eq!(bound_count(api)?, 0);
    api.patch(role, &json!({"rules": rules}))?;
    api.node_of("web").map(drop)
}

#[test]
fn a_leader_that_cannot_see_the_pods_makes_way() -> Result<()> {
    let plane = cluster(&nodes(1))?;
    let proxy = Proxy::start(&plane)?;
    let blind = Lsmos::spawn(&plane, &proxy.kubeconfig, &[])?;
    blind.line("leading")?;
    let _standby = Lsmos::start(&plane, &[])?;
    proxy.weather().breaks_pod_reads = true;
    plane.api.create(&pod("web", "1", "1Gi"))?;
    plane.api.node_of("web")?;
    assert_eq!(blind.binds()?, 0.0);
    Ok(())
}

#[test]
fn the_fallback_and_lsmos_take_turns_on_one_lease() -> Result<()> {
    let plane = cluster(&nodes(2))?;
    let api = &plane.api;
    let placed_by_lsmos = |name: &str| {
        api.create(&pod(name, "1", "1Gi"))?;
        api.node_of(name)?;
        anyhow::Ok(decision_of(api, name)?.contains("nodes fit"))
    };
    let mut lsmos = leader(&plane)?;
    let mut fallback = plane.start_as_in_chart("fallback", |_| ())?;
    wait_until("kube-scheduler to campaign", || {
        Ok(fallback.log().contains("to acquire leader lease"))
    })?;
    assert!(placed_by_lsmos("first")?);
    lsmos.process.terminate()?;
    assert!(!placed_by_lsmos("second")?);

    let lsmos = Lsmos::start(&plane, &[])?;
    lsmos.line("standing by")?;
    assert!(!placed_by_lsmos("third")?);
    fallback.terminate()?;
    assert!(placed_by_lsmos("fourth")?);
    Ok(())
}

#[test]
fn a_leader_keeps_its_lease_while_it_lists_in_place_of_a_marker() -> Result<()> {
    let plane = cluster_with_a_full_page_of_pods()?;
    let (api, proxy) = (&plane.api, Proxy::start(&plane)?);
    api.create_all(&[node("a", "1", "8Gi"), pod("late", "1", "1Gi")])?;
    proxy.weather().stalls_pod_watches = true;
    proxy.weather().stalls_later_pages = true;
    let lsmos = Lsmos::spawn(&plane, &proxy.kubeconfig, &[])?;
    wait_until("the marker", || Ok(decision_of(api, "late")?.contains("none yet")))?;
    wait_until("the list", || Ok(lsmos.metric("lsmos_ready")? == 0.0))?;

    let mut renewals = std::collections::BTreeSet::new();
    wait_until("renewals", || {
        renewals.insert(api.get(LEASE)?["spec"]["renewTime"].to_string());
        Ok(renewals.len() > 2)
    })?;
    proxy.weather().stalls_later_pages = false;
    assert_eq!(api.node_of("late")?, "a");
    Ok(())
}

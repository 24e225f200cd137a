//! An API server that is out of reach, and permissions that are missing.

use super::*;

fn grant(plane: &ControlPlane, verbs: &str, resources: &str) -> Result<()> {
    let name = format!("{verbs}-{resources}").replace([',', '/'], "-");
    let (verb, resource) = (format!("--verb={verbs}"), format!("--resource={resources}"));
    output_of(plane.kubectl()?.args(["create", "clusterrole", &name, &verb, &resource]))?;
    let (role, user) = (format!("--clusterrole={name}"), format!("--user={}", ControlPlane::GUEST));
    output_of(plane.kubectl()?.args(["create", "clusterrolebinding", &name, &role, &user]))
        .map(drop)
}

/// The last line of a command that must fail.
fn failure(arguments: &[&str], kubeconfig: &std::path::Path) -> Result<String> {
    let stderr =
        output_of(lsmos_command()?.args(arguments).env("KUBECONFIG", kubeconfig)).unwrap_err();
    Ok(stderr.to_string().lines().last().unwrap_or_default().to_owned())
}

#[test]
fn an_unreachable_api_server_gets_one_line() -> Result<()> {
    let folder = tempfile::tempdir()?;
    // The port stays ours, so nothing else can answer on it, but each connection is dropped.
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    let url = format!("https://{}", listener.local_addr()?);
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let config = json!({
        "clusters": [{"name": "c", "cluster": {"server": url}}],
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
        "current-context": "c",
    });
    let kubeconfig = folder.path().join("kubeconfig");
    std::fs::write(&kubeconfig, config.to_string())?;
    for command in [&["run", "--listen=127.0.0.1:0"][..], &["explain", "web"]] {
        let line = failure(command, &kubeconfig)?;
        assert!(
            line.starts_with(&format!("lsmos: cannot reach the API server at {url}: ")),
            "{line}"
        );
    }
    assert!(
        failure(&["explain", "web"], &folder.path().join("missing"))?
            .contains("cannot use the kubeconfig")
    );
    Ok(())
}

#[test]
fn each_missing_permission_is_named_and_the_documented_ones_are_enough() -> Result<()> {
    let plane = cluster(&[node("a", "4", "8Gi"), pod("web", "1", "1Gi")])?;
    let guest = plane.guest_kubeconfig()?;
    grant(
        &plane,
        "list,watch",
        "nodes,namespaces,pdb,pvc,pv,sc,csinodes,csidrivers,csistoragecapacities,volumeattachments",
    )?;
    let line = failure(&["run", "--listen=127.0.0.1:0"], &guest)?;
    assert!(line.starts_with("lsmos: missing permission to get leases: "), "{line}");

    grant(&plane, "get", "leases")?;
    let line = failure(&["run", "--listen=127.0.0.1:0"], &guest)?;
    assert!(line.starts_with("lsmos: missing permission to list pods: "), "{line}");

    grant(&plane, "list", "pods")?;
    let line = failure(&["run", "--dry-run", "--listen=127.0.0.1:0"], &guest)?;
    assert!(line.starts_with("lsmos: missing permission to watch pods: "), "{line}");

    grant(&plane, "get,watch", "pods")?;
    let line = failure(&["run", "--listen=127.0.0.1:0"], &guest)?;
    assert!(line.starts_with("lsmos: missing permission to create leases: "), "{line}");

    grant(&plane, "create", "leases")?;
    let line = failure(&["run", "--listen=127.0.0.1:0"], &guest)?;
    assert!(line.starts_with("lsmos: missing permission to update leases: "), "{line}");

    grant(&plane, "update", "leases")?;
    plane.api.delete("/apis/coordination.k8s.io/v1/namespaces/default/leases/lsmos")?;
    let lsmos = Lsmos::spawn(&plane, &guest, &[])?.ready()?;
    lsmos.line("missing permission to list schedulingpolicies")?;
    lsmos.line("missing permission to create events.events.k8s.io")?;
    lsmos.line("missing permission to patch pods/status")?;
    grant(&plane, "create", "events.events.k8s.io")?;
    grant(&plane, "patch", "pods/status")?;
    assert!(
        plane
            .api
            .why_pending("web", "SchedulerError")?
            .starts_with("missing permission to create pods/binding")
    );
    grant(&plane, "create", "pods/binding")?;
    plane.api.event("web", "Scheduled")?;
    assert_eq!(lsmos.process.log().matches("missing permission to create pods/binding").count(), 1);
    Ok(())
}

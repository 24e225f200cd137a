//! `lsmos record`, and the replay of what it wrote.

use std::path::Path;

use lsmos_e2e::Process;
use lsmos_e2e::objects::object;

use super::*;

/// Starts the recorder as a user who may only list and watch nodes and pods.
fn record(plane: &ControlPlane, out: &Path) -> Result<Process> {
    let rbac = "rbac.authorization.k8s.io";
    let rule =
        json!({"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list", "watch"]});
    let binding = json!({
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "reader"},
        "subjects": [{"kind": "User", "name": ControlPlane::GUEST}],
    });
    plane.api.create(&object(
        &format!("{rbac}/v1"),
        "ClusterRole",
        "reader",
        json!({"rules": [rule]}),
    ))?;
    plane.api.create(&object(&format!("{rbac}/v1"), "ClusterRoleBinding", "reader", binding))?;
    let as_guest =
        ["auth", "can-i", "watch", "pods", "--all-namespaces", "--as", ControlPlane::GUEST];
    wait_until("the permissions", || Ok(output_of(plane.kubectl()?.args(as_guest)).is_ok()))?;

    let mut command = lsmos_command()?;
    command.args(["record", "--out"]).arg(out).env("KUBECONFIG", plane.guest_kubeconfig()?);
    let mut recorder = Process::start(&mut command, plane.folder())?;
    wait_until("the recording to start", || {
        recorder.ensure_running().map(|()| recorder.log().contains("Ctrl-C"))
    })?;
    Ok(recorder)
}

/// The `as-recorded` run, the whole answer, and where each pod really ran.
fn replay(recording: &Path) -> Result<(Value, Value, Vec<String>)> {
    let (mut command, csv) = (lsmos_command()?, recording.with_extension("csv"));
    command.args(["simulate", "-o=json", "--trace"]).arg(recording).arg("--placements").arg(&csv);
    let answer: Value = serde_json::from_str(&output_of(&mut command)?)?;
    let rows = std::fs::read_to_string(csv)?;
    let rows = rows.lines().filter_map(|row| row.strip_prefix("as-recorded,default/"));
    let places = rows.map(|row| Vec::from_iter(row.split(',').take(2)).join(" on ")).collect();
    Ok((answer["runs"][3].clone(), answer, places))
}

fn on(node: &str, pod: Value) -> Value {
    pod.with_spec(json!({"nodeName": node}))
}

#[test]
fn it_keeps_lifetimes_and_nothing_private() -> Result<()> {
    let mut private = on("a", pod("web", "1", "1Gi")).annotated("owner", "PRIVATE");
    let container = &mut private["spec"]["containers"][0];
    *container = container.take().with(json!({"image": "PRIVATE", "command": ["PRIVATE"], "env": [{"name": "KEY", "value": "PRIVATE"}]}));
    let private = private
        .with_spec(json!({"volumes": [{"name": "key", "secret": {"secretName": "PRIVATE"}}]}));
    let daemon = on("a", pod("logs", "250m", "1Gi")).owned_by("DaemonSet", "logs");
    let plane = cluster(&[
        priced(node("a", "4", "8Gi"), "3600").annotated("note", "PRIVATE"),
        private,
        daemon,
    ])?;
    let (api, out) = (&plane.api, plane.folder().join("day.jsonl"));
    let (_lsmos, mut recorder) = (Lsmos::start(&plane, &[])?, record(&plane, &out)?);

    let gated = json!({"restartPolicy": "Never", "schedulingGates": [{"name": "wait"}]});
    api.create_all(&[
        pod("job", "4", "1Gi").with_spec(gated.clone()),
        pod("gated", "1", "1Gi").with_spec(gated),
    ])?;
    api.patch(&pod_path("job"), &json!({"spec": {"schedulingGates": null}}))?;
    api.why_pending("job", "Unschedulable")?;
    api.create(&priced(node("b", "8", "8Gi"), "3600"))?;
    api.node_of("job")?;
    api.patch(
        &(pod_path("job") + "/status"),
        &json!({"status": {"phase": "Succeeded", "message": "PRIVATE"}}),
    )?;
    api.delete(&node_path("b"))?;
    let has_all = |text: String| text.contains("nodeGone") && text.contains("podGone");
    wait_until("the end to be written", || Ok(has_all(std::fs::read_to_string(&out)?)))?;
    assert!(recorder.terminate()?.success());

    let text = std::fs::read_to_string(&out)?;
    assert!(!text.contains("PRIVATE") && !text.contains("lsmos.io/decision"), "{text}");
    let (recorded, answer, places) = replay(&out)?;
    assert_eq!(places, ["web on a", "job on b"]);
    // Each node costs 1 a second.
    let at = |key: &str, name: &str| {
        let mut lines = text.lines().flat_map(serde_json::from_str::<Value>);
        lines
            .find(|line| line.pointer(key).is_some_and(|it| it == name))
            .and_then(|line| line["at"].as_f64())
            .unwrap()
    };
    let expected = recorded["makespanSeconds"].as_f64().unwrap() + at("/nodeGone", "b")
        - at("/node/metadata/name", "b");
    assert!((recorded["bill"].as_f64().unwrap() - expected).abs() < 1e-6, "{recorded} {expected}");
    assert_eq!(
        [
            &answer["pools"][0]["min"],
            &answer["pools"][0]["overhead"]["cpu"],
            &answer["pools"][1]["min"]
        ],
        [1, 250, 0]
    );

    let mut again = lsmos_command()?;
    let error =
        output_of(again.args(["record", "--out"]).arg(&out).env("KUBECONFIG", plane.kubeconfig()))
            .unwrap_err();
    assert!(
        error.to_string().contains("is there already") && std::fs::read_to_string(&out)? == text
    );
    Ok(())
}

#[test]
fn it_outlasts_the_api_server_and_its_file_outlasts_it() -> Result<()> {
    let mut plane = cluster(&[node("a", "4", "8Gi"), on("a", pod("early", "1", "1Gi"))])?;
    let out = plane.folder().join("day.jsonl.gz");
    let mut recorder = record(&plane, &out)?;
    plane.restart_api_server()?;
    plane.api.create(&on("a", pod("late", "1", "1Gi")))?;
    wait_until("the second pod", || Ok(replay(&out)?.2.len() == 2))?;
    recorder.kill();
    assert_eq!(replay(&out)?.2, ["early on a", "late on a"]);
    Ok(())
}

#[test]
fn it_stops_by_itself_and_brings_the_prices_and_volumes_along() -> Result<()> {
    let plane = cluster(&[node("a", "4", "8Gi"), on("a", pod("web", "1", "1Gi"))])?;
    plane.install_crd()?;
    let disk = json!({"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/PRIVATE"}});
    let prices = policy("default", json!({"prices": [{"hourly": 3600}]}));
    plane
        .api
        .create_all(&[prices, object("v1", "PersistentVolume", "disk", json!({"spec": disk}))])?;
    let out = plane.folder().join("second.jsonl");
    output_of(
        lsmos_command()?
            .args(["record", "--for=1s", "--out"])
            .arg(&out)
            .env("KUBECONFIG", plane.kubeconfig()),
    )?;

    let ((recorded, answer, _), text) = (replay(&out)?, std::fs::read_to_string(&out)?);
    assert!(text.contains("PersistentVolume") && !text.contains("PRIVATE"), "{text}");
    assert!(
        recorded["bill"].as_f64() >= Some(1.0) && recorded["bill"] == answer["runs"][0]["bill"],
        "{answer}"
    );
    Ok(())
}

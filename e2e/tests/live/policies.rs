//! SchedulingPolicies in the cluster and in a file.

use lsmos_e2e::objects::POLICIES;

use super::*;

fn two_nodes() -> Result<ControlPlane> {
    cluster(&[node("a", "64", "64Gi"), node("b", "64", "64Gi")])
}

/// A spec under which the given node is the only one that costs anything.
pub fn charging_for(node: &str) -> Value {
    json!({"prices": [{"match": {"kubernetes.io/hostname": node}, "hourly": 1}]})
}

/// Waits for the Ready condition of the policy's current spec.
pub fn ready(api: &Api, name: &str) -> Result<(bool, String)> {
    wait_for("the Ready condition", || {
        let policy = api.get(&format!("{POLICIES}/{name}"))?;
        let ready = &policy["status"]["conditions"][0];
        let is_current = ready["observedGeneration"] == policy["metadata"]["generation"];
        Ok(is_current.then(|| (ready["status"] == "True", ready["message"].to_string())))
    })
}

fn edit(api: &Api, spec: Value) -> Result<(bool, String)> {
    api.patch(&format!("{POLICIES}/default"), &json!({"spec": spec}))?;
    ready(api, "default")
}

fn place(api: &Api, name: &str) -> Result<String> {
    api.create(&pod(name, "1", "1Gi"))?;
    api.node_of(name)
}

#[test]
fn an_edit_changes_the_next_placement_and_a_bad_one_changes_nothing() -> Result<()> {
    let plane = two_nodes()?;
    let (api, _lsmos) = (&plane.api, Lsmos::start(&plane, &[])?);
    assert_eq!(place(api, "without-the-crd")?, "a");

    plane.install_crd()?;
    api.create(&policy("default", charging_for("a")))?;
    assert!(ready(api, "default")?.0);
    assert_eq!(place(api, "first")?, "b");
    assert!(edit(api, charging_for("b"))?.0);
    assert_eq!(place(api, "second")?, "a");

    let (is_ready, message) = edit(api, json!({"prices": [{"timeZone": "Mars/Olympus"}]}))?;
    assert!(!is_ready && message.contains("spec.prices[0].timeZone"), "{message}");
    assert_eq!(place(api, "third")?, "a");
    Ok(())
}

#[test]
fn a_pod_picks_its_policy_and_an_unknown_name_gets_a_warning() -> Result<()> {
    let plane = two_nodes()?;
    plane.install_crd()?;
    plane.apply(include_str!("../../../manifests/examples/policies.yaml"))?;
    let (api, _lsmos) = (&plane.api, Lsmos::start(&plane, &[])?);
    for (name, used) in
        [("batch", "batch"), ("latency-sensitive", "latency-sensitive"), ("typo", "default")]
    {
        api.create(&pod(name, "1", "1Gi").annotated("lsmos.io/policy", name))?;
        api.node_of(name)?;
        let decision = decision_of(api, name)?;
        assert!(decision.contains(&format!("policy {used}")), "{decision}");
        assert!(ready(api, used)?.0);
    }
    assert_eq!(api.event("typo", "UnknownPolicy")?["type"], "Warning");
    assert_eq!(api.events("UnknownPolicy")?.len(), 1);
    Ok(())
}

#[test]
fn the_api_server_refuses_what_the_schema_rules_out() -> Result<()> {
    let plane = ControlPlane::start()?;
    plane.install_crd()?;
    for (spec, fault) in [
        (json!({"presett": "cost"}), "spec.presett"),
        (json!({"preset": "cheap"}), "spec.preset"),
        (json!({"preset": "cost", "objectives": [{"name": "cost"}]}), "not both"),
        (json!({"objectives": [{"name": "cost", "within": "2"}]}), "spec.objectives[0].within"),
        (json!({"prices": [{"hourly": -1}]}), "spec.prices[0].hourly"),
    ] {
        let error = plane.apply(&policy("default", spec).to_string()).unwrap_err().to_string();
        assert!(error.contains(fault), "{error}");
    }
    plane
        .apply("{apiVersion: lsmos.io/v1alpha1, kind: SchedulingPolicy, metadata: {name: bare}}")?;
    plane.apply(
        &policy("default", json!({"timeline": {"threshold": {"cpu": 4, "memory": "1Gi"}}}))
            .to_string(),
    )?;
    Ok(())
}

#[test]
fn a_file_wins_over_the_cluster_and_is_read_again_when_it_changes() -> Result<()> {
    let plane = two_nodes()?;
    plane.install_crd()?;
    plane.api.create(&policy("default", charging_for("b")))?;
    let file = plane.folder().join("policy.yaml");
    let save = |text: String| {
        std::fs::write(plane.folder().join("draft"), text)?;
        std::fs::rename(plane.folder().join("draft"), &file)
    };
    save(policy("default", charging_for("a")).to_string())?;
    let lsmos = Lsmos::start(&plane, &["--policy", &file.to_string_lossy()])?;
    assert_eq!(place(&plane.api, "first")?, "b");
    // A scheduler without the file must agree on the condition, or the two would fight over it.
    let before = ready(&plane.api, "default")?;
    let mut other = Lsmos::start(&plane, &["--scheduler-name=other", "--no-election"])?;
    assert!(other.process.terminate()?.success());
    assert_eq!(ready(&plane.api, "default")?, before);

    save("spec: {presett: cost}".into())?;
    lsmos.line("spec.presett")?;
    assert_eq!(place(&plane.api, "second")?, "b");

    save(policy("default", charging_for("b")).to_string())?;
    lsmos.line("policy.yaml again")?;
    assert_eq!(place(&plane.api, "third")?, "a");
    Ok(())
}

//! Policy files, and the CRD.

use super::*;

/// The objectives used with this policy file, in a cluster whose own default ranks on `memoryLoad`.
fn objectives_under(policy: &str, probe: Value) -> Result<Vec<String>, String> {
    let own = default_policy(json!({"objectives": [{"name": "memoryLoad"}]}));
    let cluster = json!([own, paid("a", "1"), probe]).to_string();
    let files = [("cluster", cluster.as_bytes()), ("policy.yaml", policy.as_bytes())];
    let json = lsmos(
        &files,
        &["explain", "probe", "--cluster=cluster", "--policy=policy.yaml", "-o=json"],
    )?;
    let answer = Answer(serde_json::from_str(&json).unwrap());
    Ok(answer.node("a")["objectives"].as_object().unwrap().keys().cloned().collect())
}

#[test]
fn a_files_only_policy_wins_over_the_clusters_default_whatever_its_name() {
    for metadata in ["", "metadata: {name: default}\n", "metadata: {name: mine}\n"] {
        let policy = format!("kind: SchedulingPolicy\n{metadata}spec: {{preset: headroom}}");
        assert_eq!(objectives_under(&policy, service()).unwrap(), ["headroom"]);
    }
}

#[test]
fn a_pod_picks_its_policy_and_an_unknown_name_gets_the_default() {
    let policies = "metadata: {name: one}\nspec: {preset: headroom}\n---\nmetadata: {name: two}\n";
    let picking = |name| service().annotated("lsmos.io/policy", name);
    assert_eq!(objectives_under(policies, picking("one")).unwrap(), ["headroom"]);
    assert_eq!(objectives_under(policies, picking("three")).unwrap(), ["memoryLoad"]);
    assert!(explain(&[node("a"), picking("three")]).notes().contains("no valid SchedulingPolicy"));
    assert_eq!(explain(&[node("a"), picking("default")]).notes(), "null");
}

#[test]
fn values_may_be_typed_in_any_case_or_in_quotes() {
    let under = |name, billing, hourly: Value| {
        let spec = json!({"objectives": [{"name": name}], "prices": [{"billing": billing, "hourly": hourly}]});
        explain(&[default_policy(spec), node("a"), service()])
    };
    assert_eq!(under("COST", "Use", json!("0.5")), under("cost", "use", json!(0.5)));
}

#[test]
fn prices_come_only_from_the_default_policy() {
    let own = objects::policy("own", json!({"prices": [{"hourly": 9}]}));
    let answer = explain(&[own, node("a"), service().annotated("lsmos.io/policy", "own")]);
    assert_eq!(answer.node("a")["price"]["source"], "unpriced");
}

#[test]
fn an_invalid_policy_is_refused_with_the_field_at_fault() {
    for (policy, fault) in [
        ("spec: {presett: cost}", "spec.presett: unknown field"),
        ("spec: {preset: cheap}", "spec.preset: unknown variant `cheap`"),
        ("spec: {preset: cost, objectives: [{name: cost}]}", "spec.objectives: set preset or"),
        ("spec: {objectives: []}", "spec.objectives: list at least one"),
        (
            "spec: {objectives: [{name: cost}, {name: cost}]}",
            "spec.objectives[1].name: cost is listed twice",
        ),
        (
            "spec: {objectives: [{name: cost, within: 2}]}",
            "spec.objectives[0].within: \"2\" is not a percentage",
        ),
        (
            "spec: {objectives: [{name: cost, weight: -1}]}",
            "spec.objectives[0].weight: -1 is not between",
        ),
        ("spec: {prices: [{}, {hourly: -1}]}", "spec.prices[1].hourly: -1 is not between"),
        ("spec: {prices: [{timezone: UTC}]}", "spec.prices[0].timezone: unknown field"),
        ("spec: {prices: [{timeZone: Mars}]}", "spec.prices[0].timeZone: \"Mars\" is not an IANA"),
        (
            "spec: {prices: [{tariff: [{from: 9am, to: '17:00', factor: 2}]}]}",
            "spec.prices[0].tariff[0].from: \"9am\"",
        ),
        (
            "spec: {timeline: {threshold: {cpu: many}}}",
            "spec.timeline.threshold.cpu: \"many\" is not a quantity",
        ),
        ("spec: {timeline: {threshold: {CPU: 4}}}", "spec.timeline.threshold.CPU: not a resource"),
        ("preset: cost", "preset: unknown field; a policy's settings go under spec"),
        ("apiVersion: lsmos.io/v2", "apiVersion: expected lsmos.io/v1alpha1"),
        ("kind: Pod", "kind: expected SchedulingPolicy"),
        ("spec: {}\n---\nspec: {}", "line 3: a second policy is named \"default\""),
        ("# nothing\n", "there is no SchedulingPolicy"),
    ] {
        let error = objectives_under(policy, service()).unwrap_err();
        assert!(error.starts_with("lsmos: policy.yaml: ") && error.contains(fault), "{error}");
    }
}

#[test]
fn an_invalid_policy_in_the_cluster_gives_way_to_the_default_preset() {
    let answer = explain(&[default_policy(json!({"preset": "cheap"})), paid("a", "1"), service()]);
    assert!(answer.notes().contains("ignored SchedulingPolicy default: spec.preset"));
    assert!(answer.node("a")["objectives"]["cost"].is_number());
}

#[test]
fn the_example_policies_are_valid() {
    let examples = std::fs::read_to_string("manifests/examples/policies.yaml").unwrap();
    let probe = job("1h").annotated("lsmos.io/policy", "latency-sensitive");
    assert_eq!(objectives_under(&examples, probe).unwrap(), ["cost", "cpuLoad", "memoryLoad"]);
}

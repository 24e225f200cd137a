//! The chart and the files made from it, on an API server that runs no pods. `cargo kind` runs them.

use std::collections::BTreeSet;
use std::process::Command;

use lsmos_e2e::objects::{POLICIES, priority_class};
use lsmos_e2e::{Fault, Proxy, chart, generated, in_repository, path_of, tool};

use super::*;

const MODES: [&str; 3] = ["scheduler", "extender", "fallback"];

fn with_routing() -> Result<ControlPlane> {
    ControlPlane::start_with(&[
        "--feature-gates=MutatingAdmissionPolicy=true",
        "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
    ])
}

fn namespace(name: &str, label: &str, value: &str) -> Value {
    object("v1", "Namespace", name, json!({})).labelled(label, value)
}

fn install(plane: &ControlPlane, settings: &str) -> Result<String> {
    let options = ["--create-namespace", "--set", settings];
    output_of(
        plane.helm()?.args(["upgrade", "--install", "lsmos"]).arg(chart::path()).args(options),
    )
}

#[test]
fn generated_files_are_current_and_versions_agree() -> Result<()> {
    generated::for_each(|path, due| {
        assert!(
            std::fs::read_to_string(in_repository(path))? == due,
            "{path}: run `cargo generate`"
        );
        Ok(())
    })?;
    let version = output_of(lsmos_command()?.arg("--version"))?.trim().replace("lsmos ", "");
    let chart: Value =
        serde_saphyr::from_str(&std::fs::read_to_string(chart::path().join("Chart.yaml"))?)?;
    assert_eq!([&chart["version"], &chart["appVersion"]], [&version; 2]);
    Ok(())
}

#[test]
fn the_chart_and_the_workflows_pass_their_linters() -> Result<()> {
    for mode in MODES {
        let settings = format!(
            "mode={mode},routing.enabled=true,serviceMonitor.enabled=true,consolidate.enabled=true,\
             alerts.enabled=true,dashboard.enabled=true,logFormat=json"
        );
        output_of(
            chart::helm()?.args(["lint", "--strict", "--set", &settings]).arg(chart::path()),
        )?;
    }
    let workflows = std::fs::read_dir(in_repository(".github/workflows"))?;
    let workflows = workflows.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    output_of(Command::new(tool("actionlint")?).args(workflows)).map(drop)
}

#[test]
fn a_mistake_in_the_values_is_refused_with_its_place() {
    for (settings, place) in [
        ("mode=extendor", "/mode"),
        ("replicaCount=3", "replicaCount"),
        ("schedulerName=default-scheduler", "/schedulerName"),
        ("policy.presett=cost", "presett"),
        ("policy.prices[0].billing=free", "/policy/prices/0/billing"),
    ] {
        let error = chart::template("lsmos", settings).unwrap_err().to_string();
        assert!(error.contains(place), "{error}");
    }
}

#[test]
fn it_renders_for_other_platforms_and_for_odd_names_and_values() -> Result<()> {
    let render = |release: &str, options: &[&str]| {
        output_of(chart::helm()?.args(["template", release]).arg(chart::path()).args(options))
    };
    for (version, tag) in [("1.33", "v1.33.0"), ("v1.33.4-eks-113cf36", "v1.33.4")] {
        let text = render("lsmos", &["--set=mode=fallback,replicas=0", "--kube-version", version])?;
        assert!(text.contains(&format!("/kube-scheduler:{tag}\"")) && text.contains("replicas: 1"));
    }
    assert!(!render("lsmos", &["--api-versions=security.openshift.io/v1"])?.contains("runAsUser"));
    let text = render("1st.try", &["--set=podLabels=null,podAnnotations=null,policy=null"])?;
    assert!(text.contains(r#"name: "lsmos-1st-try""#));
    Ok(())
}

/// Whether the live object still has every value that was sent. If not, Argo CD would show drift.
fn holds(live: &Value, sent: &Value) -> bool {
    match (live, sent) {
        (_, Value::Object(fields)) => fields.iter().all(|(name, sent)| holds(&live[name], sent)),
        (Value::Array(live), Value::Array(sent)) => {
            live.len() == sent.len() && live.iter().zip(sent).all(|(live, sent)| holds(live, sent))
        }
        (Value::Number(live), Value::Number(sent)) => live.as_f64() == sent.as_f64(),
        _ => live == sent,
    }
}

#[test]
fn each_mode_installs_without_drift_under_restricted_pod_security() -> Result<()> {
    let plane = with_routing()?;
    let (api, _controllers) = (&plane.api, plane.start_controllers()?);
    api.create(&namespace(chart::NAMESPACE, "pod-security.kubernetes.io/enforce", "restricted"))?;
    for (mode, containers) in MODES.into_iter().zip([1, 2, 1]) {
        let settings = format!(
            "mode={mode},routing.enabled=true,consolidate.enabled=true,policy.preset=balanced,podLabels.mode={mode}"
        );
        install(&plane, &settings)?;
        for sent in chart::objects("lsmos", &settings)? {
            let live = api.get(&path_of(&sent)?)?;
            assert!(holds(&live, &sent), "{sent:#}\nbecame\n{live:#}");
            assert!(sent["metadata"]["annotations"]["helm.sh/hook"].is_null());
        }
        // No pod becomes ready here, so a rollout would never reach the third mode.
        api.delete("/apis/apps/v1/namespaces/lsmos/replicasets")?;
        let pods = format!("/api/v1/pods?labelSelector=mode%3D{mode}");
        let pod = wait_for("a pod to be admitted", || Ok(api.list(&pods)?.pop()))?;
        let count = |list: &str| pod["spec"][list].as_array().map_or(0, Vec::len);
        assert_eq!(count("containers") + count("initContainers"), containers);
        assert_eq!(pod["spec"]["priority"], 1_000_000_000);
    }
    Ok(())
}

#[test]
fn an_upgrade_reaches_the_crd_and_an_uninstall_keeps_the_policies() -> Result<()> {
    let plane = ControlPlane::start()?;
    let crd = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/schedulingpolicies.lsmos.io";
    let older = plane.folder().join("older");
    output_of(Command::new("cp").arg("-r").arg(chart::path()).arg(&older))?;
    let file = older.join("files/crd.yaml");
    std::fs::write(&file, std::fs::read_to_string(&file)?.replace("disabledGuards", "older"))?;
    output_of(plane.helm()?.args(["install", "--create-namespace", "lsmos"]).arg(&older))?;
    assert!(!plane.api.get(crd)?.to_string().contains("disabledGuards"));
    install(&plane, "")?;
    assert!(plane.api.get(crd)?.to_string().contains("disabledGuards"));

    wait_until("the CRD", || Ok(plane.api.create(&policy("mine", json!({}))).is_ok()))?;
    output_of(plane.helm()?.args(["uninstall", "lsmos"]))?;
    install(&plane, "")?;
    assert_eq!(plane.api.list(POLICIES)?.len(), 1);
    Ok(())
}

#[test]
fn the_plain_manifests_apply() -> Result<()> {
    let plane = ControlPlane::start()?;
    for file in ["install.yaml", "fallback.yaml", "install.yaml", "examples/workloads.yaml"] {
        let applied =
            plane.apply(&std::fs::read_to_string(in_repository("manifests").join(file))?)?;
        assert!(applied.contains("deployment.apps/"), "{applied}");
    }
    Ok(())
}

#[test]
fn routing_takes_the_plain_pods_of_labelled_namespaces_alone() -> Result<()> {
    let plane = with_routing()?;
    let api = &plane.api;
    api.create(&namespace("routed", "lsmos.io/scheduler", "lsmos"))?;
    install(&plane, "routing.enabled=true")?;
    let plain = pod("web", "1", "1Gi").with_spec(json!({"schedulerName": null}));
    let scheduler_of = |namespace: &str, pod: Value| {
        let path = format!("/api/v1/namespaces/{namespace}/pods?dryRun=All");
        let pod = api.post(&path, &pod.with(json!({"metadata": {"namespace": namespace}})))?;
        anyhow::Ok(pod["spec"]["schedulerName"].clone())
    };
    wait_until("the policy", || Ok(scheduler_of("routed", plain.clone())? == "lsmos"))?;
    assert_eq!(scheduler_of("routed", plain.clone().owned_by("Job", "job"))?, "lsmos");
    assert_eq!(scheduler_of("default", plain.clone())?, "default-scheduler");
    let other = plain.clone().with_spec(json!({"schedulerName": "other"}));
    assert_eq!(scheduler_of("routed", other)?, "other");

    let objects = chart::objects("lsmos", "")?;
    let deployment = objects.iter().find(|object| object["kind"] == "Deployment").unwrap();
    for skipped in [
        plain.clone().owned_by("DaemonSet", "agent"),
        plain.clone().with(deployment["spec"]["template"].clone()),
        plain
            .clone()
            .with_spec(json!({"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]})),
        plain.clone().labelled("lsmos.io/scheduler", "default-scheduler"),
    ] {
        assert_eq!(scheduler_of("routed", skipped.clone())?, "default-scheduler", "{skipped}");
    }
    Ok(())
}

/// Each `verb group/resource` in the chart's own roles.
fn granted(mode: &str) -> Result<BTreeSet<String>> {
    let mut permissions = BTreeSet::new();
    for object in chart::objects("lsmos", &format!("mode={mode}"))? {
        for rule in object["rules"].as_array().into_iter().flatten() {
            let each =
                |list: &str| rule[list].as_array().into_iter().flatten().filter_map(Value::as_str);
            for group in each("apiGroups") {
                for resource in each("resources") {
                    permissions
                        .extend(each("verbs").map(|verb| format!("{verb} {group}/{resource}")));
                }
            }
        }
    }
    Ok(permissions)
}

/// The same, for each call in the audit log that lsmos made as this account.
fn used(log: &std::path::Path, mode: &str) -> Result<BTreeSet<String>> {
    let log = std::fs::read_to_string(log)?;
    let calls = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let ours = calls
        .filter(|call| call["user"]["username"] == format!("system:serviceaccount:lsmos:{mode}"));
    let permission = |call: Value| {
        let text = |name: &str| call["objectRef"][name].as_str().unwrap_or_default();
        let target = format!("{}/{}/{}", text("apiGroup"), text("resource"), text("subresource"));
        format!("{} {}", call["verb"].as_str().unwrap_or_default(), target.trim_end_matches('/'))
    };
    // Anyone may read /version, which is no object.
    let ours = ours.filter(|call| call["objectRef"].is_object());
    let ours = ours.filter(|call| !call["userAgent"].to_string().contains("ureq"));
    let mut used = BTreeSet::from_iter(ours.map(permission));
    // An apply that creates its object needs both verbs, and is logged under one.
    used.extend(used.contains("patch /configmaps").then(|| "create /configmaps".into()));
    Ok(used)
}

#[test]
fn the_chart_grants_exactly_what_lsmos_uses() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (rules, log) = (folder.path().join("audit.yaml"), folder.path().join("audit.log"));
    let everything =
        object("audit.k8s.io/v1", "Policy", "all", json!({"rules": [{"level": "Metadata"}]}));
    std::fs::write(&rules, everything.to_string())?;
    let plane = ControlPlane::start_with(&[
        &format!("--audit-policy-file={}", rules.display()),
        &format!("--audit-log-path={}", log.display()),
    ])?;
    plane.install_crd()?;
    let api = &plane.api;
    install_kind(api, "scheduling.x-k8s.io/v1alpha1", "PodGroup", "Namespaced")?;
    install_kind(api, "karpenter.sh/v1", "NodeClaim", "Cluster")?;
    api.create_all(&[
        policy("default", json!({})),
        priority_class("high", 1000),
        node("a", "1", "8Gi"),
    ])?;
    api.create(&pod("victim", "1", "1Gi"))?;
    let proxy = Proxy::start(&plane)?;
    proxy.weather().faults.extend([Fault::LoseReply]);
    let scheduler = Lsmos::spawn(&plane, &proxy.kubeconfig, &[])?;
    api.event("victim", "Scheduled")?;
    api.create(&pod("urgent", "1", "1Gi").with_spec(json!({"priorityClassName": "high"})))?;
    plane.apply(include_str!("delayed-volumes.yaml"))?;
    api.patch(
        "/api/v1/persistentvolumes/small/status",
        &json!({"status": {"phase": "Available"}}),
    )?;
    api.patch(&pod_path("database"), &json!({"spec": {"schedulingGates": null}}))?;
    let comes_to_use = |mode, permissions: BTreeSet<String>| {
        api.create(&lifetimes::job(mode).with_spec(json!({"nodeName": "elsewhere"})))?;
        lifetimes::finish(api, mode, 60)?;
        // If it never does, the comparison says more than the wait would.
        let _ = wait_until("them all", || Ok(used(&log, mode)?.is_superset(&permissions)));
        assert_eq!(used(&log, mode)?, permissions);
        anyhow::Ok(())
    };
    comes_to_use("scheduler", granted("scheduler")?)?;
    drop(scheduler);

    api.create_all(&[policy("other", json!({})), priced(node("c", "1", "8Gi"), "cheap")])?;
    let _extender = Lsmos::start_extender(&plane, &[])?;
    // In this mode the Lease is kube-scheduler's, as in the fallback.
    comes_to_use("extender", &granted("extender")? - &granted("fallback")?)
}

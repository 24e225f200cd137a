//! A policy that tunes itself, through a restart, and with a history that it cannot read.

use super::lifetimes::lasting;
use super::*;

const POLICY: &str = "/apis/lsmos.io/v1alpha1/schedulingpolicies/default";
const HISTORY: &str = "/api/v1/namespaces/lsmos/configmaps/lsmos-tuning";

/// `headroom` takes the large node first, and that is the dear one.
fn wasteful_cluster(mode: &str) -> Result<ControlPlane> {
    let by_use = |name, cpus, hourly| {
        let node = priced(node(name, cpus, "9Ti"), hourly).annotated("lsmos.io/billing", "use");
        node.with(json!({"status": {"allocatable": {"pods": "999"}}}))
    };
    let plane = cluster(&[by_use("cheap", "9000", "1"), by_use("dear", "90000", "100")])?;
    plane.install_crd()?;
    // Typed as people type it. To kubectl, a bare `off` is false.
    let head = "apiVersion: lsmos.io/v1alpha1\nkind: SchedulingPolicy\nmetadata: {name: default}";
    for mode in ["off", mode] {
        plane.apply(&format!(
            "{head}\nspec: {{preset: headroom, adaptive: {{mode: {mode}, interval: 1s}}}}"
        ))?;
    }
    Ok(plane)
}

/// Creates jobs of one class until `status.adaptive` passes the test, and returns that.
fn feed(
    api: &Api,
    prefix: &str,
    (cpus, duration): (&str, &str),
    test: impl Fn(&Value) -> bool,
) -> Result<Value> {
    let mut serials = 0..;
    wait_for(&format!("the status to answer to {prefix}"), || {
        let container =
            json!({"name": "app", "image": "app", "resources": {"requests": {"cpu": cpus}}});
        let job = |nth| {
            lasting(&format!("{prefix}-{nth}"), duration)
                .with_spec(json!({"containers": [container]}))
        };
        let status = api.get(POLICY)?["status"]["adaptive"].take();
        if !test(&status) && serials.start < 300 {
            api.create_all(&Vec::from_iter(serials.by_ref().take(10).map(job)))?;
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
        Ok(Some(status).filter(&test))
    })
}

fn is_for(class: &str) -> impl Fn(&Value) -> bool {
    move |status| {
        status["mix"].as_array().is_some_and(|mix| mix.len() == 1 && mix[0]["name"] == class)
    }
}

fn place(api: &Api, name: &str) -> Result<String> {
    api.create(&lasting(name, "1h"))?;
    api.node_of(name)
}

#[test]
fn it_recommends_for_each_mix_applies_if_it_may_and_remembers_after_a_restart() -> Result<()> {
    let plane = wasteful_cluster("recommend")?;
    let (api, mut lsmos) = (&plane.api, Lsmos::start(&plane, &[])?);
    let (small, large) = (("1", "5m"), ("12", "8h"));
    let first = feed(api, "small", small, is_for("small, short"))?;
    assert_eq!(
        (&first["source"], &first["recommendation"]),
        (&json!("search"), &json!({"preset": "cost"}))
    );
    assert!(first["evidence"]["gain"].as_f64() > Some(0.005), "{first}");
    let second = feed(api, "large", large, is_for("medium, long"))?;
    assert!(second["source"] == "search" && second["recommendation"].is_object(), "{second}");
    assert_eq!(place(api, "before")?, "dear");

    api.patch(POLICY, &json!({"spec": {"adaptive": {"mode": "apply"}}}))?;
    let event = api.event("default", "TuningApplied")?;
    assert_eq!(event["regarding"]["uid"], api.get(POLICY)?["metadata"]["uid"]);
    assert_eq!(place(api, "after")?, "cheap");
    assert!(decision_of(api, "after")?.contains("policy default, tuned"));
    wait_until("the switch to be stored", || Ok(api.get(HISTORY)?.to_string().contains("from")))?;
    let explained = output_of(
        lsmos_command()?.args(["explain", "after", "--kubeconfig"]).arg(plane.kubeconfig()),
    )?;
    assert!(explained.contains("as tuned at"), "{explained}");

    lsmos.process.kill();
    let _lsmos = Lsmos::start(&plane, &["--no-election"])?;
    assert_eq!(place(api, "after-restart")?, "cheap");
    let recalled = feed(api, "again", small, is_for("small, short"))?;
    assert_eq!(
        (&recalled["source"], &recalled["evidence"]),
        (&json!("history"), &first["evidence"])
    );
    let policy = api.get(POLICY)?;
    assert_eq!(
        (&policy["spec"]["preset"], &policy["status"]["conditions"][0]["status"]),
        (&json!("headroom"), &json!("True"))
    );

    api.patch(POLICY, &json!({"spec": {"adaptive": null}}))?;
    wait_until(
        "the status to be cleared",
        || Ok(api.get(POLICY)?["status"]["adaptive"].is_null()),
    )?;
    assert_eq!(place(api, "once-off")?, "dear");
    api.patch(POLICY, &json!({"spec": {"adaptive": {"mode": "apply"}}}))?;
    wait_until("the status", || Ok(api.get(POLICY)?["status"]["adaptive"].is_object()))?;
    assert_eq!(place(api, "on-again")?, "dear");
    Ok(())
}

#[test]
fn a_history_that_it_cannot_read_is_reported_and_left_alone() -> Result<()> {
    let plane = wasteful_cluster("apply")?;
    let (api, mut lsmos) = (&plane.api, Lsmos::start(&plane, &[])?);
    feed(api, "small", ("1", "5m"), |status| status["inForce"].is_object())?;
    wait_until("the switch to be stored", || {
        Ok(api.get(HISTORY).is_ok_and(|it| it.to_string().contains("from")))
    })?;

    for (nth, (text, why)) in
        [(r#"{"version": 2}"#, "of version 2"), ("{\"vers", "EOF while parsing")]
            .into_iter()
            .enumerate()
    {
        api.patch(HISTORY, &json!({"data": {"tuning.json": text}}))?;
        wait_until("the report", || {
            Ok(api.get(POLICY)?["status"]["adaptive"]["message"].to_string().contains(why))
        })?;
        assert_eq!(place(api, &format!("pod-{nth}"))?, "dear");
        lsmos.process.terminate()?;
        lsmos = Lsmos::start(&plane, &[])?;
        assert_eq!(place(api, &format!("pod-{nth}-after-restart"))?, "dear");
        assert_eq!(api.get(HISTORY)?["data"]["tuning.json"], text);
    }
    assert_eq!(api.event("default", "TuningFailed")?["type"], "Warning");
    api.delete(HISTORY)?;
    feed(api, "afresh", ("1", "5m"), |status| status["inForce"].is_object()).map(drop)
}

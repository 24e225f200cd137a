//! Learned durations, series and held pods, through restarts.

use jiff::{SignedDuration, Timestamp};

use super::*;

const DURATIONS: &str = "/api/v1/namespaces/lsmos/configmaps/lsmos-durations";

pub fn job(name: &str) -> Value {
    pod(name, "1", "1Gi").with_spec(json!({"restartPolicy": "Never"}))
}

pub fn lasting(name: &str, duration: &str) -> Value {
    job(name).annotated("lsmos.io/expected-duration", duration)
}

pub fn from_now(seconds: i64) -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second() + seconds).expect("it is near")
}

/// Does as a kubelet would for a pod that has just succeeded after these seconds.
pub fn finish(api: &Api, pod: &str, seconds: i64) -> Result<()> {
    let state = json!({"terminated": {"exitCode": 0, "finishedAt": from_now(0)}});
    let containers = [json!({"name": "app", "state": state})];
    let status = json!({"phase": "Succeeded", "startTime": from_now(-seconds), "containerStatuses": containers});
    api.patch(&(pod_path(pod) + "/status"), &json!({"status": status})).map(drop)
}

#[test]
fn a_cron_jobs_later_pods_are_placed_by_its_earlier_ones_even_after_a_crash() -> Result<()> {
    let busy = |(name, duration): (&str, &str)| {
        [
            priced(node(name, "8", "32Gi"), "1"),
            lasting(name, duration).with_spec(json!({"nodeName": name})),
        ]
    };
    let plane = cluster(&[("short", "20m"), ("long", "2h")].map(busy).concat())?;
    let (api, mut lsmos, _controllers) =
        (&plane.api, Lsmos::start(&plane, &[])?, plane.start_controllers()?);
    let template = json!({"spec": {"template": {"spec": job("")["spec"]}}});
    let spec = json!({"schedule": "0 0 29 2 *", "jobTemplate": template});
    api.create(&object(
        "batch/v1",
        "CronJob",
        "backup",
        json!({"metadata": {"namespace": "default"}, "spec": spec}),
    ))?;
    // Each Job is named as the controller would name it, without the wait for its minute.
    let run = |minute: u32| {
        let name = format!("backup-{}", 29_990_000 + minute);
        output_of(plane.kubectl()?.args(["create", "job", &name, "--from=cronjob/backup"]))?;
        let pod = wait_for("the Job's pod", || {
            let names = api
                .pods()?
                .into_iter()
                .filter_map(|pod| pod["metadata"]["name"].as_str().map(String::from));
            Ok(names.into_iter().find(|pod| pod.starts_with(&name)))
        })?;
        anyhow::Ok((api.node_of(&pod)?, pod))
    };

    let (first_node, first) = run(0)?;
    assert_eq!(first_node, "long");
    finish(api, &first, 120)?;
    wait_until("the run to be stored", || Ok(api.get(DURATIONS).is_ok()))?;
    assert_eq!(run(1)?.0, "short");
    assert_eq!(lsmos.metric("lsmos_learned_kinds")?, 1.0);

    lsmos.process.kill();
    api.delete(&pod_path(&first))?;
    wait_until("the finished pod to go", || Ok(api.pod(&first).is_err()))?;
    lsmos = Lsmos::start(&plane, &[])?;
    let (node, pod) = run(2)?;
    assert_eq!(node, "short", "{}", lsmos.process.log());
    assert_eq!(explain(&plane, &pod)?["lifetime"]["learnedFrom"], 1);
    Ok(())
}

fn time_after(message: &str, words: &str) -> Result<Timestamp> {
    let (_, rest) = message.split_once(words).unwrap_or_else(|| panic!("{message}"));
    Ok(rest[..20].parse()?)
}

/// Dear until `cheap_from`, and cheap ever after.
fn grid(cheap_from: Timestamp) -> Value {
    let hours = |count| cheap_from + SignedDuration::from_hours(count);
    json!({"data": {"prices.csv": format!("time,price\n{},900\n{cheap_from},10\n{},10\n", hours(-24), hours(24))}})
}

#[test]
fn a_pod_is_held_for_a_cheap_hour_that_a_config_map_announces_and_bound_in_time() -> Result<()> {
    let plane = cluster(&[node("a", "8", "32Gi")])?;
    plane.install_crd()?;
    let (api, mut first) = (&plane.api, Lsmos::start(&plane, &[])?);
    let feed = json!({"configMap": {"namespace": "lsmos", "name": "grid"}});
    api.create(&policy("default", json!({"bootTime": "5s", "prices": [{"electricity": feed}]})))?;
    wait_until("the gap to show", || {
        Ok(first.metric("lsmos_stale_series{reason=\"missing\"}")? == 1.0)
    })?;
    let map = object("v1", "ConfigMap", "grid", grid(from_now(40)))
        .with(json!({"metadata": {"namespace": "lsmos"}}));
    api.create(&map)?;
    first.line("read the series in ConfigMap lsmos/grid")?;

    api.create(&lasting("patient", "10s").annotated("lsmos.io/deadline", "70s"))?;
    api.create(&job("unknown").annotated("lsmos.io/deadline", "9h"))?;
    let message = api.why_pending("patient", "Held")?;
    let latest = time_after(&message, "its latest start is ")?;
    assert!(time_after(&message, "a planned start at ")? > from_now(20), "{message}");
    assert_eq!(api.event("patient", "Held")?["type"], "Normal");
    assert_eq!(explain(&plane, "patient")?["held"]["node"], "a");
    assert_eq!(api.node_of("unknown")?, "a");
    assert_eq!(first.metric("scheduler_pending_pods{queue=\"held\"}")?, 1.0);

    first.process.terminate()?;
    let _second = Lsmos::start(&plane, &[])?;
    let cheap_from = from_now(4);
    api.patch(&lsmos_e2e::path_of(&map)?, &grid(cheap_from))?;
    assert_eq!(api.node_of("patient")?, "a");
    assert!((cheap_from..latest).contains(&Timestamp::now()));
    assert!(api.events("FailedScheduling")?.is_empty());
    Ok(())
}

#[test]
fn a_pod_waits_for_prepaid_room_but_not_behind_the_extender() -> Result<()> {
    let rented = node("rented", "8", "32Gi")
        .labelled("node.kubernetes.io/instance-type", "m5.2xlarge")
        .labelled("topology.kubernetes.io/region", "eu-west-1");
    let resident = lasting("resident", "1h").with_spec(json!({"nodeName": "own"}));
    let patient = lasting("patient", "1h").annotated("lsmos.io/deadline", "9h");
    let plane = cluster(&[node("own", "1", "4Gi"), rented, resident, patient.clone()])?;
    let (api, lsmos) = (&plane.api, Lsmos::start(&plane, &[])?);
    assert!(api.why_pending("patient", "Held")?.contains("on own, when room should be free"));
    wait_until("the guess to show", || Ok(lsmos.metric("lsmos_guessed_prices")? == 1.0))?;
    finish(api, "resident", 5)?;
    assert_eq!(api.node_of("patient")?, "own");
    drop(lsmos);

    let lsmos = Lsmos::start_extender(&plane, &[])?;
    let _driver = extender::drive(&plane, &lsmos, json!({}))?;
    api.create(&patient.with(json!({"metadata": {"name": "prompt"}})))?;
    assert_eq!(api.node_of("prompt")?, "rented");
    assert!(api.event("prompt", "CannotHold")?.to_string().contains("cannot hold"));
    Ok(())
}

#[test]
fn a_catalogue_becomes_a_policy_that_the_api_server_takes() -> Result<()> {
    let machine = |name, kind| {
        node(name, "8", "32Gi")
            .labelled("node.kubernetes.io/instance-type", kind)
            .labelled("topology.kubernetes.io/region", "r")
    };
    let plane = cluster(&[machine("a", "dear"), machine("b", "cheap"), pod("probe", "1", "1Gi")])?;
    plane.install_crd()?;
    let catalog = plane.folder().join("vms.csv");
    std::fs::write(&catalog, "InstanceType,Region,Price,SpotPrice\ndear,r,2,1\ncheap,r,0.5,\n")?;
    let mut command = lsmos_command()?;
    command.args(["prices", "--catalog"]).arg(catalog).arg("--kubeconfig").arg(plane.kubeconfig());
    let printed = output_of(&mut command)?;
    plane.apply(&printed)?;
    assert_eq!(explain(&plane, "probe")?["chosen"], "b");
    assert_eq!(output_of(&mut command)?, printed);
    Ok(())
}

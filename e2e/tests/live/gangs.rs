//! Gangs and PodGroups, through competition, crashes and the extender.

use lsmos_e2e::{Fault, Proxy};

use super::*;

const POD_GROUPS: &str = "scheduling.x-k8s.io/v1alpha1";

fn gang(name: &str, size: usize, cpu: &str) -> Vec<Value> {
    let member = |nth| pod(&format!("{name}-{nth}"), cpu, "1Mi").annotated("lsmos.io/group", name);
    (0..size).map(|nth| member(nth).annotated("lsmos.io/group-size", &size.to_string())).collect()
}

/// The names of the bound pods.
fn bound(api: &Api) -> Result<Vec<String>> {
    let pods = api.pods()?.into_iter().filter(|pod| pod["spec"]["nodeName"].is_string());
    Ok(pods.filter_map(|pod| pod["metadata"]["name"].as_str().map(String::from)).collect())
}

fn until_bound(api: &Api, count: usize) -> Result<Vec<String>> {
    wait_for(&format!("{count} pods to be bound"), || {
        Ok(Some(bound(api)?).filter(|it| it.len() >= count))
    })
}

#[test]
fn a_gang_binds_whole_once_a_node_is_added_and_two_that_compete_run_in_turn() -> Result<()> {
    let plane = cluster(&nodes(1))?;
    let (api, lsmos) = (&plane.api, Lsmos::start(&plane, &[])?);
    api.create_all(&[gang("a", 3, "2"), gang("b", 3, "2")].concat())?;
    for name in ["a-0", "a-1", "a-2", "b-0", "b-1", "b-2"] {
        wait_until("the message", || {
            Ok(api.why_pending(name, "Unschedulable")?.contains("2 would fit"))
        })?;
        assert!(api.pod(name)?["status"]["nominatedNodeName"].is_null());
    }
    assert_eq!(explain(&plane, "a-0")?["gang"]["fit"], 2);
    assert_eq!(
        (bound_count(api)?, lsmos.metric("scheduler_pending_pods{queue=\"gang\"}")?),
        (0, 6.0)
    );

    api.create(&node("added", "4", "4Gi"))?;
    let first = until_bound(api, 3)?;
    assert!(first.len() == 3 && first.iter().all(|name| name[..1] == first[0][..1]), "{first:?}");
    first.iter().try_for_each(|name| api.delete(&pod_path(name)))?;
    assert!(decision_of(api, &until_bound(api, 3)?[0])?.contains("one of 3 in gang default/"));
    drop(lsmos);

    let lsmos = Lsmos::start_extender(&plane, &[])?;
    let _driver = extender::drive(&plane, &lsmos, json!({}))?;
    api.create(&gang("alone", 9, "1")[0])?;
    api.node_of("alone-0")?;
    api.event("alone-0", "CannotEnforceGang").map(drop)
}

#[test]
fn a_gang_that_a_crash_cut_short_is_completed_before_any_other_pod() -> Result<()> {
    let plane = cluster(&[nodes(2), gang("whole", 8, "1")].concat())?;
    let (api, proxy) = (&plane.api, Proxy::start(&plane)?);
    // Three binds land, and the others are told to come back in a second, again and again.
    proxy
        .weather()
        .faults
        .extend([&[Fault::LoseReply; 3][..], &[Fault::Answer(429); 1000]].concat());
    let mut first = Lsmos::spawn(&plane, &proxy.kubeconfig, &["--no-election"])?;
    until_bound(api, 3)?;
    first.process.kill();
    assert_eq!(bound_count(api)?, 3);

    api.create_all(&[gang("another", 4, "1"), burst(4)].concat())?;
    let _second = Lsmos::start(&plane, &["--no-election"])?;
    assert!(until_bound(api, 8)?.iter().all(|name| name.starts_with("whole-")));
    api.why_pending("another-0", "Unschedulable").map(drop)
}

#[test]
fn no_member_is_bound_before_the_volumes_of_all_are_ready() -> Result<()> {
    let class =
        json!({"provisioner": "example.com/disks", "volumeBindingMode": "WaitForFirstConsumer"});
    let size = json!({"storage": "1Gi"});
    let claim = json!({"storageClassName": "slow", "accessModes": ["ReadWriteOnce"], "resources": {"requests": size}});
    let mut members = gang("g", 2, "1");
    members[1]["spec"]["volumes"] =
        json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let claim = object("v1", "PersistentVolumeClaim", "default/data", json!({"spec": claim}));
    let plane = cluster(
        &[
            nodes(1),
            members,
            vec![object("storage.k8s.io/v1", "StorageClass", "slow", class), claim.clone()],
        ]
        .concat(),
    )?;
    let (api, _lsmos, path) = (&plane.api, Lsmos::start(&plane, &[])?, lsmos_e2e::path_of(&claim)?);
    wait_until("the provisioner to be asked", || {
        Ok(api.get(&path)?.to_string().contains("selected-node"))
    })?;
    api.create(&pod("later", "1", "1Mi"))?;
    assert_eq!(until_bound(api, 1)?, ["later"]);

    let volume =
        json!({"capacity": size, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}});
    api.create(&object("v1", "PersistentVolume", "disk", json!({"spec": volume})))?;
    api.patch(
        &path,
        &json!({"spec": {"volumeName": "disk"}})
            .annotated("pv.kubernetes.io/bind-completed", "yes"),
    )?;
    until_bound(api, 3).map(drop)
}

#[test]
fn ten_spark_applications_with_room_for_two_all_finish() -> Result<()> {
    let plane = cluster(&nodes(2))?;
    let (api, _lsmos) = (&plane.api, Lsmos::start(&plane, &[])?);
    let member = |application: &str, role: &str| {
        let pod = pod(&format!("{application}-{role}"), "1", "1Mi");
        pod.labelled("scheduling.x-k8s.io/pod-group", application)
    };
    api.create(&member("no-crd", "yet"))?;
    api.node_of("no-crd-yet")?;
    api.delete(&pod_path("no-crd-yet"))?;

    install_kind(api, POD_GROUPS, "PodGroup", "Namespaced")?;
    for application in (0..10).map(|nth| format!("app{nth}")) {
        let spec = json!({"spec": {"minMember": 1, "minResources": {"cpu": 4}}});
        api.create(&object(POD_GROUPS, "PodGroup", &format!("default/{application}"), spec))?;
        api.create(&member(&application, "driver"))?;
    }
    for left in (1..=10).rev() {
        let drivers = until_bound(api, left.min(2))?;
        assert!(drivers.len() <= 2, "{drivers:?}");
        let application = drivers[0].trim_end_matches("-driver");
        let executors = ["a", "b", "c"];
        api.create_all(&executors.map(|role| member(application, role)))?;
        let names = executors.map(|role| format!("{application}-{role}"));
        names.iter().try_for_each(|name| api.node_of(name).map(drop))?;
        names.iter().chain(&drivers[..1]).try_for_each(|name| api.delete(&pod_path(name)))?;
    }
    assert!(api.pods()?.is_empty());
    Ok(())
}

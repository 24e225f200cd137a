//! Real controllers, preemption and volumes.

use lsmos_e2e::objects::{object, priority_class, workload};

use super::*;

pub const ZONE: &str = "topology.kubernetes.io/zone";

fn storage_class(name: &str, provisioner: &str) -> Value {
    object(
        "storage.k8s.io/v1",
        "StorageClass",
        name,
        json!({"provisioner": provisioner, "volumeBindingMode": "WaitForFirstConsumer"}),
    )
}

fn claim_spec(class: &str) -> Value {
    json!({"storageClassName": class, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}})
}

fn local_volume(name: &str, node: &str, class: &str) -> Value {
    let term = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]});
    object(
        "v1",
        "PersistentVolume",
        name,
        json!({"spec": {
            "storageClassName": class,
            "accessModes": ["ReadWriteOnce"],
            "capacity": {"storage": "1Gi"},
            "local": {"path": "/mnt/disk"},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        }}),
    )
}

#[test]
fn a_deployment_rolls_out_spread_over_zones() -> Result<()> {
    let zoned = ["a1", "a2", "a3", "b1", "c1"]
        .map(|name| node(name, "8", "8Gi").labelled(ZONE, &name[..1]));
    let plane = cluster(&zoned)?;
    let (api, _controllers, _lsmos) =
        (&plane.api, plane.start_controllers()?, Lsmos::start(&plane, &[])?);
    let rule = json!({"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": {"app": "web"}}, "matchLabelKeys": ["pod-template-hash"]});
    let replica =
        pod("web", "100m", "100Mi").with_spec(json!({"topologySpreadConstraints": [rule]}));
    // No pod ever becomes ready here, so the rollout must not wait for that.
    let spec = json!({"replicas": 9, "strategy": {"rollingUpdate": {"maxSurge": "100%"}}});
    api.create(&workload("Deployment", "web", replica, spec))?;
    for revision in ["1", "2"] {
        let labels =
            json!({"spec": {"template": {"metadata": {"labels": {"revision": revision}}}}});
        api.patch("/apis/apps/v1/namespaces/default/deployments/web", &labels)?;
        let mut zones = wait_for("nine bound replicas", || {
            let pods = api.list(&format!("/api/v1/pods?labelSelector=revision%3D{revision}"))?;
            let zones: String = pods
                .iter()
                .filter_map(|pod| pod["spec"]["nodeName"].as_str()?.chars().next())
                .collect();
            Ok((zones.len() == 9).then(|| zones.into_bytes()))
        })?;
        zones.sort_unstable();
        assert_eq!(zones, b"aaabbbccc");
    }
    Ok(())
}

#[test]
fn a_stateful_set_binds_local_volumes_that_wait_for_their_first_consumer() -> Result<()> {
    let volumes = [("x", "n1"), ("y", "n1"), ("z", "n3")]
        .map(|(name, node)| local_volume(name, node, "local"));
    let plane = cluster(
        &[&nodes(4), &volumes[..], &[storage_class("local", "kubernetes.io/no-provisioner")]]
            .concat(),
    )?;
    let (api, _controllers, _lsmos) =
        (&plane.api, plane.start_controllers()?, Lsmos::start(&plane, &[])?);
    let templates = json!([{"metadata": {"name": "data"}, "spec": claim_spec("local")}]);
    let spec = json!({"replicas": 4, "podManagementPolicy": "Parallel", "volumeClaimTemplates": templates});
    api.create(&workload("StatefulSet", "db", pod("db", "100m", "100Mi"), spec))?;

    wait_until("three replicas to be bound", || {
        Ok(bound_count(api)? == 3 && api.pods()?.len() == 4)
    })?;
    let last = api.pods()?.into_iter().find(|pod| pod["spec"]["nodeName"].is_null()).unwrap();
    let last = last["metadata"]["name"].as_str().unwrap();
    assert!(
        api.why_pending(last, "Unschedulable")?
            .contains("4 node(s) didn't find available persistent volumes to bind")
    );
    api.create(&local_volume("late", "n0", "local"))?;
    assert_eq!(api.node_of(last)?, "n0");
    for volume in api.list("/api/v1/persistentvolumes")? {
        let pod = volume["spec"]["claimRef"]["name"].as_str().unwrap().trim_start_matches("data-");
        let home = &volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"][0]["matchExpressions"]
            [0]["values"][0];
        assert_eq!(api.node_of(pod)?, *home);
    }
    Ok(())
}

#[test]
fn slow_volumes_hold_up_nobody_and_a_failed_one_starts_over() -> Result<()> {
    let claim = |nth| {
        object(
            "v1",
            "PersistentVolumeClaim",
            &format!("default/c{nth}"),
            json!({"spec": claim_spec("slow")}),
        )
    };
    let user = |nth| {
        let volume =
            json!({"name": "data", "persistentVolumeClaim": {"claimName": format!("c{nth}")}});
        pod(&format!("user{nth}"), "10m", "10Mi").with_spec(json!({"volumes": [volume]}))
    };
    // More of them than there are binds in flight.
    let waiting: Vec<_> = (0..80).flat_map(|nth| [claim(nth), user(nth)]).collect();
    let plane =
        cluster(&[nodes(1), waiting, vec![storage_class("slow", "disk.example.com")]].concat())?;
    let (api, _controllers, _lsmos) =
        (&plane.api, plane.start_controllers()?, Lsmos::start(&plane, &[])?);
    let path = "/api/v1/namespaces/default/persistentvolumeclaims/c0";
    const SELECTED: &str = "volume.kubernetes.io/selected-node";
    let is_selected = || Ok(api.get(path)?["metadata"]["annotations"][SELECTED] == "n0");
    wait_until("the provisioner to be told", is_selected)?;
    api.create(&pod("plain", "10m", "10Mi"))?;
    api.node_of("plain")?;
    assert_eq!(bound_count(api)?, 1);

    // The test now plays the provisioner: it gives up once, and then makes the volume.
    api.patch(path, &json!({"metadata": {"annotations": {SELECTED: null}}}))?;
    wait_until("the failure to be reported", || {
        Ok(json!(api.events("FailedScheduling")?)
            .to_string()
            .contains("provisioning failed for claim default/c0"))
    })?;
    wait_until("a second try", is_selected)?;
    let reference =
        json!({"namespace": "default", "name": "c0", "uid": api.get(path)?["metadata"]["uid"]});
    api.create(&local_volume("made", "n0", "slow").with_spec(json!({"claimRef": reference})))?;
    assert_eq!(api.node_of("user0")?, "n0");

    // A volume that comes after the node was cordoned is too late.
    api.patch(&node_path("n0"), &json!({"spec": {"unschedulable": true}}))?;
    wait_until("lsmos to see the cordon", || {
        let name = format!("sentinel{}", fastrand::u32(..));
        api.create(&pod(&name, "99", "10Mi"))?;
        Ok(api.why_pending(&name, "Unschedulable")?.contains("node(s) were unschedulable"))
    })?;
    api.create(
        &local_volume("late", "n0", "slow")
            .with_spec(json!({"claimRef": {"namespace": "default", "name": "c1"}})),
    )?;
    api.patch(
        "/api/v1/namespaces/default/persistentvolumeclaims/c1",
        &json!({"spec": {"volumeName": "late"}}),
    )?;
    assert!(api.why_pending("user1", "Unschedulable")?.contains("node(s) were unschedulable"));
    Ok(())
}

#[test]
fn a_high_priority_pod_preempts_and_keeps_the_room_until_it_is_bound() -> Result<()> {
    let plane = cluster(&[node("a", "2", "8Gi"), priority_class("high", 10)])?;
    let (api, _controllers, _lsmos) =
        (&plane.api, plane.start_controllers()?, Lsmos::start(&plane, &[])?);
    api.create(&workload(
        "ReplicaSet",
        "filler",
        pod("filler", "1", "1Gi"),
        json!({"replicas": 2}),
    ))?;
    wait_until("the node to fill", || Ok(bound_count(api)? == 2))?;
    let urgent =
        api.create(&pod("urgent", "2", "1Gi").with_spec(json!({"priorityClassName": "high"})))?;

    let victims = wait_for("two victims", || {
        let leaving: Vec<_> = api
            .pods()?
            .into_iter()
            .filter(|pod| pod["metadata"]["deletionTimestamp"].is_string())
            .collect();
        Ok((leaving.len() == 2).then_some(leaving))
    })?;
    wait_until("the nomination", || Ok(api.pod("urgent")?["status"]["nominatedNodeName"] == "a"))?;
    // The ReplicaSet's replacements are waiting for the first CPU that comes free.
    wait_until("the replacements", || Ok(api.pods()?.len() == 5))?;
    for victim in victims {
        let name = victim["metadata"]["name"].as_str().unwrap();
        assert!(victim["status"]["conditions"].to_string().contains("PreemptionByScheduler"));
        assert_eq!(victim["metadata"]["deletionGracePeriodSeconds"], 30);
        assert_eq!(api.event(name, "Preempted")?["related"]["uid"], urgent["metadata"]["uid"]);
        api.delete(&pod_path(name))?;
    }
    assert_eq!(api.node_of("urgent")?, "a");
    assert_eq!((bound_count(api)?, api.events("Preempted")?.len()), (1, 2));
    Ok(())
}

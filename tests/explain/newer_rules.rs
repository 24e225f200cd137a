//! The hard rules of Kubernetes 1.35 to 1.37, as their source has them.

use objects::object;

use super::*;

#[test]
fn a_toleration_can_compare_whole_numbers() {
    let tainted = |value: &str| {
        let taints = json!([{"key": "sla", "value": value, "effect": "NoSchedule"}]);
        node(&format!("n{value}")).with_spec(json!({"taints": taints}))
    };
    for (operator, fitting) in [("Gt", "n1000"), ("Lt", "n90")] {
        let tolerations = json!([{"key": "sla", "operator": operator, "value": "950"}]);
        let mut objects = Vec::from(["90", "950", "1000", "0999", "high"].map(tainted));
        objects.push(service().with_spec(json!({"tolerations": tolerations})));
        assert_eq!(explain(&objects).nodes("feasible"), [fitting]);
    }
}

#[test]
fn a_driver_can_keep_its_volumes_off_nodes_that_lack_it() {
    let storage = |kind, name, spec| object("storage.k8s.io/v1", kind, name, json!({"spec": spec}));
    let csi_node = |name, driver| storage("CSINode", name, json!({"drivers": [{"name": driver}]}));
    let claim = json!({"spec": {"volumeName": "disk"}, "status": {"phase": "Bound"}});
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]);
    let answer = |is_required: bool| {
        explain(&[
            node("has-it"),
            node("has-another"),
            node("has-none"),
            csi_node("has-it", "disks"),
            csi_node("has-another", "files"),
            storage("CSIDriver", "disks", json!({"preventPodSchedulingIfMissing": is_required})),
            object("v1", "PersistentVolume", "disk", json!({}))
                .with_spec(json!({"csi": {"driver": "disks", "volumeHandle": "1"}})),
            object("v1", "PersistentVolumeClaim", "default/data", claim.clone())
                .annotated("pv.kubernetes.io/bind-completed", "yes"),
            service().with_spec(json!({"volumes": volumes})),
        ])
    };
    assert_eq!(answer(false).nodes("feasible").len(), 3);
    assert_eq!(answer(true).nodes("feasible"), ["has-it"]);
    let reason = "disks CSI driver is not installed on the node";
    assert_eq!(answer(true).node("has-none")["reasons"], json!([reason]));
}

#[test]
fn a_pod_holds_what_its_status_says_of_the_whole_of_it() {
    let chosen = |status: Value| {
        let spec = json!({"resources": {"requests": {"cpu": "1"}}});
        let resident = on("a", service().with_spec(spec)).with(json!({"status": status}));
        explain(&[node("a"), resident, service()]).chosen().to_owned()
    };
    assert_eq!(chosen(json!({"resources": {"requests": {"cpu": "1"}}})), "a");
    assert_eq!(chosen(json!({"resources": {"requests": {"cpu": "8"}}})), "nowhere");
    assert_eq!(chosen(json!({"resources": {}, "allocatedResources": {"cpu": "8"}})), "nowhere");
    assert_eq!(chosen(json!({"nodeAllocatableResourceClaimStatuses": [{}]})), "nowhere");
}

#[test]
fn a_pod_with_a_rule_that_is_not_checked_stays_pending_and_says_which() {
    let container = |fields| json!({"initContainers": [json!({"name": "first"}).with(fields)]});
    let restart = |action| container(json!({"restartPolicyRules": [{"action": action}]}));
    let mount = |options| container(json!({"volumeMounts": [{"bindMountOptions": options}]}));
    // A manifest may have only the fields of 1.37.
    let stored =
        json!({"metadata": {"uid": "1", "resourceVersion": "1", "creationTimestamp": NOON}});
    let answer = |spec| explain(&[node("a"), service().with_spec(spec).with(stored.clone())]);
    for (spec, name) in [
        (json!({"schedulingGroup": {"podGroupName": "g"}}), "spec.schedulingGroup"),
        (json!({"workloadRef": {"name": "w", "podGroup": "g"}}), "pod groups"),
        (restart("RestartAllContainers"), "RestartAllContainers"),
        (mount(json!(["noexec"])), "bindMountOptions"),
        (json!({"hostNetwork": true, "hostUsers": false}), "hostUsers"),
    ] {
        let answer = answer(spec);
        assert!(answer.chosen() == "nowhere" && answer.message().contains(name), "{answer:?}");
    }
    let others = [json!({"hostNetwork": true}), json!({"hostUsers": false})];
    for spec in others.into_iter().chain([restart("Restart"), mount(json!([]))]) {
        assert_eq!(answer(spec).chosen(), "a");
    }
}

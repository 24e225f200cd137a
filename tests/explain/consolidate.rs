//! Which nodes `lsmos consolidate` would empty, and what keeps the others.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::*;

fn plan_with(objects: &[Value], options: &[&str]) -> Value {
    let arguments = [&["consolidate", "--cluster=file", "-o=json"], options].concat();
    let file = String::from_iter(objects.iter().map(|object| format!("{object}\n")));
    serde_json::from_str(&lsmos(&[("file", file.as_bytes())], &arguments).unwrap()).unwrap()
}

fn replica(name: &str, cpu: &str, node: &str) -> Value {
    let pod = objects::pod(name, cpu, "1Gi").owned_by("ReplicaSet", name).labelled("app", name);
    pod.with_spec(json!({"nodeName": node}))
}

fn budget(name: &str, selector: Value, allowed: i32) -> Value {
    let fields = json!({"spec": {"selector": selector}, "status": {"disruptionsAllowed": allowed}});
    objects::object("policy/v1", "PodDisruptionBudget", name, fields)
}

/// Why the node `a` stays, when its one pod is `web` and the node `own` has room.
fn why_kept(change_node: impl Fn(Value) -> Value, web: Value, others: &[Value]) -> Option<String> {
    let objects = [&[change_node(paid("a", "1")), node("own"), web], others].concat();
    plan_with(&objects, &[])["kept"][0]["reason"].as_str().map(String::from)
}

#[test]
fn it_prints_the_nodes_the_moves_and_the_saving() {
    let agent = replica("agent", "1", "b").owned_by("DaemonSet", "agent");
    let nodes = [
        paid("a", "1"),
        paid("b", "2"),
        paid("idle", "0.5"),
        node("own").with_spec(json!({"unschedulable": true})),
    ];
    let objects =
        [&nodes[..], &[replica("db", "5", "a"), replica("web", "2", "b"), agent]].concat();
    let plan = plan_with(&objects, &[]);
    assert_eq!(plan["nodes"], json!(["a", "b"]));
    assert_eq!(
        plan["moves"],
        json!([
            {"pod": "default/db", "from": "a", "to": "idle"},
            {"pod": "default/web", "from": "b", "to": "idle"},
        ])
    );
    assert_eq!(plan["monthlySaving"], 3.0 * 730.0);
    assert_eq!(plan_with(&objects, &["--max-nodes=1"])["moves"].as_array().unwrap().len(), 1);

    let table = lsmos(
        &[("file", json!(objects).to_string().as_bytes())],
        &["consolidate", "--cluster=file"],
    );
    assert!(table.unwrap().starts_with(
        "2 of 3 paid nodes could be emptied by moving 2 pods, which saves 2,190 a month."
    ));
}

#[test]
fn some_pods_are_never_evicted() {
    let web = || replica("web", "1", "a");
    let with_volume = |volume| web().with_spec(json!({"volumes": [volume]}));
    let scratch = || with_volume(json!({"name": "tmp", "emptyDir": {}}));
    let in_gang = web().annotated("lsmos.io/group", "g").annotated("lsmos.io/group-size", "1");
    for (pod, why) in [
        (web().annotated("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"), "is marked"),
        (web().annotated("karpenter.sh/do-not-disrupt", "true"), "is marked"),
        (web().annotated("karpenter.sh/do-not-disrupt", "30m"), "is marked"),
        (objects::pod("web", "1", "1Gi").with_spec(json!({"nodeName": "a"})), "has no ReplicaSet"),
        (
            web().owned_by("Job", "j").with_spec(json!({"restartPolicy": "Never"})),
            "is a running job",
        ),
        (in_gang, "is in a gang"),
        (web().with_spec(json!({"schedulerName": "default-scheduler"})), "belongs to another"),
        (scratch(), "has local data"),
        (with_volume(json!({"name": "logs", "hostPath": {"path": "/logs"}})), "has local data"),
    ] {
        let reason = why_kept(|node| node, pod, &[]).unwrap_or_default();
        assert!(reason.starts_with(&format!("default/web {why}")), "{why}: {reason}");
    }
    for pod in [
        with_volume(json!({"name": "socket", "emptyDir": {"medium": "Memory"}})),
        scratch()
            .annotated("cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes", "cache,tmp"),
    ] {
        assert_eq!(why_kept(|node| node, pod, &[]), None);
    }
}

#[test]
fn a_budget_must_allow_an_eviction() {
    let why = |budgets: &[Value]| why_kept(|node| node, replica("web", "1", "a"), budgets);
    let web = || json!({"matchLabels": {"app": "web"}});
    assert_eq!(why(&[budget("one", web(), 1), budget("none", Value::Null, 0)]), None);
    assert!(why(&[budget("one", web(), 0)]).unwrap().contains("allows no eviction"));
    assert!(why(&[budget("all", json!({}), 0)]).unwrap().contains("allows no eviction"));
    assert!(why(&[budget("one", web(), 1), budget("two", web(), 1)]).unwrap().contains("several"));
}

#[test]
fn some_nodes_are_left_alone() {
    let karpenters = |node: Value| node.labelled("karpenter.sh/nodepool", "default");
    let changes: [(&dyn Fn(Value) -> Value, _); 4] = [
        (&karpenters, "Karpenter's"),
        (
            &|node| node.annotated("cluster-autoscaler.kubernetes.io/scale-down-disabled", "true"),
            "marked",
        ),
        (&|node| node.with_spec(json!({"unschedulable": true})), "cordoned"),
        (&|node| node.labelled("node-role.kubernetes.io/control-plane", ""), "control plane"),
    ];
    for (change, why) in changes {
        assert!(why_kept(change, replica("web", "1", "a"), &[]).unwrap().contains(why));
    }
    let objects = [karpenters(paid("a", "1")), node("own"), replica("web", "1", "a")];
    assert_eq!(plan_with(&objects, &["--include-karpenter"])["nodes"], json!(["a"]));
}

#[test]
fn a_move_keeps_every_rule_and_leaves_the_pod_no_worse_off() {
    let web = || replica("web", "1", "a");
    let apart = json!({"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": "kubernetes.io/hostname"});
    let apart =
        json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}});
    let own = || node("own");
    for (pod, other) in [
        (web().with_spec(json!({"nodeSelector": {"kubernetes.io/hostname": "a"}})), own()),
        (web().with_spec(json!({"affinity": apart})), replica("db", "1", "own")),
        (web(), own().with_spec(json!({"taints": [{"key": "k", "effect": "NoSchedule"}]}))),
        (web(), own().labelled("karpenter.sh/capacity-type", "spot")),
        (web(), own().annotated("lsmos.io/available-until", "2020-01-01")),
        (
            web().with_spec(json!({"tolerations": [{"operator": "Exists"}]})),
            own().with_spec(json!({"unschedulable": true})),
        ),
        (web(), paid("own", "5").labelled("karpenter.sh/nodepool", "idle")),
        (web(), objects::pod("pending", "8", "1Gi")),
    ] {
        let reason = why_kept(|node| node, pod, std::slice::from_ref(&other));
        assert_eq!(reason.as_deref(), Some("no node that stays would take default/web"), "{other}");
    }
    let metered = paid("own", "99").annotated("lsmos.io/billing", "use");
    assert!(why_kept(|node| node, web(), &[metered]).unwrap().contains("cost more"));
}

#[test]
fn a_pod_moves_to_no_node_that_ends_sooner_than_its_own() {
    let ending = |node: Value, time| node.annotated("lsmos.io/available-until", time);
    let why = |time| {
        why_kept(
            |node| ending(node, "2020-01-02"),
            replica("web", "1", "a"),
            &[ending(node("own"), time)],
        )
    };
    assert_eq!([why("2020-01-01").is_some(), why("2020-01-03").is_some()], [true, false]);
}

#[test]
fn a_ready_replica_stays_while_its_sibling_is_down_unless_a_budget_can_spare_it() {
    let ready = json!({"status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    let why = |others: &[Value]| {
        why_kept(|node| node, replica("web", "1", "a").with(ready.clone()), others)
    };
    let sibling = replica("sibling", "1", "own").owned_by("ReplicaSet", "web");
    assert!(why(std::slice::from_ref(&sibling)).unwrap().contains("not ready"));
    assert_eq!(why(&[sibling, budget("all", json!({}), 1)]), None);
}

#[test]
fn a_claim_may_tie_a_pod_to_its_node() {
    let mounting = |name| {
        replica(name, "1", "a").with_spec(
            json!({"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}]}),
        )
    };
    let why = |source: Value, others: &[Value]| {
        let claim = json!({"spec": {"volumeName": "v", "accessModes": ["ReadWriteOnce"]}});
        let claim = objects::object("v1", "PersistentVolumeClaim", "c", claim)
            .annotated("pv.kubernetes.io/bind-completed", "yes");
        let volume = objects::object("v1", "PersistentVolume", "v", json!({"spec": source}));
        why_kept(|node| node, mounting("db"), &[&[claim, volume], others].concat())
    };
    let disk = || json!({"csi": {"driver": "d", "volumeHandle": "h"}});
    assert_eq!(why(disk(), &[]), None);
    assert!(why(disk(), &[mounting("backup")]).unwrap().contains("ReadWriteOnce"));
    assert!(why(json!({"hostPath": {"path": "/data"}}), &[]).unwrap().contains("local data"));
}

#[test]
fn the_dearest_node_goes_if_only_one_can() {
    let large = objects::node("large", "64", "256Gi").annotated("lsmos.io/hourly-price", "2.4");
    assert_eq!(
        plan_with(&[paid("a", "0.38"), large, replica("web", "1", "a")], &[])["nodes"],
        json!(["large"])
    );
    let objects = [
        paid("a", "0.1"),
        paid("b", "3"),
        node("own"),
        replica("db", "4", "a"),
        replica("web", "1", "b"),
    ];
    assert_eq!(plan_with(&objects, &["--max-nodes=1"])["nodes"], json!(["b"]));
}

#[test]
fn a_random_plan_moves_each_pod_once_overfills_nothing_and_nears_the_lower_bound() {
    for seed in 0..3 {
        let (mut rng, mut objects, mut pods) = (Rng::with_seed(seed), Vec::new(), BTreeMap::new());
        for node in (0..100).map(|nth| format!("n{nth}")) {
            objects.push(paid(&node, "1"));
            for nth in 0..rng.u32(2..8) {
                let (name, size) = (format!("{node}-{nth}"), rng.u32(1..=11) * 100);
                objects.push(replica(&name, &format!("{size}m"), &node));
                pods.insert(format!("default/{name}"), (json!(node), size));
            }
        }
        let plan = plan_with(&objects, &[]);
        for step in plan["moves"].as_array().unwrap() {
            let (node, _) = pods.get_mut(step["pod"].as_str().unwrap()).unwrap();
            assert_eq!(std::mem::replace(node, step["to"].clone()), step["from"]);
        }
        let (released, mut loads) = (plan["nodes"].as_array().unwrap(), BTreeMap::<_, u32>::new());
        for (node, size) in pods.values() {
            assert!(!released.contains(node));
            *loads.entry(node.to_string()).or_default() += size;
        }
        assert!(loads.values().all(|&load| load <= 8000));
        let bound = loads.values().sum::<u32>().div_ceil(8000);
        assert!((100 - released.len()) as f64 <= f64::from(bound) * 1.05, "seed {seed}");
    }
}

#[test]
fn the_manual_shows_what_its_example_prints() {
    let example = include_bytes!("../../manifests/examples/shrunk.yaml");
    let table = lsmos(&[("file", example)], &["consolidate", "--cluster=file"]).unwrap();
    assert!(include_str!("../../docs/consolidate.md").contains(&table), "{table}");
}

#[test]
fn a_stream_of_json_may_break_anywhere_in_the_reader() {
    // One of these ends an object exactly where a buffer of 64 KiB does.
    let length = paid("a", "1").annotated("padding", "").to_string().len();
    for padding in (1 << 16) - length - 2..=(1 << 16) - length {
        let objects = [
            paid("a", "1").annotated("padding", &"x".repeat(padding)),
            paid("b", "1"),
            paid("c", "1"),
        ];
        assert_eq!(plan_with(&objects, &[])["paidNodes"], 3);
    }
}

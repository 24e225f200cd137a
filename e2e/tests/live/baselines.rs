//! A replay's baselines against the real kube-scheduler, on random pods placed one at a time.

use fastrand::Rng;
use jiff::Timestamp;
use lsmos::engine::{Change, Engine};
use lsmos::k8s::{convert, wire};
use lsmos::model::{Baseline, Pod};
use lsmos_e2e::objects::workload;

use super::*;

const ZONE: &str = "topology.kubernetes.io/zone";
const HOST: &str = "kubernetes.io/hostname";
const APPS: [&str; 3] = ["web", "api", "cache"];
const PODS: usize = 150;

fn random_node(rng: &mut Rng, nth: usize) -> Value {
    let node =
        node(&format!("n{nth}"), &rng.u32(8..33).to_string(), &format!("{}Gi", rng.u32(16..129)));
    let taints = ["a", "b"].into_iter().filter(|_| rng.u32(..5) == 0);
    let taints =
        Vec::from_iter(taints.map(|key| json!({"key": key, "effect": "PreferNoSchedule"})));
    let node =
        node.with_spec(json!({"taints": taints})).labelled("disk", ["ssd", "hdd"][rng.usize(..2)]);
    if nth % 7 == 6 { node } else { node.labelled(ZONE, ["a", "b", "c"][nth % 3]) }
}

fn random_pod(rng: &mut Rng, nth: usize) -> Value {
    let (cpu, memory) = (format!("{}m", rng.u32(..8) * 250), format!("{}Mi", rng.u32(..8) * 700));
    let mut pod = pod(&format!("p{nth}"), &cpu, &memory);
    let (app, key) = (APPS[rng.usize(..3)], [ZONE, HOST][rng.usize(..2)]);
    let peers = json!({"matchLabels": {"team": app}});
    let preferred = |side: &str, term: Value| json!({"affinity": {side: {"preferredDuringSchedulingIgnoredDuringExecution": [term]}}});
    let near = json!({"weight": rng.u32(1..101), "podAffinityTerm": {"topologyKey": key, "labelSelector": peers}});
    let ssd = json!({"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]});
    let spread = json!({"topologyKey": key, "maxSkew": rng.u32(1..4), "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": peers});
    match rng.u32(..14) {
        0 => pod.with_spec(preferred("podAffinity", near)),
        1 => pod.with_spec(preferred("podAntiAffinity", near)),
        2 => pod.with_spec(preferred(
            "nodeAffinity",
            json!({"weight": rng.u32(1..101), "preference": ssd}),
        )),
        3 | 4 => {
            pod.with_spec(json!({"topologySpreadConstraints": [spread]})).labelled("team", app)
        }
        5 => pod.with_spec(json!({"tolerations": [{"key": "a", "operator": "Exists"}]})),
        6 => {
            pod["spec"]["containers"][0]["resources"].take();
            pod
        }
        7..=9 => pod.labelled("app", app).owned_by("ReplicaSet", app),
        10 => pod.labelled("team", app),
        _ => pod,
    }
}

fn agrees(baseline: Baseline, profile: Value) -> Result<()> {
    let mut rng = Rng::with_seed(baseline as u64);
    let sets = APPS.map(|app| workload("ReplicaSet", app, pod(app, "1", "1"), json!({})));
    let plane =
        cluster(&Vec::from_iter((0..14).map(|nth| random_node(&mut rng, nth)).chain(sets)))?;
    let (api, now, mut engine) = (&plane.api, Timestamp::now(), Engine::new("lsmos"));
    for node in api.list("/api/v1/nodes")? {
        engine.apply(now, Change::Node(convert::node(wire::decode("", &node)?).value));
    }
    let _oracle = plane.start_kube_scheduler(
        json!({"profiles": [profile.with(json!({"schedulerName": "lsmos"}))]}),
    )?;

    let mut without_ties = 0;
    for nth in 0..PODS {
        let created = api.create(&random_pod(&mut rng, nth))?;
        let (pod, node) =
            (convert::pod(wire::decode("", &created)?).value, api.node_of(&format!("p{nth}"))?);
        let favourites = engine.favourites(&pod, baseline);
        assert!(
            favourites.contains(&(&node).into()),
            "it chose {node}, not one of {favourites:?}, for {created}"
        );
        without_ties += usize::from(favourites.len() == 1);
        engine.apply(now, Change::Pod(Pod { node: Some(node.into()), ..pod }));
    }
    assert!(without_ties > PODS / 2, "only {without_ties} choices were free of ties");
    Ok(())
}

#[test]
fn least_allocated_chooses_as_the_default_profile_does() -> Result<()> {
    agrees(Baseline::LeastAllocated, json!({}))
}

#[test]
fn most_allocated_chooses_as_the_packing_profile_does() -> Result<()> {
    let profile = json!({
        "plugins": {"multiPoint": {"disabled": [{"name": "NodeResourcesBalancedAllocation"}]}},
        "pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}],
    });
    agrees(Baseline::MostAllocated, profile)
}

//! Which nodes a Fleet's autoscaler adds and removes.

use super::*;

fn nodes_used(outcome: &Outcome) -> Vec<(&str, &str)> {
    outcome.of("lsmos").into_iter().map(|row| (&row.node[5..], &*row.pool)).collect()
}

#[test]
fn it_adds_the_cheapest_node_that_the_pod_could_go_to() {
    let pools = [
        pool("large", 16, 4.0),
        with(pool("tainted", 16, 0.5), json!({"taints": [{"key": "own", "effect": "NoSchedule"}]})),
        with(pool("small", 4, 1.0), json!({"max": 1, "overhead": {"cpu": "500m"}})),
        with(pool("fast", 16, 9.0), json!({"labels": {"disk": "ssd"}})),
    ];
    let trace = "name,submitted,duration,cpu,node selector\na,0,1h,3\nb,1,1h,15\nc,2,1h,3\nd,3,1h,1,disk=ssd\ne,9000,1h,4\n";
    let outcome = simulate(trace, &fleet(json!({}), &pools), &[]);
    let pools: Vec<_> = nodes_used(&outcome).into_iter().map(|(_, pool)| pool).collect();
    assert_eq!(pools, ["small", "large", "large", "fast", "large"]);
}

#[test]
fn pods_share_a_node_that_is_booting_but_prefer_one_that_is_ready() {
    let cluster = fleet(json!({"bootTime": "100s"}), &[with(pool("p", 8, 1.0), json!({"min": 1}))]);
    let outcome =
        simulate(&format!("{HEADER}a,0,1h,7\nb,0,1h,4\nc,30,1h,3\nd,40,1h,1\n"), &cluster, &[]);
    for policy in ["lsmos", "least-allocated", "most-allocated"] {
        assert_eq!(
            Vec::from_iter(outcome.of(policy).iter().map(|row| row.started)),
            [0.0, 100.0, 100.0, 40.0]
        );
        assert_eq!(outcome.measure(policy, "peakNodes"), 2.0);
    }
}

#[test]
fn an_idle_node_goes_unless_it_is_the_least_and_its_name_is_not_used_again() {
    let trace = format!("{HEADER}a,0,60,8\nb,650,60,8\nc,1400,60,8\n");
    let outcome = simulate(&trace, &on_demand(), &[]);
    assert_eq!(
        nodes_used(&outcome).iter().map(|it| it.0).collect::<Vec<_>>(),
        ["000001", "000001", "000002"]
    );
    let outcome =
        simulate(&trace, &fleet(json!({}), &[with(pool("p", 8, 1.0), json!({"min": 1}))]), &[]);
    assert_eq!(nodes_used(&outcome), [("000001", "p"); 3]);
    assert_near(outcome.measure("lsmos", "bill"), 1460.0 / 3600.0);
}

#[test]
fn a_node_under_the_share_is_drained_once_its_services_fit_elsewhere() {
    let trace = format!("{HEADER}stays,0,,5\nblocker,0,1h,3\nmoves,1,,2\nlast,9000,1,0.1\n");
    let draining = fleet(json!({"scaleDownBelow": "50%"}), &[pool("p", 8, 1.0)]);
    let outcome = simulate(&trace, &draining, &[]);
    let stints = outcome.of("lsmos").into_iter().filter(|row| row.pod == "default/moves");
    assert_eq!(
        Vec::from_iter(stints.map(|row| (&row.node[10..], row.started))),
        [("2", 1.0), ("1", 3660.0)]
    );
    assert_eq!(["moves", "lost"].map(|it| outcome.measure("lsmos", it)), [1.0, 0.0]);

    assert_eq!(simulate(&trace, &on_demand(), &[]).measure("lsmos", "moves"), 0.0);
    let as_job = trace.replace("moves,1,,2", "moves,1,2h,2");
    assert_eq!(simulate(&as_job, &draining, &[]).measure("lsmos", "moves"), 0.0);
}

#[test]
fn replicas_that_must_spread_get_one_node_in_each_zone() {
    let zone = "topology.kubernetes.io/zone";
    let pools =
        ["a", "b", "c"].map(|name| with(pool(name, 8, 1.0), json!({"labels": {zone: name}})));
    let labels = json!({"app": "web"});
    let spread = json!({"topologyKey": zone, "maxSkew": 1, "minDomains": 3, "labelSelector": {"matchLabels": labels}});
    let spec = json!({"containers": [{"resources": {"requests": {"cpu": 1}}}], "topologySpreadConstraints": [spread]});
    let spec = json!({"replicas": 12, "template": {"metadata": {"labels": labels}, "spec": spec}});
    let web = json!({"kind": "Deployment", "metadata": {"name": "web"}, "spec": spec});
    let outcome = simulate(&web.to_string(), &fleet(json!({"bootTime": "2m"}), &pools), &[]);
    assert_eq!(
        ["peakNodes", "unplaced", "p99WaitSeconds"].map(|it| outcome.measure("lsmos", it)),
        [3.0, 0.0, 120.0]
    );
}

#[test]
fn a_mistake_in_a_fleet_is_named() {
    let sound = pool("p", 8, 1.0);
    let cases = [
        (fleet(json!({"idleTimout": "1m"}), &[]), "autoscaler.idleTimout: unknown field"),
        (
            fleet(json!({"bootTime": "soon"}), std::slice::from_ref(&sound)),
            "autoscaler.bootTime: \"soon\" is not a duration",
        ),
        (fleet(json!({}), &[sound.clone(), sound.clone()]), "pools[1].name: \"p\" is used twice"),
        (
            fleet(json!({}), &[with(sound.clone(), json!({"min": 3, "max": 2}))]),
            "pools[0].min: expected 2 or less",
        ),
        (
            fleet(json!({}), &[with(sound.clone(), json!({"allocatable": {"CPU": 1}}))]),
            "allocatable.CPU: not a resource",
        ),
        (
            fleet(json!({}), &[with(sound.clone(), json!({"annotations": {"lsmos.io/price": 1}}))]),
            "lsmos.io/price: expected one of",
        ),
        (
            fleet(json!({}), &[pool("p", 8, -1.0)]),
            "pools[0].annotations.lsmos.io/hourly-price: \"-1\" is not a price",
        ),
    ];
    for (cluster, expected) in cases {
        let (trace, cluster) = (format!("{HEADER}a,0,1,1"), cluster.to_string());
        let error =
            simulate_files(&[("trace", trace.as_bytes()), ("cluster", cluster.as_bytes())], &[])
                .unwrap_err();
        assert!(
            error.starts_with("lsmos: cluster: document 1: ") && error.contains(expected),
            "{error}"
        );
    }
}

#[test]
fn replicas_that_waited_for_a_peer_get_their_nodes_together() {
    let zone = "topology.kubernetes.io/zone";
    let pools = [with(pool("p", 8, 1.0), json!({"min": 1, "labels": {zone: "a"}}))];
    let deployment = |name: &str, replicas: u32, cpu: u32, minute: u32, affinity: Value| {
        let spec = json!({"containers": [{"resources": {"requests": {"cpu": cpu}}}], "affinity": affinity});
        let template = json!({"metadata": {"labels": {"app": name}}, "spec": spec});
        let metadata =
            json!({"name": name, "creationTimestamp": format!("2027-03-01T00:0{minute}:00Z")});
        json!({"kind": "Deployment", "metadata": metadata, "spec": {"replicas": replicas, "template": template}})
    };
    let term = json!({"topologyKey": zone, "labelSelector": {"matchLabels": {"app": "db"}}});
    let near_db =
        json!({"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
    // The only node turns them down for lack of room, so it is a new one that shows what they wait for.
    let items = [
        deployment("filler", 1, 7, 0, json!({})),
        deployment("web", 6, 4, 0, near_db),
        deployment("db", 1, 1, 1, json!({})),
    ];
    let outcome = simulate(
        &json!({"kind": "List", "items": items}).to_string(),
        &fleet(json!({"bootTime": "2m"}), &pools),
        &[],
    );
    let starts = outcome
        .stints()
        .into_iter()
        .filter(|(name, ..)| name.starts_with("web"))
        .map(|(.., times)| times[1]);
    assert_eq!(Vec::from_iter(starts), [180.0; 6]);
}

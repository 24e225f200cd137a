//! Measures, against figures worked out by hand.

use super::*;

#[test]
fn a_node_is_paid_for_from_its_boot_to_its_idle_timeout() {
    let cluster = fleet(json!({"bootTime": "6m", "idleTimeout": "12m"}), &[pool("p", 8, 2.0)]);
    let outcome = simulate(&format!("{HEADER}a,0,1h,2\nb,1800,1h,2\n"), &cluster, &[]);
    let expected = [
        ("bill", 2.0 * 1.7),
        ("lowerBound", 2.0 * 1.4),
        ("nodeHours", 1.7),
        ("meanWaitSeconds", 180.0),
        ("p99WaitSeconds", 360.0),
        ("makespanSeconds", 5400.0),
        ("throughputPerHour", 2.0 / 1.5),
    ];
    expected
        .into_iter()
        .for_each(|(name, value)| assert_near(outcome.measure("lsmos", name), value));
    assert_near(outcome.run("lsmos")["utilisation"]["cpu"].as_f64().unwrap(), 4.0 / (8.0 * 1.7));
}

#[test]
fn lsmos_fills_prepaid_nodes_where_packing_keeps_a_paid_one_alive() {
    let prepaid = json!({"min": 1, "max": 1, "annotations": {"lsmos.io/billing": "prepaid"}});
    let cluster = fleet(json!({}), &[with(pool("owned", 8, 0.0), prepaid), pool("rented", 8, 1.0)]);
    let outcome =
        simulate(&format!("{HEADER}full,0,10m,8\nspill,60,20m,4\nlong,900,10h,2\n"), &cluster, &[]);
    assert_eq!(outcome.pod("long").pool, "owned");
    assert_near(outcome.measure("lsmos", "bill"), 0.5);
    assert_near(outcome.measure("most-allocated", "bill"), 10.0 + 24.0 / 60.0);
    assert_near(outcome.measure("lsmos", "lowerBound"), 9.0 / 60.0);
    assert_eq!(outcome.json["verdict"], "95% cheaper than most-allocated, same waits");
}

#[test]
fn a_tariff_follows_the_wall_clock_and_use_is_billed_by_share() {
    let rule = json!({"billing": "use", "timeZone": "Asia/Tokyo", "tariff": [{"from": "22:00", "to": "06:00", "factor": 0.5}]});
    let (trace, policy) =
        (format!("{HEADER}a,0,3h,2\n"), json!({"spec": {"prices": [rule]}}).to_string());
    let cluster = on_demand().to_string();
    let files = [
        ("trace", trace.as_bytes()),
        ("cluster", cluster.as_bytes()),
        ("policy", policy.as_bytes()),
    ];
    let outcome =
        simulate_files(&files, &["--policy=policy", "--start=2027-03-01T20:30+09:00"]).unwrap();
    for policy in ["lsmos", "most-allocated"] {
        assert_near(outcome.measure(policy, "bill"), 0.25 * (1.5 + 1.5 * 0.5));
    }
    let usage = &outcome.run("lsmos")["usage"][0];
    assert_eq!(usage["timeZone"], "Asia/Tokyo");
    assert_eq!(usage["cpuHoursByLocalHour"].as_array().unwrap()[19..], [0.0, 1.0, 2.0, 2.0, 1.0]);
}

#[test]
fn on_fixed_nodes_pods_queue_and_there_is_nothing_to_save() {
    let metadata = json!({"name": "only", "annotations": {"lsmos.io/hourly-price": "3"}});
    let node = json!({"kind": "Node", "metadata": metadata, "status": {"allocatable": {"cpu": 4, "pods": 9}}});
    let outcome = simulate(&format!("{HEADER}a,0,1h,4\nb,0,1h,4\nhuge,0,1h,5\n"), &node, &[]);
    assert_eq!(
        outcome.stints(),
        [("a", 4000, [0.0, 0.0, 3600.0]), ("b", 4000, [0.0, 3600.0, 7200.0])]
    );
    assert_eq!(
        ["bill", "lowerBound", "unplaced"].map(|it| outcome.measure("lsmos", it)),
        [6.0, 6.0, 1.0]
    );
    assert!(
        outcome.json["verdict"]
            .as_str()
            .unwrap()
            .starts_with("Nothing to save: a fixed set of nodes")
    );
    assert!(outcome.notes().contains("default/huge, 0/1 nodes are available: 1 Insufficient cpu"));
}

#[test]
fn a_preempted_job_starts_over() {
    let cluster = fleet(json!({}), &[with(pool("p", 4, 1.0), json!({"max": 1}))]);
    let outcome = simulate(
        "name,submitted,duration,cpu,priority\nlow,0,100,4,0\nhigh,30,50,4,9\n",
        &cluster,
        &[],
    );
    let expected = [
        ("low", 4000, [0.0, 0.0, 30.0]),
        ("high", 4000, [30.0, 30.0, 80.0]),
        ("low", 4000, [30.0, 80.0, 180.0]),
    ];
    assert_eq!(outcome.stints(), expected);
    assert_eq!(
        ["preemptions", "meanWaitSeconds"].map(|it| outcome.measure("lsmos", it)),
        [1.0, 25.0]
    );
}

#[test]
fn each_rival_places_in_its_own_way() {
    let cluster = fleet(json!({}), &[with(pool("p", 8, 1.0), json!({"min": 3, "max": 3}))]);
    let trace = format!("{HEADER}a,0,10,7\nb,1,99,3\nc,2,99,6\nprobe,20,10,1\n");
    let (cluster, spreads) =
        (cluster.to_string(), json!({"spec": {"objectives": [{"name": "cpuLoad"}]}}).to_string());
    let files = [
        ("trace", trace.as_bytes()),
        ("cluster", cluster.as_bytes()),
        ("spreads", spreads.as_bytes()),
    ];
    let outcome = simulate_files(
        &files,
        &["--compare=First-Fit,most-allocated,least-allocated,headroom,spreads"],
    )
    .unwrap();
    let probes = outcome.placements.iter().filter(|row| row.pod == "default/probe");
    let nodes: Vec<_> = probes.map(|row| format!("{} {}", row.policy, &row.node[10..])).collect();
    assert_eq!(
        nodes,
        [
            "lsmos 3",
            "first-fit 1",
            "most-allocated 3",
            "least-allocated 1",
            "headroom 1",
            "spreads 1"
        ]
    );
    assert!(
        simulate_files(&files, &["--compare=best"])
            .unwrap_err()
            .contains("\"best\" is not least-allocated")
    );
}

#[test]
fn only_the_named_namespaces_move_to_lsmos() {
    let cluster = fleet(json!({}), &[with(pool("p", 8, 1.0), json!({"min": 4, "max": 4}))]);
    let trace =
        "name,namespace,submitted,duration,cpu,count\nold,stays,0,1h,1,2\nnew,moves,1,1h,1,2\n";
    let outcome = simulate(trace, &cluster, &["--namespaces=moves"]);
    let nodes: Vec<_> = outcome.of("lsmos").iter().map(|row| &row.node[10..]).collect();
    assert_eq!(nodes, ["1", "2", "1", "1"]);
    assert_eq!(outcome.json["rival"], "least-allocated");
    let error =
        simulate_files(&[("trace", trace.as_bytes())], &["--namespaces=mvoes"]).unwrap_err();
    assert!(error.contains("no pod in \"mvoes\""), "{error}");
}

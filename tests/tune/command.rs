//! `lsmos tune`.

use super::*;

const WEEK: [Phase; 1] = [(7 * DAY, [600, 14_400])];

#[test]
fn from_a_wasteful_policy_it_finds_a_cheaper_one_and_keeps_all_else_that_it_says() {
    let kept = json!({
        "disabledGuards": ["spot"],
        "bootTime": "90s",
        "prices": [{"match": {"odd: label": "- yes"}, "hourly": 0.25}],
        "adaptive": {"mode": "off"},
    });
    let mut spec = kept.clone();
    spec["preset"] = "headroom".into();
    let folder = folder(&trace(&WEEK, 100.0, 0), &fleet(0, 99), spec);
    let (policy, said) = folder.tune(&["--report=page.html"]);
    assert!(
        said.contains("The tuned policy has its bill") && said.contains("small, long"),
        "{said}"
    );
    assert_eq!(parsed(&policy)["metadata"]["name"], "ours");
    kept.as_object()
        .unwrap()
        .iter()
        .for_each(|(field, value)| assert_eq!(&parsed(&policy)["spec"][field], value));
    assert_eq!(folder.tune(&[]).0, policy);
    let page = std::fs::read_to_string(folder.0.path().join("page.html")).unwrap();
    assert!(page.contains("Bill against wait") && page.contains("small, long"));

    folder.write("tuned", &policy);
    folder.write("trace", &trace(&WEEK, 100.0, 1));
    let bills = figures(&folder.runs("tuned,cost"), "bill");
    assert!(bills[1] < bills[0] * 0.9 && bills[1] < bills[2] * 1.02, "{bills:?}");
}

#[test]
fn for_shorter_waits_it_has_long_jobs_yield() {
    let folder = folder(&trace(&[(30 * DAY, [600, 14_400])], 27.0, 0), &fleet(2, 2), json!({}));
    let (policy, said) = folder.tune(&["--goal=WAIT"]);
    assert!(said.contains("The tuned policy has its mean wait"), "{said}");
    folder.write("tuned", &policy);
    let waits = figures(&folder.runs("tuned"), "meanWaitSeconds");
    assert!(waits[1] < waits[0] * 0.7, "{waits:?}");
}

#[test]
fn if_nothing_is_clearly_better_it_says_so_and_prints_the_starting_policy() {
    let spec = json!({"objectives": [{"name": "cpuLeft", "within": "2.5%"}]});
    let folder = folder(&trace(&WEEK, 30.0, 0), &fleet(20, 20), spec.clone());
    for goal in ["bill", "wait", "makespan", "effectiveness"] {
        let (policy, said) = folder.tune(&["--goal", goal]);
        assert!(said.contains("is printed unchanged"), "{said}");
        assert_eq!(parsed(&policy)["spec"], spec);
    }
}

/// The small pod saves money on the cheap node, where the large one then has to wait for it.
#[test]
fn it_does_not_buy_a_lower_bill_with_longer_waits() {
    let node = |name: &str, cpus: u32, hourly: &str| {
        let notes = json!({"lsmos.io/billing": "use", "lsmos.io/hourly-price": hourly});
        let size = json!({"allocatable": {"cpu": cpus, "memory": "1Gi", "pods": 9}});
        json!({"kind": "Node", "metadata": {"name": name, "annotations": notes}, "status": size})
            .to_string()
    };
    let rows = (0..60).map(|nth| format!("{},600,1\n{},60,8\n", nth * 1000, nth * 1000 + 10));
    let trace = "submitted,duration,cpu\n".to_owned() + &String::from_iter(rows);
    let spec = json!({"objectives": [{"name": "cpuLeft"}]});
    let folder = folder(&trace, &(node("cheap", 8, "1") + &node("dear", 1, "9")), spec.clone());
    let runs = folder.runs("cost");
    assert!(figures(&runs, "bill")[1] < figures(&runs, "bill")[0] / 2.0);
    let (policy, said) = folder.tune(&[]);
    assert_eq!(parsed(&policy)["spec"], spec);
    assert!(said.contains("was refused for longer waits"), "{said}");
}

#[test]
fn it_moves_the_timelines_threshold() {
    let pool = |region: &str, hourly: &str| {
        let notes = json!({"lsmos.io/billing": "use", "lsmos.io/hourly-price": hourly});
        let labels = json!({"topology.kubernetes.io/region": region});
        json!({"name": region, "min": 9, "max": 9, "allocatable": {"cpu": 32, "memory": "1Gi"}, "labels": labels, "annotations": notes})
    };
    let fleet = json!({"kind": "Fleet", "pools": [pool("eu-west-1", "2"), pool("us-east-1", "1")]});
    let spec = json!({"timeline": {"homeRegion": "eu-west-1", "threshold": {"cpu": 8}}});
    let (policy, _) = folder(&trace(&WEEK, 30.0, 0), &fleet.to_string(), spec).tune(&[]);
    let timeline = &parsed(&policy)["spec"]["timeline"];
    assert_eq!(timeline["homeRegion"], "eu-west-1");
    assert!(
        timeline["threshold"]["cpu"].as_str().unwrap().parse::<u32>().unwrap() <= 4,
        "{timeline}"
    );
}

#[test]
fn bad_input_is_refused_with_its_place() {
    let one_job = "submitted,duration,cpu\n0,60,1\n";
    let class = |field: &str, value: &str| {
        let mut class = json!({"cpu": 1, "duration": "1m"});
        class[field] = value.into();
        json!({"queueOrder": [class]})
    };
    for (spec, option, error) in [
        (json!({}), "--goal=bill", "at least two jobs"),
        (json!({}), "--goal=speed", "possible values: bill, wait, makespan, effectiveness"),
        (json!({}), "--budget=0", "expected more than 0"),
        (json!({}), "--report=trace", "would be overwritten"),
        (class("yields", "8d"), "-v", "spec.queueOrder[0].yields: \"8d\" is not between 0s and 7d"),
        (class("cpu", "many"), "-v", "spec.queueOrder[0].cpu"),
        (json!({"longRun": {"youth": 2}}), "-v", "spec.longRun.youth: 2 is not between 0 and 1"),
        (json!({"adaptive": {"mode": "on"}}), "-v", "spec.adaptive.mode"),
        (json!({"adaptive": {"interval": "0"}}), "-v", "spec.adaptive.interval"),
    ] {
        let said =
            folder(one_job, &fleet(1, 1), spec).lsmos(&[&["tune", option], &FILES[..]].concat());
        assert!(said.as_ref().unwrap_err().contains(error), "{said:?}");
    }
}

#[test]
fn carbon_and_labels_and_the_files_other_policies_all_stay() {
    let folder = folder(&trace(&WEEK, 100.0, 0), &fleet(0, 99), json!({}));
    let metadata =
        json!({"name": "default", "labels": {"team": "a"}, "annotations": {"note": "b"}});
    let objectives = json!([{"name": "headroom"}, {"name": "carbon", "weight": 3.0}]);
    let other = json!({"metadata": {"name": "other"}, "spec": {"preset": "balanced"}});
    folder.write(
        "policy",
        &format!("{}{other}", json!({"metadata": metadata, "spec": {"objectives": objectives}})),
    );
    let (policies, said) = folder.tune(&[]);
    let (tuned, second) = policies.split_once("---\n").unwrap();
    assert!(said.contains("The tuned policy"), "{said}");
    assert!(
        parsed(tuned)["spec"]["objectives"].as_array().unwrap().contains(&objectives[1]),
        "{tuned}"
    );
    assert_eq!((&parsed(tuned)["metadata"], &parsed(second)["spec"]), (&metadata, &other["spec"]));
}

//! `lsmos prices`, judged by what `explain` makes of the policy that it prints. The prices are made up.

use super::*;

const TYPE: &str = "node.kubernetes.io/instance-type";

fn machine(name: &str, region: &str, kind: &str) -> Value {
    node(name).labelled(REGION, region).labelled(TYPE, kind)
}

fn spot(node: Value) -> Value {
    node.labelled("cloud.google.com/gke-spot", "true")
}

fn with_gpus(node: Value, count: u32) -> Value {
    node.with(json!({"status": {"allocatable": {"nvidia.com/gpu": count.to_string()}}}))
}

struct Priced {
    policy: String,
    summary: String,
}

impl Priced {
    fn by(catalogs: &[(&str, &str)], cluster: &[Value]) -> Self {
        let cluster = json!({"kind": "List", "items": cluster}).to_string();
        let files = catalogs.iter().map(|&(name, text)| (name, text.as_bytes()));
        let folder =
            common::Folder::with(&Vec::from_iter(files.chain([("cluster", cluster.as_bytes())])));
        let named = catalogs.iter().flat_map(|&(name, _)| ["--catalog", name]);
        let (succeeded, policy, summary) =
            folder.run(&Vec::from_iter(["prices", "--cluster=cluster"].into_iter().chain(named)));
        assert_eq!(succeeded, !policy.is_empty(), "{summary}");
        Self { policy, summary }
    }

    fn hourly(&self, nodes: &[Value]) -> Vec<f64> {
        let cluster =
            json!({"kind": "List", "items": ([nodes, &[service()]].concat())}).to_string();
        let files = [("policy", self.policy.as_bytes()), ("cluster", cluster.as_bytes())];
        let json =
            lsmos(&files, &["explain", "probe", "--cluster=cluster", "--policy=policy", "-o=json"]);
        let answer = Answer(serde_json::from_str(&json.unwrap()).unwrap());
        let price = |node: &Value| {
            answer.node(node["metadata"]["name"].as_str().unwrap())["price"]["hourly"].as_f64()
        };
        nodes.iter().map(|node| (price(node).unwrap() * 1e6).round() / 1e6).collect()
    }
}

const GOOGLE: &str =
    "InstanceType,AcceleratorName,AcceleratorCount,Region,AvailabilityZone,Price,SpotPrice
n1-standard-8,,,us-west1,us-west1-a,0.4,0.08
n1-standard-8,,,us-west1,us-west1-b,0.4,0.12
n1-standard-8,,,asia-east1,asia-east1-a,0.5,0.1
e2-small,,,us-west1,us-west1-a,0.02,
c3-odd,,,us-west1,us-west1-a,1,700
m3-unsold,,,us-west1,us-west1-a,0,0
a2-highgpu-2g,,,us-west1,us-west1-a,1.5,0.5
a4-highgpu-8g,,,us-west1,us-west1-a,0.0,0.0
,A100,1,us-west1,us-west1-a,3,1
,A100,2,us-west1,us-west1-a,6,2
,B200,8,us-west1,us-west1-a,80,40
,T4,1,us-west1,us-west1-a,0.3,0.1
";

#[test]
fn every_type_in_the_region_is_priced_on_demand_and_on_spot_with_its_accelerators() {
    let west = |name, kind| machine(name, "us-west1", kind);
    let with_t4s = |name, count| {
        with_gpus(west(name, "n1-standard-8"), count)
            .labelled("cloud.google.com/gke-accelerator", "nvidia-tesla-t4")
    };
    let nodes = [west("plain", "n1-standard-8"), with_t4s("one", 1), spot(with_t4s("four", 4))];
    let priced = Priced::by(&[("gcp.csv", GOOGLE)], &nodes);
    assert_eq!(priced.hourly(&nodes), [0.4, 0.7, 0.5]);
    assert!(
        priced.summary.contains("3 of 3 nodes priced") && !priced.policy.contains("asia-east1")
    );

    let later = [
        spot(west("a", "n1-standard-8")),
        west("b", "a2-highgpu-2g"),
        spot(west("c", "a4-highgpu-8g")),
        spot(west("d", "c3-odd")),
    ];
    assert_eq!(priced.hourly(&later), [0.1, 7.5, 40.0, 1.0]);
}

#[test]
fn the_nodes_that_it_could_not_price_are_listed_with_why() {
    let west = |name, kind| machine(name, "us-west1", kind);
    let nodes = [
        west("unsold", "m3-unsold"),
        spot(west("small", "e2-small")),
        with_gpus(west("gpu", "n1-standard-8"), 1),
        node("metal"),
    ];
    let Priced { summary, .. } = Priced::by(&[("gcp.csv", GOOGLE)], &nodes);
    for line in [
        "unsold: the catalogue has no price for m3-unsold in us-west1, so its price is guessed",
        "small: the catalogue has no spot price",
        "gpu: the price or the count of its accelerators is unknown",
        "metal: no row matches it",
    ] {
        assert!(summary.contains(line), "{summary}");
    }
}

#[test]
fn old_labels_and_each_layout_of_a_list_give_the_same_price() {
    let old = node("old")
        .labelled("failure-domain.beta.kubernetes.io/region", "eastus")
        .labelled("beta.kubernetes.io/instance-type", "standard_d8.v3");
    let nodes = [old.clone(), spot(old).with(json!({"metadata": {"name": "old-spot"}}))];
    for catalogs in [
        &[(
            "a",
            "InstanceType,Price,SpotPrice,Region,Generation\nStandard_D8.v3,0.5,0.25,eastus,V1,V2\n",
        )][..],
        &[(
            "a",
            "Our prices\r\nREGION;Instance Type;PricePerHour;Spot price\r\nEastUS;Standard_D8.v3;0,5;0,25\r\n",
        )],
        &[
            ("monthly", "eastus,Standard_D8.v3,365.25\n"),
            ("spot-monthly", "eastus,Standard_D8.v3,182.625\n"),
        ],
    ] {
        assert_eq!(Priced::by(catalogs, &nodes).hourly(&nodes), [0.5, 0.25]);
    }
    let broken = Priced::by(&[("a", "InstanceType,Region,Price\nx,eastus,free\n")], &nodes);
    assert!(broken.summary.contains("a: line 2: Price: expected a number"), "{}", broken.summary);
}

#[test]
fn opencost_rows_match_by_name_provider_id_label_and_class() {
    let rows = "EndTimestamp,InstanceID,Region,AssetClass,InstanceIDField,InstanceType,MarketPriceHourly,Version
2019-01-01 00:00:00 UTC,Named,,node,metadata.name,,0.1,
,i-0a,,node,spec.providerID,,0.2,
,i-0a,two,node,spec.providerID,,0.3,
,Reserved,,node,metadata.labels.usage,,0.4,
,,two,node,,big,0.5,
,quadro,,gpu,nvidia.com/gpu_type,,2,
,disk,,pv,metadata.name,,,
";
    let by_id = |node: Value| node.with_spec(json!({"providerID": "aws:///zone/i-0a"}));
    let reserved = |name| node(name).labelled("usage", "reserved");
    let nodes = [
        node("named"),
        by_id(machine("anywhere", "one", "small")),
        by_id(machine("regional", "two", "big")),
        reserved("label"),
        with_gpus(reserved("gpus"), 2).labelled("nvidia.com/gpu_type", "Quadro"),
        machine("class", "two", "big"),
    ];
    assert_eq!(Priced::by(&[("csv", rows)], &nodes).hourly(&nodes), [0.1, 0.2, 0.3, 0.4, 4.4, 0.5]);

    let rates = r#"{"CPU": "0.5", "spotCPU": 0.25, "RAM": "0.125", "GPU": "3", "storage": "9"}"#;
    let nodes = [with_gpus(node("a"), 1), spot(node("b"))];
    assert_eq!(Priced::by(&[("json", rates)], &nodes).hourly(&nodes), [11.0, 6.0]);
}

#[test]
fn the_clusters_own_policy_is_kept_with_its_discount_and_only_old_prices_go() {
    let old = json!({"match": {REGION: "us-west1", TYPE: "n1-standard-8"}, "hourly": 9, "generated": true});
    let too_wide = json!({"match": {TYPE: "n1-standard-8"}, "hourly": 7, "generated": true});
    let spec = json!({"preset": "balanced", "prices": [{"discount": "25%"}, too_wide, old, {"hourly": 2}]});
    let nodes = [
        machine("listed", "us-west1", "n1-standard-8"),
        node("other"),
        machine("annotated", "us-west1", "e2-small").annotated("lsmos.io/hourly-price", "1"),
    ];
    let priced =
        Priced::by(&[("gcp.csv", GOOGLE)], &[&nodes[..], &[default_policy(spec)]].concat());
    assert_eq!(priced.hourly(&nodes), [0.3, 1.5, 1.0]);
    assert!(priced.policy.contains("balanced"));
}

#[test]
fn a_later_list_wins_but_leaves_the_other_market_alone() {
    let nodes = [machine("a", "r", "c5.large"), spot(machine("b", "r", "c5.large"))];
    let old = json!({"match": {REGION: "r", TYPE: "c5.large"}, "hourly": 9, "spotHourly": 0.5, "generated": true});
    let lists = [
        ("list", "InstanceType,Region,Price\nc5.large,r,3\n"),
        ("ours", "InstanceType,Region,Price\nc5.large,r,2\n"),
    ];
    let priced =
        Priced::by(&lists, &[&nodes[..], &[default_policy(json!({"prices": [old]}))]].concat());
    assert_eq!(priced.hourly(&nodes), [2.0, 0.5]);
}

#[test]
fn a_node_on_a_karpenter_reservation_is_prepaid() {
    let reserved =
        machine("z", "us-east-1", "m5.large").labelled("karpenter.sh/capacity-type", "reserved");
    let policy = default_policy(json!({"prices": [{"hourly": 1}]}));
    let answer = explain(&[policy, machine("a", "us-east-1", "m5.large"), reserved, service()]);
    assert_eq!((answer.chosen(), &answer.node("z")["price"]["billing"]), ("z", &json!("prepaid")));
}

//! Electricity and carbon, from files and ConfigMaps.

use super::*;

const PRICES: &str =
    "time,price\n2027-01-15 12:00,100\n2027-01-15 13:00,-300\n2027-01-15 14:00,50\n";

/// A two-hour job on node `a`, of which it draws 100 W, and on `b`, which has no series.
fn with_file(measure: &str, series: &str, more: Value) -> Result<Answer, String> {
    let feed = json!({"file": "series.csv"}).with(more);
    let rule = json!({"match": {"kubernetes.io/hostname": "a"}, "watts": 800, measure: feed});
    let preset = if measure == "carbon" { "carbon" } else { "cost" };
    let policy = default_policy(json!({"preset": preset, "prices": [rule]})).to_string();
    let cluster = json!({"kind": "List", "items": [node("a"), node("b"), job("2h")]}).to_string();
    let files = [
        ("policy", policy.as_bytes()),
        ("cluster", cluster.as_bytes()),
        ("series.csv", series.as_bytes()),
    ];
    let arguments =
        ["explain", "probe", "--cluster=cluster", "--policy=policy", "-o=json", "--at", NOON];
    lsmos(&files, &arguments).map(|json| Answer(serde_json::from_str(&json).unwrap()))
}

fn money(series: &str) -> Result<Answer, String> {
    with_file("electricity", series, json!({}))
}

#[test]
fn a_negative_price_draws_a_job_even_from_a_free_node() {
    let answer = money(PRICES).unwrap();
    answer.assert_value("a", "cost", -0.02);
    assert_eq!((answer.chosen(), answer.notes().as_str()), ("a", "null"));
    with_file("electricity", PRICES, json!({"scale": 0.5}))
        .unwrap()
        .assert_value("a", "cost", -0.01);
}

#[test]
fn a_series_reads_alike_however_it_was_saved() {
    for series in [
        "Day-ahead prices\r\n\r\nTIME;Price (EUR/MWh)\r\n15.01.2027 13:00;-300,0\r\n15.01.2027 12:00;100,0\r\n;\r\n",
        "\u{feff}Datetime (Local)\tDatetime (UTC)\tPrice (USD/kWh)\nx\t2027-01-15T12:00Z\t0.1\nx\t2027-01-15T13:00Z\t-0.3\n",
        "end time,start time,ct/kWh\n,2027-01-15 13:00+01:00,10\n,2027-01-15 14:00+01:00,-30\n,2027-01-15 15:00+01:00,\n",
        "Prices, last updated today\ntime,load (MWh),Price (GBP/kWh)\n2027-01-15 12:00,9,0.1\n2027-01-15 13:00,9,-0.3\n",
        "2027-01-15 12:00,100,\n2027-01-15 13:00,-300,\n",
        "1800014400,100\n1800018000,-300\n1800018000,-300\n",
    ] {
        money(series).unwrap().assert_value("a", "cost", -0.02);
    }
}

#[test]
fn an_unclear_series_is_refused_with_its_place() {
    for (series, error) in [
        (
            "time,price\n2027-01-15 12:00,1\n2027-01-15 12:00,2\n",
            "lines 2 and 3 give one time two values",
        ),
        ("time,price\n2027-01-15 12:00,cheap\n", "line 2: price: expected a number"),
        ("time,north,south\n2027-01-15 12:00,1,2\n", "`column`"),
        ("local time,price\n2027-01-15 12:00,1\n", "needs its offset"),
        ("Time (UTC+1),price\n2027-01-15 12:00,1\n", "needs its offset"),
        ("time,price\n2027011512,1\n2027011513,2\n", "1 s apart"),
        ("time,price\n01/02/2027 12:00,1\n", "either the day or the month"),
        ("time,price\n", "no value"),
    ] {
        let found = money(series).unwrap_err();
        assert!(found.contains("series.csv") && found.contains(error), "{found}");
    }
    let two = "time,north,south\n2027-01-15 12:00,1,200\n";
    with_file("electricity", two, json!({"column": "South"}))
        .unwrap()
        .assert_value("a", "cost", 0.04);
}

#[test]
fn past_its_end_a_series_gives_its_profile_and_says_so() {
    let answer = money("time,price\n2023-06-01 00:00,30\n2023-06-01 01:00,70\n").unwrap();
    answer.assert_value("a", "cost", 0.01);
    assert!(answer.notes().contains("its weekly profile stands in"));
}

#[test]
fn a_node_with_no_carbon_series_counts_as_an_average_one() {
    let series = |lca| {
        format!("Datetime (UTC),gCO₂eq/kWh (direct),gCO₂eq/kWh (LCA)\n2027-01-15 12:00,1,{lca}\n")
    };
    let answer = with_file("carbon", &series(20), json!({})).unwrap();
    answer.assert_value("a", "carbon", 4.0);
    // A CPU draws 5 W.
    answer.assert_value("b", "carbon", 4.75);
    assert_eq!(answer.chosen(), "a");
    assert_eq!(with_file("carbon", &series(30), json!({})).unwrap().chosen(), "b");
}

#[test]
fn a_policy_in_the_cluster_reads_config_maps_and_no_files() {
    let policy = |feed| default_policy(json!({"prices": [{"watts": 800, "electricity": feed}]}));
    let named = policy(json!({"configMap": {"namespace": "default", "name": "grid"}}));
    let map = objects::object("v1", "ConfigMap", "grid", json!({"data": {"prices.csv": PRICES}}));
    explain(&[named.clone(), map, node("a"), job("2h")]).assert_value("a", "cost", -0.02);

    let missing = explain(&[named, node("a"), job("2h")]);
    missing.assert_value("a", "cost", 0.02);
    assert!(missing.notes().contains("no series in ConfigMap default/grid"));
    let file = explain(&[policy(json!({"file": "file"})), node("a"), job("2h")]);
    assert!(file.notes().contains("only a --policy file can name a file"));
}

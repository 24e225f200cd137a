//! Nodes that will be taken away.

use super::*;

fn until(node: Value, time: &str) -> Value {
    node.annotated("lsmos.io/available-until", time)
}

fn claim(node: &str, expire_after: &str, drifted: &str) -> Value {
    let fields = json!({
        "metadata": {"creationTimestamp": "2027-01-14T14:00:00Z"},
        "spec": {"expireAfter": expire_after, "nodeClassRef": {"name": "default"}},
        "status": {"nodeName": node, "conditions": [{"type": "Drifted", "status": drifted}]},
    });
    objects::object("karpenter.sh/v1", "NodeClaim", &format!("claim-of-{node}"), fields)
}

#[test]
fn a_pod_avoids_a_node_that_ends_first_unless_no_other_fits() {
    let ending = until(node("free"), "2027-01-15T14:00:00Z");
    for (pod, chosen) in [(job("1h"), "free"), (job("3h"), "paid"), (service(), "paid")] {
        assert_eq!(explain(&[ending.clone(), paid("paid", "1"), pod]).chosen(), chosen);
    }
    assert_eq!(explain(&[ending.clone(), job("3h")]).chosen(), "free");
    let answer = explain(&[ending, until(paid("later", "1"), "2027-01-16 12:00"), service()]);
    assert_eq!((answer.chosen(), &answer.node("free")["removedBy"]), ("later", &json!("health")));
    let next_year = until(node("free"), "2028-01-15");
    assert_eq!(explain(&[next_year, paid("paid", "1"), service()]).chosen(), "free");
}

#[test]
fn a_short_job_fills_an_ending_node_unless_that_costs_more() {
    let ending = |node| until(node, "2027-01-15T14:00:00Z");
    let answer = explain(&[node("a"), on("a", job("9h")), ending(node("z")), job("1h")]);
    assert_eq!(answer.chosen(), "z");
    assert!(answer.message().contains("ends soon"), "{}", answer.message());
    assert_eq!(explain(&[node("a"), ending(paid("z", "1")), job("1h")]).chosen(), "a");
}

#[test]
fn a_node_claim_gives_expiry_and_drift() {
    let chosen =
        |claim, duration| explain(&[claim, node("free"), paid("paid", "1"), job(duration)]);
    let answer = chosen(claim("free", "24h0m0s", "False"), "3h");
    assert_eq!(
        (answer.chosen(), &answer.node("free")["availableUntil"]),
        ("paid", &json!("2027-01-15T14:00:00Z"))
    );
    assert_eq!(chosen(claim("free", "24h", "False"), "1h").chosen(), "free");
    assert_eq!(chosen(claim("free", "Never", "False"), "3h").chosen(), "free");
    assert_eq!(chosen(claim("free", "Never", "True"), "1m").chosen(), "paid");
}

#[test]
fn an_unclear_end_is_reported() {
    let notes = explain(&[until(node("a"), "03/04/2027"), service()]).notes();
    assert!(
        notes.contains("lsmos.io/available-until") && notes.contains("write it like"),
        "{notes}"
    );
}

//! What `explain` says of a gang.

use super::*;

/// The probe and its fellows, each of 6 CPUs.
fn pods(count: usize, mark: impl Fn(Value) -> Value) -> Vec<Value> {
    let names = ["probe", "second", "third"].into_iter().take(count);
    names.map(|name| mark(objects::pod(name, "6", "1Gi"))).collect()
}

fn of_size(size: &str) -> impl Fn(Value) -> Value {
    move |pod| pod.annotated("lsmos.io/group", "train").annotated("lsmos.io/group-size", size)
}

#[test]
fn it_says_how_many_fit_and_what_the_rest_lack() {
    let answer = explain(&[pods(3, of_size("3")), vec![node("a"), node("b")]].concat());
    assert_eq!(
        answer.0["gang"],
        json!({"name": "default/train", "size": 3, "running": 0, "pending": 3, "fit": 2})
    );
    assert_eq!(answer.chosen(), "nowhere");
    assert!(
        answer
            .message()
            .ends_with("2 would fit; for the rest, 0/2 nodes are available: 2 Insufficient cpu.")
    );
    assert_eq!(
        explain(&[pods(3, of_size(" 3 ")), vec![node("a"), node("b"), node("c")]].concat())
            .chosen(),
        "a"
    );
}

#[test]
fn a_gang_of_unknown_size_does_not_start() {
    let answer = explain(&[pods(1, of_size("three")), vec![node("a")]].concat());
    assert_eq!(answer.message(), "gang default/train has no valid lsmos.io/group-size");
    assert!(answer.notes().contains("not a number of pods"));
}

#[test]
fn a_pod_group_gives_the_size_and_the_total() {
    let members = pods(2, |pod| pod.labelled("scheduling.x-k8s.io/pod-group", "train"));
    let with = |spec: Value| {
        let group = objects::object(
            "scheduling.x-k8s.io/v1alpha1",
            "PodGroup",
            "train",
            json!({"spec": spec}),
        );
        let objects = [members.clone(), vec![group, node("a"), node("b")]].concat();
        explain_file(json!(objects).to_string(), NOON)
    };
    assert_eq!(with(json!({"minMember": 2})).unwrap().chosen(), "a");
    assert!(
        with(json!({"minMember": 3}))
            .unwrap()
            .message()
            .ends_with("needs 3 pods, and has 2 so far")
    );
    let greedy = with(json!({"minMember": 1, "minResources": {"cpu": 17}})).unwrap();
    assert!(greedy.message().ends_with("too little cpu is free for its minResources"));
    assert!(with(json!({"minmember": 2})).unwrap_err().contains("write it as minMember"));

    let alone = explain(&[members, vec![node("a")]].concat());
    assert!(alone.chosen() == "a" && alone.notes().contains("there is no PodGroup default/train"));
}

//! Nodes with an end, and jobs that run over or will be late.

use super::lifetimes::{from_now, job, lasting};
use super::*;

#[test]
fn each_ending_overrun_and_missed_deadline_is_told_once_and_nothing_is_killed() -> Result<()> {
    let until = |name, seconds| {
        node(name, "8", "32Gi")
            .annotated("lsmos.io/available-until", &from_now(seconds).to_string())
    };
    let plane = cluster(&[
        until("tomorrow", 86_400),
        priced(until("next-year", 366 * 86_400), "1"),
        node("drifted", "8", "32Gi"),
    ])?;
    let api = &plane.api;
    install_kind(api, "karpenter.sh/v1", "NodeClaim", "Cluster")?;
    let status =
        json!({"nodeName": "drifted", "conditions": [{"type": "Drifted", "status": "True"}]});
    api.create(&object("karpenter.sh/v1", "NodeClaim", "claim", json!({"status": status})))?;
    let mut lsmos = Lsmos::start(&plane, &[])?;
    api.create_all(&[
        lasting("slow", "1s"),
        lasting("long", "2d"),
        lasting("late", "1h").annotated("lsmos.io/deadline", "30m"),
        job("stuck")
            .annotated("lsmos.io/deadline", "1s")
            .with_spec(json!({"nodeSelector": {"no": "node"}})),
    ])?;
    assert_eq!([api.node_of("slow")?, api.node_of("long")?], ["tomorrow", "next-year"]);

    let told = [("NodeEnding", 1), ("DurationExceeded", 1), ("DeadlineMissed", 2)];
    for _restart in 0..2 {
        let breaches =
            |reason| lsmos.metric(&format!("lsmos_sla_breaches_total{{reason=\"{reason}\"}}"));
        wait_until("the metrics", || {
            Ok([breaches("overrun")?, breaches("deadline")?] == [1.0, 2.0])
        })?;
        lsmos.process.terminate()?;
        for (reason, count) in told {
            assert_eq!(api.events(reason)?.len(), count, "{reason}");
        }
        lsmos = Lsmos::start(&plane, &[])?;
    }
    assert_eq!(api.event("tomorrow", "NodeEnding")?["type"], "Warning");
    assert!(api.pods()?.iter().all(|pod| pod["metadata"]["deletionTimestamp"].is_null()));
    Ok(())
}

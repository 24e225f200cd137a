//! What a replay tells lsmos of durations, what `--slack` allows, and what energy comes to.

use std::fmt::Write;

use fastrand::Rng;

use super::*;

/// Its submit time, run time, processors, requested time and user.
type Job = [u32; 5];

/// Each user's jobs take about as long, and ask for far more.
fn jobs(seed: u64, count: u32) -> Vec<Job> {
    let mut rng = Rng::with_seed(seed);
    let job = |nth: u32| {
        let user = rng.usize(..4);
        let usual = [200, 900, 4000, 30_000][user];
        // Work comes in waves.
        let submitted = nth / 50 * 40_000 + nth % 50 * 100;
        [submitted, rng.u32(usual / 2..usual * 2), rng.u32(1..7), usual * 4, user as u32]
    };
    (0..count).map(job).collect()
}

fn replay(jobs: &[Job], cluster: &Value, arguments: &[&str]) -> Outcome {
    let mut log = String::new();
    for (nth, [submitted, ran, cpus, requested, user]) in jobs.iter().enumerate() {
        writeln!(
            log,
            "{nth} {submitted} -1 {ran} {cpus} -1 -1 -1 {requested} -1 1 {user} -1 -1 -1 -1 -1 -1"
        )
        .unwrap();
    }
    simulate(&log, cluster, arguments)
}

fn with_prepaid_base(autoscaler: Value) -> Value {
    let base = json!({"min": 2, "max": 2, "annotations": {"lsmos.io/billing": "prepaid"}});
    fleet(autoscaler, &[with(pool("prepaid", 8, 0.0), base), pool("on-demand", 8, 1.0)])
}

#[test]
fn a_jobs_run_time_changes_no_decision_before_it_ends_unless_lsmos_is_told() {
    let (jobs, cluster) = (jobs(1, 200), with_prepaid_base(json!({})));
    let peeks = |durations: &str, slack: &str| {
        let arguments = ["--compare=lsmos", "--durations", durations, "--slack", slack];
        let before = replay(&jobs, &cluster, &arguments);
        let changes = (3..200).step_by(28).map(|nth| {
            let mut changed = jobs.clone();
            changed[nth][1] = if nth % 8 == 3 { jobs[nth][1] * 40 } else { jobs[nth][1] / 2 };
            let after = replay(&changed, &cluster, &arguments);
            let own = before
                .placements
                .iter()
                .chain(&after.placements)
                .filter(|it| it.pod.contains(&format!("job-{nth}-")));
            let first_end = own.map(|it| it.ended).fold(f64::MAX, f64::min);
            let decisions = |outcome: &Outcome| {
                let rows = outcome.placements.iter().filter(|row| row.started < first_end);
                Vec::from_iter(rows.map(|row| (row.pod.clone(), row.node.clone(), row.started)))
            };
            assert_ne!(before.placements, after.placements);
            decisions(&before) != decisions(&after)
        });
        changes.filter(|&has_changed| has_changed).count()
    };
    for (durations, slack) in
        [("learned", "0"), ("declared", "0"), ("learned", "2h"), ("declared", "2h")]
    {
        assert_eq!(peeks(durations, slack), 0, "{durations} with slack {slack}");
    }
    assert!(peeks("exact", "0") > 0);
}

#[test]
fn knowing_durations_lowers_the_bill_and_delays_nobody() {
    for durations in ["learned", "declared", "exact"] {
        let outcome = replay(&jobs(2, 600), &on_demand(), &["--durations", durations]);
        let ratio = outcome.measure("lsmos", "bill") / outcome.measure("most-allocated", "bill");
        assert!(ratio < 0.97, "{durations}: {ratio}");
        assert!(outcome.placements.iter().all(|row| row.started == row.submitted));
    }
}

#[test]
fn slack_lowers_the_bill_and_no_job_starts_later_than_it_allows() {
    let (jobs, cluster) = (jobs(3, 300), with_prepaid_base(json!({"bootTime": "3m"})));
    let [prompt, patient] =
        ["0", "4h"].map(|it| replay(&jobs, &cluster, &["--durations=exact", "--slack", it]));
    assert!(patient.measure("lsmos", "bill") < 0.95 * prompt.measure("lsmos", "bill"));
    assert_eq!(patient.measure("lsmos", "unplaced"), 0.0);
    assert!(patient.of("lsmos").iter().all(|row| row.started - row.submitted <= 4.0 * 3600.0));
    assert_eq!(patient.of("most-allocated"), prompt.of("most-allocated"));
}

#[test]
fn prepaid_first_packs_but_prefers_prepaid_room() {
    let trace = format!("{HEADER}a,0,100,8\nb,0,9000,8\nburst,1,9000,4\nlate,200,100,2\n");
    let outcome = simulate(
        &trace,
        &with_prepaid_base(json!({})),
        &["--compare=most-allocated,prepaid-first"],
    );
    let pools = ["most-allocated", "prepaid-first"].map(|policy| &outcome.of(policy)[3].pool);
    assert_eq!(pools, ["on-demand", "prepaid"]);
}

#[test]
fn energy_is_in_the_bill_and_the_carbon_and_a_job_waits_for_the_cheap_hour() {
    let series = "time,price\n2027-01-04 00:00,200\n2027-01-04 01:00,-100\n2027-01-04 02:00,400\n";
    let rule = json!({"billing": "prepaid", "watts": 2000, "electricity": {"file": "series"}, "carbon": {"value": 300}});
    let policy = json!({"spec": {"prices": [rule]}}).to_string();
    let cluster =
        fleet(json!({}), &[with(pool("own", 8, 0.0), json!({"min": 1, "max": 1}))]).to_string();
    let trace = format!("{HEADER}job,0,3600,4\n");
    let files =
        [("trace", &*trace), ("cluster", &cluster), ("policy", &policy), ("series", series)];
    let arguments = ["--policy=policy", "--durations=exact", "--slack=2h", "--report=page.html"];
    let outcome =
        simulate_files(&files.map(|(name, text)| (name, text.as_bytes())), &arguments).unwrap();
    assert_near(outcome.measure("most-allocated", "bill"), 0.2);
    assert!((-0.1..-0.0997).contains(&outcome.measure("lsmos", "bill")));
    assert_near(outcome.measure("lsmos", "carbonGrams"), 300.0);
    assert!(outcome.json["verdict"].as_str().unwrap().contains("cheaper than most-allocated"));
}

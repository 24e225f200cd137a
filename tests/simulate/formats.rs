//! What each format's rows mean. The samples are made up.

use super::*;

pub const SWF: &str = "\
; Version: 2.2
; UnixStartTime: 1000000000
1 0 5 100 10 -1 -1 8 500 1024 1 3 1 -1 1 -1 -1 -1
2 30 -1 0 4 -1 -1 4 500 -1 1 3 1 -1 1 -1 -1 -1
3 40 -1 -1 4 -1 -1 4 500 -1 5 3 1 -1 1 -1 -1 -1
5 50 -1 7 -1 6.5 -1 2 500 -1 1 4 1 -1 1 -1 -1 -1
6 60 -1 7 -1 -1 -1 -1 500 -1 1 4 1 -1 1 -1 -1 -1
";
pub const WORKFLOWS: &str = "\
WorkflowID,JobID,SubmitTime,RunTime,NProcs,ReqNProcs,Dependencies
0,2,40,11,1,1,1
0,1,16,12,2,2,
";
pub const GOOGLE_TASKS: &str = "\
0,,7,0,,0,user=,1,2,0.25,0.1,0,1
0,,7,0,11,1,user=,1,2,0.25,0.1,0,1
0,,7,1,,0,user=,1,2,0.25,0.1,0,1
0,,7,1,12,1,user=,1,2,0.25,0.1,0,1
0,,8,0,,0,user=,1,0,0.125,0.1,0,0
0,2,9,0,11,1,user=,3,9,,,,
650000000,,7,0,11,3,user=,1,2,0.25,0.1,0,1
660000000,,7,0,,0,user=,1,2,0.25,0.1,0,1
665500000,,7,0,11,1,user=,1,2,0.25,0.1,0,1
700000000,,6,4,12,4,user=,0,0,0.0625,0.1,0,0
900000000,,7,0,11,4,user=,1,2,0.25,0.1,0,1
";
pub const GOOGLE_MACHINES: &str = "\
0,11,0,kind=,1,1
0,12,0,kind=,1,1
0,13,0,kind=,,
800000000,12,1,kind=,1,1
850000000,14,0,kind=,0.5,0.5
";
pub const ALIBABA_PODS: &str = "\
name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time
first,1000,512,1,600,,LS,Running,0,100,0
second,1000,512,1,600,,LS,Running,1,206,6
third,1000,512,1,600,A|B,BE,Failed,2,52,2
both,1000,512,2,1000,,BE,Failed,3,13,3
stuck,1000,512,1,600,,BE,Pending,4,50,
";
pub const ALIBABA_NODES: &str =
    "sn,cpu_milli,memory_mib,gpu,model\nplain,8000,4096,0,\ncards,8000,4096,2,B\n";
pub const SHEET: &str = "\
name,namespace,submitted,duration,cpu,memory,gpu,count
web,shop,2027-03-25 10:00:00,,0.5,1Gi,,2
report,,2027-03-25 10:05:00,5400,1.5,512Mi,1,
nothing,,2027-03-26 10:05:00,0,1,1Gi,,
";
pub const MANIFESTS: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, creationTimestamp: 2027-03-01T00:00:00Z}
spec:
  replicas: 2
  template:
    spec:
      containers: [{name: web, resources: {limits: {cpu: 500m}}}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: elsewhere}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: report, creationTimestamp: 2027-03-01T00:01:00Z}
spec:
  completions: 3
  parallelism: 2
  template:
    metadata:
      annotations: {lsmos.io/expected-duration: 10m}
    spec:
      containers: [{name: report, resources: {requests: {cpu: 1}}}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec: {jobTemplate: {}}
";

fn on_nodes(trace: &str, cluster: &str) -> Outcome {
    simulate_files(&[("trace", trace.as_bytes()), ("cluster", cluster.as_bytes())], &[]).unwrap()
}

#[test]
fn a_batch_job_becomes_pods_and_rows_that_cannot_run_are_counted() {
    let outcome = simulate(SWF, &on_demand(), &[]);
    let first = [0.0, 0.0, 100.0];
    let expected = [
        ("job-1-0", 4000, first),
        ("job-1-1", 4000, first),
        ("job-1-2", 2000, first),
        ("job-5-0", 2000, [50.0, 50.0, 57.0]),
    ];
    assert_eq!(outcome.stints(), expected);
    let skipped = json!({"its run time is 0": 1, "its run time is unknown": 1, "its processor count is unknown": 1});
    assert_eq!(
        (&outcome.json["skipped"], &outcome.json["start"]),
        (&skipped, &json!("2001-09-09T01:46:40Z"))
    );
    assert_eq!(simulate(SWF, &on_demand(), &["--pod-cpus=1"]).measure("lsmos", "pods"), 12.0);
}

#[test]
fn requested_memory_is_for_each_processor_except_in_aleas_logs() {
    let cluster = fleet(
        json!({}),
        &[with(pool("p", 8, 1.0), json!({"allocatable": {"cpu": 8, "memory": "4Mi"}}))],
    );
    let nodes = |row: &str| simulate(row, &cluster, &[]).measure("lsmos", "peakNodes");
    assert_eq!(nodes("1 0 0 9 8 -1 -1 8 9 1024 1 1 1 1 1 1 -1 -1"), 2.0);
    assert_eq!(
        nodes("1 0 0 9 8 -1 -1 8 9 4194304 1 1 1 1 1 1 -1 -1 {1,1,1,1,1,1,1,1} queue 1:ppn=8"),
        1.0
    );
}

#[test]
fn both_forms_of_the_grid_workloads_format_are_read() {
    let expected = [("job-1-0", 2000, [16.0, 16.0, 28.0]), ("job-2-0", 1000, [40.0, 40.0, 51.0])];
    assert_eq!(simulate(WORKFLOWS, &on_demand(), &[]).stints(), expected);
    let rest =
        format!("\t-1\t-1\t1\t-1\t-1\t1\tU1\tG1\tX1\tQ1\t-1\tSITE\tSITE{}", "\t-1".repeat(11));
    let archive = format!("# JobID\tSubmitTime\n1\t16\t0\t12\t2{rest}\n2\t40\t0\t11\t1{rest}\n");
    assert_eq!(simulate(&archive, &on_demand(), &[]).stints(), expected);
}

#[test]
fn google_tasks_run_once_for_each_try_on_machines_that_come_and_go() {
    let outcome = on_nodes(GOOGLE_TASKS, GOOGLE_MACHINES);
    let expected = [
        ("7-0-0", 16_000, [600.0, 600.0, 650.0]),
        ("7-1-0", 16_000, [600.0, 600.0, 800.0]),
        ("6-4-0", 4000, [600.0, 600.0, 700.0]),
        ("7-0-1", 16_000, [660.0, 660.0, 894.5]),
        // It lost its machine, and may not share the other with its twin.
        ("7-1-0", 16_000, [800.0, 850.0, 900.0]),
    ];
    assert_eq!(outcome.stints(), expected);
    assert_eq!(outcome.json["skipped"], json!({"it never ran": 1, "its requests are unknown": 1}));
    assert_eq!(outcome.json["start"], "2011-05-01T23:00:00Z");
    assert_eq!(["lost", "preemptions"].map(|it| outcome.measure("lsmos", it)), [1.0, 0.0]);
}

#[test]
fn a_google_task_that_loses_its_machine_preempts_a_lower_one_which_waits_in_turn() {
    let machines = "0,1,0,x,0.5,0.5\n0,2,0,x,0.5,0.5\n700000000,1,1,x,,\n";
    let row = |time, job, event, priority| {
        format!("{time}000000,,{job},0,,{event},u,0,{priority},0.5,0.5,0,0\n")
    };
    let tasks = [(600, 1, 1, 9), (601, 2, 1, 0), (800, 1, 4, 9), (851, 2, 4, 0), (2000, 3, 0, 0)];
    let tasks = String::from_iter(
        tasks.map(|(time, job, event, priority)| row(time, job, event, priority)),
    );
    let outcome = on_nodes(&tasks, machines);
    let stints = Vec::from_iter(outcome.stints().into_iter().map(|(name, _, times)| (name, times)));
    let expected = [
        ("1-0-0", [600.0, 600.0, 700.0]),
        ("2-0-0", [601.0, 601.0, 700.0]),
        ("1-0-0", [700.0, 700.0, 900.0]),
        ("2-0-0", [700.0, 900.0, 1150.0]),
    ];
    assert_eq!(stints, expected);
    assert_eq!(["lost", "preemptions"].map(|it| outcome.measure("lsmos", it)), [1.0, 1.0]);
}

#[test]
fn a_fraction_of_a_gpu_must_fit_on_one_card() {
    let outcome = on_nodes(ALIBABA_PODS, ALIBABA_NODES);
    let starts = ["first", "second", "third", "both"].map(|name| outcome.pod(name).started);
    assert_eq!(starts, [0.0, 1.0, 100.0, 201.0]);
    assert_eq!(outcome.json["skipped"], json!({"it never ran": 1}));

    let timeless = on_nodes(
        "name,cpu_milli,memory_mib,num_gpu,gpu_milli\nonly,1000,512,2,1000\n",
        ALIBABA_NODES,
    );
    assert_eq!(timeless.stints(), [("only", 1000, [0.0, 0.0, 3600.0])]);
}

#[test]
fn a_sheet_has_services_and_jobs_and_needs_no_cluster() {
    let outcome = simulate_files(&[("trace", SHEET.as_bytes())], &[]).unwrap();
    let web = [0.0, 120.0, 5700.0];
    assert_eq!(
        outcome.stints(),
        [("web-0", 500, web), ("web-1", 500, web), ("report", 1500, [300.0, 300.0, 5700.0])]
    );
    assert_eq!(outcome.json["start"], "2027-03-25T10:00:00Z");
}

#[test]
fn manifests_make_the_pods_that_their_controllers_would() {
    let (web, wave) = ([0.0, 0.0, 3600.0], [60.0, 60.0, 660.0]);
    let expected = [
        ("web-0", 500, web),
        ("web-1", 500, web),
        ("report-0", 1000, wave),
        ("report-1", 1000, wave),
        ("report-2", 1000, [660.0, 660.0, 1260.0]),
    ];
    let outcome = simulate(MANIFESTS, &on_demand(), &[]);
    assert_eq!(outcome.stints(), expected);
    assert!(outcome.notes().contains("left out 1 row: its kind makes pods"));
}

#[test]
fn a_dump_gives_its_pods_once_and_its_daemons_as_overhead() {
    let pod = |name: &str, owner: &str, status: Value| {
        let owners = [json!({"kind": owner, "uid": "owner", "controller": true})];
        let metadata = json!({"name": name, "uid": name, "creationTimestamp": "2027-03-01T00:00:00Z", "ownerReferences": owners});
        let spec =
            json!({"nodeName": "n", "containers": [{"resources": {"requests": {"cpu": 2}}}]});
        json!({"kind": "Pod", "metadata": metadata, "spec": spec, "status": status})
    };
    let ended = [json!({"state": {"terminated": {"finishedAt": "2027-03-01T00:02:00Z"}}})];
    let items = [
        json!({"kind": "Node", "metadata": {"name": "n"}, "status": {"allocatable": {"cpu": 4, "pods": 9}}}),
        json!({"kind": "ReplicaSet", "metadata": {"name": "web", "uid": "owner"}, "spec": {"template": {"spec": {}}}}),
        pod("logs", "DaemonSet", json!({})),
        pod(
            "done",
            "Job",
            json!({"phase": "Succeeded", "startTime": "2027-03-01T00:00:30Z", "containerStatuses": ended}),
        ),
        pod("web", "ReplicaSet", json!({})),
    ];
    let dump = json!({"kind": "List", "items": items});
    let expected = [("done", 2000, [0.0, 0.0, 90.0]), ("web", 2000, [0.0, 90.0, 3600.0])];
    assert_eq!(simulate(&dump.to_string(), &dump, &[]).stints(), expected);
    assert_eq!(
        simulate_files(&[("trace", dump.to_string().as_bytes())], &[]).unwrap().stints(),
        expected
    );
}

#[test]
fn a_jobs_next_pod_waits_for_the_last_however_late_that_started() {
    let outcome = simulate_files(&[("trace", MANIFESTS.as_bytes())], &[]).unwrap();
    assert_eq!([outcome.pod("report-0").ended, outcome.pod("report-2").submitted], [720.0; 2]);
}

#[test]
fn time_in_a_queue_is_not_run_time_and_the_assumed_pool_has_the_labels_asked_for() {
    let trace =
        "name,submit,start,end,cpu,node selector\nTotal,0,500,560,1,pool=batch\nqueued,5,,,1,\n";
    let outcome = simulate_files(&[("trace", trace.as_bytes())], &[]).unwrap();
    assert_eq!(outcome.stints(), [("Total", 1000, [0.0, 120.0, 180.0])]);
    assert_eq!(outcome.json["skipped"], json!({"it never ran": 1}));
    assert!(
        simulate(trace, &on_demand(), &[])
            .notes()
            .contains("pool on-demand adds none: node(s) didn't match")
    );
}

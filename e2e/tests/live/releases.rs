//! Several releases of the chart in one cluster, each with its own nodes.

use lsmos_e2e::chart;

use super::*;

const POOLS: [(&str, &str); 2] = [("batch", "cost"), ("web", "headroom")];

fn pooled_nodes() -> Vec<Value> {
    let paid = |pool: &str, nth| {
        priced(node(&format!("{pool}-{nth}"), "4", "4Gi"), "1").labelled("pool", pool)
    };
    POOLS.iter().flat_map(|(pool, _)| [paid(pool, 0), paid(pool, 1)]).collect()
}

#[test]
fn two_releases_keep_to_their_own_nodes_leases_and_policies() -> Result<()> {
    let plane = cluster(&pooled_nodes())?;
    let (api, mut running) = (&plane.api, Vec::new());
    for (nth, (pool, preset)) in POOLS.into_iter().enumerate() {
        let settings = format!(
            "schedulerName={pool},placeOn.pool={pool},policy.preset={preset},crd.install={},extraArgs[0]=--agents=2",
            nth == 0
        );
        let options = ["--create-namespace", "--set", &settings];
        output_of(plane.helm()?.args(["install", pool]).arg(chart::path()).args(options))?;

        // No pod runs here, so lsmos is started with what its pod would have.
        let deployment =
            api.get(&format!("/apis/apps/v1/namespaces/lsmos/deployments/lsmos-{pool}"))?;
        let (pod, policy) = (&deployment["spec"]["template"], plane.folder().join(pool));
        std::fs::write(
            &policy,
            pod["metadata"]["annotations"]["lsmos.io/policy.yaml"].as_str().unwrap(),
        )?;
        let container = &pod["spec"]["containers"][0];
        assert_eq!(container["env"][1]["name"], "LSMOS_NODE_SELECTOR");
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let mut arguments =
            Vec::from_iter(container["args"].as_array().unwrap()[2..].iter().map(text));
        arguments.push(format!("--node-selector={}", text(&container["env"][1]["value"])));
        arguments.push(format!("--policy={}", policy.display()));
        let arguments = Vec::from_iter(arguments.iter().map(String::as_str));
        let lease = format!("/apis/coordination.k8s.io/v1/namespaces/lsmos/leases/{pool}");
        let account = plane.installed_account(&format!("lsmos-{pool}"), &lease)?;
        running.push(Lsmos::spawn(&plane, &account, &arguments)?.ready()?);
    }

    let create = |pool: &str, nth, cpu| {
        let name = format!("{pool}{nth}");
        api.create(&pod(&name, cpu, "1Gi").with_spec(json!({"schedulerName": pool}))).map(|_| name)
    };
    let place = |pool, nth| api.node_of(&create(pool, nth, "2")?);
    assert_eq!([place("batch", 0)?, place("batch", 1)?], ["batch-0", "batch-0"]);
    assert_eq!([place("web", 0)?, place("web", 1)?], ["web-0", "web-1"]);
    // It would fit on batch-1.
    let why = api.why_pending(&create("web", 2, "3")?, "Unschedulable")?;
    assert!(why.contains("2 node(s) didn't match scheduler-enforced node affinity"), "{why}");
    for (lsmos, (pool, _)) in running.iter().zip(POOLS) {
        assert_eq!(lsmos.metric(&format!("leader_election_master_status{{name={pool:?}}}"))?, 1.0);
    }

    let options = ["--set", "schedulerName=web,crd.install=false"];
    let third =
        output_of(plane.helm()?.args(["install", "third"]).arg(chart::path()).args(options));
    assert!(third.unwrap_err().to_string().contains("lsmos:scheduler-name:web"));
    Ok(())
}

/// So an emergency does not spill a release's pods over the other nodes.
#[test]
fn the_fallback_keeps_to_the_same_nodes_and_says_so_in_the_same_words() -> Result<()> {
    let plane = cluster(&pooled_nodes())?;
    let config = chart::kube_scheduler_config("mode=fallback,placeOn.pool=web")?;
    let _scheduler = plane.start_kube_scheduler(json!({"profiles": config["profiles"]}))?;
    for name in ["p0", "p1"] {
        plane.api.create(&pod(name, "3", "1Gi"))?;
        assert!(plane.api.node_of(name)?.starts_with("web-"));
    }
    plane.api.create(&pod("p2", "3", "1Gi"))?;
    let theirs = plane.api.why_pending("p2", "Unschedulable")?;

    let mut explain = lsmos_command()?;
    explain.args(["explain", "p2", "--node-selector=pool in (web)", "--kubeconfig"]);
    let ours = output_of(explain.arg(plane.kubeconfig()))?;
    let (filters, _) = theirs.split_once('.').unwrap();
    assert!(filters.contains("scheduler-enforced") && ours.contains(filters), "{theirs}\n{ours}");
    Ok(())
}

//! What an operator sees: alerts, the dashboard, logs, and the kubectl plugin.

use std::collections::BTreeSet;
use std::process::Command;

use lsmos_e2e::chart;

use super::*;

/// Each word that has labels after it.
fn metrics_named(queries: &[Value]) -> BTreeSet<&str> {
    let heads =
        queries.iter().filter_map(Value::as_str).flat_map(|query| query.split_inclusive('{'));
    let heads = heads.filter_map(|head| head.strip_suffix('{'));
    heads.filter_map(|head| head.rsplit([' ', '(', '\n']).next()).collect()
}

/// The queries of the alerts, and those of the dashboard.
fn queries(mode: &str) -> Result<[Vec<Value>; 2]> {
    let all = "serviceMonitor.enabled=true,alerts.enabled=true,dashboard.enabled=true";
    let objects = chart::objects("lsmos", &format!("mode={mode},{all}"))?;
    let find = |pointer| objects.iter().find_map(|object| object.pointer(pointer)).unwrap();
    let each = |list: &Value, field: &str| {
        Vec::from_iter(list.as_array().unwrap().iter().map(|item| item[field].clone()))
    };
    let dashboard: Value = serde_json::from_str(find("/data/lsmos.json").as_str().unwrap())?;
    let panels = each(&dashboard["panels"], "targets");
    let shown = panels.iter().flat_map(|targets| each(targets, "expr")).collect();
    Ok([each(find("/spec/groups/0/rules"), "expr"), shown])
}

#[test]
fn each_metric_of_the_alerts_and_the_dashboard_exists() -> Result<()> {
    let plane = cluster(&[
        priced(node("rented", "4", "8Gi"), "2"),
        priced(node("prepaid", "4", "8Gi"), "4").annotated("lsmos.io/billing", "prepaid"),
        priced(node("metered", "4", "8Gi"), "1").annotated("lsmos.io/billing", "use"),
        pod("quarter", "1", "1Gi").with_spec(json!({"nodeName": "metered"})),
    ])?;
    let [alerts, _] = queries("extender")?;
    for (lsmos, queries, count) in [
        (Lsmos::start(&plane, &[])?, queries("scheduler")?.concat(), 15),
        (Lsmos::start_extender(&plane, &[])?, alerts, 3),
    ] {
        let (names, (_, text)) = (metrics_named(&queries), lsmos.get("/metrics")?);
        let served = BTreeSet::from_iter(text.lines().filter_map(|it| it.split(['{', ' ']).next()));
        assert!(names.len() == count && names.is_subset(&served), "{names:?}\n{text}");
        wait_until("the spend", || Ok(lsmos.metric("lsmos_hourly_spend")? == 2.25))?;
    }
    Ok(())
}

#[test]
fn a_log_in_json_has_nothing_else_in_it_to_the_last_line() -> Result<()> {
    let plane = cluster(&[node("a", "1", "8Gi"), pod("web", "1", "1Gi")])?;
    let lsmos = Lsmos::start(&plane, &["--log-format=json", "--verbose"])?;
    lsmos.line("Successfully assigned")?;
    let failure = output_of(lsmos_command()?.args(["run", "--log-format=json", "--policy=\"\n"]));
    let log = format!("{}{}", lsmos.process.log(), failure.unwrap_err());
    let lines = log.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    assert!(lines.iter().all(|line| line["timestamp"].is_string() && line["message"].is_string()));
    let levels = BTreeSet::from_iter(lines.iter().filter_map(|line| line["level"].as_str()));
    assert_eq!(levels, ["DEBUG", "ERROR", "INFO"].into());
    Ok(())
}

#[test]
fn kubectl_runs_it_as_a_plugin_and_bash_completes_it() -> Result<()> {
    let plane = cluster(&[node("a", "1", "8Gi"), pod("web", "1", "1Gi")])?;
    let binary = lsmos_command()?.get_program().to_owned();
    std::os::unix::fs::symlink(&binary, plane.folder().join("kubectl-lsmos"))?;
    let plugin = |arguments: &str| {
        output_of(plane.kubectl()?.env("PATH", plane.folder()).args(arguments.split(' ')))
    };
    let answer: Value = serde_json::from_str(&plugin("lsmos explain pod/web -n default -o json")?)?;
    assert_eq!(answer["chosen"], "a");
    assert!(plugin("lsmos explain --help")?.contains("Usage: kubectl lsmos explain"));

    let script = r#"source <("$0" completions bash); COMP_WORDS=(lsmos run --dr); COMP_CWORD=2
        _lsmos lsmos --dr run; echo "${COMPREPLY[@]}""#;
    assert_eq!(output_of(Command::new("bash").args(["-c", script]).arg(binary))?, "--dry-run\n");
    Ok(())
}

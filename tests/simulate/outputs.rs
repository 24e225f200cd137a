//! The table, the CSV and the page. `cargo browser` looks at the page in Chromium.

use super::*;

#[test]
fn with_no_arguments_the_example_is_compared() {
    let table = Folder::with(&[]).lsmos(&["simulate"]).unwrap();
    let lines: Vec<_> = table.lines().collect();
    assert!(lines[0].contains("% cheaper than most-allocated"), "{table}");
    assert_eq!(
        Vec::from_iter(lines[2].split_whitespace()),
        ["lsmos", "least-allocated", "most-allocated"]
    );
    assert!(lines[3].starts_with("Bill") && lines[4].starts_with("Lower bound"), "{table}");
}

#[test]
fn names_stay_text_in_the_page_the_csv_and_the_terminal() {
    let trace = "name,namespace,submitted,duration,cpu\n<script>,=1+1,0,60,1\n\"a;=2+2,\"\"\",x,1,60,1\n\u{1b}[2J,x,2,60,99\n";
    let labels = json!({"labels": {"topology.kubernetes.io/region": "\"><script>"}});
    let cluster = fleet(json!({}), &[with(pool("@pool", 8, 1.0), with(labels, json!({"min": 1})))]);
    let outcome = simulate(trace, &cluster, &[]);
    let cells = outcome.of("lsmos").into_iter().map(|row| (&*row.pod, &*row.pool));
    assert_eq!(Vec::from_iter(cells), [("'=1+1/<script>", "'@pool"), ("x/a;'=2+2,\"", "'@pool")]);

    let folder =
        Folder::with(&[("<b>.csv", trace.as_bytes()), ("fleet", cluster.to_string().as_bytes())]);
    let table =
        folder.lsmos(&["simulate", "--trace=<b>.csv", "--cluster=fleet", "--report=page"]).unwrap();
    assert!(table.contains("x/\\u{1b}[2J") && !table.contains('\u{1b}'), "{table}");
    let page = std::fs::read_to_string(folder.0.path().join("page")).unwrap();
    assert!(page.contains("=1+1/&#60;script&#62;") && page.contains("&#60;b&#62;.csv"));
    assert!(!page.contains("<script") && !page.contains("<b>.csv"));
}

#[test]
fn an_output_never_overwrites_an_input() {
    let folder = Folder::with(&[("trace", formats::SWF.as_bytes())]);
    let error = folder.lsmos(&["simulate", "--trace=trace", "--report=./trace"]).unwrap_err();
    assert!(error.contains("would be overwritten"), "{error}");
    assert_eq!(std::fs::read_to_string(folder.0.path().join("trace")).unwrap(), formats::SWF);
    assert!(
        folder
            .lsmos(&["simulate", "--placements=no/such.csv"])
            .unwrap_err()
            .contains("cannot write no/such.csv")
    );
}

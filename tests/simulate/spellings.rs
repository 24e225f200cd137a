//! Files as people and spreadsheets save them, and files that are broken.

use super::formats::*;
use super::recordings::RECORDING;
use super::*;

/// What a replay makes of a trace, or of a list of nodes.
fn read(
    text: &[u8],
    trace_for_nodes: Option<&str>,
) -> Result<(Vec<Placement>, Value, Value), String> {
    let files = match trace_for_nodes {
        Some(trace) => vec![("trace", trace.as_bytes()), ("cluster", text)],
        None => vec![("trace", text)],
    };
    let Outcome { mut json, placements } = simulate_files(&files, &["--compare=lsmos"])?;
    Ok((placements, json["skipped"].take(), json["start"].take()))
}

fn as_any_text(clean: &str) -> Vec<Vec<u8>> {
    let utf_16 =
        [0xfeff].into_iter().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        format!("\n\n{}", clean.replace('\n', "\n\n")),
    ];
    let mut variants = Vec::from(texts.map(String::into_bytes));
    variants.extend([utf_16, gzipped(clean.as_bytes()), clean.trim_end().into()]);
    variants
}

fn as_any_table(clean: &str, separator: char) -> Vec<Vec<u8>> {
    let rows = |change: &dyn Fn(Vec<&str>) -> String| {
        let row = |line: &str| {
            if line.starts_with("; ") {
                line.into()
            } else {
                change(line.split(separator).collect())
            }
        };
        Vec::from_iter(clean.lines().map(row)).join("\n")
    };
    let (header, body) = clean.split_once('\n').unwrap();
    let has_header = header.starts_with(char::is_alphabetic);
    let in_germany = |cell: &&str| {
        if cell.parse::<f64>().is_ok() { cell.replace('.', ",") } else { cell.to_string() }
    };
    let texts = [
        rows(&|cells| cells.join(";")),
        rows(&|cells| cells.join("\t")),
        rows(&|cells| cells.join(" , ")),
        rows(&|cells| format!("\"{}\"", cells.join("\",\""))),
        rows(&|cells| cells.join(",") + ",,\n,,,,"),
        rows(&|cells| Vec::from_iter(cells.iter().map(in_germany)).join(";") + "\r\n;;;;"),
        clean.replace('\n', "\r"),
        format!("Pods, CPU and \"memory\n\n{clean}"),
        format!(
            "{}\n{body}",
            if has_header {
                header.to_uppercase().replace('_', " ").replace(' ', "-")
            } else {
                header.into()
            }
        ),
    ];
    texts.map(String::into_bytes).into_iter().chain(as_any_text(clean)).collect()
}

#[track_caller]
fn assert_all_alike(clean: &str, variants: Vec<Vec<u8>>, trace_for_nodes: Option<&str>) {
    let expected = read(clean.as_bytes(), trace_for_nodes);
    assert!(!expected.as_ref().unwrap().0.is_empty());
    for variant in variants {
        assert_eq!(
            read(&variant, trace_for_nodes),
            expected,
            "{}",
            String::from_utf8_lossy(&variant)
        );
    }
}

#[test]
fn every_table_reads_the_same_however_it_was_saved() {
    assert_all_alike(SWF, as_any_table(SWF, ' '), None);
    for trace in [WORKFLOWS, GOOGLE_TASKS, ALIBABA_PODS, SHEET] {
        assert_all_alike(trace, as_any_table(trace, ','), None);
    }
    for (nodes, trace) in [(GOOGLE_MACHINES, GOOGLE_TASKS), (ALIBABA_NODES, ALIBABA_PODS)] {
        assert_all_alike(nodes, as_any_table(nodes, ','), Some(trace));
    }
}

#[test]
fn so_do_manifests_fleets_and_recordings() {
    assert_all_alike(MANIFESTS, as_any_text(MANIFESTS), None);
    assert_all_alike(RECORDING, as_any_text(RECORDING), None);
    let fleet = "# Pods, CPU, memory\nkind: Fleet\npools:\n- name: p\n  allocatable: {cpu: 8, memory: 1Ti}\n";
    assert_all_alike(fleet, as_any_text(fleet), Some(SWF));
}

#[test]
fn a_sheet_may_spell_its_dates_durations_and_amounts_in_many_ways() {
    let dates = [
        "2027-03-25T10:05:00Z",
        "2027-03-25 19:05+09:00",
        "25.03.2027 10:05",
        "3/25/2027 10:05 AM",
        "25/03/27 10:05:00",
    ];
    let mut variants = Vec::from(dates.map(|date| SHEET.replace("2027-03-25 10:05:00", date)));
    variants.extend(
        ["90m", "1.5h", "1:30:00", "5400.0", "\"5,400.0\""].map(|it| SHEET.replace("5400", it)),
    );
    variants.push(format!("{SHEET}Total,,,5400,3,,,\n"));
    variants.extend(["1500m", "\"1,5\""].map(|it| SHEET.replace("1.5", it)));
    variants.extend(["512 MiB", "0.5gi", "536870912"].map(|it| SHEET.replace("512Mi", it)));
    variants.push(SHEET.replace(
        "name,namespace,submitted,duration,cpu",
        "Pod,Namespace,Created at,Run time (s),Cores",
    ));
    assert_all_alike(SHEET, variants.into_iter().map(String::into_bytes).collect(), None);
}

#[test]
fn a_broken_file_gets_its_name_its_line_and_what_was_expected() {
    let cases = [
        (
            SWF.replace("1 0 5 100", "1 0 5 long"),
            "line 3: field 4 (run time): expected a number, not \"long\"",
        ),
        (SWF.replace("7 -1 6.5 -1 2 500", "7"), "line 6: expected at least 18 fields, not 13"),
        (
            SWF.replace("5 100 10", "5 100 2000000000"),
            "line 3: more than the limit of 20000000 pods",
        ),
        (WORKFLOWS.replace("RunTime", "Time"), "line 1: expected a column named runtime"),
        (
            GOOGLE_TASKS.replace("11,3,", "11,33,"),
            "line 7: field 6 (event type): expected 0 to 8, not 33",
        ),
        (
            ALIBABA_PODS.replace("third,1000", "third,-5"),
            "line 4: cpu_milli: expected 0 or more, not -5",
        ),
        (ALIBABA_NODES.into(), "these are Alibaba 2023 nodes, not pods; pass them as --cluster"),
        (SHEET.replace('\n', "\r\n\r\n").replace("1.5", ""), "line 5: cpu: expected a value"),
        (SHEET.replace("512Mi", "512"), "line 3: memory: expected an amount with its unit"),
        (SHEET.replace("5400", "\"5,400\""), "line 3: duration: \"5,400\" could be 5400 or 5.400"),
        (
            SHEET.replace("2027-03-25 10:05:00", "03/04/2027"),
            "line 3: either the day or the month could come first",
        ),
        (
            SHEET.replace("2027-03-25 10:05:00", "300"),
            "line 3: expected a date, like the times before",
        ),
        (
            SHEET.replace(',', ";").replace("5400", "5.400"),
            "line 3: duration: \"5.400\" could be 5400 or 5.4000",
        ),
        (format!("{HEADER}a,46471.4167,60,1"), "the times look like a spreadsheet's day numbers"),
        (SHEET.replace("web,", "web,app,"), "line 2: expected 8 cells like the header, not 9"),
        (SHEET.replace("report", "\"report"), "line 3: expected a closing quote"),
        (
            SHEET.replace("duration", "length"),
            "line 1: expected a column named duration, or one named ended",
        ),
        (
            MANIFESTS.replace("replicas", "Replicas"),
            "line 1 (Deployment web): spec.Replicas: unknown field",
        ),
        (RECORDING.replacen("\"podGone\"", "\"podGone", 1), "line 13: unknown field `podGone:`"),
        (
            RECORDING.replace("\"version\":1", "\"version\":2"),
            "line 1: this recording is of version 2",
        ),
        ("Dear diary\n".into(), "line 1: expected a recording, manifests, a header such as"),
        (String::new(), "there is nothing in this file"),
    ];
    for (text, expected) in cases {
        let error = read(text.as_bytes(), None).expect_err(expected);
        assert!(
            error.starts_with(&format!("lsmos: trace: {expected}")),
            "{error}is not: {expected}"
        );
    }
    let whole = gzipped(SWF.repeat(3).as_bytes());
    assert!(
        read(&whole[..whole.len() - 9], None).unwrap_err().starts_with("lsmos: trace: after line")
    );
}

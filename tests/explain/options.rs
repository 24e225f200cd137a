//! Slips on the command line, which every command takes alike.

use std::process::Command;

use super::*;

#[test]
fn a_slip_is_refused_before_any_work_with_its_cause() {
    let cluster = json!({"kind": "List", "items": [paid("a", "1"), service()]}).to_string();
    let files = [("cluster", cluster.as_bytes()), ("table", b"name,cpu\nsecret,1\n")];
    for (command, cause) in [
        ("explain probe --cluster cluster --at 2107-06-01", "a year from 1900 to 2099"),
        ("simulate --start 2107-06-01", "a year from 1900 to 2099"),
        ("explain default/probe -n shop --cluster cluster", "name only one"),
        ("explain probe --cluster table", "invalid type: text"),
        ("simulate --report -", "name a file"),
        ("simulate --placements new/", "it is a folder"),
        ("tune --report .", "it is a folder"),
        ("tune --budget 0", "more than 0, and at most 1d"),
        ("consolidate --timeout 25h", "more than 0, and at most 1d"),
    ] {
        let error = lsmos(&files, &Vec::from_iter(command.split(' '))).unwrap_err();
        assert!(error.contains(cause), "{command}: {error}");
    }
}

#[test]
fn consolidate_says_why_it_has_nothing_to_work_on() {
    let theirs = on("a", service()).with_spec(json!({"schedulerName": "default-scheduler"}));
    let cluster = json!({"kind": "List", "items": [paid("a", "1"), theirs]}).to_string();
    let arguments = ["consolidate", "--cluster=cluster", "--node-selector=pool=none"];
    let answer = lsmos(&[("cluster", cluster.as_bytes())], &arguments).unwrap();
    assert!(
        answer.contains("no pod names lsmos") && answer.contains("matches no node"),
        "{answer}"
    );
}

#[test]
fn a_closed_stderr_is_no_crash() {
    let (_, closed) = std::io::pipe().map(|(reader, writer)| (drop(reader), writer)).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_lsmos"));
    let status = command.args(["prices", "--catalog=/no/such/file"]).stderr(closed).status();
    assert_eq!(status.unwrap().code(), Some(1));
}

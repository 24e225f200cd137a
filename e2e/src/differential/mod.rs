//! Asks the real kube-scheduler and lsmos the same questions, on seeded random clusters.

mod dice;
mod oracle;
mod pods;
mod storage;
mod worlds;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{lsmos_command, output_of};
use oracle::{Oracle, Question};

/// Probes for each random cluster.
const PROBES: usize = 100;

/// Shrinking one takes a minute, and more are seldom news.
const MOST_MISMATCHES: usize = 3;

/// A cluster, and pending pods to ask about one at a time.
#[derive(Clone)]
struct Case {
    objects: Vec<Value>,
    probes: Vec<Value>,
}

/// Where a probe fits, and why not elsewhere.
#[derive(Debug, Default, PartialEq)]
struct Verdict {
    feasible: BTreeSet<String>,
    /// Such as `2 Insufficient cpu`, or the one reason that holds for the whole pod.
    reasons: BTreeSet<String>,
}

#[derive(Default)]
pub struct Report {
    pub probes: usize,
    /// For each reason: the probes for which it rejected some node, and of those, the ones that still fitted on another.
    pub coverage: BTreeMap<String, [usize; 2]>,
    /// Each a small case file.
    pub mismatches: Vec<PathBuf>,
}

/// Runs at least `probes` probes. A cluster's first mismatch is saved in `folder`.
pub fn run(first_seed: u64, probes: usize, folder: &Path) -> Result<Report> {
    let (oracle, mut report) = (Oracle::start()?, Report::default());
    for seed in (first_seed..).take(probes.div_ceil(PROBES)) {
        let case = worlds::generate(seed, PROBES);
        let mut first_mismatch = None;
        for (question, probe) in
            oracle.ask(&case).with_context(|| format!("seed {seed}"))?.iter().zip(&case.probes)
        {
            report.count(&question.verdict);
            if ask_lsmos(question)? != question.verdict {
                first_mismatch.get_or_insert(probe.clone());
            }
        }
        if let Some(probe) = first_mismatch {
            let path = folder.join(format!("mismatch-{seed}.yaml"));
            std::fs::create_dir_all(folder)?;
            std::fs::write(&path, shrink(&oracle, Case { probes: vec![probe], ..case })?)?;
            report.mismatches.push(path);
        }
        if report.mismatches.len() == MOST_MISMATCHES {
            break;
        }
    }
    Ok(report)
}

fn ask_lsmos(Question { cluster, probe, omits_unnamed, .. }: &Question) -> Result<Verdict> {
    let file = cluster.with_file_name("probe.json");
    std::fs::write(&file, probe.to_string())?;
    let name = probe["metadata"]["name"].as_str().context("no name")?;
    let mut command = lsmos_command()?;
    command.args(["explain", name, "-o=json", "--cluster"]).arg(cluster).arg("--cluster").arg(file);
    let answer: Value = serde_json::from_str(&output_of(&mut command)?)?;

    let (mut verdict, mut counts) = (Verdict::default(), BTreeMap::<&str, usize>::new());
    for node in answer["nodes"].as_array().context("no nodes")? {
        verdict
            .feasible
            .extend(node["name"].as_str().filter(|_| node["feasible"] == true).map(String::from));
        let reasons = node["reasons"].as_array().into_iter().flatten().filter_map(Value::as_str);
        reasons.for_each(|reason| *counts.entry(reason).or_default() += 1);
    }
    verdict.reasons = match answer["message"].as_str().filter(|_| verdict.feasible.is_empty()) {
        Some(message) => oracle::reasons_in(message),
        None => counts.iter().map(|(reason, count)| format!("{count} {reason}")).collect(),
    };
    verdict.reasons.retain(|reason| !(*omits_unnamed && reason.ends_with("[NodeAffinity]")));
    Ok(verdict)
}

/// Takes away objects, and then parts of the probe, for as long as the answers still differ.
fn shrink(oracle: &Oracle, mut case: Case) -> Result<String> {
    let mismatch = |case: &Case| -> Result<Option<String>> {
        let question = oracle.ask(case)?.remove(0);
        let (ours, theirs) = (ask_lsmos(&question)?, &question.verdict);
        let cluster: Vec<Value> =
            serde_json::from_str(&std::fs::read_to_string(&question.cluster)?)?;
        let documents: String =
            cluster.iter().chain([&question.probe]).map(|it| format!("---\n{it}\n")).collect();
        Ok((ours != *theirs)
            .then(|| format!("# kube-scheduler: {theirs:?}\n# lsmos: {ours:?}\n{documents}")))
    };
    let mut smallest = mismatch(&case)?.context("a mismatch did not repeat")?;
    let mut keep_if_it_differs = |case: &mut Case, smaller: Case| {
        let found = mismatch(&smaller).ok().flatten();
        found.map(|text| (smallest, *case) = (text, smaller)).is_some()
    };
    for chunk in [16, 4, 1] {
        let mut start = 0;
        while start < case.objects.len() {
            let mut smaller = case.clone();
            smaller.objects.drain(start..case.objects.len().min(start + chunk));
            start += if keep_if_it_differs(&mut case, smaller) { 0 } else { chunk };
        }
    }
    for field in [
        "affinity",
        "nodeSelector",
        "tolerations",
        "topologySpreadConstraints",
        "volumes",
        "initContainers",
    ] {
        let mut smaller = case.clone();
        if smaller.probes[0]["spec"][field].take() != json!(null) {
            keep_if_it_differs(&mut case, smaller);
        }
    }
    Ok(smallest)
}

impl Report {
    fn count(&mut self, verdict: &Verdict) {
        self.probes += 1;
        for reason in &verdict.reasons {
            let words = reason.split(' ').skip_while(|word| word.parse::<usize>().is_ok());
            let words: Vec<_> = words
                .map(|word| if word.contains('"') || word.contains("/p") { "…" } else { word })
                .collect();
            let counts = self.coverage.entry(words.join(" ")).or_default();
            counts[0] += 1;
            counts[1] += usize::from(!verdict.feasible.is_empty());
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "| Reason | Rejected some node | And another fitted |\n| --- | --- | --- |")?;
        for (reason, [some, not_all]) in &self.coverage {
            writeln!(f, "| {reason} | {some} | {not_all} |")?;
        }
        writeln!(f, "\n{} probes; mismatches: {:?}", self.probes, self.mismatches)
    }
}

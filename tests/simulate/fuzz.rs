//! Damaged copies of good input, for every parser of ours. Each may refuse it, and none may panic.
//!
//! `FUZZ_CASES` in the environment is how many each gets.

use std::collections::BTreeMap;
use std::io::Write;
use std::panic::catch_unwind;
use std::path::Path;

use anyhow::{Context, Result};
use fastrand::Rng;
use flate2::{Compression, write::GzEncoder};
use lsmos::catalog::Catalog;
use lsmos::extender::protocol::{BindRequest, Offer, Preemptions};
use lsmos::files::{Input, read_series};
use lsmos::k8s::wire::{self, Object};
use lsmos::k8s::{convert, durations, files};
use lsmos::model::{Feed, Measure, Origin, Policy, Quantity, Text, parse_duration, time};
use lsmos::sim::Scenario;

use super::common::Folder;
use super::formats::*;

type Parser = fn(&Path) -> Result<()>;

/// What takes the place of a word or a number.
const ODDITIES: [&str; 40] = [
    "",
    "0",
    "-1",
    "-0",
    "0.0000000001",
    "1e308",
    "1e-320",
    "NaN",
    "inf",
    "2147483648",
    "4294967295",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551616",
    "8Ei",
    "1e19",
    "9999",
    "24",
    "60",
    "9999-12-31T23:59:59Z",
    "0001-01-01",
    "99999999h",
    "-5m",
    "1ns",
    "100%",
    "null",
    "true",
    "[]",
    "{}",
    "\"",
    ",",
    ";",
    "\n",
    "\r",
    "\0",
    "é",
    "\u{feff}",
    "１",
    "*a",
];

fn damaged(good: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = good.to_vec();
    for _ in 0..rng.u8(1..=3) {
        let digits = Vec::from_iter((0..bytes.len()).filter(|&at| bytes[at].is_ascii_digit()));
        let at = rng.choice(digits).filter(|_| rng.bool()).unwrap_or(rng.usize(..=bytes.len()));
        let around = |is_inside: fn(&u8) -> bool| {
            at - bytes[..at].iter().rev().take_while(|it| is_inside(it)).count()
                ..at + bytes[at..].iter().take_while(|it| is_inside(it)).count()
        };
        let (line, oddity) = (around(|&it| it != b'\n'), rng.choice(ODDITIES).unwrap().as_bytes());
        let (place, new) = match rng.u8(..12) {
            0 => (at..bytes.len(), Vec::new()),
            1 => (line, Vec::new()),
            2 => (line.clone(), [&bytes[line]; 2].join(&b'\n')),
            3 => (at..bytes.len().min(at + 1), vec![rng.u8(..)]),
            4..8 => (around(u8::is_ascii_digit), oddity.into()),
            _ => (around(|it| it.is_ascii_alphanumeric() || b"-.:".contains(it)), oddity.into()),
        };
        bytes.splice(place, new);
    }
    bytes
}

fn fuzz(parse: Parser, samples: &[impl AsRef<[u8]>]) {
    let cases = std::env::var("FUZZ_CASES").map_or(200, |count| count.parse().unwrap());
    let (file, mut rng) = (tempfile::NamedTempFile::new().unwrap(), Rng::with_seed(1));
    let (path, mut accepted) = (file.path(), 0);
    for sample in samples {
        std::fs::write(path, sample).unwrap();
        parse(path).unwrap();
    }
    for sample in samples.iter().cycle().take(cases) {
        let input = damaged(sample.as_ref(), &mut rng);
        std::fs::write(path, &input).unwrap();
        let result = catch_unwind(|| parse(path).is_ok());
        accepted += usize::from(
            result.unwrap_or_else(|_| panic!("on {:?}", String::from_utf8_lossy(&input))),
        );
    }
    assert!((1..cases).contains(&accepted), "{accepted} of {cases} were accepted");
}

fn ours(path: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn word(path: &Path) -> Result<()> {
    let text = std::fs::read_to_string(path)?;
    let readings = [
        text.parse::<Quantity>().is_ok(),
        parse_duration(&text).is_ok(),
        time::parse_time(&text).is_some(),
        convert::parse_selector(&text).is_ok(),
    ];
    readings.contains(&true).then_some(()).context("it is none of these")
}

/// What is read must also survive a decision.
fn explain(cluster: &Path, policies: BTreeMap<Text, Policy>) -> Result<()> {
    let snapshot = files::read_cluster(&[cluster.into()])?;
    let pod = snapshot.pods.iter().rfind(|pod| !pod.is_bound()).context("no pod")?.clone();
    let at = "2027-01-15T12:00:00Z".parse()?;
    lsmos::explain::explain(snapshot, pod, policies, Default::default(), at)
        .map(|it| drop(it.to_string()))
}

fn cluster(path: &Path) -> Result<()> {
    explain(path, BTreeMap::new())
}

fn policy(path: &Path) -> Result<()> {
    let cluster = concat!(env!("CARGO_MANIFEST_DIR"), "/manifests/examples/cluster.yaml");
    explain(cluster.as_ref(), files::read_policies(path)?)
}

fn trace(path: &Path) -> Result<()> {
    Scenario::read(&[path.into()], &[], BTreeMap::new(), 4).map(drop)
}

fn site(path: &Path) -> Result<()> {
    lsmos::sim::site::Site::read(&[path.into()]).map(drop)
}

fn series(path: &Path) -> Result<()> {
    let (measure, origin) = (Measure::Electricity, Origin::File(path.into()));
    let feed = Feed { measure, origin, column: None, scale: 1.0, series: None };
    let series = read_series(Input::open(path, Input::LARGE)?, &feed)?;
    assert!(series.integral(1.8e9..1.9e9).is_finite());
    Ok(())
}

fn catalogue(path: &Path) -> Result<()> {
    Catalog::read(&[path.into()]).map(drop)
}

fn request(path: &Path) -> Result<()> {
    let body = std::fs::read_to_string(path)?;
    let offer = || {
        let offer: Offer = serde_json::from_str(&body)?;
        convert::pod(offer.pod()?);
        let places = Vec::from_iter(0..offer.names()?.len());
        anyhow::Ok(serde_json::to_string(&offer.keeping(&places))?)
    };
    let preemptions = || serde_json::from_str::<Preemptions>(&body)?.by_node().map(drop);
    let bind = || Ok(serde_json::from_str::<BindRequest>(&body).map(drop)?);
    offer().map(drop).or_else(|_| preemptions()).or_else(|_| bind())
}

fn protobuf(path: &Path) -> Result<()> {
    let pod: wire::Pod = wire::Pod::ENCODING.decode_or_outline(&std::fs::read(path)?)?;
    convert::pod(pod);
    Ok(())
}

fn stored(path: &Path) -> Result<()> {
    let text = std::fs::read_to_string(path)?;
    let data =
        [durations::KEY, lsmos::adaptive::History::KEY].map(|key| (key.into(), text.clone()));
    let map = wire::ConfigMap { data: data.into(), ..Default::default() };
    durations::read(&map).map(drop).or_else(|_| lsmos::adaptive::History::read(&map).map(drop))
}

#[test]
fn quantities_durations_times_and_selectors() {
    let selector = "a.b/c in (1,2),d>3,!e";
    fuzz(word, &["1.5Gi", "12e3", "250m", "1h30m", "2d", "2027-03-01 22:00+09:00", selector]);
}

#[test]
fn objects_with_their_annotations() {
    const ANNOTATED: &str = "
{kind: Node, metadata: {name: a, annotations: {lsmos.io/hourly-price: '1.5', lsmos.io/billing: node,
  lsmos.io/time-zone: Asia/Tokyo, lsmos.io/available-until: '2027-01-16T00:00:00Z'}},
  status: {allocatable: {cpu: 8, memory: 32Gi, pods: 110, nvidia.com/gpu: 2}}}
---
{kind: Pod, metadata: {name: p, creationTimestamp: '2027-01-15T11:00:00Z', annotations: {
  lsmos.io/expected-duration: 2h, lsmos.io/deadline: 12h, lsmos.io/group: g, lsmos.io/group-size: '1'}},
  spec: {activeDeadlineSeconds: 9000, priority: 5, restartPolicy: Never,
  containers: [{name: c, resources: {requests: {cpu: 500m, memory: 1Gi, nvidia.com/gpu: 1}}}]}}";
    fuzz(cluster, &[ANNOTATED]);
    let cases =
        ["spread-min-domains", "static-pv-matching", "sidecar-then-init", "node-affinity-gt-lt"];
    fuzz(cluster, &cases.map(|name| ours(&format!("tests/cases/{name}.yaml"))));
}

#[test]
fn policies_with_their_tariffs() {
    fuzz(policy, &[ours("manifests/examples/policies.yaml")]);
}

#[test]
fn traces_and_their_clusters() {
    let recording = include_str!("recording-v1.jsonl");
    fuzz(trace, &[SWF, WORKFLOWS, GOOGLE_TASKS, ALIBABA_PODS, SHEET, MANIFESTS, recording]);
    fuzz(
        site,
        &[
            GOOGLE_MACHINES.into(),
            ALIBABA_NODES.into(),
            ours("manifests/fleets/prepaid-and-burst.yaml"),
        ],
    );
}

#[test]
fn series_and_catalogues() {
    fuzz(series, &["time,price\n2027-01-01 00:00,10\n2027-01-01 01:00,-4.5\n2027-01-01 02:00,7\n"]);
    let skypilot = "InstanceType,AcceleratorName,AcceleratorCount,Region,Price,SpotPrice\n\
                    small,,,west,0.4,0.08\n,T4,2,west,0.7,0.2\n";
    let custom = "InstanceID,Region,AssetClass,InstanceIDField,InstanceType,MarketPriceHourly\n,west,node,,small,0.5\n";
    fuzz(catalogue, &[skypilot, custom, r#"{"CPU": "0.5", "spotCPU": 0.25, "RAM": "0.125"}"#]);
}

#[test]
fn requests_to_the_extender() {
    let names = [
        "filter-nodecache-true",
        "filter-nodecache-false",
        "preempt-nodecache-true",
        "bind-nodecache-true",
    ];
    fuzz(request, &names.map(|name| ours(&format!("e2e/captures/{name}.json"))));
}

#[test]
fn what_the_api_server_sends_and_stores() {
    let field = |tag: u8, content: &[u8]| [&[tag << 3 | 2, content.len() as u8], content].concat();
    let requests = field(2, &[field(1, b"cpu"), field(2, &field(1, b"500m"))].concat());
    let container = field(2, &[field(1, b"app"), field(8, &requests)].concat());
    let metadata = [field(1, b"web"), field(8, &[8, 0xff, 0xff, 0xff, 0x7f])].concat();
    fuzz(protobuf, &[[field(1, &metadata), field(2, &container)].concat()]);
    let learned =
        br#"{"version": 1, "kinds": [["job", [[1800000000, 600, 900], [1800000900, 5, 0]]]]}"#;
    fuzz(stored, &[learned.into(), ours("tests/tune/history-v1.json")]);
}

#[test]
fn an_endless_object_line_or_gzip_stream_is_refused() {
    let refusal = |file: &[u8]| {
        Folder::with(&[("file", file)]).lsmos(&["simulate", "--trace=file"]).unwrap_err()
    };
    let header = include_str!("recording-v1.jsonl").split_inclusive('\n').next().unwrap();
    let sheet = "name,submitted,duration,cpu\n";
    for head in [r#"{"kind": "Pod", "x": ""#, sheet, header] {
        let error = refusal((head.to_owned() + &"a".repeat(21 << 20)).as_bytes());
        assert!(error.contains("a line or object is over 20 MiB"), "{error}");
    }
    let mut bomb = GzEncoder::new(Vec::new(), Compression::best());
    bomb.write_all((sheet.to_owned() + &"a".repeat(10 << 20)).as_bytes()).unwrap();
    let error = refusal(&bomb.finish().unwrap());
    assert!(error.contains("unzips to over 256 times its size"), "{error}");
}

#[test]
fn a_large_file_of_small_objects_is_read() {
    let secret = format!(r#"{{"kind": "Secret", "data": {{"key": "{}"}}}}"#, "a".repeat(1 << 20));
    let list = format!(r#"{{"kind": "List", "items": [{}]}}"#, vec![&*secret; 22].join(","));
    let folder =
        Folder::with(&[("list", list.as_bytes()), ("stream", secret.repeat(22).as_bytes())]);
    files::read_cluster(&["list", "stream"].map(|name| folder.0.path().join(name))).unwrap();
}

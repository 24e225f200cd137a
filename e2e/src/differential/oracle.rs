//! kube-scheduler's feasible nodes, by way of an extender that notes them and then turns them all down.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Case, Verdict, worlds};
use crate::api::{collection_of, path_of};
use crate::{ControlPlane, wait_for, wait_until};

const OUR_REASON: &str = "probed";

/// The nodes that passed every filter, by the name of the pod.
type Offers = Arc<Mutex<HashMap<String, BTreeSet<String>>>>;

pub struct Oracle {
    plane: ControlPlane,
    extender_url: String,
    offers: Offers,
    /// It is Kubernetes 1.31.
    is_oldest: bool,
}

/// The objects are as the API server returned them, with its defaults.
pub struct Question {
    pub cluster: PathBuf,
    pub probe: Value,
    pub verdict: Verdict,
    /// Kubernetes 1.31 gives no reason for the nodes that a pod's affinity does not name.
    pub omits_unnamed: bool,
}

impl Oracle {
    pub fn start() -> Result<Self> {
        let plane = ControlPlane::start()?;
        plane.api.create_all(&worlds::constants())?;
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (extender_url, offers) =
            (format!("http://{}", listener.local_addr()?), Offers::default());
        let shared = offers.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let offers = shared.clone();
                std::thread::spawn(move || serve(&stream, &offers));
            }
        });
        let is_oldest = plane.api.get("/version")?["minor"] == "31";
        Ok(Self { plane, extender_url, offers, is_oldest })
    }

    pub fn ask(&self, case: &Case) -> Result<Vec<Question>> {
        let case = &mut case.clone();
        // The oldest overlooks attachments and sidecars' host ports, which lsmos counts in every release.
        case.objects.retain(|object| !self.is_oldest || object["kind"] != "VolumeAttachment");
        for object in case.objects.iter_mut().chain(&mut case.probes).filter(|_| self.is_oldest) {
            let sidecars = object.pointer_mut("/spec/initContainers").and_then(Value::as_array_mut);
            sidecars.into_iter().flatten().for_each(|sidecar| sidecar["ports"] = Value::Null);
        }
        let answers = self.set_up(case).and_then(|(cluster, probes)| self.answer(&cluster, probes));
        let collections = case.objects.iter().chain(&case.probes).map(collection_of);
        for collection in collections.collect::<Result<BTreeSet<_>>>()? {
            self.plane.api.delete(&collection)?;
        }
        answers
    }

    /// Returns the cluster and the probes as they were stored.
    fn set_up(&self, case: &Case) -> Result<(Vec<Value>, Vec<Value>)> {
        let api = &self.plane.api;
        let probes: Vec<Value> =
            case.probes.iter().map(|probe| api.create(probe)).collect::<Result<_>>()?;
        let mut cluster = api.list("/api/v1/namespaces")?;
        cluster.iter_mut().for_each(|namespace| namespace["kind"] = json!("Namespace"));
        for mut object in case.objects.iter().cloned() {
            if let Some(owner) = object.pointer_mut("/metadata/ownerReferences/0")
                && let Some(pod) = probes
                    .iter()
                    .chain(&cluster)
                    .find(|pod| pod["metadata"]["name"] == owner["uid"])
            {
                owner["uid"] = pod["metadata"]["uid"].clone();
            }
            let mut stored = api.create_with_status(&object)?;
            if object["metadata"]["labels"][worlds::TERMINATING].is_string() {
                api.delete_gracefully(&path_of(&object)?)?;
                stored = api.get(&path_of(&object)?)?;
            }
            cluster.push(stored);
        }
        Ok((cluster, probes))
    }

    /// A new scheduler for each case has seen all of it before its first attempt.
    fn answer(&self, cluster: &[Value], probes: Vec<Value>) -> Result<Vec<Question>> {
        let file = self.plane.folder().join("cluster.json");
        std::fs::write(&file, json!(cluster).to_string())?;
        let pending = "/api/v1/pods?fieldSelector=spec.nodeName%3D";
        let api = &self.plane.api;
        let nominations = |pods: &[Value]| {
            pods.iter().filter(|pod| pod["status"]["nominatedNodeName"].is_string()).count()
        };
        wait_until("the API server's cache", || {
            let cached = api.list(&format!("{pending}&resourceVersion=0"))?;
            Ok(nominations(&cached) == nominations(cluster)
                && probes.iter().all(|probe| {
                    cached.iter().any(|pod| pod["metadata"]["uid"] == probe["metadata"]["uid"])
                }))
        })?;

        self.offers.lock().expect("no panic").clear();
        let _scheduler = self.plane.start_kube_scheduler(json!({
            "percentageOfNodesToScore": 100,
            "podInitialBackoffSeconds": 600,
            "podMaxBackoffSeconds": 600,
            // With no plugin left at this stage, a nominee would lose its nomination.
            "profiles": [{"plugins": {"postFilter": {"disabled": [{"name": "DefaultPreemption"}]}}}],
            "extenders": [{"urlPrefix": self.extender_url, "filterVerb": "filter", "nodeCacheCapable": true}],
        }))?;
        let pods = wait_for("every probe's condition", || {
            let pods = api.list(pending)?;
            Ok(pods.iter().all(|pod| pod["status"]["conditions"].is_array()).then_some(pods))
        })?;
        ensure!(nominations(&pods) == nominations(cluster), "kube-scheduler dropped a nomination");

        let offers = self.offers.lock().expect("no panic");
        let question = |probe: Value| {
            let name = probe["metadata"]["name"].as_str().context("no name")?;
            let pod = pods
                .iter()
                .find(|pod| pod["metadata"]["name"] == name)
                .context("a probe was bound")?;
            let message =
                pod["status"]["conditions"][0]["message"].as_str().context("no message")?;
            let verdict = Verdict {
                feasible: offers.get(name).cloned().unwrap_or_default(),
                reasons: if self.is_oldest {
                    in_newer_form(reasons_in(message))
                } else {
                    reasons_in(message)
                },
            };
            Ok(Question { cluster: file.clone(), probe, verdict, omits_unnamed: self.is_oldest })
        };
        probes.into_iter().map(question).collect()
    }
}

/// The filters' part of a message, without our extender's.
pub fn reasons_in(message: &str) -> BTreeSet<String> {
    let filters = message.split(". ").next().unwrap_or_default();
    let reasons = filters.split_once("available:").map_or(filters, |(_, reasons)| reasons.trim());
    let reasons = reasons.trim_end_matches('.').split(", ");
    let reasons = reasons.filter(|reason| !reason.is_empty() && !reason.ends_with(OUR_REASON));
    reasons.map(String::from).collect()
}

/// Reasons that come to the same words are counted together.
fn in_newer_form(reasons: BTreeSet<String>) -> BTreeSet<String> {
    let (mut whole, mut counts) = (BTreeSet::new(), BTreeMap::<_, usize>::new());
    for reason in &reasons {
        match reason
            .split_once(' ')
            .and_then(|(count, rest)| Some((count.parse::<usize>().ok()?, rest)))
        {
            Some((count, rest)) => *counts.entry(in_newer_words(rest)).or_default() += count,
            None => drop(whole.insert(reason.to_owned())),
        }
    }
    whole.extend(counts.iter().map(|(reason, count)| format!("{count} {reason}")));
    whole
}

/// Kubernetes 1.31 has three reasons in other words.
fn in_newer_words(reason: &str) -> &str {
    const CHANGES: [(&str, &str); 3] = [
        ("node(s) had untolerated taint {", "node(s) had untolerated taint(s)"),
        (
            "node(s) had volume node affinity",
            "node(s) didn't match PersistentVolume's node affinity",
        ),
        (
            "node has pod using PersistentVolumeClaim",
            "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode \
             already in-use by another pod",
        ),
    ];
    CHANGES.iter().find(|(old, _)| reason.starts_with(old)).map_or(reason, |(_, new)| new)
}

fn serve(mut stream: &TcpStream, offers: &Offers) -> Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    loop {
        let head =
            reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let length =
            head.filter_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok()).last();
        let call: Value = serde_json::from_reader(reader.by_ref().take(length.context("closed")?))?;
        let nodes: BTreeSet<String> = serde_json::from_value(call["NodeNames"].clone())?;
        let failed: serde_json::Map<_, _> =
            nodes.iter().map(|node| (node.clone(), json!(OUR_REASON))).collect();
        let name = call["Pod"]["metadata"]["name"].as_str().context("no pod")?;
        offers.lock().expect("no panic").insert(name.into(), nodes);
        let body = json!({"NodeNames": [], "FailedAndUnresolvableNodes": failed}).to_string();
        stream.write_all(
            format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
        )?;
    }
}

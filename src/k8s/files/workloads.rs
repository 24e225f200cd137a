//! Reads manifests for a replay, in which pods and the objects that make them are templates.

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::documents::{self, Digest, Found};
use super::dump::{Named, Reader, is_by_hand, kind_of, label_of};
use super::{defaults, spelling};
use crate::files::Input;
use crate::k8s::Snapshot;
use crate::k8s::wire::{self, excerpt};
use crate::model::Text;

const TEMPLATES: [&str; 2] = ["/spec/template/spec/containers", "/spec/jobTemplate"];

#[derive(Default)]
pub struct Manifests {
    /// All but the pods.
    pub cluster: Snapshot,
    pub workloads: Vec<Workload>,
    /// Each with its place.
    pub fleets: Vec<(String, Value)>,
    /// How many hand-written objects make pods in a way that we do not know, as a CronJob does.
    pub other_makers: usize,
}

pub struct Workload {
    /// The file, and where in it.
    pub place: String,
    pub maker: Maker,
    pub name: Text,
    /// As [`excerpt::pod`] makes it.
    pub template: String,
    /// It came from an API server.
    pub is_stored: bool,
    pub node: Option<Text>,
    pub created: Option<Timestamp>,
    pub deleted: Option<Timestamp>,
    /// When a pod that has finished started and ended.
    pub ran: Option<(Timestamp, Timestamp)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Maker {
    Pod,
    Replicas(u32),
    Job {
        completions: u32,
        parallelism: u32,
    },
    DaemonSet,
    /// A ReplicaSet that its Deployment stands for.
    Owned,
}

pub fn read_manifests(inputs: impl IntoIterator<Item = Input>) -> Result<Manifests> {
    let (mut reader, mut manifests) = (Reader::default(), Manifests::default());
    let mut drafts = Vec::new();
    for input in inputs {
        input.read_with(|input| {
            for Found { place, digest, kind_of_list } in documents::read(input)? {
                let path = &input.path;
                match digest {
                    Part::Other(digest) => {
                        reader.take(path, Found { place, digest, kind_of_list })?
                    }
                    Part::Fleet(it) => {
                        manifests.fleets.push((format!("{}: {place}", path.display()), it))
                    }
                    Part::OtherMaker => manifests.other_makers += 1,
                    Part::Workload(label, draft) => {
                        let mut draft = draft.with_context(|| format!("{place}{label}"))?;
                        draft.workload.place = format!("{}: {place}{label}", path.display());
                        drafts.push(draft);
                    }
                }
            }
            Ok(())
        })?;
    }
    let mut warnings = Vec::new();
    for Draft { mut workload, unadmitted } in drafts.into_iter().map(|draft| *draft) {
        if let Some(mut pod) = unadmitted {
            let missing = reader.admission.admit(&mut pod);
            warnings.extend(missing.iter().map(|what| format!("{}: {what}", workload.place)));
            workload.template = excerpt::pod(pod);
        }
        manifests.workloads.push(workload);
    }
    manifests.cluster = reader.finish()?;
    manifests.cluster.warnings.extend(warnings);
    Ok(manifests)
}

enum Part {
    Workload(String, Result<Box<Draft>>),
    Fleet(Value),
    OtherMaker,
    Other(Named),
}

struct Draft {
    workload: Workload,
    /// Its pod, if that must wait for the objects that admission consults.
    unadmitted: Option<Value>,
}

impl Digest for Part {
    fn digest(mut object: Value) -> Self {
        let kind = kind_of(&object).to_ascii_lowercase();
        let group = object["apiVersion"].as_str().and_then(|version| version.split_once('/'));
        match (group.map_or("", |(group, _)| group), &*kind) {
            ("" | "lsmos.io", "fleet") => {
                defaults::drop_nulls(&mut object);
                Self::Fleet(object)
            }
            ("", "pod")
            | ("" | "apps", "deployment" | "replicaset" | "statefulset" | "daemonset")
            | ("" | "batch", "job") => {
                Self::Workload(label_of(&object), draft(&kind, object).map(Box::new))
            }
            _ if is_by_hand(&object) && TEMPLATES.iter().any(|at| object.pointer(at).is_some()) => {
                Self::OtherMaker
            }
            _ => Self::Other(Named::digest(object)),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    replicas: Option<u32>,
    completions: Option<u32>,
    parallelism: Option<u32>,
}

fn draft(kind: &str, mut object: Value) -> Result<Draft> {
    defaults::drop_nulls(&mut object);
    let is_stored = !is_by_hand(&object);
    match kind {
        _ if is_stored => {}
        "pod" => spelling::check_pod(&object)?,
        _ => spelling::check_workload(kind, &object)?,
    }
    let meta: wire::Meta = wire::decode("metadata", &object["metadata"])?;
    let stem = object["metadata"]["generateName"].as_str().unwrap_or_default();
    let name = if meta.name.is_empty() { stem.trim_end_matches('-').into() } else { meta.name };
    ensure!(!name.is_empty(), "metadata.name: expected a name");

    let Counts { replicas, completions, parallelism } = wire::decode("spec", &object["spec"])?;
    let parallelism = parallelism.unwrap_or(1);
    let maker = match kind {
        "pod" => Maker::Pod,
        "job" => Maker::Job { completions: completions.unwrap_or(parallelism), parallelism },
        "daemonset" => Maker::DaemonSet,
        "replicaset" if meta.owner_references.iter().any(|it| it.kind == "Deployment") => {
            Maker::Owned
        }
        _ => Maker::Replicas(replicas.unwrap_or(1)),
    };
    let ran = run_of(&object["status"]).filter(|_| maker == Maker::Pod);
    let mut pod = if maker == Maker::Pod { object } else { pod_of(kind, &name, object)? };
    defaults::fill_pod(&mut pod);
    let field = if maker == Maker::Pod { "" } else { "spec.template" };
    let node = wire::decode::<wire::Pod>(field, &pod)?.spec.node_name;

    let (template, unadmitted) = match is_stored && maker == Maker::Pod {
        true => (excerpt::pod(pod), None),
        false => (String::new(), Some(pod)),
    };
    let workload = Workload {
        place: String::new(),
        maker,
        name,
        template,
        is_stored,
        node: (!node.is_empty()).then_some(node),
        created: meta.creation_timestamp,
        deleted: meta.deletion_timestamp,
        ran,
    };
    Ok(Draft { workload, unadmitted })
}

/// The pod that the object's controller would make.
fn pod_of(kind: &str, name: &str, mut object: Value) -> Result<Value> {
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or("default").to_owned();
    let mut pod = object.pointer_mut("/spec/template").map(Value::take).unwrap_or_default();
    let is_whole =
        pod["spec"].is_object() && (pod["metadata"].is_object() || pod["metadata"].is_null());
    ensure!(is_whole, "spec.template: expected a pod's metadata and spec");
    let owner = match kind {
        "statefulset" => "StatefulSet",
        "daemonset" => "DaemonSet",
        "job" => "Job",
        _ => "ReplicaSet",
    };
    let uid = format!("{kind}/{namespace}/{name}");
    pod["metadata"]["namespace"] = namespace.into();
    pod["metadata"]["ownerReferences"] =
        json!([{"kind": owner, "name": name, "uid": uid, "controller": true}]);
    if owner == "Job" {
        pod["spec"]["restartPolicy"] = "Never".into();
    }
    Ok(pod)
}

fn run_of(status: &Value) -> Option<(Timestamp, Timestamp)> {
    let time = |value: &Value| value.as_str()?.parse::<Timestamp>().ok();
    let is_finished = matches!(status["phase"].as_str(), Some("Succeeded" | "Failed"));
    let started = time(&status["startTime"]).filter(|_| is_finished)?;
    let containers = status["containerStatuses"].as_array().into_iter().flatten();
    let ended = containers.filter_map(|it| time(&it["state"]["terminated"]["finishedAt"])).max();
    Some((started, ended.unwrap_or(started)))
}

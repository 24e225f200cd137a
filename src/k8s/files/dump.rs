//! Reads a cluster from what `kubectl get` printed, or from manifests that a person wrote.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::admission::Admission;
use super::documents::{self, Digest, Found};
use super::{defaults, spelling};
use crate::files::Input;
use crate::k8s::facts::{SOURCES, Source};
use crate::k8s::policy::PolicyObject;
use crate::k8s::{Snapshot, wire};
use crate::model::News;

pub fn read_cluster(paths: &[PathBuf]) -> Result<Snapshot> {
    let mut reader = Reader::default();
    for path in paths {
        Input::open(path, Input::LARGE)?.read_with(|input| {
            documents::read(input)?.into_iter().try_for_each(|found| reader.take(path, found))
        })?;
    }
    reader.finish()
}

#[derive(Default)]
pub struct Reader {
    snapshot: Snapshot,
    pub(super) admission: Admission,
    /// Each with its index among the pods and its place in the files. They are decoded again once
    /// every object that admission consults has been read.
    manifests: Vec<(usize, String, String)>,
}

impl Reader {
    pub fn add(&mut self, path: &Path, place: String, object: Value) -> Result<()> {
        self.take(path, Found { place, digest: Named::digest(object), kind_of_list: None })
    }

    pub(super) fn take(&mut self, path: &Path, found: Found<Named>) -> Result<()> {
        let Found { place, digest: Named { name, object }, kind_of_list } = found;
        let place = format!("{place}{name}");
        let object = match (object, kind_of_list) {
            (Ok(Object::Kindless(object)), Some(kind)) => Object::read(&kind, object),
            (object, _) => object,
        };
        match object.with_context(|| place.clone())? {
            Object::Node(node) => self.snapshot.nodes.push(*node),
            Object::Pod { pod, manifest } => {
                let (index, place) =
                    (self.snapshot.pods.len(), || format!("{}: {place}", path.display()));
                self.manifests.extend(manifest.map(|manifest| (index, place(), manifest)));
                self.snapshot.pods.push(*pod);
            }
            Object::Policy(policy) => self.snapshot.policies.push(*policy),
            Object::ConfigMap(map) => self.snapshot.config_maps.push(*map),
            Object::Fact(news) => self.snapshot.facts.push(news),
            Object::Admission(object) => self.admission.consult(object),
            Object::Kindless(_) => bail!("{place}: this object has no kind"),
            Object::Other => {}
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Snapshot> {
        for (index, place, manifest) in self.manifests {
            let mut pod = serde_json::from_str(&manifest)?;
            let missing = self.admission.admit(&mut pod);
            self.snapshot.warnings.extend(missing.iter().map(|what| format!("{place}: {what}")));
            self.snapshot.pods[index] = wire::decode("", &pod).context(place)?;
        }
        Ok(self.snapshot)
    }
}

pub(super) struct Named {
    name: String,
    object: Result<Object>,
}

enum Object {
    Node(Box<wire::Node>),
    /// One that has not been through an API server keeps its manifest, as text, which is far smaller.
    Pod {
        pod: Box<wire::Pod>,
        manifest: Option<String>,
    },
    Policy(Box<PolicyObject>),
    ConfigMap(Box<wire::ConfigMap>),
    Fact(News),
    Admission(Value),
    Kindless(Value),
    Other,
}

impl Digest for Named {
    fn digest(object: Value) -> Self {
        let kind = kind_of(&object).to_owned();
        Self { name: label_of(&object), object: Object::read(&kind, object) }
    }
}

impl Object {
    fn read(kind: &str, mut object: Value) -> Result<Self> {
        let kind = kind.to_ascii_lowercase();
        let group = object["apiVersion"].as_str().and_then(|version| version.rsplit_once('/'));
        let group = group.map_or("", |(group, _)| group).to_owned();
        let by_hand = is_by_hand(&object);
        let is_built_in = matches!(group.as_str(), "" | "policy" | "storage.k8s.io");
        let is_its_source = |source: &&Source| {
            (is_built_in || (source.api_group)() == group)
                && (source.api_kind)().eq_ignore_ascii_case(&kind)
        };
        defaults::drop_nulls(&mut object);
        Ok(match (group.as_str(), kind.as_str()) {
            ("", "node") => {
                Self::check(&object, by_hand, spelling::check_node)?;
                defaults::fill_node(&mut object);
                Self::Node(wire::decode("", &object)?)
            }
            ("", "pod") => {
                Self::check(&object, by_hand, spelling::check_pod)?;
                defaults::fill_pod(&mut object);
                Self::Pod {
                    pod: wire::decode("", &object)?,
                    manifest: by_hand.then(|| object.to_string()),
                }
            }
            ("lsmos.io" | "", "schedulingpolicy") => Self::Policy(wire::decode("", &object)?),
            // Most are none of ours, so one that an API server would refuse stops nothing.
            ("", "configmap") => wire::decode("", &object).map_or(Self::Other, Self::ConfigMap),
            (_, "priorityclass" | "runtimeclass" | "limitrange") => Self::Admission(object),
            (_, "") => Self::Kindless(object),
            _ => match SOURCES.iter().find(is_its_source) {
                Some(source) => {
                    Self::check(&object, by_hand, |object| spelling::check_fact(object, source))?;
                    defaults::fill_fact(&mut object, source);
                    Self::Fact((source.decode)(&object)?)
                }
                None => spelling::check_skipped(&group, &kind, !object["apiVersion"].is_null())
                    .map(|()| Self::Other)?,
            },
        })
    }

    fn check(object: &Value, by_hand: bool, spelling: impl Fn(&Value) -> Result<()>) -> Result<()> {
        // An object from a newer API server may have fields that we do not know.
        if by_hand {
            spelling(object)?;
        }
        let name = object["metadata"]["name"].as_str();
        ensure!(name.is_some_and(|name| !name.is_empty()), "metadata.name: expected a name");
        Ok(())
    }
}

/// Such as ` (Pod web)`, to follow the object's place in an error.
pub(super) fn label_of(object: &Value) -> String {
    let name = object["metadata"]["name"].as_str();
    name.map(|name| format!(" ({})", [kind_of(object), name].join(" ").trim())).unwrap_or_default()
}

/// Whether it has yet to go through an API server.
pub(super) fn is_by_hand(object: &Value) -> bool {
    ["uid", "resourceVersion"].iter().all(|id| object["metadata"][id].is_null())
}

/// The API server leaves the kind out of a list's items, and people copy those on their own.
pub(super) fn kind_of(object: &Value) -> &str {
    let has_cpus = |field| !object["status"][field]["cpu"].is_null();
    match object["kind"].as_str() {
        Some(kind) => kind,
        None if object["spec"]["containers"].is_array() => "Pod",
        None if has_cpus("allocatable") || has_cpus("capacity") => "Node",
        None => "",
    }
}

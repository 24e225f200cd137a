//! Turns what the watches show into a recording's lines, each said once.

use anyhow::Result;
use foldhash::HashMap;
use serde_json::Value;
use serde_json::value::RawValue;

use super::file::Recording;
use crate::k8s::api::Update;
use crate::k8s::wire::excerpt::{self, Raw};
use crate::k8s::wire::{Node, Pod};
use crate::live::Listing;
use crate::model::Text;
use crate::model::time::{Millis, SECOND};
use crate::sim::trace::recording::{Arrival, Bound, Line};

/// How often a quiet recording says that it is still going.
const HEARTBEAT: Millis = 10 * SECOND;

pub struct Follower {
    recording: Recording,
    node_listing: Listing,
    pod_listing: Listing,
    /// Each as it was last written.
    nodes: HashMap<Text, String>,
    /// By UID: whether it has been seen bound.
    pods: HashMap<Text, bool>,
}

impl Follower {
    pub fn new(recording: Recording) -> Self {
        let (node_listing, pod_listing, nodes, pods) = Default::default();
        Self { recording, node_listing, pod_listing, nodes, pods }
    }

    pub fn is_synced(&self) -> bool {
        self.node_listing.is_current() && self.pod_listing.is_current()
    }

    /// Returns how many nodes and pods there are.
    pub fn start(&mut self, objects: Vec<Value>) -> Result<(usize, usize)> {
        for object in objects {
            self.recording.write(Line { object: Some(object), ..Line::default() })?;
        }
        self.recording.start()?;
        Ok((self.nodes.len(), self.pods.len()))
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.is_synced() && self.recording.silence() >= HEARTBEAT {
            self.recording.write(Line::default())?;
        }
        self.recording.flush()
    }

    pub fn finish(mut self) -> Result<()> {
        if self.is_synced() {
            self.recording.write(Line::default())?;
        }
        self.recording.finish()
    }

    pub fn on_node(&mut self, update: Update<Raw<Node>>) -> Result<()> {
        match update {
            Update::Listing => self.node_listing.begin(self.nodes.keys().map(Text::as_str)),
            Update::Listed(_) => {
                self.node_listing.end().into_iter().try_for_each(|name| self.remove_node(name))?
            }
            Update::Failed(failure) => self.node_listing.fail(failure)?,
            Update::Gone(node) => self.remove_node(node.metadata.name)?,
            Update::Put(Raw { metadata, json, .. }) => {
                self.node_listing.saw(&metadata.name);
                let node = (!json.is_null()).then(|| excerpt::node(json));
                let is_news = |node: &Value| {
                    let text = node.to_string();
                    self.nodes.insert(metadata.name, text.clone()) != Some(text)
                };
                if let node @ Some(_) = node.filter(is_news) {
                    self.recording.write(Line { node, ..Line::default() })?;
                }
            }
        }
        Ok(())
    }

    fn remove_node(&mut self, name: Text) -> Result<()> {
        match self.nodes.remove(&name) {
            Some(_) => self.recording.write(Line { node_gone: Some(name), ..Line::default() }),
            None => Ok(()),
        }
    }

    pub fn on_pod(&mut self, update: Update<Raw<Pod>>) -> Result<()> {
        match update {
            Update::Listing => self.pod_listing.begin(self.pods.keys().map(Text::as_str)),
            Update::Listed(_) => {
                self.pod_listing.end().into_iter().try_for_each(|uid| self.remove_pod(uid))?
            }
            Update::Failed(failure) => self.pod_listing.fail(failure)?,
            Update::Gone(pod) => self.remove_pod(pod.metadata.uid)?,
            Update::Put(pod) => self.put_pod(pod)?,
        }
        Ok(())
    }

    fn put_pod(&mut self, Raw { metadata, json, .. }: Raw<Pod>) -> Result<()> {
        let uid = metadata.uid;
        self.pod_listing.saw(&uid);
        // A pod reaches a scheduler only once its gates are off, and its rules can change until then.
        if json.is_null() || !json["spec"]["schedulingGates"].is_null() {
            return Ok(());
        }
        let node = json["spec"]["nodeName"].as_str().map(Text::from);
        let since = json["status"]["startTime"].as_str().filter(|_| !self.recording.has_started());
        let since = since.and_then(|time| time.parse().ok());
        let was_bound = self.pods.insert(uid.clone(), node.is_some());
        let template =
            was_bound.is_none().then(|| RawValue::from_string(excerpt::pod(json))).transpose()?;
        let pod = template.as_deref().map(|template| Arrival {
            uid: uid.clone(),
            name: metadata.name,
            template,
        });
        let bound = node.filter(|_| was_bound != Some(true)).map(|node| Bound { uid, node, since });
        match pod.is_some() || bound.is_some() {
            true => self.recording.write(Line { pod, bound, ..Line::default() }),
            false => Ok(()),
        }
    }

    fn remove_pod(&mut self, uid: Text) -> Result<()> {
        match self.pods.remove(&uid) {
            Some(_) => self.recording.write(Line { pod_gone: Some(uid), ..Line::default() }),
            None => Ok(()),
        }
    }
}

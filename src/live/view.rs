//! The engine, kept in step with what the watches report.

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;
use tracing::{info, warn};

use super::listing::Listing;
use super::metrics::ViewMetrics;
use super::{PolicySources, Sighting, Verdict};
use crate::engine::{Change, Engine};
use crate::k8s::api::{Event, Subject, Update};
use crate::k8s::convert::{self, Blame, Converted};
use crate::k8s::policy::PolicyObject;
use crate::k8s::wire;
use crate::model::{Kind, News, Pod, Text, Uid};

pub struct View {
    pub engine: Engine,
    pub scheduler: Text,
    pub metrics: ViewMetrics,
    nodes: Listing,
    pods: Listing,
    facts: [Listing; Kind::COUNT],
    policies: PolicySources,
    /// The failed pods that we have held against their nodes, until they are too old to count again.
    failed_pods: HashMap<Text, Timestamp>,
    /// The last warning about each node that has one.
    node_warnings: HashMap<Text, String>,
}

/// What the owner of an object should be told.
pub enum Notice {
    Event(Event),
    Verdict(PolicyObject, Verdict),
}

impl View {
    pub fn new(scheduler: &str, policies: PolicySources, metrics: ViewMetrics) -> Self {
        Self {
            engine: Engine::new(scheduler),
            scheduler: scheduler.into(),
            metrics,
            nodes: Listing::default(),
            pods: Listing::default(),
            facts: Default::default(),
            policies,
            failed_pods: HashMap::default(),
            node_warnings: HashMap::default(),
        }
    }

    /// Whether nothing can be missing from it.
    pub fn is_synced(&self) -> bool {
        [&self.nodes, &self.pods].into_iter().chain(&self.facts).all(Listing::is_current)
            && self.policies.is_settled()
    }

    /// Updates the probe and the gauges.
    pub fn report(&self) {
        let cluster = self.engine.cluster();
        let (nodes, placed) = (cluster.node_count(), cluster.placed_count());
        self.metrics.set_sizes(nodes, placed);
        if self.metrics.set_ready(self.is_synced()) {
            info!("ready as {:?}, with {nodes} nodes and {placed} pods on them", self.scheduler);
        }
    }

    pub fn each_second(&mut self) {
        let now = Timestamp::now();
        self.failed_pods.retain(|_, until| now <= *until);
        self.policies.reload_file();
        self.apply_policies();
    }

    pub fn apply(&mut self, change: Change) {
        self.engine.apply(Timestamp::now(), change);
    }

    /// An error means that lsmos cannot work with this cluster.
    pub fn take_in(&mut self, sighting: Sighting) -> Result<Option<Notice>> {
        match sighting {
            Sighting::Policy(update) => return Ok(self.on_policy(update)),
            Sighting::Node(update) => return self.on_node(update),
            Sighting::Fact(kind, update) => self.on_fact(kind, update)?,
            Sighting::Pod(update) => self.on_pod(update)?,
            Sighting::FailedPod(Update::Put(wire::FailedPod(pod))) => self.on_failed_pod(pod),
            // The watch of live pods reports any other failure.
            Sighting::FailedPod(Update::Failed(failure)) if failure.code >= Some(500) => {
                failure.log()
            }
            Sighting::FailedPod(_) => {}
        }
        Ok(None)
    }

    fn on_policy(&mut self, update: Update<PolicyObject>) -> Option<Notice> {
        let mut notice = None;
        match update {
            Update::Listing => self.policies.begin_list(),
            Update::Listed => self.policies.end_list(),
            Update::Failed(failure) => self.policies.fail(&failure),
            Update::Gone(object) => self.policies.remove(object.metadata.name),
            Update::Put(object) => {
                let verdict = self.policies.put(&object);
                notice = Some(Notice::Verdict(object, verdict));
            }
        }
        self.apply_policies();
        notice
    }

    fn apply_policies(&mut self) {
        for change in self.policies.take_changes() {
            self.engine.apply(Timestamp::now(), change);
        }
    }

    fn on_node(&mut self, update: Update<wire::Node>) -> Result<Option<Notice>> {
        match update {
            Update::Listing => {
                self.nodes.begin(self.engine.cluster().hosts().map(|(_, host)| &*host.node.name));
            }
            Update::Listed => self.nodes.end().into_iter().for_each(|name| self.remove_node(name)),
            Update::Failed(failure) => self.nodes.fail(failure)?,
            Update::Gone(node) => self.remove_node(node.metadata.name),
            Update::Put(node) => return Ok(self.put_node(node)),
        }
        Ok(None)
    }

    fn put_node(&mut self, node: wire::Node) -> Option<Notice> {
        let (name, subject) = (node.metadata.name.clone(), Subject::node(&node.metadata));
        let Converted { value: node, warnings } = convert::node(node);
        self.nodes.saw(&name);
        self.apply(Change::Node(node));
        if warnings.is_empty() {
            self.node_warnings.remove(&name);
            return None;
        }
        let warning = warnings.join("; ");
        let is_news = self.node_warnings.insert(name, warning.clone()).as_ref() != Some(&warning);
        is_news.then(|| Notice::Event(Event::warn(subject, "InvalidAnnotation", &warning)))
    }

    fn remove_node(&mut self, name: Text) {
        self.node_warnings.remove(&name);
        self.apply(Change::NodeGone(name));
    }

    fn on_fact(&mut self, kind: Kind, update: Update<News>) -> Result<()> {
        let listing = &mut self.facts[kind as usize];
        match update {
            Update::Listing => listing.begin(self.engine.cluster().fact_keys(kind)),
            Update::Listed => {
                listing.end().iter().for_each(|key| self.apply(Change::Fact(News::gone(kind, key))))
            }
            Update::Failed(failure) => listing.fail(failure)?,
            Update::Gone(news) => self.apply(Change::Fact(News { fact: None, ..news })),
            Update::Put(news) => {
                listing.saw(&news.key);
                self.apply(Change::Fact(news));
            }
        }
        Ok(())
    }

    fn on_failed_pod(&mut self, pod: wire::Pod) {
        let now = Timestamp::now();
        let Some(blame) = convert::blame(&pod, now) else { return };
        if self.failed_pods.insert(pod.metadata.uid, now + Blame::SOON).is_none() {
            if blame == Blame::Rejected {
                self.metrics.kubelet_rejected(pod.spec.scheduler_name == self.scheduler);
            }
            let by_kubelet = blame != Blame::QuickExit;
            self.apply(Change::NodeFailedPod { node: pod.spec.node_name, by_kubelet });
        }
    }

    fn on_pod(&mut self, update: Update<wire::Pod>) -> Result<()> {
        let gone = |uid: &Text| Change::PodGone(uid.as_str().into());
        match update {
            Update::Listing => self.pods.begin(self.engine.pod_uids().map(|uid| &**uid)),
            Update::Listed => self.pods.end().iter().for_each(|uid| self.apply(gone(uid))),
            Update::Failed(failure) => self.pods.fail(failure)?,
            Update::Gone(pod) => self.apply(gone(&pod.metadata.uid)),
            Update::Put(pod) => drop(self.put_pod(pod, None)),
        }
        Ok(())
    }

    /// Returns what is wrong with the pod's annotations. `uid` is a copy for the engine to share.
    pub fn put_pod(&mut self, pod: wire::Pod, uid: Option<Uid>) -> Vec<String> {
        self.pods.saw(&pod.metadata.uid);
        if let Some(why) = pod.unreadable.as_ref().filter(|_| pod.is_bound()) {
            let (key, node) = (pod.metadata.key(), &pod.spec.node_name);
            warn!("cannot read pod {key}, so {node} counts as full: {why}");
        }
        let Converted { value: pod, warnings } = convert::pod(pod);
        self.apply(Change::Pod(Pod { uid: uid.unwrap_or(pod.uid), ..pod }));
        warnings
    }
}

//! The engine, kept in step with what the watches report.

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use futures_util::future::{FutureExt, join_all};
use jiff::Timestamp;
use prometheus_client::registry::Registry;
use tracing::{info, warn};

use super::alerts::Alerts;
use super::listing::Listing;
use super::metrics::ViewMetrics;
use super::store::Store;
use super::tuning::Tuning;
use super::{Options, PolicySources, Sighting, Verdict};
use crate::adaptive::Announcement;
use crate::engine::{Change, Engine};
use crate::k8s::api::{Api, Event, Freshness, Severity, Subject, Update};
use crate::k8s::convert::{self, Blame, Converted};
use crate::k8s::policy::PolicyObject;
use crate::k8s::{durations, wire};
use crate::model::{ConfigMapName, Kind, News, Pod, Text, Uid};

pub struct View {
    pub engine: Engine,
    pub scheduler: Text,
    pub metrics: ViewMetrics,
    alerts: Alerts,
    nodes: Listing,
    pods: Listing,
    facts: [Listing; Kind::COUNT],
    policies: PolicySources,
    durations: Store,
    tuning: Tuning,
    /// The jobs that left the watch of live pods in this second, and in the one before.
    departed: [HashSet<Text>; 2],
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
    pub fn new(
        Options { scheduler_name: scheduler, agents, territory, .. }: &Options,
        policies: PolicySources,
        (api, namespace): (&Api, Option<&str>),
        registry: &mut Registry,
    ) -> Self {
        let mut engine =
            Engine::new(scheduler).with_agents(agents.clone()).within(territory.clone());
        // Only the API server can tell us of any later time.
        engine.apply(Timestamp::UNIX_EPOCH, Change::NoPodGroups);
        Self {
            engine,
            scheduler: scheduler.into(),
            metrics: ViewMetrics::new(registry, scheduler),
            alerts: Alerts::new(registry),
            nodes: Listing::default(),
            pods: Listing::default(),
            facts: Default::default(),
            policies,
            durations: Store::new(
                api,
                namespace,
                durations::config_map_name(scheduler),
                durations::KEY,
            ),
            tuning: Tuning::new(api, namespace, scheduler, registry),
            departed: Default::default(),
            failed_pods: HashMap::default(),
            node_warnings: HashMap::default(),
        }
    }

    /// Whether nothing can be missing from it.
    pub fn is_synced(&self) -> bool {
        [&self.nodes, &self.pods].into_iter().chain(&self.facts).all(Listing::is_current)
            && self.policies.is_settled()
            && self.durations.is_settled()
            && self.tuning.store.is_settled()
    }

    /// Those that must be watched.
    pub fn config_maps(&self) -> impl Iterator<Item = &ConfigMapName> + Clone {
        self.policies.config_maps().chain([&self.durations.name, &self.tuning.store.name])
    }

    /// Saves what has been learned, now and then.
    pub fn save_in_time(&mut self) {
        self.durations.save_in_time(|| Some(durations::write(self.engine.cluster().history())));
    }

    /// The write of all that has yet to be saved.
    pub fn last_save(&mut self) -> impl Future<Output = ()> + use<> {
        let durations =
            self.durations.save(|| Some(durations::write(self.engine.cluster().history())));
        join_all(durations.into_iter().chain(self.tuning.last_save())).map(drop)
    }

    /// Takes the next step of tuning, which only the leader may.
    pub fn tune(&mut self) -> Vec<Event> {
        let announcements =
            if self.is_synced() { self.tuning.lead(&mut self.engine) } else { Vec::new() };
        let event = |(name, Announcement { reason, message }): (Text, _)| {
            let severity =
                if reason == Announcement::FAILED { Severity::Warning } else { Severity::Normal };
            Event {
                action: "Tuning",
                ..Event::new(self.policies.subject(&name), severity, reason, &message)
            }
        };
        announcements.into_iter().map(event).collect()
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
        self.departed = [HashSet::default(), std::mem::take(&mut self.departed[0])];
        self.policies.reload_file();
        self.apply_policies();
        self.metrics.set_estimates(&self.engine, now);
    }

    /// With a stale view, a job that has ended might seem to run over.
    pub fn take_alerts(&mut self) -> Vec<Event> {
        if self.is_synced() { self.alerts.take_due(Timestamp::now()) } else { Vec::new() }
    }

    pub fn apply(&mut self, change: Change) {
        self.tuning.apply(&mut self.engine, change, Timestamp::now());
    }

    /// An error means that lsmos cannot work with this cluster.
    pub fn take_in(&mut self, sighting: Sighting) -> Result<Option<Notice>> {
        match sighting {
            Sighting::Policy(update) => return Ok(self.on_policy(update)),
            Sighting::Node(update) => return self.on_node(update),
            Sighting::Fact(kind, update) => self.on_fact(kind, update)?,
            Sighting::Pod(update) => self.on_pod(update)?,
            Sighting::ConfigMap(name, update) => self.on_config_map(&name, update),
            Sighting::FailedPod(Update::Put(pod)) => self.on_failed_pod(pod.0),
            Sighting::SucceededPod(Update::Put(pod)) => self.on_succeeded_pod(&pod.0),
            // The watch of live pods reports any other failure.
            Sighting::FailedPod(Update::Failed(failure))
            | Sighting::SucceededPod(Update::Failed(failure))
                if failure.code >= Some(500) =>
            {
                failure.log()
            }
            Sighting::FailedPod(_) | Sighting::SucceededPod(_) => {}
        }
        Ok(None)
    }

    fn on_policy(&mut self, update: Update<PolicyObject>) -> Option<Notice> {
        let mut notice = None;
        match update {
            Update::Listing => self.policies.begin_list(),
            Update::Listed(_) => self.policies.end_list(),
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

    fn on_config_map(&mut self, name: &ConfigMapName, update: Update<wire::ConfigMap>) {
        if *name == self.tuning.store.name {
            self.tuning.take_in(&mut self.engine, update);
        } else if *name == self.durations.name {
            self.durations
                .take_in(update, durations::read)
                .into_iter()
                .for_each(|it| self.apply(Change::History(it)));
            self.durations
                .take_new_trouble()
                .iter()
                .for_each(|it| warn!("{it}; learned durations will not outlast a restart"));
        } else {
            self.policies.take_in_series(name, update);
            self.apply_policies();
        }
    }

    fn apply_policies(&mut self) {
        self.policies.take_changes().into_iter().for_each(|change| self.apply(change));
    }

    fn on_node(&mut self, update: Update<wire::Node>) -> Result<Option<Notice>> {
        match update {
            Update::Listing => {
                self.nodes.begin(self.engine.cluster().hosts().map(|(_, host)| &*host.node.name));
            }
            Update::Listed(_) => {
                self.nodes.end().into_iter().for_each(|name| self.remove_node(name))
            }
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
        // Each node's warnings come from the scheduler that it belongs to.
        let is_own = self.engine.cluster().is_own(&node);
        match is_own {
            true => self.alerts.watch_node(&node, &subject),
            false => self.alerts.forget_node(&name),
        }
        self.apply(Change::Node(node));
        if warnings.is_empty() || !is_own {
            self.node_warnings.remove(&name);
            return None;
        }
        let warning = warnings.join("; ");
        let is_news = self.node_warnings.insert(name, warning.clone()).as_ref() != Some(&warning);
        is_news.then(|| Notice::Event(Event::warn(subject, "InvalidAnnotation", &warning)))
    }

    fn remove_node(&mut self, name: Text) {
        self.node_warnings.remove(&name);
        self.alerts.forget_node(&name);
        self.apply(Change::NodeGone(name));
    }

    fn on_fact(&mut self, kind: Kind, update: Update<News>) -> Result<()> {
        let listing = &mut self.facts[kind as usize];
        listing.is_optional = kind.is_custom();
        match update {
            Update::Listing => listing.begin(self.engine.cluster().fact_keys(kind)),
            Update::Listed(_) => {
                listing.end().iter().for_each(|key| self.apply(Change::Fact(News::gone(kind, key))))
            }
            Update::Failed(failure) if kind.is_custom() => {
                listing.go_without(&failure);
                if failure.code == Some(404) {
                    self.on_fact(kind, Update::Listed(Freshness::Current))?;
                    if kind == Kind::PodGroup {
                        self.apply(Change::NoPodGroups);
                    }
                }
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

    fn on_succeeded_pod(&mut self, pod: &wire::Pod) {
        convert::achiever(pod).into_iter().for_each(|it| self.apply(Change::MemberSucceeded(it)));
        // A kubelet says when a pod ended. If something else ended it, we can only have seen that.
        let uid = &pod.metadata.uid;
        let has_just_ended = self.engine.cluster().placed(uid).is_some()
            || self.departed.iter().any(|uids| uids.contains(uid));
        let ended = pod.finished().or(has_just_ended.then(Timestamp::now));
        if let Some((kind, run)) = ended.and_then(|ended| convert::past_run(pod, ended))
            && self.engine.learn(Timestamp::now(), &kind, run)
        {
            self.durations.note_news();
        }
    }

    fn on_pod(&mut self, update: Update<wire::Pod>) -> Result<()> {
        match update {
            Update::Listing => self.pods.begin(self.engine.pod_uids().map(|uid| &**uid)),
            Update::Listed(_) => self.pods.end().iter().for_each(|uid| self.remove_pod(uid)),
            Update::Failed(failure) => self.pods.fail(failure)?,
            Update::Gone(wire::Pod { metadata: wire::Meta { uid, .. }, .. }) => {
                let is_job =
                    self.engine.cluster().placed(&uid).is_some_and(|it| it.timing.is_some());
                self.remove_pod(&uid);
                self.departed[0].extend(is_job.then_some(uid));
            }
            Update::Put(pod) => drop(self.put_pod(pod, None)),
        }
        Ok(())
    }

    fn remove_pod(&mut self, uid: &str) {
        self.alerts.forget_pod(uid);
        self.apply(Change::PodGone(uid.into()));
    }

    /// Returns what is wrong with the pod's annotations. `uid` is a copy for the engine to share.
    pub fn put_pod(&mut self, pod: wire::Pod, uid: Option<Uid>) -> Vec<String> {
        self.pods.saw(&pod.metadata.uid);
        if let Some(why) = pod.unreadable.as_ref().filter(|_| pod.is_bound()) {
            let (key, node) = (pod.metadata.key(), &pod.spec.node_name);
            warn!("cannot read pod {key}, so {node} counts as full: {why}");
        }
        if pod.spec.scheduler_name == self.scheduler {
            self.alerts.watch_pod(&pod, self.engine.cluster().history());
        }
        let Converted { value: pod, warnings } = convert::pod(pod);
        self.apply(Change::Pod(Pod { uid: uid.unwrap_or(pod.uid), ..pod }));
        warnings
    }
}

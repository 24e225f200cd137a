//! Every watch, as one stream.

use std::task::Poll;

use futures_util::stream::{BoxStream, StreamExt, select_all};

use crate::k8s::api::{Api, Freshness, Update};
use crate::k8s::facts::SOURCES;
use crate::k8s::policy::PolicyObject;
use crate::k8s::wire;
use crate::model::{ConfigMapName, Kind, News};

#[allow(clippy::large_enum_variant, reason = "each is taken in before the next is made")]
pub enum Sighting {
    Policy(Update<PolicyObject>),
    Node(Update<wire::Node>),
    Fact(Kind, Update<News>),
    FailedPod(Update<wire::FailedPod>),
    Pod(Update<wire::Pod>),
    SucceededPod(Update<wire::SucceededPod>),
    ConfigMap(ConfigMapName, Update<wire::ConfigMap>),
}

pub struct Watches {
    api: Api,
    policies: BoxStream<'static, Update<PolicyObject>>,
    nodes: BoxStream<'static, Update<wire::Node>>,
    facts: BoxStream<'static, (Kind, Update<News>)>,
    failed_pods: BoxStream<'static, Update<wire::FailedPod>>,
    pods: BoxStream<'static, Update<wire::Pod>>,
    succeeded_pods: BoxStream<'static, Update<wire::SucceededPod>>,
    config_maps: Vec<(ConfigMapName, BoxStream<'static, Update<wire::ConfigMap>>)>,
    has_nodes: bool,
}

impl Watches {
    pub fn new(api: &Api) -> Self {
        let facts =
            SOURCES.map(|source| (source.watch)(api).map(move |update| (source.kind, update)));
        Self {
            api: api.clone(),
            policies: api.watch(),
            nodes: api.watch(),
            facts: select_all(facts).boxed(),
            failed_pods: api.watch(),
            pods: api.watch_many(Freshness::Cached),
            succeeded_pods: api.watch(),
            config_maps: Vec::new(),
            has_nodes: false,
        }
    }

    pub fn list_pods_again(&mut self) {
        self.pods = self.api.watch_many(Freshness::Current);
    }

    /// Watches these ConfigMaps, and no others.
    pub fn follow<'a>(&mut self, names: impl Iterator<Item = &'a ConfigMapName> + Clone) {
        self.config_maps.retain(|(watched, _)| names.clone().any(|name| name == watched));
        for name in names {
            if self.config_maps.iter().all(|(watched, _)| watched != name) {
                let updates = self.api.watch_named(Some(&name.namespace), &name.name);
                self.config_maps.push((name.clone(), updates));
            }
        }
    }

    /// Nothing is lost if this is dropped before it ends.
    pub async fn next(&mut self) -> Sighting {
        let config_map = std::future::poll_fn(|context| {
            let mut ready = self.config_maps.iter_mut().filter_map(|(name, updates)| {
                let Poll::Ready(update) = updates.poll_next_unpin(context) else { return None };
                Some(Sighting::ConfigMap(name.clone(), update?))
            });
            ready.next().map_or(Poll::Pending, Poll::Ready)
        });
        // Pods come late, so that what they depend on is already known.
        tokio::select! {
            biased;
            Some(update) = self.policies.next() => Sighting::Policy(update),
            Some(update) = self.nodes.next() => {
                self.has_nodes |= matches!(update, Update::Listed(_));
                Sighting::Node(update)
            }
            // These start after the nodes, so that a lack of every permission is reported in one way.
            Some((kind, update)) = self.facts.next(), if self.has_nodes => Sighting::Fact(kind, update),
            sighting = config_map, if self.has_nodes => sighting,
            Some(update) = self.failed_pods.next() => Sighting::FailedPod(update),
            Some(update) = self.pods.next() => Sighting::Pod(update),
            Some(update) = self.succeeded_pods.next() => Sighting::SucceededPod(update),
        }
    }
}

//! The churn through the engine alone, in this process and on a virtual clock.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use lsmos::engine::{Change, Engine};
use lsmos::k8s::{convert, files, wire};
use lsmos::model::{News, PastRun, Pod};
use lsmos_e2e::Usage;
use serde_json::Value;

use super::{Cluster, Workload};

pub struct Alone {
    engine: Engine,
    now: Timestamp,
    binds: usize,
}

impl Alone {
    pub fn new() -> Self {
        Self { engine: Engine::new("lsmos"), now: Timestamp::constant(1_800_000_000, 0), binds: 0 }
    }

    fn apply(&mut self, change: Change) {
        self.engine.apply(self.now, change);
    }
}

fn news_of(objects: &[Value]) -> Result<Vec<News>> {
    let mut reader = files::Reader::default();
    objects.iter().try_for_each(|it| reader.add("".as_ref(), String::new(), it.clone()))?;
    Ok(reader.finish()?.facts)
}

impl Cluster for Alone {
    fn add_node(&mut self, node: &Value) -> Result<()> {
        self.apply(Change::Node(convert::node(wire::decode("", node)?).value));
        Ok(())
    }

    fn remove_node(&mut self, name: &str) -> Result<()> {
        self.apply(Change::NodeFailedPod { node: name.into(), by_kubelet: true });
        self.apply(Change::NodeGone(name.into()));
        Ok(())
    }

    fn start(&mut self, workload: &Workload) -> Result<()> {
        self.now += SignedDuration::from_secs(3);
        news_of(&workload.others)?.into_iter().for_each(|news| self.apply(Change::Fact(news)));
        for pod in &workload.pods {
            let mut pod: wire::Pod = wire::decode("", pod)?;
            (pod.metadata.uid, pod.metadata.creation_timestamp) =
                (pod.metadata.name.clone(), Some(self.now));
            self.apply(Change::Pod(convert::pod(pod).value));
        }
        while let Some(attempt) = self.engine.attempt(self.now) {
            if let node @ Some(_) = attempt.node {
                self.binds += 1;
                self.apply(Change::Pod(Pod {
                    node,
                    started: Some(self.now),
                    ..Pod::clone(&attempt.pod)
                }));
            }
        }
        Ok(())
    }

    fn end(&mut self, workload: &Workload) -> Result<()> {
        for uid in workload.pods.iter().filter_map(|pod| pod["metadata"]["name"].as_str()) {
            let placed = self.engine.cluster().placed(uid);
            if let Some(kind) = placed.and_then(|pod| pod.timing.as_ref()?.kind.clone()) {
                let run = PastRun { ended: self.now.as_second() as u32, ran: 600, declared: None };
                self.engine.learn(self.now, &kind, run);
                self.apply(Change::MemberSucceeded(workload.name.as_str().into()));
            }
            self.apply(Change::PodGone(uid.into()));
        }
        let gone = news_of(&workload.others)?.into_iter().map(|news| News { fact: None, ..news });
        gone.for_each(|news| self.apply(Change::Fact(news)));
        Ok(())
    }

    fn usage(&self) -> Result<Usage> {
        Usage::of(std::process::id())
    }

    fn binds(&self) -> Result<usize> {
        Ok(self.binds)
    }
}

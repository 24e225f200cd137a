//! Reads the whole cluster once.

use futures_util::future::join_all;
use futures_util::stream::{BoxStream, StreamExt};

use super::{Api, Failure, Update};
use crate::k8s::Snapshot;
use crate::k8s::facts::SOURCES;
use crate::k8s::wire::Object;

impl Api {
    pub async fn list<T: Object>(&self) -> Result<Vec<T>, Failure> {
        list(self.watch()).await
    }

    /// The cluster as it is now. Policies are optional, and so is the right to read them.
    pub async fn snapshot(&self) -> Result<Snapshot, Failure> {
        let facts = join_all(SOURCES.iter().map(|source| list((source.watch)(self))));
        let (nodes, pods, policies, facts) =
            tokio::join!(self.list(), self.list(), self.list(), facts);
        let mut snapshot = Snapshot { nodes: nodes?, pods: pods?, ..Snapshot::default() };
        for listed in facts {
            match listed {
                Ok(facts) => snapshot.facts.extend(facts),
                // Few people may list them all, and few pods need them all.
                Err(failure) if failure.code == Some(403) => {
                    snapshot.warnings.push(failure.to_string())
                }
                Err(failure) => return Err(failure),
            }
        }
        match policies {
            Ok(policies) => snapshot.policies = policies,
            Err(failure) if failure.code == Some(404) => {}
            Err(failure) if failure.code == Some(403) => {
                snapshot.warnings.push(failure.to_string())
            }
            Err(failure) => return Err(failure),
        }
        Ok(snapshot)
    }
}

/// The objects of a watch's first list.
async fn list<T>(mut updates: BoxStream<'static, Update<T>>) -> Result<Vec<T>, Failure> {
    let mut objects = Vec::new();
    loop {
        match updates.next().await {
            Some(Update::Put(object)) => objects.push(object),
            Some(Update::Failed(failure)) => return Err(failure),
            Some(Update::Listed) | None => return Ok(objects),
            Some(Update::Listing | Update::Gone(_)) => {}
        }
    }
}

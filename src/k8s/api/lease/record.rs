//! Reads and writes the Lease as client-go does, so that kube-scheduler can share it.

use std::time::Duration;

use http::Method;
use k8s_openapi::api::coordination::v1::{Lease as Record, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::Resource;

use super::DURATION;
use crate::k8s::api::{Api, Call, Failure, host};

/// One copy's claim to the Lease.
#[derive(Clone)]
pub struct Lease {
    api: Api,
    namespace: String,
    name: String,
    pub(super) holder: String,
}

impl std::fmt::Display for Lease {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Lease {}/{}", self.namespace, self.name)
    }
}

pub fn holder_of(record: &Record) -> &str {
    record.spec.as_ref().and_then(|spec| spec.holder_identity.as_deref()).unwrap_or_default()
}

/// How long the record stands after it was written.
pub fn duration_of(record: &Record) -> Duration {
    let seconds = record.spec.as_ref().and_then(|spec| spec.lease_duration_seconds);
    let seconds = seconds.filter(|_| !holder_of(record).is_empty()).unwrap_or(0);
    Duration::from_secs(seconds.try_into().unwrap_or(0))
}

impl Lease {
    pub(super) fn new(api: &Api, namespace: Option<String>, scheduler: &str) -> Self {
        Self {
            api: api.clone(),
            namespace: namespace.unwrap_or_else(|| api.default_namespace().into()),
            name: scheduler.into(),
            holder: format!("{}_{:016x}", host(), fastrand::u64(..)),
        }
    }

    fn collection(&self) -> String {
        Record::url_path(&(), Some(&self.namespace))
    }

    fn path(&self) -> String {
        format!("{}/{}", self.collection(), self.name)
    }

    /// A call that hangs must leave time for another before the Lease lapses.
    async fn send(&self, call: Call) -> Result<bytes::Bytes, Failure> {
        let reply = tokio::time::timeout(DURATION / 3, self.api.send(&call)).await;
        reply.map_err(|late| Failure::unreachable(&self.api.server, &late))?
    }

    pub(super) async fn read(&self) -> Result<Option<Record>, Failure> {
        match self.send(Call::get("get leases", self.path())).await {
            Ok(body) => serde_json::from_slice(&body).map(Some).map_err(Failure::garbled),
            Err(failure) if failure.code == Some(404) => Ok(None),
            Err(failure) => Err(failure),
        }
    }

    /// Takes or renews it, unless it has changed from `current`.
    pub(super) async fn hold(&self, current: Option<Record>) -> Result<(), Failure> {
        let is_new = current.is_none();
        let mut record = current.unwrap_or_default();
        let is_ours = holder_of(&record) == self.holder;
        let (spec, now) = (record.spec.get_or_insert_default(), Some(MicroTime(Timestamp::now())));
        if !is_ours {
            let transitions = spec.lease_transitions.unwrap_or(0).saturating_add((!is_new).into());
            (spec.acquire_time, spec.lease_transitions) = (now.clone(), Some(transitions));
        }
        spec.holder_identity = Some(self.holder.clone());
        (spec.renew_time, spec.lease_duration_seconds) = (now, Some(DURATION.as_secs() as i32));
        if !is_new {
            return self.update(&record).await;
        }
        record.metadata.name = Some(self.name.clone());
        self.send(Call::create("create leases", self.collection(), &record)).await.map(drop)
    }

    async fn update(&self, record: &Record) -> Result<(), Failure> {
        let call = Call::create("update leases", self.path(), record);
        self.send(Call { method: Method::PUT, ..call }).await.map(drop)
    }

    /// Frees the Lease at once, if it is ours. No bind of ours may be under way.
    pub async fn release(self) {
        let release = async || {
            let Some(mut record) = self.read().await?.filter(|it| holder_of(it) == self.holder)
            else {
                return Ok(());
            };
            record.spec = record.spec.map(|spec| LeaseSpec {
                holder_identity: Some(String::new()),
                lease_duration_seconds: Some(1),
                ..spec
            });
            self.update(&record).await
        };
        let result = match release().await {
            // Our last renewal was still on its way.
            Err(Failure { code: Some(409), .. }) => release().await,
            other => other,
        };
        result.unwrap_or_else(|failure| failure.log());
    }
}

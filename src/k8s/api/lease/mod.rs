//! Leader election.
//!
//! Invariant: a leader's binds end at most 10 seconds after it began its last good renewal, and a rival
//! takes over no sooner than 15 seconds after it saw that renewal. Each uses its own clock.

mod record;
mod tenure;

use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::stream::{self, LocalBoxStream, StreamExt};
use k8s_openapi::api::coordination::v1::Lease as Record;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use tracing::info;

pub use record::Lease;
pub(super) use tenure::Tenure;

use super::{Api, Failure};
use record::{duration_of, holder_of};

/// These two are kube-scheduler's.
const DURATION: Duration = Duration::from_secs(15);
const RENEW_PAUSE: Duration = Duration::from_secs(2);
/// Between a standby's looks, and after a failure.
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// The outcome of one round.
pub enum Standing {
    Unchanged,
    /// We have just become the leader, as `holder`, after another that may have bound pods since
    /// the campaign was opened.
    Succeeded {
        holder: String,
    },
}

pub struct Campaign {
    lease: Lease,
    tenure: Tenure,
    /// The last record that was not ours, and when we may take over from it.
    seen: Option<Record>,
    free_at: Instant,
    has_predecessor: bool,
    has_led: bool,
    has_updated: bool,
    next_round: Instant,
}

impl Campaign {
    /// From now on, `api` binds only while it holds the Lease.
    pub async fn open(api: &Api, namespace: Option<String>, scheduler: &str) -> Result<Self> {
        let (tenure, now) = (api.tenure.clone(), Instant::now());
        tenure.stand_for_election();
        let mut campaign = Self {
            lease: Lease::new(api, namespace, scheduler),
            tenure,
            seen: None,
            free_at: now,
            has_predecessor: true,
            has_led: false,
            has_updated: false,
            next_round: now,
        };
        match campaign.lease.read().await {
            Ok(record) => {
                record.iter().for_each(|record| campaign.observe(record));
                campaign.has_predecessor = record.is_some_and(|it| !holder_of(&it).is_empty());
            }
            Err(failure) if failure.is_passing() => failure.log(),
            Err(failure) => return Err(failure.into()),
        }
        Ok(campaign)
    }

    pub fn lease(&self) -> &Lease {
        &self.lease
    }

    /// Takes or renews the Lease only while `is_fit` says so. An error means that this copy must stop.
    pub fn standings(
        self,
        is_fit: watch::Receiver<bool>,
    ) -> LocalBoxStream<'static, Result<Standing>> {
        let rounds = stream::unfold((self, is_fit), async |(mut campaign, mut is_fit)| {
            sleep_until(campaign.next_round).await;
            is_fit.wait_for(|is_fit| *is_fit).await.ok()?;
            Some((campaign.round().await, (campaign, is_fit)))
        });
        rounds.boxed_local()
    }

    async fn round(&mut self) -> Result<Standing> {
        let began = Instant::now();
        self.next_round = began + RETRY_PAUSE;
        let Ok(record) = self.lease.read().await.inspect_err(Failure::log) else {
            return Ok(Standing::Unchanged);
        };
        match &record {
            Some(record) if holder_of(record) == self.lease.holder => {}
            // Someone has deleted it, and a standby is still waiting our last renewal out.
            None if self.tenure.leave().is_some() => {}
            // What we decided before may no longer hold, and a restart forgets it all.
            _ if self.has_led => bail!("lost the {} to another copy", self.lease),
            other => {
                other.iter().for_each(|record| self.observe(record));
                if Instant::now() < self.free_at {
                    self.next_round = self.next_round.min(self.free_at);
                    return Ok(Standing::Unchanged);
                }
            }
        }
        let is_update = record.is_some();
        if let Err(failure) = self.lease.hold(record).await {
            return self.excuse(failure);
        }
        self.tenure.renew(began);
        self.has_updated |= is_update;
        if self.has_updated {
            self.next_round = began + RENEW_PAUSE;
        }
        if std::mem::replace(&mut self.has_led, true) {
            return Ok(Standing::Unchanged);
        }
        info!("leading, with the {}", self.lease);
        Ok(match self.has_predecessor {
            true => Standing::Succeeded { holder: self.lease.holder.clone() },
            false => Standing::Unchanged,
        })
    }

    fn observe(&mut self, record: &Record) {
        let version = |record: &Record| record.metadata.resource_version.clone();
        if self.seen.as_ref().map(version) == Some(version(record)) {
            return;
        }
        let holder = holder_of(record);
        if !holder.is_empty() && self.seen.as_ref().map(holder_of) != Some(holder) {
            info!("standing by: {holder} holds the {}", self.lease);
        }
        (self.seen, self.has_predecessor) = (Some(record.clone()), true);
        self.free_at = Instant::now() + duration_of(record);
    }

    /// A missing permission or namespace ends the program at its first writes, where it will be noticed.
    fn excuse(&self, failure: Failure) -> Result<Standing> {
        match failure.code {
            // A rival was quicker.
            Some(409) => {}
            Some(403 | 404 | 422) if !self.has_updated => return Err(failure.into()),
            _ => failure.log(),
        }
        Ok(Standing::Unchanged)
    }
}

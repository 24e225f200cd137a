//! The live scheduler: watches feed the engine, and its decisions become writes.
//!
//! Invariant: one task owns all the state, so the decision path takes no lock.

mod metrics;
mod outbox;
mod state;
mod ticket;

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::time::Duration;

use anyhow::Result;
use futures_util::stream::{self, StreamExt};
use prometheus_client::registry::Registry;
use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, interval, sleep};
use tracing::{info, warn};

use crate::k8s::api::{Api, Campaign};
use crate::live::admin::Admin;
use crate::live::{self, PolicySources, Stop, View, Watches};
use metrics::Metrics;
use state::Scheduler;

const DEFAULT_ADDRESS: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 10270));

pub struct Options {
    pub live: live::Options,
    /// For probes and metrics. `None` is the default address, if it is free.
    pub listen: Option<SocketAddr>,
    pub dry_run: bool,
    pub elect: bool,
    /// `None` is the namespace of the kubeconfig's context, or of the service account.
    pub lease_namespace: Option<String>,
}

/// Schedules until SIGTERM or SIGINT, or until another copy takes the Lease.
pub async fn run(options: Options) -> Result<()> {
    let live::Options { access, scheduler_name: name, policy_file, .. } = &options.live;
    let mut stop = Stop::listen()?;
    let sources = PolicySources::open(policy_file.clone())?;
    let api = Api::connect(access).await?;
    tokio::task::spawn_local(api.clone().warn_if_untested());
    let mut registry = Registry::default();
    let view = View::new(
        &options.live,
        sources,
        (&api, options.lease_namespace.as_deref()),
        &mut registry,
    );
    let metrics = Metrics::new(&mut registry, name);
    let admin = Admin::new(registry, &view.metrics);
    match admin.serve(options.listen.unwrap_or(DEFAULT_ADDRESS)).await {
        // Nobody asked for this address, so nobody depends on it.
        Err(error) if options.listen.is_none() => {
            warn!("{error:#}; pass --listen for probes and metrics")
        }
        other => other?,
    }

    // A copy that cannot see the cluster leaves the Lease to one that can.
    let is_fit = watch::Sender::new(false);
    let (mut lease, mut standings) = (None, stream::pending().boxed_local());
    if options.elect && !options.dry_run {
        let campaign = Campaign::open(&api, options.lease_namespace, name).await?;
        (lease, standings) =
            (Some(campaign.lease().clone()), campaign.standings(is_fit.subscribe()));
    }
    let mut watches = Watches::new(&api);
    let mut scheduler = Scheduler::new(api, view, metrics, options.dry_run);
    let mut each_second = interval(Duration::from_secs(1));
    each_second.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut has_news = false;
    loop {
        watches.follow(scheduler.view.config_maps());
        let pause = scheduler.time_to_next_attempt();
        // In order of urgency. Deciding comes last, so that it sees all that has arrived.
        tokio::select! {
            biased;
            () = stop.requested() => break,
            Some(standing) = standings.next() => scheduler.on_standing(standing?),
            _ = each_second.tick() => {
                scheduler.each_second();
                if scheduler.cannot_catch_up() {
                    watches.list_pods_again();
                }
            }
            sighting = watches.next() => scheduler.on_sighting(sighting)?,
            Some(reply) = scheduler.outbox.next_reply() => scheduler.on_reply(reply),
            () = std::future::ready(()), if has_news => {
                has_news = scheduler.work();
                let fitness = scheduler.is_fit();
                is_fit.send_if_modified(|is_fit| std::mem::replace(is_fit, fitness) != fitness);
                if has_news {
                    tokio::task::yield_now().await;
                }
                continue;
            }
            () = async { sleep(pause.unwrap_or_default()).await }, if pause.is_some() => {}
        }
        has_news = true;
    }

    info!("stopping once the writes under way have finished");
    drop((watches, standings));
    stop.after(scheduler.drain(lease)).await;
    Ok(())
}

//! The extender: kube-scheduler checks the hard rules, and asks us to choose among what is left.
//!
//! Invariant: no answer leaves a pod without a node that kube-scheduler has offered it.

mod capped;
mod notices;
mod picks;
pub mod protocol;
mod routes;
mod verbs;

use std::net::SocketAddr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use prometheus_client::registry::Registry;
use tokio::time::{MissedTickBehavior, interval};
use tracing::info;

use crate::k8s::api::Api;
use crate::live::admin::Admin;
use crate::live::server::{Server, Tls, TlsFiles};
use crate::live::{self, Notice, PolicySources, Stop, View, Watches};
use notices::Notices;
use picks::Picks;
use routes::Routes;
use verbs::{Extender, State};

pub struct Options {
    pub live: live::Options,
    pub listen: SocketAddr,
    /// A second address, for probes and metrics alone.
    pub metrics_listen: Option<SocketAddr>,
    pub tls: Option<TlsFiles>,
}

/// Answers until SIGTERM or SIGINT.
pub async fn run(Options { live, listen, metrics_listen, tls }: Options) -> Result<()> {
    ensure!(
        tls.is_some() || listen.ip().to_canonical().is_loopback(),
        "/bind can place any pod, so listening on {listen} needs --tls-cert, --tls-key and \
         --client-ca; for probes and metrics alone, use --metrics-listen"
    );
    let live::Options { access, policy_file, .. } = &live;
    let mut stop = Stop::listen()?;
    let (sources, tls) =
        (PolicySources::open(policy_file.clone())?, tls.map(Tls::open).transpose()?);
    let api = Api::connect(access).await?;
    let mut registry = Registry::default();
    let view = View::new(&live, sources, (&api, None), &mut registry);
    let routes = Routes::new(&mut registry);
    let admin = Admin::new(registry, &view.metrics);

    let server = Server::bind(listen).await?.for_calls(protocol::LONGEST_BODY, tls);
    info!("serving /filter, /prioritize, /preempt and /bind on {}", server.url()?);
    if let Some(address) = metrics_listen {
        admin.clone().serve(address).await?;
    }
    let mut watches = Watches::new(&api);
    let notices = Notices::start(api.clone(), &view);
    let state = State { view, picks: Picks::default(), was_synced: false };
    let extender = Rc::new(Extender { api, notices, state: state.into() });
    let shared = extender.clone();
    let serving = server.start(async move |head, body| match admin.answer(head.uri.path()) {
        Some(response) => response,
        None => routes.answer(&shared, head, body).await,
    });

    let mut each_second = interval(Duration::from_secs(1));
    each_second.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        watches.follow(extender.state.borrow().view.config_maps());
        let sighting = tokio::select! {
            biased;
            () = stop.requested() => break,
            _ = each_second.tick() => None,
            sighting = watches.next() => Some(sighting),
        };
        let State { view, picks, was_synced } = &mut *extender.state.borrow_mut();
        match sighting {
            Some(sighting) => {
                view.take_in(sighting)?.into_iter().for_each(|it| extender.notices.send(it))
            }
            None => {
                view.each_second();
                view.save_in_time();
                view.take_alerts()
                    .into_iter()
                    .for_each(|it| extender.notices.send(Notice::Event(it)));
                picks.sweep(&mut view.engine, Instant::now());
            }
        }
        *was_synced |= view.is_synced();
        view.report();
    }

    info!("stopping once the requests under way have been answered");
    let save = extender.state.borrow_mut().view.last_save();
    stop.after(async { _ = tokio::join!(serving.finish(), save) }).await;
    Ok(())
}

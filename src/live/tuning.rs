//! Drives the tuner in a cluster: its window, its thread, its history and the policies' status.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::{FutureExt, LocalBoxFuture};
use jiff::Timestamp;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tracing::{debug, info, warn};

use super::metrics::add;
use super::store::Store;
use crate::adaptive::{Announcement, Errand, Finding, History, Tuner};
use crate::engine::{Change, Engine};
use crate::k8s::api::{Api, Update};
use crate::k8s::wire::ConfigMap;
use crate::model::{Node, Text};
use crate::sim::Window;

const LONGEST_SEARCH: Duration = Duration::from_mins(5);
/// Replays pause while this many pods are ready to be decided, and look again this often.
const BURST: usize = 100;
const PAUSE: Duration = Duration::from_millis(100);

pub struct Tuning {
    api: Api,
    pub tuner: Tuner,
    pub store: Store,
    /// Only while we lead, and some policy tunes itself.
    window: Option<Window>,
    errand: Option<Receiver<Finding>>,
    is_in_burst: Arc<AtomicBool>,
    /// The status that each policy was last given, and the write of that.
    shown: BTreeMap<Text, Value>,
    writing: Option<JoinHandle<Option<Text>>>,
    is_replaying: Gauge,
}

impl Tuning {
    pub fn new(
        api: &Api,
        namespace: Option<&str>,
        scheduler: &str,
        registry: &mut Registry,
    ) -> Self {
        let is_replaying = add(
            registry,
            "lsmos_tuning_replaying",
            "1 while recent work is replayed to tune a policy",
            Gauge::default(),
        );
        let store = Store::new(api, namespace, History::config_map_name(scheduler), History::KEY);
        let (tuner, window, errand, is_in_burst, shown, writing) = Default::default();
        Self {
            api: api.clone(),
            tuner,
            store,
            window,
            errand,
            is_in_burst,
            shown,
            writing,
            is_replaying,
        }
    }

    /// Gives the change to the engine, by way of the tuner and the window.
    pub fn apply(&mut self, engine: &mut Engine, change: Change, now: Timestamp) {
        let change = match change {
            Change::Policy(name, policy) => self.tuner.set_policy(name, policy),
            change => change,
        };
        let Some(window) = &mut self.window else { return engine.apply(now, change) };
        let mut pending = None;
        match &change {
            Change::Node(node) if engine.cluster().is_own(node) => window.put_node(node, now),
            Change::Node(Node { name, .. }) | Change::NodeGone(name) => {
                window.remove_node(engine, name, now)
            }
            // The engine forgets it now, so a list would not tell us that it has gone.
            Change::Pod(pod) if pod.node.is_none() && pod.terminating => {
                window.remove_pod(engine, &pod.uid, now)
            }
            Change::Pod(pod) if pod.node.is_none() => pending = Some(pod.uid.clone()),
            Change::PodGone(uid) => window.remove_pod(engine, uid, now),
            _ => {}
        }
        engine.apply(now, change);
        pending.iter().for_each(|uid| window.put_pod(engine, uid, now));
    }

    pub fn take_in(&mut self, engine: &mut Engine, update: Update<ConfigMap>) {
        // What we have yet to save is newer than anything that we could read.
        if let Some(history) =
            self.store.take_in(update, History::read).filter(|_| !self.store.has_news())
        {
            self.tuner.set_history(history, engine, Timestamp::now());
        }
    }

    /// The leader's step. Returns what to tell the owners of policies.
    pub fn lead(&mut self, engine: &mut Engine) -> Vec<(Text, Announcement)> {
        let (now, mut announcements) = (Timestamp::now(), Vec::new());
        self.is_in_burst.store(engine.backlog().ready >= BURST, Relaxed);
        match self.tuner.names().next() {
            Some(_) => _ = self.window.get_or_insert_with(|| Window::new(engine, now)),
            None => self.window = None,
        }
        if self.store.is_usable() {
            announcements
                .extend(self.take_finding().and_then(|it| self.tuner.conclude(it, engine, now)));
            self.tuner.end_stale_switches();
            if let (None, Some(window)) = (&self.errand, &self.window) {
                let errand = self.tuner.next_errand(engine, window, now);
                let started = errand.map(|it| start(it, self.is_in_burst.clone())).transpose();
                self.errand = started
                    .inspect_err(|error| warn!("cannot tune: {error:#}"))
                    .unwrap_or_default();
            }
            if std::mem::take(&mut self.tuner.has_news) {
                self.store.note_news();
            }
            self.store.save_in_time(|| text_of(self.tuner.history()));
        }
        if let Some(trouble) = self.window.as_ref().and_then(|_| self.store.take_new_trouble()) {
            let failed =
                || Announcement { reason: Announcement::FAILED, message: stopped_by(trouble) };
            announcements.extend(self.tuner.names().map(|name| (name.clone(), failed())));
        }
        self.is_replaying.set(self.errand.is_some().into());
        self.show_status();
        announcements
            .iter()
            .for_each(|(name, it)| info!("SchedulingPolicy {name}: {}", it.message));
        announcements
    }

    fn take_finding(&mut self) -> Option<Finding> {
        let received = self.errand.as_ref()?.try_recv();
        self.errand.take_if(|_| !matches!(received, Err(TryRecvError::Empty)));
        received.ok()
    }

    pub fn last_save(&mut self) -> Option<LocalBoxFuture<'static, ()>> {
        self.store.save(|| text_of(self.tuner.history()))
    }

    /// Writes one status that has changed, unless a write is under way.
    fn show_status(&mut self) -> Option<()> {
        if let Some(writing) = &mut self.writing {
            let failed = writing.now_or_never()?;
            self.writing = None;
            failed
                .iter()
                .flatten()
                .for_each(|name| drop(self.shown.insert(name.clone(), json!({}))));
        }
        let status_of = |name| match &self.store.trouble {
            Some(trouble) => json!({"message": stopped_by(trouble)}),
            None => self.tuner.status(name),
        };
        let mut wanted =
            BTreeMap::from_iter(self.shown.keys().map(|name| (name.clone(), Value::Null)));
        wanted.extend(self.tuner.names().map(|name| (name.clone(), status_of(name))));
        let (name, status) =
            wanted.into_iter().find(|(name, status)| self.shown.get(name) != Some(status))?;
        match status {
            Value::Null => self.shown.remove(&name),
            _ => self.shown.insert(name.clone(), status.clone()),
        };
        let api = self.api.clone();
        let write = async move { (!api.mark_tuning(&name, status).await).then_some(name) };
        self.writing = Some(tokio::task::spawn_local(write));
        Some(())
    }
}

fn stopped_by(trouble: &str) -> String {
    format!("tuning has stopped, and the policy's own settings are in force: {trouble}")
}

fn text_of(history: &History) -> Option<String> {
    history.write().inspect_err(|error| warn!("{error:#}")).ok()
}

/// On one thread, which gets a core only when the scheduling loop does not want it. Priority
/// counts only within a container, and not against its CPU limit, so it also pauses for a burst.
fn start(errand: Errand, is_in_burst: Arc<AtomicBool>) -> Result<Receiver<Finding>> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).thread_name(|_| "tuning".into());
    // The finding's channel closes, and scheduling goes on.
    let pool = pool.panic_handler(|_| warn!("a replay for tuning failed"));
    // Elsewhere, this would lower the whole process.
    #[cfg(target_os = "linux")]
    let pool = pool.start_handler(|_| _ = rustix::process::nice(19));
    let (sender, receiver) = mpsc::channel();
    pool.build()?.spawn(move || {
        let started = Instant::now();
        debug!("replaying recent work");
        let finding = errand.run(Some(LONGEST_SEARCH), || {
            while is_in_burst.load(Relaxed) {
                std::thread::sleep(PAUSE);
            }
        });
        debug!("replayed recent work for {:.1?}", started.elapsed());
        _ = sender.send(finding);
    });
    Ok(receiver)
}

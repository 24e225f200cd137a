//! Keeps what we have learned of durations in a ConfigMap, and takes in what other copies put there.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tracing::warn;

use crate::k8s::api::{Api, Update};
use crate::k8s::durations;
use crate::k8s::wire::ConfigMap;
use crate::model::{ConfigMapName, History};

/// A write is followed by a pause of a second for each so many bytes, to go easy on etcd.
const BYTES_A_SECOND: usize = 4096;
const LEAST_PAUSE: Duration = Duration::from_secs(2);

pub struct Memory {
    api: Api,
    pub name: ConfigMapName,
    /// We have read it, or learned that we cannot.
    is_settled: bool,
    /// What is there is never overwritten unless it has been taken in.
    is_listed: bool,
    is_unreadable: bool,
    is_unsaved: Rc<Cell<bool>>,
    paused_until: Instant,
}

impl Memory {
    pub fn new(api: &Api, namespace: Option<&str>, scheduler: &str) -> Self {
        let namespace = namespace.unwrap_or(api.default_namespace()).into();
        Self {
            api: api.clone(),
            name: ConfigMapName { namespace, name: durations::config_map_name(scheduler) },
            is_settled: false,
            is_listed: false,
            is_unreadable: false,
            is_unsaved: Rc::default(),
            paused_until: Instant::now(),
        }
    }

    pub fn is_settled(&self) -> bool {
        self.is_settled
    }

    pub fn note_news(&self) {
        self.is_unsaved.set(true);
    }

    /// Returns what is stored.
    pub fn take_in(&mut self, update: Update<ConfigMap>) -> Option<History> {
        match update {
            Update::Listing => (self.is_listed, self.is_unreadable) = (false, false),
            Update::Listed => (self.is_listed, self.is_settled) = (true, true),
            Update::Gone(_) => self.is_unreadable = false,
            Update::Put(map) => {
                let stored = durations::read(&map);
                self.is_unreadable = stored.is_err();
                let warn =
                    |error| warn!("{error:#}; nothing is saved until it is mended or deleted");
                return stored.map_err(warn).ok();
            }
            Update::Failed(failure) if failure.code == Some(403) => {
                if !self.is_settled {
                    warn!("{failure}; learned durations will not outlast a restart");
                }
                self.is_settled = true;
            }
            // The other watches report the first two, and the last is routine.
            Update::Failed(failure) if matches!(failure.code, None | Some(401 | 410)) => {}
            // Pods must still be scheduled if only this cannot be read.
            Update::Failed(failure) => {
                failure.log();
                self.is_settled = true;
            }
        }
        None
    }

    /// Writes in the background, if there is news and the pause is over.
    pub fn save_in_time(&mut self, history: &History) {
        if Instant::now() >= self.paused_until {
            self.save(history).map(tokio::task::spawn_local);
        }
    }

    /// The write, if there is news.
    pub fn save(&mut self, history: &History) -> Option<impl Future<Output = ()> + use<>> {
        if !self.is_listed || self.is_unreadable || !self.is_unsaved.replace(false) {
            return None;
        }
        let text = durations::write(history);
        let pause = Duration::from_secs((text.len() / BYTES_A_SECOND) as u64);
        self.paused_until = Instant::now() + pause.max(LEAST_PAUSE);
        let (api, name, is_unsaved) =
            (self.api.clone(), self.name.clone(), self.is_unsaved.clone());
        Some(async move {
            if let Err(failure) = api.store(&name, durations::KEY, &text).await {
                failure.log();
                is_unsaved.set(true);
            }
        })
    }
}

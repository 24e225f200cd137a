//! A ConfigMap in which lsmos keeps what it has learned, and where it finds what other copies put.
//!
//! Invariant: what is there is never overwritten unless it has been read.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::LocalBoxFuture;

use crate::k8s::api::{Api, Update};
use crate::k8s::wire::ConfigMap;
use crate::model::{ConfigMapName, Text};

/// A write is followed by a pause of a second for each so many bytes, to go easy on etcd.
const BYTES_A_SECOND: usize = 4096;
const LEAST_PAUSE: Duration = Duration::from_secs(2);

pub struct Store {
    api: Api,
    pub name: ConfigMapName,
    key: &'static str,
    /// We have read it, or learned that we cannot.
    is_settled: bool,
    is_listed: bool,
    /// The resource version that we last read, if it exists.
    version: Option<Text>,
    /// Why it cannot be used, if it cannot.
    pub trouble: Option<String>,
    told: String,
    is_unsaved: Rc<Cell<bool>>,
    paused_until: Instant,
}

impl Store {
    pub fn new(api: &Api, namespace: Option<&str>, name: Text, key: &'static str) -> Self {
        let namespace = namespace.unwrap_or(api.default_namespace()).into();
        Self {
            api: api.clone(),
            name: ConfigMapName { namespace, name },
            key,
            is_settled: false,
            is_listed: false,
            version: None,
            trouble: None,
            told: String::new(),
            is_unsaved: Rc::default(),
            paused_until: Instant::now(),
        }
    }

    pub fn is_settled(&self) -> bool {
        self.is_settled
    }

    pub fn is_usable(&self) -> bool {
        self.is_listed && self.trouble.is_none()
    }

    /// Each trouble is returned once.
    pub fn take_new_trouble(&mut self) -> Option<&str> {
        let trouble = self.trouble.as_ref().filter(|&trouble| *trouble != self.told)?;
        self.told.clone_from(trouble);
        Some(trouble)
    }

    pub fn note_news(&self) {
        self.is_unsaved.set(true);
    }

    pub fn has_news(&self) -> bool {
        self.is_unsaved.get()
    }

    /// Returns what is stored, if that has changed. One that is gone or unreadable holds nothing.
    pub fn take_in<T: Default>(
        &mut self,
        update: Update<ConfigMap>,
        read: fn(&ConfigMap) -> Result<T>,
    ) -> Option<T> {
        match update {
            Update::Listing => (self.is_listed, self.trouble, self.version) = (false, None, None),
            Update::Listed(_) => (self.is_listed, self.is_settled) = (true, true),
            Update::Gone(_) => {
                (self.trouble, self.version) = (None, None);
                return Some(T::default());
            }
            Update::Put(map) => {
                (self.trouble, self.version) = (None, Some(map.metadata.resource_version.clone()));
                let stop = |error| {
                    self.stop(format!("{error:#}; nothing is saved until it is mended or deleted"))
                };
                return Some(read(&map).unwrap_or_else(stop));
            }
            Update::Failed(failure) if failure.code == Some(403) => {
                return Some(self.stop(failure.to_string()));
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

    /// What we had yet to save must not later replace what someone has mended.
    fn stop<T: Default>(&mut self, trouble: String) -> T {
        (self.trouble, self.is_settled) = (Some(trouble), true);
        self.is_unsaved.set(false);
        T::default()
    }

    /// Writes in the background, if there is news and the pause is over.
    pub fn save_in_time(&mut self, text: impl FnOnce() -> Option<String>) {
        if Instant::now() >= self.paused_until {
            self.save(text).map(tokio::task::spawn_local);
        }
    }

    /// The write, if there is news.
    pub fn save(
        &mut self,
        text: impl FnOnce() -> Option<String>,
    ) -> Option<LocalBoxFuture<'static, ()>> {
        let text = (self.is_usable() && self.is_unsaved.replace(false)).then(text)??;
        let pause = Duration::from_secs((text.len() / BYTES_A_SECOND) as u64);
        self.paused_until = Instant::now() + pause.max(LEAST_PAUSE);
        let (api, name, key, is_unsaved) =
            (self.api.clone(), self.name.clone(), self.key, self.is_unsaved.clone());
        let version = self.version.clone();
        Some(Box::pin(async move {
            if let Err(failure) = api.store(&name, version, key, &text).await {
                // After a conflict, the watch brings what we had not read.
                Some(failure).filter(|it| it.code != Some(409)).inspect(|it| it.log());
                is_unsaved.set(true);
            }
        }))
    }
}

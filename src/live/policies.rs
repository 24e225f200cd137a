//! Where policies come from: the cluster, and a file that wins over it name by name.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use tracing::{info, warn};

use super::listing::Listing;
use super::stamp::{Stamp, stamp};
use crate::engine::Change;
use crate::k8s::api::Failure;
use crate::k8s::files::read_policies;
use crate::k8s::policy::PolicyObject;
use crate::model::{DEFAULT_POLICY, Policy, Text};

#[derive(Default)]
pub struct PolicySources {
    file: Option<(PathBuf, Stamp)>,
    from_file: BTreeMap<Text, Policy>,
    /// The last valid spec of each.
    from_cluster: BTreeMap<Text, Policy>,
    listing: Listing,
    /// We have read the cluster's policies, or learned that we cannot.
    settled: bool,
    was_forbidden: bool,
    /// The names whose policy the engine has yet to hear of.
    changed: Vec<Text>,
}

/// What a policy's `Ready` condition should say. It depends on the policy alone, or schedulers that
/// share one would overwrite each other for ever.
pub struct Verdict {
    pub ready: bool,
    pub message: String,
}

impl PolicySources {
    pub fn open(file: Option<PathBuf>) -> Result<Self> {
        let mut sources = Self::default();
        if let Some(path) = file {
            let stamp = stamp(&path);
            sources.set_from_file(read_policies(&path)?);
            sources.file = Some((path, stamp));
        }
        Ok(sources)
    }

    pub fn is_settled(&self) -> bool {
        self.settled
    }

    pub fn take_changes(&mut self) -> impl Iterator<Item = Change> {
        std::mem::take(&mut self.changed).into_iter().map(|name| {
            let policy = self.from_file.get(&name).or(self.from_cluster.get(&name)).cloned();
            Change::Policy(name, policy)
        })
    }

    pub fn reload_file(&mut self) {
        let Some((path, last)) = &mut self.file else { return };
        let now = stamp(path);
        if std::mem::replace(last, now) == now {
            return;
        }
        match read_policies(path) {
            Ok(policies) => {
                info!("read {} again", path.display());
                self.set_from_file(policies);
            }
            Err(error) => warn!("{error:#}; the last good policies stay in force"),
        }
    }

    fn set_from_file(&mut self, policies: BTreeMap<Text, Policy>) {
        self.changed.extend(self.from_file.keys().chain(policies.keys()).cloned());
        self.from_file = policies;
    }

    pub fn begin_list(&mut self) {
        self.listing.begin(self.from_cluster.keys().map(Text::as_str));
    }

    pub fn end_list(&mut self) {
        self.settled = true;
        self.listing.end().into_iter().for_each(|name| self.remove(name));
    }

    /// lsmos works without the CRD, and without the right to read it.
    pub fn fail(&mut self, failure: &Failure) {
        match failure.code {
            Some(404) => self.end_list(),
            Some(403) if !self.was_forbidden => {
                warn!("{failure}; carrying on without");
                (self.settled, self.was_forbidden) = (true, true);
            }
            // The watches of nodes and pods report the first two, and the others are routine.
            None | Some(401 | 403 | 410) => {}
            Some(_) => failure.log(),
        }
    }

    pub fn remove(&mut self, name: Text) {
        self.from_cluster.remove(&name);
        self.changed.push(name);
    }

    pub fn put(&mut self, object: &PolicyObject) -> Verdict {
        let name = &object.metadata.name;
        self.listing.saw(name);
        let policy = match object.validate() {
            Ok(policy) => policy,
            Err(error) => {
                let instead = match self.from_cluster.contains_key(name) {
                    true => "its last valid spec stays in force",
                    false if name == DEFAULT_POLICY => "the default preset applies",
                    false => "the default policy applies",
                };
                warn!("SchedulingPolicy {name}: {error:#}; {instead}");
                return Verdict { ready: false, message: format!("{error:#}") };
            }
        };
        if self.from_file.contains_key(name) && !self.from_cluster.contains_key(name) {
            info!("SchedulingPolicy {name}: the one in --policy takes its place");
        }
        let message = match name != DEFAULT_POLICY && !policy.prices.is_empty() {
            true => "valid, but prices come only from the policy named default",
            false => "valid",
        };
        self.from_cluster.insert(name.clone(), policy);
        self.changed.push(name.clone());
        Verdict { ready: true, message: message.into() }
    }
}

//! Where policies come from: the cluster, and a file that wins over it name by name.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use tracing::{info, warn};

use super::listing::Listing;
use super::series::SeriesMaps;
use super::stamp::{Stamp, stamp};
use crate::engine::Change;
use crate::k8s::api::{Failure, Subject, Update};
use crate::k8s::files::read_policies;
use crate::k8s::policy::PolicyObject;
use crate::k8s::wire::ConfigMap;
use crate::model::{ConfigMapName, DEFAULT_POLICY, Origin, Policy, Text};

#[derive(Default)]
pub struct PolicySources {
    /// The file, if there is one, and then the files of its series.
    files: Vec<(PathBuf, Stamp)>,
    from_file: BTreeMap<Text, Policy>,
    /// The last valid spec of each.
    from_cluster: BTreeMap<Text, Policy>,
    /// Of the cluster's, for events.
    uids: BTreeMap<Text, Text>,
    series: SeriesMaps,
    listing: Listing,
    /// We have read the cluster's policies, or learned that we cannot.
    settled: bool,
    /// The engine has had the default policy, if there is one, with its series.
    has_begun: bool,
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
            sources.files.push((path.clone(), stamp(&path)));
            sources.set_from_file(read_policies(&path)?);
        }
        Ok(sources)
    }

    pub fn is_settled(&self) -> bool {
        self.has_begun
    }

    pub fn subject(&self, name: &str) -> Subject {
        Subject::policy(name, self.uids.get(name).map_or("", Text::as_str))
    }

    pub fn config_maps(&self) -> impl Iterator<Item = &ConfigMapName> + Clone {
        self.series.names()
    }

    pub fn take_in_series(&mut self, name: &ConfigMapName, update: Update<ConfigMap>) {
        if self.series.take_in(name, update) {
            self.changed.push(DEFAULT_POLICY.into());
        }
    }

    /// The default policy comes only once its series have been read.
    pub fn take_changes(&mut self) -> Vec<Change> {
        let mut names = std::mem::take(&mut self.changed);
        names.sort_unstable();
        names.dedup();
        let mut changes = Vec::new();
        for name in names {
            let mut policy = self.from_file.get(&name).or(self.from_cluster.get(&name)).cloned();
            if name == DEFAULT_POLICY {
                self.series.follow(policy.as_ref());
                if !self.series.is_settled() {
                    self.changed.push(name);
                    continue;
                }
                policy.iter_mut().for_each(|policy| self.series.fill(policy));
            }
            changes.push(Change::Policy(name, policy));
        }
        self.has_begun |= self.settled && self.changed.is_empty();
        changes
    }

    pub fn reload_file(&mut self) {
        let restamp =
            |(path, last): &mut (PathBuf, Stamp)| std::mem::replace(last, stamp(path)) != *last;
        if self.files.iter_mut().map(restamp).filter(|&has_changed| has_changed).count() == 0 {
            return;
        }
        let path = &self.files[0].0;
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
        self.files.truncate(1);
        for feed in policies.get(DEFAULT_POLICY).into_iter().flat_map(Policy::feeds) {
            if let Origin::File(path) = &feed.origin {
                self.files.push((path.clone(), stamp(path)));
            }
        }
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
        self.listing.go_without(failure);
        self.settled |= failure.code == Some(403);
        if failure.code == Some(404) {
            self.end_list();
        }
    }

    pub fn remove(&mut self, name: Text) {
        self.from_cluster.remove(&name);
        self.uids.remove(&name);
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
        self.uids.insert(name.clone(), object.metadata.uid.clone());
        // A write of its status changes nothing for the engine.
        if self.from_cluster.insert(name.clone(), policy.clone()) != Some(policy) {
            self.changed.push(name.clone());
        }
        Verdict { ready: true, message: message.into() }
    }
}

//! The series of the default policy that are in ConfigMaps, as those change.

use std::collections::BTreeMap;

use tracing::{info, warn};

use crate::k8s::api::Update;
use crate::k8s::policy::{config_maps_of, fill_feeds, series_among};
use crate::k8s::wire::ConfigMap;
use crate::model::{ConfigMapName, Feed, Origin, Policy};

#[derive(Default)]
pub struct SeriesMaps {
    maps: BTreeMap<ConfigMapName, Followed>,
    /// The last good series of each feed. It outlasts a bad edit, and the ConfigMap itself.
    known: Vec<Feed>,
}

#[derive(Default)]
struct Followed {
    map: Option<ConfigMap>,
    /// We have read it, or learned that we cannot.
    is_settled: bool,
    has_changed: bool,
}

impl SeriesMaps {
    pub fn names(&self) -> impl Iterator<Item = &ConfigMapName> + Clone {
        self.maps.keys()
    }

    /// Follows the ConfigMaps of this policy, and no others.
    pub fn follow(&mut self, policy: Option<&Policy>) {
        let names = policy.map(config_maps_of).unwrap_or_default();
        self.maps.retain(|name, _| names.contains(name));
        names.into_iter().for_each(|name| _ = self.maps.entry(name).or_default());
    }

    pub fn is_settled(&self) -> bool {
        self.maps.values().all(|it| it.is_settled)
    }

    /// Returns whether the policy must be filled again.
    pub fn take_in(&mut self, name: &ConfigMapName, update: Update<ConfigMap>) -> bool {
        let Some(followed) = self.maps.get_mut(name) else { return false };
        match update {
            Update::Put(map) => {
                let version = followed.map.as_ref().map(|old| &old.metadata.resource_version);
                followed.has_changed |= version != Some(&map.metadata.resource_version);
                followed.map = Some(map);
            }
            Update::Listed(_) => followed.is_settled = true,
            Update::Failed(failure) => {
                followed.is_settled = true;
                // An expired watch is routine.
                if failure.code != Some(410) {
                    failure.log();
                }
            }
            Update::Listing | Update::Gone(_) => {}
        }
        followed.has_changed
    }

    pub fn fill(&mut self, policy: &mut Policy) {
        let read = |feed: &Feed| {
            let Origin::ConfigMap(name, _) = &feed.origin else { return Ok(None) };
            let last =
                self.known.iter().find(|it| it.reads_as(feed)).and_then(|it| it.series.clone());
            let Followed { map, has_changed, .. } = &self.maps[name];
            if last.is_some() && !has_changed {
                return Ok(last);
            }
            match (series_among(map, feed), &last) {
                (Ok(Some(series)), _) => {
                    info!("read the series in {}", feed.origin);
                    return Ok(Some(series));
                }
                (Err(error), Some(_)) => warn!("{error:#}; the last good series stays in force"),
                (Err(error), None) => warn!("{error:#}; {}", feed.lack()),
                (Ok(None), _) => warn!("{}", feed.lack()),
            }
            Ok(last)
        };
        fill_feeds(policy, read).expect("each failure has been logged");
        self.known = policy.feeds().cloned().collect();
        self.maps.values_mut().for_each(|it| it.has_changed = false);
    }
}

//! Reads the series that a policy names, from files and ConfigMaps.

use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail};

use crate::files::{Input, MOST_SERIES_BYTES, read_series};
use crate::k8s::wire::ConfigMap;
use crate::model::{ConfigMapName, Feed, Origin, Policy, Series};

/// Gives each feed that lacks a series the one that `read` finds, asking once for each.
pub fn fill_feeds(
    policy: &mut Policy,
    mut read: impl FnMut(&Feed) -> Result<Option<Arc<Series>>>,
) -> Result<()> {
    let mut asked: Vec<Feed> = Vec::new();
    for feed in policy.feeds_mut().filter(|feed| feed.is_missing()) {
        match asked.iter().find(|earlier| earlier.reads_as(feed)) {
            Some(earlier) => feed.series.clone_from(&earlier.series),
            None => {
                feed.series = read(feed)?;
                asked.push(feed.clone());
            }
        }
    }
    Ok(())
}

/// Each once.
pub fn config_maps_of(policy: &Policy) -> Vec<ConfigMapName> {
    let mut names = Vec::from_iter(policy.feeds().filter_map(|feed| match &feed.origin {
        Origin::ConfigMap(name, _) => Some(name.clone()),
        _ => None,
    }));
    names.sort();
    names.dedup();
    names
}

pub fn series_in_file(feed: &Feed) -> Result<Option<Arc<Series>>> {
    let Origin::File(path) = &feed.origin else { return Ok(None) };
    Ok(Some(read_series(Input::open(path, MOST_SERIES_BYTES)?, feed)?.into()))
}

/// `None` if the feed names none of these.
pub fn series_among<'a>(
    maps: impl IntoIterator<Item = &'a ConfigMap>,
    feed: &Feed,
) -> Result<Option<Arc<Series>>> {
    let Origin::ConfigMap(name, key) = &feed.origin else { return Ok(None) };
    let Some(map) = maps.into_iter().filter(|map| map.is_named(name)).last() else {
        return Ok(None);
    };
    let mut entries =
        map.entries().filter(|(found, _)| key.as_ref().is_none_or(|key| key == *found));
    let (Some((_, bytes)), None) = (entries.next(), entries.next()) else {
        let keys = Vec::from_iter(map.entries().map(|(key, _)| key.as_str()));
        bail!("{}: set the rule's `key` to one of [{}]", feed.origin, keys.join(", "))
    };
    let (place, bytes) = (feed.origin.to_string(), Box::new(Cursor::new(bytes.to_vec())));
    Ok(Some(read_series(Input::new(Path::new(&place), bytes, MOST_SERIES_BYTES)?, feed)?.into()))
}

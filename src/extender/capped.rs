//! Lists and maps of nodes that are refused as soon as they are too long, since a few bytes of JSON
//! decode into many.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};

use crate::model::Text;

const MOST_NODES: usize = 500_000;

#[derive(Serialize)]
pub struct Capped<T>(pub Vec<T>);

#[derive(Serialize)]
pub struct CappedMap<T>(pub BTreeMap<Text, T>);

fn check_room<E: Error>(count: usize) -> Result<(), E> {
    let too_many = || E::custom(format!("there are over {MOST_NODES} nodes"));
    (count < MOST_NODES).then_some(()).ok_or_else(too_many)
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Capped<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Capped<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of nodes")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            check_room(self.0.len())?;
            self.0.push(item);
        }
        Ok(self)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for CappedMap<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(BTreeMap::new()))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for CappedMap<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map of nodes")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((node, value)) = entries.next_entry()? {
            check_room(self.0.len())?;
            self.0.insert(node, value);
        }
        Ok(self)
    }
}

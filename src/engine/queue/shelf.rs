//! Waiting pods by size and length, in columns.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use fearless_simd::Level;
use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::filling::{self, Columns, Gap, KINDS, Size, Wanted, size_of};
use crate::model::{Pod, Uid};
use crate::pareto::LANES;

/// Only this many shapes compete at a time, so that a choice takes no longer in a huge backlog.
const MOST_SHAPES: usize = 4096;

/// Pods of one aisle have one priority, and the same rules about nodes.
pub type Aisle = u64;

pub fn aisle_of(pod: &Pod) -> Aisle {
    let (rules, footprint) = (&pod.constraints, &pod.footprint);
    let nodes = (&rules.tolerations, &rules.node_selector, &rules.required_terms);
    let needs = (footprint.has_no_requests(), footprint.requests.accelerator_count() > 0);
    let kind = (footprint.priority, footprint.lifetime, needs);
    FixedState::default().hash_one((kind, &rules.policy, nodes))
}

/// A size, and the seconds of a run.
type Shape = (Size, u32);

/// The parked come first, and then the ready, each by age.
type Pods = BTreeMap<(bool, u64), Uid>;

/// Where a pod belongs.
#[derive(Clone, Copy)]
pub struct Tag {
    pub aisle: Aisle,
    shape: Shape,
    serial: u64,
}

impl Tag {
    pub fn new(pod: &Pod, seconds: u32, serial: u64) -> Self {
        let shape = (size_of(&pod.footprint.requests), length_class(seconds));
        Self { aisle: aisle_of(pod), shape, serial }
    }
}

/// Rounds up to one of two lengths in each doubling.
pub fn length_class(seconds: u32) -> u32 {
    rounded_up(seconds, 1)
}

/// To this many bits after the first.
pub fn rounded_up(seconds: u32, bits: u32) -> u32 {
    seconds | ((1 << seconds.max(1).ilog2().saturating_sub(bits)) - 1)
}

#[derive(Default)]
pub struct Shelf {
    places: HashMap<Shape, usize>,
    /// By place.
    pods: Vec<(Shape, Pods)>,
    columns: Vec<Columns>,
    demand: [i128; KINDS],
}

impl Shelf {
    pub fn shape_count(&self) -> usize {
        self.pods.len()
    }

    pub fn insert(&mut self, tag: &Tag, is_ready: bool, uid: &Uid) {
        let place = *self.places.entry(tag.shape).or_insert_with(|| {
            self.pods.push((tag.shape, BTreeMap::new()));
            self.columns.resize_with(self.pods.len().div_ceil(LANES), Columns::default);
            self.pods.len() - 1
        });
        self.pods[place].1.insert((is_ready, tag.serial), uid.clone());
        self.count(tag, 1);
        self.write(place);
    }

    pub fn remove(&mut self, tag: &Tag, is_ready: bool) {
        let place = self.places[&tag.shape];
        self.pods[place].1.remove(&(is_ready, tag.serial));
        self.count(tag, -1);
        if self.pods[place].1.is_empty() {
            self.places.remove(&tag.shape);
            self.pods.swap_remove(place);
            self.places.extend(self.pods.get(place).map(|&(moved, _)| (moved, place)));
            self.write(self.pods.len());
        }
        self.write(place);
    }

    fn count(&mut self, Tag { shape: (size, _), .. }: &Tag, change: i128) {
        self.demand.iter_mut().zip(size).for_each(|(sum, &it)| *sum += change * i128::from(it));
    }

    fn write(&mut self, place: usize) {
        let (columns, lane) = (&mut self.columns[place / LANES], place % LANES);
        let Some(((size, seconds), pods)) = self.pods.get(place) else {
            return (columns.pods[lane], columns.ready[lane]) = (0.0, 0.0);
        };
        columns.sizes.iter_mut().zip(size).for_each(|(column, &it)| column[lane] = it as f32);
        columns.seconds[lane] = *seconds as f32;
        columns.pods[lane] = 1.0;
        columns.ready[lane] = pods.last_key_value().is_some_and(|(key, _)| key.0).into();
    }

    pub fn find(&self, level: Level, wanted: Wanted, gap: &Gap) -> Option<&Uid> {
        let columns = &self.columns[..self.pods.len().min(MOST_SHAPES).div_ceil(LANES)];
        let place = filling::find(level, (columns, &self.demand), wanted, gap)?;
        let from = (matches!(wanted, Wanted::Opener), 0);
        self.pods[place].1.range(from..).next().map(|(_, uid)| uid)
    }
}

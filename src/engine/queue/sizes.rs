//! The parked groups by size, so that a little room finds its first taker without a look at them all.
//!
//! A sweep goes through the groups by priority and then by age, one at a time as it is asked, and
//! drops a whole class of sizes once the room is too small for any of it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use super::Turn;
use crate::model::{Pod, Resource};

/// A priority, and the least that a pod of the class requests.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Class {
    pub priority: i32,
    pub least: Vec<(Resource, i64)>,
}

impl Class {
    pub fn of(pod: &Pod) -> Arc<Self> {
        // Four classes to each doubling.
        let rounded = |amount: i64| amount & i64::MAX << amount.max(1).ilog2().saturating_sub(2);
        // A nominee must hear of its node however little room there is.
        let requests = pod.footprint.requests.iter().filter(|_| pod.nominated_node.is_none());
        let least =
            requests.map(|(resource, amount)| (resource.clone(), rounded(amount))).collect();
        Arc::new(Self { priority: pod.footprint.priority, least })
    }
}

#[derive(Default)]
pub struct Sizes {
    /// A pod of each group, by the turn of the group's first.
    classes: BTreeMap<Arc<Class>, BTreeMap<Turn, Arc<Pod>>>,
    /// Where the sweep has got to in each class that it has not finished.
    cursors: BTreeMap<(Reverse<i32>, Turn), Arc<Class>>,
}

impl Sizes {
    /// The first of a group has changed. It has none before it forms, or once it is empty.
    pub fn refile(
        &mut self,
        class: &Arc<Class>,
        pod: &Arc<Pod>,
        old: Option<Turn>,
        new: Option<Turn>,
    ) {
        let groups = self.classes.entry(class.clone()).or_default();
        old.iter().for_each(|turn| drop(groups.remove(turn)));
        groups.extend(new.map(|turn| (turn, pod.clone())));
        if groups.is_empty() {
            self.classes.remove(class);
        }
    }

    /// Starts over in the classes that some new room could fit, and carries on in the others.
    pub fn start_sweep(&mut self, could_fit: impl Fn(&Class) -> bool) {
        let classes = self.classes.iter().filter(|(class, _)| could_fit(class));
        let cursors = classes.filter_map(|(class, groups)| {
            Some(((Reverse(class.priority), *groups.keys().next()?), class.clone()))
        });
        self.cursors.extend(cursors);
    }

    /// That of the sweep's next group, unless it is over.
    pub fn priority(&self) -> Option<i32> {
        self.cursors.keys().next().map(|&(Reverse(priority), _)| priority)
    }

    /// The next group of at least this priority that `is_wanted`.
    pub fn sweep(
        &mut self,
        least_priority: i32,
        could_fit: impl Fn(&Class) -> bool,
        is_wanted: impl Fn(&Arc<Pod>) -> bool,
    ) -> Option<Arc<Pod>> {
        while self.priority() >= Some(least_priority) {
            let ((priority, from), class) = self.cursors.pop_first()?;
            let Some(groups) = self.classes.get(&class).filter(|_| could_fit(&class)) else {
                continue;
            };
            let mut rest = groups.range(from..);
            let Some((&turn, pod)) = rest.find(|(_, pod)| is_wanted(pod)) else { continue };
            // If it had to look further, another class may have an older group.
            let next = if turn == from { rest.next().map(|(&next, _)| next) } else { Some(turn) };
            self.cursors.extend(next.map(|next| ((priority, next), class)));
            if turn == from {
                return Some(pod.clone());
            }
        }
        None
    }
}

//! Indexes from a rule to the placed pods that it concerns, so that no decision walks them all.

use std::sync::Arc;

use foldhash::HashMap;

use super::NodeId;
use super::tally::Tally;
use crate::model::{Label, LabelSelector, Labels, Pod, PodTerm, Test, Text};

/// Past this many keys, the one that was asked about longest ago makes way.
const MOST_KEYS: usize = 256;

/// Placed pods by label, for just the keys that some selector has asked about.
#[derive(Default)]
pub struct PodIndex {
    keys: HashMap<Text, Key>,
    questions: u64,
}

struct Key {
    by_value: HashMap<Text, Vec<Arc<Pod>>>,
    last_question: u64,
}

impl PodIndex {
    pub fn cover<'a>(
        &mut self,
        selector: &LabelSelector,
        placed: impl Iterator<Item = &'a Arc<Pod>> + Clone,
    ) {
        for requirement in selector.0.iter().filter(|it| matches!(it.test, Test::In(_))) {
            self.questions += 1;
            if let Some(key) = self.keys.get_mut(&requirement.key) {
                key.last_question = self.questions;
                continue;
            }
            if self.keys.len() == MOST_KEYS {
                let oldest = self.keys.values().map(|key| key.last_question).min();
                self.keys.retain(|_, key| Some(key.last_question) != oldest);
            }
            let mut by_value = HashMap::<_, Vec<_>>::default();
            for pod in placed.clone() {
                if let Some(value) = pod.labels.get(&requirement.key) {
                    by_value.entry(value.into()).or_default().push(pod.clone());
                }
            }
            self.keys
                .insert(requirement.key.clone(), Key { by_value, last_question: self.questions });
        }
    }

    pub fn set(&mut self, pod: &Arc<Pod>, present: bool) {
        for label in pod.labels.iter() {
            let Some(Key { by_value, .. }) = self.keys.get_mut(&label.key) else { continue };
            let pods = by_value.entry(label.value.clone()).or_default();
            if present {
                pods.push(pod.clone());
            } else if let Some(at) = pods.iter().rposition(|other| Arc::ptr_eq(other, pod)) {
                pods.swap_remove(at);
            }
            if pods.is_empty() {
                by_value.remove(&label.value);
            }
        }
    }

    /// The shortest lists that hold every pod that the selector matches, if it is covered.
    pub fn candidates(&self, selector: &LabelSelector) -> Option<Vec<&[Arc<Pod>]>> {
        let lists = selector.0.iter().filter_map(|requirement| {
            let (Test::In(values), by_value) =
                (&requirement.test, &self.keys.get(&requirement.key)?.by_value)
            else {
                return None;
            };
            Some(
                values
                    .iter()
                    .filter_map(|value| by_value.get(value))
                    .map(Vec::as_slice)
                    .collect::<Vec<_>>(),
            )
        });
        lists.min_by_key(|lists| lists.iter().map(|pods| pods.len()).sum::<usize>())
    }
}

/// The domains in which each affinity term of a placed pod holds.
type Domains = HashMap<PodTerm, Tally<Text>>;

/// Those terms, by a label that a pod must have for one to select it.
#[derive(Default)]
pub struct TermIndex {
    anchored: HashMap<Label, Domains>,
    loose: Domains,
}

impl TermIndex {
    pub fn set(&mut self, term: &PodTerm, domain: &str, present: bool) {
        let anchor = term.selector.as_ref().and_then(LabelSelector::anchor);
        let anchor = anchor.map(|(key, value)| Label { key: key.into(), value: value.into() });
        let terms = match &anchor {
            Some(label) => self.anchored.entry(label.clone()).or_default(),
            None => &mut self.loose,
        };
        if !terms.contains_key(term) {
            terms.insert(term.clone(), Tally::default());
        }
        let domains = terms.get_mut(term).expect("just inserted");
        domains.count(&domain.into(), present);
        if domains.is_empty() {
            terms.remove(term);
        }
        if let Some(label) = anchor.filter(|_| terms.is_empty()) {
            self.anchored.remove(&label);
        }
    }

    /// At least the terms that select a pod with these labels.
    pub fn candidates<'a>(
        &'a self,
        labels: &'a Labels,
    ) -> impl Iterator<Item = (&'a PodTerm, &'a Tally<Text>)> {
        labels.iter().filter_map(|label| self.anchored.get(label)).flatten().chain(&self.loose)
    }
}

/// Where the pods of one owner are, leaving out those that are terminating.
#[derive(Default)]
pub struct Replicas {
    pub total: u32,
    pub off_spot: u32,
    pub by_zone: Tally<Text>,
    pub by_node: Tally<NodeId>,
    /// The most that one node has had.
    pub most_together: u32,
}

impl Replicas {
    pub fn count(&mut self, node: NodeId, zone: &str, is_spot: bool, present: bool) {
        let step = if present { 1 } else { -1 };
        self.total = self.total.strict_add_signed(step);
        self.off_spot = self.off_spot.strict_add_signed(if is_spot { 0 } else { step });
        self.by_zone.count(&zone.into(), present);
        self.by_node.count(&node, present);
        self.most_together = self.most_together.max(self.by_node.get(&node));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Requirement;

    #[test]
    fn new_keys_push_out_only_those_that_are_no_longer_asked_about() {
        let on = |key: &str| LabelSelector([Requirement::equals(key, "")].into());
        let mut index = PodIndex::default();
        for nth in 0..1000 {
            [on("steady"), on(&nth.to_string())].iter().for_each(|it| index.cover(it, [].iter()));
        }
        let is_covered = |key| index.candidates(&on(key)).is_some();
        assert_eq!(["steady", "0", "999"].map(is_covered), [true, false, true]);
    }
}

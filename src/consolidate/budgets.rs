//! Whether a pod's workload can spare it for a moment.
//!
//! Pods are evicted one at a time, and each waits for its budget. So one disruption is enough.

use foldhash::HashMap;

use crate::model::{Budget, News, Pod, Stated};

/// By namespace, and by a label that a pod must have to be selected, if there is one.
pub struct Budgets<'a>(HashMap<(&'a str, Option<Label<'a>>), Vec<&'a Budget>>);

type Label<'a> = (&'a str, &'a str);

impl<'a> Budgets<'a> {
    pub fn among(facts: &'a [News]) -> Self {
        let budgets =
            facts.iter().filter_map(|news| Some((&news.key, Budget::within(news.fact.as_ref()?)?)));
        let mut index = HashMap::<_, Vec<_>>::default();
        // Of two copies, the later counts.
        for budget in HashMap::from_iter(budgets).into_values() {
            index
                .entry((budget.namespace.as_str(), budget.selector.anchor()))
                .or_default()
                .push(budget);
        }
        Self(index)
    }

    /// In words that follow the pod's name. It `is_relied_on` if it is ready, and a sibling is not.
    pub fn objection(&self, pod: &Pod, is_relied_on: bool) -> Option<&'static str> {
        let labels =
            pod.labels.iter().map(|label| Some((label.key.as_str(), label.value.as_str())));
        let listed =
            labels.chain([None]).filter_map(|label| self.0.get(&(pod.namespace.as_str(), label)));
        let mut guarding = listed.flatten().filter(|budget| budget.guards(pod));
        match (guarding.next(), guarding.next()) {
            (None, _) => {
                is_relied_on.then_some("has no disruption budget, and a replica that is not ready")
            }
            (_, Some(_)) => Some("has several disruption budgets, and so cannot be evicted"),
            (Some(only), None) => (only.disruptions_allowed <= 0)
                .then_some("has a disruption budget whose status allows no eviction"),
        }
    }
}

//! Whether the Eviction API would let a pod go.
//!
//! Pods are evicted one at a time, and each waits for its budget. So one disruption is enough.

use foldhash::HashMap;

use crate::model::{Budget, Labels, News, Pod, Stated, Text};

pub struct Budgets<'a> {
    by_namespace: HashMap<&'a str, Vec<&'a Budget>>,
    /// By namespace and labels, which replicas share.
    answers: HashMap<(Text, Labels), Option<&'static str>>,
}

impl<'a> Budgets<'a> {
    pub fn among(facts: &'a [News]) -> Self {
        let budgets =
            facts.iter().filter_map(|news| Some((&news.key, Budget::within(news.fact.as_ref()?)?)));
        let mut by_namespace = HashMap::<_, Vec<_>>::default();
        // Of two copies, the later counts.
        for budget in HashMap::from_iter(budgets).into_values() {
            by_namespace.entry(budget.namespace.as_str()).or_default().push(budget);
        }
        Self { by_namespace, answers: HashMap::default() }
    }

    /// In words that follow the pod's name.
    pub fn objection(&mut self, pod: &Pod) -> Option<&'static str> {
        let budgets = self.by_namespace.get(pod.namespace.as_str())?;
        *self.answers.entry((pod.namespace.clone(), pod.labels.clone())).or_insert_with(|| {
            let mut guarding = budgets.iter().filter(|budget| budget.guards(pod));
            match (guarding.next()?, guarding.next()) {
                (_, Some(_)) => Some("has several disruption budgets, and so cannot be evicted"),
                (only, None) => (only.disruptions_allowed <= 0)
                    .then_some("has a disruption budget that allows no eviction"),
            }
        })
    }
}

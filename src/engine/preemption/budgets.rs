//! Which victims a disruption budget protects.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::engine::cluster::Cluster;
use crate::model::{Budget, Pod};

/// Disruption budgets by namespace, each with the evictions that it still allows on the node in hand.
pub struct Budgets<'a>(foldhash::HashMap<&'a str, Vec<(&'a Budget, i32)>>);

impl<'a> Budgets<'a> {
    pub fn of(cluster: &'a Cluster) -> Self {
        let mut budgets = Self(foldhash::HashMap::default());
        for (_, budget) in cluster.facts.all::<Budget>() {
            budgets
                .0
                .entry(&budget.namespace)
                .or_default()
                .push((budget, budget.disruptions_allowed));
        }
        budgets
    }

    /// For each pod in turn, whether evicting it after those before would break a budget.
    pub fn protected(&mut self, pods: &[&Arc<Pod>]) -> SmallVec<bool, 16> {
        let protected = pods.iter().map(|pod| {
            let budgets = self.0.get_mut(&*pod.namespace).into_iter().flatten();
            budgets.filter(|(budget, _)| budget.covers(pod)).fold(false, |broken, (_, left)| {
                *left -= 1;
                broken || *left < 0
            })
        });
        let protected = protected.collect();
        for pod in pods {
            let budgets = self.0.get_mut(&*pod.namespace).into_iter().flatten();
            budgets.for_each(|(budget, left)| *left = budget.disruptions_allowed);
        }
        protected
    }
}

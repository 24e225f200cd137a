//! Namespaces, disruption budgets and storage objects, and the volumes promised to pods in flight.

use std::borrow::Cow;

use foldhash::HashMap;

use super::tally::Tally;
use crate::engine::filters::VolumePlan;
use crate::model::{Attachment, Fact, Kind, Labels, Namespace, News, NodeClaim, Stated, Text, Uid};

#[derive(Default)]
pub struct Facts {
    /// Each with its version.
    by_kind: [HashMap<Text, (Text, Fact)>; Kind::COUNT],
    /// Counts the changes to budgets.
    pub budget_changes: u64,
    attached: HashMap<Text, Tally<Attachment>>,
    /// The key of each node's NodeClaim.
    claimed_nodes: HashMap<Text, Text>,
    plans: HashMap<Uid, VolumePlan>,
    /// The first pod whose plan names each volume, and each claim.
    promised_volumes: HashMap<Text, Uid>,
    promised_claims: HashMap<Text, Uid>,
}

impl Facts {
    pub fn get<T: Stated>(&self, key: &str) -> Option<&T> {
        T::within(&self.by_kind[T::KIND as usize].get(key)?.1)
    }

    pub fn all<'a, T: Stated + 'a>(&'a self) -> impl Iterator<Item = (&'a Text, &'a T)> {
        self.by_kind[T::KIND as usize]
            .iter()
            .filter_map(|(key, (_, fact))| Some((key, T::within(fact)?)))
    }

    pub fn keys(&self, kind: Kind) -> impl Iterator<Item = &str> {
        self.by_kind[kind as usize].keys().map(Text::as_str)
    }

    pub fn version(&self, kind: Kind, key: &str) -> Text {
        self.by_kind[kind as usize].get(key).map(|(version, _)| version.clone()).unwrap_or_default()
    }

    /// Even a namespace that we have not seen has the label that the API server gives them all.
    pub fn namespace_labels(&self, name: &str) -> Cow<'_, Labels> {
        match self.get(name) {
            Some(Namespace(labels)) => Cow::Borrowed(labels),
            None => Cow::Owned([(Labels::NAMESPACE_NAME, name)].into_iter().collect()),
        }
    }

    pub fn attachments(&self, node: &str) -> impl Iterator<Item = &Attachment> {
        self.attached.get(node).into_iter().flat_map(Tally::keys)
    }

    pub fn node_claim(&self, node: &str) -> Option<&NodeClaim> {
        self.get(self.claimed_nodes.get(node)?)
    }

    /// Returns whether anything but the version changed.
    pub fn put(&mut self, News { kind, key, version, fact }: News) -> bool {
        let old = self.by_kind[kind as usize].remove(&key).map(|(_, old)| old);
        let changed = old != fact;
        self.budget_changes += u64::from(changed && kind == Kind::Budget);
        for (fact, present) in [(&old, false), (&fact, true)] {
            match fact {
                Some(Fact::NodeClaim(claim)) if present => {
                    self.claimed_nodes.insert(claim.node.clone(), key.clone());
                }
                Some(Fact::NodeClaim(claim))
                    if self.claimed_nodes.get(&claim.node) == Some(&key) =>
                {
                    self.claimed_nodes.remove(&claim.node);
                }
                _ => {}
            }
            if let Some(Fact::Attachment(attachment)) = fact {
                let attached = self.attached.entry(attachment.node.clone()).or_default();
                attached.count(attachment, present);
                if attached.is_empty() {
                    self.attached.remove(&attachment.node);
                }
            }
        }
        self.by_kind[kind as usize].extend(fact.map(|fact| (key, (version, fact))));
        changed
    }

    pub fn plan(&self, pod: &str) -> Option<&VolumePlan> {
        self.plans.get(pod)
    }

    /// The claim for which a pod in flight has chosen this volume.
    pub fn promised_claim(&self, volume: &str) -> Option<&Text> {
        let steps = &self.plans[self.promised_volumes.get(volume)?].steps;
        steps.iter().find(|step| step.volume.as_deref() == Some(volume)).map(|step| &step.claim)
    }

    /// The node for which a pod in flight has chosen to have this claim provisioned.
    pub fn promised_node(&self, claim: &str) -> Option<&Text> {
        Some(&self.plans[self.promised_claims.get(claim)?].node)
    }

    pub fn promise(&mut self, pod: &Uid, plan: VolumePlan) {
        for step in &plan.steps {
            let (promises, key) = self.promises_of(step.volume.as_ref(), &step.claim);
            promises.entry(key.clone()).or_insert_with(|| pod.clone());
        }
        self.plans.insert(pod.clone(), plan);
    }

    pub fn withdraw(&mut self, pod: &str) {
        let Some(plan) = self.plans.remove(pod) else { return };
        for step in &plan.steps {
            let (promises, key) = self.promises_of(step.volume.as_ref(), &step.claim);
            if promises.get(key).is_some_and(|holder| **holder == *pod) {
                promises.remove(key);
            }
        }
    }

    fn promises_of<'k>(
        &mut self,
        volume: Option<&'k Text>,
        claim: &'k Text,
    ) -> (&mut HashMap<Text, Uid>, &'k Text) {
        match volume {
            Some(volume) => (&mut self.promised_volumes, volume),
            None => (&mut self.promised_claims, claim),
        }
    }
}

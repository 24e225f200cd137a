//! The rules that a catalogue gives for a cluster's nodes and regions.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::instances::{Offer, Rows};
use super::{Catalog, accelerators};
use crate::model::{Node, Text, cloud};

pub struct Machine {
    pub node: Node,
    pub provider_id: Text,
}

/// The labels that a rule matches.
pub type Match = BTreeMap<Text, Text>;

impl Machine {
    /// The first of these that it has.
    pub(super) fn label(&self, keys: &[&str]) -> Option<(Text, Text)> {
        keys.iter().find_map(|&key| Some((key.into(), self.node.labels.get(key)?.into())))
    }

    fn accelerator_count(&self) -> f64 {
        let stated = |key| self.node.labels.get(key)?.parse::<f64>().ok().filter(|&it| it >= 1.0);
        let listed =
            self.node.allocatable.devices() / stated(accelerators::CLIENTS_KEY).unwrap_or(1.0);
        stated(accelerators::COUNT_KEY).unwrap_or(listed)
    }
}

impl Catalog {
    /// The narrowest first.
    pub(super) fn rules(&self, machines: &[Machine]) -> Vec<(Match, Offer)> {
        let mut rules = self.rules_for_nodes(machines);
        rules.extend(self.rules_for_types(machines));
        rules
    }

    /// For every instance type in the nodes' regions, by the labels and spellings that they use.
    fn rules_for_types(&self, machines: &[Machine]) -> Vec<(Match, Offer)> {
        let mut places: BTreeMap<_, BTreeSet<Text>> = BTreeMap::new();
        for machine in machines {
            let (key, kind) = machine.label(&cloud::INSTANCE_TYPE_KEYS).unzip();
            let key = key.unwrap_or(cloud::INSTANCE_TYPE_KEYS[0].into());
            for region in [machine.label(&cloud::REGION_KEYS), None] {
                places.entry((Reverse(region), key.clone())).or_default().extend(kind.clone());
            }
        }
        let mut rules = Vec::new();
        for ((Reverse(region), key), kinds) in &places {
            let region_name = region.as_ref().map_or("", |(_, name)| name);
            for rows in self.instances.hosts.of(region_name) {
                let Some(offer) = self.whole(region_name, rows) else { continue };
                let mut spellings =
                    Vec::from_iter(kinds.iter().filter(|it| it.eq_ignore_ascii_case(&rows.name)));
                spellings.extend(spellings.is_empty().then_some(&rows.name));
                for kind in spellings {
                    rules.push((
                        region.iter().cloned().chain([(key.clone(), kind.clone())]).collect(),
                        offer,
                    ));
                }
            }
        }
        rules
    }

    /// With the accelerators that are built into it.
    fn whole(&self, region: &str, host: &Rows) -> Option<Offer> {
        let (mut offer, apart) = (host.offer(), &self.instances.accelerators);
        if let Some((model, count)) =
            accelerators::built_into(&host.name).filter(|_| !apart.is_empty())
        {
            // Some hosts are free with their accelerators.
            if host.has_zero && offer.on_demand.is_none() {
                offer = Offer { on_demand: Some(0.0), spot: Some(0.0) };
            }
            offer = offer.plus(count, apart.get(region, model)?.offer());
        }
        (offer != Offer::default()).then_some(offer)
    }

    /// For the nodes whose price depends on more than their type.
    fn rules_for_nodes(&self, machines: &[Machine]) -> Vec<(Match, Offer)> {
        let mut alike: BTreeMap<Match, Vec<(&Machine, Offer)>> = BTreeMap::new();
        for machine in machines {
            if let Some((labels, offer)) = self.own_offer(machine) {
                alike.entry(labels).or_default().push((machine, offer));
            }
        }
        let mut rules = Vec::new();
        for (labels, members) in alike {
            if members.iter().all(|(_, offer)| *offer == members[0].1) {
                rules.push((labels, members[0].1));
                continue;
            }
            rules.extend(members.into_iter().filter_map(|(machine, offer)| {
                Some((
                    labels
                        .clone()
                        .into_iter()
                        .chain([machine.label(&[cloud::HOST_KEY])?])
                        .collect(),
                    offer,
                ))
            }));
        }
        rules.sort_by_key(|(labels, _)| {
            Reverse((labels.contains_key(cloud::HOST_KEY), labels.len()))
        });
        rules
    }

    fn own_offer(&self, machine: &Machine) -> Option<(Match, Offer)> {
        let on_demand = |hourly| Offer { on_demand: Some(hourly), spot: None };
        let mut labels = Match::new();
        let own = self.custom.host(machine, &mut labels).map(on_demand);
        let attached = self.added_accelerator(machine, &mut labels);
        let host = match (own, attached) {
            (Some(own), _) => own,
            (None, None) => return None,
            (None, Some(_)) => {
                labels.extend(machine.label(&cloud::REGION_KEYS));
                labels.extend(machine.label(&cloud::INSTANCE_TYPE_KEYS));
                self.type_of(machine)?.offer()
            }
        };
        Some((labels, attached.map_or(host, |part| host.plus(machine.accelerator_count(), part))))
    }

    pub(super) fn type_of(&self, Machine { node, .. }: &Machine) -> Option<&Rows> {
        let (hosts, kind) = (&self.instances.hosts, cloud::instance_type(&node.labels)?);
        hosts.get(cloud::region(&node.labels).unwrap_or_default(), kind).or(hosts.get("", kind))
    }

    /// One of the accelerators that its host's price leaves out.
    fn added_accelerator(&self, machine: &Machine, labels: &mut Match) -> Option<Offer> {
        if machine.accelerator_count() == 0.0 {
            return None;
        }
        let custom = self
            .custom
            .gpu(machine, labels)
            .map(|hourly| Offer { on_demand: Some(hourly), spot: None });
        custom.or_else(|| self.attached(machine, labels))
    }

    /// One of those that were added to a Google Cloud machine.
    fn attached(&self, machine: &Machine, labels: &mut Match) -> Option<Offer> {
        let region =
            cloud::region(&machine.node.labels).filter(|_| self.has_added_accelerators(machine))?;
        let (key, model) = machine.label(&[accelerators::MODEL_KEY])?;
        let offer =
            self.instances.accelerators.get(region, accelerators::model_of(&model))?.offer();
        labels.extend([(key, model)].into_iter().chain(machine.label(&[accelerators::COUNT_KEY])));
        Some(offer)
    }

    fn has_added_accelerators(&self, machine: &Machine) -> bool {
        let region = cloud::region(&machine.node.labels).unwrap_or_default();
        (machine.accelerator_count() > 0.0 || machine.label(&[accelerators::MODEL_KEY]).is_some())
            && self.instances.accelerators.of(region).next().is_some()
            && self
                .type_of(machine)
                .is_some_and(|rows| accelerators::built_into(&rows.name).is_none())
    }

    /// What its rule leaves out, if anything.
    pub(super) fn gap(&self, machine: &Machine) -> Option<&'static str> {
        let own = self.own_offer(machine).map(|(_, offer)| offer);
        let has_added = self.has_added_accelerators(machine) || self.custom.has_gpu_label(machine);
        if has_added && self.added_accelerator(machine, &mut Match::new()).is_none() {
            return Some(
                "the price or the count of its accelerators is unknown, so it is priced without them",
            );
        }
        let offer = self.type_of(machine).filter(|_| own.is_none())?.offer();
        (cloud::is_spot(&machine.node.labels) && offer.spot.is_none())
            .then_some("the catalogue has no spot price for it, so it is priced as on demand")
    }
}

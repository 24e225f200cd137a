//! The policy that `lsmos prices` prints, and what it has to say of the nodes.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use foldhash::HashMap;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::instances::Offer;
use super::rules::Match;
use super::{Catalog, Machine};
use crate::k8s::policy::{API_VERSION, PolicyObject};
use crate::k8s::wire;
use crate::model::{Billing, DEFAULT_POLICY, Rate, Source, Text, cloud};

pub struct Proposal {
    pub yaml: String,
    pub rules: usize,
    /// The nodes that it leaves with no price or a rough one, by why.
    pub unpriced: BTreeMap<String, Vec<Text>>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    #[serde(rename = "match")]
    labels: Match,
    #[serde(skip_serializing_if = "Option::is_none")]
    hourly: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spot_hourly: Option<f64>,
    generated: bool,
}

impl Rule {
    fn of((labels, Offer { on_demand, spot }): (Match, Offer)) -> Self {
        let [hourly, spot_hourly] = [on_demand, spot].map(|it| Some((it? * 1e6).round() / 1e6));
        Self { labels, hourly, spot_hourly, generated: true }
    }
}

fn matches_all(rule: &Value) -> bool {
    rule["match"].as_object().is_none_or(Map::is_empty)
}

impl Catalog {
    /// The cluster's `current` default policy, with the catalogue's prices in place of older ones.
    pub fn propose(
        &self,
        machines: &[Machine],
        current: Option<&PolicyObject>,
    ) -> Result<Proposal> {
        let mut spec = match current.and_then(PolicyObject::spec) {
            Some(Value::Object(spec)) => spec,
            _ => Map::new(),
        };
        let current: Vec<Value> =
            wire::decode("spec.prices", &spec.remove("prices").unwrap_or(json!([])))?;
        let (mut older, own): (Vec<_>, Vec<_>) =
            current.into_iter().partition(|it| it["generated"] == true);

        // The cluster's own rules come first, up to one that would price every node.
        let has_price = |rule: &Value| !rule["hourly"].is_null() || !rule["rates"].is_null();
        let fallback = own.iter().position(|rule| matches_all(rule) && has_price(rule));
        let (before, after) = own.split_at(fallback.unwrap_or(own.len()));
        let mut lines = Vec::from_iter(before.iter().map(Value::to_string));
        let places = HashMap::from_iter(
            older.iter().enumerate().map(|(nth, it)| (it["match"].to_string(), nth)),
        );
        for mut rule in self.rules(machines).into_iter().map(Rule::of) {
            // A list may be of one market alone.
            let old = places.get(&json!(rule.labels).to_string()).map(|&nth| older[nth].take());
            let old = |field| old.as_ref()?[field].as_f64();
            (rule.hourly, rule.spot_hourly) =
                (rule.hourly.or(old("hourly")), rule.spot_hourly.or(old("spotHourly")));
            lines.push(serde_json::to_string(&rule)?);
        }
        let fresh = before.len()..lines.len();
        // What is left of earlier runs, such as another cloud's prices.
        older.retain(|rule| !rule.is_null() && (self.rates.is_none() || !matches_all(rule)));
        lines.extend(older.iter().map(Value::to_string));
        lines.extend(self.rates.iter().map(|rates| json!(rates.0).to_string()));
        lines.extend(after.iter().map(Value::to_string));

        // JSON is YAML, and quotes whatever a label holds.
        let mut yaml = format!(
            "apiVersion: {API_VERSION}\nkind: SchedulingPolicy\nmetadata: {{name: {DEFAULT_POLICY}}}\nspec:\n"
        );
        spec.iter().try_for_each(|(field, value)| writeln!(yaml, "  {}: {value}", json!(field)))?;
        writeln!(yaml, "  prices:{}", if lines.is_empty() { " []" } else { "" })?;
        lines.iter().try_for_each(|line| writeln!(yaml, "    - {line}"))?;

        let prices: Value = serde_json::from_str(&format!("[{}]", lines.join(",")))?;
        let policy = wire::decode::<PolicyObject>("", &json!({"spec": {"prices": prices}}))?
            .validate_as_file()?;
        let mut unpriced: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for machine in machines {
            let rate = Rate::of(&machine.node, &policy.prices);
            let why = match rate.source {
                Source::Rule(nth) if fresh.contains(&nth) => self.gap(machine).map(String::from),
                Source::Unpriced | Source::Guess => Some(self.why_unpriced(machine, rate.billing)),
                _ => None,
            };
            why.into_iter()
                .for_each(|why| unpriced.entry(why).or_default().push(machine.node.name.clone()));
        }
        Ok(Proposal {
            yaml,
            rules: fresh.len() + self.rates.iter().len(),
            unpriced,
            notes: self.notes.clone(),
        })
    }

    fn why_unpriced(&self, machine @ Machine { node, .. }: &Machine, billing: Billing) -> String {
        let instead = if billing == Billing::Prepaid {
            "it counts as prepaid"
        } else {
            "its price is guessed"
        };
        let is_listed = self.custom.lists(machine);
        match (cloud::instance_type(&node.labels), cloud::region(&node.labels)) {
            _ if is_listed => {
                format!("a rule would need the label {}, so {instead}", cloud::HOST_KEY)
            }
            (Some(kind), Some(region)) => {
                format!("the catalogue has no price for {kind} in {region}, so {instead}")
            }
            _ => format!(
                "no row matches it, and it has no label for its instance type or region, so {instead}"
            ),
        }
    }
}

//! OpenCost's two price files: a CSV of nodes and GPUs, and a JSON of rates.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashMap;
use serde_json::{Map, Value, json};

use super::instances::{Instances, Offer, price};
use super::rules::{Machine, Match};
use crate::files::Input;
use crate::files::table::Table;
use crate::k8s::wire::{self, Loose};
use crate::model::{Text, cloud};

/// The fields of a rule that matches every node.
pub struct Rates(pub Map<String, Value>);

impl Rates {
    pub fn read(input: &mut Input) -> Result<Self> {
        let fields: Map<String, Value> = serde_json::from_reader(crate::files::in_pieces(input))?;
        let rate = |name: &str| -> Result<Option<f64>> {
            let Some((_, value)) = fields.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))
            else {
                return Ok(None);
            };
            let text = wire::decode::<Loose>(name, value)?.0;
            Some(text.trim())
                .filter(|it| !it.is_empty())
                .map(price)
                .transpose()
                .context(name.to_owned())
        };
        let cpu = rate("CPU")?.context("expected OpenCost's rates, such as CPU and RAM")?;
        let (memory, gpu) = (rate("RAM")?.unwrap_or(0.0), rate("GPU")?.unwrap_or(0.0));
        let mut rule =
            Map::from_iter([("rates".into(), json!({"cpu": cpu, "memory": memory, "gpu": gpu}))]);
        rule.insert("generated".into(), true.into());
        if let Some(cpu) = rate("spotCPU")? {
            let (memory, gpu) =
                (rate("spotRAM")?.unwrap_or(memory), rate("spotGPU")?.unwrap_or(gpu));
            rule.insert("spotRates".into(), json!({"cpu": cpu, "memory": memory, "gpu": gpu}));
        }
        Ok(Self(rule))
    }
}

/// The part of a node that a row's `InstanceID` is held against, the narrowest first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Field {
    Name,
    ProviderId,
    Label(Text),
    /// A label that names the model of its GPUs.
    Gpu(Text),
}

/// As in OpenCost, letter case and `EndTimestamp` do not count, and of two like rows the later does.
#[derive(Default)]
pub struct Custom {
    fields: BTreeSet<Field>,
    /// By field, region and id. The empty region is any.
    prices: HashMap<(Field, Text, Text), f64>,
}

impl Custom {
    pub fn read(&mut self, table: Table, instances: &mut Instances) -> Result<()> {
        let names = ["instanceid", "region", "assetclass", "instanceidfield", "instancetype"];
        let columns =
            names.iter().map(|name| table.optional(&[name])).collect::<Result<Vec<_>>>()?;
        let hourly = table.column(&["marketpricehourly"])?;
        table.each_row(|row| {
            let cell = |nth: usize| row.parse(&columns[nth], Ok).map(Option::unwrap_or_default);
            let (id, region, class, field, kind) =
                (cell(0)?, cell(1)?, cell(2)?, cell(3)?, cell(4)?);
            let is_gpu = class.eq_ignore_ascii_case("gpu");
            if class.eq_ignore_ascii_case("pv") {
                return Ok(());
            }
            let hourly = row.require(&hourly, price)?;
            ensure!(
                !id.is_empty() || !kind.is_empty(),
                "expected an InstanceID or an InstanceType"
            );
            if !kind.is_empty() && !is_gpu {
                instances.hosts.add(region, kind, Offer { on_demand: Some(hourly), spot: None });
            }
            if !id.is_empty() {
                let field = if is_gpu { Field::Gpu(field.into()) } else { node_field(field)? };
                self.fields.insert(field.clone());
                self.prices.insert((field, lower(region), lower(id)), hourly);
            }
            Ok(())
        })
    }

    pub fn is_empty(&self) -> bool {
        self.prices.is_empty()
    }

    /// The price of the host alone. `labels` gains those that tell which nodes have it.
    pub fn host(&self, machine: &Machine, labels: &mut Match) -> Option<f64> {
        self.find(machine, labels, false)
    }

    /// Whether a row names it, though it may lack the label by which a rule could.
    pub fn lists(&self, Machine { node, provider_id }: &Machine) -> bool {
        let names = [lower(&node.name), lower(instance_id(provider_id))];
        node.labels.get(cloud::HOST_KEY).is_none()
            && self.prices.keys().any(|(.., id)| names.contains(id))
    }

    /// Whether GPUs are priced apart, by a label that it has.
    pub fn has_gpu_label(&self, machine: &Machine) -> bool {
        let has = |key: &str| machine.node.labels.iter().any(|it| it.key.eq_ignore_ascii_case(key));
        self.fields.iter().any(|field| matches!(field, Field::Gpu(key) if has(key)))
    }

    /// Like [`Self::host`], for one of its GPUs.
    pub fn gpu(&self, machine: &Machine, labels: &mut Match) -> Option<f64> {
        self.find(machine, labels, true)
    }

    fn find(&self, machine: &Machine, labels: &mut Match, is_gpu: bool) -> Option<f64> {
        let (node, region) =
            (&machine.node, cloud::region(&machine.node.labels).unwrap_or_default());
        let fields = self.fields.iter().filter(|field| matches!(field, Field::Gpu(_)) == is_gpu);
        fields.flat_map(|field| [(field, region), (field, "")]).find_map(|(field, region)| {
            let (key, id) = match field {
                Field::Name => (cloud::HOST_KEY, &*node.name),
                Field::ProviderId => (cloud::HOST_KEY, instance_id(&machine.provider_id)),
                Field::Label(key) | Field::Gpu(key) => {
                    let label = node.labels.iter().find(|it| it.key.eq_ignore_ascii_case(key))?;
                    (&*label.key, &*label.value)
                }
            };
            let &hourly = self.prices.get(&(field.clone(), lower(region), lower(id)))?;
            labels.extend([machine.label(&[key])?]);
            labels.extend(machine.label(&cloud::REGION_KEYS).filter(|_| !region.is_empty()));
            Some(hourly)
        })
    }
}

fn lower(text: &str) -> Text {
    Text::from(text).to_lowercase()
}

fn node_field(text: &str) -> Result<Field> {
    const LABELS: &str = "metadata.labels.";
    Ok(match &*text.to_ascii_lowercase() {
        "metadata.name" => Field::Name,
        "spec.providerid" => Field::ProviderId,
        field if field.starts_with(LABELS) => Field::Label(text[LABELS.len()..].into()),
        _ => bail!(
            "InstanceIDField: expected metadata.name, spec.providerID or {LABELS}KEY, not {text:?}"
        ),
    })
}

/// As OpenCost cuts a provider ID down.
fn instance_id(provider_id: &str) -> &str {
    let on_aws = provider_id.strip_prefix("aws:///").and_then(|path| path.split('/').nth(1));
    on_aws.or(provider_id.strip_prefix("azure://")).unwrap_or(provider_id)
}

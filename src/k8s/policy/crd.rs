//! The schema of a SchedulingPolicy. Doc comments here are what `kubectl explain` shows.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::{CustomResource, CustomResourceExt, KubeSchema};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::k8s::wire::{Loose, Word};
use crate::model::{Aim, Billing, FrontMethod, Guard, Objective, Preset};

/// The version of the stored format, in the cluster and in files.
pub const API_VERSION: &str = "lsmos.io/v1alpha1";

/// The CustomResourceDefinition, as YAML.
pub fn definition() -> String {
    let mut crd = SchedulingPolicy::crd();
    // The derive requires `spec`, but a policy that sets nothing is valid.
    let schemas = crd.spec.versions.iter_mut().filter_map(|version| version.schema.as_mut());
    schemas.filter_map(|s| s.open_api_v3_schema.as_mut()).for_each(|root| root.required = None);
    serde_saphyr::to_string(&crd).expect("a CRD is plain data")
}

/// Every field is optional.
#[derive(Clone, Debug, Default, Serialize, Deserialize, CustomResource, KubeSchema)]
#[kube(
    group = "lsmos.io",
    version = "v1alpha1",
    kind = "SchedulingPolicy",
    doc = "How lsmos ranks the nodes that a pod fits on, and what those nodes cost.",
    status = "PolicyStatus",
    printcolumn = r#"{"name": "Ready", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].status"}"#,
    printcolumn = r#"{"name": "Message", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].message"}"#,
    printcolumn = r#"{"name": "Tuning", "type": "string", "priority": 1, "jsonPath": ".status.adaptive.message"}"#,
    printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#
)]
#[x_kube(validation = Rule::new("!has(self.preset) || !has(self.objectives)").message("set preset or objectives, not both"))]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PolicySpec {
    /// A ready list of objectives. The default is cost.
    pub preset: Option<Preset>,
    /// The objectives to rank on, in place of a preset. Budgets apply in this order.
    #[schemars(length(min = 1))]
    pub objectives: Option<Vec<ObjectiveSpec>>,
    /// With objectives: ranks by headroom where packing would do harm or no good, as the cost preset does.
    pub headroom_fallback: Option<bool>,
    /// The weights within the objective longRunCost.
    pub long_run: Option<LongRunSpec>,
    /// Classes of jobs, and for how long each lets others of its priority go first. A job is of the nearest class.
    #[schemars(length(max = 64))]
    pub queue_order: Option<Vec<ClassSpec>>,
    /// Has lsmos tune this policy by replaying recent work. It reports in the status, and never writes the spec.
    pub adaptive: Option<AdaptiveSpec>,
    /// How the Pareto front is found.
    pub front: Option<FrontSpec>,
    /// Price rules. Each field of a node's price comes from the first matching rule that sets it. Only those of the policy named default count.
    pub prices: Option<Vec<PriceSpec>>,
    /// Keeps small pods in the home region, and sends large jobs to where it is night.
    pub timeline: Option<TimelineSpec>,
    /// Guards to switch off.
    pub disabled_guards: Option<Vec<Guard>>,
    /// What a job that is held for its deadline allows for a node to boot. The default is 5m.
    #[schemars(with = "Option<String>")]
    pub boot_time: Option<Loose>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ObjectiveSpec {
    pub name: Objective,
    /// Keeps only the nodes within this percentage of the best value, such as 2%.
    #[schemars(with = "Option<String>", pattern(r"^[0-9]*\.?[0-9]+ ?%$"))]
    pub within: Option<Loose>,
    /// This objective's say in the distance to the ideal point. The default is 1.
    #[schemars(range(min = 0, max = 1_000_000))]
    pub weight: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LongRunSpec {
    /// The toll for room that outlasts a job. The default is 0.3.
    #[schemars(range(min = 0, max = 1))]
    pub overhang: Option<f64>,
    /// The toll for a young node. The default is 0.1.
    #[schemars(range(min = 0, max = 1))]
    pub youth: Option<f64>,
    /// How much more it costs to keep a full node alive than one with room. The default is 1.
    #[schemars(range(min = 0, max = 1))]
    pub vacancy: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ClassSpec {
    /// Only for people.
    pub name: Option<String>,
    /// What a typical job requests, over all the pods of its gang.
    #[schemars(schema_with = "quantity")]
    pub cpu: Loose,
    /// How long a typical job runs, such as 90m.
    #[schemars(with = "String")]
    pub duration: Loose,
    /// A job of this class is queued as if it came this much later, up to 7d. It still starts at once if there is room.
    #[schemars(with = "Option<String>")]
    pub yields: Option<Loose>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AdaptiveSpec {
    /// off, which is the default; recommend, which only reports; or apply.
    #[serde(default)]
    #[schemars(schema_with = "modes")]
    pub mode: Mode,
    /// The measure to improve. The default is bill.
    pub goal: Option<Aim>,
    /// The time between two looks at the workload. The default is 10m.
    #[schemars(with = "Option<String>")]
    pub interval: Option<Loose>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    #[default]
    Off,
    Recommend,
    Apply,
}

/// kubectl and Helm read a bare `off` as false.
fn modes(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"enum": ["off", "recommend", "apply", false], "x-kubernetes-preserve-unknown-fields": true})
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FrontSpec {
    /// Changes the speed and never the placement. The default is lsh.
    pub method: Option<FrontMethod>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PriceSpec {
    /// Labels that a node must have. Empty or absent matches every node.
    #[serde(rename = "match")]
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    pub labels: Option<BTreeMap<String, Word>>,
    /// Marks a rule that `lsmos prices` wrote, and may replace.
    pub generated: Option<bool>,
    /// The price of the whole node for an hour, in any one currency.
    #[schemars(range(min = 0))]
    pub hourly: Option<f64>,
    /// In place of hourly, on a spot node.
    #[schemars(range(min = 0))]
    pub spot_hourly: Option<f64>,
    /// In place of hourly: prices for what the node has allocatable.
    pub rates: Option<RatesSpec>,
    /// In place of those, on a spot node.
    pub spot_rates: Option<RatesSpec>,
    /// Comes off a price from a rule, or a guess, such as 15%.
    #[schemars(with = "Option<String>", pattern(r"^[0-9]*\.?[0-9]+ ?%$"))]
    pub discount: Option<Loose>,
    /// node: paid while it runs. use: a pod pays for its share. prepaid: a pod adds nothing.
    pub billing: Option<Billing>,
    /// An IANA time zone, such as Europe/Dublin. The default follows from the cloud region.
    pub time_zone: Option<String>,
    /// Factors on the price by local time of day. Outside every window the factor is 1.
    pub tariff: Option<Vec<WindowSpec>>,
    /// What the whole node draws in use. The default is 5 for each CPU and 300 for each accelerator.
    #[schemars(range(min = 0, max = 1_000_000))]
    pub watts: Option<f64>,
    /// The price of a MWh, which is paid on top of the node's price.
    pub electricity: Option<SeriesSpec>,
    /// The grams of CO2e in a kWh. The default is 475.
    pub carbon: Option<SeriesSpec>,
}

/// Prices for an hour. One that is absent is 0.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RatesSpec {
    #[schemars(range(min = 0))]
    pub cpu: Option<f64>,
    /// For a GiB.
    #[schemars(range(min = 0))]
    pub memory: Option<f64>,
    /// For an accelerator of any kind.
    #[schemars(range(min = 0))]
    pub gpu: Option<f64>,
}

/// Set one of configMap, file and value.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct SeriesSpec {
    /// A ConfigMap that holds a CSV of times and values. Its changes apply at once.
    pub config_map: Option<ConfigMapSpec>,
    /// Such a CSV, from the folder of the policy. Only a policy that is itself a file can name one.
    pub file: Option<String>,
    /// One value for all times.
    pub value: Option<f64>,
    /// The heading over the values, if it is not clear.
    pub column: Option<String>,
    /// A factor on every value, such as an exchange rate. The default is 1.
    #[schemars(range(min = 0, max = 1_000_000))]
    pub scale: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfigMapSpec {
    pub namespace: String,
    pub name: String,
    /// Needed only if it has several.
    pub key: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WindowSpec {
    /// A local time, such as "22:00".
    pub from: String,
    /// A local time. One before `from` is on the next day.
    pub to: String,
    #[schemars(range(min = 0, max = 1_000_000))]
    pub factor: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct TimelineSpec {
    /// The value of topology.kubernetes.io/region where small pods stay.
    pub home_region: Option<String>,
    /// A pod is small if it requests less than each of these. The default is 4 CPUs.
    #[serde(default)]
    #[schemars(schema_with = "quantities")]
    pub threshold: Option<BTreeMap<String, Loose>>,
}

fn quantity(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"x-kubernetes-int-or-string": true})
}

fn quantities(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "additionalProperties": quantity(generator)})
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct PolicyStatus {
    /// Ready says whether the policy is in force and, if not, which field is at fault.
    #[serde(default)]
    pub conditions: Vec<Condition>,
    /// Under spec.adaptive: the mix of work, the settings that lsmos recommends for it, the evidence, and what is in force.
    #[serde(default)]
    #[schemars(schema_with = "any_object")]
    pub adaptive: Option<Box<serde_json::Value>>,
}

fn any_object(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

//! Tuned settings, as the fields of a spec. `lsmos tune`, the status and the history all write them so.

use anyhow::Result;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Map, Value, json};

use super::{API_VERSION, validate};
use crate::k8s::wire;
use crate::model::{
    DEFAULT_POLICY, Goal, LongRun, Policy, QueueClass, Ranking, Resource, Settings, write_duration,
};

/// The policy as it was written, but for any new settings.
pub fn to_yaml(policy: &Policy, settings: Option<&Settings>) -> Result<String> {
    let mut written: Value = serde_json::from_str(policy.manifest.as_deref().unwrap_or("{}"))?;
    let mut spec =
        serde_json::from_value::<Option<Map<_, _>>>(written["spec"].take())?.unwrap_or_default();
    if settings.is_some() || spec.is_empty() {
        spec = with_settings(spec, settings.unwrap_or(&policy.settings()));
    }
    let stated = &written["metadata"];
    let name = stated["name"].as_str().filter(|name| !name.is_empty()).unwrap_or(DEFAULT_POLICY);
    let metadata = without_nulls(
        json!({"name": name, "labels": stated["labels"], "annotations": stated["annotations"]}),
    );
    let object = json!({"apiVersion": API_VERSION, "kind": "SchedulingPolicy", "metadata": metadata, "spec": spec});
    Ok(serde_saphyr::to_string(&object)?)
}

fn with_settings(mut spec: Map<String, Value>, settings: &Settings) -> Map<String, Value> {
    for field in ["preset", "objectives", "headroomFallback", "longRun", "queueOrder"] {
        spec.remove(field);
    }
    match &settings.ranking {
        Ranking::Listed(goals) => {
            spec.insert("objectives".into(), goals.iter().map(goal).collect())
        }
        Ranking::Preset(preset) => spec.insert("preset".into(), json!(preset)),
        Ranking::Baseline(_) => None,
    };
    if settings.headroom_fallback {
        spec.insert("headroomFallback".into(), true.into());
    }
    if settings.long_run != LongRun::default() {
        let LongRun { overhang, youth, vacancy } = settings.long_run;
        let weights = json!({"overhang": decimal(overhang), "youth": decimal(youth), "vacancy": decimal(vacancy)});
        spec.insert("longRun".into(), weights);
    }
    if !settings.queue_order.is_empty() {
        spec.insert("queueOrder".into(), settings.queue_order.iter().map(class).collect());
    }
    if !settings.threshold.is_empty() {
        let amounts =
            settings.threshold.iter().map(|(it, amount)| (it.name(), quantity(it, *amount)));
        spec.entry("timeline").or_insert(Value::Null)["threshold"] = amounts.collect();
    }
    spec
}

fn goal(Goal { objective, within, weight }: &Goal) -> Value {
    let percent = |share| format!("{}%", (decimal(share) * 1e14).round() / 1e12);
    let weight = Some(decimal(*weight)).filter(|&weight| weight != 1.0);
    without_nulls(json!({"name": objective, "within": within.map(percent), "weight": weight}))
}

fn class(QueueClass { name, typical, yields }: &QueueClass) -> Value {
    without_nulls(json!({
        "name": name,
        "cpu": quantity(&Resource::Cpu, typical.millicores),
        "duration": write_duration(typical.seconds),
        "yields": (*yields > 0).then(|| write_duration(*yields)),
    }))
}

/// As it was typed, without the noise of widening it.
fn decimal(value: f32) -> f64 {
    value.to_string().parse().unwrap_or_default()
}

fn without_nulls(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, it| !it.is_null()));
    object
}

fn quantity(resource: &Resource, amount: i64) -> String {
    match resource {
        Resource::Cpu if amount % 1000 == 0 => (amount / 1000).to_string(),
        Resource::Cpu => format!("{amount}m"),
        _ if amount > 0 && amount % (1 << 20) == 0 => format!("{}Mi", amount >> 20),
        _ => amount.to_string(),
    }
}

impl Serialize for Settings {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        with_settings(Map::new(), self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Settings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let policy =
            wire::decode("spec", &Value::deserialize(deserializer)?).and_then(validate::policy);
        policy.map(|it| it.settings()).map_err(|error| de::Error::custom(format!("{error:#}")))
    }
}

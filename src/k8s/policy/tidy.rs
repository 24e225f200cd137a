//! Reads a policy's values as they were meant, where that is clear: `Prepaid`, or `"0.19"`.

use std::sync::LazyLock;

use serde_json::{Number, Value};

use super::crd::PolicySpec;
use crate::k8s::wire::schema_of;

pub fn tidied(spec: &Value) -> Value {
    static SCHEMA: LazyLock<Value> = LazyLock::new(schema_of::<PolicySpec>);
    let mut spec = spec.clone();
    tidy(&mut spec, &SCHEMA);
    spec
}

fn tidy(value: &mut Value, schema: &Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| tidy(item, &schema["items"])),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(name, value)| tidy(value, &schema["properties"][name]));
        }
        Value::String(text) if schema["type"] == "number" => {
            if let Ok(number) = text.trim().parse::<Number>() {
                *value = number.into();
            }
        }
        Value::Bool(false) if schema["enum"][0] == "off" => *value = "off".into(),
        Value::String(text) => {
            let mut choices =
                schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
            if let Some(meant) = choices.find(|choice| choice.eq_ignore_ascii_case(text.trim())) {
                *text = meant.into();
            }
        }
        _ => {}
    }
}

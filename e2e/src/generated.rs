//! The files that are made from the code and the chart. `cargo generate` writes them.

use std::fs;

use anyhow::Result;
use serde_json::{Value, json};

use crate::objects::With;
use crate::{chart, in_repository, lsmos_command, output_of};

const NAMESPACE: &str = "\
apiVersion: v1
kind: Namespace
metadata:
  name: lsmos
  labels: {pod-security.kubernetes.io/enforce: restricted}
";

/// Calls `visit` with each file's path and its due text. Later ones are made from earlier ones.
pub fn for_each(mut visit: impl FnMut(&str, String) -> Result<()>) -> Result<()> {
    let crd = output_of(lsmos_command()?.arg("crd"))?;
    visit("manifests/crd.yaml", crd.clone())?;
    visit("charts/lsmos/files/crd.yaml", crd.clone())?;

    // The rest of the schema is written by hand.
    let path = "charts/lsmos/values.schema.json";
    let mut schema: Value = serde_json::from_str(&fs::read_to_string(in_repository(path))?)?;
    let crd: Value = serde_saphyr::from_str(&crd)?;
    let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    schema["definitions"]["policy"] =
        strict(spec).with(json!({"$comment": "Made by cargo generate"}));
    visit(path, format!("{schema:#}\n"))?;

    for (name, settings) in
        [("install", "mode=scheduler"), ("fallback", "mode=fallback,crd.install=false")]
    {
        let header = format!("# Made by `cargo generate` from the chart, with {settings}.");
        let objects = chart::template("lsmos", settings)?;
        visit(&format!("manifests/{name}.yaml"), format!("{header}\n{NAMESPACE}{objects}"))?;
    }
    Ok(())
}

/// A CRD's schema as plain JSON Schema, which allows unknown fields unless it is told not to.
fn strict(schema: &Value) -> Value {
    let mut plain = json!({});
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match keyword.as_str() {
            "properties" => {
                let fields = value.as_object().into_iter().flatten();
                plain[keyword] = fields.map(|(name, field)| (name, strict(field))).collect();
                plain["additionalProperties"] = false.into();
            }
            "items" | "additionalProperties" => plain[keyword] = strict(value),
            "description" | "format" | "nullable" => {}
            _ if keyword.starts_with("x-") => {}
            _ => plain[keyword] = value.clone(),
        }
    }
    plain
}

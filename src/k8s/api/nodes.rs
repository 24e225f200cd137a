//! Marks and cordons a node for `lsmos consolidate`.
//!
//! Our taint says how far we have come, and an annotation for which scheduler, so that a later run can
//! tell our cordon from anyone else's.

use k8s_openapi::api::core::v1::Taint;
use serde_json::json;

use super::{Api, Call, Failure, path_of, persist};
use crate::k8s::wire;
use crate::model::Node;

/// A node changes whenever its kubelet reports.
const MOST_CONFLICTS: usize = 10;
const OWNER: &str = "lsmos.io/consolidating-for";

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Planned,
    /// It is cordoned, like the next.
    Draining,
    Emptied,
}

impl Mark {
    pub fn value(self) -> &'static str {
        match self {
            Self::Planned => "planned",
            Self::Draining => "draining",
            Self::Emptied => "emptied",
        }
    }

    fn cordons(value: &str) -> bool {
        value != Self::Planned.value()
    }
}

/// Sets the marks of one scheduler's runs, and leaves those of any other alone.
#[derive(Clone, Copy)]
pub struct Marker<'a> {
    pub api: &'a Api,
    pub scheduler: &'a str,
}

impl Marker<'_> {
    /// `None` takes our mark off, and our cordon with it. Returns false, and changes nothing, if the
    /// node has gone, has another's mark, or is to be cordoned and someone else has done that.
    pub async fn mark(self, name: &str, mark: Option<Mark>) -> Result<bool, Failure> {
        let mut conflicts = 0;
        loop {
            match persist(async || self.try_to_mark(name, mark.map(Mark::value)).await).await {
                Err(failure) if failure.code == Some(404) => return Ok(false),
                Err(failure) if failure.code == Some(409) && conflicts < MOST_CONFLICTS => {
                    conflicts += 1
                }
                result => return result,
            }
        }
    }

    async fn try_to_mark(self, name: &str, mark: Option<&str>) -> Result<bool, Failure> {
        let path = path_of::<wire::Node>("", name);
        let node = self.api.send(&Call::get("get nodes", path.clone())).await?;
        let k8s_openapi::api::core::v1::Node { metadata, spec, .. } =
            serde_json::from_slice(&node).map_err(Failure::garbled)?;
        let (spec, owner) =
            (spec.unwrap_or_default(), metadata.annotations.unwrap_or_default().remove(OWNER));
        let mut taints = spec.taints.unwrap_or_default();
        let old = taints.extract_if(.., |taint| taint.key == Node::CONSOLIDATING).last();
        if old.is_some() && owner.is_some_and(|owner| owner != self.scheduler) {
            return Ok(false);
        }
        let was_ours =
            old.as_ref().and_then(|taint| taint.value.as_deref()).is_some_and(Mark::cordons);
        let is_theirs = spec.unschedulable == Some(true) && !was_ours;
        let cordons = mark.is_some_and(Mark::cordons);
        if (cordons && is_theirs) || (mark.is_none() && old.is_none()) {
            return Ok(mark.is_none());
        }
        taints.extend(mark.map(|value| Taint {
            key: Node::CONSOLIDATING.into(),
            value: Some(value.into()),
            effect: "PreferNoSchedule".into(),
            ..Taint::default()
        }));
        // A merge replaces the whole list, which the version makes safe.
        let patch = json!({
            "metadata": {
                "resourceVersion": metadata.resource_version,
                "annotations": {OWNER: mark.map(|_| self.scheduler)},
            },
            "spec": {"taints": taints, "unschedulable": cordons || is_theirs},
        });
        self.api
            .send(&Call::patch("patch nodes", path, &patch).ignoring_reply())
            .await
            .map(|_| true)
    }
}

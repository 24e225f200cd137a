//! What kube-scheduler sends an extender, and what it takes back (`extender/v1/types.go`).

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::capped::{Capped, CappedMap};
use crate::k8s::wire::{self, Encoding};
use crate::model::Text;

/// 5,000 whole nodes, each with 50 images and its managed fields, come to about 100 MiB.
pub const LONGEST_BODY: usize = 256 << 20;
/// The API server takes at most 3 MiB.
const LONGEST_POD: usize = 4 << 20;

/// The highest score that the protocol allows.
pub const TOP_SCORE: u8 = 10;

/// The request of `/filter` and `/prioritize`. `nodeCacheCapable` decides which list it has.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Offer<'a> {
    #[serde(borrow)]
    pod: &'a RawValue,
    #[serde(borrow)]
    nodes: Option<NodeList<'a>>,
    #[serde(borrow)]
    node_names: Option<Capped<Name<'a>>>,
}

#[derive(Deserialize, Serialize)]
struct NodeList<'a> {
    #[serde(borrow)]
    items: Option<Capped<&'a RawValue>>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Name<'a>(#[serde(borrow)] pub Cow<'a, str>);

impl<'a> Offer<'a> {
    pub fn pod(&self) -> Result<wire::Pod> {
        let json = self.pod.get();
        ensure!(json.len() <= LONGEST_POD, "Pod is over {} MiB", LONGEST_POD >> 20);
        ensure!(json.starts_with('{'), "Pod is not an object");
        Encoding::Json.decode_or_outline(json.as_bytes()).context("Pod")
    }

    fn whole_nodes(&self) -> &[&'a RawValue] {
        self.nodes.as_ref().and_then(|list| list.items.as_ref()).map_or(&[], |items| &items.0)
    }

    pub fn names(&self) -> Result<Cow<'_, [Name<'a>]>> {
        #[derive(Deserialize)]
        struct Node<'a> {
            #[serde(borrow)]
            metadata: Metadata<'a>,
        }
        #[derive(Deserialize)]
        struct Metadata<'a> {
            #[serde(borrow)]
            name: Name<'a>,
        }
        if let Some(names) = &self.node_names {
            return Ok(Cow::Borrowed(&names.0));
        }
        ensure!(self.nodes.is_some(), "there is neither NodeNames nor Nodes");
        let name = |(nth, node): (usize, &&'a RawValue)| {
            let node: Node =
                serde_json::from_str(node.get()).with_context(|| format!("Nodes.items[{nth}]"))?;
            Ok(node.metadata.name)
        };
        self.whole_nodes().iter().enumerate().map(name).collect()
    }

    /// The answer to `/filter` that keeps the nodes at these places, in the form that they came in.
    pub fn keeping(&self, places: &[usize]) -> impl Serialize {
        #[derive(Serialize)]
        enum Kept<'a> {
            NodeNames(Vec<Name<'a>>),
            Nodes(NodeList<'a>),
        }
        match &self.node_names {
            Some(names) => {
                Kept::NodeNames(places.iter().map(|&nth| names.0[nth].clone()).collect())
            }
            None => {
                let items = places.iter().map(|&nth| self.whole_nodes()[nth]).collect();
                Kept::Nodes(NodeList { items: Some(Capped(items)) })
            }
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct HostScore<'a> {
    pub host: &'a str,
    pub score: u8,
}

/// The request of `/preempt`, and its answer.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Preemptions {
    /// An answer in this form would be ignored.
    #[serde(skip_serializing)]
    node_name_to_victims: Option<CappedMap<Victims>>,
    node_name_to_meta_victims: Option<CappedMap<Victims>>,
}

#[derive(Deserialize, Serialize)]
pub struct Victims {
    #[serde(rename = "Pods", deserialize_with = "Option::deserialize")]
    pub pods: Option<Vec<Victim>>,
    #[serde(rename = "NumPDBViolations", default)]
    pub broken_budgets: usize,
}

/// Comes as a whole pod or as its UID, and goes back as its UID.
#[derive(Deserialize, Serialize)]
#[serde(try_from = "EitherVictim")]
pub struct Victim {
    #[serde(rename = "UID")]
    pub uid: Text,
}

#[derive(Deserialize)]
struct EitherVictim {
    #[serde(rename = "UID")]
    uid: Option<Text>,
    metadata: Option<Identified>,
}

#[derive(Deserialize)]
struct Identified {
    uid: Text,
}

impl TryFrom<EitherVictim> for Victim {
    type Error = &'static str;

    fn try_from(EitherVictim { uid, metadata }: EitherVictim) -> Result<Self, Self::Error> {
        Ok(Self { uid: uid.or(metadata.map(|it| it.uid)).ok_or("a victim has no UID")? })
    }
}

impl Preemptions {
    pub fn by_node(self) -> Result<CappedMap<Victims>> {
        let either = self.node_name_to_meta_victims.or(self.node_name_to_victims);
        either.context("there is neither NodeNameToMetaVictims nor NodeNameToVictims")
    }

    pub fn of(by_node: CappedMap<Victims>) -> Self {
        Self { node_name_to_victims: None, node_name_to_meta_victims: Some(by_node) }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct BindRequest {
    pub pod_name: Text,
    pub pod_namespace: Text,
    #[serde(rename = "PodUID")]
    pub pod_uid: Text,
    pub node: Text,
}

#[derive(Serialize)]
pub struct BindResult {
    #[serde(rename = "Error", skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

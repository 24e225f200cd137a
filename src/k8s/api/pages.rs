//! A list, or one page of it, whose objects are handed on as they arrive.
//!
//! Invariant: a list that is cut short ends in an error, or its missing objects would count as gone.

use std::io;

use anyhow::{Context, Result};
use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio_util::codec::FramedRead;

use super::protobuf::{ListMeta, ListParts};
use super::replies::{reader_of, share};
use crate::k8s::wire::Encoding;

pub struct Page {
    pub metadata: ListMeta,
    pub items: BoxStream<'static, io::Result<Bytes>>,
}

impl Page {
    pub async fn open(encoding: Encoding, body: Body) -> Result<Self> {
        if let Encoding::Json = encoding {
            return Self::of_json(&body.collect().await?.to_bytes());
        }
        let mut parts = FramedRead::new(reader_of(body), ListParts::default());
        let metadata = prost::Message::decode(parts.next().await.context("it is empty")??)?;
        Ok(Self { metadata, items: parts.boxed() })
    }

    fn of_json(body: &Bytes) -> Result<Self> {
        #[derive(Deserialize)]
        struct List<'a> {
            metadata: ListMeta,
            #[serde(borrow)]
            items: Option<Vec<&'a RawValue>>,
        }
        let List { metadata, items } = serde_json::from_slice(body)?;
        let items = Vec::from_iter(items.iter().flatten().map(|item| Ok(share(body, item))));
        Ok(Self { metadata, items: stream::iter(items).boxed() })
    }
}

//! Takes objects out of their watch events and envelopes, in either encoding.

use std::io;

use anyhow::Result;
use bytes::Bytes;
use futures_util::stream::{BoxStream, StreamExt, TryStreamExt};
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::io::AsyncRead;
use tokio_util::codec::{AnyDelimiterCodec, FramedRead, LengthDelimitedCodec};
use tokio_util::io::StreamReader;

use super::{Failure, JSON, protobuf};
use crate::k8s::wire::{Encoding, Object};

/// etcd takes objects of up to 1.5 MiB by default, and advises against more than 10.
pub const LONGEST_OBJECT: usize = 64 << 20;

pub fn media_type(encoding: Encoding) -> &'static str {
    match encoding {
        Encoding::Json => JSON,
        Encoding::Protobuf(_) => protobuf::CONTENT_TYPE,
    }
}

/// An object that is a reply or a watch event by itself.
pub fn object<T: Object>(body: Bytes) -> Result<T, Failure> {
    match T::ENCODING {
        Encoding::Json => item(&body),
        Encoding::Protobuf(_) => item(&protobuf::unwrap(body).map_err(Failure::garbled)?),
    }
}

/// An object of a list.
pub fn item<T: Object>(bytes: &[u8]) -> Result<T, Failure> {
    T::ENCODING.decode_or_outline(bytes).map_err(Failure::garbled)
}

pub fn reader_of(body: Body) -> impl AsyncRead {
    StreamReader::new(body.into_data_stream().map_err(io::Error::other))
}

/// The frames of a watch, each of which holds one event.
pub fn frames(encoding: Encoding, body: Body) -> BoxStream<'static, io::Result<Bytes>> {
    let bytes = reader_of(body);
    match encoding {
        Encoding::Json => {
            let lines =
                AnyDelimiterCodec::new_with_max_length(b"\n".into(), vec![], LONGEST_OBJECT);
            FramedRead::new(bytes, lines).map_err(io::Error::other).boxed()
        }
        Encoding::Protobuf(_) => {
            let mut lengths = LengthDelimitedCodec::builder();
            lengths.max_frame_length(LONGEST_OBJECT).new_read(bytes).map_ok(Bytes::from).boxed()
        }
    }
}

/// The type of a watch event, and its object.
pub fn event(encoding: Encoding, frame: Bytes) -> Result<(String, Bytes)> {
    #[derive(Deserialize)]
    struct Event<'a> {
        r#type: String,
        #[serde(borrow)]
        object: &'a RawValue,
    }
    match encoding {
        Encoding::Json => {
            let Event { r#type, object } = serde_json::from_slice(&frame)?;
            Ok((r#type, share(&frame, object)))
        }
        Encoding::Protobuf(_) => protobuf::event(frame),
    }
}

pub fn share(whole: &Bytes, part: &RawValue) -> Bytes {
    whole.slice_ref(part.get().as_bytes())
}

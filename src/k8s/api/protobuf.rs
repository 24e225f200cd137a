//! A Binding, and the envelopes of replies, in Kubernetes's protobuf encoding.
//!
//! The API server limits the rate of binds, and spends a twentieth of each on JSON. Field numbers
//! are those of `generated.proto` in k8s.io/api and k8s.io/apimachinery, which never change.

use std::collections::BTreeMap;
use std::io;

use anyhow::{Result, ensure};
use bytes::{Buf, Bytes, BytesMut};
use prost::Message;
use prost::encoding::{decode_key, decode_varint};
use serde::Deserialize;
use tokio_util::codec::Decoder;

use super::replies::LONGEST_OBJECT;
use super::{Binding, DECISION};

pub const CONTENT_TYPE: &str = "application/vnd.kubernetes.protobuf";
const MAGIC: &[u8] = b"k8s\0";
/// The field of an envelope that holds its object.
const RAW: u32 = 2;

pub fn encode_binding(Binding { pod, node, decision }: &Binding) -> Vec<u8> {
    let metadata = ObjectMeta {
        name: pod.name.to_string(),
        uid: pod.uid.to_string(),
        resource_version: pod.resource_version.to_string(),
        annotations: [(DECISION.into(), decision.clone())].into(),
    };
    let target = ObjectReference { kind: "Node".into(), name: node.to_string() };
    let envelope = Envelope {
        type_meta: TypeMeta { api_version: "v1".into(), kind: "Binding".into() },
        raw: BindingMessage { metadata, target }.encode_to_vec().into(),
    };
    [MAGIC, &envelope.encode_to_vec()].concat()
}

/// The object in a reply.
pub fn unwrap(body: Bytes) -> Result<Bytes> {
    ensure!(body.starts_with(MAGIC), "it is not protobuf");
    Ok(Envelope::decode(body.slice(MAGIC.len()..))?.raw)
}

/// Splits a list, as it arrives, into its metadata and then its objects.
#[derive(Default)]
pub struct ListParts(Place);

#[derive(Clone, Copy, Default)]
enum Place {
    #[default]
    Start,
    Envelope,
    /// With this many bytes of it to come.
    List(usize),
    End,
}

impl Decoder for ListParts {
    type Item = Bytes;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Bytes>> {
        loop {
            match self.0 {
                Place::Start if buffer.len() < MAGIC.len() => return Ok(None),
                Place::Start if buffer.split_to(MAGIC.len()) == MAGIC => self.0 = Place::Envelope,
                Place::Start => return Err(io::Error::other("it is not protobuf")),
                Place::List(0) => self.0 = Place::End,
                Place::End => {
                    buffer.clear();
                    return Ok(None);
                }
                Place::Envelope | Place::List(_) => {
                    let Some((tag, head, length)) = field_head(buffer) else { return Ok(None) };
                    if let (Place::Envelope, RAW) = (self.0, tag) {
                        buffer.advance(head);
                        self.0 = Place::List(length);
                        continue;
                    } else if length > LONGEST_OBJECT {
                        return Err(io::Error::other("an object is too large"));
                    } else if buffer.len() < head + length {
                        return Ok(None);
                    }
                    let part = buffer.split_to(head + length).split_off(head).freeze();
                    if let Place::List(left) = &mut self.0 {
                        *left = left.saturating_sub(head + length);
                        return Ok(Some(part));
                    }
                }
            }
        }
    }

    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Bytes>> {
        match (self.decode(buffer)?, self.0) {
            (None, Place::Start | Place::Envelope | Place::List(_)) => {
                Err(io::ErrorKind::UnexpectedEof.into())
            }
            (part, _) => Ok(part),
        }
    }
}

/// The number of the next field, the length of this head, and that of the content.
fn field_head(bytes: &[u8]) -> Option<(u32, usize, usize)> {
    let mut rest = bytes;
    let ((tag, _), length) = (decode_key(&mut rest).ok()?, decode_varint(&mut rest).ok()?);
    Some((tag, bytes.len() - rest.len(), length as usize))
}

pub fn event(frame: Bytes) -> Result<(String, Bytes)> {
    let WatchEvent { kind, object } = WatchEvent::decode(frame)?;
    Ok((kind, object.raw))
}

pub fn status(body: Bytes) -> Result<Status> {
    Ok(Status::decode(unwrap(body)?)?)
}

#[derive(Message)]
struct Envelope {
    #[prost(message, required, tag = 1)]
    type_meta: TypeMeta,
    #[prost(bytes = "bytes", tag = 2)]
    raw: Bytes,
}

#[derive(Message)]
struct TypeMeta {
    #[prost(string, tag = 1)]
    api_version: String,
    #[prost(string, tag = 2)]
    kind: String,
}

#[derive(Message)]
struct BindingMessage {
    #[prost(message, required, tag = 1)]
    metadata: ObjectMeta,
    #[prost(message, required, tag = 2)]
    target: ObjectReference,
}

#[derive(Message)]
struct ObjectMeta {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(string, tag = 5)]
    uid: String,
    #[prost(string, tag = 6)]
    resource_version: String,
    #[prost(btree_map = "string, string", tag = 12)]
    annotations: BTreeMap<String, String>,
}

#[derive(Message)]
struct ObjectReference {
    #[prost(string, tag = 1)]
    kind: String,
    #[prost(string, tag = 3)]
    name: String,
}

#[derive(Message, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ListMeta {
    #[prost(string, tag = 2)]
    pub resource_version: String,
    #[prost(string, tag = 3)]
    pub r#continue: String,
}

#[derive(Message)]
struct WatchEvent {
    #[prost(string, tag = 1)]
    kind: String,
    #[prost(message, required, tag = 2)]
    object: RawExtension,
}

#[derive(Message)]
struct RawExtension {
    #[prost(bytes = "bytes", tag = 1)]
    raw: Bytes,
}

#[derive(Message, Deserialize)]
pub struct Status {
    #[prost(string, tag = 3)]
    pub message: String,
    #[prost(uint32, tag = 6)]
    pub code: u32,
}

#[cfg(test)]
mod tests {
    use prost::encoding::bytes::encode;

    use super::*;

    fn parts(list: &[u8], step: usize) -> io::Result<Vec<Bytes>> {
        let (mut decoder, mut buffer, mut parts) = (ListParts::default(), BytesMut::new(), vec![]);
        for chunk in list.chunks(step) {
            buffer.extend(chunk);
            while let Some(part) = decoder.decode(&mut buffer)? {
                parts.push(part);
            }
        }
        decoder.decode_eof(&mut buffer).map(|_| parts)
    }

    #[test]
    fn a_list_is_split_alike_however_it_arrives_and_fails_wherever_it_is_cut() {
        let (sent, mut raw) =
            ([0, 300, 1, 0].map(|length| Bytes::from(vec![7; length])), Vec::new());
        sent.iter().zip([1, 2, 2, 2]).for_each(|(part, tag)| encode(tag, part, &mut raw));
        let type_meta = TypeMeta { api_version: "v1".into(), kind: "PodList".into() };
        let list = [MAGIC, &Envelope { type_meta, raw: raw.into() }.encode_to_vec()].concat();
        for step in [1, 2, 7, 1000] {
            assert_eq!(parts(&[&list[..], b"\x1a\0\x22\0"].concat(), step).unwrap(), sent);
        }
        assert!((0..list.len()).all(|length| parts(&list[..length], 5).is_err()));
    }
}

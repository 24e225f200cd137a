//! Shows serde a protobuf object as if it were the same object in JSON.
//!
//! The API server writes pods in protobuf at a fraction of the cost, and we skip what we do not
//! read without looking at it. One set of types then serves the API server and files alike.

mod fields;

use compact_str::ToCompactString;
use jiff::Timestamp;
use prost::encoding::{WireType, decode_key, decode_varint};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde_json::{Error, Result};
use smallvec::SmallVec;

pub use fields::{NODE, POD};

/// A field's number, its name in JSON, and what it holds.
type Field = (u32, &'static str, Shape);

pub enum Shape {
    Text,
    Int,
    Bool,
    Time,
    Quantity,
    Message(&'static [Field]),
    /// A message whose fields JSON shows in its parent.
    Inline(&'static [Field]),
    List(&'static Shape),
    /// Its keys are text.
    Map(&'static Shape),
}

pub fn decode<T: DeserializeOwned>(shape: &'static Shape, message: &[u8]) -> Result<T> {
    T::deserialize(Value { shape, parts: &[Part { bytes: message, ..Part::NONE }] })
}

/// One occurrence of a field. Its payload is a number or bytes, and the other is empty.
#[derive(Clone, Copy)]
struct Part<'a> {
    field: &'static Field,
    number: u64,
    bytes: &'a [u8],
}

type Parts<'a> = SmallVec<Part<'a>, 16>;

impl<'a> Part<'a> {
    const NONE: Self = Self { field: &(0, "", Shape::Text), number: 0, bytes: &[] };

    /// Fields 1 and 2 of the message in this part, such as a map entry's key and value.
    fn pair(self) -> Result<[Self; 2]> {
        let (mut pair, mut rest) = ([Self::NONE; 2], self.bytes);
        while !rest.is_empty() {
            if let (nth @ 1..=2, part) = Self::take(&mut rest)? {
                pair[nth as usize - 1] = part;
            }
        }
        Ok(pair)
    }

    fn take(rest: &mut &'a [u8]) -> Result<(u32, Self)> {
        let (tag, wire_type) = decode_key(rest).map_err(Error::custom)?;
        let (number, length) = match wire_type {
            WireType::Varint => (decode_varint(rest).map_err(Error::custom)?, 0),
            WireType::LengthDelimited => (0, decode_varint(rest).map_err(Error::custom)? as usize),
            WireType::ThirtyTwoBit => (0, 4),
            WireType::SixtyFourBit => (0, 8),
            WireType::StartGroup | WireType::EndGroup => return Err(Error::custom("a group")),
        };
        let bytes =
            rest.split_off(..length).ok_or_else(|| Error::custom("a field is cut short"))?;
        Ok((tag, Self { number, bytes, ..Self::NONE }))
    }
}

/// Adds the occurrences of `fields` in a message to `parts`.
fn gather<'a>(fields: &'static [Field], mut rest: &'a [u8], parts: &mut Parts<'a>) -> Result<()> {
    while !rest.is_empty() {
        let (tag, part) = Part::take(&mut rest)?;
        match fields.iter().find(|(number, ..)| *number == tag) {
            Some((.., Shape::Inline(fields))) => gather(fields, part.bytes, parts)?,
            // Go writes these even when they are unset, where its JSON leaves them out.
            Some((.., Shape::Text | Shape::Time | Shape::Int))
                if part.bytes.is_empty() && part.number == 0 => {}
            Some(field) => parts.push(Part { field, ..part }),
            None => {}
        }
    }
    Ok(())
}

/// The value of one field, from all its occurrences. There is at least one.
#[derive(Clone, Copy)]
struct Value<'a> {
    shape: &'static Shape,
    parts: &'a [Part<'a>],
}

impl<'a> Value<'a> {
    fn of(shape: &'static Shape, part: &'a Part<'a>) -> Self {
        Self { shape, parts: std::slice::from_ref(part) }
    }

    fn last(self) -> Part<'a> {
        self.parts[self.parts.len() - 1]
    }

    fn pairs(self) -> Result<SmallVec<[Part<'a>; 2], 8>> {
        self.parts.iter().map(|entry| entry.pair()).collect()
    }

    /// Within `deserialize_any`, the sort would be compiled for each visitor: a megabyte of code.
    fn gather_by_field(self, fields: &'static [Field], parts: &mut Parts<'a>) -> Result<()> {
        self.parts.iter().try_for_each(|part| gather(fields, part.bytes, parts))?;
        // The occurrences of a field need not be next to each other.
        parts.sort_by_key(|part| std::ptr::from_ref(part.field));
        Ok(())
    }
}

/// As in the API server's JSON, bytes that are not UTF-8 become U+FFFD.
fn visit_text<'de, V: Visitor<'de>>(bytes: &[u8], visitor: V) -> Result<V::Value> {
    visitor.visit_str(&String::from_utf8_lossy(bytes))
}

impl<'de> Deserializer<'de> for Value<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let last = self.last();
        match *self.shape {
            Shape::Text => visit_text(last.bytes, visitor),
            Shape::Int => visitor.visit_i64(last.number as i64),
            Shape::Bool => visitor.visit_bool(last.number != 0),
            Shape::Quantity => visit_text(last.pair()?[0].bytes, visitor),
            Shape::Time => {
                let time = Timestamp::from_second(last.pair()?[0].number as i64);
                visitor.visit_str(&time.map_err(Error::custom)?.to_compact_string())
            }
            Shape::List(item) => {
                let items = self.parts.iter().map(|part| Value::of(item, part));
                visitor.visit_seq(SeqDeserializer::new(items))
            }
            Shape::Map(shape) => {
                let pairs = self.pairs()?;
                let entries = pairs
                    .iter()
                    .map(|[key, value]| (Value::of(&Shape::Text, key), Value::of(shape, value)));
                visitor.visit_map(MapDeserializer::new(entries))
            }
            Shape::Message(fields) | Shape::Inline(fields) => {
                let mut parts = Parts::new();
                self.gather_by_field(fields, &mut parts)?;
                let entries = parts.chunk_by(|a, b| std::ptr::eq(a.field, b.field)).map(|parts| {
                    let (_, name, shape) = parts[0].field;
                    (*name, Value { shape, parts })
                });
                visitor.visit_map(MapDeserializer::new(entries))
            }
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        wanted: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        // A field left out of the tables would always be empty, and its rule would go unchecked.
        // Two types serve several kinds, each of which has only some of their fields.
        let is_shared = matches!(name, "DiskSource" | "Assignment");
        if cfg!(debug_assertions) && !is_shared && !matches!(self.shape, Shape::Map(_)) {
            let missing = wanted.iter().find(|field| self.shape.field(field).is_none());
            assert_eq!(missing, None, "protobuf/fields.rs lacks a field of {name}");
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(String::from_utf8_lossy(self.last().bytes).into_deserializer())
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        seq tuple tuple_struct map identifier
    }
}

impl IntoDeserializer<'_, Error> for Value<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl Shape {
    /// Removes from an object in JSON the fields that this lacks.
    pub fn trim(&self, value: &mut serde_json::Value) {
        match (self, value) {
            (Self::List(item), serde_json::Value::Array(items)) => {
                items.iter_mut().for_each(|value| item.trim(value))
            }
            (Self::Message(_), serde_json::Value::Object(fields)) => {
                fields.retain(|name, value| {
                    self.field(name).inspect(|shape| shape.trim(value)).is_some()
                })
            }
            _ => {}
        }
    }

    fn field(&self, wanted: &str) -> Option<&Self> {
        let (Self::Message(fields) | Self::Inline(fields)) = self else { return None };
        fields.iter().find_map(|(_, name, shape)| match shape {
            Self::Inline(_) => shape.field(wanted),
            _ => (*name == wanted).then_some(shape),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::k8s::wire;

    fn field(number: u8, payload: &[u8]) -> Vec<u8> {
        [&[number << 3 | 2, payload.len() as u8], payload].concat()
    }

    #[test]
    fn a_list_may_be_interrupted_and_text_need_not_be_utf_8() {
        let container = |name: &[u8]| field(2, &field(1, name));
        let spec = [container(b"a"), field(10, b"node"), container(b"\xff")].concat();
        let pod: wire::Pod = decode(&POD, &field(2, &spec)).unwrap();
        let names: Vec<_> = pod.spec.containers.iter().map(|it| it.name.as_str()).collect();
        assert_eq!((names, &*pod.spec.node_name), (vec!["a", "\u{fffd}"], "node"));
    }

    #[test]
    fn a_message_that_is_cut_short_is_an_error() {
        let whole = field(2, &field(10, b"node"));
        for end in 1..whole.len() {
            assert!(decode::<wire::Pod>(&POD, &whole[..end]).is_err(), "{end}");
        }
    }
}

//! Splits a file into objects: YAML or JSON, in Lists or one after another.

use std::fmt;
use std::io::BufRead;
use std::marker::PhantomData;

use anyhow::{Context, Result};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Unexpected, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

use crate::files::{Input, end_piece, in_pieces};

const MAX_DEPTH: usize = 128;

/// What is kept of an object. It is made as soon as the object has been parsed, so that a large
/// List is never in memory as a tree.
pub trait Digest {
    fn digest(object: Value) -> Self;
}

/// An object, and where in the file it was.
pub struct Found<T> {
    pub place: String,
    pub digest: T,
    /// The kind of a list of one kind, such as a NodeList, whose items need not state theirs.
    pub kind_of_list: Option<String>,
}

pub fn read<T: Digest>(input: &mut Input) -> Result<Vec<Found<T>>> {
    let text = &mut in_pieces(input);
    let mut found = Vec::new();
    // Like kubectl, take JSON values for as long as they come. That parser is many times faster,
    // and YAML does not allow one value straight after another.
    let mut count = 0;
    while starts_with_json(text.fill_buf()?) {
        count += 1;
        let place = format!("document {count}");
        let document =
            Document::deserialize(&mut serde_json::Deserializer::from_reader(&mut *text));
        document.with_context(|| place.clone())?.unpack(&place, &mut found);
        // Or the buffer might end before the next one begins.
        while text.fill_buf()?.first().is_some_and(|byte| b"\r\n".contains(byte)) {
            text.consume(1);
        }
    }
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
        // The limit on bytes bounds these. The limits on aliases stay as they are.
        budget: serde_saphyr::budget! {
            max_reader_input_bytes: None,
            max_documents: usize::MAX,
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_total_scalar_bytes: usize::MAX,
            max_depth: MAX_DEPTH,
        },
    };
    for document in serde_saphyr::read_with_options::<_, Spanned<Document<T>>>(text, options) {
        let document = document?;
        let after_json = if count > 0 { " after the JSON" } else { "" };
        document
            .value
            .unpack(&format!("line {}{after_json}", document.referenced.line()), &mut found);
    }
    Ok(found)
}

/// YAML's flow style also starts with a brace, but seldom quotes its first key.
fn starts_with_json(text: &[u8]) -> bool {
    let mut marks = text.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        [marks.next(), marks.next()],
        [Some(b'{'), Some(b'"') | None] | [Some(b'['), Some(b'{')]
    )
}

enum Document<T> {
    Object(T),
    List { items: Vec<Item<T>>, kind: Option<String> },
}

struct Item<T>(T);

impl<T> Document<T> {
    fn unpack(self, place: &str, found: &mut Vec<Found<T>>) {
        match self {
            Self::Object(digest) => {
                found.push(Found { place: place.into(), digest, kind_of_list: None });
            }
            Self::List { items, kind } => {
                found.extend(items.into_iter().zip(1..).map(|(Item(digest), nth): (_, usize)| {
                    Found {
                        place: format!("{place}, item {nth}"),
                        digest,
                        kind_of_list: kind.clone(),
                    }
                }))
            }
        }
    }
}

impl<'de, T: Digest> Deserialize<'de> for Item<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        end_piece();
        Value::deserialize(deserializer).map(|object| Self(T::digest(object)))
    }
}

impl<'de, T: Digest> Deserialize<'de> for Document<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        end_piece();
        deserializer.deserialize_any(DocumentVisitor(PhantomData))
    }
}

struct DocumentVisitor<T>(PhantomData<T>);

impl<'de, T: Digest> Visitor<'de> for DocumentVisitor<T> {
    type Value = Document<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a Kubernetes object or a list of them")
    }

    /// serde would quote it whole, and a table reads as one long text.
    fn visit_str<E: Error>(self, _: &str) -> Result<Document<T>, E> {
        Err(E::invalid_type(Unexpected::Other("text"), &self))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Document<T>, A::Error> {
        let items = std::iter::from_fn(|| list.next_element().transpose());
        Ok(Document::List { items: items.collect::<Result<_, _>>()?, kind: None })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Document<T>, A::Error> {
        let (mut fields, mut items) = (Map::new(), None);
        while let Some(key) = map.next_key::<String>()? {
            if key == "items" {
                items = Some(map.next_value::<Option<_>>()?.unwrap_or_default());
            } else {
                fields.insert(key, map.next_value()?);
            }
        }
        let kind = fields.get("kind").and_then(|kind| kind.as_str()?.strip_suffix("List"));
        let kind = kind.filter(|kind| !kind.is_empty()).map(String::from);
        Ok(match items {
            Some(items) => Document::List { items, kind },
            None => Document::Object(T::digest(fields.into())),
        })
    }
}

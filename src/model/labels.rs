//! The labels of a node or pod.

use std::sync::Arc;

use super::{Interner, Text};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    pub key: Text,
    pub value: Text,
}

/// Sorted by key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(Box<[Arc<Label>]>);

impl Labels {
    pub const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

    pub fn get(&self, key: &str) -> Option<&str> {
        // Unequal keys mostly differ in length, so a scan beats a binary search.
        self.iter().find(|label| label.key == key).map(|label| label.value.as_str())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Label> {
        self.0.iter().map(Arc::as_ref)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn includes(&self, wanted: &Labels) -> bool {
        wanted.iter().all(|label| self.get(&label.key) == Some(&label.value))
    }

    /// These labels, with `key` set to `value`.
    pub fn with(&self, key: &str, value: &str) -> Self {
        let others = self.iter().filter(|label| label.key != key);
        others.map(|label| (&*label.key, &*label.value)).chain([(key, value)]).collect()
    }

    pub fn share(&mut self, interner: &mut Interner<Label>) {
        self.0.iter_mut().for_each(|label| interner.share(label));
    }

    /// Apart from `from_iter`, so that the sort is compiled once.
    fn sorted(mut labels: Box<[Arc<Label>]>) -> Self {
        labels.sort_by(|a, b| a.key.cmp(&b.key));
        Self(labels)
    }
}

impl<K: Into<Text>, V: Into<Text>> FromIterator<(K, V)> for Labels {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let label = |(key, value): (K, V)| Arc::new(Label { key: key.into(), value: value.into() });
        Self::sorted(pairs.into_iter().map(label).collect())
    }
}

/// Kubernetes's rule for the value of a label, which may be empty.
pub fn is_label_value(value: &str) -> bool {
    let is_inner = |c: char| matches!(c, '-' | '_' | '.');
    value.len() <= 63
        && value.chars().all(|c| c.is_ascii_alphanumeric() || is_inner(c))
        && !value.starts_with(is_inner)
        && !value.ends_with(is_inner)
}

/// Of RFC 1123, in small letters.
pub fn is_subdomain(name: &str) -> bool {
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    let is_label = |label: &str| {
        !label.is_empty() && label.bytes().all(is_allowed) && label.trim_matches('-') == label
    };
    name.len() <= 253 && name.split('.').all(is_label)
}

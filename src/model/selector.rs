//! Selectors over labels, for nodes and for pods.

use super::{Labels, Text};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    In(Box<[Text]>),
    NotIn(Box<[Text]>),
    Exists,
    DoesNotExist,
    GreaterThan(i64),
    LessThan(i64),
}

impl Test {
    /// Whether a label with this value, or a missing one, passes.
    pub fn passes(&self, value: Option<&str>) -> bool {
        let listed = |values: &[Text]| value.is_some_and(|value| values.iter().any(|v| v == value));
        let number = || value.and_then(|value| value.parse::<i64>().ok());
        match self {
            Self::In(values) => listed(values),
            Self::NotIn(values) => !listed(values),
            Self::Exists => value.is_some(),
            Self::DoesNotExist => value.is_none(),
            Self::GreaterThan(bound) => number().is_some_and(|number| number > *bound),
            Self::LessThan(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    pub key: Text,
    pub test: Test,
}

impl Requirement {
    pub fn equals(key: impl Into<Text>, value: impl Into<Text>) -> Self {
        Self { key: key.into(), test: Test::In([value.into()].into()) }
    }
}

/// Matches labels that meet all its requirements, so an empty one matches any.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LabelSelector(pub Box<[Requirement]>);

impl LabelSelector {
    /// A key and a value that everything it matches has, by which to index it.
    pub fn anchor(&self) -> Option<(&str, &str)> {
        self.0.iter().find_map(|requirement| match &requirement.test {
            Test::In(values) if values.len() == 1 => Some((&*requirement.key, &*values[0])),
            _ => None,
        })
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.test.passes(labels.get(&requirement.key)))
    }
}

/// A term of a node affinity: a node must pass both parts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeTerm {
    pub labels: LabelSelector,
    /// The node must have each of these names.
    pub named: Box<[Text]>,
    pub not_named: Box<[Text]>,
}

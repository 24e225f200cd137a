//! Taints, and the tolerations that excuse them.

use std::cmp::Ordering;

use compact_str::ToCompactString;
use serde::Deserialize;

use super::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub enum Effect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Taint {
    pub key: Text,
    pub value: Text,
    pub effect: Effect,
}

/// A part that is `None` matches any.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Toleration {
    pub key: Option<Text>,
    /// With how the taint's value must compare to it.
    pub value: Option<(Ordering, Text)>,
    pub effect: Option<Effect>,
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.effect.is_none_or(|effect| effect == taint.effect)
            && self.key.as_ref().is_none_or(|key| *key == taint.key)
            && self.value.as_ref().is_none_or(|(order, value)| match order {
                Ordering::Equal => *value == taint.value,
                _ => integer(&taint.value)
                    .zip(integer(value))
                    .is_some_and(|(a, b)| a.cmp(&b) == *order),
            })
    }
}

/// Upstream takes no plus sign and no leading zero.
fn integer(text: &str) -> Option<i64> {
    text.parse().ok().filter(|number: &i64| number.to_compact_string() == text)
}

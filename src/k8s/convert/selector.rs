//! Selectors into the model. What upstream cannot parse matches nothing, here as there.

use std::collections::BTreeSet;

use crate::k8s::wire::{self, Expression, Pairs, Word};
use crate::model::{LabelSelector, NodeTerm, Requirement, Test, Text, is_label_value};

pub fn equalities(pairs: Pairs<Word>) -> impl Iterator<Item = Requirement> {
    pairs.0.into_iter().map(|(key, value)| Requirement::equals(key, value))
}

pub fn label_selector(selector: wire::LabelSelector) -> Option<LabelSelector> {
    let expressions = selector.match_expressions.into_iter().map(requirement);
    let requirements = equalities(selector.match_labels).map(Some).chain(expressions);
    requirements.collect::<Option<_>>().map(LabelSelector)
}

/// A term that is empty or malformed matches no node, though the names in it still count.
pub fn node_term(term: wire::NodeSelectorTerm) -> NodeTerm {
    let mut is_sound = !term.match_expressions.is_empty() || !term.match_fields.is_empty();
    let (mut named, mut not_named) = (Vec::new(), Vec::new());
    for Expression { key, operator, values } in term.match_fields {
        match (key.as_str(), operator.as_str(), &values[..]) {
            ("metadata.name", "In", [name]) => named.push(name.0.clone()),
            ("metadata.name", "NotIn", [name]) => not_named.push(name.0.clone()),
            _ => is_sound = false,
        }
    }
    let labels: Option<_> = term.match_expressions.into_iter().map(requirement).collect();
    let nothing = || [Requirement { key: Text::default(), test: Test::In([].into()) }].into();
    let labels = LabelSelector(labels.filter(|_| is_sound).unwrap_or_else(nothing));
    NodeTerm { labels, named: named.into(), not_named: not_named.into() }
}

pub fn requirement(Expression { key, operator, values }: Expression) -> Option<Requirement> {
    let values: BTreeSet<Text> = values.into_iter().map(Text::from).collect();
    let values: Box<[Text]> = values.into_iter().collect();
    // Upstream applies this to the bounds of `Gt` and `Lt` too, so a negative one never matches.
    if !values.iter().all(|value| is_label_value(value)) {
        return None;
    }
    let test = match (operator.as_str(), &*values) {
        ("In", [_, ..]) => Test::In(values),
        ("NotIn", [_, ..]) => Test::NotIn(values),
        ("Exists", []) => Test::Exists,
        ("DoesNotExist", []) => Test::DoesNotExist,
        ("Gt", [bound]) => Test::GreaterThan(bound.parse().ok()?),
        ("Lt", [bound]) => Test::LessThan(bound.parse().ok()?),
        _ => return None,
    };
    Some(Requirement { key, test })
}

//! A label selector as `kubectl -l` takes it.

use anyhow::{Context, Result, ensure};

use super::selector::requirement;
use crate::k8s::wire::{Expression, Unquoted};
use crate::model::{LabelSelector, Requirement, is_label_value, is_subdomain};

/// Each sign comes before any that begins it.
const SIGNS: [(&str, &str); 5] =
    [("!=", "NotIn"), ("==", "In"), ("=", "In"), (">", "Gt"), ("<", "Lt")];
const WORDS: [(&str, &str); 2] = [("in", "In"), ("notin", "NotIn")];

/// An empty one is refused: it is more likely a variable that was not set than a wish for every node.
pub fn parse_selector(text: &str) -> Result<LabelSelector> {
    let mut is_in_list = false;
    let terms = text.split(|char| {
        is_in_list = char == '(' || is_in_list && char != ')';
        char == ',' && !is_in_list
    });
    let parse = |term: &str| {
        let usual = "write it like pool=batch, pool!=web, \"zone in (a,b)\", gpu or !gpu";
        parse_term(term.trim()).with_context(|| format!("cannot read {:?}; {usual}", term.trim()))
    };
    let requirements = terms.map(parse).collect::<Result<Box<[_]>>>()?;
    ensure!(
        requirements.iter().all(|it| is_key(&it.key)),
        "a label's key is a name of up to 63 letters, digits, '-', '_' and '.', after an optional example.com/"
    );
    Ok(LabelSelector(requirements))
}

fn parse_term(term: &str) -> Option<Requirement> {
    let expression = |key: &str, operator: &str, values: Vec<&str>| {
        let values = values.into_iter().map(|value| Unquoted(value.trim().into())).collect();
        requirement(Expression { key: key.trim().into(), operator: operator.into(), values })
    };
    if let Some((head, list)) = term.split_once('(') {
        let (key, word) = head.trim_end().rsplit_once(char::is_whitespace)?;
        let (_, operator) = WORDS.iter().find(|(known, _)| *known == word)?;
        return expression(key, operator, list.strip_suffix(')')?.split(',').collect());
    }
    let comparison =
        SIGNS.iter().find_map(|(sign, operator)| Some((term.split_once(sign)?, operator)));
    match (comparison, term.strip_prefix('!')) {
        (Some(((key, value), operator)), _) => expression(key, operator, vec![value]),
        (None, Some(key)) => expression(key, "DoesNotExist", Vec::new()),
        (None, None) => expression(term, "Exists", Vec::new()).filter(|_| !term.is_empty()),
    }
}

fn is_key(key: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && is_label_value(name);
    match key.split_once('/') {
        Some((domain, name)) => is_subdomain(domain) && is_name(name),
        None => is_name(key),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_selects_what_it_does_for_kubectl() {
        let labels =
            [("example.com/pool", "batch"), ("cores", "8"), ("blank", "")].into_iter().collect();
        for (text, is_match) in [
            ("example.com/pool=batch", true),
            (" example.com/pool == batch , cores ", true),
            ("example.com/pool!=batch", false),
            ("gpu!=yes,!gpu", true),
            ("cores in (4, 8),example.com/pool notin(web,db)", true),
            ("cores in (4,16)", false),
            ("cores>4,cores<8", false),
            ("blank=", true),
            ("gpu", false),
        ] {
            assert_eq!(parse_selector(text).unwrap().matches(&labels), is_match, "{text}");
        }
    }

    #[test]
    fn a_slip_is_refused() {
        for text in [
            "",
            "a=b,",
            "pool: batch",
            "a=b c=d",
            "a in b",
            "a in (b",
            "a IN (b)",
            "=b",
            "!a=b",
            "a>x",
            "a/b/c",
            "Example.com/a",
        ] {
            assert!(parse_selector(text).is_err(), "{text}");
        }
    }
}

//! The code keeps to the table of folders in docs/architecture.md.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// What each module's row says that it may use.
fn table() -> BTreeMap<&'static str, Vec<&'static str>> {
    let quoted = |cell: &'static str| cell.split('`').skip(1).step_by(2);
    let rows =
        include_str!("../docs/architecture.md").lines().filter(|it| it.starts_with("| `src/"));
    let mut table = BTreeMap::new();
    for cells in rows.map(|row| Vec::from_iter(row.split('|'))) {
        for path in quoted(cells[1]) {
            table.insert(path.split(['/', '.']).nth(1).unwrap(), quoted(cells[3]).collect());
        }
    }
    table
}

/// A cycle in the table overflows the stack, and so fails the test.
fn below<'a>(module: &str, table: &BTreeMap<&str, Vec<&'a str>>) -> BTreeSet<&'a str> {
    table[module].iter().flat_map(|&it| below(it, table).into_iter().chain([it])).collect()
}

/// The first name of each path that starts at the crate's root, in a module this far below it.
fn modules_used(source: &str, depth: usize) -> Vec<String> {
    let source = source.split("#[cfg(test)]").next().unwrap();
    let source = source.replace(&"super::".repeat(depth), "crate::");
    let mut names = Vec::new();
    for path in source.split("crate::").skip(1) {
        let list = path.strip_prefix('{').and_then(|rest| rest.split(';').next());
        let paths = list.map_or(vec![path], |list| list.split(',').map(str::trim).collect());
        let first = |path: &str| path.chars().take_while(char::is_ascii_alphanumeric).collect();
        names.extend(paths.into_iter().map(first));
    }
    names
}

fn visit(path: &Path, depth: usize, check: &mut impl FnMut(&Path, String)) {
    if path.is_dir() {
        fs::read_dir(path).unwrap().for_each(|it| visit(&it.unwrap().path(), depth + 1, check));
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        let depth = depth - usize::from(path.ends_with("mod.rs"));
        let used = modules_used(&fs::read_to_string(path).unwrap(), depth);
        used.into_iter().for_each(|name| check(path, name));
    }
}

#[test]
fn no_module_uses_one_that_its_row_does_not_allow() {
    let (table, mut modules) = (table(), BTreeSet::new());
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        if ["lib", "main"].contains(&module) {
            continue;
        }
        assert!(table.contains_key(module), "{module} has no row");
        let allowed = below(module, &table);
        visit(&path, 1, &mut |file, used| {
            let is_fine = used == module || allowed.contains(&*used) || !table.contains_key(&*used);
            assert!(is_fine, "{} uses {used}", file.display());
        });
        modules.insert(module.to_owned());
    }
    assert!(modules.iter().eq(table.keys()), "a row has no module");
}

#[test]
fn each_way_to_name_a_module_is_seen() {
    let source =
        "use crate::{sim::Log, cli}; use super::super::k8s::Api; use super::own; crate::live::f()";
    assert_eq!(modules_used(source, 2), ["sim", "cli", "k8s", "live"]);
}

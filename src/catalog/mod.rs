//! `lsmos prices`: from the clouds' price lists to the rules of a policy.
//!
//! Invariant: a node is called priced only if the policy that is printed gives it a price.

mod accelerators;
mod instances;
mod opencost;
mod proposal;
mod rules;

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

pub use proposal::Proposal;
pub use rules::Machine;

use crate::files::Input;
use crate::files::table::{Layout, Table};
use instances::Instances;
use opencost::{Custom, Rates};

/// Many times the largest cloud's list.
const MOST_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub struct Catalog {
    instances: Instances,
    custom: Custom,
    rates: Option<Rates>,
    /// What the reader should know about how it was read.
    notes: Vec<String>,
}

impl Catalog {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut catalog = Self::default();
        for path in paths {
            Input::open(path, MOST_BYTES)?.read_with(|input| catalog.add(input))?;
        }
        let is_empty = catalog.instances.hosts.is_empty() && catalog.custom.is_empty();
        ensure!(!is_empty || catalog.rates.is_some(), "the catalogue has no price for any node");
        Ok(catalog)
    }

    fn add(&mut self, input: &mut Input) -> Result<()> {
        self.instances.begin_list();
        let head = input.head();
        let with =
            |wanted| Layout::by_header(head, |names| names.iter().any(|name| name == wanted));
        let is_monthly = |cells: &[String]| matches!(cells, [_, kind] | [_, kind, _] if kind.contains('.') && kind.starts_with(char::is_alphabetic) && !kind.contains(' '));
        if head.trim_ascii_start().starts_with(b"{") {
            self.rates = Some(Rates::read(input)?);
        } else if let Some(layout) = with("marketpricehourly") {
            self.custom.read(Table::new(input, layout), &mut self.instances)?;
        } else if let Some(layout) = with("instancetype") {
            // Azure's list leaves `V1,V2` without quotes.
            self.instances.read_skypilot(Table::new(input, layout.spilling("generation")))?;
        } else if let Some(layout) = Layout::by_row(head, is_monthly) {
            // Nothing in such a list says which it is.
            let name = input.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let is_spot = name.to_lowercase().contains("spot");
            self.instances.read_monthly(Table::new(input, layout), is_spot)?;
            let market = if is_spot { "spot" } else { "on-demand" };
            self.notes
                .push(format!("took {name} for {market} prices by the month, going by its name"));
        } else {
            bail!(
                "expected a SkyPilot catalogue, with columns InstanceType, Region and Price, or an \
                 OpenCost price file in CSV or JSON"
            );
        }
        Ok(())
    }
}

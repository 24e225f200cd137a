//! `lsmos record`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::{ClusterAccess, block_on};
use crate::model::parse_duration;
use crate::recorder::{self, Options};

#[derive(Args)]
pub struct Record {
    /// A new file, which is gzipped if its name ends in .gz; - for stdout
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Stop after this long, such as 24h [default: at Ctrl-C or SIGTERM]
    #[arg(long = "for", value_name = "D", value_parser = length)]
    length: Option<Duration>,
    #[command(flatten)]
    access: ClusterAccess,
}

impl Record {
    pub fn execute(self) -> Result<()> {
        let Self { out, length, access } = self;
        block_on(recorder::run(Options { access: access.into(), out, length }))
    }
}

fn length(text: &str) -> Result<Duration> {
    Ok(parse_duration(text.trim())?.unsigned_abs())
}

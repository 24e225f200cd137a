//! What goes to stderr, as text or as JSON.

use std::io;

use clap::{Args, ValueEnum};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(Args)]
pub struct Logging {
    /// Log more, such as each decision
    #[arg(short, long, global = true, display_order = 100)]
    verbose: bool,
    /// How to write the log to stderr
    #[arg(long, global = true, display_order = 100, value_name = "FORMAT")]
    #[arg(default_value = "text", ignore_case = true)]
    log_format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Logging {
    pub fn start(&self) {
        // Only our own lines: we report the libraries' failures ourselves, once and in plain words.
        let level = if self.verbose { Level::DEBUG } else { Level::INFO };
        let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false);
        let lines = match self.log_format {
            Format::Text => lines.boxed(),
            Format::Json => lines.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry()
            .with(lines)
            .with(Targets::new().with_target("lsmos", level))
            .init();
    }

    /// The error that ends the program.
    pub fn last_words(&self, error: &anyhow::Error) {
        match self.log_format {
            Format::Text => super::tell(format_args!("lsmos: {error:#}")),
            Format::Json => tracing::error!("{error:#}"),
        }
    }
}

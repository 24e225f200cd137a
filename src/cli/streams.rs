//! Writes to stdout and stderr. A reader that stops early, such as `head`, is no error.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};

pub fn print(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.context("cannot write to stdout"),
    }
}

/// To stderr, with a line's end if it has none.
pub fn tell(text: impl Display) {
    let text = text.to_string();
    let _ = writeln!(io::stderr(), "{}", text.strip_suffix('\n').unwrap_or(&text));
}

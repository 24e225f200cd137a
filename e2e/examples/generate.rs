//! Writes the generated files.

use lsmos_e2e::{generated, in_repository};

fn main() -> anyhow::Result<()> {
    generated::for_each(|path, text| Ok(std::fs::write(in_repository(path), text)?))
}

//! A file as text: gzipped or not, with or without a byte-order mark.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::gzip::Unzipped;

/// Enough for the comments at the top of any log.
const HEAD: u64 = 256 << 10;

pub struct Input {
    pub path: PathBuf,
    head: Cursor<Vec<u8>>,
    /// What cut the head short. It is raised once the head has been read.
    failure: Option<io::Error>,
    rest: io::Take<Box<dyn Read>>,
    limit: u64,
}

impl Input {
    /// Several times a YAML dump of Kubernetes's largest supported cluster.
    pub const LARGE: u64 = 4 << 30;

    /// Opens `path`, or standard input for `-`. At most `limit` bytes are accepted, once unzipped.
    pub fn open(path: &Path, limit: u64) -> Result<Self> {
        let open = || -> Result<_> {
            let is_stdin = path == Path::new("-");
            let file: Box<dyn Read> =
                if is_stdin { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
            Self::new(path, file, limit)
        };
        open().with_context(|| path.display().to_string())
    }

    /// `path` names it in errors.
    pub fn new(path: &Path, file: Box<dyn Read>, limit: u64) -> Result<Self> {
        let mut rest = text_of(file)?.take(limit + 1);
        let mut head = Vec::new();
        let failure = rest.by_ref().take(HEAD).read_to_end(&mut head).err();
        Ok(Self { path: path.into(), head: Cursor::new(head), failure, rest, limit })
    }

    /// The start of the text, by which to tell its format.
    pub fn head(&self) -> &[u8] {
        self.head.get_ref()
    }

    /// Runs `read`, and names the file in its error.
    pub fn read_with<T>(mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        read(&mut self).with_context(|| self.path.display().to_string())
    }
}

fn text_of(file: Box<dyn Read>) -> Result<Box<dyn Read>> {
    let mut file = BufReader::new(file);
    let gzipped = file.fill_buf()?.starts_with(&[0x1f, 0x8b]);
    let bytes: Box<dyn Read> = if gzipped { Box::new(Unzipped::new(file)) } else { Box::new(file) };
    Ok(Box::new(DecodeReaderBytesBuilder::new().build(bytes)))
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match self.head.read(buffer)? {
            0 => self.failure.take().map_or_else(|| self.rest.read(buffer), Err)?,
            count => count,
        };
        match self.rest.limit() {
            0 => {
                Err(io::Error::other(format!("larger than the limit of {} MiB", self.limit >> 20)))
            }
            _ => Ok(count),
        }
    }
}

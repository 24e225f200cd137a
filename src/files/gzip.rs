//! Unzips a file, and refuses a bomb after its first few MiB.

use std::io::{self, BufRead, Read, Take};

use flate2::bufread::MultiGzDecoder;

/// Public traces grow up to 11 times, and gzip can reach 1,032.
const MOST_GROWTH: u64 = 256;
/// Any file may unzip to this.
const ALLOWANCE: u64 = 4 << 20;

pub struct Unzipped<R> {
    /// The limit counts down the bytes that have been read.
    decoder: MultiGzDecoder<Take<R>>,
    length: u64,
}

impl<R: BufRead> Unzipped<R> {
    pub fn new(file: R) -> Self {
        Self { decoder: MultiGzDecoder::new(file.take(u64::MAX)), length: 0 }
    }
}

impl<R: BufRead> Read for Unzipped<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer)?;
        self.length += count as u64;
        let zipped = u64::MAX - self.decoder.get_ref().limit();
        if self.length > ALLOWANCE + MOST_GROWTH * zipped {
            return Err(io::Error::other(format!(
                "it unzips to over {MOST_GROWTH} times its size; if you trust it, unzip it first"
            )));
        }
        Ok(count)
    }
}

//! Writes a recording, so that whatever has been flushed can be read.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;

use crate::model::time::{self, Millis};
use crate::sim::trace::recording::{Header, Line};

pub struct Recording {
    path: PathBuf,
    file: File,
    /// Made at the start, so that a recorder that fails before then leaves the file empty.
    gzip: Option<GzEncoder<File>>,
    /// Until the start, all that the first lists have shown.
    unflushed: Vec<u8>,
    start: Option<Timestamp>,
    latest: Millis,
}

impl Recording {
    pub fn create(path: &Path) -> Result<Self> {
        let file = OpenOptions::new().append(true).create(true).open(if path == "-" {
            "/dev/stdout".as_ref()
        } else {
            path
        });
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        ensure!(
            file.metadata()?.len() == 0,
            "{} is there already; remove it, or choose another name",
            path.display()
        );
        Ok(Self {
            path: path.into(),
            file,
            gzip: None,
            unflushed: Vec::new(),
            start: None,
            latest: 0,
        })
    }

    pub fn has_started(&self) -> bool {
        self.start.is_some()
    }

    /// What has been written so far was there at the start.
    pub fn start(&mut self) -> Result<()> {
        let start = Timestamp::from_millisecond(Timestamp::now().as_millisecond())?;
        let header = serde_json::to_vec(&Header::new(start))?;
        self.unflushed.splice(..0, header.into_iter().chain(*b"\n"));
        self.start = Some(start);
        if self.path.extension().is_some_and(|extension| extension == "gz") {
            self.gzip = Some(GzEncoder::new(self.file.try_clone()?, Compression::default()));
        }
        self.flush()
    }

    /// By the wall clock, which unlike the monotonic one runs on while a laptop sleeps.
    fn now(&self) -> Millis {
        let elapsed = |start| Timestamp::now().duration_since(start).as_millis() as Millis;
        self.start.map_or(0, |start| elapsed(start).max(self.latest).max(1))
    }

    pub fn silence(&self) -> Millis {
        self.now() - self.latest
    }

    pub fn write(&mut self, line: Line) -> Result<()> {
        self.latest = self.now();
        serde_json::to_writer(
            &mut self.unflushed,
            &Line { at: time::seconds(self.latest), ..line },
        )?;
        self.unflushed.push(b'\n');
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        if !self.has_started() || self.unflushed.is_empty() {
            return Ok(());
        }
        let lines = std::mem::take(&mut self.unflushed);
        let sink: &mut dyn Write = match &mut self.gzip {
            Some(encoder) => encoder,
            None => &mut self.file,
        };
        blame(&self.path, sink.write_all(&lines).and_then(|()| sink.flush()))
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        blame(&self.path, self.gzip.map_or(Ok(()), |encoder| encoder.finish().map(drop)))
    }
}

fn blame(path: &Path, result: io::Result<()>) -> Result<()> {
    result.with_context(|| format!("cannot write {}", path.display()))
}

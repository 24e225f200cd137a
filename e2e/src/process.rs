//! Child processes that end with their owner.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};

use crate::wait_for;

pub struct Process {
    child: Child,
    log: PathBuf,
}

pub struct Usage {
    pub cpu: Duration,
    pub peak_bytes: u64,
    /// What it holds now, without its code.
    pub heap_bytes: u64,
}

impl Process {
    /// Starts `command`, with its stdout and stderr in a new file in `folder`.
    pub fn start(command: &mut Command, folder: &Path) -> Result<Self> {
        static SERIAL: AtomicUsize = AtomicUsize::new(0);
        let name = Path::new(command.get_program()).file_name().unwrap_or_default().display();
        let log = folder.join(format!("{name}-{}.log", SERIAL.fetch_add(1, Ordering::Relaxed)));
        let file = File::create(&log)?;
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        Ok(Self {
            child: command.spawn().with_context(|| format!("cannot start {command:?}"))?,
            log,
        })
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// Fails, with the end of its log, if the process has ended.
    pub fn ensure_running(&mut self) -> Result<()> {
        let Some(status) = self.child.try_wait()? else { return Ok(()) };
        let log = self.log();
        let tail = &log[log.ceil_char_boundary(log.len().saturating_sub(2000))..];
        bail!("{} ends with {status}:\n{tail}", self.log.display())
    }

    /// Sends SIGTERM, and waits for the exit.
    pub fn terminate(&mut self) -> Result<ExitStatus> {
        self.signal(Signal::TERM)?;
        self.exit()
    }

    pub fn signal(&mut self, signal: Signal) -> Result<()> {
        self.ensure_running()?;
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    pub fn exit(&mut self) -> Result<ExitStatus> {
        wait_for("the process to stop", || Ok(self.child.try_wait()?))
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub fn usage(&self) -> Result<Usage> {
        Usage::of(self.child.id())
    }
}

impl Usage {
    /// What the process has used so far, by the kernel's count.
    pub fn of(process: u32) -> Result<Self> {
        let read = |file| fs::read_to_string(format!("/proc/{process}/{file}"));
        let (stat, status) = (read("stat")?, read("status")?);
        // User and system time are the 12th and 13th fields after the name.
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let ticks: u64 = fields.skip(11).take(2).map(str::parse::<u64>).sum::<Result<_, _>>()?;
        let bytes = |name: &str| -> Result<u64> {
            let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_suffix("kB"));
            Ok(value.with_context(|| format!("no {name}"))?.trim().parse::<u64>()? * 1024)
        };
        Ok(Self {
            cpu: Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()),
            peak_bytes: bytes("VmHWM:")?,
            heap_bytes: bytes("RssAnon:")?,
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Runs a command to its end, and returns its stdout. A failure carries what it said.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {command:?}"))?;
    let why = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(why).trim());
    Ok(String::from_utf8(output.stdout)?)
}

/// A port that was free just now. It is below the range that outgoing connections draw on, so
/// that none of them takes it first.
pub fn free_port() -> Result<u16> {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(11_000..32_000)).take(100);
    ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).context("no free port")
}

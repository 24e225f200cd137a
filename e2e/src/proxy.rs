//! A relay on loopback between lsmos and the API server, which can mistreat a bind or the reading of pods.
//!
//! `kubectl proxy` takes the TLS off, so the relay sees plain HTTP/1.1 and only has to pass bytes.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::{Context, Result};

use crate::process::{Process, free_port};
use crate::{ControlPlane, wait_for, wait_until};

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// The bind lands, and the connection breaks before the reply.
    LoseReply,
    /// The connection breaks, and the bind is kept for [`Proxy::deliver_held_bind`].
    Hold,
    /// The bind goes nowhere, and gets this status.
    Answer(u16),
}

pub struct Proxy {
    /// Makes lsmos the chart's service account, through this proxy.
    pub kubeconfig: PathBuf,
    shared: Arc<Shared>,
    _kubectl: Process,
}

#[derive(Default)]
struct Shared {
    upstream_port: u16,
    faults: Mutex<VecDeque<Fault>>,
    held: Mutex<Option<Vec<u8>>>,
    stalls_pod_watches: AtomicBool,
    breaks_pod_reads: AtomicBool,
}

/// Has `kubectl` serve its cluster without TLS, on a port of loopback.
pub fn start_kubectl_proxy(mut kubectl: Command, folder: &Path) -> Result<(Process, u16)> {
    let port = free_port()?;
    let process = Process::start(
        kubectl.args(["proxy", "--address=127.0.0.1", &format!("--port={port}")]),
        folder,
    )?;
    wait_until("kubectl proxy", || Ok(TcpStream::connect(("127.0.0.1", port)).is_ok()))?;
    Ok((process, port))
}

impl Proxy {
    pub fn start(plane: &ControlPlane) -> Result<Self> {
        let mut command = plane.kubectl()?;
        command.arg("--kubeconfig").arg(plane.account("scheduler")?);
        let (kubectl, upstream_port) = start_kubectl_proxy(command, plane.folder())?;
        let shared = Arc::new(Shared { upstream_port, ..Shared::default() });

        let listener = TcpListener::bind("127.0.0.1:0")?;
        let url = format!("http://{}", listener.local_addr()?);
        // kubectl adds the token.
        let kubeconfig = plane.write_kubeconfig("proxied", "", &url, crate::chart::NAMESPACE)?;
        let state = shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let state = state.clone();
                thread::spawn(move || {
                    let _ = state.relay(&client);
                    let _ = client.shutdown(Shutdown::Both);
                });
            }
        });
        Ok(Self { kubeconfig, shared, _kubectl: kubectl })
    }

    /// The coming binds get these faults, in order.
    pub fn inject(&self, faults: &[Fault]) {
        self.shared.faults.lock().expect("no panic").extend(faults);
    }

    /// While they are stalled, their events wait in the proxy.
    pub fn stall_pod_watches(&self, stalled: bool) {
        self.shared.stalls_pod_watches.store(stalled, Ordering::SeqCst);
    }

    /// From now on, a list or watch of pods loses its connection in place of any reply or event.
    pub fn break_pod_reads(&self) {
        self.shared.breaks_pod_reads.store(true, Ordering::SeqCst);
    }

    pub fn has_faults_left(&self) -> bool {
        !self.shared.faults.lock().expect("no panic").is_empty()
    }

    /// Sends the held bind at last, and returns the status of its reply.
    pub fn deliver_held_bind(&self) -> Result<u16> {
        let request =
            wait_for("a held bind", || Ok(self.shared.held.lock().expect("no panic").take()))?;
        self.shared.deliver(&request)?.context("no status in the reply")
    }
}

impl Shared {
    fn connect(&self) -> io::Result<TcpStream> {
        TcpStream::connect(("127.0.0.1", self.upstream_port))
    }

    fn deliver(&self, request: &[u8]) -> io::Result<Option<u16>> {
        let (mut server, mut start) = (self.connect()?, [0; "HTTP/1.1 200".len()]);
        server.write_all(request)?;
        server.read_exact(&mut start)?;
        Ok(String::from_utf8_lossy(&start[start.len() - 3..]).parse().ok())
    }

    fn relay(self: &Arc<Self>, mut client: &TcpStream) -> io::Result<()> {
        let mut server = self.connect()?;
        let (from, to) = (server.try_clone()?, client.try_clone()?);
        let is_pod_watch = Arc::new(AtomicBool::new(false));
        let (shared, watches_pods) = (self.clone(), is_pod_watch.clone());
        thread::spawn(move || shared.relay_replies(from, to, &watches_pods));
        let (mut request, mut buffer) = (Vec::new(), [0; 1 << 14]);
        while let length @ 1.. = client.read(&mut buffer)? {
            request.extend(&buffer[..length]);
            is_pod_watch.store(request.starts_with(b"GET /api/v1/pods?watch="), Ordering::SeqCst);
            if request.starts_with(b"GET /api/v1/pods?")
                && self.breaks_pod_reads.load(Ordering::SeqCst)
            {
                break;
            }
            let is_bind = String::from_utf8_lossy(&request)
                .lines()
                .next()
                .is_some_and(|line| line.contains("/binding"));
            if is_bind && !is_whole(&request) {
                continue;
            }
            let request = std::mem::take(&mut request);
            match is_bind.then(|| self.faults.lock().expect("no panic").pop_front()).flatten() {
                None => server.write_all(&request)?,
                Some(Fault::Answer(status)) => {
                    write!(
                        client,
                        "HTTP/1.1 {status} Fault\r\nretry-after: 1\r\ncontent-length: 0\r\n\r\n"
                    )?;
                }
                Some(Fault::LoseReply) => return self.deliver(&request).map(drop),
                Some(Fault::Hold) => {
                    *self.held.lock().expect("no panic") = Some(request);
                    break;
                }
            }
        }
        server.shutdown(Shutdown::Both)
    }

    fn relay_replies(
        &self,
        mut from: TcpStream,
        mut to: TcpStream,
        is_pod_watch: &AtomicBool,
    ) -> io::Result<()> {
        let mut buffer = [0; 1 << 14];
        while let length @ 1.. = from.read(&mut buffer)? {
            let holds = |fault| [is_pod_watch, fault].iter().all(|it| it.load(Ordering::SeqCst));
            while holds(&self.stalls_pod_watches) {
                thread::sleep(std::time::Duration::from_millis(10));
            }
            if holds(&self.breaks_pod_reads) {
                break;
            }
            to.write_all(&buffer[..length])?;
        }
        to.shutdown(Shutdown::Both)
    }
}

fn is_whole(request: &[u8]) -> bool {
    let text = String::from_utf8_lossy(request);
    let Some((head, _)) = text.split_once("\r\n\r\n") else { return false };
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    request.len() >= head.len() + 4 + length.unwrap_or(0)
}

//! A relay on loopback between lsmos and the API server, which can mistreat any call.
//!
//! `kubectl proxy` takes the TLS off, so the relay sees plain HTTP/1.1 and only has to pass bytes.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fastrand::Rng;
use serde_json::json;

use crate::chart::NAMESPACE;
use crate::objects::object;
use crate::process::{Process, free_port};
use crate::{ControlPlane, wait_for, wait_until};

const FROM_CACHE: &str = "resourceVersion=0&resourceVersionMatch=NotOlderThan";

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// The bind lands, and the connection breaks before the reply.
    LoseReply,
    /// The connection breaks, and the bind is kept for [`Proxy::deliver_held_bind`].
    Hold,
    /// The bind waits, for [`Proxy::during_a_bind`].
    Pause,
    /// The call goes nowhere, and gets this status.
    Answer(u16),
    /// The watch goes nowhere, and is told that its version is too old.
    Expire,
}

pub struct Proxy {
    /// Makes lsmos the chart's service account, through this proxy.
    pub kubeconfig: PathBuf,
    shared: Arc<Shared>,
    _kubectl: Process,
}

struct Shared {
    upstream_port: u16,
    weather: Mutex<Weather>,
}

/// What the proxy does to the calls that pass.
#[derive(Default)]
pub struct Weather {
    /// For the coming binds, in order.
    pub faults: VecDeque<Fault>,
    /// Half of all calls get this status.
    pub answers: Option<(u16, Rng)>,
    /// Watches end after a second, so that they are resumed all the time.
    pub shortens_watches: bool,
    /// This many of the coming watches of pods or nodes expire.
    pub expiries: usize,
    /// The events of pods wait in the proxy.
    pub stalls_pod_watches: bool,
    /// So do the pages of a list of pods, after the first.
    pub stalls_later_pages: bool,
    /// The watches that began before this stay open, and say nothing ever again.
    pub silenced: Option<Instant>,
    /// A list or watch of pods loses its connection in place of any reply or event.
    pub breaks_pod_reads: bool,
    /// Replies have the second of each pair in place of the first, which is as long.
    pub rewrites: &'static [[&'static str; 2]],
    /// The server's cache is as of this version. One that it does not have fails the list.
    pub cache_version: Option<String>,
    held: Option<Vec<u8>>,
    paused: Option<String>,
}

/// The last request on a connection.
#[derive(Clone, Copy)]
struct Asked {
    at: Instant,
    is_watch: bool,
    is_of_pods: bool,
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
        plane.account("scheduler")?;
        let mut command = plane.kubectl()?;
        // A guest may do nothing, so it is lsmos's own token that counts.
        command.arg("--kubeconfig").arg(plane.guest_kubeconfig()?);
        let (kubectl, upstream_port) = start_kubectl_proxy(command, plane.folder())?;
        let shared = Arc::new(Shared { upstream_port, weather: Mutex::default() });

        let listener = TcpListener::bind("127.0.0.1:0")?;
        let url = format!("http://{}", listener.local_addr()?);
        let kubeconfig = plane.write_kubeconfig("proxied", &new_token(plane)?, &url, NAMESPACE)?;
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

    pub fn weather(&self) -> MutexGuard<'_, Weather> {
        self.shared.weather()
    }

    /// Sends the held bind at last, and returns the status of its reply.
    pub fn deliver_held_bind(&self) -> Result<u16> {
        let request = wait_for("a held bind", || Ok(self.weather().held.take()))?;
        self.shared.deliver(&request)?.context("no status in the reply")
    }

    /// Calls `meddle` with the text of a bind that has met [`Fault::Pause`], and then lets it go on.
    /// Returns false if there is none yet.
    pub fn during_a_bind(&self, meddle: impl FnOnce(&str) -> Result<()>) -> Result<bool> {
        let Some(request) = self.weather().paused.clone() else { return Ok(false) };
        meddle(&request)?;
        self.weather().paused = None;
        Ok(true)
    }

    /// Gives lsmos a new token. The old one is revoked at once, where a kubelet's has minutes left.
    pub fn rotate_token(&self, plane: &ControlPlane) -> Result<()> {
        plane.api.delete(&format!("/api/v1/namespaces/{NAMESPACE}/secrets/anchor"))?;
        plane.write_token("proxied", &new_token(plane)?).map(drop)
    }
}

fn new_token(plane: &ControlPlane) -> Result<String> {
    plane.api.create(&object("v1", "Secret", &format!("{NAMESPACE}/anchor"), json!({})))?;
    plane.token_for("scheduler", json!({"apiVersion": "v1", "kind": "Secret", "name": "anchor"}))
}

impl Shared {
    fn weather(&self) -> MutexGuard<'_, Weather> {
        self.weather.lock().expect("no panic")
    }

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
        let asked = Arc::new(Mutex::new(Asked::of("")));
        let (shared, answering) = (self.clone(), asked.clone());
        thread::spawn(move || shared.relay_replies(from, to, &answering));
        let (mut request, mut buffer) = (Vec::new(), [0; 1 << 14]);
        while let length @ 1.. = client.read(&mut buffer)? {
            request.extend(&buffer[..length]);
            if !is_whole(&request) {
                continue;
            }
            let request = std::mem::take(&mut request);
            let text = String::from_utf8_lossy(&request);
            let now = Asked::of(&text);
            *asked.lock().expect("no panic") = now;
            if now.is_of_pods && self.weather().breaks_pod_reads {
                break;
            }
            let is_later_page =
                text.split_once("continue=").is_some_and(|it| !it.1.starts_with([' ', '&']));
            self.wait_while(|weather| is_later_page && weather.stalls_later_pages);
            let fault = self.weather().fault_for(&text);
            match fault {
                // Of a parameter that is given twice, the server takes the first.
                None if is_vital_watch(&text) && self.weather().shortens_watches => {
                    let call = text.replacen("watch=true", "watch=true&timeoutSeconds=1", 1);
                    server.write_all(call.as_bytes())?
                }
                None if text.contains(FROM_CACHE)
                    && let Some(version) = self.weather().cache_version.clone() =>
                {
                    let exact = format!("resourceVersion={version}&resourceVersionMatch=Exact");
                    server.write_all(text.replace(FROM_CACHE, &exact).as_bytes())?
                }
                None => server.write_all(&request)?,
                Some(Fault::Answer(status)) => {
                    write!(
                        client,
                        "HTTP/1.1 {status} Fault\r\nretry-after: 1\r\ncontent-length: 0\r\n\r\n"
                    )?;
                }
                Some(Fault::Expire) => client.write_all(&expiry())?,
                Some(Fault::LoseReply) => return self.deliver(&request).map(drop),
                Some(Fault::Hold) => {
                    self.weather().held = Some(request);
                    break;
                }
                Some(Fault::Pause) => {
                    self.weather().paused = Some(text.into());
                    self.wait_while(|weather| weather.paused.is_some());
                    server.write_all(&request)?;
                }
            }
        }
        server.shutdown(Shutdown::Both)
    }

    fn relay_replies(
        &self,
        mut from: TcpStream,
        mut to: TcpStream,
        asked: &Mutex<Asked>,
    ) -> io::Result<()> {
        let mut buffer = [0; 1 << 14];
        while let length @ 1.. = from.read(&mut buffer)? {
            let Asked { at, is_watch, is_of_pods } = *asked.lock().expect("no panic");
            self.wait_while(|weather| is_watch && is_of_pods && weather.stalls_pod_watches);
            let Weather { breaks_pod_reads, silenced, rewrites, .. } = *self.weather();
            if is_watch && is_of_pods && breaks_pod_reads {
                break;
            }
            if is_watch && silenced.is_some_and(|time| at < time) {
                // The other direction keeps the client's connection open.
                return Ok(());
            }
            for [old, new] in rewrites {
                while let Some(at) =
                    buffer[..length].windows(old.len()).position(|it| it == old.as_bytes())
                {
                    buffer[at..][..old.len()].copy_from_slice(new.as_bytes());
                }
            }
            to.write_all(&buffer[..length])?;
        }
        to.shutdown(Shutdown::Both)
    }

    fn wait_while(&self, holds: impl Fn(&Weather) -> bool) {
        while holds(&self.weather()) {
            thread::sleep(Duration::from_millis(10));
        }
    }
}

impl Asked {
    fn of(request: &str) -> Self {
        let is_watch = request.lines().next().is_some_and(|line| line.contains("?watch="));
        Self { at: Instant::now(), is_watch, is_of_pods: request.starts_with("GET /api/v1/pods?") }
    }
}

impl Weather {
    fn fault_for(&mut self, request: &str) -> Option<Fault> {
        if self.expiries > 0 && is_vital_watch(request) {
            self.expiries -= 1;
            return Some(Fault::Expire);
        }
        let is_bind = request.lines().next().is_some_and(|line| line.contains("/binding"));
        let answer = self.answers.as_mut().and_then(|(status, rng)| rng.bool().then_some(*status));
        answer.map(Fault::Answer).or_else(|| self.faults.pop_front_if(|_| is_bind))
    }
}

/// Of the nodes, or of the pods that have not finished.
fn is_vital_watch(request: &str) -> bool {
    Asked::of(request).is_watch
        && (request.starts_with("GET /api/v1/nodes?") || request.contains("%21%3DFailed"))
}

/// A reply with one event, in protobuf: an error whose status has the code 410.
fn expiry() -> Vec<u8> {
    let field = |tag: u8, content: &[u8]| [&[tag << 3 | 2, content.len() as u8], content].concat();
    let status = [b"k8s\0".into(), field(1, &[]), field(2, &[6 << 3, 0x9a, 0x03])].concat();
    let event = [field(1, b"ERROR"), field(2, &field(1, &status))].concat();
    let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", 4 + event.len());
    [head.as_bytes(), &(event.len() as u32).to_be_bytes(), &event].concat()
}

fn is_whole(request: &[u8]) -> bool {
    let text = String::from_utf8_lossy(request);
    let Some((head, _)) = text.split_once("\r\n\r\n") else { return false };
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    request.len() >= head.len() + 4 + length.unwrap_or(0)
}

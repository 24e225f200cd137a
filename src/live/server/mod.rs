//! An HTTP/1.1 server that no client can tie up or fill.

mod body;
mod tls;

use std::cell::Cell;
use std::convert::Infallible;
use std::fmt::Display;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use http::header::CONTENT_TYPE;
use http::request::Parts;
use http::{Request, Response, StatusCode};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::{RwLock, Semaphore};
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep};
use tokio_util::io::InspectReader;

pub use tls::{Tls, TlsFiles};

use body::Bodies;

const MOST_CONNECTIONS: usize = 512;
/// For a whole request to arrive. kube-scheduler gives up after as long, by default.
const RECEIVING: Duration = Duration::from_secs(5);
/// Longer than Go's client keeps an idle connection, so that we never close one under a request.
/// It is cut short when others are waiting for a place.
const IDLING: Duration = Duration::from_secs(120);

pub struct Server {
    listener: TcpListener,
    tls: Option<Tls>,
    /// Without them, each connection serves one request.
    bodies: Option<Bodies>,
}

/// What a connection is waiting for, and since when.
#[derive(Clone, Copy)]
enum Phase {
    Receiving(Instant),
    Answering,
    Idle(Instant),
}

impl Server {
    pub async fn bind(address: SocketAddr) -> Result<Self> {
        let mut choices = vec![address];
        if address.ip() == Ipv6Addr::UNSPECIFIED {
            // That takes in IPv4 too, but not every kernel has IPv6.
            choices.push((Ipv4Addr::UNSPECIFIED, address.port()).into());
        }
        let listener = TcpListener::bind(&choices[..]).await;
        let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
        Ok(Self { listener, tls: None, bodies: None })
    }

    /// Takes bodies of up to this many bytes, on connections that stay open.
    pub fn for_calls(self, longest_body: usize, tls: Option<Tls>) -> Self {
        Self { tls, bodies: Some(Bodies::new(longest_body)), ..self }
    }

    pub fn url(&self) -> Result<String> {
        let scheme = if self.tls.is_some() { "https" } else { "http" };
        Ok(format!("{scheme}://{}", self.listener.local_addr()?))
    }

    /// Answers in the background, until the program ends.
    pub fn start(
        self,
        answer: impl AsyncFn(&Parts, &[u8]) -> Response<String> + 'static,
    ) -> Serving {
        let Self { listener, mut tls, bodies } = self;
        let answering = Rc::new(RwLock::new(()));
        let site = Rc::new(Site { bodies, answer, answering: answering.clone() });
        let places = std::sync::Arc::new(Semaphore::new(MOST_CONNECTIONS));
        spawn_local(async move {
            while let Ok(place) = places.clone().acquire_owned().await {
                let Ok((stream, _)) = listener.accept().await else {
                    // Out of file descriptors, most likely.
                    sleep(Duration::from_millis(100)).await;
                    continue;
                };
                let _ = stream.set_nodelay(true);
                let (site, acceptor) = (site.clone(), tls.as_mut().map(Tls::acceptor));
                spawn_local(async move {
                    let phase = Cell::new(Phase::Receiving(Instant::now()));
                    let conversation = async {
                        let Some(acceptor) = acceptor else {
                            return site.serve(stream, &phase).await;
                        };
                        match acceptor.accept(stream).await {
                            Ok(stream) => site.serve(stream, &phase).await,
                            Err(error) => tracing::debug!("refused a TLS connection: {error}"),
                        }
                    };
                    tokio::select! {
                        biased;
                        () = conversation => {}
                        () = until_stalled(&phase, place.semaphore()) => {}
                    }
                    drop(place);
                });
            }
        });
        Serving(answering)
    }
}

/// Each request holds the lock for reading while it is answered.
pub struct Serving(Rc<RwLock<()>>);

impl Serving {
    /// Waits for the answers under way, and begins no more meanwhile.
    pub async fn finish(self) {
        let _all = self.0.write().await;
    }
}

struct Site<F> {
    answering: Rc<RwLock<()>>,
    bodies: Option<Bodies>,
    answer: F,
}

impl<F: AsyncFn(&Parts, &[u8]) -> Response<String>> Site<F> {
    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin, phase: &Cell<Phase>) {
        let receive = move || {
            if matches!(phase.get(), Phase::Idle(_)) {
                phase.set(Phase::Receiving(Instant::now()));
            }
        };
        let stream = InspectReader::new(stream, |_| receive());
        let service = service_fn(move |request: Request<_>| async move {
            // Its head may have been read together with the request before.
            receive();
            let (head, body) = request.into_parts();
            let body = match &self.bodies {
                Some(bodies) => bodies.read(body).await,
                None => Ok(body::Body::default()),
            };
            let response = match body {
                Ok(body) => {
                    phase.set(Phase::Answering);
                    let _turn = self.answering.read().await;
                    (self.answer)(&head, &body.bytes).await
                }
                Err(refusal) => refusal.into(),
            };
            phase.set(Phase::Idle(Instant::now()));
            Ok::<_, Infallible>(response)
        });
        let mut http = http1::Builder::new();
        http.keep_alive(self.bodies.is_some());
        let _ = http.serve_connection(TokioIo::new(stream), service).await;
    }
}

async fn until_stalled(phase: &Cell<Phase>, places: &Semaphore) {
    loop {
        sleep(Duration::from_millis(500)).await;
        let idling = if places.available_permits() == 0 { RECEIVING } else { IDLING };
        match phase.get() {
            Phase::Receiving(since) if since.elapsed() >= RECEIVING => return,
            Phase::Idle(since) if since.elapsed() >= idling => return,
            _ => {}
        }
    }
}

pub fn response(status: StatusCode, content_type: &'static str, body: String) -> Response<String> {
    let response = Response::builder().status(status).header(CONTENT_TYPE, content_type);
    response.body(body).expect("the header is a constant")
}

pub fn plain(status: StatusCode, text: impl Display) -> Response<String> {
    response(status, "text/plain; charset=utf-8", format!("{text}\n"))
}

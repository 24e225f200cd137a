//! An HTTP/1.1 server that no client can tie up or fill.

mod body;
mod patience;
mod tls;

use std::fmt::Display;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use http::header::CONTENT_TYPE;
use http::request::Parts;
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::{RwLock, Semaphore};
use tokio::task::spawn_local;
use tokio::time::sleep;
use tokio_util::io::InspectReader;

pub use tls::{Tls, TlsFiles};

use body::{Bodies, Body};
use patience::Patience;

const MOST_CONNECTIONS: usize = 512;

pub struct Server {
    listener: TcpListener,
    tls: Option<Tls>,
    /// Without them, each connection serves one request.
    bodies: Option<Bodies>,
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
                    let patience = Patience::new();
                    let conversation = async {
                        let Some(acceptor) = acceptor else {
                            return site.serve(stream, &patience).await;
                        };
                        match acceptor.accept(stream).await {
                            Ok(stream) => site.serve(stream, &patience).await,
                            Err(error) => tracing::debug!("refused a TLS connection: {error}"),
                        }
                    };
                    tokio::select! {
                        biased;
                        () = conversation => {}
                        () = patience.run_out(|| place.semaphore().available_permits() == 0) => {}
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
    async fn serve(&self, stream: impl AsyncRead + AsyncWrite + Unpin, patience: &Patience) {
        let stream = InspectReader::new(stream, |_| patience.receiving());
        let service = service_fn(move |request: Request<_>| async move {
            // Its head may have been read together with the request before.
            patience.receiving();
            let (head, body) = request.into_parts();
            let body = match &self.bodies {
                Some(bodies) => bodies.read(body).await,
                None => Ok(Body::default()),
            };
            let (response, body) = match body {
                Ok(body) => {
                    patience.answering();
                    let _turn = self.answering.read().await;
                    ((self.answer)(&head, &body.bytes).await, body)
                }
                Err(refusal) => (refusal.into(), Body::default()),
            };
            let token = patience.answered();
            Ok::<_, !>(response.map(|text| Full::new(body.exchange_for(text, token))))
        });
        let mut http = http1::Builder::new();
        // Without `writev`, hyper would copy an answer, and drop ours before it was sent.
        http.keep_alive(self.bodies.is_some()).writev(true);
        let _ = http.serve_connection(TokioIo::new(stream), service).await;
    }
}

pub fn response(status: StatusCode, content_type: &'static str, body: String) -> Response<String> {
    let response = Response::builder().status(status).header(CONTENT_TYPE, content_type);
    response.body(body).expect("the header is a constant")
}

pub fn plain(status: StatusCode, text: impl Display) -> Response<String> {
    response(status, "text/plain; charset=utf-8", format!("{text}\n"))
}

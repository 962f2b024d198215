//! One client's connection.

use std::{convert::Infallible, net::SocketAddr, pin::Pin, sync::Arc, time::Duration};

use http::{HeaderValue, StatusCode, header};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::{sync::CancellationToken, task::task_tracker::TaskTrackerToken};

use super::{
    Duplex, Refusal, Request, RequestBody, Response, Upgrade,
    routes::Rule,
    socket::{Listener, MAX_CONNECTIONS},
};
use crate::{Admission, ConnectionOutcome as Outcome, close_gently};

/// For a handshake, for a request's head (so also between requests), and for a client that stops reading.
const PATIENCE: Duration = Duration::from_secs(30);
const MAX_HEAD: usize = 16 << 10;
const MAX_BUFFER: usize = 64 << 10;

pub(super) struct Connection {
    listener: Arc<Listener>,
    /// Whose TLS settings it was accepted with.
    rule: Arc<Rule>,
    peer: SocketAddr,
    local: SocketAddr,
    admission: Admission,
    upgrade: Mutex<Option<Box<dyn Upgrade>>>,
}

impl Connection {
    pub fn new(
        listener: Arc<Listener>,
        rule: Arc<Rule>,
        peer: SocketAddr,
        local: SocketAddr,
        admission: Admission,
    ) -> Self {
        Self { listener, rule, peer, local, admission, upgrade: Mutex::default() }
    }

    /// Lets go of `tracked` once the last response is written.
    pub async fn serve(self, mut tcp: TcpStream, closing: CancellationToken, tracked: TaskTrackerToken) -> Outcome {
        tcp.set_nodelay(true)?;
        #[cfg(target_os = "linux")]
        socket2::SockRef::from(&tcp).set_tcp_user_timeout(Some(PATIENCE))?;
        let outcome = match &self.rule.tls {
            // Boxed, so that plain connections do not carry the room for it.
            Some(tls) => Box::pin(self.serve_tls(tls.clone().into(), &mut tcp, &closing)).await,
            None => self.serve_http(&mut tcp, &closing).await,
        };
        drop(tracked);
        close_gently(tcp).await;
        outcome
    }

    async fn serve_tls(&self, acceptor: TlsAcceptor, tcp: &mut TcpStream, closing: &CancellationToken) -> Outcome {
        self.serve_http(timeout(PATIENCE, acceptor.accept(tcp)).await??, closing).await
    }

    async fn serve_http(&self, stream: impl Duplex, closing: &CancellationToken) -> Outcome {
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_header_size(MAX_HEAD).max_buf_size(MAX_BUFFER);
        let mut connection = http.serve_connection(TokioIo::new(stream), service_fn(|request| self.answer(request)));
        match closing.run_until_cancelled(&mut connection).await {
            Some(outcome) => outcome?,
            None => {
                Pin::new(&mut connection).graceful_shutdown();
                (&mut connection).await?;
            }
        }
        let Some(upgrade) = self.upgrade.lock().take() else { return Ok(()) };
        let parts = connection.into_parts();
        upgrade.run(&mut parts.io.into_inner(), parts.read_buf).await;
        Ok(())
    }

    async fn answer(&self, request: http::Request<Incoming>) -> Result<Response, Infallible> {
        let (head, body) = request.into_parts();
        let (body, peer, local) = (RequestBody::new(body), self.peer, self.local);
        let mut request = Request { head, body, peer, local, upgrade: None };
        let route = {
            let routes = &self.listener.state.read().routes;
            routes.find(&request.head).cloned().ok_or_else(|| Box::new(routes.refuse(&request.head)))
        };
        let (mut response, must_close) = match route {
            _ if self.admission == Admission::Refused => {
                let reason = format!("this address has reached its limit of {MAX_CONNECTIONS} connections");
                (Refusal::try_later(&reason).into(), true)
            }
            Ok(route) if route.rule.security == self.rule.security => (route.answer(&mut request).await, false),
            Ok(_) => (Refusal::new(StatusCode::MISDIRECTED_REQUEST, "the TLS settings have changed").into(), true),
            Err(refusal) => (*refusal, false),
        };
        if request.upgrade.is_some() {
            *self.upgrade.lock() = request.upgrade;
        }
        let headers = response.headers_mut();
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, const { HeaderValue::from_static("nosniff") });
        if must_close || !request.body.is_finished() {
            headers.insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        Ok(response)
    }
}

//! The server's own address: connections, TLS, the editor's files, and what holds for every request.

mod base_map;
mod editor;
mod guard;
mod proxy;

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, anyhow};
use axum::{
    Router,
    extract::{ConnectInfo, DefaultBodyLimit},
    http::{Extensions, HeaderMap, HeaderValue, Request, StatusCode, Version, header},
    middleware::{from_fn, from_fn_with_state},
};
use hyper::{
    body::Incoming,
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use millrace_net::{Admission, ConnectionOutcome, ServerTls, accept_within, close_gently};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    time::timeout,
};
use tokio_rustls::TlsAcceptor;
use tower_http::{
    CompressionLevel,
    compression::{CompressionLayer, Predicate, predicate::SizeAbove},
};
use url::Url;

use self::proxy::Proxy;
pub use self::{base_map::BaseMap, editor::editor_file};
use crate::error::Code;

/// For a handshake, and for a request's head (so also between requests).
const PATIENCE: Duration = Duration::from_secs(30);
const MAX_BODY: usize = 20_000_000;
const MAX_HEAD: usize = 64 << 10;
/// Leaves file descriptors for the flows.
const MAX_CONNECTIONS: usize = 512;

pub struct Listening {
    pub listen: String,
    /// The certificate and its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    /// Where people reach the server, if that is through a reverse proxy.
    pub public_url: Option<Url>,
}

pub struct Front {
    listener: TcpListener,
    address: SocketAddr,
    tls: Option<TlsAcceptor>,
    proxy: Option<Proxy>,
    url: String,
    editor_policy: HeaderValue,
}

impl Front {
    pub async fn bind(listening: Listening, base_map: &BaseMap) -> anyhow::Result<Self> {
        let Listening { listen, tls, public_url } = listening;
        let proxy = public_url.map(Proxy::new).transpose()?;
        let tls = tls.map(|(certificate, key)| ServerTls { certificate, key, client_ca: None }.load()).transpose();
        let tls = tls.map_err(|invalid| anyhow!(invalid.message))?.map(|config| TlsAcceptor::from(Arc::new(config)));
        let listener = TcpListener::bind(&listen).await.with_context(|| format!("cannot listen on {listen}"))?;
        let mut address = listener.local_addr()?;
        if !address.ip().is_loopback() && tls.is_none() && !proxy.as_ref().is_some_and(Proxy::is_https) {
            tracing::warn!(%address, "passwords and data will cross the network unencrypted; use TLS, here or in a proxy");
        }
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = proxy.as_ref().map_or_else(|| format!("{scheme}://{address}/"), Proxy::url);
        Ok(Self { listener, address, tls, proxy, url, editor_policy: guard::editor_policy(base_map)? })
    }

    /// What to open in a browser. It ends in `/`.
    pub fn url(&self) -> String {
        self.url.clone()
    }

    /// Never returns.
    pub async fn serve(self, api: Router) {
        let refusing = refusing_site(self.editor_policy.clone());
        let site = site(api, self.proxy, self.editor_policy);
        let accept = || self.listener.accept();
        accept_within(MAX_CONNECTIONS, self.address, accept, |tcp, peer, admission| {
            let site = if admission == Admission::Served { &site } else { &refusing };
            serve_connection(tcp, peer, self.tls.clone(), site.clone())
        })
        .await;
    }
}

fn refusing_site(editor_policy: HeaderValue) -> Router {
    let refuse = async || {
        let reason = format!("the editor and API have reached their limit of {MAX_CONNECTIONS} connections");
        ([(header::RETRY_AFTER, "1"), (header::CONNECTION, "close")], Code::Unavailable.because(reason))
    };
    Router::new().fallback(refuse).layer(from_fn_with_state(editor_policy, guard::protect))
}

fn site(api: Router, proxy: Option<Proxy>, editor_policy: HeaderValue) -> Router {
    let compression = CompressionLayer::new().quality(CompressionLevel::Fastest);
    let site = api
        .method_not_allowed_fallback(async || {
            (StatusCode::METHOD_NOT_ALLOWED, Code::BadRequest.because("this path does not take that method"))
        })
        .fallback(editor::serve)
        .layer(DefaultBodyLimit::max(MAX_BODY))
        .layer(from_fn(guard::see_changes_through))
        .layer(from_fn_with_state(editor_policy, guard::protect))
        .layer(compression.compress_when(SizeAbove::new(1024).and(is_worth_compressing)));
    match proxy {
        // The path must be rewritten before `site` routes by it.
        Some(proxy) => Router::new().fallback_service(site).layer(from_fn_with_state(Arc::new(proxy), proxy::undo)),
        None => site,
    }
}

/// Not an event stream, which would be held back, nor a FlowFile's content, which may be huge.
fn is_worth_compressing(_: StatusCode, _: Version, headers: &HeaderMap, _: &Extensions) -> bool {
    const TYPES: [&str; 5] = ["application/json", "text/html", "text/css", "text/javascript", "image/svg+xml"];
    let media_type = headers.get(header::CONTENT_TYPE).map(|value| value.as_bytes()).unwrap_or_default();
    TYPES.iter().any(|kind| media_type.starts_with(kind.as_bytes()))
}

async fn serve_connection(
    mut tcp: TcpStream,
    peer: SocketAddr,
    tls: Option<TlsAcceptor>,
    site: Router,
) -> ConnectionOutcome {
    tcp.set_nodelay(true)?;
    match tls {
        Some(tls) => serve_http(timeout(PATIENCE, tls.accept(&mut tcp)).await??, peer, site).await?,
        None => serve_http(&mut tcp, peer, site).await?,
    }
    close_gently(tcp).await;
    Ok(())
}

async fn serve_http(stream: impl AsyncRead + AsyncWrite + Unpin, peer: SocketAddr, site: Router) -> ConnectionOutcome {
    let site = TowerToHyperService::new(site);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        site.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(PATIENCE).max_header_size(MAX_HEAD);
    Ok(http.serve_connection(TokioIo::new(stream), service).await?)
}

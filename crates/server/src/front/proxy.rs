//! Working behind a reverse proxy, which may or may not strip the path prefix.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use anyhow::ensure;
use axum::{
    extract::{ConnectInfo, Request, State},
    http::HeaderMap,
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use url::{Position, Url};

pub struct Proxy(Url);

impl Proxy {
    pub fn new(public_url: Url) -> anyhow::Result<Self> {
        let is_plain = public_url[Position::AfterPath..].is_empty() && !public_url.authority().contains('@');
        ensure!(
            matches!(public_url.scheme(), "http" | "https") && is_plain,
            "the public URL must be like https://example.com/millrace/, with no user, query or fragment"
        );
        let proxy = Self(public_url);
        ensure!(
            !["/api", "/assets"].contains(&proxy.prefix()),
            "the public URL's path cannot be {}, which the server uses itself",
            proxy.prefix()
        );
        Ok(proxy)
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn url(&self) -> String {
        format!("{}/", self.0.as_str().trim_end_matches('/'))
    }

    fn prefix(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }
}

/// Gives a request the path and the client's address that it would have had with no proxy.
pub async fn undo(State(proxy): State<Arc<Proxy>>, mut request: Request, next: Next) -> Response {
    if request.uri().path() == proxy.prefix() {
        // The editor's URLs are relative, so they need the slash.
        return Redirect::temporary(&format!("{}/", proxy.prefix())).into_response();
    }
    let rest = request.uri().path_and_query().and_then(|target| target.as_str().strip_prefix(proxy.prefix()));
    if let Some(uri) = rest.filter(|rest| rest.starts_with('/')).and_then(|rest| rest.parse().ok()) {
        *request.uri_mut() = uri;
    }
    if let Some(client) = forwarded_for(request.headers())
        && let Some(ConnectInfo(peer)) = request.extensions_mut().get_mut::<ConnectInfo<SocketAddr>>()
        && could_be_the_proxy(peer.ip())
    {
        peer.set_ip(client);
    }
    next.run(request).await
}

/// Only the last address is the proxy's word. The client may have written the others.
fn forwarded_for(headers: &HeaderMap) -> Option<IpAddr> {
    headers.get_all("x-forwarded-for").iter().next_back()?.to_str().ok()?.rsplit(',').next()?.trim().parse().ok()
}

fn could_be_the_proxy(peer: IpAddr) -> bool {
    match peer.to_canonical() {
        IpAddr::V4(peer) => peer.is_loopback() || peer.is_private(),
        IpAddr::V6(peer) => peer.is_loopback() || peer.is_unique_local(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn public_urls() {
        for (given, expected) in [
            ("https://example.com", Some("https://example.com/")),
            ("https://example.com/a/b", Some("https://example.com/a/b/")),
            ("http://example.com:81/a/", Some("http://example.com:81/a/")),
            ("example.com:8080/a", None),
            ("https://ada:secret@example.com/", None),
            ("https://example.com/?a", None),
            ("https://example.com/#/flows", None),
            ("https://example.com/api/", None),
        ] {
            assert_eq!(
                Proxy::new(given.parse().unwrap()).ok().map(|proxy| proxy.url()).as_deref(),
                expected,
                "{given}"
            );
        }
    }
}

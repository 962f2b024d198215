//! An HTTP server whose replies last: the start of a WebSocket, or a stream of events.

use std::io;

use futures::TryStreamExt;
use http::{HeaderMap, HeaderName, HeaderValue};
use millrace_net::ClientTls;
use millrace_sdk::prelude::*;
use reqwest::{Client, ClientBuilder, RequestBuilder, Response, redirect};
use tokio::io::AsyncRead;
use tokio_util::io::StreamReader;
use url::{Host, Url};

const CONNECT: Duration = Duration::from_secs(10);
const MOST_REDIRECTS: usize = 5;

pub struct Remote {
    pub url: Url,
    pub client: Client,
    /// The host and port, for messages. The rest of a URL may be secret.
    pub name: String,
}

impl Remote {
    /// `scheme` is the plain one, such as `ws`; with an `s` it is encrypted. Errors are of `field`.
    pub fn new(
        (field, url): (&str, &str),
        scheme: &str,
        tls: &ClientTls,
        build: &mut Build,
        adjust: impl FnOnce(ClientBuilder) -> ClientBuilder,
    ) -> Result<Self, Invalid> {
        let wrong_scheme = || Invalid::new(field, format!("the URL must start with `{scheme}://` or `{scheme}s://`"));
        let (given, rest) = url.trim().split_once("://").ok_or_else(wrong_scheme)?;
        let given = given.to_ascii_lowercase();
        let secure = given.strip_prefix(scheme).filter(|end| ["", "s"].contains(end)).ok_or_else(wrong_scheme)?;
        let url = Url::parse(&format!("http{secure}://{rest}"))
            .map_err(|error| Invalid::new(field, format!("the URL is not valid: {error}")))?;

        // Credentials must not follow a redirect to another server.
        let origin = url.origin();
        let redirects = redirect::Policy::custom(move |attempt| {
            let is_safe = attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS;
            if is_safe { attempt.follow() } else { attempt.stop() }
        });
        let builder = Client::builder()
            .tls_backend_preconfigured(tls.build(build)?)
            .user_agent(concat!("millrace/", env!("CARGO_PKG_VERSION")))
            .http1_only()
            .redirect(redirects)
            .referer(false)
            .connect_timeout(CONNECT);
        let is_local = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            name => name == Some(Host::Domain("localhost")),
        };
        let client = adjust(if is_local { builder.no_proxy() } else { builder }).build();
        let name =
            format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        Ok(Self { client: client.map_err(|error| Invalid::new("tls", root_cause(error)))?, url, name })
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Fault> {
        let unreachable = |error| Fault::unavailable(format!("cannot reach {}: {}", self.name, root_cause(error)));
        request.send().await.map_err(unreachable)
    }

    pub fn refused(&self, response: &Response) -> Fault {
        Fault::unavailable(format!("{} answered {}", self.name, response.status()))
    }

    pub fn lost(&self, cause: impl std::fmt::Display) -> Fault {
        Fault::unavailable(format!("lost the connection to {}: {cause}", self.name))
    }
}

pub fn body(response: Response) -> impl AsyncRead {
    StreamReader::new(response.bytes_stream().map_err(|error| io::Error::other(root_cause(error))))
}

pub fn root_cause(error: reqwest::Error) -> String {
    first_cause(&error.without_url())
}

/// From the settings `headers` and `token`.
pub fn headers(given: &IndexMap<String, String>, token: Option<&Secret>) -> Result<HeaderMap, Invalid> {
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        let field = format!("headers.{name}");
        let name = HeaderName::try_from(name).map_err(|_| Invalid::new(&field, "this is not a header's name"))?;
        headers.append(name, header_value(&field, value)?);
    }
    if let Some(token) = token {
        headers.insert(http::header::AUTHORIZATION, bearer("token", token)?);
    }
    Ok(headers)
}

pub fn bearer(field: &str, token: &Secret) -> Result<HeaderValue, Invalid> {
    header_value(field, &format!("Bearer {}", token.expose().trim()))
}

fn header_value(field: &str, text: &str) -> Result<HeaderValue, Invalid> {
    let unfit = |_| Invalid::new(field, "a header cannot hold a line break or control character");
    let mut value = HeaderValue::from_bytes(text.as_bytes()).map_err(unfit)?;
    value.set_sensitive(true);
    Ok(value)
}

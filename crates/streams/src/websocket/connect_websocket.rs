use http::{HeaderMap, StatusCode, header};
use millrace_net::ClientTls;
use millrace_sdk::prelude::*;
use reqwest::Upgraded;
use tokio::time::timeout;
use tokio_tungstenite::tungstenite::{
    handshake::{client::generate_key, derive_accept_key},
    protocol::Role,
};

use super::{WRITES, conversation::Terms, sessions::Sessions};
use crate::{
    defaults,
    outlet::{Outlet, reconnecting},
    remote::{self, Remote, root_cause},
};

/// Connects to a WebSocket server, and takes in each message that it sends. It connects again whenever the connection
/// ends, and `PutWebSocket` can send over it.
///
/// WebSocket acknowledges nothing, so what is on its way during an outage or a crash is lost.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConnectWebSocket {
    /// The server's address, such as `wss://example.org/feed`.
    url: String,
    /// Text messages to send first on each new connection, such as a subscription.
    #[serde(default)]
    on_connect: Vec<String>,
    /// Headers to send, such as `Origin` or `Sec-WebSocket-Protocol`.
    #[serde(default)]
    headers: IndexMap<String, String>,
    /// A bearer token.
    token: Option<Secret>,
    /// What `PutWebSocket`'s `broadcast` calls this connection. By default it is the processor's name.
    endpoint: Option<String>,
    /// Adds the relationship `connected`, which gets an empty FlowFile for each new connection.
    #[serde(default)]
    announce: bool,
    /// The time between pings. It connects again if nothing has come for twice as long.
    #[serde(default = "defaults::half_a_minute")]
    ping: Span,
    /// A private certificate authority, or a client certificate.
    #[serde(default)]
    tls: ClientTls,
    /// A larger message is lost, with a warning, and the connection is made again.
    #[serde(default = "defaults::large_message")]
    max_message: ByteSize,
    /// Reads this many messages and stops, for trying a flow on a sample.
    limit: Option<u64>,
}

routes! {
    /// Each message, text or binary.
    Success = "success",
}

const HANDSHAKE: Duration = Duration::from_secs(15);

struct Client {
    remote: Remote,
    headers: HeaderMap,
    terms: Terms,
    quota: Quota,
}

impl Definition for ConnectWebSocket {
    const INFO: Info = Info::new("ConnectWebSocket", ROUTES)
        .listed(Category::Messaging, "ws wss client subscribe feed stream live")
        .source()
        .writes(&WRITES)
        .examples(&[rejected("another protocol", "url: 'https://example.org/feed'", "must start with `ws://`")]);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        let terms = Terms {
            sessions: Sessions::of_flow(build),
            endpoint: self.endpoint.as_deref().unwrap_or(build.name).into(),
            on_connect: self.on_connect,
            ping: self.ping,
            max_message: self.max_message,
            max_backlog: defaults::large_message(),
            connected: self.announce.then(|| build.add_route("connected")),
        };
        Ok(Processor::source(Client {
            remote: Remote::new(("url", &self.url), "ws", &self.tls, build, |client| client)?,
            headers: remote::headers(&self.headers, self.token.as_ref())?,
            terms: terms.checked()?,
            quota: Quota::new(self.limit),
        }))
    }
}

impl Source for Client {
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move {
            let outlet = Outlet::new(intake, &self.quota);
            reconnecting(&outlet, || self.converse(&outlet)).await
        })
    }
}

impl Client {
    async fn converse(&self, outlet: &Outlet) -> Result<(), Fault> {
        let Some(connected) = outlet.done.run_until_cancelled(timeout(HANDSHAKE, self.connect())).await else {
            return Ok(());
        };
        let stream = connected.map_err(|_| self.remote.lost("the handshake took too long"))??;
        let socket = self.terms.open(stream, Bytes::new(), Role::Client).await;
        Err(match self.terms.converse(socket, &self.remote.name, outlet).await {
            _ if outlet.done.is_cancelled() => return Ok(()),
            Ok(Some(said)) => self.remote.lost(format!("the server closed it with {} {}", said.code, said.reason)),
            Ok(None) => self.remote.lost("the server closed it"),
            Err(fault) => self.remote.lost(fault),
        })
    }

    async fn connect(&self) -> Result<Upgraded, Fault> {
        let key = generate_key();
        let request = (self.remote.client.get(self.remote.url.clone()))
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, &key);
        let response = self.remote.send(request.headers(self.headers.clone())).await?;
        let proof = response.headers().get(header::SEC_WEBSOCKET_ACCEPT);
        let is_proved = proof.is_some_and(|proof| *proof == derive_accept_key(key.as_bytes()));
        if response.status() != StatusCode::SWITCHING_PROTOCOLS || !is_proved {
            return Err(Fault::unavailable(format!("{}, and opened no WebSocket", self.remote.refused(&response))));
        }
        response.upgrade().await.map_err(|error| self.remote.lost(root_cause(error)))
    }
}

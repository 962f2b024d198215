use std::net::SocketAddr;

use http::{StatusCode, header, request::Parts};
use millrace_net::{
    Cors, Duplex, Endpoint, EndpointSettings, Handler, Refusal, Request, Response, ServerTls, Upgrade, content_response,
};
use millrace_sdk::prelude::*;
use subtle::ConstantTimeEq;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout,
};
use tokio_tungstenite::tungstenite::{handshake::server::create_response_with_body, protocol::Role};

use super::{WRITES, conversation::Terms, sessions::Sessions};
use crate::{defaults, outlet::Outlet};

/// Accepts WebSocket connections, and takes in each message that they send. `PutWebSocket` can reply or broadcast.
///
/// WebSocket acknowledges nothing, so what is on its way during an outage or a crash is lost.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListenWebSocket {
    /// The address and port, such as `127.0.0.1:8081`, or `0.0.0.0:8081` to let other machines in. HTTP processors
    /// may share it.
    listen: String,
    /// The path, such as `/live`.
    #[serde(default = "root")]
    path: String,
    /// Origins whose pages may connect, such as `https://example.org`, or `*` for all. Other pages get 403, even
    /// those of this server. Programs name no origin, and are let in.
    #[serde(default)]
    origins: Vec<String>,
    /// Clients get 401 without this, as a bearer token or in the query as `access_token`.
    token: Option<Secret>,
    /// Serves `wss`. Processors that share an address must agree on it.
    tls: Option<ServerTls>,
    /// Text messages to send first to each new client.
    #[serde(default)]
    on_connect: Vec<String>,
    /// What `PutWebSocket`'s `broadcast` calls these clients. By default it is the processor's name.
    endpoint: Option<String>,
    /// Adds the relationship `connected`, which gets an empty FlowFile for each new client.
    #[serde(default)]
    announce: bool,
    /// Further clients get 503. One address takes 4,096 connections of all kinds.
    #[serde(default = "defaults::connections")]
    max_connections: usize,
    /// A client that sends a larger message is disconnected, with the code 1009.
    #[serde(default = "defaults::small_message")]
    max_message: ByteSize,
    /// A client is disconnected once this much waits to be sent to it.
    #[serde(default = "default_backlog")]
    max_backlog: ByteSize,
    /// The time between pings. A client is disconnected if nothing has come from it for twice as long.
    #[serde(default = "defaults::half_a_minute")]
    ping: Span,
    /// Reads this many messages and stops, for trying a flow on a sample.
    limit: Option<u64>,
}

fn root() -> String {
    "/".into()
}

fn default_backlog() -> ByteSize {
    ByteSize(8_000_000)
}

routes! {
    /// Each message, text or binary.
    Success = "success",
}

/// How long a source that has stopped waits for its connections to close.
const CLOSING: Duration = Duration::from_secs(2);

struct Server {
    endpoint: Endpoint,
    origins: Option<Cors>,
    token: Option<Secret>,
    places: Arc<Semaphore>,
    max_connections: u32,
    terms: Terms,
    quota: Quota,
}

impl Definition for ListenWebSocket {
    const INFO: Info = Info::new("ListenWebSocket", ROUTES)
        .listed(Category::Messaging, "ws wss server accept browser push live")
        .source()
        .writes(&WRITES)
        .examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        if self.token.as_ref().is_some_and(|token| token.expose().trim().is_empty()) {
            return Err(Invalid::new("token", "the token is empty; leave the setting out to let everyone in"));
        }
        if !(1..=4000).contains(&self.max_connections) {
            return Err(Invalid::new("max_connections", "must be from 1 to 4,000"));
        }
        let terms = Terms {
            sessions: Sessions::of_flow(build),
            endpoint: self.endpoint.as_deref().unwrap_or(build.name).into(),
            on_connect: self.on_connect,
            ping: self.ping,
            max_message: self.max_message,
            max_backlog: self.max_backlog,
            connected: self.announce.then(|| build.add_route("connected")),
        };
        let (listen, path, methods) = (&self.listen, &self.path, &["GET".into()]);
        Ok(Processor::source(Server {
            endpoint: Endpoint::new(
                build,
                EndpointSettings { listen, path, methods, cors: &[], tls: self.tls.as_ref() },
            )?,
            origins: Cors::new(&self.origins).map_err(|error| Invalid::new("origins", error))?,
            token: self.token,
            places: Arc::new(Semaphore::new(self.max_connections)),
            max_connections: self.max_connections as u32,
            terms: terms.checked()?,
            quota: Quota::new(self.limit),
        }))
    }
}

impl Source for Server {
    fn about_to_run(&self) {
        self.endpoint.announce();
    }

    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move {
            let outlet = Arc::new(Outlet::new(intake, &self.quota));
            let _listening = self.terms.sessions.listen(self.terms.endpoint.clone());
            self.endpoint.serve(Door { server: self.clone(), outlet: outlet.clone() }, &outlet.done).await?;
            _ = timeout(CLOSING, self.places.acquire_many(self.max_connections)).await;
            Ok(())
        })
    }

    fn affinity(&self) -> Affinity {
        Affinity::Listener
    }
}

impl Server {
    /// A browser lets any page open a WebSocket to anywhere, so the server must check the origin itself.
    fn admit(&self, head: &Parts) -> Result<(), Refusal> {
        let is_allowed = self.origins.as_ref().is_some_and(|origins| origins.allows(&head.headers));
        if head.headers.contains_key(header::ORIGIN) && !is_allowed {
            return Err(Refusal::new(StatusCode::FORBIDDEN, "this origin is not among `origins`"));
        }
        let Some(token) = &self.token else { return Ok(()) };
        let is_right = |shown: &str| bool::from(shown.trim().as_bytes().ct_eq(token.expose().trim().as_bytes()));
        let in_header = head.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let mut in_query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
        let is_known = in_header
            .is_some_and(|(scheme, shown)| scheme.eq_ignore_ascii_case("Bearer") && is_right(shown))
            || in_query.any(|(name, shown)| name == "access_token" && is_right(&shown));
        if is_known { Ok(()) } else { Err(Refusal::new(StatusCode::UNAUTHORIZED, "this needs a valid token")) }
    }
}

#[derive(Clone)]
struct Door {
    server: Arc<Server>,
    outlet: Arc<Outlet>,
}

impl Handler for Door {
    fn handle<'a>(&'a self, request: &'a mut Request) -> BoxFuture<'a, Result<Response, Refusal>> {
        Box::pin(async move {
            self.server.admit(&request.head)?;
            let response =
                create_response_with_body(&http::Request::from_parts(request.head.clone(), ()), Content::default)
                    .map_err(|error| {
                        Refusal::new(StatusCode::BAD_REQUEST, format!("this path takes WebSockets: {error}"))
                    })?;
            let place = self.server.places.clone().try_acquire_owned();
            let _place = place.map_err(|_| Refusal::try_later("there are too many connections"))?;
            request.upgrade = Some(Box::new(Guest { door: self.clone(), peer: request.peer, _place }));
            Ok(content_response(response))
        })
    }
}

struct Guest {
    door: Door,
    peer: SocketAddr,
    _place: OwnedSemaphorePermit,
}

impl Upgrade for Guest {
    fn run(self: Box<Self>, stream: &mut dyn Duplex, unread: Bytes) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            let Door { server, outlet } = &self.door;
            let socket = server.terms.open(stream, unread, Role::Server).await;
            if let Err(fault) = server.terms.converse(socket, &self.peer.to_string(), outlet).await {
                outlet.intake.warn(&format!("lost a connection from {}: {fault}", self.peer.ip()));
            }
            drop(self);
        })
    }
}

const EXAMPLES: &[Example] = &[
    rejected("an empty token", "{listen: '127.0.0.1:8081', token: ''}", "the token is empty"),
    rejected(
        "a page in place of an origin",
        "{listen: '127.0.0.1:8081', origins: ['https://example.org/map']}",
        "is not an origin",
    ),
];

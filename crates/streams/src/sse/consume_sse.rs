use std::future::ready;

use futures::StreamExt;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use millrace_net::ClientTls;
use millrace_sdk::prelude::*;
use tokio::{sync::Mutex, time::sleep};
use url::Url;

use super::events::{self, Events};
use crate::{
    defaults,
    frames::{Frames, Framing},
    outlet::{Outlet, Position, reconnecting},
    remote::{self, Remote},
};

/// Takes in server-sent events, one FlowFile each. The last event's id is stored with the events, and after an outage
/// or a crash the server is asked to go on from there.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConsumeSse {
    /// The stream's address.
    url: String,
    /// Headers to send.
    #[serde(default)]
    headers: IndexMap<String, String>,
    /// A bearer token.
    token: Option<Secret>,
    /// The id to go on from, until one is stored.
    from: Option<String>,
    /// Connects again if nothing, not even a comment, has come for this long.
    #[serde(default = "five_minutes")]
    idle_timeout: Span,
    /// A private certificate authority, or a client certificate.
    #[serde(default)]
    tls: ClientTls,
    /// Of an event with more data, this much goes to `failure` and the rest is skipped.
    #[serde(default = "defaults::large_message")]
    max_message: ByteSize,
    /// Reads this many events and stops, for trying a flow on a sample.
    limit: Option<u64>,
}

fn five_minutes() -> Span {
    Span::seconds(300)
}

routes! {
    /// Each event's data.
    Success = "success",
}

const MEDIA_TYPE: &str = "text/event-stream";
const USUAL_RETRY: Duration = Duration::from_secs(1);
const SHORTEST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(3600);

struct Consumer {
    remote: Remote,
    headers: HeaderMap,
    key: String,
    settings: ConsumeSse,
    quota: Quota,
    /// Holds the wait that the server asked for. A replacement waits here until the last id is final.
    turn: Arc<Mutex<Option<Duration>>>,
}

impl Definition for ConsumeSse {
    const INFO: Info = Info::new("ConsumeSSE", ROUTES)
        .listed(Category::Http, "server-sent events eventsource stream subscribe feed")
        .source()
        .writes(&[events::ID, events::EVENT])
        .examples(&[rejected("another protocol", "url: 'wss://example.org/events'", "must start with `http://`")]);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        let silence = self.idle_timeout.0;
        let remote = Remote::new(("url", &self.url), "http", &self.tls, build, |client| client.read_timeout(silence))?;
        let mut headers = remote::headers(&self.headers, self.token.as_ref())?;
        headers.entry(header::ACCEPT).or_insert(HeaderValue::from_static(MEDIA_TYPE));
        headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-cache"));
        let turn = build.shared.get_or_make(&format!("ConsumeSSE {}/{}", build.flow, build.name), Mutex::default);
        let (key, quota) = (stream_key(&remote.url), Quota::new(self.limit));
        Ok(Processor::source(Consumer { remote, headers, key, settings: self, quota, turn }))
    }
}

/// An id means nothing to another stream, but a new credential makes no new stream. Any part of a URL may be secret.
fn stream_key(url: &Url) -> String {
    let query: Vec<_> = url.query_pairs().filter(|(name, _)| !names_a_credential(name)).collect();
    let parts = serde_json::json!([url.origin().ascii_serialization(), url.path(), query]);
    format!("{:08x}", crc32fast::hash(parts.to_string().as_bytes()))
}

impl Source for Consumer {
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move {
            let mut outlet = Outlet::new(intake, &self.quota);
            outlet.position = Some(Position { key: self.key.clone(), attribute: events::ID });
            reconnecting(&outlet, || self.read(&outlet)).await
        })
    }
}

impl Consumer {
    async fn read(&self, outlet: &Outlet) -> Result<(), Fault> {
        let Some(mut retry) = outlet.done.run_until_cancelled(self.turn.lock()).await else { return Ok(()) };
        let stored = outlet.intake.get(&self.key)?.map(|id| String::from_utf8_lossy(&id).into_owned());
        let id = stored.or_else(|| self.settings.from.clone()).unwrap_or_default();
        let mut request = self.remote.client.get(self.remote.url.clone()).headers(self.headers.clone());
        match HeaderValue::from_bytes(id.as_bytes()) {
            Ok(id) if id.is_empty() => {}
            Ok(id) => request = request.header("Last-Event-ID", id),
            Err(_) => outlet.intake.warn("cannot resume, since the last event's id holds a control character"),
        }
        let Some(response) = outlet.done.run_until_cancelled(self.remote.send(request)).await.transpose()? else {
            return Ok(());
        };
        let media_type = response.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        match response.status() {
            StatusCode::OK if media_type.is_some_and(|given| given.to_lowercase().starts_with(MEDIA_TYPE)) => {}
            StatusCode::OK => return Err(Fault::unavailable(format!("{} sent no {MEDIA_TYPE}", self.remote.name))),
            StatusCode::NO_CONTENT => {
                outlet.intake.warn("the server answered 204, which ends the stream until this processor restarts");
                outlet.done.cancel();
                return Ok(());
            }
            _ => return Err(self.remote.refused(&response)),
        }

        let mut events = Events::after(&id, self.settings.max_message);
        let arrivals = Frames::of(remote::body(response), Framing::AnyLines, events.line_limit())
            .filter_map(|line| ready(line.map(|line| events.take(line)).map_err(Fault::from).transpose()));
        let poured = outlet.pour(arrivals, None).await;
        *retry = events.retry.or(*retry);
        poured.map_err(|fault| self.remote.lost(fault))?;
        let wait = retry.unwrap_or(USUAL_RETRY).clamp(SHORTEST_RETRY, LONGEST_RETRY);
        outlet.done.run_until_cancelled(sleep(wait)).await;
        Ok(())
    }
}

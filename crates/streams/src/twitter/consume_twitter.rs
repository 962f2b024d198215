use futures::StreamExt;
use http::Method;
use millrace_net::ClientTls;
use millrace_sdk::prelude::*;
use serde_json::Value;
use tokio::{
    sync::Mutex,
    time::{Instant, sleep},
};

use super::{
    ID,
    api::{self, Api, Caller},
    backoff::Backoff,
    refusal::{Refusal, explain},
    rules,
};
use crate::{
    defaults,
    frames::{Frame, Frames, Framing},
    outlet::{Arrival, Outlet},
    remote,
};

/// Takes in the posts of X's filtered stream, one FlowFile each, as X sent them.
///
/// The stream has the posts that match any of the app's rules, whoever made those. It acknowledges nothing, so posts
/// that are made during an outage are lost.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConsumeTwitter {
    /// The app's bearer token.
    bearer_token: Secret,
    /// Rules by name, such as `delays: from:IrishRail delay`. It adds these, and deletes only rules that it added.
    #[serde(default)]
    rules: IndexMap<String, String>,
    /// The stream's parameters, such as `tweet.fields: created_at,geo`, `expansions` or `backfill_minutes`.
    #[serde(default)]
    query: IndexMap<String, String>,
    /// Where X's API is.
    #[serde(default = "api::default_url")]
    api_url: String,
    /// A private certificate authority, or a client certificate.
    #[serde(default)]
    tls: ClientTls,
    /// Of a larger post, this much goes to `failure` and the rest is skipped.
    #[serde(default = "defaults::large_message")]
    max_message: ByteSize,
    /// Reads this many posts and stops, for trying a flow on a sample.
    limit: Option<u64>,
}

routes! {
    /// Each post, as a JSON object with `data` and `matching_rules`.
    Success = "success",
}

const RULES: &str = "twitter.rules";
/// After a connection that lasted this long, waits start again from the shortest.
const HEALTHY: Duration = Duration::from_secs(30);

struct Consumer {
    api: Api,
    settings: ConsumeTwitter,
    quota: Quota,
    /// An app may have only one connection, so a replacement waits here for its predecessor.
    turn: Arc<Mutex<()>>,
}

#[derive(Deserialize)]
struct Line {
    data: Post,
    #[serde(default)]
    matching_rules: Vec<Matched>,
}

#[derive(Deserialize)]
struct Post {
    id: Text,
}

#[derive(Deserialize)]
struct Matched {
    tag: Option<String>,
}

impl Definition for ConsumeTwitter {
    const INFO: Info = Info::new("ConsumeTwitter", ROUTES)
        .listed(Category::Messaging, "x tweets posts social filtered stream")
        .source()
        .writes(&[ID, RULES, attr::MIME_TYPE])
        .experimental();

    fn build(mut self, build: &mut Build) -> Result<Processor, Invalid> {
        let app = Caller::App(remote::bearer("bearer_token", &self.bearer_token)?);
        let api = Api::new(&self.api_url, &self.tls, app, build)?;
        self.rules.values_mut().for_each(|rule| *rule = rule.trim().into());
        let turn = build.shared.get_or_make(&format!("ConsumeTwitter {}/{}", build.flow, build.name), Mutex::default);
        Ok(Processor::source(Consumer { api, quota: Quota::new(self.limit), settings: self, turn }))
    }
}

impl Source for Consumer {
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move {
            let _turn = self.turn.lock().await;
            let outlet = Outlet::new(intake, &self.quota);
            let (mut backoff, mut has_rules) = (Backoff::default(), false);
            while !outlet.done.is_cancelled() {
                let start = Instant::now();
                let Err(refusal) = self.read(&outlet, &mut has_rules).await else { break };
                if refusal.status.is_none() && start.elapsed() > HEALTHY {
                    backoff = Backoff::default();
                }
                let wait = backoff.after(&refusal);
                outlet.intake.warn(&refusal.cause);
                outlet.done.run_until_cancelled(sleep(wait)).await;
            }
            Ok(())
        })
    }
}

impl Consumer {
    async fn read(&self, outlet: &Outlet, has_rules: &mut bool) -> Result<(), Refusal> {
        let (Self { api, settings, .. }, mark) = (self, format!("millrace:{}:", outlet.intake.identity()));
        let open = async {
            if !*has_rules {
                rules::settle(api, &mark, &settings.rules).await?;
                *has_rules = true;
            }
            let query: Vec<_> = settings.query.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
            api.open(api.request(Method::GET, "tweets/search/stream", &query)).await
        };
        let Some(response) = outlet.done.run_until_cancelled(open).await.transpose()? else { return Ok(()) };
        let arrivals = Frames::of(remote::body(response), Framing::Lines, settings.max_message).map(|frame| {
            Ok(match frame? {
                Frame::Whole(line) => arrival(line, &mark, &*outlet.intake),
                damaged => damaged.arrival(settings.max_message, FlowFile::new),
            })
        });
        outlet.pour(arrivals, None).await.map_err(|fault| api.remote.lost(fault))?;
        if outlet.done.is_cancelled() { Ok(()) } else { Err(api.remote.lost("X closed it").into()) }
    }
}

fn arrival(line: Bytes, mark: &str, intake: &dyn Intake) -> Arrival {
    if line.trim_ascii().is_empty() {
        return Arrival::KeepAlive;
    }
    match serde_json::from_slice(&line) {
        Ok(Line { data, matching_rules }) => {
            let tags = matching_rules.iter().filter_map(|rule| rule.tag.as_deref());
            let names = Value::from_iter(tags.map(|tag| tag.strip_prefix(mark).unwrap_or(tag))).to_string();
            let post = FlowFile::new(line).with(ID, data.id).with(RULES, names);
            Arrival::Message(post.with(attr::MIME_TYPE, "application/json"))
        }
        Err(error) => match serde_json::from_slice(&line).map(|notice| explain(&notice)) {
            Ok(notice) if !notice.is_empty() => {
                intake.warn(&format!("X reports: {notice}"));
                Arrival::KeepAlive
            }
            _ => Arrival::failure(FlowFile::new(line), format!("this line of the stream is not a post: {error}")),
        },
    }
}

use std::collections::HashSet;

use aws_sdk_kinesis::{Client, types::Shard};
use jiff::tz::TimeZone;
use millrace_sdk::prelude::*;
use tokio::{
    sync::{Mutex, Semaphore},
    task::JoinSet,
    time::sleep,
};

use super::shard::{self, Position, Stream};
use crate::{
    aws::{Aws, Lazy, errors},
    settings,
};

/// A reply may have 10 MiB, so this bounds the memory whatever the number of shards.
const MOST_FETCHES: usize = 8;
/// A shard's end is the usual sign of new ones, but they may be listed a moment later.
const LISTING_INTERVAL: Duration = Duration::from_secs(30);

/// Reads every shard of an Amazon Kinesis stream, one FlowFile for each record, and a shard's parents before it.
/// Positions are saved together with the data, so a restart repeats nothing that was on disk, and DynamoDB is not used.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConsumeKinesisStream {
    /// The `AWS` service, if the flow has more than one. With none, AWS's default chain is used.
    service: Option<String>,
    /// The stream's name or ARN.
    stream: String,
    /// Where to start the first time: `earliest` (the default), `latest`, or a time such as `2025-10-14T07:00:00Z`.
    from: Option<String>,
    /// How long to wait before asking a shard again once it has no more. At least 200 ms.
    #[serde(default = "settings::one_second")]
    poll_interval: Span,
    /// Unpacks the records that the Kinesis Producer Library aggregated.
    #[serde(default = "settings::yes")]
    deaggregate: bool,
    /// Reads this many records and stops, for trying a flow on a sample. The count begins again at each start.
    limit: Option<u64>,
}

routes! {
    /// Each record.
    Success = "success",
}

enum Start {
    Earliest,
    Latest,
    At(Millis),
}

pub struct Consumer {
    client: Lazy<Client>,
    stream: String,
    start: Start,
    pub poll_interval: Duration,
    pub deaggregate: bool,
    pub quota: Quota,
    pub fetches: Semaphore,
    /// A replacement waits here, so that it finds the last positions.
    turn: Arc<Mutex<()>>,
}

impl Definition for ConsumeKinesisStream {
    const INFO: Info = Info::new("ConsumeKinesisStream", ROUTES)
        .listed(Category::Cloud, "aws amazon shard read subscribe kpl")
        .may_use(Aws::NAME)
        .source()
        .experimental()
        .writes(shard::WRITES)
        .examples(&[rejected(
            "a start that is no time",
            "{stream: fixes, from: yesterday}",
            "`earliest`, `latest` or",
        )]);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        if self.poll_interval.0 < shard::SHORTEST_INTERVAL {
            return Err(Invalid::new("poll_interval", "must be at least 200ms, as a shard allows 5 reads a second"));
        }
        let unknown = |_| Invalid::new("from", "must be `earliest`, `latest` or a time such as `2025-10-14T07:00:00Z`");
        let start = match self.from.as_deref() {
            None | Some("earliest") => Start::Earliest,
            Some("latest") => Start::Latest,
            Some(time) => Start::At(read_time(time, &TimeZone::UTC).map_err(unknown)?),
        };
        Ok(Processor::source(Consumer {
            client: Lazy::new(build, self.service.as_deref(), Client::new)?,
            stream: self.stream,
            start,
            poll_interval: self.poll_interval.0,
            deaggregate: self.deaggregate,
            quota: Quota::new(self.limit),
            fetches: Semaphore::new(MOST_FETCHES),
            turn: build.shared.get_or_make(&format!("Kinesis {}/{}", build.flow, build.name), Default::default),
        }))
    }
}

impl Source for Consumer {
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move {
            let (_turn, mut readers) = (self.turn.lock().await, JoinSet::new());
            let outcome = intake.stopping().run_until_cancelled(self.read(&intake, &mut readers)).await;
            readers.shutdown().await;
            outcome.unwrap_or(Ok(()))
        })
    }
}

impl Consumer {
    async fn read(
        self: &Arc<Self>,
        intake: &Arc<dyn Intake>,
        readers: &mut JoinSet<Result<(), Fault>>,
    ) -> Result<(), Fault> {
        let (stream, mut started) = (Arc::new(self.open(intake).await?), HashSet::new());
        while self.quota.left() > 0 {
            let (shards, mut unfinished) = (self.shards(&stream.client).await?, HashSet::new());
            for shard in &shards {
                if stream.position(&shard.shard_id)? != Some(Position::End) {
                    unfinished.insert(&shard.shard_id);
                }
            }
            for shard in shards.iter().filter(|shard| unfinished.contains(&shard.shard_id)) {
                let mut parents = shard.parent_shard_id.iter().chain(&shard.adjacent_parent_shard_id);
                if !parents.any(|parent| unfinished.contains(parent)) && started.insert(shard.shard_id.clone()) {
                    readers.spawn(stream.clone().read(shard.shard_id.clone()));
                }
            }
            tokio::select! {
                Some(ended) = readers.join_next() => ended.map_err(Fault::unavailable)??,
                () = sleep(LISTING_INTERVAL) => {}
            }
        }
        // Another reader may have taken the last of the limit, and not yet emitted it.
        while let Some(ended) = readers.join_next().await {
            ended.map_err(Fault::unavailable)??;
        }
        std::future::pending().await
    }

    async fn open(self: &Arc<Self>, intake: &Arc<dyn Intake>) -> Result<Stream, Fault> {
        let (client, (name, arn)) = (self.client.get().await?, super::name_or_arn(&self.stream));
        let reply = client.describe_stream_summary().set_stream_name(name).set_stream_arn(arn).send().await;
        let summary = reply.map_err(errors::passing)?.stream_description_summary;
        let summary = summary.ok_or_else(|| Fault::unavailable("Kinesis did not describe the stream"))?;
        // A stream that is made again has the same shard ids, and other records.
        let scope = format!("{} {}", summary.stream_arn, summary.stream_creation_timestamp.secs());
        let since = match self.start {
            Start::Earliest => None,
            Start::At(time) => Some(time),
            Start::Latest => Some(first_start(&**intake, &scope).await?),
        };
        Ok(Stream {
            consumer: self.clone(),
            intake: intake.clone(),
            client: client.clone(),
            arn: summary.stream_arn,
            scope,
            since,
        })
    }

    async fn shards(&self, client: &Client) -> Result<Vec<Shard>, Fault> {
        let (name, arn) = super::name_or_arn(&self.stream);
        let (mut request, mut shards) =
            (client.list_shards().set_stream_name(name).set_stream_arn(arn.clone()), Vec::new());
        loop {
            let page = request.send().await.map_err(errors::passing)?;
            shards.extend(page.shards.into_iter().flatten());
            let Some(token) = page.next_token else { return Ok(shards) };
            request = client.list_shards().set_stream_arn(arn.clone()).next_token(token);
        }
    }
}

/// `latest` is kept as a time, so that a quiet shard or a new one misses nothing across a restart.
async fn first_start(intake: &dyn Intake, scope: &str) -> Result<Millis, Fault> {
    if let Some(saved) = intake.get(scope)? {
        return serde_json::from_slice(&saved).map_err(Fault::unavailable);
    }
    let now = clock::now().as_millisecond();
    intake.emit(Emission { values: vec![(scope.into(), Some(now.to_string().into()))], ..Emission::default() })?;
    intake.sync().await.map(|()| now)
}

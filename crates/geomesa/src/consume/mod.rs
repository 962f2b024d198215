mod decoder;
mod following;

use millrace_kafka::{Cluster, Kafka, Properties, Start, Subscription};
use millrace_sdk::prelude::*;
use parking_lot::Mutex;
use tokio::time::sleep;

use self::{
    decoder::{Features, clear},
    following::Following,
};
use crate::{
    Authorizations, Reader, Schema,
    catalog::{self, Address, Catalog, off_thread},
};

/// Reads a feature type of a GeoMesa Kafka data store, in Kryo or Avro. A change is a GeoJSON Feature, and a delete or
/// a clear is an empty FlowFile; `feature.action` says which, so `PutFeature` can apply them in order. Each of these
/// processors reads the whole topic, and goes on from where it was after a restart.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConsumeGeoMesa {
    /// The `Kafka` service, if the flow has more than one.
    service: Option<String>,
    /// The feature type's name. The processor waits for one that does not exist yet.
    feature_type: String,
    /// The catalog topic, which is GeoMesa's `kafka.catalog.topic`.
    #[serde(default = "catalog::default_topic")]
    catalog: String,
    /// Where the first start begins: `earliest` (the default), `latest`, a length of time to read back such as `1h`,
    /// or a time such as `2025-10-14T07:00:00Z`.
    from: Option<String>,
    /// What this reader may see. A feature whose visibility label these do not meet comes as a delete.
    #[serde(default)]
    authorizations: Vec<String>,
    /// A schema string to use in place of the catalog's, for a store whose catalog is in ZooKeeper. Give the topic in
    /// it, as in `name:String,*geom:Point;geomesa.kafka.topic='roads'`.
    schema: Option<String>,
    /// How the consumer group's name starts, for brokers that allow only some. By default `millrace.FLOW.`.
    group_prefix: Option<String>,
    /// Any librdkafka properties, over the service's.
    #[serde(default)]
    properties: Properties,
}

routes! {
    /// Each change, delete and clear, in order.
    Success = "success",
}

const WRITES: &[&str] = &[attr::FEATURE_ACTION, attr::FEATURE_ID, attr::MIME_TYPE, "kafka.*"];

/// The stored count of the times that the type was dropped. Each time its topic starts again, and so does the group.
const DROPS: &str = "drops";
const ASKING_INTERVAL: Duration = Duration::from_millis(500);
/// How long `--until-idle` waits for the catalog to answer.
const EXPECTATION: Duration = Duration::from_secs(20);

struct Consumer {
    address: Address,
    subscription: Subscription,
    read_back: Option<Span>,
    authorizations: Authorizations,
    schema: Option<Arc<Schema>>,
    group_prefix: String,
}

impl Definition for ConsumeGeoMesa {
    const INFO: Info = Info::new("ConsumeGeoMesa", ROUTES)
        .listed(Category::Layers, "geomesa kafka kryo avro features read subscribe geoserver")
        .needs(Kafka::NAME)
        .source()
        .writes(WRITES)
        .examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        let cluster = build.service::<Cluster>(Kafka::NAME, self.service.as_deref())?;
        if self.properties.contains_key("group.id") {
            let reason = "a reader needs every partition, so it has a group of its own; set `group_prefix`";
            return Err(Invalid::new("properties.group.id", reason));
        }
        let mut subscription = Subscription::new(build, &cluster, self.properties)?;
        if subscription.config.get("fetch.wait.max.ms").is_none() {
            // Putting a clear in order takes three requests, and each waits behind a fetch.
            subscription.config.set("fetch.wait.max.ms", "100");
        }
        let from = self.from.as_deref().unwrap_or("earliest");
        let read_back = from.parse::<Span>().ok();
        if read_back.is_none() {
            let refusal =
                |cause| Invalid::new("from", format!("{cause}; it may also be a length of time, such as `1h`"));
            subscription.start = from.parse().map_err(refusal)?;
        }
        let address = Address::new(self.catalog, self.feature_type)?;
        Ok(Processor::source(Consumer {
            schema: address.parse_schema(self.schema.as_deref())?,
            address,
            subscription,
            read_back,
            authorizations: self.authorizations.into_iter().collect(),
            group_prefix: self.group_prefix.unwrap_or_else(|| format!("millrace.{}.", build.flow)),
        }))
    }
}

impl Source for Consumer {
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move { self.read(intake).await })
    }

    fn has_partitions(&self) -> bool {
        true
    }
}

impl Consumer {
    async fn read(&self, intake: Arc<dyn Intake>) -> Result<(), Fault> {
        let drops: u64 = intake.get(DROPS)?.and_then(|count| str::from_utf8(&count).ok()?.parse().ok()).unwrap_or(0);
        let mut subscription = self.subscription.clone();
        // With the data directory in the name, a new one reads back afresh, and two servers never share partitions.
        subscription.config.set("group.id", format!("{}{}-{drops}", self.group_prefix, intake.identity()));
        match self.read_back {
            _ if drops > 0 => subscription.start = Start::Earliest,
            Some(Span(back)) => subscription.start = Start::Time(clock::now() - back),
            None => {}
        }
        let following = match &self.schema {
            Some(schema) => Following::fixed(schema.clone()),
            None => {
                let found = intake.stopping().run_until_cancelled(self.find_type(&mut subscription, &*intake)).await;
                let Some(following) = found else { return Ok(()) };
                following?
            }
        };
        subscription.topics = vec![self.address.topic(&following.schema).map_err(Fault::unavailable)?];

        let was_dropped = following.drop_test();
        let features = Features::new(Reader::new(self.authorizations.clone()), following);
        let result = subscription.read(intake.clone(), Box::new(features)).await;
        if was_dropped() {
            let values = vec![(DROPS.into(), Some((drops + 1).to_string().into()))];
            intake.emit(Emission {
                files: Sent::all_to(Route::Success, vec![clear()]),
                values,
                ..Emission::default()
            })?;
            return Err(Fault::unavailable(format!("{} was dropped, so its features are cleared", self.address)));
        }
        result
    }

    async fn find_type(&self, subscription: &mut Subscription, intake: &dyn Intake) -> Result<Following, Fault> {
        let catalog = Arc::new(Mutex::new(Catalog::new(subscription.config.clone(), self.address.clone())?));
        let began = clock::now();
        tokio::select! {
            caught_up = off_thread(&catalog, Catalog::catch_up) => caught_up?,
            never = async { intake.stay_awake(EXPECTATION).await; std::future::pending().await } => never,
        }
        loop {
            let schema = catalog.lock().schema()?;
            if let Some(schema) = schema {
                return Ok(Following::new(schema, catalog));
            }
            intake.warn(&format!("waiting: {}", catalog.lock().absence()));
            // All that a new type gets is later than our start, however late we hear of it.
            if subscription.start == Start::Latest {
                subscription.start = Start::Time(began);
            }
            sleep(ASKING_INTERVAL).await;
            off_thread(&catalog, Catalog::catch_up).await?;
        }
    }
}

const EXAMPLES: &[Example] = &[
    rejected("a start that is no time", "{feature_type: fleet, from: yesterday}", "may also be a length of time"),
    rejected("a shared group", "{feature_type: fleet, properties: {group.id: g}}", "a group of its own"),
];

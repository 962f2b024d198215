//! Each connector on the real engine and disk, beside a bare loop on its library. Run `scripts/cloud-speed`. Linux only.
//!
//! The emulators are far slower than any client, so rates are of 200-byte messages for each second of our own CPU.

#[path = "../../streams/examples/rig/mod.rs"]
mod rig;

use std::{env, fs};

use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_kinesis::{primitives::Blob, types as kinesis};
use aws_sdk_sns::types as sns;
use aws_sdk_sqs::{config::Credentials, types as sqs};
use futures::{StreamExt, TryStreamExt, stream};
use object_store::{ObjectStore, ObjectStoreExt, aws::AmazonS3Builder};
use serde_json::{Value, json};

use self::rig::{BODY, Flow, Rig, cpu_seconds_of};

const SECRET: &str = "the-secret-of-a-test";
const MESSAGES: usize = 1000;
const RECORDS: usize = 20_000;
const OBJECTS: usize = 500;

struct Bench {
    aws: String,
    azure: String,
    clients: String,
    http: reqwest::Client,
    config: SdkConfig,
    sas_token: String,
}

#[tokio::main]
async fn main() {
    let urls = env::args().skip(1).map(|port| format!("http://127.0.0.1:{port}"));
    let [aws, azure, clients] = Vec::from_iter(urls).try_into().expect("the three ports of tests/emulators/serve.py");
    let config = aws_config::defaults(BehaviorVersion::latest())
        .http_client(aws_smithy_http_client::Builder::new().build_http())
        .region(Region::new("eu-west-1"))
        .endpoint_url(&aws)
        .credentials_provider(Credentials::new("test", SECRET, None, None, "example"));
    // The bare clients take their TLS from the process's provider.
    let tls = millrace_net::ClientTls::default().load().unwrap();
    tls.crypto_provider().as_ref().clone().install_default().unwrap();
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let mut bench = Bench { aws, azure, clients, http, config: config.load().await, sas_token: String::new() };
    bench.sas_token = bench.call("azure/sas", json!({"queue": ""})).await.as_str().unwrap().into();
    bench.sqs_and_sns().await;
    bench.kinesis().await;
    bench.azure().await;
    bench.s3().await;
}

impl Bench {
    async fn sqs_and_sns(&self) {
        let client = aws_sdk_sqs::Client::new(&self.config);
        let url = &client.create_queue().queue_name("speed").send().await.unwrap().queue_url.unwrap();
        let send = async |_| {
            let entries =
                (0..10).map(|id| sqs::SendMessageBatchRequestEntry::builder().id(id.to_string()).message_body(BODY));
            let entries = entries.map(|entry| entry.build().ok()).collect();
            client.send_message_batch().queue_url(url).set_entries(entries).send().await.unwrap();
        };
        let receive = async |_| {
            let request =
                client.receive_message().queue_url(url).max_number_of_messages(10).message_attribute_names("All");
            let request = request.message_system_attribute_names(sqs::MessageSystemAttributeName::All);
            let entries = request.send().await.unwrap().messages.unwrap().into_iter().map(|message| {
                let entry = sqs::DeleteMessageBatchRequestEntry::builder().set_id(message.message_id);
                entry.set_receipt_handle(message.receipt_handle).build().ok()
            });
            client.delete_message_batch().queue_url(url).set_entries(entries.collect()).send().await.unwrap();
        };
        let bare = [repeat(MESSAGES / 10, send).await, repeat(MESSAGES / 10, receive).await];
        self.compare("PutSQS, queue: speed", MESSAGES, bare[0]).await;
        self.compare("GetSQS, queue: speed", MESSAGES, bare[1]).await;

        let client = aws_sdk_sns::Client::new(&self.config);
        let topic = &client.create_topic().name("speed").send().await.unwrap().topic_arn.unwrap();
        let publish = async |_| {
            let entries = (0..10)
                .map(|id| sns::PublishBatchRequestEntry::builder().id(id.to_string()).message(BODY).build().ok());
            client
                .publish_batch()
                .topic_arn(topic)
                .set_publish_batch_request_entries(entries.collect())
                .send()
                .await
                .unwrap();
        };
        self.compare(&format!("PutSNS, topic: '{topic}'"), 5 * MESSAGES, repeat(MESSAGES / 2, publish).await).await;
    }

    async fn kinesis(&self) {
        let client = aws_sdk_kinesis::Client::new(&self.config);
        for name in ["bare", "ours"] {
            client.create_stream().stream_name(name).shard_count(1).send().await.unwrap();
        }
        let put = async |_| {
            let records = (0..500).map(|key| kinesis::PutRecordsRequestEntry::builder().partition_key(key.to_string()));
            let records = records.map(|record| record.data(Blob::new(BODY)).build().ok()).collect();
            client.put_records().stream_name("bare").set_records(records).send().await.unwrap();
        };
        self.compare("PutKinesisStream, stream: ours", RECORDS, repeat(RECORDS / 500, put).await).await;
        let read = async |_| {
            let start = client.get_shard_iterator().stream_name("bare").shard_id("shardId-000000000000");
            let start = start.shard_iterator_type(kinesis::ShardIteratorType::TrimHorizon).send().await.unwrap();
            let reply = client.get_records().set_shard_iterator(start.shard_iterator).send().await.unwrap();
            assert_eq!(reply.records.len(), RECORDS);
        };
        self.compare("ConsumeKinesisStream, stream: bare", RECORDS, repeat(1, read).await).await;
    }

    async fn azure(&self) {
        self.call("azure/create_queue", json!({"queue": "speed"})).await;
        let (url, token) = (format!("{}/rail/speed/messages", self.azure), &self.sas_token);
        let text = async |request: reqwest::RequestBuilder| {
            request.send().await.unwrap().error_for_status().unwrap().text().await.unwrap()
        };
        let body = format!("<QueueMessage><MessageText>{BODY}</MessageText></QueueMessage>");
        let send = async |_| drop(text(self.http.post(format!("{url}?{token}")).body(body.clone())).await);
        let receive = async |_| {
            let reply = text(self.http.get(format!("{url}?{token}&numofmessages=25&visibilitytimeout=600"))).await;
            for message in roxmltree::Document::parse(&reply).unwrap().root_element().children() {
                let field = |name| message.children().find(|child| child.has_tag_name(name)).unwrap().text().unwrap();
                text(self.http.delete(format!(
                    "{url}/{}?{token}&popreceipt={}",
                    field("MessageId"),
                    field("PopReceipt")
                )))
                .await;
            }
        };
        let bare = [repeat(MESSAGES, send).await, repeat(MESSAGES / 25, receive).await];
        self.compare("PutAzureQueueStorage, queue: speed", MESSAGES, bare[0]).await;
        self.compare("GetAzureQueueStorage, queue: speed", MESSAGES, bare[1]).await;
    }

    async fn s3(&self) {
        let place = json!({"LocationConstraint": "eu-west-1"});
        self.call("s3/create_bucket", json!({"Bucket": "speed", "CreateBucketConfiguration": place})).await;
        let store = AmazonS3Builder::new().with_endpoint(&self.aws).with_allow_http(true).with_region("eu-west-1");
        let store =
            store.with_bucket_name("speed").with_access_key_id("test").with_secret_access_key(SECRET).build().unwrap();
        let put = async |key: usize| drop(store.put(&key.to_string().into(), BODY.into()).await.unwrap());
        self.compare("PutS3Object, bucket: speed", OBJECTS, repeat(OBJECTS, put).await).await;
        let get = async |key: usize| drop(store.get(&key.to_string().into()).await.unwrap().bytes().await.unwrap());
        self.compare("FetchS3Object, bucket: speed, key: '1'", OBJECTS, repeat(OBJECTS, get).await).await;
        let list = async |_| drop(store.list(None).try_collect::<Vec<_>>().await.unwrap());
        self.compare("ListS3, bucket: speed", 2 * OBJECTS, repeat(1, list).await).await;

        fs::write("/proc/self/clear_refs", "5").unwrap();
        let before = peak_memory();
        self.run("PutS3Object, bucket: speed, key: large", "count: 1, repeat: 1000000", 1).await;
        self.run("FetchS3Object, bucket: speed, key: large", "count: 1", 1).await;
        println!("200 MB to S3 and back: peak memory went from {before} to {}", peak_memory());
    }

    async fn call(&self, method: &str, arguments: Value) -> Value {
        self.http
            .post(format!("{}/{method}", self.clients))
            .json(&arguments)
            .send()
            .await
            .unwrap()
            .json()
            .await
            .unwrap()
    }

    async fn compare(&self, connector: &str, count: usize, bare_seconds: f64) {
        let seconds = self.run(connector, &format!("count: {count}"), count).await;
        let (name, [ours, bare]) =
            (connector.split(',').next().unwrap(), [seconds, bare_seconds].map(|time| count as f64 / time));
        println!("{name:21} {ours:8.0} a second; bare {bare:8.0}; {:3.0}%", 100.0 * ours / bare);
    }

    async fn run(&self, connector: &str, feed: &str, count: usize) -> f64 {
        let Self { aws, azure, sas_token, .. } = self;
        let keys = format!("access_key_id: test, secret_access_key: {SECRET}");
        let aws = format!("aws: {{type: AWS, region: eu-west-1, endpoint: '{aws}', {keys}}}");
        let services =
            &format!("{aws}, azure: {{type: AzureStorage, endpoint: '{azure}/rail', sas_token: '{sas_token}'}}");
        let feed = (connector.starts_with("Put") || connector.starts_with("Fetch")).then_some(feed);
        let flow = Flow { services, step: &format!("type: {connector}"), feed, ..Flow::default() };
        let mut rig = Rig::open(millrace_cloud::register, flow);
        cpu_seconds_of(async {
            rig.pass(count).await;
            // A source's last deletes are part of its work.
            rig.stop().await;
        })
        .await
    }
}

/// Eight at a time, as the processors work. Gives the seconds of CPU.
async fn repeat(times: usize, work: impl AsyncFn(usize)) -> f64 {
    cpu_seconds_of(stream::iter(0..times).for_each_concurrent(8, |number| work(number))).await
}

fn peak_memory() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap().trim().into()
}

use futures::future::join_all;
use millrace_sdk::prelude::*;
use reqwest::Method;
use tokio::sync::Semaphore;

use super::{
    AzureStorage, QUEUE_URI,
    account::{Account, Failure, Reply},
};
use crate::{
    leases::{Queue, Reader},
    settings::{self, Encoding},
    xml,
};

/// Each message is deleted by a request of its own.
const MOST_DELETES_AT_ONCE: usize = 32;

/// Reads messages from an Azure storage queue, one FlowFile each. A message stays hidden until it is delivered or on
/// disk, and is then deleted.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetAzureQueueStorage {
    /// The `AzureStorage` service, if the flow has more than one. With none, `AZURE_STORAGE_CONNECTION_STRING` is used.
    service: Option<String>,
    /// The queue's name.
    queue: String,
    /// How a body holds the content. Azure Functions and older libraries write `base64`.
    #[serde(default)]
    encoding: Encoding,
    /// How long a message is hidden at a time, and so how soon it comes again after a crash.
    #[serde(default = "settings::visibility")]
    visibility: Span,
    /// How long to wait before asking an empty queue again.
    #[serde(default = "settings::one_second")]
    poll_interval: Span,
    /// The most requests for messages at once. An idle queue gets one.
    #[serde(default = "two")]
    concurrency: usize,
    /// Reads this many messages and stops, for trying a flow on a sample. The count begins again at each start.
    limit: Option<u64>,
}

fn two() -> usize {
    2
}

routes! {
    /// Each message.
    Success = "success",
}

struct Subscription {
    account: Arc<Account>,
    queue: String,
    encoding: Encoding,
    visibility: String,
    requests: Semaphore,
}

struct Lease {
    id: String,
    pop_receipt: String,
}

impl Definition for GetAzureQueueStorage {
    const INFO: Info = Info::new("GetAzureQueueStorage", ROUTES)
        .listed(Category::Cloud, "microsoft read receive consume messages")
        .may_use(AzureStorage::NAME)
        .choices_for("queue")
        .source()
        .writes(&["azure.queue.*"])
        .examples(&[rejected("a name that Azure forbids", "queue: Fixes", "lower-case")]);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        super::check_queue(&self.queue).map_err(|cause| Invalid::new("queue", cause))?;
        if self.poll_interval.0.is_zero() {
            return Err(Invalid::new("poll_interval", "must be longer than zero"));
        }
        Ok(Processor::source(Reader {
            queue: Subscription {
                account: AzureStorage::account(build, self.service.as_deref())?,
                queue: self.queue,
                encoding: self.encoding,
                visibility: settings::whole_seconds("visibility", self.visibility, 1..=super::WEEK)?.to_string(),
                requests: Semaphore::new(MOST_DELETES_AT_ONCE),
            },
            visibility: self.visibility.0,
            pause: self.poll_interval.0,
            concurrency: settings::checked_concurrency(self.concurrency)?,
            quota: Quota::new(self.limit),
            acknowledge: Acknowledge::Eventually,
        }))
    }
}

impl Subscription {
    async fn change(&self, method: Method, lease: &Lease, more: Option<(&str, &str)>) -> Result<Reply, Failure> {
        let _turn = self.requests.acquire().await;
        let query = Vec::from_iter([("popreceipt", lease.pop_receipt.as_str())].into_iter().chain(more));
        self.account.send(method, &[&self.queue, "messages", &lease.id], &query, String::new()).await
    }
}

impl Queue for Subscription {
    type Lease = Lease;
    const MOST_AT_ONCE: usize = 32;

    async fn receive(&self, most: usize) -> Result<(Sent, Vec<Lease>), Fault> {
        // Waiting behind the deletes keeps reading from running ahead of them, until messages show again.
        let _turn = self.requests.acquire().await;
        let query = [("numofmessages", &*most.to_string()), ("visibilitytimeout", &self.visibility)];
        let reply = self.account.send(Method::GET, &[&self.queue, "messages"], &query, String::new()).await?;
        let (document, uri) = (xml::parse(&reply.body)?, self.account.url(&[&self.queue])?);
        let (mut files, mut leases) = (Sent::default(), Vec::new());
        for message in xml::all(document.root(), "QueueMessage") {
            let field = |name| xml::required(message, name);
            let (port, mut file) = self.encoding.decode(xml::text(message, "MessageText").unwrap_or_default().into());
            file.set(QUEUE_URI, &uri);
            file.set("azure.queue.messageId", field("MessageId")?);
            file.set("azure.queue.dequeueCount", field("DequeueCount")?);
            for (attribute, name) in
                [("azure.queue.insertionTime", "InsertionTime"), ("azure.queue.expirationTime", "ExpirationTime")]
            {
                file.set(attribute, iso_time(field(name)?));
            }
            files.push(port, file);
            leases.push(Lease { id: field("MessageId")?.into(), pop_receipt: field("PopReceipt")?.into() });
        }
        Ok((files, leases))
    }

    async fn extend(&self, leases: &mut [Lease]) -> Result<(), Fault> {
        let extend = async |lease: &mut Lease| {
            let reply = self.change(Method::PUT, lease, Some(("visibilitytimeout", &self.visibility))).await?;
            let renewed = reply.headers.get("x-ms-popreceipt").and_then(|receipt| receipt.to_str().ok());
            lease.pop_receipt = renewed.ok_or_else(|| Fault::unavailable("the reply has no pop receipt"))?.into();
            Ok(())
        };
        join_all(leases.iter_mut().map(extend)).await.into_iter().collect()
    }

    async fn delete(&self, leases: &mut Vec<Lease>) -> Result<(), Fault> {
        let replies = join_all(leases.iter().map(|lease| self.change(Method::DELETE, lease, None))).await;
        let mut outcome = Ok(());
        for (lease, reply) in std::mem::take(leases).into_iter().zip(replies) {
            let Err(failure) = reply else { continue };
            if !matches!(failure.code.as_str(), "MessageNotFound" | "PopReceiptMismatch") {
                leases.push(lease);
            }
            outcome = Err(failure.into());
        }
        outcome
    }
}

/// A message that never expires has the last second of the year 9999, which only a civil time can hold.
fn iso_time(http_date: &str) -> String {
    let time = jiff::civil::DateTime::strptime("%a, %d %b %Y %H:%M:%S GMT", http_date);
    time.map_or_else(|_| http_date.into(), |time| format!("{time}Z"))
}

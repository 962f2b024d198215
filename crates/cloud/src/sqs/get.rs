use aws_sdk_sqs::{
    Client,
    types::{
        BatchResultErrorEntry, ChangeMessageVisibilityBatchRequestEntry, DeleteMessageBatchRequestEntry, Message,
        MessageSystemAttributeName,
    },
};
use base64::{Engine, prelude::BASE64_STANDARD};
use millrace_sdk::prelude::*;

use super::Sqs;
use crate::{
    aws::{Aws, errors, letter::is_fifo},
    leases::{Queue, Reader},
    settings::{self, Encoding},
};

/// Reads messages from an Amazon SQS queue, one FlowFile each. A message stays hidden until it is delivered or on disk,
/// and is then deleted. Its attributes and SQS's own become `sqs.NAME`, in Base64 if they are binary.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetSqs {
    /// The `AWS` service, if the flow has more than one. With none, AWS's default chain is used.
    service: Option<String>,
    /// The queue's name or URL.
    queue: String,
    /// How a body holds the content.
    #[serde(default)]
    encoding: Encoding,
    /// How long a message is hidden at a time, and so how soon it comes again after a crash.
    #[serde(default = "settings::visibility")]
    visibility: Span,
    /// How long each request waits for a message.
    #[serde(default = "longest_wait")]
    wait: Span,
    /// The most requests for messages at once. An idle queue gets one.
    #[serde(default = "settings::concurrency")]
    concurrency: usize,
    /// Reads this many messages and stops, for trying a flow on a sample. The count begins again at each start.
    limit: Option<u64>,
}

fn longest_wait() -> Span {
    Span::seconds(20)
}

routes! {
    /// Each message.
    Success = "success",
}

struct Subscription {
    sqs: Sqs,
    queue: String,
    encoding: Encoding,
    visibility: i32,
    wait: i32,
}

impl Definition for GetSqs {
    const INFO: Info = Info::new("GetSQS", ROUTES)
        .listed(Category::Cloud, "aws amazon queue read receive consume")
        .may_use(Aws::NAME)
        .source()
        .experimental()
        .writes(&["sqs.*", "hash.value", "hash.algorithm"])
        .examples(&[rejected("a wait that SQS forbids", "{queue: fixes, wait: 1m}", "from 1s to 20s")]);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        if self.queue.trim().is_empty() {
            return Err(Invalid::new("queue", "give the queue's name or URL"));
        }
        Ok(Processor::source(Reader {
            visibility: self.visibility.0,
            pause: Duration::ZERO,
            concurrency: settings::checked_concurrency(self.concurrency)?,
            quota: Quota::new(self.limit),
            // A group gives no more until its last messages are deleted.
            acknowledge: if is_fifo(&self.queue) { Acknowledge::Promptly } else { Acknowledge::Eventually },
            queue: Subscription {
                sqs: Sqs::new(build, self.service.as_deref())?,
                queue: self.queue,
                encoding: self.encoding,
                visibility: settings::whole_seconds("visibility", self.visibility, 1..=12 * 3600)?,
                wait: settings::whole_seconds("wait", self.wait, 1..=20)?,
            },
        }))
    }
}

impl Subscription {
    async fn open(&self) -> Result<(&Client, String), Fault> {
        self.sqs.open(&self.queue, errors::passing).await
    }

    fn read(&self, message: Message) -> (Port, FlowFile) {
        let (port, mut file) = self.encoding.decode(message.body.unwrap_or_default());
        for (name, value) in message.message_attributes.into_iter().flatten() {
            let text = value.string_value.or(value.binary_value.map(|bytes| BASE64_STANDARD.encode(bytes)));
            file.set(format!("sqs.{name}"), text.unwrap_or_default());
        }
        for (name, value) in message.attributes.into_iter().flatten() {
            file.set(format!("sqs.{name}"), value);
        }
        file.set("sqs.message.id", message.message_id.unwrap_or_default());
        file.set("hash.value", message.md5_of_body.unwrap_or_default());
        (port, file.with("hash.algorithm", "md5"))
    }
}

impl Queue for Subscription {
    type Lease = String;
    const MOST_AT_ONCE: usize = super::MOST_IN_A_REQUEST;

    async fn receive(&self, most: usize) -> Result<(Sent, Vec<String>), Fault> {
        let (client, url) = self.open().await?;
        let request = client
            .receive_message()
            .queue_url(url)
            .max_number_of_messages(most as i32)
            .visibility_timeout(self.visibility)
            .wait_time_seconds(self.wait)
            .message_attribute_names("All")
            .message_system_attribute_names(MessageSystemAttributeName::All);
        let mut messages = request.send().await.map_err(errors::passing)?.messages.unwrap_or_default();
        let handles = messages.iter_mut().filter_map(|message| message.receipt_handle.take()).collect();
        Ok((messages.into_iter().map(|message| self.read(message)).collect(), handles))
    }

    async fn extend(&self, handles: &mut [String]) -> Result<(), Fault> {
        let (client, url) = self.open().await?;
        let entries = handles.iter().enumerate().map(|(id, handle)| {
            let entry = ChangeMessageVisibilityBatchRequestEntry::builder().id(id.to_string());
            entry.receipt_handle(handle).visibility_timeout(self.visibility).build().ok()
        });
        let request = client.change_message_visibility_batch().queue_url(url).set_entries(entries.collect());
        first_fault(&request.send().await.map_err(errors::passing)?.failed)
    }

    async fn delete(&self, handles: &mut Vec<String>) -> Result<(), Fault> {
        let (client, url) = self.open().await?;
        let entries = handles.iter().enumerate().map(|(id, handle)| {
            DeleteMessageBatchRequestEntry::builder().id(id.to_string()).receipt_handle(handle).build().ok()
        });
        let request = client.delete_message_batch().queue_url(url).set_entries(entries.collect());
        let failed = request.send().await.map_err(errors::passing)?.failed;
        let passing = failed.iter().filter(|entry| !entry.sender_fault);
        *handles = passing.filter_map(|entry| handles.get(entry.id.parse::<usize>().ok()?).cloned()).collect();
        first_fault(&failed)
    }
}

fn first_fault(failed: &[BatchResultErrorEntry]) -> Result<(), Fault> {
    failed.first().map_or(Ok(()), |entry| Err(errors::of_entry(&entry.code, entry.message())))
}

//! Queues and dead letters, by the names that people give them.

use std::io;

use anyhow::{anyhow, bail};
use bytesize::ByteSize;
use millrace_server::model::{DeadLetters, QueueKind, QueuePage, QueueView, Queued, Status};

use super::{
    Client,
    terminal::{harmless, print_table},
};

pub fn name(queue: &QueueView) -> String {
    let start = match queue.kind {
        QueueKind::Connection => queue.from.as_deref().unwrap_or_default(),
        QueueKind::DeadLetters => "dead",
        QueueKind::Inbox => "inbox",
        QueueKind::Held => "held",
    };
    format!("{start}:{}", queue.to)
}

pub fn flow_files(count: u64) -> String {
    format!("{count} FlowFile{}", if count == 1 { "" } else { "s" })
}

pub fn print<'a>(queues: impl IntoIterator<Item = &'a QueueView>) -> io::Result<()> {
    let row = |queue: &QueueView| {
        let limit = queue.max_count.map(|limit| limit.to_string()).unwrap_or_default();
        [name(queue), queue.id.to_string(), queue.count.to_string(), limit, ByteSize(queue.bytes).to_string()]
    };
    print_table(["QUEUE", "ID", "FLOWFILES", "LIMIT", "SIZE"], queues.into_iter().map(row))
}

impl Client {
    pub async fn status(&self, flow: &str) -> anyhow::Result<Status> {
        self.get(&["flows", flow, "status"], &[]).await
    }

    pub async fn dead_letters(&self, flow: &str) -> anyhow::Result<DeadLetters> {
        self.get(&["flows", flow, "dead-letters"], &[]).await
    }

    /// By its name or its id.
    pub async fn queue<'a>(&'a self, flow: &'a str, given: &str) -> anyhow::Result<RemoteQueue<'a>> {
        let queues = self.status(flow).await?.queues;
        let found: Vec<_> =
            queues.iter().filter(|queue| name(queue) == given || queue.id.to_string() == given).collect();
        match found.as_slice() {
            [queue] => Ok(RemoteQueue { client: self, flow, id: queue.id }),
            [] => {
                let names: Vec<_> = queues.iter().map(name).collect();
                let hint = millrace_sdk::did_you_mean(given, names.iter().map(String::as_str));
                let hint = if hint.is_empty() { "; `millrace queue list` shows its queues" } else { &hint };
                bail!("`{flow}` has no queue `{given}`{hint}")
            }
            _ => bail!("several queues are named `{given}`; give the id that `millrace queue list` shows"),
        }
    }

    /// The one pattern that `text` is part of, in any of `queues`.
    pub async fn cause(&self, flow: &str, queues: &[u64], text: &str) -> anyhow::Result<String> {
        let mut causes = self.dead_letters(flow).await?.causes;
        causes.retain(|cause| {
            queues.contains(&cause.queue) && (cause.pattern.contains(text) || cause.example.contains(text))
        });
        let mut patterns: Vec<_> = causes.into_iter().map(|cause| cause.pattern).collect();
        patterns.sort();
        patterns.dedup();
        match patterns.as_slice() {
            [] => bail!("no dead letter there has a cause with `{text}` in it"),
            [only] => Ok(only.clone()),
            _ if patterns.iter().any(|pattern| pattern == text) => Ok(text.to_owned()),
            _ => bail!("`{text}` is part of several causes: {}", harmless(&patterns.join(" | "))),
        }
    }
}

pub struct RemoteQueue<'a> {
    client: &'a Client,
    flow: &'a str,
    pub id: u64,
}

impl RemoteQueue<'_> {
    /// Up to `limit` FlowFiles, however many requests that takes.
    pub async fn list(&self, after: Option<String>, limit: usize, cause: Option<&str>) -> anyhow::Result<QueuePage> {
        let mut all = QueuePage { items: Vec::new(), next: after };
        loop {
            let room = (limit - all.items.len()).to_string();
            let query = [("limit", Some(room.as_str())), ("after", all.next.as_deref()), ("cause", cause)];
            let query: Vec<_> = query.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
            let page: QueuePage =
                self.client.get(&["flows", self.flow, "queues", &self.id.to_string()], &query).await?;
            all.items.extend(page.items);
            all.next = page.next;
            if all.next.is_none() || all.items.len() >= limit {
                return Ok(all);
            }
        }
    }

    /// The FlowFile at `position`, or else the first. The search starts at `after`.
    pub async fn find(&self, position: Option<&str>, mut after: Option<String>) -> anyhow::Result<Queued> {
        const STEP: usize = 200;
        let Some(position) = position else {
            return self.list(after, 1, None).await?.items.pop().ok_or_else(|| anyhow!("the queue is empty"));
        };
        loop {
            let page = self.list(after, STEP, None).await?;
            if let Some(found) = page.items.into_iter().find(|item| item.position == position) {
                return Ok(found);
            }
            after = Some(page.next.ok_or_else(|| anyhow!("the queue holds nothing at `{position}`"))?);
        }
    }
}

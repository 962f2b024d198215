use std::{
    io::{self, Write},
    num::NonZeroUsize,
    path::PathBuf,
    process::ExitCode,
};

use anyhow::ensure;
use bytesize::ByteSize;
use clap::{ArgGroup, Args, Subcommand, builder::FalseyValueParser};
use millrace_server::model::{
    Affected, Cause, DeleteFiles, FlowView, MoveFiles, QueueKind, QueueView, Queued, Selection,
};
use reqwest::Method;
use serde::Serialize;
use serde_json::json;

use crate::client::{
    Client, Remote,
    queues::{self, flow_files},
    terminal::{Output, harmless, harmless_lines, print_json, print_table},
};

/// Look at, move, retry or delete the FlowFiles that wait in a server
#[derive(Args)]
#[command(after_help = "A QUEUE is FROM:TO, dead:PROCESSOR, inbox:PROCESSOR or an id, as `millrace queue list` shows.")]
pub struct Queue {
    #[command(subcommand)]
    action: Action,
    /// Write JSON
    #[arg(long, global = true, env = "MILLRACE_JSON", value_parser = FalseyValueParser::new())]
    json: bool,
    #[command(flatten)]
    remote: Remote,
}

#[derive(Subcommand)]
enum Action {
    /// List a flow's queues and the causes of its dead letters, or the FlowFiles in one queue
    List(Listing),
    /// Show a FlowFile's attributes and the start of its content
    Show(One),
    /// Write out a FlowFile's content
    Get {
        #[command(flatten)]
        file: One,
        /// The file to write, in place of standard output
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Give FlowFiles to another processor
    #[command(group = ArgGroup::new("which").args(["positions", "cause", "all"]).required(true))]
    Move {
        #[command(flatten)]
        files: Several,
        /// The processor to take them
        #[arg(long, value_name = "PROCESSOR")]
        to: String,
    },
    /// Give dead letters back to the processors that failed them: all of a flow's, unless you say which
    #[command(group = ArgGroup::new("which").args(["positions", "cause", "all"]))]
    #[command(mut_arg("queue", |queue| queue.required(false)))]
    Retry(Several),
    /// Delete FlowFiles for good
    #[command(group = ArgGroup::new("which").args(["positions", "cause", "all"]).required(true))]
    Delete(Several),
}

#[derive(Args)]
struct Listing {
    /// The flow's name, if the server has several
    flow: Option<String>,
    /// FROM:TO, dead:PROCESSOR or an id
    queue: Option<String>,
    /// Only the dead letters whose cause has this in it
    #[arg(long, value_name = "TEXT", requires = "queue")]
    cause: Option<String>,
    /// Start after this position
    #[arg(long, value_name = "POSITION", requires = "queue")]
    after: Option<String>,
    /// The most FlowFiles to list
    #[arg(long, default_value = "20", value_name = "COUNT")]
    limit: NonZeroUsize,
}

#[derive(Args)]
struct One {
    /// The flow's name
    flow: String,
    /// FROM:TO, dead:PROCESSOR or an id
    queue: String,
    /// As `list` shows it [default: the first]
    position: Option<String>,
    /// Look only after this position, which is quicker deep in a queue
    #[arg(long, value_name = "POSITION")]
    after: Option<String>,
}

#[derive(Args)]
struct Several {
    /// The flow's name
    #[arg(index = 1)]
    flow: String,
    /// FROM:TO, dead:PROCESSOR or an id
    #[arg(index = 2, required = true)]
    queue: Option<String>,
    /// As `list` shows them
    #[arg(index = 3)]
    positions: Vec<String>,
    /// The dead letters whose cause has this in it
    #[arg(long, value_name = "TEXT")]
    cause: Option<String>,
    /// All that the queue holds
    #[arg(long)]
    all: bool,
}

impl Queue {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        let report = |done: &str, count| match self.json {
            true => print_json(&Affected { count }),
            false => writeln!(io::stdout(), "{done} {}", flow_files(count)),
        };
        self.remote.run(async |client| {
            match self.action {
                Action::List(listing) => listing.print(&client, self.json).await?,
                Action::Show(one) if self.json => print_json(&one.find(&client).await?)?,
                Action::Show(one) => print_file(&one.find(&client).await?)?,
                Action::Get { file, output } => file.write(&client, output).await?,
                Action::Move { files, to } => {
                    let request = |files| MoveFiles { files, to: Some(to.clone()) };
                    report("moved", files.take_out(&client, "move", request).await?)?;
                }
                Action::Retry(files) => {
                    report("retrying", files.take_out(&client, "move", |files| MoveFiles { files, to: None }).await?)?;
                }
                Action::Delete(files) => {
                    report("deleted", files.take_out(&client, "delete", |files| DeleteFiles { files }).await?)?;
                }
            }
            Ok(ExitCode::SUCCESS)
        })
    }
}

impl Listing {
    async fn print(self, client: &Client, json: bool) -> anyhow::Result<()> {
        let flow = client.flow_name(self.flow).await?;
        let Some(queue) = self.queue else { return print_queues(client, &flow, json).await };
        let queue = client.queue(&flow, &queue).await?;
        let cause = match self.cause {
            Some(text) => Some(client.cause(&flow, &[queue.id], &text).await?),
            None => None,
        };
        let page = queue.list(self.after, self.limit.get(), cause.as_deref()).await?;
        if json {
            return Ok(print_json(&page)?);
        }
        let row = |Queued { position, queued_at, file }| {
            [position, time(queued_at), ByteSize(file.size).to_string(), file.excerpt.chars().take(60).collect()]
        };
        print_table(["POSITION", "QUEUED", "SIZE", "CONTENT"], page.items.into_iter().map(row))?;
        Ok(page.next.map_or(Ok(()), |next| writeln!(io::stderr(), "there are more: --after {next}"))?)
    }
}

async fn print_queues(client: &Client, flow: &str, json: bool) -> anyhow::Result<()> {
    let (all, dead) = (client.status(flow).await?.queues, client.dead_letters(flow).await?);
    if json {
        return Ok(print_json(&json!({"queues": all, "dead_letters": dead}))?);
    }
    queues::print(all.iter().filter(|queue| queue.kind == QueueKind::Connection || queue.count > 0))?;
    if !dead.causes.is_empty() {
        writeln!(io::stdout())?;
        let at_least = if dead.examined < dead.total { "+" } else { "" };
        let row = |cause: Cause| {
            [
                format!("dead:{}", cause.processor),
                format!("{}{at_least}", cause.count),
                time(cause.last_at),
                cause.pattern,
            ]
        };
        print_table(["QUEUE", "FLOWFILES", "LAST", "CAUSE"], dead.causes.into_iter().map(row))?;
    }
    Ok(())
}

impl One {
    async fn find(self, client: &Client) -> anyhow::Result<Queued> {
        client.queue(&self.flow, &self.queue).await?.find(self.position.as_deref(), self.after).await
    }

    async fn write(self, client: &Client, path: Option<PathBuf>) -> anyhow::Result<()> {
        const MOST_ON_A_TERMINAL: u64 = 1 << 20;
        let file = self.find(client).await?.file;
        let mut content = client.download(&["flowfiles", &file.handle, "content"]).await?;
        let mut output = Output::open(path.as_deref())?;
        if output.is_terminal() {
            ensure!(
                file.size <= MOST_ON_A_TERMINAL,
                "{} is too much for a terminal; use --output",
                ByteSize(file.size)
            );
            return Ok(output.write(&content.bytes().await?)?);
        }
        while let Some(chunk) = content.chunk().await? {
            output.write(&chunk)?;
        }
        Ok(())
    }
}

impl Several {
    /// Gives how many FlowFiles it was.
    async fn take_out<T: Serialize>(
        self,
        client: &Client,
        action: &str,
        request: impl Fn(Selection) -> T,
    ) -> anyhow::Result<u64> {
        let ids: Vec<_> = match &self.queue {
            Some(queue) => vec![client.queue(&self.flow, queue).await?.id],
            None => retriable_queues(client, &self.flow).await?,
        };
        let request = request(match self.cause {
            Some(text) => Selection::Cause { pattern: client.cause(&self.flow, &ids, &text).await? },
            None if self.positions.is_empty() => Selection::All,
            None => Selection::Positions { positions: self.positions },
        });
        let mut count = 0;
        for id in ids {
            let path = ["flows", &self.flow, "queues", &id.to_string(), action];
            count += client.send::<Affected>(Method::POST, &path, &request).await?.count;
        }
        Ok(count)
    }
}

/// The ids of the flow's dead letters, except those whose processor is gone.
async fn retriable_queues(client: &Client, name: &str) -> anyhow::Result<Vec<u64>> {
    let flow: FlowView = client.get(&["flows", name], &[]).await?;
    let all = client.status(name).await?.queues;
    let dead = all.iter().filter(|queue| queue.kind == QueueKind::DeadLetters && queue.count > 0);
    let (retriable, orphaned): (Vec<&QueueView>, _) = dead.partition(|queue| flow.processors.contains_key(&queue.to));
    for queue in orphaned {
        writeln!(io::stderr(), "`{}` has no processor to go back to; use `queue move`", queues::name(queue))?;
    }
    Ok(retriable.iter().map(|queue| queue.id).collect())
}

fn print_file(Queued { position, queued_at, file }: &Queued) -> io::Result<()> {
    writeln!(io::stdout(), "{}, queued at {}, {}\n", harmless(position), time(*queued_at), ByteSize(file.size))?;
    print_table(["ATTRIBUTE", "VALUE"], file.attributes.iter().map(|(name, value)| [name.clone(), value.clone()]))?;
    let is_cut = (file.excerpt.len() as u64) < file.size;
    write!(io::stdout(), "\n{}", harmless_lines(&format!("{}{}", file.excerpt, if is_cut { "…" } else { "" })))
}

fn time(milliseconds: i64) -> String {
    jiff::Timestamp::from_millisecond(milliseconds).map(|time| format!("{time:.0}")).unwrap_or_default()
}

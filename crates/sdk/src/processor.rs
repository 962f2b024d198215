//! The kinds of processor. The engine gives each its batching, commits, retries and back pressure.

use std::sync::Arc;

use futures::future::BoxFuture;

use crate::{Affinity, Amend, Fault, FlowFile, Output, Routed, Source, Spool, State, Text, Timed, Values};

#[derive(Clone)]
pub enum Processor {
    Transform(Arc<dyn Transform>),
    Keyed(Arc<dyn Keyed>),
    Timed(Arc<dyn Timed>),
    Amend(Arc<dyn Amend>),
    Call(Arc<dyn Call>),
    Sink(Arc<dyn Sink>),
    Source(Arc<dyn Source>),
}

impl Processor {
    pub fn transform(processor: impl Transform) -> Self {
        Self::Transform(Arc::new(processor))
    }

    pub fn keyed(processor: impl Keyed) -> Self {
        Self::Keyed(Arc::new(processor))
    }

    pub fn timed(processor: impl Timed) -> Self {
        Self::Timed(Arc::new(processor))
    }

    pub fn amend(processor: impl Amend) -> Self {
        Self::Amend(Arc::new(processor))
    }

    pub fn call(processor: impl Call) -> Self {
        Self::Call(Arc::new(processor))
    }

    pub fn sink(processor: impl Sink) -> Self {
        Self::Sink(Arc::new(processor))
    }

    pub fn source(processor: impl Source) -> Self {
        Self::Source(Arc::new(processor))
    }

    /// Whether it sends something outside, so that a test must put its preview in its place.
    pub fn reaches_outside(&self) -> bool {
        match self {
            Self::Call(call) => !call.shape().local,
            Self::Sink(_) => true,
            Self::Transform(_) | Self::Keyed(_) | Self::Timed(_) | Self::Amend(_) | Self::Source(_) => false,
        }
    }
}

/// A step with no state. Several batches may run at once; outputs still leave in input order.
pub trait Transform: Send + Sync + 'static {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault>;

    /// Whether even a small input may take long, as when it names a file to read.
    fn blocks(&self) -> bool {
        false
    }

    /// Whether it hands batches to workers of its own. It then gets one batch at a time, through [`Self::start`].
    fn works_ahead(&self) -> bool {
        false
    }

    /// Starts on one or more of `files`, from the front.
    fn start<'a>(&'a self, _files: &[&FlowFile], _spool: &Spool) -> Started<'a> {
        Started { count: 1, run: Box::new(|file, out| self.run(file, out)) }
    }

    /// Whether this expression might give another value for an output than for its input. `true` is always safe.
    fn may_change(&self, _expression: &str) -> bool {
        true
    }
}

/// Work on the first `count` FlowFiles of a batch. `run` is called on each in turn, unless a passing fault comes first.
pub struct Started<'a> {
    pub count: usize,
    pub run: Box<RunNext<'a>>,
}

type RunNext<'a> = dyn FnMut(&FlowFile, &mut Output) -> Result<Routed, Fault> + 'a;

/// A step with durable state. It sees one FlowFile at a time, in order. A fault undoes that FlowFile's changes.
pub trait Keyed: Send + Sync + 'static {
    fn run(&self, file: &FlowFile, state: &mut dyn State, out: &mut Output) -> Result<Routed, Fault>;

    /// Any fault here is retried, so refuse bad data in `run`.
    fn on_timer(&self, _key: &str, _state: &mut dyn State, _out: &mut Output) -> Result<(), Fault> {
        Ok(())
    }

    /// Is called each time that the step starts, before any FlowFile or timer. A fault is retried.
    fn on_start(&self, _state: &mut dyn State) -> Result<(), Fault> {
        Ok(())
    }

    /// Steps that say so never run at the same time, so each may read a shared value and write it back.
    fn takes_turns(&self) -> bool {
        false
    }

    /// Whether it runs while any of its routes has room, and chooses with [`State::claim_room`].
    fn spreads(&self) -> bool {
        false
    }

    /// Processors that give the same name share their values, across all the server's flows.
    fn shared_values(&self) -> Option<&'static str> {
        None
    }

    /// Whether even a small input may take long, as when it releases a bin.
    fn blocks(&self) -> bool {
        false
    }

    fn affinity(&self) -> Affinity {
        Affinity::Whole
    }
}

/// A step that waits on something outside, once per FlowFile.
///
/// [`Fault::Unavailable`] holds everything behind that FlowFile. A FlowFile sent to a relationship named `retry`,
/// where the flow does not route it, is tried again with back-off while others pass; give it an `error.message`.
pub trait Call: Send + Sync + 'static {
    /// What `send` would send, with no I/O: the message as content, and its address as attributes. No secrets.
    fn preview(&self, file: &FlowFile) -> Result<FlowFile, Fault>;

    /// The future is dropped if the processor is replaced meanwhile.
    fn send<'a>(&'a self, file: &'a FlowFile, context: &'a mut dyn CallContext)
    -> BoxFuture<'a, Result<Routed, Fault>>;

    fn shape(&self) -> CallShape {
        CallShape::default()
    }

    /// FlowFiles with the same key are sent one at a time, in order, and wait for no other key.
    fn order_key(&self, _file: &FlowFile) -> Option<Text> {
        None
    }

    fn affinity(&self) -> Affinity {
        Affinity::Anywhere
    }
}

#[derive(Clone, Copy, Debug)]
pub struct CallShape {
    /// How many sends may be in flight.
    pub concurrency: usize,
    /// Send only what is on disk, and sync after each send, so that a crash repeats at most one.
    pub sync_each: bool,
    /// It only waits, so `test` and examples run it for real.
    pub local: bool,
}

impl Default for CallShape {
    fn default() -> Self {
        Self { concurrency: 1, sync_each: false, local: false }
    }
}

pub trait CallContext: Values + Send {
    fn out(&mut self) -> &mut Output;

    /// Commits the outputs and values so far without finishing the input, then waits for room downstream.
    /// After a fault or a crash the input runs again, and finds the values that were committed.
    fn commit(&mut self) -> BoxFuture<'_, Result<(), Fault>>;
}

/// A step that delivers whole batches. What it does not refuse goes to its first relationship, `success`.
pub trait Sink: Send + Sync + 'static {
    /// As [`Call::preview`].
    fn preview(&self, file: &FlowFile) -> Result<FlowFile, Fault>;

    /// Resolves, once the rest are safely delivered, to the positions and faults of those that were not.
    /// Batches are started in order.
    fn send<'a>(&'a self, files: &'a [&'a FlowFile]) -> BoxFuture<'a, Vec<(usize, Fault)>>;

    /// Is called as the step starts, so that the first send need not wait for a connection. It must not block.
    fn warm_up(&self) {}

    /// Why sends are stuck, for a sink whose client rides out an outage by itself.
    fn trouble(&self) -> Option<String> {
        None
    }

    /// How many batches may be in flight.
    fn concurrency(&self) -> usize {
        1
    }

    /// Whether a batch costs much the same whatever its size. Under load, small ones then wait a few milliseconds for more.
    fn lingers(&self) -> bool {
        false
    }

    fn affinity(&self) -> Affinity {
        Affinity::Anywhere
    }

    /// Is asked only in a cluster, as the step starts. A fault is retried.
    fn recipient(&self) -> BoxFuture<'_, Result<Recipient, Fault>> {
        Box::pin(async { Ok(Recipient::Outside) })
    }

    /// In a cluster: resolves when the other shards can take more. Nothing else waits while this does.
    fn room(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// Whom a sink sends to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Recipient {
    Outside,
    /// The Kafka cluster with this id.
    Kafka(String),
}

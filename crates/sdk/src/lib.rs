//! What processors are written against: FlowFiles, the processor traits, setting types and the registry.
//! Nothing here knows about queues or the store.

pub mod attr;
mod attributes;
mod blob;
mod build;
pub mod clock;
mod content;
mod fault;
mod flowfile;
mod fragments;
mod info;
mod output;
mod overlay;
mod placement;
pub mod plan;
mod processor;
mod quota;
mod registry;
mod resident;
mod schedule;
mod secrets;
mod sent;
mod settings;
mod source;
mod spellings;
mod spool;
mod state;
mod suggest;
mod time;

pub use attributes::{Rows, Text};
pub use blob::Blob;
pub use build::{Build, Invalid, Service, Shared};
pub use content::{Content, Reader};
pub use fault::Fault;
pub use flowfile::{Family, FlowFile};
pub use fragments::Fragments;
pub use info::{Category, Example, Info, Input, Port, Relationship, ServiceUse, example, rejected};
pub use millrace_formats::first_cause;
pub use output::{Output, PieceCommitter, Routed};
pub use placement::{Affinity, Distribute, Shard, may_read};
pub use processor::{Call, CallContext, CallShape, Keyed, Processor, Recipient, Sink, Started, Transform};
pub use quota::Quota;
pub use registry::{
    ConnectionTest, Definition, ProcessorType, Reached, Registry, ServiceDefinition, ServiceType, schema_of, summary,
};
pub use resident::{Amend, Amendment, Draft, Kept, Mirror, Resident};
pub use schedule::{Cron, Schedule};
pub use sent::{Sent, Trace};
pub use settings::{ByteSize, Expr, JsonPath, Pattern, Secret, Span, limits, names_a_credential};
pub use source::{Acknowledge, Emission, Intake, Receipt, Source};
pub use spool::{ContentWriter, Spool};
pub use state::{BinSize, BinState, CACHE, FamilyStatus, State, Values};
pub use suggest::did_you_mean;
pub use time::{
    Event, Millis, Origin, Progress, SavedFile, TimeReader, TimeSettings, Timed, TimedState, Timing, read_time,
    time_text,
};

/// Everything that a processor's file usually needs.
pub mod prelude {
    pub use std::{sync::Arc, time::Duration};

    pub use bytes::Bytes;
    pub use futures::future::BoxFuture;
    pub use indexmap::IndexMap;
    pub use schemars::JsonSchema;
    pub use serde::Deserialize;

    pub use crate::*;
}

//! One processor of a flow, apart from where its routes lead.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    num::NonZeroU32,
};

use millrace_sdk::{
    Cron, Info, Input, Processor, Relationship, Schedule, Span,
    plan::{Retry, Step},
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    builder::{Builder, Built, Recipe, find_type},
    outline::Member,
    placeholder::{self, PLACEHOLDER},
    reader::Reader,
    yaml::Node,
};

/// What any processor may have beside its type's settings.
pub const PROCESSOR_KEYS: &[&str] = &["type", "routes", "schedule", "retry", "when_set", "stopped", "description"];

/// As much as could be made of a processor.
#[derive(Default)]
pub(crate) struct Sketch {
    pub info: Option<Info>,
    /// By port. Those that the settings add are missing if there is no `step`.
    pub relationships: Vec<String>,
    /// With no routes yet, and `following` as it is written.
    pub step: Option<Step>,
    pub claims: Vec<String>,
    /// Its `step` only holds its place.
    pub is_placeholder: bool,
    pub starts_stopped: bool,
}

#[derive(Deserialize, JsonSchema)]
struct CronRule {
    cron: String,
    zone: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct RetryRule {
    attempts: Option<NonZeroU32>,
    delay: Option<Span>,
    max_delay: Option<Span>,
}

impl Sketch {
    pub fn read(reader: &mut Reader, builder: &Builder, name: &str, member: &Member) -> Self {
        reader.disabled = member.disabled_by.is_some();
        let sketch = Self::build(reader, builder, name, &member.node);
        reader.disabled = false;
        sketch
    }

    fn build(reader: &mut Reader, builder: &Builder, name: &str, node: &Node) -> Self {
        let schedule = reader.given(node, "schedule").and_then(|node| read_schedule(reader, &node));
        let retry = reader.given(node, "retry").and_then(|node| read_retry(reader, &node)).unwrap_or_default();
        let stopped = reader.given(node, "stopped").and_then(|node| reader.read(&node)).unwrap_or(false);
        if node.get("type").is_some_and(|given| given.text() == Some(PLACEHOLDER)) {
            return placeholder::read(reader, name, node);
        }
        let known = &builder.registry.processors;
        let Some(index) = find_type(reader, node, "processor", known.iter().map(|kind| kind.info.name).collect())
        else {
            return Self::default();
        };
        let (kind, info) = (&known[index], known[index].info);
        let declared =
            [Relationship::FAILURE].iter().chain(info.relationships).map(|route| route.name.to_owned()).collect();
        let mut sketch = Self { info: Some(info), relationships: declared, starts_stopped: stopped, ..Self::default() };

        let recipe = Recipe {
            type_name: info.name,
            schema: kind.schema,
            build: kind.build,
            own_keys: PROCESSOR_KEYS,
            service: info.service,
        };
        let built = builder.build(reader, node, name, &recipe);
        // Some types are sources only with certain settings.
        let is_source = built.as_ref().is_some_and(|built| matches!(built.instance, Processor::Source(_)));
        if info.input == Input::Outside || (info.input == Input::Connections && is_source) {
            sketch.info = Some(info.source());
            if schedule.is_some() {
                let message = format!("{} runs all the time, and takes no schedule", info.name);
                reader.report(node.find("schedule").key_error(message));
            }
        }
        if let Some(Built { instance, build, fingerprint }) = built {
            let (schedule, schedule_text) = schedule.unzip();
            let mut step = Step {
                schedule,
                retry,
                stopped,
                following: build.following,
                works_in_order: build.works_in_order,
                ..Step::new(name, info.name, instance, Vec::new())
            };
            add_to_fingerprint(&mut step, (fingerprint, schedule_text, retry.attempts, retry.delay, retry.max_delay));
            sketch.relationships.extend(build.added_routes);
            (sketch.step, sketch.claims) = (Some(step), build.claims);
        }
        sketch
    }
}

pub(crate) fn add_to_fingerprint(step: &mut Step, more: impl Hash) {
    let mut hasher = DefaultHasher::new();
    (step.fingerprint, more).hash(&mut hasher);
    step.fingerprint = hasher.finish();
}

/// The schedule, and text that changes when it does.
fn read_schedule(reader: &mut Reader, node: &Node) -> Option<(Schedule, String)> {
    if node.is_map() {
        let CronRule { cron, zone } = reader.read(node)?;
        // Each field is tried alone, so that a mistake is placed on its own line.
        let zone_is_known = reader.accept(&node.find("zone"), Cron::parse("* * * * *", zone.as_deref())).is_some();
        let parsed =
            reader.accept(&node.find("cron"), Cron::parse(&cron, zone.as_deref().filter(|_| zone_is_known)))?;
        return Some((Schedule::Cron(Box::new(parsed)), format!("{cron} {zone:?}")));
    }
    if let Some(cron) = node.text().filter(|text| text.contains('*')) {
        return reader.refuse(node, format!("write a cron schedule as `{{cron: \"{cron}\"}}`"));
    }
    let interval = longer_than_zero(reader, node)?;
    Some((Schedule::Every(interval.0), interval.to_string()))
}

fn read_retry(reader: &mut Reader, node: &Node) -> Option<Retry> {
    if node.text().is_some() {
        return reader
            .refuse(node, "expected `{attempts, delay, max_delay}`; the relationship `retry` belongs under `routes`");
    }
    let (rule, default) = (reader.read::<RetryRule>(node)?, Retry::default());
    for given in ["delay", "max_delay"].map(|key| reader.given(node, key)).iter().flatten() {
        longer_than_zero(reader, given)?;
    }
    let (delay, max_delay) = match (rule.delay, rule.max_delay) {
        (Some(delay), Some(max_delay)) if max_delay < delay => {
            return reader.refuse(&node.find("max_delay"), format!("is shorter than `delay` ({delay})"));
        }
        (Some(delay), max_delay) => (delay.0, max_delay.map_or(default.max_delay.max(delay.0), |span| span.0)),
        (None, Some(max_delay)) => (default.delay.min(max_delay.0), max_delay.0),
        (None, None) => (default.delay, default.max_delay),
    };
    Some(Retry { attempts: rule.attempts.map(NonZeroU32::get), delay, max_delay })
}

pub(crate) fn longer_than_zero(reader: &mut Reader, node: &Node) -> Option<Span> {
    let span = reader.read::<Span>(node)?;
    if span.0.is_zero() { reader.refuse(node, "must be longer than zero") } else { Some(span) }
}

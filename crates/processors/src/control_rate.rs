use std::{
    collections::{HashMap, VecDeque},
    num::NonZeroU64,
};

use millrace_sdk::prelude::*;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

/// Lets only so much through in any stretch of time. The rest waits, in order.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ControlRate {
    /// The most FlowFiles in each `per`.
    count: Option<NonZeroU64>,
    /// The most content in each `per`, in place of `count`. A larger FlowFile passes alone, and uses up more time.
    size: Option<ByteSize>,
    /// The stretch of time.
    #[serde(default = "one_second")]
    per: Span,
    /// Gives each value of this its own allowance, such as `${customer}`.
    by: Option<Expr>,
}

fn one_second() -> Span {
    Span::seconds(1)
}

routes! {
    /// The FlowFile, when its time has come.
    Success = "success",
}

/// How many values of `by` may be waiting for their time at once.
const GROUPS_AT_ONCE: usize = 256;

struct Throttle {
    settings: ControlRate,
    allowance: u64,
    groups: Mutex<HashMap<Text, Usage>>,
}

/// What has passed and still counts, with when each stops counting.
#[derive(Default)]
struct Usage {
    passed: VecDeque<(Instant, u64)>,
    total: u64,
}

impl Definition for ControlRate {
    const INFO: Info =
        Info::new("ControlRate", ROUTES).listed(Category::Routing, "throttle limit slow delay pace").examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        let allowance = match (self.count, self.size) {
            (Some(count), None) => count.get(),
            (None, Some(ByteSize(size @ 1..))) => size,
            _ => return Err(Invalid::new("", "give either `count` or `size`, above zero")),
        };
        Ok(Processor::call(Throttle { settings: self, allowance, groups: Mutex::default() }))
    }
}

impl Throttle {
    fn group(&self, file: &FlowFile) -> Result<Text, Fault> {
        Ok(self.settings.by.as_ref().map(|by| by.evaluate(file)).transpose()?.unwrap_or_default().into())
    }

    /// Books `cost` at the earliest time that it fits.
    fn book(&self, group: Text, cost: u64) -> Instant {
        let (mut groups, mut at) = (self.groups.lock(), Instant::now());
        if groups.len() == groups.capacity() {
            groups.retain(|_, usage| usage.passed.back().is_some_and(|(until, _)| *until > at));
        }
        let Usage { passed, total } = groups.entry(group).or_default();
        while let Some((until, freed)) =
            passed.pop_front_if(|(until, _)| *until <= at || *total + cost > self.allowance)
        {
            (at, *total) = (at.max(until), *total - freed);
        }
        passed.push_back((at + self.settings.per.0.mul_f64((cost as f64 / self.allowance as f64).max(1.0)), cost));
        *total += cost;
        at
    }
}

impl Call for Throttle {
    fn preview(&self, file: &FlowFile) -> Result<FlowFile, Fault> {
        Ok(file.clone())
    }

    fn send<'a>(
        &'a self,
        file: &'a FlowFile,
        context: &'a mut dyn CallContext,
    ) -> BoxFuture<'a, Result<Routed, Fault>> {
        Box::pin(async move {
            let at = self.book(self.group(file)?, if self.settings.size.is_some() { file.content.len() } else { 1 });
            // Even a sleep that is already over waits for the timer's next millisecond.
            if at > Instant::now() {
                sleep_until(at).await;
            }
            Ok(context.out().forward(Route::Success, file))
        })
    }

    fn shape(&self) -> CallShape {
        let concurrency = if self.settings.by.is_some() { GROUPS_AT_ONCE } else { 1 };
        CallShape { concurrency, local: true, ..CallShape::default() }
    }

    fn order_key(&self, file: &FlowFile) -> Option<Text> {
        self.settings.by.as_ref().and_then(|_| self.group(file).ok())
    }
}

const EXAMPLES: &[Example] = &[
    example(
        "one group's wait holds up no other",
        "{count: 1, per: 1m, by: '${user}'}",
        "(user=a) 1 | (user=a) 2 | (user=b) 3",
        "success: 1 | success: 3 | success: 2",
    ),
    rejected("no limit", "per: 1m", "give either `count` or `size`"),
];

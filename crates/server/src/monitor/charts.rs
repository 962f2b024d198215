//! The last hour of a flow. Only values that are not zero are kept, so an idle processor costs nothing.

use std::collections::{HashMap, VecDeque};

use millrace_engine::{QueueStatus, Role};
use millrace_sdk::{Relationship, Text};
use tokio::time::Instant;

use super::{Counter, Totals, rename_totals};
use crate::model::Chart;

pub const CHART_STEP_SECONDS: u64 = 10;
const POINTS: usize = (3600 / CHART_STEP_SECONDS) as usize;

pub enum Subject<'a> {
    /// What its sources bring in, and what its last processors take.
    Flow {
        is_source: &'a dyn Fn(&str) -> bool,
        is_last: &'a dyn Fn(&str) -> bool,
    },
    Processor(&'a str),
    Wire {
        from: &'a str,
        to: &'a str,
        relationships: Vec<&'a str>,
    },
}

/// Values by the number of their point.
type Series = VecDeque<(usize, f64)>;

pub struct Charts {
    times: VecDeque<i64>,
    /// The number of the first point in `times`.
    first: usize,
    last: (Instant, Totals),
    rates: HashMap<Counter, Series>,
    /// By producer, if there is one, and consumer.
    depths: HashMap<(Option<Text>, Text), Series>,
}

impl Default for Charts {
    fn default() -> Self {
        let (times, rates, depths) = Default::default();
        Self { times, first: 0, last: (Instant::now(), Totals::new()), rates, depths }
    }
}

impl Charts {
    pub fn add(&mut self, totals: Totals, queues: &[QueueStatus]) {
        let (point, seconds) = (self.first + self.times.len(), self.last.0.elapsed().as_secs_f64().max(1.0));
        self.times.push_back(crate::unique::now());
        for (counter, total) in &totals {
            let gained = total.saturating_sub(self.last.1.get(counter).copied().unwrap_or(0));
            if gained > 0 {
                self.rates.entry(counter.clone()).or_default().push_back((point, gained as f64 / seconds));
            }
        }
        for queue in queues.iter().filter(|queue| queue.count > 0 && queue.name.role != Role::DeadLetters) {
            let from = if let Role::Connection { from } = &queue.name.role { Some(from.clone()) } else { None };
            self.depths.entry((from, queue.name.step.clone())).or_default().push_back((point, queue.count as f64));
        }
        self.last = (Instant::now(), totals);
        if self.times.len() > POINTS {
            self.times.pop_front();
            self.first += 1;
            let trim = |series: &mut Series| {
                while series.pop_front_if(|(point, _)| *point < self.first).is_some() {}
                !series.is_empty()
            };
            self.rates.retain(|_, series| trim(series));
            self.depths.retain(|_, series| trim(series));
        }
    }

    pub fn of(&self, subject: &Subject) -> Chart {
        let rate = |counts: &dyn Fn(&str, Option<&str>) -> bool| {
            self.sum(&self.rates, |counter| counts(&counter.step, counter.relationship.as_deref()))
        };
        let depth = |counts: &dyn Fn(Option<&str>, &str) -> bool| {
            self.sum(&self.depths, |(from, to)| counts(from.as_deref(), to))
                .into_iter()
                .map(|count| count as u64)
                .collect()
        };
        let is_result =
            |relationship: Option<&str>| relationship.is_some_and(|name| name != "original" && !is_failure(name));
        let (taken, sent, failed, queued) = match subject {
            Subject::Flow { is_source, is_last } => (
                rate(&|step, to| is_source(step) && is_result(to)),
                rate(&|step, to| is_last(step) && to.is_none()),
                rate(&|_, to| to.is_some_and(is_failure)),
                depth(&|_, _| true),
            ),
            Subject::Processor(name) => (
                rate(&|step, to| step == *name && to.is_none()),
                rate(&|step, to| step == *name && is_result(to)),
                rate(&|step, to| step == *name && to.is_some_and(is_failure)),
                depth(&|_, to| to == *name),
            ),
            Subject::Wire { from, to, relationships } => {
                let entered = rate(&|step, to| step == *from && to.is_some_and(|to| relationships.contains(&to)));
                let queued: Vec<u64> = depth(&|producer, consumer| producer == Some(from) && consumer == *to);
                let growth = queued.iter().zip(queued.first().into_iter().chain(&queued));
                let growth = growth.map(|(now, before)| (*now as f64 - *before as f64) / CHART_STEP_SECONDS as f64);
                let left = entered.iter().zip(growth).map(|(entered, growth)| (entered - growth).max(0.0)).collect();
                (entered, left, vec![0.0; self.times.len()], queued)
            }
        };
        Chart { times: self.times.iter().copied().collect(), taken, sent, failed, queued }
    }

    pub fn rename(&mut self, rename: impl Fn(&Text) -> Text + Copy) {
        rename_totals(&mut self.last.1, rename);
        rename_totals(&mut self.rates, rename);
        let depths = self.depths.drain();
        self.depths = depths.map(|((from, to), series)| ((from.as_ref().map(rename), rename(&to)), series)).collect();
    }

    fn sum<K>(&self, all: &HashMap<K, Series>, counts: impl Fn(&K) -> bool) -> Vec<f64> {
        let mut sums = vec![0.0; self.times.len()];
        let values = all.iter().filter(|(key, _)| counts(key)).flat_map(|(_, series)| series);
        values.for_each(|(point, value)| sums[point - self.first] += value);
        sums
    }
}

fn is_failure(relationship: &str) -> bool {
    relationship == Relationship::FAILURE.name || relationship == "no_retry"
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn an_hour_is_kept_and_follows_a_rename() {
        let mut charts = Charts::default();
        let counter = |step: &str, to: Option<&str>| Counter { step: step.into(), relationship: to.map(Text::new) };
        for point in 1..=400 {
            tokio::time::advance(Duration::from_secs(CHART_STEP_SECONDS)).await;
            let name = if point < 200 { "old" } else { "new" };
            if point == 200 {
                charts.rename(|_| "new".into());
            }
            let totals = [(None, 50 * point), (Some("success"), 40 * point), (Some("failure"), 10 * point.min(30))];
            charts.add(totals.into_iter().map(|(to, total)| (counter(name, to), total)).collect(), &[]);
        }
        let chart = charts.of(&Subject::Processor("new"));
        assert_eq!((chart.taken, chart.sent, chart.failed), (vec![5.0; 360], vec![4.0; 360], vec![0.0; 360]));
        assert_eq!(charts.rates.len(), 2, "a series that has been zero for an hour is dropped");
    }
}

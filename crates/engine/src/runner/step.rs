//! One start of one step, and what every kind of runner does with it.

use std::{
    any::Any,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use futures::future::OptionFuture;
use millrace_history::{BORN, Recorder};
use millrace_sdk::{
    Content, Fault, FlowFile, Origin, Output, PieceCommitter, Port, Processor, Progress, Receipt, Schedule, Text, attr,
    plan::{Retry, Routing, Secrets, Step, Target},
};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::{
    sync::Notify,
    time::{Instant, sleep_until},
};
use tokio_util::sync::CancellationToken;

use super::{
    gauge::{Gauge, Shift, Thinned},
    meter::{Meter, count_by_port},
    trails,
};
use crate::{
    core::Core,
    ledger::{Reading, Report, Room, SWEEPER, StepId, Transaction, Work, is_origin, space},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Continuous,
    /// One queued FlowFile, or for a source one tick or emission. A passing fault ends it.
    Once,
    /// The same, on a tick that is in no queue.
    OneTick,
}

/// What a step has from its flow.
pub struct Place {
    pub core: Arc<Core>,
    pub flow: Text,
    pub home: Text,
    pub secrets: Secrets,
    pub meter: Arc<Meter>,
    pub signal: Arc<Notify>,
}

/// One of a step's relationships, and where it leads.
pub struct Outlet {
    pub relationship: Text,
    pub fails: bool,
    pub ends: bool,
}

pub struct RunningStep {
    pub id: StepId,
    pub mode: Mode,
    pub core: Arc<Core>,
    pub flow: Text,
    pub name: Text,
    /// The name that it first had.
    pub home: Text,
    /// Under which its state is kept.
    pub space: Text,
    /// Its id in the families that it gathers, if it gathers any.
    pub gatherer: u64,
    /// Of the FlowFiles that begin here, unless it has partitions.
    pub origin: Origin,
    pub reading: Arc<Reading>,
    pub type_name: &'static str,
    pub fingerprint: u64,
    pub is_source: bool,
    pub is_sink: bool,
    pub lingers: bool,
    pub works_in_order: bool,
    pub reaches_outside: bool,
    pub retry: Retry,
    pub schedule: Option<Schedule>,
    /// By port: whether the processor should make that output at all.
    pub wanted: Arc<[bool]>,
    pub signal: Arc<Notify>,
    /// Makes its schedule fire now.
    pub fire: Notify,
    pub stop: CancellationToken,
    /// It has returned, or was abandoned, or never ran.
    pub finished: CancellationToken,
    pub meter: Arc<Meter>,
    pub recorder: Option<Arc<Recorder>>,
    /// Units that the processor is working on, those that need only this machine to end, and those awaiting a retry.
    pub busy: Gauge,
    pub computing: Gauge,
    pub retrying: Gauge,
    /// Units that wait for nothing but time to pass, those awaiting a retry among them.
    pub paused: Gauge,
    /// By port.
    outlets: Mutex<Arc<[Outlet]>>,
    last_trouble: Mutex<Option<(Instant, String)>>,
    /// It has committed since its last trouble.
    recovered: AtomicBool,
    secrets: Secrets,
    troubles: Thinned,
    dead_letters: Thinned,
    expiries: Thinned,
}

impl RunningStep {
    pub fn new(id: StepId, place: Place, step: &Step, mode: Mode) -> Self {
        let Place { core, flow, home, secrets, meter, signal } = place;
        let space = space(&flow, &home, step.type_name);
        let running = Self {
            id,
            mode,
            origin: Origin::new(Origin::partition_named(&space), false, None),
            reading: Arc::default(),
            recorder: core.history.recorder(&flow),
            core,
            flow,
            home,
            name: Text::new(&step.name),
            gatherer: u64::from_be_bytes(Sha256::digest(space.as_bytes()).as_chunks().0[0]),
            space,
            type_name: step.type_name,
            fingerprint: step.fingerprint,
            is_source: matches!(step.processor, Processor::Source(_)),
            is_sink: matches!(step.processor, Processor::Sink(_)),
            lingers: matches!(&step.processor, Processor::Sink(sink) if sink.lingers()),
            works_in_order: step.works_in_order,
            reaches_outside: step.processor.reaches_outside(),
            retry: step.retry,
            schedule: step.schedule.clone(),
            wanted: wanted_ports(step),
            signal,
            fire: Notify::new(),
            stop: CancellationToken::new(),
            finished: CancellationToken::new(),
            meter,
            busy: Gauge::default(),
            computing: Gauge::default(),
            retrying: Gauge::default(),
            paused: Gauge::default(),
            last_trouble: Mutex::new(None),
            outlets: Mutex::new(outlets(step)),
            recovered: AtomicBool::new(false),
            secrets,
            troubles: Thinned::default(),
            dead_letters: Thinned::default(),
            expiries: Thinned::default(),
        };
        running.open(step);
        running
    }

    /// Another start of the same step.
    pub fn again(&self, id: StepId, step: &Step, mode: Mode) -> Self {
        let place = Place {
            core: self.core.clone(),
            flow: self.flow.clone(),
            home: self.home.clone(),
            secrets: self.secrets.clone(),
            meter: self.meter.clone(),
            signal: self.signal.clone(),
        };
        let running = Self { reading: self.reading.clone(), ..Self::new(id, place, step, mode) };
        running.open(step);
        running
    }

    fn open(&self, step: &Step) {
        let has_partitions = matches!(&step.processor, Processor::Source(source) if source.has_partitions());
        if is_origin(step) && !has_partitions {
            self.report_connected(self.mode == Mode::Continuous);
        }
    }

    /// For a step that is one partition.
    pub fn report_connected(&self, is_connected: bool) {
        let progress = Progress::always(self.origin.partition());
        self.report(Some(vec![Progress { caught_up: progress.caught_up.filter(|_| is_connected), ..progress }]));
    }

    pub fn report(&self, partitions: Option<Vec<Progress>>) {
        *self.reading.0.lock() =
            partitions.map(|partitions| Report { partitions, stop: self.stop.clone(), relayed: None });
    }

    /// Whether it can go on as `step`, with at most its routes changed.
    pub fn can_continue_as(&self, step: &Step) -> bool {
        (self.type_name, self.fingerprint) == (step.type_name, step.fingerprint)
            && self.is_source == matches!(step.processor, Processor::Source(_))
            && self.wanted == wanted_ports(step)
    }

    pub fn reroute(&self, step: &Step) {
        *self.outlets.lock() = outlets(step);
    }

    /// Whether it takes whatever work comes.
    pub fn runs_on(&self) -> bool {
        self.mode == Mode::Continuous && !self.stop.is_cancelled()
    }

    pub fn is_running_once(&self) -> bool {
        self.mode != Mode::Continuous && !self.finished.is_cancelled()
    }

    /// Whether a tap wants to see outputs whose routes end.
    pub fn is_watched(&self) -> bool {
        self.meter.watches_ends(&self.outlets.lock())
    }

    pub fn output(&self, pieces: Option<Box<dyn PieceCommitter>>) -> Output {
        let mut out = Output::new(self.wanted.clone(), self.core.spool.clone(), pieces);
        out.watch(self.is_watched());
        out
    }

    pub fn new_tick(&self) -> FlowFile {
        let mut tick = FlowFile::new(Content::default());
        tick.origin = self.origin;
        if self.recorder.as_ref().is_some_and(|recorder| recorder.admit(Some(&self.home), 1) == 1) {
            tick.set_mark(BORN);
        }
        tick
    }

    /// `None` if the step was replaced.
    pub fn commit(&self, mut transaction: Transaction) -> Option<Receipt> {
        // Recording large content takes long, and nothing has moved until the commit is made.
        let _computing = self.computing.raise();
        let outlets = self.outlets.lock().clone();
        let counts = count_by_port(&transaction.sent, outlets.len());
        let any_failed = outlets.iter().zip(&counts).any(|(outlet, count)| outlet.fails && *count > 0);
        if any_failed {
            let failed = transaction.sent.iter_mut().filter(|(port, _)| *port == Port::FAILURE);
            failed.for_each(|(_, file)| self.mask_cause(file));
        }
        // Before the commit, since the outputs must be queued with their marks.
        trails::record(self, &mut transaction, &outlets, any_failed);
        self.meter.show(&transaction.sent, &outlets, &counts);
        let taken = if transaction.expired { 0 } else { transaction.finished.len() };
        let did_work = taken > 0 || !transaction.sent.is_empty();
        let counted = std::mem::take(&mut transaction.sent.counted);
        let committed = self.core.commit(self.id, transaction)?;
        counted.iter().for_each(|(counter, more)| self.meter.count(&self.secrets.mask(counter), *more));
        self.meter.add(taken, &outlets, &counts);
        self.recovered.fetch_or(did_work, Relaxed);
        if let Some((count, cause)) = committed.dead
            && let Some(count) = self.dead_letters.add(count)
        {
            tracing::warn!(flow = %self.flow, processor = %self.name, count, ?cause, "sent to the dead letters");
        }
        Some(committed.receipt)
    }

    pub fn mask_cause(&self, file: &mut FlowFile) {
        if let Some(masked) = file.get(attr::ERROR_MESSAGE).map(|cause| Text::new(self.secrets.mask(&cause))) {
            file.set(attr::ERROR_MESSAGE, masked);
        }
    }

    pub fn expire(&self, work: Work) {
        if let Some(count) = self.expiries.add(work.len()).filter(|_| self.type_name != SWEEPER) {
            tracing::warn!(flow = %self.flow, processor = %self.name, count, "ended for waiting longer than `expire`");
        }
        self.commit(Transaction { finished: work, expired: true, ..Transaction::default() });
    }

    pub fn warn(&self, cause: &str) {
        let cause = self.secrets.mask(cause);
        if let Some(times) = self.troubles.add(1) {
            tracing::warn!(flow = %self.flow, processor = %self.name, times, ?cause, "will try again");
        }
        *self.last_trouble.lock() = Some((Instant::now(), cause.into_owned()));
        self.recovered.store(false, Relaxed);
    }

    /// The last passing fault, if it is being retried or was within `recent`.
    pub fn trouble_within(&self, recent: Duration) -> Option<String> {
        let (at, cause) = self.last_trouble.lock().clone()?;
        (self.retrying.get() > 0 || at.elapsed() <= recent).then_some(cause)
    }

    pub fn recover(&self) {
        self.recovered.store(true, Relaxed);
    }

    /// The last passing fault, unless the step has got anywhere since.
    pub fn standing_trouble(&self) -> Option<String> {
        self.trouble_within(Duration::MAX).filter(|_| !self.has_recovered())
    }

    pub fn has_recovered(&self) -> bool {
        self.retrying.get() == 0 && self.recovered.load(Relaxed)
    }

    pub fn pause(&self) -> Shift<'_> {
        let paused = self.paused.raise();
        self.core.activity.notify_waiters();
        paused
    }

    /// Waits until the step may add to its queues. `false` if it is told to stop first.
    pub async fn room(&self) -> bool {
        loop {
            let signalled = self.signal.notified();
            let room = self.core.ledger.lock().room(self.id, Instant::now());
            let Room::Nothing(until) = room else { return true };
            tokio::select! {
                () = signalled => {}
                Some(()) = OptionFuture::from(until.map(sleep_until)) => {}
                () = self.stop.cancelled() => return false,
            }
        }
    }
}

fn outlets(step: &Step) -> Arc<[Outlet]> {
    let outlet = |(port, routing): (usize, &Routing)| Outlet {
        relationship: Text::new(&routing.relationship),
        fails: Port(port) == Port::FAILURE || routing.target == Target::DeadLetters,
        ends: routing.target == Target::END,
    };
    step.routes.iter().enumerate().map(outlet).collect()
}

/// Only computing steps skip outputs that would end: they are cheap to restart when that changes.
fn wanted_ports(step: &Step) -> Arc<[bool]> {
    let computes = !matches!(step.processor, Processor::Call(_) | Processor::Sink(_) | Processor::Source(_));
    (0..)
        .zip(&step.routes)
        .map(|(port, routing)| !computes || Port(port) == Port::FAILURE || routing.target != Target::END)
        .collect()
}

pub fn stopped() -> Fault {
    Fault::unavailable("the processor is stopping")
}

/// A bug in a processor fails the FlowFile that met it, and the rest flow on.
pub fn panicked(panic: Box<dyn Any + Send>) -> Fault {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Fault::Bad(format!("the processor has a bug: {}", message.unwrap_or("it panicked")))
}

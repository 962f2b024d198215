//! One budget over all that the data directory holds, and the decision to pause intake.
//!
//! As the directory fills, the history shrinks to nothing, then the store keeps less garbage, and then intake pauses.
//! Nothing else is ever deleted for room. Steps that are not sources go on, because that is how queues drain.

use std::{
    io::{self, ErrorKind},
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use millrace_sdk::{ByteSize, Spool};
use parking_lot::Mutex;
use tokio::{task::spawn_blocking, time::sleep};

use crate::core::Core;

/// Below this, the room that is kept for draining would leave too little for data.
pub const LEAST_DISK_BUDGET: u64 = 200_000_000;
/// Intake pauses this far below the budget, for what is in memory then and for copying one segment forward.
const HEADROOM: u64 = 40_000_000;
/// Whatever the budget, a tenth of the file system is left free, up to this much.
const MOST_LEFT_FREE: u64 = 1_000_000_000;
/// Intake resumes once a twentieth of its limit is free again, or this much, so that it does not flap.
const MOST_TO_RESUME: u64 = 64_000_000;
const SURVEY_INTERVAL: Duration = Duration::from_secs(1);

/// In bytes. The five parts add up to `used`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DiskUsage {
    /// What was set, or less if the file system has less to give. `None` in memory.
    pub budget: Option<u64>,
    pub used: u64,
    /// The content of queued FlowFiles, with those in bins.
    pub queued: u64,
    /// The content of dead letters.
    pub dead_letters: u64,
    pub history: u64,
    /// Attributes, processors' state, caches, layers and the server's records.
    pub state: u64,
    /// The index, the reserve, garbage that is not yet reclaimed, and what was set aside as damaged.
    pub overhead: u64,
    /// Why intake is paused.
    pub paused: Option<String>,
}

pub struct DiskBudget {
    /// For sources, whose large content would otherwise pass the limit in one stride.
    pub intake_spool: Spool,
    content_limit: Arc<AtomicU64>,
    /// Locked before the store and the ledger.
    figures: Mutex<Figures>,
    /// With all that is live under `state`. Apart from `figures`, so that reading it waits for no disk.
    usage: Mutex<DiskUsage>,
}

#[derive(Default)]
struct Figures {
    configured: Option<u64>,
    /// What the directory could hold before the file system is nearly full.
    available: Option<u64>,
    beside_log: u64,
    /// That was measured while the reserve was given up, so the disk has less room than it says once that is retaken.
    omits_reserve: bool,
    /// Why the last checkpoint failed.
    failure: Option<(ErrorKind, String)>,
    is_at_limit: bool,
}

impl DiskBudget {
    pub fn new(spool: &Spool) -> Self {
        let content_limit = Arc::new(AtomicU64::new(u64::MAX));
        let intake_spool = spool.within(content_limit.clone());
        Self { intake_spool, content_limit, figures: Mutex::default(), usage: Mutex::default() }
    }
}

/// Sets the budget, and from then on follows the file system, which others may fill and free.
pub fn start(core: &Arc<Core>, budget: Option<u64>) -> io::Result<()> {
    core.disk.figures.lock().configured = budget;
    if survey(core)? {
        tokio::spawn(keep_surveying(Arc::downgrade(core)));
    }
    Ok(())
}

async fn keep_surveying(core: Weak<Core>) {
    loop {
        sleep(SURVEY_INTERVAL).await;
        let Some(core) = core.upgrade() else { return };
        // A disk that cannot be surveyed cannot be written either, and the checkpoints report that.
        _ = spawn_blocking(move || survey(&core)).await;
    }
}

/// `false` if there is no file system.
fn survey(core: &Core) -> io::Result<bool> {
    let mut figures = core.disk.figures.lock();
    let has_file_system = measure(core, &mut figures)?;
    review(core, &mut figures);
    Ok(has_file_system)
}

fn measure(core: &Core, figures: &mut Figures) -> io::Result<bool> {
    // The history links to content files, so their sum would count some twice and promise room that is not there.
    let held = || io::Result::Ok(core.store.log_size()?.total + core.spool.total().max(core.history.size()));
    let (held_before, has_reserve, survey) = (held()?, core.store.has_reserve(), core.store.survey()?);
    if let Some(survey) = survey {
        // What was deleted meanwhile may have been counted as free too.
        let reachable = (held_before.min(held()?) + survey.beside_log).saturating_add(survey.free);
        let left_free = MOST_LEFT_FREE.min(survey.capacity / 10);
        figures.available = (survey.capacity > 0).then(|| reachable.saturating_sub(left_free));
        figures.beside_log = survey.beside_log;
    }
    figures.omits_reserve = !has_reserve;
    Ok(survey.is_some())
}

/// It blocks.
pub fn after_checkpoint(core: &Core, outcome: &io::Result<()>) {
    let mut figures = core.disk.figures.lock();
    figures.failure = outcome.as_ref().err().map(|error| (error.kind(), error.to_string()));
    if figures.omits_reserve && core.store.has_reserve() {
        // If this fails, intake stays paused until a survey succeeds.
        _ = measure(core, &mut figures);
    }
    review(core, &mut figures);
}

fn review(core: &Core, figures: &mut Figures) {
    let (log, content) = (core.store.log_size().unwrap_or_default(), core.spool.total());
    let needed = log.total + content + figures.beside_log;
    let configured_limit = figures.configured.map(|budget| budget.saturating_sub(HEADROOM));
    let limit = configured_limit.into_iter().chain(figures.available).min().unwrap_or(u64::MAX);
    let resume_below = limit - MOST_TO_RESUME.min(limit / 20);
    figures.is_at_limit = needed >= if figures.is_at_limit { resume_below } else { limit };

    let is_full = figures.omits_reserve
        || !core.store.has_reserve()
        || matches!(figures.failure, Some((ErrorKind::StorageFull | ErrorKind::QuotaExceeded, _)));
    let for_history = if is_full { 0 } else { resume_below.saturating_sub(needed) };
    // A shard's history is its node's, whose own engine sizes it.
    let history = if core.sharding.is_some() { 0 } else { core.history.fit_within(for_history) };
    core.disk.content_limit.store(limit.saturating_sub(needed - content), Relaxed);
    let is_short = needed >= limit - limit / 4;
    if !core.store.set_short_of_space(is_short) && is_short {
        // Reclaiming follows a checkpoint, and none may be due.
        drop(core.sync());
    }

    let paused = match (&figures.failure, figures.configured) {
        (Some((_, cause)), _) => Some(format!("cannot write to the data directory: {cause}")),
        _ if is_full => Some("the disk is full".into()),
        _ if !figures.is_at_limit => None,
        (_, Some(budget)) if configured_limit == Some(limit) => {
            Some(format!("the data directory has reached --disk-budget ({})", ByteSize(budget)))
        }
        _ => Some("the disk is nearly full".into()),
    };
    core.ledger.lock().pause_intake(paused.is_some());
    let mut usage = core.disk.usage.lock();
    match &paused {
        _ if paused == usage.paused => {}
        Some(cause) => tracing::error!(%cause, "intake is paused while queues drain"),
        None => tracing::info!("the data directory takes writes again; intake resumes"),
    }
    let state = content + log.live.min(log.total);
    let budget = figures.configured.into_iter().chain(figures.available).min();
    *usage = DiskUsage {
        budget,
        used: needed + history,
        history,
        state,
        overhead: needed - state,
        paused,
        ..DiskUsage::default()
    };
}

pub fn usage(core: &Core) -> DiskUsage {
    let (queued, dead_letters) = core.ledger.lock().content_bytes();
    let usage = core.disk.usage.lock().clone();
    // Some of what is queued is only in memory, and queues may share a content file.
    let dead_letters = dead_letters.min(usage.state);
    let queued = queued.min(usage.state - dead_letters);
    DiskUsage { queued, dead_letters, state: usage.state - queued - dead_letters, ..usage }
}

use std::future::pending;

use parking_lot::Mutex;
use tokio::{sync::oneshot, time::Instant};
use tokio_util::sync::CancellationToken;

use super::*;

/// An endless queue, and an engine whose disk syncs only when told to.
struct Fake {
    start: Instant,
    events: Mutex<Vec<String>>,
    unsynced: Mutex<Vec<oneshot::Sender<()>>>,
    failing_deletes: Mutex<u32>,
    stopping: CancellationToken,
}

impl Fake {
    fn note(&self, event: &str, count: usize) {
        self.events.lock().push(format!("{}s {event} {count}", self.start.elapsed().as_secs()));
    }
}

impl Queue for Arc<Fake> {
    type Lease = ();
    const MOST_AT_ONCE: usize = 10;

    async fn receive(&self, most: usize) -> Result<(Sent, Vec<()>), Fault> {
        self.note("receive", most);
        Ok((Sent::all_to(Port::FIRST, vec![FlowFile::new(""); most]), vec![(); most]))
    }

    async fn extend(&self, leases: &mut [()]) -> Result<(), Fault> {
        self.note("extend", leases.len());
        Ok(())
    }

    async fn delete(&self, leases: &mut Vec<()>) -> Result<(), Fault> {
        self.note("delete", leases.len());
        let mut failing = self.failing_deletes.lock();
        failing.checked_sub(1).map_or(Ok(()), |left| {
            *failing = left;
            Err(Fault::unavailable("down"))
        })
    }
}

impl Intake for Fake {
    fn emit(&self, _: Emission) -> Result<Receipt, Fault> {
        let (sender, receipt) = Receipt::pending();
        self.unsynced.lock().push(sender);
        Ok(receipt)
    }

    fn sync(&self) -> Receipt {
        self.unsynced.lock().drain(..).for_each(|sender| _ = sender.send(()));
        Receipt::READY
    }

    fn room(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }

    fn stopping(&self) -> &CancellationToken {
        &self.stopping
    }

    fn has_room(&self) -> bool {
        true
    }

    fn get(&self, _: &str) -> Result<Option<Bytes>, Fault> {
        Ok(None)
    }

    fn tick(&self) -> BoxFuture<'_, ()> {
        Box::pin(pending())
    }

    fn spool(&self) -> &Spool {
        unreachable!("messages are small")
    }

    fn identity(&self) -> &str {
        ""
    }

    fn first_name(&self) -> &str {
        ""
    }

    fn is_timed(&self) -> bool {
        false
    }

    fn warn(&self, _: &str) {}
    fn report(&self, _: Option<Vec<Progress>>) {}
    fn keep_awake(&self) {}
}

/// The source is stopped, which syncs, after `seconds`.
async fn check(limit: u64, seconds: u64, failing_deletes: u32, expected: &str) {
    let (events, unsynced, stopping) = Default::default();
    let fake =
        Arc::new(Fake { start: Instant::now(), events, unsynced, stopping, failing_deletes: failing_deletes.into() });
    let reader = Reader {
        queue: fake.clone(),
        visibility: Duration::from_secs(30),
        pause: Duration::ZERO,
        concurrency: 4,
        quota: Quota::new(Some(limit)),
        acknowledge: Acknowledge::Eventually,
    };
    let running = tokio::spawn(Arc::new(reader).run(fake.clone()));
    sleep(Duration::from_secs(seconds)).await;
    fake.stopping.cancel();
    running.await.unwrap().unwrap();
    assert_eq!(fake.events.lock().join(", "), expected);
}

#[tokio::test(start_paused = true)]
async fn messages_stay_hidden_until_safe_and_are_then_deleted() {
    check(3, 25, 0, "0s receive 3, 10s extend 3, 20s extend 3, 25s delete 3").await;
    check(3, 1, 1, "0s receive 3, 1s delete 3, 1s delete 3").await;
    check(12, 1, 0, "0s receive 10, 0s receive 2, 1s delete 10, 1s delete 2").await;
}

//! The way from a stream of messages into the engine: batches, back pressure and `limit`.

use std::{
    borrow::Cow,
    pin::{Pin, pin},
    task::Poll,
};

use futures::{Stream, StreamExt, future::poll_fn};
use millrace_sdk::prelude::*;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

const BATCH_COUNT: usize = 2048;
const BATCH_BYTES: u64 = 512 << 10;
/// What has already arrived when a source stops would be lost, so it may emit this many more batches.
const LAST_BATCHES: usize = 16;

pub enum Arrival {
    Message(FlowFile),
    Routed(Port, FlowFile),
    /// Only shows that the other side is there.
    KeepAlive,
}

impl Arrival {
    pub fn failure(file: FlowFile, cause: impl AsRef<str>) -> Self {
        Self::Routed(Port::FAILURE, file.with(attr::ERROR_MESSAGE, cause))
    }

    pub fn oversize(start: FlowFile, limit: ByteSize) -> Self {
        Self::failure(start, format!("the message exceeds max_message ({limit}); this is its start"))
    }
}

/// An attribute whose last value is stored under `key`, in one commit with the messages.
pub struct Position {
    pub key: String,
    pub attribute: &'static str,
}

pub struct Outlet {
    pub intake: Arc<dyn Intake>,
    /// Is cancelled when the source is told to stop, or reaches its limit.
    pub done: CancellationToken,
    pub position: Option<Position>,
    quota: Quota,
}

/// `Some` once a stream has ended or failed.
type End = Option<Result<(), Fault>>;

impl Outlet {
    pub fn new(intake: Arc<dyn Intake>, quota: &Quota) -> Self {
        let done = intake.stopping().child_token();
        if quota.left() == 0 {
            done.cancel();
        }
        Self { intake, done, position: None, quota: quota.clone() }
    }

    /// Emits until the stream ends or the source is done. Time spent waiting for room does not count as `silence`.
    pub async fn pour(
        &self,
        arrivals: impl Stream<Item = Result<Arrival, Fault>>,
        silence: Option<Duration>,
    ) -> Result<(), Fault> {
        let mut arrivals = pin!(arrivals.peekable());
        while !self.done.is_cancelled() {
            let ready = async {
                let silence = silence.unwrap_or(Duration::MAX);
                let silent = |_| Fault::unavailable(format!("nothing came for {}", Span(silence)));
                timeout(silence, arrivals.as_mut().peek()).await.map_err(silent)?;
                self.intake.room().await;
                Ok::<_, Fault>(())
            };
            self.done.run_until_cancelled(ready).await.transpose()?;
            let (batch, end) = gather(arrivals.as_mut()).await;
            self.emit(batch)?;
            if let Some(end) = end {
                return end;
            }
        }
        for _ in 0..LAST_BATCHES {
            let (batch, end) = gather(arrivals.as_mut()).await;
            let is_last = batch.is_empty() || end.is_some();
            self.emit(batch)?;
            if is_last {
                break;
            }
        }
        Ok(())
    }

    fn emit(&self, mut files: Sent) -> Result<(), Fault> {
        let allowed = self.quota.take(files.len());
        if self.quota.left() == 0 {
            files = files.into_iter().take(allowed).collect();
            self.done.cancel();
        }
        let Some(last) = files.files_mut().last() else { return Ok(()) };
        let stored = |Position { key, attribute }: &Position| {
            (key.clone(), Some(last.get_written(attribute).unwrap_or_default().into_owned().into()))
        };
        let values = self.position.iter().map(stored).collect();
        self.intake.emit(Emission { files, values, acknowledge: Acknowledge::Nothing }).map(drop)
    }
}

/// Takes what is there without waiting.
async fn gather(mut arrivals: Pin<&mut impl Stream<Item = Result<Arrival, Fault>>>) -> (Sent, End) {
    poll_fn(|context| {
        let (mut batch, mut bytes) = (Sent::default(), 0);
        for _ in 0..BATCH_COUNT {
            let (port, file) = match arrivals.as_mut().poll_next(context) {
                Poll::Ready(Some(Ok(Arrival::Message(file)))) => (Port::FIRST, file),
                Poll::Ready(Some(Ok(Arrival::Routed(port, file)))) => (port, file),
                Poll::Ready(Some(Ok(Arrival::KeepAlive))) => continue,
                Poll::Ready(end) => return Poll::Ready((batch, Some(end.transpose().map(drop)))),
                Poll::Pending => break,
            };
            bytes += file.content.len();
            batch.push(port, file);
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        Poll::Ready((batch, None))
    })
    .await
}

/// Attributes that all the messages of one connection share.
#[derive(Clone)]
pub struct Stamp(Arc<dyn Rows>);

struct Row<const N: usize>([(&'static str, String); N]);

impl Stamp {
    pub fn new<const N: usize>(names: [&'static str; N], values: [&dyn ToString; N]) -> Self {
        Self(Arc::new(Row::<N>(std::array::from_fn(|at| (names[at], values[at].to_string())))))
    }

    pub fn on(&self, content: Bytes) -> FlowFile {
        FlowFile::from_row(content, self.0.clone(), 0)
    }
}

impl<const N: usize> Rows for Row<N> {
    fn get(&self, _: u32, name: &str) -> Option<Cow<'_, str>> {
        self.0.iter().find(|(own, _)| *own == name).map(|(_, value)| value.into())
    }

    fn each(&self, _: u32, visit: &mut dyn FnMut(&str, &str)) {
        self.0.iter().for_each(|(name, value)| visit(name, value));
    }
}

/// Runs one connection after another. One that ends soon is a fault, so that the engine backs off.
pub async fn reconnecting<F>(outlet: &Outlet, connection: impl Fn() -> F) -> Result<(), Fault>
where
    F: Future<Output = Result<(), Fault>>,
{
    const LONG_ENOUGH: Duration = Duration::from_secs(20);
    while !outlet.done.is_cancelled() {
        let start = tokio::time::Instant::now();
        match connection().await {
            Err(fault) if start.elapsed() < LONG_ENOUGH => return Err(fault),
            Err(fault) => outlet.intake.warn(fault.cause()),
            Ok(()) => {}
        }
    }
    Ok(())
}

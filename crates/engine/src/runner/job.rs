//! Lets a thread follow its FlowFiles down the flow, while they are in its core's cache.
//!
//! Each step is a task of the runtime, but whoever wakes it may poll it. A thread that is running a step, or that a
//! source has lent, notes the steps that it wakes, and runs them next, the last one first. That saves waking another
//! thread, and keeps one batch on its way in place of one in each queue. After [`STINT`] the rest go to the runtime,
//! so heavy work still spreads over the cores.

use std::{
    cell::RefCell,
    collections::VecDeque,
    future::poll_fn,
    mem,
    sync::Arc,
    task::{Context, Poll, Wake, Waker},
    time::{Duration, Instant},
};

use futures::{future::BoxFuture, task::AtomicWaker};
use parking_lot::Mutex;

use crate::core::{Core, StopOnPanic};

/// How long a thread goes on from step to step.
const STINT: Duration = Duration::from_millis(2);
/// Any more that are woken together go to the runtime.
const MOST_IN_LINE: usize = 4;

thread_local! {
    static LINE: RefCell<Option<Line>> = const { RefCell::new(None) };
}

/// The steps that this thread is to run next.
struct Line {
    /// Another engine's steps may belong to another runtime.
    engine: EngineId,
    ends_at: Instant,
    jobs: VecDeque<Arc<Job>>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct EngineId(usize);

impl EngineId {
    pub fn of(core: &Arc<Core>) -> Self {
        Self(Arc::as_ptr(core).addr())
    }
}

struct Job {
    engine: EngineId,
    state: Mutex<State>,
    /// Its own task, which runs it whenever no other thread does.
    task: AtomicWaker,
}

struct State {
    /// Absent while a thread is polling it.
    future: Option<BoxFuture<'static, ()>>,
    is_woken: bool,
    is_over: bool,
}

/// Runs `future`, wherever it is woken. Dropping this drops that, as soon as no thread is polling it.
pub fn portable(engine: EngineId, future: BoxFuture<'static, ()>) -> impl Future<Output = ()> {
    let state = Mutex::new(State { future: Some(future), is_woken: true, is_over: false });
    let owner = Owner(Arc::new(Job { engine, state, task: AtomicWaker::new() }));
    poll_fn(move |context| {
        let Owner(job) = &owner;
        job.task.register(context.waker());
        follow_through(engine, || job.run());
        if job.state.lock().is_over { Poll::Ready(()) } else { Poll::Pending }
    })
}

/// Does `work`, and then runs the steps that it woke. `work` must not wait for any of them.
pub fn follow_through(engine: EngineId, work: impl FnOnce()) {
    let ends_at = Instant::now() + STINT;
    let _restore = Restore(LINE.replace(Some(Line { engine, ends_at, jobs: VecDeque::new() })));
    work();
    let next = |line: &mut Option<Line>| line.as_mut()?.jobs.pop_front_if(|_| Instant::now() < ends_at);
    while let Some(job) = LINE.with_borrow_mut(next) {
        job.run();
    }
}

/// A step that always has more to do, as in a loop, must not keep a thread that was lent.
pub async fn end_stint_if_due() {
    if LINE.with_borrow(|line| line.as_ref().is_some_and(|line| Instant::now() >= line.ends_at)) {
        tokio::task::yield_now().await;
    }
}

/// Ends a line, and gives what is left in it to the runtime.
struct Restore(Option<Line>);

impl Drop for Restore {
    fn drop(&mut self) {
        LINE.replace(self.0.take()).into_iter().flat_map(|line| line.jobs).for_each(|job| job.task.wake());
    }
}

struct Owner(Arc<Job>);

impl Drop for Owner {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.is_over = true;
        let future = state.future.take();
        // Dropping it may wake it.
        drop(state);
        drop(future);
    }
}

impl Job {
    fn run(self: &Arc<Self>) {
        let mut future = {
            let state = &mut *self.state.lock();
            let Some(future) = state.future.take_if(|_| mem::take(&mut state.is_woken)) else { return };
            future
        };
        let _guard = StopOnPanic;
        let progress = future.as_mut().poll(&mut Context::from_waker(&Waker::from(self.clone())));
        let mut state = self.state.lock();
        if progress.is_ready() || state.is_over {
            state.is_over = true;
            drop(state);
            return self.task.wake();
        }
        state.future = Some(future);
        if state.is_woken {
            drop(state);
            self.line_up(VecDeque::push_back);
        }
    }

    fn line_up(self: &Arc<Self>, join: fn(&mut VecDeque<Arc<Self>>, Arc<Self>)) {
        let has_room = |line: &&mut Line| line.engine == self.engine && line.jobs.len() < MOST_IN_LINE;
        // A thread that is ending has no line any more.
        let joined = LINE.try_with(|line| {
            line.borrow_mut().as_mut().filter(has_room).map(|line| join(&mut line.jobs, self.clone()))
        });
        if !matches!(joined, Ok(Some(()))) {
            self.task.wake();
        }
    }
}

impl Wake for Job {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let mut state = self.state.lock();
        if !mem::replace(&mut state.is_woken, true) && state.future.is_some() {
            drop(state);
            self.line_up(VecDeque::push_front);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{
        sync::atomic::{AtomicBool, Ordering::Relaxed},
        thread::{self, ThreadId},
    };

    use futures::FutureExt;
    use tokio::{sync::oneshot, task::JoinHandle};

    use super::*;

    const ENGINE: EngineId = EngineId(1);

    /// A step that has begun, and that does `then` once it is woken.
    async fn waiting(then: impl Future<Output = ()> + Send + 'static) -> (oneshot::Sender<()>, JoinHandle<()>) {
        let (wake, woken) = oneshot::channel();
        let mut job = Box::pin(portable(ENGINE, woken.then(|_| then).boxed()));
        assert!(futures::poll!(&mut job).is_pending());
        (wake, tokio::spawn(job))
    }

    /// Blocks the runtime meanwhile, so that it cannot be the one to run what is woken.
    fn wake_from_a_lent_thread(engine: EngineId, wake: oneshot::Sender<()>) -> ThreadId {
        let lent = thread::spawn(move || {
            follow_through(engine, || wake.send(()).unwrap());
            thread::current().id()
        });
        lent.join().unwrap()
    }

    async fn runs_on_the_thread_of(engine: EngineId) -> bool {
        let (tell, told) = oneshot::channel();
        let (wake, task) = waiting(async { tell.send(thread::current().id()).unwrap() }).await;
        let lent = wake_from_a_lent_thread(engine, wake);
        task.await.unwrap();
        told.await.unwrap() == lent
    }

    #[tokio::test]
    async fn a_step_runs_on_the_thread_that_woke_it_unless_that_is_another_engines() {
        assert!(!runs_on_the_thread_of(EngineId(2)).await);
        // On a busy machine a stint can be over before it has begun.
        for _ in 0..1000 {
            if runs_on_the_thread_of(ENGINE).await {
                return;
            }
        }
        panic!("the runtime ran it every time");
    }

    #[tokio::test]
    async fn a_step_that_never_waits_gives_the_thread_back_and_goes_on_in_the_runtime() {
        let is_over = Arc::new(AtomicBool::new(false));
        let seen = is_over.clone();
        let (wake, task) = waiting(async move {
            while !seen.load(Relaxed) {
                end_stint_if_due().await;
            }
        })
        .await;
        wake_from_a_lent_thread(ENGINE, wake);
        is_over.store(true, Relaxed);
        task.await.unwrap();
    }

    #[tokio::test]
    async fn aborting_its_task_drops_it() {
        let (held, dropped) = oneshot::channel::<()>();
        let (_wake, task) = waiting(async move { drop(held) }).await;
        task.abort();
        dropped.await.unwrap_err();
    }
}

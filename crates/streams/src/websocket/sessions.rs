//! A flow's open WebSockets, each with the messages that wait to be written to it.
//!
//! A sender waits only while every session of an endpoint is behind, so it goes at the pace of the fastest. One that
//! falls further behind than its limit is dropped.

use std::{
    collections::HashMap,
    mem,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use millrace_sdk::prelude::*;
use parking_lot::{Mutex, RwLock};
use tokio::sync::Notify;
use tokio_tungstenite::tungstenite::Message;
use tokio_util::sync::CancellationToken;

/// With this much unwritten, a session is behind.
const BEHIND: usize = 256 << 10;

/// What a message counts as in a backlog.
pub fn weight(message: &Message) -> usize {
    message.len() + size_of::<Message>()
}

#[derive(Default)]
pub struct Sessions {
    state: RwLock<State>,
    /// A session wrote, came or went.
    changed: Notify,
}

#[derive(Default)]
struct State {
    by_id: HashMap<String, Arc<Session>>,
    /// The endpoint of each running listener.
    listeners: Vec<Text>,
}

pub struct Session {
    pub id: String,
    pub endpoint: Text,
    /// Is cancelled when the backlog has passed its limit.
    pub overrun: CancellationToken,
    max_backlog: usize,
    /// The weight of `outbox`, and of what is being written.
    backlog: AtomicUsize,
    outbox: Mutex<Vec<Message>>,
    filled: Notify,
}

/// Dropping it removes the session.
pub struct Membership {
    pub session: Arc<Session>,
    sessions: Arc<Sessions>,
}

/// While it lives, a broadcast to its endpoint succeeds even with nobody to hear it.
pub struct Listening {
    endpoint: Text,
    sessions: Arc<Sessions>,
}

impl Sessions {
    pub fn of_flow(build: &Build) -> Arc<Self> {
        build.shared.get_or_make(build.flow, Self::default)
    }

    pub fn join(self: &Arc<Self>, endpoint: Text, max_backlog: ByteSize) -> Membership {
        let (overrun, backlog, outbox, filled) = Default::default();
        let (id, max_backlog) = (uuid::Uuid::new_v4().to_string(), max_backlog.0 as usize);
        let session = Arc::new(Session { id, endpoint, overrun, max_backlog, backlog, outbox, filled });
        self.state.write().by_id.insert(session.id.clone(), session.clone());
        self.changed.notify_waiters();
        Membership { session, sessions: self.clone() }
    }

    pub fn listen(self: &Arc<Self>, endpoint: Text) -> Listening {
        self.state.write().listeners.push(endpoint.clone());
        Listening { endpoint, sessions: self.clone() }
    }

    pub fn find(&self, id: &str) -> Option<Arc<Session>> {
        self.state.read().by_id.get(id).cloned()
    }

    /// `None` if nothing listens or is connected there.
    pub fn at(&self, endpoint: &str) -> Option<Vec<Arc<Session>>> {
        let state = self.state.read();
        let sessions: Vec<_> = state.by_id.values().filter(|session| session.endpoint == endpoint).cloned().collect();
        (!sessions.is_empty() || state.listeners.iter().any(|own| own == endpoint)).then_some(sessions)
    }

    pub async fn until_one_keeps_up(&self, endpoint: &str) {
        loop {
            let changed = self.changed.notified();
            let sessions = self.at(endpoint).unwrap_or_default();
            if sessions.is_empty() || sessions.iter().any(|session| session.keeps_up()) {
                return;
            }
            changed.await;
        }
    }
}

impl Session {
    pub fn keeps_up(&self) -> bool {
        self.backlog.load(Relaxed) <= self.behind()
    }

    fn behind(&self) -> usize {
        BEHIND.min(self.max_backlog)
    }

    /// `false` if the session has ended, or does now.
    pub fn push(&self, message: Message) -> bool {
        let before = self.backlog.fetch_add(weight(&message), Relaxed);
        if before > self.max_backlog {
            self.overrun.cancel();
            return false;
        }
        let mut outbox = self.outbox.lock();
        if outbox.is_empty() {
            self.filled.notify_one();
        }
        outbox.push(message);
        true
    }
}

impl Membership {
    pub async fn filled(&self) {
        self.session.filled.notified().await;
    }

    pub fn take(&self) -> Vec<Message> {
        mem::take(&mut self.session.outbox.lock())
    }

    pub fn wrote(&self, weight: usize) {
        let behind = self.session.behind();
        let before = self.session.backlog.fetch_sub(weight, Relaxed);
        if before > behind && before - weight <= behind {
            self.sessions.changed.notify_waiters();
        }
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        self.sessions.state.write().by_id.remove(&self.session.id);
        // Whoever still holds the session finds it full.
        self.session.backlog.store(usize::MAX / 2, Relaxed);
        self.sessions.changed.notify_waiters();
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        let listeners = &mut self.sessions.state.write().listeners;
        if let Some(at) = listeners.iter().position(|own| *own == self.endpoint) {
            listeners.swap_remove(at);
        }
    }
}

//! Opening and closing an address's socket as its routes come and go.

use std::{future::poll_fn, io, net::SocketAddr, sync::Arc, task::Poll, time::Duration};

use millrace_sdk::Fault;
use parking_lot::RwLock;
use tokio::{
    net::{TcpListener, TcpSocket},
    time::timeout,
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    connection::Connection,
    routes::{Route, Routes, Rule},
};
use crate::accept_within;

/// Bounds the memory of connections' buffers.
pub(super) const MAX_CONNECTIONS: usize = 4096;
const BACKLOG: u32 = 4096;
const ROUTES_WAIT: Duration = Duration::from_secs(1);

pub(super) struct Listener {
    pub address: SocketAddr,
    /// One lock for both, so that the port is free by the time that the last route has gone.
    pub state: RwLock<State>,
    /// Counts endpoints that are announced but not yet started.
    pub expected: TaskTracker,
}

#[derive(Default)]
pub(super) struct State {
    pub routes: Routes,
    socket: Option<Socket>,
}

struct Socket {
    tcp: TcpListener,
    /// New connections get its TLS settings.
    newest: Arc<Rule>,
    closing: CancellationToken,
    connections: TaskTracker,
}

/// Dropping it removes the route.
pub(super) struct Registration {
    listener: Arc<Listener>,
    route: Arc<Route>,
}

impl Listener {
    pub fn new(address: SocketAddr) -> Self {
        let expected = TaskTracker::new();
        // Only a closed tracker can be waited on. It still counts.
        expected.close();
        Self { address, state: RwLock::default(), expected }
    }

    /// Also gives the socket's connections, whose tracker closes when the socket does.
    pub fn add(self: &Arc<Self>, route: Arc<Route>) -> Result<(Registration, TaskTracker), Fault> {
        let cannot_listen = |cause: String| Fault::unavailable(format!("cannot listen on {}: {cause}", self.address));
        let mut state = self.state.write();
        if let Some(other) = state.routes.at_odds_with(&route.rule) {
            return Err(cannot_listen(format!("`{}` listens there with different `tls` settings", other.owner)));
        }
        let socket = match state.socket.take() {
            Some(open) => Socket { newest: route.rule.clone(), ..open },
            None => self.open(route.rule.clone()).map_err(|error| cannot_listen(error.to_string()))?,
        };
        let connections = state.socket.insert(socket).connections.clone();
        state.routes.add(route.clone());
        Ok((Registration { listener: self.clone(), route }, connections))
    }

    fn open(self: &Arc<Self>, newest: Arc<Rule>) -> io::Result<Socket> {
        let socket = if self.address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(self.address)?;
        let (tcp, closing) = (socket.listen(BACKLOG)?, CancellationToken::new());
        tokio::spawn(closing.clone().run_until_cancelled_owned(self.clone().accept(closing.clone())));
        tracing::info!("listening on {}://{}", if newest.tls.is_some() { "https" } else { "http" }, self.address);
        Ok(Socket { tcp, newest, closing, connections: TaskTracker::new() })
    }

    async fn accept(self: Arc<Self>, closing: CancellationToken) {
        // Clients wait in the backlog for the routes that are starting with this one, instead of getting a 404.
        _ = timeout(ROUTES_WAIT, self.expected.wait()).await;
        let accept = || {
            poll_fn(|context| match &self.state.read().socket {
                // After `closing`, any socket here is a later one, with a task of its own.
                Some(socket) if !closing.is_cancelled() => socket
                    .tcp
                    .poll_accept(context)
                    .map_ok(|(stream, peer)| ((stream, socket.newest.clone(), socket.connections.token()), peer)),
                _ => Poll::Pending,
            })
        };
        accept_within(MAX_CONNECTIONS, self.address, accept, |(stream, rule, tracked), peer, admission| {
            let local = stream.local_addr().unwrap_or(self.address);
            Connection::new(self.clone(), rule, peer, local, admission).serve(stream, closing.child_token(), tracked)
        })
        .await;
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let mut state = self.listener.state.write();
        state.routes.remove(&self.route);
        if state.routes.is_empty()
            && let Some(socket) = state.socket.take()
        {
            socket.closing.cancel();
            socket.connections.close();
        }
    }
}

//! Accepting a bounded number of connections, and telling further clients so.

use std::{error::Error, io, net::SocketAddr, sync::Arc, time::Duration};

use tokio::{
    io::{AsyncWriteExt, copy, sink},
    net::TcpStream,
    sync::Semaphore,
    time::{Instant, sleep, timeout},
};

/// Connections past the limit that are being refused at one time. More wait in the system's backlog.
const MOST_REFUSED: usize = 128;
/// For a handshake, a request and its refusal, so that silent clients soon make room for others to be told.
const TIME_TO_REFUSE: Duration = Duration::from_secs(3);
const LINGER: Duration = Duration::from_secs(5);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(250);
const BETWEEN_WARNINGS: Duration = Duration::from_secs(60);

pub type ConnectionOutcome = Result<(), Box<dyn Error + Send + Sync>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Served,
    /// It is past the limit. Its first request must get a refusal that closes it.
    Refused,
}

/// Runs `serve` on each connection that `accept` gives, in a task of its own. Never returns.
pub async fn accept_within<Stream, Accepting, Serving>(
    limit: usize,
    address: SocketAddr,
    accept: impl Fn() -> Accepting,
    serve: impl Fn(Stream, SocketAddr, Admission) -> Serving,
) where
    Accepting: Future<Output = io::Result<(Stream, SocketAddr)>>,
    Serving: Future<Output = ConnectionOutcome> + Send + 'static,
{
    let [descriptors, places] = [limit + MOST_REFUSED, limit].map(|count| Arc::new(Semaphore::new(count)));
    let mut next_warning = Instant::now();
    while let Ok(descriptor) = descriptors.clone().acquire_owned().await {
        let (stream, peer) = match accept().await {
            Ok(accepted) => accepted,
            Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => continue,
            Err(error) => {
                tracing::warn!(%address, %error, "cannot accept a connection");
                sleep(PAUSE_AFTER_ERROR).await;
                continue;
            }
        };
        let place = places.clone().try_acquire_owned().ok();
        if place.is_none() && next_warning <= Instant::now() {
            tracing::warn!(%address, limit, "refusing connections past the limit");
            next_warning = Instant::now() + BETWEEN_WARNINGS;
        }
        // Boxed, or the task would have room for it once in each place that holds it.
        let serving =
            Box::pin(serve(stream, peer, if place.is_some() { Admission::Served } else { Admission::Refused }));
        tokio::spawn(async move {
            let outcome = match place {
                Some(_) => serving.await,
                None => timeout(TIME_TO_REFUSE, serving).await.unwrap_or_else(|elapsed| Err(elapsed.into())),
            };
            if let Err(error) = outcome {
                tracing::debug!(%address, %peer, %error, "a connection failed");
            }
            drop((place, descriptor));
        });
    }
}

/// Closing with a refused body unread would reset the connection, and the client would not see the refusal.
pub async fn close_gently(mut tcp: TcpStream) {
    _ = tcp.shutdown().await;
    _ = timeout(LINGER, copy(&mut tcp, &mut sink())).await;
}

//! One open WebSocket, of a client or a server.

use futures::{FutureExt, Sink, SinkExt, StreamExt, stream};
use millrace_net::Duplex;
use millrace_sdk::prelude::*;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep, timeout};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Error, Message,
        protocol::{CloseFrame, Role, WebSocketConfig, frame::coding::CloseCode},
    },
};
use tokio_util::sync::CancellationToken;

use super::{
    WRITES,
    sessions::{Membership, Sessions, weight},
};
use crate::outlet::{Arrival, Outlet, Stamp};

const READ_BUFFER: usize = 64 << 10;
const WRITE_BUFFER: usize = 64 << 10;
/// How much is written between updates of the backlog, which the sender changes from another core.
const REPORTED_WEIGHT: usize = 16 << 10;
/// For the last messages, and then for the closing handshake.
const FAREWELL: Duration = Duration::from_secs(1);

/// What a source's conversations have in common. The fields are its settings of the same names.
pub struct Terms {
    pub sessions: Arc<Sessions>,
    pub endpoint: Text,
    pub on_connect: Vec<String>,
    pub ping: Span,
    pub max_message: ByteSize,
    pub max_backlog: ByteSize,
    pub connected: Option<Port>,
}

impl Terms {
    pub fn checked(self) -> Result<Self, Invalid> {
        if self.ping.0.is_zero() { Err(Invalid::new("ping", "must be longer than zero")) } else { Ok(self) }
    }

    pub async fn open<S: Duplex>(&self, stream: S, unread: Bytes, role: Role) -> WebSocketStream<S> {
        let limit = Some(self.max_message.0 as usize);
        let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        let config = config.read_buffer_size(READ_BUFFER).write_buffer_size(WRITE_BUFFER);
        // The other way forgets the buffer's size, and then reads a message at a time. Clients seldom send so early.
        if unread.is_empty() {
            return WebSocketStream::from_raw_socket(stream, role, Some(config)).await;
        }
        WebSocketStream::from_partially_read(stream, unread.into(), role, Some(config)).await
    }

    /// Gives what the other side said on closing, if it closed.
    pub async fn converse(
        &self,
        socket: WebSocketStream<impl Duplex>,
        remote: &str,
        outlet: &Outlet,
    ) -> Result<Option<CloseFrame>, Fault> {
        let member = self.sessions.join(self.endpoint.clone(), self.max_backlog);
        let stamp = |kind: &str| Stamp::new(WRITES, [&member.session.id, &self.endpoint, &remote, &kind]);
        let (text, binary) = (stamp("TEXT"), stamp("BINARY"));
        let (mut writer, reader) = socket.split();
        let (mut farewell, mut code) = (None, CloseCode::Away);

        let connected = self.connected.map(|port| Ok(Arrival::Routed(port, text.on(Bytes::new()))));
        let messages = reader.map(|message| match message {
            Ok(Message::Text(message)) => Ok(Arrival::Message(text.on(message.into()))),
            Ok(Message::Binary(message)) => Ok(Arrival::Message(binary.on(message))),
            Ok(Message::Close(frame)) => {
                farewell = frame;
                Ok(Arrival::KeepAlive)
            }
            Ok(_) => Ok(Arrival::KeepAlive),
            Err(Error::Capacity(_)) => {
                code = CloseCode::Size;
                Err(Fault::unavailable(format!("a message exceeds max_message ({}), and is lost", self.max_message)))
            }
            Err(error) => Err(Fault::unavailable(error)),
        });

        let (reading_is_over, writing_is_stuck) = (CancellationToken::new(), CancellationToken::new());
        let read = async {
            let arrivals = stream::iter(connected).chain(messages).take_until(writing_is_stuck.cancelled());
            let poured = outlet.pour(arrivals, Some(self.ping.0 * 2)).await;
            reading_is_over.cancel();
            poured
        };
        let write = async {
            let written = tokio::select! {
                written = self.write(&mut writer, &member, &reading_is_over) => written,
                () = reading_is_over.cancelled().then(|()| sleep(FAREWELL)) => Ok(()),
                () = member.session.overrun.cancelled() => {
                    Err(Fault::unavailable(format!("it fell behind by more than max_backlog ({})", self.max_backlog)))
                }
            };
            drop(member);
            written.inspect_err(|_| writing_is_stuck.cancel())
        };
        let (read, written) = tokio::join!(read, write);

        let code = if written.is_err() { CloseCode::Policy } else { code };
        let close = async {
            _ = writer.send(Message::Close(Some(CloseFrame { code, reason: "".into() }))).await;
            writer.close().await
        };
        _ = timeout(FAREWELL, close).await;
        written.and(read).map(|()| farewell)
    }

    /// A broken connection is left for the reader to find, after the messages that came before the break.
    async fn write(
        &self,
        writer: &mut (impl Sink<Message> + Unpin),
        member: &Membership,
        over: &CancellationToken,
    ) -> Result<(), Fault> {
        let mut pings = interval_at(Instant::now() + self.ping.0, self.ping.0);
        pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut own: Vec<_> = self.on_connect.iter().map(Message::text).collect();
        loop {
            let is_last = over.is_cancelled();
            let send = async {
                for message in own.drain(..) {
                    writer.feed(message).await?;
                }
                let mut unreported = 0;
                for message in member.take() {
                    unreported += weight(&message);
                    writer.feed(message).await?;
                    if unreported >= REPORTED_WEIGHT {
                        member.wrote(std::mem::take(&mut unreported));
                    }
                }
                member.wrote(unreported);
                writer.flush().await
            };
            let slow = |_| Fault::unavailable("it did not take its messages within twice the time between pings");
            if timeout(self.ping.0 * 2, send).await.map_err(slow)?.is_err() || is_last {
                return Ok(());
            }
            tokio::select! {
                biased;
                _ = pings.tick() => own.push(Message::Ping(Bytes::new())),
                () = member.filled() => {}
                () = over.cancelled() => {}
            }
        }
    }
}

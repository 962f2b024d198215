use std::{io, net::SocketAddr};

use futures::StreamExt;
use millrace_net::{Duplex, ServerTls};
use millrace_sdk::prelude::*;
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;

use super::{HANDSHAKE, framing, tune};
use crate::{
    defaults,
    frames::{Frame, Frames, Framing},
    outlet::{Arrival, Outlet, Stamp},
    socket::Binding,
};

/// Accepts TCP connections, and takes in each message that they send. While the queue is full it stops reading.
///
/// TCP acknowledges nothing to the sender, so what is on its way during an outage or a crash is lost.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListenTcp {
    /// The address and port, such as `127.0.0.1:5000`, or `0.0.0.0:5000` to let other machines in.
    listen: String,
    /// What ends a message, such as `"\0"`. By default a line break does. If it is empty, a connection is one message.
    delimiter: Option<String>,
    /// In place of a delimiter: each message starts with its length, in 1, 2 or 4 big-endian bytes.
    length_prefix: Option<u8>,
    /// Makes no FlowFile of an empty message, such as a blank line that keeps a connection alive.
    #[serde(default)]
    skip_empty: bool,
    /// Takes only encrypted connections.
    tls: Option<ServerTls>,
    /// Further clients wait until a connection ends, with a warning here. Closing on them would lose what they had sent.
    #[serde(default = "defaults::connections")]
    max_connections: usize,
    /// Closes a connection on which no message has come for this long.
    idle_timeout: Option<Span>,
    /// Of a larger message, this much goes to `failure` and the rest is skipped.
    #[serde(default = "defaults::small_message")]
    max_message: ByteSize,
    /// Reads this many messages and stops, for trying a flow on a sample.
    limit: Option<u64>,
}

routes! {
    /// Each message, without its delimiter or length.
    Success = "success",
}

const WRITES: [&str; 3] = ["tcp.sender", "tcp.sender.port", "tcp.port"];
const BACKLOG: u32 = 4096;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(250);

struct Listener {
    binding: Arc<Binding<TcpListener>>,
    tls: Option<TlsAcceptor>,
    framing: Framing,
    quota: Quota,
    settings: ListenTcp,
}

impl Definition for ListenTcp {
    const INFO: Info = Info::new("ListenTCP", ROUTES)
        .listed(Category::Messaging, "socket server receive port lines syslog tracker")
        .source()
        .writes(&WRITES)
        .examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        if self.max_connections == 0 {
            return Err(Invalid::new("max_connections", "must be at least 1"));
        }
        Ok(Processor::source(Listener {
            binding: Binding::claim(build, "TCP", &self.listen)?,
            tls: self.tls.as_ref().map(|tls| tls.build(build)).transpose()?.map(|config| Arc::new(config).into()),
            framing: framing(self.delimiter.as_deref(), self.length_prefix)?,
            quota: Quota::new(self.limit),
            settings: self,
        }))
    }
}

impl Source for Listener {
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move {
            let (socket, outlet) = (self.binding.open(bind)?, Arc::new(Outlet::new(intake, &self.quota)));
            let (mut connections, most) = (JoinSet::new(), self.settings.max_connections);
            loop {
                tokio::select! {
                    biased;
                    () = outlet.done.cancelled() => break,
                    Some(_) = connections.join_next() => {}
                    accepted = socket.accept(), if connections.len() < most => match accepted {
                        Ok((stream, peer)) => {
                            connections.spawn(self.clone().serve(stream, peer, outlet.clone()));
                            if connections.len() == most {
                                outlet.intake.warn(&format!("max_connections ({most}) is reached, so more clients wait"));
                            }
                        }
                        Err(error) => {
                            outlet.intake.warn(&format!("cannot accept a connection: {error}"));
                            sleep(PAUSE_AFTER_ERROR).await;
                        }
                    },
                }
            }
            drop(socket);
            while connections.join_next().await.is_some() {}
            Ok(())
        })
    }

    fn affinity(&self) -> Affinity {
        Affinity::Listener
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

impl Listener {
    async fn serve(self: Arc<Self>, stream: TcpStream, peer: SocketAddr, outlet: Arc<Outlet>) {
        if let Err(fault) = self.read(stream, peer, &outlet).await {
            outlet.intake.warn(&format!("lost a connection from {}: {fault}", peer.ip()));
        }
    }

    async fn read(&self, stream: TcpStream, peer: SocketAddr, outlet: &Outlet) -> Result<(), Fault> {
        tune(&stream)?;
        let stream: Box<dyn Duplex> = match &self.tls {
            Some(tls) => match outlet.done.run_until_cancelled(timeout(HANDSHAKE, tls.accept(stream))).await {
                Some(accepted) => Box::new(accepted.map_err(|_| Fault::unavailable("the handshake took too long"))??),
                None => return Ok(()),
            },
            None => Box::new(stream),
        };
        let ListenTcp { max_message, idle_timeout, skip_empty, .. } = self.settings;
        let stamp = Stamp::new(WRITES, [&peer.ip().to_canonical(), &peer.port(), &self.binding.address.port()]);
        let arrivals = Frames::of(stream, self.framing.clone(), max_message).map(|frame| {
            Ok(match frame? {
                Frame::Whole(bytes) if skip_empty && bytes.is_empty() => Arrival::KeepAlive,
                frame => frame.arrival(max_message, |bytes| stamp.on(bytes)),
            })
        });
        outlet.pour(arrivals, idle_timeout.map(|idle| idle.0)).await
    }
}

const EXAMPLES: &[Example] = &[
    rejected("an address with no port", "listen: 127.0.0.1", "not an address with a port"),
    rejected("an odd length", "{listen: '127.0.0.1:5000', length_prefix: 3}", "1, 2 or 4 bytes"),
];

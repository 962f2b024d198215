use std::{io, net::SocketAddr};

use futures::stream;
use millrace_sdk::prelude::*;
use socket2::SockRef;
use tokio::{io::ReadBuf, net::UdpSocket, sync::Mutex};

use crate::{
    outlet::{Arrival, Outlet, Stamp},
    socket::Binding,
};

/// Takes in each UDP datagram that reaches a port.
///
/// UDP cannot hold a sender back. While the queue is full, datagrams wait in the system's buffer, and those that do not
/// fit are lost without notice.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListenUdp {
    /// The address and port, such as `127.0.0.1:5000`, or `0.0.0.0:5000` to let other machines in.
    listen: String,
    /// The buffer to ask the system for. Linux gives no more than `net.core.rmem_max`.
    #[serde(default = "default_buffer")]
    buffer: ByteSize,
    /// Reads this many datagrams and stops, for trying a flow on a sample.
    limit: Option<u64>,
}

fn default_buffer() -> ByteSize {
    ByteSize(4_000_000)
}

routes! {
    /// Each datagram.
    Success = "success",
}

const WRITES: [&str; 3] = ["udp.sender", "udp.sender.port", "udp.port"];

struct Listener {
    binding: Arc<Binding<UdpSocket>>,
    buffer: usize,
    quota: Quota,
    /// A socket wakes only its last reader, so a replacement waits here for its predecessor.
    turn: Arc<Mutex<()>>,
}

impl Definition for ListenUdp {
    const INFO: Info = Info::new("ListenUDP", ROUTES)
        .listed(Category::Messaging, "socket datagram packet receive port syslog")
        .source()
        .writes(&WRITES)
        .examples(&[rejected("an address with no port", "listen: 127.0.0.1", "not an address with a port")]);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        let (binding, buffer) = (Binding::claim(build, "UDP", &self.listen)?, self.buffer.0.min(1 << 30) as usize);
        let turn = build.shared.get_or_make(&format!("UDP {} {}", build.flow, binding.address), Mutex::default);
        Ok(Processor::source(Listener { binding, buffer, quota: Quota::new(self.limit), turn }))
    }
}

impl Source for Listener {
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move {
            let socket = self.binding.open(bind)?;
            SockRef::from(&*socket).set_recv_buffer_size(self.buffer)?;
            let _turn = self.turn.lock().await;
            let (mut space, mut last) = (vec![0; 1 << 16], None::<(SocketAddr, Stamp)>);
            let arrivals = stream::poll_fn(|context| {
                let mut datagram = ReadBuf::new(&mut space);
                let sender = std::task::ready!(socket.poll_recv_from(context, &mut datagram))?;
                last.take_if(|(known, _)| *known != sender);
                let (_, stamp) = last.get_or_insert_with(|| {
                    let port = self.binding.address.port();
                    (sender, Stamp::new(WRITES, [&sender.ip().to_canonical(), &sender.port(), &port]))
                });
                Some(Ok(Arrival::Message(stamp.on(Bytes::copy_from_slice(datagram.filled()))))).into()
            });
            Outlet::new(intake, &self.quota).pour(arrivals, None).await
        })
    }

    fn affinity(&self) -> Affinity {
        Affinity::Listener
    }
}

fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = std::net::UdpSocket::bind(address)?;
    socket.set_nonblocking(true)?;
    UdpSocket::from_std(socket)
}

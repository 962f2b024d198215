use futures::StreamExt;
use millrace_net::ClientTls;
use millrace_sdk::prelude::*;
use tokio::io::AsyncWriteExt;

use super::{Server, framing};
use crate::{
    defaults,
    frames::{Frames, Framing},
    outlet::{Outlet, Stamp, reconnecting},
};

/// Connects to a TCP server, and takes in each message that it sends. It connects again whenever the connection ends.
///
/// TCP acknowledges nothing to the sender, so what is on its way during an outage or a crash is lost.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetTcp {
    /// The server's host and port, such as `feed.example.org:5000`.
    address: String,
    /// What ends a message, such as `"\0"`. By default a line break does. If it is empty, a connection is one message.
    delimiter: Option<String>,
    /// In place of a delimiter: each message starts with its length, in 1, 2 or 4 big-endian bytes.
    length_prefix: Option<u8>,
    /// Text that is sent as it is on each new connection, such as a line that signs in.
    on_connect: Option<Secret>,
    /// Connects again if no message has come for this long.
    idle_timeout: Option<Span>,
    /// Encrypts the connection. `{}` trusts the system's authorities.
    tls: Option<ClientTls>,
    /// Of a larger message, this much goes to `failure` and the rest is skipped.
    #[serde(default = "defaults::large_message")]
    max_message: ByteSize,
    /// Reads this many messages and stops, for trying a flow on a sample.
    limit: Option<u64>,
}

routes! {
    /// Each message, without its delimiter or length.
    Success = "success",
}

const WRITES: [&str; 1] = ["source.endpoint"];

struct Getter {
    server: Server,
    framing: Framing,
    quota: Quota,
    settings: GetTcp,
}

impl Definition for GetTcp {
    const INFO: Info = Info::new("GetTCP", ROUTES)
        .listed(Category::Messaging, "socket client connect feed nmea lines stream")
        .source()
        .writes(&WRITES)
        .examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        Ok(Processor::source(Getter {
            server: Server::new(self.address.clone(), self.tls.as_ref(), build)?,
            framing: framing(self.delimiter.as_deref(), self.length_prefix)?,
            quota: Quota::new(self.limit),
            settings: self,
        }))
    }
}

impl Source for Getter {
    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move {
            let outlet = Outlet::new(intake, &self.quota);
            reconnecting(&outlet, || self.read(&outlet)).await
        })
    }
}

impl Getter {
    async fn read(&self, outlet: &Outlet) -> Result<(), Fault> {
        let Self { server, settings, .. } = self;
        let connect = async {
            let mut stream = server.connect().await?;
            let greeting = settings.on_connect.as_ref().map_or("", Secret::expose);
            stream
                .write_all(greeting.as_bytes())
                .await
                .and(stream.flush().await)
                .map_err(|error| server.lost(error))?;
            Ok::<_, Fault>(stream)
        };
        let Some(stream) = outlet.done.run_until_cancelled(connect).await.transpose()? else { return Ok(()) };
        let stamp = Stamp::new(WRITES, [&server.address]);
        let arrivals = Frames::of(stream, self.framing.clone(), settings.max_message)
            .map(|frame| Ok(frame?.arrival(settings.max_message, |bytes| stamp.on(bytes))));
        outlet.pour(arrivals, settings.idle_timeout.map(|idle| idle.0)).await.map_err(|fault| server.lost(fault))?;
        if outlet.done.is_cancelled() { Ok(()) } else { Err(server.lost("the server closed it")) }
    }
}

const EXAMPLES: &[Example] = &[
    rejected("an address with no port", "address: example.org", "is not a host and port"),
    rejected("two kinds of framing", "{address: 'example.org:5000', delimiter: ';', length_prefix: 2}", "not both"),
];

//! TCP and UDP, against the system's sockets.

use std::{net::Ipv4Addr, sync::Arc};

use futures::StreamExt;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream, UdpSocket, tcp::OwnedWriteHalf},
    sync::Mutex,
    task::JoinSet,
};
use tokio_rustls::TlsAcceptor;
use tokio_util::codec::{FramedRead, LengthDelimitedCodec};

use super::*;

const HOST: Ipv4Addr = Ipv4Addr::LOCALHOST;
const NO_PASSWORD: (Case, &str) = (Case::WrongCredentials, "TCP has none; certificates are tested below");
const FRAMING: &str = "length_prefix: 4, max_message: 100kB";

fn framed(bodies: &[Body]) -> Vec<u8> {
    bodies.iter().flat_map(|body| [&(body.len() as u32).to_be_bytes(), &body[..]].concat()).collect()
}

/// Reads from every client, and writes to the latest.
struct Server {
    port: u16,
    latest: Arc<Mutex<Option<OwnedWriteHalf>>>,
    received: Arc<Mutex<Vec<Body>>>,
    _acceptor: JoinSet<()>,
}

impl Peer for Server {
    const ACKNOWLEDGES: bool = false;
    const SKIPS: &[(Case, &str)] = &[NO_PASSWORD];

    async fn new(_: Case) -> Self {
        let mut server =
            Self { port: free_port(), latest: Arc::default(), received: Arc::default(), _acceptor: JoinSet::new() };
        let listener = TcpListener::bind((HOST, server.port)).await.unwrap();
        let (latest, received) = (server.latest.clone(), server.received.clone());
        server._acceptor.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let ((reader, writer), received) = (stream.into_split(), received.clone());
                *latest.lock().await = Some(writer);
                tokio::spawn(async move {
                    let mut frames = FramedRead::new(reader, LengthDelimitedCodec::new());
                    while let Some(Ok(frame)) = frames.next().await {
                        received.lock().await.push(frame.into());
                    }
                });
            }
        });
        server
    }

    fn port(&self) -> u16 {
        self.port
    }
}

impl Sender for Server {
    fn source(&self, relay: u16) -> String {
        format!("type: GetTCP, address: '127.0.0.1:{relay}', {FRAMING}")
    }

    async fn send(&self, _: u16, bodies: &[Body]) {
        if let Some(client) = &mut *self.latest.lock().await {
            _ = client.write_all(&framed(bodies)).await;
        }
    }
}

impl Receiver for Server {
    fn sink(&self, relay: u16) -> String {
        format!("type: PutTCP, address: '127.0.0.1:{relay}', {FRAMING}")
    }

    async fn received(&self) -> Vec<Body> {
        self.received.lock().await.clone()
    }
}

struct Client(u16);

impl Peer for Client {
    const ACKNOWLEDGES: bool = false;
    const SKIPS: &[(Case, &str)] = &[NO_PASSWORD, (Case::DownAtStart, "Millrace is the server")];

    async fn new(_: Case) -> Self {
        Self(free_port())
    }

    fn port(&self) -> u16 {
        self.0
    }
}

impl Sender for Client {
    fn source(&self, _: u16) -> String {
        format!("type: ListenTCP, listen: '127.0.0.1:{}', {FRAMING}", self.0)
    }

    async fn send(&self, relay: u16, bodies: &[Body]) {
        if let Ok(mut stream) = TcpStream::connect((HOST, relay)).await {
            _ = stream.write_all(&framed(bodies)).await;
        }
    }
}

/// Datagrams do not pass the relay, which is for TCP.
struct Datagrams {
    socket: UdpSocket,
    millrace: u16,
}

impl Peer for Datagrams {
    const ACKNOWLEDGES: bool = false;
    const SKIPS: &[(Case, &str)] = &[
        (Case::DownAtStart, "there is no connection"),
        (Case::Cut, "there is no connection"),
        (Case::Killed, "nothing is known of what is on its way"),
        (Case::SlowConsumer, "UDP cannot hold a sender back"),
        (Case::Oversize, "every datagram fits; content that does not is tested below"),
        (Case::WrongCredentials, "UDP has none"),
    ];

    async fn new(_: Case) -> Self {
        Self { socket: UdpSocket::bind((HOST, 0)).await.unwrap(), millrace: free_port() }
    }

    fn port(&self) -> u16 {
        self.socket.local_addr().unwrap().port()
    }
}

impl Sender for Datagrams {
    fn source(&self, _: u16) -> String {
        format!("type: ListenUDP, listen: '127.0.0.1:{}'", self.millrace)
    }

    async fn send(&self, _: u16, bodies: &[Body]) {
        for body in bodies {
            self.socket.send_to(body, (HOST, self.millrace)).await.unwrap();
        }
    }
}

impl Receiver for Datagrams {
    fn sink(&self, _: u16) -> String {
        format!("type: PutUDP, address: '127.0.0.1:{}'", self.port())
    }

    async fn received(&self) -> Vec<Body> {
        let mut space = vec![0; 1 << 16];
        std::iter::from_fn(|| self.socket.try_recv(&mut space).ok().map(|length| space[..length].to_vec())).collect()
    }
}

#[tokio::test]
async fn get_tcp() {
    contract::check_source::<Server>().await;
}

#[tokio::test]
async fn put_tcp() {
    contract::check_sink::<Server>().await;
}

#[tokio::test]
async fn listen_tcp() {
    contract::check_source::<Client>().await;
}

#[tokio::test]
async fn udp() {
    tokio::join!(contract::check_source::<Datagrams>(), contract::check_sink::<Datagrams>());
}

#[tokio::test]
async fn the_largest_datagram_passes_before_and_after_an_edit() {
    let (port, udp) = (free_port(), free_port());
    let processors = |buffer: &str| {
        [
            input(port, "put"),
            format!("put: {{type: PutUDP, address: '127.0.0.1:{udp}', routes: {{failure: show}}}}"),
            format!("get: {{type: ListenUDP, listen: '127.0.0.1:{udp}', buffer: {buffer}, routes: {{success: show}}}}"),
        ]
    };
    let flow = Watched::start("${fileSize} ${udp.sender}${error.message}", &processors("1MB")).await;
    post(port, vec![b'x'; 65_508]).await;
    assert!(flow.wait_for(1).await[0].contains("exceeds the size of a datagram"));
    for (count, buffer) in [(2, "2MB"), (3, "3MB")] {
        flow.edit(&processors(buffer)).await;
        post(port, vec![b'x'; 65_507]).await;
        assert!(flow.wait_for(count).await[count - 1].starts_with("65507 127.0.0.1: x"));
    }
}

#[tokio::test]
async fn lines_are_read_up_to_the_limit_and_a_cut_one_fails() {
    let port = free_port();
    let listen = format!(
        "listen: {{type: ListenTCP, listen: '127.0.0.1:{port}', limit: 4, skip_empty: true, routes: {{success: show, failure: show}}}}"
    );
    let flow = Watched::start("${tcp.sender} ${error.message:isEmpty()}", &[listen]).await;
    flow.millrace.wait_for_port(port).await;
    for (bytes, count) in [("a\r\n\r\nb\ncut", 3), ("c\nover the limit\n", 4)] {
        TcpStream::connect((HOST, port)).await.unwrap().write_all(bytes.as_bytes()).await.unwrap();
        flow.wait_for(count).await;
    }
    eventually("the port to close", async || !is_listening(port)).await;
    let expected = ["true: a", "true: b", "false: cut", "true: c"].map(|end| format!("127.0.0.1 {end}"));
    assert_eq!(flow.wait_for(4).await, expected);
}

#[tokio::test]
async fn clients_verify_the_server_and_show_their_certificate() {
    let (ca, port, entry) = (TestCa::generate(), free_port(), free_port());
    let listener = TcpListener::bind((HOST, port)).await.unwrap();
    let acceptor = TlsAcceptor::from(Arc::new(ca.server_config(true)));
    let server = format!("address: 'localhost:{port}'");
    let tls = format!("tls: {{ca: '{}', certificate: '{}', key: '{}'}}", ca.ca, ca.client_certificate, ca.client_key);
    let processors = [
        format!("get: {{type: GetTCP, {server}, {tls}, on_connect: \"login\\n\", routes: {{success: show}}}}"),
        input(entry, "put"),
        format!("put: {{type: PutTCP, {server}, {tls}, connection_per_message: true, routes: {{failure: show}}}}"),
    ];
    let flow = Watched::start("${error.message:isEmpty()}", &processors).await;
    let accept = async || BufReader::new(acceptor.accept(listener.accept().await.unwrap().0).await.unwrap());

    let (mut getter, mut said) = (accept().await, String::new());
    getter.read_line(&mut said).await.unwrap();
    getter.write_all(b"welcome\n").await.unwrap();
    flow.wait_for(1).await;
    for body in ["one", "two\nlines", "three\n"] {
        post(entry, body).await;
    }
    for _ in 0..2 {
        accept().await.read_to_string(&mut said).await.unwrap();
    }
    assert_eq!(said, "login\none\nthree\n");
    assert_eq!(flow.wait_for(2).await, ["true: welcome", "false: two\nlines"]);
}

#[tokio::test]
async fn a_listener_demands_a_certificate() {
    let (ca, port, entry) = (TestCa::generate(), free_port(), free_port());
    let TestCa { ca: authority, server_certificate, server_key, client_certificate, client_key, .. } = &ca;
    let tls = format!("tls: {{certificate: '{server_certificate}', key: '{server_key}', client_ca: '{authority}'}}");
    let client = format!("address: '127.0.0.1:{port}', tls: {{ca: '{authority}'");
    let processors = [
        format!("listen: {{type: ListenTCP, listen: '127.0.0.1:{port}', {tls}, routes: {{success: show}}}}"),
        format!("stranger: {{type: GetTCP, {client}}}, on_connect: \"unwelcome\\n\", routes: {{others: end}}}}"),
        input(entry, "put"),
        format!("put: {{type: PutTCP, {client}, certificate: '{client_certificate}', key: '{client_key}'}}}}"),
    ];
    let flow = Watched::start("", &processors).await;
    flow.millrace.wait_for_log("peer sent no certificates").await;
    post(entry, "known").await;
    assert_eq!(flow.wait_for(1).await, [": known"]);
}

#[tokio::test]
async fn a_client_past_the_limit_waits_and_loses_nothing() {
    let port = free_port();
    let listen = format!(
        "listen: {{type: ListenTCP, listen: '127.0.0.1:{port}', max_connections: 1, routes: {{success: show}}}}"
    );
    let flow = Watched::start("", &[listen]).await;
    let mut first = eventually("the flow to start", async || TcpStream::connect((HOST, port)).await.ok()).await;
    flow.millrace.wait_for_log("max_connections (1) is reached").await;
    TcpStream::connect((HOST, port)).await.unwrap().write_all(b"second\n").await.unwrap();
    first.write_all(b"first\n").await.unwrap();
    assert_eq!(flow.wait_for(1).await, [": first"]);
    drop(first);
    assert_eq!(flow.wait_for(2).await, [": first", ": second"]);
}

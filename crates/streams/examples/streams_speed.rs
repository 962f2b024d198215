//! Each connector on the real engine and disk, beside a bare loop on its library:
//! `cargo run --release -p millrace-streams --example streams_speed`. Linux only.
//!
//! Rates are of 200-byte messages for each second of CPU, leaving out the threads that play the other end.

mod rig;

use std::{
    hint::black_box,
    io::{self, Read, Write},
    net::{TcpListener, TcpStream, UdpSocket},
    thread,
};

use futures::{SinkExt, Stream, StreamExt, TryStreamExt};
use millrace_sdk::prelude::*;
use tokio::{io::AsyncWriteExt, net};
use tokio_tungstenite::{
    client_async,
    tungstenite::{self, Message},
};
use tokio_util::{
    codec::{FramedRead, LinesCodec},
    io::StreamReader,
};

use self::rig::{Flow, PEER, Rig, cpu_seconds_of};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BODY: &[u8] = rig::BODY.as_bytes();
const MANY: usize = 3_000_000;
const DATAGRAMS: usize = 200_000;
const ANY_PORT: &str = "127.0.0.1:0";

#[tokio::main]
async fn main() {
    let connect = async |address| net::TcpStream::connect(address).await.unwrap();
    let lines = || [BODY, b"\n"].concat();
    let frames = |mask: &[u8]| [&[0x81, if mask.is_empty() { 126 } else { 254 }, 0, 200], mask, BODY].concat();

    let at = server(move |stream| repeat(stream, &lines()));
    let bare = rate(MANY, async { take(FramedRead::new(connect(at).await, LinesCodec::new()), MANY).await }).await;
    compare(bare, MANY, &format!("type: GetTCP, address: '{at}'"), "").await;
    let at = client(move |stream| repeat(stream, &lines()));
    compare(bare, MANY, &format!("type: ListenTCP, listen: '{at}'"), "").await;

    let at = server(drain);
    let write = async {
        let (mut stream, line) = (tokio::io::BufWriter::with_capacity(1 << 16, connect(at).await), lines());
        for _ in 0..MANY {
            stream.write_all(&line).await.unwrap();
        }
    };
    compare(rate(MANY, write).await, MANY, &format!("type: PutTCP, address: '{at}'"), "").await;

    let at = server(move |mut stream| {
        tungstenite::accept(&mut stream).unwrap();
        repeat(stream, &frames(&[]))
    });
    let open = async |at| client_async(format!("ws://{at}"), connect(at).await).await.unwrap().0;
    let bare = rate(MANY, async { take(open(at).await, MANY).await }).await;
    compare(bare, MANY, &format!("type: ConnectWebSocket, url: 'ws://{at}'"), "").await;
    let at = client(move |mut stream| {
        tungstenite::client("ws://localhost/", &mut stream).unwrap();
        repeat(stream, &frames(&[0; 4]))
    });
    compare(bare, MANY, &format!("type: ListenWebSocket, listen: '{at}'"), "").await;

    let at = server(|mut stream| {
        tungstenite::accept(&mut stream).unwrap();
        drain(stream)
    });
    let write = async {
        let mut socket = open(at).await;
        for _ in 0..MANY {
            socket.feed(Message::Text(Bytes::from_static(BODY).try_into().unwrap())).await.unwrap();
        }
    };
    let link = format!("link: {{type: ConnectWebSocket, url: 'ws://{at}', routes: {{others: end}}}}");
    compare(rate(MANY, write).await, MANY, "type: PutWebSocket, broadcast: link", &link).await;

    let at = server(|mut stream| {
        _ = stream.read(&mut [0; 4096])?;
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")?;
        repeat(stream, &[b"id: 1\ndata: ", BODY, b"\n\n"].concat())
    });
    let read = async {
        let tls = millrace_net::ClientTls::default().load().unwrap();
        let client = reqwest::Client::builder().tls_backend_preconfigured(tls).no_proxy().build().unwrap();
        let body = client.get(format!("http://{at}")).send().await.unwrap().bytes_stream().map_err(io::Error::other);
        take(FramedRead::new(StreamReader::new(body), LinesCodec::new()), 3 * MANY).await;
    };
    compare(rate(MANY, read).await, MANY, &format!("type: ConsumeSSE, url: 'http://{at}'"), "").await;

    let (socket, unread) = (net::UdpSocket::bind(ANY_PORT).await.unwrap(), UdpSocket::bind(ANY_PORT).unwrap());
    let (at, nowhere) = (socket.local_addr().unwrap(), unread.local_addr().unwrap());
    let write = async {
        for _ in 0..DATAGRAMS {
            socket.send_to(BODY, nowhere).await.unwrap();
        }
    };
    compare(rate(DATAGRAMS, write).await, DATAGRAMS, &format!("type: PutUDP, address: '{nowhere}'"), "").await;
    peer(move || std::iter::repeat(()).try_for_each(|()| unread.send_to(BODY, at).map(drop)));
    let read = async move {
        let mut space = vec![0; 1 << 16];
        for _ in 0..DATAGRAMS {
            socket.recv_from(&mut space).await.unwrap();
        }
    };
    compare(rate(DATAGRAMS, read).await, DATAGRAMS, &format!("type: ListenUDP, listen: '{at}'"), "").await;
}

async fn take(messages: impl Stream, count: usize) {
    assert_eq!(messages.map(black_box).take(count).count().await, count);
}

fn peer(work: impl FnOnce() -> io::Result<()> + Send + 'static) {
    thread::Builder::new().name(PEER.into()).spawn(work).unwrap();
}

fn server(talk: impl Fn(TcpStream) -> io::Result<()> + Send + 'static) -> std::net::SocketAddr {
    let listener = TcpListener::bind(ANY_PORT).unwrap();
    let address = listener.local_addr().unwrap();
    peer(move || listener.incoming().try_for_each(|stream| stream.map(|stream| drop(talk(stream)))));
    address
}

/// Gives a free address, and connects once something listens there.
fn client(talk: impl Fn(TcpStream) -> io::Result<()> + Send + 'static) -> std::net::SocketAddr {
    let address = TcpListener::bind(ANY_PORT).unwrap().local_addr().unwrap();
    peer(move || {
        loop {
            match TcpStream::connect(address) {
                Ok(stream) => return talk(stream),
                Err(_) => thread::sleep(Duration::from_millis(20)),
            }
        }
    });
    address
}

fn repeat(mut stream: TcpStream, message: &[u8]) -> io::Result<()> {
    let block = message.repeat(1000);
    loop {
        stream.write_all(&block)?;
    }
}

fn drain(stream: TcpStream) -> io::Result<()> {
    io::copy(&mut io::BufReader::with_capacity(1 << 20, stream), &mut io::sink()).map(drop)
}

async fn rate(count: usize, work: impl Future<Output = ()>) -> f64 {
    count as f64 / cpu_seconds_of(work).await
}

async fn compare(bare: f64, count: usize, step: &str, other_steps: &str) {
    let name = step.split([' ', ',']).nth(1).unwrap();
    let flow = Flow { step, feed: name.starts_with("Put").then_some(""), other_steps, ..Flow::default() };
    let (mut rig, mut passed) = (Rig::open(millrace_streams::register, flow), 0);
    let seconds = cpu_seconds_of(async { passed = rig.pass(count).await }).await;
    rig.stop().await;
    let ours = passed as f64 / seconds;
    println!("{name:17} {ours:9.0} a second; bare {bare:9.0}; {:3.0}%", 100.0 * ours / bare);
}

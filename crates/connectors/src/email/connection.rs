//! Opens a connection that is ready for mail: encrypted if it can be, and signed in.
//!
//! lettre speaks SMTP, but cannot use our TLS settings, so it is handed a stream that is already encrypted.

use std::{
    error::Error as _,
    io,
    net::{IpAddr, SocketAddr},
    pin::Pin,
    task::{Context, Poll},
};

use lettre::transport::smtp::{
    Error,
    authentication::Mechanism,
    client::{AsyncSmtpConnection, AsyncTokioStream},
    commands::Starttls,
    extension::{ClientId, Extension},
};
use millrace_sdk::Fault;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};
use tokio_rustls::client::TlsStream;

use super::server::Server;

const MECHANISMS: &[Mechanism] = &[Mechanism::Plain, Mechanism::Login];

pub async fn open(server: &Server) -> Result<AsyncSmtpConnection, Fault> {
    let unreachable = |error: io::Error| server.unavailable("cannot be reached", error);
    let socket = TcpStream::connect(&server.address).await.map_err(unreachable)?;
    socket.set_nodelay(true).map_err(unreachable)?;
    let peer = socket.peer_addr().map_err(unreachable)?.ip();
    let client = match socket.local_addr().map_err(unreachable)?.ip() {
        IpAddr::V4(address) => ClientId::Ipv4(address),
        IpAddr::V6(address) => ClientId::Ipv6(address),
    };
    let greet = async |stream: Box<dyn AsyncTokioStream>| {
        let greeted = AsyncSmtpConnection::connect_with_transport(stream, &client).await;
        greeted.map_err(|error| server.unavailable("did not greet us", words(&error)))
    };

    let (socket, greeting) = if server.implicit_tls {
        (socket, "")
    } else {
        let socket = socket.into_std().map_err(unreachable)?;
        let second_handle = socket.try_clone().and_then(TcpStream::from_std).map_err(unreachable)?;
        let mut plain = greet(Box::new(second_handle)).await?;
        if !plain.server_info().supports_feature(Extension::StartTls) {
            return sign_in(server, plain, is_private(peer)).await;
        }
        plain.command(Starttls).await.map_err(|error| server.unavailable("refused STARTTLS", words(&error)))?;
        // Whatever else came in the clear goes with its buffer.
        drop(plain);
        (TcpStream::from_std(socket).map_err(unreachable)?, "220 ready\r\n")
    };
    let stream = server.tls.connect(server.name.clone(), socket).await;
    let stream = stream.map_err(|error| server.unavailable("failed the TLS handshake", error))?;
    sign_in(server, greet(Box::new(Encrypted { greeting: greeting.as_bytes(), stream })).await?, true).await
}

fn is_private(peer: IpAddr) -> bool {
    peer.to_canonical().is_loopback()
}

async fn sign_in(
    server: &Server,
    mut connection: AsyncSmtpConnection,
    is_private: bool,
) -> Result<AsyncSmtpConnection, Fault> {
    let Some(credentials) = &server.credentials else { return Ok(connection) };
    if !is_private {
        return Err(server.unavailable("offers no STARTTLS", "credentials are sent unencrypted only to loopback"));
    }
    if connection.server_info().get_auth_mechanism(MECHANISMS).is_none() {
        return Err(server.unavailable("takes no password", "it offers neither AUTH PLAIN nor AUTH LOGIN"));
    }
    let signed_in = connection.auth(MECHANISMS, credentials).await;
    signed_in.map_err(|error| server.unavailable("refused the credentials", words(&error)))?;
    Ok(connection)
}

/// The server's reply as it sent it, or else what went wrong.
pub fn words(error: &Error) -> String {
    match (error.status(), error.source()) {
        (Some(code), Some(text)) => format!("{code} {text}"),
        _ => error.to_string(),
    }
}

#[derive(Debug)]
struct Encrypted {
    /// Read first. lettre starts by waiting for a greeting, and a server sends no second one after STARTTLS.
    greeting: &'static [u8],
    stream: TlsStream<TcpStream>,
}

impl AsyncRead for Encrypted {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        if self.greeting.is_empty() {
            Pin::new(&mut self.stream).poll_read(context, buffer)
        } else {
            Pin::new(&mut self.greeting).poll_read(context, buffer)
        }
    }
}

impl AsyncWrite for Encrypted {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}

impl AsyncTokioStream for Encrypted {
    fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.stream.get_ref().0.peer_addr()
    }
}

#[cfg(test)]
mod tests {
    use millrace_net::ClientTls;
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpListener,
    };

    use super::*;

    /// Every socket is on loopback. `peer` is only what the server is taken to be.
    async fn sends_password_in_the_clear(peer: &str) -> bool {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let socket = TcpStream::connect(address).await.unwrap();
        let (mut far_end, _) = listener.accept().await.unwrap();
        far_end.write_all(b"220 hello\r\n250-mail\r\n250 AUTH PLAIN\r\n235 welcome\r\n").await.unwrap();

        let url = format!("smtp://me:hush@{address}").parse().unwrap();
        let server = Server::new(&url, None, None, ClientTls::default().load().unwrap()).unwrap();
        let plain = AsyncSmtpConnection::connect_with_transport(Box::new(socket), &ClientId::default()).await.unwrap();
        drop(sign_in(&server, plain, is_private(peer.parse().unwrap())).await);
        let mut heard = String::new();
        far_end.read_to_string(&mut heard).await.unwrap();
        heard.contains("AUTH")
    }

    #[tokio::test]
    async fn only_loopback_gets_a_password_in_the_clear() {
        for (peer, expected) in [("127.0.0.1", true), ("::1", true), ("192.0.2.1", false), ("2001:db8::1", false)] {
            assert_eq!(sends_password_in_the_clear(peer).await, expected, "{peer}");
        }
    }
}

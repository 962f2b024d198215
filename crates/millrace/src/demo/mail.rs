//! A stand-in for a mail server, with a page that shows what was sent. It passes nothing on.

use std::{io, net::Ipv4Addr};

use mail_parser::MessageParser;
use quick_xml::escape::escape;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

use super::slack::Messages;

/// The rest of a message is read and dropped.
const KEPT_BYTES: usize = 64 << 10;
const MAX_LINE: u64 = 4096;

pub struct Mail {
    pub smtp_url: String,
    pub page_url: String,
}

/// Serves on free loopback ports for as long as the runtime lasts.
pub async fn start() -> io::Result<Mail> {
    let messages = Messages::default();
    let page = super::serve(messages.page("Sent by e-mail", "The demo's stand-in for a mail server.")).await?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let smtp_url = format!("smtp://{}", listener.local_addr()?);
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(converse(BufReader::new(socket), messages.clone()));
        }
    });
    Ok(Mail { smtp_url, page_url: format!("{page}/") })
}

async fn converse(mut client: BufReader<TcpStream>, messages: Messages) -> io::Result<()> {
    client.write_all(b"220 localhost\r\n").await?;
    loop {
        let reply = match read_line(&mut client).await?.to_ascii_uppercase().get(..4) {
            Some(b"EHLO" | b"HELO" | b"MAIL" | b"RCPT" | b"RSET" | b"NOOP") => "250 localhost\r\n",
            Some(b"DATA") => {
                client.write_all(b"354 go on\r\n").await?;
                messages.add(&html(&read_message(&mut client).await?));
                "250 shown\r\n"
            }
            Some(b"QUIT") => return client.write_all(b"221 goodbye\r\n").await,
            _ => "502 not implemented\r\n",
        };
        client.write_all(reply.as_bytes()).await?;
    }
}

async fn read_line(client: &mut BufReader<TcpStream>) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    client.take(MAX_LINE).read_until(b'\n', &mut line).await?;
    if line.ends_with(b"\n") { Ok(line) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

async fn read_message(client: &mut BufReader<TcpStream>) -> io::Result<Vec<u8>> {
    let mut message = Vec::new();
    loop {
        let line = read_line(client).await?;
        if line == b".\r\n" {
            return Ok(message);
        }
        if message.len() < KEPT_BYTES {
            message.extend(line.strip_prefix(b".").unwrap_or(&line));
        }
    }
}

/// Even an HTML message is shown as text.
fn html(message: &[u8]) -> String {
    let message = MessageParser::new().parse(message).unwrap_or_default();
    let to: Vec<_> = message.to().iter().flat_map(|to| to.iter()).filter_map(|to| to.address()).collect();
    let (subject, body) = (message.subject().unwrap_or_default(), message.body_text(0).unwrap_or_default());
    format!("<b>{}</b><p>To {}</p>{}", escape(subject), escape(to.join(", ")), escape(body.replace('\r', "").trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn exchange(url: &str, request: &str) -> String {
        let mut socket = TcpStream::connect(url.split('/').nth(2).unwrap()).await.unwrap();
        socket.write_all(request.as_bytes()).await.unwrap();
        let mut reply = String::new();
        socket.read_to_string(&mut reply).await.unwrap();
        reply
    }

    #[tokio::test]
    async fn a_message_is_listed_as_text() {
        let mail = start().await.unwrap();
        let envelope = "EHLO me\r\nMAIL FROM:<a@example.com>\r\nRCPT TO:<b@example.com>\r\nDATA\r\n";
        let message = "To: b@example.com\r\nSubject: =?utf-8?q?Se=C3=A1n?= <i>\r\n\r\n..<script>\r\n.\r\n";
        let replies = exchange(&mail.smtp_url, &format!("{envelope}{message}QUIT\r\n")).await;
        let codes: Vec<_> = replies.lines().map(|line| &line[..3]).collect();
        assert_eq!(codes, ["220", "250", "250", "250", "354", "250", "221"]);
        let page = exchange(&mail.page_url, "GET / HTTP/1.0\r\n\r\n").await;
        assert!(page.contains("<b>Seán &lt;i&gt;</b><p>To b@example.com</p>.&lt;script&gt;</li>"), "{page}");
    }
}

//! An SMTP server of one test's own: aiosmtpd, run by `tests/reference/smtp_server.py`, which lists its refusals.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::{
    eventually, free_port,
    process::{Process, read_log},
    reference_script,
};

/// It stops when dropped.
pub struct Smtp {
    _process: Process,
    folder: TempDir,
    pub port: u16,
}

/// A message as Python's `email` package reads it.
#[derive(Debug)]
pub struct Email {
    /// Those of the envelope.
    pub recipients: Vec<String>,
    pub headers: Vec<(String, String)>,
    /// With `\n` between lines, and none at the end.
    pub text: Option<String>,
    pub html: Option<String>,
    /// Each one's name, type, and bytes in hex.
    pub attachments: Vec<[String; 3]>,
    pub encrypted: bool,
    /// Tells connections apart.
    pub peer: String,
}

impl Email {
    fn read(line: &str) -> serde_json::Result<Self> {
        let mut fields: Value = serde_json::from_str(line)?;
        assert_eq!(fields["defects"], Value::Array(Vec::new()), "the message is malformed");
        Ok(Self {
            recipients: serde_json::from_value(fields["recipients"].take())?,
            headers: serde_json::from_value(fields["headers"].take())?,
            text: serde_json::from_value(fields["text"].take())?,
            html: serde_json::from_value(fields["html"].take())?,
            attachments: serde_json::from_value(fields["attachments"].take())?,
            encrypted: fields["encrypted"] == true,
            peer: fields["peer"].to_string(),
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub fn subject(&self) -> &str {
        self.header("Subject").unwrap_or_default()
    }
}

impl Smtp {
    /// With no TLS and no sign-in.
    pub async fn start() -> Self {
        Self::start_on(free_port()).await
    }

    pub async fn start_on(port: u16) -> Self {
        Self::start_with(port, &[]).await
    }

    /// With the script's options, such as `["--account", "me", "secret"]`.
    pub async fn start_with(port: u16, options: &[&str]) -> Self {
        let folder = TempDir::with_prefix("millrace-smtp-").expect("a temporary folder");
        let mut command = reference_script("smtp_server.py");
        command.current_dir(&folder).arg(port.to_string()).args(options);
        let process = Process::spawn(&mut command, &folder.path().join("log"));
        process.wait_for_port(port).await;
        Self { _process: process, folder, port }
    }

    pub fn url(&self) -> String {
        format!("smtp://127.0.0.1:{}", self.port)
    }

    /// From now on, it takes mail for `greylisted@…`.
    pub fn end_greylisting(&self) {
        fs::write(self.folder.path().join("admit"), "").expect("the file is written");
    }

    pub fn messages(&self) -> Vec<Email> {
        let lines = read_log(&self.folder.path().join("messages.jsonl"));
        let whole = lines.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole.map(|line| Email::read(line).expect("the server wrote a message")).collect()
    }

    /// All the messages, once there are at least `count`.
    pub async fn wait_for(&self, count: usize) -> Vec<Email> {
        eventually(&format!("{count} e-mails"), async || Some(self.messages()).filter(|all| all.len() >= count)).await
    }
}

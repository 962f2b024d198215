//! Where the mail server is, and how to sign in to it.

use std::fmt::Display;

use base64::{Engine, prelude::BASE64_STANDARD};
use lettre::transport::smtp::authentication::Credentials;
use millrace_sdk::{plan::Secrets, prelude::*};
use percent_encoding::percent_decode_str;
use tokio_rustls::{
    TlsConnector,
    rustls::{ClientConfig, pki_types::ServerName},
};
use url::Url;

pub struct Server {
    /// `host:port`.
    pub address: String,
    pub name: ServerName<'static>,
    pub implicit_tls: bool,
    pub tls: TlsConnector,
    pub credentials: Option<Credentials>,
    /// The password in each form that we send it in, since a server may quote what it was sent.
    secrets: Secrets,
}

impl Server {
    /// No error repeats a part of `url`: where a password is badly encoded, any part may be a piece of it.
    pub fn new(
        url: &Secret,
        username: Option<String>,
        password: Option<Secret>,
        tls: ClientConfig,
    ) -> Result<Self, Invalid> {
        let invalid = |cause| Invalid::new("server", cause);
        let malformed =
            || invalid("write `smtp://host:port` or `smtps://host:port`, with any user and password percent-encoded");
        let url = Url::parse(url.expose()).map_err(|_| malformed())?;
        let (implicit_tls, usual_port) = match url.scheme() {
            "smtp" => (false, 25),
            "smtps" => (true, 465),
            _ => return Err(malformed()),
        };
        let ends_at_port = matches!(url.path(), "" | "/") && url.query().is_none() && url.fragment().is_none();
        let host = url.host_str().filter(|_| ends_at_port).ok_or_else(malformed)?;
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned()).map_err(|_| malformed())?;

        let credential = |field, in_url: &str, given: Option<String>| match (in_url, given) {
            ("", given) => Ok(given.filter(|given| !given.is_empty())),
            (_, Some(_)) => Err(Invalid::new(field, "`server` has one already")),
            (_, None) => Ok(Some(percent_decode_str(in_url).decode_utf8().map_err(|_| malformed())?.into_owned())),
        };
        let username = credential("username", url.username(), username)?;
        let password = password.map(|password| password.expose().to_owned());
        let mut secrets = Secrets::default();
        let credentials = match (username, credential("password", url.password().unwrap_or_default(), password)?) {
            (None, None) => None,
            (Some(username), Some(password)) => {
                secrets.add(&password);
                secrets.add(&BASE64_STANDARD.encode(&password));
                secrets.add(&BASE64_STANDARD.encode(format!("\0{username}\0{password}")));
                Some(Credentials::new(username, password))
            }
            _ => return Err(invalid("signing in takes both a user and a password")),
        };
        let address = format!("{host}:{}", url.port().unwrap_or(usual_port));
        Ok(Self { address, name, implicit_tls, tls: Arc::new(tls).into(), credentials, secrets })
    }

    pub fn mask(&self, words: impl Display) -> String {
        self.secrets.mask(&words.to_string()).into_owned()
    }

    /// Trouble that is no FlowFile's fault.
    pub fn unavailable(&self, what: &str, cause: impl Display) -> Fault {
        Fault::unavailable(format!("the mail server {} {what}: {}", self.address, self.mask(cause)))
    }
}

#[cfg(test)]
mod tests {
    use millrace_net::ClientTls;

    use super::*;

    fn read(url: &str) -> Result<Server, Invalid> {
        Server::new(&url.parse().unwrap(), None, None, ClientTls::default().load().unwrap())
    }

    #[test]
    fn urls() {
        let cases = [
            ("smtp://mail.example.com", Some("mail.example.com:25")),
            ("SMTPS://mail.example.com/", Some("mail.example.com:465")),
            (" smtp://[::1]:587\n", Some("[::1]:587")),
            ("smtp://me@example.com:hush@example.com:587", Some("example.com:587")),
            ("smtp://me:12/hush@example.com", None),
            ("smtp://me:12#hush@example.com", None),
            ("smtp://me:hush", None),
            ("smtp://me@example.com", None),
            ("example.com:25", None),
            ("https://example.com", None),
        ];
        for (url, expected) in cases {
            let server = read(url).inspect_err(|invalid| assert!(!invalid.message.contains("hush")));
            assert_eq!(server.ok().map(|server| server.address).as_deref(), expected, "{url}");
        }
    }

    #[test]
    fn a_quoted_password_is_masked() {
        let server = read("smtp://me:hush%2F@example.com").unwrap();
        assert_eq!(server.mask("hush/ aHVzaC8= AG1lAGh1c2gv"), [Secret::MASK; 3].join(" "));
    }
}

//! Requests to a Confluent Schema Registry.

use std::{panic, thread};

use millrace_sdk::prelude::*;
use reqwest::{Method, StatusCode, Url, header, redirect};
use serde_json::Value;

use super::RegistrySettings;

const MEDIA_TYPE: &str = "application/vnd.schemaregistry.v1+json";
const MAX_REPLY: usize = 16 << 20;

pub struct Client {
    http: reqwest::Client,
    urls: Vec<Url>,
    username: Option<String>,
    password: Option<Secret>,
    token: Option<Secret>,
}

impl Client {
    pub fn new(urls: &str, settings: &RegistrySettings, build: &mut Build) -> Result<Self, Invalid> {
        let parse = |text: &str| match Url::parse(text.trim()) {
            Ok(url) if url.password().is_some() => Err(Invalid::new("url", "put the password in `password`")),
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
            _ => Err(Invalid::new("url", "is not an address such as `http://localhost:8081`")),
        };
        let RegistrySettings { username, password, token, .. } = settings;
        if token.is_some() && (username.is_some() || password.is_some()) {
            return Err(Invalid::new("username", "give `username` and `password`, or else `token`"));
        }
        let urls: Vec<_> = urls.split(',').map(parse).collect::<Result<_, _>>()?;
        let mut http = reqwest::Client::builder()
            .tls_backend_preconfigured(settings.tls.build(build)?)
            .redirect(redirect::Policy::none())
            .timeout(settings.timeout.0)
            // A connection would not outlive the runtime of the request that made it.
            .pool_max_idle_per_host(0);
        if urls.iter().all(|url| matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))) {
            http = http.no_proxy();
        }
        let http = http.build().map_err(|error| Invalid::new("tls", error))?;
        Ok(Self { http, urls, username: username.clone(), password: password.clone(), token: token.clone() })
    }

    /// Blocks. Answers are cached, so it is rare enough to have a thread of its own, which suits any caller.
    pub fn wait_for(&self, path: &[&str], body: Option<&Value>) -> Result<Value, Fault> {
        let ask =
            || tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(self.call(path, body));
        thread::scope(|scope| scope.spawn(ask).join()).unwrap_or_else(|cause| panic::resume_unwind(cause))
    }

    pub async fn call(&self, path: &[&str], body: Option<&Value>) -> Result<Value, Fault> {
        if let Some(name) = path.iter().find(|name| matches!(**name, "" | "." | "..")) {
            return Err(Fault::Bad(format!("`{name}` cannot be a subject or version")));
        }
        let mut result = Err(not_a_registry());
        for url in &self.urls {
            result = self.call_one(url.clone(), path, body).await;
            if !matches!(result, Err(Fault::Unavailable { .. })) {
                break;
            }
        }
        result
    }

    async fn call_one(&self, mut url: Url, path: &[&str], body: Option<&Value>) -> Result<Value, Fault> {
        url.path_segments_mut().map_err(|()| not_a_registry())?.pop_if_empty().extend(path);
        let mut request = match body {
            Some(body) => self.http.request(Method::POST, url).header(header::CONTENT_TYPE, MEDIA_TYPE).json(body),
            None => self.http.get(url),
        };
        if self.username.is_some() || self.password.is_some() {
            let username = self.username.as_deref().unwrap_or_default();
            request = request.basic_auth(username, self.password.as_ref().map(Secret::expose));
        } else if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose());
        }
        let mut response = request.header(header::ACCEPT, MEDIA_TYPE).send().await.map_err(unreachable)?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
            bytes.extend(chunk);
            if bytes.len() > MAX_REPLY {
                return Err(not_a_registry());
            }
        }
        let (status, reply) = (response.status(), serde_json::from_slice::<Value>(&bytes));
        match (status, reply) {
            _ if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                Err(Fault::unavailable(format!("the schema registry refused the credentials ({status})")))
            }
            (_, reply) if status.is_success() => reply.map_err(|_| not_a_registry()),
            // A plain 404, with no code of the registry's own such as 40401, means that the `url` is wrong.
            (StatusCode::NOT_FOUND | StatusCode::CONFLICT | StatusCode::UNPROCESSABLE_ENTITY, Ok(reply))
                if reply["error_code"].as_u64().is_some_and(|code| code != 404) =>
            {
                let message = reply["message"].as_str().unwrap_or_default();
                Err(Fault::Bad(format!("the schema registry says of {:.200}: {message:.500}", path.join("/"))))
            }
            _ => Err(Fault::unavailable(format!("the schema registry answered {status}"))),
        }
    }
}

pub fn not_a_registry() -> Fault {
    Fault::unavailable("the answer is not that of a schema registry")
}

fn unreachable(error: reqwest::Error) -> Fault {
    let cause = first_cause(&error.without_url());
    Fault::unavailable(format!("cannot reach the schema registry: {cause}"))
}

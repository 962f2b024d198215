//! `millrace serve`, and calls to its API.

use std::process::{Command, Stdio};

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::{Millrace, free_port, http_client};

/// A server on a free port, which accepts [`Self::TOKEN`] as an admin's.
pub struct Served {
    /// Its folder, log and process.
    pub millrace: Millrace,
    /// As the admin.
    pub api: Api,
    pub port: u16,
    /// What follows `serve` at each start.
    pub arguments: Vec<String>,
}

impl Served {
    pub const TOKEN: &str = "the-admin-token-of-a-test";

    /// With no flow files.
    pub async fn empty() -> Self {
        Self::start(Millrace::from_file("flow.yaml"), &[]).await
    }

    /// Serves `flow` from the file `flow.yaml`.
    pub async fn with_flow(flow: &str) -> Self {
        Self::start(Millrace::new(flow), &["flow.yaml"]).await
    }

    /// `arguments` are flow files in `millrace`'s folder, and flags such as `--param=NAME=VALUE`.
    pub async fn start(millrace: Millrace, arguments: &[&str]) -> Self {
        let port = free_port();
        let api =
            Api { client: http_client(), url: format!("http://127.0.0.1:{port}"), token: Some(Self::TOKEN.into()) };
        let arguments = arguments.iter().map(ToString::to_string).collect();
        let mut served = Self { millrace: millrace.env("MILLRACE_TOKEN", Self::TOKEN), api, port, arguments };
        served.resume().await;
        served
    }

    /// Starts it again on the same data, after a stop or a kill.
    pub async fn resume(&mut self) {
        let mut command = self.millrace.command();
        command.args(["serve", "--data=data", &format!("--listen=127.0.0.1:{}", self.port)]).args(&self.arguments);
        self.millrace.spawn(&mut command);
        // From then on a request waits in the backlog until the server is ready.
        self.millrace.wait_for_port(self.port).await;
    }

    pub async fn restart(&mut self) {
        self.millrace.stop().await;
        self.resume().await;
    }

    /// `millrace ARGUMENTS`, set to call this server as the admin.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.millrace.command();
        command.args(arguments).env("MILLRACE_SERVER", &self.api.url).stdin(Stdio::null());
        command
    }
}

/// One caller of the API. Paths start with `/`. [`Self::call`] gives any answer; the rest insist on a success.
#[derive(Clone)]
pub struct Api {
    pub client: reqwest::Client,
    /// Without a final slash.
    pub url: String,
    pub token: Option<String>,
}

impl Api {
    /// Of every user that [`Self::add_user`] makes.
    pub const PASSWORD: &str = "correct horse battery";

    #[must_use]
    pub fn with_token(&self, token: &str) -> Self {
        Self { token: Some(token.into()), ..self.clone() }
    }

    #[must_use]
    pub fn anonymous(&self) -> Self {
        Self { token: None, ..self.clone() }
    }

    /// Gives the user, signed in.
    pub async fn add_user(&self, name: &str, role: &str) -> Self {
        self.post("/api/users", json!({"name": name, "role": role, "password": Self::PASSWORD})).await;
        self.sign_in(name, Self::PASSWORD).await
    }

    pub async fn sign_in(&self, name: &str, password: &str) -> Self {
        self.with_token_in(&self.anonymous().post("/api/session", json!({"name": name, "password": password})).await)
    }

    /// With the `token` of an answer.
    #[must_use]
    pub fn with_token_in(&self, answer: &Value) -> Self {
        self.with_token(answer["token"].as_str().expect("the answer has a token"))
    }

    /// For streams, bytes and headers.
    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let request = self.client.request(method.parse::<Method>().expect("a method"), format!("{}{path}", self.url));
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    /// A null `body` sends none. An empty answer is null, and one that is not JSON is a string.
    pub async fn call(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        let request = if body.is_null() { self.request(method, path) } else { self.request(method, path).json(&body) };
        let response = request.send().await.unwrap_or_else(|error| panic!("{method} {path}: {error:?}"));
        let (status, text) = (response.status().as_u16(), response.text().await.expect("the answer is whole"));
        (status, if text.is_empty() { Value::Null } else { serde_json::from_str(&text).unwrap_or(Value::String(text)) })
    }

    pub async fn get(&self, path: &str) -> Value {
        self.succeed("GET", path, Value::Null).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        self.succeed("POST", path, body).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Value {
        self.succeed("PUT", path, body).await
    }

    pub async fn patch(&self, path: &str, body: Value) -> Value {
        self.succeed("PATCH", path, body).await
    }

    pub async fn delete(&self, path: &str) -> Value {
        self.succeed("DELETE", path, Value::Null).await
    }

    async fn succeed(&self, method: &str, path: &str, body: Value) -> Value {
        let (status, answer) = self.call(method, path, body).await;
        assert!((200..300).contains(&status), "{method} {path} gave {status}: {answer}");
        answer
    }
}

//! A stand-in for a Slack webhook, with a page that shows what was posted.

use std::{collections::VecDeque, sync::Arc};

use axum::{
    Json, Router,
    response::Html,
    routing::{get, post},
};
use jiff::ZonedDateTime;
use parking_lot::Mutex;
use quick_xml::escape::escape;
use serde::Deserialize;

pub const WEBHOOK_PATH: &str = "/webhook";
const KEPT: usize = 100;

/// The last messages that a stand-in got, as HTML, newest first.
#[derive(Clone, Default)]
pub struct Messages(Arc<Mutex<VecDeque<String>>>);

impl Messages {
    pub fn add(&self, html: &str) {
        let mut messages = self.0.lock();
        messages.push_front(format!("<li><time>{}</time>{html}</li>", ZonedDateTime::now().strftime("%H:%M:%S")));
        messages.truncate(KEPT);
    }

    /// Lists them at `/`.
    pub fn page(&self, title: &str, about: &str) -> Router {
        let (messages, frame) =
            (self.clone(), include_str!("slack.html").replace("{title}", title).replace("{about}", about));
        let page = async move || {
            let items: String = messages.0.lock().iter().map(String::as_str).collect();
            Html(frame.replace("<!-- messages -->", &items))
        };
        Router::new().route("/", get(page))
    }
}

#[derive(Deserialize)]
struct Message {
    text: String,
}

pub fn routes() -> Router {
    let messages = Messages::default();
    let page = messages.page("Posted to Slack", "The demo's stand-in for a channel. The flows' alerts appear here.");
    let receive = async move |Json(message): Json<Message>| {
        messages.add(&html(&message.text));
        "ok"
    };
    page.route(WEBHOOK_PATH, post(receive))
}

/// Of Slack's markup, only `*bold*` is drawn.
fn html(text: &str) -> String {
    let plain = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&");
    let spans = plain.split('*').map(escape).zip(["span", "b"].into_iter().cycle());
    spans.map(|(text, tag)| format!("<{tag}>{text}</{tag}>")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_bold_becomes_markup() {
        assert_eq!(super::html("<i>*A&amp;B*"), "<span>&lt;i&gt;</span><b>A&amp;B</b><span></span>");
    }
}

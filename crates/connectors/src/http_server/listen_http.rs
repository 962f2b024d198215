use http::StatusCode;
use millrace_sdk::prelude::*;

use super::{attributes, receiver::Answer, settings::receiver_settings};

receiver_settings! {
    /// Takes in the bodies of HTTP requests. It answers once the data is delivered or on disk, and with 503 while
    /// the queue is full.
    pub struct ListenHttp {
        /// The methods that it takes. Others get 405.
        #[serde(default = "post")]
        methods: Vec<String>,
        /// The status that acknowledges a request, from 200 to 299.
        #[serde(default = "ok")]
        status: u16,
    }
}

fn post() -> Vec<String> {
    vec!["POST".into()]
}

fn ok() -> u16 {
    200
}

routes! {
    /// The body of a request, or each part of a multipart form.
    Success = "success",
}

impl Definition for ListenHttp {
    const INFO: Info = Info::new("ListenHTTP", ROUTES)
        .listed(Category::Http, "webhook receive post endpoint ingest upload server")
        .source()
        .writes(attributes::WRITTEN_WHEN_ACKNOWLEDGING)
        .examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        let status = StatusCode::from_u16(self.status).ok().filter(StatusCode::is_success);
        let status = status.ok_or_else(|| Invalid::new("status", "an acknowledgement's status is from 200 to 299"))?;
        self.receiver(build, Answer::Acknowledgement(status))
    }
}

const EXAMPLES: &[Example] = &[
    rejected("an address with no port", "listen: 127.0.0.1", "not an address with a port"),
    rejected("an empty token", "{listen: '127.0.0.1:8081', token: ''}", "the token is empty"),
    rejected("a status that acknowledges nothing", "{listen: '127.0.0.1:8081', status: 404}", "from 200 to 299"),
];

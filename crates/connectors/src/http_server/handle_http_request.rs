use millrace_sdk::prelude::*;

use super::{attributes, exchanges::Exchanges, receiver::Answer, settings::receiver_settings};

receiver_settings! {
    /// Turns each HTTP request into a FlowFile, and holds the client until a `HandleHttpResponse` answers it.
    /// A 2xx to a method that changes things goes out only once the flow's work so far is on disk.
    pub struct HandleHttpRequest {
        /// The methods that it takes. Others get 405. `GET` brings `HEAD` with it.
        #[serde(default = "usual_methods")]
        methods: Vec<String>,
    }
}

fn usual_methods() -> Vec<String> {
    ["GET", "POST", "PUT", "DELETE"].map(String::from).into()
}

routes! {
    /// The body of a request, or each part of a multipart form. The first response to any part answers the request.
    Success = "success",
}

impl Definition for HandleHttpRequest {
    const INFO: Info = Info::new("HandleHttpRequest", ROUTES)
        .listed(Category::Http, "endpoint api rest route webhook server")
        .source()
        .writes(attributes::WRITTEN_WHEN_HOLDING)
        .examples(EXAMPLES);

    fn build(self, build: &mut Build) -> Result<Processor, Invalid> {
        let exchanges = Exchanges::shared(build);
        self.receiver(build, Answer::FromFlow(exchanges))
    }
}

const EXAMPLES: &[Example] = &[
    rejected("a regular expression as the path", "{listen: '127.0.0.1:8081', path: '/api/.*'}", "a final `*`"),
    rejected("a host as an origin", "{listen: '127.0.0.1:8081', cors: [example.org]}", "is not an origin"),
];

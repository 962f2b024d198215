//! What takes the place of a call or a sink in a test: it notes the preview, and gives the case's reply.

use std::collections::HashMap;

use millrace_flow::Reply;
use millrace_sdk::{
    plan::{Routing, Target},
    prelude::*,
};
use parking_lot::Mutex;

use crate::would_send;

const URL: &str = "invokehttp.request.url";
const STATUS: &str = "invokehttp.status.code";

/// By processor and port. With no port, what it would have sent.
pub type Seen = HashMap<(String, Option<Port>), Vec<FlowFile>>;

/// What a case has seen, and the replies that it has set up.
#[derive(Default)]
pub struct Stage {
    pub seen: Seen,
    /// Each with its processor and content. Later ones come first.
    pub replies: Vec<(String, Reply, Option<Content>)>,
}

impl Stage {
    pub fn note(&mut self, processor: &str, port: Option<Port>, file: &FlowFile) {
        self.seen.entry((processor.to_owned(), port)).or_default().push(file.clone());
    }

    fn reply(&self, processor: &str, request: &FlowFile) -> Result<Option<(Reply, Option<Content>)>, Fault> {
        let url = request.get(URL).unwrap_or_default();
        for (_, reply, content) in self.replies.iter().rev().filter(|(name, ..)| name == processor) {
            if reply.url.as_ref().is_none_or(|part| url.contains(part))
                && reply.when.as_ref().map_or(Ok(true), |condition| condition.evaluate_bool(request))?
            {
                return Ok(Some((reply.clone(), content.clone())));
            }
        }
        Ok(None)
    }
}

pub struct StandIn {
    pub name: String,
    pub real: Processor,
    /// As the flow has them.
    pub routes: Vec<Routing>,
    pub is_sink: bool,
    pub stage: Arc<Mutex<Stage>>,
}

impl StandIn {
    fn answer(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let request = self.preview(file)?;
        let mut stage = self.stage.lock();
        stage.note(&self.name, None, &request);
        let Some((reply, content)) = stage.reply(&self.name, &request)? else {
            if self.is_sink || self.routes[Port::FIRST.0].target == Target::END {
                return Ok(out.forward(Port::FIRST, file));
            }
            let url = request.get(URL).map(|url| format!(" to {url}")).unwrap_or_default();
            return Err(Fault::Bad(format!("no `reply` in the case answers this call{url}")));
        };

        let status = reply.status.map_or(200, |status| status.get());
        let port = reply.port.unwrap_or_else(|| self.port_for(status));
        let mut input = file.clone();
        if let Some(url) = request.get(URL) {
            input = input.with(URL, url).with(STATUS, status.to_string());
        }
        let mut answer =
            content.filter(|_| port == Port::FIRST).map_or_else(|| input.clone(), |content| input.child(content));
        if port != Port::FIRST && (status != 200 || port == Port::FAILURE) {
            answer.set(attr::ERROR_MESSAGE, format!("the case's reply, with status {status}"));
        }
        reply.message.attributes.iter().for_each(|(name, value)| answer.set(name, value));
        // No tap can see what the engine itself takes.
        if port != Port::FAILURE && !matches!(self.routes[port.0].target, Target::Steps(_)) {
            stage.note(&self.name, Some(port), &answer);
        }
        let routed = out.send(port, answer);
        Ok(self.port("original").filter(|_| port == Port::FIRST).map_or(routed, |original| out.send(original, input)))
    }

    fn port_for(&self, status: u16) -> Port {
        let port = match status {
            200..300 => Some(Port::FIRST),
            408 | 429 | 500..600 => self.port("retry"),
            _ => self.port("no_retry"),
        };
        port.unwrap_or(Port::FAILURE)
    }

    fn port(&self, relationship: &str) -> Option<Port> {
        self.routes.iter().position(|routing| routing.relationship == relationship).map(Port)
    }
}

impl Call for StandIn {
    fn preview(&self, file: &FlowFile) -> Result<FlowFile, Fault> {
        would_send(&self.real, file)
    }

    fn send<'a>(
        &'a self,
        file: &'a FlowFile,
        context: &'a mut dyn CallContext,
    ) -> BoxFuture<'a, Result<Routed, Fault>> {
        Box::pin(async move { self.answer(file, context.out()) })
    }
}

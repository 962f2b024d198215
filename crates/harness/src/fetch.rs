//! Really makes one call, for a sample of its reply.

use std::future;

use millrace_sdk::{plan::Step, prelude::*};
use tokio::time::timeout;

use crate::Previewed;

/// Remembers nothing, and ends the call at its first commit, which is after its first page.
struct Once {
    out: Output,
    has_committed: bool,
}

/// There is no second try. Large replies go to `spool`.
pub async fn fetch(step: &Step, input: &FlowFile, spool: &Spool, patience: Duration) -> Previewed {
    let trouble = |cause: String| Previewed { trouble: Some(cause), ..Previewed::default() };
    let Processor::Call(call) = &step.processor else { return trouble("it makes no call".into()) };
    let mut context =
        Once { out: Output::new(vec![true; step.routes.len()].into(), spool.clone(), None), has_committed: false };
    // The cause of an earlier failure would pass for this call's.
    let mut input = input.clone();
    input.remove(attr::ERROR_MESSAGE);
    match timeout(patience, call.send(&input, &mut context)).await {
        Err(_) => trouble(format!("there was no reply within {}", Span(patience))),
        Ok(Err(fault)) if !context.has_committed => trouble(fault.to_string()),
        Ok(_) => {
            let outputs: Vec<_> = context.out.take().into_iter().collect();
            let trouble = outputs.iter().find_map(|(_, file)| file.get(attr::ERROR_MESSAGE)).map(String::from);
            Previewed { output_count: outputs.len() as u64, outputs, sends: Vec::new(), trouble }
        }
    }
}

impl Values for Once {
    fn get(&mut self, _: &str) -> Result<Option<Bytes>, Fault> {
        Ok(None)
    }

    fn put(&mut self, _: &str, _: Bytes, _: Option<Duration>) {}

    fn delete(&mut self, _: &str) {}
}

impl CallContext for Once {
    fn out(&mut self) -> &mut Output {
        &mut self.out
    }

    fn commit(&mut self) -> BoxFuture<'_, Result<(), Fault>> {
        self.has_committed = true;
        Box::pin(future::ready(Err(Fault::unavailable("one page is enough for a sample"))))
    }
}

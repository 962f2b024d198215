//! What is stored about a message that some of its recipients have yet to get, so that the others get it only once.

use jiff::Timestamp;
use lettre::Address;
use millrace_sdk::prelude::*;
use serde::Serialize;

use super::delivery::{Outcome, Refusal};

/// Long enough for someone to retry a dead letter.
const KEPT: Duration = Duration::from_secs(30 * 86_400);

#[derive(Default, Deserialize, Serialize)]
pub struct Progress {
    pub accepted: Vec<String>,
    /// Those refused for good, each with the server's words. They are not asked again while others are waited for.
    refused: IndexMap<String, String>,
    deferred_since: Option<Timestamp>,
}

pub enum Verdict {
    Delivered,
    Deferred(String),
    Refused { recipients: Vec<String>, cause: String },
}

impl Progress {
    pub fn load(values: &mut dyn CallContext, message_id: &str) -> Result<Option<Self>, Fault> {
        values.get(message_id)?.map(|stored| serde_json::from_slice(&stored).map_err(Fault::bad)).transpose()
    }

    pub fn save(&self, values: &mut dyn CallContext, message_id: &str) -> Result<(), Fault> {
        values.put(message_id, serde_json::to_vec(self).map_err(Fault::bad)?.into(), Some(KEPT));
        Ok(())
    }

    pub fn is_waiting(&self, recipient: &Address) -> bool {
        let recipient: &str = recipient.as_ref();
        !self.refused.contains_key(recipient) && self.accepted.iter().all(|accepted| accepted != recipient)
    }

    pub fn advance(&mut self, outcome: Outcome, defer_for: Span) -> Verdict {
        self.accepted.extend(outcome.accepted.iter().map(Address::to_string));
        let mut deferred = IndexMap::new();
        for Refusal { recipient, is_final, words } in outcome.refusals {
            if is_final { &mut self.refused } else { &mut deferred }.insert(recipient.to_string(), words);
        }
        if !deferred.is_empty() {
            let now = clock::now();
            if now < *self.deferred_since.get_or_insert(now) + defer_for.0 {
                return Verdict::Deferred(format!("the mail server deferred {}", describe(&deferred)));
            }
            let expired = |(recipient, words)| (recipient, format!("{words} (still, after {defer_for})"));
            self.refused.extend(deferred.into_iter().map(expired));
        }
        if self.refused.is_empty() {
            return Verdict::Delivered;
        }
        let mut cause = format!("the mail server refused {}", describe(&self.refused));
        if !self.accepted.is_empty() {
            cause += &format!("; it took the message for {}", self.accepted.join(", "));
        }
        // A retry from the dead letters starts afresh with those who were refused.
        self.deferred_since = None;
        Verdict::Refused { recipients: self.refused.drain(..).map(|(recipient, _)| recipient).collect(), cause }
    }
}

fn describe(refusals: &IndexMap<String, String>) -> String {
    const SHOWN: usize = 5;
    let shown = refusals.iter().take(SHOWN).map(|(recipient, words)| format!("{recipient}: {words:.500}"));
    let rest = (refusals.len() > SHOWN).then(|| format!("and {} more", refusals.len() - SHOWN));
    shown.chain(rest).collect::<Vec<_>>().join("; ")
}

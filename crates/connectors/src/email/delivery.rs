//! Hands one message to the server, and tells whose fault each refusal is.

use lettre::{
    Address,
    transport::smtp::{
        Error,
        client::AsyncSmtpConnection,
        commands::{Data, Mail, Rcpt, Rset},
        extension::{Extension, MailParameter},
    },
};
use millrace_sdk::prelude::*;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::{
    connection::{self, words},
    server::Server,
};

/// A firewall may forget an idle connection and tell nobody, and finding that out would take a whole `timeout`.
const REUSE_WITHIN: Duration = Duration::from_secs(60);

pub struct Courier {
    pub server: Server,
    pub timeout: Span,
    /// If so, a refused sender is one FlowFile's fault.
    pub sender_varies: bool,
    pub idle: Mutex<Option<(AsyncSmtpConnection, Instant)>>,
}

#[derive(Default)]
pub struct Outcome {
    pub accepted: Vec<Address>,
    pub refusals: Vec<Refusal>,
}

pub struct Refusal {
    pub recipient: Address,
    pub is_final: bool,
    pub words: String,
}

impl Courier {
    pub async fn deliver(&self, from: &Address, to: &[Address], message: &[u8]) -> Result<Outcome, Fault> {
        let delivery = async {
            let mut connection = self.connection().await?;
            let outcome = self.transact(&mut connection, from, to, message).await?;
            *self.idle.lock() = Some((connection, Instant::now()));
            Ok(outcome)
        };
        let late = |_| self.server.unavailable("is too slow", format!("no result within `timeout` ({})", self.timeout));
        timeout(self.timeout.0, delivery).await.map_err(late)?
    }

    async fn connection(&self) -> Result<AsyncSmtpConnection, Fault> {
        let idle = self.idle.lock().take();
        // The reset also ends a transaction in which every recipient was refused.
        if let Some((mut connection, since)) = idle
            && since.elapsed() < REUSE_WITHIN
            && connection.command(Rset).await.is_ok_and(|reply| reply.has_code(250))
        {
            return Ok(connection);
        }
        connection::open(&self.server).await
    }

    async fn transact(
        &self,
        connection: &mut AsyncSmtpConnection,
        from: &Address,
        to: &[Address],
        message: &[u8],
    ) -> Result<Outcome, Fault> {
        let is_international = !message.is_ascii() || to.iter().any(|address| !address.user().is_ascii());
        if is_international && !connection.server_info().supports_feature(Extension::SmtpUtfEight) {
            return Err(Fault::bad("an address is not ASCII before its `@`, and the mail server has no SMTPUTF8"));
        }
        let parameters = is_international.then_some(MailParameter::SmtpUtfEight).into_iter().collect();
        if let Err(error) = connection.command(Mail::new(Some(from.clone()), parameters)).await {
            return Err(self.general_fault(&error).unwrap_or_else(|| self.refused_sender(&error)));
        }

        let mut outcome = Outcome::default();
        for recipient in to {
            match connection.command(Rcpt::new(recipient.clone(), Vec::new())).await {
                Ok(_) => outcome.accepted.push(recipient.clone()),
                Err(error) => outcome.refusals.push(self.refusal(recipient.clone(), &error)?),
            }
        }
        if outcome.accepted.is_empty() {
            return Ok(outcome);
        }
        // Unless the server is waiting for a message, it would take the message's lines for commands.
        let reply = match connection.command(Data).await {
            Ok(reply) if reply.has_code(354) => connection.message(message).await,
            Ok(reply) => return Err(self.server.unavailable("gave an odd reply to DATA", reply.code())),
            refused => refused,
        };
        match reply {
            Ok(reply) if reply.has_code(250) => {}
            Ok(reply) => return Err(self.server.unavailable("gave an odd reply to the message", reply.code())),
            Err(error) => {
                for recipient in outcome.accepted.drain(..) {
                    outcome.refusals.push(self.refusal(recipient, &error)?);
                }
            }
        }
        Ok(outcome)
    }

    fn refusal(&self, recipient: Address, error: &Error) -> Result<Refusal, Fault> {
        let refusal = || Refusal { recipient, is_final: error.is_permanent(), words: self.server.mask(words(error)) };
        self.general_fault(error).map_or_else(|| Ok(refusal()), Err)
    }

    /// A fault that has nothing to do with this message or recipient, whichever command it answers.
    fn general_fault(&self, error: &Error) -> Option<Fault> {
        let words = words(error);
        match error.status().map(u16::from) {
            None | Some(421) => Some(self.server.unavailable("broke off", words)),
            Some(530 | 534 | 535 | 538) => Some(self.server.unavailable("wants a valid sign-in", words)),
            Some(500..) if blames_sender(&words) => Some(self.refused_sender(error)),
            Some(_) => None,
        }
    }

    fn refused_sender(&self, error: &Error) -> Fault {
        let fault = self.server.unavailable("refused the sender", words(error));
        if self.sender_varies && error.is_permanent() { Fault::bad(fault) } else { fault }
    }
}

/// Some servers, Postfix among them, keep their verdict on the sender until they have heard a recipient.
fn blames_sender(words: &str) -> bool {
    matches!(words.split(' ').nth(1), Some("5.1.7" | "5.1.8" | "5.7.60")) || words.contains("Sender address rejected")
}

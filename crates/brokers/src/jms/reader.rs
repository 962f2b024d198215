//! A consumer at work. Credit is given only while the flow has room.

use fe2o3_amqp::{
    Receiver,
    link::{RecvError, delivery::DeliveryInfo, receiver::CreditMode},
    types::{
        definitions::SenderSettleMode,
        messaging::{Body, Message, Source as Terminus},
        primitives::LazyValue,
    },
};
use futures::FutureExt;
use millrace_sdk::prelude::*;
use tokio::time::timeout;

use super::{
    message, nesting,
    service::{Broker, Line},
};
use crate::{
    reading::{Owed, PARTING, Subscriber},
    table::flowfiles,
};

const MOST_CREDIT: u32 = 2000;
/// Credit counts messages, so it is scaled to have about this many bytes on their way.
const CREDIT_BYTES: usize = 4 << 20;

type Received = Result<fe2o3_amqp::Delivery<Body<LazyValue>>, RecvError>;

pub struct Subscription {
    pub broker: Arc<Broker>,
    pub subscriber: Subscriber,
    pub link_name: String,
    pub terminus: Terminus,
    pub destination: Text,
    pub max_size: ByteSize,
}

impl Source for Subscription {
    fn about_to_run(&self) {
        self.subscriber.quota.renew();
    }

    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move { self.subscriber.in_turn(&*intake, self.consume(&*intake)).await })
    }
}

impl Subscription {
    async fn consume(&self, intake: &dyn Intake) -> Result<(), Fault> {
        let stopping = intake.stopping();
        let Some(mut reader) = stopping.run_until_cancelled(self.attach(intake)).await.transpose()? else {
            return Ok(());
        };
        let result = stopping.run_until_cancelled(reader.read()).await;
        _ = timeout(PARTING, reader.leave()).await;
        result.unwrap_or(Ok(()))
    }

    async fn attach<'a>(&'a self, intake: &'a dyn Intake) -> Result<Reader<'a>, Fault> {
        let mut line = self.broker.connect(self.subscriber.id(intake)).await?;
        let link = Receiver::builder()
            .name(&self.link_name)
            .source(self.terminus.clone())
            .sender_settle_mode(SenderSettleMode::Unsettled)
            .credit_mode(CreditMode::Manual)
            .auto_accept(false);
        let receiver = self.broker.within(link.attach(&mut line.session)).await?;
        Ok(Reader { line, receiver, subscription: self, intake, owed: Owed::new(), window: 1 })
    }
}

struct Reader<'a> {
    /// It must be dropped first. A receiver that is dropped closes its link, and that deletes a durable subscription.
    line: Line,
    receiver: Receiver,
    subscription: &'a Subscription,
    intake: &'a dyn Intake,
    owed: Owed<DeliveryInfo>,
    /// The credit to keep up.
    window: u32,
}

impl Reader<'_> {
    async fn read(&mut self) -> Result<(), Fault> {
        let (subscriber, mut has_room) = (&self.subscription.subscriber, false);
        while subscriber.quota.left() > 0 || !self.owed.is_empty() {
            tokio::select! {
                biased;
                safe = self.owed.next_safe() => self.accept(safe?).await?,
                () = self.intake.room(), if !has_room && subscriber.quota.left() > 0 => {
                    self.give_credit().await?;
                    has_room = true;
                }
                first = self.receiver.recv(), if has_room => {
                    self.take_in(first).await?;
                    has_room = false;
                }
            }
        }
        Ok(())
    }

    async fn give_credit(&mut self) -> Result<(), Fault> {
        let wanted = self.subscription.subscriber.quota.left().min(self.window.into()) as u32;
        if self.receiver.credit() <= wanted / 2 {
            self.subscription.broker.within(self.receiver.set_credit(wanted)).await?;
        }
        Ok(())
    }

    /// Emits `first`, and those that are waiting behind it.
    async fn take_in(&mut self, first: Received) -> Result<(), Fault> {
        let Subscription { subscriber, destination, max_size, .. } = self.subscription;
        let (mut messages, mut deliveries, mut bytes, mut next) = (Vec::new(), Vec::new(), 0, Some(first));
        while let Some(received) = next {
            if let Some((delivery, body, headers)) = self.open(received).await? {
                bytes += body.len();
                let is_large = body.len() > Spool::MEMORY_LIMIT;
                messages.push((if is_large { self.intake.spool().to_file(body).await? } else { body.into() }, headers));
                deliveries.push(delivery);
            }
            next = if bytes < Spool::MEMORY_LIMIT { self.receiver.recv().now_or_never() } else { None };
        }
        let fitting = CREDIT_BYTES * messages.len() / bytes.max(1);
        self.window = fitting.clamp(1, MOST_CREDIT.min(self.window * 4) as usize) as u32;
        subscriber.quota.take(messages.len());

        let mut sent = Sent::default();
        for file in flowfiles(("jms.source.destination", destination.clone()), messages) {
            match ByteSize(file.content.len()) {
                size if size.0 <= max_size.0 => sent.push(Port::FIRST, file),
                size => {
                    let cause = format!("{size} exceeds max_size ({max_size})");
                    sent.push(Port::FAILURE, file.with(attr::ERROR_MESSAGE, cause));
                }
            }
        }
        self.owed.emit(self.intake, sent, deliveries)
    }

    /// What cannot be read is rejected, which sends it to the broker's dead letters.
    async fn open(&self, received: Received) -> Result<Option<(DeliveryInfo, Bytes, message::Headers)>, Fault> {
        let broker = &self.subscription.broker;
        let (delivery, cause) = match received.map(|delivery| delivery.into_parts()) {
            Ok((delivery, message)) => match open(message) {
                Some((body, headers)) => return Ok(Some((delivery, body, headers))),
                None => (delivery, "its body is nested too deeply, or JSON cannot hold it".to_owned()),
            },
            Err(RecvError::MessageDecode(error)) => (error.info, error.source.to_string()),
            Err(error) => return Err(broker.endpoint.unavailable(error)),
        };
        self.intake.warn(&format!("a message that cannot be read was rejected: {cause}"));
        broker.within(self.receiver.reject(delivery, None)).await.map(|()| None)
    }

    async fn accept(&self, safe: Vec<DeliveryInfo>) -> Result<(), Fault> {
        self.subscription.broker.within(self.receiver.accept_all(safe)).await
    }

    async fn leave(&mut self) -> Result<(), Fault> {
        while !self.owed.is_empty() {
            let safe = self.owed.next_safe().await?;
            self.accept(safe).await?;
        }
        self.line.close().await;
        Ok(())
    }
}

fn open(mut message: Message<Body<LazyValue>>) -> Option<(Bytes, message::Headers)> {
    let body = nesting::decode(std::mem::replace(&mut message.body, Body::Empty))?;
    message::open(message.map_body(|_| body))
}

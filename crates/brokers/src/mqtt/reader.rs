//! A subscription at work.

use std::mem::take;

use futures::{StreamExt, stream};
use millrace_sdk::prelude::*;
use rumqttc::v5::mqttbytes::{QoS, v5::*};
use tokio::time::timeout;

use super::{
    message,
    service::Broker,
    wire::{Incoming, Wire, in_words},
};
use crate::{
    reading::{Owed, PARTING, Subscriber},
    table::flowfiles,
};

/// The key of the filters that the broker's session may have, one a line. It keeps those that an edit took away.
const FILTERS: &str = "filters";

pub struct Subscription {
    pub broker: Arc<Broker>,
    pub subscriber: Subscriber,
    pub filters: Vec<String>,
    pub qos: QoS,
    pub session_expiry: Option<u32>,
    pub skip_retained: bool,
}

impl Source for Subscription {
    fn about_to_run(&self) {
        self.subscriber.quota.renew();
    }

    fn run(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), Fault>> {
        Box::pin(async move { self.subscriber.in_turn(&*intake, self.read(&*intake)).await })
    }
}

impl Subscription {
    async fn read(&self, intake: &dyn Intake) -> Result<(), Fault> {
        let Some(wire) = intake.stopping().run_until_cancelled(self.subscribe(intake)).await else { return Ok(()) };
        let mut reader = Reader { subscription: self, intake, wire: wire?, owed: Owed::new() };
        let result = intake.stopping().run_until_cancelled(reader.read()).await;
        _ = timeout(PARTING, reader.leave()).await;
        result.unwrap_or(Ok(()))
    }

    async fn subscribe(&self, intake: &dyn Intake) -> Result<Wire, Fault> {
        let saved = intake.get(FILTERS)?.unwrap_or_default();
        let known: Vec<_> = String::from_utf8_lossy(&saved).lines().map(str::to_owned).collect();
        let stale: Vec<_> = known.iter().filter(|filter| !self.filters.contains(filter)).cloned().collect();
        if self.filters.iter().any(|filter| !known.contains(filter)) {
            save(intake, &[&self.filters[..], &stale].concat())?.await?;
        }
        let (mut wire, _) = self.broker.connect(self.subscriber.id(intake), self.session_expiry).await?;
        if !stale.is_empty() {
            wire.queue(Packet::Unsubscribe(Unsubscribe { pkid: 1, filters: stale, properties: None }))?;
        }
        // Even a session that is present may lack them, if a connection broke just after making it.
        let filter =
            |path| Filter { retain_forward_rule: RetainForwardRule::OnNewSubscribe, ..Filter::new(path, self.qos) };
        let filters = self.filters.iter().map(filter).collect();
        wire.queue(Packet::Subscribe(Subscribe { pkid: 2, filters, properties: None }))?;
        Ok(wire)
    }

    fn check_grants(&self, answer: &SubAck, intake: &dyn Intake) -> Result<(), Fault> {
        for (filter, code) in self.filters.iter().zip(&answer.return_codes) {
            match *code {
                SubscribeReasonCode::Success(granted) if granted >= self.qos => {}
                SubscribeReasonCode::Success(granted) => {
                    intake.warn(&format!("the broker grants only QoS {} for `{filter}`", granted as u8));
                }
                code => {
                    return Err(self.lost(format!("the subscription to `{filter}` was refused: {}", in_words(code))));
                }
            }
        }
        Ok(())
    }

    fn lost(&self, cause: impl std::fmt::Display) -> Fault {
        self.broker.endpoint.unavailable(cause)
    }
}

fn save(intake: &dyn Intake, filters: &[String]) -> Result<Receipt, Fault> {
    let values = vec![(FILTERS.to_owned(), Some(filters.join("\n").into()))];
    intake.emit(Emission { values, acknowledge: Acknowledge::Promptly, ..Emission::default() })
}

struct Reader<'a> {
    subscription: &'a Subscription,
    intake: &'a dyn Intake,
    wire: Wire,
    owed: Owed<(QoS, u16)>,
}

#[derive(Default)]
struct Batch {
    messages: Vec<(Content, Publish)>,
    acknowledgements: Vec<(QoS, u16)>,
}

impl Reader<'_> {
    /// Without room it reads nothing, and goes on acknowledging and pinging.
    async fn read(&mut self) -> Result<(), Fault> {
        let (subscriber, mut has_room) = (&self.subscription.subscriber, false);
        while subscriber.quota.left() > 0 || !self.owed.is_empty() {
            tokio::select! {
                biased;
                safe = self.owed.next_safe() => self.acknowledge(safe?)?,
                () = self.intake.room(), if !has_room && subscriber.quota.left() > 0 => {
                    has_room = !self.take_in().await?;
                }
                exchanged = self.wire.exchange(has_room) => {
                    exchanged.map_err(|error| self.subscription.lost(error))?;
                    has_room = false;
                }
            }
        }
        Ok(())
    }

    /// Emits the messages that have been read, and says whether there were any.
    async fn take_in(&mut self) -> Result<bool, Fault> {
        let mut batch = Batch::default();
        let filled = self.fill(&mut batch).await;
        let (Subscription { broker, subscriber, .. }, count) = (self.subscription, batch.messages.len());
        if count > 0 || !batch.acknowledgements.is_empty() {
            let files = flowfiles((message::BROKER, broker.endpoint.url.as_str().into()), batch.messages);
            self.owed.emit(self.intake, Sent::all_to(Port::FIRST, files), batch.acknowledgements)?;
            subscriber.quota.take(count);
        }
        filled.map(|()| count > 0)
    }

    async fn fill(&mut self, batch: &mut Batch) -> Result<(), Fault> {
        let (subscription, wanted) = (self.subscription, self.subscription.subscriber.quota.left());
        while (batch.messages.len() as u64) < wanted {
            let (content, message) = match self.wire.take().map_err(|error| subscription.lost(error))? {
                None => break,
                Some(Incoming::Packet(Packet::Publish(mut message))) => (take(&mut message.payload).into(), message),
                Some(Incoming::Large(message, rest)) => self.spool(message, rest).await?,
                Some(Incoming::Packet(other)) => {
                    self.heed(other)?;
                    continue;
                }
            };
            if message.qos != QoS::AtMostOnce {
                batch.acknowledgements.push((message.qos, message.pkid));
            }
            if !(message.retain && subscription.skip_retained) {
                batch.messages.push((content, message));
            }
        }
        Ok(())
    }

    async fn spool(&mut self, mut message: Publish, rest: usize) -> Result<(Content, Publish), Fault> {
        let subscription = self.subscription;
        let chunks = stream::try_unfold((&mut self.wire, rest), move |(wire, rest)| async move {
            if rest == 0 {
                return Ok(None);
            }
            let chunk = wire.chunk(rest).await.map_err(|error| subscription.lost(error))?;
            let rest = rest - chunk.len();
            Ok(Some((chunk, (wire, rest))))
        });
        let start = stream::iter([Ok(take(&mut message.payload))]);
        let content = self.intake.spool().collect(start.chain(chunks).boxed()).await?;
        // A slice would keep the payload's start in memory.
        message.topic = Bytes::copy_from_slice(&message.topic);
        Ok((content, message))
    }

    fn heed(&mut self, packet: Packet) -> Result<(), Fault> {
        match packet {
            Packet::PubRel(release) => Ok(self.wire.queue(Packet::PubComp(PubComp::new(release.pkid, None)))?),
            Packet::SubAck(answer) => self.subscription.check_grants(&answer, self.intake),
            Packet::UnsubAck(_) => save(self.intake, &self.subscription.filters).map(drop),
            _ => Ok(()),
        }
    }

    fn acknowledge(&mut self, safe: Vec<(QoS, u16)>) -> Result<(), Fault> {
        for (qos, id) in safe {
            self.wire.queue(match qos {
                QoS::ExactlyOnce => Packet::PubRec(PubRec::new(id, None)),
                _ => Packet::PubAck(PubAck::new(id, None)),
            })?;
        }
        Ok(())
    }

    async fn leave(mut self) -> Result<(), Fault> {
        while !self.owed.is_empty() {
            let safe = self.owed.next_safe().await?;
            self.acknowledge(safe)?;
        }
        self.wire.close().await;
        Ok(())
    }
}

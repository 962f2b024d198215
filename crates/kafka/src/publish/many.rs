//! Publishes many messages for each FlowFile, in flat memory.

use std::mem;

use millrace_sdk::prelude::*;
use tokio::{sync::mpsc, task::spawn_blocking};

use super::{
    Outgoing, Publisher,
    split::{Part, Splitter},
};

/// Messages are sent once this much is ready.
const CHUNK_BYTES: usize = 512 << 10;

/// Messages, each with the position of its FlowFile.
type Chunk = Vec<(usize, Part)>;
type Faults = Vec<(usize, Fault)>;

pub struct Many {
    pub publisher: Publisher,
    pub splitter: Arc<Splitter>,
}

impl Sink for Many {
    fn warm_up(&self) {
        self.publisher.warm_up();
    }

    /// The messages, one to a line, with the address of the first.
    fn preview(&self, file: &FlowFile) -> Result<FlowFile, Fault> {
        let mut parts = Vec::new();
        let keep = |part| {
            parts.push(part);
            Ok(())
        };
        self.splitter.each(file, self.publisher.producer.largest(), keep)?;
        let values: Vec<_> = parts.iter().map(|part| part.value.as_deref().unwrap_or_default()).collect();
        let content = Content::from(values.join(&b'\n'));
        Ok(super::preview(&message(&self.publisher.address(file)?, parts.first().unwrap_or(&Part::default())), content))
    }

    fn send<'a>(&'a self, files: &'a [&'a FlowFile]) -> BoxFuture<'a, Faults> {
        Box::pin(async move {
            let addresses: Vec<_> = files.iter().map(|file| self.publisher.address(file)).collect();
            let (sender, mut chunks) = mpsc::channel(1);
            let cutter = Cutter { largest: self.publisher.producer.largest(), chunk: Vec::new(), bytes: 0, sender };
            let (splitter, owned) = (self.splitter.clone(), Vec::from_iter(files.iter().copied().cloned()));
            let cutting = spawn_blocking(move || cutter.cut_all(&splitter, &owned));
            let mut faults = IndexMap::new();
            while let Some(chunk) = chunks.recv().await {
                let prepare = |index: usize| {
                    let (position, part) = &chunk[index];
                    addresses[*position].as_ref().map(|address| message(address, part)).map_err(Fault::clone)
                };
                for (index, fault) in self.publisher.producer.send(chunk.len(), prepare).await {
                    faults.entry(chunk[index].0).or_insert(fault);
                }
            }
            let lost = |error| (0..files.len()).map(|position| (position, Fault::unavailable(&error))).collect();
            faults.extend(cutting.await.unwrap_or_else(lost));
            faults.into_iter().collect()
        })
    }

    fn trouble(&self) -> Option<String> {
        self.publisher.trouble()
    }

    fn lingers(&self) -> bool {
        true
    }

    fn recipient(&self) -> BoxFuture<'_, Result<Recipient, Fault>> {
        self.publisher.recipient()
    }
}

fn message<'a>(address: &'a Outgoing, part: &'a Part) -> Outgoing<'a> {
    Outgoing {
        topic: part.topic.as_deref().unwrap_or(&address.topic).into(),
        key: part.key.as_ref().map_or(address.key.as_deref(), Option::as_deref).map(Into::into),
        payload: part.value.as_deref().map(Into::into),
        headers: [&address.headers[..], &part.headers].concat(),
        partition: part.partition,
    }
}

fn weight(part: &Part) -> usize {
    let headers = part.headers.iter().map(|(name, value)| name.len() + value.as_ref().map_or(0, Vec::len));
    let key = part.key.iter().flatten().map(Vec::len);
    size_of::<Part>() + part.value.as_ref().map_or(0, Bytes::len) + headers.chain(key).sum::<usize>()
}

struct Cutter {
    largest: ByteSize,
    chunk: Chunk,
    bytes: usize,
    sender: mpsc::Sender<Chunk>,
}

impl Cutter {
    /// A passing fault holds back all after it, so that order holds.
    fn cut_all(mut self, splitter: &Splitter, files: &[FlowFile]) -> Faults {
        let mut faults = Vec::new();
        for (position, file) in files.iter().enumerate() {
            match self.cut(splitter, position, file) {
                Ok(()) => {}
                Err(fault @ Fault::Bad(_)) => faults.push((position, fault)),
                Err(fault) => {
                    faults.extend((position..files.len()).map(|position| (position, fault.clone())));
                    break;
                }
            }
        }
        // If nobody is listening, nobody waits for the faults either.
        _ = self.flush();
        faults
    }

    /// Nothing is sent of a FlowFile until all of it has been read, so one that is too large to hold is read twice.
    fn cut(&mut self, splitter: &Splitter, position: usize, file: &FlowFile) -> Result<(), Fault> {
        if super::is_tombstone(file) {
            return self.add(position, Part::default());
        }
        let (mut parts, mut bytes) = (Vec::new(), 0);
        splitter.each(file, self.largest, |part| {
            bytes += weight(&part);
            parts.extend((bytes <= CHUNK_BYTES).then_some(part));
            Ok(())
        })?;
        if bytes <= CHUNK_BYTES {
            return parts.into_iter().try_for_each(|part| self.add(position, part));
        }
        splitter.each(file, self.largest, |part| self.add(position, part))
    }

    fn add(&mut self, position: usize, part: Part) -> Result<(), Fault> {
        self.bytes += weight(&part);
        self.chunk.push((position, part));
        if self.bytes >= CHUNK_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<(), Fault> {
        self.bytes = 0;
        self.sender.blocking_send(mem::take(&mut self.chunk)).map_err(|_| Fault::unavailable("the step has stopped"))
    }
}

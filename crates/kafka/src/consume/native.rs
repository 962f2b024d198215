//! The calls into librdkafka that the rdkafka crate does not wrap: chiefly, taking messages a batch at a time.
//!
//! Every partition's messages are forwarded to one queue of our own. Rebalances and errors stay on the consumer's
//! queue, so they are served between batches, and can be served while back pressure leaves the messages waiting.

#![allow(unsafe_code, reason = "a call per message costs several times as much")]

use std::{
    ffi::{CStr, CString, c_void},
    ptr::{self, NonNull},
    slice,
    time::Duration,
};

use rdkafka::{
    TopicPartitionList,
    bindings::*,
    client::Client,
    consumer::ConsumerContext,
    types::{RDKafkaErrorCode, RDKafkaRespErr},
};

use crate::message::Header;

/// Whether the consumer has a place in its group, which it gives up as it sends its goodbye.
pub fn is_member(client: &Client<impl ConsumerContext>) -> bool {
    // SAFETY: the client is alive, and the id is a copy that ends in NUL and is ours to free.
    unsafe {
        let id = rd_kafka_memberid(client.native_ptr());
        let is_member = !id.is_null() && *id != 0;
        rd_kafka_mem_free(client.native_ptr(), id.cast());
        is_member
    }
}

/// Must be dropped before its client.
pub struct MessageQueue(NonNull<rd_kafka_queue_t>);

// SAFETY: librdkafka's queues lock internally.
unsafe impl Send for MessageQueue {}

impl MessageQueue {
    pub fn new(client: &Client<impl ConsumerContext>) -> Self {
        // SAFETY: the client is alive.
        Self(
            NonNull::new(unsafe { rd_kafka_queue_new(client.native_ptr()) })
                .expect("librdkafka aborts when out of memory"),
        )
    }

    /// Call it before the partition is assigned, so that no message goes elsewhere first.
    pub fn attach(&self, client: &Client<impl ConsumerContext>, topic: &str, partition: i32) {
        let Ok(topic) = CString::new(topic) else { return };
        // SAFETY: the client and both queues are alive, and the partition's handle is not used after it is released.
        unsafe {
            let source = rd_kafka_queue_get_partition(client.native_ptr(), topic.as_ptr(), partition);
            if !source.is_null() {
                rd_kafka_queue_forward(source, self.0.as_ptr());
                rd_kafka_queue_destroy(source);
            }
        }
    }

    /// Up to `limit` of the messages that are waiting, after waiting up to `timeout` for the first.
    pub fn take(&self, limit: usize, timeout: Duration) -> Vec<Message<'_>> {
        let mut messages = Vec::with_capacity(limit);
        // librdkafka waits until the batch is full, so only the first message is waited for.
        self.append(&mut messages, limit.min(1), timeout);
        if !messages.is_empty() {
            self.append(&mut messages, limit - 1, Duration::ZERO);
        }
        messages
    }

    fn append<'a>(&'a self, messages: &mut Vec<Message<'a>>, count: usize, timeout: Duration) {
        let spare = &mut messages.spare_capacity_mut()[..count];
        // SAFETY: `Message` is a transparent pointer, and librdkafka fills as many of `spare` as it returns.
        unsafe {
            let taken = rd_kafka_consume_batch_queue(
                self.0.as_ptr(),
                timeout.as_millis() as i32,
                spare.as_mut_ptr().cast(),
                count,
            );
            messages.set_len(messages.len() + taken.max(0) as usize);
        }
    }
}

impl Drop for MessageQueue {
    fn drop(&mut self) {
        // SAFETY: this is our only handle, and no `Message` outlives it.
        unsafe { rd_kafka_queue_destroy(self.0.as_ptr()) }
    }
}

/// Offsets on their way to the group. Unlike the rdkafka crate's commit, waiting for it can be given up.
/// Must be dropped before its client.
pub struct Commit(MessageQueue);

impl Commit {
    pub fn start(
        client: &Client<impl ConsumerContext>,
        offsets: &TopicPartitionList,
    ) -> Result<Self, RDKafkaErrorCode> {
        let answers = MessageQueue::new(client);
        // SAFETY: the client and the queue are alive, and the list is copied.
        let error = unsafe {
            rd_kafka_commit_queue(client.native_ptr(), offsets.ptr(), answers.0.as_ptr(), None, ptr::null_mut())
        };
        checked(error).map(|()| Self(answers))
    }

    /// `None` if there is no answer yet.
    pub fn outcome(&self, timeout: Duration) -> Option<Result<(), RDKafkaErrorCode>> {
        // SAFETY: the queue is alive, and an event that it gives is ours to destroy.
        unsafe {
            let event = NonNull::new(rd_kafka_queue_poll(self.0.0.as_ptr(), timeout.as_millis() as i32))?;
            let error = rd_kafka_event_error(event.as_ptr());
            rd_kafka_event_destroy(event.as_ptr());
            Some(checked(error))
        }
    }
}

fn checked(error: RDKafkaRespErr) -> Result<(), RDKafkaErrorCode> {
    if error == RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR { Ok(()) } else { Err(error.into()) }
}

/// A message as it was fetched.
#[repr(transparent)]
pub struct Message<'a>(NonNull<rd_kafka_message_t>, std::marker::PhantomData<&'a MessageQueue>);

impl Message<'_> {
    #[inline]
    fn raw(&self) -> &rd_kafka_message_t {
        // SAFETY: we own the message until it is dropped.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    fn bytes(&self, start: *const c_void, length: usize) -> Option<&[u8]> {
        // SAFETY: callers pass a part of this message, which lives as long as it does.
        (!start.is_null()).then(|| unsafe { slice::from_raw_parts(start.cast(), length) })
    }

    /// With an error, the payload is its reason.
    pub(super) fn error(&self) -> Option<RDKafkaErrorCode> {
        checked(self.raw().err).err()
    }

    /// Equal for messages of one topic, and cheaper than its name.
    pub(super) fn topic_handle(&self) -> usize {
        self.raw().rkt.addr()
    }

    pub fn topic(&self) -> std::borrow::Cow<'_, str> {
        if self.raw().rkt.is_null() {
            return "".into();
        }
        // SAFETY: the message holds a reference to its topic, whose name ends in NUL.
        unsafe { CStr::from_ptr(rd_kafka_topic_name(self.raw().rkt)) }.to_string_lossy()
    }

    pub fn partition(&self) -> i32 {
        self.raw().partition
    }

    pub fn offset(&self) -> i64 {
        self.raw().offset
    }

    #[inline]
    pub fn key(&self) -> Option<&[u8]> {
        self.bytes(self.raw().key, self.raw().key_len)
    }

    #[inline]
    pub fn payload(&self) -> Option<&[u8]> {
        self.bytes(self.raw().payload, self.raw().len)
    }

    pub fn timestamp(&self) -> i64 {
        // SAFETY: the message is alive, and the timestamp's type may be left out.
        unsafe { rd_kafka_message_timestamp(self.0.as_ptr(), ptr::null_mut()) }
    }

    #[inline]
    pub fn headers(&self) -> Vec<Header> {
        if self.plainly_lacks_headers() { Vec::new() } else { self.parse_headers() }
    }

    /// librdkafka allocates a parser even for a count of zero, which takes a quarter of the time of reading a message.
    #[inline]
    fn plainly_lacks_headers(&self) -> bool {
        let raw = self.raw();
        // SAFETY: only a record of Kafka's format 2 has a leader epoch. There the count of headers follows the value,
        // and librdkafka keeps the whole record in one buffer, for as long as the message lives.
        raw.len > 0
            && self.error().is_none()
            && unsafe { rd_kafka_message_leader_epoch(raw) >= 0 && *raw.payload.cast::<u8>().add(raw.len) == 0 }
    }

    fn parse_headers(&self) -> Vec<Header> {
        let (mut list, mut headers) = (ptr::null_mut(), Vec::new());
        let (mut name, mut value, mut length) = (ptr::null(), ptr::null(), 0);
        let found = RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR;
        // SAFETY: the list and its names and values belong to the message, and are read only where a call found them.
        unsafe {
            if rd_kafka_message_headers(self.0.as_ptr(), &mut list) == found {
                while rd_kafka_header_get_all(list, headers.len(), &mut name, &mut value, &mut length) == found {
                    headers.push((
                        CStr::from_ptr(name).to_string_lossy().into(),
                        self.bytes(value, length).map(Vec::from),
                    ));
                }
            }
        }
        headers
    }
}

impl Drop for Message<'_> {
    fn drop(&mut self) {
        // SAFETY: we own the message, and nothing borrows from it any more.
        unsafe { rd_kafka_message_destroy(self.0.as_ptr()) }
    }
}

//! Reads a `FeedMessage` one entity at a time, so that a large feed is never decoded all at once.

use std::fmt::Display;

use millrace_sdk::{ByteSize, Fault};
use prost::{
    Message,
    encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field},
};

use super::messages::{FeedEntity, FeedHeader};

const HEADER: u32 = 1;
const ENTITY: u32 = 2;
const MAX_ENTITY: ByteSize = ByteSize(2_000_000);

pub struct Feed<'a> {
    bytes: &'a [u8],
    pub header: FeedHeader,
    pub count: u64,
}

impl<'a> Feed<'a> {
    /// Checks the header, and that the entities are whole.
    pub fn read(bytes: &'a [u8]) -> Result<Self, Fault> {
        let mut feed = Self { bytes, header: FeedHeader::default(), count: 0 };
        let mut rest = bytes;
        while let Some((tag, field)) = next_message(&mut rest).map_err(|cause| refusal(bytes, cause))? {
            match tag {
                HEADER => feed.header.merge(field).map_err(|cause| refusal(bytes, cause))?,
                _ => feed.count += 1,
            }
        }
        match feed.header.gtfs_realtime_version {
            Some(_) => Ok(feed),
            None => Err(refusal(bytes, "it has no header with a version")),
        }
    }

    pub fn entities(&self) -> impl Iterator<Item = Result<FeedEntity, Fault>> {
        let mut rest = self.bytes;
        let fields = std::iter::from_fn(move || next_message(&mut rest).ok()?);
        fields.filter(|(tag, _)| *tag == ENTITY).enumerate().map(|(index, (_, field))| {
            let bad = |cause: &dyn Display| Fault::Bad(format!("cannot read the entity at index {index}: {cause}"));
            if field.len() as u64 > MAX_ENTITY.0 {
                return Err(bad(&format_args!("it is larger than {MAX_ENTITY}")));
            }
            FeedEntity::decode(field).map_err(|error| bad(&error))
        })
    }
}

/// The next header or entity, passing over extensions.
fn next_message<'a>(rest: &mut &'a [u8]) -> Result<Option<(u32, &'a [u8])>, String> {
    let damaged = |error| format!("it is cut short or damaged ({error})");
    while !rest.is_empty() {
        match decode_key(rest).map_err(damaged)? {
            (tag @ (HEADER | ENTITY), WireType::LengthDelimited) => {
                let length = decode_varint(rest).map_err(damaged)?.try_into().unwrap_or(usize::MAX);
                return Ok(Some((tag, rest.split_off(..length).ok_or("it is cut short")?)));
            }
            (tag @ (HEADER | ENTITY), _) => return Err(format!("its field {tag} is not a message")),
            (tag, wire_type) => skip_field(wire_type, tag, rest, DecodeContext::default()).map_err(damaged)?,
        }
    }
    Ok(None)
}

/// Says what a server sent in place of a feed, where that is plain to see.
fn refusal(bytes: &[u8], cause: impl Display) -> Fault {
    let cause: &dyn Display = match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start() {
        [] if bytes.is_empty() => &"it is empty",
        [0x1f, 0x8b, ..] => &"it is compressed with gzip",
        [b'P', b'K', 3, 4, ..] => &"it is a zip file, as a GTFS timetable is",
        [b'<', b'!' | b'?' | b'A'..=b'z', ..] => &"it looks like HTML or XML",
        [b'{' | b'[', ..] => &"it looks like JSON",
        _ => &cause,
    };
    Fault::Bad(format!("not a GTFS Realtime feed: {cause}"))
}

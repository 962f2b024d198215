//! Finds a flow's secrets in text and content, and masks them.

use std::borrow::Cow;

use memchr::memmem::Finder;

use crate::{Secret, spellings::spellings};

/// The values that must not appear in a log or an error message.
#[derive(Clone, Default)]
pub struct Secrets(Vec<(String, Finder<'static>)>);

impl PartialEq for Secrets {
    fn eq(&self, other: &Self) -> bool {
        self.values().eq(other.values())
    }
}

impl Secrets {
    pub fn add(&mut self, value: &str) {
        if !value.is_empty() && self.values().all(|known| known != value) {
            // One secret may hold another.
            let place = self.0.partition_point(|(known, _)| known.len() >= value.len());
            self.0.insert(place, (value.to_owned(), Finder::new(value).into_owned()));
        }
    }

    /// Also as it is sent: encoded, or only the credential within it.
    pub fn add_in_every_spelling(&mut self, value: &str) {
        self.add(value);
        spellings(value).iter().for_each(|spelling| self.add(spelling));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Longest first.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(secret, _)| secret.as_str())
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.mask_bytes(text.as_bytes()) {
            Cow::Borrowed(_) => text.into(),
            Cow::Owned(masked) => String::from_utf8(masked).expect("whole characters were replaced").into(),
        }
    }

    pub fn mask_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.iter().fold(bytes.into(), |bytes, (secret, finder)| {
            let (mut masked, mut copied) = (Vec::new(), 0);
            for start in finder.find_iter(&bytes) {
                masked.extend_from_slice(&bytes[copied..start]);
                masked.extend_from_slice(Secret::MASK.as_bytes());
                copied = start + secret.len();
            }
            if copied == 0 { bytes } else { [&masked, &bytes[copied..]].concat().into() }
        })
    }
}

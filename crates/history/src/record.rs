//! An event as bytes: a [`Head`] and then a [`Body`], both in postcard's format, so that a scan can skip bodies.

use std::{borrow::Cow, fs, io, path::Path, sync::Arc};

use millrace_sdk::{Blob, Content, FlowFile, Rows, Spool, attr, plan::Secrets};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Kind;

/// On a FlowFile from the history whose content was too large to keep, or is gone: the size that it had.
pub const CONTENT_OMITTED: &str = "history.content.omitted";

/// Looking for secrets holds up the step, so larger content is left out where the flow has any.
const MOST_TO_MASK: u64 = 8 << 20;

/// A mark and a FlowFile's id.
pub type Link = (u32, u64);

#[derive(Serialize, Deserialize)]
pub struct Head<'a> {
    pub flow: &'a str,
    /// The name that the step's state is kept under.
    pub home: &'a str,
    pub kind: Kind,
    pub at: i64,
    pub links: Cow<'a, [Link]>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Body<'a> {
    #[serde(borrow)]
    pub inputs: Vec<File<'a>>,
    #[serde(borrow)]
    pub outputs: Vec<(&'a str, File<'a>)>,
    pub output_count: u64,
}

#[derive(Serialize, Deserialize)]
pub struct File<'a> {
    pub id: u64,
    #[serde(borrow)]
    pub attributes: Vec<(Word<'a>, Word<'a>)>,
    #[serde(borrow)]
    content: Kept<'a>,
}

/// Text that is borrowed when it is read.
#[derive(Serialize, Deserialize)]
pub struct Word<'a>(#[serde(borrow)] pub Cow<'a, str>);

#[derive(Serialize, Deserialize)]
enum Kept<'a> {
    Inline(#[serde(borrow, serialize_with = "in_one_piece")] Cow<'a, [u8]>),
    /// The same as the first input's.
    Unchanged,
    /// A hard link beside the segment.
    Linked {
        id: u128,
        size: u64,
        checksum: u32,
    },
    Omitted {
        size: u64,
    },
}

fn in_one_piece<S: serde::Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// Makes FlowFiles fit to be written.
pub struct Keeper<'a> {
    pub secrets: &'a Secrets,
    pub largest_content: u64,
    /// The content files that must be linked.
    pub blobs: Vec<Arc<Blob>>,
}

impl Keeper<'_> {
    pub fn keep<'f>(&mut self, file: &'f FlowFile, first_input: Option<&FlowFile>) -> File<'f> {
        let mut attributes = vec![(Word(attr::UUID.into()), Word(file.uuid().into()))];
        let masked = |text: &str| Word(self.secrets.mask(text).into_owned().into());
        file.each_written(&mut |name, value| attributes.push((masked(name), masked(value))));
        let unchanged = first_input.is_some_and(|input| match (&input.content, &file.content) {
            (Content::Memory(one), Content::Memory(other)) => one == other,
            (Content::File(one), Content::File(other)) => one.id() == other.id(),
            _ => false,
        });
        File {
            id: file.id(),
            attributes,
            content: if unchanged { Kept::Unchanged } else { self.content(&file.content) },
        }
    }

    fn content<'f>(&mut self, content: &'f Content) -> Kept<'f> {
        let size = content.len();
        let blob = match content {
            _ if size > self.largest_content => return Kept::Omitted { size },
            Content::Memory(bytes) => return Kept::Inline(self.secrets.mask_bytes(bytes)),
            Content::File(blob) => blob,
        };
        if !self.secrets.is_empty() {
            let Some(Ok(bytes)) = (size <= MOST_TO_MASK).then(|| fs::read(blob.path())) else {
                return Kept::Omitted { size };
            };
            if let Cow::Owned(masked) = self.secrets.mask_bytes(&bytes) {
                return Kept::Inline(masked.into());
            }
        }
        self.blobs.push(blob.clone());
        Kept::Linked { id: blob.id().as_u128(), size, checksum: blob.checksum() }
    }
}

impl File<'_> {
    /// The memory that [`Self::restore`] takes.
    pub fn weight(&self) -> usize {
        let content = if let Kept::Inline(bytes) = &self.content { bytes.len() } else { 0 };
        self.attributes.iter().map(|(name, value)| name.0.len() + value.0.len()).sum::<usize>() + content
    }

    /// `links` is the folder of the segment's large content.
    pub fn restore(&self, mark: u32, first_input: Option<&FlowFile>, links: &Path, spool: &Spool) -> FlowFile {
        // The first is the uuid, which follows from the id.
        let owned = self.attributes.iter().skip(1).map(|(name, value)| (name.0.to_string(), value.0.to_string()));
        let mut file = FlowFile::restore(self.id, Content::default(), Arc::new(Pairs(owned.collect())), 0);
        file.set_mark(mark);
        let content = match (&self.content, first_input) {
            (Kept::Inline(bytes), _) => Ok(bytes.to_vec().into()),
            (Kept::Unchanged, None) => Ok(Content::default()),
            (Kept::Unchanged, Some(input)) => {
                input.get(CONTENT_OMITTED).map_or_else(|| Ok(input.content.clone()), |size| Err(size.into_owned()))
            }
            (&Kept::Linked { id, size, checksum }, _) => {
                link_again(links, id, size, checksum, spool).map_err(|_| size.to_string())
            }
            (Kept::Omitted { size }, _) => Err(size.to_string()),
        };
        match content {
            Ok(content) => file.with_content(content),
            Err(size) => file.with(CONTENT_OMITTED, size),
        }
    }
}

/// The new link outlives the segment, and goes when the last FlowFile lets go of it.
fn link_again(links: &Path, id: u128, size: u64, checksum: u32, spool: &Spool) -> io::Result<Content> {
    let blob = spool.blob(Uuid::new_v4(), size, checksum);
    fs::hard_link(links.join(Uuid::from_u128(id).to_string()), blob.path())?;
    Ok(Content::File(Arc::new(blob)))
}

struct Pairs(Vec<(String, String)>);

impl Rows for Pairs {
    fn get(&self, _: u32, name: &str) -> Option<Cow<'_, str>> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, value)| value.into())
    }

    fn each(&self, _: u32, visit: &mut dyn FnMut(&str, &str)) {
        self.0.iter().for_each(|(name, value)| visit(name, value));
    }

    fn weight(&self, _: u32) -> usize {
        self.0.iter().map(|(name, value)| name.len() + value.len()).sum()
    }
}

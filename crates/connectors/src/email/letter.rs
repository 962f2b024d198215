//! One message: filled in from a FlowFile, then shown as a preview or encoded as MIME.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use lettre::{
    Address, Message,
    message::{
        Attachment, Body, Mailbox, Mailboxes, MultiPart, SinglePart,
        header::{self, ContentTransferEncoding, ContentType, HeaderName, HeaderValue},
    },
};
use millrace_expr::Piece;
use millrace_sdk::prelude::*;
use sha2::{Digest, Sha256};

pub struct Letter {
    pub id: String,
    pub from: Mailbox,
    pub to: Vec<Mailbox>,
    pub cc: Vec<Mailbox>,
    pub bcc: Vec<Mailbox>,
    pub reply_to: Vec<Mailbox>,
    pub subject: String,
    pub text: Option<String>,
    pub html: Option<String>,
    /// The FlowFile whose content is attached.
    pub attached: Option<FlowFile>,
    pub files: Vec<PathBuf>,
}

impl Letter {
    /// Each one once.
    pub fn recipients(&self) -> Vec<Address> {
        let mut unique = IndexMap::new();
        for Mailbox { email, .. } in self.to.iter().chain(&self.cc).chain(&self.bcc) {
            unique.entry((email.user(), email.domain().to_lowercase())).or_insert(email);
        }
        unique.into_values().cloned().collect()
    }

    pub fn preview(self, file: &FlowFile) -> FlowFile {
        let list = |mailboxes: &[Mailbox]| mailboxes.iter().map(Mailbox::to_string).collect::<Vec<_>>().join(", ");
        let attached = self.attached.iter().map(content_name);
        let attachments: Vec<_> = attached.chain(self.files.iter().map(|path| file_name(path))).collect();
        let (body, alternative) = match self.text {
            Some(text) => (text, self.html),
            None => (self.html.unwrap_or_default(), None),
        };
        let shown = [
            ("email.from", self.from.to_string()),
            ("email.to", list(&self.to)),
            ("email.cc", list(&self.cc)),
            ("email.bcc", list(&self.bcc)),
            ("email.reply_to", list(&self.reply_to)),
            ("email.subject", self.subject),
            ("email.html", alternative.unwrap_or_default()),
            ("email.attachments", attachments.join(", ")),
        ];
        let shown = shown.into_iter().filter(|(_, value)| !value.is_empty());
        shown.fold(file.with_content(body), |preview, (name, value)| preview.with(name, value))
    }

    /// Refuses what is over `max_size`, without reading it.
    pub fn check_size(&self, size_of_files: u64, max_size: ByteSize) -> Result<(), Fault> {
        let bodies = self.text.iter().chain(&self.html).map(|body| body.len() as u64);
        let size = bodies.chain(self.attached.iter().map(|file| file.content.len())).sum::<u64>() + size_of_files;
        if size > max_size.0 {
            return Err(Fault::Bad(format!("{} exceeds max_size ({max_size})", ByteSize(size))));
        }
        Ok(())
    }

    /// Reads the attachments, so it blocks.
    pub fn encode(self, max_size: ByteSize) -> Result<Vec<u8>, Fault> {
        let attachments = self.attachments(max_size)?;
        let mut builder =
            Message::builder().from(self.from).raw_header(subject(self.subject)).message_id(Some(self.id));
        let list = |mailboxes: Vec<Mailbox>| (!mailboxes.is_empty()).then(|| Mailboxes::from(mailboxes));
        builder = list(self.to).map(header::To::from).into_iter().fold(builder, |all, one| all.header(one));
        builder = list(self.cc).map(header::Cc::from).into_iter().fold(builder, |all, one| all.header(one));
        builder = list(self.bcc).map(header::Bcc::from).into_iter().fold(builder, |all, one| all.header(one));
        builder = list(self.reply_to).map(header::ReplyTo::from).into_iter().fold(builder, |all, one| all.header(one));

        let mixed = |first: MultiPart, rest: Vec<SinglePart>| rest.into_iter().fold(first, MultiPart::singlepart);
        let message = match (self.text, self.html) {
            (Some(text), Some(html)) => {
                let both = MultiPart::alternative_plain_html(text, html);
                let is_all = attachments.is_empty();
                builder.multipart(if is_all { both } else { mixed(MultiPart::mixed().multipart(both), attachments) })
            }
            (text, html) => {
                let one = html.map_or_else(|| SinglePart::plain(text.unwrap_or_default()), SinglePart::html);
                if attachments.is_empty() {
                    builder.singlepart(one)
                } else {
                    builder.multipart(mixed(MultiPart::mixed().singlepart(one), attachments))
                }
            }
        };
        Ok(message.map_err(|error| Fault::Bad(format!("cannot compose the message: {error}")))?.formatted())
    }

    /// The files are the same for every message, so trouble with one is no FlowFile's fault.
    fn attachments(&self, max_size: ByteSize) -> Result<Vec<SinglePart>, Fault> {
        let unreadable = |path: &Path, cause: String| Fault::unavailable(format!("cannot attach {path:?}: {cause}"));
        let size = |path: &PathBuf| match fs::metadata(path) {
            Ok(found) if found.is_file() => Ok(found.len()),
            Ok(_) => Err(unreadable(path, "it is not a regular file".into())),
            Err(error) => Err(unreadable(path, error.to_string())),
        };
        self.check_size(self.files.iter().map(size).sum::<Result<_, _>>()?, max_size)?;
        let content = self.attached.iter().map(|file| {
            let bytes = file.content.load(max_size, "max_size")?;
            attachment(content_name(file), file.get(attr::MIME_TYPE).as_deref(), bytes.into())
        });
        let files = self.files.iter().map(|path| {
            attachment(file_name(path), None, fs::read(path).map_err(|error| unreadable(path, error.to_string()))?)
        });
        content.chain(files).collect()
    }
}

/// lettre passes on text that looks like an encoded word, and a reader would decode that, line breaks and all.
fn subject(text: String) -> HeaderValue {
    const CHARACTERS_IN_A_WORD: usize = 9;
    let name = HeaderName::new_from_ascii_str("Subject");
    if !text.contains("=?") {
        return HeaderValue::new(name, text);
    }
    let letters: Vec<_> = text.chars().collect();
    let word = |letters: &[char]| format!("=?utf-8?b?{}?=", BASE64_STANDARD.encode(String::from_iter(letters)));
    let words: Vec<_> = letters.chunks(CHARACTERS_IN_A_WORD).map(word).collect();
    HeaderValue::dangerous_new_pre_encoded(name, text, words.join("\r\n "))
}

fn attachment(name: String, declared_type: Option<&str>, bytes: Vec<u8>) -> Result<SinglePart, Fault> {
    // A reader would look for parts inside these two kinds, and they may not be encoded.
    let is_simple =
        |kind: &&str| !["multipart/", "message/"].iter().any(|start| kind.to_lowercase().starts_with(start));
    let kinds = [declared_type, mime_guess::from_path(&name).first_raw(), Some("application/octet-stream")];
    let kind = kinds.into_iter().flatten().filter(is_simple).find_map(|kind| ContentType::parse(kind).ok());
    // Only base64 keeps line endings as they are.
    let body = Body::new_with_encoding(bytes, ContentTransferEncoding::Base64).ok();
    let (body, kind) = body.zip(kind).ok_or_else(|| Fault::Bad(format!("cannot encode {name:?}")))?;
    Ok(Attachment::new(name).body(body, kind))
}

fn content_name(file: &FlowFile) -> String {
    file_name(Path::new(&file.get(attr::FILENAME).unwrap_or_default().replace('\\', "/")))
}

fn file_name(path: &Path) -> String {
    one_line(&path.file_name().map_or("attachment".into(), |name| name.to_string_lossy()))
}

/// Text that fits a header.
pub fn one_line(text: &str) -> String {
    const MAX_CHARACTERS: usize = 500;
    let mut line = text.split(char::is_control).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
    if let Some((cut, _)) = line.char_indices().nth(MAX_CHARACTERS) {
        line.replace_range(cut.., "…");
    }
    line
}

/// The template's own markup is kept, and that of values is escaped.
pub fn html(template: &Expr, file: &FlowFile) -> Result<String, Fault> {
    let mut html = String::new();
    for piece in template.pieces(file)? {
        match piece {
            Piece::Literal(text) => html += text,
            Piece::Value { text, .. } => html += &handlebars::html_escape(&text),
        }
    }
    Ok(html)
}

/// The same each time that `step` sends this FlowFile, so that a mailbox can drop a repeat. Copies that took
/// different routes share a `uuid`, so their data counts too, apart from what a failed try adds.
pub fn message_id(step: &str, file: &FlowFile, from: &Address) -> Result<String, Fault> {
    const CONTENT_SAMPLE: u64 = 1 << 20;
    let mut attributes = file.attributes();
    attributes.retain(|name, _| !name.starts_with("error.") && !name.starts_with("email."));
    attributes.sort_unstable_keys();
    let mut data = format!("{step:?} {attributes:?} {}", file.content.len()).into_bytes();
    file.content.reader()?.take(CONTENT_SAMPLE).read_to_end(&mut data)?;
    Ok(format!("<{}@{}>", hex::encode(&Sha256::digest(data)[..16]), from.domain()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_outlasts_a_failure_and_tells_copies_apart() {
        let id = |step, file: &FlowFile| message_id(step, file, &"a@example.com".parse().unwrap()).unwrap();
        let file = FlowFile::new("x");
        assert_eq!(id("mail", &file), id("mail", &file.clone().with(attr::ERROR_MESSAGE, "550")));
        assert_ne!(id("mail", &file), id("other", &file));
        for other in [file.child("x"), file.with_content("y"), file.clone().with("team", "ops")] {
            assert_ne!(id("mail", &file), id("mail", &other));
        }
    }
}

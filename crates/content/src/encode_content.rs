use std::io::{Read, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use data_encoding::{BASE32, BASE64, HEXUPPER};
use millrace_sdk::prelude::*;
use serde::Serialize;

use crate::stream;

/// Encodes content of any size as base64, base32 or hexadecimal text, or decodes it.
///
/// Decoding passes over white space, needs no padding, and takes URL-safe base64 too. Any other character is a failure.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EncodeContent {
    /// The encoding.
    #[serde(default)]
    encoding: Encoding,
    /// Turns the text back into bytes.
    #[serde(default)]
    decode: bool,
    /// When encoding, ends a line after this many characters, rounded down to whole groups: 4 for base64, 8 for base32
    /// and 2 for hexadecimal. Without it there is one line, with no end.
    line_length: Option<u16>,
    /// Ends lines in CRLF, as mail does, in place of LF.
    #[serde(default)]
    crlf: bool,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Encoding {
    /// Four characters for three bytes.
    #[default]
    Base64,
    /// Eight characters for five bytes.
    Base32,
    /// Two characters for a byte, written in capitals.
    Hex,
}

routes! {
    /// The FlowFile, with its new content.
    Success = "success",
}

/// About this many bytes are encoded at a time.
const STEP: usize = 60 << 10;

struct Codec {
    settings: EncodeContent,
    name: &'static str,
    alphabet: data_encoding::Encoding,
    /// How many bytes make a group, and how many characters.
    group: (usize, usize),
}

impl Definition for EncodeContent {
    const INFO: Info = Info::new("EncodeContent", ROUTES)
        .listed(Category::JsonAndText, "base64 base32 hex decode binary")
        .examples(EXAMPLES);

    fn build(self, _: &mut Build) -> Result<Processor, Invalid> {
        const LETTERS: &str = "abcdefghijklmnopqrstuvwxyz";
        let (name, standard, group, also, meaning) = match self.encoding {
            Encoding::Base64 => ("base64", BASE64, (3, 4), "-_", "+/".into()),
            Encoding::Base32 => ("base32", BASE32, (5, 8), LETTERS, LETTERS.to_uppercase()),
            Encoding::Hex => ("hexadecimal", HEXUPPER, (1, 2), &LETTERS[..6], LETTERS[..6].to_uppercase()),
        };
        if self.line_length.is_some_and(|length| usize::from(length) < group.1) {
            return Err(Invalid::new("line_length", format!("a line of {name} has at least {} characters", group.1)));
        }
        let mut lenient = standard.specification();
        (lenient.translate.from, lenient.translate.to, lenient.check_trailing_bits) = (also.into(), meaning, false);
        let alphabet = lenient.encoding().expect("the alphabet is sound");
        Ok(Processor::transform(Codec { settings: self, name, alphabet, group }))
    }
}

impl Transform for Codec {
    fn run(&self, file: &FlowFile, out: &mut Output) -> Result<Routed, Fault> {
        let mut writer = out.writer();
        if self.settings.decode {
            self.decode(&file.content, &mut writer)?
        } else {
            self.encode(&file.content, &mut writer)?
        }
        Ok(out.send(Route::Success, file.with_content(writer.finish()?)))
    }
}

impl Codec {
    fn encode(&self, content: &Content, writer: &mut ContentWriter) -> Result<(), Fault> {
        let (line, ending) = match self.settings.line_length {
            Some(length) => {
                (usize::from(length) / self.group.1 * self.group.0, if self.settings.crlf { "\r\n" } else { "\n" })
            }
            None => (STEP, ""),
        };
        let step = (STEP.div_ceil(line) * line) as u64;
        let (mut reader, mut text) = (content.reader()?, String::new());
        let mut bytes = Vec::with_capacity(step.min(content.len()) as usize);
        while reader.by_ref().take(step).read_to_end(&mut bytes)? > 0 {
            for line in bytes.chunks(line) {
                match self.settings.encoding {
                    // Quicker than the library that knows all three.
                    Encoding::Base64 => BASE64_STANDARD.encode_string(line, &mut text),
                    Encoding::Base32 | Encoding::Hex => self.alphabet.encode_append(line, &mut text),
                }
                text += ending;
            }
            writer.write_all(text.as_bytes())?;
            bytes.clear();
            text.clear();
        }
        Ok(())
    }

    fn decode(&self, content: &Content, writer: &mut ContentWriter) -> Result<(), Fault> {
        let (mut digits, mut bytes, mut first) = (Vec::new(), Vec::new(), true);
        stream::each_block(content, |mut block, last| {
            if std::mem::take(&mut first) {
                block = block.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(block);
            }
            push_without_spaces(block, &mut digits);
            if last {
                digits.resize(digits.len().next_multiple_of(self.group.1), b'=');
            }
            let whole = digits.len() - digits.len() % self.group.1;
            bytes.resize(whole / self.group.1 * self.group.0, 0);
            let length = self.alphabet.decode_mut(&digits[..whole], &mut bytes).map_err(|partial| {
                Fault::Bad(match digits[partial.error.position] {
                    byte if byte != b'=' && partial.error.kind == data_encoding::DecodeKind::Symbol => {
                        format!("`{}` is not a {} digit", byte.escape_ascii(), self.name)
                    }
                    _ => format!("the {} text is cut short or wrongly padded", self.name),
                })
            })?;
            digits.drain(..whole);
            Ok(writer.write_all(&bytes[..length])?)
        })
    }
}

fn push_without_spaces(text: &[u8], digits: &mut Vec<u8>) {
    digits.reserve(text.len() + 8);
    for chunk in text.chunks(32) {
        // Without an early exit, the test takes the whole chunk at once.
        match chunk.iter().fold(u8::MAX, |least, &byte| least.min(byte)) > b' ' {
            true => digits.extend_from_slice(chunk),
            false => digits.extend(chunk.iter().filter(|byte| !byte.is_ascii_whitespace())),
        }
    }
}

const EXAMPLES: &[Example] = &[
    example("base64", "{}", "Cork?", "success: Q29yaz8="),
    example("in lines", "line_length: 4", "Cork?", "success: Q29y\naz8=\n"),
    example("back again, without padding", "decode: true", "Q29y\naz8", "success: Cork?"),
    example("hexadecimal", "encoding: hex", "Jz", "success: 4A7A"),
    example("base32 in small letters", "{encoding: base32, decode: true}", "inxxe2y=", "success: Cork"),
    example("not base64", "decode: true", "Q2*y", "failure: `*` is not a base64 digit"),
    example("half a byte", "{encoding: hex, decode: true}", "4A7", "failure: cut short"),
];

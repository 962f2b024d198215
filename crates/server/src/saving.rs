//! Replaces a file that people also edit, whole or not at all.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use crate::error::{Code, Error, Result};

/// A file's new text, on disk beside it.
pub struct Saving {
    target: PathBuf,
    temporary: NamedTempFile,
}

impl Saving {
    pub fn begin(path: &Path, text: &str) -> Result<Self> {
        let begin = || {
            // A link stays a link. The file may have been deleted, and is then put back.
            let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            let mut temporary = NamedTempFile::with_prefix_in(".millrace-", target.with_file_name(""))?;
            if let Ok(permissions) = fs::metadata(&target).map(|file| file.permissions()) {
                if permissions.readonly() {
                    return Err(io::Error::other("it is read-only"));
                }
                temporary.as_file().set_permissions(permissions)?;
            }
            temporary.write_all(text.as_bytes())?;
            temporary.as_file().sync_all()?;
            Ok(Self { target, temporary })
        };
        begin().map_err(|error| cannot_save(path, &error))
    }

    pub fn finish(self) -> Result<()> {
        let renamed = self.temporary.persist(&self.target).map_err(|failed| failed.error);
        let synced = renamed.and_then(|_| fs::File::open(self.target.with_file_name(""))?.sync_all());
        synced.map_err(|error| cannot_save(&self.target, &error))
    }
}

fn cannot_save(path: &Path, error: &io::Error) -> Error {
    Code::Conflict.because(format!("cannot save {}: {error}", path.display()))
}

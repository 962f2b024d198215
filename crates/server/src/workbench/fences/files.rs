//! Writes files of fences.

use std::{
    fs::{self, File},
    io::ErrorKind,
    path::Path,
};

use parking_lot::Mutex;

use crate::{
    error::{Code, Error, Result},
    saving::Saving,
};

/// Held from the last look at a file until it is replaced, so that of two saves one is refused.
static REPLACING: Mutex<()> = Mutex::new(());

pub fn changed_meanwhile() -> Error {
    Code::Conflict.because("the fences have changed since the map was opened, so nothing was saved")
}

pub fn replace(path: &Path, as_read: &[u8], text: &str) -> Result<()> {
    let (saving, _turn) = (Saving::begin(path, text)?, REPLACING.lock());
    if !fs::read(path).is_ok_and(|now| now == as_read) {
        return Err(changed_meanwhile());
    }
    saving.finish()
}

pub fn check_new_name(name: &str) -> Result<()> {
    let is_plain =
        !name.starts_with(['.', '{', ' ']) && !name.contains(['/', '\\']) && !name.contains(char::is_control);
    if is_plain && name.to_lowercase().ends_with(".geojson") {
        return Ok(());
    }
    Err(Code::BadRequest.because("a new file's name has no folder, and ends in `.geojson`"))
}

/// An empty file takes the name first, and gives the real one its permissions.
pub fn create(path: &Path, text: &str) -> Result<()> {
    File::create_new(path).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => Code::Conflict.because(format!("{} exists already", path.display())),
        _ => Code::Conflict.because(format!("cannot create {}: {error}", path.display())),
    })?;
    Saving::begin(path, text).and_then(Saving::finish).inspect_err(|_| _ = fs::remove_file(path))
}

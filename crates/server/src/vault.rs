//! Encrypts secrets at rest.
//!
//! Sealed bytes are a version byte, a random 24-byte nonce, and the XChaCha20-Poly1305 ciphertext with its tag. The label
//! is the associated data, so a value cannot be moved to another name. The key file holds 32 bytes in base64.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{self, Path},
};

use anyhow::{Context, anyhow, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use chacha20poly1305::{
    Key, XChaCha20Poly1305, XNonce,
    aead::{Aead, Generate, KeyInit, Payload},
};
use tempfile::NamedTempFile;

const VERSION: u8 = 1;
const KEY_FILE: &str = "secret.key";
/// An empty value, sealed. It stays with the data, and tells whether a key is the one that the data needs.
const CHECK_FILE: &str = "secret.check";

pub struct Vault(XChaCha20Poly1305);

impl Vault {
    pub fn open(data_directory: &Path, key_file: Option<&Path>) -> anyhow::Result<Self> {
        let key_file = key_file.map_or_else(|| data_directory.join(KEY_FILE), Path::to_owned);
        let check_file = data_directory.join(CHECK_FILE);
        let check = read_if_present(&check_file)?;
        let unusable = |state: &str| {
            anyhow!(
                "the key {} {state}. Put back the key that this data directory's secrets are encrypted with, or name it \
                 with --key-file. If it is lost, delete {} and set the stored secrets again",
                key_file.display(),
                check_file.display()
            )
        };
        let key = match read_if_present(&key_file)? {
            Some(text) => parse_key(&text)
                .with_context(|| format!("{} is not a key, which is 32 bytes in base64", key_file.display()))?,
            None if check.is_some() => bail!(unusable("is missing")),
            None => {
                let key = Key::generate();
                create(&key_file, format!("{}\n", BASE64_STANDARD.encode(key)).as_bytes())?;
                key
            }
        };
        let vault = Self(XChaCha20Poly1305::new(&key));
        match check {
            Some(check) => _ = vault.unseal(CHECK_FILE, &check).map_err(|_| unusable("is the wrong one"))?,
            None => create(&check_file, &vault.seal(CHECK_FILE, b""))?,
        }
        Ok(vault)
    }

    pub fn seal(&self, label: &str, plain: &[u8]) -> Vec<u8> {
        let nonce = XNonce::generate();
        let ciphertext = self.0.encrypt(&nonce, Payload { msg: plain, aad: label.as_bytes() });
        [&[VERSION][..], &nonce, &ciphertext.expect("a secret is smaller than the cipher's limit of 256 GiB")].concat()
    }

    pub fn unseal(&self, label: &str, sealed: &[u8]) -> io::Result<Vec<u8>> {
        let parts = sealed.strip_prefix(&[VERSION]).and_then(<[u8]>::split_first_chunk::<24>);
        parts
            .and_then(|(nonce, msg)| self.0.decrypt(&XNonce::from(*nonce), Payload { msg, aad: label.as_bytes() }).ok())
            .ok_or_else(|| {
                let message = format!("cannot decrypt `{label}`: it is damaged, or was encrypted with another key");
                io::Error::new(io::ErrorKind::InvalidData, message)
            })
    }
}

fn parse_key(text: &[u8]) -> Option<Key> {
    let text = str::from_utf8(text).ok()?.trim_start_matches('\u{feff}').trim();
    Key::try_from(BASE64_STANDARD.decode(text).ok()?.as_slice()).ok()
}

fn read_if_present(path: &Path) -> anyhow::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// The file appears whole or not at all, replaces none, and only its owner can read it.
fn create(path: &Path, content: &[u8]) -> anyhow::Result<()> {
    let write = || {
        let path = path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        file.persist_noclobber(&path)?;
        File::open(folder)?.sync_all()
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use tempfile::TempDir;

    use super::*;

    #[test]
    fn a_value_opens_only_whole_and_under_its_label() {
        let data = TempDir::new().unwrap();
        let sealed = Vault::open(data.path(), None).unwrap().seal("rail/token", b"hunter2");
        let vault = Vault::open(data.path(), None).unwrap();
        assert_eq!(vault.unseal("rail/token", &sealed).unwrap(), b"hunter2");
        assert_ne!(vault.seal("rail/token", b"hunter2"), sealed);
        assert!(vault.unseal("rail/other", &sealed).is_err());
        for index in 0..sealed.len() {
            let mut damaged = sealed.clone();
            damaged[index] ^= 1;
            assert!(vault.unseal("rail/token", &damaged).is_err());
            assert!(vault.unseal("rail/token", &sealed[..index]).is_err());
        }
        assert_eq!(fs::metadata(data.path().join(KEY_FILE)).unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn only_the_first_key_will_do() {
        let (data, elsewhere) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let key_file = elsewhere.path().join("keys/millrace");
        Vault::open(data.path(), Some(&key_file)).unwrap();
        let key = fs::read_to_string(&key_file).unwrap();
        let check = |content: Option<String>, expected: &str| {
            content.map_or_else(|| fs::remove_file(&key_file), |content| fs::write(&key_file, content)).unwrap();
            let outcome =
                Vault::open(data.path(), Some(&key_file)).map_or_else(|error| error.to_string(), |_| "opens".into());
            assert!(outcome.contains(expected), "{outcome}");
        };
        check(Some(format!("\u{feff}{}\r\n", key.trim())), "opens");
        check(Some(BASE64_STANDARD.encode([7; 32])), "is the wrong one");
        check(Some("short".into()), "is not a key");
        check(None, "is missing");
        assert!(!key_file.exists() && !data.path().join(KEY_FILE).exists());
    }
}

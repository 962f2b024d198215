//! Argon2id, off the threads that run flows.

use std::{ops::RangeInclusive, sync::Arc};

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use tokio::sync::Mutex;

use crate::error::{Code, Result, blocking};

const LENGTHS: RangeInclusive<usize> = 8..=1024;

/// Works on one password at a time, since each takes 19 MiB and a core.
#[derive(Default)]
pub struct Passwords(Arc<Mutex<Argon2<'static>>>);

impl Passwords {
    pub async fn hash(&self, password: String) -> Result<String> {
        if !LENGTHS.contains(&password.chars().count()) {
            let (shortest, longest) = LENGTHS.into_inner();
            return Err(Code::BadRequest.because(format!("a password has {shortest} to {longest} characters")));
        }
        self.in_turn(move |argon2| hash(argon2, &password)).await
    }

    /// Takes as long with no hash as with one, so that its time does not tell which users exist.
    pub async fn verify(&self, password: String, stored: Option<String>) -> Result<bool> {
        self.in_turn(move |argon2| match stored {
            Some(stored) => {
                let stored = PasswordHash::new(&stored).map_err(|error| Code::Internal.because(error))?;
                Ok(argon2.verify_password(password.as_bytes(), &stored).is_ok())
            }
            None => hash(argon2, &password).map(|_| false),
        })
        .await
    }

    async fn in_turn<T: Send + 'static>(&self, work: impl FnOnce(&Argon2) -> Result<T> + Send + 'static) -> Result<T> {
        let argon2 = self.0.clone().lock_owned().await;
        blocking(move || work(&argon2)).await
    }
}

fn hash(argon2: &Argon2, password: &str) -> Result<String> {
    let hash: PasswordHash =
        argon2.hash_password(password.as_bytes()).map_err(|error| Code::Internal.because(error))?;
    Ok(hash.to_string())
}

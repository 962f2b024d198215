//! Users, their sessions and their tokens. All are held in memory, and each is one record.

use std::{collections::BTreeMap, io, net::IpAddr};

use bytes::Bytes;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Caller, DAY, OPERATOR, Role, caller::Proof, digest, random_text};
use crate::{
    error::{Code, Result},
    records::{SharedRecords, put},
};

const ACCOUNTS: &str = "access/user/";
const PASSES: &str = "access/pass/";

const MAX_NAME: usize = 64;
const MAX_USERS: usize = 1000;
pub const MAX_SESSIONS: usize = 50;
const MAX_TOKENS: usize = 100;
const MAX_ADDRESSES: usize = 8;
const SESSION_LIFE: i64 = 30 * DAY;
/// These are authors of revisions and entries in the audit trail, but are not users.
const RESERVED_NAMES: [&str; 2] = ["file", OPERATOR];

#[derive(Clone)]
pub struct Directory {
    /// By [`folded`] name.
    accounts: BTreeMap<String, Account>,
    /// By the digest of the secret.
    passes: BTreeMap<String, Pass>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Account {
    pub name: String,
    pub role: Role,
    pub password_hash: Option<String>,
    pub created_at: i64,
    /// Where the user last signed in from, newest first.
    pub addresses: Vec<IpAddr>,
}

/// A session or a token.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    /// As the account spells it.
    pub owner: String,
    pub kind: Kind,
    pub created_at: i64,
    pub expires_at: Option<i64>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Session { is_from_link: bool },
    Token { id: String, name: String, role: Role },
}

impl Pass {
    pub fn is_session(&self) -> bool {
        matches!(self.kind, Kind::Session { .. })
    }

    pub fn is_live(&self, now: i64) -> bool {
        self.expires_at.is_none_or(|end| now < end)
    }
}

pub fn folded(name: &str) -> String {
    name.trim().to_lowercase()
}

impl Directory {
    pub fn read(records: &SharedRecords) -> io::Result<Self> {
        Ok(Self { accounts: read_map(records, ACCOUNTS)?, passes: read_map(records, PASSES)? })
    }

    pub fn changes_from(&self, before: &Self) -> Vec<(String, Option<Bytes>)> {
        changes(ACCOUNTS, &before.accounts, &self.accounts)
            .chain(changes(PASSES, &before.passes, &self.passes))
            .collect()
    }

    pub fn accounts(&self) -> impl Iterator<Item = &Account> {
        self.accounts.values()
    }

    pub fn account(&self, name: &str) -> Option<&Account> {
        self.accounts.get(&folded(name))
    }

    pub fn account_mut(&mut self, name: &str) -> Result<&mut Account> {
        self.accounts.get_mut(&folded(name)).ok_or_else(|| Code::NotFound.because(format!("there is no user `{name}`")))
    }

    pub fn has_admin_password(&self) -> bool {
        self.accounts().any(|account| account.role == Role::Admin && account.password_hash.is_some())
    }

    pub fn add_user(&mut self, name: &str, role: Role, password_hash: Option<String>, now: i64) -> Result<&Account> {
        let name = name.trim();
        let is_allowed = |character: char| character.is_alphanumeric() || "._-+@".contains(character);
        if !name.starts_with(char::is_alphanumeric) || !name.chars().all(is_allowed) || name.chars().count() > MAX_NAME
        {
            return Err(Code::BadRequest.because(format!(
                "a user's name is up to {MAX_NAME} letters, digits and any of `._-+@`, and starts with a letter or digit"
            )));
        }
        if self.account(name).is_some() || RESERVED_NAMES.iter().any(|reserved| folded(reserved) == folded(name)) {
            return Err(Code::Conflict.because(format!("the name `{name}` is taken")));
        }
        if self.accounts.len() >= MAX_USERS {
            return Err(Code::Conflict.because(format!("there can be at most {MAX_USERS} users")));
        }
        let account = Account { name: name.into(), role, password_hash, created_at: now, addresses: Vec::new() };
        Ok(self.accounts.entry(folded(name)).or_insert(account))
    }

    /// With their sessions and tokens. Gives the name as it was spelt.
    pub fn remove_user(&mut self, name: &str) -> Result<String> {
        self.set_role(name, Role::Viewer)?;
        let name = self.account_mut(name)?.name.clone();
        self.accounts.remove(&folded(&name));
        self.passes.retain(|_, pass| pass.owner != name);
        Ok(name)
    }

    pub fn set_role(&mut self, name: &str, role: Role) -> Result<()> {
        let admins = self.accounts().filter(|account| account.role == Role::Admin).count();
        let account = self.account_mut(name)?;
        if account.role == Role::Admin && role < Role::Admin && admins == 1 {
            return Err(Code::Conflict.because(format!("`{}` is the last admin; make another first", account.name)));
        }
        account.role = role;
        Ok(())
    }

    /// Ends the user's sessions, except the caller's own.
    pub fn set_password(&mut self, name: &str, hash: String, caller: &Caller) -> Result<()> {
        let account = self.account_mut(name)?;
        account.password_hash = Some(hash);
        let owner = account.name.clone();
        self.passes.retain(|digest, pass| {
            if pass.owner != owner || !pass.is_session() {
                return true;
            }
            // A link excuses the current password only once.
            pass.kind = Kind::Session { is_from_link: false };
            caller.digest() == Some(digest)
        });
        Ok(())
    }

    /// Gives the session's secret. The oldest session makes room, if need be.
    pub fn start_session(&mut self, name: &str, address: IpAddr, is_from_link: bool, now: i64) -> Result<String> {
        let account = self.account_mut(name)?;
        account.addresses.retain(|known| *known != address);
        account.addresses.insert(0, address);
        account.addresses.truncate(MAX_ADDRESSES);
        let owner = account.name.clone();
        let sessions: Vec<_> = self.passes().filter(|(_, pass)| pass.owner == owner && pass.is_session()).collect();
        if sessions.len() >= MAX_SESSIONS
            && let Some(oldest) =
                sessions.iter().min_by_key(|(_, pass)| pass.created_at).map(|(digest, _)| digest.to_string())
        {
            self.end(&oldest);
        }
        let kind = Kind::Session { is_from_link };
        self.issue(Pass { owner, kind, created_at: now, expires_at: Some(now + SESSION_LIFE) })
    }

    /// Gives the token's secret.
    pub fn add_token(&mut self, token: Pass) -> Result<String> {
        if self.passes().filter(|(_, pass)| pass.owner == token.owner && !pass.is_session()).count() >= MAX_TOKENS {
            return Err(
                Code::Conflict.because(format!("a user can have at most {MAX_TOKENS} tokens; revoke one first"))
            );
        }
        self.issue(token)
    }

    fn issue(&mut self, pass: Pass) -> Result<String> {
        // The prefix lets people and secret scanners recognise one.
        let secret = format!("millrace_{}", random_text::<32>());
        self.passes.insert(digest(&secret), pass);
        Ok(secret)
    }

    /// Each with its digest.
    pub fn passes(&self) -> impl Iterator<Item = (&String, &Pass)> {
        self.passes.iter()
    }

    pub fn end(&mut self, digest: &str) {
        self.passes.remove(digest);
    }

    pub fn drop_expired(&mut self, now: i64) {
        self.passes.retain(|_, pass| pass.is_live(now));
    }

    /// A token's role is never above its owner's present one.
    pub fn role_of(&self, digest: &str, now: i64) -> Option<Role> {
        let pass = self.passes.get(digest).filter(|pass| pass.is_live(now))?;
        let owners = self.account(&pass.owner)?.role;
        Some(if let Kind::Token { role, .. } = pass.kind { role.min(owners) } else { owners })
    }

    pub fn caller(&self, digest: String, now: i64) -> Option<Caller> {
        let (role, pass) = (self.role_of(&digest, now)?, self.passes.get(&digest)?);
        let user = pass.owner.clone();
        let (name, proof) = match &pass.kind {
            &Kind::Session { is_from_link } => (user.clone(), Proof::Session { digest, user, is_from_link }),
            Kind::Token { name, .. } => (format!("{user} ({name})"), Proof::Token { digest, user }),
        };
        Some(Caller { name, role, proof })
    }
}

fn read_map<T: DeserializeOwned>(records: &SharedRecords, prefix: &str) -> io::Result<BTreeMap<String, T>> {
    let mut map = BTreeMap::new();
    for key in records.keys(prefix, None, usize::MAX)? {
        map.extend(records.read(&key)?.map(|value| (key[prefix.len()..].to_owned(), value)));
    }
    Ok(map)
}

fn changes<T: PartialEq + Serialize>(
    prefix: &str,
    before: &BTreeMap<String, T>,
    after: &BTreeMap<String, T>,
) -> impl Iterator<Item = (String, Option<Bytes>)> {
    let removed = before.keys().filter(|key| !after.contains_key(*key));
    let written = after.iter().filter(|(key, value)| before.get(*key) != Some(value));
    removed
        .map(move |key| (format!("{prefix}{key}"), None))
        .chain(written.map(move |(key, value)| put(format!("{prefix}{key}"), value)))
}

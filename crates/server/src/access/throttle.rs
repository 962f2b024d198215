//! Slows the guessing of passwords.
//!
//! An attempt is charged before the password is checked, so that attempts in parallel gain nothing, and is refunded
//! if it was right. One address runs out of attempts at a name long before the name does, so it cannot shut the user
//! out. Many addresses can use up a name's attempts, but not those from where the user has signed in before.

use std::{
    collections::HashMap,
    hash::{BuildHasher, RandomState},
    net::{IpAddr, Ipv6Addr},
    time::{Duration, Instant},
};

const NAME_AT_ADDRESS: Rate = Rate { burst: 5, every: Duration::from_secs(30) };
const ADDRESS: Rate = Rate { burst: 30, every: Duration::from_secs(5) };
const NAME: Rate = Rate { burst: 20, every: Duration::from_secs(10) };
const MAX_BUCKETS: usize = 10_000;

/// Allows `burst` at once, and then one for `every` span. A bucket's state is the time when it will be full again.
#[derive(Clone, Copy)]
pub struct Rate {
    pub burst: u32,
    pub every: Duration,
}

impl Rate {
    pub fn wait(self, full_at: Instant, now: Instant) -> Duration {
        full_at.saturating_duration_since(now).saturating_sub(self.every * (self.burst - 1))
    }

    pub fn charge(self, full_at: &mut Instant, now: Instant) {
        *full_at = now.max(*full_at) + self.every;
    }
}

#[derive(Default)]
pub struct Throttle {
    /// Keyed by a hash, since a name that was typed may be long, or a password.
    buckets: HashMap<u64, Instant>,
    hasher: RandomState,
}

/// The buckets that an attempt drew on.
pub struct Charge(Vec<(u64, Rate)>);

impl Throttle {
    /// `known` is where the user has signed in from. The error is how long to wait.
    pub fn charge(&mut self, name: &str, address: IpAddr, known: &[IpAddr], now: Instant) -> Result<Charge, Duration> {
        let network = network(address);
        let key = |name: Option<&str>, network: Option<IpAddr>| self.hasher.hash_one((name, network));
        let mut charges = vec![(key(Some(name), Some(network)), NAME_AT_ADDRESS), (key(None, Some(network)), ADDRESS)];
        if known.iter().all(|known| self::network(*known) != network) {
            charges.push((key(Some(name), None), NAME));
        }
        let waits = charges.iter().filter_map(|(key, rate)| Some(rate.wait(*self.buckets.get(key)?, now)));
        if let Some(wait) = waits.max().filter(|wait| !wait.is_zero()) {
            return Err(wait);
        }
        if self.buckets.len() + charges.len() > MAX_BUCKETS {
            self.forget_the_fuller_half();
        }
        charges.iter().for_each(|(key, rate)| rate.charge(self.buckets.entry(*key).or_insert(now), now));
        Ok(Charge(charges))
    }

    pub fn refund(&mut self, charge: Charge) {
        for (key, rate) in charge.0 {
            self.buckets.entry(key).and_modify(|full_at| *full_at -= rate.every);
        }
    }

    fn forget_the_fuller_half(&mut self) {
        let mut times: Vec<_> = self.buckets.values().copied().collect();
        let median = *times.select_nth_unstable(self.buckets.len() / 2).1;
        self.buckets.retain(|_, full_at| *full_at > median);
    }
}

/// One IPv6 customer has a whole /64.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    fn host(number: u32) -> IpAddr {
        Ipv4Addr::from_bits(number).into()
    }

    /// Makes wrong guesses all at once, and checks how many are let through.
    #[track_caller]
    fn check(guess: impl Fn(u32) -> (String, IpAddr), expected: usize) -> (Throttle, Instant) {
        let (mut throttle, now) = (Throttle::default(), Instant::now());
        let allowed = (0..100).map(guess).filter(|(name, address)| throttle.charge(name, *address, &[], now).is_ok());
        assert_eq!(allowed.count(), expected);
        (throttle, now)
    }

    #[test]
    fn guesses_are_limited_by_name_and_by_address() {
        check(|_| ("ada".into(), host(1)), 5);
        check(|number| (format!("user{number}"), host(1)), 30);
        check(|number| ("ada".into(), host(number)), 20);
        check(|number| ("ada".into(), Ipv6Addr::from_bits(0xfd << 120 | u128::from(number)).into()), 5);
    }

    #[test]
    fn the_wait_that_is_given_is_enough() {
        let (mut throttle, now) = check(|_| ("ada".into(), host(1)), 5);
        let wait = throttle.charge("ada", host(1), &[], now).err().unwrap();
        assert!(throttle.charge("ada", host(1), &[], now + wait / 2).is_err());
        assert!(throttle.charge("ada", host(1), &[], now + wait).is_ok());
    }

    #[test]
    fn others_cannot_shut_a_user_out() {
        let (mut throttle, start) = (Throttle::default(), Instant::now());
        for now in (0..3600).map(|second| start + Duration::from_secs(second)) {
            _ = throttle.charge("ada", host(1), &[], now);
            let charge = throttle.charge("ada", host(2), &[], now).unwrap();
            throttle.refund(charge);
        }
        let (mut throttle, now) = check(|number| ("ada".into(), host(number)), 20);
        assert!(throttle.charge("ada", host(500), &[], now).is_err());
        assert!(throttle.charge("ada", host(500), &[host(500)], now).is_ok());
    }

    #[test]
    fn a_flood_is_bounded_and_frees_nobody() {
        let (mut throttle, now) = check(|_| ("ada".into(), host(1)), 5);
        for number in 2..20_000 {
            _ = throttle.charge(&number.to_string(), host(number), &[], now);
            assert!(throttle.buckets.len() <= MAX_BUCKETS);
        }
        assert!(throttle.charge("ada", host(1), &[], now).is_err());
    }
}

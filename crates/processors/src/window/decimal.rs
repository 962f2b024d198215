//! Decimal numbers that add up exactly.

use std::fmt;

use num_bigint::{BigInt, Sign};

/// Above the longest way to write a 64-bit float, in digits and in its exponent.
const MOST_DIGITS: usize = 400;
/// How many more places a mean has than its sum, before zeros are trimmed.
const MEAN_PLACES: u32 = 9;

#[derive(Clone)]
pub struct Decimal {
    units: BigInt,
    places: u32,
}

impl Decimal {
    pub fn parse(text: &str) -> Option<Self> {
        (text.len() <= MOST_DIGITS).then(|| Self::parse_any_length(text))?
    }

    /// For a sum, which may be longer than any of its terms.
    pub fn parse_any_length(text: &str) -> Option<Self> {
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent = exponent.parse::<i32>().ok().filter(|power| power.unsigned_abs() as usize <= MOST_DIGITS)?;
        let unsigned = number.strip_prefix(['-', '+']).unwrap_or(number);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits: Vec<_> = whole.bytes().chain(fraction.bytes()).map(|digit| digit.wrapping_sub(b'0')).collect();
        let sign = if number.starts_with('-') { Sign::Minus } else { Sign::Plus };
        let units = BigInt::from_radix_be(sign, &digits, 10).filter(|_| !digits.is_empty())?;
        let places = fraction.len() as i32 - exponent;
        Some(Self { units: units * power_of_ten((-places).max(0) as u32), places: places.max(0) as u32 })
    }

    fn units_at(&self, places: u32) -> BigInt {
        &self.units * power_of_ten(places - self.places)
    }

    pub fn plus(&self, other: &Self) -> Self {
        let places = self.places.max(other.places);
        Self { units: self.units_at(places) + other.units_at(places), places }
    }

    pub fn is_below(&self, other: &Self) -> bool {
        let places = self.places.max(other.places);
        self.units_at(places) < other.units_at(places)
    }

    /// Halves are rounded away from zero.
    pub fn divided_by(&self, count: u64) -> String {
        let places = self.places + MEAN_PLACES;
        let half = BigInt::from_biguint(self.units.sign(), (count / 2).into());
        let text = Self { units: (self.units_at(places) + half) / count, places }.to_string();
        text.trim_end_matches('0').trim_end_matches('.').into()
    }
}

fn power_of_ten(exponent: u32) -> BigInt {
    BigInt::from(10).pow(exponent)
}

impl fmt::Display for Decimal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let places = self.places as usize;
        let digits = format!("{:0>width$}", self.units.magnitude().to_string(), width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        let sign = if self.units.sign() == Sign::Minus { "-" } else { "" };
        write!(formatter, "{sign}{whole}{}{fraction}", if places > 0 { "." } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_and_means_are_exact() {
        for (terms, sum, mean) in [
            ("0.1 0.2", "0.3", "0.15"),
            ("12345678901234567890 1", "12345678901234567891", "6172839450617283945.5"),
            ("4E21 -1e-2", "3999999999999999999999.99", "1999999999999999999999.995"),
            ("-1 -.5 -0.5", "-2.0", "-0.6666666667"),
            ("00420 +380.", "800", "400"),
            ("-1 1", "0", "0"),
        ] {
            let terms: Vec<_> = terms.split(' ').map(|term| Decimal::parse(term).unwrap()).collect();
            let total = terms[1..].iter().fold(terms[0].clone(), |total, term| total.plus(term));
            assert_eq!((&*total.to_string(), &*total.divided_by(terms.len() as u64)), (sum, mean));
        }
        for text in ["", "-", ".", "1,5", "1_0", "NaN", "1e", "1e999", "--1", "1.2.3", "٣"] {
            assert!(Decimal::parse(text).is_none(), "{text}");
        }
    }
}

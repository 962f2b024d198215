//! What an index can know of a filter's matches without looking at any feature.

use std::ops::RangeInclusive;

use geo::Rect;
use jiff::Timestamp;

use crate::{
    Datum, Key,
    expr::{Comparison, ID, Term, Test},
};

/// A property must have one of these keys for a feature to match. See [`Datum::key`].
#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub property: String,
    /// They do not overlap, and none is empty. An equality is a range of one key.
    pub ranges: Vec<RangeInclusive<Key>>,
}

impl Test {
    pub fn bounds(&self) -> Option<Vec<Rect>> {
        let area = |boxes: &[Rect]| boxes.iter().map(|bounds| bounds.width() * bounds.height()).sum::<f64>();
        match self {
            Self::Spatial(Term::OwnGeometry, relation, Term::Figure(figure)) => relation.reach(figure),
            // A line may touch two boxes and not their intersection, so the smaller one must do.
            Self::All(tests) => tests.iter().filter_map(Self::bounds).min_by(|a, b| area(a).total_cmp(&area(b))),
            Self::Any(tests) => Some(tests.iter().map(Self::bounds).collect::<Option<Vec<_>>>()?.concat()),
            Self::Constant(Some(false) | None) => Some(Vec::new()),
            _ => None,
        }
    }

    pub fn ids(&self) -> Option<Vec<&str>> {
        match self {
            Self::HasId(ids) => Some(ids.iter().map(String::as_str).collect()),
            Self::All(tests) => tests.iter().filter_map(Self::ids).min_by_key(Vec::len),
            Self::Any(tests) => {
                let mut ids = tests.iter().map(Self::ids).collect::<Option<Vec<_>>>()?.concat();
                ids.sort_unstable();
                ids.dedup();
                Some(ids)
            }
            _ => None,
        }
    }

    pub fn conditions(&self) -> Vec<Condition> {
        match self {
            Self::All(tests) => tests.iter().filter_map(Self::condition).collect(),
            test => Vec::from_iter(test.condition()),
        }
    }

    fn condition(&self) -> Option<Condition> {
        let (term, mut ranges) = match self {
            Self::Compare(term, Comparison::EQUAL, Term::Constant(value)) => (term, vec![value.key()?..=value.key()?]),
            Self::Compare(term, comparison, Term::Constant(value)) => {
                let (key, [lowest, highest]) = (value.key()?, extremes(value)?);
                let start = if comparison.less { lowest } else { key.clone() };
                (term, vec![start..=if comparison.greater { highest } else { key }])
            }
            Self::Between(term, Term::Constant(low), Term::Constant(high)) if extremes(low)? == extremes(high)? => {
                (term, vec![low.key()?..=high.key()?])
            }
            Self::InConstants(term, constants) => {
                (term, constants.iter().map(|(key, _)| key.clone()..=key.clone()).collect())
            }
            _ => return None,
        };
        ranges.dedup();
        ranges.retain(|range| !range.is_empty());
        match term {
            Term::Property(name) if **name != *ID => Some(Condition { property: name.to_string(), ranges }),
            _ => None,
        }
    }

    /// Visits each [`Term::Property`].
    pub fn each_property(&self, visit: &mut impl FnMut(&Term)) {
        let terms: Vec<&Term> = match self {
            Self::Constant(_) | Self::Unless(_) | Self::HasId(_) => Vec::new(),
            Self::All(tests) | Self::Any(tests) => return tests.iter().for_each(|test| test.each_property(visit)),
            Self::Not(test) => return test.each_property(visit),
            Self::InConstants(term, _) | Self::Like(term, _) | Self::IsNull(term) => vec![term],
            Self::Compare(a, _, b) | Self::Spatial(a, _, b) | Self::Temporal(a, _, b) | Self::Arrays(a, _, b) => {
                vec![a, b]
            }
            Self::Between(term, low, high) => vec![term, low, high],
            Self::In(term, items) => [term].into_iter().chain(items).collect(),
        };
        terms.into_iter().for_each(|term| term.each_property(visit));
    }
}

impl Term {
    fn each_property(&self, visit: &mut impl FnMut(&Term)) {
        match self {
            Self::Property(_) => visit(self),
            Self::Constant(_) | Self::OwnGeometry | Self::Figure(_) => {}
            Self::Interval(terms) | Self::Arithmetic(_, terms) => {
                terms.iter().for_each(|term| term.each_property(visit));
            }
            Self::Array(terms) => terms.iter().for_each(|term| term.each_property(visit)),
            Self::Function(_, term) => term.each_property(visit),
            Self::Test(test) => test.each_property(visit),
        }
    }
}

/// The least and greatest keys of its type. Text has none, as it is ordered among text that is keyed as numbers.
fn extremes(value: &Datum) -> Option<[Key; 2]> {
    match value {
        Datum::Integer(_) | Datum::Float(_) => Some([i64::MIN, i64::MAX].map(Key::Number)),
        Datum::Time(_) => Some([Timestamp::MIN, Timestamp::MAX].map(Key::Time)),
        _ => None,
    }
}

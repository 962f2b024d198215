use std::sync::{Arc, atomic::AtomicBool};

use geo::{Coord, Rect};
use millrace_spatial::Position;

use crate::{
    Condition, Datum, Error, Feature, compile,
    error::Outcome,
    expr::{Comparison, Term, Test},
    figure::Figure,
    json,
    spatial::Relation,
    syntax::{MAX_BYTES, Node},
    text::{self, Placeholders},
};

/// What a filter may call the feature's geometry.
pub const GEOMETRY_NAMES: [&str; 3] = ["geometry", "geom", "the_geom"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// CQL2 text or ECQL.
    Text,
    Json,
}

/// A condition on features, compiled. It is cheap to clone, and `Default` matches everything.
#[derive(Clone, Debug)]
pub struct Filter(Arc<Compiled>);

#[derive(Clone, Debug)]
struct Compiled {
    test: Test,
    properties: Vec<Box<str>>,
}

impl Default for Filter {
    fn default() -> Self {
        Self::new(Test::Constant(Some(true)))
    }
}

impl Filter {
    /// CQL2 text or ECQL.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::parse_checked(text, Language::Text, |_| Ok(()))
    }

    pub fn parse_json(json: &str) -> Result<Self, Error> {
        Self::parse_checked(json, Language::Json, |_| Ok(()))
    }

    /// `check` may refuse a property's name, and the error then has its position.
    pub fn parse_checked(
        source: &str,
        language: Language,
        check: impl Fn(&str) -> Result<(), String>,
    ) -> Result<Self, Error> {
        Self::read(source, |source| {
            let node = match language {
                Language::Text => text::parse(source, Placeholders::Nothing),
                Language::Json => json::parse(source),
            }?;
            node.check_properties(&check).map(|()| node)
        })
    }

    /// The geometry touches a box, which crosses the antimeridian if `west` is greater than `east`.
    pub fn bbox(west: f64, south: f64, east: f64, north: f64) -> Result<Self, Error> {
        Ok(Self::spatial(Relation::Intersects, Figure::bbox([west, south, east, north])?))
    }

    /// The geometry is within `metres` of a place.
    pub fn near(place: Coord, metres: f64) -> Result<Self, Error> {
        Position::new(place.x, place.y).map_err(|error| error.to_string())?;
        Ok(Self::spatial(Relation::near(metres, "m")?, Figure::new(geo::Point(place).into())))
    }

    pub fn equals(property: &str, value: Datum<'static>) -> Self {
        Self::new(Test::Compare(Term::Property(property.into()), Comparison::EQUAL, Term::Constant(value)))
    }

    pub fn and(self, other: Self) -> Self {
        match (self.matches_all(), other.matches_all()) {
            (true, _) => other,
            (_, true) => self,
            _ => Self::new(Test::all(vec![self.into_test(), other.into_test()])),
        }
    }

    pub fn or(self, other: Self) -> Self {
        let parts = |filter: Self| match filter.into_test() {
            Test::Any(parts) => parts,
            test => vec![test],
        };
        Self::new(Test::Any([self, other].into_iter().flat_map(parts).collect()))
    }

    /// Once `is_abandoned` is set it matches nothing, at no cost, so that a search which nobody awaits soon ends.
    pub fn until(self, is_abandoned: Arc<AtomicBool>) -> Self {
        Self::new(Test::all(vec![Test::Unless(is_abandoned), self.into_test()]))
    }

    /// False also where the answer is unknown, as with a null.
    #[inline]
    pub fn matches(&self, feature: &impl Feature) -> bool {
        self.0.test.truth(feature) == Some(true)
    }

    /// Whether it has no condition at all.
    pub fn matches_all(&self) -> bool {
        matches!(self.0.test, Test::Constant(Some(true)))
    }

    /// The properties that it reads, sorted. `id` is the feature's id unless the feature has such a property.
    pub fn properties(&self) -> Vec<&str> {
        self.0.properties.iter().map(AsRef::as_ref).collect()
    }

    /// A match touches at least one of these boxes, which may overlap. `None` if it can be anywhere.
    pub fn bounds(&self) -> Option<Vec<Rect>> {
        self.0.test.bounds()
    }

    /// A match has one of these ids, which are distinct. `None` if it can have any.
    pub fn ids(&self) -> Option<Vec<&str>> {
        self.0.test.ids()
    }

    /// A match meets all of these.
    pub fn conditions(&self) -> Vec<Condition> {
        self.0.test.conditions()
    }

    fn new(test: Test) -> Self {
        let mut properties = Vec::new();
        test.each_property(&mut |term| {
            if let Term::Property(name) = term {
                properties.push(name.clone());
            }
        });
        properties.sort_unstable();
        properties.dedup();
        Self(Arc::new(Compiled { test, properties }))
    }

    fn spatial(relation: Relation, figure: Figure) -> Self {
        Self::new(Test::Spatial(Term::OwnGeometry, relation, Term::Figure(figure.into())))
    }

    fn read(source: &str, parse: impl FnOnce(&str) -> Outcome<Node>) -> Result<Self, Error> {
        if source.len() > MAX_BYTES {
            return Err(format!("a filter has at most {MAX_BYTES} bytes").into());
        }
        parse(source).and_then(|node| compile::test(&node)).map(Self::new).map_err(|mistake| mistake.within(source))
    }

    fn into_test(self) -> Test {
        Arc::unwrap_or_clone(self.0).test
    }
}

/// A text filter with `${…}` placeholders, whose values are always data: a value, a number in a geometry, a whole
/// geometry as WKT or GeoJSON, or part of a quoted string.
#[derive(Clone, Debug)]
pub struct Template {
    source: String,
    placeholders: Vec<String>,
}

impl Template {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut placeholders = Vec::new();
        Filter::read(text, |text| text::parse(text, Placeholders::Listed(&mut placeholders)))?;
        Ok(Self { source: text.into(), placeholders })
    }

    /// Each as it was written, such as `${speed:trim()}`, in order.
    pub fn placeholders(&self) -> &[String] {
        &self.placeholders
    }

    /// Takes one value for each placeholder. It parses again, so bind a template without placeholders only once.
    pub fn bind(&self, values: &[impl AsRef<str>]) -> Result<Filter, Error> {
        let mut values = values.iter().map(AsRef::as_ref);
        Filter::read(&self.source, |text| text::parse(text, Placeholders::Bound(&mut values)))
    }
}

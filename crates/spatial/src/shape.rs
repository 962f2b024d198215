use geo::Coord;
use rstar::{Envelope, RTreeObject};

use crate::{
    edge::Edge,
    measure::{Bounds, Flat, around},
    outline::Outline,
};

/// One connected part of a fence: a polygon, or all that is within some distance of a point or line.
pub(crate) struct Shape {
    pub outline: Outline,
    /// Of the outline alone.
    pub bounds: Bounds,
    /// How far it reaches from its outline.
    pub metres: f64,
    is_polygon: bool,
}

impl Shape {
    /// The rings are closed.
    pub fn polygon(rings: &[Vec<Coord>]) -> Self {
        Self::new(rings.iter().flat_map(|ring| Edge::along(ring)).collect(), 0.0, true)
    }

    pub fn circle(centre: Coord, metres: f64) -> Self {
        Self::corridor(&[centre, centre], metres)
    }

    pub fn corridor(line: &[Coord], metres: f64) -> Self {
        Self::new(Edge::along(line).collect(), metres, false)
    }

    fn new(edges: Vec<Edge>, metres: f64, is_polygon: bool) -> Self {
        let bounds = edges.iter().fold(Bounds::new_empty(), |bounds, edge| bounds.merged(&edge.envelope()));
        Self { outline: Outline::new(edges, &bounds), bounds, metres, is_polygon }
    }

    /// Whether the place is inside or on the boundary.
    #[inline]
    pub fn holds(&self, place: Coord) -> bool {
        if self.is_polygon { self.outline.encloses(place) } else { self.outline_is_within(self.metres, place) }
    }

    #[inline]
    pub fn is_within(&self, margin: f64, place: Coord) -> bool {
        self.is_polygon && self.outline.encloses(place) || self.outline_is_within(self.metres + margin, place)
    }

    fn outline_is_within(&self, metres: f64, place: Coord) -> bool {
        let flat = Flat::at(place);
        let is_near = |edge: Edge| edge.is_within(metres, place, &flat);
        match &self.outline {
            Outline::Few(edges) if edges.len() == 1 => is_near(edges[0]),
            outline => around(Bounds::from_point(place.into()), metres).any(|near| outline.any_in(near, is_near)),
        }
    }

    /// The fraction of `leg` at which it first touches the shape.
    pub fn met_by(&self, leg: Edge) -> Option<f64> {
        if self.holds(leg.0[0]) {
            return Some(0.0);
        }
        let mut first = None::<f64>;
        for near in around(leg.envelope(), self.metres) {
            self.outline.any_in(near, |edge| {
                let met = if self.metres > 0.0 { edge.approached_by(leg, self.metres) } else { edge.met_by(leg) };
                first = met.into_iter().chain(first).reduce(f64::min);
                false
            });
        }
        // The closest approach is found on a flat map, which may put it a hair from the leg's end.
        first.or_else(|| (self.metres > 0.0 && self.holds(leg.0[1])).then_some(1.0))
    }
}

use geo::{Coord, Intersects, Kernel, Line, Orientation, Vector2DOps, coord, kernels::RobustKernel};
use rstar::RTreeObject;

use crate::{
    Position,
    measure::{Bounds, Flat, Viewpoint, short_way},
};

/// A line that is straight in longitude and latitude, as in GeoJSON. A point is an edge of no length.
#[derive(Clone, Copy)]
pub(crate) struct Edge(pub [Coord; 2]);

/// How an edge meets the ray that runs east from a place.
pub(crate) enum Ray {
    Misses,
    Crosses,
    StartsOnIt,
}

impl RTreeObject for Edge {
    type Envelope = Bounds;

    #[inline]
    fn envelope(&self) -> Bounds {
        Bounds::from_corners(self.0[0].into(), self.0[1].into())
    }
}

impl Edge {
    pub fn along(corners: &[Coord]) -> impl Iterator<Item = Self> {
        corners.windows(2).map(|ends| Self([ends[0], ends[1]]))
    }

    /// The short way between two places: one edge, or one on each side of the antimeridian.
    #[inline]
    pub fn legs(from: Coord, to: Coord) -> impl Iterator<Item = Self> {
        if (to.x - from.x).abs() <= 180.0 {
            return [Some(Self([from, to])), None].into_iter().flatten();
        }
        let (side, east) = (180f64.copysign(from.x), short_way(to.x - from.x));
        let y = if east == 0.0 { from.y } else { from.y + (to.y - from.y) * (side - from.x) / east };
        [Some(Self([from, coord! { x: side, y: y }])), Some(Self([coord! { x: -side, y: y }, to]))]
            .into_iter()
            .flatten()
    }

    pub fn at(self, fraction: f64) -> Coord {
        between(self.0, fraction)
    }

    /// Exact, so that a place on the edge is found to be on it.
    #[inline]
    pub fn ray_from(self, place: Coord) -> Ray {
        let [a, b] = self.0;
        if (place.y < a.y && place.y < b.y) || (place.y > a.y && place.y > b.y) || (place.x > a.x && place.x > b.x) {
            return Ray::Misses;
        }
        let spans = (a.y > place.y) != (b.y > place.y);
        if place.x < a.x && place.x < b.x {
            return if spans { Ray::Crosses } else { Ray::Misses };
        }
        match RobustKernel::orient2d(a, b, place) {
            Orientation::Collinear => Ray::StartsOnIt,
            side if spans && (side == Orientation::CounterClockwise) == (b.y > a.y) => Ray::Crosses,
            _ => Ray::Misses,
        }
    }

    /// Whether it comes within `metres` of `place`, which is the origin of `flat`. Only a close call costs a geodesic.
    #[inline]
    pub fn is_within(self, metres: f64, place: Coord, flat: &Flat) -> bool {
        let (_, on_map) = nearest_to(Coord::zero(), flat.place(self.0));
        if (on_map - metres).abs() > metres * flat.error(metres) {
            return on_map < metres;
        }
        Position(place).metres_to(Position(self.nearest(&Viewpoint::new(place), flat))) <= metres
    }

    /// Its place that is nearest to `from`, which is the origin of `flat`.
    pub fn nearest(self, from: &Viewpoint, flat: &Flat) -> Coord {
        let (fraction, on_map) = nearest_to(Coord::zero(), flat.place(self.0));
        // A slightly wrong place on the edge changes the distance only by the square of the map's error.
        if self.0[0] == self.0[1] || flat.error(on_map) < 1e-3 {
            return self.at(fraction);
        }
        let metres = |fraction| from.metres_to(self.at(fraction));
        // Over ten degrees an edge curves so little that the distance has one minimum.
        let stretches = ((self.0[1] - self.0[0]).magnitude() / 10.0).ceil();
        let minima =
            (0..stretches as u32).map(f64::from).map(|n| minimum(n / stretches, (n + 1.0) / stretches, metres));
        self.at(minima.min_by(|a, b| metres(*a).total_cmp(&metres(*b))).unwrap_or(fraction))
    }

    /// The fraction of `leg` at which it first touches this edge.
    pub fn met_by(self, leg: Self) -> Option<f64> {
        let line = |[start, end]: [Coord; 2]| Line { start, end };
        let along_it = || self.0.map(|end| nearest_to(end, leg.0).0).into_iter().fold(1.0, f64::min);
        line(self.0).intersects(&line(leg.0)).then(|| crossing(leg.0, self.0).unwrap_or_else(along_it))
    }

    /// The fraction of `leg` at which it first comes within `metres` of this edge.
    pub fn approached_by(self, leg: Self, metres: f64) -> Option<f64> {
        let [a, b] = leg.0;
        let flat = Flat::at(coord! { x: a.x, y: self.0[0].y.clamp(a.y.min(b.y), a.y.max(b.y)) });
        let (path, edge) = (flat.place(leg.0), flat.place(self.0));
        let gap = |fraction| nearest_to(between(path, fraction), edge).1;
        let crossed = crossing(path, edge).map_or(0.0, |at| at.clamp(0.0, 1.0));
        let candidates = [crossed, 1.0, nearest_to(edge[0], path).0, nearest_to(edge[1], path).0];
        let closest = candidates.into_iter().fold(0.0, |best, other| if gap(other) < gap(best) { other } else { best });
        let place = leg.at(closest);
        if !self.is_within(metres, place, &Flat::at(place)) {
            return None;
        }
        let (mut outside, mut inside) = (0.0, closest);
        for _ in 0..20 {
            let middle = (outside + inside) / 2.0;
            *(if gap(middle) <= metres { &mut inside } else { &mut outside }) = middle;
        }
        Some(inside)
    }
}

#[inline]
fn between([start, end]: [Coord; 2], fraction: f64) -> Coord {
    start + (end - start) * fraction
}

/// In the plane: the fraction of a line at which it is nearest to `place`, and how near.
#[inline]
pub(crate) fn nearest_to(place: Coord, line: [Coord; 2]) -> (f64, f64) {
    let step = line[1] - line[0];
    let length = step.magnitude_squared();
    let fraction = if length > 0.0 { ((place - line[0]).dot_product(step) / length).clamp(0.0, 1.0) } else { 0.0 };
    (fraction, (between(line, fraction) - place).magnitude_squared().sqrt())
}

/// The fraction of `path` at which it crosses `other`, if both went on for ever and are not parallel.
fn crossing(path: [Coord; 2], other: [Coord; 2]) -> Option<f64> {
    let step = other[1] - other[0];
    Some((other[0] - path[0]).wedge_product(step) / (path[1] - path[0]).wedge_product(step)).filter(|at| at.is_finite())
}

fn minimum(mut low: f64, mut high: f64, of: impl Fn(f64) -> f64) -> f64 {
    // Most often it is at an end.
    let step = (high - low) * 1e-6;
    if let Some((end, _)) = [(low, step), (high, -step)].into_iter().find(|(end, step)| of(*end) < of(end + step)) {
        return end;
    }
    for _ in 0..32 {
        let (middle, nudge) = ((low + high) / 2.0, (high - low) / 16.0);
        if of(middle - nudge) < of(middle + nudge) { high = middle + nudge } else { low = middle - nudge }
    }
    (low + high) / 2.0
}

//! Distances on the ellipsoid that cost less than a geodesic.

use geo::{Coord, coord};
use rstar::AABB;

/// A box of longitudes and latitudes.
pub(crate) type Bounds = AABB<[f64; 2]>;

const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
const MEAN_RADIUS: f64 = 6_371_008.8;
const ECCENTRICITY_SQUARED: f64 = 0.006_694_379_990_141_316;
/// A little under the shortest degree of latitude, so that a box is never too small.
const METRES_PER_DEGREE: f64 = 110_000.0;

/// A flat map in metres, true to scale at its origin. A line that is straight in degrees is straight on it too.
pub(crate) struct Flat {
    origin: Coord,
    scale: Coord,
    slope: f64,
}

impl Flat {
    #[inline]
    pub fn at(origin: Coord) -> Self {
        let (sin, cos) = origin.y.to_radians().sin_cos();
        let squeeze = 1.0 / (1.0 - ECCENTRICITY_SQUARED * sin * sin);
        let degree = EQUATORIAL_RADIUS.to_radians() * squeeze.sqrt();
        let scale = coord! { x: degree * cos, y: degree * squeeze * (1.0 - ECCENTRICITY_SQUARED) };
        Self { origin, scale, slope: (sin / cos).abs() }
    }

    /// The ends of a line, taken to the side of the antimeridian that is nearer to the origin.
    #[inline]
    pub fn place(&self, ends: [Coord; 2]) -> [Coord; 2] {
        let east = (ends[0].x + ends[1].x) / 2.0 - self.origin.x;
        let turn = short_way(east) - east;
        ends.map(|end| coord! { x: (end.x - self.origin.x + turn) * self.scale.x, y: (end.y - self.origin.y) * self.scale.y })
    }

    /// The most that a distance of `metres` from the origin is out by, as a fraction of it.
    #[inline]
    pub fn error(&self, metres: f64) -> f64 {
        let angle = metres / MEAN_RADIUS;
        let error = 2.0 * angle * (self.slope + angle + 0.1) + 1e-9;
        if error < 0.25 { error } else { f64::INFINITY }
    }
}

/// A difference of longitudes, from -180 to 180.
#[inline]
pub(crate) fn short_way(east: f64) -> f64 {
    if east.abs() > 180.0 { east - 360f64.copysign(east) } else { east }
}

#[inline]
pub(crate) fn roughly(from: Coord, to: Coord) -> f64 {
    let (east, north) = (short_way(to.x - from.x), to.y - from.y);
    if east.abs() + north.abs() > 1.0 {
        return Viewpoint::new(from).metres_to(to);
    }
    let scale = Flat::at((from + to) / 2.0).scale;
    ((east * scale.x).powi(2) + (north * scale.y).powi(2)).sqrt()
}

/// Measures from one place to others, near or far, by the straight line through the Earth bent into an arc.
pub(crate) struct Viewpoint {
    pub place: Coord,
    in_space: [f64; 3],
}

impl Viewpoint {
    pub fn new(place: Coord) -> Self {
        Self { place, in_space: in_space(place) }
    }

    pub fn metres_to(&self, other: Coord) -> f64 {
        let chord = in_space(other).iter().zip(self.in_space).map(|(a, b)| (a - b).powi(2)).sum::<f64>().sqrt();
        2.0 * EQUATORIAL_RADIUS * (chord / (2.0 * EQUATORIAL_RADIUS)).min(1.0).asin()
    }

    /// To the nearest place in a box.
    pub fn metres_to_box(&self, bounds: &Bounds) -> f64 {
        let ([west, south], [east, north], Coord { x, y }) = (bounds.lower(), bounds.upper(), self.place);
        let on = |x, y: f64| self.metres_to(coord! { x: x, y: y.clamp(south, north) });
        if (west..=east).contains(&x) {
            return if (south..=north).contains(&y) { 0.0 } else { on(x, y) };
        }
        let side = if short_way(west - x).abs() < short_way(east - x).abs() { west } else { east };
        match (side - x).to_radians().cos() {
            // A meridian comes nearest at a higher latitude than ours.
            cos if cos > 0.0 => on(side, (y.to_radians().tan() / cos).atan().to_degrees()),
            _ => on(side, south).min(on(side, north)),
        }
    }
}

fn in_space(place: Coord) -> [f64; 3] {
    let ((sin_x, cos_x), (sin_y, cos_y)) = (place.x.to_radians().sin_cos(), place.y.to_radians().sin_cos());
    let radius = EQUATORIAL_RADIUS / (1.0 - ECCENTRICITY_SQUARED * sin_y * sin_y).sqrt();
    [radius * cos_y * cos_x, radius * cos_y * sin_x, radius * (1.0 - ECCENTRICITY_SQUARED) * sin_y]
}

/// Boxes that hold all within `metres` of `bounds`: one, or two where that crosses the antimeridian.
#[inline]
pub(crate) fn around(bounds: Bounds, metres: f64) -> impl Iterator<Item = Bounds> {
    let ([west, south], [east, north]) = (bounds.lower(), bounds.upper());
    let height = metres / METRES_PER_DEGREE;
    let (south, north) = ((south - height).max(-90.0), (north + height).min(90.0));
    let width = if metres > 0.0 { height / north.max(-south).to_radians().cos() } else { 0.0 };
    let (west, east) = (west - width, east + width);
    let span = |west, east| Bounds::from_corners([west, south], [east, north]);
    let (main, wrapped) = match (west < -180.0, east > 180.0) {
        (false, false) => (span(west, east), None),
        _ if east - west >= 360.0 => (span(-181.0, 181.0), None),
        (true, _) => (span(west, east), Some(span(west + 360.0, 180.0))),
        (_, true) => (span(west, east), Some(span(-180.0, east - 360.0))),
    };
    std::iter::once(main).chain(wrapped)
}

//! The edges of one shape, indexed if they are many.

use std::ops::ControlFlow;

use geo::Coord;
use rstar::{Envelope, ParentNode, RTree, RTreeNode, RTreeObject};

use crate::{
    edge::{Edge, Ray},
    measure::{Bounds, Viewpoint},
};

/// Up to this many edges, walking them all is about as quick as an index, and takes far less memory.
const FEW: usize = 64;

pub(crate) enum Outline {
    Few(Box<[Edge]>),
    Many(Box<(RTree<Edge>, Bands)>),
}

impl Outline {
    pub fn new(edges: Vec<Edge>, bounds: &Bounds) -> Self {
        if edges.len() <= FEW {
            return Self::Few(edges.into());
        }
        let bands = Bands::new(&edges, bounds);
        Self::Many(Box::new((RTree::bulk_load(edges), bands)))
    }

    /// For closed rings: whether `place` is on one, or inside an odd number of them.
    #[inline]
    pub fn encloses(&self, place: Coord) -> bool {
        let edges = match self {
            Self::Few(edges) => edges,
            Self::Many(indexed) => indexed.1.at(place.y),
        };
        let mut inside = false;
        for edge in edges {
            match edge.ray_from(place) {
                Ray::Misses => {}
                Ray::Crosses => inside = !inside,
                Ray::StartsOnIt => return true,
            }
        }
        inside
    }

    /// Tries the edges whose boxes touch `bounds`, until one passes.
    #[inline]
    pub fn any_in(&self, bounds: Bounds, mut test: impl FnMut(Edge) -> bool) -> bool {
        match self {
            Self::Few(edges) => edges.iter().any(|edge| edge.envelope().intersects(&bounds) && test(*edge)),
            Self::Many(indexed) => any_in(&indexed.0, bounds, |edge| test(*edge)),
        }
    }

    /// As [`visit_nearest`].
    pub fn visit_nearest(&self, from: &Viewpoint, limit: &mut f64, visit: &mut impl FnMut(&Edge, &mut f64)) {
        match self {
            Self::Few(edges) => edges.iter().for_each(|edge| visit(edge, limit)),
            Self::Many(indexed) => visit_nearest(indexed.0.root(), from, limit, visit),
        }
    }
}

/// Tries the items whose boxes touch `bounds`, until one passes.
#[inline]
pub(crate) fn any_in<T>(tree: &RTree<T>, bounds: Bounds, mut test: impl FnMut(&T) -> bool) -> bool
where
    T: RTreeObject<Envelope = Bounds>,
{
    let visit = |item| if test(item) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    tree.locate_in_envelope_intersecting_int(bounds, visit).is_break()
}

/// Visits the items whose boxes are within `limit` metres, near ones first. Each visit may lower the limit.
pub(crate) fn visit_nearest<T>(
    node: &ParentNode<T>,
    from: &Viewpoint,
    limit: &mut f64,
    visit: &mut impl FnMut(&T, &mut f64),
) where
    T: RTreeObject<Envelope = Bounds>,
{
    let mut children: Vec<_> =
        node.children().iter().map(|child| (from.metres_to_box(&child.envelope()), child)).collect();
    children.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    for (metres, child) in children {
        match child {
            _ if metres > *limit => return,
            RTreeNode::Leaf(item) => visit(item, limit),
            RTreeNode::Parent(node) => visit_nearest(node, from, limit, visit),
        }
    }
}

/// The edges that reach into each of some equal bands of latitude.
pub(crate) struct Bands {
    south: f64,
    per_degree: f64,
    /// Where each band starts in `edges`, and where the last ends.
    starts: Vec<u32>,
    edges: Vec<Edge>,
}

impl Bands {
    fn new(edges: &[Edge], bounds: &Bounds) -> Self {
        let (south, north) = (bounds.lower()[1], bounds.upper()[1]);
        // With bands as high as the average edge, the copies number at most three times the edges.
        let climb: f64 = edges.iter().map(|Edge([a, b])| (a.y - b.y).abs()).sum();
        let per_degree = edges.len() as f64 / climb.max(north - south).max(1e-9);
        let mut bands = Self { south, per_degree, starts: vec![0], edges: Vec::new() };
        let mut lists = vec![Vec::new(); bands.band(north) + 1];
        for edge @ Edge([a, b]) in edges {
            lists[bands.band(a.y.min(b.y))..=bands.band(a.y.max(b.y))].iter_mut().for_each(|list| list.push(*edge));
        }
        bands.edges.reserve_exact(lists.iter().map(Vec::len).sum());
        for list in lists {
            bands.edges.extend(list);
            bands.starts.push(bands.edges.len() as u32);
        }
        bands
    }

    #[inline]
    fn band(&self, latitude: f64) -> usize {
        ((latitude - self.south) * self.per_degree) as usize
    }

    #[inline]
    fn at(&self, latitude: f64) -> &[Edge] {
        match self.starts.get(self.band(latitude)..) {
            Some(&[start, end, ..]) => &self.edges[start as usize..end as usize],
            _ => &[],
        }
    }
}

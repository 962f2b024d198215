//! Makes polygons from loose lines and rings.

use std::collections::HashMap;

use geo::{Area, Coord, LineString, Polygon};
use rstar::{
    Envelope, RTree,
    primitives::{GeomWithData, Rectangle},
};

use crate::{geometry::Corners, shape::Shape};

/// A line or ring, and the index of the first feature that has a part in it.
pub(crate) type Owned = (usize, Corners);

/// Joins lines end to end, in any order and direction. Gives the closed rings, and the chains that stay open.
pub(crate) fn join(mut lines: Vec<Owned>) -> (Vec<Owned>, Vec<Owned>) {
    let key = |corner: Coord| (corner.x.to_bits(), corner.y.to_bits());
    let is_closed = |line: &Corners| line.first() == line.last();
    let mut ending_at = HashMap::<_, Vec<usize>>::new();
    for (index, (_, line)) in lines.iter().enumerate().rev().filter(|(_, (_, line))| !is_closed(line)) {
        for end in [line[0], line[line.len() - 1]] {
            ending_at.entry(key(end)).or_default().push(index);
        }
    }
    let mut chains = Vec::new();
    for first in 0..lines.len() {
        let (owner, mut chain) = std::mem::take(&mut lines[first]);
        while !is_closed(&chain) {
            let end = chain[chain.len() - 1];
            let Some(touching) = ending_at.get_mut(&key(end)).and_then(Vec::pop) else { break };
            let mut next = std::mem::take(&mut lines[touching].1);
            if next.first() != Some(&end) {
                next.reverse();
            }
            chain.extend(next.iter().skip(1));
        }
        if !chain.is_empty() {
            chains.push((owner, chain));
        }
    }
    chains.into_iter().partition(|(_, chain)| is_closed(chain))
}

/// Sorts rings into polygons, whatever their winding: a ring directly inside a shell is its hole, where
/// `may_pierce(its owner, the shell's owner)`. Gives each polygon with the owner of its shell.
pub(crate) fn nest(rings: Vec<Owned>, may_pierce: impl Fn(usize, usize) -> bool) -> Vec<(usize, Vec<Corners>)> {
    if rings.len() < 2 {
        return rings.into_iter().map(|(owner, ring)| (owner, vec![ring])).collect();
    }
    let shapes: Vec<_> = rings.iter().map(|(_, ring)| Shape::polygon(std::slice::from_ref(ring))).collect();
    let area = |(_, ring): &Owned| Polygon::new(LineString(ring.clone()), Vec::new()).unsigned_area();
    let areas: Vec<_> = rings.iter().map(area).collect();
    let by_area = |a: &usize, b: &usize| areas[*a].total_cmp(&areas[*b]);
    let boxes = shapes.iter().zip(0..).map(|(shape, ring)| GeomWithData::new(Rectangle::from(shape.bounds), ring));
    let boxes = RTree::bulk_load(boxes.collect());
    let parent = |ring: usize| {
        let bounds = shapes[ring].bounds;
        let mut around: Vec<usize> = (boxes.locate_in_envelope_intersecting(bounds).map(|other| other.data))
            .filter(|&other: &usize| areas[other] > areas[ring] && shapes[other].bounds.contains_envelope(&bounds))
            .filter(|&other| may_pierce(rings[ring].0, rings[other].0))
            .collect();
        around.sort_unstable_by(by_area);
        around.into_iter().find(|&other| rings[ring].1.iter().all(|corner| shapes[other].holds(*corner)))
    };
    let mut largest_first: Vec<_> = (0..rings.len()).collect();
    largest_first.sort_unstable_by(|a, b| by_area(b, a));
    let mut hole_in = vec![None; rings.len()];
    for ring in largest_first {
        hole_in[ring] = parent(ring).filter(|&parent| hole_in[parent].is_none());
    }
    let mut polygons: Vec<_> = rings.into_iter().map(|(owner, ring)| (owner, vec![ring])).collect();
    for (hole, shell) in hole_in.into_iter().enumerate().filter_map(|(ring, shell)| Some((ring, shell?))) {
        let hole = std::mem::take(&mut polygons[hole].1);
        polygons[shell].1.extend(hole);
    }
    polygons.retain(|(_, rings)| !rings.is_empty());
    polygons
}

//! Choosing the few values that stand for a column's many, by Lloyd's algorithm, which lowers the
//! mean squared error of the logarithms.

use super::census::{CELLS, Census, cell_of, middle_of};
use crate::values::{BLANK, LOG10_NEVER};

/// The first centres are near their best places already, so a few rounds are enough.
const ROUNDS: usize = 16;

/// These keep codes of their own, since they mean more than a number near them would.
const EXACT_VALUES: [f32; 3] = [BLANK, 0.0, LOG10_NEVER];

pub(super) struct Quantizer {
    pub(super) centres: Vec<f32>,
    pub(super) code_of_cell: Vec<u16>,
}

struct Point {
    cell: usize,
    value: f64,
    count: f64,
}

impl Quantizer {
    /// `bits` is 2 to 16.
    pub(super) fn new(census: &Census, bits: u8) -> Quantizer {
        let mut quantizer = Quantizer { centres: Vec::new(), code_of_cell: vec![0; CELLS] };
        let mut points = Vec::new();
        for (cell, count) in census.used_cells() {
            match EXACT_VALUES.into_iter().find(|&value| cell_of(value) == cell) {
                Some(value) => quantizer.add_centre(value, [cell]),
                None => {
                    points.push(Point { cell, value: middle_of(cell).into(), count: count as f64 })
                }
            }
        }
        points.sort_unstable_by(|one, other| one.value.total_cmp(&other.value));
        let mut groups = first_groups(&points, (1 << bits) - quantizer.centres.len());
        for _ in 0..ROUNDS {
            groups = nearest_groups(
                &points,
                &groups.iter().map(|group| mean(group)).collect::<Vec<_>>(),
            );
        }
        for group in groups {
            quantizer.add_centre(mean(group) as f32, group.iter().map(|point| point.cell));
        }
        quantizer
    }

    fn add_centre(&mut self, centre: f32, cells: impl IntoIterator<Item = usize>) {
        for cell in cells {
            self.code_of_cell[cell] = self.centres.len() as u16;
        }
        self.centres.push(centre);
    }
}

fn mean(points: &[Point]) -> f64 {
    let sum: f64 = points.iter().map(|point| point.value * point.count).sum();
    sum / points.iter().map(|point| point.count).sum::<f64>()
}

/// At most `limit` groups, as dense as the cube root of the values' density, which is the best
/// spacing when there are many (Panter and Dite).
fn first_groups(points: &[Point], limit: usize) -> Vec<&[Point]> {
    // A point's density is its count over the distance from the point before it.
    let before = points.iter().take(1).chain(points);
    let mut weights = points.iter().zip(before).map(|(point, before)| {
        let distance = point.value - before.value;
        libm::cbrt(point.count * distance * distance)
    });
    let mut weight_left: f64 = weights.clone().sum();
    let mut groups = Vec::new();
    let mut rest = points;
    while !rest.is_empty() {
        let groups_left = limit - groups.len();
        let weight_after = weight_left - weight_left / groups_left as f64;
        let last = weights.position(|weight| {
            weight_left -= weight;
            groups_left > 1 && weight_left <= weight_after
        });
        let (group, later) = rest.split_at(last.map_or(rest.len(), |last| last + 1));
        groups.push(group);
        rest = later;
    }
    groups
}

/// The points that are nearest to each of `centres`, which rise.
fn nearest_groups<'a>(points: &'a [Point], centres: &[f64]) -> Vec<&'a [Point]> {
    let mut groups = Vec::new();
    let mut rest = points;
    for pair in centres.windows(2) {
        let boundary = pair[0].midpoint(pair[1]);
        let (group, later) = rest.split_at(rest.partition_point(|point| point.value <= boundary));
        groups.push(group);
        rest = later;
    }
    groups.push(rest);
    groups.retain(|group| !group.is_empty());
    groups
}

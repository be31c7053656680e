//! Blocks of an array in C order.

use std::ops::Range;

use crate::array::{count, position};

/// A range along each axis.
type Block = Vec<Range<usize>>;

pub fn lens(block: &[Range<usize>]) -> Vec<usize> {
    block.iter().map(Range::len).collect()
}

/// The cells of a grid of `cell`s that meet `block`, each with its part inside `block`.
pub fn cut(block: &[Range<usize>], cell: &[usize]) -> impl Iterator<Item = (Block, Block)> {
    let span = |(range, len): (&Range<usize>, &usize)| range.start / len..range.end.div_ceil(*len);
    let cells: Block = block.iter().zip(cell).map(span).collect();
    let counts = lens(&cells);
    (0..count(&counts)).map(move |index| {
        let along = |(axis, at): (usize, usize)| {
            let start = (cells[axis].start + at) * cell[axis];
            let end = start.saturating_add(cell[axis]);
            (start..end, start.max(block[axis].start)..end.min(block[axis].end))
        };
        position(index, &counts).into_iter().enumerate().map(along).unzip()
    })
}

/// The stretches of `part` that are contiguous in both `from` and `to`, which contain it and are
/// in C order: each one's index in either, and its length.
pub fn stretches(
    part: &[Range<usize>],
    from: &[Range<usize>],
    to: &[Range<usize>],
) -> impl Iterator<Item = (usize, usize, usize)> {
    let is_cut = |&axis: &usize| part[axis] != from[axis] || part[axis] != to[axis];
    let (lens, last_cut) = (lens(part), (0..part.len()).rfind(is_cut).unwrap_or(0));
    let len = count(&lens[last_cut..]);
    let mut within = vec![0; part.len()];
    (0..count(&lens[..last_cut])).map(move |_| {
        let index = |block: &[Range<usize>]| {
            let offset = |axis: usize| part[axis].start - block[axis].start + within[axis];
            (0..part.len()).fold(0, |index, axis| index * block[axis].len() + offset(axis))
        };
        let stretch = (index(from), index(to), len);
        for axis in (0..last_cut).rev() {
            within[axis] = (within[axis] + 1) % lens[axis];
            if within[axis] > 0 {
                break;
            }
        }
        stretch
    })
}

//! Each run's own coordinates, where matrices hold them.

use std::{ops::Range, sync::Arc};

use nalgebra::DMatrix;

use super::part::Part;
use crate::{
    COORDINATES, Field, FieldSource, StudyError,
    error::{InFile, invalid},
};

/// The field [`COORDINATES`] from a matrix for each axis, or from one of runs × points × axes.
pub fn part(axes: Vec<Part>) -> Option<Result<Part, StudyError>> {
    let first = axes.first()?;
    let width = match first.field.shape[..] {
        [_, width] if axes.len() == 1 => width,
        _ => 1,
    };
    if width * axes.len() > 3 || axes.iter().any(|axis| axis.field.shape != first.field.shape) {
        let shapes = "up to three arrays of runs x points, or one of runs x points x axes";
        return Some(Err(invalid!("its coordinates must be {shapes}")).in_file(&first.path));
    }
    let field = Field { name: COORDINATES.into(), shape: vec![first.field.points() / width, 3] };
    let values = Interleaved { axes: axes.iter().map(|axis| axis.values.clone()).collect(), width };
    let describers = Vec::from_iter(axes.iter().map(|axis| axis.describe.clone()));
    let describe = move |run, index: usize, value| {
        describers[index % 3 / width](run, index / 3 * width + index % 3 % width, value)
    };
    Some(Ok(Part {
        is_added: true,
        ..Part::new(&first.path, field, Arc::new(values), Arc::new(describe))
    }))
}

/// Three coordinates for each point, from sources that each hold `width` of them. The rest are 0.
struct Interleaved {
    axes: Vec<Arc<dyn FieldSource>>,
    width: usize,
}

impl FieldSource for Interleaved {
    fn runs(&self) -> usize {
        self.axes[0].runs()
    }

    fn points(&self) -> usize {
        3 * self.axes[0].points() / self.width
    }

    fn read(&self, runs: Range<usize>, points: Range<usize>) -> Result<DMatrix<f64>, StudyError> {
        let (first, end, width) = (points.start / 3, points.end.div_ceil(3), self.width);
        let read = self.axes.iter().map(|axis| axis.read(runs.clone(), first * width..end * width));
        let read: Vec<DMatrix<f64>> = read.collect::<Result<_, _>>()?;
        Ok(DMatrix::from_fn(runs.len(), points.len(), |row, column| {
            let (point, axis) = ((points.start + column) / 3 - first, (points.start + column) % 3);
            read.get(axis / width).map_or(0.0, |read| read[(row, point * width + axis % width)])
        }))
    }
}

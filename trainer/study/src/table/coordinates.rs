//! The columns that say where each row's point is.

use super::{Content, Table};
use crate::{StudyError, names, source::is_usable};

/// The axis that a heading names: `X [m]`, `y-coordinate`, `Points:2`. `Ux` and `x-velocity` are
/// components of something else.
fn axis_of(heading: &str) -> Option<usize> {
    let name = names::plain(names::without_unit(heading));
    let rest = ["coordinates", "coordinate", "coords", "coord", "points", "position"]
        .iter()
        .find_map(|word| name.strip_prefix(word).or(name.strip_suffix(word)));
    let among = |axes: [&str; 3], name: &str| axes.iter().position(|axis| *axis == name);
    among(["x", "y", "z"], rest.unwrap_or(&name)).or_else(|| among(["0", "1", "2"], rest?))
}

impl Table {
    /// The points in the columns that are not `taken` and whose headings name two axes or three. A
    /// few rows, or columns with holes, are more likely results, such as where a peak lies.
    pub fn points(&self, taken: &[usize]) -> Result<Option<Vec<[f64; 3]>>, StudyError> {
        let columns = [0, 1, 2].map(|axis| {
            let column = names::only(self.names()?, |name| axis_of(name) == Some(axis));
            column.filter(|at| !taken.contains(at) && self.content(*at) == Content::Numbers)
        });
        if self.rows() < 4 || columns.iter().flatten().count() < 2 {
            return Ok(None);
        }
        let values = self.read(0..self.rows(), &columns.map(Option::unwrap_or_default))?;
        let point = |row| [0, 1, 2].map(|axis| columns[axis].map_or(0.0, |_| values[(row, axis)]));
        let points = Vec::from_iter((0..self.rows()).map(point));
        Ok(points.as_flattened().iter().all(|&x| is_usable(x)).then_some(points))
    }
}

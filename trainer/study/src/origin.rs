//! What the user calls a run or a point, for messages.

use std::fmt;

use crate::Field;

/// Where a run came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunOrigin {
    /// Its row in the user's table, counted from 1, before any run was left out.
    pub number: usize,
    /// Its own file, where there is one for each run.
    pub file: Option<String>,
}

impl fmt::Display for RunOrigin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "run {}", self.number)?;
        self.file.iter().try_for_each(|file| write!(f, " ({file})"))
    }
}

/// Names the value at `index` in a run by its place in its field, counted from 0: `point 12 of T`,
/// or `point 37 of U [12, 1]` in a field with several axes.
pub fn point_name(fields: &[Field], index: usize) -> String {
    let mut within = index;
    for field in fields {
        if within >= field.points() {
            within -= field.points();
            continue;
        }
        let name = format!("point {within} of {}", field.name);
        if field.shape.len() < 2 {
            return name;
        }
        let along = |axis: usize| {
            within / field.shape[axis + 1..].iter().product::<usize>() % field.shape[axis]
        };
        return format!("{name} {:?}", Vec::from_iter((0..field.shape.len()).map(along)));
    }
    format!("point {index}")
}

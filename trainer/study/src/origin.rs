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

/// Splits `T [K]` or `p (Pa)` into the quantity and its unit. `u[0]` and `f(x)` have no unit.
pub fn split_unit(name: &str) -> (&str, Option<&str>) {
    let in_brackets = name.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
    let in_parentheses = || name.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    match in_brackets.or_else(in_parentheses) {
        Some((quantity, unit))
            if !quantity.is_empty() && unit.contains(|c: char| c.is_alphabetic() || c == '%') =>
        {
            (quantity.trim_end(), Some(unit.trim()))
        }
        _ => (name, None),
    }
}

/// Names the value at `index` in a run by its field and its index from 0 along each axis: `T[3, 5]`.
pub fn point_name(fields: &[Field], index: usize) -> String {
    let mut within = index;
    for field in fields {
        if within >= field.points() {
            within -= field.points();
            continue;
        }
        let (quantity, _) = split_unit(&field.name);
        if field.points() == 1 {
            return quantity.into();
        }
        let along = |axis: usize| {
            within / field.shape[axis + 1..].iter().product::<usize>() % field.shape[axis]
        };
        return format!("{quantity}{:?}", Vec::from_iter((0..field.shape.len()).map(along)));
    }
    format!("point {index}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_told_from_an_index_and_an_argument() {
        for (name, quantity, unit) in [
            ("T [K]", "T", "K"),
            ("T[°C]", "T", "°C"),
            ("wall p (Pa)", "wall p", "Pa"),
            ("h (W/(m2 K))", "h", "W/(m2 K)"),
            ("u[0] [1/s]", "u[0]", "1/s"),
            ("load [%]", "load", "%"),
        ] {
            assert_eq!(split_unit(name), (quantity, Some(unit)));
        }
        for name in ["u[0]", "f(x)", "T (2)", "[K]", "T [-]", "plain"] {
            assert_eq!(split_unit(name), (name, None));
        }
    }

    #[test]
    fn a_point_is_named_along_each_axis() {
        let fields = [("lift", vec![1]), ("T [K]", vec![4, 5, 3])]
            .map(|(name, shape)| Field { name: name.into(), shape });
        assert_eq!(point_name(&fields, 1 + 2 * 15 + 4 * 3 + 1), "T[2, 4, 1]");
        assert_eq!(point_name(&fields, 0), "lift");
    }
}

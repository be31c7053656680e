//! Points and values in the user's terms.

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

/// A value to three digits, with the unit that its field's name carries.
pub fn with_unit(value: f64, field: &str) -> String {
    match split_unit(field) {
        _ if value.is_nan() => "undefined".into(),
        (_, Some(unit)) => format!("{value:.2e} {unit}"),
        (_, None) => format!("{value:.2e}"),
    }
}

/// `T[3, 5]`: a field's name, and the index from 0 along each axis of its `point`.
pub fn point_name(field: &str, shape: &[usize], mut point: usize) -> String {
    let (quantity, _) = split_unit(field);
    if shape.iter().all(|&axis| axis == 1) {
        return quantity.into();
    }
    let mut indices = Vec::new();
    for &axis in shape.iter().rev() {
        indices.insert(0, (point % axis).to_string());
        point /= axis;
    }
    format!("{quantity}[{}]", indices.join(", "))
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
        assert_eq!(point_name("T [K]", &[4, 5, 3], 2 * 15 + 4 * 3 + 1), "T[2, 4, 1]");
        assert_eq!(point_name("lift", &[1], 0), "lift");
    }
}

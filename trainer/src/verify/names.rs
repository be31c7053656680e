//! Values in the user's terms.

use nirom_study::split_unit;

/// A value to three digits, with the unit that its field's name carries.
pub fn with_unit(value: f64, field: &str) -> String {
    match split_unit(field) {
        _ if value.is_nan() => "undefined".into(),
        (_, Some(unit)) => format!("{value:.2e} {unit}"),
        (_, None) => format!("{value:.2e}"),
    }
}

//! Matching the names that users give to inputs, columns and arrays.

use std::{collections::HashSet, io};

use crate::error::{invalid, listed, require};

/// The names of inputs that have none: `x0`, `x1`, …
pub fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|input| format!("x{input}")).collect()
}

/// The letters and digits of `name` in lower case: `Inlet Velocity` is `inlet_velocity`.
pub fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether `name` is one of `words`, which are [`plain`] and separated by spaces.
pub fn is_one_of(name: &str, words: &str) -> bool {
    let name = plain(name);
    words.split(' ').any(|word| word == name)
}

/// Whether a spreadsheet would take `name` for a formula, number or date unless `'` came first.
pub fn needs_apostrophe(name: &str) -> bool {
    name.starts_with(|c: char| "=+-@.".contains(c) || c.is_ascii_digit())
}

/// `Pressure [Pa]` without its unit.
pub fn without_unit(name: &str) -> &str {
    match name.rfind(['[', '(']) {
        Some(start) if start > 0 && name.ends_with([']', ')']) => &name[..start],
        _ => name,
    }
}

/// The first name that comes twice.
pub fn repeated(names: &[impl AsRef<str>]) -> Option<&str> {
    let mut seen = HashSet::new();
    names.iter().map(AsRef::as_ref).find(|name| !seen.insert(*name))
}

/// The only index at which `matches` holds.
pub fn only(names: &[impl AsRef<str>], matches: impl Fn(&str) -> bool) -> Option<usize> {
    let mut found = (0..names.len()).filter(|&index| matches(names[index].as_ref()));
    found.next().filter(|_| found.next().is_none())
}

/// Finds `wanted`: exactly, or else as the only name that differs just in case, spaces, dashes
/// and underscores, or in that one of the two gives a unit. Different units never match.
pub fn find(names: &[impl AsRef<str>], wanted: &str) -> Option<usize> {
    let loose = |name: &str| name.replace([' ', '\u{a0}', '_', '-'], "");
    // The case of a unit matters: mPa is not MPa.
    let key = |name: &str| {
        let (stem, unit) = name.split_at(without_unit(name).len());
        (loose(stem).to_lowercase(), unit.replace([' ', '[', ']', '(', ')'], ""))
    };
    let (stem, unit) = key(wanted);
    only(names, |name| name == wanted).or_else(|| {
        only(names, |name| {
            let (other_stem, other_unit) = key(name);
            other_stem == stem && (other_unit == unit || unit.is_empty() || other_unit.is_empty())
        })
    })
}

/// `picks`, which were split at commas, with the pieces of each of `names` joined again.
pub fn regroup(mut picks: &[String], names: &[impl AsRef<str>]) -> Vec<String> {
    let commas = names.iter().map(|name| name.as_ref().matches(',').count()).max().unwrap_or(0);
    let mut whole = Vec::new();
    while !picks.is_empty() {
        let mut counts = (2..=picks.len().min(commas + 1)).rev();
        let found = counts.find_map(|len| Some((len, find(names, &picks[..len].join(","))?)));
        let (len, name) = found.map_or((1, &*picks[0]), |(len, at)| (len, names[at].as_ref()));
        whole.push(name.to_owned());
        picks = &picks[len..];
    }
    whole
}

/// For each of a model's inputs, the index of its column among those that a user `has`.
/// Columns are taken in order only where one side has no names.
pub fn match_inputs(has: &[String], model: &[String]) -> io::Result<Vec<usize>> {
    let found: Vec<Option<usize>> = model.iter().map(|name| find(has, name)).collect();
    let unnamed = |names: &[String]| names == numbered(names.len());
    let is_unique = |column| found.iter().filter(|&&other| other == Some(column)).count() == 1;
    let missing: Vec<&String> = model
        .iter()
        .zip(&found)
        .filter_map(|(name, column)| (!column.is_some_and(is_unique)).then_some(name))
        .collect();
    if unnamed(has) || (unnamed(model) && !missing.is_empty()) {
        require!(
            has.len() == model.len(),
            "it has {} columns of inputs but the model takes {}: {}",
            has.len(),
            model.len(),
            listed(model)
        );
        return Ok((0..model.len()).collect());
    }
    if missing.is_empty() {
        return Ok(found.into_iter().flatten().collect());
    }
    Err(invalid!(
        "it needs one column for each of the model's inputs, and has none for {}; its columns are {}",
        listed(missing),
        listed(has)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matched(has: &str, model: &str) -> Option<Vec<usize>> {
        let split = |names: &str| names.split(',').map(String::from).collect::<Vec<_>>();
        match_inputs(&split(has), &split(model)).ok()
    }

    #[test]
    fn names_decide_the_order() {
        assert_eq!(matched("b,extra,a", "a,b"), Some(vec![2, 0]));
        assert_eq!(matched("x1,x0", "x0,x1"), Some(vec![1, 0]));
        assert_eq!(matched("T,t", "t,T"), Some(vec![1, 0]));
        assert_eq!(matched("Power,Inlet Speed [m/s]", "inlet_speed,power"), Some(vec![1, 0]));
    }

    #[test]
    fn unnamed_columns_go_in_order() {
        assert_eq!(matched("x0,x1", "a,b"), Some(vec![0, 1]));
        assert_eq!(matched("a,b", "x0,x1"), Some(vec![0, 1]));
        assert_eq!(matched("x1,x2", "x0,x1"), Some(vec![0, 1]));
        assert_eq!(matched("x0,x1,x2", "x0,x1"), None);
    }

    #[test]
    fn doubtful_names_do_not_match() {
        assert_eq!(matched("a,c", "a,b"), None);
        assert_eq!(matched("t,u", "t,T"), None);
        assert_eq!(matched("a,a,b", "a,b"), None);
        assert_eq!(matched("L [mm]", "L [m]"), None);
        assert_eq!(matched("p [mPa]", "p [MPa]"), None);
    }
}

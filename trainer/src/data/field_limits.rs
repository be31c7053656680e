//! Values that a field never passes, such as 0 for a concentration.

use std::{ops::Range, str::FromStr};

use nalgebra::DMatrix;
use nirom_study::{Study, find_name};

use super::{Block, Point};
use crate::TrainError;

/// A run touches a limit if a point comes within this share of its part's largest range of it.
const TOUCH: f64 = 1e-4;
/// Round-off may take a run past a limit by this share of that range.
const ROUND_OFF: f64 = 1e-6;
/// A field that varies by less than this many times that round-off touches its extremes by chance.
const CLEAR_OF_ROUND_OFF: f64 = 100.0;
/// A field rests on a limit if one run in this many touches it, and at least so many runs.
const TOUCHING: usize = 10;
const FEWEST_TOUCHING: usize = 3;

/// A field's name and limits, parsed from `NAME=LOW:HIGH`. An empty end is open.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldLimits {
    /// The field.
    pub name: String,
    /// Its lowest value, or −∞.
    pub low: f64,
    /// Its highest value, or ∞.
    pub high: f64,
}

impl FromStr for FieldLimits {
    type Err = TrainError;

    fn from_str(text: &str) -> Result<Self, TrainError> {
        let end = |text: &str, open: f64| match text.trim() {
            "" => Some(open),
            number => number.parse().ok(),
        };
        let parsed = text.rsplit_once('=').and_then(|(name, ends)| {
            let (low, high) = ends.split_once(':')?;
            Some(Self {
                name: name.trim().into(),
                low: end(low, f64::NEG_INFINITY)?,
                high: end(high, f64::INFINITY)?,
            })
        });
        parsed.ok_or_else(|| TrainError::Config("write NAME=LOW:HIGH; an end may be empty".into()))
    }
}

/// One field's points and limits. An open end is the largest f32.
#[derive(Clone, Debug)]
pub struct Limit {
    pub points: Range<usize>,
    pub ends: [f32; 2],
    /// Its lowest and highest value in the runs.
    pub runs: [f64; 2],
}

impl Limit {
    pub const OPEN: [f32; 2] = [f32::MIN, f32::MAX];
}

/// Each field's points.
pub fn field_ranges(study: &Study) -> impl Iterator<Item = Range<usize>> {
    study.fields().iter().scan(0, |end, field| {
        *end += field.points();
        Some(*end - field.points()..*end)
    })
}

/// Each field's limits: those that are `stated`, or else those that its runs rest on.
pub fn limits(
    study: &Study,
    points: &[Point],
    sample: &Block,
    unit: &DMatrix<f64>,
    stated: &[FieldLimits],
) -> Result<Vec<Limit>, TrainError> {
    let names: Vec<&str> = study.fields().iter().map(|field| field.name.as_str()).collect();
    let mut given = vec![None; names.len()];
    for limits in stated {
        let name = &limits.name;
        let field = find_name(&names, name).ok_or_else(|| {
            TrainError::Config(format!(
                "the study has no field {name:?} to limit; it has {names:?}"
            ))
        })?;
        if given[field].replace(limits).is_some() {
            return Err(TrainError::Config(format!("{name:?} is given limits twice")));
        }
    }
    let limit = |(range, given): (Range<usize>, Option<&FieldLimits>)| {
        let own = points[range.clone()].iter().filter(|point| !point.is_missing(study));
        let low = own.clone().map(|point| f64::from(point.low)).fold(f64::INFINITY, f64::min);
        let high = own.clone().map(Point::high).fold(f64::NEG_INFINITY, f64::max);
        let ends = match given {
            Some(limits) => checked(limits, [low, high])?,
            None => {
                let sample = sample.within(&range);
                let rest = |sign, extreme| touched_limit(&sample, own.clone(), unit, sign, extreme);
                [
                    rest(-1.0, low).unwrap_or(f64::NEG_INFINITY),
                    rest(1.0, high).unwrap_or(f64::INFINITY),
                ]
            }
        };
        Ok(Limit {
            runs: [low, high],
            points: range,
            ends: ends.map(|end| (end as f32).clamp(f32::MIN, f32::MAX)),
        })
    };
    field_ranges(study).zip(given).map(limit).collect()
}

/// Stated limits, if the runs keep to them. A solver may overshoot a limit a little.
fn checked(
    FieldLimits { name, low, high }: &FieldLimits,
    [least, most]: [f64; 2],
) -> Result<[f64; 2], TrainError> {
    let slack = 0.01 * (most - least) + ROUND_OFF * least.abs().max(most.abs());
    if low < high && least >= low - slack && most <= high + slack {
        return Ok([*low, *high]);
    }
    let [least, most] = [least, most].map(|end| end as f32);
    Err(TrainError::Config(format!(
        "{name:?} cannot be limited to {low}:{high}, as its runs span {least:?} to {most:?}"
    )))
}

/// The limit at a field's `extreme`, on the side of `sign`, if many runs touch it.
///
/// Runs that all lie on one face of the box, such as those with no load, reach the extreme because
/// the design ends there, not because the field does.
fn touched_limit<'p>(
    sample: &Block,
    points: impl Iterator<Item = &'p Point>,
    unit: &DMatrix<f64>,
    sign: f64,
    extreme: f64,
) -> Option<f64> {
    // The outermost point sets the precision, as a field may hold quantities of very different sizes.
    let beyond = |point: &&Point| sign * if sign > 0.0 { point.high() } else { point.low.into() };
    let range = f64::from(points.max_by(|a, b| beyond(a).total_cmp(&beyond(b)))?.part_range);
    let slack = ROUND_OFF * range + f64::from(f32::EPSILON) * extreme.abs();
    if range < CLEAR_OF_ROUND_OFF * slack {
        return None;
    }
    // A field that spans decades comes near its least value without resting on it, so a limit other
    // than zero must be touched to a share of its own size too.
    let near =
        |limit: f64, range: f64| TOUCH * if limit == 0.0 { range } else { range.min(limit.abs()) };
    // The number of fewest digits that is at the extreme, or just beyond it.
    let rounded = (0..9).filter_map(|digits| format!("{extreme:.digits$e}").parse().ok());
    let limit = [0.0].into_iter().chain(rounded).find(|&limit| {
        (-slack.min(near(limit, range))..=near(limit, range)).contains(&(sign * (limit - extreme)))
    })?;

    let mut touches = vec![false; unit.nrows()];
    for (point, values) in sample.columns() {
        // Any point may come to rest on zero. Another limit is that of one quantity.
        let own = f64::from(point.part_range);
        let near = near(limit, if limit == 0.0 { own } else { own.min(range) });
        touches
            .iter_mut()
            .zip(values)
            .for_each(|(touches, y)| *touches |= sign * (extreme - y) <= near);
    }
    let touching: Vec<usize> = (0..touches.len()).filter(|&run| touches[run]).collect();
    let on_one_face = unit.column_iter().any(|input| {
        [input.min(), input.max()]
            .iter()
            .any(|face| touching.iter().all(|&run| (input[run] - face).abs() < 0.01))
    });
    (touching.len() >= FEWEST_TOUCHING.max(unit.nrows() / TOUCHING) && !on_one_face)
        .then_some(limit)
}

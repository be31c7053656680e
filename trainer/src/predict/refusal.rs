//! Why a model refuses some inputs, in the user's names.

use nirom_runtime::{Model, PredictError};

/// The most inputs that a message names.
const MOST_NAMED: usize = 6;
/// An input is not named if clamping moves it by less than this share of the largest move.
const LEAST_MOVE: f32 = 0.02;

/// Why one row cannot be predicted. The message leaves the row to the caller, who knows its file.
#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub struct RowError {
    /// The row's index in the inputs.
    pub row: usize,
    /// The runtime's error.
    pub cause: PredictError,
    problem: String,
}

impl RowError {
    pub(super) fn new(model: &Model, row: usize, inputs: &[f32], cause: PredictError) -> Self {
        let names: Vec<&str> = model.inputs().map(|input| input.name).collect();
        let problem = match cause {
            PredictError::OutOfRange { input, value, range: [low, high] } => format!(
                "{} is {value:?}, outside the model's valid range of {low:?} to {high:?}",
                names[input]
            ),
            PredictError::NoSuchCategory { input, value } => format!(
                "{} is {value:?}, not the code of a category; from 0, they are {}",
                names[input],
                Vec::from_iter(model.categories(input)).join(", ")
            ),
            PredictError::Unsupported => unsupported(model, &names, inputs),
            other => other.to_string(),
        };
        Self { row, cause, problem }
    }
}

/// Names the inputs that are at odds, which are those that clamping moves most, and where it moves them.
fn unsupported(model: &Model, names: &[&str], given: &[f32]) -> String {
    let mut nearest = given.to_vec();
    model.clamp(&mut nearest);
    let moved = |input: usize| {
        let [low, high] = model.ranges()[input];
        (nearest[input] - given[input]).abs() / (high - low)
    };
    let mut at_odds = Vec::from_iter((0..given.len()).filter(|&at| nearest[at] != given[at]));
    at_odds.sort_by(|&a, &b| moved(b).total_cmp(&moved(a)));
    let least = at_odds.first().map_or(0.0, |&most| LEAST_MOVE * moved(most));
    at_odds.retain(|&input| moved(input) >= least);
    let unnamed = at_odds.len().saturating_sub(MOST_NAMED);
    at_odds.truncate(MOST_NAMED);
    at_odds.sort_unstable();

    let list = |values: &[f32]| {
        let pairs = at_odds.iter().map(|&at| format!("{} = {:?}", names[at], values[at]));
        pairs.collect::<Vec<_>>().join(", ")
    };
    let company = match (at_odds.len(), unnamed) {
        (1, _) => "together with these values of the other inputs".into(),
        (_, 0) => "together".into(),
        _ => format!("together with {unnamed} more of these inputs"),
    };
    format!(
        "each input is within its range, but no training run is near {} {company}; the nearest \
         inputs that the model accepts have {}",
        list(given),
        list(&nearest)
    )
}

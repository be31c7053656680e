//! Results in words, with a column for each model, for the terminal and the report.

use super::{Errors, FieldErrors, Verification, WorstPoint, with_unit};

/// A line of a table of results.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TableRow {
    /// The name of the field that the next rows describe.
    Field(String),
    /// A measure, and its value for each model.
    Measure(&'static str, Vec<String>),
}

type Measure<T> = (&'static str, fn(&T) -> Option<String>);

const OF_MODEL: [Measure<Verification>; 6] = [
    ("Runs compared", |result| Some(result.runs.to_string())),
    ("Runs out of range", |result| Some(result.runs_out_of_range.to_string())),
    ("Runs seen in training", |result| {
        (result.training_runs > 0).then(|| result.training_runs.to_string())
    }),
    ("Time per prediction", |result| Some(result.time_text())),
    ("NRMSE of all fields", |result| {
        (result.fields.len() > 1 && result.pools_all_fields()).then(|| result.nrmse_text())
    }),
    ("NRMSE without coordinates", |result| {
        (!result.pools_all_fields()).then(|| result.nrmse_text())
    }),
];

const OF_FIELD: [Measure<FieldErrors>; 13] = [
    ("NRMSE", |field| Some(short(field.errors.nrmse))),
    ("Worst point's NRMSE", |field| {
        let WorstPoint { nrmse, point_index: point } = field.errors.worst_point?;
        Some(format!("{} at {} (point {point})", short(nrmse), field.point_name(point)))
    }),
    ("RMSE", |field| Some(with_unit(field.errors.rmse, &field.name))),
    ("Relative error", |field| Some(short(field.errors.relative_error))),
    ("R²", |field| {
        // Enough digits to show how far it is from 1.
        let digits = (2.0 - (1.0 - field.errors.r2).log10()).clamp(3.0, 12.0) as usize;
        field.errors.r2.is_finite().then(|| format!("{:.digits$}", field.errors.r2))
    }),
    ("Largest error", |field| {
        let largest = field.errors.largest_error;
        let (run, point) = (largest.run_index + 1, largest.point_index);
        let (error, name) = (with_unit(largest.error, &field.name), field.point_name(point));
        Some(format!("{error} at {name} (run {run}, point {point})"))
    }),
    ("RMSE of a run's peak", |FieldErrors { name, errors, peak_error, .. }| {
        (errors.points > 1).then(|| with_unit(peak_error.rmse, name))
    }),
    ("Largest error of a peak", |FieldErrors { name, errors, peak_error, .. }| {
        let (error, run) = (with_unit(peak_error.largest, name), peak_error.run_index + 1);
        (errors.points > 1).then(|| format!("{error} (run {run})"))
    }),
    ("Within 1.96 std dev", |field| field.errors.coverage_text()),
    ("Std dev's rank correlation", |field| {
        Some(format!("{:.2}", field.std_dev_rank_correlation.filter(|rho| rho.is_finite())?))
    }),
    (
        "Constant points",
        |FieldErrors { errors: Errors { constant_points, points, .. }, .. }| {
            Some(format!("{constant_points} of {points}"))
        },
    ),
    ("RMSE at constant points", |FieldErrors { name, errors, .. }| {
        (errors.constant_points > 0).then(|| with_unit(errors.constant_rmse, name))
    }),
    ("Missing points", |FieldErrors { errors, .. }| {
        (errors.missing_points > 0).then(|| errors.missing_points.to_string())
    }),
];

fn short(value: f64) -> String {
    if value.is_nan() { "undefined".into() } else { format!("{value:.2e}") }
}

/// The measures that at least one of the subjects has.
fn rows<T>(measures: &[Measure<T>], subjects: &[Option<&T>]) -> Vec<TableRow> {
    let row = |&(name, measure): &Measure<T>| {
        let values = subjects.iter().map(|subject| subject.and_then(measure));
        let cells = values.clone().map(|value| value.unwrap_or_else(|| "-".into()));
        values.flatten().next().map(|_| TableRow::Measure(name, cells.collect()))
    };
    measures.iter().filter_map(row).collect()
}

impl Errors {
    /// The coverage as a percentage, if there is one.
    pub fn coverage_text(&self) -> Option<String> {
        let coverage = self.coverage.filter(|coverage| coverage.is_finite())?;
        Some(format!("{:.1}%", 100.0 * coverage))
    }
}

impl Verification {
    fn pools_all_fields(&self) -> bool {
        self.errors.points == self.fields.iter().map(|field| field.errors.points).sum::<usize>()
    }

    /// The NRMSE of all fields, to three digits.
    pub fn nrmse_text(&self) -> String {
        short(self.errors.nrmse)
    }

    /// The time per prediction, with its unit.
    pub fn time_text(&self) -> String {
        match self.seconds_per_prediction {
            seconds if seconds < 1e-3 => format!("{:.2} µs", 1e6 * seconds),
            seconds => format!("{:.2} ms", 1e3 * seconds),
        }
    }

    /// Every measure of several models, side by side. Runs count from 1 and points from 0.
    pub fn table(results: &[&Self]) -> Vec<TableRow> {
        let mut table = rows(&OF_MODEL, &results.iter().copied().map(Some).collect::<Vec<_>>());
        // A lone field's name is often just its file's, so lone fields line up whatever they are called.
        let all_lone = results.iter().all(|result| result.fields.len() == 1);
        let named = if all_lone { &results[..results.len().min(1)] } else { results };
        for FieldErrors { name, .. } in named.iter().flat_map(|result| &result.fields) {
            let heading = TableRow::Field(name.clone());
            if !table.contains(&heading) {
                let fields = results.iter().map(|result| {
                    result.fields.iter().find(|field| all_lone || field.name == *name)
                });
                table.push(heading);
                table.extend(rows(&OF_FIELD, &fields.collect::<Vec<_>>()));
            }
        }
        table
    }
}

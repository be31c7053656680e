//! Charts over all runs: predicted against true, calibration, and the POD spectrum.

use maud::{Markup, html};

use super::{
    Subject,
    chart::{Chart, PLOT},
    scale::Scale,
};
use crate::{VerifyError, subsample::subsample, uncertainty::INTERVAL};

/// A sample holds about this many values, from at least `LEAST_RUNS` runs.
const SAMPLE_VALUES: usize = 1 << 22;
const LEAST_RUNS: usize = 16;
const MOST_DOTS: usize = 1200;

/// Half-widths of intervals in standard deviations, and the percentage of a normal law within each.
const LEVELS: [(f64, f64); 12] = [
    (0.0, 0.0),
    (0.1257, 10.0),
    (0.2533, 20.0),
    (0.3853, 30.0),
    (0.5244, 40.0),
    (0.6745, 50.0),
    (0.8416, 60.0),
    (1.0364, 70.0),
    (1.2816, 80.0),
    (1.6449, 90.0),
    (INTERVAL, 95.0),
    (2.5758, 99.0),
];

/// What some runs show of one model's field.
struct Sample {
    colour: &'static str,
    /// True and predicted values.
    pairs: Vec<[f64; 2]>,
    /// Promised and found percentage at each level.
    calibration: Vec<[f64; 2]>,
    /// The RMS standard deviation and the RMSE of whole runs.
    runs: Vec<[f64; 2]>,
}

impl Sample {
    fn of(subject: &Subject, field: usize, most_dots: usize) -> Result<Self, VerifyError> {
        let (compared, measured) = (&subject.compared, &subject.verification.fields[field]);
        let (first, count) = (subject.points(field).start, subject.points(field).len());
        let nrmse = &subject.verification.point_nrmse[first..first + count];
        let rows = subsample(compared.runs.len(), (SAMPLE_VALUES / count).clamp(LEAST_RUNS, 4096));
        let mut dots = subsample(rows.len() * count, most_dots).into_iter().peekable();
        let mut results = compared.room(count);
        let (mut pairs, mut within, mut total) = (Vec::new(), [0_usize; LEVELS.len()], 0);
        for (done, &row) in rows.iter().enumerate() {
            let truth = compared.study.values().read(row..row + 1, first..first + count)?;
            compared.predict(row, first, &mut results)?;
            let (predicted, std_dev) =
                (&results.field, results.std_dev.as_deref().unwrap_or_default());
            while let Some(dot) = dots.next_if(|&dot| dot / count == done) {
                let pair = [truth[dot % count], predicted[dot % count].into()];
                pairs.extend(Some(pair).filter(|[_, predicted]| !predicted.is_nan()));
            }
            for point in (0..std_dev.len()).filter(|&point| !nrmse[point].is_nan()) {
                let error = (f64::from(predicted[point]) - truth[point]).abs();
                for (count, (width, _)) in within.iter_mut().zip(LEVELS) {
                    *count += usize::from(error <= width * f64::from(std_dev[point]));
                }
                total += 1;
            }
        }
        let largest = measured.errors.largest_error;
        pairs.push([largest.truth, largest.predicted.into()]);
        let found = within.map(|count| 100.0 * count as f64 / f64::from(total));
        let shown = subsample(if total > 0 { measured.runs.len() } else { 0 }, most_dots);
        Ok(Self {
            colour: subject.colour,
            pairs,
            calibration: LEVELS.iter().zip(found).map(|(level, found)| [level.1, found]).collect(),
            runs: shown.iter().map(|&row| [measured.runs[row][1], measured.runs[row][0]]).collect(),
        })
    }
}

pub fn charts(subjects: &[Subject]) -> Result<Markup, VerifyError> {
    let fields = subjects[0].compared.study.fields();
    let most_dots = MOST_DOTS.min(16 * MOST_DOTS / (fields.len() * subjects.len()));
    let samples = |field| {
        let sample = |subject| Some(Sample::of(subject, subject.find(field)?, most_dots));
        subjects.iter().filter_map(sample).collect::<Result<Vec<_>, _>>()
    };
    Ok(html! {
        h2 { "Over all runs" }
        p.note.legend {
            @for subject in subjects { span { (subject.dot()) (subject.name) } }
            "The dashed line is the ideal; error bars below it in calibration are too narrow."
        }
        @for (index, field) in fields.iter().enumerate() {
            @if fields.len() > 1 { h3 { "Field " (field.name) } }
            .row {
                (sample_charts(&samples(field)?))
                @if index == 0 { (spectra(subjects)) }
            }
        }
    })
}

fn sample_charts(samples: &[Sample]) -> Markup {
    let all = |of: fn(&Sample) -> &[[f64; 2]]| samples.iter().flat_map(of).flatten().copied();
    let square = |scale: Scale, names| {
        let mut chart = Chart::new([scale; 2], PLOT, names);
        chart.diagonal();
        chart
    };
    let mut chart = square(Scale::linear(all(|s| &s.pairs)).padded(), ["true", "predicted"]);
    samples.iter().for_each(|sample| chart.dots(sample.pairs.clone(), sample.colour));
    let values = chart.figure("Predicted against true", "a sample");
    if samples.iter().all(|sample| sample.runs.is_empty()) {
        return values;
    }
    let mut chart = square(Scale::linear([0.0, 100.0]), ["interval, %", "values inside, %"]);
    for sample in samples {
        chart.curve(sample.calibration.clone(), sample.colour);
        chart.dots(sample.calibration.clone(), sample.colour);
    }
    let calibration = chart.figure("Calibration of the error bars", "");
    let scale = Scale::logarithmic(all(|s| &s.runs), 8.0).padded();
    let mut chart = square(scale, ["RMS standard deviation", "RMSE"]);
    samples.iter().for_each(|sample| chart.dots(sample.runs.clone(), sample.colour));
    html! { (values) (calibration) (chart.figure("Each run's error against its error bars", "")) }
}

fn spectra(subjects: &[Subject]) -> Markup {
    let spectra = subjects.iter().map(|subject| &subject.summary.spectrum);
    let modes = spectra.clone().map(Vec::len).max().unwrap_or(0).max(6);
    let sizes = Scale::logarithmic(spectra.flatten().map(|&size| size.into()), 12.0);
    let scales = [Scale::linear([1.0, modes as f64]).padded(), sizes.padded()];
    let mut chart = Chart::new(scales, PLOT, ["mode", "σ / σ₁"]);
    for Subject { summary, colour, .. } in subjects {
        let points = (1..).zip(&summary.spectrum).map(|(mode, &size)| [mode.into(), size.into()]);
        chart.curve(points.clone(), colour);
        chart.dots(points, colour);
    }
    chart.figure("POD spectrum", "of the training runs")
}

//! A field in pictures: the median and the worst run of each model, and the NRMSE maps.

use maud::{Markup, html};
use nirom_study::Field;
use rayon::prelude::*;

use super::{
    Subject,
    colour::ColourMap,
    layout::Layout,
    panel::{Canvas, Look},
    scale::Scale,
};
use crate::{VerifyError, with_unit};

/// Errors span decades, and the largest would leave the rest black on a linear scale.
const ERROR_RANGE: f64 = 1e3;
const TRUTH: &str = "#1d2430";

struct Section<'a> {
    field: &'a Field,
    layout: &'a Layout<'a>,
    canvas: Canvas,
}

pub fn pictures(
    subjects: &[Subject],
    field: &Field,
    layout: &Layout,
    resolution: usize,
) -> Result<Markup, VerifyError> {
    // A single value has no picture; the charts over all runs show it.
    if field.points() == 1 {
        return Ok(html! {});
    }
    let section = Section { field, layout, canvas: Canvas::new(layout, resolution) };
    Ok(html! {
        h2 { "Field " (field.name) }
        @for subject in subjects {
            @let [median, worst] = section.median_and_worst(subject);
            @if median != worst { (section.run(subject, "median", median)?) }
            (section.run(subject, "worst", worst)?)
        }
        (section.maps(subjects))
    })
}

impl Section<'_> {
    fn index(&self, subject: &Subject) -> usize {
        subject.find(self.field).expect("every model was checked to have the field")
    }

    fn points(&self, subject: &Subject) -> std::ops::Range<usize> {
        let first = subject.summary.fields[self.index(subject)].first_point;
        first..first + self.field.points()
    }

    /// Two of the compared rows, by their RMSE.
    fn median_and_worst(&self, subject: &Subject) -> [usize; 2] {
        let runs = &subject.verification.fields[self.index(subject)].runs;
        let mut rows: Vec<usize> = (0..runs.len()).collect();
        rows.sort_by(|&a, &b| runs[a][0].total_cmp(&runs[b][0]));
        [rows[(rows.len() - 1) / 2], rows[rows.len() - 1]]
    }

    fn run(&self, subject: &Subject, rank: &str, row: usize) -> Result<Markup, VerifyError> {
        let (compared, points, layout) = (&subject.compared, self.points(subject), self.layout);
        let truth = compared.study.values().read(row..row + 1, points.clone())?;
        let mut results = compared.room(points.len());
        compared.predict(row, points.start, &mut results)?;
        let rmse = subject.verification.fields[self.index(subject)].runs[row][0];
        let inputs = compared.study.inputs().row(row);
        let inputs = (compared.study.input_names().iter().zip(&inputs))
            .map(|(name, &x)| format!("{name}\u{a0}=\u{a0}{:?}", x as f32));
        Ok(html! {
            h3 {
                (subject.name) ": " (rank) " run "
                small {
                    "run " (compared.runs[row] + 1) ", RMSE " (with_unit(rmse, &self.field.name))
                    ", at " (Vec::from_iter(inputs).join(", "))
                }
            }
            div class=(self.canvas.row_class()) {
                @for component in layout.shown() {
                    @let truth = layout.pick(component, truth.as_slice());
                    @let predicted = layout.pick(component, &results.field);
                    @let std_dev = layout.pick(component, results.std_dev.as_deref().unwrap_or_default());
                    (self.panels(subject, &layout.label(component), [&truth, &predicted, &std_dev]))
                    @if results.std_dev.is_none() { p.note { "This model has no error bars." } }
                }
            }
        })
    }

    /// Truth and prediction share one scale; the error and its estimate share another.
    fn panels(&self, subject: &Subject, label: &str, values: [&[f64]; 3]) -> Markup {
        let [truth, predicted, std_dev] = values;
        let error: Vec<f64> = truth.iter().zip(predicted).map(|(y, p)| (p - y).abs()).collect();
        let scale = Scale::linear(truth.iter().chain(predicted).copied());
        let values = Look { scale, map: ColourMap::Values, colour: subject.colour };
        let scale = self.error_scale(&[&error, std_dev]);
        let errors = Look { scale, map: ColourMap::Errors, ..values };
        let prediction = match self.canvas {
            Canvas::Curve { .. } => "Prediction, over the truth in grey",
            Canvas::Picture(..) => "Prediction",
        };
        let panels = [
            ("Truth", truth, Look { colour: TRUTH, ..values }, None),
            (prediction, predicted, values, Some(truth)),
            ("Absolute error", &error, errors, None),
            ("Standard deviation", std_dev, errors, None),
        ];
        let present = panels.par_iter().filter(|panel| !panel.1.is_empty());
        let figures: Vec<_> = present
            .map(|&(name, data, look, behind)| {
                self.canvas.draw(data, look, behind).figure(name, label)
            })
            .collect();
        html! { @for figure in figures { (figure) } }
    }

    /// One scale for several sets of errors. A picture's shows the leading decades of each.
    fn error_scale<T: Copy + Into<f64>>(&self, sets: &[&[T]]) -> Scale {
        let peak = |set: &&[T]| set.iter().map(|&error| error.into()).fold(0.0, f64::max);
        let peaks = sets.iter().map(peak);
        match self.canvas {
            Canvas::Curve { .. } => Scale::linear(peaks.chain([0.0])),
            Canvas::Picture(..) => {
                let ends = peaks.flat_map(|peak| [peak, peak / ERROR_RANGE]);
                Scale::logarithmic(ends, 8.0)
            }
        }
    }

    fn maps(&self, subjects: &[Subject]) -> Markup {
        let maps =
            subjects.iter().map(|subject| &subject.verification.point_nrmse[self.points(subject)]);
        let scale = self.error_scale(&maps.clone().collect::<Vec<_>>());
        html! {
            h3 {
                "NRMSE of each point "
                small { "over all runs, on one scale; constant points are grey or left out" }
            }
            div class=(self.canvas.row_class()) {
                @for component in self.layout.shown() {
                    @for (subject, map) in subjects.iter().zip(maps.clone()) {
                        @let look = Look { scale, map: ColourMap::Errors, colour: subject.colour };
                        @let chart = self.canvas.draw(&self.layout.pick(component, map), look, None);
                        (chart.figure(subject.name, &self.layout.label(component)))
                    }
                }
            }
        }
    }
}

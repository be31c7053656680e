//! A field in pictures: the median and the worst run of each model, and the NRMSE maps.

use maud::{Markup, html};
use nirom_study::Field;
use rayon::prelude::*;

use super::{
    Subject,
    colour::ColourMap,
    layout::{Geometry, Layout},
    panel::{Canvas, Look},
    projection,
    raster::UNCOVERED,
    scale::Scale,
    shapes,
};
use crate::{VerifyError, with_unit};

/// Errors span decades, and the largest would leave the rest black on a linear scale.
const ERROR_RANGE: f64 = 1e3;
const TRUTH: &str = "#1d2430";

struct Section<'a> {
    field: &'a Field,
    layout: &'a Layout<'a>,
    resolution: usize,
    /// What is drawn on, unless a run has a shape of its own.
    canvas: Canvas,
    /// The components that are drawn.
    shown: Vec<usize>,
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
    let first = &subjects[0];
    let index = first.find(field).expect("the fields are the first model's");
    let nrmse = &first.verification.point_nrmse[first.points(index)];
    let varies = |component| !first.is_constant(layout.pick(component, nrmse));
    let constant = (0..layout.components()).filter(|&component| !varies(component)).count();
    let shown = layout.shown(varies);
    if shown.is_empty() {
        return Ok(
            html! { h2 { "Field " (field.name) } p.note { "It is the same in every run." } },
        );
    }
    let section =
        Section { field, layout, resolution, canvas: Canvas::new(layout, resolution), shown };
    // The other fields' pictures show each run's coordinates.
    let with_runs = field.is_pooled(first.compared.study.fields());
    Ok(html! {
        h2 { "Field " (field.name) }
        @if constant > 0 {
            p.note { "Left out as the same in every run: " (constant) " of " (layout.components()) " components." }
        }
        @for subject in subjects.iter().filter(|_| with_runs) {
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

    /// A component of the field's `values`, with its missing points blank.
    fn pick<T: Copy + Into<f64>>(
        &self,
        subject: &Subject,
        component: usize,
        values: &[T],
    ) -> Vec<f64> {
        let mut values = Vec::from_iter(values.iter().map(|&value| value.into()));
        let missing = subject.compared.missing_in(subject.points(self.index(subject)));
        missing.take(values.len()).for_each(|point| values[point] = UNCOVERED);
        self.layout.pick(component, &values)
    }

    /// Canvases in a row's true and its predicted shape, where nodes move.
    fn own_canvases(
        &self,
        subject: &Subject,
        row: usize,
    ) -> Result<Option<[Canvas; 2]>, VerifyError> {
        let Geometry::Mesh { mesh, on_cells } = self.layout.geometry else { return Ok(None) };
        let canvas = |mesh| projection::canvas(&mesh, on_cells, self.resolution);
        Ok(shapes::of_run(mesh, subject, row)?.map(|meshes| meshes.map(canvas)))
    }

    /// Two of the compared rows, by their RMSE.
    fn median_and_worst(&self, subject: &Subject) -> [usize; 2] {
        let runs = &subject.verification.fields[self.index(subject)].runs;
        let mut rows: Vec<usize> = (0..runs.len()).collect();
        rows.sort_by(|&a, &b| runs[a][0].total_cmp(&runs[b][0]));
        [rows[(rows.len() - 1) / 2], rows[rows.len() - 1]]
    }

    fn run(&self, subject: &Subject, rank: &str, row: usize) -> Result<Markup, VerifyError> {
        let (compared, points, layout) =
            (&subject.compared, subject.points(self.index(subject)), self.layout);
        let truth = compared.study.values().read(row..row + 1, points.clone())?;
        let mut results = compared.room(points.len());
        compared.predict(row, points.start, &mut results)?;
        let rmse = subject.verification.fields[self.index(subject)].runs[row][0];
        let inputs = compared.study.inputs().row(row);
        let inputs = compared.study.input_names().iter().zip(&inputs).enumerate();
        let inputs = inputs.map(|(input, (name, &x))| {
            let category = compared.study.categories(input).get(x as usize).cloned();
            format!("{name}\u{a0}=\u{a0}{}", category.unwrap_or_else(|| format!("{:?}", x as f32)))
        });
        let own = self.own_canvases(subject, row)?;
        let canvases = own.as_ref().map_or([&self.canvas; 2], <[Canvas; 2]>::each_ref);
        Ok(html! {
            h3 {
                (subject.name) ": " (rank) " run "
                small {
                    "run " (compared.runs[row] + 1) ", RMSE " (with_unit(rmse, &self.field.name))
                    ", at " (Vec::from_iter(inputs).join(", "))
                }
            }
            div class=(canvases[0].row_class()) {
                @for &component in &self.shown {
                    @let truth = self.pick(subject, component, truth.as_slice());
                    @let predicted = self.pick(subject, component, &results.field);
                    @let std_dev = self.pick(subject, component, results.std_dev.as_deref().unwrap_or_default());
                    (self.panels(subject, canvases, &layout.label(component), [&truth, &predicted, &std_dev]))
                    @if results.std_dev.is_none() { p.note { "This model has no error bars." } }
                }
            }
        })
    }

    /// Truth and prediction share one scale; the error and its estimate share another.
    /// The prediction is drawn on the second of the `canvases`.
    fn panels(
        &self,
        subject: &Subject,
        canvases: [&Canvas; 2],
        label: &str,
        values: [&[f64]; 3],
    ) -> Markup {
        let [truth, predicted, std_dev] = values;
        let error = |(&y, p): (&f64, &f64)| if y == UNCOVERED { y } else { (p - y).abs() };
        let error: Vec<f64> = truth.iter().zip(predicted).map(error).collect();
        let scale = Scale::linear(truth.iter().chain(predicted).copied());
        let values = Look {
            scale,
            map: ColourMap::Values,
            colour: subject.colour,
            quantity: &self.field.name,
        };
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
                canvases[usize::from(behind.is_some())].draw(data, look, behind).figure(name, label)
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
        let maps = subjects
            .iter()
            .map(|subject| &subject.verification.point_nrmse[subject.points(self.index(subject))]);
        let scale = self.error_scale(&maps.clone().collect::<Vec<_>>());
        html! {
            h3 {
                "NRMSE of each point "
                small { "over all runs, on one scale; constant points are grey or left out" }
            }
            div class=(self.canvas.row_class()) {
                @for &component in &self.shown {
                    @for (subject, map) in subjects.iter().zip(maps.clone()) {
                        @let look = Look { scale, map: ColourMap::Errors, colour: subject.colour, quantity: "NRMSE" };
                        @let chart = self.canvas.draw(&self.pick(subject, component, map), look, None);
                        (chart.figure(subject.name, &self.layout.label(component)))
                    }
                }
            }
        }
    }
}

//! A field in pictures: the median and the worst run of each model, and the NRMSE maps.

use nirom_study::Field;
use rayon::prelude::*;

use super::{
    Subject,
    colour::ColourMap,
    html::{Escaped, Html},
    layout::Layout,
    panel::{Canvas, Look},
    scale::Scale,
};
use crate::VerifyError;

/// Errors span decades, and the largest would leave the rest black on a linear scale.
const ERROR_RANGE: f64 = 1e3;
const TRUTH: &str = "#1d2430";

struct Section<'a> {
    field: &'a Field,
    layout: &'a Layout<'a>,
    canvas: Canvas,
}

pub fn write(
    page: &mut Html,
    subjects: &[Subject],
    field: &Field,
    layout: &Layout,
    resolution: usize,
) -> Result<(), VerifyError> {
    // A single value has no picture; the charts over all runs show it.
    if field.points() == 1 {
        return Ok(());
    }
    let section = Section { field, layout, canvas: Canvas::new(layout, resolution) };
    writeln!(page, "<h2>Field {}</h2>", Escaped(&field.name));
    for subject in subjects {
        let runs = &subject.verification.fields[section.index(subject)].runs;
        let mut rows: Vec<usize> = (0..runs.len()).collect();
        rows.sort_by(|&a, &b| runs[a][0].total_cmp(&runs[b][0]));
        let (median, worst) = (rows[(rows.len() - 1) / 2], rows[rows.len() - 1]);
        if median != worst {
            section.write_run(page, subject, "median", median)?;
        }
        section.write_run(page, subject, "worst", worst)?;
    }
    section.write_maps(page, subjects);
    Ok(())
}

impl Section<'_> {
    fn index(&self, subject: &Subject) -> usize {
        subject.find(self.field).expect("every model was checked to have the field")
    }

    fn points(&self, subject: &Subject) -> std::ops::Range<usize> {
        let first = subject.summary.fields[self.index(subject)].first_point;
        first..first + self.field.points()
    }

    fn write_run(
        &self,
        page: &mut Html,
        subject: &Subject,
        rank: &str,
        row: usize,
    ) -> Result<(), VerifyError> {
        let (trial, points) = (&subject.trial, self.points(subject));
        let truth = trial.study.values().read(row..row + 1, points.clone())?;
        let mut predicted = vec![0.0; points.len()];
        let mut std_dev = vec![0.0; if trial.has_std_dev() { points.len() } else { 0 }];
        trial.predict(row, points.start, [&mut predicted, &mut std_dev], &mut trial.scratch())?;

        let (name, run) = (Escaped(subject.name), trial.runs[row] + 1);
        let rmse = subject.verification.fields[self.index(subject)].runs[row][0];
        write!(page, "<h3>{name}: {rank} run <small>run {run}, RMSE {rmse:.2e}, at ");
        let inputs: Vec<_> = (trial.study.input_names().iter().zip(&trial.study.inputs().row(row)))
            .map(|(name, &x)| format!("{}&nbsp;=&nbsp;{:?}", Escaped(name), x as f32))
            .collect();
        write!(
            page,
            "{}</small></h3><div class=\"{}\">",
            inputs.join(", "),
            self.canvas.row_class()
        );
        for component in self.layout.shown() {
            let pick = |values: &[f32]| self.layout.pick(component, values);
            let truth = self.layout.pick(component, truth.as_slice());
            let label = self.layout.label(component);
            self.write_component(
                page,
                subject,
                &label,
                [&truth, &pick(&predicted), &pick(&std_dev)],
            );
            if std_dev.is_empty() {
                write!(page, "<p class=\"note\">This model has no error bars.</p>");
            }
        }
        writeln!(page, "</div>");
        Ok(())
    }

    /// Truth and prediction share one scale; the error and its estimate share another.
    fn write_component(
        &self,
        page: &mut Html,
        subject: &Subject,
        label: &str,
        values: [&[f64]; 3],
    ) {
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
        let charts: Vec<_> = present
            .map(|&(name, data, look, behind)| (name, self.canvas.draw(data, look, behind)))
            .collect();
        charts.into_iter().for_each(|(name, chart)| chart.write(page, &format!("{name}{label}")));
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

    fn write_maps(&self, page: &mut Html, subjects: &[Subject]) {
        let maps =
            subjects.iter().map(|subject| &subject.verification.point_nrmse[self.points(subject)]);
        let scale = self.error_scale(&maps.clone().collect::<Vec<_>>());
        write!(
            page,
            "<h3>NRMSE of each point <small>over all runs, on one scale; constant points are grey \
             or left out</small></h3><div class=\"{}\">",
            self.canvas.row_class()
        );
        for component in self.layout.shown() {
            for (subject, map) in subjects.iter().zip(maps.clone()) {
                let look = Look { scale, map: ColourMap::Errors, colour: subject.colour };
                let caption = format!("{}{}", Escaped(subject.name), self.layout.label(component));
                self.canvas
                    .draw(&self.layout.pick(component, map), look, None)
                    .write(page, &caption);
            }
        }
        writeln!(page, "</div>");
    }
}

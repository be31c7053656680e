//! The verification report: one HTML file that works offline and runs no script.

mod budget;
mod chart;
mod colour;
mod diagnostics;
mod fields;
mod head;
mod layout;
mod panel;
mod projection;
mod raster;
mod scale;
mod shapes;

use std::ops::Range;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use nirom_runtime::Model;
use nirom_study::{Mesh, RunSource};

use self::layout::Layout;
use crate::{
    Predictor, Summary, TableRow, Verification, VerifyError,
    verify::{ComparedRuns, align},
};

/// Pictures take the first of these widths, in pixels, that keeps the page within `MOST_BYTES`.
const RESOLUTIONS: [usize; 7] = [600, 420, 300, 200, 130, 80, 40];
const MOST_BYTES: usize = 4_800_000;

/// How a report draws the fields.
#[derive(Clone, Debug, Default)]
pub struct ReportConfig {
    /// What the reference runs are called.
    pub title: String,
    /// A field's axes, slowest first, in place of those in the model.
    pub shape: Vec<usize>,
    /// The points or cells that the fields lie on.
    pub mesh: Option<Mesh>,
}

/// A model in a report.
#[derive(Clone, Copy, Debug)]
pub struct ReportEntry<'a> {
    /// What it is called.
    pub name: &'a str,
    /// The model.
    pub model: Model<'a>,
    /// Its errors on the report's study.
    pub verification: &'a Verification,
}

/// An entry, ready to be drawn.
struct Subject<'a> {
    name: &'a str,
    colour: &'static str,
    summary: Summary,
    verification: &'a Verification,
    compared: ComparedRuns<'a>,
}

impl<'a> Subject<'a> {
    fn model(&self) -> &Model<'a> {
        self.compared.predictor.model()
    }

    /// A dot of this model's colour.
    fn dot(&self) -> Markup {
        html! { i style={ "background:" (self.colour) } {} }
    }

    /// The points of its field at this position.
    fn points(&self, field: usize) -> Range<usize> {
        let first = self.summary.fields[field].first_point;
        first..first + self.compared.study.fields()[field].points()
    }

    /// Whether the reference runs show that all the points with these NRMSE are constant. One run cannot.
    fn is_constant(&self, nrmse: impl IntoIterator<Item = f64>) -> bool {
        self.verification.runs > 1 && nrmse.into_iter().all(f64::is_nan)
    }

    /// The position among this model's fields of one of the first model's.
    fn find(&self, wanted: &nirom_study::Field) -> Option<usize> {
        let fields = self.compared.study.fields();
        fields.iter().position(|field| {
            field.points() == wanted.points() && (fields.len() == 1 || field.name == wanted.name)
        })
    }
}

impl ReportConfig {
    /// The page for models that were verified on `study`.
    pub fn html(
        &self,
        entries: &[ReportEntry],
        study: &dyn RunSource,
    ) -> Result<String, VerifyError> {
        let mut subjects = Vec::new();
        for (entry, colour) in entries.iter().zip(colour::SERIES.into_iter().cycle()) {
            let ReportEntry { name, model, verification } = *entry;
            let runs = verification.compared.clone();
            let predictor = Predictor::new(model, verification.outside);
            let compared =
                ComparedRuns { study: align(&model, &study.take(&runs)?)?, runs, predictor };
            subjects.push(Subject {
                name,
                colour,
                summary: Summary::of(&model),
                verification,
                compared,
            });
        }
        let first = subjects.first().ok_or(VerifyError::Report("it needs a model".into()))?;
        let config = shapes::on_first_run(self, first)?;
        let mut layouts = Layout::all(&config, &first.compared.study, study.take(&[])?.fields())?;
        if let Some(axis) = shapes::axis(first)? {
            let curves = layouts.iter_mut().filter(|layout| layout.places == axis.1.len());
            curves.for_each(|layout| layout.axis = Some(axis.clone()));
        }
        let fields = first.compared.study.fields();
        if !subjects.iter().all(|subject| fields.iter().all(|field| subject.find(field).is_some()))
        {
            return Err(VerifyError::Report("the models do not predict the same fields".into()));
        }

        let head = head::head(&self.title, &subjects);
        let tail = html! {
            (diagnostics::charts(&subjects)?)
            (budget::tables(&subjects))
            (measures(&subjects))
            footer { "nirom " (env!("CARGO_PKG_VERSION")) }
        };
        let mut page = String::new();
        for resolution in RESOLUTIONS {
            page = self.page(html! {
                (head)
                @for (field, layout) in fields.iter().zip(&layouts) {
                    (fields::pictures(&subjects, field, layout, resolution)?)
                }
                (tail)
            });
            if page.len() <= MOST_BYTES {
                break;
            }
        }
        Ok(page)
    }

    fn page(&self, content: Markup) -> String {
        let policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(policy);
                    title { (self.title) ": nirom verification" }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body { main { (colour::gradients()) (content) } }
            }
        };
        page.into_string()
    }
}

fn measures(subjects: &[Subject]) -> Markup {
    let results: Vec<_> = subjects.iter().map(|subject| subject.verification).collect();
    html! {
        h2 { "All measures" }
        table {
            tr { td {} @for subject in subjects { th { (subject.name) } } }
            @for row in Verification::table(&results) {
                tr {
                    @match row {
                        TableRow::Field(name) => th colspan=(subjects.len() + 1) { "Field " (name) },
                        TableRow::Measure(name, values) => {
                            td { (name) }
                            @for value in values { td { (value) } }
                        }
                    }
                }
            }
        }
        p.note {
            "NRMSE is each point's RMSE over its range in the reference runs, averaged over the \
            points that vary. That of all fields leaves out the coordinates of nodes that move. \
            A run's peak is the field's highest value. Runs count from 1, and \
            points and their indices from 0."
        }
    }
}

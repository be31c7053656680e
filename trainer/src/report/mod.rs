//! The verification report: one HTML file that works offline and runs no script.

mod budget;
mod chart;
mod colour;
mod diagnostics;
mod fields;
mod html;
mod layout;
mod panel;
mod projection;
mod raster;
mod scale;

use nirom_runtime::Model;
use nirom_study::{Mesh, RunSource};

use self::{
    html::{Escaped, Html},
    layout::Layout,
};
use crate::{
    Summary, TableRow, Verification, VerifyError,
    verify::{Trial, align},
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
    trial: Trial<'a>,
}

impl Subject<'_> {
    /// The position among this model's fields of one of the first model's.
    fn find(&self, wanted: &nirom_study::Field) -> Option<usize> {
        let fields = self.trial.study.fields();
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
            let trial = Trial::new(align(&model, &study.take(&runs)?)?, runs, model);
            subjects.push(Subject {
                name,
                colour,
                summary: Summary::of(&model),
                verification,
                trial,
            });
        }
        let first = subjects.first().ok_or(VerifyError::Report("it needs a model".into()))?;
        let layouts = Layout::all(self, &first.trial.study, study.take(&[])?.fields())?;
        let fields = first.trial.study.fields();
        if !subjects.iter().all(|subject| fields.iter().all(|field| subject.find(field).is_some()))
        {
            return Err(VerifyError::Report("the models do not predict the same fields".into()));
        }

        let mut page = Html::default();
        self.write_head(&mut page, &subjects);
        let mut tail = Html::default();
        diagnostics::write(&mut tail, &subjects)?;
        budget::write(&mut tail, &subjects);
        write_table(&mut tail, &subjects);
        write!(tail, "<footer>nirom {}</footer></main></body></html>", env!("CARGO_PKG_VERSION"));

        let mut pictures = Html::default();
        for resolution in RESOLUTIONS {
            pictures.0.clear();
            for (field, layout) in fields.iter().zip(&layouts) {
                fields::write(&mut pictures, &subjects, field, layout, resolution)?;
            }
            if page.0.len() + pictures.0.len() + tail.0.len() <= MOST_BYTES {
                break;
            }
        }
        Ok(page.0 + &pictures.0 + &tail.0)
    }

    fn write_head(&self, page: &mut Html, subjects: &[Subject]) {
        let (title, style) = (Escaped(&self.title), include_str!("style.css"));
        let (runs, points) = (subjects[0].verification.runs, subjects[0].summary.points);
        write!(
            page,
            "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
             <meta http-equiv=\"Content-Security-Policy\" \
             content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\
             <title>{title}: nirom verification</title><style>{style}</style></head><body><main>\n\
             <h1>Verification on {title}</h1><p class=\"note\">{runs} reference runs of {points} \
             points, predicted from each blob by the runtime that a device uses.</p>\n"
        );
        colour::write_gradients(page);
        for Subject { name, verification, .. } in subjects {
            for warning in verification.warnings() {
                write!(page, "<p class=\"warning\"><b>{}</b>: {warning}.</p>", Escaped(name));
            }
        }
        write!(page, "<div class=\"cards\">");
        subjects.iter().for_each(|subject| write_card(page, subject));
        writeln!(page, "</div>");
    }
}

fn write_card(page: &mut Html, Subject { name, colour, summary, verification, .. }: &Subject) {
    let family = Escaped(if summary.family == *name { "" } else { &summary.family });
    let (name, runs) = (Escaped(name), summary.runs);
    let expected = summary.expected_nrmse;
    write!(
        page,
        "<div class=\"card\" style=\"border-top-color:{colour}\"><h3>{name} \
         <small>{family} from {runs} runs, expected NRMSE {expected:.1e}</small></h3><dl>"
    );
    let figures = [
        ("NRMSE", Some(verification.nrmse_text())),
        ("within 1.96 std dev", verification.errors.coverage_text()),
        ("flash", Some(budget::size(summary.blob_bytes))),
        ("a field, on this host", Some(verification.time_text())),
    ];
    for (label, value) in figures {
        if let Some(value) = value {
            write!(page, "<div><dt>{label}</dt><dd>{value}</dd></div>");
        }
    }
    write!(page, "</dl></div>");
}

fn write_table(page: &mut Html, subjects: &[Subject]) {
    write!(page, "<h2>All measures</h2><table><tr><td></td>");
    subjects.iter().for_each(|subject| write!(page, "<th>{}</th>", Escaped(subject.name)));
    let results: Vec<_> = subjects.iter().map(|subject| subject.verification).collect();
    for row in Verification::table(&results) {
        write!(page, "</tr>\n<tr>");
        match row {
            TableRow::Field(name) => {
                write!(
                    page,
                    "<th colspan=\"{}\">Field {}</th>",
                    subjects.len() + 1,
                    Escaped(&name)
                );
            }
            TableRow::Measure(name, values) => {
                write!(page, "<td>{name}</td>");
                values.iter().for_each(|value| write!(page, "<td>{value}</td>"));
            }
        }
    }
    writeln!(
        page,
        "</tr></table><p class=\"note\">NRMSE is each point's RMSE over its range in the reference \
         runs, averaged over the points that vary. Runs count from 1 and points from 0.</p>"
    );
}

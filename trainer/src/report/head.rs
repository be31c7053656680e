//! The top of the page: what each model is, where it is valid, and its errors beside its claims.

use maud::{Markup, html};
use nirom_runtime::{Claim, Model};
use nirom_study::split_unit;

use super::{Subject, budget};
use crate::{FieldErrors, with_unit};

pub fn head(title: &str, subjects: &[Subject]) -> Markup {
    let (runs, points) = (subjects[0].verification.runs, subjects[0].summary.points);
    html! {
        h1 { "Verification on " (title) }
        p.note {
            (runs) " reference runs of " (points) " points, predicted from each blob by the runtime \
            that a device uses."
        }
        @for subject in subjects {
            @for warning in subject.verification.warnings() {
                p.warning { b { (subject.name) } ": " (warning) "." }
            }
        }
        .cards { @for subject in subjects { (card(subject)) } }
        (fields(subjects))
    }
}

fn card(subject: &Subject) -> Markup {
    let Subject { name, colour, summary, verification, .. } = subject;
    let family = if summary.family == *name { "" } else { &summary.family };
    let figures = [
        ("NRMSE", Some(verification.nrmse_text())),
        ("within 1.96 std dev", verification.errors.coverage_text()),
        ("flash", Some(budget::size(summary.blob_bytes))),
        ("a field, on this host", Some(verification.time_text())),
    ];
    html! {
        .card style={ "border-top-color:" (colour) } {
            h3 {
                (name) " "
                small {
                    (family) " from " (summary.runs) " runs, expected NRMSE "
                    (format!("{:.1e}", summary.expected_nrmse)) ", checksum "
                    (format!("{:08x}", subject.model().blob().checksum))
                }
            }
            dl {
                @for (label, value) in figures {
                    @if let Some(value) = value { div { dt { (label) } dd { (value) } } }
                }
            }
            (valid_inputs(subject.model()))
        }
    }
}

fn valid_inputs(model: &Model) -> Markup {
    let names = Vec::from_iter(model.inputs().map(|input| split_unit(input.name)));
    let restricted = model.support().map(|support| match support.warps().len() {
        count if count == names.len() => "them".into(),
        _ => Vec::from_iter(support.inputs().map(|input| names[input].0)).join(", "),
    });
    html! {
        p.note.inputs {
            b { "Valid inputs" } " "
            @for (input, ((name, unit), [low, high])) in names.iter().zip(model.ranges()).enumerate() {
                @let categories = Vec::from_iter(model.categories(input));
                span {
                    b { (name) } " "
                    @if categories.is_empty() { (format!("{low:?} to {high:?}")) }
                    @else { (categories.join(" | ")) }
                    @if let Some(unit) = unit { " " (unit) }
                } " "
            }
            @if let Some(restricted) = restricted {
                br;
                "They are restricted further: the model accepts only those combinations of "
                (restricted) " that lie near its training runs."
            }
        }
    }
}

/// A row for each field of each model.
fn fields(subjects: &[Subject]) -> Markup {
    let has_claims = subjects.iter().any(|subject| subject.model().claims().next().is_some());
    html! {
        table.fields {
            tr {
                th { "Field" } th { "NRMSE" } th { "Largest error" }
                th { "Error of a run's peak" }
                @if has_claims { th { "Training runs predicted worst" } }
            }
            @for subject in subjects {
                @let mut claims = subject.model().claims();
                @for field in &subject.verification.fields {
                    @let claim = claims.next();
                    tr {
                        td {
                            b { (field.name) }
                            @if subjects.len() > 1 { small { (subject.dot()) (subject.name) } }
                        }
                        (errors(field, claim))
                        @if has_claims { td { @if let Some(claim) = claim { (worst_runs(field, claim)) } } }
                    }
                }
            }
        }
    }
}

fn errors(field: &FieldErrors, claim: Option<Claim>) -> Markup {
    let (largest, peak) = (field.errors.largest_error, field.peak_error);
    let in_unit = |value: f64| with_unit(value, &field.name);
    html! {
        td {
            (with_unit(field.errors.nrmse, ""))
            @if let Some(claim) = claim {
                small { "expected " (with_unit(claim.expected_nrmse.into(), "")) }
            }
        }
        td {
            (in_unit(largest.error)) " at " (field.point_name(largest.point_index))
            " in run " (largest.run_index + 1)
            @if let Some(claim) = claim {
                small { "expected up to " (in_unit(claim.largest_error.into())) }
            }
        }
        td {
            "up to " (in_unit(peak.largest)) " in run " (peak.run_index + 1)
            small { "RMS " (in_unit(peak.rmse)) }
        }
    }
}

fn worst_runs(field: &FieldErrors, claim: Claim) -> Markup {
    html! {
        @for worst in claim.worst_runs.iter() {
            div {
                "run " (worst.run)
                @if !worst.file.is_empty() { " (" (worst.file) ")" }
                ": " (with_unit(worst.largest_error.into(), &field.name))
            }
        }
    }
}

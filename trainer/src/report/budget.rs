//! What each model takes of a device's flash and RAM.

use maud::{Markup, html};

use super::Subject;

/// Bytes in the unit that suits them; K is 1024, as in `--flash`.
pub fn size(bytes: usize) -> String {
    match bytes {
        ..1024 => format!("{bytes} B"),
        1024..0x10_0000 => format!("{:.1} KB", bytes as f64 / 1024.0),
        _ => format!("{:.2} MB", bytes as f64 / 1024.0 / 1024.0),
    }
}

fn parts(Subject { summary, .. }: &Subject) -> [(&'static str, Vec<(&'static str, usize)>); 2] {
    let flash = summary.stages.iter().map(|stage| (stage.name, stage.bytes)).collect();
    let field = size_of::<f32>() * summary.points;
    [
        ("flash", flash),
        ("RAM", vec![("scratch", summary.scratch_bytes), ("one whole field", field)]),
    ]
}

pub fn tables(subjects: &[Subject]) -> Markup {
    let all = subjects.iter().flat_map(parts).flat_map(|(_, parts)| parts);
    let largest = all.map(|(_, bytes)| bytes).max().unwrap_or(1);
    html! {
        h2 { "Flash and RAM" }
        .row.wide { @for subject in subjects { (table(subject, largest)) } }
        p.note {
            "The runtime's code and stack come on top. A device that reads chosen points or chunks \
            needs no room for a whole field."
        }
    }
}

/// A bar of `largest` bytes is full.
fn table(subject: &Subject, largest: usize) -> Markup {
    let bar = |bytes: usize| {
        format!("width:{:.1}%;background:{}", 100.0 * bytes as f64 / largest as f64, subject.colour)
    };
    html! {
        figure {
            table.budget {
                @for (memory, parts) in parts(subject) {
                    @let total = size(parts.iter().map(|part| part.1).sum());
                    tr { th colspan="3" { (subject.name) ": " (total) " of " (memory) } }
                    @for (part, bytes) in parts {
                        tr { td { (part) } td { (size(bytes)) } td { div style=(bar(bytes)) {} } }
                    }
                }
            }
            p.note { (subject.summary.multiply_adds) " multiply-adds for one field." }
        }
    }
}

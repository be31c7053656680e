//! What each model takes of a device's flash and RAM.

use super::{
    Subject,
    html::{Escaped, Html},
};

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

pub fn write(page: &mut Html, subjects: &[Subject]) {
    let all = subjects.iter().flat_map(parts).flat_map(|(_, parts)| parts);
    let largest = all.map(|(_, bytes)| bytes).max().unwrap_or(1);
    write!(page, "<h2>Flash and RAM</h2><div class=\"row wide\">");
    for subject in subjects {
        write!(page, "<figure><table class=\"budget\">");
        for (memory, parts) in parts(subject) {
            let (name, total) =
                (Escaped(subject.name), size(parts.iter().map(|part| part.1).sum()));
            write!(page, "<tr><th colspan=\"3\">{name}: {total} of {memory}</th></tr>");
            for (part, bytes) in parts {
                let (share, colour) = (100.0 * bytes as f64 / largest as f64, subject.colour);
                let bar = format!("<div style=\"width:{share:.1}%;background:{colour}\"></div>");
                write!(page, "<tr><td>{part}</td><td>{}</td><td>{bar}</td></tr>", size(bytes));
            }
        }
        let work = subject.summary.multiply_adds;
        write!(page, "</table><p class=\"note\">{work} multiply-adds for one field.</p></figure>");
    }
    writeln!(
        page,
        "</div><p class=\"note\">The runtime's code and stack come on top. A device that reads \
         chosen points or chunks needs no room for a whole field.</p>"
    );
}

//! `verify --report` and `demo`.

use nirom::graph::{Claim, WorstRun};

use super::*;

/// A folder with the model `m` of a field on a 6 × 8 grid, and that grid as a mesh.
fn folder_with_grid(input: &str) -> Folder {
    let folder = Folder::new();
    let runs = (0..10).map(|run| 1.0 + f64::from(run) / 9.0);
    let place = |point: i32| [f64::from(point % 8), f64::from(point / 8)];
    let field =
        |a: f64| (0..48).map(|p| (place(p)[0] / a).sin() + a * place(p)[1]).collect::<Vec<_>>();
    folder.save(
        "x.csv",
        format!("{input}\n") + &runs.clone().map(|a| csv_row(&[a])).collect::<String>(),
    );
    folder.save("y.csv", runs.map(|a| csv_row(&field(a))).collect::<String>());
    folder.save("xy.csv", (0..48).map(|point| csv_row(&place(point))).collect::<String>());
    folder.save("half.csv", (0..24).map(|point| csv_row(&place(point))).collect::<String>());
    folder.save("cells.csv", "0,7,47\n0,47,40\n");
    folder.run("train --model pod-gp --inputs x.csv --fields y.csv -o m");
    folder
}

const VERIFY: &str = "verify m --inputs x.csv --fields y.csv --report r.html";

fn report(folder: &Folder, options: &str) -> String {
    folder.run(format!("{VERIFY} {options}").trim_end());
    String::from_utf8(folder.read("r.html")).unwrap()
}

#[test]
fn fields_are_drawn_on_what_they_lie_on() {
    let folder = folder_with_grid("a");
    // Four pictures for each of two runs, and the NRMSE map.
    for (options, pictures) in [
        ("", 0),
        ("--shape 6x8", 9),
        ("--shape 2x24", 0),
        ("--coords xy.csv", 9),
        ("--coords xy.csv --triangles cells.csv", 9),
        ("--coords half.csv", 18),
    ] {
        let page = report(&folder, options);
        assert_eq!(page.matches("data:image/png").count(), pictures, "{options}");
        for part in ["median run", "worst run", "Standard deviation", "Calibration", "POD spectrum"]
        {
            assert!(page.contains(part), "{options}: {part}");
        }
        assert!(!page.contains("://"), "{options}");
    }
    folder.assert_refused(&format!("{VERIFY} --shape 5x5"), &["[5, 5]", "48 values"]);
    folder.assert_refused(&format!("{VERIFY} --coords x.csv"), &["10 points", "48 values"]);
}

#[test]
fn names_stay_text() {
    let page = report(&folder_with_grid("<script>x&y</script>"), "");
    assert!(page.contains("&lt;script&gt;x&amp;y&lt;/script&gt;") && !page.contains("<script"));
}

#[test]
fn the_head_gives_errors_in_units_beside_the_models_claims() {
    let folder = folder_with_study();
    folder.run("train --model pod-gp --inputs x.csv --fields heat.csv -o m");
    let mut graph = predict::on_a_line(&folder.read("m"));
    graph.description.fields[0].name = "<b>Q [W]".into();
    graph.description.inputs[0].name = "speed (m/s)".into();
    let worst_runs = vec![WorstRun { run: 17, file: "<i>17.vtu".into(), largest_error: 0.25 }];
    graph.sections.claims = vec![Claim { expected_nrmse: 0.0123, largest_error: 0.5, worst_runs }];
    let [low, high] = graph.description.inputs[0].valid;
    let blob = graph.encode().unwrap();
    folder.save("m", blob.bytes());
    folder.run("verify m --inputs x.csv --fields heat.csv --extrapolate --report r.html");
    let page = String::from_utf8(folder.read("r.html")).unwrap();
    let head = page.split("<h2>").next().unwrap();
    for part in [
        &format!("checksum {:08x}", u32::from_le_bytes(*blob.bytes().last_chunk().unwrap())),
        &format!("<b>speed</b> {low:?} to {high:?} m/s"),
        "restricted",
        " W at &lt;b&gt;Q[",
        "a run's peak",
        "expected 1.23e-2",
        "expected up to 5.00e-1 W",
        "run 17 (&lt;i&gt;17.vtu): 2.50e-1 W",
    ] {
        assert!(head.contains(part), "{part}");
    }
    assert!(!page.contains("<b>Q"));
}

#[test]
fn the_demo_leaves_files_on_which_its_suggestions_work() {
    let folder = Folder::new();
    let printed = folder.run("demo --out .");
    for family in ["pod-gp", "ae-nn"] {
        let line = printed.lines().find(|line| line.starts_with(family)).unwrap();
        let nrmse: f64 = line.split_whitespace().nth(1).unwrap().parse().unwrap();
        assert!(nrmse < 5e-3, "{line}");
        assert!(String::from_utf8(folder.read("spill-report.html")).unwrap().contains(family));
    }
    let commands: Vec<_> =
        printed.lines().filter_map(|line| line.strip_prefix("  nirom ")).collect();
    assert_eq!(commands.len(), 5);
    commands.into_iter().for_each(|command| assert!(!folder.run(command).is_empty()));
}

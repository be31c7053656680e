//! Runs whose nodes move, and points that no run has.

use nirom::study::Mesh;
use serde_json::Value;

use super::*;

/// The nodes of a 5 × 4 grid that is `length` long.
fn nodes(length: f64) -> impl Iterator<Item = [f64; 2]> {
    (0..20).map(move |node| [length * f64::from(node % 5) / 4.0, f64::from(node / 5)])
}

/// Saves a file for each length, with T and with U, whose second component is 0. T lacks node 7.
fn save_runs(folder: &Folder, name: &str, lengths: &[f64]) -> String {
    let rows =
        lengths.iter().enumerate().map(|(run, length)| format!("{name}{run}.vtk,{length}\n"));
    folder.save(&format!("{name}.csv"), "file,length\n".to_owned() + &rows.collect::<String>());
    for (run, &length) in lengths.iter().enumerate() {
        let each = |spell: &dyn Fn(usize, [f64; 2]) -> String| {
            nodes(length).enumerate().map(|(node, at)| spell(node, at) + "\n").collect::<String>()
        };
        let heat = |node, [x, y]: [f64; 2]| {
            if node == 7 { f64::NAN } else { (3.0 * length + x + y).sin() }
        };
        let text = format!(
            "# vtk DataFile Version 3.0\nrun\nASCII\nDATASET STRUCTURED_GRID\nDIMENSIONS 5 4 1\n\
             POINTS 20 double\n{}POINT_DATA 20\nSCALARS T double\nLOOKUP_TABLE default\n{}VECTORS U double\n{}",
            each(&|_, [x, y]| format!("{x} {y} 0")),
            each(&|node, at| heat(node, at).to_string()),
            each(&|_, [x, y]| format!("{} 0 {}", (length + x).sqrt(), (length + y).ln())),
        );
        folder.save(&format!("{name}{run}.vtk"), text);
    }
    format!("{name}.csv")
}

#[test]
fn each_run_keeps_its_shape_and_its_missing_points() {
    let folder = Folder::new();
    let lengths = Vec::from_iter((0..9).map(|run| 2.0 + f64::from(run) / 8.0));
    let (study, test) =
        (save_runs(&folder, "a", &lengths), save_runs(&folder, "b", &[2.1, 2.55, 2.9]));
    let json = |command: String| serde_json::from_str::<Value>(&folder.run(&command)).unwrap();
    let trained = json(format!("train --model pod-gp {study} --pick T,U -o m --json"));
    assert_eq!(trained["fields"][2]["name"], "coordinates");
    assert!(folder.run("inspect m").contains("T: 20 values, from point 0; 1 are missing"));

    // 19 points of T vary, and 40 of U.
    let pooled = |fields: &Value, key: &str| {
        (19.0 * fields[0][key].as_f64().unwrap() + 40.0 * fields[1][key].as_f64().unwrap()) / 59.0
    };
    let expected = pooled(&trained["fields"], "expected_nrmse");
    assert!((trained["expected_nrmse"].as_f64().unwrap() / expected - 1.0).abs() < 1e-5);
    let verified = json(format!("verify m {test} --json --report r.html --mesh a0.vtk"));
    let verified = verified.get(0).unwrap_or(&verified);
    assert!(
        (verified["nrmse"].as_f64().unwrap() / pooled(&verified["fields"], "nrmse") - 1.0).abs()
            < 1e-9
    );
    assert!(verified["fields"][2]["nrmse"].as_f64().unwrap() < 1e-3);

    // Nine pictures each of T and of two components of U, and the map of x.
    let page = String::from_utf8(folder.read("r.html")).unwrap();
    assert_eq!(page.matches("data:image/png").count(), 9 + 2 * 9 + 1);
    assert!(page.contains("1 of 3 components") && !page.contains("component 2 of 3"));

    folder.run("predict m --at length=2.8 -o f.vtu --std-dev s.vtu --mesh a0.vtk");
    for file in ["f.vtu", "s.vtu"] {
        let mesh = Mesh::open(folder.path(file)).unwrap();
        for (point, [x, y]) in mesh.points().iter().zip(nodes(2.8)) {
            assert!((point[0] - x).abs() < 1e-3 && point[1] == y, "{file}: {point:?}");
        }
    }
    let printed = folder.run("predict m --at length=2.8 --std-dev s.csv");
    for table in [printed, String::from_utf8(folder.read("s.csv")).unwrap()] {
        let cells = table.lines().nth(1).unwrap().split(',').enumerate();
        assert!(
            cells.filter(|(_, cell)| *cell == "NaN").map(|(point, _)| point).eq([7]),
            "{table}"
        );
    }
}

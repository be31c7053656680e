//! A column of text as an input, from the plan to the report.

use super::*;

fn heat(load: f64, metal: &str) -> f64 {
    let factor = match metal.trim_matches('"') {
        "steel" => 1.0,
        "<b>copper" => 3.0,
        "'304L" => 1.5,
        other => panic!("{other}"),
    };
    factor * load + load.sqrt()
}

/// Plans runs as `NAME.csv`, and simulates them as `NAME-y.csv`. Returns the plan's rows.
fn run_plan(folder: &Folder, name: &str, options: &str) -> Vec<(f64, String)> {
    let plan =
        folder.run(&format!("sample --bounds load=1:2,metal=steel|<b>copper|304L {options}"));
    folder.save(&format!("{name}.csv"), &plan);
    let rows = rows_of(&plan);
    let field = |(load, metal): &(f64, String)| csv_row(&[heat(*load, metal), load * load]);
    folder.save(&format!("{name}-y.csv"), rows.iter().map(field).collect::<String>());
    rows
}

fn rows_of(plan: &str) -> Vec<(f64, String)> {
    let cells = plan.lines().skip(1).map(|line| line.split_once(',').unwrap());
    cells.map(|(load, metal)| (load.parse().unwrap(), metal.into())).collect()
}

fn first_value(printed: &str, row: usize) -> f64 {
    printed.lines().nth(1 + row).unwrap().split(',').next().unwrap().parse().unwrap()
}

#[test]
fn categories_go_by_their_names_in_every_command() {
    let folder = Folder::new();
    let rows = run_plan(&folder, "x", "-n 24");
    for metal in ["steel", "<b>copper", "'304L"] {
        assert_eq!(rows.iter().filter(|row| row.1 == metal).count(), 8);
    }
    const STUDY: &str = "--inputs x.csv --fields x-y.csv";
    folder.run(&format!("train --model pod-gp {STUDY} -o m"));
    assert!(folder.run("inspect m").contains("metal: one of 304L (0), <b>copper (1), steel (2)"));

    for at in ["metal=Steel,load=1.5", "1.5,steel"] {
        let printed = folder.run(&format!("predict m --at {at}"));
        assert!((first_value(&printed, 0) - heat(1.5, "steel")).abs() < 5e-3, "{printed}");
    }
    let printed = folder.run("predict m --inputs x.csv");
    for (row, (load, metal)) in rows.iter().enumerate() {
        assert!((first_value(&printed, row) - heat(*load, metal)).abs() < 5e-3, "{printed}");
    }
    for at in ["load=1.5,metal=tin", "load=1.5,metal=1 --clamp", "load=1.5,metal=0.5 --extrapolate"]
    {
        folder.assert_refused(
            &format!("predict m --at {at}"),
            &["not one of 304L, <b>copper, steel"],
        );
    }

    run_plan(&folder, "test", "-n 12 --seed 1");
    folder.run("verify m --inputs test.csv --fields test-y.csv --max-nrmse 0.01 --report r.html");
    let page = String::from_utf8(folder.read("r.html")).unwrap();
    assert!(page.contains("304L | &lt;b&gt;copper | steel") && !page.contains("<b>copper"));
    folder.save("tin.csv", "load,metal\n1.5,steel\n1.6,tin\n");
    folder.save("two.csv", "1.5,2.5\n2.5,3.5\n");
    folder.assert_refused("verify m --inputs tin.csv --fields two.csv", &["run 2, metal is tin"]);

    let next = rows_of(&folder.run(&format!("suggest {STUDY} -n 6 --bounds metal=steel|304L")));
    assert!(
        next.len() == 6 && next.iter().all(|row| row.1 == "steel" || row.1 == "'304L"),
        "{next:?}"
    );
    for (bounds, problem) in
        [("metal=0:1", "FIRST|SECOND"), ("metal=steel|tin", "no run has metal = tin")]
    {
        folder.assert_refused(&format!("suggest {STUDY} -n 2 --bounds {bounds}"), &[problem]);
    }
    folder.assert_refused("sample --bounds metal=a|b -n 4 -o x.npy", &["write .csv or .tsv"]);
    folder.assert_refused("sample --bounds metal=a|b|c -n 2", &["3 categories"]);
}

#[test]
fn a_categorys_name_may_hold_commas_and_equals_signs() {
    let folder = Folder::new();
    let row = |run: usize| format!("{},{}\n", ["\"oil, k=2\"", "oil"][run % 2], 0.3 * run as f64);
    folder.save("x.csv", "fluid,load\n".to_owned() + &(0..12).map(row).collect::<String>());
    let field = |run: usize| csv_row(&[[10.0, 20.0][run % 2] + 0.3 * run as f64]);
    folder.save("y.csv", (0..12).map(field).collect::<String>());
    folder.run("train --model pod-gp --inputs x.csv --fields y.csv -o m");
    for (at, expected) in [("fluid=oil,k=2,load=1", 11.0), ("fluid=oil,load=1", 21.0)] {
        let printed = folder.run(&format!("predict m --at {at}"));
        assert!((first_value(&printed, 0) - expected).abs() < 0.05, "{printed}");
    }
}

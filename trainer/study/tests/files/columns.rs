//! Which columns of a table are inputs, which are fields, and what they are called.

use std::io::Write;

use nirom_study::{Expected, Field};

use super::*;

const FIELDS: &str = "1.5\n2.5\n3.5\n4.5\n5.5\n";

/// A table whose first column is `first`, beside the input `a`.
fn beside_an_input(heading: &str, first: [i32; 5]) -> String {
    let rows =
        first.iter().zip([0.3, 0.1, 0.7, 0.2, 0.9]).map(|(first, a)| format!("{first},{a}\n"));
    format!("{heading},a\n{}", rows.collect::<String>())
}

fn field_names(study: &Study) -> Vec<&str> {
    study.fields().iter().map(|field| &*field.name).collect()
}

#[test]
fn a_column_that_counts_the_rows_is_no_input_unless_it_is_picked_or_alone() {
    let folder = Folder::new();
    for (heading, first) in [("Design Id", [1, 2, 3, 4, 5]), ("Versuch", [41, 42, 43, 44, 45])] {
        let files = folder.study(beside_an_input(heading, first), FIELDS);
        assert_eq!(open(&files).input_names(), ["a"]);
        assert_mentions(notices(&files), &["not taken as inputs", heading]);
        let picked = StudyFiles { inputs: folder.path(&format!("x.csv:{heading},a")), ..files };
        assert_eq!(open(&picked).input_names(), [heading, "a"]);
    }
    for first in [[3, 1, 2, 5, 4], [1, 2, 4, 5, 6]] {
        assert_refused(&folder.study(beside_an_input("Lauf", first), FIELDS), &["(Lauf) may be"]);
    }
    let inputs = |text: String| open(&folder.study(text, FIELDS)).input_names().to_vec();
    assert_eq!(inputs(beside_an_input("fins", [2, 8, 4, 8, 6])), ["fins", "a"]);
    assert_eq!(inputs("a,n\n0.3,1.0\n0.1,2.0\n0.7,3.0\n0.2,4.0\n0.9,5.0\n".into()), ["a"]);
    assert_eq!(inputs("fins\n1\n2\n3\n4\n5\n".into()), ["fins"]);
}

#[test]
fn a_counter_pairs_the_runs_and_names_their_files() {
    let folder = Folder::new();
    let inputs = beside_an_input("Versuch", [41, 42, 43, 44, 45]);
    let study = open(&folder.study(&inputs, "Versuch,p\n45,5.5\n41,1.5\n42,2.5\n44,4.5\n43,3.5\n"));
    assert_eq!(values(&study).as_slice(), [1.5, 2.5, 3.5, 4.5, 5.5]);
    (41..46).for_each(|run| drop(folder.save(&format!("r{run}.txt"), format!("{run}.5\n"))));
    let study = open(&StudyFiles::pair(folder.path("x.csv"), folder.path("r{run}.txt")));
    assert_eq!(values(&study).as_slice(), [41.5, 42.5, 43.5, 44.5, 45.5]);
}

#[test]
fn a_field_is_never_an_input() {
    let folder = Folder::new();
    let rows = (1..6).map(|run| format!("{run} NO_ID 0.{run} 0.{} 1.{run} 2.{run}\n", run * run));
    let text = format!("%eval_id interface x1 x2 f1 f2\n{}", rows.collect::<String>());
    folder.save("all.dat", &text);
    folder.save("copy.dat", &text);
    let files =
        |inputs: &str, fields: &str| StudyFiles::pair(folder.path(inputs), folder.path(fields));
    let candidates = "result: column 3 (x1), column 4 (x2), column 5 (f1); choose";
    assert_refused(&files("all.dat", "all.dat:f2"), &[candidates]);
    assert_refused(&files("all.dat:x1,f1", "all.dat:f1"), &["(f1) is picked both"]);
    assert_refused(&files("all.dat", "copy.dat:f1"), &["f1 is an input too"]);
    assert_eq!(open(&files("all.dat", "all.dat:x2,f1,f2")).input_names(), ["x1"]);
    assert_eq!(values(&open(&files("all.dat:x1,x2", "all.dat"))).row(0).sum(), 1.1 + 2.1);
    assert_refused(&StudyFiles::pair(fixture("study.npz"), fixture("study.npz:x")), &["both"]);
}

#[test]
fn every_listed_name_can_be_picked() {
    let folder = Folder::new();
    for (header, delimiter, name) in [
        ("% Table,1\n% Time (s),\"T (degC), chip\",\"T (degC), sink\"", ",", "T (degC), chip"),
        ("% Unit: m\n% x    Q (W/m^3) @ t=0 T (K) @ t=0", "   ", "Q (W/m^3) @ t=0"),
        ("% x  u (m) @ t=0, p=2 u (m) @ t=1, p=2", " ", "u (m) @ t=0, p=2"),
        ("% x  u @ 1: f=2 u @ 2: f=3", " ", "u @ 1: f=2"),
        (
            "\"file\"\n\"Step\" \"lift etc..\"\n(\"Step\" \"lift force\" \"drag\")",
            " ",
            "lift force",
        ),
        ("columns = \"X\", \"dX\", \"dY\"\nPart I=3, J=2", " ", "dX"),
        ("# Time 0 1", " ", "0"),
    ] {
        let rows = "0.5 7.5 1.5\n0.6 8.5 2.5\n".replace(' ', delimiter);
        let run = folder.save("run.txt", format!("{header}\n{rows}"));
        assert_refused(&folder.one_run(&run, &[]), &[name, "--pick"]);
        let study = open(&folder.one_run(&run, &Vec::from_iter(name.split(','))));
        assert_eq!((field_names(&study), values(&study).as_slice()), (vec![name], &[7.5, 8.5][..]));
    }
    folder.save("all.csv", "\"a, in\",b,\"p, out\"\n1.5,2,3\n2.5,3,4\n");
    let study =
        open(&StudyFiles::pair(folder.path("all.csv:a, in,b"), folder.path("all.csv:p, out")));
    assert_eq!((&*study.input_names()[0], field_names(&study)), ("a, in", vec!["p, out"]));
}

#[test]
fn columns_under_a_header_that_is_not_understood_are_not_merged() {
    let folder = Folder::new();
    let rows = "0.5 7.5 1.5\n0.6 8.5 2.5\n";
    let run = folder.save("run.txt", format!("# x wall heat flux inner temperature\n{rows}"));
    assert_refused(&folder.one_run(&run, &[]), &["numbers 1 to 3", "--pick '*'"]);
    assert_eq!(open(&folder.one_run(&run, &["*"])).fields()[0].shape, [2, 3]);
    assert_eq!(values(&open(&folder.one_run(&run, &["2"]))).as_slice(), [7.5, 8.5]);
    let grid = folder.save("grid.txt", format!("# T\n{rows}"));
    assert_eq!(open(&folder.one_run(&grid, &[])).fields()[0].shape, [2, 3]);
}

#[test]
fn a_row_of_results_with_its_columns_in_another_order_is_refused() {
    let (folder, runs) =
        (Folder::new(), ["lift,drag\n1.5,2\n", "drag,lift\n4,3.5\n"].map(String::from));
    let files = grids::study_of(&folder, &runs, "lift,drag");
    assert_eq!(values(&open(&files)).as_slice(), [1.5, 3.5, 2.0, 4.0]);
    assert_refused(&StudyFiles { picks: Vec::new(), ..files }, &["r1.txt", "another order"]);
}

#[test]
fn text_is_shown_and_never_called_nan() {
    let folder = Folder::new();
    let complex = folder.save("a.txt", "% x  E\n0.5  0.7+0.3i\n0.6  0.2-0.1i\n");
    let zones = folder.save("b.txt", "x u\n0.5 1.5\n0.6 2.5\nPART b\n0.7 3.5\n");
    for (files, cell) in [
        (folder.one_run(&complex, &["E"]), "\"0.7+0.3i\""),
        (
            StudyFiles {
                picks: vec!["u".into()],
                ..StudyFiles::new(folder.save("z.csv", format!("a,f\n1.5,{}\n", zones.display())))
            },
            "row 3 (line 4), column 2 (u) is \"b\"",
        ),
        (folder.study("d,e\n0.4mm,3.5\n0.6mm,3.7\n", "1\n2\n"), "\"0.4mm\""),
    ] {
        for drop_failed in [false, true] {
            let message = StudyFiles { drop_failed, ..files.clone() }
                .open(&mut Vec::new())
                .err()
                .unwrap()
                .to_string();
            assert_mentions(&message, &[cell]);
            assert!(!message.contains("NaN") && !message.contains("--drop-failed"), "{message}");
        }
    }
    let later = folder.study("a\n1.5\n2.5\n3.5\n", "p,q\n1.5,2\n3,4\n5,6.o\n");
    assert_refused(&later, &["run 3 (line 4), column 2 (q) is \"6.o\""]);
}

/// A workbook whose second column holds formulas with these stored `values`.
fn workbook(folder: &Folder, settings: &str, values: [&str; 2]) -> StudyFiles {
    let row = |row: usize| {
        let value = values[row - 1];
        format!(
            r#"<row r="{row}"><c r="A{row}"><v>{row}.5</v></c><c r="B{row}"><f>A{row}*2</f><v>{value}</v></c></row>"#
        )
    };
    let link = |kind: &str, target: &str| {
        let kind =
            format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(
            r#"<Relationships><Relationship Id="a" Type="{kind}" Target="{target}"/></Relationships>"#
        )
    };
    let sheets = r#"<sheets><sheet name="Plan" sheetId="1" r:id="a"/></sheets>"#;
    let mut zip = zip::ZipWriter::new(fs::File::create(folder.path("x.xlsx")).unwrap());
    for (name, xml) in [
        ("_rels/.rels", link("officeDocument", "xl/workbook.xml")),
        ("xl/workbook.xml", format!("<workbook>{sheets}<calcPr {settings}/></workbook>")),
        ("xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/a.xml")),
        (
            "xl/worksheets/a.xml",
            format!("<worksheet><sheetData>{}{}</sheetData></worksheet>", row(1), row(2)),
        ),
    ] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    }
    zip.finish().unwrap();
    StudyFiles::pair(folder.path("x.xlsx"), folder.save("y.csv", "1.5\n2.5\n"))
}

#[test]
fn formulas_that_were_never_calculated_are_refused() {
    let (folder, asks) = (Folder::new(), r#"fullCalcOnLoad="1""#);
    for values in [["0", "0"], ["", ""]] {
        assert_refused(&workbook(&folder, asks, values), &["column 2 of Plan", "never calculated"]);
    }
    assert_eq!(open(&workbook(&folder, asks, ["0", "5"])).inputs()[(1, 1)], 5.0);
    assert_eq!(open(&workbook(&folder, "", ["0", "0"])).inputs()[(1, 1)], 0.0);
    let same_sheet = StudyFiles::pair(folder.path("x.xlsx"), folder.path("x.xlsx:2"));
    assert_eq!(open(&same_sheet).inputs().as_slice(), [1.5, 2.5]);
}

#[test]
fn a_model_picks_what_the_user_does_not() {
    let folder = Folder::new();
    let expecting = |fields: &[(&str, usize)], files| {
        let field =
            |&(name, points): &(&str, usize)| Field { name: name.into(), shape: vec![points] };
        let mut expected = Expected::default();
        expected.add(&["n".into(), "a".into()], &Vec::from_iter(fields.iter().map(field)));
        open(&StudyFiles { expected: Some(expected), ..files })
    };
    let rows = (1..5).map(|run| format!("{run},0.{run},1.{run},2.{run},3.{run}\n"));
    let table = folder.save("all.csv", format!("n,a,drag,y,lift\n{}", rows.collect::<String>()));
    let study = expecting(&[("lift", 1), ("drag", 1)], StudyFiles::pair(&table, &table));
    assert_eq!(
        (study.input_names().join(" "), field_names(&study)),
        ("n a".into(), vec!["lift", "drag"])
    );
    assert_eq!(values(&study).row(0).iter().copied().collect::<Vec<_>>(), [3.1, 1.1]);
    assert_eq!(expecting(&[("y", 3)], StudyFiles::pair(&table, &table)).points(), 3);

    (1..5).for_each(|run| {
        drop(folder.save(&format!("{run}.csv"), format!("t,T,p\n0,{run},7\n1,2,8\n")))
    });
    let study = expecting(&[("T", 2)], StudyFiles::pair(&table, folder.path("{n}.csv")));
    assert_eq!((field_names(&study), values(&study)[(2, 0)]), (vec!["T"], 3.0));
}

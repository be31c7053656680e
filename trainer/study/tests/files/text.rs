//! Text as it is really saved.

use nirom_study::{InputTable, read_matrix};

use super::*;

const FIELDS: &str = "1,2,3,4\n5,6,7,8\n9,10,11,12.5\n";

/// The same inputs, with the names `speed` and `load`.
const NAMED: &[&str] = &[
    "speed,load\n1.5,10\n2.5,30\n3.25,20\n",
    "\u{feff}speed,load\r\n1.5,10\r\n2.5,30\r\n3.25,20",
    "speed,load\r1.5,10\r2.5,30\r3.25,20\r",
    "speed;load\n1,5;10\n2,5;30\n3,25;2,0E+01\n",
    "sep=;\nspeed;load;\n1,500;10,000;\n2,500;30,000;\n3,250;20,000;\n;;\n;;\n",
    "speed\tload\n1,5\t10\n2,5\t30\n3,25\t20\n",
    "speed load\n1,5 10\n2,5 30\n3,25 20\n",
    "\"speed\", \"load\"\n\"1,5\", \"10\"\n\"2,5\", \"30\"\n\"3,25\", \"20\"\n",
    "speed,\tload\n1.5,\t10\n2.5,\t30\n3.25,\t20\n",
    "speed | load\n1.5 | 10\n2.5 | 30\n3.25 | 20\n",
    "# made today\n#  speed   load\n\n 1.5D+00 1.0d1\n# 9 9\n 2.5 30 # rerun\n\t3.25\t20\n",
    "# Version 1.0\n# Parameter speed load\n1.5 10\n2.5 30\n3.25 20\n",
    "# columns: speed, load\n1.5 10\n2.5 30\n3.25 20\n",
    "# speed load\n1.5,10\n2.5,30\n3.25,20\n",
    "# speed\u{a0}load\n1.5 10\n2.5 30\n3.25 20\n",
    "% speed load\n1.5 10\n2.5 30\n3.25 20\n",
    "Fan study 2024,\n,\nspeed,load\n1.5,10\n\n,\n2.5,30\n3.25,20\n",
    "Study 7\nspeed load\n1.5 10\n2.5 30\n3.25 20\n",
    "speed,load\n[m/s],[W]\n1.5,10\n2.5,30\n3.25,20\n",
    "speed,load\nm/s,W\n1.5,10\n2.5,30\n3.25,20\n",
    "Inflow,Heater\nspeed,load\n1.5,10\n2.5,30\nspeed,load\n3.25,20\n",
    ",speed,load\n0,1.5,10\n1,2.5,30\n2,3.25,20\n",
    "\"speed\" \"load\"\n\"1\" 1.5 10\n\"2\" 2.5 30\n\"3\" 3.25 20\n",
    "Run,speed,load\n7,1.5,10\n3,2.5,30\n12,3.25,20\nTotal,7.25,60\n",
    "id,speed,load\n1,1.5,10\n2,2.5,30\n4,3.25,20\n",
    "#,speed,load\n1,1.5,10\n2,2.5,30\n3,3.25,20\n",
    "case,speed,load,notes\nrun 11,1.5,10,\"two\nlines, \"\"quoted\"\"\"\nrun 12,2.5,30\nrun 13,3.25,20,5\" pipe\n",
    "[Name]\nwall\n\n[Parameters]\nN = 3\n\n[Data]\nspeed, load\n1.5, 10\n2.5, 30\n3.25, 20\n\n[Faces]\n0, 1, 2\n",
];

const UNNAMED: &[&str] = &[
    "1.5,10\n2.5,30\n3.25,20\n",
    "0,1\n1.5,10.0\n2.5,30.0\n3.25,20.0\n",
    ",0,1\n0,1.5,10.0\n1,2.5,30.0\n2,3.25,20.0\n",
    "My study\n1.5,10\n2.5,30\n3.25,20\n",
    "# Design table\n# Exported: today\n1.5 10\n2.5 30\n3.25 20\n",
    "a,1.5,10\nb,2.5,30\nc,3.25,20\n",
];

fn rows(path: &Path, names: [&str; 2]) -> Result<DMatrix<f64>, String> {
    let table = InputTable::open(path, &names.map(String::from));
    table.and_then(|table| table.read(0..table.rows())).map_err(|error| error.to_string())
}

#[test]
fn every_spelling_gives_the_clean_study() {
    let folder = Folder::new();
    for (texts, names) in [(NAMED, ["speed", "load"]), (UNNAMED, ["x0", "x1"])] {
        for text in texts {
            let study = folder.study(text, FIELDS).open(&mut Vec::new());
            let study = study.unwrap_or_else(|error| panic!("{text:?}: {error}"));
            assert_eq!(study.input_names(), names, "{text:?}");
            assert_eq!(study.inputs(), &inputs(), "{text:?}");
            assert_eq!(rows(&folder.path("x.csv"), ["speed", "load"]), Ok(inputs()), "{text:?}");
        }
    }
}

#[test]
fn an_index_is_not_taken_for_a_numbered_input() {
    let folder = Folder::new();
    let table = folder.save("x.csv", ",x0,x1\n0,1.5,10\n1,2.5,30\n2,3.25,20\n");
    assert_eq!(rows(&table, ["x0", "x1"]), Ok(inputs()));
}

#[test]
fn utf_16_is_read() {
    let units = "\u{feff}speed\tload\r\n1.5\t10\r\n2.5\t30\r\n3.25\t20\r\n".encode_utf16();
    let bytes: Vec<u8> = units.flat_map(u16::to_le_bytes).collect();
    assert_eq!(open(&Folder::new().study(bytes, FIELDS)).inputs(), &inputs());
}

#[test]
fn a_lone_column_may_have_decimal_commas() {
    let folder = Folder::new();
    for text in ["speed\n1,5\n2,5\n3,25\n", "1,50\n2,5\n3,25\n0,05\n", "1,5\n2,5\n3,25\n4\n"] {
        let column = read_matrix(folder.save("x.csv", text)).unwrap();
        assert_eq!((column.ncols(), &column.as_slice()[..3]), (1, &[1.5, 2.5, 3.25][..]));
    }
    assert_mentions(notices(&folder.study("1,5\n2,5\n3,25\n", FIELDS)), &["two whole numbers"]);
}

#[test]
fn the_run_count_tells_a_pandas_header_from_a_run() {
    let folder = Folder::new();
    let first_run = |inputs, fields| open(&folder.study(inputs, fields)).inputs().row(0).sum();
    let whole_numbers = "0,1\n5,6\n7,8\n9,9\n";
    assert_eq!(first_run("0,1\n0.5,0.25\n0.75,0.5\n", FIELDS), 1.0);
    assert_eq!(first_run(whole_numbers, "1\n2\n3\n4\n"), 1.0);
    assert_eq!(first_run(whole_numbers, "1\n2\n3\n"), 11.0);
    assert_eq!(first_run(whole_numbers, "0\n1.5\n2.5\n3.5\n"), 11.0);
    assert_refused(&folder.study(whole_numbers, FIELDS), &["both as a header and as a run"]);
    let study = open(&folder.study(NAMED[0], &format!("0,1,2,3\n{FIELDS}")));
    assert_eq!(values(&study).row(0).sum(), 10.0);
    let triangles = read_matrix(folder.save("triangles.csv", "0,1,2\n1,2,3\n")).unwrap();
    assert_eq!(triangles.nrows(), 2);
}

#[test]
fn what_is_ambiguous_or_wrong_is_named() {
    let folder = Folder::new();
    for (text, parts) in [
        ("a;b\n1,5;1.234\n2,5;3\n3,5;4\n", &["line 2", "1.234 or 1234"][..]),
        ("a,b\n1.5,\"1,234\"\n2.5,3\n3.5,4\n", &["line 2", "1.234 or 1234"]),
        ("a,b\n1,5,2,5\n2,5,3,5\n3,5,4,5\n", &["line 1 has 2 names for 4 columns"]),
        ("a,b\n1,2\n3\n5,6\n", &["line 3", "1 cells"]),
        ("a,b\n1,2\n3,4,5\n5,6\n", &["line 3", "3 cells"]),
        ("a,b\n1,\"2\n3,4\n5,6\n", &["line 2", "quote"]),
        ("a,b\n1,2\n\n3,\n5,6\n", &["x.csv", "run 2 (line 4), column 2 (b) is empty"]),
        ("a,b\n1,2\n#N/A,4\n5,6\n", &["run 2", "#N/A"]),
        ("1.o,2.5\n3,4.5\n5,6\n", &["run 1", "1.o"]),
        ("(1.5),(2)\n3,4.5\n5,6\n", &["run 1", "(1.5)"]),
        ("a,b\nfailed,failed\n3,4\n5,6\n", &["run 1", "failed"]),
        ("a,b\n1,5 mm\n2,6 mm\n3,7 mm\n", &["column 2 (b)", "5 mm"]),
        ("ID,b\n10,1\n14,2\n20,3\n", &["column 1 (ID) may be an input"]),
        ("case,b\n1,1\n2,2\n1,3\n", &["column 1 (case) may be an input"]),
        ("a,a\n1,2\n3,4\n5,6\n", &["two inputs are called a"]),
        ("a,b\n", &["no rows of numbers"]),
        ("", &["empty"]),
    ] {
        assert_refused(&folder.study(text, FIELDS), parts);
    }
}

#[test]
fn rows_to_predict_are_matched_by_name() {
    let folder = Folder::new();
    let read = |text| rows(&folder.save("x.csv", text), ["speed", "load"]);
    assert_eq!(read("LOAD,extra,Speed\n10,0,1.5\n30,0,2.5\n20,0,3.25\n"), Ok(inputs()));
    assert_mentions(read("load,sped\n10,1.5\n").unwrap_err(), &["none for speed", "load, sped"]);
    assert_mentions(read("1.5,10,3\n").unwrap_err(), &["3 columns", "takes 2"]);
    assert_mentions(read("# first load, then, speed\n10,1.5\n").unwrap_err(), &["another order"]);
    assert_mentions(read("speed,load\n1,2\n3,nan\n").unwrap_err(), &["row 2 (line 3), column 2"]);
    let vector = npy("<f8", false, &[2], bytemuck::cast_slice(&[1.5, 10.0]));
    assert_eq!(rows(&folder.save("x.npy", vector), ["a", "b"]), Ok(inputs().rows(0, 1).into()));
}

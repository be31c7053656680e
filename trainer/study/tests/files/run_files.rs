//! A design table and one file for each run.

use std::io::Write;

use super::*;

/// Files for runs 2, 9 and 10, whose alphabetical order is another.
fn folder_of_runs() -> Folder {
    let folder = Folder::new();
    for run in [2, 9, 10] {
        let text = format!("\"U:0\",\"U:1\",\"p\"\n{run},1,-{run}.5\n2,3,{run}\n");
        folder.save(&format!("runs/case_{run}.csv"), text);
    }
    folder
}

fn pressures() -> DMatrix<f64> {
    DMatrix::from_row_slice(3, 2, &[-9.5, 9.0, -10.5, 10.0, -2.5, 2.0])
}

#[test]
fn a_pattern_takes_a_column() {
    let folder = folder_of_runs();
    for (table, pattern) in [
        ("run,a\n9,0.1\n10,0.2\n2,0.3\n", "runs/case_{run}.csv:p"),
        ("a,Case\n0.1,9\n0.2,10\n0.3,2\n", "runs/case_{run}.csv:p"),
        ("ID,a\n9,0.1\n10,0.2\n2,0.3\n", "runs/case_{ID}.csv:3"),
        ("tag,a\ncase_9,0.1\ncase_10,0.2\ncase_2,0.3\n", "runs/{tag}.csv:p"),
    ] {
        let study = open(&StudyFiles::pair(folder.save("doe.txt", table), folder.path(pattern)));
        assert_eq!((study.input_names(), values(&study)), (&["a".to_owned()][..], pressures()));
    }
}

#[test]
fn a_column_names_the_files() {
    let folder = folder_of_runs();
    let table = |name, prefix: &str| {
        let rows = [9, 10, 2].map(|run| format!("0.{run} {prefix}case_{run}.csv\n"));
        folder.save(name, format!("# a file\n{}", rows.concat()))
    };
    for files in [
        StudyFiles::new(table("a.txt", "runs/")),
        StudyFiles::new(table("b.txt", "runs\\")),
        StudyFiles::new(table("runs/c.txt", "/cluster/job/")),
        StudyFiles::pair(table("d.txt", ""), folder.path("runs")),
    ] {
        assert_refused(&files, &["U:0, U:1, p", "--pick"]);
        let study = open(&StudyFiles { picks: vec!["p".into(), "U".into()], ..files });
        assert_eq!(values(&study).columns(0, 2), pressures());
        assert_eq!(study.fields()[1].shape, [2, 2]);
        assert_eq!(
            values(&study).row(1).iter().skip(2).copied().collect::<Vec<_>>(),
            [10.0, 1.0, 2.0, 3.0]
        );
    }
    assert_refused(&StudyFiles::new(table("e.txt", "lost/")), &["lost/case_9.csv", "not found"]);
}

#[test]
fn with_no_run_column_the_files_show_where_counting_starts() {
    let folder = Folder::new();
    let save = |run: u8| folder.save(&format!("f{run:03}.npy"), npy("|u1", false, &[2], &[run, 7]));
    let files =
        StudyFiles::pair(folder.save("x.csv", "a\n0.1\n0.2\n"), folder.path("f{run:03}.npy"));
    let (first, _) = (save(0), save(1));
    assert_eq!(values(&open(&files)).as_slice(), [0.0, 1.0, 7.0, 7.0]);
    save(2);
    assert_refused(&files, &["from 0 or from 1"]);
    fs::remove_file(first).unwrap();
    assert_eq!(values(&open(&files)).as_slice(), [1.0, 2.0, 7.0, 7.0]);
}

#[test]
fn faulty_runs_are_refused_by_name() {
    let folder = folder_of_runs();
    let table = folder.save("x.csv", "run,a\n5,0.4\n9,0.1\n10,0.2\n2,0.3\n");
    let files = StudyFiles::pair(table, folder.path("runs/case_{run}.csv:p"));
    let dropping = StudyFiles { drop_failed: true, ..files.clone() };
    assert_refused(&files, &["case_5.csv", "missing", "--drop-failed"]);
    assert_eq!(values(&open(&dropping)), pressures());
    folder.save("runs/case_5.csv", "p\n1\nnan\n");
    assert_refused(&files, &["case_5.csv", "run 1, value 2 of p"]);
    assert_eq!(values(&open(&dropping)), pressures());
    folder.save("runs/case_5.csv", "p\n1\n2\n3\n");
    assert_refused(&dropping, &["case_5.csv: it has 3 values", "case_9.csv has 2"]);
    folder.save("x.csv", "run,a\n9,0.1\n2,0.2\n9,0.3\n");
    assert_refused(&files, &["runs 1 and 3 both name"]);
}

#[test]
fn a_twin_builder_study_opens_as_a_folder_or_a_zip() {
    let snapshot =
        |run: f64| [&4_u64.to_le_bytes(), bytemuck::cast_slice(&[run, 1.0, 2.0, 3.0])].concat();
    let members = [
        ("doe.csv", b"Name,inlet\r\ns2.bin,5.5\r\ns10.bin,6.5".to_vec()),
        ("settings.json", br#"{"name": "Velocity", "dimensionality": [2]}"#.to_vec()),
        ("snapshots/s2.bin", snapshot(2.0)),
        ("snapshots/s10.bin", snapshot(10.0)),
    ];
    let folder = Folder::new();
    let mut zip = zip::ZipWriter::new(fs::File::create(folder.path("rom.zip")).unwrap());
    for (name, bytes) in &members {
        folder.save(&format!("rom/{name}"), bytes);
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap();
    for name in ["rom", "rom.zip"] {
        let study = open(&StudyFiles::new(folder.path(name)));
        assert_eq!(values(&study).as_slice(), [2.0, 10.0, 1.0, 1.0, 2.0, 2.0, 3.0, 3.0]);
        assert_eq!(
            (&*study.fields()[0].name, &*study.fields()[0].shape),
            ("Velocity", &[2, 2][..])
        );
    }
    folder.save("rom/snapshots/s2.bin", &snapshot(2.0)[..24]);
    assert_refused(
        &StudyFiles::new(folder.path("rom")),
        &["s2.bin", "claims 4 values and holds 2"],
    );
}

#[test]
fn a_file_that_a_run_may_name_is_no_output() {
    let (folder, study) = (Folder::new(), StudyFiles::new(fixture("study.npz")));
    let writing = |output| StudyFiles { outputs: vec![output], ..study.clone() };
    for name in ["vtk/raw_zlib.vtu", "study.h5"] {
        assert_refused(&writing(fixture(name)), &[name, "choose another output"]);
    }
    open(&writing(folder.save("errors.npy", npy("|u1", false, &[2], &[1, 2]))));
}

//! How inputs and fields pair up.

use nirom_study::{Field, MAX_INPUTS, MAX_POINTS, MAX_RUNS, RunsIn};

use super::*;

const INPUTS: &str = "run,a\nfirst,1.5\nsecond,2.5\nthird,3.5\n";

fn three_by_two() -> DMatrix<f64> {
    DMatrix::from_row_slice(3, 2, &[1.5, 2.0, 3.0, 4.0, 5.0, 6.0])
}

#[test]
fn runs_are_rows_or_columns_and_pair_by_name() {
    let folder = Folder::new();
    for fields in [
        "1.5,2\n3,4\n5,6\n",
        "1.5,3,5\n2,4,6\n",
        "100Hz,200Hz\n1.5,2\n3,4\n5,6\n",
        "# 0.1,0.2\n1.5,2\n3,4\n5,6\n",
        ",0,1\n0,1.5,2\n1,3,4\n2,5,6\n",
        "run,0.1,0.2\nthird,5,6\nfirst,1.5,2\nsecond,3,4\n",
        "p,q,case\n3,4,second\n5,6,third\n1.5,2,first\n",
        "time,second,first,third\n0.1,3,1.5,5\n0.2,4,2,6\n",
    ] {
        assert_eq!(values(&open(&folder.study(INPUTS, fields))), three_by_two(), "{fields:?}");
    }
    assert_refused(&folder.study(INPUTS, "run,p\nfirst,1\nthird,2\nfourth,3\n"), &["\"second\""]);
    assert_refused(&folder.study(INPUTS, "1.5,2\n3,4\n"), &["x.csv has 3 runs", "y.csv", "2 x 2"]);
    let shuffled = folder.study(",a\n2,1.5\n0,2.5\n1,3.5\n", ",p\n0,1\n1,2\n2,3\n");
    assert_refused(&shuffled, &["different orders"]);
}

#[test]
fn an_index_with_no_heading_is_left_out() {
    let folder = Folder::new();
    let study = open(&folder.study("1 0.5\n2 0.7\n3 0.1\n4 0.2\n", "0 1.5\n1 2\n2 3\n3 4\n"));
    assert_eq!((study.inputs().ncols(), values(&study).as_slice()), (1, &[1.5, 2.0, 3.0, 4.0][..]));
}

#[test]
fn a_square_matrix_is_rows_unless_it_is_turned() {
    let folder = Folder::new();
    let files = folder.study(INPUTS, "1,2,3\n4,5,6\n7,8,9\n");
    assert_mentions(notices(&files), &["--runs-in columns"]);
    let turned = StudyFiles { runs_in: Some(RunsIn::Columns), ..files.clone() };
    assert_eq!(values(&open(&files))[(0, 1)], 2.0);
    assert_eq!(values(&open(&turned))[(0, 1)], 4.0);
    assert_eq!(notices(&turned), "");
}

#[test]
fn inputs_in_columns_are_turned() {
    let folder = Folder::new();
    let x =
        folder.save("x.npy", npy("<f8", false, &[2, 3], bytemuck::cast_slice(inputs().as_slice())));
    assert_eq!(open(&StudyFiles::pair(x, fixture("types.npz:fortran"))).inputs(), &inputs());
}

#[test]
fn one_table_holds_inputs_and_fields() {
    let folder = Folder::new();
    let table = folder.save("all.csv", "p,run,a,q\n1.5,x,7,2\n3,y,8,4\n5,z,9,6\n");
    let picked = open(&StudyFiles::pair(folder.path("all.csv:a"), folder.path("all.csv:q,p")));
    assert_eq!((&*picked.fields()[1].name, values(&picked)[(0, 1)]), ("p", 1.5));
    let study = open(&StudyFiles::pair(folder.path("all.csv:a"), table));
    assert_eq!((study.inputs().as_slice(), values(&study)), (&[7.0, 8.0, 9.0][..], three_by_two()));
}

#[test]
fn several_fields_are_joined_and_matched_by_name() {
    let study = open(&StudyFiles::new(fixture("two_fields.npz")));
    let [velocity, pressure] = study.fields() else { panic!("{:?}", study.fields()) };
    assert_eq!(*velocity, Field { name: "velocity".into(), shape: vec![2, 4] });
    let across = study.values().read(1..3, 7..10).unwrap();
    assert_eq!(across.row(0).iter().copied().collect::<Vec<_>>(), [53.0, 100_040.0, 100_041.0]);

    let names = ["x0".to_owned(), "x1".to_owned()];
    let swapped = study.aligned(&names, &[pressure.clone(), velocity.clone()]).unwrap();
    assert_eq!(values(&swapped).columns(4, 8), field());
    let heat = Field { name: "heat".into(), ..pressure.clone() };
    let error = study.aligned(&names, &[velocity.clone(), heat]).err().unwrap();
    assert_mentions(error, &["heat (4 points)", "pressure (4 points)"]);
}

#[test]
fn a_reordered_table_is_aligned_to_the_model() {
    let folder = Folder::new();
    let study = open(&folder.study("load,speed\n10,1.5\n30,2.5\n20,3.25\n", "1\n2\n3\n"));
    let aligned = study.aligned(&["speed".into(), "load".into()], study.fields()).unwrap();
    assert_eq!(aligned.inputs(), &inputs());
}

#[test]
fn names_can_be_given() {
    let folder = Folder::new();
    let mut files = folder.study("1.5,10\n2.5,30\n3.25,20\n", "1\n2\n3\n");
    files.input_names = vec!["speed".into(), "load".into()];
    files.fields.push(files.fields[0].clone());
    assert_refused(&files, &["two fields are called y"]);
    files.fields[1] = format!("drag={}", files.fields[0].display()).into();
    let study = open(&files);
    assert_eq!((study.input_names(), &*study.fields()[1].name), (&files.input_names[..], "drag"));
}

#[test]
fn failed_runs_are_named_or_dropped() {
    let folder = Folder::new();
    let inputs = "a\n1.5\n2.5\n3.5\n4.5\n";
    for (fields, place) in [
        ("p,q\n1.5,2\n7,nan\n3,4\n5,6\n", "run 2 (line 3), column 2 (q) is \"nan\""),
        ("p,q\n1.5,2\n,\n3,4\n5,6\n", "run 2 is empty"),
        ("1.5,1e39,3,5\n2,0,4,6\n", "run 2: row 1 (line 1), column 2 is 1e39, beyond"),
    ] {
        let files = folder.study(inputs, fields);
        assert_refused(&files, &["y.csv", place, "--drop-failed"]);
        let files = StudyFiles { drop_failed: true, ..files };
        let study = open(&files);
        assert_eq!(
            (study.inputs().as_slice(), values(&study)),
            (&[1.5, 3.5, 4.5][..], three_by_two())
        );
        assert_mentions(notices(&files), &["1 of 4 runs"]);
    }
}

#[test]
fn one_run_can_verify_but_not_train() {
    let folder = Folder::new();
    let files = folder.study("a,b\n1.5,2\n", "3,4,5\n");
    assert_refused(&files, &["x.csv", "only one usable run"]);
    assert_eq!(open(&StudyFiles { purpose: Purpose::Reference, ..files }).points(), 3);
}

#[test]
fn limits_are_stated() {
    let folder = Folder::new();
    let zeros = |name, shape: [usize; 2]| {
        let path = folder.save(name, npy("|u1", false, &shape, &[]));
        let file = fs::File::options().append(true).open(&path).unwrap();
        file.set_len(file.metadata().unwrap().len() + (shape[0] * shape[1]) as u64).unwrap();
        path
    };
    let study = |runs, inputs, points| {
        StudyFiles::pair(zeros("x", [runs, inputs]), zeros("y", [runs, points]))
    };
    assert_eq!(open(&study(MAX_RUNS, MAX_INPUTS, 2)).runs(), MAX_RUNS);
    assert_eq!(open(&study(3, 2, MAX_POINTS)).points(), MAX_POINTS);
    assert_refused(&study(MAX_RUNS + 1, 2, 3), &[&format!("runs; the limit is {MAX_RUNS}")]);
    assert_refused(&study(3, MAX_INPUTS + 1, 2), &[&format!("inputs; the limit is {MAX_INPUTS}")]);
    assert_refused(&study(3, 2, MAX_POINTS + 1), &[&format!("the limit is {MAX_POINTS}")]);
}

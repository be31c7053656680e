//! Studies that are built in memory get the checks that files get.

use std::{ops::Range, sync::Arc};

use nirom_study::{Field, FieldSource, MAX_INPUTS, RunOrigin, StudyError};

use super::*;

fn named(inputs_called: &[&str], fields: &[(&str, &[usize])]) -> Result<Study, StudyError> {
    let field_of =
        |&(name, shape): &(&str, &[usize])| Field { name: name.into(), shape: shape.into() };
    let names = inputs_called.iter().map(|&name| name.into()).collect();
    Study::new(names, inputs(), fields.iter().map(field_of).collect(), Arc::new(field()))
}

#[test]
fn wrong_names_shapes_and_inputs_are_errors() {
    let mut not_finite = inputs();
    not_finite[(2, 1)] = f64::NAN;
    let of = Study::from_matrices;
    for (study, cause) in [
        (named(&["a"], &[("T", &[8])]), "1 names for 2 inputs"),
        (named(&["a", "a"], &[("T", &[8])]), "two inputs are called a"),
        (named(&["a", ""], &[("T", &[8])]), "has no name"),
        (named(&["a", "b"], &[]), "no fields"),
        (named(&["a", "b"], &[("T", &[4]), ("T", &[4])]), "two fields are called T"),
        (named(&["a", "b"], &[("T", &[8]), ("U", &[2])]), "10 points in all"),
        (named(&["a", "b"], &[("T", &[7])]), "7 points in all"),
        (named(&["a", "b"], &[("T", &[8]), ("U", &[0])]), "U has no points"),
        (named(&["a", "b"], &[("T", &[usize::MAX, 2])]), "the limit is"),
        (of(not_finite, field()), "run 3, the input x1 is NaN"),
        (of(inputs() * 1e38, field()), "32-bit"),
        (of(DMatrix::zeros(0, 2), DMatrix::zeros(0, 8)), "no runs"),
        (of(DMatrix::zeros(3, 0), field()), "no inputs"),
        (of(DMatrix::zeros(3, MAX_INPUTS + 1), field()), "the limit is"),
        (of(DMatrix::zeros(4, 2), field()), "4 runs"),
    ] {
        assert_mentions(study.err().expect(cause), &[cause]);
    }
}

#[test]
fn values_are_checked_as_they_are_read() {
    let mut holed = field();
    holed[(1, 5)] = f64::INFINITY;
    let study = Study::from_matrices(inputs(), holed).unwrap().select(&[2, 1]);
    assert_eq!(study.values().read(0..2, 0..5).unwrap()[(1, 4)], 50.0);
    assert_mentions(study.values().read(1..2, 3..8).unwrap_err(), &["run 2: y[5] is inf"]);

    struct Transposed;
    impl FieldSource for Transposed {
        fn runs(&self) -> usize {
            3
        }
        fn points(&self) -> usize {
            8
        }
        fn read(&self, a: Range<usize>, b: Range<usize>) -> Result<DMatrix<f64>, StudyError> {
            Ok(DMatrix::zeros(b.len(), a.len()))
        }
    }
    let (names, fields) = (study.input_names().to_vec(), study.fields().to_vec());
    let study = Study::new(names, inputs(), fields, Arc::new(Transposed)).unwrap();
    assert_mentions(study.values().read(0..3, 0..8).unwrap_err(), &["8 x 3 values for 3 x 8"]);
}

#[test]
fn runs_and_points_keep_the_names_that_the_user_knows() {
    let folder = Folder::new();
    let table = folder.save("d.csv", "run,a\n5,1.5\n6,2.5\n7,3.5\n");
    for (run, text) in [(5, "1\nnan\n"), (6, "3\n4\n"), (7, "5\n6\n")] {
        folder.save(&format!("c{run}.txt"), text);
    }
    let files = StudyFiles::pair(table, folder.path("c{run}.txt"));
    let study = open(&StudyFiles { drop_failed: true, ..files }).select(&[1, 0]);
    let study = study.aligned(study.input_names(), study.fields()).unwrap();
    assert_eq!(study.origin(0).to_string(), format!("run 3 ({})", folder.path("c7.txt").display()));
    assert!(study.with_origins(Vec::new()).is_err());

    let study = named(&["a", "b"], &[("T", &[2]), ("U", &[3, 2])]).unwrap();
    assert_eq!(study.select(&[2]).origin(0), RunOrigin { number: 3, file: None });
    assert_eq!([1, 6].map(|at| study.point_name(at)), ["T[1]", "U[2, 0]"]);
}

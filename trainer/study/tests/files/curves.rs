//! Curves with different rows in each run.

use nirom_study::Expected;

use super::{grids::study_of, *};

fn speed(time: f64) -> f64 {
    (3.0 * time).sin()
}

/// A curve whose steps grow, from the time `start` to `end`.
fn curve(rows: usize, start: f64, end: f64) -> String {
    let row = |row: usize| {
        let time = start + (end - start) * (row as f64 / (rows - 1) as f64).powi(2);
        format!("{row} {time} {}\n", speed(time))
    };
    format!("# Cycle Time v\n{}", (0..rows).map(row).collect::<String>())
}

fn along(folder: &Folder, curves: &[String]) -> StudyFiles {
    StudyFiles { along: Some("time".into()), ..study_of(folder, curves, "v") }
}

/// The axis of a study, whose curves must all be right on it.
#[track_caller]
fn axis(files: &StudyFiles) -> Vec<f64> {
    let study = open(files);
    let (values, count) = (values(&study), study.points() / 2);
    assert_eq!(study.fields()[1].name, "time");
    for run in values.row_iter() {
        assert!((0..count).all(|at| (run[at] - speed(run[count + at])).abs() < 2e-3));
    }
    values.row(0).iter().skip(count).copied().collect()
}

#[test]
fn curves_are_resampled_where_all_of_them_reach() {
    let folder = Folder::new();
    let curves = [curve(90, 0.0, 1.0), curve(120, 0.0, 1.1), curve(80, 1.05, 0.01)];
    assert_refused(&study_of(&folder, &curves, "v"), &["--along"]);
    let files = along(&folder, &curves);
    let found = axis(&files);
    assert!((found[0] - 0.01).abs() < 1e-12 && found[found.len() - 1] == 1.0 && found.len() > 100);
    assert_mentions(notices(&files), &["resampled at", "interpolation adds"]);

    let expected = Expected { axis: vec![0.25, 0.5, 1.0 + 5e-8], ..Expected::default() };
    assert_eq!(
        axis(&StudyFiles { expected: Some(expected.clone()), ..files.clone() }),
        expected.axis
    );
    let onto = Some(folder.save("axis.csv", "0.125\n0.75\n"));
    assert_eq!(axis(&StudyFiles { onto, ..files }), [0.125, 0.75]);
}

#[test]
fn a_run_that_ends_early_does_not_cut_the_others_short() {
    let folder = Folder::new();
    let files = along(&folder, &[curve(90, 0.0, 1.0), curve(200, 0.0, 0.4), curve(80, 0.0, 1.0)]);
    assert_refused(&files, &["r1.txt", "from 0 to 0.4", "--drop-failed"]);
    let files = StudyFiles { drop_failed: true, ..files };
    assert_eq!((open(&files).runs(), axis(&files).last()), (2, Some(&1.0)));
}

#[test]
fn a_column_that_turns_back_is_no_axis() {
    let folder = Folder::new();
    let curves =
        ["time v\n0 1\n0.5 2\n1 3\n", "time v\n0 1\n0.7 2\n0.6 2\n1 3\n"].map(String::from);
    assert_refused(&along(&folder, &curves), &["r1.txt", "turns back at row 3"]);
    let jump = curves.map(|text| text.replace("0.7 2\n0.6 2", "0.75 4\n0.75 8"));
    assert_eq!(
        values(&open(&along(&folder, &jump))).row(0).columns(0, 3).transpose().as_slice(),
        [1.0, 2.5, 3.0]
    );
}

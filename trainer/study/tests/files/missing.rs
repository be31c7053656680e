//! Values that are missing in every run, or in some.

use super::*;

const RUNS: usize = 30;
const POINTS: usize = 200;

fn truth() -> DMatrix<f64> {
    DMatrix::from_fn(RUNS, POINTS, |run, point| {
        let (a, b) = (run as f64 / RUNS as f64, (run * 7 % RUNS) as f64 / RUNS as f64);
        let s = point as f64 / POINTS as f64;
        300.0 + 10.0 * (3.0 * s + a).sin() + 5.0 * (-s * (1.0 + b)).exp()
    })
}

/// The study of `values`, with NaN wherever a run and point are `missing`.
fn holed(
    folder: &Folder,
    values: &DMatrix<f64>,
    missing: impl Fn(usize, usize) -> bool,
) -> StudyFiles {
    let values = values
        .map_with_location(|run, point, value| if missing(run, point) { f64::NAN } else { value });
    let bytes = npy("<f8", true, &[RUNS, POINTS], bytemuck::cast_slice(values.as_slice()));
    let inputs: String = (0..RUNS).map(|run| format!("{run}.5\n")).collect();
    StudyFiles::pair(folder.save("x.csv", inputs), folder.save("y.npy", bytes))
}

#[test]
fn points_that_no_run_has_are_listed_and_read_as_zero() {
    let (folder, land) = (Folder::new(), [3, 4, 150]);
    let files = holed(&folder, &truth(), |run, point| land.contains(&point) && run != 4);
    assert_refused(&files, &["y.npy", "y[3] is missing in", "but run 5 has a value there"]);
    let is_missing = |run, point| land.contains(&point) || run == 0 || (run, point) == (9, 7);
    let files = holed(&folder, &truth(), is_missing);
    assert_refused(&files, &["run 1, column 1", "--drop-failed"]);
    let study = open(&StudyFiles { drop_failed: true, ..files });
    let mut expected = truth().remove_rows_at(&[0, 9]);
    land.iter().for_each(|&point| expected.column_mut(point).fill(0.0));
    assert_eq!((study.select(&[1]).missing_points(), values(&study)), (&land[..], expected));
}

#[test]
fn missing_points_follow_their_field() {
    let folder = Folder::new();
    let mut files = folder.study("a\n1.5\n2.5\n", "1,nan,3\n4,,6\n");
    files.fields.push(folder.save("z.csv", "nan,1.5,2,3\nnan,2.5,2,3\n"));
    let study = open(&files);
    let swapped = [study.fields()[1].clone(), study.fields()[0].clone()];
    assert_eq!(study.missing_points(), [1, 3]);
    assert_eq!(study.aligned(study.input_names(), &swapped).unwrap().missing_points(), [0, 5]);
    assert!(
        study.clone().with_missing_points([3, 1]).is_err()
            && study.with_missing_points([7]).is_err()
    );
}

#[test]
fn holes_are_filled_from_the_modes_of_the_other_runs() {
    let folder = Folder::new();
    let patch: fn(usize, usize) -> bool = |run, point| run % 10 == 4 && (40..90).contains(&point);
    // No run and no point is whole.
    let everywhere: fn(usize, usize) -> bool = |run, point| (run * 31 + point * 17) % 11 == 0;
    for is_missing in [patch, everywhere] {
        let files = holed(&folder, &truth(), is_missing);
        assert_refused(&files, &["y.npy", "run ", "column ", "--drop-failed", "--fill-missing"]);
        let files = StudyFiles { fill_missing: true, ..files };
        let errors = values(&open(&files).select(&Vec::from_iter((0..RUNS).rev())));
        let errors =
            DMatrix::from_fn(RUNS, POINTS, |run, point| errors[(RUNS - 1 - run, point)]) - truth();
        // The field varies by about 2 between runs.
        assert!(errors.amax() < 1e-3, "{}", errors.amax());
        let kept = errors.map_with_location(
            |run, point, error| if is_missing(run, point) { 0.0 } else { error },
        );
        assert_eq!(kept.amax(), 0.0);
        assert_mentions(notices(&files), &["filled in", "hidden as a test"]);
    }
}

#[test]
fn what_the_other_runs_cannot_tell_is_not_filled() {
    use rand::{Rng, SeedableRng};
    let folder = Folder::new();
    let filling = |values: &DMatrix<f64>, missing: fn(usize, usize) -> bool| StudyFiles {
        fill_missing: true,
        ..holed(&folder, values, missing)
    };
    let mostly_lost =
        filling(&truth(), |run, point| (run == 5 && point > 50) || (run, point) == (8, 1));
    assert_refused(&mostly_lost, &["run 6 lacks 149 of its 200 values", "--drop-failed"]);
    let study = open(&StudyFiles { drop_failed: true, ..mostly_lost });
    assert!((values(&study) - truth().remove_row(5)).amax() < 1e-2);
    assert_refused(
        &filling(&truth(), |run, point| point == 9 && run > 2),
        &["only 3 of 30 runs have y[9]"],
    );
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let noise = DMatrix::from_fn(RUNS, POINTS, |_, _| random.random());
    assert_refused(&filling(&noise, |run, point| run == point), &["of their variation"]);
    let mut infinite = truth();
    infinite[(2, 2)] = f64::INFINITY;
    assert_refused(&filling(&infinite, |_, _| false), &["run 3, column 3", "inf"]);
}

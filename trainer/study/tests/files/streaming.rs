//! Fields too large to be held in memory, read in rectangles.

use std::{io::Write, ops::Range};

use nirom_study::RunSource;
use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::*;

/// Together just past the size at which fields stay on disk.
const RUNS: usize = 41;
const POINTS: usize = 330 * 311;

fn value(run: usize, point: usize) -> f32 {
    (run * POINTS + point) as f32
}

/// The field with its axes (run, 330, 311) stored in the order given, slowest first.
fn stored(order: [usize; 3]) -> Vec<u8> {
    let [a, b, c] = order.map(|axis| [RUNS, 330, 311][axis]);
    let [da, db, dc] = order.map(|axis| [POINTS, 311, 1][axis]);
    let index = |at: usize| at / (b * c) * da + at / c % b * db + at % c * dc;
    (0..a * b * c).flat_map(|at| value(0, index(at)).to_le_bytes()).collect()
}

fn design(folder: &Folder) -> PathBuf {
    folder.save("x.csv", (0..RUNS).map(|run| format!("{run}.5\n")).collect::<String>())
}

#[track_caller]
fn assert_reads_rectangles(files: &StudyFiles) {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut order: Vec<usize> = (0..RUNS).collect();
    order.shuffle(&mut random);
    let study = open(files);
    for (study, order) in [(study.select(&order), order), (study, (0..RUNS).collect())] {
        let mut range = |len: usize, most: usize| -> Range<usize> {
            let start = random.random_range(0..len);
            start..len.min(start + random.random_range(0..most))
        };
        let rectangles: Vec<_> = (0..6).map(|_| (range(RUNS, RUNS), range(POINTS, 9000))).collect();
        for (runs, points) in
            rectangles.into_iter().chain([(0..RUNS, 5..5000), (38..RUNS, 0..POINTS)])
        {
            let expected =
                |row, column| value(order[runs.start + row], points.start + column).into();
            let expected = DMatrix::from_fn(runs.len(), points.len(), expected);
            assert!(
                study.values().read(runs.clone(), points.clone()).unwrap() == expected,
                "{runs:?} {points:?}"
            );
        }
    }
}

#[test]
fn a_matrix_is_read_in_any_order() {
    let folder = Folder::new();
    for (fortran, shape, order) in [
        (false, &[RUNS, POINTS][..], [0, 1, 2]),
        (true, &[RUNS, POINTS], [1, 2, 0]),
        (true, &[RUNS, 330, 311], [2, 1, 0]),
        (true, &[330, 311, RUNS], [0, 2, 1]),
    ] {
        let fields = folder.save("y.npy", npy("<f4", fortran, shape, &stored(order)));
        assert_reads_rectangles(&StudyFiles::pair(design(&folder), fields));
    }
}

#[test]
fn a_stored_archive_member_is_checked_and_read_in_place() {
    let folder = Folder::new();
    let doubles: Vec<f64> = (0..RUNS * POINTS).map(|at| value(0, at).into()).collect();
    let mut zip = zip::ZipWriter::new(fs::File::create(folder.path("y.npz")).unwrap());
    let plain =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    zip.start_file("y.npy", plain).unwrap();
    zip.write_all(&npy("<f8", false, &[RUNS, POINTS], bytemuck::cast_slice(&doubles))).unwrap();
    zip.finish().unwrap();
    let files = StudyFiles::pair(design(&folder), folder.path("y.npz"));
    assert_reads_rectangles(&files);

    let mut bytes = fs::read(folder.path("y.npz")).unwrap();
    bytes[8 * RUNS * POINTS] ^= 1;
    folder.save("y.npz", bytes);
    assert_refused(&files, &["y.npz", "array y is damaged", "checksum"]);
}

#[test]
fn a_tall_study_is_streamed_without_its_failed_runs() {
    const ROWS: usize = 50_000;
    let folder = Folder::new();
    let inputs = DMatrix::from_fn(ROWS, 2, |run, input| (run + input) as f64 + 0.5);
    let fields = DMatrix::from_fn(ROWS, 3, |run, point| value(point, run).into());
    let save = |name, mut matrix: DMatrix<f64>, failed: &[usize]| {
        failed.iter().for_each(|&run| matrix[(run, 1)] = f64::NAN);
        let bytes = bytemuck::cast_slice(matrix.as_slice());
        folder.save(name, npy("<f8", true, &[ROWS, matrix.ncols()], bytes))
    };
    let files = StudyFiles {
        purpose: Purpose::Reference,
        ..StudyFiles::pair(
            save("x.npy", inputs.clone(), &[9000]),
            save("y.npy", fields.clone(), &[0, 1, 9001, ROWS - 1]),
        )
    };
    assert_refused(&files, &["x.npy", "run 9001, column 2"]);
    let streamed = StudyFiles { drop_failed: true, ..files }.stream(&mut Vec::new()).unwrap();
    assert_eq!(streamed.runs(), ROWS - 5);
    let study = streamed.take(&[8997, 8998, 0, ROWS - 6]).unwrap();
    let rows = [8999, 9002, 2, ROWS - 2];
    assert_eq!(*study.inputs(), inputs.select_rows(&rows));
    assert_eq!(values(&study), fields.select_rows(&rows));
}

#[test]
fn run_files_are_read_in_place() {
    let folder = Folder::new();
    for (run, bytes) in stored([0, 1, 2]).chunks(4 * POINTS).enumerate() {
        folder.save(&format!("{run}.npy"), npy("<f4", false, &[POINTS], bytes));
    }
    assert_reads_rectangles(&StudyFiles::pair(design(&folder), folder.path("{run}.npy")));
}

#[test]
fn a_failed_run_is_found_while_reading() {
    let folder = Folder::new();
    let mut bytes = stored([0, 1, 2]);
    bytes[4 * (6 * POINTS + 99_999)..][..4].copy_from_slice(&f32::NAN.to_le_bytes());
    let fields = folder.save("y.npy", npy("<f4", false, &[RUNS, POINTS], &bytes));
    let files = StudyFiles::pair(design(&folder), fields);
    let error = open(&files).values().read(0..RUNS, 99_000..100_000).unwrap_err();
    assert_mentions(error, &["y.npy", "run 7, column 100000", "NaN"]);
    let study = open(&StudyFiles { drop_failed: true, ..files });
    let column = study.values().read(5..7, 99_999..100_000).unwrap();
    assert_eq!(column.as_slice(), [5, 7].map(|run| f64::from(value(run, 99_999))));
}

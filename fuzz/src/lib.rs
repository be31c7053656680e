//! What the targets for file readers share. A target passes if it does not panic, hang or use too
//! much memory, and if whatever is accepted reads back as finite values of the stated size.
#![cfg(feature = "files")]

use std::{
    fs, panic,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use nirom_study::{Mesh, Purpose, ResultFile, StudyFiles};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| {
    // libFuzzer's hook aborts, even where the reader turns another crate's panic into an error.
    let abort = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !nirom_study::panic_is_caught() {
            abort(info);
        }
    }));
    TempDir::new().unwrap()
});

/// Saves `bytes` in a scratch folder.
pub fn save(name: &str, bytes: &[u8]) -> PathBuf {
    let path = scratch(name);
    // Removing the file first spares the flush that some file systems make on truncation.
    _ = fs::remove_file(&path);
    fs::write(&path, bytes).unwrap();
    path
}

/// Copies a folder of the tests' fixtures into the scratch folder, and gives the files' names there.
pub fn copy_fixtures(folder: &str) -> Vec<String> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../trainer/study/tests/fixtures");
    fs::create_dir(FOLDER.path().join(folder)).unwrap();
    let copy = |entry: fs::DirEntry| {
        let name = format!("{folder}/{}", entry.file_name().display());
        if entry.path().is_dir() {
            return copy_fixtures(&name);
        }
        save(&name, &fs::read(entry.path()).unwrap());
        vec![name]
    };
    fs::read_dir(fixtures.join(folder)).unwrap().map(Result::unwrap).flat_map(copy).collect()
}

/// The path of `name` in the scratch folder.
pub fn scratch(name: &str) -> PathBuf {
    FOLDER.path().join(name)
}

/// Reads the `picks` in a file of results.
pub fn read_results(path: &Path, picks: &[&str]) {
    let Ok(file) = ResultFile::open(path) else { return };
    for (field, values) in picks.iter().filter_map(|pick| file.read(pick).ok()) {
        assert_eq!(field.points(), values.len());
    }
}

/// Opens a mesh and, if it is accepted, checks that its cells lie on its points.
pub fn read_mesh(path: impl AsRef<Path>) {
    let Ok(mesh) = Mesh::open(path) else { return };
    let points = 0..mesh.points().len() as i64;
    assert!(mesh.cells().flat_map(|(_, cell)| cell).all(|point| points.contains(point)));
}

/// Inputs of three runs, as many as the seeds have.
pub fn three_runs() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| save("three.csv", b"run,a\nc,1\nb,2\na,3\n"));
    &PATH
}

/// The one-run study whose run is the file called `run.bin`.
pub fn one_run(picks: &[&str]) -> StudyFiles {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| save("one.csv", b"file,a\nrun.bin,1\n"));
    StudyFiles { picks: picks.iter().map(|&pick| pick.into()).collect(), ..StudyFiles::new(&*PATH) }
}

/// Opens a study and, if it is accepted, reads some of it.
pub fn read(files: StudyFiles) {
    let files = StudyFiles { purpose: Purpose::Reference, ..files };
    let Ok(study) = files.open(&mut Vec::new()) else { return };
    assert_eq!(study.points(), study.fields().iter().map(|field| field.points()).sum::<usize>());
    assert_eq!(study.inputs().shape(), (study.runs(), study.input_names().len()));
    assert!(study.inputs().iter().all(|value| value.is_finite()));
    let points = study.points().min(64);
    if let Ok(values) = study.values().read(0..study.runs(), 0..points) {
        assert_eq!(values.shape(), (study.runs(), points));
        assert!(values.iter().all(|value| value.is_finite()));
    }
}

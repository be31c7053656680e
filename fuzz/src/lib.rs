//! What the targets for file readers share. A target passes if it does not panic, hang or use too
//! much memory, and if whatever is accepted reads back as finite values of the stated size.
#![cfg(feature = "files")]

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use nirom_study::{Purpose, StudyFiles};
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

/// Saves `bytes` in a scratch folder.
pub fn save(name: &str, bytes: &[u8]) -> PathBuf {
    let path = FOLDER.path().join(name);
    // Removing the file first spares the flush that some file systems make on truncation.
    _ = fs::remove_file(&path);
    fs::write(&path, bytes).unwrap();
    path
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

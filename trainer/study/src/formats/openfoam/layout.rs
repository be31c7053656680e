//! What a new field must agree with in a case, and how a prediction is told from a result.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

pub use super::part::Patch;
use super::{
    Folders, folders,
    part::Part,
    syntax::{FoamFile, HEAD_BYTES, existing},
    times,
};
use crate::storage::Bytes;

/// The `note` in the header of a prediction.
pub const NOTE: &str = "predicted by nirom";

fn head(path: &Path) -> Option<FoamFile> {
    FoamFile::read(&Bytes::open(Some(path).filter(|path| path.is_file())?).ok()?, HEAD_BYTES).ok()
}

pub fn is_prediction(path: &Path) -> bool {
    head(path).is_some_and(|head| head.header("note") == NOTE)
}

/// Whether a solver wrote a time's folder: it saves its state in `uniform`.
pub fn is_solved(time: &Path) -> bool {
    time.join("uniform").exists()
}

/// Whether a time's folder, or a region's within it, has a prediction.
pub fn holds_predictions(time: &Path) -> bool {
    let has_one = |region: String| {
        let mut files = fs::read_dir(time.join(region)).into_iter().flatten().flatten();
        files.any(|file| is_prediction(&file.path()))
    };
    !is_solved(time) && [String::new()].into_iter().chain(folders(time)).any(has_one)
}

/// A region of a case at its last time.
pub struct Layout {
    pub mesh: Part,
    /// The folders that may hold a field of the same name, latest first.
    fields: Vec<PathBuf>,
}

impl Layout {
    /// None if the case has no such region.
    pub fn open(case: &Path, region: &str) -> io::Result<Option<Self>> {
        let whole = Folders::new(vec![case.into()], false);
        let Some(index) = whole.regions.iter().position(|(name, _)| name == region) else {
            return Ok(None);
        };
        let mesh = whole.region(index, &(f64::INFINITY, String::new()))?.parts.remove(0);
        let of = |folder: PathBuf| {
            times(&folder).into_iter().rev().map(move |(_, time)| folder.join(time).join(region))
        };
        Ok(Some(Self {
            mesh,
            fields: of(case.into()).chain(of(case.join("processor0"))).collect(),
        }))
    }

    /// The dimensions of the case's field `name`, such as `[ 0 1 -1 0 0 0 0 ]`, if it has one.
    pub fn dimensions(&self, name: &str) -> Option<String> {
        let read = |folder: &PathBuf| {
            let head = head(&existing(folder.join(name))?)?;
            let mut tokens = head.tokens().find("dimensions").ok()??;
            let words = std::iter::repeat_with(|| tokens.word())
                .take_while(|word| !["", ";"].contains(&word.as_str()));
            Some(words.collect::<Vec<_>>().join(" ")).filter(|text| text.starts_with('['))
        };
        self.fields.iter().find_map(read)
    }
}

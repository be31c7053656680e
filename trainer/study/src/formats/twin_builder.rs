//! Ansys Twin Builder's training data: `doe.csv`, `snapshots/*.bin` and `settings.json`.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use serde_json::Value;
use tempfile::TempDir;

use super::npz::{self, Archive};
use crate::{
    Field,
    array::{self, Array},
    error::{invalid, require},
    storage::{Bytes, Kind, Numbers, Scalar},
};

/// A snapshot or `points.bin`: a 64-bit count, then as many doubles, all little-endian.
pub fn read_bin(bytes: &Bytes, path: &Path) -> io::Result<Array> {
    let count = u64::from_le_bytes(bytes.array(0)?);
    let values = bytes.after(8)?;
    require!(
        count.checked_mul(8) == Some(values.len()),
        "it is cut short, or not a Twin Builder snapshot: it claims {count} values and holds {}",
        values.len() / 8
    );
    let numbers = Numbers::all(values, Scalar { kind: Kind::F64, big_endian: false });
    let is_points = path.file_stem().is_some_and(|stem| stem == "points") && count % 3 == 0;
    let shape = if is_points { vec![numbers.len() / 3, 3] } else { vec![numbers.len()] };
    Ok(Array::of("", shape, numbers))
}

/// The folder of a study.
pub struct Folder {
    path: PathBuf,
    unpacked: Option<TempDir>,
}

impl Folder {
    /// The study at `path`, if that is a folder or a .zip of one.
    pub fn open(path: &Path) -> io::Result<Option<Self>> {
        let is_zip = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("zip"));
        let folder = if path.is_dir() {
            Self { path: path.into(), unpacked: None }
        } else if is_zip && Archive::open(&Bytes::open(path)?)?.arrays().is_err() {
            let unpacked = TempDir::new()?;
            let mut zip = zip::ZipArchive::new(File::open(path)?).map_err(npz::damaged)?;
            zip.extract_unwrapped_root_dir(unpacked.path(), zip::read::root_dir_common_filter)
                .map_err(npz::damaged)?;
            Self { path: unpacked.path().into(), unpacked: Some(unpacked) }
        } else {
            return Ok(None);
        };
        require!(
            folder.table().is_file(),
            "it has no doe.csv, so it is not a Twin Builder study; for other folders, give \
             --inputs TABLE and --fields 'FOLDER/case_{{run}}.vtu'"
        );
        Ok(Some(folder))
    }

    pub fn table(&self) -> PathBuf {
        self.path.join("doe.csv")
    }

    /// Whether the files go away with this value.
    pub fn is_temporary(&self) -> bool {
        self.unpacked.is_some()
    }

    /// Gives `field` the name and the components in `settings.json`, if there is one.
    pub fn describe(&self, field: &mut Field) -> io::Result<()> {
        let path = self.path.join("settings.json");
        if !path.is_file() {
            return Ok(());
        }
        let json = fs::read(path)?;
        let settings: Value = serde_json::from_str(&encoding_rs::UTF_8.decode(&json).0)
            .map_err(|error| invalid!("its settings.json is damaged: {error}"))?;
        if let Some(name) = settings["name"].as_str().filter(|name| !name.is_empty()) {
            field.name = name.into();
        }
        let axes = settings["dimensionality"].as_array().into_iter().flatten();
        let axes: Vec<usize> = axes.filter_map(Value::as_u64).map(|axis| axis as usize).collect();
        let components = match axes[..] {
            // A symmetric tensor is stored as one of its triangles.
            [rows, columns] if rows == columns && settings["symmetricalDim"] == true => {
                rows.saturating_mul(rows.saturating_add(1)) / 2
            }
            _ => array::count(&axes),
        };
        if components > 1 && field.points().is_multiple_of(components) {
            field.shape = vec![field.points() / components, components];
        }
        Ok(())
    }
}

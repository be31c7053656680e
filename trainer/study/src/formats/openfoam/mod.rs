//! An OpenFOAM case: a folder with a mesh, and a folder of fields for each time. A decomposed case
//! has the same in each processor's folder.

mod field;
pub mod layout;
mod part;
mod poly_mesh;
pub mod probes;
mod region;
mod syntax;

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{ArrayFile, linked::folder, steps::Steps};
use crate::{
    array::Array,
    error::{invalid, require},
    limits::{self, MAX_PARTS},
    storage::Bytes,
};
use field::FieldFile;
use part::{Part, Patch};
use region::Region;
use syntax::{FoamFile, GZIP, HEAD_BYTES, existing};

/// The case that `path` is, or that it marks as ParaView's empty `.foam` file does.
pub fn case_at(path: &Path) -> Option<&Path> {
    let is_mark = path.extension().is_some_and(|ending| ending == "foam" || ending == "OpenFOAM")
        && path.is_file();
    let case = if is_mark { folder(path) } else { path };
    let is_case = case.is_dir()
        && ["constant", "system", "processor0"].iter().any(|name| case.join(name).is_dir());
    (is_mark || is_case).then_some(case)
}

/// The names of the folders in `folder`.
fn folders(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let is_folder = |entry: &fs::DirEntry| {
        entry
            .file_type()
            .is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()))
    };
    let mut names: Vec<String> = entries
        .filter(is_folder)
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort();
    names
}

/// The time that a folder's name stands for.
pub fn time_of(name: &str) -> Option<f64> {
    name.parse().ok().filter(|time: &f64| time.is_finite())
}

/// The solver's times. Predictions are left out, lest one be taken for a run's last step.
fn times(folder: &Path) -> Vec<(f64, String)> {
    let mut times: Vec<_> =
        folders(folder).into_iter().filter_map(|name| Some((time_of(&name)?, name))).collect();
    times.retain(|(_, name)| !layout::holds_predictions(&folder.join(name)));
    times.sort_by(|a, b| a.0.total_cmp(&b.0));
    times
}

/// The case's own folder, or its processors' folders.
struct Folders {
    folders: Vec<PathBuf>,
    is_decomposed: bool,
    times: Vec<(f64, String)>,
    /// Each region's name, which is empty for the usual one, and the times at which its mesh changes.
    regions: Vec<(String, Vec<(f64, String)>)>,
}

impl Folders {
    fn new(all: Vec<PathBuf>, is_decomposed: bool) -> Self {
        let Some(first) = all.first() else {
            return Self { folders: all, is_decomposed, times: Vec::new(), regions: Vec::new() };
        };
        let times = times(first);
        let has_mesh =
            |time: &str, region: &str| first.join(time).join(region).join("polyMesh").is_dir();
        let regions = [String::new()].into_iter().chain(folders(&first.join("constant")));
        let changes = |region: String| {
            let changes =
                times.iter().filter(|(_, time)| has_mesh(time, &region)).cloned().collect();
            (region, changes)
        };
        let regions = regions.filter(|region| has_mesh("constant", region)).map(changes).collect();
        Self { folders: all, is_decomposed, times, regions }
    }

    /// A mesh's file is in the latest folder up to `time` that has it, or else in `constant`.
    fn region(&self, index: usize, (time, name): &(f64, String)) -> io::Result<Region> {
        let (region, changes) = &self.regions[index];
        let mesh = |folder: &Path, time: &str| folder.join(time).join(region).join("polyMesh");
        let [points, faces] = ["points", "faces"].map(|file| {
            let has_file = |(at, name): &&(f64, String)| {
                at <= time && existing(mesh(&self.folders[0], name).join(file)).is_some()
            };
            changes.iter().rfind(has_file).map_or("constant", |(_, name)| name)
        });
        let part = |folder: &PathBuf| {
            Part::open(folder.join(name).join(region), mesh(folder, points), mesh(folder, faces))
        };
        let parts: Vec<Part> = self.folders.iter().map(part).collect::<io::Result<_>>()?;
        // A processor's patch towards another is `procBoundary0to3`.
        let towards = |patch: &Patch| {
            patch.name.strip_prefix("procBoundary")?.split_once("to")?.1.parse::<usize>().ok()
        };
        let last =
            parts.iter().flat_map(|part| &part.patches).filter_map(towards).max().unwrap_or(0);
        require!(
            !self.is_decomposed || last < parts.len(),
            "its folder processor{} is missing",
            parts.len()
        );
        Ok(Region { parts, is_decomposed: self.is_decomposed })
    }

    fn step(&self, time: &(f64, String)) -> io::Result<ArrayFile> {
        require!(
            !self.regions.is_empty(),
            "it has no constant/polyMesh; without a mesh, name a field's own file, such as CASE/{}/p",
            time.1
        );
        let mut file = ArrayFile::default();
        for (index, (name, _)) in self.regions.iter().enumerate() {
            let region = self.region(index, time)?;
            let fields = FieldFile::list(&region.parts[0].fields);
            let prefix = if name.is_empty() { String::new() } else { format!("{name}/") };
            let (arrays, mesh) = region.arrays(&prefix, &fields)?;
            // The mesh from which regions were split has no fields.
            if file.arrays.is_empty() {
                file.mesh = Some(mesh);
            }
            file.arrays.extend(arrays);
        }
        Ok(file)
    }
}

/// The steps of a case. A time that was reconstructed is read from the case's own folder.
pub fn read(case: &Path) -> io::Result<ArrayFile> {
    let processors = (0..=MAX_PARTS).map(|rank| case.join(format!("processor{rank}")));
    let processors: Vec<PathBuf> = processors.take_while(|folder| folder.is_dir()).collect();
    limits::check(processors.len(), MAX_PARTS, "processors")?;
    let (whole, split) = (
        Arc::new(Folders::new(vec![case.into()], false)),
        Arc::new(Folders::new(processors, true)),
    );
    let mut steps = Vec::new();
    let sides = if whole.regions.is_empty() && !split.regions.is_empty() {
        [&split, &whole]
    } else {
        [&whole, &split]
    };
    for side in sides {
        steps.extend(side.times.iter().map(|time| (time.clone(), Some(side.clone()))));
    }
    for collated in folders(case).iter().filter(|name| name.starts_with("processors")) {
        steps.extend(times(&case.join(collated)).into_iter().map(|time| (time, None)));
    }
    steps.sort_by(|a, b| a.0.0.total_cmp(&b.0.0));
    steps.dedup_by(|a, b| a.0.0 == b.0.0);
    if steps.is_empty() {
        return sides[0].step(&(0.0, "0".into()));
    }
    let times: Vec<f64> = steps.iter().map(|(time, _)| time.0).collect();
    let is_unsolved = times == [0.0];
    let mut steps = Steps::new(times, move |step| match &steps[step] {
        (time, Some(side)) => side.step(time),
        ((time, _), None) => {
            Err(invalid!("its time {time} is only in collated files; run reconstructPar"))
        }
    })?;
    steps.is_unsolved = is_unsolved;
    Ok(steps.into())
}

/// The file of one field, if `bytes` are an OpenFOAM file. It has a mesh if it is in a case.
pub fn read_field(head: &[u8], bytes: &Bytes, path: &Path) -> io::Result<Option<ArrayFile>> {
    if !head.starts_with(GZIP) && memchr::memmem::find(head, b"FoamFile").is_none() {
        return Ok(None);
    }
    let Ok(head) = FoamFile::read(bytes, HEAD_BYTES) else { return Ok(None) };
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let field = FieldFile::of(&name(path), &head);
    let field =
        field.ok_or_else(|| invalid!("it is an OpenFOAM {}, not a field", head.header("class")))?;
    let (time, case) = (name(folder(path)), Folders::new(vec![folder(folder(path)).into()], false));
    let is_in_case = case.regions.first().is_some_and(|(region, _)| region.is_empty());
    if let Some(value) = time_of(&time).filter(|_| is_in_case) {
        let (mut arrays, mesh) = case.region(0, &(value, time))?.arrays("", &[field])?;
        arrays.truncate(1);
        return Ok(Some(ArrayFile::on_mesh(arrays, mesh)));
    }
    let file = FoamFile::read(bytes, u64::MAX)?;
    let numbers = field::values(field::internal_entry(&file)?, field.width, None)?;
    let array = Array::of_tuples(
        file.header("object"),
        numbers.len() / field.width,
        field.width,
        move || Ok(numbers.clone()),
    );
    Ok(Some(ArrayFile::of(vec![array])))
}

//! Fields on the mesh of an OpenFOAM case, as the files of a time's folder.

use std::{
    collections::HashMap,
    fs,
    io::{self, Write},
    ops::Range,
    path::{Path, PathBuf},
};

use super::OutputFile;
use crate::{
    COORDINATES, Field, StudyError,
    error::{InFile, invalid, quoted, require},
    formats::openfoam::{
        self,
        layout::{self, Layout, NOTE, Patch},
    },
};

/// Writes runs of the same fields for the same case.
///
/// A field is `NAME` or `REGION/NAME`, as when the case is read. On a patch it has the values of
/// the field `PATCH/NAME` if there is one, and else those of the cells beside it. The case's own
/// conditions are not copied, since their values belong to other inputs. The field
/// [`COORDINATES`] moves the mesh's points.
pub struct FoamWriter {
    files: Vec<FieldFile>,
}

struct FieldFile {
    region: String,
    name: String,
    /// None for the mesh's points, which are a bare list.
    dimensions: Option<String>,
    /// `scalar`, `vector`, `symmTensor` or `tensor`, and its number of components.
    kind: (&'static str, usize),
    /// Where its values are in a run.
    inside: Range<usize>,
    patches: Vec<(Patch, Option<Range<usize>>)>,
}

impl FoamWriter {
    /// Whether `output` is named as the folder of a time, and `case` is an OpenFOAM case.
    pub fn suits(case: &Path, output: &Path) -> bool {
        time_of(output).is_some() && openfoam::case_at(case).is_some()
    }

    /// Fits each field to the case's cells or patches. A run is the fields, one after another.
    pub fn new(case: impl AsRef<Path>, fields: &[Field]) -> Result<Self, StudyError> {
        let path = case.as_ref();
        let case = openfoam::case_at(path).ok_or_else(|| invalid!("it is not an OpenFOAM case"));
        case.and_then(|case| Self::fit(case, fields)).in_file(path)
    }

    fn fit(case: &Path, fields: &[Field]) -> io::Result<Self> {
        let (mut ranges, mut names, mut end) = (HashMap::new(), Vec::new(), 0);
        for field in fields {
            // A field that was picked at a time is `p@0.5`.
            let name = field.name.replace('@', "_");
            end += field.points();
            ranges.insert(name.clone(), end - field.points()..end);
            names.push((name, field.name.split('@').next().unwrap_or("")));
        }
        let mut files = Vec::new();
        for (path, solved) in &names {
            let (region, name) = path.rsplit_once('/').unwrap_or(("", path));
            let Some(layout) = Layout::open(case, region)? else { continue };
            if let Some(rest) =
                path.strip_prefix(COORDINATES).filter(|rest| ["", "_std_dev"].contains(rest))
            {
                let inside = ranges.remove(path).unwrap_or_default();
                let points = layout.mesh.points()?.len();
                require!(
                    inside.len() == 3 * points,
                    "it has {points} points, which the model's {path} do not fit"
                );
                let (region, name, kind) = ("polyMesh".into(), "points".into(), ("vector", 3));
                files.extend(rest.is_empty().then(|| FieldFile {
                    region,
                    name,
                    dimensions: None,
                    kind,
                    inside,
                    patches: Vec::new(),
                }));
                continue;
            }
            let is_word = |c: char| c.is_alphanumeric() || "_-+.:(),".contains(c);
            require!(
                name.starts_with(char::is_alphabetic) && name.chars().all(is_word),
                "OpenFOAM cannot have a field called {}",
                quoted(name)
            );
            let inside =
                ranges.remove(path).ok_or_else(|| invalid!("two fields are called {path}"))?;
            let kinds = [("scalar", 1), ("vector", 3), ("symmTensor", 6), ("tensor", 9)];
            let kind =
                kinds.into_iter().find(|(_, width)| width * layout.mesh.cells == inside.len());
            let kind = kind.ok_or_else(|| {
                invalid!(
                    "it has {} cells, which the {} values of {path} do not fit",
                    layout.mesh.cells,
                    inside.len()
                )
            })?;
            let solved = solved.rsplit('/').next().unwrap_or("");
            let dimensions = layout.dimensions(solved.strip_suffix("_std_dev").unwrap_or(solved));
            let mut patches = Vec::new();
            for patch in layout.mesh.patches {
                let own = ranges
                    .remove(format!("{region}/{}/{name}", patch.name).trim_start_matches('/'));
                let fits = own.as_ref().is_none_or(|own| own.len() == patch.faces * kind.1);
                require!(
                    fits,
                    "its patch {} has {} faces, which {name} does not fit",
                    patch.name,
                    patch.faces
                );
                patches.push((patch, own));
            }
            let dimensions = dimensions.or_else(|| Some("[0 0 0 0 0 0 0]".into()));
            files.push(FieldFile {
                region: region.into(),
                name: name.into(),
                dimensions,
                kind,
                inside,
                patches,
            });
        }
        match names.iter().find(|(name, _)| ranges.contains_key(name)) {
            Some((name, _)) if name.contains('/') => Err(invalid!(
                "{name} has no values in the cells; write it to a .vtu file with --mesh CASE:{name}"
            )),
            Some(_) => Err(invalid!(
                "it has no constant/polyMesh; make one with reconstructParMesh -constant"
            )),
            None => Ok(Self { files }),
        }
    }

    /// The folder of the `row`th run from 0: `first`, and then one unit of time later for each.
    pub fn folder(first: &Path, row: usize) -> PathBuf {
        match time_of(first).filter(|_| row > 0) {
            Some(time) => first.with_file_name((time + row as f64).to_string()),
            None => first.into(),
        }
    }

    /// Fails if `folder` is a solver's, or a file that is not a prediction would be replaced.
    pub fn check(&self, folder: &Path) -> Result<(), StudyError> {
        let paths = self.files.iter().map(|file| file.path(folder));
        let mut paths = paths.flat_map(|path| [path.with_added_extension("gz"), path]);
        if layout::is_solved(folder)
            || paths.any(|path| path.exists() && !layout::is_prediction(&path))
        {
            return Err(invalid!("it is not a prediction, so it is kept; choose a new time"))
                .in_file(folder);
        }
        Ok(())
    }

    /// Writes one run to files in `folder` that are yet to be committed.
    pub fn write(&self, folder: &Path, values: &[f32]) -> Result<Vec<OutputFile>, StudyError> {
        self.check(folder)?;
        let write = |field: &FieldFile| {
            fs::create_dir_all(folder.join(&field.region)).in_file(folder)?;
            let mut file = OutputFile::create(field.path(folder))?;
            field.write(&mut file, values).in_file(&field.path(folder))?;
            Ok(file)
        };
        self.files.iter().map(write).collect()
    }
}

fn time_of(folder: &Path) -> Option<f64> {
    openfoam::time_of(folder.file_name()?.to_str()?)
}

impl FieldFile {
    fn path(&self, folder: &Path) -> PathBuf {
        folder.join(&self.region).join(&self.name)
    }

    /// In binary, as OpenFOAM's text has no way to spell a missing value.
    fn write(&self, file: &mut OutputFile, run: &[f32]) -> io::Result<()> {
        let (kind, name) = (self.kind.0, &self.name);
        let class = match self.dimensions {
            Some(_) => format!("vol{}{}Field", kind[..1].to_uppercase(), &kind[1..]),
            None => format!("{kind}Field"),
        };
        writeln!(file, "FoamFile\n{{\n    version 2.0;\n    format binary;\n    class {class};")?;
        writeln!(
            file,
            "    arch \"LSB;label=32;scalar=64\";\n    note \"{NOTE}\";\n    object {name};\n}}\n"
        )?;
        let Some(dimensions) = &self.dimensions else {
            return self.write_list(file, &run[self.inside.clone()], "\n");
        };
        let start = format!("nonuniform List<{kind}>");
        write!(file, "dimensions {dimensions};\n\ninternalField {start}")?;
        self.write_list(file, &run[self.inside.clone()], ";\n")?;
        writeln!(file, "\nboundaryField\n{{")?;
        for (patch, own) in &self.patches {
            let kind = match own {
                Some(_) => "calculated",
                None if patch.is_constraint() => &patch.kind,
                None => "zeroGradient",
            };
            writeln!(file, "    {}\n    {{\n        type {kind};", patch.name)?;
            if let Some(own) = own {
                write!(file, "        value {start}")?;
                self.write_list(file, &run[own.clone()], ";\n")?;
            }
            writeln!(file, "    }}")?;
        }
        writeln!(file, "}}")
    }

    fn write_list(&self, file: &mut OutputFile, values: &[f32], end: &str) -> io::Result<()> {
        write!(file, "\n{}\n(", values.len() / self.kind.1)?;
        values.iter().try_for_each(|&value| file.write_all(&f64::from(value).to_le_bytes()))?;
        write!(file, "){end}")
    }
}

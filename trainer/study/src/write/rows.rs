//! Matrices written a few rows at a time, as .npy or as CSV.

use std::{
    io::{self, Write},
    marker::PhantomData,
    path::Path,
};

use nalgebra::DMatrix;
use npyz::{WriteOptions, WriterBuilder};
use rayon::prelude::*;

use super::OutputFile;
use crate::{
    StudyError,
    error::{InFile, invalid, require},
    names::needs_apostrophe,
};

/// `f32` or `f64`.
pub trait Float: bytemuck::Pod + npyz::AutoSerialize + zmij::Float + Sync {}

impl Float for f32 {}
impl Float for f64 {}

/// Writes a table of inputs, such as a plan of runs, with [`RowWriter`].
pub fn write_table(
    path: impl AsRef<Path>,
    names: &[String],
    table: &DMatrix<f64>,
) -> Result<(), StudyError> {
    let mut writer = RowWriter::create(path, table.nrows(), &[table.ncols()], names)?;
    writer.write(table.transpose().as_slice())?;
    writer.commit()
}

/// [`write_table`] with `categories`: a list for each column, empty for numbers. In a column that has
/// any, each value is a place in the list, and is written as that name.
pub fn write_table_with_categories(
    path: impl AsRef<Path>,
    names: &[String],
    categories: &[Vec<String>],
    table: &DMatrix<f64>,
) -> Result<(), StudyError> {
    let path = path.as_ref();
    if categories.iter().all(Vec::is_empty) {
        return write_table(path, names, table);
    }
    let no_text = || invalid!("a .npy file cannot name categories; write .csv or .tsv");
    let delimiter =
        delimiter_for(path).and_then(|found| found.ok_or_else(no_text)).in_file(path)?;
    let (mut file, mut digits) = (OutputFile::create(path)?, zmij::Buffer::new());
    write_names(&mut file, delimiter, names).in_file(path)?;
    for row in table.row_iter() {
        for (column, (&value, list)) in row.iter().zip(categories).enumerate() {
            let end = if column + 1 == row.len() { b'\n' } else { delimiter };
            match list.get(value as usize) {
                Some(name) => write_name(&mut file, name),
                None => file.write_all(digits.format(value).as_bytes()),
            }
            .and_then(|()| file.write_all(&[end]))
            .in_file(path)?;
        }
    }
    file.commit()
}

/// Streams rows to an [`OutputFile`]: binary if the path ends in `.npy`, with tabs if it ends in
/// `.tsv`, and otherwise as CSV. Numbers in text have the fewest digits that read back exactly.
pub struct RowWriter<T> {
    file: OutputFile,
    /// None for .npy.
    delimiter: Option<u8>,
    width: usize,
    values_left: usize,
    /// Buffers for text, kept from one write to the next.
    texts: Vec<Vec<u8>>,
    values: PhantomData<T>,
}

impl<T: Float> RowWriter<T> {
    /// Starts a file of `rows` rows of the given `shape`. Only text uses the columns' `names`.
    pub fn create(
        path: impl AsRef<Path>,
        rows: usize,
        shape: &[usize],
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, StudyError> {
        let path = path.as_ref();
        let delimiter = delimiter_for(path).in_file(path)?;
        let mut file = OutputFile::create(path)?;
        match delimiter {
            Some(delimiter) => write_names(&mut file, delimiter, names),
            None => write_npy_header::<T>(&mut file, rows, shape),
        }
        .in_file(path)?;
        let width = shape.iter().product();
        Ok(Self {
            file,
            delimiter,
            width,
            values_left: rows * width,
            texts: Vec::new(),
            values: PhantomData,
        })
    }

    /// Appends whole rows, one after another.
    pub fn write(&mut self, values: &[T]) -> Result<(), StudyError> {
        assert!(values.len() <= self.values_left && values.len().is_multiple_of(self.width));
        self.values_left -= values.len();
        let written = match self.delimiter {
            None => self.file.write_all(bytemuck::cast_slice(values)),
            Some(delimiter) => self.write_text(values, delimiter),
        };
        written.in_file(self.file.path())
    }

    fn write_text(&mut self, values: &[T], delimiter: u8) -> io::Result<()> {
        /// Values that one thread turns into text at a time, and the pieces that are held.
        const PIECE: usize = 1 << 14;
        const PIECES: usize = 16;
        let width = self.width;
        for (first, values) in (0..).step_by(PIECES * PIECE).zip(values.chunks(PIECES * PIECE)) {
            self.texts.resize(values.len().div_ceil(PIECE), Vec::new());
            let spell = |(piece, text): (usize, &mut Vec<u8>)| {
                let values = &values[piece * PIECE..values.len().min((piece + 1) * PIECE)];
                spell(values, (first + piece * PIECE) % width, width, delimiter, text);
            };
            match &mut self.texts[..] {
                [text] => spell((0, text)),
                texts => texts.par_iter_mut().enumerate().for_each(spell),
            }
            self.texts.iter().try_for_each(|text| self.file.write_all(text))?;
        }
        Ok(())
    }

    /// The file with all its rows, to be committed.
    pub fn finish(self) -> OutputFile {
        assert_eq!(self.values_left, 0, "every row is written");
        self.file
    }

    /// Puts the file in place.
    pub fn commit(self) -> Result<(), StudyError> {
        self.finish().commit()
    }
}

fn delimiter_for(path: &Path) -> io::Result<Option<u8>> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    let read_only =
        ["npz", "mat", "h5", "hdf5", "xlsx", "xls", "vtk", "vtu", "json", "nirom", "bin"];
    require!(
        !read_only.contains(&extension.as_str()),
        "this output can be .npy, .csv or .tsv, not .{extension}"
    );
    Ok(match extension.as_str() {
        "npy" => None,
        "tsv" => Some(b'\t'),
        _ => Some(b','),
    })
}

/// Replaces `text` by `values`, the first of which is in `column` of rows of `width`.
fn spell<T: Float>(
    values: &[T],
    mut column: usize,
    width: usize,
    delimiter: u8,
    text: &mut Vec<u8>,
) {
    // Copying digits just after they are written stalls the processor, so several wait their turn.
    let mut buffers = [(); 16].map(|()| zmij::Buffer::new());
    text.clear();
    for values in values.chunks(buffers.len()) {
        let mut numbers = [""; 16];
        for ((number, buffer), &value) in numbers.iter_mut().zip(&mut buffers).zip(values) {
            *number = buffer.format(value);
        }
        for number in &numbers[..values.len()] {
            text.extend_from_slice(number.as_bytes());
            column = if column + 1 == width { 0 } else { column + 1 };
            text.push(if column == 0 { b'\n' } else { delimiter });
        }
    }
}

fn write_names(
    file: &mut OutputFile,
    delimiter: u8,
    names: impl IntoIterator<Item = impl AsRef<str>>,
) -> io::Result<()> {
    for (column, name) in names.into_iter().enumerate() {
        let name = name.as_ref().trim_matches(|c: char| c.is_whitespace() || c.is_control());
        require!(!name.is_empty(), "column {} has no name", column + 1);
        if column > 0 {
            file.write_all(&[delimiter])?;
        }
        write_name(file, name)?;
    }
    file.write_all(b"\n")
}

/// Quotes keep a name whole whichever delimiter its reader expects.
fn write_name(file: &mut OutputFile, name: &str) -> io::Result<()> {
    let guard = if needs_apostrophe(name) { "'" } else { "" };
    if name.contains(|c: char| c.is_control() || matches!(c, ',' | ';' | '"' | '#' | '%' | '|')) {
        let name = name.replace(char::is_control, " ").replace('"', "\"\"");
        write!(file, "\"{guard}{name}\"")
    } else {
        [guard, name].iter().try_for_each(|text| file.write_all(text.as_bytes()))
    }
}

fn write_npy_header<T: Float>(
    file: &mut OutputFile,
    rows: usize,
    shape: &[usize],
) -> io::Result<()> {
    let shape: Vec<u64> = [rows].iter().chain(shape).map(|&axis| axis as u64).collect();
    let header = WriteOptions::new_header_only().dtype(T::default_dtype()).shape(&shape);
    header.writer(file).write_header_only().map(drop)
}

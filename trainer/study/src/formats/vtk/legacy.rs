//! VTK's legacy files: keywords on lines of text, each followed by text or big-endian numbers.

use std::{io, str::FromStr, sync::Arc};

use super::{
    Data, Piece,
    stored::{Form, Stored},
};
use crate::{
    error::{invalid, quoted, require},
    storage::{Kind, Scalar},
};

pub fn read(file: &Arc<Vec<u8>>) -> io::Result<Piece> {
    let mut parser =
        Parser { file, at: 0, is_binary: false, on_cells: None, piece: Piece::default() };
    let major = parser.line().iter().find(|byte| byte.is_ascii_digit());
    parser.piece.has_vtk_8_order = major < Some(&b'5');
    let _title = parser.line();
    parser.is_binary = parser.word().eq_ignore_ascii_case("binary");
    loop {
        match parser.word().to_ascii_uppercase().as_str() {
            "" => return Ok(parser.piece),
            keyword => parser.section(keyword)?,
        }
    }
}

struct Parser<'a> {
    file: &'a Arc<Vec<u8>>,
    at: usize,
    is_binary: bool,
    /// Whether arrays belong to cells or to points; none before either's section.
    on_cells: Option<bool>,
    piece: Piece,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.file[self.at..]
    }

    /// The rest of the line.
    fn line(&mut self) -> &'a [u8] {
        let rest = self.rest();
        let len = memchr::memchr(b'\n', rest).map_or(rest.len(), |end| end + 1);
        self.at += len;
        rest[..len].trim_ascii()
    }

    fn word_bytes(&mut self) -> &'a [u8] {
        let rest = self.rest().trim_ascii_start();
        let len = rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len());
        self.at = self.file.len() - rest.len() + len;
        &rest[..len]
    }

    /// The next word, which is empty at the end.
    fn word(&mut self) -> String {
        String::from_utf8_lossy(self.word_bytes()).into_owned()
    }

    /// Takes the next word if it is `keyword`.
    fn accept(&mut self, keyword: &str) -> bool {
        let rest = self.rest().trim_ascii_start();
        let is_next = rest
            .get(..keyword.len())
            .is_some_and(|word| word.eq_ignore_ascii_case(keyword.as_bytes()));
        is_next && !self.word_bytes().is_empty()
    }

    fn number<T: FromStr>(&mut self) -> io::Result<T> {
        let word = self.word();
        word.parse()
            .map_err(|_| invalid!("it is cut short or damaged: {} is not a number", quoted(&word)))
    }

    fn triple<T: FromStr>(&mut self) -> io::Result<[T; 3]> {
        Ok([self.number()?, self.number()?, self.number()?])
    }

    fn section(&mut self, keyword: &str) -> io::Result<()> {
        match keyword {
            "DATASET" => drop(self.word()),
            "DIMENSIONS" => {
                let lattice = self.triple()?;
                self.piece.set_lattice(lattice);
            }
            "ORIGIN" => self.piece.image.origin = self.triple()?,
            "SPACING" | "ASPECT_RATIO" => self.piece.image.spacing = self.triple()?,
            "DIRECTION" => {
                let rows = [self.triple()?, self.triple()?, self.triple()?];
                self.piece.image.direction.copy_from_slice(rows.as_flattened());
            }
            "POINTS" => {
                self.piece.points = self.number()?;
                self.geometry("Points", self.piece.points, 3, None)?;
            }
            "X_COORDINATES" | "Y_COORDINATES" | "Z_COORDINATES" => {
                let (axis, count) = (keyword.as_bytes()[0] - b'X', self.number()?);
                self.geometry(&format!("Coordinates/{axis}"), count, 1, None)?;
            }
            "CELLS" => self.cells("Cells")?,
            "VERTICES" => self.cells("Verts")?,
            "LINES" => self.cells("Lines")?,
            "POLYGONS" => self.cells("Polys")?,
            "TRIANGLE_STRIPS" => self.cells("Strips")?,
            "CELL_TYPES" => {
                let count = self.number()?;
                self.geometry("Cells/types", count, 1, Some("int"))?;
            }
            "POINT_DATA" => (self.on_cells, self.piece.points) = (Some(false), self.number()?),
            "CELL_DATA" => (self.on_cells, self.piece.cells) = (Some(true), self.number()?),
            "FIELD" => self.field()?,
            _ => self.attribute(keyword)?,
        }
        Ok(())
    }

    fn geometry(
        &mut self,
        place: &str,
        tuples: usize,
        components: usize,
        type_name: Option<&str>,
    ) -> io::Result<()> {
        let type_name = type_name.map_or_else(|| self.word(), String::from);
        let stored = self.values(&type_name, tuples, components)?;
        self.piece.geometry.extend(stored.map(|stored| (place.to_owned(), stored)));
        Ok(())
    }

    /// Before version 5, one list gives each cell's number of points and then those points.
    fn cells(&mut self, place: &str) -> io::Result<()> {
        let (count, len): (usize, usize) = (self.number()?, self.number()?);
        let has_offsets = self.accept("OFFSETS");
        self.piece.cells =
            self.piece.cells.saturating_add(count.saturating_sub(has_offsets.into()));
        if !has_offsets {
            return self.geometry(&format!("{place}/counted"), len, 1, Some("int"));
        }
        self.geometry(&format!("{place}/starts"), count, 1, None)?;
        require!(self.accept("CONNECTIVITY"), "it is damaged: its cells have no CONNECTIVITY");
        self.geometry(&format!("{place}/connectivity"), len, 1, None)
    }

    fn attribute(&mut self, keyword: &str) -> io::Result<()> {
        let name = self.word();
        let mut tuples =
            if self.on_cells == Some(true) { self.piece.cells } else { self.piece.points };
        let colours = if self.is_binary { "unsigned_char" } else { "float" }.to_owned();
        let (mut components, type_name) = match keyword {
            "SCALARS" | "GLOBAL_IDS" | "PEDIGREE_IDS" | "EDGE_FLAGS" => (1, self.word()),
            "VECTORS" | "NORMALS" => (3, self.word()),
            "TENSORS6" => (6, self.word()),
            "TENSORS" => (9, self.word()),
            "TEXTURE_COORDINATES" => (self.number()?, self.word()),
            "COLOR_SCALARS" => (self.number()?, colours),
            "LOOKUP_TABLE" => {
                tuples = self.number()?;
                (4, colours)
            }
            _ => return Err(invalid!("it is damaged: {} is not a VTK keyword", quoted(keyword))),
        };
        if keyword == "SCALARS" {
            let mut line = self
                .rest()
                .split(|&byte| byte == b'\n')
                .next()
                .unwrap_or_default()
                .split(u8::is_ascii_whitespace);
            if line.find(|word| !word.is_empty()).is_some_and(|word| word[0].is_ascii_digit()) {
                components = self.number()?;
            }
            if self.accept("LOOKUP_TABLE") {
                self.word();
            }
        }
        let stored = self.values(&type_name, tuples, components)?;
        // Colours are scaled differently in text and in binary.
        self.add(
            &name,
            components,
            stored.filter(|_| !["LOOKUP_TABLE", "COLOR_SCALARS"].contains(&keyword)),
        );
        Ok(())
    }

    fn field(&mut self) -> io::Result<()> {
        let _name = self.word();
        for _ in 0..self.number::<usize>()? {
            let name = self.word();
            if name != "NULL_ARRAY" {
                let (components, tuples, type_name) = (self.number()?, self.number()?, self.word());
                let stored = self.values(&type_name, tuples, components)?;
                self.add(&name, components, stored);
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str, components: usize, stored: Option<Stored>) {
        if let (Some(on_cells), Some(stored)) = (self.on_cells, stored) {
            let name = percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned();
            self.piece.data.push(Data { name, on_cells, components, stored });
        }
    }

    /// Passes over the array that follows. Strings and bits give no numbers.
    fn values(
        &mut self,
        type_name: &str,
        tuples: usize,
        components: usize,
    ) -> io::Result<Option<Stored>> {
        let type_name = type_name.to_ascii_lowercase();
        // Numbers in text may start on the keyword's own line.
        if self.is_binary || type_name.ends_with("string") {
            self.line();
        }
        let (start, count) = (self.at, tuples.saturating_mul(components));
        let kind = kind(&type_name);
        let held = self.rest().len();
        require!(
            count / 8 <= held,
            "it is cut short or damaged: it claims {count} values in {held} bytes"
        );
        match (type_name.as_str(), kind, self.is_binary) {
            (_, Some(kind), true) => self.skip(count * Scalar { kind, big_endian: true }.size())?,
            ("bit", _, true) => self.skip(count.div_ceil(8))?,
            ("string" | "utf8_string", _, true) => {
                (0..count).try_for_each(|_| self.skip_string())?
            }
            ("string" | "utf8_string", _, false) => (0..count).for_each(|_| _ = self.line()),
            ("bit", ..) | (_, Some(_), _) => {
                let is_whole = (0..count).all(|_| !self.word_bytes().is_empty());
                require!(is_whole, "it is cut short in an array of {count} values");
            }
            _ => {
                return Err(invalid!("it has an array of the unknown type {}", quoted(&type_name)));
            }
        }
        let form =
            if self.is_binary { Form::Raw(start..self.at) } else { Form::Text(start..self.at) };
        self.skip_metadata(components);
        Ok(kind.map(|kind| Stored { file: self.file.clone(), kind, form }))
    }

    fn skip(&mut self, len: usize) -> io::Result<()> {
        let held = self.rest().len();
        require!(
            len <= held,
            "it is cut short or damaged: an array claims {len} bytes where it holds {held}"
        );
        self.at += len;
        Ok(())
    }

    /// The top two bits of a string's length say whether the length takes 8, 4, 2 or 1 bytes.
    fn skip_string(&mut self) -> io::Result<()> {
        let rest = self.rest();
        let first = rest.first().copied().unwrap_or(0);
        let size = 8 >> (first >> 6);
        self.skip(size)?;
        let len = rest[1..size]
            .iter()
            .fold(u64::from(first & 0x3f), |len, &byte| len << 8 | u64::from(byte));
        self.skip(usize::try_from(len).unwrap_or(usize::MAX))
    }

    /// Notes on an array end at an empty line, but a component with no name is one too.
    fn skip_metadata(&mut self, components: usize) {
        if !self.accept("METADATA") {
            return;
        }
        self.line();
        loop {
            match self.line() {
                b"" => return,
                b"COMPONENT_NAMES" => {
                    (0..components.min(self.rest().len())).for_each(|_| _ = self.line())
                }
                _ => {}
            }
        }
    }
}

fn kind(type_name: &str) -> Option<Kind> {
    Some(match type_name {
        "char" | "signed_char" | "vtktypeint8" => Kind::I8,
        "short" | "vtktypeint16" => Kind::I16,
        // Identifiers are written as 32 bits, whatever their size in memory.
        "int" | "vtkidtype" | "vtktypeint32" => Kind::I32,
        "long" | "vtktypeint64" => Kind::I64,
        "unsigned_char" | "vtktypeuint8" => Kind::U8,
        "unsigned_short" | "vtktypeuint16" => Kind::U16,
        "unsigned_int" | "vtktypeuint32" => Kind::U32,
        "unsigned_long" | "vtktypeuint64" => Kind::U64,
        "float" | "vtktypefloat32" => Kind::F32,
        "double" | "vtktypefloat64" => Kind::F64,
        _ => return None,
    })
}

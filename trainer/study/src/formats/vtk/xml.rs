//! VTK's XML files: .vtu, .vtp, .vts, .vtr and .vti.

use std::{
    io,
    ops::Range,
    str::FromStr,
    sync::{Arc, OnceLock},
};

use quick_xml::{
    Reader, XmlVersion,
    events::{BytesStart, Event},
};

use super::{
    Data, GRIDS, Image, Piece,
    encoding::{Binary, Compressor},
    stored::{Appended, Form, Stored},
};
use crate::{
    error::{invalid, quoted, require},
    storage::{Kind, Scalar},
};

/// The `type` of the file that starts with `head`. It is empty for a legacy file.
pub fn kind_of(head: &[u8]) -> String {
    let start = memchr::memmem::find(head, b"<VTKFile").filter(|_| !super::is_legacy(head));
    match start.map(|start| Reader::from_reader(&head[start..]).read_event()) {
        Some(Ok(Event::Start(tag))) => Tag(tag).text("type"),
        _ => String::new(),
    }
}

pub fn read(file: &Arc<Vec<u8>>) -> io::Result<Vec<Piece>> {
    let mut parser = Parser {
        file,
        binary: Binary { header: Scalar { kind: Kind::U32, big_endian: false }, compressor: None },
        appended: Arc::default(),
        offsets: Vec::new(),
        image: Image::default(),
        has_vtk_8_order: true,
        pieces: Vec::new(),
    };
    let mut reader = Reader::from_reader(file.as_slice());
    reader.config_mut().expand_empty_elements = true;
    let mut parents: Vec<String> = Vec::new();
    // The open array, and the longest text directly inside it, beside which there may be notes.
    let mut array: Option<(Tag, usize, Range<usize>)> = None;
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event().map_err(|error| invalid!("its XML is damaged: {error}"))?;
        let end = reader.buffer_position() as usize;
        match event {
            Event::Start(tag) => {
                let tag = Tag(tag);
                let name = tag.name();
                match name.as_str() {
                    // What follows need not be XML.
                    "AppendedData" => return parser.finish_at_appended(&tag, end),
                    "DataArray" => array = Some((tag, parents.len() + 1, end..end)),
                    _ => parser.start(&name, &tag)?,
                }
                parents.push(name);
            }
            Event::Text(_) => {
                if let Some((_, _, text)) = array.as_mut().filter(|array| array.1 == parents.len())
                    && file[start..end].trim_ascii().len() > file[text.clone()].trim_ascii().len()
                {
                    *text = start..end;
                }
            }
            Event::End(_) => {
                let array = array.take_if(|array| array.1 == parents.len());
                parents.pop();
                if let (Some((tag, _, text)), Some(parent)) = (array, parents.last()) {
                    parser.add_array(parent, &tag, text)?;
                }
            }
            Event::Eof => {
                require!(
                    parents.is_empty(),
                    "it is cut short inside <{}>",
                    parents[parents.len() - 1]
                );
                return Ok(parser.pieces);
            }
            _ => {}
        }
    }
}

struct Tag<'a>(BytesStart<'a>);

impl Tag<'_> {
    fn name(&self) -> String {
        self.0.name().as_ref().to_owned()
    }

    /// An attribute, which is empty if it is absent.
    fn text(&self, name: &str) -> String {
        let attribute = self.0.try_get_attribute(name).ok().flatten();
        let value = attribute
            .and_then(|attribute| attribute.normalized_value(XmlVersion::Implicit1_0).ok());
        value.unwrap_or_default().trim().to_owned()
    }

    fn numbers<T: FromStr, const N: usize>(&self, name: &str) -> io::Result<Option<[T; N]>> {
        let text = self.text(name);
        if text.is_empty() {
            return Ok(None);
        }
        let numbers: Option<Vec<T>> =
            text.split_ascii_whitespace().map(|word| word.parse().ok()).collect();
        let numbers = numbers.and_then(|numbers| numbers.try_into().ok());
        numbers.map(Some).ok_or_else(|| invalid!("it is damaged: {name} is {}", quoted(&text)))
    }

    fn count(&self, name: &str, default: usize) -> io::Result<usize> {
        Ok(self.numbers(name)?.map_or(default, |[count]| count))
    }
}

struct Parser<'a> {
    file: &'a Arc<Vec<u8>>,
    binary: Binary,
    appended: Arc<OnceLock<Appended>>,
    offsets: Vec<usize>,
    image: Image,
    has_vtk_8_order: bool,
    pieces: Vec<Piece>,
}

impl Parser<'_> {
    fn start(&mut self, name: &str, tag: &Tag) -> io::Result<()> {
        match name {
            "VTKFile" => self.start_file(tag)?,
            "ImageData" => {
                let image = &mut self.image;
                image.origin = tag.numbers("Origin")?.unwrap_or(image.origin);
                image.spacing = tag.numbers("Spacing")?.unwrap_or(image.spacing);
                image.direction = tag.numbers("Direction")?.unwrap_or(image.direction);
            }
            "Piece" => {
                let mut piece = Piece {
                    image: self.image.clone(),
                    has_vtk_8_order: self.has_vtk_8_order,
                    ..Piece::default()
                };
                piece.points = tag.count("NumberOfPoints", 0)?;
                for cells in ["Cells", "Verts", "Lines", "Polys", "Strips"] {
                    piece.cells =
                        piece.cells.saturating_add(tag.count(&format!("NumberOf{cells}"), 0)?);
                }
                if let Some(extent) = tag.numbers::<i32, 6>("Extent")? {
                    let ends =
                        |axis: usize| [extent[2 * axis], extent[2 * axis + 1]].map(i64::from);
                    let ends = [0, 1, 2].map(ends);
                    piece.set_lattice(ends.map(|[first, last]| (last - first + 1).max(0) as usize));
                    piece.image.first_index = ends.map(|[first, _]| first as f64);
                }
                self.pieces.push(piece);
            }
            _ => {}
        }
        Ok(())
    }

    fn start_file(&mut self, tag: &Tag) -> io::Result<()> {
        let grid = tag.text("type");
        require!(
            GRIDS.contains(&grid.as_str()),
            "it is a VTK {grid}; save it as one .vtu (in ParaView, with Merge Blocks)"
        );
        let kind = if tag.text("header_type") == "UInt64" { Kind::U64 } else { Kind::U32 };
        self.binary.header = Scalar { kind, big_endian: tag.text("byte_order") == "BigEndian" };
        self.binary.compressor = match tag.text("compressor").as_str() {
            "" => None,
            "vtkZLibDataCompressor" => Some(Compressor::Zlib),
            "vtkLZ4DataCompressor" => Some(Compressor::Lz4),
            "vtkLZMADataCompressor" => Some(Compressor::Lzma),
            other => return Err(invalid!("its compressor, {other}, is not zlib, LZ4 or LZMA")),
        };
        self.has_vtk_8_order =
            !tag.text("version").parse().is_ok_and(|version: f64| version >= 2.1);
        Ok(())
    }

    fn add_array(&mut self, parent: &str, tag: &Tag, text: Range<usize>) -> io::Result<()> {
        let Some(kind) = kind(&tag.text("type")) else { return Ok(()) };
        let stored = self.stored(tag, kind, text)?;
        let Some(piece) = self.pieces.last_mut() else { return Ok(()) };
        let name = tag.text("Name");
        let place = match parent {
            "PointData" | "CellData" => {
                let components = tag.count("NumberOfComponents", 1)?;
                piece.data.push(Data { name, on_cells: parent == "CellData", components, stored });
                return Ok(());
            }
            "Points" => parent.to_owned(),
            "Coordinates" => {
                let mut places = (0..3).map(|axis| format!("Coordinates/{axis}"));
                places.find(|place| !piece.geometry.contains_key(place)).unwrap_or_default()
            }
            _ => format!("{parent}/{name}"),
        };
        piece.geometry.insert(place, stored);
        Ok(())
    }

    fn stored(&mut self, tag: &Tag, kind: Kind, text: Range<usize>) -> io::Result<Stored> {
        let form = match tag.text("format").as_str() {
            "appended" => {
                let offset = tag.count("offset", 0)?;
                self.offsets.push(offset);
                Form::Appended(offset, self.binary, self.appended.clone())
            }
            "binary" => Form::Base64(text, self.binary),
            _ => Form::Text(text),
        };
        Ok(Stored { file: self.file.clone(), kind, form })
    }

    /// The data starts after an underscore.
    fn finish_at_appended(mut self, tag: &Tag, tag_end: usize) -> io::Result<Vec<Piece>> {
        if let Some(underscore) = memchr::memchr(b'_', &self.file[tag_end..]) {
            self.offsets.sort_unstable();
            let (start, is_base64) = (tag_end + underscore + 1, tag.text("encoding") != "raw");
            self.appended.get_or_init(|| Appended { start, is_base64, offsets: self.offsets });
        }
        Ok(self.pieces)
    }
}

/// The kind of `Float32`, `UInt8` and the like.
fn kind(name: &str) -> Option<Kind> {
    let bits = name.trim_start_matches(char::is_alphabetic);
    let letter = match &name[..name.len() - bits.len()] {
        "Float" => 'f',
        "Int" => 'i',
        "UInt" => 'u',
        _ => return None,
    };
    Kind::of(letter, bits.parse::<u64>().ok()? / 8)
}

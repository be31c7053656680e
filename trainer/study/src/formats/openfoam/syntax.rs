//! OpenFOAM's files: a header, then dictionaries and lists, whose numbers are text or binary.

use std::{
    io::{self, Read},
    path::{Path, PathBuf},
};

use flate2::bufread::MultiGzDecoder;

use crate::{
    error::{invalid, quoted, require},
    storage::{Bytes, Kind, Numbers, Scalar},
};

pub const GZIP: &[u8] = b"\x1f\x8b";
/// A header lies within this many bytes, comments included.
pub const HEAD_BYTES: u64 = 4096;

/// `path`, or else that with `.gz`, if it is a file.
pub fn existing(path: PathBuf) -> Option<PathBuf> {
    [path.clone(), path.with_added_extension("gz")].into_iter().find(|path| path.is_file())
}

/// The numbers in a value of a type such as `vector`, `List<vector>` or `volVectorField`.
pub fn components(name: &str) -> Option<usize> {
    let name = name.to_ascii_lowercase();
    let types = [
        ("sphericaltensor", 1),
        ("symmtensor", 6),
        ("tensor", 9),
        ("vector", 3),
        ("scalar", 1),
        ("label", 1),
    ];
    types.into_iter().find(|(kind, _)| name.contains(kind)).map(|(_, count)| count)
}

pub struct FoamFile {
    bytes: Vec<u8>,
    /// Where the header ends.
    body: usize,
    header: Vec<(String, String)>,
}

impl FoamFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::read(&Bytes::open(path)?, u64::MAX)
    }

    /// The first `limit` bytes of a file, which may be gzipped.
    pub fn read(file: &Bytes, limit: u64) -> io::Result<Self> {
        let mut bytes = Vec::new();
        if file.head(2)? == GZIP {
            let unpacked = MultiGzDecoder::new(file.reader()).take(limit).read_to_end(&mut bytes);
            unpacked.map_err(|error| invalid!("its gzip data is damaged: {error}"))?;
        } else {
            bytes = file.head(limit)?;
        }
        let mut tokens = Tokens { rest: &bytes, binary: None };
        require!(tokens.next() == b"FoamFile", "it is not an OpenFOAM file");
        tokens.expect(b"{")?;
        let mut header = Vec::new();
        while let Some((key, mut value)) = tokens.entry()? {
            header.push((key, value.word()));
        }
        Ok(Self { body: bytes.len() - tokens.rest.len(), bytes, header })
    }

    /// An entry of the header, which is empty if it is absent.
    pub fn header(&self, key: &str) -> &str {
        self.header.iter().find(|entry| entry.0 == key).map_or("", |entry| &entry.1)
    }

    /// What follows the header.
    pub fn tokens(&self) -> Tokens<'_> {
        let has = |part: &str| self.header("arch").contains(part);
        let label = if has("label=64") { Kind::I64 } else { Kind::I32 };
        let scalar = if has("scalar=32") { Kind::F32 } else { Kind::F64 };
        let binary = [label, scalar].map(|kind| Scalar { kind, big_endian: has("MSB") });
        Tokens {
            rest: &self.bytes[self.body..],
            binary: (self.header("format") == "binary").then_some(binary),
        }
    }
}

/// A place in a file.
#[derive(Clone)]
pub struct Tokens<'a> {
    rest: &'a [u8],
    /// How a binary file stores labels, which are integers, and scalars.
    binary: Option<[Scalar; 2]>,
}

fn cut_short() -> io::Error {
    invalid!("it is cut short")
}

impl<'a> Tokens<'a> {
    /// Takes all up to the end of the first `end` that is after `start`.
    fn through(&mut self, start: usize, end: &[u8]) -> &'a [u8] {
        let found = memchr::memmem::find(&self.rest[start..], end);
        self.take(found.map_or(self.rest.len(), |at| start + at + end.len()))
    }

    fn take(&mut self, len: usize) -> &'a [u8] {
        self.rest.split_off(..len).unwrap_or_default()
    }

    /// A mark, a word, a string or a piece of code. It is empty at the end.
    pub fn next(&mut self) -> &'a [u8] {
        let is_end = |byte: &u8| byte.is_ascii_whitespace() || b"(){}[];\"".contains(byte);
        loop {
            self.rest = self.rest.trim_ascii_start();
            match self.rest {
                [b'/', b'/', ..] => self.through(2, b"\n"),
                [b'/', b'*', ..] => self.through(2, b"*/"),
                [b'#', b'{', ..] => return self.through(2, b"#}"),
                [b'"', ..] => return self.through(1, b"\""),
                rest => {
                    return self
                        .take(rest.iter().position(is_end).map_or(rest.len(), |len| len.max(1)));
                }
            };
        }
    }

    pub fn peek(&self) -> &'a [u8] {
        self.clone().next()
    }

    /// The next token as text, without quotes.
    pub fn word(&mut self) -> String {
        String::from_utf8_lossy(self.next()).trim_matches('"').to_owned()
    }

    pub fn expect(&mut self, mark: &[u8]) -> io::Result<()> {
        match self.next() {
            found if found == mark => Ok(()),
            b"" => Err(cut_short()),
            found => Err(invalid!(
                "it has {} in place of {}",
                quoted(&String::from_utf8_lossy(found)),
                mark.escape_ascii()
            )),
        }
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> io::Result<T> {
        let word = self.word();
        word.parse().map_err(|_| invalid!("it has {} in place of a number", quoted(&word)))
    }

    /// The next keyword of a dictionary, skipping directives such as `#include`. None at its end.
    fn keyword(&mut self) -> Option<String> {
        loop {
            match self.peek() {
                b"" | b"}" | b")" => {
                    self.next();
                    return None;
                }
                b";" => _ = self.next(),
                [b'#', ..] => _ = (self.next(), self.through(0, b"\n")),
                _ => return Some(self.word()),
            }
        }
    }

    /// The next keyword of a dictionary and the start of its value, which is passed over.
    pub fn entry(&mut self) -> io::Result<Option<(String, Self)>> {
        let Some(key) = self.keyword() else { return Ok(None) };
        let value = self.clone();
        self.skip_value().map(|()| Some((key, value)))
    }

    /// The start of the value of `key` in this dictionary.
    pub fn find(mut self, key: &str) -> io::Result<Option<Self>> {
        if self.peek() == b"{" {
            self.next();
        }
        while let Some(found) = self.keyword() {
            if found == key {
                return Ok(Some(self));
            }
            self.skip_value()?;
        }
        Ok(None)
    }

    /// A value ends at a semicolon, or with its closing brace.
    fn skip_value(&mut self) -> io::Result<()> {
        let mut depth = 0_usize;
        loop {
            match self.next() {
                b"" => return Err(cut_short()),
                b";" if depth == 0 => return Ok(()),
                b"}" if depth <= 1 => return Ok(()),
                b"{" => depth += 1,
                b"}" => depth -= 1,
                list if list.starts_with(b"List<") => {
                    let name = String::from_utf8_lossy(list);
                    match (components(&name), self.binary) {
                        (Some(width), Some(binary)) => {
                            _ = self.raw(width, binary[usize::from(!name.contains("label"))])?
                        }
                        (Some(_), None) => {
                            _ = self.take(memchr::memchr(b';', self.rest).ok_or_else(cut_short)?)
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
    }

    /// The bytes of a binary list. An empty one may have no brackets.
    fn raw(&mut self, width: usize, scalar: Scalar) -> io::Result<&'a [u8]> {
        let count: usize = self.number()?;
        if count == 0 && self.peek() != b"(" {
            return Ok(&[]);
        }
        self.expect(b"(")?;
        let bytes = self
            .rest
            .split_off(..count.saturating_mul(width * scalar.size()))
            .ok_or_else(cut_short)?;
        self.expect(b")").map(|()| bytes)
    }

    /// A number, or the numbers in brackets to any depth, as text.
    pub fn numbers(&mut self) -> io::Result<Vec<f64>> {
        if self.peek() != b"(" {
            return Ok(vec![self.number()?]);
        }
        let (mut values, mut depth) = (Vec::new(), 0_usize);
        loop {
            let len = match *self.rest.first().ok_or_else(cut_short)? {
                b' ' | b'\n' | b'\r' | b'\t' => 1,
                b'(' => {
                    depth += 1;
                    1
                }
                b')' if depth == 1 => return self.expect(b")").map(|()| values),
                b')' => {
                    depth -= 1;
                    1
                }
                b'/' if self.rest.starts_with(b"//") => self.clone().through(2, b"\n").len(),
                b'/' if self.rest.starts_with(b"/*") => self.clone().through(2, b"*/").len(),
                _ => {
                    let (value, len) = fast_float2::parse_partial(self.rest).map_err(|_| {
                        invalid!("it has {} in place of a number", quoted(&self.clone().word()))
                    })?;
                    values.push(value);
                    len
                }
            };
            self.rest = &self.rest[len..];
        }
    }

    /// A list of items of `width` scalars. One that repeats an item, `3{0}`, may have `most` of them.
    pub fn scalars(&mut self, width: usize, most: usize) -> io::Result<Numbers> {
        self.list(width, self.binary.map(|[_, scalar]| scalar), most)
    }

    /// A list of labels. Only that of a mesh of a few cells repeats one.
    pub fn labels(&mut self) -> io::Result<Vec<i64>> {
        let labels = self.list(1, self.binary.map(|[label, _]| label), 1 << 10)?.to_vec()?;
        Ok(labels.into_iter().map(|label| label as i64).collect())
    }

    fn list(&mut self, width: usize, binary: Option<Scalar>, most: usize) -> io::Result<Numbers> {
        if let Some(scalar) = binary {
            return Ok(Numbers::all(self.raw(width, scalar)?.to_vec().into(), scalar));
        }
        let count: Option<usize> = if self.peek() == b"(" { None } else { Some(self.number()?) };
        let values = match count.filter(|_| self.peek() == b"{") {
            Some(count) => {
                self.next();
                let item = self.numbers()?;
                require!(
                    count <= most && item.len() == width,
                    "it is damaged: a list repeats a value {count} times"
                );
                item.repeat(count)
            }
            None => self.numbers()?,
        };
        let (held, claimed) =
            (values.len(), count.unwrap_or(values.len() / width).saturating_mul(width));
        require!(held == claimed, "it is damaged: a list has {held} numbers, not {claimed}");
        Ok(values.into())
    }
}

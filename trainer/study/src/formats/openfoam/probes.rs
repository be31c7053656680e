//! The output of OpenFOAM's `probes`: a comment for each probe's place, then a line for each time.

use std::{io, ops::Range, path::Path, sync::Arc};

use super::time_of;
use crate::{
    Mesh,
    array::{Array, LazyMesh, MeshSource},
    error::{invalid, quoted, require},
    formats::{ArrayFile, linked::folder, steps::Steps},
    storage::{Bytes, Digest, Numbers},
};

/// A probe outside the mesh reads `-VGREAT`, which is -1e300, or this in single precision.
const NOT_FOUND: f64 = -1e37;

/// Their places.
struct Probes(Vec<[f64; 3]>);

impl MeshSource for Probes {
    fn load(&self) -> io::Result<Mesh> {
        Ok(Mesh::cloud(self.0.clone()))
    }

    fn digest(&self, digest: &mut Digest) -> io::Result<()> {
        digest.update(bytemuck::cast_slice(&self.0));
        Ok(())
    }
}

pub fn is_probes(head: &[u8]) -> bool {
    head.starts_with(b"# Probe 0 (")
}

/// Appends the numbers in `text`, which may be in brackets.
fn parse(mut text: &[u8], numbers: &mut Vec<f64>) -> io::Result<()> {
    while let Some(start) = text.iter().position(|byte| !b" \t\r()".contains(byte)) {
        let (number, len) = fast_float2::parse_partial(&text[start..]).map_err(|_| {
            invalid!(
                "it has {} in place of a number",
                quoted(&String::from_utf8_lossy(&text[start..]))
            )
        })?;
        numbers.push(if number <= NOT_FOUND { f64::NAN } else { number });
        text = &text[start + len..];
    }
    Ok(())
}

pub fn read(bytes: &Bytes, path: &Path) -> io::Result<ArrayFile> {
    let text = Arc::new(bytes.head(u64::MAX)?);
    require!(text.ends_with(b"\n"), "it is cut short in its last line");
    let (mut places, mut times, mut lines) = (Vec::new(), Vec::new(), Vec::<Range<usize>>::new());
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', &text) {
        let line = text[start..end].trim_ascii();
        if line.starts_with(b"#")
            && line.starts_with(format!("# Probe {} (", places.len()).as_bytes())
        {
            let inside = line.split(|byte| b"()".contains(byte)).nth(1).unwrap_or_default();
            let mut place = Vec::new();
            parse(inside, &mut place)?;
            let place: [f64; 3] =
                place.try_into().map_err(|_| invalid!("probe {} has no place", places.len()))?;
            places.push((place, !line.ends_with(b"Not Found")));
        } else if !line.is_empty() && !line.starts_with(b"#") {
            let (time, values) =
                line.split_at(line.iter().position(u8::is_ascii_whitespace).unwrap_or(0));
            times.push(
                fast_float2::parse(time).map_err(|_| {
                    invalid!("its step {} has no time, or no values", times.len() + 1)
                })?,
            );
            let values_start = start + text[start..end].trim_ascii_end().len() - values.len();
            lines.push(values_start..end);
        }
        start = end + 1;
    }
    let first = &text[lines.first().cloned().unwrap_or(0..0)];
    let mut values = Vec::new();
    parse(first, &mut values)?;
    let count = values.len();
    let probes = Some(memchr::memchr_iter(b'(', first).count())
        .filter(|&vectors| vectors > 0)
        .unwrap_or(count);
    // With `includeOutOfBounds false`, a probe that was not found has no column.
    if probes < places.len() {
        places.retain(|(_, is_found)| *is_found);
    }
    require!(
        probes > 0 && probes == places.len(),
        "it names {} probes, but has values for {probes}",
        places.len()
    );
    let mesh: LazyMesh = Arc::new(Probes(places.into_iter().map(|place| place.0).collect()));
    // OpenFOAM names the file after the field, in a folder that is named after a time.
    let named = |path: &Path| path.file_name().and_then(|name| name.to_str()).map(String::from);
    let name = named(folder(path))
        .and_then(|time| time_of(&time))
        .and(named(path))
        .unwrap_or_else(|| "probes".into());
    let steps = lines.len();
    let load = Arc::new(move |steps: Range<usize>| {
        let mut values = Vec::new();
        for step in steps {
            let before = values.len();
            parse(&text[lines[step].clone()], &mut values)?;
            require!(
                values.len() - before == count,
                "its step {} does not have {count} values",
                step + 1
            );
        }
        Ok(Numbers::from(values))
    });
    let (own, width) = (load.clone(), count / probes);
    let shape = if width == 1 { vec![steps, probes] } else { vec![steps, probes, width] };
    let all = Array::new(&name, shape, move || own(0..steps));
    let open = move |step: usize| {
        let own = load.clone();
        let array = Array::of_tuples(&name, probes, width, move || own(step..step + 1));
        Ok(ArrayFile::on_mesh(vec![array.on(&mesh, false)], mesh.clone()))
    };
    Ok(ArrayFile { arrays: vec![all], ..Steps::new(times, open)?.into() })
}

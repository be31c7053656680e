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

fn numbers(text: &[u8]) -> impl Iterator<Item = io::Result<f64>> {
    let words = text.split(|byte| byte.is_ascii_whitespace() || b"()".contains(byte));
    words.filter(|word| !word.is_empty()).map(|word| {
        fast_float2::parse(word).map_err(|_| {
            invalid!("it has {} in place of a number", quoted(&String::from_utf8_lossy(word)))
        })
    })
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
            let place: Vec<f64> = numbers(inside).collect::<io::Result<_>>()?;
            let place: [f64; 3] =
                place.try_into().map_err(|_| invalid!("probe {} has no place", places.len()))?;
            places.push((place, !line.ends_with(b"Not Found")));
        } else if let Some(time) = numbers(line).next().filter(|_| !line.starts_with(b"#")) {
            times.push(time?);
            lines.push(start..end);
        }
        start = end + 1;
    }
    let first = &text[lines.first().cloned().unwrap_or(0..0)];
    let count = numbers(first).count().saturating_sub(1);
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
    let open = move |step: usize| {
        let (text, line) = (text.clone(), lines[step].clone());
        let load = move || {
            let found = |value: f64| if value <= NOT_FOUND { f64::NAN } else { value };
            let values = numbers(&text[line.clone()]).skip(1).map(|value| value.map(found));
            Ok(Numbers::from(values.collect::<io::Result<Vec<_>>>()?))
        };
        let array = Array::of_tuples(&name, probes, count / probes, load).on(&mesh, false);
        Ok(ArrayFile::on_mesh(vec![array], mesh.clone()))
    };
    Ok(Steps::new(times, open)?.into())
}

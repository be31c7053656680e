//! Exodus II: a mesh in blocks of elements, and variables by their numbers at each time step.

use std::{hash::Hash, io, sync::Arc};

use super::{Variables, at_step};
use crate::{
    Mesh,
    array::{self, Array, LazyMesh, MeshSource},
    error::{invalid, quoted, require},
    formats::{
        ArrayFile,
        blocks::concatenated,
        mesh_builder::{
            MeshBuilder, POLYGON, PYRAMID, TETRAHEDRON, WEDGE, points_of, zipped_points,
        },
        steps::Steps,
        variable::Variable,
    },
    limits::{self, MAX_HEADER_BYTES, MAX_POINTS, MAX_STEPS},
    mesh::{HEXAHEDRON, LINE, QUAD, TRIANGLE, VERTEX},
    storage::{Digest, Numbers},
};

/// The variable that has the nodes along its last axis.
fn coordinates(variables: &Variables) -> Option<&Arc<Variable>> {
    let found = variables.get("coordx").or(variables.get("coord"));
    found.filter(|found| found.dimensions.last().is_some_and(|name| name == "num_nodes"))
}

pub fn is_exodus(variables: &Variables) -> bool {
    coordinates(variables).is_some()
}

struct Exodus {
    variables: Variables,
    nodes: usize,
    /// Each block's number, from 1, and its number of elements.
    blocks: Vec<(usize, usize)>,
    /// The names of the nodal, element and global variables.
    names: [Vec<String>; 3],
}

pub fn read(variables: Variables) -> io::Result<ArrayFile> {
    require!(
        variables.get("el_blk_ids_global").is_none(),
        "it is one processor's part of an Exodus file; join the parts with SEACAS's epu -auto"
    );
    let nodes = coordinates(&variables).and_then(|found| found.shape.last().copied()).unwrap_or(0);
    let block = |variable: &Arc<Variable>| {
        let number: usize = variable.name.strip_prefix("connect")?.parse().ok()?;
        Some((number, variables.get(&format!("ebepecnt{number}")).unwrap_or(variable).row_count()))
    };
    let mut blocks: Vec<(usize, usize)> = variables.all.iter().filter_map(block).collect();
    blocks.sort_unstable();
    let [nodal, element, global] = ["nod", "elem", "glo"].map(|kind| names(&variables, kind));
    let times = variables.get("time_whole").filter(|times| times.row_count() > 0).cloned();
    let exodus = Arc::new(Exodus { variables, nodes, blocks, names: [nodal?, element?, global?] });
    limits::check(nodes.max(exodus.elements()), MAX_POINTS, "nodes or elements")?;
    let mesh: LazyMesh = exodus.clone();
    let Some(times) = times else { return Ok(ArrayFile::on_mesh(Vec::new(), mesh)) };
    limits::check(array::count(&times.shape), MAX_STEPS, "time steps")?;
    Ok(Steps::new(times.all()?.to_vec()?, move |step| Ok(exodus.step(step, &mesh)))?.into())
}

fn names(variables: &Variables, kind: &str) -> io::Result<Vec<String>> {
    let Some(names) = variables.get(&format!("name_{kind}_var")) else { return Ok(Vec::new()) };
    limits::check(array::count(&names.shape), MAX_HEADER_BYTES as usize, "bytes of names")?;
    let name = |(index, codes): (usize, &[f64])| {
        let bytes: Vec<u8> =
            codes.iter().map(|&code| code as u8).take_while(|&code| code != 0).collect();
        match String::from_utf8_lossy(&bytes).trim() {
            "" => format!("{kind}_var{}", index + 1),
            name => name.to_owned(),
        }
    };
    let width = names.shape.last().map_or(1, |&width| width.max(1));
    Ok(names.all()?.to_vec()?.chunks(width).enumerate().map(name).collect())
}

impl Exodus {
    fn elements(&self) -> usize {
        self.blocks.iter().map(|block| block.1).fold(0, usize::saturating_add)
    }

    /// A stored variable's numbers at a step, if the file has it.
    fn values(&self, name: &str, step: usize) -> Option<io::Result<Numbers>> {
        let variable = self.variables.get(name).filter(|variable| !variable.shape.is_empty())?;
        Some(at_step(variable, 0, step).numbers())
    }

    fn step(self: &Arc<Self>, step: usize, mesh: &LazyMesh) -> ArrayFile {
        let absent = || Err(invalid!("it is damaged: a variable has a name but no values"));
        let nodal = |(index, name): (usize, &String)| {
            let own = self.clone();
            // Early files keep all nodal variables in one array.
            let load = move || {
                own.values(&format!("vals_nod_var{}", index + 1), step).unwrap_or_else(|| {
                    own.values("vals_nod_var", step)
                        .unwrap_or_else(absent)?
                        .slice(index * own.nodes, own.nodes)
                })
            };
            Array::of_tuples(name, self.nodes, 1, load).on(mesh, false)
        };
        let element = |(index, name): (usize, &String)| {
            let own = self.clone();
            let load = move || {
                concatenated(own.blocks.iter().map(|&(block, elements)| {
                    let values = own.values(&format!("vals_elem_var{}eb{block}", index + 1), step);
                    values.unwrap_or_else(|| Ok(vec![f64::NAN; elements].into()))
                }))
            };
            Array::of_tuples(name, self.elements(), 1, load).on(mesh, true)
        };
        let global = |(index, name): (usize, &String)| {
            let own = self.clone();
            let load =
                move || own.values("vals_glo_var", step).unwrap_or_else(absent)?.slice(index, 1);
            Array::new(name, Vec::new(), load)
        };
        let mut arrays = with_vectors(self.names[0].iter().enumerate().map(nodal).collect());
        arrays.extend(with_vectors(self.names[1].iter().enumerate().map(element).collect()));
        arrays.extend(self.names[2].iter().enumerate().map(global));
        ArrayFile::on_mesh(arrays, mesh.clone())
    }
}

impl MeshSource for Exodus {
    fn digest(&self, digest: &mut Digest) -> io::Result<()> {
        let is_mesh = |variable: &&Arc<Variable>| {
            ["coord", "connect", "ebepecnt"].iter().any(|stem| variable.name.starts_with(stem))
        };
        self.variables.all.iter().filter(is_mesh).try_for_each(|variable| {
            (&variable.name, &variable.shape, variable.text("elem_type")).hash(digest);
            variable.digest(digest)
        })
    }

    fn load(&self) -> io::Result<Mesh> {
        let numbers =
            |name: &str| self.variables.get(name).map(|variable| variable.all()?.to_vec());
        let axes: Vec<Vec<f64>> = match numbers("coord") {
            Some(all) => all?.chunks(self.nodes.max(1)).map(Vec::from).collect(),
            None => ["coordx", "coordy", "coordz"]
                .into_iter()
                .map_while(numbers)
                .collect::<io::Result<_>>()?,
        };
        let mut builder = MeshBuilder::new(zipped_points(&axes)?);
        for &(block, _) in &self.blocks {
            let Some(connect) = self.variables.get(&format!("connect{block}")) else { continue };
            let (nodes, point) = (connect.all()?.to_vec()?, |node: f64| (node - 1.0) as i64);
            if let Some(sides) = numbers(&format!("ebepecnt{block}")) {
                let mut nodes = nodes.into_iter().map(point);
                for sides in sides? {
                    builder.add_cell(POLYGON, nodes.by_ref().take(sides as usize));
                }
                continue;
            }
            let (name, width) =
                (connect.text("elem_type"), connect.shape.get(1).copied().unwrap_or(0));
            let (kind, order) = element(name, width).ok_or_else(|| {
                invalid!("it has elements of the unknown type {} with {width} nodes", quoted(name))
            })?;
            for nodes in nodes.chunks_exact(width) {
                builder.add_cell(kind, order.iter().map(|&at| point(nodes[at])));
            }
        }
        let has_polyhedra =
            self.variables.all.iter().any(|variable| variable.name.starts_with("facconn"));
        require!(!has_polyhedra, "it has polyhedra; save it from ParaView as .vtu");
        builder.finish()
    }
}

/// The VTK type of an element, and which of its `nodes` that takes. An element that VTK lacks
/// keeps its corners. Exodus lists a solid's upright edges before those of its top, and VTK after.
fn element(name: &str, nodes: usize) -> Option<(u8, Vec<usize>)> {
    let kinds: &[u8] = match name.to_ascii_uppercase().get(..3)? {
        "SPH" | "CIR" | "POI" | "NOD" => &[VERTEX],
        "BAR" | "BEA" | "TRU" | "EDG" | "ROD" | "LIN" => &[LINE, 21],
        "TRI" => &[TRIANGLE, 22, 34],
        "QUA" => &[QUAD, 23, 28],
        "SHE" => &[LINE, TRIANGLE, QUAD, 22, 23, 28],
        "TET" => &[TETRAHEDRON, 24],
        "PYR" => &[PYRAMID, 27],
        "WED" => &[WEDGE, 26, 32],
        "HEX" => &[HEXAHEDRON, 25, 29],
        _ => return None,
    };
    let kind = *kinds.iter().find(|&&kind| points_of(kind) == Some(nodes)).unwrap_or(&kinds[0]);
    let mut order: Vec<usize> = (0..points_of(kind).filter(|&count| count <= nodes)?).collect();
    match kind {
        25 | 29 => order[12..20].rotate_left(4),
        26 | 32 => order[9..15].rotate_left(3),
        _ => {}
    }
    if kind == 29 {
        order[20..].copy_from_slice(&[23, 24, 25, 26, 21, 22, 20]);
    }
    Some((kind, order))
}

/// Adds the vector `disp` where `disp_x` is followed by `disp_y`, and perhaps by `disp_z`.
fn with_vectors(mut arrays: Vec<Array>) -> Vec<Array> {
    let vector = |first: usize| {
        let stem = arrays[first].name.strip_suffix(['x', 'X'])?;
        let is_component = |(array, axis): &(&Array, &str)| {
            array.name.strip_prefix(stem).is_some_and(|end| end.eq_ignore_ascii_case(axis))
        };
        let parts = arrays[first..].iter().zip(["x", "y", "z"]).take_while(is_component);
        let parts: Vec<Array> = parts.map(|(array, _)| array.clone()).collect();
        let name = stem.trim_end_matches(['_', ' ']);
        let is_new =
            !name.is_empty() && parts.len() > 1 && arrays.iter().all(|array| array.name != name);
        let (mesh, on_cells, width) = (parts[0].mesh.clone()?, parts[0].on_cells, parts.len());
        let load = move || array::interleaved(parts.iter().map(Array::numbers));
        is_new.then(|| Array::of_tuples(name, arrays[first].len(), width, load).on(&mesh, on_cells))
    };
    let vectors: Vec<Array> = (0..arrays.len()).filter_map(vector).collect();
    arrays.extend(vectors);
    arrays
}

//! Results on meshes and in time, against files from their own libraries.
//!
//! In those, `T` on points and `q` at the centres of cells are x + 10 y + 100 z + 1000 t.

use nirom_study::{Mesh, ResultFile};

use super::*;

pub const TIMES: [f64; 3] = [0.0, 0.5, 2.0];

pub fn result(name: &str) -> PathBuf {
    fixture("results").join(name)
}

#[track_caller]
pub fn read(path: impl AsRef<Path>, pick: &str) -> Vec<f64> {
    ResultFile::open(path)
        .and_then(|file| file.read(pick))
        .unwrap_or_else(|error| panic!("{error}"))
        .1
}

#[track_caller]
pub fn refusal(path: impl AsRef<Path>, pick: &str) -> String {
    ResultFile::open(path).and_then(|file| file.read(pick)).unwrap_err().to_string()
}

/// The values as text, in which NaN equals NaN.
pub fn spelled(values: impl IntoIterator<Item = f64>) -> String {
    format!("{:?}", Vec::from_iter(values))
}

/// The mean of each cell's points.
pub fn centres(mesh: &Mesh) -> Vec<[f64; 3]> {
    let mean = |cell: &[i64], axis: usize| {
        cell.iter().map(|&at| mesh.points()[at as usize][axis]).sum::<f64>() / cell.len() as f64
    };
    mesh.cells().map(|(_, cell)| [0, 1, 2].map(|axis| mean(cell, axis))).collect()
}

pub fn formula(points: &[[f64; 3]], time: f64) -> Vec<f64> {
    points.iter().map(|[x, y, z]| x + 10.0 * y + 100.0 * z + 1000.0 * time).collect()
}

#[test]
fn values_lie_on_their_points_and_cells_at_each_time() {
    for (name, points, cells, times) in [
        ("two_pieces.vti", 20, 4, &[][..]),
        ("ghosts.pvti", 20, 4, &[]),
        ("pieces.pvtu", 32, 4, &[]),
        ("ghosts.pvtu", 28, 4, &[]),
        ("blocks0.vtm", 24, 4, &[]),
        ("series.pvd", 24, 4, &TIMES),
        ("bar.exo", 20, 4, &TIMES),
        ("quadratic.exo", 29, 13, &[0.0]),
        ("vtk.xmf", 20, 4, &TIMES),
        ("image.xmf", 20, 4, &[]),
        ("meshio.xdmf", 20, 4, &TIMES),
        ("quadratic.xdmf", 29, 13, &[]),
    ] {
        let (path, last) = (result(name), times.last().copied().unwrap_or(0.0));
        let (file, mesh) = (ResultFile::open(&path).unwrap(), Mesh::open(&path).unwrap());
        assert_eq!(
            (mesh.points().len(), mesh.cells().len(), file.times()),
            (points, cells, times),
            "{name}"
        );
        assert_eq!(read(&path, "T"), formula(mesh.points(), last), "{name}");
        assert_eq!(read(&path, "q"), formula(&centres(&mesh), last), "{name}");
        assert_eq!(read(&path, "place"), mesh.points().as_flattened(), "{name}");
        for (step, &time) in times.iter().enumerate() {
            assert_eq!(
                file.read_step("T", step).unwrap().1,
                formula(mesh.points(), time),
                "{name}"
            );
        }
    }
    let path = result("meshio.exo");
    assert_eq!(read(&path, "T"), formula(Mesh::open(&path).unwrap().points(), 0.0));
}

#[test]
fn quadratic_cells_keep_vtks_order_of_points() {
    let shapes = |name| {
        let mesh = Mesh::open(result(name)).unwrap();
        let shape = |(kind, cell): (u8, &[i64])| {
            format!(
                "{kind} {:?}",
                Vec::from_iter(cell.iter().map(|&at| mesh.points()[at as usize]))
            )
        };
        mesh.cells().map(shape).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(shapes("quadratic.exo"), shapes("quadratic.vtu"));
    assert_eq!(shapes("quadratic.xdmf"), shapes("quadratic.vtu"));
}

#[test]
fn every_format_picks_a_time_in_the_same_way() {
    for name in
        ["series.pvd", "bar.exo", "meshio.xdmf", "netcdf3_classic.nc", "netcdf4.nc", "stations.nc"]
    {
        let (path, folder) = (result(name), Folder::new());
        let at = |time| formula(Mesh::open(&path).unwrap().points(), time);
        for (pick, time) in
            [("T", 2.0), ("T@last", 2.0), ("T@first", 0.0), ("T@0.5", 0.5), ("T@5.000001e-1", 0.5)]
        {
            let study = open(&folder.one_run(&path, &[pick]));
            assert_eq!(
                (&study.fields()[0].name[..], values(&study).as_slice()),
                (pick, &at(time)[..]),
                "{name}"
            );
        }
        for pick in ["T@0.6", "T@", "T@inf"] {
            assert_mentions(refusal(&path, pick), &[name, "its times are 0, 0.5, 2"]);
        }
        if name != "stations.nc" {
            assert_eq!(read(&path, "T@all"), TIMES.map(at).concat(), "{name}");
        }
    }
    assert_mentions(
        ResultFile::open(result("bar.exo")).unwrap().read_step("T", 3).unwrap_err(),
        &["3 time steps"],
    );
}

#[test]
fn the_steps_of_a_matrix_are_its_runs() {
    let folder = Folder::new();
    let inputs = folder.save("times.csv", "t\n0\n0.5\n2\n");
    let study = open(&StudyFiles::pair(inputs, result("series.pvd:q")));
    assert_eq!(values(&study).column(0).as_slice(), [55.5, 555.5, 2055.5]);
}

/// Runs whose meshes are stored alike are not compared, so each format's hash must cover its mesh.
#[test]
fn a_moved_point_is_noticed_in_every_format() {
    let big = |values: [f64; 3]| values.map(f64::to_be_bytes).concat();
    let little = |values: [f64; 3]| values.map(f64::to_le_bytes).concat();
    let pair = |from: &str, to: &str| [from, to].map(|text| text.as_bytes().to_vec());
    for (name, [from, to]) in [
        ("vtk/ascii.vtu", pair("1 2 3 2 2 3", "1 2 3 2.1 2 3")),
        ("vtk/ascii_51.vtk", pair("1 2 3 2 2 3", "1 2 3 2.1 2 3")),
        ("vtk/raw_plain.vtu", [2.0_f32, 2.1].map(|x| [x, 2.0, 3.0].map(f32::to_le_bytes).concat())),
        ("results/two_pieces.vti", pair("Spacing=\"1", "Spacing=\"2")),
        ("results/image.xmf", pair("\n1 1 1 ", "\n1 1 2 ")),
        ("results/netcdf3_classic.nc", [big([0.0, 1.0, 3.0]), big([0.0, 1.5, 3.0])]),
        ("results/netcdf4.nc", [little([0.0, 1.0, 3.0]), little([0.0, 1.5, 3.0])]),
        ("results/bar.exo", [big([3.0, 4.0, 0.0]), big([3.0, 4.5, 0.0])]),
    ] {
        let (folder, sound) = (Folder::new(), fs::read(fixture(name)).unwrap());
        let at = memchr::memmem::find(&sound, &from).expect(name);
        folder.save("1", &sound);
        folder.save("2", [&sound[..at], &to, &sound[at + from.len()..]].concat());
        let pick = if name.starts_with("vtk") { "p" } else { "T" };
        let inputs = folder.save("x.csv", "run,a\n1,0.5\n2,1.5\n");
        let files = StudyFiles::pair(inputs, folder.path(&format!("{{run}}:{pick}")));
        let said =
            files.open(&mut Vec::new()).map_or_else(|error| error.to_string(), |_| notices(&files));
        assert!(said.contains("nodes move") || said.contains("compared with"), "{name}: {said}");
    }
}

#[test]
fn a_block_is_picked_by_its_name() {
    assert_eq!(read(result("series.pvd"), "right/q@0.5"), [557.5, 558.5]);
    let mesh = Mesh::open(result("series.pvd:right/q")).unwrap();
    assert_eq!(centres(&mesh), [[2.5, 0.5, 0.5], [3.5, 0.5, 0.5]]);
}

#[test]
fn a_point_that_a_probe_missed_is_missing() {
    assert_eq!(spelled(read(result("probed.vtu"), "T")), "[3.0, 4.0, NaN]");
}

fn collection(files: &[(f64, &str)]) -> String {
    let set = |(time, file): &(f64, &str)| {
        format!(r#"<DataSet timestep="{time}" part="0" file="{file}"/>"#)
    };
    format!(
        r#"<VTKFile type="Collection"><Collection>{}</Collection></VTKFile>"#,
        String::from_iter(files.iter().map(set))
    )
}

#[test]
fn files_of_one_time_are_its_parts_and_each_counts_once() {
    let folder = Folder::new();
    let [old, new] = ["blocks0.vtm", "blocks1.vtm"].map(|name| result(name).display().to_string());
    let path = folder.save("run.pvd", collection(&[(1.0, &new), (0.0, "lost.vtu"), (1.0, &new)]));
    assert_eq!(read(&path, "q"), read(&new, "q"));
    assert_mentions(refusal(&path, "q@0"), &["lost.vtu", "missing"]);
    let both = collection(&[(1.0, &old), (1.0, &new)]);
    assert_mentions(
        refusal(folder.save("run.pvd", &both), "q"),
        &["blocks0", "blocks1", "at time 1"],
    );
    let parts = folder.save("run.pvd", both.replacen("part=\"0", "part=\"1", 1));
    assert_eq!(read(parts, "q"), [read(old, "q"), read(new, "q")].concat());
}

#[test]
fn a_list_names_only_local_files_and_never_itself() {
    let folder = Folder::new();
    folder.save("folder/file", "");
    folder.save(
        "loop.vtm",
        r#"<VTKFile type="vtkMultiBlockDataSet"><DataSet file="./loop.vtm"/></VTKFile>"#,
    );
    let deep = format!(
        r#"<VTKFile type="vtkMultiBlockDataSet">{}{}</VTKFile>"#,
        "<Block>".repeat(99),
        "</Block>".repeat(99)
    );
    folder.save("deep.vtm", deep);
    let address = format!("file://{}", result("probed.vtu").display());
    for (file, problem) in [
        (address.as_str(), "not a local file"),
        (&format!("/{}", result("probed.vtu").display()), "not a local file"),
        ("folder", "not a file"),
        ("-", "not a file"),
        ("folder/file", "not a VTK file"),
        ("loop.vtm", "twice"),
        ("deep.vtm", "levels of XML; the limit is 64"),
    ] {
        assert_mentions(
            refusal(folder.save("run.pvd", collection(&[(0.0, file)])), "T"),
            &[problem],
        );
    }
}

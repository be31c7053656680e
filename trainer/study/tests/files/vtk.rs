//! VTK files in every encoding, and .vtu output.

use nirom_study::{Field, Mesh, VtuWriter};

use super::*;

fn fixtures() -> Vec<PathBuf> {
    let paths: Vec<_> =
        fs::read_dir(fixture("vtk")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(paths.len(), 27);
    paths
}

#[test]
fn every_encoding_gives_the_same_arrays() {
    let heat = (0..12_u8).map(|point| f64::from(f32::from(point) / 10.0));
    let expected = heat.chain((0..36).chain(0..12).map(f64::from)).chain([-1.5, -2.5]);
    let expected: Vec<f64> = expected.collect();
    let folder = Folder::new();
    for path in fixtures() {
        let study = open(&folder.one_run(&path, &["wall heat", "U", "p", "cell/p"]));
        assert_eq!(values(&study).as_slice(), expected, "{path:?}");
        assert_eq!(study.fields()[1].shape, [12, 3]);
    }
    assert_refused(&folder.one_run(&fixture("vtk/ascii.vtu"), &[]), &["U (12 x 3)", "cell/p (2)"]);
}

#[test]
fn every_grid_becomes_the_same_mesh() {
    let point = |at: u8| [1 + at % 3, 2 + at / 3 % 2, 3 + at / 6].map(f64::from);
    for path in fixtures() {
        let mesh = Mesh::open(&path).unwrap();
        assert_eq!(mesh.points(), (0..12).map(point).collect::<Vec<_>>(), "{path:?}");
        let (kind, cell) = mesh.cells().nth(1).unwrap();
        match path.file_stem().unwrap().to_str().unwrap() {
            "surface" => assert_eq!((kind, cell), (9, &[1, 2, 5, 4][..])),
            "polyhedra" => assert_eq!((kind, cell.len(), cell.iter().sum()), (42, 8, 48)),
            _ => assert_eq!((kind, cell), (12, &[1, 2, 5, 4, 7, 8, 11, 10][..]), "{path:?}"),
        }
    }
}

#[test]
fn pieces_are_joined() {
    let text = fs::read_to_string(fixture("vtk/ascii.vtu")).unwrap();
    let piece = &text[text.find("<Piece").unwrap()..text.find("</UnstructuredGrid>").unwrap()];
    let folder = Folder::new();
    let path = folder.save("two.vtu", text.replace(piece, &piece.repeat(2)));
    assert_eq!(
        values(&open(&folder.one_run(&path, &["cell/p"]))).as_slice(),
        [-1.5, -2.5, -1.5, -2.5]
    );
    assert_eq!(Mesh::open(path).unwrap().cells().nth(2).unwrap().1[0], 12);
}

#[test]
fn output_keeps_the_mesh_and_places_each_field() {
    let field = |name: &str, shape: &[usize]| Field { name: name.into(), shape: shape.into() };
    let fields = [field("<a> & \"b\"", &[12, 2]), field("blocks", &[2, 12]), field("cell/p", &[2])];
    let run: Vec<f32> = (0..50_u8).map(f32::from).collect();
    let folder = Folder::new();
    let path = folder.path("out.vtu");
    for source in ["vtk/polyhedra.vtu", "vtk/polyhedra.vtk", "vtk/image.vti"] {
        let mesh = Mesh::open(fixture(source)).unwrap();
        VtuWriter::new(mesh.clone(), &fields)
            .unwrap()
            .write(&path, &run)
            .unwrap()
            .commit()
            .unwrap();
        let written = Mesh::open(&path).unwrap();
        assert!(written.points() == mesh.points() && written.cells().eq(mesh.cells()));
        let read = |name| values(&open(&folder.one_run(&path, &[name])));
        assert_eq!(read("<a> & \"b\"").as_slice()[..3], [0.0, 1.0, 2.0]);
        assert_eq!(read("blocks").as_slice()[..3], [24.0, 36.0, 25.0]);
        assert_eq!(read("p").as_slice(), [48.0, 49.0]);
        let error = VtuWriter::new(mesh, &[field("flat", &[36])]).err().unwrap();
        assert_mentions(error, &["12 points", "--shape 3x12", "--shape 12x3"]);
    }
}

#[test]
fn numbers_may_start_on_their_keywords_line() {
    let text = "# vtk DataFile Version 1.0\nt\nASCII\nDATASET POLYDATA\nPOINTS 2 float 0 0 0\n1 0 0\n\
        LINES 1 3 2\n0 1\nPOINT_DATA 2\nSCALARS p float 1 LOOKUP_TABLE default 7\n8\n\
        VECTORS U float 1 2 3\n4 5 6\nFIELD f 1\nk 1 2 float 9\n10\n";
    let folder = Folder::new();
    let path = folder.save("run.vtk", text);
    let read = values(&open(&folder.one_run(&path, &["U", "p", "k"])));
    assert!(read.iter().copied().eq((1..=10).map(f64::from)), "{read}");
    assert_eq!(Mesh::open(path).unwrap().cells().collect::<Vec<_>>(), [(3, &[0, 1][..])]);
}

/// VTK swaps two of their points when it reads an XML file before version 2.1.
#[test]
fn lagrange_hexahedra_are_written_in_the_version_of_their_order() {
    let folder = Folder::new();
    let text = fs::read_to_string(fixture("results/lagrange.vtk")).unwrap();
    for (legacy, xml) in [("5.1", "2.2"), ("4.2", "1.0")] {
        let mut path = folder.save("in.vtk", text.replacen("5.1", legacy, 1));
        for name in ["once.vtu", "twice.vtu"] {
            let writer = VtuWriter::new(Mesh::open(path).unwrap(), &[]).unwrap();
            path = folder.path(name);
            writer.write(&path, &[]).unwrap().commit().unwrap();
            assert_mentions(
                fs::read_to_string(&path).unwrap(),
                &[&format!("Grid\" version=\"{xml}\"")],
            );
        }
    }
}

#[test]
fn pieces_with_polyhedra_are_joined() {
    let folder = Folder::new();
    for name in ["polyhedra.vtu", "polyhedra.vtk"] {
        folder.save(name, fs::read(fixture("vtk").join(name)).unwrap());
    }
    let list = r#"<VTKFile type="PUnstructuredGrid"><PUnstructuredGrid><Piece Source="polyhedra.vtu"/>
        <Piece Source="polyhedra.vtk"/></PUnstructuredGrid></VTKFile>"#;
    let mesh = Mesh::open(folder.save("both.pvtu", list)).unwrap();
    VtuWriter::new(mesh, &[])
        .unwrap()
        .write(&folder.path("out.vtu"), &[])
        .unwrap()
        .commit()
        .unwrap();
    // A polyhedron's points are gathered from its faces when it is read.
    let written = Mesh::open(folder.path("out.vtu")).unwrap();
    assert_eq!(written.cells().nth(3).unwrap(), (42, &[13, 14, 16, 17, 19, 20, 22, 23][..]));
}

#[test]
fn matrices_make_a_mesh() {
    let folder = Folder::new();
    let coords = folder.save("coords.txt", "x y\n0 0\n1 0\n0 1\n1 1.5\n");
    let mesh = |text| Mesh::from_matrices(&coords, Some(&folder.save("triangles.txt", text)));
    let from_zero = mesh("0 1 2\n1 3 2\n").unwrap();
    assert_eq!(from_zero, mesh("1 2 3\n2 4 3\n").unwrap());
    assert_eq!(
        (from_zero.points()[3], from_zero.cells().last()),
        ([1.0, 1.5, 0.0], Some((5, &[1, 3, 2][..])))
    );
    assert_mentions(mesh("0 1 2\n1 7 2\n").unwrap_err(), &["triangles.txt", "4 points"]);
    assert_eq!(Mesh::from_matrices(&coords, None).unwrap().cells().len(), 4);
}

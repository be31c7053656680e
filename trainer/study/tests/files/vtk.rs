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

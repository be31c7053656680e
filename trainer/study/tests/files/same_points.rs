//! Runs on one mesh, whose points may come in another order or move.

use nirom_study::{COORDINATES, Expected, Field};

use super::{grids::*, *};

fn in_run(run: usize) -> impl Fn(Point) -> f64 {
    move |point| curved(point) * (run + 1) as f64
}

#[test]
fn points_and_cells_in_another_order_give_the_clean_study() {
    let (folder, grid) = (Folder::new(), Grid::unit(10, 3).distorted());
    type Save = fn(&Grid, usize) -> String;
    for (save, picks) in [
        ((|grid, run| grid.vtk(in_run(run))) as Save, "T,p,U"),
        (|grid, run| grid.csv("X (m),Y (m),Z (m)", in_run(run)), "T"),
        (|grid, run| grid.csv("Points:0,Points:1,Points:2", in_run(run)), "T"),
        (|grid, run| grid.csv("Länge,Breite,Höhe", in_run(run)), "T"),
    ] {
        let mut runs = Vec::from_iter((0..4).map(|run| save(&grid, run)));
        let clean = study_of(&folder, &runs, picks);
        assert_eq!(notices(&clean), "");
        let clean = open(&clean);
        // The order of most runs holds, even if the first has another.
        for run in [0, 3] {
            runs[run] = save(&grid.clone().shuffled(run as u64), run);
        }
        let files = study_of(&folder, &runs, picks);
        assert_eq!(
            (open(&files).fields(), values(&open(&files))),
            (clean.fields(), values(&clean))
        );
        assert_mentions(notices(&files), &["order of", "r1.txt: ", "r0.txt, ", "r3.txt"]);
    }
}

#[test]
fn a_table_with_coordinates_is_a_mesh_of_points() {
    let (folder, grid) = (Folder::new(), Grid::unit(9, 2));
    let open =
        |headings| nirom_study::Mesh::open(folder.save("run.csv", grid.csv(headings, linear)));
    assert_eq!(open("x-coordinate,y-coordinate,Uz").unwrap().points(), grid.points);
    assert_mentions(open("Ux,Uy,z").unwrap_err(), &["no mesh"]);
}

#[test]
fn rounded_coordinates_still_match() {
    let (folder, grid) = (Folder::new(), Grid::unit(9, 7).distorted());
    let rounded = grid.clone().moved(|point| point.map(|x| (x * 1e6).round() / 1e6));
    let runs = [grid.vtk(linear), rounded.vtk(linear), rounded.shuffled(1).vtk(linear)];
    let study = open(&study_of(&folder, &runs, "T"));
    let values = values(&study);
    assert!(study.fields().len() == 1 && (values.row(0) - values.row(2)).amax() < 1e-5);
}

#[test]
fn nodes_at_one_place_are_told_apart_by_their_cells() {
    let folder = Folder::new();
    let mut cracked = Grid::unit(9, 1);
    cracked.points.extend(Grid::unit(9, 1).moved(|[x, y, z]| [x + 1.0, y, z]).points);
    cracked.cells.push((9, vec![4, 5, 7, 6]));
    let save = |grid: &Grid| {
        let mut sides = vec![0.0; 8];
        for ((_, nodes), [x, ..]) in grid.cells.iter().zip(grid.centres()) {
            nodes.iter().for_each(|&node| sides[node] = x);
        }
        grid.vtk_of(&sides, &[0.0; 2])
    };
    let runs = Vec::from_iter((0..8).map(|seed| save(&cracked.clone().shuffled(seed))));
    let read = values(&open(&study_of(&folder, &runs, "T")));
    assert!(read.row_iter().all(|run| run == read.row(0)));

    let bare = |rows: &str| format!("x,y,T\n0,0,1\n0,1,2\n{rows}");
    let runs = |last: &str| {
        [bare(&format!("1,0,3\n1,1,4\n{last}\n")), bare(&format!("{last}\n1,1,4\n1,0,3\n"))]
    };
    assert_refused(&study_of(&folder, &runs("1,1,5"), "T"), &["r1.txt", "same place"]);
    let read = values(&open(&study_of(&folder, &runs("1,1,4"), "T")));
    assert_eq!(read.row(0), read.row(1));
}

#[test]
fn moved_nodes_become_a_field() {
    let folder = Folder::new();
    let grid =
        |run: usize| Grid::unit(5, 6).moved(|[x, y, z]| [x * (1.0 + 0.2 * run as f64 * y), y, z]);
    let as_vtk = Vec::from_iter((0..3).map(|run| grid(run).vtk(linear)));
    let as_csv = Vec::from_iter((0..3).map(|run| grid(run).csv("x,y,z", linear)));
    for runs in [as_csv, as_vtk] {
        let files = study_of(&folder, &runs, "T");
        let study = open(&files);
        assert_eq!(study.fields()[1], Field { name: COORDINATES.into(), shape: vec![49, 3] });
        assert_eq!(
            values(&study).row(2).columns(49, 147).transpose().as_slice(),
            grid(2).points.as_flattened()
        );

        // A model says whether it has them, so that one run is enough to verify it.
        for fields in [&study.fields()[..1], study.fields()] {
            let expected = Some(Expected { fields: fields.to_vec(), ..Expected::default() });
            let one =
                StudyFiles { purpose: Purpose::Reference, ..study_of(&folder, &runs[..1], "T") };
            assert_eq!(open(&StudyFiles { expected: expected.clone(), ..one }).fields(), fields);
            assert_eq!(
                open(&StudyFiles { expected, ..study_of(&folder, &runs, "T") }).fields(),
                fields
            );
        }
    }
}

#[test]
fn matrices_may_hold_the_moved_nodes() {
    let folder = Folder::new();
    let files =
        StudyFiles { picks: vec!["pressure".into()], ..StudyFiles::new(fixture("two_fields.npz")) };
    let pressure = values(&open(&files));
    let named = |names: &[&str]| StudyFiles {
        coordinate_names: names.iter().map(|&name| name.into()).collect(),
        ..files.clone()
    };
    let study = open(&named(&["pressure", "pressure"]));
    assert_eq!(study.fields()[1], Field { name: COORDINATES.into(), shape: vec![4, 3] });
    let read = study.values().read(2..3, 8..12).unwrap();
    assert_eq!(read.as_slice(), [pressure[(2, 1)], 0.0, pressure[(2, 2)], pressure[(2, 2)]]);
    assert_refused(&named(&["pressure", "velocity"]), &["coordinates must be"]);
    assert_refused(
        &StudyFiles { onto: Some(folder.path("a.vtu")), ..files },
        &["one file for each run"],
    );
}

#[test]
fn another_mesh_of_the_same_size_is_refused() {
    let (folder, grid) = (Folder::new(), Grid::unit(5, 9));
    let other = grid.clone().distorted().shuffled(1);
    let as_vtk = [&grid, &other, &grid].map(|grid| grid.vtk(linear));
    for runs in [as_vtk, [&grid, &other, &grid].map(|grid| grid.csv("x,y,z", linear))] {
        assert_refused(
            &study_of(&folder, &runs, "T"),
            &["r1.txt: ", "r0.txt", "another mesh", "--onto"],
        );
    }
}

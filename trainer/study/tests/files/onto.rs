//! Runs on meshes of their own, interpolated onto one.

use super::{grids::*, *};

/// Two runs on `source`, mapped onto `target`.
fn mapped(folder: &Folder, source: String, target: &Grid, picks: &str) -> StudyFiles {
    let onto = Some(folder.save("target.vtk", target.vtk(|_| 0.0)));
    StudyFiles { onto, ..study_of(folder, &[source.clone(), source], picks) }
}

/// The errors of the first run at `sites`.
fn errors(
    files: &StudyFiles,
    sites: &[Point],
    field: impl Fn(Point) -> f64,
) -> nalgebra::DVector<f64> {
    let values = values(&open(files));
    assert_eq!(values.ncols(), sites.len());
    nalgebra::DVector::from_fn(sites.len(), |site, _| values[(0, site)] - field(sites[site]))
}

fn rms(errors: &nalgebra::DVector<f64>) -> f64 {
    errors.norm() / (errors.len() as f64).sqrt()
}

/// The RMS error in the notice.
fn reported(files: &StudyFiles) -> f64 {
    let notices = notices(files);
    notices.split_once("error of about ").unwrap().1.split(' ').next().unwrap().parse().unwrap()
}

fn target_for(kind: u8) -> Grid {
    if kind < 10 { Grid::unit(9, 23) } else { Grid::unit(12, 7) }
}

#[test]
fn linear_fields_are_exact_in_every_kind_of_cell() {
    let folder = Folder::new();
    // A tilted plane or a sheared solid, a thousand times thinner along one axis.
    let placed =
        |grid: Grid| grid.moved(|[x, y, z]| [x + 0.3 * z + 5.0, 1e-3 * y + 0.5 * x, z + 0.2 * x]);
    let field = |[x, y, z]: Point| linear([x, 1e3 * (y - 0.5 * x), z]);
    for kind in [5, 7, 8, 9, 10, 11, 12, 13, 14, 41] {
        let (grid, target) = (Grid::unit(kind, 4).distorted(), placed(target_for(kind)));
        let mut sources = vec![placed(grid.clone().shuffled(1))];
        sources.extend([5, 10].contains(&kind).then(|| placed(grid.quadratic())));
        for source in sources {
            let files = mapped(&folder, source.vtk(field), &target, "T");
            // A cell that is known by its nodes alone is fitted, with a ridge.
            let limit = if kind == 41 { 1e-2 } else { 1e-7 };
            let error = errors(&files, &target.points, field).amax();
            assert!(
                error < limit && reported(&files) < limit,
                "{kind}: {error} {}",
                reported(&files)
            );
        }
    }
}

#[test]
fn the_error_falls_with_the_square_of_the_cell_size_and_is_reported() {
    let folder = Folder::new();
    type Save = fn(Grid) -> String;
    let (as_vtk, as_csv): (Save, Save) =
        (|grid| grid.vtk(curved), |grid| grid.csv("x,y,z", curved));
    let quadratic: Save = |grid| grid.quadratic().vtk(curved);
    for (kind, save, pick) in [
        (5, as_vtk, "T"),
        (9, as_vtk, "T"),
        (10, as_vtk, "T"),
        (12, as_vtk, "T"),
        (5, quadratic, "T"),
        (5, as_vtk, "p"),
        (12, as_vtk, "p"),
        (9, as_csv, "T"),
        (12, as_csv, "T"),
    ] {
        let target = target_for(kind);
        let sites = if pick == "p" { target.centres() } else { target.points.clone() };
        let [coarse, fine] = [6, 12].map(|cells| {
            let files = mapped(&folder, save(Grid::unit(kind, cells).distorted()), &target, pick);
            let (error, reported) = (rms(&errors(&files, &sites, curved)), reported(&files));
            assert!(
                (0.5..2.0).contains(&(reported / error)),
                "{kind} {pick}: {reported} for {error}"
            );
            error
        });
        assert!(fine < coarse / 3.0 && fine < 1e-2, "{kind} {pick}: {coarse} {fine}");
    }
}

#[test]
fn vectors_and_bare_points_map_exactly_if_they_are_linear() {
    let (folder, source, target) =
        (Folder::new(), Grid::unit(10, 4).distorted(), Grid::unit(12, 3));
    let study = open(&mapped(&folder, source.vtk(linear), &target, "U,p"));
    assert_eq!((&*study.fields()[0].shape, &*study.fields()[1].shape), (&[64, 3][..], &[27][..]));
    let vectors = target.points.iter().flat_map(|&point| [linear(point), 7.0, -linear(point)]);
    let expected = vectors.chain(target.centres().into_iter().map(linear));
    assert!(
        values(&study)
            .row(1)
            .iter()
            .zip(expected)
            .all(|(found, value)| (found - value).abs() < 1e-7)
    );

    let files = mapped(&folder, source.csv("a,b,c", linear), &target, "T");
    assert_refused(&files, &["r0.txt", "--coord-names"]);
    let files = StudyFiles { coordinate_names: ["a", "b", "c"].map(String::from).into(), ..files };
    let matrix: String =
        target.points.iter().map(|[x, y, z]| format!("{x:?} {y:?} {z:?}\n")).collect();
    for text in
        [target.vtk(linear), target.csv("a,b,c", linear), target.csv("x,y,z", linear), matrix]
    {
        folder.save("target.vtk", text);
        assert!(errors(&files, &target.points, linear).amax() < 1e-7);
    }
}

#[test]
fn a_curved_wall_is_followed_and_what_lies_well_outside_is_refused() {
    let folder = Folder::new();
    let ring = |cells, outer: f64| {
        let polar = |[x, y, _]: Point| {
            let (radius, angle) = (1.0 + x * (outer - 1.0), 1.5 * y);
            [radius * angle.cos(), radius * angle.sin(), 0.0]
        };
        Grid::unit(5, cells).moved(polar)
    };
    let from_wall = |[x, y, _]: Point| (2.0 - x.hypot(y)).max(0.0);
    let (source, target) = (ring(10, 2.0), ring(17, 2.0));
    for text in [source.vtk(from_wall), source.csv("x,y,z", from_wall)] {
        let files = mapped(&folder, text.clone(), &target, "T");
        assert!(errors(&files, &target.points, from_wall).amax() < 2e-2);
        assert!(values(&open(&files)).min() >= 0.0);
        assert_refused(&mapped(&folder, text, &ring(17, 2.7), "T"), &["r0.txt", "well outside"]);
    }
    let shell = |cells| Grid::unit(9, cells).moved(|[x, y, _]| [x.cos(), x.sin(), y]);
    let files = mapped(&folder, shell(8).vtk(linear), &shell(11), "T");
    assert!(errors(&files, &shell(11).points, linear).amax() < 1e-2);
    let files = mapped(&folder, source.vtk(linear), &ring(17, 2.1), "T");
    assert_refused(&files, &["well outside"]);
}

#[test]
fn a_run_on_the_target_itself_is_unchanged() {
    let (folder, target) = (Folder::new(), Grid::unit(41, 3).distorted());
    let files = mapped(&folder, target.clone().shuffled(2).vtk(curved), &target, "T");
    assert_eq!((errors(&files, &target.points, curved).amax(), reported(&files)), (0.0, 0.0));
}

#[test]
fn tangled_and_collapsed_cells_give_values_within_range_or_an_error() {
    use rand::{Rng, SeedableRng, seq::IndexedRandom};
    let (folder, mut random) = (Folder::new(), rand_chacha::ChaCha8Rng::seed_from_u64(1));
    let kinds = [
        (1, 1),
        (3, 2),
        (4, 3),
        (5, 3),
        (6, 5),
        (7, 5),
        (9, 4),
        (10, 4),
        (12, 8),
        (13, 6),
        (14, 5),
        (24, 10),
        (41, 7),
    ];
    let mut mapped_runs = 0;
    for _ in 0..150 {
        let scale = *[1e-30, 1.0, 1e30].choose(&mut random).unwrap();
        let mut grid = |cells: usize| {
            let points = Vec::from_iter(
                (0..12).map(|_| [0; 3].map(|_| scale * f64::from(random.random_range(0..3)))),
            );
            let cell = |_| {
                let &(kind, nodes) = kinds.choose(&mut random).unwrap();
                (kind, (0..nodes).map(|_| random.random_range(0..12)).collect())
            };
            Grid { points, cells: (0..cells).map(cell).collect() }
        };
        let (source, target) = (grid(20), grid(3));
        let files =
            mapped(&folder, source.vtk(|point| curved(point.map(|x| x / scale))), &target, "T,p");
        match files.open(&mut Vec::new()) {
            Ok(study) => {
                mapped_runs += 1;
                // The field lies within 2 of zero, and a fit may amplify it eight times.
                assert!(values(&study).amax() <= 16.0);
            }
            Err(error) => assert_mentions(error, &["well outside"]),
        }
    }
    assert!(mapped_runs > 50, "{mapped_runs}");
}

//! OpenFOAM cases, against those that `fixtures/make_openfoam` had the solver write.

use nirom_study::{Field, FoamWriter, Mesh, ResultFile};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{
    results::{centres, read, refusal, spelled},
    *,
};

fn case(name: &str) -> PathBuf {
    fixture("openfoam").join(name)
}

/// The files in a folder and below it.
fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

impl Folder {
    fn copy_case(&self, name: &str, to: &str) -> PathBuf {
        for file in files(&case(name)) {
            let within = Path::new(to).join(file.strip_prefix(case(name)).unwrap());
            self.save(within.to_str().unwrap(), fs::read(&file).unwrap());
        }
        self.path(to)
    }
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_near = found.len() == expected.len()
        && found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near, "{found:?} is not {expected:?}");
}

#[test]
fn text_binary_gzip_and_decomposed_cases_are_alike() {
    let text = case("text");
    for other in ["binary", "gzip", "decomposed"].map(case) {
        assert_eq!(ResultFile::open(&other).unwrap().times(), [0.0, 0.1, 0.2]);
        for pick in ["p", "U", "U@0", "p@0.1", "U@all", "lid/U", "walls/U", "walls/p", "walls/C"] {
            assert_eq!(read(&other, pick), read(&text, pick), "{other:?} {pick}");
        }
        for pick in ["", ":walls/p"] {
            let mesh = |case: &Path| Mesh::open(format!("{}{pick}", case.display())).unwrap();
            assert_eq!(mesh(&other), mesh(&text), "{other:?}");
        }
    }
}

#[test]
fn values_are_those_that_openfoam_samples_and_exports() {
    let (text, series) = (case("text"), case("vtk/text.vtm.series"));
    let (speeds, pressures) = (read(&text, "U"), read(&text, "p@0.1"));
    assert_eq!(
        spelled(read(case("probes/0.1/U"), "U")),
        spelled([&speeds[..3], &[f64::NAN; 3], &speeds[15..18]].concat())
    );
    assert_eq!(
        spelled(read(case("probes/0.1/p"), "p@0.1")),
        spelled([pressures[0], f64::NAN, pressures[5]])
    );
    assert_eq!(Mesh::open(case("probes/0.1/p")).unwrap().points()[2], [2.5, 1.5, 0.5]);
    // foamToVTK writes single precision.
    assert_near(&read(&text, "p"), &read(&series, "internal/cell/p"), 1e-7);
    assert_near(&read(&text, "walls/p"), &read(&series, "walls/cell/p"), 1e-7);
    assert_eq!(read(&text, "U@0"), [0.0, 0.0, 0.25].repeat(8));
    assert_eq!(read(&text, "lid/U"), [1.0, 0.0, 0.0].repeat(4));
    assert_eq!(read(case("gzip/0.2/U.gz"), ""), speeds);
}

#[test]
fn cells_are_where_openfoam_has_them() {
    let mesh = Mesh::open(case("text")).unwrap();
    assert_near(centres(&mesh).as_flattened(), &read(case("text"), "C"), 1e-12);
    // As in VTK, the normal of the first three points faces the last.
    for (kind, cell) in mesh.cells() {
        let edge = |to: usize| {
            nalgebra::Vector3::from(mesh.points()[cell[to] as usize])
                - nalgebra::Vector3::from(mesh.points()[cell[0] as usize])
        };
        let top = cell.len() / 2;
        assert_eq!(kind, if top == 4 { 12 } else { 13 });
        assert_near(&[edge(1).cross(&edge(top - 1)).dot(&edge(top))], &[1.0], 1e-12);
    }
    let walls = Mesh::open(case("text:walls/p")).unwrap();
    assert_near(centres(&walls).as_flattened(), &read(case("text"), "walls/C"), 1e-12);

    // The points that refinement adds to a polyhedron pull their mean from its centre.
    let refined = Mesh::open(case("refined")).unwrap();
    assert_eq!(refined.cells().filter(|(kind, _)| *kind == 42).count(), 3);
    assert_near(centres(&refined).as_flattened(), &read(case("refined"), "C@0"), 0.2);
}

#[test]
fn a_case_is_a_run() {
    let folder = Folder::new();
    folder.copy_case("binary", "runs/1");
    folder.copy_case("decomposed", "runs/2");
    let table = folder.save("doe.csv", "folder,speed\nruns/1,1.5\nruns/2,2.5\n");
    let listed = StudyFiles { picks: vec!["p".into()], ..StudyFiles::new(&table) };
    for files in [listed, StudyFiles::pair(&table, folder.path("{folder}:p"))] {
        assert_eq!(values(&open(&files)).transpose().as_slice(), read(case("text"), "p").repeat(2));
    }
    assert_eq!(read(folder.save("runs/1/view.foam", ""), "p"), read(case("text"), "p"));
}

#[test]
fn points_move_with_the_time() {
    let folder = Folder::new();
    let moved = folder.copy_case("text", "moved");
    let points = fs::read_to_string(moved.join("constant/polyMesh/points")).unwrap();
    folder.save("moved/0.1/polyMesh/points", points.replace("(0 0 0)", "(-1 0 0)"));
    assert_eq!(Mesh::open(&moved).unwrap().points()[0], [-1.0, 0.0, 0.0]);
    assert_eq!(Mesh::open(folder.path("moved:p@0")).unwrap().points()[0], [0.0; 3]);
    folder.copy_case("text", "still");
    let table = folder.save("doe.csv", "folder,speed\nstill,1.5\nmoved,2.5\n");
    for pick in ["p", "walls/p"] {
        let files = StudyFiles { picks: vec![pick.into()], ..StudyFiles::new(&table) };
        assert_mentions(notices(&files), &["nodes move"]);
    }
}

#[test]
fn probes_are_matched_by_their_places() {
    let folder = Folder::new();
    folder.save("1", "# Probe 0 (0 0 0)\n# Probe 1 (1 0 0)\n# Time 0 1\n0.1 5 6\n");
    // The probe that was not found has no column.
    folder.save(
        "2",
        "# Probe 0 (1 0 0)\n# Probe 1 (9 9 9)  # Not Found\n# Probe 2 (0 0 0)\n0.1 8 7\n",
    );
    let files =
        StudyFiles::pair(folder.save("x.csv", "run,a\n1,0.5\n2,1.5\n"), folder.path("{run}"));
    assert_eq!(values(&open(&files)).transpose().as_slice(), [5.0, 6.0, 7.0, 8.0]);
}

#[test]
fn a_region_is_picked_by_its_name() {
    let folder = Folder::new();
    for file in files(&case("text/constant/polyMesh")) {
        folder.save(
            &format!("constant/solid/polyMesh/{}", file.file_name().unwrap().display()),
            fs::read(&file).unwrap(),
        );
    }
    folder.save("7/solid/p", fs::read(case("text/0.2/p")).unwrap());
    assert_eq!(read(folder.path(""), "solid/p"), read(case("text"), "p"));
}

#[test]
fn an_unfinished_case_is_refused_with_its_cause() {
    let folder = Folder::new();
    assert_mentions(refusal(case("refined"), "C"), &["only the initial time 0", "NAME@0"]);
    assert_mentions(refusal(case("text"), "phi"), &["values on faces"]);
    assert_mentions(refusal(case("text/constant/polyMesh/owner"), ""), &["labelList, not a field"]);
    let split = folder.copy_case("decomposed", "split");
    fs::remove_file(split.join("processor1/0.2/p")).unwrap();
    assert_mentions(refusal(&split, "p"), &["processor1", "p is missing"]);
    fs::remove_dir_all(split.join("processor1")).unwrap();
    assert_mentions(refusal(&split, "U"), &["processor1 is missing"]);
    let whole = folder.copy_case("text", "whole");
    folder.save("whole/0.2/p", fs::read(case("refined/0/C")).unwrap());
    assert_mentions(refusal(&whole, "p"), &["15 values", "needs 8"]);
    folder.save("whole/processors4/0.3/p", "");
    assert_mentions(refusal(&whole, "p"), &["collated", "reconstructPar"]);
    let probes = fs::read(case("probes/0.1/p")).unwrap();
    assert_mentions(refusal(folder.save("p", &probes[..probes.len() - 4]), ""), &["cut short"]);
}

#[test]
fn a_damaged_case_never_panics() {
    let (folder, mut random) = (Folder::new(), ChaCha8Rng::seed_from_u64(5));
    for name in ["text", "decomposed"] {
        let (case, mut refusals) = (folder.copy_case(name, name), 0);
        for file in files(&case).iter().cycle().take(600) {
            let sound = fs::read(file).unwrap();
            // The first half of most files is a comment.
            let (mut bytes, at) =
                (sound.clone(), random.random_range(sound.len() / 2..sound.len()));
            bytes[at] = b"0123456789-(){; \0\xff"[random.random_range(0..18)];
            let replace =
                |bytes| fs::remove_file(file).and_then(|()| fs::write(file, bytes)).unwrap();
            replace(&bytes);
            let read = |pick| ResultFile::open(&case).and_then(|file| file.read(pick)).is_err();
            refusals += usize::from(read("U") | read("walls/p") | Mesh::open(&case).is_err());
            replace(&sound);
        }
        assert!(refusals > 20, "{name}");
    }
}

#[test]
fn predictions_become_a_time_of_the_case() {
    let field = |name: &str, shape: &[usize]| Field { name: name.into(), shape: shape.into() };
    let fields = [
        field("U", &[8, 3]),
        field("lid/U", &[4, 3]),
        field("p_std_dev", &[8]),
        field("coordinates", &[27, 3]),
    ];
    let run: Vec<f32> = (0..125_u8).map(f32::from).collect();
    let folder = Folder::new();
    let case = folder.copy_case("text", "case");
    let writer = FoamWriter::new(&case, &fields).unwrap();
    // An earlier prediction is replaced.
    for run in [&[0.0; 125], &run[..]] {
        writer
            .write(&case.join("5"), run)
            .unwrap()
            .into_iter()
            .for_each(|file| file.commit().unwrap());
    }
    assert_eq!(read(&case, "U"), read(&case, "U@0.2"), "a prediction is not the run's last step");
    assert_eq!(read(case.join("5/U"), "")[23], 23.0);
    fs::create_dir(case.join("5/uniform")).unwrap();
    let mut written = ["U", "lid/U", "p_std_dev"].map(|pick| read(&case, pick)).concat();
    written.extend(Mesh::open(&case).unwrap().points().as_flattened());
    assert!(written.into_iter().eq(run.iter().copied().map(f64::from)));
    let text = String::from_utf8_lossy(&fs::read(case.join("5/p_std_dev")).unwrap()).into_owned();
    assert_mentions(text, &["volScalarField", "dimensions [ 0 2 -2 0 0 0 0 ];", "zeroGradient"]);

    for time in ["0", "0.2"] {
        assert_mentions(writer.write(&case.join(time), &run).err().unwrap(), &["not a prediction"]);
    }
    for (field, problem) in [
        (field("p", &[9]), "8 cells"),
        (field("lid/p", &[4]), "--mesh CASE:lid/p"),
        (field("../p", &[8]), "no values in the cells"),
        (field("p; #include", &[8]), "cannot have a field"),
    ] {
        assert_mentions(FoamWriter::new(&case, &[field]).err().unwrap(), &[problem]);
    }
}

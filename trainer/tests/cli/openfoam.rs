//! From OpenFOAM cases to a new time in one of them.

use std::path::Path;

use nirom::study::ResultFile;

use super::*;

#[test]
fn predictions_are_written_into_a_case() {
    let folder = Folder::new();
    let mesh = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("study/tests/fixtures/openfoam/text/constant/polyMesh");
    let pressures = |speed: f64| (0..8).map(move |cell| f64::from(cell) * speed);
    let mut table = "run,speed\n".to_owned();
    for run in 0..12 {
        let speed = 1.0 + f64::from(run) / 8.0;
        table += &format!("{run},{speed}\n");
        for name in ["constant/polyMesh", "5"] {
            fs::create_dir_all(folder.path(&format!("{run}/{name}"))).unwrap();
        }
        for name in ["points", "faces", "owner", "neighbour", "boundary"] {
            folder.save(
                &format!("{run}/constant/polyMesh/{name}"),
                fs::read(mesh.join(name)).unwrap(),
            );
        }
        let values = csv_row(&Vec::from_iter(pressures(speed))).replace(',', " ");
        let field =
            format!("FoamFile {{ class volScalarField; }} internalField nonuniform 8({values});");
        folder.save(&format!("{run}/5/p"), field);
    }
    folder.save("doe.csv", table);
    folder.run("train --inputs doe.csv --fields {run}:p --model pod-gp -o m");
    folder.save("new.csv", "speed\n1.3\n2.1\n");
    folder.run("predict m --inputs new.csv --mesh 0 -o 0/10 --std-dev 0/10");
    for (time, speed) in [("0/10", 1.3), ("0/11", 2.1)] {
        let (_, values) = ResultFile::open(folder.path(time).join("p")).unwrap().read("p").unwrap();
        assert_eq!(values.len(), 8);
        assert!(
            values.iter().zip(pressures(speed)).all(|(a, b)| (a - b).abs() < 0.01),
            "{values:?}"
        );
        assert!(folder.path(time).join("p_std_dev").is_file());
    }
    // The second row would replace the run's own result, so neither is written.
    folder.assert_refused("predict m --inputs new.csv --mesh 0 -o 0/4", &["not a prediction"]);
    assert!(!folder.path("0/4").exists());
    folder.assert_refused("predict m --inputs new.csv --mesh 0 -o 0/new", &["CASE/1000"]);
}

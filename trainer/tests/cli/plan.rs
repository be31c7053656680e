//! `sample` and `suggest`.

use super::*;

fn rows(csv: &str) -> Vec<Vec<f64>> {
    let row = |line: &str| line.split(',').map(|cell| cell.parse().unwrap()).collect();
    csv.lines().skip(1).map(row).collect()
}

#[test]
fn a_sample_has_one_run_in_each_stratum() {
    let folder = Folder::new();
    let command = "sample --bounds a=-2:6,nu=1e-6:1e2:log -n 8";
    let csv = folder.run(command);
    assert!(csv.starts_with("a,nu\n") && csv == folder.run(command));
    assert_ne!(csv, folder.run(&format!("{command} --seed 1")));
    let strata: [fn(&Vec<f64>) -> f64; 2] = [|row| row[0] + 2.0, |row| row[1].log10() + 6.0];
    for stratum in strata {
        let mut found: Vec<_> = rows(&csv).iter().map(|row| stratum(row) as usize).collect();
        found.sort_unstable();
        assert!(found.into_iter().eq(0..8), "{csv}");
    }
    folder.assert_refused("sample --bounds a=2:1 -n 8", &["low to high"]);
    folder.assert_refused("sample --bounds a=0:1,a=1:2 -n 8", &["two ranges"]);
    folder.assert_refused("sample --bounds a=0:1 -n 0", &["1 to 20000"]);
}

#[test]
fn suggestions_fill_the_gap_in_a_study() {
    let folder = Folder::new();
    let runs = (0..=30).map(|run| f64::from(run) / 3.0).filter(|x| !(4.1..7.9).contains(x));
    folder.save(
        "x.csv",
        "x,g\n".to_owned() + &runs.clone().map(|x| csv_row(&[x, 9.81])).collect::<String>(),
    );
    folder.save(
        "y.csv",
        runs.map(|x| csv_row(&[(2.0 * x).sin(), (3.0 * x).cos()])).collect::<String>(),
    );
    let suggest = "suggest --inputs x.csv --fields y.csv -n";
    let next = rows(&folder.run(&format!("{suggest} 3 --threads 1")));
    assert!(
        next.len() == 3 && next.iter().all(|run| (4.0..8.0).contains(&run[0]) && run[1] == 9.81),
        "{next:?}"
    );

    let mut many: Vec<_> = rows(&folder.run(&format!("{suggest} 40 --bounds x=5:12")))
        .iter()
        .map(|run| run[0])
        .collect();
    many.sort_by(f64::total_cmp);
    assert!(many[0] >= 5.0 && (11.0..=12.0).contains(&many[39]), "{many:?}");
    assert!(many.windows(2).all(|pair| pair[1] - pair[0] > 0.005), "{many:?}");
    folder.assert_refused(&format!("{suggest} 3 --bounds z=0:1"), &["no input \"z\""]);
    folder.assert_refused(&format!("{suggest} 3 --bounds g=1:10"), &["same in every run"]);
    folder.assert_refused(&format!("{suggest} 3 -o x.csv"), &["part of the study"]);
}

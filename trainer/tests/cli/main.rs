//! The `nirom` command, as users run it.

mod categories;
mod devices;
mod help;
#[cfg(target_os = "linux")]
mod memory;
mod openfoam;
mod plan;
mod predict;
mod report;
mod shapes;
mod studies;
mod train;
mod verify;

use std::{
    fs,
    path::PathBuf,
    process::{Command, Output},
};

use tempfile::TempDir;

/// A folder to run commands in.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn save(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `nirom` with arguments that are separated by spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_nirom"));
        command.args(arguments.split(' ')).current_dir(&self.0);
        command
    }

    /// Runs a command that must succeed, and gives its standard output.
    #[track_caller]
    fn run(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs a command that must fail as bad input, with each of `parts` in its message.
    #[track_caller]
    fn assert_refused(&self, arguments: &str, parts: &[&str]) {
        assert_bad_input(&self.command(arguments).output().unwrap(), parts);
    }
}

#[track_caller]
fn assert_bad_input(output: &Output, parts: &[&str]) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(2), &[][..]), "{message}");
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in {message:?}");
    }
}

/// The pressure at four points and then the heat at two, for a `speed` and a `load`.
fn simulate(speed: f64, load: f64) -> [f64; 6] {
    let pressure = |point: f64| 1e5 + 40.0 * point * speed + load;
    [pressure(0.0), pressure(1.0), pressure(2.0), pressure(3.0), speed * load / 1e3, 2.0 / speed]
}

/// Speeds from 1 to 3 and loads from 10 to 50.
fn design() -> impl Iterator<Item = (f64, f64)> {
    (0..25).map(|run| (1.0 + f64::from(run / 5) / 2.0, 10.0 + 10.0 * f64::from(run % 5)))
}

fn csv_row(values: &[f64]) -> String {
    values.iter().map(f64::to_string).collect::<Vec<_>>().join(",") + "\n"
}

/// A folder with the study `x.csv`, `pressure.csv` and `heat.csv`.
fn folder_with_study() -> Folder {
    let folder = Folder::new();
    let table = |row: fn((f64, f64)) -> String| design().map(row).collect::<String>();
    folder
        .save("x.csv", "speed,load\n".to_owned() + &table(|(speed, load)| csv_row(&[speed, load])));
    folder.save("pressure.csv", table(|(speed, load)| csv_row(&simulate(speed, load)[..4])));
    folder.save("heat.csv", table(|(speed, load)| csv_row(&simulate(speed, load)[4..])));
    folder
}

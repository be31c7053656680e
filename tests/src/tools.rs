//! Other programs, including those that `tests/setup` put under `target/tools`.

use std::{
    env,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

/// A path from the root of the checkout.
pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// What to say when a tool is missing.
pub fn remedy(tool: &str) -> String {
    format!("cannot run {tool}; `tests/setup` installs it")
}

/// A program on PATH or among the fetched tools.
pub fn command(program: &str) -> Command {
    let mut path = env::var_os("PATH").unwrap_or_default();
    path.push(":");
    path.push(in_checkout("target/tools/bin"));
    let mut command = Command::new(program);
    command.env("PATH", path).stdin(Stdio::null());
    command
}

/// Runs a command that must succeed, and returns its standard output.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| remedy(&program))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program} failed:\n{complaint}");
    Ok(String::from_utf8(output.stdout)?)
}

/// Cross-compiles the crate in `folder`, and returns the folder of what was built.
pub fn cross_build(folder: &Path, target: &str, profile: &str, more: &[&str]) -> Result<PathBuf> {
    let (built, settings) =
        (in_checkout("target/firmware"), in_checkout("target/tools/cargo.toml"));
    let mut cargo = command(env!("CARGO"));
    cargo.args(["build", "--quiet", "--target", target, "--profile", profile]).args(more);
    cargo.arg("--target-dir").arg(&built).current_dir(folder);
    // Flags for the host would replace those for the board.
    cargo.env_remove("RUSTFLAGS").env_remove("CARGO_ENCODED_RUSTFLAGS");
    if settings.exists() {
        cargo.arg("--config").arg(settings);
    }
    output(&mut cargo)
        .with_context(|| format!("cannot build for {target}; `tests/setup` installs the target"))?;
    Ok(built.join(target).join(profile))
}

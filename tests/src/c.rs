//! C programs on the Cortex-M boards.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use crate::{Board, tools};

/// Compiles and links `sources` in `folder` with GCC at `-O2` and newlib, and returns the program.
pub fn build(board: &Board, folder: &Path, sources: &[&Path]) -> Result<PathBuf> {
    let processor: &[&str] = match *board {
        Board::CORTEX_M4F => &["-mcpu=cortex-m4", "-mfloat-abi=hard"],
        Board::CORTEX_M0 => &["-mcpu=cortex-m0"],
        _ => bail!("there is no C start-up code for {}", board.name),
    };
    let program = folder.join(format!("{}.elf", board.name));
    let mut gcc = tools::command("arm-none-eabi-gcc");
    gcc.args(processor).args(["-O2", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I."]);
    gcc.arg(tools::in_checkout("tests/c/startup.c"))
        .args(sources)
        .args(["-lm", "--specs=rdimon.specs"]);
    gcc.arg("-Wl,--gc-sections,-u,vectors,--section-start=.vectors=0,-Tdata=0x20000000");
    tools::output(gcc.arg("-o").arg(&program).current_dir(folder))?;
    Ok(program)
}

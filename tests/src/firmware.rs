//! Building the test firmware.

use std::{
    fs,
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use elf::{ElfBytes, abi::SHF_ALLOC, endian::LittleEndian};

use crate::{Board, tools};

/// How the firmware is optimised.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum OptLevel {
    /// For speed.
    #[value(name = "3")]
    Speed,
    /// For size.
    #[value(name = "s")]
    Size,
}

/// The runtime, built for a board. It runs any blob that is put in its flash.
#[derive(Debug)]
pub struct Firmware {
    /// The board that it runs on.
    pub board: &'static Board,
    /// The runtime's code and constants, with the arithmetic routines that it calls.
    pub code_bytes: u64,
    pub(crate) probe: PathBuf,
    pub(crate) free_flash: Range<u64>,
    pub(crate) free_ram: Range<u64>,
}

impl Firmware {
    /// Builds it. This fails if the runtime could panic or allocate.
    pub fn build(board: &'static Board, level: OptLevel) -> Result<Self> {
        let profile = if level == OptLevel::Size { "small" } else { "release" };
        let source = tools::in_checkout("tests/firmware");
        let built = tools::cross_build(&source, board.target, profile, &[])?;
        let probe = built.join("probe");
        let bytes = fs::read(&probe)?;
        let elf = ElfBytes::<LittleEndian>::minimal_parse(&bytes)?;
        let (symbols, names) = elf.symbol_table()?.context("the firmware has no symbols")?;
        let address = |name: &str| {
            let mut symbols = symbols.iter();
            let symbol = symbols.find(|at| names.get(at.st_name as usize).ok() == Some(name));
            symbol.map(|symbol| symbol.st_value).with_context(|| format!("no symbol {name}"))
        };
        Ok(Self {
            board,
            code_bytes: code_bytes(&built.join("footprint"))?,
            free_flash: address("model_start")?..address("model_end")?,
            free_ram: address("buffers_start")?..address("buffers_end")?,
            probe,
        })
    }
}

/// The bytes that a program takes on its board. Linker scripts drop the tables for unwinding.
fn code_bytes(program: &Path) -> Result<u64> {
    let bytes = fs::read(program)?;
    let elf = ElfBytes::<LittleEndian>::minimal_parse(&bytes)?;
    let (sections, names) = elf.section_headers_with_strtab()?;
    let (sections, names) = sections.zip(names).context("the firmware has no sections")?;
    let kept = sections.iter().filter(|section| {
        let name = names.get(section.sh_name as usize).unwrap_or_default();
        let unwinding = name.starts_with(".ARM.ex") || name.starts_with(".eh_frame");
        section.sh_flags & u64::from(SHF_ALLOC) != 0 && !unwinding
    });
    Ok(kept.map(|section| section.sh_size).sum())
}

//! The emulated boards.

use std::{fs, path::Path, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use wait_timeout::ChildExt;

use crate::tools;

/// A processor and the QEMU machine that has it.
#[derive(Debug, PartialEq)]
pub struct Board {
    /// Its name on the command line.
    pub name: &'static str,
    /// Its Rust target.
    pub target: &'static str,
    qemu: &'static str,
    machine: &'static [&'static str],
    /// An instruction takes 2^`shift` ns of emulated time.
    shift: u32,
    counter_mhz: u64,
}

impl Board {
    /// Arm with an FPU and the DSP instructions.
    pub const CORTEX_M4F: Self = Self {
        name: "cortex-m4f",
        target: "thumbv7em-none-eabihf",
        qemu: "qemu-system-arm",
        machine: &["mps2-an386"],
        shift: 7,
        counter_mhz: 25,
    };
    /// Armv8-M with an FPU.
    pub const CORTEX_M33: Self = Self {
        name: "cortex-m33",
        target: "thumbv8m.main-none-eabihf",
        machine: &["mps2-an505"],
        counter_mhz: 20,
        ..Self::CORTEX_M4F
    };
    /// Arm with no FPU, 256K of flash and 16K of RAM.
    pub const CORTEX_M0: Self = Self {
        name: "cortex-m0",
        target: "thumbv6m-none-eabi",
        machine: &["microbit"],
        counter_mhz: 16,
        ..Self::CORTEX_M4F
    };
    /// RISC-V with no FPU.
    pub const RV32IMAC: Self = Self {
        name: "rv32imac",
        target: "riscv32imac-unknown-none-elf",
        qemu: "qemu-system-riscv32",
        machine: &["virt", "-bios", "none"],
        shift: 0,
        counter_mhz: 1000,
    };
    /// RISC-V with an FPU.
    pub const RV32IMAFC: Self =
        Self { name: "rv32imafc", target: "riscv32imafc-unknown-none-elf", ..Self::RV32IMAC };
    /// An application processor with NEON.
    pub const CORTEX_A53: Self = Self {
        name: "cortex-a53",
        target: "aarch64-unknown-none",
        qemu: "qemu-system-aarch64",
        machine: &["virt", "-cpu", "cortex-a53"],
        ..Self::RV32IMAC
    };

    /// Every board.
    pub const ALL: [&Self; 6] = [
        &Self::CORTEX_M4F,
        &Self::CORTEX_M33,
        &Self::CORTEX_M0,
        &Self::RV32IMAC,
        &Self::RV32IMAFC,
        &Self::CORTEX_A53,
    ];

    /// The boards that the harness runs unless told otherwise.
    pub const MICROCONTROLLERS: &[&Self] = Self::ALL.split_at(5).0;

    /// The instructions that take this many ticks of the board's counter.
    pub fn instructions(&self, ticks: u64) -> u64 {
        (ticks * 1000 + (self.counter_mhz << self.shift) / 2) / (self.counter_mhz << self.shift)
    }

    /// Runs a program with `folder` as its working directory, and returns what it printed.
    pub fn run(&self, elf: &Path, folder: &Path, qemu_arguments: &[String]) -> Result<String> {
        const LIMIT: Duration = Duration::from_secs(600);
        let log = tempfile::NamedTempFile::new()?;
        let mut qemu = tools::command(self.qemu)
            .arg("-M")
            .args(self.machine)
            .args(["-display", "none", "-serial", "none", "-monitor", "none", "-nic", "none"])
            .args(["-icount", &format!("shift={},sleep=off", self.shift), "-semihosting"])
            .arg("-kernel")
            .arg(elf)
            .args(qemu_arguments)
            .current_dir(folder)
            .stdout(log.as_file().try_clone()?)
            .stderr(log.as_file().try_clone()?)
            .spawn()
            .with_context(|| tools::remedy(self.qemu))?;
        let Some(status) = qemu.wait_timeout(LIMIT)? else {
            qemu.kill()?;
            qemu.wait()?;
            bail!("{} did not finish in {LIMIT:?}: give it fewer inputs", self.name);
        };
        let printed = fs::read_to_string(log.path())?;
        ensure!(status.success(), "the firmware failed on {} ({status})\n{printed}", self.name);
        // The boards' network chips complain of having no network.
        let lines = printed.split_inclusive('\n').filter(|line| !line.starts_with(self.qemu));
        Ok(lines.collect())
    }
}

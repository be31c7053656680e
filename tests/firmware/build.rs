//! Writes the board's memory map. The harness reads the `model` and `buffers` bounds from the ELF.

use std::{env, fs, path::Path};

const K: usize = 1024;
const M: usize = K * K;

const RISCV_REGIONS: &str = r#"
REGION_ALIAS("REGION_TEXT", FLASH); REGION_ALIAS("REGION_RODATA", FLASH);
REGION_ALIAS("REGION_DATA", RAM); REGION_ALIAS("REGION_BSS", RAM);
REGION_ALIAS("REGION_HEAP", RAM); REGION_ALIAS("REGION_STACK", RAM);
INCLUDE link.x"#;

const AARCH64_SECTIONS: &str = "
SECTIONS { .text : { *(.text*) } > FLASH  .rodata : { *(.rodata*) } > FLASH }
_stack_start = ORIGIN(RAM) + LENGTH(RAM);";

fn main() {
    let target = env::var("TARGET").unwrap();
    let ((flash, flash_bytes), (ram, ram_bytes)) = match target.as_str() {
        "thumbv6m-none-eabi" => ((0, 256 * K), (0x2000_0000, 16 * K)),
        "thumbv7em-none-eabihf" => ((0, 4 * M), (0x2000_0000, 4 * M)),
        "thumbv8m.main-none-eabihf" => ((0x1000_0000, 4 * M), (0x3800_0000, 2 * M)),
        "aarch64-unknown-none" => ((0x4020_0000, 64 * M), (0x4420_0000, 16 * M)),
        _ => ((0x8000_0000_usize, 64 * M), (0x8400_0000_usize, 16 * M)),
    };
    let (sections, code, stack) = match env::var("CARGO_CFG_TARGET_ARCH").unwrap().as_str() {
        "arm" => ("", 44 * K, 5 * K + 512),
        "riscv32" => (RISCV_REGIONS, 64 * K, 8 * K),
        _ => (AARCH64_SECTIONS, 128 * K, 8 * K),
    };
    let memory = format!(
        "MEMORY {{
           FLASH : ORIGIN = {flash}, LENGTH = {code}
           RAM : ORIGIN = {ram}, LENGTH = {stack}
         }}
         model_start = {flash} + {code}; model_end = {flash} + {flash_bytes};
         buffers_start = {ram} + {stack}; buffers_end = {ram} + {ram_bytes};
         {sections}"
    );
    let out = env::var("OUT_DIR").unwrap();
    fs::write(Path::new(&out).join("memory.x"), memory).unwrap();
    println!("cargo::rustc-link-search={out}");
    // cortex-m-rt's script includes the memory map; elsewhere the map includes the rest.
    let script = if sections.is_empty() { "link.x" } else { "memory.x" };
    println!("cargo::rustc-link-arg-bin=probe=-T{script}");
    println!("cargo::rerun-if-changed=build.rs");
}

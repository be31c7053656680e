//! `cl-sys` asks the linker for libOpenCL. An empty archive satisfies it, and this crate defines
//! the functions. macOS always has the OpenCL framework.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    let folder = env::var("OUT_DIR").expect("cargo sets OUT_DIR");
    for name in ["libOpenCL.a", "OpenCL.lib"] {
        fs::write(Path::new(&folder).join(name), "!<arch>\n")?;
    }
    println!("cargo::rustc-link-search=native={folder}");
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}

//! Names the instructions that a target has, which stable Rust's `target_feature` does not.

fn main() {
    let target = std::env::var("TARGET").unwrap_or_default();
    let armv8 = target.starts_with("thumbv8m.main");
    let flags = [
        ("armv8", armv8),
        ("arm_dsp", target.starts_with("thumbv7em") || armv8 && cfg!(feature = "dsp")),
        ("arm_fpu", target.starts_with("thumb") && target.ends_with("eabihf")),
        ("riscv_fpu", target.starts_with("riscv32imafc")),
        ("simd", target.starts_with("x86_64") || target.starts_with("aarch64")),
    ];
    for (flag, set) in flags {
        println!("cargo::rustc-check-cfg=cfg({flag})");
        if set {
            println!("cargo::rustc-cfg={flag}");
        }
    }
    println!("cargo::rerun-if-changed=build.rs");
}

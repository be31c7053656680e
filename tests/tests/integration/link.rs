//! Each `Firmware::build` links the runtime with no panic handler or allocator. These tests show
//! that the build does catch such faults.

use nirom_harness::{Board, tools};

fn complaint(fault: &str) -> String {
    let (source, target) = (tools::in_checkout("tests/firmware"), Board::CORTEX_M4F.target);
    let options = ["--bin", "footprint", "--features", fault];
    format!("{:#}", tools::cross_build(&source, target, "release", &options).unwrap_err())
}

#[test]
fn a_reachable_panic_does_not_link() {
    assert!(complaint("panics").contains("undefined symbol: a_panic_is_reachable"));
}

#[test]
fn extrapolation_links_no_panic() {
    let (source, target) = (tools::in_checkout("tests/firmware"), Board::CORTEX_M4F.target);
    // Another profile than that of `Firmware::build`, whose footprint this would replace.
    let options = ["--bin", "footprint", "--features", "extrapolates"];
    tools::cross_build(&source, target, "extrapolating", &options).unwrap();
}

#[test]
fn an_allocator_does_not_link() {
    // A sysroot that `tests/setup` built has no `alloc` at all.
    let complaint = complaint("allocates");
    let causes = ["no global memory allocator", "can't find crate for `alloc`"];
    assert!(causes.iter().any(|cause| complaint.contains(cause)), "{complaint}");
}

#[test]
fn a_buffer_too_short_for_an_included_model_does_not_compile() {
    let complaint = complaint("short-buffers");
    assert!(complaint.contains("the scratch buffer is shorter than the model's SCRATCH"));
    assert!(complaint.contains("the output buffer is shorter than the model's OUTPUTS"));
}

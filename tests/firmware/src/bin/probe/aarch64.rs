//! A 64-bit Arm core with NEON, timed by its cycle counter.

use core::arch::{asm, global_asm};

// Vector loads need no alignment only in normal memory, so the MMU maps RAM's gigabyte as that.
global_asm!(
    ".global _start",
    "_start:",
    "ldr x0, =_stack_start; mov sp, x0",
    "adr x0, 3f; msr vbar_el1, x0",
    "mov x0, #3 << 20; msr cpacr_el1, x0",     // NEON on
    "mov x0, #1; msr pmcr_el0, x0",            // counters on
    "mov x0, #1 << 31; msr pmcntenset_el0, x0", // that of cycles too
    "mov x0, #0xFF; msr mair_el1, x0",         // attribute 0 is normal memory
    "ldr x0, =0x800020; msr tcr_el1, x0",      // 32-bit addresses, one table
    "adr x0, 2f; msr ttbr0_el1, x0; isb",
    "mov x0, #1; msr sctlr_el1, x0; isb",
    "b {probe}",
    ".ltorg",
    ".balign 2048",
    "2: .quad 0, 0x40000401, 0, 0",
    ".balign 2048",
    "3: .skip 0x200",
    "b {fault}",
    probe = sym crate::probe,
    fault = sym crate::fault,
);

#[inline(always)]
pub fn stack_pointer() -> *mut u32 {
    let pointer;
    // SAFETY: reads a register.
    unsafe { asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack)) };
    pointer
}

#[inline(always)]
pub fn ticks(work: &mut dyn FnMut()) -> u64 {
    let cycles = || {
        let count: u64;
        // SAFETY: reads a register.
        unsafe { asm!("mrs {}, pmccntr_el0", out(reg) count, options(nostack)) };
        count
    };
    let start = cycles();
    work();
    cycles() - start
}

/// Two instructions a turn.
pub fn spin(turns: usize) {
    // SAFETY: changes only its own register.
    unsafe {
        asm!("2: subs {0}, {0}, #1", "b.ne 2b", inout(reg) turns => _, options(nomem, nostack))
    };
}

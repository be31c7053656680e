//! RISC-V, timed by its count of retired instructions.

use core::arch::asm;

#[riscv_rt::entry]
fn main() -> ! {
    crate::probe()
}

#[unsafe(export_name = "ExceptionHandler")]
extern "C" fn exception(_: &riscv_rt::TrapFrame) -> ! {
    crate::fault()
}

#[inline(always)]
pub fn stack_pointer() -> *mut u32 {
    let pointer;
    // SAFETY: reads a register.
    unsafe { asm!("mv {}, sp", out(reg) pointer, options(nomem, nostack)) };
    pointer
}

#[inline(always)]
pub fn ticks(work: &mut dyn FnMut()) -> u64 {
    let start = riscv::register::minstret::read64();
    work();
    riscv::register::minstret::read64() - start
}

/// Two instructions a turn.
pub fn spin(turns: usize) {
    // SAFETY: changes only its own register.
    unsafe {
        asm!("2: addi {0}, {0}, -1", "bnez {0}, 2b", inout(reg) turns => _, options(nomem, nostack));
    }
}

//! Cortex-M, timed by SysTick.

use core::{
    arch::asm,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use cortex_m::peripheral::{SYST, syst::SystClkSource};
use cortex_m_rt::{ExceptionFrame, entry, exception};

const PERIOD: u32 = 1 << 24;

static WRAPS: AtomicU32 = AtomicU32::new(0);

#[entry]
fn main() -> ! {
    crate::probe()
}

#[exception]
fn SysTick() {
    WRAPS.store(WRAPS.load(Relaxed) + 1, Relaxed);
}

#[exception]
unsafe fn HardFault(_: &ExceptionFrame) -> ! {
    crate::fault()
}

#[inline(always)]
pub fn stack_pointer() -> *mut u32 {
    cortex_m::register::msp::read() as *mut u32
}

#[inline(always)]
pub fn ticks(work: &mut dyn FnMut()) -> u64 {
    // SAFETY: nothing else uses SysTick.
    let mut timer = unsafe { cortex_m::Peripherals::steal() }.SYST;
    timer.set_clock_source(SystClkSource::Core);
    timer.set_reload(PERIOD - 1);
    timer.clear_current();
    timer.enable_interrupt();
    WRAPS.store(0, Relaxed);
    timer.enable_counter();
    work();
    timer.disable_counter();
    let partial = (PERIOD - SYST::get_current()) % PERIOD;
    u64::from(WRAPS.load(Relaxed)) * u64::from(PERIOD) + u64::from(partial)
}

/// Two instructions a turn.
pub fn spin(turns: usize) {
    // SAFETY: changes only its own register.
    unsafe { asm!("2: subs {0}, #1", "bne 2b", inout(reg) turns => _, options(nomem, nostack)) };
}

/* Starts a C program on an emulated Cortex-M. QEMU has loaded its data, and newlib does the rest. */
#include <stdint.h>
#include <stdlib.h>

void _start(void);

volatile uint32_t systick_wraps;

static void reset(void) {
#ifdef __ARM_FP
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20; /* CPACR: the FPU is on */
    __asm__ volatile("dsb; isb");
#endif
    _start();
}

static void fault(void) { _Exit(5); }

static void systick(void) { systick_wraps++; }

typedef void (*Handler)(void);

__attribute__((section(".vectors"))) const Handler vectors[16] = {
    (Handler)0x20004000, reset, fault, fault, [15] = systick,
};

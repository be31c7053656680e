//! Instructions that stable Rust does not emit.
#![allow(unsafe_code)]

#[cfg(not(any(arm_fpu, riscv_fpu)))]
pub(crate) use libm::sqrtf as sqrt;

/// The correctly rounded square root, as `libm` gives it in fifty instructions.
#[cfg(any(arm_fpu, riscv_fpu))]
#[inline(always)]
pub(crate) fn sqrt(mut value: f32) -> f32 {
    // SAFETY: changes only the registers that it names.
    unsafe {
        #[cfg(arm_fpu)]
        core::arch::asm!(
            "vmov s0, {0}", "vsqrt.f32 s0, s0", "vmov {0}, s0",
            inout(reg) value, out("s0") _, options(pure, nomem, nostack),
        );
        #[cfg(riscv_fpu)]
        core::arch::asm!("fsqrt.s {0}, {0}", inout(freg) value, options(pure, nomem, nostack));
    }
    value
}

/// Whether the compiler finds these by itself depends on the loop around them.
#[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
mod neon {
    use core::arch::aarch64::*;

    use nirom_shared::layer::PANEL;

    use crate::cpu::{Baseline, Cpu};

    type Vector = [int32x4_t; 2];

    // SAFETY, throughout: the target has NEON, and each load reads just the strip that it is given.
    #[inline(always)]
    fn add([low, high]: Vector, first: int16x8_t, second: int16x8_t, pair: u32) -> Vector {
        unsafe {
            let pair = vreinterpret_s16_u32(vdup_n_u32(pair));
            let low = vmlal_lane_s16::<0>(low, vget_low_s16(first), pair);
            let high = vmlal_high_lane_s16::<0>(high, first, pair);
            let low = vmlal_lane_s16::<1>(low, vget_low_s16(second), pair);
            [low, vmlal_high_lane_s16::<1>(high, second, pair)]
        }
    }

    impl Cpu for Baseline {
        type Vector = Vector;

        #[inline(always)]
        fn add_wide(self, sums: Vector, weights: &[u32; PANEL], pair: u32) -> Vector {
            let columns = unsafe { vld2q_s16(weights.as_ptr().cast()) };
            add(sums, columns.0, columns.1, pair)
        }

        #[inline(always)]
        fn add_narrow(self, sums: Vector, weights: &[u32; PANEL / 2], pair: u32) -> Vector {
            unsafe {
                let columns = vld2_s16(weights.as_ptr().cast());
                let first = vmovl_s8(vreinterpret_s8_s16(columns.0));
                add(sums, first, vmovl_s8(vreinterpret_s8_s16(columns.1)), pair)
            }
        }
    }
}

/// Two multiply-adds an instruction. Throughout, `r0` walks the weights, `r2` holds a pair of
/// columns, and `r4` to `r11` hold a panel's sums.
#[cfg(arm_dsp)]
pub(super) mod dsp {
    use core::arch::naked_asm;

    use nirom_shared::layer::{Layer, PANEL};

    use crate::{
        cpu::Sums,
        exp::{SEGMENT_BITS, SLOPE_BITS, TANGENTS},
    };

    /// [`Cpu::dot`](crate::cpu::Cpu::dot).
    #[inline(always)]
    pub fn dot(
        weights: &[u32],
        height: usize,
        pairs: &[u32],
        wide: usize,
        sums: &mut Sums,
    ) -> Option<()> {
        const BY_HEIGHT: [Panel; 4] = [panel::<2>, panel::<4>, panel::<6>, panel::<8>];
        let panel = BY_HEIGHT.get((height / 2).wrapping_sub(1))?;
        let narrow = pairs.get(wide..)?.as_ptr_range();
        // A slice of words is shorter than an eighth of `usize::MAX`, so this cannot wrap.
        let weights = weights.get(..(pairs.len() + wide) * (height / 2))?;
        // SAFETY: `panel` reads `pairs` and just that many weights, and writes `sums`.
        unsafe { panel(weights.as_ptr(), pairs.as_ptr(), narrow.start, narrow.end, sums) };
        Some(())
    }

    /// There the assembler must be told of the extension.
    const ARMV8: u8 = cfg!(armv8) as u8;

    type Words = *const u32;
    type Panel = unsafe extern "C" fn(Words, Words, Words, Words, *mut Sums);

    /// Repeats lines for the registers `\a` and `\b` of each pair of rows below `{height}`.
    macro_rules! row_pairs {
        ($($line:literal)*) => {
            concat!(
                row_pairs!(@ 0 r4 r5 $($line)*), row_pairs!(@ 2 r6 r7 $($line)*),
                row_pairs!(@ 4 r8 r9 $($line)*), row_pairs!(@ 6 r10 r11 $($line)*),
            )
        };
        (@ $row:literal $a:ident $b:ident $($line:literal)*) => {
            concat!(
                ".if {height} > ", $row, "\n.irp a, ", stringify!($a), "\n.irp b, ", stringify!($b),
                $("\n", $line,)* "\n.endr\n.endr\n.endif\n",
            )
        };
    }

    #[unsafe(naked)]
    unsafe extern "C" fn panel<const HEIGHT: usize>(
        weights: Words,
        pairs: Words,
        wide_end: Words,
        narrow_end: Words,
        sums: *mut Sums,
    ) {
        naked_asm!(
            ".if {armv8}; .cpu cortex-m33; .endif",
            "push {{r3-r11, lr}}",
            "mov lr, r2",
            row_pairs!(r"mov \a, #0" r"mov \b, #0"),
            "cmp r1, lr; beq 3f",
            "2: ldr r2, [r1], #4",
            row_pairs!("ldrd r3, r12, [r0], #8" r"smlad \a, r3, r2, \a" r"smlad \b, r12, r2, \b"),
            "cmp r1, lr; bne 2b",
            "3: pop {{lr}}",
            "cmp r1, lr; beq 5f",
            "4: ldr r2, [r1], #4",
            row_pairs!(
                "ldr r3, [r0], #4"
                r"sxtb16 r12, r3; smlad \a, r12, r2, \a"
                r"sxtb16 r12, r3, ror #8; smlad \b, r12, r2, \b"
            ),
            "cmp r1, lr; bne 4b",
            "5: ldr r0, [sp, #36]",
            "stm r0, {{r4-r11}}",
            "pop {{r4-r11, pc}}",
            height = const HEIGHT,
            armv8 = const ARMV8,
        )
    }

    /// Fills `pairs` with a layer's integer columns.
    ///
    /// # Safety
    ///
    /// Each column names one of the `registers`.
    #[cfg(arm_fpu)]
    #[inline(always)]
    pub unsafe fn round_columns(
        columns: &[nirom_shared::layer::Scaled],
        registers: &[f32],
        pairs: &mut [u32],
    ) -> Option<()> {
        let pairs = pairs.get_mut(..columns.len() / 2)?.as_mut_ptr_range();
        // SAFETY: takes two columns for each pair, and reads the registers that they name.
        unsafe {
            core::arch::asm!(
                ".if {armv8}; .cpu cortex-m33; .endif",
                "vmov s4, {rounder}",
                "b 3f",
                "2: ldrh {a}, [{columns}]; ldrh {b}, [{columns}, #4]; vldm {columns}!, {{s0, s1}}",
                "ldr {a}, [{registers}, {a}, lsl #2]; ldr {b}, [{registers}, {b}, lsl #2]",
                "vmov s2, s3, {a}, {b}",
                "vmul.f32 s0, s0, s2; vmul.f32 s1, s1, s3; vadd.f32 s0, s0, s4; vadd.f32 s1, s1, s4",
                "vmov {a}, {b}, s0, s1",
                "sub {a}, {rounder}; ssat {a}, #16, {a}; sub {b}, {rounder}; ssat {b}, #16, {b}",
                "pkhbt {a}, {a}, {b}, lsl #16; str {a}, [{pairs}], #4",
                "3: cmp {pairs}, {end}; bne 2b",
                columns = inout(reg) columns.as_ptr() => _,
                pairs = inout(reg) pairs.start => _,
                end = in(reg) pairs.end,
                registers = in(reg) registers.as_ptr(),
                rounder = in(reg) crate::exp::ROUNDER.to_bits(),
                a = out(reg) _, b = out(reg) _,
                out("s0") _, out("s1") _, out("s2") _, out("s3") _, out("s4") _,
                armv8 = const ARMV8,
                options(nostack),
            );
        }
        Some(())
    }

    /// Each pair takes eight bytes of stack.
    const MOST_PAIRS: usize = 32;

    /// Computes and stores all the full panels of a `FixedExp2` layer.
    ///
    /// `None`, with nothing done, if `out` does not hold them or the layer is too wide.
    ///
    /// # Safety
    ///
    /// Loading has checked the layer, as one of that activation.
    #[inline(always)]
    pub unsafe fn fixed_exp2_panels(
        layer: &Layer,
        pairs: &[u32],
        out: &mut [f32],
    ) -> Option<usize> {
        let header = layer.header;
        let (panels, stride) = (header.rows() / PANEL, header.pair_words() * (PANEL / 2));
        let pairs = pairs.get(..header.integer_pairs())?;
        (1..=MOST_PAIRS).contains(&pairs.len()).then_some(())?;
        let strips = layer.panels.get(..panels * stride)?;
        let last_targets = strips.get(strips.len().checked_sub(stride)? + PANEL / 2 - 1)?;
        out.get(*last_targets as usize >> 16)?;
        let job = Job {
            strips: strips.as_ptr(),
            pairs: pairs.as_ptr(),
            wide_end: pairs.as_ptr().wrapping_add(header.wide_pairs.into()),
            narrow_end: pairs.as_ptr_range().end,
            // A shift is the high word of a product, with a scale above every factor.
            scale: match nirom_shared::layer::FixedScale::from_bits(header.scale).shift {
                0 => header.scale,
                shift => 1_u32.rotate_right(shift.into()),
            },
            offset: header.offset,
            tangents: TANGENTS.as_ptr(),
            stride_bytes: 4 * stride,
            out: out.as_mut_ptr(),
            end: strips.as_ptr_range().end,
        };
        // SAFETY: loading checked that such a layer shares its scale and has no float columns, so
        // its panels are `stride` words of targets and integer strips, and `strips` holds a whole
        // number of them, at least one. It also checked that targets ascend, and `out` holds the
        // last. A segment has `SEGMENT_BITS` bits, so it lies within `TANGENTS`.
        unsafe { fixed_exp2(&job) };
        Some(panels)
    }

    #[repr(C)]
    struct Job {
        strips: Words,
        pairs: Words,
        wide_end: Words,
        narrow_end: Words,
        scale: u32,
        offset: u32,
        tangents: *const i32,
        stride_bytes: usize,
        out: *mut f32,
        end: Words,
    }

    /// Every panel takes the same steps, so they are first listed on the stack, each a pair of
    /// columns and the address of the code for its strip. One `ldm` then fetches the next pair and
    /// branches, in fewer cycles than a loop would take. The last step finishes the panel.
    #[unsafe(naked)]
    unsafe extern "C" fn fixed_exp2(job: &Job) {
        naked_asm!(
            ".if {armv8}; .cpu cortex-m33; .endif",
            "push {{r4-r11, lr}}",
            "ldm r0, {{r0-r4, r6-r10}}",
            "adr r5, 6f + 1",
            "cmp r4, #0x10000; it hs; adrhs r5, 7f + 1",
            "push {{r4-r10}}",
            "adr r5, 5f + 1",
            "2: cmp r3, r2; it ls; adrls r5, 4f + 1",
            "ldr r4, [r3, #-4]!; push {{r4, r5}}",
            "cmp r3, r1; bne 2b",
            // The first step takes the copy of its code that starts the sums.
            "add r5, #41f - 4f; str r5, [sp, #4]",
            "3: add r0, #16; mov r1, sp; ldm r1!, {{r2, pc}}",
            //
            r".macro sum row, weights, first",
            r".if \first; smuad \row, \weights, r2; .else; smlad \row, \weights, r2, \row; .endif",
            ".endm",
            r".macro sum_bytes even, odd, weights, first",
            r"sxtb16 lr, \weights; sum \even, lr, \first",
            r"sxtb16 lr, \weights, ror #8; sum \odd, lr, \first",
            ".endm",
            r".macro strips first, wide, narrow",
            r"\wide: ldm r0!, {{r3, r12, lr}}; sum r4, r3, \first; sum r5, r12, \first; sum r6, lr, \first",
            r"ldm r0!, {{r3, r12, lr}}; sum r7, r3, \first; sum r8, r12, \first; sum r9, lr, \first",
            r"ldm r0!, {{r3, r12}}; sum r10, r3, \first; sum r11, r12, \first",
            "ldm r1!, {{r2, pc}}",
            r"\narrow: ldm r0!, {{r3, r12}}; sum_bytes r4, r5, r3, \first; sum_bytes r6, r7, r12, \first",
            r"ldm r0!, {{r3, r12}}; sum_bytes r8, r9, r3, \first; sum_bytes r10, r11, r12, \first",
            "ldm r1!, {{r2, pc}}",
            ".endm",
            "strips 0, 4, 5",
            "strips 1, 41, 51",
            ".purgem sum; .purgem sum_bytes; .purgem strips",
            //
            "7: ldm r1!, {{r3, r12, lr}}", // offset, tangents, stride; r2 is the scale
            r".irp row, r4, r5, r6, r7, r8, r9, r10, r11; smmla \row, \row, r2, r3; .endr",
            "b 8f",
            "6: ldm r1!, {{r3, r12, lr}}",
            r".irp row, r4, r5, r6, r7, r8, r9, r10, r11; mla \row, \row, r2, r3; .endr",
            "8: .irp row, r4, r5, r6, r7, r8, r9, r10, r11",
            r"ubfx r2, \row, #23 - {bits}, #{bits}; ldr r2, [r12, r2, lsl #2]",
            r"smlabb r2, r2, \row, r2; sub \row, \row, r2, asr #{slope_bits}",
            ".endr",
            "sub lr, r0, lr",
            "ldm r1!, {{r3, r12}}", // out, end
            ".irp row, r4, r5, r6, r7, r8, r9, r10, r11",
            r"ldrh r2, [lr], #2; str \row, [r3, r2, lsl #2]",
            ".endr",
            "cmp r0, r12; bne 3b",
            "mov sp, r1",
            "pop {{r4-r11, pc}}",
            bits = const SEGMENT_BITS,
            slope_bits = const SLOPE_BITS,
            armv8 = const ARMV8,
        )
    }
}

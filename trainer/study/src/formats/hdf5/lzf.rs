//! LZF, the compression that comes with h5py. Its crate is deprecated.

/// Its number among HDF5's filters.
pub const FILTER: u16 = 32_000;

/// None if `packed` is damaged, or repeats more than `most` bytes.
///
/// A control byte n under 32 precedes n + 1 literal bytes. In any other, the top three bits begin
/// a length, and the other five begin a distance back into the output.
pub fn unpack(mut packed: &[u8], most: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(&control) = packed.split_off_first() {
        let mut len = usize::from(control >> 5);
        if len == 0 {
            bytes.extend_from_slice(packed.split_off(..usize::from(control) + 1)?);
            continue;
        }
        if len == 7 {
            len += usize::from(*packed.split_off_first()?);
        }
        let back = usize::from(u16::from_be_bytes([control & 31, *packed.split_off_first()?])) + 1;
        let (start, end) = (bytes.len().checked_sub(back)?, bytes.len() + len + 2);
        if end > most {
            return None;
        }
        while bytes.len() < end {
            bytes.extend_from_within(start..bytes.len().min(start + end - bytes.len()));
        }
    }
    Some(bytes)
}

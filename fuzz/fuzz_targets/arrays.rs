//! .npy, .npz, .mat and Twin Builder snapshots, and the libraries that read HDF5 and .xlsx.
#![no_main]

use nirom_fuzz::{one_run, read, save};
use nirom_study::StudyFiles;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = save("run.bin", bytes);
    read(StudyFiles::new(path));
    let picks: [&[&str]; 4] = [&[], &["pressure"], &["runs_last"], &["packed"]];
    read(one_run(picks[bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>() % picks.len()]));
});

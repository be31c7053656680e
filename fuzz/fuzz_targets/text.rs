//! Text tables, as inputs, as fields and as rows to predict.
#![no_main]

use nirom_fuzz::{read, save, three_runs};
use nirom_study::{InputTable, StudyFiles};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let path = save("table.csv", bytes);
    let drop_failed = bytes.len().is_multiple_of(2);
    read(StudyFiles { drop_failed, ..StudyFiles::pair(&path, three_runs()) });
    read(StudyFiles { drop_failed, ..StudyFiles::pair(three_runs(), &path) });
    if let Ok(table) = InputTable::open(&path, &["speed".into(), "load".into()])
        && let Ok(rows) = table.read(0..table.rows())
    {
        assert_eq!(rows.shape(), (table.rows(), 2));
        assert!(rows.iter().all(|value| value.is_finite()));
    }
});

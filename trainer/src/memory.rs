//! Refusing a study that will not fit in memory, before any work is done.

use nirom_study::Study;
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use crate::TrainError;

/// Bytes for each point: its statistics, its rows in the field's and the error bars' programs, and the
/// blob. Each of its first runs can add a mode, and so two bytes to a row and to its copy.
const POINT_BYTES: usize = 70;
const MODE_BYTES: usize = 2;
const USUAL_MODES: usize = 16;
/// Bytes for each pair of runs: one f64 kernel matrix, and the panels that factorise it.
const PAIR_BYTES: usize = 10;
/// Studies that need less are not checked, as asking the system takes longer than some of them.
const SMALL: usize = 1 << 28;

/// About the most bytes that training on so many runs and points holds at once.
fn needed(runs: usize, points: usize) -> usize {
    let point = POINT_BYTES + MODE_BYTES * runs.min(USUAL_MODES);
    points
        .saturating_mul(point)
        .saturating_add(runs.saturating_mul(runs).saturating_mul(PAIR_BYTES))
}

/// Fails if the machine, the process's control group or its address space is too small for a study.
pub fn check(study: &Study) -> Result<(), TrainError> {
    let (runs, points) = (study.runs(), study.points());
    let needed = needed(runs, points);
    if needed < SMALL {
        return Ok(());
    }
    let system = System::new_with_specifics(
        RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()),
    );
    let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
    // Reserving touches no page. It fails under a limit such as `ulimit -v`.
    if needed as u64 > total + system.total_swap()
        || Vec::<u8>::new().try_reserve_exact(needed).is_err()
    {
        return Err(TrainError::Memory { runs, points, needed });
    }
    Ok(())
}

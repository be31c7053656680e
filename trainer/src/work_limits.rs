//! Limits on work and memory while fitting. Each trades time for a little accuracy on large
//! studies, and none affects a small one.

/// Kernels are searched for on at most this many runs: an evaluation costs runs³.
pub const SEARCH_RUNS: usize = 400;
/// With more runs than that, the chosen kernel is optimised once more, on up to this many.
pub const POLISH_RUNS: usize = 800;
/// Beyond this many runs, two kernels are never both solved on all of them to be compared.
pub const COMPARED_RUNS: usize = 2500;
/// The most runs on which a posterior variance is conditioned.
pub const POSTERIOR_RUNS: usize = 400;
/// The runs³ to spend on optimising a kernel again for folds of single runs. The more runs there
/// are, the less any one of them has shaped the kernel.
pub const REFIT_WORK: usize = 1 << 27;
/// The runs on which a Gaussian process chooses a network's field transform.
pub const PILOT_RUNS: usize = 128;
/// The most runs from which a network on trial takes its modes.
pub const SNAPSHOT_RUNS: usize = 600;

/// The most folds of grouped runs, as each takes a solve; and the most runs in a fold of single ones.
pub const GROUP_FOLDS: usize = 12;
pub const FOLD_RUNS: usize = 400;
/// The most folds on which families are compared, as each takes a network.
pub const COMPARED_FOLDS: usize = 4;

/// The most points on which kernels are searched for, and on which families are compared.
pub const SEARCH_POINTS: usize = 512;
pub const COMPARED_POINTS: usize = 1024;
/// The most points that join the sample later: badly predicted ones, or those of a small part.
pub const MISSED_POINTS: usize = 64;
/// The leading modes that a kernel is optimised for.
pub const LIKELIHOOD_MODES: usize = 24;
/// The most modes that are kept unless the user asks for more.
pub const MODES: usize = 200;
/// The most regions unless the user asks for more, and the values that their Gram matrices may hold.
pub const REGIONS: usize = 6;
pub const GRAM_VALUES: usize = 1 << 28;

/// Values in a streamed block.
pub const BLOCK_VALUES: usize = 1 << 19;
/// Values in the sample that stays in memory; its least and most points; its least for each field.
pub const SAMPLE_VALUES: usize = 1 << 22;
pub const SAMPLE_POINTS: [usize; 2] = [1024, 16384];
pub const FIELD_SAMPLE_POINTS: usize = 256;

/// Multiply-adds to spend on scoring each expert at every point, which sets its held-out rows.
pub const SCORING_WORK: usize = 1 << 32;
/// The held-out values that are decoded over all points, and the least and most rows for each.
pub const RESIDUAL_VALUES: usize = 1 << 26;
pub const RESIDUAL_ROWS: [usize; 2] = [64, 512];

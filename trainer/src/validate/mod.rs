//! Which runs are held out, and the errors on them.

pub mod gaps;
pub mod residuals;

//! Reduced-order models of simulation fields, compiled for microcontrollers.

mod compile;
mod error;
mod export;
#[doc(hidden)]
#[allow(missing_docs)]
pub mod fit;
mod hypercube;
mod model;
pub mod plan;
mod predict;
mod progress;
mod report;
pub mod spill;
mod summary;
mod train;
mod verify;

pub use compile::BlobConfig;
#[doc(hidden)]
pub use compile::compile;
pub use error::TrainError;
pub use export::{ExportedFile, GENERATED, export_c};
pub use fit::{
    GpConfig, Grouping, Rank, Transform,
    auto::Standing,
    network::{ErrorSplit, NetworkConfig},
};
pub use model::{Blob, fingerprint};
pub use nirom_linalg::{Device, DeviceChoice, kernel::Shape as KernelShape};
pub use nirom_runtime as runtime;
pub use nirom_study as study;
pub use plan::Bounds;
pub use predict::{Predictor, RowError};
pub use progress::{Event, Progress};
pub use report::{ReportConfig, ReportEntry};
pub use summary::{FieldSummary, InputSummary, StageCost, Summary};
pub use train::{Family, Preset, RegionChoice, TrainConfig, Trained};
pub use verify::{
    Errors, FieldErrors, LargestError, TableRow, Verification, VerifyConfig, VerifyError,
    WorstPoint,
};

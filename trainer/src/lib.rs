//! Reduced-order models of simulation fields, compiled for microcontrollers.
//!
//! [`TrainConfig::train`] turns a [`Study`](study::Study) into a [`Blob`]. The [`runtime`] predicts
//! from its bytes, here exactly as on a device, and [`VerifyConfig`] judges it.
//!
//! ```
//! use nirom::{TrainConfig, nalgebra::DMatrix, study::Study};
//!
//! // 12 runs of one input, each with a field of 50 points.
//! let field = |rate: f64, point: usize| (-rate * point as f64 / 50.0).exp();
//! let inputs = DMatrix::from_fn(12, 1, |run, _| 1.0 + 0.25 * run as f64);
//! let values = DMatrix::from_fn(12, 50, |run, point| field(inputs[run], point));
//! let blob = TrainConfig::default().train(&Study::from_matrices(inputs, values)?)?.blob;
//!
//! let model = blob.load()?;
//! let (mut scratch, mut out) = (vec![0.0; model.shape().scratch], [0.0; 50]);
//! model.predict(&[2.1], &mut scratch)?.field(&mut out)?;
//! assert!((f64::from(out[30]) - field(2.1, 30)).abs() < 1e-4);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod compile;
mod context;
mod cross_validate;
mod data;
mod error;
mod export;
pub mod graph;
mod hypercube;
mod jitter;
mod lanes;
mod matrices;
mod memory;
mod model;
pub mod plan;
mod predict;
mod progress;
mod reduce;
mod regress;
mod report;
mod rom;
mod select;
pub mod spill;
mod subsample;
mod summary;
mod train;
mod uncertainty;
mod validate;
mod verify;
mod work_limits;

pub use compile::BlobConfig;
pub use data::{DataConfig, FieldLimits, Outliers};
pub use error::{TrainError, VerifyError};
pub use export::{ExportedFile, GENERATED, export_c};
pub use model::{Blob, fingerprint};
pub use nalgebra;
pub use nirom_linalg::{Device, DeviceChoice, kernel::Shape as KernelShape};
pub use nirom_runtime as runtime;
pub use nirom_study as study;
pub use plan::Bounds;
pub use predict::{BatchError, Outside, Predictor, RowError};
pub use progress::{Cancel, Event, Progress};
pub use reduce::{Decomposition, Transform};
pub use report::{ReportConfig, ReportEntry};
pub use rom::Rom;
pub use select::{
    Family, FamilyScore, GpConfig, Grouping, Rank,
    ae_nn::{ErrorSplit, NetworkConfig},
};
pub use summary::{FieldSummary, InputSummary, StageCost, Summary};
pub use train::{FitReport, Preset, RegionChoice, TrainConfig, Trained};
pub use verify::{
    Errors, FieldErrors, LargestError, Miss, PeakError, TableRow, Verification, VerifyConfig,
    WorstPoint, with_unit,
};

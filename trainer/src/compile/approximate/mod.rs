//! Functions of the inputs that a device computes. A region's latent values are refitted as
//! linear combinations of them, by least squares on fresh points.

mod centres;
mod design;
mod features;
mod hidden;
mod indicators;
mod least_squares;
mod series;

pub use self::{
    centres::Centres,
    design::Design,
    features::{Features, Union},
    hidden::HiddenLayers,
    indicators::with_indicators,
    least_squares::{ForwardSelection, NormalEquations, ROUND_OFF},
    series::Series,
};

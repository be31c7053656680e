//! Cutting a region into tiles.
//!
//! A [`Target`] is a region with its candidate features, and a tree of [`cluster`]s of its points.
//! At a given price, the [`tiler`] chooses which clusters become tiles, and each one's rank and
//! [`mix`]. A [`RegionPlan`] is the best such tiling over the sets of features.

mod cluster;
mod mix;
mod plan;
mod target;
mod tiler;

pub use self::{
    cluster::AffinePoints,
    plan::RegionPlan,
    target::{Target, TargetSpec, Unseen},
    tiler::TilePlan,
};

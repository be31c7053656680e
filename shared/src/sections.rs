//! The optional parts that follow the payload, from format version 2 on.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use crate::{List, LoadError, Span};

/// An item of the list that follows the payload. Its tag is its variant's position, and tags ascend.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Section<'b> {
    /// Where within the ranges the training runs are.
    Support(SupportSpans),
    /// [`Limit`] records, in the order of their points.
    Limits(Span),
    /// A record for each field, in order. Prediction does not read them.
    Claims(#[serde(borrow)] List<'b, Claim<'b>>),
    /// The inputs that take a category's code.
    Categories(#[serde(borrow)] Categories<'b>),
}

impl Section<'_> {
    /// The number of tags that this release knows.
    const TAGS: u8 = 4;
}

/// The inputs whose leverage `‖R φ(v)‖²` is at most 1.
///
/// `φ` is 1, then each `vⱼ`, then if `quadratic` each `vᵢ vⱼ` with i ≤ j: `v₀v₀, v₀v₁, …, v₁v₁, …`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SupportSpans {
    /// A [`Warp`](crate::Warp) of degree 1 for each `vⱼ`. Its source is an input's register: 1 + the
    /// input's position.
    pub warps: Span,
    /// Whether `φ` has the products.
    pub quadratic: bool,
    /// The upper trapezoidal `R` in `f32`, a row after another. Row r starts at column r.
    pub weights: Span,
    /// An `f32` for each input of the model: one set of inputs that it accepts.
    pub centre: Span,
}

/// Consecutive points whose values stay within `[low, high]`.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Limit {
    /// The first point.
    pub first: u32,
    /// The point after the last.
    pub end: u32,
    /// The lowest value, or `f32::MIN`.
    pub low: f32,
    /// The highest value, or `f32::MAX`.
    pub high: f32,
}

/// The error to expect of one field.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Claim<'b> {
    /// The NRMSE to expect on accepted inputs.
    pub expected_nrmse: f32,
    /// The largest error to expect at any point, in the field's unit.
    pub largest_error: f32,
    /// The training runs that were predicted worst when held out, worst first.
    #[serde(borrow)]
    pub worst_runs: List<'b, WorstRun<'b>>,
}

/// A training run that was predicted badly when held out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorstRun<'b> {
    /// Its number, from 1.
    pub run: u32,
    /// The name of its file; empty if it had none of its own.
    pub file: &'b str,
    /// Its largest error at any point, in the field's unit.
    pub largest_error: f32,
}

/// The inputs that name one of a few things. A category's code is its place among their names, from 0.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Categories<'b> {
    /// The position of each such input, ascending. Only whole values of it are accepted.
    #[serde(deserialize_with = "crate::word::bytes")]
    pub inputs: &'b [u8],
    /// The names of each one's categories. Prediction does not read them.
    #[serde(borrow)]
    pub names: List<'b, List<'b, &'b str>>,
}

/// A blob's sections by kind. One that the blob lacks is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sections<'b> {
    /// See [`Section::Support`].
    pub support: Option<SupportSpans>,
    /// See [`Section::Limits`].
    pub limits: Span,
    /// See [`Section::Claims`].
    pub claims: List<'b, Claim<'b>>,
    /// See [`Section::Categories`].
    pub categories: Categories<'b>,
}

impl<'b> Sections<'b> {
    pub(crate) fn read(mut list: List<'b, Section<'b>>) -> Result<Self, LoadError> {
        let (mut sections, mut least_tag) = (Self::default(), 0);
        while let Some(&tag) = list.bytes().first() {
            if tag >= Section::TAGS {
                return Err(LoadError::UnknownSection { tag });
            }
            match list.pop().filter(|_| tag >= least_tag).ok_or(LoadError::Malformed)? {
                Section::Support(support) => sections.support = Some(support),
                Section::Limits(limits) => sections.limits = limits,
                Section::Claims(claims) => sections.claims = claims,
                Section::Categories(categories) => sections.categories = categories,
            }
            least_tag = tag + 1;
        }
        Ok(sections)
    }

    /// The sections that are not empty, in the order that a blob lists them.
    pub fn items(&self) -> impl Iterator<Item = Section<'b>> + use<'b> {
        let sections = [
            self.support.map(Section::Support),
            (self.limits.count > 0).then_some(Section::Limits(self.limits)),
            (!self.claims.bytes().is_empty()).then_some(Section::Claims(self.claims)),
            (!self.categories.inputs.is_empty()).then_some(Section::Categories(self.categories)),
        ];
        sections.into_iter().flatten()
    }
}

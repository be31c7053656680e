//! Inputs that name one of a few things, such as a material. The value of one is a category's code.

use nirom_shared::Categories;

use crate::{Model, lanes::keep_rolled};

impl<'b> Model<'b> {
    /// The names of an input's categories, in the order of their codes from 0. A number has none.
    pub fn categories(&self, input: usize) -> impl Iterator<Item = &'b str> + use<'b> {
        let Categories { inputs, names } = self.blob.sections.categories;
        let own = inputs.iter().zip(names.iter()).find(|&(&own, _)| usize::from(own) == input);
        own.map(|(_, names)| names).unwrap_or_default().iter()
    }

    /// The code of the category `name` of the input called `input`: the value to give that input.
    pub fn category(&self, input: &str, name: &str) -> Option<f32> {
        let input = self.inputs().position(|own| own.name == input)?;
        self.categories(input).position(|own| own == name).map(|code| code as f32)
    }

    /// The positions of the inputs that have categories.
    pub(crate) fn coded_inputs(&self) -> impl Iterator<Item = usize> + use<'b> {
        self.blob
            .sections
            .categories
            .inputs
            .iter()
            .inspect(|_| keep_rolled())
            .map(|&input| input.into())
    }
}

/// The nearest whole number, for a value within ±2²². From 2²³ on, an `f32` has no fraction.
///
/// A core with no FPU would need two more routines to convert it to an integer and back.
pub(crate) fn rounded(value: f32) -> f32 {
    const SHIFT: f32 = (3 << 22) as f32;
    value + SHIFT - SHIFT
}

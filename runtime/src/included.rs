//! Models that are part of the program, whose buffer lengths the compiler checks.

use core::ops::{Deref, DerefMut};

use crate::{LoadError, Model, PredictError, Prediction, Shape};

/// Embeds a blob, aligned, as a module. The path is relative to the file that names it.
///
/// The module has the lengths `INPUTS`, `OUTPUTS` and `SCRATCH`, the bytes `BLOB`, and `load()`,
/// which gives a [`SizedModel`]. Its `const fn category(input, name)` is [`Model::category`] at compile
/// time. A file that is not a model of this release fails to compile.
///
/// ```ignore
/// nirom_runtime::include_model!(mod spill = "spill.nirom");
///
/// let model = spill::load()?;
/// let (mut scratch, mut field) = ([0.0; spill::SCRATCH], [0.0; spill::OUTPUTS]);
/// model.predict(&[10.0, 0.07, 1.5, 30.1], &mut scratch)?.field(&mut field)?;
/// ```
#[macro_export]
macro_rules! include_model {
    ($(#[$attribute:meta])* $visibility:vis mod $name:ident = $path:expr) => {
        $(#[$attribute])*
        #[allow(dead_code)]
        $visibility mod $name {
            static ALIGNED: &$crate::Aligned<[u8]> = &$crate::Aligned(*include_bytes!($path));
            const SHAPE: $crate::Shape = ALIGNED.shape();

            /// The model's bytes.
            pub static BLOB: &[u8] = &ALIGNED.0;
            /// Inputs of one prediction.
            pub const INPUTS: usize = SHAPE.inputs;
            /// Points of the whole field.
            pub const OUTPUTS: usize = SHAPE.outputs;
            /// Working memory of one prediction, in `f32` values.
            pub const SCRATCH: usize = SHAPE.scratch;
            /// The same for `extrapolate`.
            pub const EXTRAPOLATION_SCRATCH: usize = SHAPE.extrapolation_scratch();

            /// The code of the category `name` of the input called `input`, also at compile time.
            pub const fn category(input: &str, name: &str) -> Option<f32> {
                ALIGNED.category(input, name)
            }

            /// Checks the model's bytes.
            pub fn load()
            -> Result<$crate::SizedModel<'static, INPUTS, OUTPUTS, SCRATCH>, $crate::LoadError> {
                $crate::SizedModel::load(BLOB)
            }
        }
    };
}

/// Bytes at an address that [`Model::load`] accepts, such as a buffer that receives a new blob.
#[derive(Debug)]
#[repr(C, align(4))]
pub struct Aligned<Bytes: ?Sized>(pub Bytes);

impl Aligned<[u8]> {
    /// For [`include_model!`], which calls it at compile time.
    #[doc(hidden)]
    pub const fn shape(&self) -> Shape {
        match nirom_shared::Header::read(&self.0) {
            Ok(header) if header.blob_bytes <= self.0.len() => header.shape,
            Err(LoadError::Version { .. }) => panic!("the model has another format version"),
            Err(LoadError::NotABlob) => panic!("the file is not a nirom model"),
            _ => panic!("the model is cut short"),
        }
    }

    /// For [`include_model!`].
    #[doc(hidden)]
    pub const fn category(&self, input: &str, name: &str) -> Option<f32> {
        nirom_shared::category_code(&self.0, input, name)
    }
}

/// A [`Model`] whose lengths are part of its type, so that a short array fails to compile.
#[derive(Clone, Copy, Debug)]
pub struct SizedModel<'b, const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize>(
    Model<'b>,
);

impl<'b, const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize>
    SizedModel<'b, INPUTS, OUTPUTS, SCRATCH>
{
    /// For [`include_model!`], which reads the lengths from the same bytes.
    #[doc(hidden)]
    pub fn load(blob: &'b [u8]) -> Result<Self, LoadError> {
        Model::load(blob).map(Self)
    }

    /// [`Model::predict`] on arrays.
    pub fn predict<'s, const N: usize>(
        &'s self,
        inputs: &[f32; INPUTS],
        scratch: &'s mut [f32; N],
    ) -> Result<SizedPrediction<'s, OUTPUTS>, PredictError> {
        const { assert!(N >= SCRATCH, "the scratch buffer is shorter than the model's SCRATCH") };
        self.0.predict(inputs, scratch).map(SizedPrediction)
    }
}

impl<'b, const INPUTS: usize, const OUTPUTS: usize, const SCRATCH: usize> Deref
    for SizedModel<'b, INPUTS, OUTPUTS, SCRATCH>
{
    type Target = Model<'b>;

    fn deref(&self) -> &Model<'b> {
        &self.0
    }
}

/// A [`Prediction`] whose number of points is part of its type.
#[derive(Debug)]
pub struct SizedPrediction<'s, const OUTPUTS: usize>(Prediction<'s>);

impl<const OUTPUTS: usize> SizedPrediction<'_, OUTPUTS> {
    /// [`Prediction::field`] on an array.
    pub fn field<const N: usize>(&mut self, out: &mut [f32; N]) -> Result<(), PredictError> {
        self.0.field(Self::whole(out))
    }

    /// [`Prediction::std_dev`] on an array.
    pub fn std_dev<const N: usize>(&mut self, out: &mut [f32; N]) -> Result<(), PredictError> {
        self.0.std_dev(Self::whole(out))
    }

    fn whole<const N: usize>(out: &mut [f32; N]) -> &mut [f32] {
        const { assert!(N >= OUTPUTS, "the output buffer is shorter than the model's OUTPUTS") };
        out
    }
}

impl<'s, const OUTPUTS: usize> Deref for SizedPrediction<'s, OUTPUTS> {
    type Target = Prediction<'s>;

    fn deref(&self) -> &Prediction<'s> {
        &self.0
    }
}

impl<const OUTPUTS: usize> DerefMut for SizedPrediction<'_, OUTPUTS> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

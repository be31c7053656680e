//! Many predictions at once, through the runtime and on all cores.

mod refusal;

use nalgebra::DMatrix;
use nirom_runtime::{Model, PredictError, Prediction};
use nirom_study::Field;
use rayon::prelude::*;

pub use self::refusal::RowError;

/// Below this many values, starting or waking threads takes longer than the work.
pub(crate) const PARALLEL_VALUES: usize = 1 << 16;
/// What a row costs before its points, in the time of as many values.
pub(crate) const ROW_VALUES: usize = 256;
/// The most points that extrapolation takes at a time. Each chunk searches every tile.
const EXTRAPOLATION_CHUNK: usize = 1 << 16;

/// What to do with inputs that a model does not accept: those outside its ranges or its support.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outside {
    /// Give no answer.
    #[default]
    Refuse,
    /// Answer for the nearest accepted inputs, as [`Model::clamp`] finds them.
    Clamp,
    /// Answer as [`Model::extrapolate`] does.
    Extrapolate,
}

/// Why a batch of rows cannot be predicted.
#[derive(Debug, thiserror::Error)]
pub enum BatchError {
    /// A row was refused.
    #[error(transparent)]
    Row(#[from] RowError),
    /// A buffer for results does not hold rows × points values.
    #[error("a buffer holds {given} values, but the results have {needed}")]
    Length {
        /// The length needed.
        needed: usize,
        /// The length given.
        given: usize,
    },
}

/// A model, with the names and buffers that the host needs around it.
#[derive(Clone, Copy, Debug)]
pub struct Predictor<'b> {
    model: Model<'b>,
    outside: Outside,
}

/// The working memory of one thread's predictions.
pub(crate) struct Workspace {
    inputs: Vec<f32>,
    scratch: Vec<f32>,
}

impl<'b> Predictor<'b> {
    /// A predictor that treats inputs that the model does not accept as `outside` says.
    pub fn new(model: Model<'b>, outside: Outside) -> Self {
        Self { model, outside }
    }

    /// The model.
    pub fn model(&self) -> &Model<'b> {
        &self.model
    }

    /// The model's inputs, in the order of the columns that it takes.
    pub fn input_names(&self) -> Vec<String> {
        self.model.inputs().map(|input| input.name.to_owned()).collect()
    }

    /// For each input, the names of its categories in the order of their codes; none for a number.
    pub fn categories(&self) -> Vec<Vec<String>> {
        let names = |input| self.model.categories(input).map(String::from).collect();
        (0..self.model.shape().inputs).map(names).collect()
    }

    /// The fields that make up a row of results.
    pub fn fields(&self) -> Vec<Field> {
        let fields = self.model.fields().map(|(field, _)| Field {
            name: field.name.to_owned(),
            shape: field.shape.iter().map(|&axis| axis as usize).collect(),
        });
        fields.collect()
    }

    /// The values in a row of results.
    pub fn points(&self) -> usize {
        self.model.shape().outputs
    }

    /// Counts the rows of `inputs` (rows × inputs) that will be clamped or extrapolated, or gives
    /// the first that is refused.
    pub fn check(&self, inputs: &DMatrix<f64>) -> Result<usize, RowError> {
        let (Workspace { inputs: mut values, mut scratch }, mut outside) = (self.workspace(), 0);
        for row in 0..inputs.nrows() {
            read_row(inputs, row, &mut values);
            let mut verdict = self.model.check(&values);
            if verdict.is_err() && self.outside != Outside::Refuse {
                outside += 1;
                verdict = self.start(&mut values, &mut scratch).map(drop);
            }
            verdict.map_err(|cause| RowError::new(&self.model, row, &values, cause))?;
        }
        Ok(outside)
    }

    /// Fills `fields` with the results for one row of `inputs` after another.
    pub fn predict_fields(
        &self,
        inputs: &DMatrix<f64>,
        fields: &mut [f32],
    ) -> Result<(), BatchError> {
        self.fill(inputs, fields, None)
    }

    /// [`Self::predict_fields`], with the standard deviation of each value.
    pub fn predict(
        &self,
        inputs: &DMatrix<f64>,
        fields: &mut [f32],
        std_devs: &mut [f32],
    ) -> Result<(), BatchError> {
        self.fill(inputs, fields, Some(std_devs))
    }

    fn fill(
        &self,
        inputs: &DMatrix<f64>,
        fields: &mut [f32],
        std_devs: Option<&mut [f32]>,
    ) -> Result<(), BatchError> {
        let needed = inputs.nrows().saturating_mul(self.points());
        let mut lengths = [fields.len()].into_iter().chain(std_devs.as_deref().map(<[f32]>::len));
        if let Some(given) = lengths.find(|&given| given != needed) {
            return Err(BatchError::Length { needed, given });
        }
        let row_values = self.points() + ROW_VALUES;
        if inputs.nrows() * row_values <= PARALLEL_VALUES || inputs.nrows() == 1 {
            return Ok(self.fill_from(0, inputs, fields, std_devs)?);
        }
        let rows = (PARALLEL_VALUES / 2 / row_values).max(1);
        let jobs: Vec<_> = chunks(fields, std_devs, rows * self.points()).collect();
        let results = (jobs.into_par_iter().enumerate())
            .map(|(job, (fields, std_devs))| self.fill_from(job * rows, inputs, fields, std_devs));
        Ok(results.find_first(Result::is_err).unwrap_or(Ok(()))?)
    }

    fn fill_from(
        &self,
        first_row: usize,
        inputs: &DMatrix<f64>,
        fields: &mut [f32],
        std_devs: Option<&mut [f32]>,
    ) -> Result<(), RowError> {
        let mut workspace = self.workspace();
        for (row, (field, std_dev)) in (first_row..).zip(chunks(fields, std_devs, self.points())) {
            self.predict_row((inputs, row), 0, field, std_dev, &mut workspace)
                .map_err(|cause| RowError::new(&self.model, row, &workspace.inputs, cause))?;
        }
        Ok(())
    }

    pub(crate) fn workspace(&self) -> Workspace {
        let shape = self.model.shape();
        let length = match self.outside {
            Outside::Refuse | Outside::Clamp => shape.scratch,
            Outside::Extrapolate => {
                shape.extrapolation_scratch() + shape.outputs.min(EXTRAPOLATION_CHUNK)
            }
        };
        Workspace { inputs: Vec::new(), scratch: vec![0.0; length] }
    }

    /// Fills `field` and `std_dev` with one row's results, from point `first` on.
    pub(crate) fn predict_row(
        &self,
        (inputs, row): (&DMatrix<f64>, usize),
        first: usize,
        field: &mut [f32],
        std_dev: Option<&mut [f32]>,
        Workspace { inputs: values, scratch }: &mut Workspace,
    ) -> Result<(), PredictError> {
        read_row(inputs, row, values);
        let mut prediction = self.start(values, scratch)?;
        prediction.field_chunk(first, field)?;
        std_dev.map_or(Ok(()), |std_dev| prediction.std_dev_chunk(first, std_dev))
    }

    fn start<'s>(
        &'s self,
        values: &mut [f32],
        scratch: &'s mut [f32],
    ) -> Result<Prediction<'s>, PredictError> {
        match self.outside {
            Outside::Refuse => self.model.predict(values, scratch),
            Outside::Clamp => {
                self.model.clamp(values);
                self.model.predict(values, scratch)
            }
            Outside::Extrapolate => self.model.extrapolate(values, scratch),
        }
    }
}

/// Puts one row of `inputs` in `values`, rounded as the runtime takes it.
pub(crate) fn read_row(inputs: &DMatrix<f64>, row: usize, values: &mut Vec<f32>) {
    values.clear();
    values.extend(inputs.row(row).iter().map(|&value| value as f32));
}

/// Both buffers in pieces of one `length`.
fn chunks<'v>(
    fields: &'v mut [f32],
    std_devs: Option<&'v mut [f32]>,
    length: usize,
) -> impl Iterator<Item = (&'v mut [f32], Option<&'v mut [f32]>)> {
    let mut std_devs = std_devs.into_iter().flat_map(move |values| values.chunks_mut(length));
    fields.chunks_mut(length).map(move |fields| (fields, std_devs.next()))
}

//! Answers for inputs that a model does not accept.
//!
//! Beyond the ranges, series explode and integer columns saturate, so no program runs there. Let `x`
//! be the inputs, `c` the nearest place within the ranges, and `d = ‖x − c‖` in ranges. `b₁` and `b₂`
//! lie `h` and `2h` inside `c`, in line with `x`. The field goes on along the secant:
//!
//! ```text
//! f(x) = f(c) + (f(c) − f(b₁)) d / h
//! ```
//!
//! Its standard deviation starts from `σ`, that at the nearest accepted inputs, which are `s` from `c`:
//!
//! ```text
//! σ √((1 + d/h)² + (u / NRMSE)²) + κ |f(c) − 2 f(b₁) + f(b₂)| d (d + h) / 2h²
//! ```
//!
//! The secant magnifies the model's own error by `1 + d/h`. The last term is what a straight line
//! misses of the curvature that the model shows. `u = s + α d + β d²` is the share of a point's range
//! allowed for what it does not show; `σ / NRMSE` is about that range.

mod axis;

use self::axis::Axis;
use crate::{
    Model, PredictError, Prediction,
    cpu::sqrt,
    exp::at_least,
    lanes::{copy, keep_rolled},
    limits::limit,
    points::Points,
    prediction::Output,
    support::{clamp_to_ranges, within},
};

/// `h`. A shorter secant would magnify the model's own error, and a longer one miss more curvature.
const SECANT: f32 = 0.1;
/// `κ`, and `[α, β]`. With these, 95% intervals hold on smooth fields up to half a range outside.
const CURVATURE_FACTOR: f32 = 1.5;
const UNSEEN: [f32; 2] = [0.02, 0.2];
/// Stands for the expected NRMSE of a blob that states none.
const USUAL_NRMSE: f32 = 1e-3;

/// The parts of the scratch buffer.
struct Parts<'s> {
    /// The programs' own scratch.
    program: &'s mut [f32],
    /// `c`, `b₁` and `b₂`.
    line: [&'s mut [f32]; 3],
    /// The nearest inputs that the model accepts.
    accepted: &'s mut [f32],
    /// `[d, s]`.
    distances: &'s mut [f32; 2],
    /// The rest, which holds a second result a chunk at a time.
    chunk: &'s mut [f32],
}

impl<'s> Parts<'s> {
    #[inline(never)]
    fn of(model: &Model, mut scratch: &'s mut [f32]) -> Option<Self> {
        let shape = model.shape();
        let mut take = |count: usize| scratch.split_off_mut(..count);
        Some(Self {
            program: take(shape.scratch)?,
            line: [take(shape.inputs)?, take(shape.inputs)?, take(shape.inputs)?],
            accepted: take(shape.inputs)?,
            distances: take(2)?.first_chunk_mut()?,
            chunk: Some(scratch).filter(|rest| !rest.is_empty())?,
        })
    }
}

impl Model<'_> {
    /// [`Self::predict`] for any finite numbers. Inputs that the model accepts give the same bits,
    /// and an input with categories must still be one of their codes.
    ///
    /// Beyond the ranges, the field goes on in a straight line. Every value but a missing point's is
    /// finite and within its [limits](Self::limits), and the error bars grow with the distance from the
    /// accepted inputs.
    ///
    /// `scratch` needs [`Shape::extrapolation_scratch`](crate::Shape::extrapolation_scratch) values.
    /// A longer one speeds up a large field.
    pub fn extrapolate<'s>(
        &'s self,
        inputs: &[f32],
        scratch: &'s mut [f32],
    ) -> Result<Prediction<'s>, PredictError> {
        let (needed, given) = (self.shape().extrapolation_scratch(), scratch.len());
        if given < needed {
            return Err(PredictError::ScratchTooSmall { needed, given });
        }
        match self.check(inputs) {
            Ok(()) => return Prediction::start(self, inputs, scratch),
            Err(error @ PredictError::InputCount { .. }) => return Err(error),
            Err(_) => {}
        }
        let Parts { line: [edge, first, second], accepted, distances, .. } =
            Parts::of(self, scratch).ok_or(PredictError::Malformed)?;
        copy(inputs, edge);
        clamp_to_ranges(self.ranges(), edge);
        copy(edge, accepted);
        self.clamp(accepted);
        for input in self.coded_inputs() {
            accepted
                .get_mut(input)
                .zip(inputs.get(input))
                .into_iter()
                .for_each(|(to, code)| *to = *code);
        }
        // Only an input that is not finite, or is none of its categories, is still refused.
        self.check(accepted)?;
        *distances = [self.distance(edge, inputs), self.distance(edge, accepted)];
        self.step_inside(edge, inputs, SECANT / distances[0], first);
        self.step_inside(edge, inputs, 2.0 * SECANT / distances[0], second);
        Ok(Prediction::indirect(self, scratch, read))
    }

    /// The distance in ranges from `edge`, which is within them, to other inputs.
    #[inline(never)]
    fn distance(&self, edge: &[f32], other: &[f32]) -> f32 {
        let mut sum = 0.0;
        for (input, (&c, &x)) in edge.iter().zip(other).enumerate() {
            if x != c {
                let offset = Axis::at(self, input, c).offset(x);
                sum += offset * offset;
            }
        }
        sqrt(sum)
    }

    /// Goes from `edge` away from `inputs`, by a `share` of their distance.
    #[inline(never)]
    fn step_inside(&self, edge: &[f32], inputs: &[f32], share: f32, out: &mut [f32]) {
        for (input, ((&c, &x), out)) in edge.iter().zip(inputs).zip(out).enumerate() {
            *out = c;
            if x != c {
                let axis = Axis::at(self, input, c);
                *out = axis.value(-share * axis.offset(x));
            }
        }
    }
}

/// Fills `out` with the `points`, which exist.
fn read(
    model: &Model,
    scratch: &mut [f32],
    output: Output,
    points: Points,
    out: &mut [f32],
) -> Result<(), PredictError> {
    let parts = Parts::of(model, scratch).ok_or(PredictError::Malformed)?;
    let Parts { program, line: [edge, first, second], accepted, distances, chunk } = parts;
    let [beyond, aside] = *distances;
    let secants = beyond / SECANT;
    if output == Output::Field || beyond > 0.0 {
        Prediction::start(model, edge, program)?.read(Output::Field, points, out)?;
    }
    let mut merger = Merger { model, program, chunk, points, out };
    match output {
        Output::Field if beyond > 0.0 => {
            merger.merge(first, output, &|_, c, b| update(c, b, |c, b| c + (c - b) * secants))?;
        }
        Output::Field => {}
        Output::StdDev => {
            if beyond > 0.0 {
                let factor = CURVATURE_FACTOR * secants * (secants + 1.0) / 2.0;
                merger.merge(first, Output::Field, &|_, c, b| update(c, b, |c, b| c - b - b))?;
                merger.merge(second, Output::Field, &|_, sum, b| {
                    update(sum, b, |sum, b| factor * (sum + b).abs());
                })?;
            } else {
                merger.out.fill(0.0);
            }
            let unseen = aside + beyond * (UNSEEN[0] + UNSEEN[1] * beyond);
            merger.merge(accepted, output, &|points, missed, std_devs| {
                widen(model, 1.0 + secants, unseen, points, std_devs);
                update(missed, std_devs, |missed, std_dev| missed + std_dev);
            })?;
        }
    }
    if output == Output::Field {
        limit(model, Output::Field, points, out);
    }
    Ok(())
}

/// Combines further results with those in `out`, with no second buffer of its size.
struct Merger<'m> {
    model: &'m Model<'m>,
    program: &'m mut [f32],
    chunk: &'m mut [f32],
    points: Points<'m>,
    out: &'m mut [f32],
}

/// Takes some points, their values so far, and their further results.
type Join<'j> = &'j dyn Fn(Points, &mut [f32], &mut [f32]);

impl Merger<'_> {
    #[inline(never)]
    fn merge(&mut self, inputs: &[f32], output: Output, join: Join) -> Result<(), PredictError> {
        let mut prediction = Prediction::start(self.model, inputs, self.program)?;
        let (mut rest, mut done) = (&mut *self.out, 0);
        while !rest.is_empty() {
            let count = rest.len().min(self.chunk.len());
            let parts = rest.split_off_mut(..count).zip(self.chunk.get_mut(..count));
            let (out, chunk) = parts.ok_or(PredictError::Malformed)?;
            let points = self.points.part(done, count);
            prediction.read(output, points, chunk)?;
            join(points, out, chunk);
            done += count;
        }
        Ok(())
    }
}

/// Results are bounded at each step, so that only a missing point gives NaN.
#[inline(always)]
fn update(values: &mut [f32], others: &[f32], with: impl Fn(f32, f32) -> f32) {
    for (value, &other) in values.iter_mut().zip(others) {
        keep_rolled();
        *value = with(*value, other).clamp(f32::MIN, f32::MAX);
    }
}

/// Multiplies each standard deviation by `√(magnified² + (unseen / its field's NRMSE)²)`.
fn widen(model: &Model, magnified: f32, unseen: f32, points: Points, std_devs: &mut [f32]) {
    let overall = model.notes().map_or(USUAL_NRMSE, |notes| notes.expected_nrmse);
    let mut claims = model.claims();
    for (_, field) in model.fields() {
        let nrmse = claims.next().map_or(overall, |claim| claim.expected_nrmse);
        // The bound keeps the square finite.
        let ratio = within(unseen / at_least(nrmse, f32::EPSILON), [0.0, 1e18]);
        let factor = sqrt(magnified * magnified + ratio * ratio);
        points.visit(field, std_devs, |std_devs| {
            for std_dev in std_devs {
                keep_rolled();
                *std_dev *= factor;
            }
        });
    }
}

//! What to do with inputs that a model does not accept.

use nirom::Outside;

#[derive(clap::Args)]
#[group(multiple = false)]
pub struct OutsideArgs {
    /// Where the model does not accept the inputs, answer for the nearest that it does
    #[arg(long)]
    clamp: bool,

    /// Where the model does not accept the inputs, answer anyway, with wider error bars
    #[arg(long)]
    extrapolate: bool,
}

impl OutsideArgs {
    pub fn choice(&self) -> Outside {
        match (self.clamp, self.extrapolate) {
            (true, _) => Outside::Clamp,
            (_, true) => Outside::Extrapolate,
            _ => Outside::Refuse,
        }
    }
}

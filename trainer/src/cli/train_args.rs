//! Training options on the command line.

use std::num::NonZeroUsize;

use anyhow::Result;
use clap::ValueEnum;
use nirom::{
    BlobConfig, DataConfig, Device, DeviceChoice, Family, FieldLimits, GpConfig, Grouping,
    KernelShape, NetworkConfig, Preset, Rank, TrainConfig, Transform,
};

use super::{study_args::StudyArgs, threads::Threads};

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
pub struct TrainArgs {
    /// The kind of model
    #[arg(long, value_enum, default_value_t)]
    model: Family,

    /// A fixed recipe in place of nirom's own
    #[arg(long)]
    preset: Option<Preset>,

    /// The most bytes that the model may take, such as 16K or 2M (K is 1024)
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    flash: Option<usize>,

    /// Values that a field never passes, such as T=0: or alpha=0:1 [default: those that its runs rest on]
    #[arg(long, value_name = "NAME=LOW:HIGH,...", value_delimiter = ',')]
    limits: Vec<FieldLimits>,

    /// Train on runs that are grossly out of line with the others, instead of refusing them
    #[arg(long)]
    keep_outliers: bool,

    /// Leave the error bars out of the model
    #[arg(long)]
    no_std_dev: bool,

    /// The same study and seed give the same model
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// Where heavy linear algebra runs: auto, cpu or opencl
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,

    #[command(flatten)]
    threads: Threads,

    #[command(flatten)]
    gp: GpArgs,

    #[command(flatten)]
    network: NetworkConfig,
}

#[derive(clap::Args)]
#[command(next_help_heading = "POD + GP (by default, chosen by held-out error)")]
struct GpArgs {
    /// The number of POD modes
    #[arg(long, value_name = "N", conflicts_with = "ric")]
    modes: Option<NonZeroUsize>,

    /// Keep the modes that hold this share of the squared singular values, such as 0.9999
    #[arg(long, value_name = "SHARE")]
    ric: Option<f64>,

    /// The kernel's shape
    #[arg(long)]
    kernel: Option<Kernel>,

    /// The function of the field to model
    #[arg(long)]
    transform: Option<Transform>,

    /// Which modes share a kernel
    #[arg(long, value_enum, default_value_t)]
    groups: Grouping,

    /// The most regions of points, each with its own POD and kernel; each field has at least one
    #[arg(long, value_name = "N")]
    regions: Option<NonZeroUsize>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kernel {
    Rbf,
    Matern52,
    Matern32,
}

impl TrainArgs {
    /// The settings. It also sizes the thread pool, so call it before any parallel work.
    pub fn config(&self, study: &StudyArgs) -> Result<TrainConfig> {
        self.threads.start()?;
        let gp = &self.gp;
        let by_count = gp.modes.map(|modes| Rank::Count(modes.get()));
        Ok(TrainConfig {
            family: self.model,
            preset: self.preset,
            data: DataConfig {
                outliers: study.outliers(self.keep_outliers),
                limits: self.limits.clone(),
            },
            gp: GpConfig {
                rank: by_count.or(gp.ric.map(Rank::Energy)).unwrap_or_default(),
                kernel: gp.kernel.map(|kernel| match kernel {
                    Kernel::Rbf => KernelShape::Rbf,
                    Kernel::Matern52 => KernelShape::Matern52,
                    Kernel::Matern32 => KernelShape::Matern32,
                }),
                transform: gp.transform,
                grouping: gp.groups,
                regions: gp.regions.map(NonZeroUsize::get),
            },
            network: self.network.clone(),
            blob: BlobConfig { flash: self.flash, std_dev: !self.no_std_dev },
            seed: self.seed,
            device: Device::new(self.device)?,
            ..TrainConfig::default()
        })
    }
}

fn parse_size(text: &str) -> Result<usize, &'static str> {
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let unit = match unit.to_ascii_uppercase().as_str() {
        "" | "B" => Some(1),
        "K" | "KB" | "KIB" => Some(1 << 10),
        "M" | "MB" | "MIB" => Some(1 << 20),
        _ => None,
    };
    let number = number.trim().parse::<f64>().ok().filter(|&number| number > 0.0);
    let size = number.zip(unit).map(|(number, unit)| (number * f64::from(unit)) as usize);
    size.ok_or("give a size such as 16384, 16K or 1.5M")
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_count_in_powers_of_1024() {
        let sizes = ["900", "16K", "16kB", "1.5M"].map(parse_size);
        assert_eq!(sizes, [Ok(900), Ok(16_384), Ok(16_384), Ok(1_572_864)]);
        assert!(["", "K", "-1K", "0", "16X", "nan"].iter().all(|text| parse_size(text).is_err()));
    }
}

//! Even samples of runs or points, and the quantiles of a sample.

/// At most `most` ascending indices below `count`: one from each equal stretch, at a place that
/// follows the golden ratio so that a grid's period cannot alias.
pub fn subsample(count: usize, most: usize) -> Vec<usize> {
    let kept = count.min(most);
    let pick = |k: usize| {
        let (start, end) = (k * count / kept, (k + 1) * count / kept);
        start + ((k as f64 * 0.618_033_988_749_895).fract() * (end - start) as f64) as usize
    };
    (0..kept).map(pick).collect()
}

/// The value below which `share` of the weight lies, among pairs of a value and its weight.
pub fn quantile(values: impl IntoIterator<Item = (f64, f64)>, share: f64) -> f64 {
    let mut values: Vec<(f64, f64)> = values.into_iter().collect();
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = share * values.iter().map(|(_, weight)| weight).sum::<f64>();
    let found = values.iter().find(|(_, weight)| {
        left -= weight;
        left <= 0.0
    });
    found.or(values.last()).map_or(1.0, |(value, _)| *value)
}

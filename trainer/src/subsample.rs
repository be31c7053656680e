//! Even samples of runs or points.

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

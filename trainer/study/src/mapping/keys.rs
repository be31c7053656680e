//! Matching the rows of tables whose headings do not show where the points are.
//!
//! A key is a column that is no field and holds the same values in every run, in whatever order:
//! a node's number, or a coordinate under any name.

use super::MeshField;

/// The values of the columns that may be keys.
pub type Columns = Vec<Vec<f64>>;

/// What the keys say of two tables.
pub enum Rows {
    /// Nothing.
    Unknown,
    Same,
    /// For each row of the reference, its place in the other table.
    Order(Vec<usize>),
}

/// A hash of `values` that their order changes, and one that it does not.
pub fn hashes(values: impl IntoIterator<Item = f64>) -> [u64; 2] {
    // The last step of SplitMix64.
    let mix = |bits: u64| {
        let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ (bits >> 31)
    };
    values.into_iter().fold([1, 0], |[ordered, sum], value| {
        // Adding 0 makes -0 and 0 the same.
        let bits = mix((value + 0.0).to_bits());
        [
            (ordered.rotate_left(23) ^ bits).wrapping_mul(0x9e37_79b9_7f4a_7c15),
            sum.wrapping_add(bits),
        ]
    })
}

impl Rows {
    /// Compares the columns that are `keys`. One that counts the rows in both says nothing.
    pub fn of(reference: &Columns, other: &Columns, keys: &[usize]) -> Self {
        let is_same = |&key: &usize| reference[key] == other[key];
        let counts = |&key: &usize| reference[key].windows(2).all(|pair| pair[1] - pair[0] == 1.0);
        let telling =
            Vec::from_iter(keys.iter().copied().filter(|key| !(is_same(key) && counts(key))));
        if sorted_rows(reference, &Vec::from_iter(telling.iter().copied().filter(is_same)))
            .is_some()
        {
            return Self::Same;
        }
        let (Some(own), Some(others)) =
            (sorted_rows(reference, &telling), sorted_rows(other, &telling))
        else {
            return Self::Unknown;
        };
        let mut order = vec![0; own.len()];
        for (row, place) in own.into_iter().zip(others) {
            if telling.iter().any(|&key| reference[key][row] != other[key][place]) {
                return Self::Unknown;
            }
            order[row] = place;
        }
        Self::Order(order)
    }

    /// Puts `fields` in the order of the reference.
    pub fn apply(&self, fields: &mut [MeshField]) {
        if let Self::Order(order) = self {
            fields.iter_mut().for_each(|field| field.reorder(order));
        }
    }
}

/// The rows in the order of their `keys`, if these tell most rows apart.
fn sorted_rows(columns: &Columns, keys: &[usize]) -> Option<Vec<usize>> {
    let mut rows = Vec::from_iter(0..columns[*keys.first()?].len());
    let compare = |a: &usize, b: &usize| {
        let orders =
            keys.iter().map(|&key| (columns[key][*a] + 0.0).total_cmp(&(columns[key][*b] + 0.0)));
        orders.fold(std::cmp::Ordering::Equal, std::cmp::Ordering::then)
    };
    rows.sort_by(compare);
    let different = rows.chunk_by(|a, b| compare(a, b).is_eq()).count();
    (4 * different > 3 * rows.len()).then_some(rows)
}

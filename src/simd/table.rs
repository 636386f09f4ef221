//! Rows of numbers, of which each lane reads its own.

use fearless_simd::{f32x8, f32x16, prelude::*};

use super::{Floats, LANES, Mask, Uints};

/// The numbers in a row: one cache line.
const COLUMNS: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Line([f32; COLUMNS]);

/// An integer is stored as the float with its bits.
#[derive(Clone, Debug)]
pub struct Table {
    rows: Vec<Line>,
    /// The first rows again, by column.
    columns: Box<[Line; COLUMNS]>,
}

impl Table {
    pub fn new(rows: impl IntoIterator<Item = [f32; COLUMNS]>) -> Self {
        let mut rows: Vec<Line> = rows.into_iter().map(Line).collect();
        rows.resize(rows.len().max(1), Line::default());
        let column = |column| Line(std::array::from_fn(|row| rows.get(row).map_or(0.0, |line| line.0[column])));
        Self { columns: Box::new(std::array::from_fn(column)), rows }
    }

    /// The row that holds these parts one after the other, then zeros.
    pub fn row(parts: &[&[f32]]) -> [f32; COLUMNS] {
        let mut values = parts.iter().copied().flatten();
        std::array::from_fn(|_| values.next().copied().unwrap_or(0.0))
    }

    /// The first `N` columns of each lane's row. A lane whose index is past the end gets some other row.
    #[inline(always)]
    pub fn gather<S: Simd, const N: usize>(&self, index: Uints<S>) -> [Floats<S>; N] {
        let (simd, last, width) = (index.simd(), self.rows.len() - 1, S::f32s::LEN);
        let (index, mut found) = (index.min(last as u32), [Floats::splat(simd, 0.0); N]);
        if last < width {
            for (column, found) in found.iter_mut().enumerate() {
                *found = permuted(S::f32s::from_slice(simd, &self.columns[column].0[..width]), index);
            }
            return found;
        }
        let index = index.to_array();
        let index = std::hint::black_box(&index);
        // Loading whole rows and transposing them is several times faster than a gather for each column.
        for first in (0..LANES).step_by(width) {
            for (block, found) in found.chunks_mut(width).enumerate() {
                let mut square = [S::f32s::splat(simd, 0.0); COLUMNS];
                for lane in 0..width {
                    let row = &self.rows[index[first + lane] as usize].0;
                    square[lane] = S::f32s::from_slice(simd, &row[block * width..][..width]);
                }
                transpose::<S>(&mut square);
                for (column, found) in found.iter_mut().enumerate() {
                    square[column].store_slice(&mut found.0.as_mut_slice()[first..][..width]);
                }
            }
        }
        found
    }
}

impl<S: Simd> Uints<S> {
    /// The columns of each lane's row of a table that is not empty. A lane whose index is past the end gets the last.
    #[inline(always)]
    pub fn rows(self, table: &[[f32; 8]]) -> [Floats<S>; 8] {
        let (simd, index) = (self.simd(), self.min(table.len() as u32 - 1).to_array());
        let (index, mut rows) = (std::hint::black_box(&index), [f32x16::splat(simd, 0.0); 8]);
        for (pair, lane) in rows.iter_mut().zip(0..) {
            let [first, second] = [&table[index[2 * lane] as usize], &table[index[2 * lane + 1] as usize]];
            *pair = f32x8::load_array_ref(simd, first).combine(f32x8::load_array_ref(simd, second));
        }
        for _ in 0..3 {
            let before = rows;
            for pair in 0..4 {
                (rows[pair], rows[pair + 4]) = before[2 * pair].deinterleave(before[2 * pair + 1]);
            }
        }
        rows.map(Floats)
    }

    /// The one of eight values that each lane's lowest three bits name.
    #[inline(always)]
    pub fn among(self, values: &[u32; 8]) -> Self {
        let (simd, mut padded) = (self.simd(), [0; LANES]);
        if S::f32s::LEN < values.len() {
            return Self::from_lanes(Mask::splat(simd, true), |lane| values[self[lane] as usize % 8]);
        }
        padded[..8].copy_from_slice(values);
        permuted(S::u32s::from_slice(simd, &padded[..S::f32s::LEN]).bitcast(), self & 7).to_bits()
    }
}

/// Each lane's entry of one register.
#[inline(always)]
fn permuted<S: Simd>(register: S::f32s, index: Uints<S>) -> Floats<S> {
    let (simd, width, bytes) = (index.simd(), S::f32s::LEN, index * 0x0404_0404 + 0x0302_0100);
    let mut found = Floats::splat(simd, 0.0);
    for first in (0..LANES).step_by(width) {
        let bytes = S::u32s::from_slice(simd, &bytes.0.as_slice()[first..][..width]).to_bytes();
        register.swizzle_dyn(bytes).store_slice(&mut found.0.as_mut_slice()[first..][..width]);
    }
    found
}

/// Transposes as many registers as each has lanes.
#[inline(always)]
fn transpose<S: Simd>(square: &mut [S::f32s; COLUMNS]) {
    let half = S::f32s::LEN / 2;
    for _ in 0..S::f32s::LEN.ilog2() {
        let before = *square;
        for pair in 0..half {
            (square[2 * pair], square[2 * pair + 1]) = before[pair].interleave(before[pair + half]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Level, dispatch};

    #[test]
    fn each_lane_reads_its_own_row_of_eight_or_the_last() {
        let table: Vec<[f32; 8]> = (0..40).map(|row| std::array::from_fn(|column| (row * 8 + column) as f32)).collect();
        dispatch!(Level::new(), simd => {
            let found = (Uints::lane_numbers(simd) * 3).rows(&table);
            for (lane, column) in (0..LANES).flat_map(|lane| (0..8).map(move |column| (lane, column))) {
                assert_eq!(found[column][lane], table[(3 * lane).min(39)][column]);
            }
        });
    }

    #[test]
    fn each_lane_reads_its_own_row_of_a_short_or_long_table() {
        for rows in [1, 3, 8, 16, 17, 100] {
            let table = Table::new((0..rows).map(|row| std::array::from_fn(|column| (row * 16 + column) as f32)));
            dispatch!(Level::new(), simd => {
                let all = Mask::splat(simd, true);
                let index = Uints::from_lanes(all, |lane| (lane * 7 % rows) as u32);
                let found: [_; 13] = table.gather(index);
                for (lane, column) in all.lanes().flat_map(|lane| (0..13).map(move |column| (lane, column))) {
                    assert_eq!(found[column][lane] as usize, index[lane] as usize * 16 + column);
                }
            });
        }
    }
}

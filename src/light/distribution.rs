//! Piecewise-constant distributions, searched sixteen sums at a time.

use fearless_simd::{f32x16, prelude::*};
use rayon::prelude::*;

use crate::simd::{BELOW_ONE, Floats, LANES, Mask, Uints};

const FAN: usize = 16;

/// One cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Sums([f32; FAN]);

/// For each row in turn, where its steps start, filled up with ones.
#[derive(Debug)]
struct Level {
    lines: Vec<Sums>,
    row_lines: usize,
}

/// Several distributions over the same number of steps.
#[derive(Debug)]
pub(super) struct Distribution1d {
    /// The first has every step, and each further one every sixteenth of the one before.
    levels: Vec<Level>,
}

impl Distribution1d {
    /// Takes the weights row by row. Also returns each row's sum.
    pub fn new(rows: usize, steps: usize, weight: impl Fn(usize, usize) -> f32 + Sync) -> (Self, Vec<f32>) {
        let row_lines = steps.div_ceil(FAN).max(1);
        let mut lines = vec![Sums([1.0; FAN]); rows * row_lines];
        let fill = |(row, lines): (usize, &mut [Sums])| {
            let mut total = 0.0;
            let start = |step| {
                let before = total;
                total += f64::from(weight(row, step));
                before
            };
            let starts: Vec<f64> = (0..steps).map(start).collect();
            for (sum, start) in lines.iter_mut().flat_map(|line| &mut line.0).zip(starts) {
                *sum = (start / total.max(f64::MIN_POSITIVE)) as f32;
            }
            total as f32
        };
        let totals = lines.par_chunks_mut(row_lines).enumerate().map(fill).collect();
        let mut levels = vec![Level { lines, row_lines }];
        while let Some(Level { lines, row_lines }) = levels.last().filter(|level| level.row_lines > 1) {
            let firsts =
                |lines: &[Sums]| Sums(std::array::from_fn(|line| lines.get(line).map_or(1.0, |sums| sums.0[0])));
            let lines = lines.chunks(*row_lines).flat_map(|row| row.chunks(FAN).map(firsts)).collect();
            levels.push(Level { lines, row_lines: row_lines.div_ceil(FAN) });
        }
        (Self { levels }, totals)
    }

    /// A step of each lane's row and its probability. It stretches `u` back over [0, 1).
    #[inline(always)]
    pub fn sample<S: Simd>(&self, row: Uints<S>, u: &mut Floats<S>, active: Mask<S>) -> (Uints<S>, Floats<S>) {
        let mut step = Uints::splat(active.simd(), 0);
        // Level by level, so that the lanes' cache misses overlap.
        for Level { lines, row_lines } in self.levels.iter().rev() {
            let (line, u, mut passed) = ((row * *row_lines as u32 + step).to_array(), u.to_array(), [0; LANES]);
            // Lanes are cheaper to read from memory than from a register.
            let (line, u, passed) = std::hint::black_box((&line, &u, &mut passed));
            for lane in active.lanes().map(|lane| lane % LANES) {
                let sums = f32x16::load_array_ref(active.simd(), &lines[line[lane] as usize].0);
                passed[lane] = sums.simd_le(u[lane]).to_bitmask().count_ones();
            }
            step = step * FAN as u32 + Uints::load(active.simd(), passed).max(1) - 1;
        }
        let [start, probability] = self.interval(row, step, active);
        *u = ((*u - start) / probability).min(BELOW_ONE);
        (step, probability)
    }

    #[inline(always)]
    pub fn probability<S: Simd>(&self, row: Uints<S>, step: Uints<S>) -> Floats<S> {
        self.interval(row, step, Mask::splat(step.simd(), true))[1]
    }

    /// Where a step starts, and its probability.
    #[inline(always)]
    fn interval<S: Simd>(&self, row: Uints<S>, step: Uints<S>, active: Mask<S>) -> [Floats<S>; 2] {
        let Level { lines, row_lines } = &self.levels[0];
        let (length, sum) =
            ((row_lines * FAN) as u32, |place: usize| lines.get(place / FAN).map_or(1.0, |sums| sums.0[place % FAN]));
        let [start, end] = (row * length + step).fetch(active, |place| [sum(place as usize), sum(place as usize + 1)]);
        [start, active.select((step + 1).below(length).select(end, 1.0) - start, 1.0)]
    }
}

/// Several distributions over the same grid of cells: a row is drawn first, and then a cell of it.
#[derive(Debug)]
pub(super) struct Distribution2d {
    size: [u32; 2],
    marginal: Distribution1d,
    conditional: Distribution1d,
}

impl Distribution2d {
    /// Takes the weight of each layer's cells by column and row. Also returns each layer's sum.
    pub fn new(
        layers: usize,
        [columns, rows]: [usize; 2],
        weight: impl Fn(usize, [usize; 2]) -> f32 + Sync,
    ) -> (Self, Vec<f32>) {
        let (conditional, sums) =
            Distribution1d::new(layers * rows, columns, |row, column| weight(row / rows, [column, row % rows]));
        let (marginal, totals) = Distribution1d::new(layers, rows, |layer, row| sums[layer * rows + row]);
        (Self { size: [columns as u32, rows as u32], marginal, conditional }, totals)
    }

    /// A point of the unit square, and its density.
    #[inline(always)]
    pub fn sample<S: Simd>(
        &self,
        layer: Uints<S>,
        [mut down, mut across]: [Floats<S>; 2],
        active: Mask<S>,
    ) -> ([Floats<S>; 2], Floats<S>) {
        let (layer, [columns, rows]) = (active.select(layer, 0), self.size.map(|side| side as f32));
        let (row, of_row) = self.marginal.sample(layer, &mut down, active);
        let (column, of_cell) = self.conditional.sample(layer * self.size[1] + row, &mut across, active);
        let point = [(column.to_floats() + across) * columns.recip(), (row.to_floats() + down) * rows.recip()];
        (point, of_row * of_cell * (columns * rows))
    }

    #[inline(always)]
    pub fn pdf<S: Simd>(&self, layer: Uints<S>, [x, y]: [Floats<S>; 2], active: Mask<S>) -> Floats<S> {
        let (layer, [columns, rows]) = (active.select(layer, 0), self.size);
        let column = (x * columns as f32).max(0.0).to_uints().min(columns - 1);
        let row = (y * rows as f32).max(0.0).to_uints().min(rows - 1);
        let of_cell = self.conditional.probability(layer * rows + row, column);
        self.marginal.probability(layer, row) * of_cell * (columns as f32 * rows as f32)
    }
}

//! Functions of the unit square that are bilinear between nodes, and the maps that sample them.
//!
//! There is one slice of nodes for each tabulated view, and a [`Blend`] of slices for the views between.

use std::ops::{Add, Mul};

use glam::Vec2;

/// Slices and their weights, which sum to 1.
#[derive(Clone, Copy)]
pub(super) struct Blend {
    terms: [(usize, f32); 4],
    count: usize,
}

impl Blend {
    pub const FIRST: Self = Self { terms: [(0, 1.0); 4], count: 1 };

    /// Adds an axis, which varies faster than those before it, with slices at these rising `nodes`. There is room for two.
    pub fn along(mut self, nodes: &[f32], x: f32) -> Self {
        if nodes.len() < 2 {
            return self;
        }
        let low = nodes.partition_point(|&node| node <= x).clamp(1, nodes.len() - 1) - 1;
        let t = ((x - nodes[low]) / (nodes[low + 1] - nodes[low])).clamp(0.0, 1.0);
        for term in 0..self.count {
            let (slice, weight) = (self.terms[term].0 * nodes.len() + low, self.terms[term].1);
            (self.terms[term], self.terms[term + self.count]) = ((slice, weight * (1.0 - t)), (slice + 1, weight * t));
        }
        Self { count: 2 * self.count, ..self }
    }

    /// The entry at `index` of slices that hold `stride` each.
    fn read<T: Node>(&self, table: &[T], stride: usize, index: usize) -> T {
        let terms = self.terms[..self.count].iter();
        terms.fold(T::default(), |sum, &(slice, weight)| sum + table[slice * stride + index] * weight)
    }
}

pub(super) trait Node: Copy + Default + Add<Output = Self> + Mul<f32, Output = Self> {}

impl<T: Copy + Default + Add<Output = T> + Mul<f32, Output = T>> Node for T {}

fn lerp<T: Node>([a, b]: [T; 2], t: f32) -> T {
    a * (1.0 - t) + b * t
}

/// Slices of rows of nodes, with at least two along each side.
pub(super) struct Grid<T> {
    pub width: usize,
    pub height: usize,
    pub nodes: Vec<T>,
}

impl<T: Node> Grid<T> {
    fn cells(&self) -> Vec2 {
        Vec2::new((self.width - 1) as f32, (self.height - 1) as f32)
    }

    /// The column and row of a point's cell, and its place within that.
    fn locate(&self, point: Vec2) -> ([usize; 2], Vec2) {
        let scaled = point.clamp(Vec2::ZERO, Vec2::ONE) * self.cells();
        let [x, y] = [(scaled.x as usize).min(self.width - 2), (scaled.y as usize).min(self.height - 2)];
        ([x, y], scaled - Vec2::new(x as f32, y as f32))
    }

    /// Of a table laid out as the nodes: column `x`, in row `y` and the next.
    fn pair(&self, table: &[T], blend: &Blend, [x, y]: [usize; 2]) -> [T; 2] {
        let stride = self.width * self.height;
        [blend.read(table, stride, y * self.width + x), blend.read(table, stride, (y + 1) * self.width + x)]
    }

    /// The values at both sides of a cell, the share `t` of the way up it.
    fn sides(&self, blend: &Blend, [x, y]: [usize; 2], t: f32) -> [T; 2] {
        [lerp(self.pair(&self.nodes, blend, [x, y]), t), lerp(self.pair(&self.nodes, blend, [x + 1, y]), t)]
    }

    pub fn at(&self, blend: &Blend, point: Vec2) -> T {
        let (cell, within) = self.locate(point);
        lerp(self.sides(blend, cell, within.y), within.x)
    }
}

/// Draws y from its marginal, then x.
pub(super) struct Warp {
    /// The mass per cell.
    grid: Grid<f32>,
    /// The integral of each row up to each node, and of the rows up to each one.
    along_rows: Vec<f32>,
    over_rows: Vec<f32>,
}

impl Warp {
    /// Normalizes each slice. One that has no mass becomes even.
    pub fn new(mut grid: Grid<f32>) -> Self {
        let (width, height, mut along_rows, mut over_rows) = (grid.width, grid.height, Vec::new(), Vec::new());
        for slice in grid.nodes.chunks_mut(width * height) {
            let is_empty = slice.iter().all(|&node| node < f32::MIN_POSITIVE);
            slice.iter_mut().for_each(|node| *node = if is_empty { 1.0 } else { node.max(0.0) });
            let along: Vec<f64> =
                slice.chunks(width).flat_map(|row| integrals(row.iter().map(|&x| x.into()))).collect();
            let over: Vec<f64> = integrals(along.chunks(width).map(|row| row[width - 1])).collect();
            let scaled = |value: f64| (value / over[height - 1]) as f32;
            slice.iter_mut().for_each(|node| *node = scaled((*node).into()));
            along_rows.extend(along.iter().copied().map(scaled));
            over_rows.extend(over.iter().copied().map(scaled));
        }
        Self { grid, along_rows, over_rows }
    }

    pub fn pdf(&self, blend: &Blend, point: Vec2) -> f32 {
        self.grid.at(blend, point) * self.grid.cells().element_product()
    }

    pub fn sample(&self, blend: &Blend, square: Vec2) -> Vec2 {
        let Grid { width, height, .. } = self.grid;
        let (y, rest) = search(height, square.y, |y| blend.read(&self.over_rows, height, y));
        let rows = self.grid.pair(&self.along_rows, blend, [width - 1, y]);
        let t = reach(rows, rest);
        let (x, rest) =
            search(width, square.x * lerp(rows, t), |x| lerp(self.grid.pair(&self.along_rows, blend, [x, y]), t));
        Vec2::new(x as f32 + reach(self.grid.sides(blend, [x, y], t), rest), y as f32 + t) / self.grid.cells()
    }

    /// The square that [`Warp::sample`] takes to `point`, and the density there.
    pub fn invert(&self, blend: &Blend, point: Vec2) -> (Vec2, f32) {
        let (cell @ [_, y], within) = self.grid.locate(point);
        let sides = self.grid.sides(blend, cell, within.y);
        let rows = self.grid.pair(&self.along_rows, blend, [self.grid.width - 1, y]);
        let along = lerp(self.grid.pair(&self.along_rows, blend, cell), within.y) + mass(sides, within.x);
        let over = blend.read(&self.over_rows, self.grid.height, y) + mass(rows, within.y);
        let square = Vec2::new(along / lerp(rows, within.y).max(f32::MIN_POSITIVE), over);
        (square, lerp(sides, within.x) * self.grid.cells().element_product())
    }
}

/// The trapezoid rule up to each value.
fn integrals(values: impl Iterator<Item = f64>) -> impl Iterator<Item = f64> {
    values.scan((0.0, None), |(sum, last), value| {
        *sum += last.replace(value).map_or(0.0, |last| 0.5 * (last + value));
        Some(*sum)
    })
}

/// The last cell that starts at or below `target`, and how far below.
fn search(nodes: usize, target: f32, integral: impl Fn(usize) -> f32) -> (usize, f32) {
    let (mut cell, mut span) = (0, nodes - 1);
    while span > 1 {
        let half = span / 2;
        cell = if integral(cell + half) <= target { cell + half } else { cell };
        span -= half;
    }
    (cell, target - integral(cell))
}

/// The integral up to `t` of the line between two ends.
fn mass([a, b]: [f32; 2], t: f32) -> f32 {
    t * (a + 0.5 * t * (b - a))
}

/// The inverse of [`mass`].
fn reach([a, b]: [f32; 2], mass: f32) -> f32 {
    (2.0 * mass / (a + (a * a + 2.0 * (b - a) * mass).max(0.0).sqrt()).max(f32::MIN_POSITIVE)).clamp(0.0, 1.0)
}

//! Where a sampler's draws fell, beside where its pdf says that they should.

use super::view::Viewed;
use crate::mc::{Directions, Domain, Source, Uniforms, stream};

const SIZE: [usize; 2] = [48, 36];
const SAMPLES: usize = 1_000_000;
/// Points of quadrature along each side of a cell.
const SUBDIVISIONS: usize = 12;

/// Counts on a grid of directions, in rows from the greatest polar angle to the least.
#[derive(Clone, Debug)]
pub struct Histograms {
    /// The viewer's angle from the normal.
    pub degrees: f32,
    /// Columns and rows.
    pub size: [usize; 2],
    /// The range of the azimuth, then of the angle from the normal, in degrees.
    pub extent: [[f64; 2]; 2],
    /// The draws in each cell.
    pub observed: Vec<f32>,
    /// What the pdf promises.
    pub expected: Vec<f32>,
    /// What a sampler exactly proportional to the integrand would give.
    pub ideal: Vec<f32>,
}

impl Histograms {
    /// Frames nearly all the draws, or with `whole` every direction in which the material may scatter.
    pub(super) fn new(view: &dyn Viewed, degrees: f32, whole: bool, seed: u64) -> Self {
        let mut random = stream(seed, &[3]);
        let mut draw = || Directions.coordinates(&view.sample(&mut Uniforms::from_stream(&mut random))?.x);
        let pilot: Vec<[f64; 2]> = (0..10_000).filter_map(|_| draw()).collect();
        let window = [(0, [0.0, 1.0]), (1, view.polar_range())].map(|(axis, all)| {
            if whole { all } else { bulk(pilot.iter().map(|at| at[axis]).collect()).unwrap_or(all) }
        });
        let step = [0, 1].map(|axis| (window[axis][1] - window[axis][0]) / SIZE[axis] as f64);
        let cell = |at: [f64; 2]| {
            let [x, y] = [0, 1].map(|axis| (at[axis] - window[axis][0]) / step[axis]);
            let inside = (0.0..SIZE[0] as f64).contains(&x) && (0.0..SIZE[1] as f64).contains(&y);
            inside.then(|| (SIZE[1] - 1 - y as usize) * SIZE[0] + x as usize)
        };

        let [mut observed, mut expected, mut ideal] = [(); 3].map(|()| vec![0.0_f32; SIZE[0] * SIZE[1]]);
        (0..SAMPLES).filter_map(|_| cell(draw()?)).for_each(|index| observed[index] += 1.0);
        let fine = step.map(|step| step / SUBDIVISIONS as f64);
        for row in 0..SIZE[1] * SUBDIVISIONS {
            for column in 0..SIZE[0] * SUBDIVISIONS {
                let at = [(0, column), (1, row)].map(|(axis, n)| window[axis][0] + (n as f64 + 0.5) * fine[axis]);
                let Some(index) = cell(at) else { continue };
                let (wi, solid_angle) = (Directions.point(at), Directions.jacobian(at) * fine[0] * fine[1]);
                expected[index] += view.pdf(&wi) * (solid_angle * SAMPLES as f64) as f32;
                ideal[index] += view.integrand(wi) * solid_angle as f32;
            }
        }
        let scale = observed.iter().sum::<f32>() / ideal.iter().sum::<f32>().max(1e-20);
        ideal.iter_mut().for_each(|count| *count *= scale);
        let extent = [window[0].map(|u| 360.0 * (u - 0.5)), window[1].map(|v| 180.0 * v)];
        Self { degrees, size: SIZE, extent, observed, expected, ideal }
    }
}

/// A range within [0, 1] that holds the middle 98% of the coordinates, with a margin.
fn bulk(mut coordinates: Vec<f64>) -> Option<[f64; 2]> {
    coordinates.sort_by(f64::total_cmp);
    let tail = coordinates.len() / 100;
    let (low, high) = (*coordinates.get(tail)?, coordinates[coordinates.len() - 1 - tail]);
    let margin = (0.1 * (high - low)).max(1e-6);
    Some([(low - margin).max(0.0), (high + margin).min(1.0)])
}

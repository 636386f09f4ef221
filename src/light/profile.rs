//! Where on a lamp its texture is bright, measured on a lattice over each face.

use glam::Vec2;
use rayon::prelude::*;

use super::distribution::Distribution2d;
use super::{patch, round};
use crate::bsdf::Texture;
use crate::geometry::Placement;

/// The cells along a face's side, at least and at most. A prime does not fall in step with a pattern.
const SIDE: [usize; 2] = [2, 1021];
/// With fewer cells along a side, the choice of the face says enough.
const FINE: usize = 8;
/// Light between the lattice's points is still found, as if it had this share of the mean.
const DEFENSIVE_SHARE: f32 = 0.02;
/// A texture that raises the second moment of an even draw less than this is not worth giving up solid angles for.
const LEAST_CONTRAST: f64 = 1.5;

pub(super) struct Profile {
    /// Each face's mean radiance. All are 0 if no light was found, which leaves the lamp to scattered rays.
    pub means: Vec<f32>,
    /// For each face, a distribution over the unit square of its coordinates, of which a triangle fills half.
    pub within: Option<Distribution2d>,
}

/// The texture coordinates at `[s, t]` of a face.
pub(super) fn uv(placement: &Placement, face: u32, coordinates: [f32; 2]) -> Vec2 {
    match placement {
        Placement::Mesh(mesh) => mesh.uv(face, coordinates),
        Placement::Analytic(shape) => round::uv(shape.kind, coordinates),
        Placement::Nothing => Vec2::ZERO,
    }
}

impl Profile {
    /// Reads the texture about `lookups` times, whatever its size.
    pub fn new(placement: &Placement, radiance: &Texture, lookups: usize) -> Self {
        let (faces, triangles) = (patch::faces(placement) as usize, matches!(placement, Placement::Mesh(_)));
        let side = (lookups / faces.max(1)).isqrt().clamp(SIDE[0], SIDE[1]);
        let mut lattice = vec![0.0; faces * (side + 1).pow(2)];
        lattice.par_chunks_mut(side + 1).enumerate().for_each(|(line, values)| {
            let (face, t) = (line / (side + 1), line % (side + 1));
            for (s, value) in values.iter_mut().enumerate() {
                // Points past a triangle's long side move onto it.
                let length = if triangles { side.max(s + t) } else { side } as f32;
                let color = radiance.color(uv(placement, face as u32, [s as f32 / length, t as f32 / length]));
                *value = color.abs().element_sum() / 3.0;
            }
        });
        let cell = |face: usize, [s, t]: [usize; 2]| {
            let first = (face * (side + 1) + t) * (side + 1) + s;
            let corners = [0, 1, side + 1, side + 2].map(|step| lattice[first + step]);
            (!triangles || s + t < side).then(|| corners.iter().sum::<f32>() / 4.0)
        };
        let moments = |face| {
            let cells = (0..side).flat_map(|t| (0..side).filter_map(move |s| cell(face, [s, t]))).map(f64::from);
            let [count, sum, squares] = cells.fold([0.0; 3], |[n, a, b], x| [n + 1.0, a + x, b + x * x]);
            (sum / count, squares / sum.max(f64::MIN_POSITIVE))
        };
        let (means, weighted): (Vec<f64>, Vec<f64>) = (0..faces).into_par_iter().map(moments).unzip();
        let total: f64 = means.iter().sum();
        let floor = DEFENSIVE_SHARE * (total / faces as f64) as f32;
        let weight = |face, place| cell(face, place).map_or(0.0, |value| value + floor);
        let uneven = side >= FINE && weighted.iter().sum::<f64>() > LEAST_CONTRAST * total;
        Self {
            means: means.iter().map(|&mean| mean as f32 + floor).collect(),
            within: uneven.then(|| Distribution2d::new(faces, [side; 2], weight).0),
        }
    }
}

//! Where on a lamp its texture is bright, measured on a lattice over each face.

use glam::Vec2;
use rayon::prelude::*;

use super::distribution::Distribution2d;
use super::{patch, round};
use crate::bsdf::Texture;
use crate::geometry::Placement;
use crate::geometry::Uvs;
use crate::simd::{LANES, Level, Mask, Simd, dispatch};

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
    /// The mean radiance of the points that its light comes from.
    pub typical: f32,
    /// For each face, a distribution over the unit square of its coordinates, of which a triangle fills half.
    pub within: Option<Distribution2d>,
}

/// Sets a lane of `uvs` to the point at `[s, t]` of a face.
#[inline(always)]
pub(super) fn locate<S: Simd>(uvs: &mut Uvs<S>, lane: usize, placement: &Placement, face: u32, coordinates: [f32; 2]) {
    match placement {
        Placement::Mesh(mesh) => uvs.set(lane, mesh.uv(face, coordinates), mesh.attributes(face, coordinates)),
        Placement::Analytic(shape) => uvs.set(lane, round::uv(shape.kind, coordinates), None),
        Placement::Nothing => {}
    }
}

impl Profile {
    /// Reads the texture about `lookups` times, whatever its size.
    pub fn new(placement: &Placement, radiance: &Texture, lookups: usize) -> Self {
        let (faces, triangles) = (patch::faces(placement) as usize, matches!(placement, Placement::Mesh(_)));
        let side = (lookups / faces.max(1)).isqrt().clamp(SIDE[0], SIDE[1]);
        let mut lattice = vec![0.0; faces * (side + 1).pow(2)];
        let place = |point: usize| {
            let (s, t, face) = (point % (side + 1), point / (side + 1) % (side + 1), point / (side + 1).pow(2));
            // Points past a triangle's long side move onto it.
            let length = if triangles { side.max(s + t) } else { side } as f32;
            (face as u32, [s as f32 / length, t as f32 / length])
        };
        lattice.par_chunks_mut(LANES).enumerate().for_each(|(batch, values)| {
            dispatch!(Level::new(), simd => {
                let (mut uvs, active) = (Uvs::splat(simd, Vec2::ZERO), Mask::first(simd, values.len()));
                for lane in active.lanes() {
                    let (face, coordinates) = place(batch * LANES + lane);
                    locate(&mut uvs, lane, placement, face, coordinates);
                }
                let brightness = radiance.colors(&uvs, active).abs().element_sum() * (1.0 / 3.0);
                active.lanes().for_each(|lane| values[lane] = brightness[lane]);
            });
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
        let squares: f64 = means.iter().zip(&weighted).map(|(mean, weighted)| mean * weighted).sum();
        let uneven = side >= FINE && weighted.iter().sum::<f64>() > LEAST_CONTRAST * total;
        Self {
            means: means.iter().map(|&mean| mean as f32 + floor).collect(),
            typical: (squares / total) as f32,
            within: uneven.then(|| Distribution2d::new(faces, [side; 2], weight).0),
        }
    }
}

//! Values on a regular lattice, and between its points.

use std::sync::Arc;

use glam::{Affine3A, Vec3, Vec3A};

use super::error::MediumError;
use crate::bsdf::Rgb;
use crate::simd::{Floats, Mask, Simd, Uints, Vectors};

/// A three-dimensional array of numbers or colours.
pub struct Voxels {
    size: [u32; 3],
    channels: u32,
    values: Vec<f32>,
    max: f32,
}

impl std::fmt::Debug for Voxels {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Voxels({:?} x {})", self.size, self.channels)
    }
}

impl Voxels {
    /// `values` has 1 or 3 for each voxel, with x changing fastest and z slowest.
    pub fn new(size: [u32; 3], values: Vec<f32>) -> Result<Self, MediumError> {
        let count: u128 = size.map(u128::from).iter().product();
        let channels = [1, 3].into_iter().find(|&channels| u128::from(channels) * count == values.len() as u128);
        let channels = channels.filter(|_| (1..1 << 31).contains(&values.len())).ok_or(MediumError::Size)?;
        if let Some(place) = values.iter().position(|value| !(0.0..=f32::MAX).contains(value)) {
            return Err(MediumError::Value(place));
        }
        Ok(Self { size, channels, max: values.iter().copied().fold(0.0, f32::max), values })
    }

    /// The voxels along x, y and z.
    pub fn size(&self) -> [u32; 3] {
        self.size
    }

    /// The largest value.
    pub fn max(&self) -> f32 {
        self.max
    }

    /// The values of voxels `first` to `last` of one row.
    pub(super) fn run(&self, [first, last]: [u32; 2], y: u32, z: u32) -> &[f32] {
        let row = (z * self.size[1] + y) * self.size[0];
        &self.values[((row + first) * self.channels) as usize..((row + last + 1) * self.channels) as usize]
    }

    /// At points in the lattice's own coordinates, where voxel (i, j, k) is at (i, j, k).
    #[inline(always)]
    pub(super) fn at<S: Simd>(&self, point: Vectors<S>, nearest: bool, active: Mask<S>) -> Vectors<S> {
        let (mut first, mut stride) = (Uints::splat(active.simd(), 0), self.channels);
        let (mut within, mut steps) = ([point.x, point.y, point.z], [0; 3]);
        for axis in 0..3 {
            let side = self.size[axis];
            let place = within[axis].clamp(0.0, (side - 1) as f32);
            let place = if nearest { (place + 0.5).floor() } else { place };
            let low = place.to_uints().min(side.saturating_sub(2));
            (first, within[axis]) = (first + low * stride, place - low.to_floats());
            steps[axis] = if side > 1 { stride as usize } else { 0 };
            stride *= side;
        }
        let red = self.trilinear(first, steps, within, active);
        if self.channels == 1 {
            return Vectors::new(red, red, red);
        }
        Vectors::new(
            red,
            self.trilinear(first + 1, steps, within, active),
            self.trilinear(first + 2, steps, within, active),
        )
    }

    #[inline(always)]
    fn trilinear<S: Simd>(
        &self,
        first: Uints<S>,
        [x, y, z]: [usize; 3],
        [u, v, w]: [Floats<S>; 3],
        active: Mask<S>,
    ) -> Floats<S> {
        let mut corners = [u; 8];
        for lane in active.lanes() {
            let cell = &self.values[first[lane] as usize..][..=x + y + z];
            for (corner, offset) in corners.iter_mut().zip([0, x, y, x + y, z, x + z, y + z, x + y + z]) {
                corner[lane] = cell[offset];
            }
        }
        let [a, b, c, d, e, f, g, h] = corners;
        a.lerp(b, u).lerp(c.lerp(d, u), v).lerp(e.lerp(f, u).lerp(g.lerp(h, u), v), w)
    }
}

/// Voxels in a box in the world.
#[derive(Clone, Debug)]
pub struct Grid {
    /// The values.
    pub voxels: Arc<Voxels>,
    /// Places the box, which is the cube from 0 to 1.
    pub to_world: Affine3A,
    /// How far inside the box's faces the outermost values lie, in voxels: from -0.5 to 0.5. With 0.5, each value is
    /// the middle of its own part of the box.
    pub inset: f32,
    /// Whether a point takes the nearest value, rather than a trilinear blend.
    pub nearest: bool,
}

impl Grid {
    /// Blended values at the middles of their cells.
    pub fn new(voxels: Arc<Voxels>, to_world: Affine3A) -> Self {
        Self { voxels, to_world, inset: 0.5, nearest: false }
    }

    /// The corners of the box, in the lattice's coordinates.
    pub(super) fn corners(&self) -> [Vec3A; 2] {
        let inset = self.inset.clamp(-0.5, 0.5);
        [Vec3A::splat(-inset), Vec3A::from(self.voxels.size.map(|side| side as f32)) - 1.0 + inset]
    }

    pub(super) fn to_lattice(&self) -> Affine3A {
        let [low, high] = self.corners();
        let stretch = Affine3A::from_translation(low.into()) * Affine3A::from_scale(Vec3::from(high - low));
        (stretch.as_daffine3() * self.to_world.as_daffine3().inverse()).as_affine3a()
    }

    /// The most mean free paths along a voxel's side.
    pub(super) fn voxel_depth(&self, extinction: Rgb) -> f32 {
        let ([low, high], axes) = (self.corners(), self.to_world.matrix3);
        let sides = Vec3A::new(axes.x_axis.length(), axes.y_axis.length(), axes.z_axis.length()) / (high - low);
        sides.max_element() * self.voxels.max * extinction.max_element()
    }
}

/// `transform` of points, or with `w` = 0 of directions.
#[inline(always)]
pub(super) fn transformed<S: Simd>(transform: &Affine3A, vector: Vectors<S>, w: f32) -> Vectors<S> {
    let rows = transform.matrix3.transpose();
    Vectors::new(vector.dot(rows.x_axis), vector.dot(rows.y_axis), vector.dot(rows.z_axis)) + transform.translation * w
}

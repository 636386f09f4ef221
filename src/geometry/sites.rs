//! Where points lie in their surfaces' own coordinates, a batch at a time.

use glam::{Affine2, Vec2, Vec4};

use super::{ATTRIBUTES, Surface};
use crate::simd::{Floats, LANES, Mask, Simd, Vectors};

/// The texture coordinates and tangents of a [`Surface`] in each lane.
pub(crate) struct Sites<S: Simd> {
    pub uv: Uvs<S>,
    pub dp_du: Vectors<S>,
    pub dp_dv: Vectors<S>,
}

/// Fills in some lanes of [`Sites`]: their coordinates, and their tangents if it is told to.
pub(crate) type Locator<'a, S> = &'a dyn Fn(&mut Sites<S>, Mask<S>, bool);

impl<S: Simd> Sites<S> {
    #[inline(always)]
    pub fn splat(simd: S, surface: &Surface) -> Self {
        let (dp_du, dp_dv) = (Vectors::splat(simd, surface.dp_du), Vectors::splat(simd, surface.dp_dv));
        Self { uv: Uvs::splat(simd, surface.uv), dp_du, dp_dv }
    }

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self { uv: Uvs::splat(simd, Vec2::ZERO), dp_du: Vectors::zero(simd), dp_dv: Vectors::zero(simd) }
    }
}

/// A mesh's attributes at one point.
pub(crate) type Attributes = [Vec4; ATTRIBUTES];
const NO_ATTRIBUTES: Attributes = [Vec4::ONE; ATTRIBUTES];

/// Texture coordinates in each lane.
pub(crate) struct Uvs<S: Simd> {
    pub u: Floats<S>,
    pub v: Floats<S>,
    /// `None` while no lane has any.
    pub attributes: Option<Box<[Attributes; LANES]>>,
}

impl<S: Simd> Uvs<S> {
    #[inline(always)]
    pub fn splat(simd: S, uv: Vec2) -> Self {
        Self { u: Floats::splat(simd, uv.x), v: Floats::splat(simd, uv.y), attributes: None }
    }

    /// With these attributes in every lane.
    #[inline(always)]
    pub fn with(self, attributes: Option<Attributes>) -> Self {
        Self { attributes: attributes.map(|attributes| Box::new([attributes; LANES])), ..self }
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, uv: Vec2, attributes: Option<Attributes>) {
        [self.u[lane], self.v[lane]] = uv.into();
        if let Some(attributes) = attributes {
            self.attributes.get_or_insert_with(|| Box::new([NO_ATTRIBUTES; LANES]))[lane] = attributes;
        }
    }

    #[inline(always)]
    pub fn attribute(&self, slot: usize, lane: usize) -> Vec4 {
        self.attributes.as_ref().and_then(|all| all[lane].get(slot).copied()).unwrap_or(Vec4::ONE)
    }

    #[inline(always)]
    pub fn transformed(&self, Affine2 { matrix2: m, translation: t }: &Affine2) -> [Floats<S>; 2] {
        let x = self.u.mul_add(m.x_axis.x, self.v.mul_add(m.y_axis.x, t.x));
        [x, self.u.mul_add(m.x_axis.y, self.v.mul_add(m.y_axis.y, t.y))]
    }
}

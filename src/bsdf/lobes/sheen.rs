//! The rim of light on cloth, from fibres that stand out of it (Estevez and Kulla 2017).

use std::f32::consts::{PI, TAU};
use std::sync::LazyLock;

use super::albedo_table::{AlbedoTable, COSINES, Row};
use super::lobe::{Evaluations, Lobe, Profile, Variates};
use crate::bsdf::hemisphere::polar;
use crate::simd::{Floats, LANES, Level, Mask, Real, Simd, Uints, Vectors, dispatch, outlined};

/// The paper's fit of the shadowing holds down to about here, in alpha and in the cosine.
const MIN_ALPHA: f32 = 1.0 / 64.0;
const MIN_COS: f32 = 0.02;

static ALBEDO: LazyLock<AlbedoTable> = LazyLock::new(|| {
    AlbedoTable::new(None, |alpha| dispatch!(Level::new(), simd => integrate(simd, alpha.max(MIN_ALPHA))))
});

#[derive(Clone, Copy)]
pub(crate) struct Sheen<S: Simd> {
    wo: Vectors<S>,
    color: Vectors<S>,
    alpha: Floats<S>,
    /// Where it is not black.
    lanes: Mask<S>,
}

impl<S: Simd> Sheen<S> {
    #[inline(always)]
    pub fn new(wo: Vectors<S>, color: Vectors<S>, alpha: Floats<S>, active: Mask<S>) -> Self {
        Self { wo, color, alpha: alpha.clamp(MIN_ALPHA, 1.0), lanes: active & !color.is_zero() }
    }

    /// That of a white one. The fit goes above 1 at grazing angles.
    #[inline(never)]
    fn albedo(&self, cos: &Floats<S>) -> Floats<S> {
        outlined!(
            cos.simd(),
            match self.lanes.any() {
                true => self.lanes.select(ALBEDO.read(self.alpha, Some(*cos), self.lanes), 0.0),
                false => cos.constant(0.0),
            }
        )
    }

    /// What it leaves for the layers below.
    #[inline(always)]
    pub fn transmittance(&self, cos: Floats<S>) -> Floats<S> {
        (1.0 - self.color.max_element() * self.albedo(&cos).min(1.0)).max(0.0)
    }
}

impl<S: Simd> Lobe<S> for Sheen<S> {
    #[inline(always)]
    fn profile(&self) -> Profile<S> {
        Profile::opaque(Mask::splat(self.wo.simd(), false))
    }

    #[inline(always)]
    fn eval(&self, wi: Vectors<S>, active: Mask<S>) -> Evaluations<S> {
        if !(self.lanes & active).any() {
            return Evaluations::zero(wi.simd());
        }
        let excess = self.albedo(&self.wo.z).max(self.albedo(&wi.z)).max(1.0);
        let value = self.color * (brdf(&self.wo, &wi, &self.alpha) * wi.z / excess);
        Evaluations { value, pdf: wi.z.constant(1.0 / TAU) }.only(self.lanes & wi.z.above(0.0))
    }

    #[inline(always)]
    fn sample(&self, Variates { square: [u, v], .. }: Variates<S>, _: Mask<S>) -> Vectors<S> {
        polar((u * (2.0 - u)).root(), 1.0 - u, v)
    }

    #[inline(always)]
    fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        (self.color * self.albedo(&self.wo.z).clamp(0.02, 1.0), self.alpha.constant(1.0))
    }
}

#[inline(never)]
fn brdf<S: Simd>(&wo: &Vectors<S>, &wi: &Vectors<S>, &alpha: &Floats<S>) -> Floats<S> {
    outlined!(wo.simd(), {
        let h = wo + wi;
        let sin2 = (h.x.mul_add(h.x, h.y * h.y) / h.length_squared().max(1e-30)).max(1e-30);
        let density = (2.0 + 1.0 / alpha) * (0.5 / alpha * sin2.ln()).max(-80.0).exp() * (1.0 / TAU);
        let (cos_o, cos_i) = (wo.z.clamp(MIN_COS, 1.0), wi.z.clamp(MIN_COS, 1.0));
        density / (4.0 * cos_o * cos_i * (1.0 + lambda(cos_o, alpha) + lambda(cos_i, alpha)))
    })
}

/// Smith's Λ, by the paper's table 1.
#[inline(always)]
fn lambda<S: Simd>(cos: Floats<S>, alpha: Floats<S>) -> Floats<S> {
    let own = fit(cos.min(1.0 - cos).max(1e-6), alpha);
    cos.below(0.5).select(own, 2.0 * fit(cos.constant(0.5), alpha) - own).exp()
}

#[inline(always)]
fn fit<S: Simd>(x: Floats<S>, alpha: Floats<S>) -> Floats<S> {
    let t = (1.0 - alpha).squared();
    let (a, b, c) = (t.mul_add(3.7772, 21.5473), t.mul_add(-0.505_52, 3.829_87), t.mul_add(-0.030_22, 0.198_23));
    a / (1.0 + b * (c * x.ln()).exp()) + t.mul_add(0.703_67, -1.9776) * x + t.mul_add(-0.539_13, -4.320_54)
}

#[inline(always)]
fn integrate<S: Simd>(simd: S, alpha: f32) -> Row {
    const RINGS: usize = 32;
    const SPOKES: usize = 16;
    let (zero, mut directional) = (Floats::splat(simd, 0.0), [0.0; COSINES]);
    for (first, found) in (0..).step_by(LANES).zip(directional.chunks_mut(LANES)) {
        let cos = (Uints::lane_numbers(simd) + first).to_floats() / (COSINES - 1) as f32;
        let (wo, mut sum) = (Vectors::new((1.0 - cos * cos).root(), zero, cos), zero);
        for point in 0..RINGS * SPOKES {
            // Squaring crowds the rings toward the horizon, where the lobe is.
            let root = ((point / SPOKES) as f32 + 0.5) / RINGS as f32;
            let (height, turns) = (root * root, 0.5 * ((point % SPOKES) as f32 + 0.5) / SPOKES as f32);
            let wi = polar(zero + (1.0 - height * height).sqrt(), zero + height, zero + turns);
            sum = sum + brdf(&wo, &wi, &(zero + alpha)) * (height * root);
        }
        found.copy_from_slice(&(sum * (4.0 * PI / (RINGS * SPOKES) as f32)).to_array());
    }
    // Nothing asks for the albedo under light from all directions.
    Row { directional, diffuse: 0.0 }
}

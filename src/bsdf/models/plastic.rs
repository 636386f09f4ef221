//! A matte base under a clear coat, with the light that bounces between the two summed.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use glam::Vec2;

use crate::bsdf::color::Rgb;
use crate::bsdf::ior;
use crate::bsdf::lobes::{
    AlbedoTable, COSINES, Distribution, Lobe, Matte, Roughness, Row, Sum, fresnel, glossy_share, reflect, reflection,
    refract, strength,
};
use crate::bsdf::model::{Model, Traits};
use crate::bsdf::shading::Shading;
use crate::bsdf::texture::Texture;
use crate::simd::{Floats, Groups, Level, Mask, Real, Simd, Vectors, dispatch, outlined};

/// Mitsuba's `plastic` and `roughplastic`. The default is smooth, grey polypropylene in air.
#[derive(Clone, Debug)]
pub struct Plastic {
    /// The clear layer.
    pub coat: Coat,
    /// The colour of the base.
    pub diffuse: Texture,
    /// A factor on what the coat reflects.
    pub specular: Texture,
    /// Whether each bounce inside the coat deepens the colour, as it does in reality.
    pub nonlinear: bool,
}

impl Default for Plastic {
    fn default() -> Self {
        let coat = Coat::new(ior::POLYPROPYLENE / ior::AIR, Distribution::Beckmann, 0.0);
        Self { coat, diffuse: 0.5.into(), specular: 1.0.into(), nonlinear: false }
    }
}

/// The clear layer of a [`Plastic`], with a table of what it lets through. Equal coats share the table.
#[derive(Clone, Debug)]
pub struct Coat {
    eta: f32,
    roughness: Roughness,
    /// By direction, what enters from outside. For diffuse light, what is reflected back inside.
    table: Arc<AlbedoTable>,
    /// What a smooth coat reflects back inside.
    smooth_internal: f32,
}

impl Coat {
    /// A coat whose index of refraction is `eta` times that around it. An `alpha` of 0 is smooth.
    pub fn new(eta: f32, distribution: Distribution, alpha: impl Into<Texture>) -> Self {
        type Tables = HashMap<(u32, Distribution, Option<u32>), Weak<AlbedoTable>>;
        static TABLES: LazyLock<Mutex<Tables>> = LazyLock::new(Mutex::default);
        let roughness = Roughness { distribution, alpha: alpha.into(), alpha_v: None };
        let even = roughness.alpha.constant().map(|_| roughness.alpha.value(Vec2::ZERO));
        let mut tables = TABLES.lock().unwrap_or_else(PoisonError::into_inner);
        let known = tables.entry((eta.to_bits(), distribution, even.map(f32::to_bits))).or_default();
        let row = |alpha| dispatch!(Level::new(), simd => integrate(Floats::splat(simd, eta), (distribution, alpha)));
        let table = known.upgrade().unwrap_or_else(|| Arc::new(AlbedoTable::new(even, row)));
        *known = Arc::downgrade(&table);
        Self { eta, roughness, table, smooth_internal: fresnel::diffuse(1.0 / eta) }
    }

    /// The relative index of refraction.
    pub fn eta(&self) -> f32 {
        self.eta
    }

    /// The roughness.
    pub fn alpha(&self) -> &Texture {
        &self.roughness.alpha
    }
}

#[inline(always)]
fn integrate<S: Simd>(eta: Floats<S>, roughness: (Distribution, f32)) -> Row {
    let entering = Row::integrate(
        eta.simd(),
        roughness,
        (144, 89),
        #[inline(always)]
        |wo, normal| {
            let wi = refract(wo, normal, eta);
            (wi.z.below(0.0).select(1.0 - fresnel::dielectric(wo.dot(normal), eta), 0.0), wi)
        },
    );
    let inside = Row::integrate(
        eta.simd(),
        roughness,
        (144, 89),
        #[inline(always)]
        |wo, normal| {
            let wi = reflect(wo, normal);
            (wi.z.above(0.0).select(fresnel::dielectric(wo.dot(normal), 1.0 / eta), 0.0), wi)
        },
    );
    // Mitsuba takes a plain mean over the cosines, not the trapezoid rule, which darkens the base by 2%.
    let diffuse = inside.diffuse + (inside.directional[COSINES - 1] - inside.diffuse) / COSINES as f32;
    Row { directional: entering.directional, diffuse }
}

/// A [`Coat`] in each lane.
#[derive(Clone, Copy)]
struct Coats<'a, S: Simd> {
    materials: Groups<&'a Plastic>,
    eta: Floats<S>,
    alpha: Floats<S>,
    rough: Mask<S>,
}

impl<S: Simd> Coats<'_, S> {
    /// What enters at this cosine or, without one, what is reflected back inside.
    #[inline(never)]
    fn figure(&self, cos: Option<&Floats<S>>) -> Floats<S> {
        outlined!(self.eta.simd(), {
            let mut found = self.materials.merge(
                self.eta.simd(),
                #[inline(always)]
                |m, lanes| {
                    let tabled = m.coat.table.read(self.alpha, cos.copied(), lanes & self.rough);
                    self.rough.select(tabled, m.coat.smooth_internal)
                },
            );
            if let Some(&cos) = cos.filter(|_| (!self.rough).any()) {
                found = self.rough.select(found, 1.0 - fresnel::dielectric(cos, self.eta));
            }
            found
        })
    }
}

impl Model for Plastic {
    #[inline(always)]
    fn lobes<'a, S: Simd>(at: &mut Shading<&'a Self, S>) -> impl Lobe<S> + use<'a, S> {
        let (color, specular) = (at.color(|m| &m.diffuse), at.color(|m| &m.specular));
        let (roughness, eta) = (at.roughness(|m| &m.coat.roughness), at.number(|m| m.coat.eta));
        let coats = Coats { materials: at.materials, eta, alpha: roughness.alpha[0], rough: roughness.rough };
        let entering = coats.figure(Some(&at.view.wo.z));
        let kept = at.flag(|m| m.nonlinear).select(color, 1.0) * coats.figure(None);
        let escaping = (-kept + 1.0).max(Vectors::splat(eta.simd(), Rgb::splat(1e-3)));
        let base = color.over(escaping) * (entering / eta.squared());
        // Shadowing can make a rough coat reflect more than it keeps out, so its probability has a floor.
        let reflected = strength(specular) * (1.0 - entering).max(roughness.rough.select(eta.constant(0.01), 0.0));
        let coat = reflection(
            &at.view,
            roughness,
            #[inline(always)]
            move |cos| specular * fresnel::dielectric(cos, eta),
        );
        let matte = Matte::new(
            base * 0.9,
            #[inline(always)]
            move |wi| base * coats.figure(Some(&wi.z)),
        );
        Sum::new(coat, matte, glossy_share(reflected, strength(base)))
    }

    fn traits(&self) -> Traits {
        Traits::OPAQUE
    }

    fn roughness(&self) -> Option<f32> {
        Some(self.coat.alpha().value(Vec2::ZERO))
    }

    fn set_roughness(&mut self, value: f32) {
        self.coat = Coat::new(self.coat.eta, self.coat.roughness.distribution, value);
    }

    fn specimens() -> Vec<(&'static str, Self)> {
        let coated = |distribution, alpha: Texture, nonlinear| {
            let diffuse = Rgb::new(1.0, 0.5, 0.1).into();
            Self { coat: Coat::new(1.49, distribution, alpha), diffuse, nonlinear, ..Self::default() }
        };
        vec![
            ("plastic", coated(Distribution::Ggx, 0.0.into(), false)),
            ("roughplastic, Beckmann 0.1", coated(Distribution::Beckmann, 0.1.into(), false)),
            ("roughplastic, textured, nonlinear", coated(Distribution::Ggx, Texture::mottled(), true)),
        ]
    }
}

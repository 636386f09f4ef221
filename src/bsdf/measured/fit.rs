//! The mixture of one GGX lobe and the cosine that samples a measured BRDF with the least variance.

use std::f32::consts::FRAC_1_PI;

use glam::{Vec2, Vec3A};

use super::table::Table;
use crate::bsdf::color::Rgb;
use crate::bsdf::{FacetSampling, Ggx};

/// Even steps of the viewer's cosine.
const VIEWS: usize = 8;
const DRAWS: usize = 377;

#[derive(Clone, Copy, Default)]
pub(in crate::bsdf) struct FittedView {
    pub albedo: Rgb,
    /// The GGX lobe's part of the draws.
    pub share: f32,
}

#[derive(Default)]
pub(in crate::bsdf) struct Fit {
    pub alpha: f32,
    views: [FittedView; VIEWS],
}

/// Draws from the table for one viewer.
struct Drawn {
    wo: Vec3A,
    albedo: Rgb,
    /// Each direction, with f² over its density and the squared integral.
    terms: Vec<(Vec3A, f32)>,
}

impl Fit {
    pub(super) fn new(table: &Table) -> Self {
        let drawn: [Drawn; VIEWS] = std::array::from_fn(|view| Drawn::new(table, (view as f32 + 0.5) / VIEWS as f32));
        let fitted = |alpha: f32| {
            let best = drawn.each_ref().map(|drawn| drawn.best_share(alpha));
            // A surface is seen from a cosine in proportion to it.
            let cost: f32 = drawn.iter().zip(best).map(|(drawn, (moment, _))| drawn.wo.z * moment).sum();
            let views = std::array::from_fn(|view| FittedView { albedo: drawn[view].albedo, share: best[view].1 });
            (cost, Self { alpha, views })
        };
        let fits = (0..32).map(|step| fitted(0.8_f32.powi(step)));
        fits.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, fit)| fit).unwrap_or_default()
    }

    pub fn at(&self, cos: f32) -> FittedView {
        self.views[((cos * VIEWS as f32) as usize).min(VIEWS - 1)]
    }
}

impl Drawn {
    fn new(table: &Table, cos: f32) -> Self {
        // Off both axes of an anisotropic material.
        let wo = (Vec2::from_angle(0.8) * (1.0 - cos * cos).sqrt()).extend(cos).into();
        // A Fibonacci lattice.
        let squares = (0..DRAWS).map(|draw| [draw, draw * 233 % DRAWS].map(|step| (step as f32 + 0.5) / DRAWS as f32));
        let directions = squares.map(|square| table.sample(wo, square)).filter(|wi| wi.z > 0.0);
        let found: Vec<_> = directions.map(|wi| (wi, table.eval(wo, wi))).collect();
        let albedo = found.iter().map(|(_, found)| found.value / found.pdf).sum::<Rgb>() / DRAWS as f32;
        let total = albedo.element_sum().max(1e-12);
        let terms = found.iter().map(|(wi, found)| (*wi, (found.value.element_sum() / total).powi(2) / found.pdf));
        Self { wo, albedo: albedo.clamp(Rgb::ZERO, Rgb::ONE), terms: terms.collect() }
    }

    /// The least second moment of the weights, and the share that has it.
    fn best_share(&self, alpha: f32) -> (f32, f32) {
        let lobe = Ggx { alpha: Vec2::splat(alpha) };
        let glossy: Vec<f32> =
            self.terms.iter().map(|(wi, _)| lobe.pdf(FacetSampling::Bounded, self.wo, *wi)).collect();
        let moment = |share: f32| {
            let mixed = |(wi, _): &(Vec3A, f32), glossy| share * glossy + (1.0 - share) * FRAC_1_PI * wi.z;
            self.terms.iter().zip(&glossy).map(|(term, &glossy)| term.1 / mixed(term, glossy)).sum::<f32>()
        };
        let shares = (0..16).map(|step| (step as f32 + 0.5) / 16.0);
        shares.map(|share| (moment(share), share)).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
    }
}

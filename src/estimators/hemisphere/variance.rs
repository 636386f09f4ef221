//! The variance of a sampler's weights, against roughness and against the angle of view.

use glam::Vec3A;
use rayon::prelude::*;

use super::{Method, in_plane, lit_from_above, term};
use crate::bsdf::{Bsdf, Directions, Material, luminance};
use crate::estimators::{Exhibit, Mark, Series};
use crate::mc::{Proposal, Sample, Uniforms};

/// A Fibonacci lattice.
const POINTS: u32 = 4181;
const STRIDE: u32 = 2584;

fn lattice() -> impl Iterator<Item = Uniforms> {
    (0..POINTS).map(|index| Uniforms {
        choice: (f64::from(index) * std::f64::consts::SQRT_2).fract() as f32,
        square: [index, index * STRIDE % POINTS].map(|step| (step as f32 + 0.5) / POINTS as f32),
    })
}

/// The integral of the smooth part, by the material's `own` sampler.
pub(super) fn albedo(own: &Bsdf) -> f64 {
    lattice().filter_map(|mut at| own.sample(&mut at)).map(|sample| term(own, sample)).sum::<f64>() / f64::from(POINTS)
}

/// The variance of one weight. A sampler's own draws miss just the places that make it large, so the material's `own`
/// sampler shares the integral by the balance heuristic.
pub(super) fn variance(drawn: &Bsdf, own: &Bsdf) -> f64 {
    let mean = albedo(own);
    let squared_error = |wi: Option<Vec3A>| {
        let found = drawn.eval(wi?);
        let share = found.pdf / (found.pdf + own.pdf(&wi?));
        (found.pdf > 0.0).then(|| f64::from(share) * (f64::from(luminance(found.value) / found.pdf) - mean).powi(2))
    };
    let both = |mut at: Uniforms| {
        let helped = squared_error(own.sample(&mut at.clone()).map(|Sample { x, .. }| x));
        squared_error(drawn.sample_direction(&mut at)).unwrap_or(mean * mean) + helped.unwrap_or(0.0)
    };
    lattice().map(both).sum::<f64>() / f64::from(POINTS)
}

/// Against the angle, and at `view_angle` against roughness if the material has one.
pub(super) fn charts(material: &Material, view_angle: f64, methods: &[Method]) -> Vec<Exhibit> {
    let chart = |title: String, x: &str, views: Vec<(f64, Material, f64)>| {
        let series = methods.iter().map(|(name, directions)| {
            let point = |(x, material, degrees): &(f64, Material, f64)| {
                let seen = |directions| lit_from_above(material, in_plane(-degrees), directions);
                Some([*x, variance(&seen(directions)?, &seen(&Directions::Lobes)?)])
            };
            // What is left of an exact sampler's variance is rounding.
            let points: Vec<_> = views.par_iter().filter_map(point).filter(|[_, variance]| *variance > 1e-10).collect();
            Series::new(*name, Mark::Line, points)
        });
        Exhibit { log: [false, true], ..Exhibit::new(title, x, "variance of f / pdf", series.collect()) }
    };
    let angles = (0..=22).map(|step| 4.0 * f64::from(step)).map(|degrees| (degrees, material.clone(), degrees));
    let mut charts =
        vec![chart("Variance against the angle of view".into(), "degrees from the normal", angles.collect())];
    if material.roughness().is_some() {
        let steps = (0..=16).map(|step| 10_f64.powf(f64::from(step) / 8.0 - 2.0));
        let views = steps.map(|roughness| (roughness, material.with_roughness(roughness as f32), view_angle)).collect();
        let title = format!("Variance against roughness, at {view_angle}°");
        charts.push(Exhibit { log: [true; 2], ..chart(title, "roughness", views) });
    }
    charts
}

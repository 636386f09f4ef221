//! Each family against [`Bsdf`], whose own values and samplers are tested against Mitsuba and by chi-square.

use glam::{Vec2, Vec3A};
use rand::RngExt;

use super::*;
use crate::bsdf::{Coat, Conductor, Dielectric, Distribution, Material, Metal, Plastic, Rgb, Roughness};
use crate::geometry::Surface;
use crate::mc::{Source, Stream, stream};
use crate::simd::{Level, dispatch};

fn materials() -> Vec<(Family, Material)> {
    let tint = Rgb::new(0.9, 0.5, 0.1);
    let mut all = vec![(Family::Matte, Material::diffuse(tint)), (Family::Matte, Material::diffuse(tint).two_sided())];
    for (distribution, alpha) in [Distribution::Ggx, Distribution::Beckmann]
        .into_iter()
        .flat_map(|d| [0.0, 0.05, 0.4, 1.5].map(|alpha| (d, alpha)))
    {
        let roughness = Roughness { distribution, alpha: alpha.into(), alpha_v: None };
        let rough_or_polished = |family| if alpha > 0.0 { family } else { Family::Polished };
        for metal in [None, Metal::named("Au")] {
            let conductor = Conductor { roughness: roughness.clone(), metal, reflectance: tint.into() };
            all.push((rough_or_polished(Family::Glossy), Material::Conductor(conductor).two_sided()));
        }
        let glass = Dielectric { roughness, transmittance: tint.into(), ..Dielectric::default() };
        all.push((rough_or_polished(Family::Frosted), Material::Dielectric(glass)));
        let plastic = Plastic {
            coat: Coat::new(1.5, distribution, alpha),
            diffuse: tint.into(),
            specular: 0.8.into(),
            nonlinear: alpha < 0.1,
        };
        all.push((if alpha > 0.0 { Family::Glossy } else { Family::General }, Material::Plastic(plastic)));
    }
    all
}

fn direction(random: &mut Stream) -> Vec3A {
    (Vec3A::from(random.random::<[f32; 3]>()) - 0.5).normalize()
}

fn assert_close(found: Vec3A, expected: Vec3A, material: &Material) {
    assert!(
        found.abs_diff_eq(expected, 1e-4 + 5e-3 * expected.abs().max_element()),
        "{found}, not {expected}: {material:?}"
    );
}

/// Puts one point in all lanes, with a palette of every material.
#[inline(always)]
fn compare<S: Simd>(
    simd: S,
    palette: &Palette,
    index: u32,
    (family, material): &(Family, Material),
    random: &mut Stream,
) {
    let (normal, wo, uniforms) = (direction(random), direction(random), Uniforms::from_stream(random));
    let surface = Surface { geometric_normal: normal, normal, uv: Vec2::ZERO, dp_du: Vec3A::X, dp_dv: Vec3A::Y };
    let (active, mut general) = (Mask::first(simd, 1), Vec::new());
    let directions = [Vectors::splat(simd, normal), Vectors::splat(simd, wo)];
    let sorted = palette.sort(Uints::splat(simd, index), directions, active, |_| surface, &mut general);
    let expected = material.bsdf(&surface, wo);
    assert_eq!((sorted.family[0], sorted.lit.any()), (*family as u32, expected.is_some()), "{material:?}");
    let Some(expected) = expected else { return };
    let bsdfs = Bsdfs::new(palette, *family, &sorted.points, active, &general);
    assert_eq!(
        (bsdfs.delta_probability[0], bsdfs.transmits.has(0)),
        (expected.delta_probability(), expected.transmits())
    );

    let square = [Floats::splat(simd, uniforms.square[0]), Floats::splat(simd, uniforms.square[1])];
    if let Some(delta) = expected.sample_delta(uniforms.square[0]) {
        let (wi, weight) = bsdfs.sample_delta(square[0], active);
        assert_close(wi.get(0), delta.wi, material);
        assert_close(weight.get(0), delta.weight, material);
    }
    // A glossy batch chooses its lobe by the first coordinate, where a `Bsdf` has a number of its own for that.
    let mut same = uniforms;
    if *family == Family::Glossy {
        same.choice = uniforms.square[0];
        expected.sample_direction(&mut same);
        same = Uniforms { choice: uniforms.square[0], square: [same.choice, uniforms.square[1]] };
    }
    let drawn = expected.sample_direction(&mut same).unwrap_or_default();
    assert_close(bsdfs.sample(square, Floats::splat(simd, uniforms.choice), active).get(0), drawn, material);
    for wi in [direction(random), drawn] {
        let found = bsdfs.eval(Vectors::splat(simd, wi), active);
        let expected = if wi == Vec3A::ZERO { crate::bsdf::Evaluation::ZERO } else { expected.eval(wi) };
        assert_close(found.value.get(0), expected.value, material);
        assert_close(Vec3A::splat(found.pdf[0]), Vec3A::splat(expected.pdf), material);
    }
}

#[test]
fn every_family_draws_and_evaluates_as_its_material_does() {
    let (materials, random) = (materials(), &mut stream(0, &[]));
    let palette = Palette::new(materials.iter().map(|(_, material)| material.clone()).collect());
    for (index, material) in (0..).zip(&materials) {
        dispatch!(Level::new(), simd => for _ in 0..500 {
            compare(simd, &palette, index, material, random);
        });
    }
}

//! Values against Mitsuba's and against the papers. `compare::check` holds the statistical tests of every material.

use std::f32::consts::PI;
use std::sync::Arc;

use glam::{Vec2, Vec3A};

use super::*;
use crate::geometry::Surface;
use crate::mc::{Source, Uniforms, stream};

const FLAT: Surface =
    Surface { geometric_normal: Vec3A::Z, normal: Vec3A::Z, uv: Vec2::new(0.4, 0.7), dp_du: Vec3A::X, dp_dv: Vec3A::Y };
const ORANGE: Rgb = Rgb::new(0.9, 0.5, 0.1);

fn toward(degrees: f32, azimuth: f32) -> Vec3A {
    let ((sin, cos), around) = (degrees.to_radians().sin_cos(), Vec2::from_angle(azimuth.to_radians()));
    Vec3A::new(sin * around.x, sin * around.y, cos)
}

fn value(material: &Material, wo: Vec3A, wi: Vec3A) -> Rgb {
    material.bsdf(&FLAT, wo).map_or(Rgb::ZERO, |bsdf| bsdf.eval(wi).value)
}

/// The weight of the delta lobe toward `wi`.
fn delta_value(material: &Material, wo: Vec3A, wi: Vec3A) -> Rgb {
    let bsdf = material.bsdf(&FLAT, wo).unwrap();
    let deltas = (0..1 << 16).filter_map(|step| bsdf.sample_delta((step as f32 + 0.5) / 65536.0));
    let weights = deltas.filter(|delta| delta.wi.distance(wi) < 1e-3).map(|delta| delta.weight.as_dvec3());
    (weights.sum::<glam::DVec3>() / 65536.0).as_vec3a()
}

/// The mean weight of paths that leave a surface lit evenly from everywhere.
fn furnace(material: &Material, wo: Vec3A) -> Rgb {
    let Some(bsdf) = material.bsdf(&FLAT, wo) else { return Rgb::ZERO };
    let (mut random, chance) = (stream(0, &[]), bsdf.delta_probability());
    let weights = (0..20_000).filter_map(|_| {
        let mut uniforms = Uniforms::from_stream(&mut random);
        if uniforms.chance(chance.into()) {
            return bsdf.sample_delta(uniforms.choice).map(|delta| delta.weight * delta.eta.powi(2) / chance);
        }
        let wi = bsdf.sample_direction(&mut uniforms)?;
        let Evaluation { value, pdf } = bsdf.eval(wi);
        assert!(wi.is_normalized() && value.is_finite() && pdf.is_finite(), "{material:?} {wo} {wi}");
        (pdf > 0.0).then(|| value * bsdf.eta(wi).powi(2) / (pdf * (1.0 - chance)))
    });
    (weights.map(Rgb::as_dvec3).sum::<glam::DVec3>() / 20_000.0).as_vec3a()
}

fn conductor(roughness: Roughness, metal: &str) -> Material {
    Material::Conductor(Conductor { roughness, metal: Metal::named(metal), ..Conductor::default() })
}

fn dielectric(roughness: Roughness) -> Material {
    Material::Dielectric(Dielectric { roughness, ..Dielectric::default() })
}

fn plastic(distribution: Distribution, alpha: f32, nonlinear: bool) -> Material {
    let coat = Coat::new(Plastic::default().coat.eta(), distribution, alpha);
    Material::Plastic(Plastic { coat, diffuse: ORANGE.into(), nonlinear, ..Plastic::default() })
}

fn gltf(base_color: f32, metallic: f32, roughness: f32, transmission: f32) -> Material {
    let [base_color, metallic, roughness, transmission] =
        [base_color, metallic, roughness, transmission].map(Into::into);
    Material::MetallicRoughness(Arc::new(MetallicRoughness { base_color, metallic, roughness, transmission, ior: 1.5 }))
}

fn normal_mapped(convention: NormalConvention, material: Material) -> Material {
    Material::NormalMap { normals: Rgb::new(0.7, 0.35, 0.9).into(), convention, material: Arc::new(material) }
}

/// The materials of `mitsuba-values.txt`.
fn named(name: &str) -> Material {
    let stretched = |roughness| Roughness { alpha_v: Some(0.4.into()), ..roughness };
    let layered = Principled {
        base_color: ORANGE.into(),
        roughness: 0.4.into(),
        anisotropic: 0.6.into(),
        metallic: 0.3.into(),
        spec_trans: 0.4.into(),
        spec_tint: 0.5.into(),
        sheen: 0.7.into(),
        sheen_tint: 0.2.into(),
        flatness: 0.35.into(),
        clearcoat: 0.9.into(),
        clearcoat_gloss: 0.6.into(),
        eta: Principled::eta_for(0.7),
    };
    match name {
        "copper" => conductor(Roughness::SMOOTH, "Cu"),
        "ggx-gold" => conductor(stretched(Roughness::ggx(0.1)), "Au"),
        "beckmann" => conductor(stretched(Roughness::beckmann(0.2)), "none"),
        "glass" => dielectric(Roughness::SMOOTH),
        "ggx-glass" => dielectric(stretched(Roughness::ggx(0.2))),
        "beckmann-glass" => dielectric(Roughness::beckmann(0.3)),
        "pane" => Material::ThinDielectric { eta: 1.5, reflectance: 1.0.into(), transmittance: ORANGE.into() },
        "plastic" => plastic(Distribution::Ggx, 0.0, true),
        "ggx-plastic" => plastic(Distribution::Ggx, 0.3, true),
        "beckmann-plastic" => plastic(Distribution::Beckmann, 0.1, false),
        "principled" => Material::Principled(Arc::default()),
        "layered" => Material::Principled(Arc::new(layered)),
        "blend" => {
            let [first, second] = ["ggx-gold", "plastic"].map(|name| Arc::new(named(name)));
            Material::Blend { weight: 0.3.into(), first, second }.two_sided()
        }
        "normalmap" => normal_mapped(NormalConvention::Mitsuba, named("ggx-gold")).two_sided(),
        "bumpmap" => {
            let texels = Texels::from_floats(2, 2, [0.05, 0.3, 0.4, 0.1].map(|height| [height; 3]).to_vec()).unwrap();
            let height = Bitmap::new(Arc::new(texels)).into();
            Material::Bump { height, material: Arc::new(named("ggx-plastic")) }.two_sided()
        }
        _ => panic!("no material {name}"),
    }
}

#[test]
fn values_match_mitsuba() {
    let mut wrong = Vec::new();
    for line in include_str!("mitsuba-values.txt").lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<&str> = line.split_whitespace().collect();
        let numbers: Vec<f32> = words[2..].iter().map(|word| word.parse().unwrap()).collect();
        let (wo, wi) = (toward(numbers[0], numbers[1]), toward(numbers[2], numbers[3]));
        let found = if words[1] == "delta" { delta_value } else { value }(&named(words[0]), wo, wi);
        let expected = Rgb::from_slice(&numbers[4..]);
        if !(found - expected).abs().cmple(0.002 * expected + 2e-5).all() {
            wrong.push(format!("{line}: {found}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn lossless_materials_vanish_in_a_furnace() {
    let white = Phong { diffuse: 1.0.into(), specular: 0.0.into(), ..Phong::default() };
    let lossless = [
        Material::diffuse(1.0),
        Material::RoughDiffuse { reflectance: 1.0.into(), alpha: 0.0.into(), fast: false },
        Material::Phong(white),
        conductor(Roughness::SMOOTH, "none"),
        conductor(Roughness::ggx(1e-4), "none"),
        conductor(Roughness::beckmann(1e-4), "none"),
        dielectric(Roughness::SMOOTH),
        dielectric(Roughness::ggx(1e-4)),
        Material::Dielectric(Dielectric { roughness: Roughness::ggx(0.5), eta: 1.0, ..Dielectric::default() }),
        Material::ThinDielectric { eta: 1.5, reflectance: 1.0.into(), transmittance: 1.0.into() },
        Material::Plastic(Plastic { diffuse: 1.0.into(), ..Plastic::default() }),
        gltf(1.0, 1.0, 0.0, 0.0),
        gltf(1.0, 0.0, 0.0, 1.0),
        gltf(1.0, 0.0, 0.0, 0.0),
        gltf(1.0, 0.0, 0.6, 0.0),
    ];
    for (material, degrees) in lossless.iter().flat_map(|material| [0.0, 50.0, 85.0].map(|angle| (material, angle))) {
        let albedo = furnace(material, toward(degrees, 20.0));
        assert!(albedo.abs_diff_eq(Rgb::ONE, 0.01), "{material:?} from {degrees}: {albedo}");
    }
}

#[test]
fn black_lobes_give_zero() {
    let black = || Texture::from(0.0);
    for alpha in [0.0, 0.2] {
        let (roughness, coat) = (Roughness::ggx(alpha), Coat::new(1.5, Distribution::Ggx, alpha));
        let materials = [
            Material::Conductor(Conductor { roughness: roughness.clone(), metal: None, reflectance: black() }),
            Material::Dielectric(Dielectric { roughness, eta: 1.5, reflectance: black(), transmittance: black() }),
            Material::Plastic(Plastic { coat, diffuse: black(), specular: black(), nonlinear: true }),
            Material::Phong(Phong { diffuse: black(), specular: black(), exponent: Phong::exponent_for(alpha).into() }),
        ];
        for material in materials.map(Arc::new) {
            let blend = Material::Blend { weight: 0.5.into(), first: material.clone(), second: material.clone() };
            assert_eq!([&*material, &blend].map(|material| furnace(material, toward(40.0, 0.0))), [Rgb::ZERO; 2]);
        }
    }
}

#[test]
fn extreme_roughness_and_angles_stay_finite() {
    let materials = ["beckmann", "ggx-gold", "ggx-glass", "beckmann-glass", "ggx-plastic", "layered", "bumpmap"];
    let materials =
        materials.map(named).into_iter().chain([gltf(0.5, 0.5, 0.5, 0.5), Material::Phong(Phong::default())]);
    for material in materials.flat_map(|material| [0.0, 1e-4, 1.0, 1e9].map(|alpha| material.with_roughness(alpha))) {
        for wo in [Vec3A::Z, Vec3A::NEG_Z, Vec3A::X, Vec3A::new(1.0, 0.0, 2e-9), Vec3A::new(0.0, 1.0, -1e-6)] {
            assert!(furnace(&material, wo).is_finite(), "{material:?} {wo}");
            for wi in [-wo, wo, wo.with_z(-wo.z), Vec3A::Y, Vec3A::new(-1.0, 0.0, 1e-30)] {
                assert!(value(&material, wo, wi).is_finite(), "{material:?} {wo} {wi}");
            }
        }
    }
}

#[test]
fn narrow_lobes_keep_their_shape() {
    // Head on, the half vector at slope alpha has D = 1 / (4 π alpha²) under GGX and 1 / (e π alpha²) under Beckmann.
    for alpha in [1e-3_f32, 1e-4] {
        let wi = toward((2.0 * alpha).to_degrees(), 30.0);
        for (roughness, fall) in [(Roughness::ggx(alpha), 4.0), (Roughness::beckmann(alpha), 1_f32.exp())] {
            let found = value(&conductor(roughness, "none"), Vec3A::Z, wi).x * 4.0 * fall * PI * alpha * alpha;
            assert!((found - 1.0).abs() < 1e-4, "{alpha}: {found}");
        }
    }
}

#[test]
fn phong_and_oren_nayar_match_their_papers() {
    let (wo, wi) = (toward(60.0, 0.0), toward(40.0, 180.0));
    let lobe = 0.2 * 32.0 / (2.0 * PI) * 20_f32.to_radians().cos().powi(30);
    assert!((value(&Material::Phong(Phong::default()), wo, wi).x - (0.5 / PI + lobe) * wi.z).abs() < 1e-5);

    // σ² = 0.125, α = 60°, β = 40°, worked in double precision from equations 27, 29 and 30.
    for (fast, azimuth, expected) in [(true, 30.0, 0.20039), (false, 30.0, 0.21137), (false, 150.0, 0.15484)] {
        let rough = Material::RoughDiffuse { reflectance: 0.8.into(), alpha: 0.5.into(), fast };
        assert!((value(&rough, wo, toward(40.0, azimuth)).x - expected).abs() < 2e-5, "{fast} {azimuth}");
    }
}

#[test]
fn a_gltf_normal_map_follows_mirrored_coordinates_and_reverses_behind() {
    let mapped = normal_mapped(NormalConvention::Gltf { scale: 1.0, flip_green: false }, Material::default());
    let material = mapped.two_sided();
    let normal = |surface: Surface, wo| material.bsdf(&surface, wo).unwrap().normal();
    let expected = Vec3A::new(0.4, -0.3, 0.8).normalize();
    assert!(normal(FLAT, Vec3A::Z).abs_diff_eq(expected, 1e-6));
    assert!(normal(FLAT, Vec3A::NEG_Z).abs_diff_eq(-expected, 1e-6));
    assert!(normal(Surface { dp_du: Vec3A::NEG_X, ..FLAT }, Vec3A::Z).abs_diff_eq(expected.with_x(-expected.x), 1e-6));
}

#[test]
fn a_mirror_under_a_gltf_normal_map_is_never_black() {
    let mirror = normal_mapped(NormalConvention::Gltf { scale: 4.0, flip_green: false }, gltf(1.0, 1.0, 0.0, 0.0));
    for wo in (0..90).step_by(11).flat_map(|degrees| [0.0, 140.0, 320.0].map(|azimuth| toward(degrees as f32, azimuth)))
    {
        let delta = mirror.bsdf(&FLAT, wo).and_then(|bsdf| bsdf.sample_delta(0.5)).unwrap();
        assert!(delta.wi.z > 0.0 && delta.weight.abs_diff_eq(Rgb::ONE, 1e-5), "{wo}: {delta:?}");
    }
}

#[test]
fn holes_in_one_part_of_a_blend_take_only_that_part_away() {
    let holed = Material::Mask { opacity: 0.25.into(), cutoff: None, material: Arc::new(Material::diffuse(0.8)) };
    let blend =
        Material::Blend { weight: 0.4.into(), first: Arc::new(holed), second: Arc::new(Material::diffuse(0.1)) };
    let seen = blend.opacity(FLAT.uv) * value(&blend, Vec3A::Z, Vec3A::Z).x * PI;
    assert!((seen - (0.6 * 0.25 * 0.8 + 0.4 * 0.1)).abs() < 1e-6);
}

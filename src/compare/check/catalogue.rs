//! Every built-in material and strategy, white where that is hardest on energy, and with their hard cases.

use std::sync::Arc;

use glam::Vec3A;

use super::Subject;
use crate::bsdf::{
    Bitmap, Coat, Conductor, CosineHemisphere, Dielectric, Distribution, Material, Metal, MetallicRoughness,
    NormalConvention, Phong, Plastic, Principled, Rgb, Roughness, Texels, Texture, UniformHemisphere,
};
use crate::geometry::Frame;

const ORANGE: Rgb = Rgb::new(0.9, 0.5, 0.1);

fn conductor(roughness: Roughness) -> Material {
    Material::Conductor(Conductor { roughness, ..Conductor::default() })
}

fn dielectric(roughness: Roughness) -> Material {
    Material::Dielectric(Dielectric { roughness, ..Dielectric::default() })
}

fn plastic(distribution: Distribution, alpha: impl Into<Texture>, nonlinear: bool) -> Material {
    let (coat, diffuse) = (Coat::new(1.49, distribution, alpha), Rgb::new(1.0, 0.5, 0.1).into());
    Material::Plastic(Plastic { coat, diffuse, nonlinear, ..Plastic::default() })
}

fn phong(exponent: f32) -> Material {
    Material::Phong(Phong { diffuse: 0.3.into(), specular: 0.7.into(), exponent: exponent.into() })
}

fn principled(change: impl FnOnce(&mut Principled)) -> Material {
    let mut material = Principled { base_color: ORANGE.into(), ..Principled::default() };
    change(&mut material);
    Material::Principled(Arc::new(material))
}

fn gltf(metallic: f32, roughness: f32, transmission: f32) -> Material {
    let [metallic, roughness, transmission] = [metallic, roughness, transmission].map(Texture::from);
    let base_color = Rgb::new(1.0, 0.5, 0.1).into();
    Material::MetallicRoughness(Arc::new(MetallicRoughness { base_color, metallic, roughness, transmission, ior: 1.5 }))
}

fn blend(first: Material, second: Material) -> Material {
    Material::Blend { weight: 0.3.into(), first: Arc::new(first), second: Arc::new(second) }
}

fn stretched(roughness: Roughness) -> Roughness {
    Roughness { alpha_v: Some(0.4.into()), ..roughness }
}

/// Values from 0.05 to 0.4 that change all over the surface.
fn mottled() -> Texture {
    let texels = Texels::from_floats(2, 2, [0.05, 0.3, 0.4, 0.1].map(|value| [value; 3]).to_vec());
    texels.map_or(0.2.into(), |texels| Bitmap::new(Arc::new(texels)).into())
}

fn principled_materials() -> [(&'static str, Material); 4] {
    let layered = |m: &mut Principled| {
        (m.metallic, m.anisotropic, m.spec_tint, m.flatness) = (0.4.into(), 0.7.into(), 0.5.into(), 0.3.into());
        (m.sheen, m.sheen_tint, m.clearcoat, m.clearcoat_gloss) = (0.8.into(), 0.5.into(), 1.0.into(), 0.8.into());
    };
    [
        ("principled", principled(|_| ())),
        ("principled, every layer", principled(layered)),
        ("principled, glass", principled(|m| (m.spec_trans, m.metallic) = (0.8.into(), 0.1.into()))),
        ("principled, smooth", principled(|m| (m.spec_trans, m.roughness) = (0.5.into(), 0.0.into()))),
    ]
}

fn wrappers() -> [(&'static str, Material); 7] {
    let coated = || Arc::new(plastic(Distribution::Ggx, 0.2, false));
    let tilted = |convention| {
        Material::NormalMap { normals: Rgb::new(0.65, 0.4, 0.95).into(), convention, material: coated() }.two_sided()
    };
    let back = Some(Arc::new(conductor(Roughness::ggx(0.3))));
    let holed = Material::Mask { opacity: mottled(), cutoff: None, material: coated() };
    [
        ("twosided", Material::TwoSided { front: Arc::new(Material::diffuse(ORANGE)), back }),
        ("mask, in a blend", blend(holed, Material::diffuse(1.0))),
        ("blend, glass and metal", blend(dielectric(Roughness::ggx(0.3)), conductor(Roughness::beckmann(0.1)))),
        ("blend, mirror and plastic", blend(conductor(Roughness::SMOOTH), plastic(Distribution::Ggx, 0.0, false))),
        ("bumpmap", Material::Bump { height: mottled(), material: coated() }),
        ("normalmap", tilted(NormalConvention::Mitsuba)),
        ("normalmap, glTF", tilted(NormalConvention::Gltf { scale: 0.8, flip_green: true })),
    ]
}

pub(super) fn built_in() -> impl Iterator<Item = Subject> {
    let rough_diffuse = |fast| Material::RoughDiffuse { reflectance: 1.0.into(), alpha: 0.35.into(), fast };
    let gold = Conductor { roughness: Roughness::ggx(mottled()), metal: Metal::named("Au"), ..Default::default() };
    let pane = Material::ThinDielectric { eta: 1.5, reflectance: 1.0.into(), transmittance: 1.0.into() };
    let materials = [
        ("diffuse", Material::diffuse(1.0)),
        ("roughdiffuse", rough_diffuse(false)),
        ("roughdiffuse, fast", rough_diffuse(true)),
        ("conductor", conductor(Roughness::SMOOTH)),
        ("roughconductor, GGX 0.001", conductor(Roughness::ggx(0.001))),
        ("roughconductor, GGX 0.8", conductor(Roughness::ggx(0.8))),
        ("roughconductor, GGX 0.05 x 0.4", conductor(stretched(Roughness::ggx(0.05)))),
        ("roughconductor, Beckmann 0.001", conductor(Roughness::beckmann(0.001))),
        ("roughconductor, Beckmann 0.8", conductor(Roughness::beckmann(0.8))),
        ("roughconductor, Beckmann 0.05 x 0.4", conductor(stretched(Roughness::beckmann(0.05)))),
        ("roughconductor, textured gold", Material::Conductor(gold)),
        ("dielectric", dielectric(Roughness::SMOOTH)),
        ("thindielectric", pane),
        ("roughdielectric, GGX 0.002", dielectric(Roughness::ggx(0.002))),
        ("roughdielectric, GGX 0.1 x 0.4", dielectric(stretched(Roughness::ggx(0.1)))),
        ("roughdielectric, Beckmann 0.3", dielectric(Roughness::beckmann(0.3))),
        ("plastic", plastic(Distribution::Ggx, 0.0, false)),
        ("roughplastic, Beckmann 0.1", plastic(Distribution::Beckmann, 0.1, false)),
        ("roughplastic, textured, nonlinear", plastic(Distribution::Ggx, mottled(), true)),
        ("phong, n = 5", phong(5.0)),
        ("phong, n = 1000000", phong(1e6)),
        ("phong, mirror", phong(Phong::exponent_for(0.0))),
        ("glTF, metal", gltf(1.0, 0.4, 0.0)),
        ("glTF, dielectric", gltf(0.0, 0.3, 0.0)),
        ("glTF, transmission", gltf(0.2, 0.5, 0.7)),
        ("glTF, smooth", gltf(0.0, 0.0, 0.5)),
    ];
    let materials = materials.into_iter().chain(principled_materials()).chain(wrappers());

    let frame = Frame::around(Vec3A::Z);
    let sides = [("hemisphere", false, Material::diffuse(1.0)), ("sphere", true, dielectric(Roughness::ggx(0.5)))];
    let strategies = sides.into_iter().flat_map(move |(side, sphere, material)| {
        [
            Subject::sampler(format!("uniform {side}"), move |_| UniformHemisphere { frame, sphere }, material.clone()),
            Subject::sampler(format!("cosine {side}"), move |_| CosineHemisphere { frame, sphere }, material),
        ]
    });
    strategies.chain(materials.map(|(name, material)| Subject::material(name, material)))
}

//! Every built-in material and strategy, white where that is hardest on energy, and with their hard cases.

use std::sync::Arc;

use glam::Vec3A;

use super::Subject;
use crate::bsdf::{
    Coat, Conductor, CosineHemisphere, Dielectric, Directions, Distribution, Material, NormalConvention, Plastic,
    Replaces, Rgb, Roughness, Texture, UniformHemisphere,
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

fn blend(first: Material, second: Material) -> Material {
    Material::Blend { weight: 0.3.into(), first: Arc::new(first), second: Arc::new(second) }
}

fn wrappers() -> [(&'static str, Material); 7] {
    let coated = || Arc::new(plastic(Distribution::Ggx, 0.2, false));
    let tilted = |convention| {
        Material::NormalMap { normals: Rgb::new(0.65, 0.4, 0.95).into(), convention, material: coated() }.two_sided()
    };
    let back = Some(Arc::new(conductor(Roughness::ggx(0.3))));
    let holed = Material::Mask { opacity: Texture::mottled(), cutoff: None, material: coated() };
    [
        ("twosided", Material::TwoSided { front: Arc::new(Material::diffuse(ORANGE)), back }),
        ("mask, in a blend", blend(holed, Material::diffuse(1.0))),
        ("blend, glass and metal", blend(dielectric(Roughness::ggx(0.3)), conductor(Roughness::beckmann(0.1)))),
        ("blend, mirror and plastic", blend(conductor(Roughness::SMOOTH), plastic(Distribution::Ggx, 0.0, false))),
        ("bumpmap", Material::Bump { height: Texture::mottled(), material: coated() }),
        ("normalmap", tilted(NormalConvention::Mitsuba)),
        ("normalmap, glTF", tilted(NormalConvention::Gltf { scale: 0.8, flip_green: true })),
    ]
}

/// From narrow to broad, then layered. Materials whose draws these directions leave alone are left out.
pub(super) fn for_samplers(directions: &Directions) -> impl Iterator<Item = (&'static str, Material)> {
    let layered = Material::specimens().filter(|(name, _)| ["principled, every layer", "phong, n = 5"].contains(name));
    let materials = [
        ("metal, GGX 0.3", conductor(Roughness::ggx(0.3))),
        ("metal, GGX 0.01", conductor(Roughness::ggx(0.01))),
        ("metal, GGX 1", conductor(Roughness::ggx(1.0))),
        ("metal, GGX 0.1 x 0.4", conductor(Roughness::ggx(0.1).stretched(0.4))),
        ("metal, Beckmann 0.2", conductor(Roughness::beckmann(0.2))),
        ("plastic, textured", plastic(Distribution::Ggx, Texture::mottled(), false)),
    ];
    let others = [("diffuse", Material::diffuse(1.0)), ("glass, GGX 0.3", dielectric(Roughness::ggx(0.3)))];
    let others = others.into_iter().filter(|_| directions.replaces() != Some(Replaces::Glossy));
    materials.into_iter().chain(layered).chain(others)
}

pub(super) fn built_in() -> impl Iterator<Item = Subject> {
    let rough_diffuse = |fast| Material::RoughDiffuse { reflectance: 1.0.into(), alpha: 0.35.into(), fast };
    let pane = Material::ThinDielectric { eta: 1.5, reflectance: 1.0.into(), transmittance: 1.0.into() };
    let materials = [
        ("diffuse", Material::diffuse(1.0)),
        ("roughdiffuse", rough_diffuse(false)),
        ("roughdiffuse, fast", rough_diffuse(true)),
        ("thindielectric", pane),
    ];
    let materials = materials.into_iter().chain(Material::specimens()).chain(wrappers());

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

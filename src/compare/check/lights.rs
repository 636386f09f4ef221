//! Light sampling as a proposal over directions, tested against the density that scattered rays are weighted by.

use std::sync::Arc;

use glam::{Affine2, Affine3A, Mat3A, Quat, Vec3, Vec3A};

use super::view::{Measured, VIEWS, Viewed, evenly_spread, toward};
use crate::bsdf::{Checker, CosineHemisphere, Material, Rgb};
use crate::geometry::{Frame, Mesh, Primitives, Rays, Shape};
use crate::io::Image;
use crate::light::{Coverage, LightChoice, LightSampler, Receivers};
use crate::mc::{Directions, Proposal, Sample, Uniforms, chi_square};
use crate::scene::{Description, Emission, Light, Object, Scene};
use crate::simd::{Floats, Level, Mask, Simd, Vectors, dispatch};

/// The surface's glossy share and its roughness, for a choice of lights that heeds them.
const GLOSS: [f32; 2] = [0.7, 0.2];

/// A scene's lights from a small surface at the origin. No light may hide another: a direction has to name one point.
pub(super) struct LightsView<'a> {
    scene: &'a Scene,
    lights: LightSampler<'a>,
    normal: Vec3A,
    level: Level,
    degrees: f32,
}

impl<'a> LightsView<'a> {
    /// The surface is tilted by `VIEWS[index]`.
    pub fn new(scene: &'a Scene, choice: LightChoice, index: usize) -> Self {
        let (degrees, lights) = (VIEWS[index], scene.lights.sampler(Coverage::All, choice));
        Self { scene, lights, normal: toward(degrees), level: Level::new(), degrees }
    }

    #[inline(always)]
    fn receivers<S: Simd>(&self, simd: S) -> Receivers<S> {
        let (normal, wo) = (Vectors::splat(simd, self.normal), Vectors::splat(simd, toward(self.degrees / 2.0)));
        let gloss = [Floats::splat(simd, GLOSS[0]), Floats::splat(simd, GLOSS[0] * GLOSS[1].powi(2))];
        self.lights.receivers(Vectors::zero(simd), [normal, wo], gloss)
    }

    /// The radiance that a ray finds, and the density with which light sampling finds the same.
    fn trace(&self, wi: Vec3A) -> (Rgb, f32) {
        dispatch!(self.level, simd => {
            let rays = Rays::new(Vectors::zero(simd), Vectors::splat(simd, wi), Primitives::none(simd));
            let (radiance, pdf) = self.scene.light_along(&self.lights, &self.receivers(simd), &rays, Mask::first(simd, 1));
            (radiance.get(0), pdf[0])
        })
    }
}

impl Viewed for LightsView<'_> {
    fn measure(&self, samples: usize, _tests: usize, seed: u64) -> Measured {
        let cosine = CosineHemisphere { frame: Frame::around(self.normal), sphere: false };
        let directions = evenly_spread(seed).take(samples / 8).filter_map(|mut uniforms| cosine.sample(&mut uniforms));
        let (mut total, mut missed) = (0.0, 0.0);
        for (radiance, pdf) in directions.map(|sample| self.trace(sample.x)) {
            total += f64::from(radiance.element_sum());
            missed += if pdf > 0.0 { 0.0 } else { f64::from(radiance.element_sum()) };
        }
        let fit = Some(chi_square(self, &Directions, samples / 2, seed));
        let missed = if total > 0.0 { missed / total } else { 0.0 };
        Measured { degrees: self.degrees, fit, asymmetry: None, albedo: None, missed }
    }

    fn integrand(&self, wi: Vec3A) -> f32 {
        self.trace(wi).0.element_sum() * wi.dot(self.normal).max(0.0)
    }

    fn polar_range(&self) -> [f64; 2] {
        [0.0, 1.0]
    }
}

impl Proposal for LightsView<'_> {
    type Point = Vec3A;
    type Density = f32;
    type Source = Uniforms;

    fn sample(&self, source: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
        dispatch!(self.level, simd => {
            let square = [Floats::splat(simd, source.square[0]), Floats::splat(simd, source.square[1])];
            let drawn = self.lights.sample(&self.receivers(simd), &square, Mask::first(simd, 1));
            (drawn.pdf[0] > 0.0 && !drawn.discrete.has(0)).then_some(Sample { x: drawn.wi.get(0), pdf: drawn.pdf[0] })
        })
    }

    fn pdf(&self, wi: &Vec3A) -> f32 {
        self.trace(*wi).1
    }
}

fn lamp(shape: Shape, scale: Vec3, position: Vec3, radiance: f32) -> Object {
    let facing = Quat::from_rotation_arc(Vec3::new(0.3, 0.2, 1.0).normalize(), -position.normalize());
    let emission = Some(Emission { radiance: radiance.into(), two_sided: false });
    Object { emission, ..Object::new(shape, Affine3A::from_scale_rotation_translation(scale, facing, position), 0) }
}

/// A dim sky with a bright spot and a black patch.
fn sunny_map() -> Light {
    let brightness = |texel: usize| match texel {
        75 => 200.0,
        _ if texel % 32 > 24 => 0.0,
        _ => 0.2 + (texel % 7) as f32 * 0.1,
    };
    let map = Image { width: 32, height: 16, pixels: (0..32 * 16).map(|texel| [brightness(texel); 3]).collect() };
    Light::Environment { map: Arc::new(map), scale: Rgb::ONE, to_world: Mat3A::from_rotation_x(1.0) }
}

/// One subject for each way in which lights are sampled.
pub(super) fn built_in(choice: LightChoice) -> impl Iterator<Item = (String, Scene)> {
    let positions = vec![Vec3::new(-1.0, -1.0, 0.0), Vec3::new(1.0, -0.5, 0.0), Vec3::Y];
    let triangle = Shape::Mesh(Arc::new(Mesh { positions, triangles: vec![[0, 1, 2]], ..Mesh::default() }));
    let near = |shape: &Shape, scale: Vec3| vec![lamp(shape.clone(), scale, Vec3::new(0.5, 0.4, 2.2), 1.0)];
    let chequered = |shape: &Shape, scale: Vec3| {
        let radiance = Checker { even: 1.0.into(), odd: 0.1.into(), to_uv: Affine2::IDENTITY }.into();
        vec![Object { emission: Some(Emission { radiance, two_sided: false }), ..near(shape, scale).remove(0) }]
    };
    let shapes = [Shape::Rectangle, Shape::Sphere, triangle.clone(), Shape::Disk];
    let scattered = (0..40_u8).map(|index| {
        let (step, z) = (f32::from(index), 0.95 - f32::from(index) / 21.0);
        let direction = Quat::from_rotation_z(2.4 * step) * Vec3::new((1.0 - z * z).sqrt(), 0.0, z);
        let distance = 2.0 + step % 3.0;
        lamp(shapes[usize::from(index % 4)].clone(), Vec3::splat(0.25), direction * distance, 1.0 + step % 5.0)
    });
    let scenes = [
        ("rectangle", near(&Shape::Rectangle, Vec3::new(2.0, 1.0, 1.0)), None),
        ("triangle", near(&triangle, Vec3::splat(2.0)), None),
        ("disk", near(&Shape::Disk, Vec3::ONE), None),
        ("sphere", near(&Shape::Sphere, Vec3::ONE), None),
        ("textured triangle", chequered(&triangle, Vec3::splat(2.0)), None),
        ("textured disk", chequered(&Shape::Disk, Vec3::ONE), None),
        ("cube", near(&Shape::Cube, Vec3::splat(0.4)), None),
        ("tree of 40", scattered.collect(), None),
        ("sky", Vec::new(), Some(Light::Sky { radiance: Rgb::ONE })),
        ("environment map", Vec::new(), Some(sunny_map())),
    ];
    scenes.into_iter().map(move |(name, objects, light)| {
        let mut description = Description { objects, lights: light.into_iter().collect(), ..Description::default() };
        description.add_material("black", Material::diffuse(0.0));
        let scene = Scene::new(&description).expect("these scenes are valid");
        // The light tables have to be built before the parallel tests ask for them.
        scene.lights.sampler(Coverage::All, choice);
        (format!("light, {name}"), scene)
    })
}

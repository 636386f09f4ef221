//! One pixel under the microscope: its integrand, the pdf that samples it, and the draws that were made.

use glam::Vec3A;

use super::integrator::{Segments, Tracer, Wave};
use super::{Renderer, Sampler, Settings, Strategy};
use crate::bsdf::{Bsdf, Rgb};
use crate::geometry::{Frame, Query, Ray, Rays};
use crate::render::technique::Technique;
use crate::scene::Contact;
use crate::simd::{Groups, LANES, Mask, Simd, Vectors, dispatch};

/// How many mirrors and panes are followed in search of a rough surface.
const MOST_DELTA_BOUNCES: u32 = 16;

/// A direction that a path drew at its first rough surface.
#[derive(Clone, Copy, Debug)]
pub struct ProbedDraw {
    /// In [`Probe::frame`]; zero if the draw failed.
    pub wi: Vec3A,
    /// Its density; 0 for a delta lobe or light, and for a draw that failed.
    pub pdf: f32,
    /// f / pdf: BRDF × cosine × incoming light over the density, with its MIS weight.
    pub value: Rgb,
    /// Whether it was aimed at a light.
    pub is_light: bool,
    /// The path that drew it.
    pub sample: usize,
}

/// The first rough surface that the middle of a pixel shows, through any mirrors and glass.
pub struct Probe<'a> {
    renderer: &'a Renderer,
    pixel: usize,
    /// The last ray of the way there, and its number.
    ray: Ray,
    depth: u32,
    /// The media that the ray starts in, and those in front of the surface and behind it.
    nesting: u32,
    sides: [u32; 2],
    at: Contact,
    bsdf: Bsdf<'a>,
}

impl Renderer {
    /// A pixel's first `count` paths, as the render draws them. They keep any share that it leaves to light paths.
    pub fn paths(&self, [x, y]: [u32; 2], count: usize) -> Vec<Rgb> {
        let pixel = y as usize * self.scene.size()[0] as usize + x as usize;
        let (tracer, mut wave) = (self.tracer(), Wave::default());
        tracer.launch(&mut wave, pixel, 0..count as u64, self.importance(pixel));
        tracer.trace_one_by_one(&mut wave);
        wave.sink.radiance
    }

    /// Looks into a pixel, unless it shows no rough surface.
    pub fn probe(&self, [x, y]: [u32; 2]) -> Option<Probe<'_>> {
        let scene = &self.scene;
        let [width, _] = Some(scene.size()).filter(|[width, height]| x < *width && y < *height)?;
        let (mut ray, mut nesting) = (scene.viewpoint.central_ray([x, y]), scene.nesting);
        for depth in 1..=MOST_DELTA_BOUNCES {
            let at = scene.first_hit(&ray, depth == 1)?;
            let bsdf = scene.materials()[at.material].material.bsdf(&at.surface, -ray.direction)?;
            let sides = scene.nestings_at_hit(&ray, depth == 1, nesting);
            if bsdf.delta_probability() < 1.0 {
                if scene.media.is_some() {
                    // No flight may end before the surface.
                    ray.near = ray.near.max(0.9999 * at.distance);
                }
                let pixel = y as usize * width as usize + x as usize;
                return Some(Probe { renderer: self, pixel, ray, depth, nesting, sides, at, bsdf });
            }
            // The median lobe is the likelier of two.
            ray = at.spawn(bsdf.sample_delta(0.5)?.wi);
            nesting = sides[side(&at, &ray)];
        }
        None
    }
}

/// 1 for a ray that leaves behind the surface.
fn side(at: &Contact, ray: &Ray) -> usize {
    usize::from(at.surface.geometric_normal.dot(ray.direction) < 0.0)
}

/// A wave whose samples start along `rays`, which are segment `depth` of their paths.
fn wave_along(rays: Vec<Ray>, nestings: Vec<u32>, depth: u32, key: u64) -> Wave {
    let mut wave = Wave::default();
    wave.add([0; 2], Sampler::Random, key, 0..rays.len() as u64, None);
    (wave.starts.rays, wave.starts.nestings) = (Some((rays, depth)), nestings);
    wave
}

impl Probe<'_> {
    /// The shading frame, in which all its directions are given.
    pub fn frame(&self) -> Frame {
        self.bsdf.frame()
    }

    /// The direction to the viewer.
    pub fn wo(&self) -> Vec3A {
        self.frame().to_local(-self.ray.direction)
    }

    /// An index into the scene's materials.
    pub fn material(&self) -> usize {
        self.at.material
    }

    /// Whether light from behind the surface counts too.
    pub fn transmits(&self) -> bool {
        self.bsdf.transmits()
    }

    fn rays(&self, directions: &[Vec3A]) -> Vec<Ray> {
        directions.iter().map(|&wi| self.at.spawn(self.frame().to_world(wi))).collect()
    }

    /// For each direction, the density with which the strategy scatters there, and that with which it samples the light
    /// that is seen there.
    pub fn pdfs(&self, directions: &[Vec3A]) -> Vec<[f32; 2]> {
        let (tracer, mut pdfs) = (self.renderer.tracer(), vec![[0.0; 2]; directions.len()]);
        dispatch!(tracer.level, simd => self.find_pdfs(simd, &tracer, &self.rays(directions), &mut pdfs));
        pdfs
    }

    /// Sends the probe's ray down every lane, and asks the vertices that the path loop makes of it.
    #[inline(always)]
    fn find_pdfs<S: Simd>(&self, simd: S, tracer: &Tracer, rays: &[Ray], pdfs: &mut [[f32; 2]]) {
        let mut wave = wave_along(vec![self.ray; LANES], vec![self.nesting; LANES], self.depth, 0);
        tracer.begin(&mut wave);
        let (paths, first) = wave.starts.batch(simd, 0, &tracer.scene.viewpoint);
        let all = Mask::splat(simd, true);
        let hits = tracer.scene.intersect(&first, all, self.depth == 1, &mut wave.sink.stacks);
        let mut at = crate::simd::blank(simd);
        let Some(class) = tracer.arrive(
            &Segments::given(paths, &first),
            &mut Query { rays: first, active: all, hits },
            (&mut at, &mut wave.sink),
        ) else {
            return;
        };
        // The lanes of a blend have drawn its parts, so the mean over all lanes is the blend's density.
        let Some(classes) = Groups::by(class, at.quota.is_open(), |_| ()) else { return };
        for active in classes.iter().map(|((), lanes)| Mask::from_bits(simd, lanes)) {
            tracer.shade(
                &at,
                active,
                #[inline(always)]
                |vertex| {
                    for (ray, pdfs) in rays.iter().zip(&mut *pdfs) {
                        let wi = Vectors::splat(simd, ray.direction);
                        pdfs[0] += active.select(vertex.eval(wi, active).pdf, 0.0).mean();
                    }
                    let lane = active.lanes().next().unwrap_or(0);
                    let from = vertex.receivers.of_lane(lane);
                    for (rays, pdfs) in rays.chunks(LANES).zip(pdfs.chunks_mut(LANES)) {
                        let (rays, given) = Rays::from_slice(simd, rays);
                        let (_, light) = tracer.scene.light_along(&tracer.lights, &from, &rays, given);
                        pdfs.iter_mut().enumerate().for_each(|(lane, pdfs)| pdfs[1] = light[lane]);
                    }
                },
            );
        }
    }

    /// For each direction, a one-path estimate of BRDF × cosine × incoming light. Other `round`s are independent.
    pub fn integrand(&self, directions: &[Vec3A], round: u64) -> Vec<Rgb> {
        let (scene, settings) = (&self.renderer.scene, Settings { strategy: Strategy::Mis, ..Settings::default() });
        let rays = self.rays(directions);
        let nestings = rays.iter().map(|ray| self.sides[side(&self.at, ray)]).collect();
        let mut wave = wave_along(rays, nestings, self.depth + 1, round);
        if scene.description().max_depth.is_none_or(|most| self.depth < most) {
            Tracer::new(scene, &settings, None).trace(&mut wave);
        }
        directions
            .iter()
            .zip(wave.sink.radiance)
            .map(|(&wi, light)| self.bsdf.eval(self.frame().to_world(wi)).value * light)
            .collect()
    }

    /// The share of the pixel whose first surface is of another material or faces another way, and is not what the probe
    /// describes.
    pub fn elsewhere(&self) -> f32 {
        const RAYS: usize = 256;
        let (scene, tracer, mut wave) = (&self.renderer.scene, self.renderer.tracer(), Wave::default());
        tracer.launch(&mut wave, self.pixel, 0..RAYS as u64, None);
        tracer.begin(&mut wave);
        let seen = |ray: &Ray| scene.first_hit(ray, true).map(|at| (at.material, at.surface.geometric_normal));
        let width = scene.size()[0] as usize;
        let middle = seen(&scene.viewpoint.central_ray([(self.pixel % width) as u32, (self.pixel / width) as u32]));
        let is_alike = |sample: &usize| {
            let ray = dispatch!(tracer.level, simd => wave.starts.batch(simd, *sample, &scene.viewpoint).1.get(0));
            seen(&ray).zip(middle).is_some_and(|(seen, middle)| seen.0 == middle.0 && seen.1.dot(middle.1) > 0.8)
        };
        1.0 - (0..RAYS).filter(is_alike).count() as f32 / RAYS as f32
    }

    /// What `count` paths draw at the probe's point. The pixel's own paths may land on other surfaces, with other pdfs.
    pub fn draws(&self, count: usize) -> Vec<ProbedDraw> {
        let (tracer, mut wave) = (self.renderer.tracer(), Wave::recording());
        tracer.launch(&mut wave, self.pixel, 0..count as u64, None);
        wave.starts.rays = Some((vec![self.ray; count], self.depth));
        wave.starts.nestings = vec![self.nesting; count];
        tracer.trace(&mut wave);
        let log = wave.sink.log.unwrap_or_default().draws;
        let point = self.ray.origin + self.ray.direction * self.at.distance;
        let first = log.iter().filter(|draw| {
            draw.primary
                && draw.position.distance(point) <= 1e-3 * self.at.distance
                && (draw.pdf > 0.0 || draw.wi == Vec3A::ZERO || draw.technique == Technique::Light)
        });
        let mut draws: Vec<_> = first
            .map(|draw| ProbedDraw {
                wi: self.frame().to_local(draw.wi),
                pdf: draw.pdf,
                value: draw.value(),
                is_light: draw.technique == Technique::Light,
                sample: draw.sample as usize,
            })
            .collect();
        draws.sort_by_key(|draw| draw.sample);
        draws
    }
}

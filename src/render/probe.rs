//! One pixel under the microscope: its integrand, the pdf that samples it, and the draws that were made.

use glam::{Vec2, Vec3A};

use super::Renderer;
use super::learn::Stage;
use super::path::Tracer;
use super::sequence::Address;
use super::vertex::Vertex;
use super::wave::{Technique, WAVE_PATHS, Wave};
use super::{Sampler, Settings, Strategy};
use crate::bsdf::{Bsdf, Rgb};
use crate::geometry::{Frame, Interaction};
use crate::mc::{dispatch, hash};
use crate::scene::Look;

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
    at: Interaction,
    look: Look,
    wo: Vec3A,
    depth: u32,
    frame: Frame,
}

impl Renderer {
    /// A pixel's first `count` paths, as the render draws them.
    pub fn paths(&self, [x, y]: [u32; 2], count: usize) -> Vec<Rgb> {
        self.record_paths(y as usize * self.scene.size()[0] as usize + x as usize, count).out.radiance
    }

    fn record_paths(&self, pixel: usize, count: usize) -> Wave {
        let (tracer, mut wave) = (self.tracer(), Wave::recording());
        tracer.launch(&mut wave, pixel, 0..count as u64, self.importance(pixel));
        tracer.trace(&mut wave, 1);
        wave
    }

    /// Looks into a pixel, unless it shows no rough surface.
    pub fn probe(&self, [x, y]: [u32; 2]) -> Option<Probe<'_>> {
        let (scene, mut hits) = (&self.scene, Vec::new());
        let [width, _] = Some(scene.size()).filter(|[width, height]| x < *width && y < *height)?;
        let mut ray = scene.viewpoint.central_ray(Vec2::new(x as f32, y as f32));
        for depth in 1..=MOST_DELTA_BOUNCES {
            scene.intersect(&[ray], depth == 1, &mut hits);
            let (at, look) = scene.interaction(&ray, hits.first().filter(|hit| !hit.is_miss())?);
            let bsdf = scene.material(look).bsdf(&at.surface, -ray.direction)?;
            if bsdf.delta_probability() < 1.0 {
                let pixel = y as usize * width as usize + x as usize;
                return Some(Probe {
                    renderer: self,
                    pixel,
                    at,
                    look: *look,
                    wo: -ray.direction,
                    depth,
                    frame: bsdf.frame(),
                });
            }
            // The median lobe is the likelier of two.
            ray = at.spawn(bsdf.sample_delta(0.5)?.wi);
        }
        None
    }
}

impl Probe<'_> {
    /// The shading frame, in which all its directions are given.
    pub fn frame(&self) -> Frame {
        self.frame
    }

    /// The direction to the viewer.
    pub fn wo(&self) -> Vec3A {
        self.frame.to_local(self.wo)
    }

    /// An index into the scene's materials.
    pub fn material(&self) -> usize {
        self.look.material as usize
    }

    fn bsdf(&self) -> Option<Bsdf<'_>> {
        self.renderer.scene.material(&self.look).bsdf(&self.at.surface, self.wo)
    }

    /// Whether light from behind the surface counts too.
    pub fn transmits(&self) -> bool {
        self.bsdf().is_some_and(|bsdf| bsdf.transmits())
    }

    /// For each direction, the density with which the strategy scatters there, and that with which it samples the light
    /// that is seen there.
    pub fn pdfs(&self, directions: &[Vec3A]) -> Vec<[f32; 2]> {
        let (tracer, scene, mut wave) = (self.renderer.tracer(), &self.renderer.scene, Wave::default());
        let Some(bsdf) = &self.bsdf() else { return Vec::new() };
        self.launch(&mut wave, directions, 0);
        scene.intersect(&wave.out.next.rays, false, &mut wave.hits);
        let rays = wave.out.next.rays.iter().zip(&wave.out.next.loads).zip(&wave.hits);
        let densities = rays.map(|((ray, path), hit)| {
            let vertex = Vertex::new(&tracer, path, &self.at, bsdf, self.wo, Stage::First);
            let seen = (!hit.is_miss()).then(|| scene.interaction(ray, hit));
            dispatch!(tracer.level, simd => [vertex.densities(simd, ray.direction).pdf, match seen {
                Some((at, look)) => look.first_light.map_or(0.0, |first| tracer.lights.pdf(simd, &vertex.receiver, first + at.face, at.position)),
                None => tracer.lights.background_pdf(simd, &vertex.receiver, ray.direction),
            }])
        });
        densities.collect()
    }

    /// For each direction, a one-path estimate of BRDF × cosine × incoming light. Other `round`s are independent.
    pub fn integrand(&self, directions: &[Vec3A], round: u64) -> Vec<Rgb> {
        let settings = Settings { strategy: Strategy::Mis, ..Settings::default() };
        let (tracer, mut wave) = (Tracer::new(&self.renderer.scene, &settings, None), Wave::default());
        let Some(bsdf) = &self.bsdf() else { return Vec::new() };
        for (chunk, directions) in (0..).zip(directions.chunks(WAVE_PATHS)) {
            self.launch(&mut wave, directions, hash(round, chunk));
            tracer.trace(&mut wave, self.depth + 1);
        }
        directions
            .iter()
            .zip(wave.out.radiance)
            .map(|(&wi, light)| bsdf.eval(self.frame.to_world(wi)).value * light)
            .collect()
    }

    fn launch(&self, wave: &mut Wave, directions: &[Vec3A], key: u64) {
        for (index, &wi) in (0..).zip(directions) {
            wave.launch(self.at.spawn(self.frame.to_world(wi)), Address::new(Sampler::Random, key, index), Rgb::ZERO);
        }
    }

    /// What the pixel's first `count` paths drew at their first rough surface.
    pub fn draws(&self, count: usize) -> Vec<ProbedDraw> {
        let trail = self.renderer.record_paths(self.pixel, count).out.trail.unwrap_or_default();
        let first = trail.iter().filter(|draw| {
            draw.primary && (draw.pdf > 0.0 || draw.wi == Vec3A::ZERO || draw.technique == Technique::Light)
        });
        let mut draws: Vec<_> = first
            .map(|draw| ProbedDraw {
                wi: self.frame.to_local(draw.wi),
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

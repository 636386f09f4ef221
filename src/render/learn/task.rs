//! One task of a training batch: it traces some visits, and sorts what their draws show.

use std::time::Instant;

use super::caustics::{Caustics, Probe};
use super::learned::Learned;
use super::statistics::Observation;
use super::survey::{Visit, Ways};
use super::tuning::{HALF_SHARED, SHARED_SKY, SKY_COST, TASK_VISITS, VISIT};
use crate::bsdf::Rgb;
use crate::mc::hash;
use crate::render::integrator::{Draw, NO_DRAW, Tracer, Wave};
use crate::scene::Scene;

/// Cells are updated in this many groups at once.
pub(super) const GROUPS: usize = 64;

/// One task's paths in a batch. It is kept for its memory.
#[derive(Default)]
pub(super) struct Task {
    pub visits: Vec<Visit>,
    pub probes: Vec<Probe>,
    pub groups: Vec<Vec<Observation>>,
    /// The paths a second at which they were traced.
    pub speed: f32,
}

impl Task {
    pub fn run(
        &mut self,
        tracer: &Tracer,
        (learned, caustics): (&Learned, Option<&Caustics>),
        wave: &mut Wave,
        visits: std::ops::Range<usize>,
        group: usize,
    ) {
        wave.clear();
        for visit in visits.clone() {
            let (tile, sweep) = learned.tiles.visit(visit);
            let (pixel, first) = (learned.tiles.pixel(tile, hash(visit as u64, 0)), (sweep * VISIT) as u64);
            tracer.launch(wave, pixel, first..first + VISIT as u64, learned.importance(pixel, false));
        }
        let start = Instant::now();
        tracer.trace(wave);
        self.speed = (visits.len() * VISIT) as f32 / start.elapsed().as_secs_f32();
        let mut reusable = [[Rgb::ZERO; VISIT]; TASK_VISITS];
        let mut costs = [Ways { alone: VISIT as f32, reused: VISIT as f32 }; TASK_VISITS];
        let draws = wave.sink.log.as_ref().map_or(&[][..], |log| &log.draws);
        self.groups.resize_with(GROUPS, Vec::new);
        self.groups.iter_mut().for_each(Vec::clear);
        let mut file = |seen: Observation| self.groups[(u32::from(seen.cell) / group as u32) as usize].push(seen);
        for draw in draws {
            match draws.get(draw.parent as usize) {
                None => {
                    let cost = &mut costs[draw.sample as usize / VISIT];
                    let more = draw.reuse_cost.filter(|_| draw.value() != Rgb::ZERO).map_or(0.0, f32::from);
                    (cost.alone, cost.reused) = (cost.alone + draw.cost, cost.reused + draw.cost + more);
                    if draw.to_sky && draw.value() != Rgb::ZERO {
                        cost.reused += SKY_COST;
                        reusable.as_flattened_mut()[draw.sample as usize] += draw.value() * (SHARED_SKY / draw.rate);
                    }
                }
                Some(first) if first.parent == NO_DRAW && first.reuse_cost.is_some() => {
                    reusable.as_flattened_mut()[first.sample as usize] += shareable(tracer.scene, first, draw);
                }
                Some(_) => {}
            }
            Observation::of(draw).into_iter().for_each(&mut file);
        }
        self.probes.clear();
        match caustics {
            Some(caustics) if learned.estimates.is_empty() => {
                self.probes.extend(draws.iter().filter_map(|draw| caustics.probe(tracer, draw)))
            }
            Some(caustics) => {
                caustics.observe(tracer, &learned.field, visits.start * VISIT..visits.end * VISIT).for_each(file)
            }
            None => {}
        }
        let found = wave.sink.radiance.as_chunks().0.iter().zip(&reusable).zip(costs);
        self.visits.clear();
        self.visits.extend(found.map(|((samples, reusable), cost)| Visit::new(samples, reusable, cost)));
    }
}

/// The part of the light that a path finds by its first two draws which other pixels would share. They do so as far as they
/// lie within both lobes.
fn shareable(scene: &Scene, first: &Draw, second: &Draw) -> Rgb {
    let density = first.unguided_pdf.max(second.weight.max_element() * second.pdf);
    let solid_angle = scene.viewpoint.pixel_width(first.position).powi(2)
        / first.position.distance_squared(second.position).max(f32::MIN_POSITIVE);
    first.weight * second.value() / (first.rate * second.rate * (1.0 + HALF_SHARED * density * solid_angle).min(1e9))
}

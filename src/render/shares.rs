//! Which technique finds each pixel's light, as in chapter 9 of Veach's thesis.

use rayon::prelude::*;

use super::Renderer;
use super::integrator::{Draw, WAVE_PATHS, Wave};
use crate::bsdf::{Rgb, luminance};
use crate::render::technique::Technique;

impl Renderer {
    /// For each pixel, row by row, the luminance that its first `paths` paths find by scattered rays and by light
    /// samples, MIS weights included. Lamps that the camera sees directly are in neither.
    pub fn shares(&self, paths: usize) -> Vec<[f32; 2]> {
        let (tracer, paths) = (self.tracer(), paths.max(1));
        let mut shares = vec![[0.0; 2]; self.scene.size().map(|side| side as usize).iter().product()];
        let together = WAVE_PATHS.div_ceil(paths);
        shares.par_chunks_mut(together).enumerate().for_each_init(Wave::recording, |wave, (chunk, shares)| {
            wave.clear();
            for pixel in (chunk * together..).take(shares.len()) {
                tracer.launch(wave, pixel, 0..paths as u64, self.importance(pixel));
            }
            tracer.trace(wave);
            for (sample, parts) in by_technique(wave.sink.log.as_ref().map_or(&[], |log| &log.draws)) {
                let sums = shares[sample / paths].iter_mut();
                sums.zip(parts).for_each(|(sum, part)| *sum += luminance(part) / paths as f32);
            }
        });
        shares
    }
}

/// The sample of each draw at a camera ray's hit, and the parts of its value that the two techniques found.
fn by_technique(draws: &[Draw]) -> Vec<(usize, [Rgb; 2])> {
    let (mut sampled, mut first) = (vec![Rgb::ZERO; draws.len()], Vec::new());
    for (index, draw) in draws.iter().enumerate().rev() {
        let incoming = if draw.technique == Technique::Light { draw.incoming } else { sampled[index] };
        let by_light_samples = draw.weight * incoming / draw.rate;
        match sampled.get_mut(draw.parent as usize) {
            Some(parent) => *parent += by_light_samples,
            None => first.push((draw.sample as usize, [draw.value() / draw.rate - by_light_samples, by_light_samples])),
        }
    }
    first
}

//! The reference that grows behind the window's two renders, so that their errors are those of a sheet.

use std::sync::atomic::AtomicBool;
use std::time::Duration;

use crate::compare::accuracy::Errors;
use crate::compare::reference::SEED;
use crate::render::{Budget, Picture, Renderer, Settings, Strategy};
use crate::scene::Scene;

/// It learns as much as it would for a render of so many samples.
const NOMINAL_SAMPLES: u64 = 256;
/// With fewer samples a pixel it is too noisy to divide by.
const FEWEST_SAMPLES: f64 = 16.0;
/// It is developed again when it has grown by this factor.
const GROWTH: f64 = 1.2;

pub(super) struct Reference {
    renderer: Renderer,
    /// The picture as last developed, and its samples a pixel.
    developed: Option<(Picture, f64)>,
}

impl Reference {
    pub fn new(scene: &Scene) -> Self {
        let settings = Settings { strategy: Strategy::Auto, seed: SEED, ..Settings::default() };
        Self { renderer: Renderer::new(scene, settings, Budget::Samples(NOMINAL_SAMPLES)), developed: None }
    }

    /// Whether it is owed a pass, when both sides together have had this long: as much until it can serve, then half.
    pub fn lags(&self, sides: Duration) -> bool {
        let progress = self.renderer.progress();
        progress.elapsed < if progress.spp < FEWEST_SAMPLES { sides } else { sides / 2 }
    }

    /// Whether it cannot serve yet.
    pub fn is_young(&self) -> bool {
        self.renderer.progress().spp < FEWEST_SAMPLES
    }

    pub fn step(&mut self, stop: &AtomicBool) {
        self.renderer.step_preview_unless(stop);
    }

    /// A picture's trimmed relative MSE; NaN while the reference is too young.
    pub fn judge(&mut self, picture: &Picture) -> f64 {
        let spp = self.renderer.progress().spp;
        if spp >= self.developed.as_ref().map_or(FEWEST_SAMPLES, |(_, then)| GROWTH * then) {
            self.developed = Some((self.renderer.picture(), spp));
        }
        self.developed.as_ref().map_or(f64::NAN, |(truth, _)| Errors::new(picture, truth).trimmed_rel_mse())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::render;
    use crate::scene::{Overrides, load};

    #[test]
    fn a_young_reference_gives_the_errors_that_a_long_one_does() {
        let small = Overrides { size: Some([96, 64]), ..Overrides::default() };
        let scene = Scene::new(&load("glossy-floor".as_ref(), &small).unwrap()).unwrap();
        let picture = |name: &str, spp, seed| {
            render(
                &scene,
                &Settings { strategy: name.parse().unwrap(), seed, ..Settings::default() },
                Budget::Samples(spp),
            )
        };
        let (mut reference, truth) = (Reference::new(&scene), picture("auto", 256, 1));
        assert!(reference.judge(&truth).is_nan());
        (0..32).for_each(|_| reference.step(&AtomicBool::new(false)));
        for side in ["uniform", "mis"].map(|name| picture(name, 32, 0)) {
            let ratio = reference.judge(&side) / Errors::new(&side, &truth).trimmed_rel_mse();
            assert!((0.75..1.33).contains(&ratio), "{ratio}");
        }
    }
}

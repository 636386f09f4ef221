//! Whether a render has light paths, and how many.
//!
//! A light path knows its odds against the camera's paths. So a few of them also show the variance that the camera's
//! paths would have without them, even for light that those would find once in a million tries. They also show where to
//! aim the rest.

use glam::Vec3A;
use rayon::prelude::*;

use crate::bsdf::Rgb;
use crate::mc::{hash, quantile};
use crate::render::bidirectional::{LightPaths, LightTracer, Splat, light_share};
use crate::render::integrator::{Tracer, Wave};
use crate::render::picture::DARK;
use crate::render::settings::{Adaptation, Budget, Settings};
use crate::render::strategy::Strategy;
use crate::scene::Scene;

/// Light paths for each of the camera's: under `bidirectional`, and those that the default chooses from.
/// More than those would make `--spp` no guide to the time.
const RATE: f64 = 0.5;
const RATES: [f64; 5] = [0.0625, 0.125, 0.25, 0.5, 1.0];
/// The time of a light path, and what its weights add to a camera's path, in camera's paths.
const COSTS: [f64; 2] = [0.6, 0.1];
/// The more light paths, the more their time is in doubt. So the gain that they must promise grows with their rate, by this
/// slope, up to this.
const DOUBT: [f64; 2] = [1.5, 1.6];
/// With less gain than this, a render has either them or reuse, which links fewer paths beside them. It takes the one that
/// promises more for its doubt.
const LASTING_GAIN: f64 = 3.0;
const REUSE_DOUBT: f64 = 1.3;
/// So many splats count for no more than the next, lest one firefly decide.
const LUCKY: f32 = 3.5;
/// The part of the camera's other variance that stratification leaves, about. It goes into the rate alone, so as not to
/// promise too much.
const STRATIFIED: f64 = 0.25;
/// A pilot misses the camera's rarest fireflies, so it would choose too many light paths but for this slope on their cost.
const THRIFT: f64 = 0.7;
/// The noisiest runs, which mostly lie on the edges of lamps, count as no noisier than this quantile. Allotment deals with them.
const TYPICAL: f32 = 0.99;
/// The pilot's paths of each kind: as a share of the budget, at least, and at most.
const BUDGET_SHARE: f64 = 1.0 / 128.0;
const PATHS: [f64; 2] = [1024.0, 65_536.0];
/// Where the first pilot finds fewer splats than this, the second takes up to that many times the paths.
const SPLATS: usize = 192;
const MOST_GROWTH: usize = 4;
/// A low guess at a machine's paths a second, and at the samples a pixel of an error budget.
const SPEED: f64 = 4e6;
const ERROR_SPP: f64 = 128.0;
/// The light paths whose first hits show where to aim.
const PROVED: usize = 256;
const TASK_PATHS: u64 = 512;
/// The camera's paths go in runs of this many to a pixel.
const RUN: usize = 4;

/// The light paths of a render, if it is to have any.
pub(super) fn choose(scene: &Scene, settings: &Settings, budget: Budget) -> Option<LightPaths> {
    if !settings.may_trace_lights() {
        return None;
    }
    if scene.media.is_some() {
        return scene.may_have_discrete_caustics().then(|| LightPaths::new(scene, 0.0))?;
    }
    if *settings.strategy.base() != Strategy::Auto {
        return LightPaths::new(scene, RATE);
    }
    let pixels: f64 = scene.size().map(f64::from).iter().product();
    let expected = match budget {
        Budget::Samples(spp) => spp as f64 * pixels,
        Budget::Time(limit) => limit.as_secs_f64() * SPEED / f64::from(scene.aggregate.bounce_cost),
        Budget::Error(_) => ERROR_SPP * pixels,
    };
    let (count, needed) = ((expected * BUDGET_SHARE).min(PATHS[1]), scene.may_have_discrete_caustics());
    if count < PATHS[0] {
        return LightPaths::new(scene, RATE).filter(|_| needed);
    }
    let (scouts, tasks) = (LightPaths::new(scene, RATE)?, count as u64 / TASK_PATHS);
    let first = Pilot::fly(scene, settings, &scouts, tasks);
    // However well they are aimed, light paths can only remove the variance that they help with.
    if !needed && least_gain(RATES[0]) * first.rest >= first.variance(0.0) {
        return None;
    }
    let mut paths = LightPaths::aimed(scene, RATE, &first.proved(scene, settings, &scouts))?;
    let more = (SPLATS / first.splats.len().max(1)).clamp(1, MOST_GROWTH) as u64;
    let pilot = Pilot::fly(scene, settings, &paths, more * tasks);
    let (best, cost) = pilot.best(scene);
    paths.per_sample = LightPaths::count(scene, best);
    let promise = if needed { f64::INFINITY } else { pilot.variance(0.0) / cost };
    let doubt = least_gain(best) * (1.0 + THRIFT * best) / REUSE_DOUBT;
    paths.rival_gain = (promise < LASTING_GAIN).then(|| (promise / doubt) as f32);
    paths.variance = (pilot.variance(paths.per_sample as f64) - pilot.rest) as f32;
    (promise > least_gain(best)).then_some(paths)
}

fn least_gain(rate: f64) -> f64 {
    (1.0 + DOUBT[0] * rate).min(DOUBT[1])
}

impl Settings {
    /// Whether it uses paths from the lights wherever light would be missing without them.
    fn may_trace_lights(&self) -> bool {
        *self.strategy.base() == Strategy::Bidirectional
            || *self.strategy.base() == Strategy::Auto && !self.without.contains(&Adaptation::LightPaths)
    }

    /// The light of a scene that these settings cannot find, if it may have any.
    pub fn missing_light(&self, scene: &Scene) -> Option<MissingLight> {
        let misses = scene.may_have_discrete_caustics() && !self.may_trace_lights();
        misses.then(|| MissingLight::Strategy(self.strategy.name().into()))
    }
}

/// Why a picture lacks the light that point, spot or directional lights send by way of mirrors and smooth glass.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MissingLight {
    /// This strategy has no paths from the lights.
    #[error(
        "{0} without light paths misses the light that point, spot and directional lights send by way of mirrors and smooth glass; use the default or --strategy bidirectional"
    )]
    Strategy(String),
}

/// Variances are of one sample, relative to the squared brightness, and means over the image.
struct Pilot {
    /// Of the camera's paths, in the light that light paths do not help with.
    rest: f64,
    splats: Vec<Finding>,
}

/// A splat, in units of the brightness around it.
struct Finding {
    /// Its light path's place in the sequence.
    path: u64,
    /// What it says its kind of path adds to the image's mean, and what one such path of either kind would count for.
    mean: f64,
    value: f64,
    camera_value: f64,
    /// With one light path for each sample of the image.
    odds: f64,
}

impl Pilot {
    fn fly(scene: &Scene, settings: &Settings, paths: &LightPaths, tasks: u64) -> Self {
        let (lights, [width, height]) = (light_tracer(scene, settings, paths), scene.size().map(|side| side as usize));
        let key = lights.key;
        let camera = Tracer { light_paths: Some(paths), seed: key, ..Tracer::new(scene, settings, None) };

        let task = |task: u64| {
            let (mut wave, runs) = (Wave::default(), TASK_PATHS / RUN as u64);
            let pixel = |run| (hash(key, run) % (width * height) as u64) as usize;
            let pixels: Vec<usize> = (task * runs..(task + 1) * runs).map(pixel).collect();
            let first = task * RUN as u64;
            pixels.iter().for_each(|&pixel| camera.launch(&mut wave, pixel, first..first + RUN as u64, None));
            camera.trace(&mut wave);
            let runs = wave.sink.radiance.as_chunks::<RUN>().0.iter().map(|run| run.map(brightness));
            let mut splats = lights.trace(task * TASK_PATHS..(task + 1) * TASK_PATHS);
            splats.iter_mut().for_each(|splat| splat.path += (task * TASK_PATHS) as u32);
            (pixels.into_iter().zip(runs).collect::<Vec<_>>(), splats)
        };
        let (runs, splats): (Vec<_>, Vec<_>) =
            (0..tasks as usize).into_par_iter().with_max_len(1).map(|index| task(index as u64)).unzip();
        let (runs, splats, count): (_, Vec<Splat>, _) = (runs.concat(), splats.concat(), (tasks * TASK_PATHS) as f64);

        // The brightness of a coarse grid, with some eight runs to a cell.
        let (side, pixels) = ((runs.len() / 8).isqrt().clamp(1, width.min(height)), (width * height) as f64);
        let cell = |pixel: usize| pixel / width * side / height * side + pixel % width * side / width;
        let mut cells = vec![[0.0; 3]; side * side];
        for (pixel, run) in &runs {
            let [sum, samples, _] = &mut cells[cell(*pixel)];
            (*sum, *samples) = (*sum + run.iter().sum::<f64>(), *samples + RUN as f64);
        }
        for splat in &splats {
            let light = brightness(splat.value * light_share(splat.odds));
            cells[cell(splat.pixel as usize)][2] += light / count * (side * side) as f64 / pixels;
        }
        let unit = |pixel: usize| {
            let [sum, samples, light] = cells[cell(pixel)];
            ((sum / samples.max(1.0) + light).powi(2) + f64::from(DARK)).sqrt()
        };

        let finding = |splat: &Splat| {
            let (value, odds) = (brightness(splat.value) / unit(splat.pixel as usize), f64::from(splat.odds));
            let camera_value = value * odds * f64::from(splat.kept / paths.worth());
            Finding {
                path: splat.path.into(),
                mean: value / count / pixels,
                value,
                camera_value,
                odds: odds / paths.per_sample as f64,
            }
        };
        let splats: Vec<Finding> = splats.iter().map(finding).filter(|finding| finding.value > 0.0).collect();
        let spread = |(pixel, run): &(usize, [f64; RUN])| {
            let mean = run.iter().sum::<f64>() / RUN as f64;
            run.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (RUN - 1) as f64 / unit(*pixel).powi(2)
        };
        let spreads: Vec<f64> = runs.iter().map(spread).collect();
        let most = quantile(spreads.iter().map(|&spread| spread as f32), TYPICAL).into();
        let measured = spreads.iter().map(|spread| spread.min(most)).sum::<f64>() / runs.len() as f64;
        let helped: f64 = splats.iter().map(|splat| splat.variances(paths.per_sample as f64)[0]).sum();
        Self { rest: (measured - helped).max(0.5 * measured), splats }
    }

    /// Places where light paths began to be useful, drawn by how useful.
    fn proved(&self, scene: &Scene, settings: &Settings, paths: &LightPaths) -> Vec<Vec3A> {
        let use_of =
            |splat: &Finding| splat.value * f64::from(light_share((splat.odds * paths.per_sample as f64) as f32));
        let step = self.splats.iter().map(use_of).sum::<f64>() / PROVED as f64;
        let (mut sum, mut drawn) = (0.5 * step, Vec::new());
        for splat in self.splats.iter().filter(|_| step > 0.0) {
            sum += use_of(splat);
            // One lucky path says no more than a few.
            drawn.extend(std::iter::repeat_n(splat.path, ((sum / step) as usize).min(4)));
            sum %= step;
        }
        light_tracer(scene, settings, paths).first_hits(&drawn)
    }

    /// The light paths for each of the camera's that give the least variance times cost, and that.
    fn best(&self, scene: &Scene) -> (f64, f64) {
        let pixels: f64 = scene.size().map(f64::from).iter().product();
        let cost = |rate: f64, removed: f64| {
            let count = LightPaths::count(scene, rate) as f64;
            (self.variance(count) - removed) * (1.0 + COSTS[0] * count / pixels + COSTS[1])
        };
        let costs = RATES.map(|rate| (rate, cost(rate, (1.0 - STRATIFIED) * self.rest) * (1.0 + THRIFT * rate)));
        let (best, _) =
            costs.into_iter().fold((RATE, f64::INFINITY), |best, next| if next.1 < best.1 { next } else { best });
        (best, cost(best, 0.0))
    }

    /// With this many light paths for each sample of the image.
    fn variance(&self, paths: f64) -> f64 {
        let terms = self.splats.iter().map(|splat| splat.variances(paths).iter().sum::<f64>());
        let most = quantile(terms.clone().map(|term| term as f32), 1.0 - LUCKY / self.splats.len().max(8) as f32);
        self.rest + terms.map(|term| term.min(most.into())).sum::<f64>()
    }
}

impl Finding {
    /// What it adds to the variance of the camera's paths, and to that of the light paths.
    fn variances(&self, paths: f64) -> [f64; 2] {
        // Only what a path brings beyond its pixel's brightness is noise.
        if paths == 0.0 {
            return [self.mean * (self.camera_value - 1.0).max(0.0), 0.0];
        }
        let share = f64::from(light_share((self.odds * paths) as f32));
        let camera = if share < 1.0 { self.camera_value * (1.0 - share).powi(2) } else { 0.0 };
        [self.mean * (camera - 1.0).max(0.0), self.mean * self.value * share * share / paths]
    }
}

fn light_tracer<'a>(scene: &'a Scene, settings: &'a Settings, paths: &'a LightPaths) -> LightTracer<'a> {
    let (directions, key) = (settings.strategy.directions(), hash(settings.seed, u64::MAX - 1));
    LightTracer { scene, paths, directions, sampler: settings.sampler, key }
}

/// 0 for a path that is not finite.
fn brightness(color: Rgb) -> f64 {
    if color.is_finite() { f64::from(color.element_sum()) / 3.0 } else { 0.0 }
}

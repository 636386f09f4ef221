//! A scene's lights, and the choice among them.

use std::sync::OnceLock;

use super::area::AreaLights;
use super::choice::{FixedChoice, LightChoice};
use super::distant::Distant;
use super::highlights::Highlights;
use super::lamp::Lamp;
use super::luminaire::Luminaire;
use super::point::PointLights;
use super::sample::{LightSamples, Receivers};
use super::tree::{Cluster, LightTree};
use crate::geometry::Interactions;
use crate::simd::{Floats, Mask, Simd, Uints, Vectors, outlined};

/// Which lights a strategy samples. Scattered rays must find the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coverage {
    /// Only those that no ray can hit.
    Unreachable,
    /// All but an even sky, for which a material's own lobes are already the best pdf.
    Uneven,
    All,
}

/// Everything that emits.
pub(crate) struct Lights {
    pub(super) areas: AreaLights,
    pub(super) points: PointLights,
    /// The lights that have a place: those of `areas`, and from `first_point` on those of `points`.
    pub(super) clusters: Vec<Cluster>,
    pub(super) first_point: u32,
    pub(super) distant: Vec<Distant>,
    /// Where the points and the distant lights begin among the sources, which the lamps lead.
    pub(super) sources: [u32; 2],
    /// The source that is an environment map, if any is.
    pub backdrop: Option<u32>,
    selections: [[OnceLock<Selection>; 3]; 3],
}

struct Selection {
    tree: Option<LightTree>,
    /// Where it picks among the local lights in place of the tree.
    fixed: Option<FixedChoice>,
    /// The probability of a distant light, where that is the same for all points.
    distant_share: Option<f32>,
    /// Each distant light's probability among those.
    shares: Vec<f32>,
    distant_irradiance: f32,
}

impl Lights {
    pub fn new(lamps: Vec<Lamp>, points: &[Luminaire], distant: Vec<Distant>) -> Self {
        let (areas, mut clusters) = AreaLights::new(lamps);
        let first_point = clusters.len() as u32;
        clusters.extend(points.iter().map(Luminaire::cluster));
        let sources = [0, points.len()].map(|more| (areas.lamps().len() + more) as u32);
        let points = PointLights::new(points);
        let maps = (sources[1]..).zip(&distant).find(|(_, light)| matches!(light, Distant::Environment(_)));
        let backdrop = maps.map(|(source, _)| source);
        Self { areas, points, clusters, first_point, distant, sources, backdrop, selections: Default::default() }
    }

    /// Whether some light is one that no ray can hit.
    pub fn any_discrete(&self) -> bool {
        self.clusters[self.first_point as usize..].iter().any(|point| point.power > 0.0)
            || self.distant.iter().any(|light| light.is_discrete() && light.irradiance() > 0.0)
    }

    /// What all distant lights send.
    pub fn distant_irradiance(&self) -> f32 {
        self.distant.iter().map(Distant::irradiance).sum()
    }

    /// Its tables are built on first use, in parallel: call this outside rayon's tasks.
    pub fn sampler(&self, coverage: Coverage, choice: LightChoice) -> LightSampler<'_> {
        let tables = if choice == LightChoice::Product { LightChoice::Tree } else { choice };
        let selection = self.selections[coverage as usize][tables as usize].get_or_init(|| {
            let first = if coverage == Coverage::Unreachable { self.first_point as usize } else { 0 };
            let irradiance = |light: &Distant| match (coverage, light) {
                (Coverage::Unreachable, Distant::Environment(_) | Distant::Sun(_))
                | (Coverage::Unreachable | Coverage::Uneven, Distant::Sky(_)) => 0.0,
                _ => light.irradiance(),
            };
            let distant_irradiance: f32 = self.distant.iter().map(irradiance).sum();
            let is_even = choice == LightChoice::Uniform;
            let weight = |light| if is_even { f32::from(irradiance(light) > 0.0) } else { irradiance(light) };
            let total: f32 = self.distant.iter().map(weight).sum();
            let shares = self.distant.iter().map(|light| weight(light) / total.max(f32::MIN_POSITIVE)).collect();
            let starts = self.areas.firsts().iter().copied().chain(self.first_point as usize..=self.clusters.len());
            let lamps =
                starts.clone().zip(starts.skip(1)).map(|(start, end)| start..end).filter(|lamp| lamp.start >= first);
            let tree = LightTree::new(&self.clusters, first);
            let fixed = tree.as_ref().and_then(|_| FixedChoice::new(choice, &self.clusters, lamps));
            let distant_share = fixed.as_ref().filter(|_| is_even).map(|fixed| total / (total + fixed.lamps as f32));
            Selection { tree, fixed, distant_share, shares, distant_irradiance }
        });
        let has_choice = selection.tree.as_ref().is_some_and(|tree| tree.only.is_none());
        LightSampler { lights: self, selection, heeds_highlights: choice == LightChoice::Product && has_choice }
    }
}

/// Draws directions toward the lights of one [`Coverage`].
#[derive(Clone, Copy)]
pub(crate) struct LightSampler<'a> {
    lights: &'a Lights,
    selection: &'a Selection,
    heeds_highlights: bool,
}

impl LightSampler<'_> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.selection.tree.is_none() && self.selection.distant_irradiance == 0.0
    }

    /// Points that are seen from `wo`, and whose materials' profiles have this `gloss`.
    #[inline(always)]
    pub fn receivers<S: Simd>(
        &self,
        position: Vectors<S>,
        [normal, wo]: [Vectors<S>; 2],
        gloss: [Floats<S>; 2],
    ) -> Receivers<S> {
        let highlights =
            if self.heeds_highlights { Highlights::new(normal, wo, gloss) } else { Highlights::none(wo.simd()) };
        Receivers { position, normal, highlights }
    }

    /// The distant lights, each with its place among the sources and its probability among them.
    #[inline(always)]
    fn distant(&self) -> impl Iterator<Item = (u32, &Distant, f32)> {
        let lights = self.lights.distant.iter().zip(&self.selection.shares);
        (self.lights.sources[1]..).zip(lights).map(|(source, (light, &share))| (source, light, share))
    }

    /// The probability of a distant light rather than a local one.
    #[inline(always)]
    fn distant_share<S: Simd>(&self, from: &Receivers<S>) -> Floats<S> {
        let (distant, simd) = (self.selection.distant_irradiance, from.normal.simd());
        match &self.selection.tree {
            _ if let Some(share) = self.selection.distant_share => Floats::splat(simd, share),
            // Either guess ignores shadows, so neither side is left out.
            Some(tree) if distant > 0.0 => {
                outlined!(
                    simd,
                    (distant / (distant + tree.root(&Receivers::matte(from.position, from.normal)).irradiance))
                        .max(0.15)
                        .min(0.85)
                )
            }
            _ => Floats::splat(simd, f32::from(distant > 0.0)),
        }
    }

    #[inline(never)]
    pub fn sample<S: Simd>(&self, from: &Receivers<S>, &square: &[Floats<S>; 2], active: Mask<S>) -> LightSamples<S> {
        outlined!(active.simd(), {
            let (simd, [mut u, v], distant) = (active.simd(), square, self.distant_share(from));
            let (zero, mut near) = (Vectors::zero(simd), active);
            let mut samples = LightSamples::distant(zero, zero, zero.x);
            if self.selection.distant_irradiance > 0.0 {
                let (mut left, mut rest) = (active & u.bernoulli(distant), 1.0);
                let mut u = u;
                near = active & !left;
                for (source, light, share) in self.distant().filter(|&(_, _, share)| share > 0.0) {
                    let taken = left & u.bernoulli(Floats::splat(simd, f32::min(share / rest, 1.0)));
                    if taken.any() {
                        let drawn =
                            LightSamples { source: Uints::splat(simd, source), ..light.sample(from, [u, v], taken) };
                        samples.replace(taken, &drawn, distant * share);
                    }
                    (left, rest) = (left & !taken, f32::max(rest - share, f32::MIN_POSITIVE));
                }
            }
            if let Some(tree) = self.selection.tree.as_ref().filter(|_| near.any()) {
                let mut square = [u, v];
                let (light, probability) = match tree.only {
                    Some(light) => (Uints::splat(simd, light), Floats::splat(simd, 1.0)),
                    None if let Some(fixed) = &self.selection.fixed => fixed.pick(&mut square, near),
                    None => tree.pick(&tree.root(from), from, &mut square, near),
                };
                let (Lights { areas, points, first_point, .. }, near) = (self.lights, near & probability.above(0.0));
                let (area, probability) = (near & light.below(*first_point), (1.0 - distant) * probability);
                if area.any() {
                    samples.replace(area, &areas.sample(light, from.position, square, area), probability);
                }
                let point = near & !area;
                if point.any() {
                    let drawn = points.sample(light - *first_point, &from.position, point);
                    let source = drawn.source + self.lights.sources[0];
                    samples.replace(point, &LightSamples { source, ..drawn }, probability);
                }
            }
            samples
        })
    }

    /// What lamps that rays have hit send back, and the density with which [`LightSampler::sample`] finds it.
    #[inline(never)]
    pub fn emitted<S: Simd>(
        &self,
        from: &Receivers<S>,
        wi: &Vectors<S>,
        at: &Interactions<S>,
        lamp: Uints<S>,
        active: Mask<S>,
    ) -> (Vectors<S>, Floats<S>) {
        outlined!(active.simd(), {
            let (light, radiance, pdf) = self.lights.areas.emitted(lamp, from.position, *wi, at, active);
            let probability = match &self.selection.tree {
                None => Floats::splat(active.simd(), 0.0),
                Some(LightTree { only: Some(only), .. }) => {
                    light.is(*only).select(Floats::splat(active.simd(), 1.0), 0.0)
                }
                Some(_) if let Some(fixed) = &self.selection.fixed => fixed.probability(light, active),
                Some(tree) => tree.probability(&tree.root(from), from, light, active),
            };
            (radiance, probability.above(0.0).select(pdf * probability * (1.0 - self.distant_share(from)), 0.0))
        })
    }

    /// Samples of the backdrop along given directions, with the density that [`LightSampler::sample`] has for those.
    #[inline(always)]
    pub fn toward_backdrop<S: Simd>(&self, from: &Receivers<S>, wi: Vectors<S>, active: Mask<S>) -> LightSamples<S> {
        let mut samples = LightSamples::distant(wi, Vectors::zero(wi.simd()), Floats::splat(wi.simd(), 0.0));
        self.background(
            from,
            wi,
            active,
            #[inline(always)]
            |source, radiance, pdf| {
                if Some(source) == self.lights.backdrop {
                    (samples.source, samples.radiance, samples.pdf) = (Uints::splat(wi.simd(), source), radiance, pdf);
                }
            },
        );
        samples
    }

    /// For each distant light: its source, the radiance along `wi` and the density with which [`LightSampler::sample`] finds it.
    #[inline(always)]
    pub fn background<S: Simd>(
        &self,
        from: &Receivers<S>,
        wi: Vectors<S>,
        active: Mask<S>,
        mut found: impl FnMut(u32, Vectors<S>, Floats<S>),
    ) {
        let distant = self.distant_share(from);
        for (source, light, share) in self.distant() {
            let (radiance, pdf) = light.eval(from, wi, active);
            found(source, radiance, pdf * distant * share);
        }
    }
}

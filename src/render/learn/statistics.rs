//! What one cell gathers during training, and how that becomes its [`Cell`].

use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use super::field::{Cell, Grid, LEVELS, NO_SITE};

use super::rates::Tally;
use super::trials::Trials;
use super::tuning::{LEAST_BACKDROP, ROUNDS, STAGES};
use crate::bsdf::Rgb;
use crate::render::bidirectional::Landing;
use crate::render::integrator::Draw;
use crate::render::technique::Technique;
use crate::simd::Simd;

/// What a photon takes the surface to reflect.
const TYPICAL_ALBEDO: f32 = 0.5;

/// A settled [`Draw`], in fewer bytes.
#[derive(Clone, Copy)]
pub(super) struct Observation {
    pub cell: u16,
    stage: u8,
    technique: Technique,
    to_backdrop: bool,
    is_photon: bool,
    value: [f32; 3],
    cost: f32,
    position: Vec3,
    wi: Vec3,
    pdf: f32,
    unguided_pdf: f32,
}

impl Observation {
    #[inline(always)]
    pub fn of(draw: &Draw) -> Option<Self> {
        let (site, value) = (draw.site as usize, draw.value());
        let Draw { technique, to_backdrop, cost, pdf, unguided_pdf, .. } = *draw;
        let (cell, position, wi) = ((site / STAGES) as u16, draw.position.into(), draw.wi.into());
        (draw.site != NO_SITE && value.is_finite()).then_some(Self {
            cell,
            stage: (site % STAGES) as u8,
            technique,
            to_backdrop,
            is_photon: false,
            value: value.into(),
            cost,
            position,
            wi,
            pdf,
            unguided_pdf,
        })
    }

    /// A photon that adds this `light` to the draws in its cell. Its density is such that the second moment comes out right.
    pub fn of_photon(cell: u16, landing: &Landing, light: f32) -> Self {
        let unguided_pdf = landing.normal.dot(landing.wi) / std::f32::consts::PI;
        Self {
            cell,
            stage: 0,
            technique: Technique::Scatter,
            to_backdrop: false,
            is_photon: true,
            value: [light / 3.0; 3],
            cost: 0.0,
            position: landing.position.into(),
            wi: landing.wi.into(),
            pdf: unguided_pdf * TYPICAL_ALBEDO * landing.radiance / light,
            unguided_pdf,
        }
    }
}

/// What all cells go by in one batch.
pub(super) struct Rules {
    pub grid: Grid,
    /// What is left of older sums, which were drawn under worse guides.
    pub memory: f32,
    /// An octant with this many records becomes a cell.
    pub split_at: u32,
    /// A cell keeps this many of its latest records.
    pub records: usize,
    /// By technique, the factor by which a guide must lower the second moment, to pay for itself. Infinite where none is
    /// wanted.
    pub hurdles: [f32; 2],
}

#[derive(Clone, Default)]
pub(super) struct CellStatistics {
    level: u32,
    tallies: [[Tally; 2]; STAGES],
    priors: [[Tally; 2]; STAGES],
    trials: [Trials; 2],
    octants: [u32; 8],
    /// What photons add to the sum of the scattered rays' squares.
    unseen: f32,
    /// Scattered rays in this batch.
    pub scattered: u32,
}

/// A new cell in an octant of its parent, and the new ones within it.
pub(super) struct Offshoot {
    pub octant: usize,
    pub sums: CellStatistics,
    pub offshoots: Vec<Offshoot>,
}

impl CellStatistics {
    pub fn begin_batch(&mut self, rules: &Rules) {
        self.tallies.as_flattened_mut().iter_mut().for_each(|tally| *tally = tally.scaled(rules.memory));
        self.trials.iter_mut().for_each(|trials| trials.fade(rules.memory));
        (self.scattered, self.unseen) = (0, self.unseen * rules.memory);
    }

    #[inline(always)]
    pub fn observe<S: Simd>(&mut self, simd: S, seen: &Observation, cell: &Cell, rules: &Rules) {
        let value = Rgb::from(seen.value);
        if seen.is_photon {
            self.unseen += value.length_squared() * seen.pdf / seen.unguided_pdf;
        } else {
            self.tallies[seen.stage as usize][seen.technique as usize].add(value, seen.cost, seen.to_backdrop);
            self.scattered += u32::from(seen.technique == Technique::Scatter);
        }
        let (weight, position, wi) = (value.element_sum(), Vec3A::from(seen.position), Vec3A::from(seen.wi));
        if weight <= 0.0 || seen.pdf <= 0.0 {
            return;
        }
        let ([lights, scatters], [of_lights, of_scatters], pdfs) =
            (&mut self.trials, &cell.guides, [seen.pdf, seen.unguided_pdf]);
        if seen.technique == Technique::Scatter {
            scatters.judge(
                simd,
                weight,
                pdfs,
                #[inline(always)]
                || of_scatters.pdf(simd, position, wi),
            );
            // Photons say more surely where bright light comes from than a few lucky draws do.
            let lucky = self.unseen > 0.0 && !seen.is_photon;
            let most =
                if lucky { self.tallies[seen.stage as usize][Technique::Scatter as usize].light().x } else { weight };
            scatters.record(of_scatters, seen.position, wi, weight.min(most));
            self.octants[rules.grid.octant(position, self.level)] += 1;
        }
        if rules.hurdles[Technique::Light as usize].is_finite() {
            if seen.technique == Technique::Light {
                lights.judge(
                    simd,
                    weight,
                    pdfs,
                    #[inline(always)]
                    || if seen.to_backdrop { of_lights.pdf(simd, position, wi) } else { 0.0 },
                );
            }
            // The two techniques' shares of the backdrop make the whole, which light samples are to take over.
            if seen.to_backdrop {
                lights.record(of_lights, seen.position, wi, weight);
            }
        }
    }

    /// Brings the cell up to date.
    #[inline(always)]
    pub fn publish<S: Simd>(&mut self, simd: S, cell: &mut Cell, rules: &Rules) {
        for (stage, moments) in cell.moments.iter_mut().enumerate() {
            *moments = [0, 1].map(|technique| {
                self.tallies[stage][technique].plus(self.priors[stage][technique]).moments(stage, technique)
            });
        }
        let tallies = [0, 1].map(|technique| {
            (0..STAGES).fold(Tally::default(), |sum, stage| {
                sum.plus(self.tallies[stage][technique]).plus(self.priors[stage][technique])
            })
        });
        let ([all, backdrop], mut hurdles) = ((tallies[0].light() + tallies[1].light()).into(), rules.hurdles);
        if backdrop <= LEAST_BACKDROP * all {
            hurdles[Technique::Light as usize] = f32::INFINITY;
        }
        for (technique, trials) in self.trials.iter_mut().enumerate() {
            let rounds = ROUNDS[usize::from(self.unseen > 0.0)];
            let bounds = [hurdles[technique], tallies[technique].unevenness([0.0, self.unseen][technique])];
            cell.guided_shares[technique] =
                trials.conclude(simd, &mut cell.guides[technique], rules.records, bounds, rounds);
        }
    }

    /// Hands its crowded octants to new cells, and theirs in turn.
    pub fn offshoots(&mut self, rules: &Rules) -> Vec<Offshoot> {
        let children: Vec<_> = std::iter::from_fn(|| self.split(rules)).collect();
        let grow = |(octant, mut sums): (usize, Self)| Offshoot { octant, offshoots: sums.offshoots(rules), sums };
        children.into_par_iter().map(grow).collect()
    }

    /// Hands a crowded octant, if it has one, to a new cell.
    fn split(&mut self, rules: &Rules) -> Option<(usize, Self)> {
        let octant =
            self.octants.iter().position(|&count| count >= rules.split_at).filter(|_| self.level + 1 < LEVELS)?;
        let (level, moved) = (self.level, self.octants[octant] as f32 / self.octants.iter().sum::<u32>() as f32);
        let inside = |position| rules.grid.octant(position, level) == octant;
        let trials = self.trials.each_mut().map(|trials| trials.split_off(moved, inside));
        let mut child = Self { level: level + 1, trials, unseen: self.unseen * moved, ..Self::default() };
        for record in &child.trials[Technique::Scatter as usize].records {
            child.octants[rules.grid.octant(record.position.into(), child.level)] += 1;
        }
        for stage in 0..STAGES {
            child.priors[stage] =
                [0, 1].map(|technique| self.tallies[stage][technique].plus(self.priors[stage][technique]).as_prior());
            // What is left to the parent is another region, of which its sums say less.
            self.tallies[stage] = self.tallies[stage].map(|tally| tally.scaled(0.5 * (1.0 - moved)));
        }
        (self.priors, self.octants[octant]) = (child.priors, 0);
        Some((octant, child))
    }
}

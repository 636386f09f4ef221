//! What one cell gathers during training, and how that becomes its [`Cell`].

use fearless_simd::{f32x8, prelude::*};
use glam::{Vec3, Vec3A};

use super::field::{Cell, Grid, LEVELS, NO_SITE};
use super::fit::{Record, fit};
use super::rates::Tally;
use super::tuning::{GUIDED_SHARES, SHORTFALL, STAGES, UNSEEN};
use crate::bsdf::Rgb;
use crate::render::integrator::{Draw, Technique};

/// A settled [`Draw`], in fewer bytes.
#[derive(Clone, Copy)]
pub(super) struct Observation {
    pub cell: u16,
    stage: u8,
    technique: Technique,
    value: [f32; 3],

    cost: f32,
    position: Vec3,
    wi: Vec3,
    pdf: f32,
    lobe_pdf: f32,
}

impl Observation {
    #[inline(always)]
    pub fn of(draw: &Draw) -> Option<Self> {
        let (site, value) = (draw.site as usize, draw.value());
        let Draw { technique, cost, pdf, lobe_pdf, .. } = *draw;
        let (cell, position, wi) = ((site / STAGES) as u16, draw.position.into(), draw.wi.into());
        (draw.site != NO_SITE && value.is_finite()).then_some(Self {
            cell,
            stage: (site % STAGES) as u8,
            technique,
            value: value.into(),

            cost,
            position,
            wi,
            pdf,
            lobe_pdf,
        })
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
    /// The factor by which a guide must lower the second moment, to pay for itself. Infinite where none is wanted.
    pub hurdle: f32,
}

#[derive(Clone, Default)]
pub(super) struct CellStatistics {
    level: u32,
    tallies: [[Tally; 2]; STAGES],
    priors: [[Tally; 2]; STAGES],
    /// The second moment that each of [`GUIDED_SHARES`] would have had, judged on draws that the guide had not yet seen.
    trials: [f32; 8],
    /// The sum of the squares of the first trial's terms.
    trial_squares: f32,
    records: Vec<Record>,
    /// How many of the records came since the last fit.
    fresh: usize,
    octants: [u32; 8],
    /// Scattered rays in this batch.
    pub scattered: u32,
    /// Whether not even a perfect guide would pay here, which spares trying and fitting one.
    is_even: bool,
}

impl CellStatistics {
    pub fn begin_batch(&mut self, rules: &Rules) {
        self.tallies.as_flattened_mut().iter_mut().for_each(|tally| *tally = tally.scaled(rules.memory));
        self.trial_squares *= rules.memory * rules.memory;
        (self.trials, self.scattered) = (self.trials.map(|trial| trial * rules.memory), 0);
    }

    #[inline(always)]
    pub fn observe<S: Simd>(&mut self, simd: S, seen: &Observation, cell: &Cell, rules: &Rules) {
        let value = Rgb::from(seen.value);
        self.tallies[seen.stage as usize][seen.technique as usize].add(value, seen.cost);
        let (weight, position) = (value.element_sum(), Vec3A::from(seen.position));
        if seen.technique == Technique::Light {
            return;
        }
        self.scattered += 1;
        if weight > 0.0 && seen.pdf > 0.0 {
            let (point, area) = cell.guide.project(seen.wi.into());
            if !self.is_even {
                let guided = cell.guide.parts(simd, position - cell.guide.pivot, point)[0].reduce_sum() * area;
                let pdfs = f32x8::load_array(simd, GUIDED_SHARES).mul_add(guided - seen.lobe_pdf, seen.lobe_pdf + 1e-9);
                self.trials =
                    pdfs.recip().mul_add(weight * weight * seen.pdf, f32x8::load_array(simd, self.trials)).to_array();
                self.trial_squares += (weight * weight * seen.pdf / (seen.lobe_pdf + 1e-9)).powi(2);
            }
            self.records.push(Record { position: seen.position, point, weight });
            self.fresh += 1;
            self.octants[rules.grid.octant(position, self.level)] += 1;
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
        // Light as bright as the brightest that was found may well come from where the guide does not look.
        let unseen = UNSEEN * self.trial_squares / self.trials[0].max(f32::MIN_POSITIVE);
        let trials: [f32; 8] = std::array::from_fn(|share| self.trials[share] + unseen / (1.0 - GUIDED_SHARES[share]));
        let best =
            (1..GUIDED_SHARES.len()).fold(1, |best, share| if trials[share] < trials[best] { share } else { best });

        cell.guided_share = if trials[best] * rules.hurdle < trials[0] { GUIDED_SHARES[best] } else { 0.0 };

        self.records.drain(..self.records.len().saturating_sub(rules.records));
        if self.records.capacity() > 2 * rules.records {
            self.records.shrink_to(rules.records * 3 / 2);
        }
        let scattered = (0..STAGES)
            .map(|stage| self.tallies[stage][1].plus(self.priors[stage][1]))
            .fold(Tally::default(), Tally::plus);
        self.is_even = cell.guided_share == 0.0 && scattered.unevenness() < rules.hurdle * SHORTFALL;
        if !self.is_even && rules.hurdle.is_finite() && self.fresh >= 16.max(self.records.len() / 3) {
            fit(simd, &mut cell.guide, &self.records, 2);
            self.fresh = 0;
        }
    }

    /// Hands a crowded octant, if it has one, to a new cell.
    pub fn split(&mut self, rules: &Rules) -> Option<(usize, Self)> {
        let octant =
            self.octants.iter().position(|&count| count >= rules.split_at).filter(|_| self.level + 1 < LEVELS)?;
        let inside = |record: &mut Record| rules.grid.octant(record.position.into(), self.level) == octant;
        let records: Vec<Record> = self.records.extract_if(.., inside).collect();
        let moved = self.octants[octant] as f32 / self.octants.iter().sum::<u32>() as f32;
        let mut child = Self {
            level: self.level + 1,

            trials: self.trials.map(|trial| trial * 0.3 * moved),
            trial_squares: self.trial_squares * 0.09 * moved,
            fresh: records.len(),
            records,
            ..Self::default()
        };
        for record in &child.records {
            child.octants[rules.grid.octant(record.position.into(), child.level)] += 1;
        }
        for stage in 0..STAGES {
            child.priors[stage] =
                [0, 1].map(|technique| self.tallies[stage][technique].plus(self.priors[stage][technique]).as_prior());
            // What is left to the parent is another region, of which its sums say less.
            self.tallies[stage] = self.tallies[stage].map(|tally| tally.scaled(0.5 * (1.0 - moved)));
        }
        (self.priors, self.octants[octant], self.fresh) = (child.priors, 0, self.records.len());
        self.trials = self.trials.map(|trial| trial * (1.0 - moved).max(0.1) * 0.5);
        self.trial_squares *= 0.25 * (1.0 - moved).max(0.1);
        Some((octant, child))
    }
}

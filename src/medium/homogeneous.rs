//! Distances in a medium of constant density, where light falls off as exp(-σt t).
//!
//! Each colour has its own σt. One is picked to draw the distance, by its share of the path's throughput, and the
//! density is that of the mixture. So the sum of the three throughputs never grows.

use super::equiangular::Equiangular;
use super::stretch::{Coefficients, Flights};
use crate::mc::weight;
use crate::simd::{Floats, Real, Simd, Vectors};

/// Past this many mean free paths, the transmittance is below what an `f32` holds.
const OPAQUE: f32 = 80.0;

#[inline(always)]
fn falloff<S: Simd>(depth: Floats<S>) -> Floats<S> {
    depth.below(OPAQUE).select((-depth.min(OPAQUE)).exp(), 0.0)
}

#[inline(always)]
fn falloffs<S: Simd>(Vectors { x, y, z }: Vectors<S>) -> Vectors<S> {
    Vectors::new(falloff(x), falloff(y), falloff(z))
}

/// One of three `values`, with probabilities in proportion to `weights`.
#[inline(always)]
fn pick<S: Simd>(values: Vectors<S>, weights: Vectors<S>, u: Floats<S>) -> Floats<S> {
    let target = u * weights.element_sum();
    let second = target.below(weights.x + weights.y) | weights.z.is(0.0);
    target.below(weights.x).select(values.x, second.select(values.y, values.z))
}

impl<S: Simd> Coefficients<S> {
    #[inline(always)]
    pub(super) fn transmittance(&self, length: Floats<S>) -> Vectors<S> {
        falloffs(self.extinction * length)
    }

    /// The rates at which collisions are drawn. A colour that is only absorbed needs none.
    #[inline(always)]
    fn rates(&self) -> Vectors<S> {
        let Vectors { x, y, z } = self.scattering;
        self.extinction.times(Vectors::new(x.step(), y.step(), z.step()))
    }

    /// Draws a collision, or none within `length`. The colours' `shares` sum to 1.
    #[inline(always)]
    pub(super) fn fly(&self, length: Floats<S>, shares: Vectors<S>, [u, v]: [Floats<S>; 2]) -> Flights<S> {
        let rates = self.rates();
        let flight = -(-u).ln_1p() / pick(rates, shares, v);
        let collided = flight.below(length);
        let t = collided.select(flight, length);
        let unscattered = falloffs(rates * t);
        let pdf = shares.dot(collided.select(rates.times(unscattered), unscattered));
        let value = self.transmittance(t).times(collided.select(self.scattering, 1.0));
        Flights { t, collided, weight: weight(value, pdf.max(f32::MIN_POSITIVE)) }
    }

    /// The part of `length` from which any scattered light comes back.
    #[inline(always)]
    pub fn reach(&self, length: Floats<S>) -> Floats<S> {
        let (rates, mut reach) = (self.rates(), length.constant(0.0));
        for rate in [rates.x, rates.y, rates.z] {
            reach = reach.max(rate.above(0.0).select(OPAQUE / rate, 0.0));
        }
        // Its square must be finite.
        reach.min(length).min(1e15)
    }

    /// The mean free path, of the colour in which that is shortest.
    #[inline(always)]
    pub fn free_path(&self) -> Floats<S> {
        1.0 / self.extinction.max_element()
    }

    /// The share of light that is scattered within `length`: the integral of σs exp(-σt t).
    #[inline(always)]
    pub fn scattered(&self, length: Floats<S>) -> Vectors<S> {
        let Vectors { x, y, z } = -self.extinction * length;
        let stopped = -Vectors::new(x.exp_m1(), y.exp_m1(), z.exp_m1());
        stopped.times(self.scattering.over(self.extinction + f32::MIN_POSITIVE))
    }

    /// Draws a distance within `length` at which to scatter, and gives σs exp(-σt t) / pdf. With probability `share` it is
    /// equiangular, and otherwise a free flight. The pdf is that of the mixture, which is MIS by the balance heuristic.
    #[inline(always)]
    pub fn scatter_within(
        &self,
        length: Floats<S>,
        shares: Vectors<S>,
        (toward, share): (&Equiangular<S>, Floats<S>),
        [u, mut v]: [Floats<S>; 2],
    ) -> Flights<S> {
        let (aimed, scattered) = (v.bernoulli(share), shares.times(self.scattered(length)));
        let [angled, total] = toward.sample([u, v]);
        let usable = total.above(1e-30) & total.is_finite();
        let (aimed, share) = (aimed & usable, usable.select(share, 0.0));
        let rate = pick(self.extinction, scattered, v);
        let flight = -(u * (-rate * length).exp_m1()).ln_1p() / rate;
        let t = aimed.select(angled, flight).max(0.0).min(length);
        let value = self.scattering.times(self.transmittance(t));
        let angular = share.above(0.0).select(toward.falloff(t) / total, 0.0);
        let pdf = angular.mixed(shares.dot(value) / scattered.element_sum(), share);
        let collided = pdf.above(0.0) & scattered.element_sum().above(0.0);
        Flights { t, collided, weight: weight(value, pdf) }
    }
}

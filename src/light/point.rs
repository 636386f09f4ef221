//! Point lights, a [`Luminaire`] in each lane.

use std::f32::consts::PI;

use glam::{Mat3A, Vec3A};

use super::luminaire::{Cone, Falloff, Luminaire, Slide};
use super::sample::LightSamples;
use super::tree::Cluster;
use crate::geometry::Bounds;
use crate::simd::{Floats, Mask, Real, Simd, Table, Uints, Vectors, outlined};

/// All of a scene's.
pub(super) struct PointLights {
    table: Table,
    /// For each that has a slide or is stretched: the way into its own space, and the slide.
    beams: Vec<Option<(Mat3A, Option<Slide>)>>,
}

impl PointLights {
    pub fn new(lights: &[Luminaire]) -> Self {
        let beam = |light: &Luminaire| light.is_shaped().then(|| (light.to_world.inverse(), light.slide.clone()));
        Self { table: Table::new(lights.iter().map(Luminaire::row)), beams: lights.iter().map(beam).collect() }
    }

    #[inline(always)]
    pub fn gather<S: Simd>(&self, index: Uints<S>) -> Points<'_, S> {
        let row: [_; 15] = self.table.gather(index);
        let (position, peak, axis) = (Vectors::at(&row, 0), Vectors::at(&row, 3), Vectors::at(&row, 6));
        let (falloff, shaped) = (row[11].to_bits(), row[13].above(0.0));
        Points {
            position,
            peak,
            axis,
            depth: row[14],
            rim: row[9],
            width: row[10],
            falloff,
            per_range: row[12],
            shaped,
            index,
            all: self,
        }
    }

    #[inline(never)]
    pub fn sample<S: Simd>(&self, index: Uints<S>, from: &Vectors<S>, active: Mask<S>) -> LightSamples<S> {
        outlined!(active.simd(), {
            let points = self.gather(index);
            let offset = points.position - *from;
            let distance = offset.length_squared().sqrt();
            let wi = offset * (1.0 / distance);
            let radiance = points.intensity(-wi, active) * (points.fade(distance) / distance.squared());
            let pdf = radiance.element_sum().is_finite().select(distance.constant(1.0), 0.0);
            LightSamples {
                wi,
                source: index,
                distance,
                reach: distance * (1.0 - 1e-4),
                radiance,
                pdf,
                discrete: active,
            }
        })
    }
}

impl Luminaire {
    /// Whether its cone and slide must be looked up in its own space.
    pub(crate) fn is_shaped(&self) -> bool {
        let gram = self.to_world.transpose() * self.to_world;
        self.slide.is_some() || !gram.abs_diff_eq(Mat3A::IDENTITY * gram.x_axis.x, 1e-4 * gram.x_axis.x)
    }

    pub(super) fn cluster(&self) -> Cluster {
        // As a ball of this power, it is equally bright.
        let share = self.slide.as_ref().map_or(1.0, |slide| slide.picture.mean().element_sum() / 3.0);
        let power = self.intensity.abs().element_sum() / 3.0 * PI * share;
        let is_forward = self.slide.is_some() || self.cone.is_some_and(|cone| cone.outer < 90.0);
        let facing = if is_forward { self.to_world.inverse().row(2).normalize_or_zero() } else { Vec3A::ZERO };
        Cluster { bounds: Bounds::of([self.position]), power, facing, thickness: 0.0 }
    }

    /// Its row of the table that [`PointLights::gather`] reads.
    fn row(&self) -> [f32; 16] {
        let (axis, ramp) = self.cone.map_or((Vec3A::ZERO, [0.0; 3]), |Cone { inner, outer, falloff }| {
            let [inner, outer] = [inner, outer].map(f32::to_radians);
            let [rim, width] = match falloff {
                Falloff::Linear => [outer, (outer - inner).max(1e-6)],
                Falloff::Smooth => [outer.cos(), (inner.cos() - outer.cos()).max(1e-3)],
                Falloff::Smoothstep | Falloff::Quartic => [outer.cos(), (inner.cos() - outer.cos()).max(1e-7)],
            };
            let axis = if self.is_shaped() { Vec3A::Z } else { self.to_world.z_axis.normalize() };
            (axis, [rim, width, f32::from_bits(falloff as u32)])
        });
        let outer = self.cone.filter(|_| !self.is_shaped()).map_or(PI, |cone| cone.outer.to_radians().clamp(1e-6, PI));
        let rest = [self.range.recip(), self.is_shaped().into(), 2.0 * (outer / 2.0).sin().powi(2)];
        Table::row(&[&self.position.to_array(), &self.intensity.to_array(), &axis.to_array(), &ramp, &rest])
    }
}

pub(super) struct Points<'a, S: Simd> {
    pub position: Vectors<S>,
    peak: Vectors<S>,
    /// Zero where there is no cone.
    pub axis: Vectors<S>,
    /// Of a cap about `axis` that holds all its light: 2 for the whole sphere.
    pub depth: Floats<S>,
    /// Where the light begins, and how much further in it is full: in the angle if `falloff` is linear, else in its cosine.
    rim: Floats<S>,
    width: Floats<S>,
    falloff: Uints<S>,
    per_range: Floats<S>,
    shaped: Mask<S>,
    index: Uints<S>,
    all: &'a PointLights,
}

impl<S: Simd> Points<'_, S> {
    /// Power per solid angle.
    #[inline(always)]
    pub fn intensity(&self, mut outward: Vectors<S>, active: Mask<S>) -> Vectors<S> {
        let mut peak = self.peak;
        for lane in (active & self.shaped).lanes() {
            if let Some((to_local, slide)) = &self.all.beams[self.index[lane] as usize] {
                let local = (*to_local * outward.get(lane)).normalize();
                outward.set(lane, local);
                peak.set(lane, slide.as_ref().map_or(Vec3A::ONE, |slide| slide.factor(local)) * peak.get(lane));
            }
        }
        let spot = !self.axis.is_zero();
        if !spot.any() {
            return peak;
        }
        let (cos, linear) = (self.axis.dot(outward), self.falloff.is(Falloff::Linear as u32));
        let angle = self.axis.cross(outward).length_squared().sqrt().atan2(cos);
        let ramp = (linear.select(self.rim - angle, cos - self.rim) / self.width).max(0.0).min(1.0);
        let curve = self.falloff.is(Falloff::Quartic as u32).select(ramp.squared(), 1.0);
        let curve = self.falloff.is(Falloff::Smoothstep as u32).select(3.0 - 2.0 * ramp, curve);
        peak * spot.select(linear.select(ramp, ramp.squared() * curve), 1.0)
    }

    /// What its range leaves of its light at a distance.
    #[inline(always)]
    pub fn fade(&self, distance: Floats<S>) -> Floats<S> {
        (1.0 - (distance * self.per_range).squared().squared()).max(0.0)
    }
}

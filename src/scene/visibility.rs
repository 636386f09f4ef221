//! What rays meet in a scene, once cut-outs and hidden emitters have let them through.

use glam::Vec3A;

use super::Scene;
use crate::bsdf::Surfaces;
use crate::geometry::{Hits, Primitive, Ray, Rays, Stacks, Surface};
use crate::light::{LightSampler, Receivers};
use crate::simd::{Floats, Groups, Level, Mask, Simd, Uints, Vectors, dispatch, outlined};

/// The point that one ray has met.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Contact {
    pub distance: f32,
    pub surface: Surface,
    pub material: usize,
    position: Vec3A,
    lift: Vec3A,
    primitive: Primitive,
}

impl Contact {
    /// The ray that leaves along `direction`.
    pub fn spawn(&self, direction: Vec3A) -> Ray {
        let origin = self.position + self.lift * self.lift.dot(direction).signum();
        Ray { leaves: self.primitive, ..Ray::new(origin, direction) }
    }
}

impl Scene {
    /// The nearest solid hits of the rays in `active`. Those `from_camera` also pass through hidden emitters
    /// and the backs of single-sided surfaces.
    #[inline(always)]
    pub(crate) fn intersect<S: Simd>(
        &self,
        rays: &Rays<S>,
        active: Mask<S>,
        from_camera: bool,
        stacks: &mut Stacks,
    ) -> Hits<S> {
        let mut hits = self.aggregate.intersect::<S, false>(rays, active, stacks);
        if self.objects.any_masked || from_camera && (self.description().hide_emitters || self.objects.any_culled) {
            self.pass_through_holes(rays, &mut hits, from_camera, stacks);
        }
        hits
    }

    /// The rays in `active` that have something solid in their way.
    #[inline(always)]
    pub(crate) fn occluded<S: Simd>(&self, rays: &Rays<S>, active: Mask<S>, stacks: &mut Stacks) -> Mask<S> {
        let hits = self.aggregate.intersect::<S, true>(rays, active, stacks);
        if !self.objects.any_masked {
            return hits.found();
        }
        // A cut-out may have been met out of order, so those rays start again and take their hits nearest first.
        let unsure = hits.found() & self.objects.of(self.aggregate.objects(&hits)).masked;
        if unsure.any() {
            hits.found() & !unsure | self.intersect(rays, unsure, false, stacks).found()
        } else {
            hits.found()
        }
    }

    #[inline(never)]
    fn pass_through_holes<S: Simd>(&self, rays: &Rays<S>, hits: &mut Hits<S>, from_camera: bool, stacks: &mut Stacks) {
        outlined!(hits.t.simd(), {
            let mut fresh = hits.found();
            loop {
                let seen = self.objects.of(self.aggregate.objects(hits));
                let seen_directly = fresh & Mask::splat(fresh.simd(), from_camera);
                let mut passing =
                    seen_directly & seen.glows & Mask::splat(fresh.simd(), self.description().hide_emitters);
                let (masked, culled) = (fresh & seen.masked, seen_directly & seen.culled);
                if (masked | culled).any() {
                    let at = self.aggregate.interactions(rays, hits, masked | culled);
                    passing = passing | culled & at.geometric_normal.dot(rays.direction).above(0.0);
                    if let Some(materials) =
                        Groups::by(seen.material, masked, |index| &self.materials()[index as usize].material)
                    {
                        let (departures, locations) = (at.departures(hits), at.locations(hits));
                        let surface = |lane| self.aggregate.surface(&departures, &locations, at.normal.get(lane), lane);
                        let mut surfaces = Surfaces::new(masked.simd(), &surface);
                        let uv = &surfaces.of(masked).uv;
                        let opacity = materials.merge(masked.simd(), |material, lanes| material.opacities(uv, lanes));
                        passing = passing | masked & !coin(rays, hits.t, at.object).below(opacity);
                    }
                }
                if !passing.any() {
                    return stacks.passed.clear();
                }
                let near = stacks.passed.add(hits, passing);
                hits.replace(passing, &self.aggregate.intersect::<S, false>(&Rays { near, ..*rays }, passing, stacks));
                fresh = passing & hits.found();
            }
        });
    }

    /// The light that rays from `from` find at once, and the density with which `lights` draws their directions.
    #[inline(always)]
    pub(crate) fn light_along<S: Simd>(
        &self,
        lights: &LightSampler,
        from: &Receivers<S>,
        rays: &Rays<S>,
        active: Mask<S>,
    ) -> (Vectors<S>, Floats<S>) {
        let hits = self.intersect(rays, active, false, &mut Stacks::default());
        let at = self.aggregate.interactions(rays, &hits, hits.found());
        let (seen, escaped) = (self.objects.of(at.object), active & !hits.found());
        let (mut radiance, mut pdf) = lights.emitted(from, &rays.direction, &at, seen.lamp, hits.found() & seen.glows);
        lights.background(
            from,
            rays.direction,
            escaped,
            #[inline(always)]
            |_, sky, density| {
                (radiance, pdf) = (escaped.select(radiance + sky, radiance), escaped.select(pdf + density, pdf));
            },
        );
        (radiance, pdf)
    }

    /// For one ray that starts in `nesting`, the nestings in front of the solid that it hits and behind it.
    pub(crate) fn nestings_at_hit(&self, ray: &Ray, from_camera: bool, nesting: u32) -> [u32; 2] {
        let Some(media) = &self.media else { return [0; 2] };
        dispatch!(Level::new(), simd => {
            let ((rays, both), stacks) = (Rays::from_slice(simd, &[*ray; 2]), &mut Stacks::default());
            let hits = self.intersect(&rays, both, from_camera, stacks);
            let at = self.aggregate.interactions(&rays, &hits, hits.found());
            let mut walk = media.walk(&Rays { far: hits.t, ..rays }, Uints::splat(simd, nesting), both);
            while walk.next(stacks).is_some() {}
            let way = [-rays.direction, Mask::first(simd, 1).select(at.geometric_normal, -at.geometric_normal)];
            let beyond = media.nesting_along(&self.aggregate, &at.departures(&hits), way, walk.nesting, both);
            [beyond[0], beyond[1]]
        })
    }

    /// One ray's nearest solid hit.
    pub(crate) fn first_hit(&self, ray: &Ray, from_camera: bool) -> Option<Contact> {
        dispatch!(Level::new(), simd => {
            let (rays, active) = Rays::from_slice(simd, &[*ray]);
            let hits = self.intersect(&rays, active, from_camera, &mut Stacks::default());
            let at = self.aggregate.interactions(&rays, &hits, hits.found());
            let (material, lift) = (self.objects.of(at.object).material[0] as usize, at.departures(&hits).lift.get(0));
            hits.found().any().then(|| Contact {
                distance: hits.t[0],
                surface: self.aggregate.surface(&at.departures(&hits), &at.locations(&hits), at.normal.get(0), 0).surface,
                material,
                position: at.position.get(0),
                lift,
                primitive: hits.primitive.get(0),
            })
        })
    }
}

/// A number in [0, 1) from a ray's own random bits, which decides whether it passes through an object's cut-out at `t`.
#[inline(always)]
pub(super) fn coin<S: Simd>(Rays { origin, direction, .. }: &Rays<S>, t: Floats<S>, object: Uints<S>) -> Floats<S> {
    let mut bits = t.to_bits() + object.hashed();
    for word in [origin.x, origin.y, origin.z, direction.x, direction.y, direction.z] {
        bits = bits.hashed() + word.to_bits();
    }
    bits.hashed().to_unit()
}

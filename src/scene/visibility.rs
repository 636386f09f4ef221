//! What rays meet in a scene, once cut-outs and hidden emitters have let them through.

use std::slice::from_mut;

use glam::{Vec2, Vec3A};

use super::Scene;
use super::objects::{Bindings, Property};
use crate::bsdf::Surfaces;
use crate::geometry::{Hits, Primitive, Query, Ray, Rays, Sites, Stacks, Surface};
use crate::light::{LightSampler, Receivers};
use crate::simd::{BATCHES, Floats, Groups, Level, Mask, Simd, Uints, Vectors, dispatch, outlined};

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
        let mut query = Query::new(*rays, active);
        self.trace(from_mut(&mut query), from_camera, stacks);
        query.hits
    }

    /// The same for a stream.
    #[inline(always)]
    pub(crate) fn trace<S: Simd>(&self, stream: &mut [Query<S>], from_camera: bool, stacks: &mut Stacks) {
        self.aggregate.trace::<S, false>(stream, stacks);
        if self.objects.any_masked || from_camera && (self.description().hide_emitters || self.objects.any_culled) {
            self.pass_through_holes(stream, [from_camera, true], stacks);
        }
    }

    /// The rays in `active` that have something solid in their way.
    #[inline(always)]
    pub(crate) fn occluded<S: Simd>(&self, rays: &Rays<S>, active: Mask<S>, stacks: &mut Stacks) -> Mask<S> {
        let mut query = Query::new(*rays, active);
        self.find_blockers(from_mut(&mut query), stacks);
        query.hits.found()
    }

    /// Finds some solid hit of each ray of a stream that has one, at no true distance.
    #[inline(always)]
    pub(crate) fn find_blockers<S: Simd>(&self, stream: &mut [Query<S>], stacks: &mut Stacks) {
        self.aggregate.trace::<S, true>(stream, stacks);
        if self.objects.any_masked {
            self.pass_through_holes(stream, [false, false], stacks);
        }
    }

    /// The blockers that thin glass may yet let light through.
    #[inline(always)]
    pub(crate) fn are_thin<S: Simd>(&self, hits: &Hits<S>) -> Mask<S> {
        if !self.objects.any_thin {
            return Mask::splat(hits.t.simd(), false);
        }
        hits.found() & self.objects.of(self.aggregate.objects(hits, hits.found())).are(Property::Thin)
    }

    /// Takes rays on from hits that are holes. Where those are not `in_order`, rays that have met a cut-out start again.
    #[inline(never)]
    fn pass_through_holes<S: Simd>(
        &self,
        stream: &mut [Query<S>],
        [from_camera, mut in_order]: [bool; 2],
        stacks: &mut Stacks,
    ) {
        outlined!(stream[0].active.simd(), {
            let mut given = [(stream[0].rays.near, stream[0].active); BATCHES];
            stream.iter().zip(&mut given).for_each(|(query, given)| *given = (query.rays.near, query.active));
            loop {
                let mut any = false;
                for (batch, Query { rays, active, hits }) in stream.iter_mut().enumerate() {
                    *active = *active & hits.found();
                    if active.any() {
                        let seen = self.objects.of(self.aggregate.objects(hits, *active));
                        *active = if in_order {
                            self.holes(rays, hits, &seen, from_camera, *active)
                        } else {
                            *active & seen.are(Property::Masked)
                        };
                    }
                    if in_order && active.any() {
                        rays.near = stacks.passed.add(batch, hits, *active);
                    }
                    any |= active.any();
                }
                if !any {
                    break;
                }
                self.aggregate.trace::<S, false>(stream, stacks);
                in_order = true;
            }
            stacks.passed.clear();
            stream.iter_mut().zip(&given).for_each(|(query, given)| (query.rays.near, query.active) = *given);
        });
    }

    /// The hits among `fresh` that let their rays through.
    #[inline(always)]
    fn holes<S: Simd>(
        &self,
        rays: &Rays<S>,
        hits: &Hits<S>,
        seen: &Bindings<S>,
        from_camera: bool,
        fresh: Mask<S>,
    ) -> Mask<S> {
        let seen_directly = fresh & Mask::splat(fresh.simd(), from_camera);
        let mut passing =
            seen_directly & seen.are(Property::Glowing) & Mask::splat(fresh.simd(), self.description().hide_emitters);
        let (masked, culled) = (fresh & seen.are(Property::Masked), seen_directly & seen.are(Property::Culled));
        if !(masked | culled).any() {
            return passing;
        }
        let at = self.aggregate.interactions(rays, hits, masked | culled);
        passing = passing | culled & at.geometric_normal.dot(rays.direction).above(0.0);
        let material = |index| &self.materials()[index as usize].material;
        let Some(materials) = Groups::by(seen.material, masked, material) else { return passing };
        let (departures, locations) = (at.departures(hits), at.locations(hits));
        let locate = self.aggregate.locator(&departures, &locations, &at.normal);
        let mut surfaces = Surfaces::new(masked.simd(), &locate);
        let uv = surfaces.uv(masked);
        let opacity = materials.merge(masked.simd(), |material, lanes| material.opacities(uv, lanes));
        passing | masked & !coin(rays, hits.t, at.object).below(opacity)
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
        let (mut radiance, mut pdf) =
            lights.emitted(from, &rays.direction, &at, seen.lamp, hits.found() & seen.are(Property::Glowing));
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
            let (material, departures) = (self.objects.of(at.object).material[0] as usize, at.departures(&hits));
            let mut sites = Sites::zero(simd);
            self.aggregate.locator(&departures, &at.locations(&hits), &at.normal)(&mut sites, hits.found(), true);
            let (geometric_normal, normal) = (at.geometric_normal.get(0), at.normal.get(0));
            let (uv, dp_du, dp_dv) = (Vec2::new(sites.uv.u[0], sites.uv.v[0]), sites.dp_du.get(0), sites.dp_dv.get(0));
            hits.found().any().then(|| Contact {
                distance: hits.t[0],
                surface: Surface { geometric_normal, normal, uv, dp_du, dp_dv },
                material,
                position: at.position.get(0),
                lift: departures.lift.get(0),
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

//! What rays meet in a scene, once cut-outs and hidden emitters have let them through.

use std::slice::{from_mut, from_ref};

use glam::{Vec2, Vec3A};

use super::Scene;
use crate::bsdf::Surfaces;
use crate::geometry::{Hits, Primitive, Ray, Rays, Sites, Stacks, Surface};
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

/// The rays of a stream that have some surface in their way, and those of them that thin glass may yet let through.
pub(crate) struct Blockers {
    pub any: u64,
    pub maybe_thin: u64,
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
        let mut hits = Hits::misses(rays);
        self.intersect_stream(from_ref(rays), active.in_stream(0), from_camera, from_mut(&mut hits), stacks);
        hits
    }

    /// The same for several batches.
    #[inline(always)]
    pub(crate) fn intersect_stream<S: Simd>(
        &self,
        rays: &[Rays<S>],
        active: u64,
        from_camera: bool,
        hits: &mut [Hits<S>],
        stacks: &mut Stacks,
    ) {
        self.aggregate.intersect_stream::<S, false>(rays, active, hits, stacks);
        if self.objects.any_masked || from_camera && (self.description().hide_emitters || self.objects.any_culled) {
            self.pass_through_holes(rays, hits, from_camera, stacks);
        }
    }

    /// The rays in `active` that have something solid in their way.
    #[inline(always)]
    pub(crate) fn occluded<S: Simd>(&self, rays: &Rays<S>, active: Mask<S>, stacks: &mut Stacks) -> Mask<S> {
        let blockers = self.blockers(from_ref(rays), active.in_stream(0), &mut [Hits::misses(rays)], stacks);
        Mask::of_stream(active.simd(), blockers.any, 0)
    }

    /// What lies in the way of the `active` rays of a stream. It needs room for their `hits`.
    #[inline(always)]
    pub(crate) fn blockers<S: Simd>(
        &self,
        rays: &[Rays<S>],
        active: u64,
        hits: &mut [Hits<S>],
        stacks: &mut Stacks,
    ) -> Blockers {
        self.aggregate.intersect_stream::<S, true>(rays, active, hits, stacks);
        let (mut found, mut unsure) = (Blockers { any: 0, maybe_thin: 0 }, 0);
        for (batch, hits) in hits.iter().enumerate() {
            found.any |= hits.found().in_stream(batch);
            if self.objects.any_masked || self.objects.any_thin {
                let object = self.objects.of(self.aggregate.objects(hits));
                unsure |= (hits.found() & object.masked).in_stream(batch);
                found.maybe_thin |= (hits.found() & (object.masked | object.thin)).in_stream(batch);
            }
        }
        // A cut-out may have been met out of order, so those rays start again and take their hits nearest first.
        if unsure != 0 {
            self.intersect_stream(rays, unsure, false, hits, stacks);
            for (batch, hits) in hits.iter().enumerate() {
                found.any &= !(unsure & (!hits.found()).in_stream(batch));
            }
        }
        found.maybe_thin &= if self.objects.any_thin { found.any } else { 0 };
        found
    }

    #[inline(never)]
    fn pass_through_holes<S: Simd>(
        &self,
        rays: &[Rays<S>],
        hits: &mut [Hits<S>],
        from_camera: bool,
        stacks: &mut Stacks,
    ) {
        let simd = rays[0].far.simd();
        outlined!(simd, {
            let (mut passing, mut onward) = (u64::MAX, None);
            loop {
                let fresh = std::mem::take(&mut passing);
                for (batch, (own, hits)) in rays.iter().zip(&*hits).enumerate() {
                    let lanes = self.holes(own, hits, from_camera, hits.found() & Mask::of_stream(simd, fresh, batch));
                    if lanes.any() {
                        let (rays, _) = onward.get_or_insert(([*own; BATCHES], [*hits; BATCHES]));
                        rays[batch] = Rays { near: stacks.passed.add(batch, hits, lanes), ..*own };
                        passing |= lanes.in_stream(batch);
                    }
                }
                let Some((onward, found)) = onward.as_mut().filter(|_| passing != 0) else {
                    return stacks.passed.clear();
                };
                self.aggregate.intersect_stream::<S, false>(
                    &onward[..rays.len()],
                    passing,
                    &mut found[..rays.len()],
                    stacks,
                );
                for (batch, (hits, found)) in hits.iter_mut().zip(&*found).enumerate() {
                    hits.replace(Mask::of_stream(simd, passing, batch), found);
                }
            }
        });
    }

    /// The hits among `fresh` that let their rays through.
    #[inline(always)]
    fn holes<S: Simd>(&self, rays: &Rays<S>, hits: &Hits<S>, from_camera: bool, fresh: Mask<S>) -> Mask<S> {
        if !fresh.any() {
            return fresh;
        }
        let (seen, seen_directly) =
            (self.objects.of(self.aggregate.objects(hits)), fresh & Mask::splat(fresh.simd(), from_camera));
        let mut passing = seen_directly & seen.glows & Mask::splat(fresh.simd(), self.description().hide_emitters);
        let (masked, culled) = (fresh & seen.masked, seen_directly & seen.culled);
        if !(masked | culled).any() {
            return passing;
        }
        let at = self.aggregate.interactions(rays, hits, masked | culled);
        passing = passing | culled & at.geometric_normal.dot(rays.direction).above(0.0);
        let material = |index| &self.materials()[index as usize].material;
        let Some(materials) = Groups::by(seen.material, masked, material) else { return passing };
        let (departures, locations) = (at.departures(hits), at.locations(hits));
        let locate = |sites: &mut _, lanes, tangents| {
            self.aggregate.locate((&departures, &locations, &at.normal), sites, lanes, tangents)
        };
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
            let mut sites = Sites::zero(simd);
            self.aggregate.locate((&at.departures(&hits), &at.locations(&hits), &at.normal), &mut sites, hits.found(), true);
            let (geometric_normal, normal) = (at.geometric_normal.get(0), at.normal.get(0));
            let (uv, dp_du, dp_dv) = (Vec2::new(sites.uv.u[0], sites.uv.v[0]), sites.dp_du.get(0), sites.dp_dv.get(0));
            hits.found().any().then(|| Contact {
                distance: hits.t[0],
                surface: Surface { geometric_normal, normal, uv, dp_du, dp_dv },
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

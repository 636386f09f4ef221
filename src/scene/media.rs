//! Which medium a path is in, and where along a ray that changes.
//!
//! A path's *nesting* is a stack of the media that it has entered and not yet left, packed into one word. An empty one
//! stands for the medium around everything. Boundaries that rays may pass straight through have a hierarchy of their
//! own, and invisible ones are in no other, so the search for what stops a ray knows nothing of media.

use std::collections::HashMap;
use std::sync::Arc;

use glam::Vec3A;

use super::boundaries::{is_invisible, pivots};
use super::{Description, studio};
use crate::bsdf::Material;
use crate::geometry::{Aggregate, Departures, Hits, Placement, Primitives, Ray, Rays, Stacks};
use crate::medium::{Boundary, Medium, MediumError, MediumTable, Pivot, Stretches};
use crate::simd::{Floats, Level, Mask, Simd, Table, Uints, Vectors, dispatch, outlined};

const HOLDS: u32 = 1;
const BETWEEN: u32 = 2;
const PASSABLE: u32 = 4;

pub(crate) struct Media {
    pub table: MediumTable,
    /// In the order of the table. As materials, they follow the scene's own.
    pub(super) phases: Vec<Material>,
    /// The lights that have a place, and so fall off with distance.
    pub pivots: Vec<Pivot>,
    /// The interior, the exterior and the flags of each object, and of each object of `passable`.
    objects: Table,
    passable_objects: Table,
    pub(super) passable: Option<Aggregate>,
    /// Whether two passable boundaries could coincide.
    several: bool,
    /// The flags of all objects, and of those that can stop a ray.
    flags: u32,
    solid_flags: u32,
    /// The bits of one entry of a nesting.
    bits: u32,
}

fn is_passable(material: &Material) -> bool {
    material.is_masked() || material.optics().thin
}

impl Media {
    /// `None` if the scene has none.
    pub(super) fn new(description: &Description) -> Result<Option<Self>, MediumError> {
        let Description { objects, materials, medium: around, .. } = description;
        if around.is_none() && objects.iter().all(|object| object.boundary.is_none()) {
            return Ok(None);
        }
        let (mut media, mut places) = (Vec::<(Arc<Medium>, f32)>::new(), HashMap::new());
        let mut place = |medium: Option<&Arc<Medium>>, size: f32| {
            let place = *places.entry(medium.map(Arc::as_ptr)).or_insert_with(|| {
                media.push((medium.cloned().unwrap_or_default(), 0.0));
                media.len() - 1
            });
            media[place].1 = media[place].1.max(size);
            place as u32
        };
        place(around.as_ref(), 0.0);
        let (mut rows, mut passable_rows, mut placements) = (Vec::new(), Vec::new(), Vec::new());
        let (mut extents, mut flags, mut solid_flags) = (studio::Extents::default(), 0, 0);
        for object in objects {
            let mut size = || {
                let [low, high] = extents.of(object);
                low.distance(high) as f32
            };
            let mut row = match &object.boundary {
                None => [0; 3],
                Some(Boundary::Holds(medium)) => [place(Some(medium), size()), 0, HOLDS],
                Some(Boundary::Between { interior, exterior }) => {
                    [place(interior.as_ref(), size()), place(exterior.as_ref(), 0.0), BETWEEN]
                }
            };
            if object.boundary.is_some() && is_passable(&materials[object.material].material) {
                let index = placements.len() as u32;
                placements.push(Placement::new(&object.shape, object.to_world, object.flip_normals, index));
                passable_rows.push(Table::row(&[&row.map(f32::from_bits)]));
                row[2] |= PASSABLE;
            }
            flags |= row[2];
            solid_flags |= if is_invisible(object, description) { 0 } else { row[2] };
            rows.push(Table::row(&[&row.map(f32::from_bits)]));
        }
        media.iter().try_for_each(|(medium, _)| medium.validate())?;
        Ok(Some(Self {
            table: MediumTable::new(&media),
            phases: media.iter().map(|(medium, _)| Material::Phase(medium.phase)).collect(),
            pivots: pivots(description, &mut extents),
            objects: Table::new(rows),
            passable_objects: Table::new(passable_rows),
            several: placements.len() > 1,
            passable: (!placements.is_empty()).then(|| Aggregate::new(placements)),
            flags,
            solid_flags,
            bits: media.len().next_power_of_two().ilog2().max(1),
        }))
    }

    /// The nesting of paths that go on behind some boundaries, or else in front, having `crossed` them or bounced.
    #[inline(always)]
    fn beyond<S: Simd>(&self, row: [Floats<S>; 3], nesting: Uints<S>, [behind, crossed]: [Mask<S>; 2]) -> Uints<S> {
        let (interior, exterior, flags) = (row[0].to_bits(), row[1].to_bits(), row[2].to_bits());
        let mut next = flags.has(BETWEEN).select(behind.select(interior, exterior), nesting);
        next = (flags.has(HOLDS) & crossed & behind).select(nesting << self.bits | interior, next);
        // Where bodies overlap, the one that is left need not be the last that was entered.
        let (mut leaving, mut shift) = (flags.has(HOLDS) & crossed & !behind, 0);
        while leaving.any() && shift + self.bits <= 32 {
            let (rest, lower) = (nesting >> shift, nesting & ((1 << shift) - 1));
            let found = leaving & (rest & ((1 << self.bits) - 1)).is(interior);
            next = found.select(rest >> self.bits << shift | lower, next);
            (leaving, shift) = (leaving & !found & !rest.is(0), shift + self.bits);
        }
        next
    }

    /// The nesting of paths that came to points of `solids` from `wo`, and leave along `wi`.
    #[inline(always)]
    pub fn nesting_along<S: Simd>(
        &self,
        solids: &Aggregate,
        from: &Departures<S>,
        [wo, wi]: [Vectors<S>; 2],
        nesting: Uints<S>,
        active: Mask<S>,
    ) -> Uints<S> {
        if self.solid_flags == 0 {
            return nesting;
        }
        let mut hits = Hits::misses(&Rays::new(wo, wi, from.leaves));
        let misses = hits;
        hits.primitive = from.leaves;
        hits.replace(!active, &misses);
        if !hits.found().any() {
            return nesting;
        }
        let (was_behind, behind) = (from.lift.dot(wo).below(0.0), from.lift.dot(wi).below(0.0));
        let row = self.objects.gather(solids.objects(&hits, hits.found()));
        hits.found().select(self.beyond(row, nesting, [behind, behind ^ was_behind]), nesting)
    }

    /// The nesting at a point, from the boundaries that a ray crosses on its way there from far above.
    pub(super) fn nesting_at(&self, solids: &Aggregate, point: Vec3A) -> u32 {
        if self.flags & HOLDS == 0 {
            return 0;
        }
        // Askew, to miss the edges of boxes.
        let ray = Ray::new(point, Vec3A::new(0.1237, 1.0, 0.0719).normalize());
        let passable = self.passable.iter().map(|aggregate| (aggregate, &self.passable_objects));
        let searches: Vec<_> = passable.chain([(solids, &self.objects)]).collect();
        dispatch!(Level::new(), simd => {
            let ((rays, one), mut crossings) = (Rays::from_slice(simd, &[ray]), Vec::new());
            for (aggregate, rows) in searches {
                let (mut rays, stacks) = (rays, &mut Stacks::default());
                while let hits = aggregate.intersect(&rays, one, stacks) && hits.found().any() {
                    let at = aggregate.interactions(&rays, &hits, one);
                    let row: [_; 3] = rows.gather(at.object);
                    if row[2][0].to_bits() == HOLDS {
                        crossings.push((hits.t[0], row, at.geometric_normal.dot(rays.direction).above(0.0)));
                    }
                    rays.near = stacks.passed.add(0, &hits, one);
                }
            }
            crossings.sort_by(|a, b| b.0.total_cmp(&a.0));
            let cross = |nesting, &(_, row, inward)| self.beyond(row, nesting, [inward, one]);
            crossings.iter().fold(Uints::splat(simd, 0), cross)[0]
        })
    }

    /// The share of light that gets along rays, which is estimated with the random `key`, and the nesting at their ends.
    #[inline(never)]
    pub fn transmittance<S: Simd>(
        &self,
        rays: &Rays<S>,
        (&nesting, &key): (&Uints<S>, &Uints<S>),
        active: Mask<S>,
        stacks: &mut Stacks,
    ) -> (Vectors<S>, Uints<S>) {
        outlined!(active.simd(), {
            let (mut walk, mut key, mut left) =
                (self.walk(rays, nesting, active), key, Vectors::zero(active.simd()) + 1.0);
            while let Some((along, filled)) = walk.next(stacks) {
                key = (key + 1).hashed();
                if filled.any() {
                    left = filled.select(left.times(self.table.transmittance(&along, key, filled)), left);
                    walk.open = walk.open & !left.is_zero();
                }
            }
            (left, walk.nesting)
        })
    }

    /// Cuts rays into stretches, at the boundaries before their `far`.
    #[inline(always)]
    pub fn walk<S: Simd>(&self, rays: &Rays<S>, nesting: Uints<S>, active: Mask<S>) -> Walk<'_, S> {
        let search = Rays { far: rays.far, ..Rays::new(rays.origin, rays.direction, Primitives::none(active.simd())) };
        Walk { media: self, search, near: rays.near, nesting, open: active }
    }
}

/// Rays on their way through media.
pub(crate) struct Walk<'a, S: Simd> {
    media: &'a Media,
    search: Rays<S>,
    near: Floats<S>,
    /// At the end of the latest stretch, past its boundary.
    pub nesting: Uints<S>,
    /// The lanes that have further stretches. Take out those that need none.
    pub open: Mask<S>,
}

impl<S: Simd> Walk<'_, S> {
    /// The next stretches, and the lanes in which those are not empty space.
    #[inline(never)]
    pub fn next(&mut self, stacks: &mut Stacks) -> Option<(Stretches<S>, Mask<S>)> {
        outlined!(self.open.simd(), {
            let (media, rays, active) = (self.media, Rays { ..self.search }, self.open);
            if !active.any() {
                stacks.passed.clear();
                return None;
            }
            let index = self.nesting & ((1 << media.bits) - 1);
            let (mut far, near) = (rays.far, self.near);
            self.open = Mask::splat(active.simd(), false);
            if let Some(passable) = &media.passable
                && let hits = passable.intersect(&rays, active, stacks)
                && hits.found().any()
            {
                let at = passable.interactions(&rays, &hits, hits.found());
                let cos = at.geometric_normal.dot(rays.direction);
                // A ray that ends on a floor has not crossed a boundary that lies in that floor.
                let rounding = hits.t.mul_add(4.0 * f32::EPSILON, at.error * 2.0);
                self.open = hits.found() & ((rays.far - hits.t) * cos.abs()).above(rounding);
                let row = media.passable_objects.gather(at.object);
                self.nesting =
                    self.open.select(media.beyond(row, self.nesting, [cos.below(0.0), self.open]), self.nesting);
                self.search.near = if media.several { stacks.passed.add(0, &hits, self.open) } else { hits.t };
                (far, self.near) = (self.open.select(hits.t, far), hits.t.max(near));
            }
            let medium = media.table.properties(index);
            let filled = active & !medium.is_empty() & near.below(far);
            Some((Stretches { origin: rays.origin, direction: rays.direction, near, far, index, medium }, filled))
        })
    }
}

//! Rays against all the shapes of a scene, one or more batches at a time.

use std::slice::{from_mut, from_ref};
use std::sync::Arc;

use super::aggregate::Instance;
use super::bvh::{Bvh, Leaves, Walks};
use super::passed::Passed;
use super::triangles::Sheared;
use super::{Aggregate, Analytic, Hits, Primitive, Primitives, Rays, vast};
use crate::simd::{BATCHES, Floats, LANES, Mask, SetLanes, Simd, Uints, outlined};

impl Aggregate {
    /// How many batches are best traced together.
    pub fn stream_batches(&self) -> usize {
        if self.triangles.is_some() || self.shape_bvh.is_some() || self.instance_bvh.is_some() { BATCHES } else { 1 }
    }

    /// The nearest hit of each ray in `active` or, with `ANY`, whichever is found first, at no true distance. Other lanes
    /// miss.
    #[inline(always)]
    pub fn intersect<S: Simd, const ANY: bool>(&self, rays: &Rays<S>, active: Mask<S>, stacks: &mut Stacks) -> Hits<S> {
        let mut hits = Hits::misses(rays);
        self.intersect_stream::<S, ANY>(from_ref(rays), active.in_stream(0), from_mut(&mut hits), stacks);
        hits
    }

    /// The same for up to [`BATCHES`] batches.
    #[inline(never)]
    pub fn intersect_stream<S: Simd, const ANY: bool>(
        &self,
        rays: &[Rays<S>],
        active: u64,
        hits: &mut [Hits<S>],
        stacks: &mut Stacks,
    ) {
        let simd = rays[0].far.simd();
        outlined!(simd, {
            for (batch, (rays, hits)) in rays.iter().zip(&mut *hits).enumerate() {
                *hits = Hits { t: Mask::of_stream(simd, active, batch).select(rays.far, 0.0), ..Hits::misses(rays) };
                if self.shape_bvh.is_none() && !self.shapes.is_empty() {
                    // Without the rare cases' calls in the loop, the rays stay in registers.
                    match self.any_vast || stacks.passed.any() {
                        true => self.sweep_shapes::<S, true>(rays, (&stacks.passed, batch), hits),
                        false => self.sweep_shapes::<S, false>(rays, (&stacks.passed, batch), hits),
                    }
                }
            }
            if let Some(triangles) = &self.triangles {
                let (world, active) =
                    ([Uints::splat(simd, Primitive::WORLD_TRIANGLES); BATCHES], unsettled::<S, ANY>(active, hits));
                let Memory { outer, sheared, .. } = &mut **stacks.memory.get_or_insert_default();
                triangles.trace::<S, ANY>((rays, active), &world, (outer, sheared, &stacks.passed), hits);
            }
            if self.shape_bvh.is_some() || self.instance_bvh.is_some() {
                self.trace_crowds::<S, ANY>(rays, active, hits, stacks);
            }
        });
    }

    /// Every shape against all the rays. With `RARE`, some shape may be vast or some ray have `passed` one.
    #[inline(always)]
    fn sweep_shapes<S: Simd, const RARE: bool>(&self, rays: &Rays<S>, passed: (&Passed, usize), hits: &mut Hits<S>) {
        let simd = hits.t.simd();
        let (mut nearest, mut found) = (hits.t, hits.primitive.index);
        for (index, shape) in (0..).zip(&self.shapes) {
            let t = if RARE { distance(shape, index, rays, passed) } else { shape.distance(rays, rays.near) };
            let nearer = t.below(nearest);
            (nearest, found) = (t.min(nearest), nearer.select(Uints::splat(simd, index), found));
        }
        let group = nearest.below(hits.t).select(Uints::splat(simd, Primitive::ANALYTIC), Primitive::NONE.group);
        (hits.t, hits.primitive) = (nearest, Primitives { group, index: found });
    }

    /// The hierarchies over many analytic shapes and over instances.
    #[inline(never)]
    fn trace_crowds<S: Simd, const ANY: bool>(
        &self,
        rays: &[Rays<S>],
        active: u64,
        hits: &mut [Hits<S>],
        stacks: &mut Stacks,
    ) {
        let (simd, passed) = (rays[0].far.simd(), &stacks.passed);
        let Memory { outer, inner, sheared } = &mut **stacks.memory.get_or_insert_default();
        outlined!(simd, {
            if let Some(bvh) = &self.shape_bvh {
                enter::<S, ANY>(bvh, outer, (rays, active), hits);
                bvh.traverse::<S, ANY>(simd, outer, &mut ShapeLeaves { shapes: &self.shapes, rays, passed, hits });
            }
            if let Some(bvh) = &self.instance_bvh {
                enter::<S, ANY>(bvh, outer, (rays, active), hits);
                let mut leaves =
                    InstanceLeaves::<S, ANY> { instances: &self.instances, rays, walks: inner, sheared, passed, hits };
                bvh.traverse::<S, ANY>(simd, outer, &mut leaves);
            }
        });
    }
}

/// Those of the `active` rays that have to look further.
#[inline(always)]
fn unsettled<S: Simd, const ANY: bool>(mut active: u64, hits: &[Hits<S>]) -> u64 {
    for (batch, hits) in hits.iter().enumerate().filter(|_| ANY) {
        active &= !hits.found().in_stream(batch);
    }
    active
}

#[inline(always)]
fn enter<S: Simd, const ANY: bool>(bvh: &Bvh, walks: &mut Walks, (rays, active): (&[Rays<S>], u64), hits: &[Hits<S>]) {
    let active = unsettled::<S, ANY>(active, hits);
    for (batch, (rays, hits)) in rays.iter().zip(hits).enumerate() {
        bvh.enter(walks, batch, rays, hits.t, Mask::of_stream(hits.t.simd(), active, batch));
    }
}

/// [`Analytic::distance`]. A ray that has passed through the shape may still meet its far side.
#[inline(always)]
fn distance<S: Simd>(shape: &Analytic, index: u32, rays: &Rays<S>, (passed, batch): (&Passed, usize)) -> Floats<S> {
    let mut near = rays.near;
    if passed.any() {
        for lane in Mask::splat(near.simd(), true).lanes() {
            if passed.of(batch * LANES + lane).contains(&Primitive { group: Primitive::ANALYTIC, index }) {
                near[lane] = near[lane].next_up();
            }
        }
    }
    if shape.is_vast { vast::distances(shape, &Rays { near, ..*rays }) } else { shape.distance(rays, near) }
}

/// Working memory for [`Aggregate::intersect`].
#[derive(Default)]
pub(crate) struct Stacks {
    memory: Option<Box<Memory>>,

    pub passed: Passed,
}

/// For the hierarchies of the world, and for that of an instance.
#[derive(Default)]
struct Memory {
    outer: Walks,
    inner: Walks,
    sheared: Sheared,
}

struct ShapeLeaves<'a, S: Simd> {
    shapes: &'a [Analytic],
    rays: &'a [Rays<S>],
    passed: &'a Passed,
    hits: &'a mut [Hits<S>],
}

impl<S: Simd> Leaves for ShapeLeaves<'_, S> {
    #[inline(always)]
    fn address(&self, leaf: usize) -> *const u8 {
        self.shapes.as_ptr().wrapping_add(leaf).cast()
    }

    #[inline(always)]
    fn test(&mut self, ray: usize, leaf: usize, far: f32) -> f32 {
        let (hits, lane) = (&mut self.hits[ray / LANES], ray % LANES);
        let t = distance(&self.shapes[leaf], leaf as u32, &self.rays[ray / LANES], (self.passed, ray / LANES))[lane];
        if t < far {
            hits.t[lane] = t;
            hits.primitive.set(lane, Primitive { group: Primitive::ANALYTIC, index: leaf as u32 });
        }
        hits.t[lane]
    }
}

struct InstanceLeaves<'a, S: Simd, const ANY: bool> {
    instances: &'a [Instance],
    rays: &'a [Rays<S>],
    walks: &'a mut Walks,
    sheared: &'a mut Sheared,
    passed: &'a Passed,
    hits: &'a mut [Hits<S>],
}

impl<S: Simd, const ANY: bool> Leaves for InstanceLeaves<'_, S, ANY> {
    #[inline(always)]
    fn address(&self, leaf: usize) -> *const u8 {
        self.instances.as_ptr().wrapping_add(leaf).cast()
    }

    /// Rays that enter copies of one mesh go through it together.
    #[inline(always)]
    fn prepare(&mut self, mut rays: u64, leaf: impl Fn(usize) -> usize) {
        if rays == 0 {
            return;
        }
        let (mut local, mut groups) = ([self.rays[0]; BATCHES], [self.rays[0].leaves.group; BATCHES]);
        local[..self.rays.len()].copy_from_slice(self.rays);
        for ray in SetLanes(rays) {
            let (local, lane, to_local) = (&mut local[ray / LANES], ray % LANES, &self.instances[leaf(ray)].to_local);
            local.origin.set(lane, to_local.transform_point3a(local.origin.get(lane)));
            // The direction keeps its scale, so that distances mean the same in both spaces.
            local.direction.set(lane, to_local.matrix3 * local.direction.get(lane));
            groups[ray / LANES][lane] = leaf(ray) as u32;
        }
        while let Some(first) = SetLanes(rays).next() {
            let mesh = |ray: usize| &self.instances[leaf(ray)].triangles;
            let alike =
                SetLanes(rays).fold(0, |alike, ray| alike | u64::from(Arc::ptr_eq(mesh(ray), mesh(first))) << ray);
            let memory = (&mut *self.walks, &mut *self.sheared, self.passed);
            mesh(first).trace::<S, ANY>((&local[..self.rays.len()], alike), &groups, memory, self.hits);
            rays &= !alike;
        }
    }

    #[inline(always)]
    fn test(&mut self, ray: usize, _leaf: usize, _far: f32) -> f32 {
        self.hits[ray / LANES].t[ray]
    }
}

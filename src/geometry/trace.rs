//! Rays against all the shapes of a scene, one or more batches at a time.

use std::slice::from_mut;
use std::sync::Arc;

use super::aggregate::Instance;
use super::bvh::{Bvh, Leaves, Traversal};
use super::passed::Passed;
use super::triangles::Sheared;
use super::{Aggregate, Analytic, Hits, Primitive, Primitives, Query, Rays, vast};
use crate::simd::{BATCHES, Floats, LANES, LaneList, Mask, STREAM, Simd, Streamed, Uints, outlined};

impl Aggregate {
    /// How many batches are best traced together.
    pub fn stream_batches(&self) -> usize {
        if self.triangles.is_some() || self.shape_bvh.is_some() || self.instance_bvh.is_some() { BATCHES } else { 1 }
    }

    /// The nearest hit of each ray in `active`. Other lanes miss.
    #[inline(always)]
    pub fn intersect<S: Simd>(&self, rays: &Rays<S>, active: Mask<S>, stacks: &mut Stacks) -> Hits<S> {
        let mut query = Query::new(*rays, active);
        self.trace::<S, false>(from_mut(&mut query), stacks);
        query.hits
    }

    /// Finds the nearest hits of a stream or, with `ANY`, whichever come first, at no true distance.
    #[inline(never)]
    pub fn trace<S: Simd, const ANY: bool>(&self, stream: &mut [Query<S>], stacks: &mut Stacks) {
        outlined!(stream[0].active.simd(), {
            let shapes = if self.shape_bvh.is_none() { &self.shapes[..] } else { &[] };
            for (batch, query) in stream.iter_mut().enumerate() {
                // Without the rare cases' calls in the loop, the rays stay in registers.
                match self.any_vast || stacks.passed.any() {
                    true => sweep::<S, true>(shapes, query, (&stacks.passed, batch)),
                    false => sweep::<S, false>(shapes, query, (&stacks.passed, batch)),
                }
            }
            if let Some(triangles) = &self.triangles {
                let Memory { outer, sheared, .. } = &mut **stacks.memory.get_or_insert_with(Memory::boxed);
                triangles.trace::<S, ANY>(stream, None, (outer, sheared, &stacks.passed));
            }
            if self.shape_bvh.is_some() || self.instance_bvh.is_some() {
                self.trace_crowds::<S, ANY>(stream, stacks);
            }
        });
    }

    /// The hierarchies over many analytic shapes and over instances.
    #[inline(never)]
    fn trace_crowds<S: Simd, const ANY: bool>(&self, stream: &mut [Query<S>], stacks: &mut Stacks) {
        let (simd, passed) = (stream[0].active.simd(), &stacks.passed);
        let Memory { outer, inner, sheared } = &mut **stacks.memory.get_or_insert_with(Memory::boxed);
        outlined!(simd, {
            if let Some(bvh) = &self.shape_bvh {
                enter::<S, ANY>(bvh, outer, stream);
                bvh.traverse::<S, ANY, _>(simd, outer, &mut ShapeLeaves { shapes: &self.shapes, stream, passed });
            }
            if let Some(bvh) = &self.instance_bvh {
                enter::<S, ANY>(bvh, outer, stream);
                let (local, groups) = (stream.to_vec(), [Uints::splat(simd, 0); BATCHES]);
                let mut leaves = InstanceLeaves::<S, ANY> {
                    instances: &self.instances,
                    stream,
                    local,
                    groups,
                    memory: (inner, sheared, passed),
                };
                bvh.traverse::<S, ANY, _>(simd, outer, &mut leaves);
                for (local, query) in leaves.local.into_iter().zip(stream) {
                    query.hits = local.hits;
                }
            }
        });
    }
}

/// Starts a query afresh, with every shape against all its rays. With `RARE`, some shape may be vast or some ray have
/// `passed` one.
#[inline(always)]
fn sweep<S: Simd, const RARE: bool>(shapes: &[Analytic], query: &mut Query<S>, passed: (&Passed, usize)) {
    let (Query { rays, active, hits }, simd) = (&*query, query.active.simd());
    let far = active.select(rays.far, 0.0);
    let (mut nearest, mut found) = (rays.far, Uints::splat(simd, 0));
    for (index, shape) in (0..).zip(shapes) {
        let t = if RARE { distance(shape, index, rays, passed) } else { shape.distance(rays, [rays.near, far]) };
        let nearer = t.below(nearest);
        (nearest, found) = (t.min(nearest), nearer.select(Uints::splat(simd, index), found));
    }
    let group = nearest.below(rays.far).select(Uints::splat(simd, Primitive::ANALYTIC), Primitive::NONE.group);
    let (active, found) = (*active, Hits { t: nearest, primitive: Primitives { group, index: found }, ..*hits });
    query.hits.replace(active, &found);
}

#[inline(always)]
fn enter<S: Simd, const ANY: bool>(bvh: &Bvh, Traversal { walks, .. }: &mut Traversal, stream: &[Query<S>]) {
    for (batch, query) in stream.iter().enumerate() {
        bvh.enter(walks, batch, &query.rays, query.hits.t, query.open::<ANY>());
    }
}

/// [`Analytic::distance`]. A ray that has passed through the shape may still meet its far side.
#[inline(always)]
fn distance<S: Simd>(shape: &Analytic, index: u32, rays: &Rays<S>, (passed, batch): (&Passed, usize)) -> Floats<S> {
    let mut near = rays.near;
    for lane in passed.lanes(batch) {
        if passed.of(batch * LANES + lane).contains(&Primitive { group: Primitive::ANALYTIC, index }) {
            near[lane] = near[lane].next_up();
        }
    }
    if shape.is_vast { vast::distances(shape, &Rays { near, ..*rays }) } else { shape.distance(rays, [near, rays.far]) }
}

/// Working memory for [`Aggregate::trace`].
#[derive(Default)]
pub(crate) struct Stacks {
    memory: Option<Box<Memory>>,
    pub passed: Passed,
}

/// For the hierarchies of the world, and for that of an instance.
#[derive(Default)]
struct Memory {
    outer: Traversal,
    inner: Traversal,
    sheared: Sheared,
}

impl Memory {
    /// Apart, since it is put together on the stack, and a caller would touch each of those pages whenever it ran.
    #[cold]
    #[inline(never)]
    fn boxed() -> Box<Self> {
        Box::default()
    }
}

struct ShapeLeaves<'a, S: Simd> {
    shapes: &'a [Analytic],
    stream: &'a mut [Query<S>],
    passed: &'a Passed,
}

impl<S: Simd> Leaves<S> for ShapeLeaves<'_, S> {
    #[inline(always)]
    fn test(&mut self, rays: &LaneList, far: &mut Streamed) {
        for (ray, leaf) in rays.iter() {
            let (batch, t) = (ray / LANES, self.stream[ray / LANES].hits.t);
            let t = self.test_packet(batch, Mask::from_bits(t.simd(), 1 << (ray % LANES)), leaf as usize, t);
            far.put(ray, t[ray].to_bits());
        }
    }

    #[inline(always)]
    fn takes_packets(&self) -> bool {
        true
    }

    #[inline(always)]
    fn test_packet(&mut self, batch: usize, lanes: Mask<S>, leaf: usize, _far: Floats<S>) -> Floats<S> {
        let (Query { rays, hits, .. }, simd) = (&mut self.stream[batch], lanes.simd());
        let t = distance(&self.shapes[leaf], leaf as u32, rays, (self.passed, batch));
        let primitive =
            Primitives { group: Uints::splat(simd, Primitive::ANALYTIC), index: Uints::splat(simd, leaf as u32) };
        hits.replace(lanes & t.below(hits.t), &Hits { t, primitive, ..*hits });
        hits.t
    }
}

struct InstanceLeaves<'a, S: Simd, const ANY: bool> {
    instances: &'a [Instance],
    stream: &'a [Query<S>],
    /// The same, with each ray in the space of its latest instance, and which that is.
    local: Vec<Query<S>>,
    groups: [Uints<S>; BATCHES],
    memory: (&'a mut Traversal, &'a mut Sheared, &'a Passed),
}

impl<S: Simd, const ANY: bool> Leaves<S> for InstanceLeaves<'_, S, ANY> {
    const GROUP: usize = STREAM;

    /// Rays that enter copies of one mesh go through it together.
    #[inline(always)]
    fn test(&mut self, rays: &LaneList, far: &mut Streamed) {
        let mut left: Vec<_> = rays.iter().collect();
        while let Some(&(_, first)) = left.first() {
            let (mesh, mut lanes) = (&self.instances[first as usize].triangles, [0; BATCHES]);
            left.retain(|&(ray, index)| {
                let (batch, lane) = (ray / LANES, ray % LANES);
                let (Instance { triangles, to_local, .. }, world) =
                    (&self.instances[index as usize], &self.stream[batch].rays);
                if !Arc::ptr_eq(triangles, mesh) {
                    return true;
                }
                let local = &mut self.local[batch].rays;
                local.origin.set(lane, to_local.transform_point3a(world.origin.get(lane)));
                // The direction keeps its scale, so that distances mean the same in both spaces.
                local.direction.set(lane, to_local.matrix3 * world.direction.get(lane));
                (self.groups[batch][lane], lanes[batch]) = (index, lanes[batch] | 1 << lane);
                false
            });
            for (query, lanes) in self.local.iter_mut().zip(lanes) {
                query.active = Mask::from_bits(query.active.simd(), lanes);
            }
            let (traversal, sheared, passed) = &mut self.memory;
            mesh.trace::<S, ANY>(&mut self.local, Some(&self.groups), (traversal, sheared, passed));
        }
        for (ray, _) in rays.iter() {
            far.put(ray, self.local[ray / LANES].hits.t[ray].to_bits());
        }
    }
}

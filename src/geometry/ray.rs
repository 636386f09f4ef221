//! Rays and what they meet, one at a time and a batch at a time.

use glam::Vec3A;

use crate::simd::{Columns, Floats, Mask, Simd, Uints, Vectors, WorkQueue, columns};

/// The points `origin + t * direction` for `near < t < far`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ray {
    pub origin: Vec3A,
    pub direction: Vec3A,
    pub near: f32,
    pub far: f32,
    /// The triangle that the ray leaves. On a sliver no small offset would keep it from hitting that again.
    pub leaves: Primitive,
}

impl Ray {
    pub fn new(origin: Vec3A, direction: Vec3A) -> Self {
        Self { origin, direction, near: 0.0, far: f32::MAX, leaves: Primitive::NONE }
    }
}

/// A [`Ray`] in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Rays<S: Simd> {
    pub origin: Vectors<S>,
    pub direction: Vectors<S>,
    pub near: Floats<S>,
    pub far: Floats<S>,
    pub leaves: Primitives<S>,
}

columns!(Rays { origin, direction, near, far, leaves });

impl<S: Simd> Rays<S> {
    #[inline(always)]
    pub fn new(origin: Vectors<S>, direction: Vectors<S>, leaves: Primitives<S>) -> Self {
        let simd = origin.simd();
        Self { origin, direction, near: Floats::splat(simd, 0.0), far: Floats::splat(simd, f32::MAX), leaves }
    }

    /// The first of `rays`, as many as there are lanes.
    #[inline(always)]
    pub fn from_slice(simd: S, rays: &[Ray]) -> (Self, Mask<S>) {
        let (zero, active) = (Vectors::zero(simd), Mask::first(simd, rays.len()));
        let mut all = Self::new(zero, zero, Primitives::none(simd));
        for (lane, ray) in active.lanes().zip(rays) {
            all.origin.set(lane, ray.origin);
            all.direction.set(lane, ray.direction);
            all.leaves.set(lane, ray.leaves);
            (all.near[lane], all.far[lane]) = (ray.near, ray.far);
        }
        (all, active)
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Ray {
        let (origin, direction) = (self.origin.get(lane), self.direction.get(lane));
        Ray { origin, direction, near: self.near[lane], far: self.far[lane], leaves: self.leaves.get(lane) }
    }
}

/// One triangle or analytic shape of an aggregate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Primitive {
    /// An instance's index, or one of the constants below.
    pub group: u32,
    pub index: u32,
}

impl Primitive {
    pub const NONE: Self = Self { group: u32::MAX, index: 0 };
    pub(super) const ANALYTIC: u32 = u32::MAX - 1;
    pub(super) const WORLD_TRIANGLES: u32 = u32::MAX - 2;
}

/// A [`Primitive`] in each lane.
#[derive(Clone, Copy)]
pub(crate) struct Primitives<S: Simd> {
    pub(super) group: Uints<S>,
    pub(super) index: Uints<S>,
}

columns!(Primitives { group, index });

impl<S: Simd> Primitives<S> {
    #[inline(always)]
    pub fn none(simd: S) -> Self {
        Self { group: Uints::splat(simd, Primitive::NONE.group), index: Uints::splat(simd, 0) }
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Primitive {
        Primitive { group: self.group[lane], index: self.index[lane] }
    }

    #[inline(always)]
    pub(super) fn set(&mut self, lane: usize, primitive: Primitive) {
        (self.group[lane], self.index[lane]) = (primitive.group, primitive.index);
    }
}

/// The outcome of tracing [`Rays`].
#[derive(Clone, Copy)]
pub(crate) struct Hits<S: Simd> {
    /// The distance, or the ray's `far` on a miss.
    pub t: Floats<S>,
    pub primitive: Primitives<S>,
    /// The weights of a triangle's second and third vertex.
    pub(super) barycentric: [Floats<S>; 2],
}

impl<S: Simd> Hits<S> {
    #[inline(always)]
    pub fn misses(rays: &Rays<S>) -> Self {
        Self { t: rays.far, primitive: Primitives::none(rays.far.simd()), barycentric: [rays.near; 2] }
    }

    #[inline(always)]
    pub fn found(&self) -> Mask<S> {
        !self.primitive.group.is(Primitive::NONE.group)
    }

    /// Takes the lanes of `mask` from `other`.
    #[inline(always)]
    pub fn replace(&mut self, mask: Mask<S>, other: &Self) {
        mask.assign(&mut self.t, other.t);
        mask.assign(&mut self.primitive.group, other.primitive.group);
        mask.assign(&mut self.primitive.index, other.primitive.index);
        for (own, other) in self.barycentric.iter_mut().zip(other.barycentric) {
            mask.assign(own, other);
        }
    }
}

/// What waits in a queue for its rays to be traced.
pub(crate) trait WithRays<S: Simd> {
    fn rays(&self) -> Rays<S>;
}

/// Rays to trace, and what they have met. A *stream* is up to [`BATCHES`](crate::simd::BATCHES) of these.
#[derive(Clone, Copy)]
pub(crate) struct Query<S: Simd> {
    pub rays: Rays<S>,
    /// Tracing leaves the hits of the other lanes as they are.
    pub active: Mask<S>,
    pub hits: Hits<S>,
}

impl<S: Simd> Query<S> {
    #[inline(always)]
    pub fn new(rays: Rays<S>, active: Mask<S>) -> Self {
        // Field by field, since a copy of this size would be a call.
        Self { rays: Rays { ..rays }, active, hits: Hits::misses(&rays) }
    }

    /// Fills as many `batches` as it can from a queue, and a stream with their rays. Returns their number.
    #[inline(always)]
    pub fn take<const N: usize, T: Columns<S> + WithRays<S>>(
        queue: &mut WorkQueue<N>,
        batches: &mut [T],
        stream: &mut [Self],
    ) -> usize {
        let mut taken = 0;
        while taken < batches.len() && queue.ready() > 0 {
            let active = queue.pop_into(stream[taken].active.simd(), &mut batches[taken]);
            (stream[taken], taken) = (Self::new(batches[taken].rays(), active), taken + 1);
        }
        taken
    }

    /// The active rays that have to look further, where with `ANY` one hit is enough.
    #[inline(always)]
    pub(super) fn open<const ANY: bool>(&self) -> Mask<S> {
        if ANY { self.active & !self.hits.found() } else { self.active }
    }
}

/// The points of [`Hits`].
#[derive(Clone, Copy)]
pub(crate) struct Interactions<S: Simd> {
    pub position: Vectors<S>,
    /// The unit normals of the true surface and for shading, on the front side.
    pub geometric_normal: Vectors<S>,
    pub normal: Vectors<S>,
    /// A bound on how far rounding may have put `position` off the surface.
    pub error: Floats<S>,
    pub object: Uints<S>,
    /// The triangle of a mesh, or the side of a cube.
    pub face: Uints<S>,
}

impl<S: Simd> Interactions<S> {
    #[inline(always)]
    pub fn departures(&self, hits: &Hits<S>) -> Departures<S> {
        Departures { position: self.position, lift: self.geometric_normal * (2.0 * self.error), leaves: hits.primitive }
    }

    #[inline(always)]
    pub fn locations(&self, hits: &Hits<S>) -> Locations<S> {
        Locations { face: self.face, s: hits.barycentric[0], t: hits.barycentric[1] }
    }
}

/// Where on their primitives some hits lie. With their [`Departures`], that is enough to find their textures later.
#[derive(Clone, Copy)]
pub(crate) struct Locations<S: Simd> {
    pub(super) face: Uints<S>,
    pub(super) s: Floats<S>,
    pub(super) t: Floats<S>,
}

columns!(Locations { face, s, t });

impl<S: Simd> Locations<S> {
    /// Of points that lie on nothing.
    #[inline(always)]
    pub fn none(simd: S) -> Self {
        Self { face: Uints::splat(simd, 0), s: Floats::splat(simd, 0.0), t: Floats::splat(simd, 0.0) }
    }
}

/// Surface points that rays can leave.
#[derive(Clone, Copy)]
pub(crate) struct Departures<S: Simd> {
    pub position: Vectors<S>,
    /// A step that clears the surface.
    pub lift: Vectors<S>,
    pub leaves: Primitives<S>,
}

columns!(Departures { position, lift, leaves });

impl<S: Simd> Departures<S> {
    /// The points just clear of the surface on the side of `direction`.
    #[inline(always)]
    pub fn lifted(&self, direction: Vectors<S>) -> Vectors<S> {
        self.lift.mul_add(self.lift.dot(direction).signum(), self.position)
    }

    /// Takes the lanes of `mask` from `other`.
    #[inline(always)]
    pub fn replace(&mut self, mask: Mask<S>, other: &Self) {
        (self.position, self.lift) = (mask.select(other.position, self.position), mask.select(other.lift, self.lift));
        self.leaves.group = mask.select(other.leaves.group, self.leaves.group);
        self.leaves.index = mask.select(other.leaves.index, self.leaves.index);
    }

    #[inline(always)]
    pub fn spawn_within(&self, direction: Vectors<S>, reach: Floats<S>) -> Rays<S> {
        // A ray through the surface starts a little nearer to its end.
        let far = reach - 2.0 * self.lift.abs().element_sum();
        Rays { far, ..Rays::new(self.lifted(direction), direction, self.leaves) }
    }
}

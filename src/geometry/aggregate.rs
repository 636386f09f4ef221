//! All the shapes of a scene, traced a batch of rays at a time.

use std::collections::HashMap;
use std::slice::{from_mut, from_ref};
use std::sync::Arc;

use glam::{Affine3A, Vec3A};
use rayon::prelude::*;

use super::bvh::{Bvh, Leaves, Walks};
use super::passed::Passed;
use super::triangles::{Sheared, Triangles};
use super::{Analytic, Bounds, Hits, Item, Kind, PlacedMesh, Primitive, Primitives, Rays, Shape, vast};
use crate::simd::{BATCHES, Floats, LANES, Mask, SetLanes, Simd, Table, Uints, outlined};

/// Up to this many analytic shapes, testing each against a vector of rays beats a hierarchy.
const FEW_SHAPES: usize = 48;
/// A shared mesh is copied into the world, where it traces faster, while its copies stay under this many triangles.
const COPIED_TRIANGLES: usize = 100_000;

/// A shape in the world.
#[derive(Clone, Debug)]
pub(crate) enum Placement {
    Analytic(Analytic),
    Mesh(PlacedMesh),
    /// A shape without area.
    Nothing,
}

impl Placement {
    pub fn new(shape: &Shape, to_world: Affine3A, flip_normals: bool, object: u32) -> Self {
        let kind = match shape {
            Shape::Mesh(mesh) => return Self::Mesh(PlacedMesh::new(mesh.clone(), to_world, flip_normals)),
            Shape::Sphere => Kind::Sphere,
            Shape::Rectangle => Kind::Rectangle,
            Shape::Cube => Kind::Cube,
            Shape::Disk => Kind::Disk,
            Shape::Cylinder => Kind::Cylinder,
        };
        Analytic::new(kind, to_world, flip_normals, object).map_or(Self::Nothing, Self::Analytic)
    }
}

pub(super) struct Instance {
    pub triangles: Arc<Triangles>,
    to_local: Affine3A,
    pub object: u32,
}

/// A hierarchy with one thing in each leaf, and those things in the order of the leaves.
fn one_to_a_leaf<T>(things: Vec<T>, bounds: impl Fn(&T) -> Bounds) -> (Bvh, Vec<T>) {
    let mut items: Vec<Item> = (0..).zip(&things).map(|(index, thing)| Item::new(bounds(thing), index, 0)).collect();
    let (bvh, leaves) = Bvh::new(&mut items, 1);
    let mut things: Vec<Option<T>> = things.into_iter().map(Some).collect();
    (bvh, leaves.into_iter().flatten().filter_map(|place| things[items[place].object as usize].take()).collect())
}

/// Everything that a ray can hit.
pub(crate) struct Aggregate {
    pub(super) placements: Vec<Placement>,
    pub(super) shapes: Vec<Analytic>,
    pub(super) shape_table: Table,
    pub(super) axes_table: Table,
    shape_bvh: Option<Bvh>,
    pub(super) any_vast: bool,
    pub(super) triangles: Option<Triangles>,
    pub(super) instances: Vec<Instance>,
    instance_bvh: Option<Bvh>,
    pub bounds: Bounds,
    /// Roughly the time of a bounce, over that among a few analytic shapes. What adapts goes by this, and not by a clock.
    pub bounce_cost: f32,
}

impl Aggregate {
    /// `placements` has an entry for each object.
    pub fn new(placements: Vec<Placement>) -> Self {
        let (mut shapes, mut meshes, mut uses) = (Vec::new(), Vec::new(), HashMap::<_, usize>::new());
        for (object, placement) in (0_u32..).zip(&placements) {
            match placement {
                Placement::Analytic(shape) => shapes.push(*shape),
                Placement::Mesh(placed) => {
                    *uses.entry(Arc::as_ptr(&placed.mesh)).or_default() += 1;
                    meshes.push((object, placed));
                }
                Placement::Nothing => {}
            }
        }
        let mut mesh_sizes = HashMap::new();
        let mesh_sizes = meshes.iter().filter(|_| !shapes.is_empty()).map(|(_, placed)| {
            let own = || Bounds::of(placed.mesh.positions.iter().map(|&position| position.into()));
            mesh_sizes.entry(Arc::as_ptr(&placed.mesh)).or_insert_with(own).transformed(&placed.to_world)
        });
        let sizes = shapes.iter().map(Analytic::bounds).chain(mesh_sizes).map(|bounds| bounds.size().max_element());
        let smallest = sizes.fold(f32::INFINITY, f32::min);
        shapes.iter_mut().for_each(|shape| shape.is_vast = vast::is_vast(shape, smallest));
        let any_vast = shapes.iter().any(|shape| shape.is_vast);
        let primitives = shapes.len() as f32 + meshes.iter().map(|(_, placed)| placed.faces() as f32).sum::<f32>();
        let bounce_cost = 0.8 + ((primitives + 8.0).log2() / 7.0).powi(2);
        let (instanced, copied): (Vec<_>, Vec<_>) = meshes.into_iter().partition(|(_, placed)| {
            let copies = uses[&Arc::as_ptr(&placed.mesh)] - 1;
            copies * placed.mesh.triangles.len() > COPIED_TRIANGLES && placed.to_world.matrix3.determinant() != 0.0
        });
        let faces = copied
            .par_iter()
            .flat_map(|&(object, placed)| (0..placed.faces()).into_par_iter().map(move |face| (object, face)));
        let triangles = Triangles::new(faces, |object, face| match &placements[object as usize] {
            Placement::Mesh(placed) => placed.vertices(face),
            _ => [Vec3A::ZERO; 3],
        });
        let (instance_bvh, instances) = Self::instances(&instanced);
        let mut bounds = shapes.iter().map(Analytic::bounds).fold(Bounds::EMPTY, Bounds::union);
        bounds = triangles.iter().map(Triangles::bounds).fold(bounds, Bounds::union);
        bounds = instance_bvh.iter().map(|bvh| bvh.bounds).fold(bounds, Bounds::union);
        let (shape_bvh, shapes) = if shapes.len() > FEW_SHAPES {
            let (bvh, shapes) = one_to_a_leaf(shapes, Analytic::bounds);
            (Some(bvh), shapes)
        } else {
            (None, shapes)
        };
        let shape_table = Table::new(shapes.iter().map(Analytic::row));
        Self {
            placements,
            axes_table: Table::new(shapes.iter().map(Analytic::axes_row)),
            shapes,
            shape_table,
            shape_bvh,
            any_vast,
            triangles,
            instances,
            instance_bvh,
            bounds,
            bounce_cost,
        }
    }

    fn instances(meshes: &[(u32, &PlacedMesh)]) -> (Option<Bvh>, Vec<Instance>) {
        let mut built = HashMap::new();
        let mut instances = Vec::new();
        for &(object, placed) in meshes {
            let triangles = built.entry(Arc::as_ptr(&placed.mesh)).or_insert_with(|| {
                let local = PlacedMesh::new(placed.mesh.clone(), Affine3A::IDENTITY, false);
                let faces = (0..local.faces()).into_par_iter().map(|face| (0, face));
                Triangles::new(faces, |_, face| local.vertices(face)).map(Arc::new)
            });
            if let Some(triangles) = triangles.clone() {
                let bounds = triangles.bounds().transformed(&placed.to_world);
                instances.push((bounds, Instance { triangles, to_local: placed.to_world.inverse(), object }));
            }
        }
        if instances.is_empty() {
            return (None, Vec::new());
        }
        let (bvh, instances) = one_to_a_leaf(instances, |(bounds, _)| *bounds);
        (Some(bvh), instances.into_iter().map(|(_, instance)| instance).collect())
    }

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

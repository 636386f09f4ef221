//! All the shapes of a scene, traced a batch of rays at a time.

use std::collections::HashMap;
use std::sync::Arc;

use fearless_simd::{Level, f32x4, prelude::*};
use glam::{Affine3A, Vec3A};
use rayon::prelude::*;

use super::analytic::Packet;
use super::bvh::{Bvh, Leaves, Stack, splat3};
use super::ray::rounding_error;
use super::triangles::Triangles;
use super::{Analytic, Bounds, Hit, Interaction, Item, Kind, PlacedMesh, Primitive, Ray, Shape};
use crate::mc::dispatch;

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

struct Instance {
    triangles: Arc<Triangles>,
    to_local: Affine3A,
    object: u32,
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
    level: Level,
    pub placements: Vec<Placement>,
    shapes: Vec<Analytic>,
    shape_bvh: Option<Bvh>,
    triangles: Option<Triangles>,
    instances: Vec<Instance>,
    instance_bvh: Option<Bvh>,
    pub bounds: Bounds,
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
        Self { level: Level::new(), placements, shapes, shape_bvh, triangles, instances, instance_bvh, bounds }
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

    /// Fills `hits` with each ray's nearest hit or, with `ANY`, with whichever is found first.
    pub fn intersect<const ANY: bool>(&self, rays: &[Ray], hits: &mut Vec<Hit>) {
        hits.clear();
        hits.extend(rays.iter().map(Hit::miss));
        if self.shape_bvh.is_none() && !self.shapes.is_empty() {
            dispatch!(self.level, simd => self.sweep_shapes(simd, rays, hits));
        }
        if let Some(triangles) = &self.triangles {
            dispatch!(self.level, simd => trace_triangles::<_, ANY>(simd, triangles, rays, hits));
        }
        if self.shape_bvh.is_some() || self.instance_bvh.is_some() {
            dispatch!(self.level, simd => self.trace_crowds::<_, ANY>(simd, rays, hits));
        }
    }

    /// Every shape against as many rays as a vector holds.
    #[inline(always)]
    fn sweep_shapes<S: Simd>(&self, simd: S, rays: &[Ray], hits: &mut [Hit]) {
        const BLOCK: usize = 64;
        let mut columns = [[0.0; BLOCK]; 8];
        for (rays, hits) in rays.chunks(BLOCK).zip(hits.chunks_mut(BLOCK)) {
            for (lane, ray) in rays.iter().enumerate() {
                let (o, d) = (&ray.origin, &ray.direction);
                for (column, value) in columns.iter_mut().zip([o.x, o.y, o.z, d.x, d.y, d.z, ray.near, ray.far]) {
                    column[lane] = value;
                }
            }
            for (vector, hits) in hits.chunks_mut(S::f32s::LEN).enumerate() {
                let mut loaded = [S::f32s::splat(simd, 0.0); 8];
                for (loaded, column) in loaded.iter_mut().zip(&columns) {
                    *loaded = S::f32s::from_slice(simd, &column[vector * S::f32s::LEN..][..S::f32s::LEN]);
                }
                let [ox, oy, oz, dx, dy, dz, near, mut nearest] = loaded;
                let packet = Packet { origin: [ox, oy, oz], direction: [dx, dy, dz], near };
                let mut found = S::u32s::splat(simd, u32::MAX).bitcast::<S::f32s>();
                for (index, shape) in (0..).zip(&self.shapes) {
                    let t = shape.distance(simd, &packet);
                    let nearer = t.simd_lt(nearest);
                    nearest = nearer.select(t, nearest);
                    found = nearer.select(S::f32s::splat(simd, f32::from_bits(index)), found);
                }
                for ((hit, &t), found) in hits.iter_mut().zip(nearest.as_slice()).zip(found.as_slice()) {
                    let index = found.to_bits();
                    let group = if index == u32::MAX { Primitive::NONE.group } else { Primitive::ANALYTIC };
                    (hit.t, hit.primitive) = (t, Primitive { group, index });
                }
            }
        }
    }

    /// The hierarchies over many analytic shapes and over instances.
    #[inline(always)]
    fn trace_crowds<S: Simd, const ANY: bool>(&self, simd: S, rays: &[Ray], hits: &mut [Hit]) {
        let (mut outer, mut inner) = (Stack::new(), Stack::new());
        for (ray, hit) in rays.iter().zip(hits) {
            if let Some(bvh) = self.shape_bvh.as_ref().filter(|_| !ANY || hit.is_miss()) {
                bvh.traverse::<S, ANY>(
                    simd,
                    ray,
                    hit.t,
                    &mut outer,
                    &mut ShapeLeaves { simd, shapes: &self.shapes, ray, hit },
                );
            }
            if let Some(bvh) = self.instance_bvh.as_ref().filter(|_| !ANY || hit.is_miss()) {
                let far = hit.t;
                let mut leaves =
                    InstanceLeaves::<S, ANY> { simd, instances: &self.instances, ray, stack: &mut inner, hit };
                bvh.traverse::<S, ANY>(simd, ray, far, &mut outer, &mut leaves);
            }
        }
    }

    /// The object that a hit lies on.
    #[inline(always)]
    pub fn object(&self, hit: &Hit) -> u32 {
        let Primitive { group, index } = hit.primitive;
        match (group, &self.triangles) {
            (Primitive::ANALYTIC, _) => self.shapes[index as usize].object,
            (Primitive::WORLD_TRIANGLES, Some(triangles)) => triangles.get(index).object,
            _ => self.instances[group as usize].object,
        }
    }

    /// The point and surface of a hit, with texture coordinates if `textured`.
    #[inline(always)]
    pub fn interaction(&self, ray: &Ray, hit: &Hit, textured: bool) -> Interaction {
        let mut at = match hit.primitive {
            Primitive { group: Primitive::ANALYTIC, index } => {
                self.shapes[index as usize].interaction(ray, hit.t, hit.primitive, textured)
            }
            _ => self.triangle_interaction(hit, textured),
        };
        // In a corner, rounding may put the point behind the other wall. The way the ray came is clear.
        at.position -= ray.direction * at.error;
        at
    }

    #[inline(always)]
    fn triangle_interaction(&self, hit: &Hit, textured: bool) -> Interaction {
        let Primitive { group, index } = hit.primitive;
        let (triangle, instance) = match &self.triangles {
            Some(triangles) if group == Primitive::WORLD_TRIANGLES => (triangles.get(index), None),
            _ => (self.instances[group as usize].triangles.get(index), Some(self.instances[group as usize].object)),
        };
        let (object, face) = (instance.unwrap_or(triangle.object), triangle.face);
        let Placement::Mesh(placed) = &self.placements[object as usize] else {
            unreachable!("only meshes have triangles")
        };
        let [a, b, c] = if instance.is_some() { placed.vertices(face) } else { triangle.vertices };
        let (edges, [s, t]) = ([b - a, c - a], hit.barycentric);
        let position = a + (edges[0] * s + edges[1] * t);
        let surface = placed.surface(face, edges, hit.barycentric, textured);
        let mut extent = edges[0].abs().max(edges[1].abs());
        if instance.is_some() {
            extent += position.abs() + placed.to_world.translation.abs();
        }
        let error = rounding_error(position, surface.geometric_normal, extent);
        Interaction { position, surface, error, object, face, primitive: hit.primitive }
    }
}

#[inline(always)]
fn trace_triangles<S: Simd, const ANY: bool>(simd: S, triangles: &Triangles, rays: &[Ray], hits: &mut [Hit]) {
    let mut stack = Stack::new();
    for (ray, hit) in rays.iter().zip(hits) {
        if !ANY || hit.is_miss() {
            triangles.intersect::<S, ANY>(simd, ray, Primitive::WORLD_TRIANGLES, &mut stack, hit);
        }
    }
}

struct ShapeLeaves<'a, S> {
    simd: S,
    shapes: &'a [Analytic],
    ray: &'a Ray,
    hit: &'a mut Hit,
}

impl<S: Simd> Leaves for ShapeLeaves<'_, S> {
    #[inline(always)]
    fn test(&mut self, leaf: usize, far: f32) -> Option<f32> {
        let (simd, ray) = (self.simd, self.ray);
        let near = f32x4::splat(simd, ray.near);
        let packet = Packet { origin: splat3(simd, ray.origin), direction: splat3(simd, ray.direction), near };
        let t = Some(self.shapes[leaf].distance(simd, &packet)[0]).filter(|&t| t < far)?;
        (self.hit.t, self.hit.primitive) = (t, Primitive { group: Primitive::ANALYTIC, index: leaf as u32 });
        Some(t)
    }
}

struct InstanceLeaves<'a, S, const ANY: bool> {
    simd: S,
    instances: &'a [Instance],
    ray: &'a Ray,
    stack: &'a mut Stack,
    hit: &'a mut Hit,
}

impl<S: Simd, const ANY: bool> Leaves for InstanceLeaves<'_, S, ANY> {
    #[inline(always)]
    fn test(&mut self, leaf: usize, far: f32) -> Option<f32> {
        let Instance { triangles, to_local, .. } = &self.instances[leaf];
        // The direction keeps its scale, so that distances mean the same in both spaces.
        let (origin, direction) = (to_local.transform_point3a(self.ray.origin), to_local.matrix3 * self.ray.direction);
        triangles.intersect::<S, ANY>(
            self.simd,
            &Ray { origin, direction, ..*self.ray },
            leaf as u32,
            self.stack,
            self.hit,
        );
        (self.hit.t < far).then_some(self.hit.t)
    }
}

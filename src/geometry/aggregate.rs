//! All the shapes of a scene, and the hierarchies over them.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{Affine3A, Vec3A};
use rayon::prelude::*;

use super::bvh::Bvh;
use super::triangles::Triangles;
use super::{Analytic, Bounds, Item, Kind, PlacedMesh, Shape, vast};
use crate::simd::Table;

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
    pub to_local: Affine3A,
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
    pub(super) shape_bvh: Option<Bvh>,
    pub(super) any_vast: bool,
    pub(super) triangles: Option<Triangles>,
    pub(super) instances: Vec<Instance>,
    pub(super) instance_bvh: Option<Bvh>,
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
}

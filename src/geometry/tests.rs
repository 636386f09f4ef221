//! The aggregate against brute force in doubles, and against leaks.

use std::sync::Arc;

use glam::{Affine3A, DVec3, Quat, Vec3, Vec3A};
use rand::RngExt;

use super::*;
use crate::mc::{Stream, stream};
use crate::simd::{LANES, Level, STREAM, dispatch};

fn point(random: &mut Stream) -> Vec3 {
    Vec3::from(random.random::<[f32; 3]>()) * 2.0 - 1.0
}

fn random_rays(random: &mut Stream, count: usize) -> Vec<Ray> {
    (0..count).map(|_| Ray::new((point(random) * 1.5).into(), point(random).normalize().into())).collect()
}

fn random_transform(random: &mut Stream, size: f32) -> Affine3A {
    let (scale, turn) = ((point(random) * 0.5 + 1.0) * size, Quat::from_scaled_axis(point(random) * 3.0));
    Affine3A::from_scale_rotation_translation(scale, turn, point(random))
}

fn soup(random: &mut Stream, count: u32) -> Shape {
    let mut positions = Vec::new();
    for _ in 0..count {
        let corner = point(random);
        positions.extend([corner, corner + point(random) * 0.2, corner + point(random) * 0.2]);
    }
    let triangles = (0..count).map(|face| [3 * face, 3 * face + 1, 3 * face + 2]).collect();
    Shape::Mesh(Arc::new(Mesh { positions, triangles, ..Mesh::default() }))
}

fn aggregate(objects: &[(Shape, Affine3A)]) -> Aggregate {
    Aggregate::new(
        (0..).zip(objects).map(|(id, (shape, to_world))| Placement::new(shape, *to_world, false, id)).collect(),
    )
}

/// Where a ray met something, and a ray that leaves there on the side that it came from.
#[derive(Clone, Copy, Debug)]
struct Hit {
    t: f32,
    position: Vec3A,
    bounce: Ray,
}

fn trace<const ANY: bool>(aggregate: &Aggregate, rays: &[Ray]) -> Vec<Option<Hit>> {
    let (mut all, mut stacks) = (Vec::new(), Stacks::default());
    dispatch!(Level::new(), simd => for rays in rays.chunks(STREAM) {
        let batches = rays.chunks(LANES).map(|rays| Rays::from_slice(simd, rays));
        let mut stream: Vec<_> = batches.map(|(rays, active)| Query::new(rays, active)).collect();
        aggregate.trace::<_, ANY>(&mut stream, &mut stacks);
        for Query { rays, hits, active } in stream {
            let at = aggregate.interactions(&rays, &hits, hits.found());
            // The coordinates in another order are as good as a random direction.
            let (out, normal) = (crate::simd::Vectors::new(rays.direction.y, rays.direction.z, -rays.direction.x), at.geometric_normal);
            let bounces = at.departures(&hits).spawn_within(out * -(out.dot(normal) * rays.direction.dot(normal)).signum(), crate::simd::Floats::splat(simd, f32::MAX));
            for lane in active.lanes() {
                all.push(hits.found().has(lane).then_some(Hit { t: hits.t[lane], position: at.position.get(lane), bounce: bounces.get(lane) }));
            }
        }
    });
    all
}

/// Every crossing of a line with a shape in its own space, by textbook formulas.
fn crossings(shape: &Shape, o: DVec3, d: DVec3) -> Vec<f64> {
    let quadric = |o: DVec3, d: DVec3| {
        let (a, b, c) = (d.dot(d), o.dot(d), o.dot(o) - 1.0);
        [-1.0, 1.0].map(|sign| (-b + sign * (b * b - a * c).sqrt()) / a)
    };
    let keep = |all: &[f64], on: &dyn Fn(DVec3) -> bool| all.iter().copied().filter(|t| on(o + d * *t)).collect();
    match shape {
        Shape::Sphere => quadric(o, d).into(),
        Shape::Cylinder => keep(&quadric(o.with_z(0.0), d.with_z(0.0)), &|p| (0.0..=1.0).contains(&p.z)),
        Shape::Disk => keep(&[-o.z / d.z], &|p| p.length() <= 1.0),
        Shape::Rectangle => keep(&[-o.z / d.z], &|p| p.abs().max_element() <= 1.0),
        Shape::Cube => keep([-1.0, 1.0].map(|side| ((side - o) / d).to_array()).as_flattened(), &|p| {
            p.abs().max_element() < 1.0 + 1e-9
        }),
        Shape::Mesh(mesh) => (mesh.triangles.iter())
            .filter_map(|corners| {
                let [a, b, c] = corners.map(|i| mesh.positions[i as usize].as_dvec3() - o);
                let sides = [a.cross(b), b.cross(c), c.cross(a)].map(|edge| edge.dot(d) > 0.0);
                let normal = (b - a).cross(c - a);
                (sides == [sides[0]; 3]).then(|| normal.dot(a) / normal.dot(d))
            })
            .collect(),
    }
}

fn assert_matches_brute_force(objects: &[(Shape, Affine3A)], rays: &[Ray]) {
    let aggregate = aggregate(objects);
    let (nearest, any) = (trace::<false>(&aggregate, rays), trace::<true>(&aggregate, rays));
    assert!(nearest.iter().flatten().count() > rays.len() / 10);
    for ((ray, hit), any) in rays.iter().zip(nearest).zip(any) {
        let all = objects.iter().flat_map(|(shape, to_world)| {
            let to_local = to_world.as_daffine3().inverse();
            crossings(
                shape,
                to_local.transform_point3(ray.origin.as_dvec3()),
                to_local.matrix3 * ray.direction.as_dvec3(),
            )
        });
        let expected = all.filter(|&t| t > 0.0).min_by(f64::total_cmp);
        assert_eq!((hit.is_none(), any.is_none()), (expected.is_none(), expected.is_none()), "{ray:?}");
        if let Some((t, hit)) = expected.zip(hit) {
            assert!(hit.position.distance(ray.origin + ray.direction * t as f32) < 2e-4, "{ray:?}: {hit:?}, not {t}");
        }
    }
}

#[test]
fn few_or_many_shapes_among_triangles_match_brute_force() {
    let random = &mut stream(1, &[]);
    for (count, size) in [(10, 0.3), (200, 0.08)] {
        let kinds = [Shape::Sphere, Shape::Rectangle, Shape::Cube, Shape::Disk, Shape::Cylinder];
        let mut objects: Vec<_> = (0..count).map(|i| (kinds[i % 5].clone(), random_transform(random, size))).collect();
        objects.push((soup(random, 1000), Affine3A::IDENTITY));
        assert_matches_brute_force(&objects, &random_rays(random, 2001));
    }
}

#[test]
fn instances_match_brute_force() {
    let random = &mut stream(2, &[]);
    let shared = soup(random, 3000);
    let objects: Vec<_> = (0..40).map(|_| (shared.clone(), random_transform(random, 0.2))).collect();
    assert_matches_brute_force(&objects, &random_rays(random, 200));
}

/// A closed, bumpy ball of `rings * rings * 2` triangles, some of them without area.
fn ball(random: &mut Stream, rings: u32) -> Mesh {
    let mut mesh = Mesh::default();
    for (ring, step) in (0..=rings).flat_map(|ring| (0..rings).map(move |step| (ring, step))) {
        let (theta, phi) = (ring as f32 / rings as f32 * 0.5, step as f32 / rings as f32);
        let ((across, z), (y, x)) = (sin_cos_turns(theta), sin_cos_turns(phi));
        let bumpy = Vec3::new(x * across, y * across, z) * random.random_range(1.0..1.01);
        mesh.positions.push(if ring % rings == 0 { Vec3::Z * z } else { bumpy });
        if ring < rings {
            let (here, next) = (ring * rings + step, ring * rings + (step + 1) % rings);
            mesh.triangles.extend([[here, here + rings, next], [next, here + rings, next + rings]]);
        }
    }
    mesh
}

#[test]
fn no_ray_leaks_through_an_edge_or_a_vertex() {
    let random = &mut stream(3, &[]);
    let mesh = Arc::new(ball(random, 60));
    let mut rays = Vec::new();
    for corners in &mesh.triangles {
        let [a, b, _] = corners.map(|i| mesh.positions[i as usize]);
        for along in [0.0, 1.0, 0.5, random.random(), random.random()] {
            let origin = point(random) * 0.3;
            rays.push(Ray::new(origin.into(), (a.lerp(b, along) - origin).normalize().into()));
        }
    }
    let hits = trace::<false>(&aggregate(&[(Shape::Mesh(mesh), Affine3A::IDENTITY)]), &rays);
    assert_eq!(hits.iter().filter(|hit| hit.is_none()).count(), 0);
}

#[test]
fn rays_leave_convex_shapes_cleanly_at_any_size_and_distance() {
    let random = &mut stream(4, &[]);
    for (size, away) in [(1.0, 0.0), (1.0, 1e4), (1e-5, 0.0), (1e5, 0.0)] {
        for shape in [Shape::Sphere, Shape::Cube, Shape::Rectangle, Shape::Disk] {
            let center = Vec3A::splat(away);
            let to_world = Affine3A { translation: center, ..random_transform(random, size) };
            let aggregate = aggregate(&[(shape.clone(), to_world)]);
            let aim = |ray: &Ray| Ray::new(center + (ray.origin * 0.3 - ray.direction * 50.0) * size, ray.direction);
            let rays: Vec<Ray> = random_rays(random, 5000).iter().map(aim).collect();
            let hits = trace::<false>(&aggregate, &rays);
            let bounces: Vec<Ray> = hits.iter().flatten().map(|hit| hit.bounce).collect();
            let again = trace::<true>(&aggregate, &bounces).iter().flatten().count();
            assert!(bounces.len() > 2000 && again == 0, "{shape:?} of size {size} at {away}: {again}");
        }
    }
}

#[test]
fn identical_and_undefined_triangles_build_a_shallow_tree() {
    let positions = vec![Vec3::ZERO, Vec3::X, Vec3::Y, Vec3::NAN];
    let mut triangles = vec![[0, 1, 2]; 50_000];
    triangles.push([0, 1, 3]);
    let mesh = Shape::Mesh(Arc::new(Mesh { positions, triangles, ..Mesh::default() }));
    let ray = Ray::new(Vec3A::new(0.2, 0.2, 1.0), Vec3A::NEG_Z);
    assert!((trace::<false>(&aggregate(&[(mesh, Affine3A::IDENTITY)]), &[ray])[0].unwrap().t - 1.0).abs() < 1e-6);
}

#[test]
fn bundles_find_what_lone_rays_find_however_wide_they_are() {
    let mut random = stream(9, &[]);
    let objects = [(soup(&mut random, 3000), Affine3A::IDENTITY), (Shape::Sphere, random_transform(&mut random, 0.3))];
    let mut rays = Vec::new();
    for (bundle, lead) in random_rays(&mut random, 90).into_iter().enumerate() {
        // Some run along an axis, where their directions differ in sign.
        let (toward, width) = (if bundle % 7 == 0 { Vec3A::X } else { lead.direction }, [1e-4, 0.008, 0.1][bundle % 3]);
        rays.extend(
            (0..LANES)
                .map(|_| Ray::new(lead.origin * 0.6, (toward + Vec3A::from(point(&mut random)) * width).normalize())),
        );
    }
    assert_matches_brute_force(&objects, &rays);
}

/// Batches that each leave one small patch in all directions, as packets do.
fn spreading_rays(random: &mut Stream, batches: usize, patch: f32) -> Vec<Ray> {
    let mut rays = random_rays(random, batches * LANES);
    for batch in rays.chunks_mut(LANES) {
        let center = Vec3A::from(point(random)) * 0.7;
        batch.iter_mut().for_each(|ray| ray.origin = center + ray.origin * patch);
    }
    rays
}

#[test]
fn packets_find_what_lone_rays_find_among_triangles_and_shapes() {
    let random = &mut stream(10, &[]);
    let mut objects: Vec<_> = (0..100).map(|_| (Shape::Sphere, random_transform(random, 0.1))).collect();
    objects.push((soup(random, 2000), Affine3A::IDENTITY));
    let mut rays = spreading_rays(random, 60, 0.02);
    // These keep together all the way, as the shadow rays of a sun do.
    rays[..30 * LANES].iter_mut().for_each(|ray| ray.direction = Vec3A::new(0.6, -0.48, 0.64));
    assert_matches_brute_force(&objects, &rays);
}

#[test]
fn a_ray_that_is_left_more_children_than_its_stack_holds_still_finds_the_nearest() {
    // A batch goes through 200 screens together, but each ray through a leaf of its own. It hits one triangle in all.
    let corners = (0..200 * LANES * WIDTH).flat_map(|face| {
        let (screen, row) = (face / (LANES * WIDTH), face / WIDTH % LANES);
        let (x, y) = (screen as f32 * 40.0 + (face % WIDTH) as f32 * 0.01, row as f32);
        let third = if screen == 13 * row { [y + 0.9, 1.0] } else { [y, 0.0] };
        [[y + 0.9, 0.0], [y, 1.0], third].map(|[y, z]| Vec3::new(x, y, z) / 1024.0)
    });
    let triangles = (0..(200 * LANES * WIDTH) as u32).map(|face| [3 * face, 3 * face + 1, 3 * face + 2]).collect();
    let mesh = Shape::Mesh(Arc::new(Mesh { positions: corners.collect(), triangles, ..Mesh::default() }));
    let ray = |row: usize| Ray::new(Vec3A::new(-1.0, row as f32 + 0.6, 0.7) / 1024.0, Vec3A::X);
    let rays: Vec<_> =
        (0..LANES).map(|row| Ray { origin: ray(row).origin - Vec3A::X * row as f32, ..ray(row) }).collect();
    assert_matches_brute_force(&[(mesh, Affine3A::IDENTITY)], &rays);
}

//! Loop's subdivision surfaces (1987), with Warren's weights, as pbrt has them.

use std::collections::HashMap;

use glam::Vec3;

use crate::geometry::Mesh;

const MAX_TRIANGLES: u64 = 100_000_000;

/// Splits every triangle in four, `levels` times, and moves the vertices onto the limit surface.
pub(crate) fn loop_subdivision(mesh: Mesh, levels: u32) -> Result<Mesh, String> {
    if (mesh.triangles.len() as u64).saturating_mul(1 << (2 * levels)) > MAX_TRIANGLES {
        return Err(format!("{levels} levels of subdivision make over {MAX_TRIANGLES} triangles; use fewer"));
    }
    let Mesh { mut positions, mut triangles, .. } = mesh;
    for _ in 0..levels {
        let Edges { all, of_faces } = Edges::new(&positions, &triangles);
        let middles = all.iter().map(|edge| {
            let ends = positions[edge.ends[0]] + positions[edge.ends[1]];
            if edge.faces == 2 { 0.375 * ends + 0.125 * edge.opposite } else { 0.5 * ends }
        });
        let first_middle = positions.len() as u32;
        let split = |(&[a, b, c], edges): (&[u32; 3], [u32; 3])| {
            let [ab, bc, ca] = edges.map(|edge| first_middle + edge);
            [[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]]
        };
        triangles = triangles.iter().zip(of_faces).flat_map(split).collect();
        positions = smoothed(&positions, &all, beta, 1.0 / 8.0).into_iter().chain(middles).collect();
    }
    let limit = |valence: f32| 1.0 / (valence + 3.0 / (8.0 * beta(valence)));
    let positions = smoothed(&positions, &Edges::new(&positions, &triangles).all, limit, 1.0 / 5.0);
    let mesh = Mesh { positions, triangles, ..Mesh::default() };
    Ok(Mesh { normals: super::smooth_normals(&mesh, None), ..mesh })
}

fn beta(valence: f32) -> f32 {
    if valence == 3.0 { 3.0 / 16.0 } else { 3.0 / (8.0 * valence) }
}

struct Edge {
    ends: [usize; 2],
    faces: u32,
    /// The sum of its faces' third corners.
    opposite: Vec3,
}

struct Edges {
    all: Vec<Edge>,
    /// The edge after each corner.
    of_faces: Vec<[u32; 3]>,
}

impl Edges {
    fn new(positions: &[Vec3], triangles: &[[u32; 3]]) -> Self {
        let mut numbers = HashMap::with_capacity_and_hasher(2 * triangles.len(), xxhash_rust::xxh3::Xxh3DefaultBuilder);
        let mut all: Vec<Edge> = Vec::new();
        let mut edge = |[a, b, c]: [u32; 3]| {
            let number = *numbers.entry(u64::from(a.min(b)) << 32 | u64::from(a.max(b))).or_insert_with(|| {
                all.push(Edge { ends: [a as usize, b as usize], faces: 0, opposite: Vec3::ZERO });
                all.len() - 1
            });
            all[number].faces += 1;
            all[number].opposite += positions[c as usize];
            number as u32
        };
        let of_faces = triangles.iter().map(|&[a, b, c]| [[a, b, c], [b, c, a], [c, a, b]].map(&mut edge)).collect();
        Self { all, of_faces }
    }
}

/// Moves each vertex toward its neighbours: by `inner(valence)` toward each, or on a border by `border` toward its two there.
fn smoothed(positions: &[Vec3], edges: &[Edge], inner: impl Fn(f32) -> f32, border: f32) -> Vec<Vec3> {
    // The sum of the offsets to the neighbours, and their count: of all, and of those along borders.
    let mut rings = vec![[glam::Vec4::ZERO; 2]; positions.len()];
    for &Edge { ends: [a, b], faces, .. } in edges {
        for (from, to) in [(a, b), (b, a)] {
            let offset = (positions[to] - positions[from]).extend(1.0);
            rings[from].iter_mut().take(if faces == 2 { 1 } else { 2 }).for_each(|ring| *ring += offset);
        }
    }
    let moved = |(&position, [all, along]): (&Vec3, [glam::Vec4; 2])| match along.w {
        0.0 if all.w > 0.0 => position + all.truncate() * inner(all.w),
        2.0 => position + along.truncate() * border,
        _corner => position,
    };
    positions.iter().zip(rings).map(moved).collect()
}

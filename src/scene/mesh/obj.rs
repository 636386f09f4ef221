//! Wavefront OBJ. The text streams through in blocks, so memory follows the mesh and not the file.

use std::collections::HashMap;
use std::io::Read;

use glam::{DVec3, Vec2, Vec3};
use rayon::prelude::*;

use super::obj_lines::{ABSENT, RELATIVE, Setting, Statements, whole_statements};
use super::polygons::Polygons;
use super::{Group, Model};
use crate::geometry::Mesh;
use crate::scene::survey;

const BLOCK_BYTES: u64 = 1 << 18;
const BLOCKS_AT_ONCE: usize = 32;
const MAX_LINE_BYTES: usize = 1 << 24;
const NONE: u32 = u32::MAX;
const KINDS: [&str; 3] = ["vertex", "texture coordinate", "normal"];

/// Added to a smoothing group's number, to stand in for the index of a normal that is to be computed.
const COMPUTED: u32 = 1 << 31;

/// The normals of corners for which the file has none.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Smoothing {
    /// Computed only if other corners have some.
    #[default]
    Unset,
    /// Computed within each smoothing group. Faces in no group are flat.
    Groups,
    /// As if all faces were in one group.
    All,
}

pub(super) fn read(file: &mut dyn Read, smoothing: Smoothing, attributes: &[String]) -> Result<Model, String> {
    let mut text = crate::scene::files::decoded(file);
    let mut builder = Builder { smoothing, group: u32::from(smoothing == Smoothing::All), ..Builder::default() };
    let mut unfinished = Vec::new();
    let mut at_end = false;
    while !at_end {
        let mut blocks = Vec::new();
        while blocks.len() < BLOCKS_AT_ONCE && !at_end {
            let mut block = std::mem::take(&mut unfinished);
            block.reserve(BLOCK_BYTES as usize);
            let read = (&mut text).take(BLOCK_BYTES).read_to_end(&mut block).map_err(|cause| cause.to_string())?;
            at_end = (read as u64) < BLOCK_BYTES;
            if !at_end {
                unfinished = block.split_off(whole_statements(&block));
            }
            if unfinished.len() > MAX_LINE_BYTES {
                return Err(format!("a line is over {MAX_LINE_BYTES} bytes long; this is not an OBJ file"));
            }
            blocks.push(block);
        }
        for run in blocks.into_par_iter().map(|block| Statements::parse(&block)).collect::<Vec<_>>() {
            let first_line = builder.lines + 1;
            run.and_then(|run| builder.add(run))
                .map_err(|(line, problem)| format!("line {}: {problem}", first_line + line))?;
        }
    }
    builder.finish(attributes)
}

/// Joins the runs in order, making one vertex of each distinct corner.
#[derive(Default)]
struct Builder {
    smoothing: Smoothing,
    /// The number that stands for the current smoothing group, or 0; and those of all groups.
    group: u32,
    group_numbers: HashMap<u32, u32>,
    positions: Vec<DVec3>,
    colors: Vec<Vec3>,
    uvs: Vec<Vec2>,
    normals: Vec<Vec3>,
    /// The position, uv and normal index of each vertex.
    vertices: Vec<[u32; 3]>,
    /// The first vertex made at each position. Most meshes have no other, and never hash.
    first_at: Vec<u32>,
    others: HashMap<[u32; 3], u32, xxhash_rust::xxh3::Xxh3DefaultBuilder>,
    /// The highest index of each kind, from 1, and the line that has it.
    highest: [(u32, usize); 3],
    polygons: Polygons,
    model: Model,
    lines: usize,
    has_unknown_lines: bool,
    /// The line of the last face, if that has under three corners.
    ends_in_stub: Option<usize>,
}

impl Builder {
    fn add(&mut self, mut run: Statements) -> Result<(), (usize, String)> {
        let before = [self.positions.len(), self.uvs.len(), self.normals.len()];
        if !run.colors.is_empty() {
            self.colors.resize(self.positions.len(), Vec3::ONE);
            self.colors.append(&mut run.colors);
        }
        self.positions.append(&mut run.positions);
        self.uvs.append(&mut run.uvs);
        self.normals.append(&mut run.normals);
        self.first_at.resize(self.positions.len(), NONE);

        let mut settings = run.settings.into_iter().peekable();
        let mut corners = run.corners.iter();
        let mut polygon = Vec::new();
        for (number, face) in run.faces.iter().enumerate() {
            while let Some((_, setting)) = settings.next_if(|(faces_before, _)| *faces_before == number) {
                self.apply(setting).map_err(|problem| (face.line as usize, problem))?;
            }
            let line = self.lines + face.line as usize + 1;
            polygon.clear();
            for corner in corners.by_ref().take(face.corners as usize) {
                let mut key = [NONE; 3];
                for kind in (0..3).filter(|&kind| corner[kind] != ABSENT) {
                    let index = i64::from(corner[kind]);
                    let index = if index < 0 { index - i64::from(RELATIVE) + before[kind] as i64 } else { index };
                    let problem = || format!("a negative index counts back past the first {}", KINDS[kind]);
                    key[kind] = u32::try_from(index).map_err(|_| (face.line as usize, problem()))?;
                    if key[kind] >= self.highest[kind].0 {
                        self.highest[kind] = (key[kind] + 1, line);
                    }
                }
                // Exporters write `f 1/1/1` for meshes that have no normals at all.
                if self.group != 0 && (key[2] == NONE || self.normals.is_empty() && !self.positions.is_empty()) {
                    key[2] = COMPUTED + self.group;
                }
                polygon.push(self.vertex(key));
            }
            self.polygons.push(&polygon);
            self.ends_in_stub = (polygon.len() < 3 && face.line as usize + 1 == run.lines).then_some(line);
        }
        settings.try_for_each(|(_, setting)| self.apply(setting)).map_err(|problem| (0, problem))?;
        self.lines += run.lines;
        self.has_unknown_lines |= run.has_unknown_lines;
        Ok(())
    }

    #[inline]
    fn vertex(&mut self, key: [u32; 3]) -> u32 {
        let new = self.vertices.len() as u32;
        let vertex = match self.first_at.get_mut(key[0] as usize) {
            Some(first) if *first == NONE => {
                *first = new;
                new
            }
            Some(first) if self.vertices[*first as usize] == key => *first,
            _ => *self.others.entry(key).or_insert(new),
        };
        if vertex == new {
            self.vertices.push(key);
        }
        vertex
    }

    fn apply(&mut self, setting: Setting) -> Result<(), String> {
        match setting {
            Setting::Library(name) => self.model.libraries.push(name),
            Setting::Material(material) => {
                self.model.groups.push(Group { first_triangle: self.polygons.triangles.len(), material });
            }
            Setting::Smooth(_) if self.smoothing != Smoothing::Groups => {}
            Setting::Smooth(0) => self.group = 0,
            Setting::Smooth(group) => {
                let next = self.group_numbers.len() as u32 + 1;
                self.group = *self.group_numbers.entry(group).or_insert(next);
            }
            Setting::FreeForm => return Err("free-form surfaces are not supported; export polygons".into()),
        }
        Ok(())
    }

    fn finish(mut self, attributes: &[String]) -> Result<Model, String> {
        let counts = [self.positions.len(), self.uvs.len(), self.normals.len()];
        for (kind, (index, line)) in self.highest.into_iter().enumerate() {
            // Exporters write `f 1/1/1` for meshes that have no uvs or normals at all.
            if index as usize > counts[kind] && (kind == 0 || counts[kind] > 0) {
                return Err(format!(
                    "line {line}: a face uses {} {index}, but there are {}",
                    KINDS[kind], counts[kind]
                ));
            }
        }
        if let Some(line) = self.ends_in_stub {
            return Err(format!("line {line}: the last face has under three corners; the file may be cut short"));
        }
        if self.polygons.triangles.is_empty() && (counts[0] > 0 || self.has_unknown_lines || self.lines == 0) {
            return Err(super::NO_FACES.into());
        }
        drop((self.first_at, self.others));
        let (positions, origin) = survey::centred(self.positions);
        if !self.colors.is_empty() {
            self.colors.resize(counts[0], Vec3::ONE);
        }
        let mut mesh = Mesh {
            positions: gather(&self.vertices, 0, positions),
            uvs: gather(&self.vertices, 1, self.uvs),
            normals: gather(&self.vertices, 2, self.normals),
            attributes: super::color_attributes(attributes, &gather(&self.vertices, 0, self.colors)),
            ..Mesh::default()
        };
        mesh.triangles = self.polygons.triangulate(&mesh.positions)?;
        super::check(&mut mesh)?;
        if self.smoothing != Smoothing::Unset {
            smooth_groups(&mut mesh, &self.vertices, counts[0]);
        }
        Ok(Model { mesh, origin, ..self.model })
    }
}

/// Computes the normals of smoothing groups, across seams of texture coordinates. Flat faces get normals of zero.
fn smooth_groups(mesh: &mut Mesh, vertices: &[[u32; 3]], positions: usize) {
    let is_computed = |vertex: &[u32; 3]| (COMPUTED..NONE).contains(&vertex[2]);
    if vertices.iter().any(is_computed) {
        let (mut first_at, mut others) = (vec![NONE; positions], HashMap::new());
        let weld = |(index, &[position, _, group]): (u32, &[u32; 3])| match &mut first_at[position as usize] {
            first @ &mut NONE => {
                *first = index;
                index
            }
            first if vertices[*first as usize][2] == group => *first,
            _ => *others.entry([position, group]).or_insert(index),
        };
        let welds: Vec<u32> = (0..).zip(vertices).map(weld).collect();
        let computed = super::normals::welded_normals(mesh, None, |vertex| welds[vertex as usize]);
        mesh.normals.resize(vertices.len(), Vec3::ZERO);
        for (index, _) in vertices.iter().enumerate().filter(|(_, vertex)| is_computed(vertex)) {
            mesh.normals[index] = computed[welds[index] as usize];
        }
    }
    let flat = mesh.normals.iter_mut().zip(vertices).filter(|(_, vertex)| vertex[2] == NONE);
    flat.for_each(|(normal, _)| *normal = Vec3::ZERO);
}

/// One attribute of every vertex, zero where a vertex lacks it; empty if all do.
fn gather<T: Copy + Default>(vertices: &[[u32; 3]], kind: usize, values: Vec<T>) -> Vec<T> {
    if values.is_empty() || vertices.iter().all(|vertex| vertex[kind] >= COMPUTED) {
        return Vec::new();
    }
    vertices.iter().map(|vertex| values.get(vertex[kind] as usize).copied().unwrap_or_default()).collect()
}

//! Meshes and pictures, each loaded once, and as many at a time as there are cores.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{DVec3, Mat3A};
use image::DynamicImage;
use rayon::prelude::*;

use super::error::{Result, SceneError};
use super::files::{self, Files};
use super::mesh::{self, Model, Smoothing};
use super::table::Entry;
use super::vol::{self, VolFile};
use crate::bsdf::{Material, Measured, Texels};
use crate::geometry::Mesh;
use crate::io::{Image, decode_image};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum MeshFormat {
    Obj,
    Ply,
    Serialized { index: usize },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Normals {
    Flat,
    /// The file's, or those of its smoothing groups, or flat.
    AsSaved,
    /// The file's, or computed.
    Smooth,
    /// The file's, or computed as Mitsuba does: apart on the two sides of a seam of texture coordinates, and as if the
    /// mesh had first been stretched by the matrix that has these bits.
    Mitsuba {
        stretch: Option<[u32; 9]>,
    },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct MeshRequest {
    pub(super) path: PathBuf,
    pub(super) format: MeshFormat,
    pub(super) normals: Normals,
    /// Whether the file's v runs up the picture.
    pub(super) flip_v: bool,
    /// The attributes to keep, by their names in Mitsuba.
    pub(super) attributes: Vec<String>,
}

#[derive(Clone)]
pub(super) struct LoadedMesh {
    pub(super) mesh: Arc<Mesh>,
    /// The point of the file's space that the positions are measured from.
    pub(super) origin: DVec3,
    pub(super) has_saved_normals: bool,
}

#[derive(Clone)]
struct LoadedMap {
    map: Arc<Image>,
    mended_pixels: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Request {
    Mesh(MeshRequest),
    Texels(PathBuf),
    Map(PathBuf),
}

/// Each outcome comes with the hash of its file.
type Cache<K, V> = HashMap<K, Result<(V, u64)>>;

#[derive(Default)]
pub(super) struct Assets {
    pub(super) files: Files,
    pub(super) notices: Vec<String>,
    meshes: Cache<MeshRequest, LoadedMesh>,
    texels: Cache<PathBuf, Arc<Texels>>,
    maps: Cache<PathBuf, LoadedMap>,
    grids: Cache<PathBuf, VolFile>,
    measured: Cache<PathBuf, Arc<Measured>>,
}

impl Assets {
    /// Loads in parallel what will be asked for. A failure waits for the asker, who knows the line to blame.
    pub(super) fn preload(&mut self, requests: impl IntoIterator<Item = Request>) {
        let mut requests: Vec<Request> = requests.into_iter().collect::<HashSet<_>>().into_iter().collect();
        // The longest jobs go first, so that the cores finish together. A picture's bytes are dearer than a mesh's.
        requests.sort_by_cached_key(|request| {
            let (path, cost) = match request {
                Request::Mesh(mesh) => (&mesh.path, 1),
                Request::Texels(path) | Request::Map(path) => (path, 10),
            };
            std::cmp::Reverse(path.metadata().map_or(0, |found| found.len().saturating_mul(cost)))
        });
        type Store = Box<dyn FnOnce(&mut Assets) + Send>;
        let load = |request| -> Store {
            match request {
                Request::Mesh(request) => {
                    let loaded = load_mesh(&request);
                    Box::new(|assets| drop(assets.meshes.insert(request, loaded)))
                }
                Request::Texels(path) => {
                    let loaded = load_texels(&path);
                    Box::new(|assets| drop(assets.texels.insert(path, loaded)))
                }
                Request::Map(path) => {
                    let loaded = load_map(&path);
                    Box::new(|assets| drop(assets.maps.insert(path, loaded)))
                }
            }
        };
        for store in requests.into_iter().par_bridge().map(load).collect::<Vec<_>>() {
            store(self);
        }
    }

    pub(super) fn mesh(&mut self, request: &MeshRequest) -> Result<LoadedMesh> {
        fetch(&mut self.meshes, request, || load_mesh(request), &mut self.files, &request.path)
    }

    pub(super) fn texels(&mut self, path: &Path) -> Result<Arc<Texels>> {
        fetch(&mut self.texels, &path.into(), || load_texels(path), &mut self.files, path)
    }

    pub(super) fn grid(&mut self, path: &Path) -> Result<VolFile> {
        fetch(&mut self.grids, &path.into(), || vol::read(path), &mut self.files, path)
    }

    /// The measured BRDF in the file that an entry names.
    pub(super) fn measured(&mut self, file: &Entry) -> Result<Material> {
        let path = file.path(&self.files)?;
        let load = || {
            let (bytes, hash) = files::read_bytes(&path)?;
            Ok((Measured::from_bytes(&bytes).map_err(|cause| SceneError::file(&path, cause))?.into(), hash))
        };
        fetch(&mut self.measured, &path, load, &mut self.files, &path)
            .map(Material::Measured)
            .map_err(|error| file.error(error))
    }

    /// An environment map.
    pub(super) fn map(&mut self, path: &Path) -> Result<Arc<Image>> {
        let LoadedMap { map, mended_pixels } =
            fetch(&mut self.maps, &path.into(), || load_map(path), &mut self.files, path)?;
        if mended_pixels > 0 {
            self.notice(format!(
                "{}: negative or non-finite values in {mended_pixels} texels count as 0",
                path.display()
            ));
        }
        Ok(map)
    }

    /// Keeps a line for the user, once, and only so many.
    pub(super) fn notice(&mut self, line: String) {
        const MAX_NOTICES: usize = 30;
        if self.notices.len() < MAX_NOTICES && !self.notices.contains(&line) {
            self.notices.push(line);
            self.notices.extend((self.notices.len() == MAX_NOTICES).then(|| "further notices are left out".into()));
        }
    }
}

fn fetch<K: Clone + Eq + Hash, V: Clone>(
    cache: &mut Cache<K, V>,
    key: &K,
    load: impl FnOnce() -> Result<(V, u64)>,
    files: &mut Files,
    path: &Path,
) -> Result<V> {
    let (value, hash) = cache.entry(key.clone()).or_insert_with(load).clone()?;
    files.record(path, hash);
    Ok(value)
}

pub(super) fn load_model(request: &MeshRequest) -> Result<(Model, u64)> {
    let MeshRequest { path, attributes, .. } = request;
    let smoothing = match request.normals {
        Normals::AsSaved => Smoothing::Groups,
        Normals::Smooth => Smoothing::All,
        Normals::Flat | Normals::Mitsuba { .. } => Smoothing::Unset,
    };
    match request.format {
        MeshFormat::Obj => files::stream(path, |file, _| mesh::read_obj(file, smoothing, attributes)),
        MeshFormat::Ply => files::stream(path, |file, length| mesh::read_ply(file, length, attributes)),
        MeshFormat::Serialized { index } => mesh::read_serialized(path, index, attributes),
    }
}

fn load_mesh(request: &MeshRequest) -> Result<(LoadedMesh, u64)> {
    let (Model { mut mesh, origin, .. }, hash) = load_model(request)?;
    if request.normals == Normals::Flat {
        mesh.normals = Vec::new();
    }
    let has_saved_normals = !mesh.normals.is_empty();
    mesh::wind_toward_normals(&mut mesh);
    match request.normals {
        Normals::Smooth if !has_saved_normals => mesh.normals = mesh::smooth_normals(&mesh, None),
        Normals::Mitsuba { stretch } if !has_saved_normals => {
            let stretch = stretch.map(|bits| Mat3A::from_cols_array(&bits.map(f32::from_bits)));
            mesh.normals = mesh::smooth_normals(&mesh, stretch);
        }
        _ => {}
    }
    if request.flip_v {
        mesh::flip_v(&mut mesh);
    }
    Ok((LoadedMesh { mesh: Arc::new(mesh), origin, has_saved_normals }, hash))
}

fn load_texels(path: &Path) -> Result<(Arc<Texels>, u64)> {
    let (bytes, hash) = files::read_bytes(path)?;
    Ok((decode_texels(&bytes, path).map_err(|problem| SceneError::file(path, problem))?, hash))
}

pub(super) fn decode_texels(bytes: &[u8], name: &Path) -> Result<Arc<Texels>, String> {
    let mut decoded = decode_image(bytes, name)?;
    if let DynamicImage::ImageRgb32F(floats) = &mut decoded {
        floats.iter_mut().filter(|value| !value.is_finite()).for_each(|value| *value = 0.0);
    }
    Ok(Arc::new(Texels::from_image(decoded).ok_or("it has no pixels")?))
}

fn load_map(path: &Path) -> Result<(LoadedMap, u64)> {
    let (bytes, hash) = files::read_bytes(path)?;
    let mut map = Image::linear(decode_image(&bytes, path).map_err(|problem| SceneError::file(path, problem))?);
    let is_sound = |value: &f32| (0.0..=f32::MAX).contains(value);
    let mut mended_pixels = 0;
    for pixel in map.pixels.iter_mut().filter(|pixel| !pixel.iter().all(is_sound)) {
        *pixel = pixel.map(|value| if is_sound(&value) { value } else { 0.0 });
        mended_pixels += 1;
    }
    Ok((LoadedMap { map: Arc::new(map), mended_pixels }, hash))
}

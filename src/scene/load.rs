//! From a name or a path to a complete description.

use std::path::{Path, PathBuf};

use glam::Mat3A;

use super::assets::Assets;
use super::draft::{Draft, surrounds};
use super::error::{Result, SceneError, suggest};
use super::vocabulary::SIDES;
use super::{BUILT_IN, Description, Light, files, gltf, mitsuba, model, native, studio};
use crate::bsdf::Rgb;

/// Changes to a scene that leave its files as they are.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overrides {
    /// Keys and values, such as `floor.roughness` and `0.3`, or a Mitsuba scene's `$parameters`. The last of a key holds.
    pub set: Vec<(String, String)>,
    /// Width and height in pixels.
    pub size: Option<[u32; 2]>,
    /// The most segments of a path; `u32::MAX` lifts the scene's own limit.
    pub max_depth: Option<u32>,
    /// An environment map in place of the scene's own sky; or `studio`, or `none`.
    pub env: Option<PathBuf>,
}

/// Reads a built-in scene, or a `.toml`, Mitsuba `.xml`, `.gltf`, `.glb`, `.obj` or `.ply` file.
///
/// ```
/// use reweight::scene::{self, Overrides};
/// let rougher = Overrides { set: vec![("floor.roughness".into(), "0.3".into())], ..Overrides::default() };
/// let scene = scene::load("glossy-floor".as_ref(), &rougher)?;
/// let floor = scene.materials.iter().find(|material| material.name == "floor").unwrap();
/// assert_eq!(floor.material.roughness(), Some(0.3));
/// # Ok::<(), scene::SceneError>(())
/// ```
pub fn load(name_or_path: &Path, overrides: &Overrides) -> Result<Description, SceneError> {
    let mut assets = Assets::default();
    let mut draft = match BUILT_IN.iter().find(|scene| name_or_path == Path::new(scene.name)) {
        Some(scene) => {
            assets.files.hash.update(scene.toml.as_bytes());
            native::read(name_or_path, scene.toml.into(), &mut assets, &overrides.set)?
        }
        None => read_file(name_or_path, &mut assets, &overrides.set)?,
    };
    draft.scene.name = name_or_path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    if let Some(size @ [width, height]) = overrides.size {
        if !size.iter().all(|&side| SIDES.contains(&side.into())) {
            let problem = format!("each side must be from {} to {}", SIDES.start(), SIDES.end());
            return Err(SceneError::Override { option: format!("--size {width}x{height}"), problem });
        }
        draft.scene.size = size;
    }
    if let Some(depth) = overrides.max_depth {
        draft.scene.max_depth = (depth != u32::MAX).then_some(depth);
    }
    choose_light(&mut draft, overrides.env.as_deref(), &mut assets)?;
    choose_camera(&mut draft, &overrides.set, &mut assets);
    for (key, value) in &overrides.set {
        if !draft.parameters.contains(key) {
            let option = format!("--set {key}={value}");
            set(&mut draft, key, value).map_err(|problem| SceneError::Override { option, problem })?;
        }
    }

    let Draft { mut scene, .. } = draft;
    let settings: std::collections::BTreeMap<_, _> = overrides.set.iter().cloned().collect();
    let decisive: Vec<_> = settings.iter().filter(|(key, _)| !["spp", "exposure"].contains(&key.as_str())).collect();
    let has_sky = scene.lights.iter().any(surrounds);
    let sky_by_name = overrides.env.as_ref().filter(|env| !env.is_file());
    assets.files.hash.update(format!("{:?}", (decisive, scene.size, scene.max_depth, has_sky, sky_by_name)).as_bytes());
    (scene.fingerprint, scene.files, scene.notices) = (assets.files.hash.digest(), assets.files.paths, assets.notices);
    Ok(scene)
}

pub(super) fn read_file(path: &Path, assets: &mut Assets, set: &[(String, String)]) -> Result<Draft> {
    assets.files.search.push(files::folder_of(path).into());
    match files::extension(path).as_str() {
        "toml" => native::read(path, assets.files.text(path)?, assets, set),
        "xml" => mitsuba::read(path, assets, set),
        "gltf" | "glb" => gltf::read(path, assets),
        "obj" | "ply" => model::read(path, assets),
        "" if !path.exists() => {
            let remedy = suggest(&path.to_string_lossy(), BUILT_IN.iter().map(|scene| scene.name));
            Err(SceneError::file(path, format!("it is neither a file nor a built-in scene; {remedy}")))
        }
        _ => {
            files::open(path)?;
            Err(SceneError::file(
                path,
                "a scene's name ends in .toml, .xml, .gltf, .glb, .obj or .ply; export one of those",
            ))
        }
    }
}

fn choose_light(draft: &mut Draft, env: Option<&Path>, assets: &mut Assets) -> Result<()> {
    let Description { lights, objects, .. } = &mut draft.scene;
    if let Some(path) = env {
        lights.retain(|light| !surrounds(light));
        lights.extend(match path.to_str().filter(|_| !path.is_file()) {
            Some("none") => None,
            Some("studio") => Some(studio::sky()),
            _ => Some(Light::Environment { map: assets.map(path)?, scale: Rgb::ONE, to_world: Mat3A::IDENTITY }),
        });
        return Ok(());
    }
    if !lights.is_empty() {
        return Ok(());
    }
    // The glow of a lone model, such as its dials, is not meant to light it.
    let glows = objects.iter().any(|object| object.emission.is_some());
    let notice = match (draft.stays_dark, glows) {
        (true, true) => return Ok(()),
        (false, true) if !draft.cameras.is_empty() => return Ok(()),
        (true, false) => "the scene has no light, so it is black; --env studio or --env FILE supplies one",
        (false, true) => "the model has no camera or lamps, so a studio sky lights it; --env none leaves its own glow",
        (false, false) => "the scene has no light, so a studio sky lights it; --env FILE supplies another",
    };
    lights.extend((!draft.stays_dark).then(studio::sky));
    assets.notice(notice.into());
    Ok(())
}

fn choose_camera(draft: &mut Draft, set: &[(String, String)], assets: &mut Assets) {
    draft.scene.camera = match &draft.cameras[..] {
        [] => studio::frame(&draft.scene.objects, draft.scene.size),
        [(_, first), ..] => *first,
    };
    if draft.cameras.len() > 1 && !set.iter().any(|(key, _)| key == "camera") {
        assets.notice(format!("using the first of {} cameras; --set camera=1 takes the next", draft.cameras.len()));
    }
}

/// The keys that a scene of any format has.
fn set(draft: &mut Draft, key: &str, value: &str) -> Result<(), String> {
    let number = |most: f32| value.trim().parse().ok().filter(|number: &f32| number.abs() <= most);
    let Draft { scene, cameras, parameters, .. } = draft;
    let material = key.strip_suffix(".roughness");
    let is_named =
        |found: &&mut super::NamedMaterial| Some(&*found.name) == material && found.material.roughness().is_some();
    let mut named = scene.materials.iter_mut().filter(is_named).peekable();
    if named.peek().is_some() {
        let roughness = number(10.0).filter(|&roughness| roughness >= 0.0);
        let roughness = roughness.ok_or("a roughness is a number from 0 to 10, with a point for decimals")?;
        named.for_each(|found| found.material = found.material.with_roughness(roughness));
    } else if key == "exposure" {
        scene.exposure = number(100.0).ok_or("an exposure is a number of stops, from -100 to 100")?;
    } else if key == "camera" {
        let by_name = cameras.iter().find(|(name, _)| name == value);
        scene.camera = match by_name.or_else(|| cameras.get(value.parse::<usize>().ok()?)) {
            Some((_, camera)) => *camera,
            None if value == "auto" => studio::frame(&scene.objects, scene.size),
            None => {
                return Err(format!(
                    "give `auto`, a name, or a number from 0; the scene has {} cameras",
                    cameras.len()
                ));
            }
        };
    } else {
        let glossy = scene.materials.iter().filter(|found| found.material.roughness().is_some());
        let known: Vec<String> = glossy.map(|found| format!("{}.roughness", found.name)).collect();
        let known = known.iter().chain(&*parameters).map(String::as_str).chain(["camera", "exposure"]);
        return Err(format!("the scene has no `{key}`; {}", suggest(key, known)));
    }
    Ok(())
}

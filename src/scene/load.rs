//! From a name or a path to a complete description.

use std::path::{Path, PathBuf};

use super::assets::Assets;
use super::draft::{Draft, Film, View, surrounds};
use super::error::{Result, SceneError, suggest};
use super::vocabulary::SIDES;
use super::{BUILT_IN, Description, Window, files, gltf, lighting, mitsuba, model, native, pbrt, studio, survey};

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

/// Reads a built-in scene, or a `.toml`, Mitsuba `.xml`, `.pbrt`, `.gltf`, `.glb`, `.obj` or `.ply` file.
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
    survey::move_to_origin(&mut draft);
    let view = choose_view(&draft, &overrides.set, &mut assets)?;
    let (camera, film) = (view.map(|view| view.camera), view.or(draft.views.first()).and_then(|view| view.film));
    if let Some(medium) = view.and_then(|view| view.medium.clone()) {
        draft.scene.medium = Some(medium);
    }
    if let Some(film) = film {
        Film { window: if camera.is_some() { film.window } else { Window::default() }, ..film }.apply(&mut draft.scene);
    }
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
    lighting::choose(&mut draft, overrides.env.as_deref(), &mut assets)?;
    draft.scene.camera = camera.unwrap_or_else(|| studio::frame(&draft.scene.objects, draft.scene.size));
    for (key, value) in &overrides.set {
        if !draft.parameters.contains(key) && key != "camera" {
            let option = format!("--set {key}={value}");
            set(&mut draft, key, value).map_err(|problem| SceneError::Override { option, problem })?;
        }
    }

    let Draft { mut scene, parameters, .. } = draft;
    let settings: std::collections::BTreeMap<_, _> = overrides.set.iter().cloned().collect();
    let decisive: Vec<_> = settings.iter().filter(|(key, _)| !["spp", "exposure"].contains(&key.as_str())).collect();
    let has_sky = scene.lights.iter().any(surrounds);
    let sky_by_name = overrides.env.as_ref().filter(|env| !env.is_file());
    // The readers have hashed what came of their own parameters.
    let general: Vec<_> = decisive.iter().filter(|(key, _)| !parameters.contains(key)).collect();
    assets
        .files
        .content
        .update(format!("{:?}", (general, scene.size, scene.max_depth, has_sky, sky_by_name)).as_bytes());
    scene.content = assets.files.content.digest();
    assets.files.hash.update(format!("{:?}", (decisive, scene.size, scene.max_depth, has_sky, sky_by_name)).as_bytes());
    (scene.fingerprint, scene.files, scene.notices) = (assets.files.hash.digest(), assets.files.paths, assets.notices);
    Ok(scene)
}

pub(super) fn read_file(path: &Path, assets: &mut Assets, set: &[(String, String)]) -> Result<Draft> {
    assets.files.search.push(files::folder_of(path).into());
    match files::extension(path).as_str() {
        "toml" => native::read(path, assets.files.source(path)?, assets, set),
        "xml" => mitsuba::read(path, assets, set),
        "pbrt" => pbrt::read(path, assets),
        "gz" if files::extension(&path.with_extension("")) == "pbrt" => pbrt::read(path, assets),
        "gltf" | "glb" => gltf::read(path, assets, set),
        "obj" | "ply" => model::read(path, assets),
        "" if !path.exists() => {
            let remedy = suggest(&path.to_string_lossy(), BUILT_IN.iter().map(|scene| scene.name));
            Err(SceneError::file(path, format!("it is neither a file nor a built-in scene; {remedy}")))
        }
        _ => {
            files::open(path)?;
            Err(SceneError::file(
                path,
                "a scene's name ends in .toml, .xml, .pbrt, .gltf, .glb, .obj or .ply; export one of those",
            ))
        }
    }
}

/// The camera that `--set camera` names, or else the first; `None` frames the objects.
fn choose_view<'a>(draft: &'a Draft, set: &[(String, String)], assets: &mut Assets) -> Result<Option<&'a View>> {
    let views = &draft.views;
    let Some((_, value)) = set.iter().rfind(|(key, _)| key == "camera" && !draft.parameters.contains(key)) else {
        if views.len() > 1 {
            assets.notice(format!("using the first of {} cameras; --set camera=1 takes the next", views.len()));
        }
        return Ok(views.first());
    };
    match views.iter().find(|view| view.name == *value).or_else(|| views.get(value.parse::<usize>().ok()?)) {
        None if value != "auto" => Err(SceneError::Override {
            option: format!("--set camera={value}"),
            problem: format!("give `auto`, a name, or a number from 0; the scene has {} cameras", views.len()),
        }),
        view => Ok(view),
    }
}

/// The keys that a scene of any format has.
fn set(draft: &mut Draft, key: &str, value: &str) -> Result<(), String> {
    let number = |most: f32| value.trim().parse().ok().filter(|number: &f32| number.abs() <= most);
    let Draft { scene, parameters, .. } = draft;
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
    } else {
        let glossy = scene.materials.iter().filter(|found| found.material.roughness().is_some());
        let known: Vec<String> = glossy.map(|found| format!("{}.roughness", found.name)).collect();
        let known = known.iter().chain(&*parameters).map(String::as_str).chain(["camera", "exposure"]);
        return Err(format!("the scene has no `{key}`; {}", suggest(key, known)));
    }
    Ok(())
}

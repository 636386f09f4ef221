//! The arguments that choose a scene and change it.

use std::error::Error;
use std::path::PathBuf;

use clap::Args;

use super::output;
use crate::render::Renderer;
use crate::scene::{self, Description, Overrides};

#[derive(Args, Clone)]
pub(super) struct SceneArgs {
    /// A built-in scene (see `reweight scenes`), or a .toml, Mitsuba .xml, .pbrt, .gltf, .glb, .obj or .ply file
    #[arg(default_value = scene::BUILT_IN[0].name)]
    pub(super) scene: PathBuf,
    /// The picture's size in pixels [default: the scene's]
    #[arg(long, value_name = "WxH", value_parser = size)]
    pub(super) size: Option<[u32; 2]>,
    /// The most segments of a path: 1 shows only emitters, 2 adds direct light, -1 is no limit [default: the scene's]
    #[arg(long, value_name = "N", value_parser = depth, allow_negative_numbers = true)]
    pub(super) max_depth: Option<u32>,
    /// Change a value of the scene, such as floor.roughness=0.3, or give a Mitsuba scene's $parameter
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting)]
    pub(super) set: Vec<(String, String)>,
    /// An environment map (.exr or .hdr) in place of the scene's own sky; or `studio`, or `none`
    #[arg(long, value_name = "FILE")]
    pub(super) env: Option<PathBuf>,
}

impl SceneArgs {
    pub(super) fn overrides(&self) -> Overrides {
        Overrides { set: self.set.clone(), size: self.size, max_depth: self.max_depth, env: self.env.clone() }
    }

    /// Loads the scene, prints its notices, and sees that there is room for its picture.
    pub(super) fn load(&self) -> Result<Description, Box<dyn Error>> {
        let description = scene::load(&self.scene, &self.overrides())?;
        description.notices.iter().for_each(output::notice);
        let size @ [width, height] = description.size;
        Renderer::require_memory(size)
            .map_err(|cause| format!("cannot render at {width}x{height}: {cause}; choose a smaller --size"))?;
        Ok(description)
    }
}

fn size(text: &str) -> Result<[u32; 2], &'static str> {
    let side = |side: &str| side.trim().parse().ok().filter(|&side| side > 0);
    let sides = text.split_once(['x', 'X', '×', ',']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    sides.ok_or("give a width and a height above 0, such as 640x480")
}

fn depth(text: &str) -> Result<u32, &'static str> {
    if text == "-1" { Ok(u32::MAX) } else { text.parse().map_err(|_| "give a whole number, or -1 for no limit") }
}

pub(super) fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("give a key and a value, such as floor.roughness=0.3")?;
    Ok((key.trim().into(), value.trim().into()))
}

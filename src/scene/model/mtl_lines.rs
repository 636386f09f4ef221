//! The statements of an MTL file. One that cannot be used is left out with a notice, so that the model still opens.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glam::{Affine2, Vec2};

use crate::bsdf::{Channel, Rgb};
use crate::scene::assets::Assets;
use crate::scene::{files, spectrum};

const NUMBERS: [&str; 16] =
    ["kd", "ks", "ke", "tf", "ns", "ni", "d", "tr", "illum", "pr", "pm", "pc", "pcr", "ps", "aniso", "anisor"];
const MAPS: [&str; 14] = [
    "map_kd", "map_ks", "map_ke", "map_d", "map_ns", "map_pr", "map_pm", "map_pc", "map_pcr", "map_ps", "map_bump",
    "bump", "norm", "disp",
];
/// Stand-ins for the light that paths find by themselves, and hints for other renderers.
const NEEDLESS: [&str; 8] = ["ka", "map_ka", "map_ao", "refl", "map_refl", "sharpness", "map_aat", "km"];

/// What follows a `newmtl`, by its keywords in lower case.
#[derive(Default)]
pub(super) struct Definition {
    pub(super) numbers: HashMap<&'static str, Rgb>,
    pub(super) maps: HashMap<&'static str, Map>,
}

/// A picture, with its options.
pub(super) struct Map {
    pub(super) path: PathBuf,
    pub(super) to_uv: Affine2,
    pub(super) clamp: bool,
    pub(super) channel: Option<Channel>,
    /// A value is `base` + `gain` × the texel.
    pub(super) base: f32,
    pub(super) gain: f32,
    /// A factor on bumps.
    pub(super) multiplier: f32,
}

pub(super) fn parse(text: &str, path: &Path, assets: &mut Assets) -> HashMap<String, Definition> {
    let (mut definitions, mut current) = (HashMap::new(), None);
    let statements =
        (1..).zip(text.lines()).flat_map(|(number, line)| line.split('\r').map(move |part| (number, part)));
    for (line, statement) in statements {
        let (keyword, rest) = split_word(statement);
        if keyword.eq_ignore_ascii_case("newmtl") {
            current = Some(definitions.entry(rest.into()).insert_entry(Definition::default()).into_mut());
        } else if let (Some(definition), true) = (&mut current, keyword.starts_with(char::is_alphabetic)) {
            let remark = definition.add(keyword, rest, files::folder_of(path), assets);
            remark.into_iter().for_each(|remark| match remark {
                Remark::Here(what) => assets.notice(format!("{}, line {line}: `{keyword:.40}` {what}", path.display())),
                Remark::Unknown => assets.notice(format!("{}: `{keyword:.40}` is not supported", path.display())),
            });
        }
    }
    definitions
}

enum Remark {
    Here(&'static str),
    Unknown,
}

impl Definition {
    fn add(&mut self, keyword: &str, rest: &str, folder: &Path, assets: &Assets) -> Option<Remark> {
        let among = |names: &[&'static str]| names.iter().copied().find(|name| name.eq_ignore_ascii_case(keyword));
        let uncommented = rest.split('#').next().unwrap_or_default();
        if let Some(key) = among(&NUMBERS) {
            let Some(value) = color(uncommented) else {
                return Some(Remark::Here("is left out, as it needs one finite number or three"));
            };
            let (value, remark) = match value.max_element() {
                _ if !["kd", "ks", "tf"].contains(&key) => (value, None),
                10.0..=255.0 => (value / 255.0, Some("is taken to run from 0 to 255")),
                1.001.. => (value.min(Rgb::ONE), Some("is above 1, and counts as 1")),
                _ => (value, None),
            };
            self.numbers.insert(key, value);
            remark.map(Remark::Here)
        } else if let Some(key) = among(&MAPS) {
            self.maps.extend((!uncommented.is_empty()).then(|| (key, Map::parse(rest, folder, assets))));
            (key == "disp").then_some(Remark::Here("tilts the shading as a bump map, and does not move the surface"))
        } else {
            // Blender writes a 0 for every effect that is off.
            let is_off = uncommented.is_empty() || color(uncommented) == Some(Rgb::ZERO);
            (among(&NEEDLESS).is_none() && !is_off).then_some(Remark::Unknown)
        }
    }
}

fn split_word(text: &str) -> (&str, &str) {
    text.trim().split_once(char::is_whitespace).map_or((text.trim(), ""), |(word, rest)| (word, rest.trim()))
}

fn number(word: &str) -> Option<f32> {
    word.trim_end_matches(',').replace(',', ".").parse().ok().filter(|number: &f32| number.is_finite())
}

/// One number or three, which may be CIE XYZ.
fn color(text: &str) -> Option<Rgb> {
    let (first, rest) = split_word(text);
    let is_xyz = first.eq_ignore_ascii_case("xyz");
    let words = if is_xyz || first == "-halo" { rest } else { text }.split_whitespace();
    let color = match words.map(number).collect::<Option<Vec<f32>>>()?[..] {
        [grey] => Rgb::splat(grey),
        [red, green, blue, ..] => Rgb::new(red, green, blue),
        _ => return None,
    };
    Some(if is_xyz { (spectrum::XYZ_TO_SRGB * color.as_dvec3()).as_vec3a() } else { color }.max(Rgb::ZERO))
}

impl Map {
    /// Options, a path that may have spaces, more options, and a comment.
    fn parse(text: &str, folder: &Path, assets: &Assets) -> Self {
        let (path, to_uv) = Default::default();
        let mut map = Self { path, to_uv, clamp: false, channel: None, base: 0.0, gain: 1.0, multiplier: 1.0 };
        let mut placement = [Vec2::ONE, Vec2::ZERO];
        let name = map.options(text, &mut placement);
        let find = |name: &str| assets.files.find(folder, name.trim().trim_matches('"'));
        // A name may hold ` #` or ` -` itself.
        let ends =
            name.match_indices(['#', '-']).map(|(at, _)| at).filter(|&at| name[..at].ends_with(char::is_whitespace));
        let ends: Vec<usize> = ends.chain([name.len()]).collect();
        let end = ends.iter().copied().rfind(|&end| find(&name[..end]).is_file()).unwrap_or(name.len());
        map.path = find(&name[..end]);
        map.options(&name[end..], &mut placement);
        // The options speak of the file's own v, which runs up the picture.
        let flip = Affine2::from_scale_angle_translation(Vec2::new(1.0, -1.0), 0.0, Vec2::Y);
        Self { to_uv: flip * Affine2::from_scale_angle_translation(placement[0], 0.0, placement[1]) * flip, ..map }
    }

    /// Takes the options at the start of `text`, and returns the rest.
    fn options<'a>(&mut self, mut text: &'a str, [scale, offset]: &mut [Vec2; 2]) -> &'a str {
        while text.starts_with('-') && !split_word(text).1.is_empty() {
            let (option, rest) = split_word(text);
            let (option, first) = (option.to_lowercase(), split_word(rest).0.to_lowercase());
            text = split_word(rest).1;
            let mut numbers = Vec::from_iter(number(&first));
            while let Some(more) = number(split_word(text).0).filter(|_| ["-s", "-o", "-t", "-mm"].contains(&&*option))
            {
                numbers.push(more);
                text = split_word(text).1;
            }
            let pair = |default| Vec2::from([0, 1].map(|axis| numbers.get(axis).copied().unwrap_or(default)));
            match (&*option, &*first) {
                ("-s", _) => *scale = pair(1.0),
                ("-o", _) => *offset = pair(0.0),
                ("-bm", _) => self.multiplier = pair(1.0).x,
                ("-mm", _) => (self.base, self.gain) = (pair(0.0).x, pair(1.0).y),
                ("-clamp", state) => self.clamp = state == "on",
                ("-imfchan", "r") => self.channel = Some(Channel::Red),
                ("-imfchan", "g") => self.channel = Some(Channel::Green),
                ("-imfchan", "b") => self.channel = Some(Channel::Blue),
                ("-imfchan", "m") => self.channel = Some(Channel::Alpha),
                ("-imfchan", "l") => self.channel = Some(Channel::Rgb),
                _ => {}
            }
        }
        text
    }
}

//! The picture in an OpenEXR file, with sRGB's primaries.

use std::io::Cursor;

use exr::meta::attribute::Chromaticities;
use exr::prelude::{MetaData, ReadChannels, ReadLayers, ReadSpecificChannel, read};
use glam::{Mat3, Vec2, Vec3};
use image::{DynamicImage, Rgb32FImage};

use super::check_size;

/// Red, green, blue and white.
const SRGB: [[f32; 2]; 4] = [[0.64, 0.33], [0.3, 0.6], [0.15, 0.06], [0.3127, 0.329]];

pub(super) fn decode(bytes: &[u8]) -> Result<DynamicImage, String> {
    let explain = |cause: exr::error::Error| match cause {
        exr::error::Error::NotSupported(what) => format!("{what} is not supported; save it with ZIP compression"),
        cause => format!("{cause}; the file may be damaged or cut short"),
    };
    let meta = MetaData::read_from_buffered(bytes, false).map_err(explain)?;
    for header in &meta.headers {
        check_size(header.layer_size.width(), header.layer_size.height(), bytes)?;
    }
    let channels = meta.headers.iter().flat_map(|header| &header.channels.list).map(|found| found.name.to_string());
    let names = picture_channels(&channels.collect::<Vec<_>>())?;
    let to_srgb =
        to_srgb(meta.headers.first().and_then(|first| first.shared_attributes.chromaticities), names[0] == "X");
    let grey = names[0] == "Y";
    let reader = read()
        .no_deep_data()
        .largest_resolution_level()
        .specific_channels()
        .required(names[0].as_str())
        .optional(names[1].as_str(), 0.0f32)
        .optional(names[2].as_str(), 0.0f32)
        .collect_pixels(
            |size, _| Rgb32FImage::new(size.width() as u32, size.height() as u32),
            move |picture, at, (red, green, blue): (f32, f32, f32)| {
                picture[(at.x() as u32, at.y() as u32)].0 = match to_srgb {
                    _ if grey => [red; 3],
                    Some(matrix) => (matrix * Vec3::new(red, green, blue)).to_array(),
                    None => [red, green, blue],
                };
            },
        )
        .first_valid_layer()
        .all_attributes();
    // Starting the decoder's own threads costs more than a small file does.
    let reader = if bytes.len() < 1 << 20 { reader.non_parallel() } else { reader };
    Ok(reader.from_buffered(Cursor::new(bytes)).map_err(explain)?.layer_data.channel_data.pixels.into())
}

/// The channels that hold the picture. Blender names them after the view layer and the pass.
fn picture_channels(all: &[String]) -> Result<[String; 3], String> {
    let layers = |letters: [&'static str; 3]| {
        let prefixes = all.iter().filter_map(move |name| name.strip_suffix(letters[0]));
        let names = prefixes.map(move |prefix| letters.map(|letter| format!("{prefix}{letter}")));
        names.filter(|names| names[0].is_ascii())
    };
    let is_whole = |names: &[String; 3]| names.iter().all(|name| all.contains(name));
    let rank = |names: &[String; 3]| {
        let prefix = &names[0][..names[0].len() - 1];
        (!prefix.is_empty(), !prefix.ends_with("Combined."), !is_whole(names), prefix.len())
    };
    let has = |name: &str| all.iter().any(|other| other == name);
    if has("RY") {
        return Err("it holds luminance and chroma; save it as R, G and B".into());
    }
    let xyz = layers(["X", "Y", "Z"]).filter(|names| names[0] == "X" && is_whole(names));
    let grey = has("Y").then(|| ["Y", "absent.G", "absent.B"].map(String::from));
    let colors = layers(["R", "G", "B"]).chain(layers(["r", "g", "b"])).chain(xyz).chain(grey);
    colors.min_by_key(rank).ok_or("it has neither R, G and B channels nor a Y channel".into())
}

/// From the colours with these primaries and this white to XYZ.
fn to_xyz(chromaticities: [[f32; 2]; 4]) -> Mat3 {
    let [red, green, blue, white] = chromaticities.map(|[x, y]| Vec2::new(x, y).extend(1.0 - x - y));
    let primaries = Mat3::from_cols(red, green, blue);
    primaries * Mat3::from_diagonal(primaries.inverse() * white / white.y)
}

/// `None` where the picture has sRGB's primaries already.
fn to_srgb(stated: Option<Chromaticities>, is_xyz: bool) -> Option<Mat3> {
    let stated = stated.map(|all| [all.red, all.green, all.blue, all.white].map(|point| [point.0, point.1]));
    let matrix = to_xyz(SRGB).inverse() * if is_xyz { Mat3::IDENTITY } else { to_xyz(stated?) };
    (matrix.is_finite() && !matrix.abs_diff_eq(Mat3::IDENTITY, 1e-3)).then_some(matrix)
}

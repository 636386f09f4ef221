//! Pictures read from EXR, Radiance HDR, PNG, JPEG, WebP, TGA, BMP and PFM files.

mod openexr;

use std::io::Cursor;
use std::path::{Path, PathBuf};

use image::codecs::hdr::HdrDecoder;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Rgb32FImage};

use super::require_memory;

/// As many as a 32K environment map has.
const MAX_PIXELS: u64 = 1 << 29;
/// Pixels that one byte of a file can hold: above what any format here reaches on a blank picture.
const MAX_PIXELS_PER_BYTE: u64 = 20_000;
/// Radiance's runs hold 127 pixels in 8 bytes. Its older ones have no such bound, but do no better on a real picture.
const MAX_HDR_PIXELS_PER_BYTE: u64 = 64;
/// As floats, beside the samples that they are made from.
const BYTES_A_PIXEL: usize = 16;

/// A picture could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the image {}: {problem}", path.display())]
pub struct ImageError {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub problem: String,
}

/// A picture in linear light, top row first.
#[derive(Clone, PartialEq)]
pub struct Image {
    /// Pixels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// Red, green and blue.
    pub pixels: Vec<[f32; 3]>,
}

impl std::fmt::Debug for Image {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Image({}x{})", self.width, self.height)
    }
}

impl Image {
    /// Reads a picture, whose format is told from its contents. Integer samples are taken to be sRGB.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ImageError> {
        let path = path.as_ref();
        let bytes = std::fs::read(path).map_err(|cause| cause.to_string());
        let decoded = bytes.and_then(|bytes| decode_image(&bytes, path));
        decoded.map(Self::linear).map_err(|problem| ImageError { path: path.into(), problem })
    }

    pub(crate) fn linear(decoded: DynamicImage) -> Self {
        let (width, height) = (decoded.width() as usize, decoded.height() as usize);
        let pixels = if matches!(decoded, DynamicImage::ImageRgb32F(_) | DynamicImage::ImageRgba32F(_)) {
            let samples = bytemuck::try_cast_vec(decoded.into_rgb32f().into_raw());
            samples.unwrap_or_else(|(_, samples)| samples.as_chunks().0.to_vec())
        } else {
            let linear: Vec<f32> = (0..=u16::MAX).map(|level| srgb_to_linear(f32::from(level) / 65535.0)).collect();
            decoded.into_rgb16().pixels().map(|pixel| pixel.0.map(|level| linear[usize::from(level)])).collect()
        };
        Self { width, height, pixels }
    }
}

/// Undoes the sRGB transfer curve.
pub(crate) fn srgb_to_linear(encoded: f32) -> f32 {
    if encoded <= 0.04045 { encoded / 12.92 } else { ((encoded + 0.055) / 1.055).powf(2.4) }
}

/// Decodes a file to the samples that it stores. `name` only tells TGA, which has no signature.
pub(crate) fn decode_image(bytes: &[u8], name: &Path) -> Result<DynamicImage, String> {
    let damaged = |cause: &dyn std::fmt::Display| format!("{cause}; the file may be damaged or cut short");
    let finish = |decoder: Box<dyn ImageDecoder + '_>| {
        let (width, height) = decoder.dimensions();
        check_size(width as usize, height as usize, bytes)?;
        DynamicImage::from_decoder(decoder).map_err(|cause| damaged(&cause))
    };
    match bytes {
        [0x76, 0x2f, 0x31, 0x01, ..] => openexr::decode(bytes),
        [b'P', b'F' | b'f', b'\n' | b'\r' | b' ', ..] => decode_pfm(bytes),
        // The strict decoder knows only one of the signatures in use.
        [b'#', b'?', ..] => finish(Box::new(HdrDecoder::new_nonstrict(bytes).map_err(|cause| damaged(&cause))?)),
        _ => {
            let tga = ImageFormat::from_path(name).ok().filter(|&format| format == ImageFormat::Tga);
            let format = tga.or(image::guess_format(bytes).ok()).filter(ImageFormat::reading_enabled);
            let format =
                format.ok_or("it is not an EXR, HDR, PFM, PNG, JPEG, WebP, TGA or BMP picture; convert it to one")?;
            if format == ImageFormat::Jpeg && is_cut_jpeg(bytes) {
                return Err(damaged(&"the JPEG has no end marker"));
            }
            let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
            reader.no_limits();
            finish(Box::new(reader.into_decoder().map_err(|cause| damaged(&cause))?))
        }
    }
}

/// The decoder fills in what is missing with grey. The end marker cannot occur inside a scan, but a thumbnail in one of
/// the segments before has its own.
fn is_cut_jpeg(bytes: &[u8]) -> bool {
    let mut rest = bytes.get(2..).unwrap_or_default();
    loop {
        rest = match *rest {
            [0xff, 0xda, ..] => return !rest.windows(2).any(|pair| pair == [0xff, 0xd9]),
            [0xff, 0xc0..=0xfe, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default()
            }
            [_, ..] => &rest[1..],
            [] => return true,
        };
    }
}

fn check_size(width: usize, height: usize, file: &[u8]) -> Result<(), String> {
    let densest = if file.starts_with(b"#?") { MAX_HDR_PIXELS_PER_BYTE } else { MAX_PIXELS_PER_BYTE };
    match (width as u64).saturating_mul(height as u64) {
        0 => Err("it has no pixels".into()),
        pixels if pixels > MAX_PIXELS => {
            Err(format!("{width}x{height} is over the limit of {MAX_PIXELS} pixels; scale it down"))
        }
        pixels if pixels > file.len() as u64 * densest => {
            Err(format!("{} bytes cannot hold {width}x{height} pixels; the file is damaged or cut short", file.len()))
        }
        _ => require_memory(width * height * BYTES_A_PIXEL).map_err(|cause| format!("{cause}; scale it down")),
    }
}

fn decode_pfm(bytes: &[u8]) -> Result<DynamicImage, String> {
    let head = String::from_utf8_lossy(&bytes[2..bytes.len().min(80)]);
    let mut words = head.split_ascii_whitespace();
    let mut header = || Some((words.next()?.parse().ok()?, words.next()?.parse().ok()?, words.next()?.parse().ok()?));
    let (width, height, scale): (usize, usize, f32) = header().ok_or("its PFM header is damaged")?;
    check_size(width, height, bytes)?;
    let channels = if bytes[1] == b'F' { 3 } else { 1 };
    // Line ends vary, so the samples are counted from the end; all three numbers must lie before them.
    let start = bytes.len().saturating_sub(width * height * channels * 4);
    let is_header = |head: &&[u8]| head.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).count() >= 4;
    let head = Some(&bytes[..start]).filter(is_header).filter(|head| head.last().is_some_and(u8::is_ascii_whitespace));
    head.ok_or("its length does not fit its header; the file is damaged or cut short")?;
    let samples = bytes[start..].as_chunks().0;
    let decode = if scale < 0.0 { f32::from_le_bytes } else { f32::from_be_bytes };
    let picture = Rgb32FImage::from_fn(width as u32, height as u32, |x, y| {
        let first = ((height - 1 - y as usize) * width + x as usize) * channels;
        image::Rgb([0, 1, 2].map(|channel| decode(samples[first + channel % channels]) * scale.abs()))
    });
    Ok(picture.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode(bytes: &[u8]) -> Result<Image, String> {
        decode_image(bytes, Path::new("picture")).map(Image::linear)
    }

    #[test]
    fn hdr_keeps_values_above_one_under_either_signature() {
        for signature in ["#?RADIANCE", "#?RGBE"] {
            let header = format!("{signature}\nFORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n");
            assert_eq!(
                decode(&[header.as_bytes(), &[160, 80, 40, 134]].concat()).unwrap().pixels,
                [[40.0, 20.0, 10.0]]
            );
        }
    }

    #[test]
    fn pfm_is_stored_bottom_row_first() {
        let file = [&b"Pf\n1 2\n-1.0\n"[..], &1f32.to_le_bytes(), &2f32.to_le_bytes()].concat();
        assert_eq!(decode(&file).unwrap().pixels, [[2.0; 3], [1.0; 3]]);
        assert!((3..file.len()).all(|length| decode(&file[..length]).is_err()));
    }

    #[test]
    fn integer_samples_are_srgb_and_cut_files_are_refused() {
        for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::Bmp] {
            let mut file = Cursor::new(Vec::new());
            image::RgbImage::from_pixel(16, 16, image::Rgb([128; 3])).write_to(&mut file, format).unwrap();
            let file = file.into_inner();
            assert!((decode(&file).unwrap().pixels[0][1] - 0.2159).abs() < 1e-4);
            assert!(decode(&file[..file.len() - 20]).is_err(), "{format:?}");
        }
    }

    #[test]
    fn a_thumbnail_does_not_pass_for_the_end_of_a_jpeg() {
        let mut plain = Cursor::new(Vec::new());
        let noise = image::RgbImage::from_fn(64, 64, |x, y| image::Rgb([(x * y * 37) as u8; 3]));
        noise.write_to(&mut plain, ImageFormat::Jpeg).unwrap();
        let plain = plain.into_inner();
        let file = [&plain[..2], &[0xff, 0xe1], &(plain.len() as u16 + 2).to_be_bytes(), &plain, &plain[2..]].concat();
        assert_eq!(decode(&[&file[..], b"\xff\xda and a film"].concat()), decode(&plain));
        assert!(decode(&file[..file.len() - 500]).unwrap_err().contains("cut short"));
    }

    #[test]
    fn a_size_that_the_file_cannot_hold_is_refused() {
        let header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 16384 +X 32768\n";
        let error = decode(&[&header[..], &[9; 40_000]].concat()).unwrap_err();
        assert!(error.contains("cannot hold"), "{error}");
    }
}

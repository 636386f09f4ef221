use super::*;
use crate::bsdf::{Interpolation, Texels, Wrap};

#[test]
fn a_checker_alternates_on_both_sides_of_zero() {
    let checker = Texture::from(Checker { even: 1.0.into(), odd: 0.0.into(), to_uv: Affine2::IDENTITY });
    let row = [-0.75, -0.25, 0.25, 0.75, 1.25].map(|u| checker.value(Vec2::new(u, 0.25)));
    assert_eq!(row, [1.0, 0.0, 1.0, 0.0, 1.0]);
    assert_eq!(checker.value(Vec2::splat(0.75)), 1.0);
}

fn two_texels() -> Bitmap {
    let image = image::RgbaImage::from_raw(2, 1, vec![0, 128, 0, 51, 255, 128, 0, 255]).unwrap();
    Bitmap::new(Arc::new(Texels::from_image(image.into()).unwrap()))
}

#[test]
fn texels_mix_in_linear_light_and_alpha_is_never_decoded() {
    assert!(Texture::from(two_texels()).color(Vec2::splat(0.5)).abs_diff_eq(Rgb::new(0.5, 0.21586, 0.0), 1e-5));
    let alpha = Texture::from(Bitmap { channel: Channel::Alpha, ..two_texels() });
    assert_eq!(alpha.color(Vec2::splat(0.25)), Rgb::splat(0.2));
}

#[test]
fn each_wrap_continues_the_image_its_own_way() {
    let reds = |wrap| {
        let bitmap = Texture::from(Bitmap { wrap: [wrap; 2], interpolation: Interpolation::Nearest, ..two_texels() });
        [-0.75, -0.25, 1.25, 1.75].map(|u| bitmap.color(Vec2::new(u, 7.0)).x)
    };
    assert_eq!(reds(Wrap::Repeat), [0.0, 1.0, 0.0, 1.0]);
    assert_eq!(reds(Wrap::Mirror), [1.0, 0.0, 1.0, 0.0]);
    assert_eq!(reds(Wrap::Clamp), [0.0, 0.0, 1.0, 1.0]);
}

#[test]
fn absurd_coordinates_give_finite_colours() {
    for u in [f32::NAN, f32::INFINITY, -1e30, 3e9] {
        assert!(Texture::from(two_texels()).color(Vec2::splat(u)).is_finite());
    }
}

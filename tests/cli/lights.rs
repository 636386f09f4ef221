//! Each kind of light over a matte floor, and the thin lens, against answers on paper.

use std::f32::consts::PI;
use std::sync::Arc;

use glam::{Affine2, Affine3A, Mat3A, Quat, Vec2, Vec3, Vec3A};
use reweight::bsdf::{Bitmap, Checker, Interpolation, Material, Rgb, Texels, Texture};
use reweight::geometry::{Mesh, Shape};
use reweight::io::Image;
use reweight::render::{Adaptation, Budget, Picture, Settings, Strategy, render};
use reweight::scene::{Camera, Description, Emission, Falloff, FovAxis, Light, Object, Projection, Scene};

const SIDE: u32 = 16;
pub const ALBEDO: f32 = 0.5;
const BLACK: usize = 1;

/// The plane z = 0, of which the camera sees the square within `reach` of the origin, from under any lamp.
pub fn floor(reach: f32) -> Description {
    let to_world = Affine3A::from_translation(Vec3::Z * 0.01);
    let camera = Camera { to_world, projection: Projection::Orthographic { half_height: reach }, ..Camera::default() };
    let mut scene = Description { camera, size: [SIDE; 2], max_depth: Some(2), ..Description::default() };
    let matte = scene.add_material("floor", Material::diffuse(ALBEDO));
    scene.add_material("black", Material::diffuse(0.0));
    scene.objects.push(Object::new(Shape::Rectangle, Affine3A::from_scale(Vec3::splat(50.0)), matte));
    scene
}

pub fn picture(scene: &Description, strategy: Strategy, spp: u64) -> Picture {
    render(&Scene::new(scene).unwrap(), &Settings { strategy, ..Settings::default() }, Budget::Samples(spp))
}

/// The mean of `value` over a pixel, where the image reaches from -1 to 1.
fn pixel_mean(pixel: usize, value: impl Fn(Vec2) -> f32) -> f32 {
    let corner = Vec2::new((pixel as u32 % SIDE) as f32, (pixel as u32 / SIDE) as f32);
    let place = |step: usize| (corner + (Vec2::new((step % 16) as f32, (step / 16) as f32) + 0.5) / 16.0) / SIDE as f32;
    (0..256).map(|step| value((place(step) * 2.0 - 1.0) * Vec2::new(1.0, -1.0))).sum::<f32>() / 256.0
}

#[track_caller]
pub fn assert_pixels(picture: &Picture, tolerance: f32, expected: impl Fn(Vec2) -> f32) {
    for (index, pixel) in picture.pixels.iter().enumerate() {
        let expected = pixel_mean(index, &expected);
        assert!((pixel.mean[1] - expected).abs() <= tolerance, "pixel {index}: {} for {expected}", pixel.mean[1]);
    }
}

/// What the floor shows at `at` of a point of unit intensity.
pub fn lit_by(lamp: Vec3A, at: Vec2) -> f32 {
    ALBEDO / PI * lamp.z / lamp.distance(at.extend(0.0).into()).powi(3)
}

pub fn glowing(shape: Shape, to_world: Affine3A, radiance: Texture) -> Object {
    Object { emission: Some(Emission { radiance, two_sided: false }), ..Object::new(shape, to_world, BLACK) }
}

pub fn facing_down(height: f32) -> Affine3A {
    Affine3A::from_rotation_translation(Quat::from_rotation_x(PI), Vec3::Z * height)
}

/// [-1, 1]² in 2 n² triangles, with the texture coordinates of a rectangle.
fn grid(n: u32) -> Shape {
    let uvs: Vec<Vec2> = (0..=n).flat_map(|y| (0..=n).map(move |x| Vec2::new(x as f32, y as f32) / n as f32)).collect();
    let corners = (0..n).flat_map(|y| (0..n).map(move |x| y * (n + 1) + x));
    let triangles = corners.flat_map(|a| [[a, a + 1, a + n + 2], [a, a + n + 2, a + n + 1]]).collect();
    let positions = uvs.iter().map(|uv| (uv * 2.0 - 1.0).extend(0.0)).collect();
    Shape::Mesh(Arc::new(Mesh { positions, uvs, triangles, ..Mesh::default() }))
}

#[test]
fn point_spot_and_directional_lights_follow_the_inverse_square_and_cosine_laws() {
    let (position, intensity) = (Vec3A::new(0.3, -0.2, 1.5), Rgb::ONE);
    let direction = Vec3A::new(-0.2, 0.3, -1.0).normalize();
    let spot = |falloff| Light::Spot { position, direction, intensity, inner: 10.0, outer: 35.0, falloff };
    let angle = |at: Vec2| (Vec3A::from(at.extend(0.0)) - position).angle_between(direction);
    let (inner, outer) = (10_f32.to_radians(), 35_f32.to_radians());
    let linear = |at| ((outer - angle(at)) / (outer - inner)).clamp(0.0, 1.0);
    let smooth = |at| ((angle(at).cos() - outer.cos()) / (inner.cos() - outer.cos())).clamp(0.0, 1.0).powi(2);
    let cases: [(Light, &dyn Fn(Vec2) -> f32); 4] = [
        (Light::Point { position, intensity }, &|at| lit_by(position, at)),
        (spot(Falloff::Linear), &|at| lit_by(position, at) * linear(at)),
        (spot(Falloff::Smooth), &|at| lit_by(position, at) * smooth(at)),
        (Light::Directional { direction, irradiance: intensity }, &|_| ALBEDO / PI * -direction.z),
    ];
    for strategy in [Strategy::Uniform, Strategy::Mis, Strategy::Auto] {
        for (light, expected) in &cases {
            let scene = Description { lights: vec![light.clone()], ..floor(1.0) };
            assert_pixels(&picture(&scene, strategy.clone(), 128), 5e-4, expected);
        }
    }
    // Together, and with a ball, which from outside shines like a point of intensity L π r².
    let mut scene = Description { lights: cases.iter().map(|(light, _)| light.clone()).collect(), ..floor(1.0) };
    let ball = Affine3A::from_translation(Vec3::new(4.0, 0.0, 2.0)) * Affine3A::from_scale(Vec3::splat(0.5));
    scene.objects.push(glowing(Shape::Sphere, ball, 10.0.into()));
    let all = |at| cases.iter().map(|(_, each)| each(at)).sum::<f32>() + 2.5 * PI * lit_by(ball.translation, at);
    assert_pixels(&picture(&scene, Strategy::Mis, 1024), 8e-3, all);
}

#[test]
fn a_thin_lens_blurs_an_edge_by_its_circle_of_confusion() {
    // A glowing half plane, x > 0, at distance 1 from a lens of radius 0.8.
    for focus_distance in [1.0, 2.0, 0.5] {
        let projection = Projection::Perspective { fov: 90.0, axis: FovAxis::X, aperture_radius: 0.8, focus_distance };
        let half_plane = Affine3A::from_translation(Vec3::new(9.0, 0.0, -1.0)) * Affine3A::from_scale(Vec3::splat(9.0));
        let camera = Camera { projection, ..Camera::default() };
        let scene =
            Description { camera, objects: vec![glowing(Shape::Rectangle, half_plane, 1.0.into())], ..floor(1.0) };
        assert_pixels(&picture(&scene, Strategy::Mis, 1024), 0.02, |at| {
            // The share of a disk that lies past a chord.
            let x = (at.x / (0.8 * (1.0 - 1.0 / focus_distance).abs())).clamp(-1.0, 1.0);
            0.5 + (x.asin() + x * (1.0 - x * x).sqrt()) / PI
        });
    }
}

#[test]
fn a_lamp_with_one_lit_texel_shines_like_a_point_on_any_number_of_faces() {
    let mut texels = vec![[0.0; 3]; 256 * 256];
    texels[64 * 256 + 160] = [128.0 * 128.0; 3];
    let bitmap = Bitmap::new(Arc::new(Texels::from_floats(256, 256, texels).unwrap()));
    let radiance = Texture::from(Bitmap { interpolation: Interpolation::Nearest, ..bitmap });
    let texel = Vec3A::new(160.5 / 128.0 - 1.0, 1.0 - 64.5 / 128.0, 2.0);
    for shape in [Shape::Rectangle, grid(1), grid(200)] {
        let mut scene = floor(1.0);
        scene.objects.push(glowing(shape, facing_down(2.0), radiance.clone()));
        let expected = |at: Vec2| lit_by(texel, at) * 2.0 / texel.distance(at.extend(0.0).into());
        // A scattered ray finds the texel once in some 100,000 tries.
        assert_pixels(&picture(&scene, Strategy::Mis, 256), 0.01, expected);
    }
}

#[test]
fn a_texture_lies_on_a_lamp_as_it_does_on_a_surface() {
    let to_uv = Affine2::from_translation(Vec2::new(0.1, 0.2));
    let checker = Texture::from(Checker { even: 1.0.into(), odd: 0.0.into(), to_uv });
    let place = Affine3A::from_scale_rotation_translation(
        Vec3::new(0.9, -0.6, 0.7),
        Quat::from_rotation_x(0.8),
        Vec3::NEG_Z * 2.0,
    );
    for shape in [Shape::Rectangle, Shape::Cube, Shape::Disk, Shape::Sphere, grid(3)] {
        let lamp = Description { objects: vec![glowing(shape.clone(), place, checker.clone())], ..floor(1.0) };
        // Under an even sky, a convex body shows its albedo.
        let mut lit =
            Description { lights: vec![Light::Sky { radiance: Rgb::ONE }], hide_emitters: true, ..floor(1.0) };
        lit.objects = vec![Object::new(shape, place, lit.add_material("", Material::diffuse(checker.clone())))];
        let [lamp, lit] = [lamp, lit].map(|scene| picture(&scene, Strategy::Lobe, 16));
        assert!(lamp.average(|pixel| pixel.mean[1]) > 0.05);
        assert!(lamp.pixels.iter().zip(&lit.pixels).all(|(a, b)| (a.mean[1] - b.mean[1]).abs() < 0.07));
    }
}

#[test]
fn round_lamps_and_very_many_copies_light_by_their_form_factors() {
    let checker = Texture::from(Checker { even: 2.0.into(), odd: 0.0.into(), to_uv: Affine2::IDENTITY });
    let scaled = |x, y, z| Affine3A::from_scale(Vec3::new(x, y, z));
    let tile = grid(10);
    for radiance in [1.0.into(), checker] {
        let lamp = |shape: &Shape, to_world| glowing(shape.clone(), to_world, radiance.clone());
        let inward = |object| vec![Object { flip_normals: true, ..object }];
        let place = |index: u16| Vec3::new(f32::from(index % 25) - 12.0, f32::from(index / 25) - 12.0, 0.0) * 2.0;
        let tiles = (0..625).map(|index| scaled(0.04, 0.04, 1.0) * Affine3A::from_translation(place(index)));
        let cases = [
            (vec![lamp(&Shape::Disk, facing_down(1.0) * scaled(2.0, -2.0, 5.0))], 0.8),
            (inward(lamp(&Shape::Cylinder, scaled(2.0, 2.0, 1.0))), 0.2),
            (inward(lamp(&Shape::Sphere, scaled(1.0, 3.0, 2.0))), 1.0),
            (tiles.map(|to_world| lamp(&tile, facing_down(1.0) * to_world)).collect(), 0.554_126),
        ];
        for (lamps, form_factor) in cases {
            let mut scene = floor(0.01);
            scene.objects.extend(lamps);
            for strategy in [Strategy::Light, Strategy::Mis] {
                let mean = picture(&scene, strategy, 256).average(|pixel| pixel.mean[1]) as f32;
                assert!((mean / (ALBEDO * form_factor) - 1.0).abs() < 0.015, "{mean} for {form_factor} / 2");
            }
        }
    }
}

#[test]
fn a_sun_in_a_wide_map_is_found_by_every_pixel() {
    let (width, height, row) = (5000, 101, 50);
    let mut pixels = vec![[0.0; 3]; width * height];
    // A texel on the equator covers this solid angle. The middle of the map is +z.
    pixels[row * width + width / 2] = [1.0 / (2.0 * PI / width as f32 * PI / (height - 1) as f32); 3];
    let map = Arc::new(Image { width, height, pixels });
    let lights = vec![Light::Environment { map, scale: Rgb::ONE, to_world: Mat3A::IDENTITY }];
    assert_pixels(&picture(&Description { lights, ..floor(1.0) }, Strategy::Mis, 256), 0.015, |_| ALBEDO / PI);
}

#[test]
fn the_default_finds_a_skylight_and_leaves_a_lamp_beside_it_as_bright() {
    let (mut scene, half, lamp) = (floor(1e-3), 0.1_f32, Vec3::new(0.5, 0.0, 0.5));
    for side in [Vec3::X, Vec3::Y, Vec3::NEG_X, Vec3::NEG_Y] {
        let size = Vec3::splat(4.0) - side.abs() * 2.0;
        let place = side * (2.0 + half) + Vec3::Z;
        scene.objects.push(Object::new(
            Shape::Rectangle,
            Affine3A::from_translation(place) * Affine3A::from_scale(size),
            BLACK,
        ));
    }
    let to_world = Affine3A::from_translation(lamp) * Affine3A::from_scale(Vec3::splat(0.2));
    let emission = Some(Emission { radiance: 0.2.into(), two_sided: false });
    scene.objects.push(Object { emission, ..Object::new(Shape::Sphere, to_world, BLACK) });
    // Bright overhead, and dark where the roof ends.
    let texel = |index| [if (6..10).contains(&(index % 16)) && (3..6).contains(&(index / 16)) { 20.0 } else { 0.0 }; 3];
    let map = Arc::new(Image { width: 16, height: 9, pixels: (0..16 * 9).map(texel).collect() });
    scene.lights.push(Light::Environment { map, scale: Rgb::ONE, to_world: Mat3A::IDENTITY });
    scene.size = [48; 2];

    // The form factors of a square overhead and of a sphere.
    let slant = half / half.hypot(1.0);
    let expected = ALBEDO * (20.0 * 4.0 / PI * slant * slant.atan() + 0.2 * 0.04 * lamp.z / lamp.length().powi(3));
    let scene = Scene::new(&scene).unwrap();
    // Reuse ties the errors of pixels together, in squares of this side.
    let runs = [(vec![], 4.0), (vec![Adaptation::Reuse], 1.0), (vec![Adaptation::Reuse, Adaptation::Guiding], 1.0)];
    let [reused, guided, unguided] = runs.map(|(without, side)| {
        let picture = render(&scene, &Settings { without, ..Settings::default() }, Budget::Samples(512));
        let (mean, error) = (picture.average(|pixel| pixel.mean[0]), picture.rel_mse().sqrt() * side / 48.0);
        assert!((mean / f64::from(expected) - 1.0).abs() < 5.0 * error + 2e-4, "{mean} ± {error:.1e}, not {expected}");
        picture.rel_mse()
    });
    assert!(guided < 0.1 * unguided, "{guided} against {unguided}");
    assert!(reused < 0.2 * guided, "{reused} against {guided}");
}

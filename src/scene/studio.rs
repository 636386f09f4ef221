//! A camera and a light for models that bring none.

use std::collections::HashMap;
use std::f32::consts::{PI, TAU};
use std::sync::Arc;

use glam::{DVec3, Mat3A, Vec3, Vec3A};

use super::{Camera, FovAxis, Light, Object, Projection};
use crate::bsdf::Rgb;
use crate::geometry::{Mesh, Shape};
use crate::io::Image;

const FOV: f64 = 30.0;
/// The share of the picture's width or height that the model's bounds fill.
const FILL: f64 = 0.92;

/// Finds boxes around objects, and reads each mesh once.
#[derive(Default)]
pub(super) struct Extents(HashMap<*const Mesh, [Vec3; 2]>);

impl Extents {
    /// The least and greatest corner.
    pub(super) fn of(&mut self, object: &Object) -> [DVec3; 2] {
        let own = match &object.shape {
            Shape::Sphere | Shape::Cube => [Vec3::NEG_ONE, Vec3::ONE],
            Shape::Rectangle | Shape::Disk => [Vec3::new(-1.0, -1.0, 0.0), Vec3::new(1.0, 1.0, 0.0)],
            Shape::Cylinder => [Vec3::new(-1.0, -1.0, 0.0), Vec3::ONE],
            Shape::Mesh(mesh) => *self.0.entry(Arc::as_ptr(mesh)).or_insert_with(|| {
                let used = mesh.triangles.as_flattened().iter().map(|&index| mesh.positions[index as usize]);
                used.fold([Vec3::MAX, Vec3::MIN], |[low, high], point| [low.min(point), high.max(point)])
            }),
        };
        let to_world = object.to_world.as_daffine3();
        let points = corners(own.map(Vec3::as_dvec3)).map(|corner| to_world.transform_point3(corner));
        points.into_iter().fold([DVec3::MAX, DVec3::MIN], |[low, high], point| [low.min(point), high.max(point)])
    }
}

/// The least and greatest corner of a box around the objects.
pub(super) fn bounds(objects: &[Object]) -> Option<[DVec3; 2]> {
    let mut extents = Extents::default();
    objects.iter().map(|object| extents.of(object)).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

fn corners(bounds: [DVec3; 2]) -> [DVec3; 8] {
    std::array::from_fn(|bits| DVec3::new(bounds[bits & 1].x, bounds[bits >> 1 & 1].y, bounds[bits >> 2].z))
}

/// A camera that sees all the objects: from the front right and a little above, or square on to what is nearly flat.
pub(super) fn frame(objects: &[Object], [width, height]: [u32; 2]) -> Camera {
    let [low, high] = bounds(objects).unwrap_or([DVec3::NEG_ONE, DVec3::ONE]);
    let (centre, extent) = (low.midpoint(high), high - low);
    let back = match extent {
        DVec3 { x, y, z } if z < 0.25 * x.min(y) => DVec3::Z,
        DVec3 { x, y, z } if x < 0.1 * y.min(z) => DVec3::X,
        DVec3 { x, y, z } if y < 0.1 * x.min(z) => DVec3::new(0.0, 1.0, 0.7).normalize(),
        _ => DVec3::new(0.35, 0.3, 1.0).normalize(),
    };
    let right = DVec3::Y.cross(back).normalize();
    let up = back.cross(right);
    let slope = |side: u32| FILL * (FOV / 2.0).to_radians().tan() * f64::from(side) / f64::from(width.min(height));
    let needed = |corner: DVec3| {
        let offset = corner - centre;
        offset.dot(back) + (offset.dot(right).abs() / slope(width)).max(offset.dot(up).abs() / slope(height))
    };
    let distance = corners([low, high]).map(needed).into_iter().fold(0.6 * extent.max_element(), f64::max);
    let to_world = glam::DAffine3::from_cols(right, up, back, centre + back * distance).as_affine3a();
    Camera { to_world, projection: Projection::pinhole(FOV as f32, FovAxis::Smaller), ..Camera::default() }
}

pub(super) fn sky(strength: f32) -> Light {
    Light::Environment { map: map(), scale: Rgb::splat(strength), to_world: Mat3A::IDENTITY }
}

/// A dark backdrop and floor, a lighter dome behind the viewer, and three soft boxes: key, fill and rim.
pub(super) fn map() -> Arc<Image> {
    const WIDTH: usize = 256;
    const HEIGHT: usize = 128;
    // Direction, angular radius and radiance.
    let boxes = [
        (Vec3A::new(-0.55, 0.65, 0.55), 0.35, Rgb::new(6.0, 5.7, 5.2)),
        (Vec3A::new(0.85, 0.2, 0.5), 0.4, Rgb::new(1.1, 1.2, 1.4)),
        (Vec3A::new(0.3, 0.75, -0.6), 0.25, Rgb::splat(4.0)),
    ]
    .map(|(toward, radius, radiance): (Vec3A, f32, Rgb)| (toward.normalize(), 1.0 - radius.cos(), radiance));
    let smoothstep = |t: f32| t.clamp(0.0, 1.0).powi(2) * (3.0 - 2.0 * t.clamp(0.0, 1.0));
    let texel = |index: usize| {
        let (sin_phi, cos_phi) = (TAU * ((index % WIDTH) as f32 + 0.5) / WIDTH as f32).sin_cos();
        let (sin_theta, cos_theta) = (PI * (index / WIDTH) as f32 / (HEIGHT - 1) as f32).sin_cos();
        let direction = Vec3A::new(sin_phi * sin_theta, cos_theta, -cos_phi * sin_theta);
        let above = 0.4 + 0.6 * smoothstep(0.5 + 4.0 * direction.y);
        let dome = Rgb::new(0.06, 0.065, 0.08)
            .lerp(Rgb::splat(0.5 * above), smoothstep(0.7 + 0.9 * direction.z + 0.2 * direction.y));
        let glow = |&(toward, cap, radiance): &(Vec3A, f32, Rgb)| {
            radiance * smoothstep(2.5 - 2.0 * (1.0 - direction.dot(toward)) / cap)
        };
        (dome + boxes.iter().map(glow).sum::<Rgb>()).to_array()
    };
    Arc::new(Image { width: WIDTH, height: HEIGHT, pixels: (0..WIDTH * HEIGHT).map(texel).collect() })
}

/// An object's area in the world. That of a sphere or cylinder is exact only under an even scale.
pub(super) fn area(object: &Object) -> f32 {
    let Mat3A { x_axis: x, y_axis: y, z_axis: z } = object.to_world.matrix3;
    let [xy, yz, zx] = [x.cross(y), y.cross(z), z.cross(x)].map(Vec3A::length);
    match &object.shape {
        Shape::Sphere => 4.0 * PI * (xy + yz + zx) / 3.0,
        Shape::Rectangle => 4.0 * xy,
        Shape::Cube => 8.0 * (xy + yz + zx),
        Shape::Disk => PI * xy,
        Shape::Cylinder => PI * (yz + zx),
        Shape::Mesh(mesh) => {
            let corner = |index: u32| object.to_world.matrix3 * Vec3A::from(mesh.positions[index as usize]);
            let areas =
                mesh.triangles.iter().map(|face| face.map(corner)).map(|[a, b, c]| (b - a).cross(c - a).length());
            (0.5 * areas.map(f64::from).sum::<f64>()) as f32
        }
    }
}

/// Finds the areas of objects, and reads each mesh once.
#[derive(Default)]
pub(super) struct Areas(HashMap<*const Mesh, f32>);

impl Areas {
    /// Exact for the first copy of a mesh, and for others that differ from it by an even scale.
    pub(super) fn roughly(&mut self, object: &Object) -> f32 {
        let Shape::Mesh(mesh) = &object.shape else { return area(object) };
        let scale = object.to_world.matrix3.determinant().abs().powf(2.0 / 3.0).max(f32::MIN_POSITIVE);
        *self.0.entry(Arc::as_ptr(mesh)).or_insert_with(|| area(object) / scale) * scale
    }
}

//! A scene as plain data: what every reader fills, and what [`Scene`](super::Scene) is built from.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{Affine3A, DVec3, Mat3A, Vec2, Vec3A};

use super::Daylight;
use crate::bsdf::{Material, Rgb, Texture};
use crate::geometry::Shape;
use crate::io::Image;
use crate::light::{Cone, Falloff, Luminaire};
use crate::medium::{Boundary, Medium};

/// A scene before it is built for tracing. Clones share their meshes and images.
#[derive(Clone, Debug)]
pub struct Description {
    /// The built-in scene's name, or the file's stem.
    pub name: String,
    /// The viewpoint.
    pub camera: Camera,
    /// Width and height in pixels.
    pub size: [u32; 2],
    /// The part of the camera's frame that those pixels show.
    pub window: Window,
    /// The point of the file's space that is the origin here. A scene in survey coordinates is moved, for precision.
    pub origin: DVec3,
    /// The pixel filter.
    pub filter: Filter,
    /// The most segments of a path: 1 shows only emitters. `None` is no limit.
    pub max_depth: Option<u32>,
    /// The samples a pixel that the scene asks for.
    pub spp: Option<u32>,
    /// Brightening of 8-bit pictures, in stops.
    pub exposure: f32,
    /// Whether emitters seen directly by the camera are black.
    pub hide_emitters: bool,
    /// What [`Object::material`] indexes.
    pub materials: Vec<NamedMaterial>,
    /// Surfaces, glowing ones included.
    pub objects: Vec<Object>,
    /// Lights that have no surface.
    pub lights: Vec<Light>,
    /// The medium around the camera, and around all that is in no other.
    pub medium: Option<Arc<Medium>>,
    /// What the reader replaced or skipped, a line each.
    pub notices: Vec<String>,
    /// Every file read, the scene file first. Built-in scenes have none of their own.
    pub files: Vec<PathBuf>,
    /// A hash of the files' contents and of the overrides. Paths and sample counts given apart do not enter it.
    pub fingerprint: u64,
    /// A hash like [`fingerprint`](Self::fingerprint) that leaves out what cannot change the radiance: comments, layout,
    /// the sample count and the exposure.
    pub content: u64,
}

impl Default for Description {
    fn default() -> Self {
        Self {
            name: String::new(),
            camera: Camera::default(),
            size: [640, 480],
            window: Window::default(),
            origin: DVec3::ZERO,
            filter: Filter::Box,
            max_depth: None,
            spp: None,
            exposure: 0.0,
            hide_emitters: false,
            materials: Vec::new(),
            objects: Vec::new(),
            lights: Vec::new(),
            medium: None,
            notices: Vec::new(),
            files: Vec::new(),
            fingerprint: 0,
            content: 0,
        }
    }
}

impl Description {
    /// Adds a material, and returns its index for [`Object::material`].
    pub fn add_material(&mut self, name: impl Into<String>, material: Material) -> usize {
        self.materials.push(NamedMaterial { name: name.into(), material });
        self.materials.len() - 1
    }
}

/// A material, with the name that `--set` and the window know it by.
#[derive(Clone, Debug)]
pub struct NamedMaterial {
    /// Its name in the scene file.
    pub name: String,
    /// How it scatters light.
    pub material: Material,
}

/// Where the picture is taken from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// The camera looks down its -z, with y up and x to the right in the image. Its axes have unit length, and may be
    /// mirrored.
    pub to_world: Affine3A,
    /// How the view spreads.
    pub projection: Projection,
    /// Nothing nearer than this along the axis is seen directly.
    pub near_clip: f32,
    /// Nothing farther than this along the axis is seen directly. May be infinite.
    pub far_clip: f32,
}

impl Default for Camera {
    fn default() -> Self {
        let projection = Projection::pinhole(40.0, FovAxis::X);
        Self { to_world: Affine3A::IDENTITY, projection, near_clip: 0.0, far_clip: f32::INFINITY }
    }
}

impl Camera {
    /// The [`to_world`](Self::to_world) of a camera at `position` that faces `target`. `None` if the two are the same
    /// point, or the view runs along `up`.
    pub fn look_at(position: Vec3A, target: Vec3A, up: Vec3A) -> Option<Affine3A> {
        let back = (position - target).as_dvec3().try_normalize()?;
        let right = up.as_dvec3().cross(back).try_normalize()?;
        Some(Affine3A::from_cols(right.as_vec3a(), back.cross(right).as_vec3a(), back.as_vec3a(), position))
    }
}

/// A part of a camera's frame, in shares of the frame's width and height. It may reach outside, as a shifted lens does.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    /// Its top left corner, from that of the frame.
    pub offset: Vec2,
    /// Its width and height.
    pub extent: Vec2,
}

impl Default for Window {
    /// The whole frame.
    fn default() -> Self {
        Self { offset: Vec2::ZERO, extent: Vec2::ONE }
    }
}

/// How a camera maps the image to rays.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projection {
    /// A pinhole, or a thin lens.
    Perspective {
        /// The field of view, in degrees.
        fov: f32,
        /// Across which extent of the image `fov` is measured.
        axis: FovAxis,
        /// The radius of the lens; 0 is a pinhole.
        aperture_radius: f32,
        /// The distance along the axis that the lens keeps sharp.
        focus_distance: f32,
    },
    /// Parallel rays.
    Orthographic {
        /// Half the height of the view, in scene units.
        half_height: f32,
    },
}

impl Projection {
    /// A perspective with everything in focus.
    pub fn pinhole(fov: f32, axis: FovAxis) -> Self {
        Self::Perspective { fov, axis, aperture_radius: 0.0, focus_distance: 1.0 }
    }
}

/// An extent of the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FovAxis {
    /// The width.
    X,
    /// The height.
    Y,
    /// Corner to corner.
    Diagonal,
    /// The smaller of width and height.
    Smaller,
    /// The larger of width and height.
    Larger,
}

impl FovAxis {
    /// That extent, of an image of this size.
    pub(super) fn extent(self, size: Vec2) -> f32 {
        match self {
            Self::X => size.x,
            Self::Y => size.y,
            Self::Diagonal => size.length(),
            Self::Smaller => size.min_element(),
            Self::Larger => size.max_element(),
        }
    }
}

/// How a pixel weighs the points around its centre. Lengths are in pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Filter {
    /// Evenly, over its own square.
    Box,
    /// Falling linearly along each axis.
    Tent {
        /// Where the weight reaches zero.
        radius: f32,
    },
    /// A Gaussian cut off at four standard deviations.
    Gaussian {
        /// The standard deviation.
        stddev: f32,
    },
}

/// A shape placed in the world.
///
/// Its front is the shape's own front, carried by the inverse transpose of `to_world` (so a mirrored ball still faces
/// outward), and then turned over if `flip_normals` is set.
#[derive(Clone, Debug)]
pub struct Object {
    /// The surface. Objects that share a mesh are instances of it.
    pub shape: Shape,
    /// From the shape's coordinates to the world's.
    pub to_world: Affine3A,
    /// Whether front and back change places.
    pub flip_normals: bool,
    /// Whether the camera looks through its back, as through a single-sided glTF surface. Other rays still meet it.
    pub cull_back: bool,
    /// An index into [`Description::materials`].
    pub material: usize,
    /// The light that it gives off.
    pub emission: Option<Emission>,
    /// The media that it parts. If it is [`Material::invisible`], it is only their boundary.
    pub boundary: Option<Boundary>,
}

impl Object {
    /// An object that does not glow.
    pub fn new(shape: Shape, to_world: Affine3A, material: usize) -> Self {
        Self { shape, to_world, flip_normals: false, cull_back: false, material, emission: None, boundary: None }
    }
}

/// The glow of a surface, equal in all directions.
#[derive(Clone, Debug)]
pub struct Emission {
    /// The radiance.
    pub radiance: Texture,
    /// Whether the back glows too.
    pub two_sided: bool,
}

/// A light that has no surface.
#[derive(Clone, Debug)]
pub enum Light {
    /// The same radiance from every direction.
    Sky {
        /// That radiance.
        radiance: Rgb,
    },
    /// A latitude-longitude map of radiance, laid out as in Mitsuba: +y is its top row and -z its left edge.
    Environment {
        /// The map; finite and not negative.
        map: Arc<Image>,
        /// A factor on the map.
        scale: Rgb,
        /// From the map's directions to the world's.
        to_world: Mat3A,
    },
    /// A point that shines equally in all directions.
    Point {
        /// Where it is.
        position: Vec3A,
        /// Power per solid angle.
        intensity: Rgb,
    },
    /// A point that shines into a cone.
    Spot {
        /// Where it is.
        position: Vec3A,
        /// The cone's unit axis.
        direction: Vec3A,
        /// Power per solid angle, on the axis.
        intensity: Rgb,
        /// The half angle of full intensity, in degrees.
        inner: f32,
        /// The half angle beyond which it is dark, in degrees.
        outer: f32,
        /// How it fades between the two.
        falloff: Falloff,
    },
    /// A point light with a range, a picture or a stretched cone.
    Luminaire(Box<Luminaire>),
    /// The sun and a clear sky.
    Daylight(Daylight),
    /// Parallel light from infinitely far away.
    Directional {
        /// The unit direction in which the light travels.
        direction: Vec3A,
        /// Power per area, on a surface that faces it.
        irradiance: Rgb,
    },
}

impl From<Luminaire> for Light {
    /// The simplest kind that says as much.
    fn from(light: Luminaire) -> Self {
        let Luminaire { position, intensity, .. } = light;
        match light.cone {
            _ if light.is_shaped() || light.range.is_finite() => Self::Luminaire(Box::new(light)),
            None => Self::Point { position, intensity },
            Some(Cone { inner, outer, falloff }) => {
                Self::Spot { position, direction: light.to_world.z_axis.normalize(), intensity, inner, outer, falloff }
            }
        }
    }
}

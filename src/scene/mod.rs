//! The scene model, and one reader a format that fills it.

mod assets;
mod boundaries;
mod built_in;
mod color;
mod daylight;
mod description;
mod draft;
mod error;
mod files;
mod formulas;
mod gltf;
mod includes;
mod lighting;
mod load;
mod measured_media;
mod media;
mod mesh;
mod mitsuba;
mod model;
mod native;
mod objects;
mod origin;
mod parts;
mod pbrt;
mod shadows;
mod spectrum;
mod studio;
mod surface_hits;
mod survey;
mod table;
mod viewpoint;
mod visibility;
mod vocabulary;
mod vol;
mod world;

pub use crate::light::{Cone, Falloff, Luminaire, Slide};
pub use built_in::{BUILT_IN, BuiltIn};
pub use daylight::Daylight;
pub use description::{
    Camera, Description, Emission, Filter, FovAxis, Light, NamedMaterial, Object, Projection, Window,
};
pub use error::SceneError;
pub use formulas::load_sampler;
pub use load::{Overrides, load};
pub(crate) use media::Media;
pub(crate) use objects::Property;
pub(crate) use surface_hits::SurfaceHits;
pub(crate) use viewpoint::Viewpoint;
pub(crate) use visibility::Contact;
pub use world::{BuildError, Pick, Scene};

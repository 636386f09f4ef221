//! The scene model, and one reader a format that fills it.

mod description;

pub use description::{
    Camera, Description, Emission, Falloff, Filter, FovAxis, Light, NamedMaterial, Object, Projection,
};

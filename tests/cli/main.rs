//! The real binary and the public library, from outside: one module a topic, in one test program to save linking.
#![cfg(feature = "cli")]

mod caustics;
mod check;
mod compare;
mod diff;
mod estimate;
mod figures;
mod format_cases;
mod gltf_extensions;
mod gltf_files;
mod imports;
mod known_answers;
mod lights;
mod long_renders;
mod lost_work;
mod media;
mod mesh_files;
mod mitsuba_files;
mod pbrt_files;
mod render;
mod samplers;
mod sandbox;
mod scene_files;
mod toml_files;
#[cfg(all(feature = "viewer", target_os = "linux"))]
mod window;
mod your_data;

//! Scene files in a temporary folder, for the tests of the readers.

use reweight::geometry::{Mesh, Shape};
use reweight::glam::Vec3;
use reweight::scene::{self, Description, Overrides, SceneError};

use crate::sandbox::Sandbox;

impl Sandbox {
    /// Writes a one-row PNG.
    pub fn picture(&self, name: &str, pixels: &[[u8; 4]]) {
        let picture = image::RgbaImage::from_raw(pixels.len() as u32, 1, pixels.concat()).unwrap();
        picture.save(self.write(name, "")).unwrap();
    }

    pub fn load(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<Description, SceneError> {
        self.load_with(name, contents, &[])
    }

    pub fn load_with(
        &self,
        name: &str,
        contents: impl AsRef<[u8]>,
        set: &[(&str, &str)],
    ) -> Result<Description, SceneError> {
        let set = set.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        scene::load(&self.write(name, contents), &Overrides { set, ..Overrides::default() })
    }
}

#[track_caller]
pub fn assert_refused(outcome: Result<Description, SceneError>, parts: &[&str]) {
    let message = outcome.expect_err("the scene loaded").to_string();
    // The excerpt repeats the input, so only the first line shows what was understood.
    let first_line = message.lines().next().unwrap();
    assert!(parts.iter().all(|part| first_line.contains(part)), "expected {parts:?} in: {message}");
}

pub fn mesh(scene: &Description, object: usize) -> &Mesh {
    let Shape::Mesh(mesh) = &scene.objects[object].shape else { panic!("object {object} is not a mesh") };
    mesh
}

/// The corners of every triangle, in the world.
pub fn triangles(scene: &Description) -> Vec<[Vec3; 3]> {
    let of_object = |object: usize| {
        let (mesh, to_world) = (mesh(scene, object), scene.objects[object].to_world);
        mesh.triangles
            .iter()
            .map(move |face| face.map(|index| to_world.transform_point3(mesh.positions[index as usize])))
    };
    (0..scene.objects.len()).flat_map(of_object).collect()
}

pub fn area(scene: &Description) -> f32 {
    triangles(scene).iter().map(|&[a, b, c]| (b - a).cross(c - a).length() / 2.0).sum()
}

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// Cuts, overwrites and stretches a good file. Whatever still loads must be fit to build; the rest must be refused
/// by name.
pub fn survives_damage(sandbox: &Sandbox, name: &str, good: &[u8]) {
    use proptest::prelude::*;
    const INSERTS: [&str; 10] = ["", "-", "0", "9", "99999999999", "1e39", "nan", "\n", "\u{e9}", "\""];
    sandbox.load(name, good).unwrap();
    let edits = prop::collection::vec((0..good.len(), 0..4u8, any::<u8>(), prop::sample::select(&INSERTS[..])), 1..3);
    let outcome = proptest::test_runner::TestRunner::new(seeded(300)).run(&edits, |edits| {
        let mut bytes = good.to_vec();
        for (at, kind, byte, insert) in edits {
            let place = at.min(bytes.len())..(at + 1).min(bytes.len());
            match kind {
                0 => bytes.truncate(at),
                1 => drop(bytes.splice(place, [byte])),
                _ => drop(bytes.splice(place, insert.bytes())),
            }
        }
        match sandbox.load(name, bytes) {
            Ok(scene) => {
                let finite = |object: &scene::Object| match &object.shape {
                    Shape::Mesh(mesh) => mesh.positions.iter().chain(&mesh.normals).all(|vector| vector.is_finite()),
                    _ => object.to_world.is_finite(),
                };
                prop_assert!(scene.objects.iter().all(finite));
                let built = scene::Scene::new(&Description { size: [4, 4], lights: Vec::new(), ..scene });
                prop_assert!(built.is_ok());
            }
            Err(error) => prop_assert!(error.to_string().contains(name), "{error}"),
        }
        Ok(())
    });
    outcome.unwrap();
}

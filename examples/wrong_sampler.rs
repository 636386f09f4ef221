//! A sampler with a classic mistake, and the check that catches it.
//!
//! The normal plus a random point *on* the unit sphere is distributed by the cosine. With a point *in* the sphere the
//! pictures still look right, but the density is 2 cos³θ / π, so every weight is wrong.

use std::error::Error;
use std::f32::consts::{FRAC_1_PI, TAU};

use reweight::bsdf::Material;
use reweight::compare::check::{Subject, check};
use reweight::compare::{Comparison, Plan, Reference};
use reweight::glam::Vec3A;
use reweight::mc::{Proposal, Sample, Uniforms};
use reweight::render::Strategy;
use reweight::report::check_figure;
use reweight::scene::{Overrides, Scene, load};

struct NormalPlusBall;

impl Proposal for NormalPlusBall {
    type Point = Vec3A;
    type Density = f32;
    type Source = Uniforms;

    fn sample(&self, uniforms: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
        let z = 1.0 - 2.0 * uniforms.square[0];
        let (ring, (sin, cos)) = ((1.0 - z * z).sqrt(), (TAU * uniforms.square[1]).sin_cos());
        let radius = uniforms.choice.cbrt(); // The mistake: it should be 1.
        let x = (Vec3A::Z + radius * Vec3A::new(ring * cos, ring * sin, z)).try_normalize()?;
        Some(Sample { x, pdf: self.pdf(&x) })
    }

    fn pdf(&self, wi: &Vec3A) -> f32 {
        wi.z.max(0.0) * FRAC_1_PI
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let subject = Subject::sampler("normal plus ball", |_wo| NormalPlusBall, Material::default());
    let checked = check(&[subject], 100_000, 0);
    println!("{}", checked[0]);
    let figure = check_figure(&checked).ok_or("the check missed the mistake")?;
    figure.draw().save("wrong-sampler.png".as_ref())?;
    println!("wrote wrong-sampler.png");

    // What it would have done to a picture.
    let overrides = Overrides { size: Some([96, 96]), ..Overrides::default() };
    let scene = Scene::new(&load("box".as_ref(), &overrides)?)?;
    let strategies = vec![Strategy::Cosine, Strategy::custom("normal plus ball", |_wo| NormalPlusBall)];
    let reference = Some(Reference::Rendered { budget: None, cache: None });
    for trial in Comparison::run(&scene, &Plan { strategies, reference, ..Plan::default() })?.trials {
        println!("{}: {}", trial.strategy, trial.bias.ok_or("no verdict")?);
    }
    Ok(())
}

//! A sampler of one's own, checked and then raced against the built-in strategies.
//!
//! It knows nothing of the material, and hedges: half its directions follow the cosine, and half gather around the
//! mirror direction.

use std::error::Error;
use std::f32::consts::TAU;

use reweight::bsdf::{Conductor, CosineHemisphere, Material, Roughness};
use reweight::compare::check::{Subject, check};
use reweight::compare::{Comparison, Plan, Reference};
use reweight::geometry::Frame;
use reweight::glam::Vec3A;
use reweight::mc::{Mixture, Proposal, Sample, Uniforms};
use reweight::render::{Budget, Strategy};
use reweight::report::Sheet;
use reweight::scene::{Overrides, Scene, load};

/// Directions around `axis`, with density (n + 1) / 2π cosⁿ.
struct CosinePower {
    axis: Vec3A,
    n: i32,
}

impl Proposal for CosinePower {
    type Point = Vec3A;
    type Density = f32;
    type Source = Uniforms;

    fn sample(&self, uniforms: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
        let z = (1.0 - uniforms.square[0]).powf(1.0 / (self.n + 1) as f32);
        let (ring, (sin, cos)) = ((1.0 - z * z).sqrt(), (TAU * uniforms.square[1]).sin_cos());
        let x = Frame::around(self.axis).to_world(Vec3A::new(ring * cos, ring * sin, z));
        Some(Sample { x, pdf: self.pdf(&x) })
    }

    fn pdf(&self, wi: &Vec3A) -> f32 {
        (self.n + 1) as f32 / TAU * wi.dot(self.axis).max(0.0).powi(self.n)
    }
}

/// `wo` points to the viewer, in a frame whose z axis is the normal.
fn hedged(wo: Vec3A) -> Mixture<CosinePower, CosineHemisphere> {
    let first = CosinePower { axis: Vec3A::new(-wo.x, -wo.y, wo.z), n: 60 };
    Mixture { first, second: CosineHemisphere { frame: Frame::around(Vec3A::Z), sphere: false }, share: 0.5 }
}

fn main() -> Result<(), Box<dyn Error>> {
    let glossy = Material::Conductor(Conductor { roughness: Roughness::ggx(0.1), ..Conductor::default() });
    let checked = check(&[Subject::sampler("hedged", hedged, glossy)], 100_000, 0);
    println!("{}", checked[0]);
    if !checked[0].passed() {
        return Err("a sampler that fails its check is not worth racing".into());
    }

    let overrides = Overrides { size: Some([240, 160]), ..Overrides::default() };
    let scene = Scene::new(&load("glossy-floor".as_ref(), &overrides)?)?;
    let strategies = vec![Strategy::Cosine, Strategy::custom("hedged", hedged), Strategy::Lobe];
    let reference = Some(Reference::Rendered { budget: None, cache: None });
    let plan = Plan { strategies, reference, budget: Budget::Samples(32), ..Plan::default() };
    let comparison = Comparison::run(&scene, &plan)?;
    for trial in &comparison.trials {
        let bias = trial.bias.as_ref().map(ToString::to_string).unwrap_or_default();
        println!("{}: relative MSE {:.3}, efficiency {:.1}; {bias}", trial.strategy, trial.rel_mse, trial.efficiency);
    }
    Sheet::new(&comparison).draw().save("own-sampler.png".as_ref())?;
    println!("wrote own-sampler.png");
    Ok(())
}

use std::f32::consts::FRAC_1_PI;

use glam::Vec3A;

use super::*;
use crate::bsdf::{Brdf, Rgb};
use crate::mc::{Directions, Proposal, Sample, Uniforms, chi_square};

/// A lobe that leaves its draws to a sampler, inside one that does not pass that on, would lose its density.
#[test]
fn every_model_lets_a_sampler_stand_in_for_its_glossy_lobes() {
    let sample = "t = alpha*sqrt(u1/(1 - u1)); reflect(wo, normalize(vec(t*cos(2*pi*u2), t*sin(2*pi*u2), 1)))";
    let pdf = "h = normalize(wo + wi); alpha^2/(pi*(h.x^2 + h.y^2 + alpha^2*h.z^2)^2) * h.z/(4*dot(wo, h))";
    let typed = crate::bsdf::Directions::Typed(crate::bsdf::TypedSampler::new(sample, pdf, &[]).unwrap().into());
    let subjects: Vec<_> =
        Material::specimens().map(|(name, material)| Subject::drawn(name, typed.clone(), material)).collect();
    for checked in check(&subjects, 2_000, 0) {
        assert!(checked.passed(), "{checked}");
    }
}

#[test]
fn every_built_in_passes_and_only_the_published_models_are_excused() {
    for checked in check(&Subject::built_in(), 40_000, 0) {
        assert!(checked.passed(), "{checked}");
        for finding in checked.findings.iter().filter(|finding| finding.status == Status::KnownException) {
            let names: &[&str] = match finding.test {
                Test::Energy => &["principled", "roughdiffuse"],
                _ => &["bumpmap", "normalmap"],
            };
            assert!(names.iter().any(|name| checked.name.starts_with(name)), "{checked}");
        }
    }
}

#[test]
fn lights_that_are_picked_by_their_highlights_follow_their_density() {
    for checked in check(&Subject::lights(LightChoice::Product).collect::<Vec<_>>(), 40_000, 0) {
        assert!(checked.passed(), "{checked}");
    }
}

/// A right sampler fed with numbers that are not quite uniform.
struct Skewed<'a>(&'a dyn Viewed);

impl Proposal for Skewed<'_> {
    type Point = Vec3A;
    type Density = f32;
    type Source = Uniforms;

    fn sample(&self, source: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
        // A mixture stretches the first number anew for each lobe, which can hide most of its skew.
        source.square = source.square.map(|u| u.powf(1.1));
        self.0.sample(source)
    }

    fn pdf(&self, wi: &Vec3A) -> f32 {
        self.0.pdf(wi)
    }
}

#[test]
fn chi_square_catches_every_built_in_sampler_once_it_is_skewed() {
    for subject in Subject::built_in() {
        let view = subject.view(1).unwrap();
        if view.measure(100, 1, 0).fit.is_some() {
            let fit = chi_square(&Skewed(&*view), &Directions, 40_000, 0);
            assert!(!fit.shape_passes(250), "{}: {fit}", subject.name);
        }
    }
}

/// A matte surface with one fault.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Faulty {
    None,
    TooBright,
    CosineTwice,
    NotANumber,
    Negative,
    PdfTooLarge,
    NeverGrazing,
}

impl Brdf for Faulty {
    fn eval(&self, _wo: Vec3A, wi: Vec3A) -> Rgb {
        let albedo = match self {
            Self::TooBright => 1.02,
            Self::CosineTwice => wi.z,
            Self::NotANumber if wi.z < 0.1 => f32::NAN,
            Self::Negative => -0.1,
            _ => 1.0,
        };
        Rgb::new(0.5, albedo, 0.5) * wi.z * FRAC_1_PI
    }

    fn sample(&self, _wo: Vec3A, uniforms: &mut Uniforms) -> Option<Vec3A> {
        let u = uniforms.square[0] * if *self == Self::NeverGrazing { 0.99 } else { 1.0 };
        let (sin, cos) = (std::f32::consts::TAU * uniforms.square[1]).sin_cos();
        Some(Vec3A::new(u.sqrt() * cos, u.sqrt() * sin, (1.0 - u).sqrt()))
    }

    fn pdf(&self, _wo: Vec3A, wi: Vec3A) -> f32 {
        let factor = match self {
            Self::PdfTooLarge => 1.005,
            Self::NeverGrazing => f32::from(wi.z > 0.1) / 0.99,
            _ => 1.0,
        };
        factor * wi.z * FRAC_1_PI
    }
}

#[test]
fn each_fault_fails_its_own_test_and_no_other() {
    for (fault, expected) in [
        (Faulty::None, None),
        (Faulty::TooBright, Some(Test::Energy)),
        (Faulty::CosineTwice, Some(Test::Reciprocity)),
        (Faulty::NotANumber, Some(Test::Energy)),
        (Faulty::Negative, Some(Test::Energy)),
        (Faulty::PdfTooLarge, Some(Test::PdfMass)),
        (Faulty::NeverGrazing, Some(Test::Support)),
    ] {
        let checked = check(&[Subject::material(format!("{fault:?}"), Material::Custom(Arc::new(fault)))], 40_000, 0);
        assert!(checked[0].failures().map(|finding| finding.test).eq(expected), "{}", checked[0]);
        assert_eq!(checked[0].histograms.is_some(), expected.is_some());
    }
}

#[test]
fn an_exception_does_not_excuse_a_colour_above_one() {
    let bright = crate::bsdf::Principled { base_color: 1.5.into(), ..Default::default() };
    let checked = check(&[Subject::material("bright", Material::Principled(Arc::new(bright)))], 10_000, 0);
    assert!(checked[0].failures().map(|finding| finding.test).eq([Test::Energy]), "{}", checked[0]);
}

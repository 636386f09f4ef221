use std::f32::consts::{FRAC_1_PI, FRAC_PI_2, PI};

use glam::{Quat, Vec2, Vec3A};

use super::Measured;
use super::half_vector::{from_square, jacobian};
use super::merl::{SCALES, SIZE};
use super::tensor::MAGIC;
use super::warp::{Blend, Grid, Warp};
use crate::bsdf::{Ggx, Rgb};
use crate::mc::{self, Proposal, Sample, Uniforms, chi_square};

const LOBE: Ggx = Ggx { alpha: Vec2::splat(0.15) };

/// A red matte term under a white GGX lobe without shadowing, which has a simple closed form.
fn analytic(wo: Vec3A, wi: Vec3A) -> Rgb {
    let h = (wo + wi).normalize();
    let density = 0.0225 / (PI * (h.x * h.x + h.y * h.y + 0.0225 * h.z * h.z).powi(2));
    Rgb::new(0.3, 0.1, 0.05) * FRAC_1_PI + 0.4 * density / (4.0 * wo.dot(h) * wo.z.max(wi.z))
}

fn merl_file() -> Vec<u8> {
    let mut planes = [const { Vec::new() }; 3];
    for cell in 0..SIZE.iter().product() {
        let [half, theta, phi] = [cell / (90 * 180), cell / 180 % 90, cell % 180].map(|index| index as f32 + 0.5);
        let tilt = Quat::from_rotation_y((half / 90.0).powi(2) * FRAC_PI_2);
        let about = Quat::from_rotation_z(phi.to_radians()) * Quat::from_rotation_y(theta.to_radians()) * Vec3A::Z;
        let (wi, wo) = (tilt * about, tilt * (about * Vec3A::new(-1.0, -1.0, 1.0)));
        let value = if wi.z.min(wo.z) > 0.0 { analytic(wo, wi) } else { Rgb::NEG_ONE };
        (0..3).for_each(|channel| planes[channel].extend((f64::from(value[channel]) / SCALES[channel]).to_le_bytes()));
    }
    [SIZE.map(|side| (side as u32).to_le_bytes()).concat(), planes.concat()].concat()
}

/// A GGX mirror of albedo about (0.9, 0.6, 0.3) times the first coordinate's ramp, with `phi` for its azimuths.
fn rgl_file(lobe: Ggx, phi: &[f32]) -> Vec<u8> {
    let (theta, side) = ((0..12).map(|view| view as f32 * 0.14).collect::<Vec<_>>(), 48);
    let points = |side: usize| {
        (0..side * side).map(move |at| Vec2::new((at % side) as f32, (at / side) as f32) / (side - 1) as f32)
    };
    let toward = |theta: f32, phi: f32| Vec3A::from((theta.sin() * Vec2::from_angle(phi)).extend(theta.cos()));
    let views: Vec<Vec3A> = phi.iter().flat_map(|&phi| theta.iter().map(move |&theta| toward(theta, phi))).collect();
    let normals: Vec<f32> = points(side).map(|point| lobe.density(from_square(point, 0.0))).collect();
    let visible = views.iter().flat_map(|&wo| {
        points(side).zip(&normals).map(move |(point, density)| density * jacobian(wo, from_square(point, 0.0), point))
    });
    let area = |w: Vec3A| w.z.max(1e-4) / lobe.shadowing(w.with_z(w.z.max(1e-4)));
    let ramp =
        |slices: &[f32]| views.iter().flat_map(|_| slices).flat_map(|scale| [*scale, scale * 0.5].repeat(2)).collect();
    let fields: [(&str, Vec<usize>, Vec<f32>); 8] = [
        ("phi_i", vec![phi.len()], phi.into()),
        ("theta_i", vec![12], theta.clone()),
        ("ndf", vec![side, side], normals.clone()),
        ("sigma", vec![side, side], points(side).map(|point| area(from_square(point, 0.0))).collect()),
        ("vndf", vec![phi.len(), 12, side, side], visible.collect()),
        ("luminance", vec![phi.len(), 12, 2, 2], ramp(&[1.0])),
        ("rgb", vec![phi.len(), 12, 3, 2, 2], ramp(&[0.9, 0.6, 0.3])),
        ("jacobian", vec![1], vec![f32::from_bits(1)]),
    ];
    let (mut file, mut data) = ([MAGIC, &[1, 0, 8, 0, 0, 0]].concat(), Vec::new());
    for (name, shape, values) in fields {
        file.extend([&[name.len() as u8, 0], name.as_bytes(), &[shape.len() as u8, 0]].concat());
        file.push(if name == "jacobian" { 1 } else { 10 });
        file.extend([512 + data.len()].iter().chain(&shape).flat_map(|&number| (number as u64).to_le_bytes()));
        data.extend(values.into_iter().flat_map(f32::to_le_bytes));
    }
    file.resize(512, 0);
    [file, data].concat()
}

/// The table's sampler for one viewer, with its density scaled.
struct Seen<'a>(&'a Measured, Vec3A, f32);

impl Proposal for Seen<'_> {
    type Point = Vec3A;
    type Density = f32;
    type Source = Uniforms;

    fn sample(&self, source: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
        Some(self.0.table.sample(self.1, source.square)).filter(|x| x.z > 0.0).map(|x| Sample { x, pdf: self.pdf(&x) })
    }

    fn pdf(&self, wi: &Vec3A) -> f32 {
        if wi.z > 0.0 { self.2 * self.0.table.eval(self.1, *wi).pdf } else { 0.0 }
    }
}

fn assert_samples_its_pdf(measured: &Measured) {
    for wo in [Vec3A::new(0.3, 0.2, 0.9), Vec3A::new(-0.5, 0.8, 0.2)].map(Vec3A::normalize) {
        let fit = |scale| chi_square(&Seen(measured, wo, scale), &mc::Directions, 50_000, 1);
        assert!(fit(1.0).passes(6) && !fit(1.05).passes(6), "{}", fit(1.0));
    }
}

#[test]
fn a_merl_file_gives_back_the_model_that_it_was_written_from() {
    let file = merl_file();
    let measured = Measured::from_bytes(&file).unwrap();
    let wo = Vec3A::new(0.48, 0.36, 0.8);
    let mut weights = mc::Moments::default();
    for step in 0..2000 {
        let wi = measured.table.sample(wo, [(step as f32 + 0.5) / 2000.0, (step as f32 * 0.618_034).fract()]);
        if wi.z > 0.05 {
            let found = measured.table.eval(wo, wi);
            assert!((found.value / (analytic(wo, wi) * wi.z) - 1.0).abs().max_element() < 0.09, "{wi}");
            weights.push([f64::from(found.value.element_sum() / found.pdf)]);
        }
    }
    assert!(weights.ess()[0] > 0.99 * weights.count as f64);
    assert!((0.11..0.21).contains(&measured.fitted_alpha()), "{measured:?}");
    assert_samples_its_pdf(&measured);
    assert!(Measured::from_bytes(&file[..file.len() - 8]).unwrap_err().to_string().contains("cut short"));
}

#[test]
fn an_rgl_file_is_its_normals_times_its_colours_on_every_side() {
    let brushed = Ggx { alpha: Vec2::new(0.15, 0.4) };
    let quarter = [0.0, 1.0, 2.0, 3.0].map(|step| step * PI / 6.0 - PI);
    for (lobe, phi) in [(LOBE, &[0.0][..]), (brushed, &quarter)] {
        let measured = Measured::from_bytes(&rgl_file(lobe, phi)).unwrap();
        for wo in [[0.48, 0.36, 0.8], [-0.48, 0.36, 0.8], [0.36, -0.48, 0.8]].map(Vec3A::from) {
            // At the mirror direction the ramp is at its start.
            let peak = lobe.density(Vec3A::Z) * lobe.shadowing(wo) / (4.0 * wo.z) * Rgb::new(0.9, 0.6, 0.3);
            let found = measured.table.eval(wo, wo * Vec3A::new(-1.0, -1.0, 1.0)).value;
            assert!((found / peak - 1.0).abs().max_element() < 0.01, "{found}, not {peak}");
        }
        assert_samples_its_pdf(&measured);
    }
}

#[test]
fn a_damaged_rgl_file_is_refused_or_read_but_never_panics() {
    let file = rgl_file(LOBE, &[0.0]);
    for end in [0, 12, 13, 17, 40, 300, 600, file.len() - 5] {
        assert!(Measured::from_bytes(&file[..end]).is_err(), "{end}");
    }
    for (at, byte) in (12..330).step_by(3).zip([0, 1, 255, 7].into_iter().cycle()) {
        let mut file = file.clone();
        file[at] = byte;
        if let Ok(rgl) = super::rgl::Rgl::read(&file) {
            rgl.eval(Vec3A::Z, rgl.sample(Vec3A::Z, Vec2::splat(0.3)));
        }
    }
}

#[test]
fn a_warp_inverts_its_samples_between_slices() {
    let warp = Warp::new(Grid { width: 4, height: 3, nodes: (0..24).map(|node| (node * 7 % 5) as f32).collect() });
    let blend = Blend::FIRST.along(&[0.0, 1.0], 0.3);
    for square in [Vec2::new(0.1, 0.9), Vec2::new(0.77, 0.4), Vec2::splat(0.01)] {
        let point = warp.sample(&blend, square);
        let (back, pdf) = warp.invert(&blend, point);
        let area = |axis: Vec2| (warp.invert(&blend, point + 1e-3 * axis).0 - back).dot(axis) / 1e-3;
        assert!(back.abs_diff_eq(square, 1e-5) && (area(Vec2::X) * area(Vec2::Y) / pdf - 1.0).abs() < 0.03);
    }
}

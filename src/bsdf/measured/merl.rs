//! The isotropic tables of Matusik et al. (2003), in Rusinkiewicz's angles. As in the database's own reader, the BRDF is
//! constant over each cell.
//!
//! The files hold no sampler, so one is tabulated over half vectors for each of a few views.

use std::f32::consts::{FRAC_PI_2, PI};

use glam::{Vec2, Vec3, Vec3A};

use super::half_vector::{angle, angles, from_square, jacobian, to_square};
use super::tensor::DAMAGED;
use super::warp::{Blend, Grid, Warp};
use crate::bsdf::color::Rgb;
use crate::bsdf::single::Evaluation;

/// Cells of the half vector's elevation, and of the elevation and the azimuth of the light about it.
pub(super) const SIZE: [usize; 3] = [90, 90, 180];
const CELLS: usize = SIZE[0] * SIZE[1] * SIZE[2];
/// The stored numbers times these are the BRDF.
pub(super) const SCALES: [f64; 3] = [1.0 / 1500.0, 1.15 / 1500.0, 1.66 / 1500.0];

/// The sampler's views, and its nodes for each.
const VIEWS: usize = 32;
const NODES: [usize; 2] = [SIZE[0] + 1, 49];

pub(in crate::bsdf) struct Merl {
    cells: Vec<Vec3>,
    theta: Vec<f32>,
    half_vectors: Warp,
}

impl Merl {
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let header = SIZE.map(|side| (side as u32).to_le_bytes());
        let Some(body) = bytes.strip_prefix(header.as_flattened()) else {
            return Err("it is neither an RGL .bsdf file nor a MERL .binary file of 90 x 90 x 180 cells".into());
        };
        let (numbers, []) = body.as_chunks() else { return Err(DAMAGED.into()) };
        let number = |at: usize| (f64::from_le_bytes(numbers[at]) * SCALES[at / CELLS]) as f32;
        if numbers.len() != 3 * CELLS || (0..3 * CELLS).any(|at| !number(at).is_finite()) {
            return Err(DAMAGED.into());
        }
        // Negative numbers mark cells that were not measured.
        let cell = |at| Vec3::new(number(at), number(at + CELLS), number(at + 2 * CELLS)).max(Vec3::ZERO);
        let cells: Vec<Vec3> = (0..CELLS).map(cell).collect();

        // The BRDF changes fastest at grazing angles.
        let theta: Vec<f32> =
            (0..VIEWS).map(|view| FRAC_PI_2 * (FRAC_PI_2 * view as f32 / VIEWS as f32).sin()).collect();
        let ([width, height], cells_of) = (NODES, &cells);
        let nodes = theta.iter().flat_map(|theta| {
            let wo = Vec3A::new(theta.sin(), 0.0, theta.cos());
            (0..width * height).map(move |node| {
                let point =
                    Vec2::new((node % width) as f32 / (width - 1) as f32, (node / width) as f32 / (height - 1) as f32);
                // Halfway between the cells that meet at the node.
                let mass = |shift: f32| {
                    let point = Vec2::new((point.x + shift / SIZE[0] as f32).clamp(0.0, 1.0), point.y);
                    let h = from_square(point, 0.0);
                    let wi = (-wo).reflect(h);
                    if wi.z > 0.0 {
                        look_up(cells_of, h, wi).element_sum() * wi.z * jacobian(wo, h, point)
                    } else {
                        0.0
                    }
                };
                mass(-0.5) + mass(0.5)
            })
        });
        let half_vectors = Warp::new(Grid { width, height, nodes: nodes.collect() });
        Ok(Self { cells, theta, half_vectors })
    }

    pub fn eval(&self, wo: Vec3A, wi: Vec3A) -> Evaluation {
        let h = (wo + wi).normalize();
        let ([view, origin], [theta, phi]) = (angles(wo), angles(h));
        let point = to_square([theta, phi - origin]);
        let density = self.half_vectors.pdf(&Blend::FIRST.along(&self.theta, view), point);
        Evaluation { value: look_up(&self.cells, h, wi) * wi.z, pdf: density / jacobian(wo, h, point) }
    }

    pub fn sample(&self, wo: Vec3A, square: Vec2) -> Vec3A {
        let [view, origin] = angles(wo);
        (-wo).reflect(from_square(self.half_vectors.sample(&Blend::FIRST.along(&self.theta, view), square), origin))
    }
}

fn look_up(cells: &[Vec3], h: Vec3A, wi: Vec3A) -> Rgb {
    let across = Vec3A::Z.cross(h).normalize_or(Vec3A::Y);
    // By reciprocity, half a turn of the azimuth holds all of it.
    let azimuth = wi.dot(across).atan2(wi.dot(across.cross(h))).rem_euclid(PI);
    let shares = [(angle(h, Vec3A::Z) / FRAC_PI_2).sqrt(), angle(wi, h) / FRAC_PI_2, azimuth / PI];
    let place = |index, (share, side): (f32, usize)| index * side + ((share * side as f32) as usize).min(side - 1);
    cells[shares.into_iter().zip(SIZE).fold(0, place)].into()
}

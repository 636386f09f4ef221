//! The adaptive parameterization of Dupuy and Jakob (2018).
//!
//! The material's own visible normals map the unit square to half vectors, and the measurements lie on a grid of that
//! square. A second map, by their luminance, takes up what the first leaves.

use std::f32::consts::TAU;

use glam::{Vec2, Vec2Swizzles, Vec3, Vec3A};

use super::half_vector::{angles, from_square, jacobian, to_square};
use super::tensor::Tensors;
use super::warp::{Blend, Grid, Warp};
use crate::bsdf::single::Evaluation;

pub(in crate::bsdf) struct Rgl {
    /// The viewer's azimuths and elevations that have a slice.
    phi: Vec<f32>,
    theta: Vec<f32>,
    /// How many times the azimuths go into a full turn. The rest follows by symmetry.
    symmetry: u32,
    /// The normal distribution and the projected area, if the colours are stored relative to those.
    facets: Option<[Grid<f32>; 2]>,
    visible: Warp,
    luminance: Warp,
    colors: Grid<Vec3>,
}

/// How the tables are read for one viewer.
struct View {
    /// Mirrors directions into the measured range of azimuths, and back.
    mirror: Vec3A,
    wo: Vec3A,
    angles: [f32; 2],
    /// The azimuth from which those of half vectors are counted.
    origin: f32,
    blend: Blend,
}

impl Rgl {
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let file = Tensors::read(bytes)?;
        if file.has("spectra") && !file.has("rgb") {
            return Err("it holds spectra; take the material's other file, whose name ends in _rgb.bsdf".into());
        }
        let (([phis], phi), ([thetas], theta)) = (file.floats("phi_i")?, file.floats("theta_i")?);
        let misfit = |name: &str| format!("its array `{name}` does not fit the others; download it again");
        if !phi.is_sorted_by(|a, b| a < b) || !theta.is_sorted_by(|a, b| a < b) {
            return Err("its angles are not in rising order; download it again".into());
        }
        let grid = |name, slices: &[usize], [height, width]: [usize; 2], nodes| {
            let fits = slices.iter().zip([phis, thetas, 3]).all(|(side, wanted)| *side == wanted);
            if fits && width.min(height) >= 2 { Ok(Grid { width, height, nodes }) } else { Err(misfit(name)) }
        };
        let plain = |name| file.floats(name).and_then(|(size, nodes)| grid(name, &[], size, nodes));
        let warp = |name| {
            let ([a, b, height, width], nodes) = file.floats(name)?;
            grid(name, &[a, b], [height, width], nodes).map(Warp::new)
        };
        let ([a, b, channels, height, width], planes) = file.floats("rgb")?;
        let (planes, plane) = (grid("rgb", &[a, b, channels], [height, width], planes)?.nodes, width * height);
        let colors = planes.chunks(3 * plane).flat_map(|slice| {
            (0..plane).map(move |node| Vec3::new(slice[node], slice[plane + node], slice[2 * plane + node]))
        });
        Ok(Self {
            symmetry: if phis > 2 { (TAU / (phi[phis - 1] - phi[0])).round() as u32 } else { 0 },
            facets: if file.flag("jacobian")? { Some([plain("ndf")?, plain("sigma")?]) } else { None },
            visible: warp("vndf")?,
            luminance: warp("luminance")?,
            colors: Grid { width, height, nodes: colors.collect() },
            phi,
            theta,
        })
    }

    pub fn is_isotropic(&self) -> bool {
        self.phi.len() <= 2
    }

    fn view(&self, wo: Vec3A) -> View {
        let mirror = match self.symmetry {
            0 | 1 => Vec3A::ONE,
            4 => Vec3A::new(-wo.x.signum(), -wo.y.signum(), 1.0),
            _ => Vec3A::new(-wo.y.signum(), -wo.y.signum(), 1.0),
        };
        let angles @ [theta, phi] = angles(wo * mirror);
        let blend = Blend::FIRST.along(&self.phi, phi).along(&self.theta, theta);
        View { mirror, wo: wo * mirror, angles, origin: if self.is_isotropic() { phi } else { 0.0 }, blend }
    }

    pub fn eval(&self, wo: Vec3A, wi: Vec3A) -> Evaluation {
        let View { mirror, wo, angles: seen_from, origin, blend } = self.view(wo);
        let h = (wo + wi * mirror).normalize();
        let [theta, phi] = angles(h);
        let point = to_square([theta, phi - origin]);
        let (square, density) = self.visible.invert(&blend, point);
        let scale = self.facets.as_ref().map_or(1.0, |[normals, area]| {
            normals.at(&Blend::FIRST, point) / (4.0 * area.at(&Blend::FIRST, to_square(seen_from)))
        });
        let pdf = density * self.luminance.pdf(&blend, square) / jacobian(wo, h, point);
        Evaluation { value: Vec3A::from(self.colors.at(&blend, square)) * scale, pdf }
    }

    pub fn sample(&self, wo: Vec3A, square: Vec2) -> Vec3A {
        let View { mirror, wo, origin, blend, .. } = self.view(wo);
        let point = self.visible.sample(&blend, self.luminance.sample(&blend, square.yx()));
        (-wo).reflect(from_square(point, origin)) * mirror
    }
}

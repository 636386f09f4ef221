//! Polygons, convex or not, as triangles.

use glam::{DVec2, DVec3, Vec3};

/// The most corners of a concave polygon. Clipping its ears takes quadratic time.
const MAX_CONCAVE_CORNERS: usize = 20_000;

/// Faces as they are read. Each is a fan at first, as its positions may come later in the file.
#[derive(Default)]
pub(crate) struct Polygons {
    pub(super) triangles: Vec<[u32; 3]>,
    /// The first triangle and the triangle count of each polygon with over three corners.
    fans: Vec<(u32, u32)>,
}

impl Polygons {
    /// Adds a face. One with under three corners has no area, and adds nothing.
    #[inline]
    pub(crate) fn push(&mut self, corners: &[u32]) {
        if corners.len() > 3 {
            self.fans.push((self.triangles.len() as u32, corners.len() as u32 - 2));
        }
        for next in 2..corners.len() {
            self.triangles.push([corners[0], corners[next - 1], corners[next]]);
        }
    }

    /// The triangles, once the fans that spill outside their polygon are cut again.
    pub(crate) fn triangulate(mut self, positions: &[Vec3]) -> Result<Vec<[u32; 3]>, String> {
        super::check_indices(&self.triangles, positions.len())?;
        for (first, count) in self.fans {
            let fan = &mut self.triangles[first as usize..][..count as usize];
            let area = |triangle: &[u32; 3]| {
                let [a, b, c] = triangle.map(|index| positions[index as usize].as_dvec3());
                (b - a).cross(c - a)
            };
            let normal: DVec3 = fan.iter().map(area).sum();
            if fan.iter().any(|triangle| area(triangle).dot(normal) < 0.0) {
                if fan.len() + 2 > MAX_CONCAVE_CORNERS {
                    return Err(format!("a concave face has over {MAX_CONCAVE_CORNERS} corners; export triangles"));
                }
                clip_ears(fan, positions, normal.normalize());
            }
        }
        self.triangles.shrink_to_fit();
        Ok(self.triangles)
    }
}

/// Replaces a fan by as many triangles that stay inside its polygon (Meisters' ear clipping).
fn clip_ears(fan: &mut [[u32; 3]], positions: &[Vec3], normal: DVec3) {
    let (x, y) = normal.any_orthonormal_pair();
    let origin = positions[fan[0][0] as usize].as_dvec3();
    let corners = [fan[0][0], fan[0][1]].into_iter().chain(fan.iter().map(|triangle| triangle[2]));
    let flatten = |index: u32| {
        let offset = positions[index as usize].as_dvec3() - origin;
        (index, DVec2::new(offset.dot(x), offset.dot(y)))
    };
    let mut ring: Vec<(u32, DVec2)> = corners.map(flatten).collect();
    let turn = |a: DVec2, b: DVec2, c: DVec2| (b - a).perp_dot(c - a);
    // A polygon that crosses itself may have no ear. The allowance keeps the search for one from taking cubic time.
    let mut failures_left = 16 * ring.len() + 1024;
    let mut tip = 0;
    for triangle in fan {
        let around = |tip: usize| [ring.len() - 1, 0, 1].map(|step| ring[(tip + step) % ring.len()]);
        let is_ear = |tip: usize| {
            let [a, b, c] = around(tip).map(|corner| corner.1);
            let blocks = |p: DVec2| {
                turn(a, b, p) >= 0.0 && turn(b, c, p) >= 0.0 && turn(c, a, p) >= 0.0 && p != a && p != b && p != c
            };
            turn(a, b, c) == 0.0 || turn(a, b, c) > 0.0 && !ring.iter().any(|corner| blocks(corner.1))
        };
        let failures = (0..ring.len().min(failures_left)).take_while(|step| !is_ear(tip + step)).count();
        failures_left -= failures;
        tip = (tip + failures) % ring.len();
        *triangle = around(tip).map(|corner| corner.0);
        ring.remove(tip);
        tip = (tip + ring.len() - 1) % ring.len();
    }
}

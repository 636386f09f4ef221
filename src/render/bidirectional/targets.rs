//! What light paths are aimed at: mirrors and glass, and what the camera sees.

use std::collections::HashMap;
use std::sync::Arc;

use glam::Vec3A;

use crate::geometry::{Bounds, Item, Shape, WIDTH, build_tree};
use crate::light::{Aim, Ball};
use crate::mc::quantile;
use crate::scene::{Object, Scene};
use crate::simd::{Floats, LANES, Level, Mask, Simd, Uints, dispatch};

/// The shares of the paths for sharp surfaces, and of those that are not aimed.
const AT_MIRRORS: f32 = 0.6;
const UNAIMED: f32 = 0.15;
/// What is added to all those for the places that a pilot has found.
const AT_PROVED: f32 = 1.5;
/// Balls about what the camera sees: the quantile of the distances, a factor on that, and the share of the paths. The
/// widest is for large mirrors that stand outside the view.
const AT_VIEW: [(f32, f32, f32); 3] = [(0.5, 1.0, 0.08), (0.95, 1.1, 0.12), (0.95, 4.0, 0.05)];

pub(super) struct Targets {
    /// About half of what the camera sees.
    pub seen: Ball,
    pub footprint: f32,
    view: [(Ball, f32); 3],
    /// With weights that sum to 1.
    sharp: Vec<(Ball, f32)>,
}

impl Targets {
    /// `None` for a scene without surfaces.
    pub fn new(scene: &Scene) -> Option<Self> {
        let whole = Some(scene.aggregate.bounds).filter(|bounds| bounds.is_finite()).map(Ball::around)?;
        let mut hits = dispatch!(Level::new(), simd => look(simd, scene));
        if hits.is_empty() {
            hits.push((whole.center, f32::MAX));
        }
        let center = Vec3A::from([0, 1, 2].map(|axis| quantile(hits.iter().map(|(point, _)| point[axis]), 0.5)));
        let within = |part| quantile(hits.iter().map(|(point, _)| point.distance(center)), part);
        let view = AT_VIEW.map(|(part, factor, share)| (Ball { center, radius: within(part) * factor }, share));
        let seen = view[0].0;
        // Large surfaces matter more, up to the size of the view, and those far from it less.
        let weight = |ball: Ball| {
            let gap = (ball.center.distance(center) - ball.radius).max(0.0);
            ball.radius.min(seen.radius) / (1.0 + (gap / view[1].0.radius).powi(2))
        };
        let balls = sharp_surfaces(scene);
        let total: f32 = balls.iter().copied().map(weight).sum();
        let sharp = balls.into_iter().map(|ball| (ball, weight(ball) / total)).collect();
        Some(Self { seen, footprint: quantile(hits.iter().map(|&(_, footprint)| footprint), 0.5), view, sharp })
    }

    /// Also at the places where light paths have `proved` useful, each as useful as any other.
    pub fn aim(&self, proved: &[Vec3A]) -> Aim {
        let sharp = self.sharp.iter().map(|&(ball, weight)| (ball, weight * AT_MIRRORS));
        let points: Vec<Ball> = proved.iter().map(|&center| Ball { center, radius: 0.0 }).collect();
        // A few points outline less than all that is useful.
        let widened = |(ball, count): (Ball, usize)| {
            let radius = (ball.radius * (1.0 + 2.0 / count as f32)).max(0.02 * self.seen.radius);
            (Ball { radius, ..ball }, AT_PROVED * count as f32 / points.len() as f32)
        };
        Aim::new(sharp.chain(self.view).chain(grouped(&points).into_iter().map(widened)), UNAIMED)
    }

    /// Half of its rays go to the sharp surfaces.
    pub fn mirrors(&self) -> Aim {
        Aim::new(self.sharp.iter().copied(), 1.0)
    }
}

/// The points that a grid of camera rays meets, each with the area of a pixel there.
#[inline(always)]
fn look<S: Simd>(simd: S, scene: &Scene) -> Vec<(Vec3A, f32)> {
    let ([width, height], middle) = (scene.size().map(|side| side as f32 / LANES as f32), Floats::splat(simd, 0.5));
    let (mut found, mut stacks) = (Vec::new(), Default::default());
    for row in 0..LANES {
        let pixel = [(Uints::lane_numbers(simd).to_floats() + 0.5) * width - 0.5, (middle + row as f32) * height - 0.5];
        let rays = scene.viewpoint.rays(pixel, [middle; 2], [middle; 2]);
        let hits = scene.intersect(&rays, Mask::splat(simd, true), true, &mut stacks);
        let position = rays.direction.mul_add(hits.t, rays.origin);
        let footprint = scene.viewpoint.footprint(position, -rays.direction);
        found.extend(hits.found().lanes().map(|lane| (position.get(lane), footprint[lane])));
    }
    found
}

/// A few balls that hold the objects which reflect or refract sharply.
fn sharp_surfaces(scene: &Scene) -> Vec<Ball> {
    let mut meshes = HashMap::new();
    let ball = |object: &Object| {
        let own = match &object.shape {
            Shape::Sphere | Shape::Disk => Ball { center: Vec3A::ZERO, radius: 1.0 },
            Shape::Rectangle => Ball { center: Vec3A::ZERO, radius: 2_f32.sqrt() },
            Shape::Cube => Ball { center: Vec3A::ZERO, radius: 3_f32.sqrt() },
            Shape::Cylinder => Ball { center: Vec3A::Z * 0.5, radius: 1.25_f32.sqrt() },
            Shape::Mesh(mesh) => *meshes.entry(Arc::as_ptr(mesh)).or_insert_with(|| {
                enclosing(mesh.positions.iter().map(|&position| Ball { center: position.into(), radius: 0.0 }))
            }),
        };
        let (matrix, axes) =
            (object.to_world.matrix3, if matches!(object.shape, Shape::Disk | Shape::Rectangle) { 2 } else { 3 });
        let stretch = (0..axes).map(|axis| matrix.col(axis).length()).fold(0.0, f32::max);
        Ball { center: object.to_world.transform_point3a(own.center), radius: own.radius * stretch }
    };
    let sharp = scene.description().objects.iter().filter(|object| scene.objects.optics[object.material].sharp);
    let balls: Vec<Ball> = sharp.map(ball).filter(|ball| ball.radius > 0.0 && ball.bounds().is_finite()).collect();
    grouped(&balls).into_iter().map(|(ball, _)| ball).collect()
}

/// At most [`WIDTH`] balls that hold all of these, and how many each holds.
fn grouped(balls: &[Ball]) -> Vec<(Ball, usize)> {
    if balls.len() <= WIDTH {
        return balls.iter().map(|&ball| (ball, 1)).collect();
    }
    let mut items: Vec<Item> = (0..).zip(balls).map(|(index, ball)| Item::new(ball.bounds(), index, 0)).collect();
    let groups = build_tree(&mut items, balls.len() / WIDTH).children.into_iter().map(|group| group.items);
    groups
        .map(|group| (enclosing(items[group.clone()].iter().map(|item| balls[item.object as usize])), group.len()))
        .collect()
}

fn enclosing(balls: impl Iterator<Item = Ball> + Clone) -> Ball {
    let center = balls.clone().map(Ball::bounds).fold(Bounds::EMPTY, Bounds::union).center();
    Ball { center, radius: balls.map(|ball| ball.center.distance(center) + ball.radius).fold(0.0, f32::max) }
}

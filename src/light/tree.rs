//! An 8-wide light tree: it picks a light by the irradiance that it may bring (after Conty Estevez and Kulla 2018).

use fearless_simd::{f32x8, prelude::*};
use glam::Vec3A;

use super::highlights::{Highlights, favour};
use super::sample::Receivers;
use crate::geometry::{Bounds, Item, Tree, WIDTH, build_tree};
use crate::simd::{Floats, Mask, Uints, Vectors, pick_lane};

const LIGHT: u32 = 1 << 31;
/// A number that has been stretched from an interval narrower than this has too few bits left to choose fairly.
pub(super) const SPENT: f32 = 1.0 / 4096.0;

/// One light, or all those under a node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cluster {
    pub bounds: Bounds,
    /// Radiance times area.
    pub power: f32,
    /// The mean normal by power: of length 1 for a panel, and 0 for a ball.
    pub facing: Vec3A,
    /// How far behind the middle its surfaces reach.
    pub thickness: f32,
}

impl Cluster {
    fn of(parts: &[Self]) -> Self {
        let bounds = parts.iter().map(|part| part.bounds).fold(Bounds::EMPTY, Bounds::union);
        let power: f32 = parts.iter().map(|part| part.power).sum();
        let facing: Vec3A = parts.iter().map(|part| part.facing * (part.power / power)).sum();
        let behind = |part: &Self| facing.dot(bounds.center() - part.bounds.center()) + part.thickness;
        Self { bounds, power, facing, thickness: parts.iter().map(behind).fold(0.0, f32::max) }
    }
}

/// A child's place: its parent and its lane there.
#[derive(Clone, Copy)]
struct Slot {
    node: u32,
    lane: u8,
}

#[derive(Default)]
#[repr(align(32))]
struct Node {
    /// The children's figures, in the order that [`importance`] takes them.
    figures: [[f32; WIDTH]; 10],
    children: [u32; WIDTH],
    parent: Option<Slot>,
}

pub(super) struct LightTree {
    nodes: Vec<Node>,
    /// Where each light sits, if it is in the tree.
    slots: Vec<Option<Slot>>,
    /// The light, if there is just one.
    pub only: Option<u32>,
    /// The children of the root.
    branches: usize,
}

impl LightTree {
    /// A tree over the lights from `first` on that have power, unless there are none.
    pub fn new(clusters: &[Cluster], first: usize) -> Option<Self> {
        let bright = (0..).zip(clusters).skip(first).filter(|(_, light)| light.power > 0.0 && light.power.is_finite());
        let mut items: Vec<Item> = bright.map(|(light, cluster)| Item::new(cluster.bounds, light, 0)).collect();
        let only = match items[..] {
            [] => return None,
            [item] => Some(item.object),
            _ => None,
        };
        let tree = build_tree(&mut items, WIDTH);
        let branches = if tree.children.is_empty() { items.len() } else { tree.children.len() };
        let mut built = Self { nodes: Vec::new(), slots: vec![None; clusters.len()], only, branches };
        built.add(&tree, None, &items, clusters);
        Some(built)
    }

    fn add(&mut self, tree: &Tree, parent: Option<Slot>, items: &[Item], clusters: &[Cluster]) -> Cluster {
        let index = self.nodes.len();
        self.nodes.push(Node { parent, ..Node::default() });
        let lanes = if tree.children.is_empty() { tree.items.len() } else { tree.children.len() };
        let mut parts = Vec::new();
        for lane in 0..lanes {
            let slot = Some(Slot { node: index as u32, lane: lane as u8 });
            let (child, cluster) = match tree.children.get(lane) {
                Some(branch) if branch.items.len() > 1 => {
                    (self.nodes.len() as u32, self.add(branch, slot, items, clusters))
                }
                branch => {
                    let light = items[branch.map_or(tree.items.start + lane, |branch| branch.items.start)].object;
                    self.slots[light as usize] = slot;
                    (light | LIGHT, clusters[light as usize])
                }
            };
            self.nodes[index].set(lane, child, &cluster);
            parts.push(cluster);
        }
        Cluster::of(&parts)
    }

    /// Weighs the root's children for all receivers at once. Below the root their ways part, and each goes alone.
    #[inline(always)]
    pub fn root<S: Simd>(&self, from: &Receivers<S>) -> Root<S> {
        let (zero, Receivers { position: p, normal: n, highlights }) = (Floats::splat(from.normal.simd(), 0.0), from);
        let Highlights { wo, alpha2, strength } = highlights;
        let highlight = strength.above(0.0).any().then_some([wo.x.0, wo.y.0, wo.z.0, alpha2.0, strength.0]);
        let mut root = Root { weights: [zero; WIDTH], irradiance: zero };
        for (branch, weight) in root.weights.iter_mut().enumerate().take(self.branches) {
            let mut figures = [zero.0; 10];
            for (figure, children) in figures.iter_mut().zip(&self.nodes[0].figures) {
                *figure = Floats::splat(zero.simd(), children[branch]).0;
            }
            *weight = Floats(importance(figures, [p.x.0, p.y.0, p.z.0], [n.x.0, n.y.0, n.z.0], highlight));
            root.irradiance = root.irradiance + *weight;
        }
        root
    }

    /// A light and its probability, which is 0 where none shines. It stretches `u` back over [0, 1).
    #[inline(always)]
    pub fn pick<S: Simd>(
        &self,
        root: &Root<S>,
        from: &Receivers<S>,
        [u, v]: &mut [Floats<S>; 2],
        active: Mask<S>,
    ) -> (Uints<S>, Floats<S>) {
        let (simd, (branch, mut probability)) =
            (active.simd(), u.pick(&root.weights[..self.branches], root.irradiance));
        let mut child = probability.above(0.0).select(branch.among(&self.nodes[0].children), LIGHT);
        let mut fresh_at = Floats::splat(simd, 1.0);
        loop {
            let spent = probability.below(fresh_at * SPENT);
            if spent.any() {
                *u = spent.select((u.to_bits().hashed() ^ v.to_bits() ^ child).hashed().to_unit(), *u);
                fresh_at = spent.select(probability, fresh_at);
            }
            let inner = active & !child.has(LIGHT);
            if !inner.any() {
                return (child & !LIGHT, probability);
            }
            for lane in inner.lanes() {
                let node = &self.nodes[child[lane] as usize];
                let picked = pick_lane(node.importance(from, lane), &mut u[lane]);
                child[lane] = picked.map_or(LIGHT, |(branch, _)| node.children[branch]);
                probability[lane] *= picked.map_or(0.0, |(_, share)| share);
            }
        }
    }

    /// The probability with which [`LightTree::pick`] gives `light`.
    #[inline(always)]
    pub fn probability<S: Simd>(
        &self,
        root: &Root<S>,
        from: &Receivers<S>,
        light: Uints<S>,
        active: Mask<S>,
    ) -> Floats<S> {
        let mut weights = Floats::splat(active.simd(), 0.0);
        for lane in active.lanes() {
            let (mut slot, mut share) = (self.slots[light[lane] as usize], 1.0);
            while let Some(Slot { node, lane: branch }) = slot {
                let (branch, node) = (usize::from(branch) % WIDTH, &self.nodes[node as usize]);
                slot = node.parent;
                if slot.is_none() {
                    weights[lane] = share * root.weights[branch][lane];
                } else {
                    let importance = node.importance(from, lane);
                    share *= importance[branch] / importance.reduce_sum().max(f32::MIN_POSITIVE);
                }
            }
        }
        weights / root.irradiance.max(f32::MIN_POSITIVE)
    }
}

/// See [`LightTree::root`].
pub(super) struct Root<S: Simd> {
    weights: [Floats<S>; WIDTH],
    /// Roughly the irradiance from all lights, were nothing in the way.
    pub irradiance: Floats<S>,
}

impl Node {
    fn set(&mut self, lane: usize, child: u32, &Cluster { bounds, power, facing, thickness }: &Cluster) {
        let (center, radius) = (bounds.center(), bounds.size().length() * 0.5);
        // The mean square of the normals' scatter along one axis.
        let scatter = (1.0 - facing.length_squared()).max(0.0) / 3.0;
        let figures = [center.x, center.y, center.z, radius, power, facing.x, facing.y, facing.z, scatter, thickness];
        self.figures.iter_mut().zip(figures).for_each(|(children, figure)| children[lane] = figure);
        self.children[lane] = child;
    }

    /// All children, for one receiver.
    #[inline(always)]
    fn importance<S: Simd>(&self, from: &Receivers<S>, lane: usize) -> f32x8<S> {
        let simd = from.normal.simd();
        let mut figures = [f32x8::splat(simd, 0.0); 10];
        for (figure, children) in figures.iter_mut().zip(&self.figures) {
            *figure = f32x8::load_array_ref(simd, children);
        }
        let (Highlights { alpha2, strength, .. }, [x, y, z]) = (&from.highlights, spread(&from.highlights.wo, lane));
        let highlight = [x, y, z, f32x8::splat(simd, alpha2[lane]), f32x8::splat(simd, strength[lane])];
        let highlight = (strength[lane] > 0.0).then_some(highlight);
        importance(figures, spread(&from.position, lane), spread(&from.normal, lane), highlight)
    }
}

#[inline(always)]
fn spread<S: Simd>(Vectors { x, y, z }: &Vectors<S>, lane: usize) -> [f32x8<S>; 3] {
    [f32x8::splat(x.simd(), x[lane]), f32x8::splat(x.simd(), y[lane]), f32x8::splat(x.simd(), z[lane])]
}

/// A cluster's power times both cosines over the squared distance, and more in a highlight. It is 0 only where no light can arrive.
#[inline(always)]
fn importance<S: Simd, F: SimdFloat<S, Element = f32>>(
    figures: [F; 10],
    position: [F; 3],
    [nx, ny, nz]: [F; 3],
    highlight: Option<[F; 5]>,
) -> F {
    let [x, y, z, radius, power, fx, fy, fz, scatter, thickness] = figures;
    let (x, y, z) = (x - position[0], y - position[1], z - position[2]);
    let squared = x.mul_add(x, y.mul_add(y, z.mul_add(z, radius.mul_add(radius * 0.25, 1e-18))));
    // Both cosines are left multiplied by the distance, which spares its root.
    let height = x.mul_add(nx, y.mul_add(ny, z * nz));
    let mut received = height.max((height + radius) * 0.35).max(0.0);
    let both_sides = nx.mul_add(nx, ny.mul_add(ny, nz * nz)).simd_eq(0.0);
    if both_sides.any_true() {
        received = both_sides.select(squared.sqrt(), received);
    }
    let ahead = thickness - x.mul_add(fx, y.mul_add(fy, z * fz));
    // The mean of max(0, cos) is half of the mean cosine plus the mean |cos|, which is near its root mean square.
    let emitted = ahead + ahead.mul_add(ahead, scatter * squared).sqrt();
    let inverse = squared.recip();
    if let Some(highlight) = highlight {
        let nearness = inverse.sqrt();
        let wi = [x * nearness, y * nearness, z * nearness];
        received *= favour(highlight, [nx, ny, nz], wi, radius * radius * inverse);
    }
    (power * 0.5 * received * inverse * (emitted * inverse)).max(0.0)
}

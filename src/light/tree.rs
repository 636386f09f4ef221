//! An 8-wide light tree: it picks a light by the irradiance that it may bring (after Conty Estevez and Kulla 2018).

use fearless_simd::{f32x8, prelude::*};
use glam::Vec3A;

use super::Receiver;
use crate::geometry::{Bounds, Item, Tree, WIDTH, build_tree};
use crate::mc::{Uniforms, hash, pick_lane};

const LIGHT: u32 = 1 << 31;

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
    center: [[f32; WIDTH]; 3],
    radius: [f32; WIDTH],
    power: [f32; WIDTH],
    facing: [[f32; WIDTH]; 3],
    /// The mean square of the normals' scatter along one axis.
    scatter: [f32; WIDTH],
    thickness: [f32; WIDTH],
    children: [u32; WIDTH],
    parent: Option<Slot>,
}

pub(super) struct LightTree {
    nodes: Vec<Node>,
    /// Where each light sits, if it is in the tree.
    slots: Vec<Option<Slot>>,
    /// The light, if there is just one.
    only: Option<u32>,
}

impl LightTree {
    /// A tree over the clusters that are given and have power, unless there are none.
    pub fn new(clusters: &[Option<Cluster>]) -> Option<Self> {
        let bright = |(light, cluster): (u32, &Option<Cluster>)| {
            cluster
                .filter(|cluster| cluster.power > 0.0 && cluster.power.is_finite())
                .map(|cluster| Item::new(cluster.bounds, light, 0))
        };
        let mut items: Vec<Item> = (0..).zip(clusters).filter_map(bright).collect();
        let only = match items[..] {
            [] => return None,
            [item] => Some(item.object),
            _ => None,
        };
        let tree = build_tree(&mut items, WIDTH);
        let mut built = Self { nodes: Vec::new(), slots: vec![None; clusters.len()], only };
        built.add(&tree, None, &items, clusters);
        Some(built)
    }

    fn add(&mut self, tree: &Tree, parent: Option<Slot>, items: &[Item], clusters: &[Option<Cluster>]) -> Cluster {
        let index = self.nodes.len();
        self.nodes.push(Node { parent, ..Node::default() });
        let lanes = if tree.children.is_empty() { tree.items.len() } else { tree.children.len() };
        let mut parts = Vec::new();
        for lane in 0..lanes {
            let slot = Some(Slot { node: index as u32, lane: lane as u8 });
            let (child, cluster) = match tree.children.get(lane) {
                Some(branch) if branch.items.len() > 1 => {
                    (self.nodes.len() as u32, Some(self.add(branch, slot, items, clusters)))
                }
                branch => {
                    let light = items[branch.map_or(tree.items.start + lane, |branch| branch.items.start)].object;
                    self.slots[light as usize] = slot;
                    (light | LIGHT, clusters[light as usize])
                }
            };
            parts.extend(cluster.inspect(|cluster| self.nodes[index].set(lane, child, cluster)));
        }
        Cluster::of(&parts)
    }

    /// Roughly the irradiance from all its lights, were nothing in the way.
    #[inline(always)]
    pub fn irradiance<S: Simd>(&self, simd: S, receiver: &Receiver) -> f32 {
        self.nodes[0].importance(simd, receiver).reduce_sum()
    }

    /// A light and its probability.
    #[inline(always)]
    pub fn pick<S: Simd>(&self, simd: S, receiver: &Receiver, uniforms: &Uniforms) -> Option<(u32, f32)> {
        if let Some(light) = self.only {
            return Some((light, 1.0));
        }
        let (mut child, mut probability, mut u, mut stretched) = (0, 1.0, uniforms.choice, 1.0);
        while child & LIGHT == 0 {
            if stretched < 1.0 / 4096.0 {
                // Too few bits are left to choose fairly.
                let bits = hash(u64::from(uniforms.square[0].to_bits()) << 32 | u64::from(u.to_bits()), child.into());
                (u, stretched) = ((bits >> 40) as f32 / (1 << 24) as f32, 1.0);
            }
            let node = &self.nodes[child as usize];
            let (lane, share) = pick_lane(node.importance(simd, receiver), &mut u)?;
            (child, probability, stretched) = (node.children[lane], probability * share, stretched * share);
        }
        Some((child & !LIGHT, probability))
    }

    /// The probability with which [`LightTree::pick`] gives `light`.
    #[inline(always)]
    pub fn probability<S: Simd>(&self, simd: S, receiver: &Receiver, light: u32) -> f32 {
        let mut slot = self.slots[light as usize];
        if slot.is_none() || self.only.is_some() {
            return f32::from(slot.is_some());
        }
        let mut probability = 1.0;
        while let Some(Slot { node, lane }) = slot {
            let node = &self.nodes[node as usize];
            let importance = node.importance(simd, receiver);
            probability *= importance[usize::from(lane) % WIDTH] / importance.reduce_sum().max(f32::MIN_POSITIVE);
            slot = node.parent;
        }
        probability
    }
}

impl Node {
    fn set(&mut self, lane: usize, child: u32, cluster: &Cluster) {
        for axis in 0..3 {
            self.center[axis][lane] = cluster.bounds.center()[axis];
            self.facing[axis][lane] = cluster.facing[axis];
        }
        self.radius[lane] = cluster.bounds.size().length() * 0.5;
        self.power[lane] = cluster.power;
        self.scatter[lane] = (1.0 - cluster.facing.length_squared()).max(0.0) / 3.0;
        self.thickness[lane] = cluster.thickness;
        self.children[lane] = child;
    }

    /// Each child's power times both cosines over the squared distance. It is 0 only where no light can arrive.
    #[inline(always)]
    fn importance<S: Simd>(&self, simd: S, receiver: &Receiver) -> f32x8<S> {
        let (p, n) = (receiver.position, receiver.normal);
        let x = f32x8::load_array_ref(simd, &self.center[0]) - p.x;
        let y = f32x8::load_array_ref(simd, &self.center[1]) - p.y;
        let z = f32x8::load_array_ref(simd, &self.center[2]) - p.z;
        let radius = f32x8::load_array_ref(simd, &self.radius);
        let squared = x.mul_add(x, y.mul_add(y, z.mul_add(z, radius.mul_add(radius * 0.25, 1e-18))));
        // Both cosines are left multiplied by the distance, which spares its root.
        let received = if n == Vec3A::ZERO {
            squared.sqrt()
        } else {
            let height = x.mul_add(n.x, y.mul_add(n.y, z * n.z));
            height.max((height + radius) * 0.35).max(0.0)
        };
        let [fx, fy, fz] = &self.facing;
        let (fx, fy, fz) =
            (f32x8::load_array_ref(simd, fx), f32x8::load_array_ref(simd, fy), f32x8::load_array_ref(simd, fz));
        let ahead = f32x8::load_array_ref(simd, &self.thickness) - x.mul_add(fx, y.mul_add(fy, z * fz));
        // The mean of max(0, cos) is half of the mean cosine plus the mean |cos|, which is near its root mean square.
        let emitted = ahead + ahead.mul_add(ahead, f32x8::load_array_ref(simd, &self.scatter) * squared).sqrt();
        let inverse = squared.recip();
        (f32x8::load_array_ref(simd, &self.power) * 0.5 * received * inverse * (emitted * inverse)).max(0.0)
    }
}

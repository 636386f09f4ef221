//! Textures made of other textures, and of the attributes of a mesh.

use std::fmt;
use std::sync::Arc;

use glam::Vec2;

use super::bitmap::{Channel, Uvs};
use super::color::Rgb;
use super::texture::Texture;
use crate::simd::{Floats, Mask, Simd, Vectors};

/// What [`Texture::attribute`], [`Texture::on_uv_set`], [`Texture::mix`] and [`Texture::mapped`] make.
#[derive(Debug)]
pub struct Composite(Node);

#[derive(Debug)]
enum Node {
    Attribute { slot: usize, channel: Channel },
    UvSet { slot: usize, texture: Texture },
    Mix { first: Texture, second: Texture, weight: Texture },
    Mapped { texture: Texture, curve: Curve },
}

struct Curve(Box<dyn Fn(f32) -> f32 + Send + Sync + std::panic::RefUnwindSafe>);

impl fmt::Debug for Curve {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Curve")
    }
}

impl From<Node> for Texture {
    fn from(node: Node) -> Self {
        Self::Composite(Arc::new(Composite(node)))
    }
}

impl Texture {
    /// One of a mesh's [attributes](crate::geometry::Mesh::attributes). It is 1 on shapes that lack it.
    pub fn attribute(slot: usize, channel: Channel) -> Self {
        Node::Attribute { slot, channel }.into()
    }

    /// This texture, at the coordinates that one of a mesh's attributes holds.
    #[must_use]
    pub fn on_uv_set(self, slot: usize) -> Self {
        if self.constant().is_some() { self } else { Node::UvSet { slot, texture: self }.into() }
    }

    /// `first` where `weight` is 0 and `second` where it is 1, channel by channel.
    pub fn mix(first: Self, second: Self, weight: Self) -> Self {
        match (first.constant(), second.constant(), weight.constant()) {
            (Some(first), Some(second), Some(weight)) => (first + (second - first) * weight).into(),
            (_, Some(factor), None) if first.is(0.0) => weight.scaled(factor),
            (_, None, Some(factor)) if first.is(0.0) => second.scaled(factor),
            _ => Node::Mix { first, second, weight }.into(),
        }
    }

    /// The product of two textures.
    #[must_use]
    pub fn times(self, other: Self) -> Self {
        Self::mix(0.0.into(), self, other)
    }

    /// A rising `curve` of each of its channels.
    #[must_use]
    pub fn mapped(self, curve: impl Fn(f32) -> f32 + Send + Sync + std::panic::RefUnwindSafe + 'static) -> Self {
        match self.constant() {
            Some(color) => Rgb::from(color.to_array().map(curve)).into(),
            None => Node::Mapped { texture: self, curve: Curve(Box::new(curve)) }.into(),
        }
    }

    /// How many textures one lookup reads, itself included.
    pub(crate) fn parts(&self) -> usize {
        1 + match self {
            Self::Constant(_) | Self::Bitmap(_) => 0,
            Self::Checker(checker) => checker.even.parts() + checker.odd.parts(),
            Self::Composite(composite) => match &composite.0 {
                Node::Attribute { .. } => 0,
                Node::UvSet { texture, .. } | Node::Mapped { texture, .. } => texture.parts(),
                Node::Mix { first, second, weight } => first.parts() + second.parts() + weight.parts(),
            },
        }
    }
}

impl Composite {
    /// `texture` holds this one.
    pub(super) fn scaled(texture: &Texture, factor: Rgb) -> Texture {
        match factor {
            _ if factor == Rgb::ZERO => factor.into(),
            _ if factor == Rgb::ONE => texture.clone(),
            _ => Node::Mix { first: 0.0.into(), second: texture.clone(), weight: factor.into() }.into(),
        }
    }

    #[inline(always)]
    pub(super) fn colors<S: Simd>(&self, uv: &Uvs<S>, active: Mask<S>) -> Vectors<S> {
        let mut colors = Vectors::zero(active.simd());
        match &self.0 {
            Node::Attribute { slot, channel } => {
                for lane in active.lanes() {
                    let value = uv.attribute(*slot, lane);
                    let single = [Channel::Red, Channel::Green, Channel::Blue, Channel::Alpha]
                        .iter()
                        .position(|one| one == channel);
                    colors.set(lane, single.map_or(Rgb::from_vec4(value), |index| Rgb::splat(value[index])));
                }
            }
            Node::UvSet { slot, texture } => colors = texture.colors(&uv_set(uv, *slot, active), active),
            Node::Mix { first, second, weight } => {
                let first = first.colors(uv, active);
                colors = first + (second.colors(uv, active) - first).times(weight.colors(uv, active));
            }
            Node::Mapped { texture, curve } => {
                let plain = texture.colors(uv, active);
                active.lanes().for_each(|lane| colors.set(lane, plain.get(lane).to_array().map(&curve.0).into()));
            }
        }
        colors
    }

    /// Attributes count as level.
    #[inline(always)]
    pub(super) fn gradients<S: Simd>(&self, uv: &Uvs<S>, active: Mask<S>) -> [Floats<S>; 2] {
        const STEP: f32 = 1e-3;
        match &self.0 {
            Node::Attribute { .. } | Node::UvSet { .. } => [Floats::splat(active.simd(), 0.0); 2],
            Node::Mix { first, second, weight } => {
                let (share, span) = (weight.values(uv, active), second.values(uv, active) - first.values(uv, active));
                let (a, b, c) =
                    (first.gradients(uv, active), second.gradients(uv, active), weight.gradients(uv, active));
                [a[0].lerp(b[0], share) + span * c[0], a[1].lerp(b[1], share) + span * c[1]]
            }
            Node::Mapped { texture, curve: Curve(curve) } => {
                let (value, [along_u, along_v]) = (texture.values(uv, active), texture.gradients(uv, active));
                let slope = Floats::from_lanes(active, |lane| (curve(value[lane] + STEP) - curve(value[lane])) / STEP);
                [along_u * slope, along_v * slope]
            }
        }
    }

    /// As if its parts were independent, and attributes 1.
    pub(super) fn mean(&self) -> Rgb {
        match &self.0 {
            Node::Attribute { .. } => Rgb::ONE,
            Node::UvSet { texture, .. } => texture.mean(),
            Node::Mix { first, second, weight } => first.mean() + (second.mean() - first.mean()) * weight.mean(),
            Node::Mapped { texture, curve } => {
                let points = (0..256).map(|index| (Vec2::new(0.754_877_7, 0.569_840_3) * index as f32).fract());
                points.map(|uv| Rgb::from(texture.color(uv).to_array().map(&curve.0))).sum::<Rgb>() / 256.0
            }
        }
    }

    /// A bound, for weights that are not negative and attributes up to 1.
    pub(super) fn max(&self) -> Rgb {
        match &self.0 {
            Node::Attribute { .. } => Rgb::ONE,
            Node::UvSet { texture, .. } => texture.max(),
            Node::Mix { first, second, weight } => {
                let first = first.max();
                first.max(first + (second.max() - first) * weight.max())
            }
            Node::Mapped { texture, curve } => texture.max().to_array().map(&curve.0).into(),
        }
    }
}

#[inline(always)]
fn uv_set<S: Simd>(uv: &Uvs<S>, slot: usize, active: Mask<S>) -> Uvs<S> {
    let u = Floats::from_lanes(active, |lane| uv.attribute(slot, lane).x);
    Uvs { u, v: Floats::from_lanes(active, |lane| uv.attribute(slot, lane).y), attributes: None }
}

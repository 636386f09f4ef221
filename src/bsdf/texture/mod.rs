//! Colours and numbers that vary over a surface: plain ones, and those made of others or of a mesh's attributes.

use std::fmt;
use std::sync::Arc;

use glam::{Affine2, Vec2};

use super::bitmap::{Bitmap, Channel};
use super::color::{LUMINANCE, Rgb};

use crate::geometry::{Attributes, Uvs};
use crate::simd::{Floats, Level, Mask, Simd, Vectors, dispatch, outlined};

/// A colour, or a number, as a function of texture coordinates.
#[derive(Clone, Debug)]
pub enum Texture {
    /// The same everywhere.
    Constant(Rgb),
    /// A chequerboard.
    Checker(Arc<Checker>),
    /// An image.
    Bitmap(Arc<Bitmap>),
    /// One that is made of others, or of a mesh's attributes.
    Composite(Arc<Composite>),
}

/// Two by two squares in every unit of the transformed coordinates.
#[derive(Clone, Debug)]
pub struct Checker {
    /// The square at the origin, and the one diagonal to it: Mitsuba's `color0`.
    pub even: Texture,
    /// The other two: Mitsuba's `color1`.
    pub odd: Texture,
    /// Applied to the texture coordinates first.
    pub to_uv: Affine2,
}

impl Checker {
    /// The lanes on even squares.
    #[inline(always)]
    fn on_even<S: Simd>(&self, uv: &Uvs<S>) -> Mask<S> {
        let [x, y] = uv.transformed(&self.to_uv);
        !((x - x.floor()).above(0.5) ^ (y - y.floor()).above(0.5))
    }
}

impl Texture {
    /// Whether its three channels are surely equal all over.
    pub(crate) fn is_grey(&self) -> bool {
        match self {
            Self::Constant(color) => *color == Rgb::splat(color.x),
            Self::Checker(checker) => checker.even.is_grey() && checker.odd.is_grey(),
            Self::Composite(_) => false,
            Self::Bitmap(bitmap) => {
                bitmap.scale == Rgb::splat(bitmap.scale.x)
                    && (bitmap.channel != Channel::Rgb || bitmap.texels.is_grey())
            }
        }
    }

    /// The colour at `uv`.
    pub fn color(&self, uv: Vec2) -> Rgb {
        self.color_with(uv, None)
    }

    pub(crate) fn color_with(&self, uv: Vec2, attributes: Option<Attributes>) -> Rgb {
        dispatch!(Level::new(), simd => self.colors(&Uvs::splat(simd, uv).with(attributes), Mask::first(simd, 1)).get(0))
    }

    /// The number at `uv`. As in Mitsuba, that is the mean of a constant colour and the luminance of an image.
    pub fn value(&self, uv: Vec2) -> f32 {
        dispatch!(Level::new(), simd => self.values(&Uvs::splat(simd, uv), Mask::first(simd, 1))[0])
    }

    #[inline(always)]
    pub(crate) fn colors<S: Simd>(&self, uv: &Uvs<S>, active: Mask<S>) -> Vectors<S> {
        match self {
            Self::Constant(color) => Vectors::splat(active.simd(), *color),
            _ => self.varying_colors(uv, &active),
        }
    }

    #[inline(never)]
    fn varying_colors<S: Simd>(&self, uv: &Uvs<S>, &active: &Mask<S>) -> Vectors<S> {
        outlined!(
            active.simd(),
            match self {
                Self::Constant(color) => Vectors::splat(active.simd(), *color),
                Self::Checker(checker) => {
                    let even = checker.on_even(uv);
                    even.select(checker.even.colors(uv, active & even), checker.odd.colors(uv, active & !even))
                }
                Self::Bitmap(bitmap) => bitmap.colors(uv, active),
                Self::Composite(composite) => composite.colors(uv, active),
            }
        )
    }

    #[inline(always)]
    pub(crate) fn values<S: Simd>(&self, uv: &Uvs<S>, active: Mask<S>) -> Floats<S> {
        // Both forms give a grey's value exactly, so that 0 and 1 switch lobes off.
        if let Self::Constant(c) = self {
            return Floats::splat(active.simd(), c.y + ((c.x - c.y) + (c.z - c.y)) * (1.0 / 3.0));
        }
        let color = self.varying_colors(uv, &active);
        color.y + (color - color.y).dot(LUMINANCE)
    }

    /// The slopes of [`Texture::values`] along u and v.
    #[inline(never)]
    pub(super) fn gradients<S: Simd>(&self, uv: &Uvs<S>, active: Mask<S>) -> [Floats<S>; 2] {
        outlined!(
            active.simd(),
            match self {
                Self::Constant(_) => [Floats::splat(active.simd(), 0.0); 2],
                Self::Checker(checker) => {
                    let even = checker.on_even(uv);
                    let ([a, b], [c, d]) =
                        (checker.even.gradients(uv, active & even), checker.odd.gradients(uv, active & !even));
                    [even.select(a, c), even.select(b, d)]
                }
                Self::Bitmap(bitmap) => bitmap.gradients(uv, active),
                Self::Composite(composite) => composite.gradients(uv, active),
            }
        )
    }

    /// Values from 0.05 to 0.4 that change all over the surface, for `check`.
    pub(crate) fn mottled() -> Self {
        let texels = super::bitmap::Texels::from_floats(2, 2, [0.05, 0.3, 0.4, 0.1].map(|value| [value; 3]).to_vec());
        texels.map_or(0.2.into(), |texels| Bitmap::new(Arc::new(texels)).into())
    }

    /// Whether it is this number everywhere.
    pub(crate) fn is(&self, value: f32) -> bool {
        self.constant() == Some(Rgb::splat(value))
    }

    /// The colour, if it is the same everywhere.
    #[inline]
    pub fn constant(&self) -> Option<Rgb> {
        if let Self::Constant(color) = self { Some(*color) } else { None }
    }

    /// The mean colour. It reads every texel of an image.
    pub fn mean(&self) -> Rgb {
        match self {
            Self::Constant(color) => *color,
            Self::Checker(checker) => 0.5 * (checker.even.mean() + checker.odd.mean()),
            Self::Bitmap(bitmap) => bitmap.mean_and_max()[0],
            Self::Composite(composite) => composite.mean(),
        }
    }

    /// The largest value of each channel. It reads every texel of an image.
    pub fn max(&self) -> Rgb {
        match self {
            Self::Constant(color) => *color,
            Self::Checker(checker) => checker.even.max().max(checker.odd.max()),
            Self::Bitmap(bitmap) => bitmap.mean_and_max()[1],
            Self::Composite(composite) => composite.max(),
        }
    }

    /// This texture times `factor`. Texels are shared, not copied.
    #[must_use]
    pub fn scaled(&self, factor: Rgb) -> Self {
        match self {
            Self::Constant(color) => Self::Constant(*color * factor),
            Self::Checker(checker) => {
                let Checker { even, odd, to_uv } = &**checker;
                Checker { even: even.scaled(factor), odd: odd.scaled(factor), to_uv: *to_uv }.into()
            }
            Self::Bitmap(bitmap) => Bitmap { scale: bitmap.scale * factor, ..Bitmap::clone(bitmap) }.into(),
            Self::Composite(_) => Composite::scaled(self, factor),
        }
    }
}

impl From<f32> for Texture {
    fn from(value: f32) -> Self {
        Self::Constant(Rgb::splat(value))
    }
}

impl From<Rgb> for Texture {
    fn from(color: Rgb) -> Self {
        Self::Constant(color)
    }
}

impl From<Checker> for Texture {
    fn from(checker: Checker) -> Self {
        Self::Checker(Arc::new(checker))
    }
}

impl From<Bitmap> for Texture {
    fn from(bitmap: Bitmap) -> Self {
        Self::Bitmap(Arc::new(bitmap))
    }
}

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
    fn scaled(texture: &Texture, factor: Rgb) -> Texture {
        match factor {
            _ if factor == Rgb::ZERO => factor.into(),
            _ if factor == Rgb::ONE => texture.clone(),
            _ => Node::Mix { first: 0.0.into(), second: texture.clone(), weight: factor.into() }.into(),
        }
    }

    #[inline(always)]
    fn colors<S: Simd>(&self, uv: &Uvs<S>, active: Mask<S>) -> Vectors<S> {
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
    fn gradients<S: Simd>(&self, uv: &Uvs<S>, active: Mask<S>) -> [Floats<S>; 2] {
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
    fn mean(&self) -> Rgb {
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
    fn max(&self) -> Rgb {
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

#[cfg(test)]
mod tests;

//! What surfaces are made of: plain data, which [`Material::bsdf`] turns into lobes at a point.

use std::sync::Arc;

use glam::Vec2;

use super::{
    Brdf, Conductor, Dielectric, MetallicRoughness, NormalConvention, Phong, Plastic, Principled, Rgb, Roughness,
    Texture,
};

/// A material, with the meaning that it has in Mitsuba: an opaque one is black from behind unless it is two-sided.
///
/// ```
/// use reweight::bsdf::{Conductor, Material, Metal, Roughness};
/// let gold = Conductor { metal: Metal::named("Au"), roughness: Roughness::ggx(0.2), ..Conductor::default() };
/// assert_eq!(Material::Conductor(gold).two_sided().roughness(), Some(0.2));
/// ```
#[derive(Clone, Debug)]
pub enum Material {
    /// Lambert's matte surface.
    Diffuse {
        /// The albedo.
        reflectance: Texture,
    },
    /// Oren and Nayar's matte surface of V-shaped grooves: `roughdiffuse` in Mitsuba 0.6.
    RoughDiffuse {
        /// The albedo of a groove's side.
        reflectance: Texture,
        /// The root mean square slope, as for a Beckmann distribution.
        alpha: Texture,
        /// Whether to use the paper's qualitative model, which leaves out light that bounces inside a groove.
        fast: bool,
    },
    /// A metal or a mirror, smooth or rough.
    Conductor(Conductor),
    /// The boundary of a transparent body, smooth or rough.
    Dielectric(Dielectric),
    /// A smooth pane too thin to bend light.
    ThinDielectric {
        /// The pane's index of refraction over that around it.
        eta: f32,
        /// A factor on reflected light.
        reflectance: Texture,
        /// A factor on transmitted light.
        transmittance: Texture,
    },
    /// A matte base under a clear coat, smooth or rough.
    Plastic(Plastic),
    /// A matte term and a cosine-power lobe.
    Phong(Phong),
    /// Burley's principled material.
    Principled(Arc<Principled>),
    /// glTF's material.
    MetallicRoughness(Arc<MetallicRoughness>),
    /// Shows a front side to both sides.
    TwoSided {
        /// Seen from the front.
        front: Arc<Material>,
        /// Seen from behind, if that differs.
        back: Option<Arc<Material>>,
    },
    /// A material with holes.
    Mask {
        /// The chance that a ray meets the material.
        opacity: Texture,
        /// If given, opacity from this value up counts as 1, and below it as 0.
        cutoff: Option<f32>,
        /// What is left between the holes.
        material: Arc<Material>,
    },
    /// A mix of two materials.
    Blend {
        /// The share of `second`.
        weight: Texture,
        /// The material at weight 0.
        first: Arc<Material>,
        /// The material at weight 1.
        second: Arc<Material>,
    },
    /// Tilts the shading normal by the slope of a height field.
    Bump {
        /// The height in the scene's units. [`Texture::scaled`] applies Mitsuba's `scale`.
        height: Texture,
        /// The material on the tilted surface.
        material: Arc<Material>,
    },
    /// Reads the shading normal from a texture.
    NormalMap {
        /// Tangent-space normals, mapped from [-1, 1] to [0, 1], in a texture that is not sRGB-encoded.
        normals: Texture,
        /// What the tangent space is.
        convention: NormalConvention,
        /// The material on the tilted surface.
        material: Arc<Material>,
    },
    /// A user's own reflection model.
    Custom(Arc<dyn Brdf>),
}

impl Default for Material {
    /// Matte, of albedo 0.5.
    fn default() -> Self {
        Self::diffuse(0.5)
    }
}

impl Material {
    /// Lambert's matte surface.
    pub fn diffuse(reflectance: impl Into<Texture>) -> Self {
        Self::Diffuse { reflectance: reflectance.into() }
    }

    /// This material on both sides.
    #[must_use]
    pub fn two_sided(self) -> Self {
        Self::TwoSided { front: Arc::new(self), back: None }
    }

    /// The materials that this one wraps or mixes.
    pub(crate) fn children(&self) -> impl Iterator<Item = &Self> {
        let children = match self {
            Self::TwoSided { front, back } => [Some(front), back.as_ref()],
            Self::Blend { first, second, .. } => [Some(first), Some(second)],
            Self::Mask { material, .. } | Self::Bump { material, .. } | Self::NormalMap { material, .. } => {
                [Some(material), None]
            }
            _ => [None, None],
        };
        children.into_iter().flatten().map(|child| &**child)
    }

    /// Whether shading reads a surface's texture coordinates or tangents.
    pub fn needs_uv(&self) -> bool {
        let vary = |textures: &[&Texture]| textures.iter().any(|texture| texture.constant().is_none());
        let directed = |roughness: &Roughness| roughness.alpha_v.is_some() || vary(&[&roughness.alpha]);
        let own = match self {
            Self::Diffuse { reflectance } => vary(&[reflectance]),
            Self::RoughDiffuse { reflectance, alpha, .. } => vary(&[reflectance, alpha]),
            Self::Conductor(m) => directed(&m.roughness) || vary(&[&m.reflectance]),
            Self::Dielectric(m) => directed(&m.roughness) || vary(&[&m.reflectance, &m.transmittance]),
            Self::ThinDielectric { reflectance, transmittance, .. } => vary(&[reflectance, transmittance]),
            Self::Plastic(m) => vary(&[&m.diffuse, &m.specular, m.coat.alpha()]),
            Self::Phong(m) => vary(&[&m.diffuse, &m.specular, &m.exponent]),
            Self::Principled(m) => m.anisotropic.constant() != Some(Rgb::ZERO) || vary(&m.textures()),
            Self::MetallicRoughness(m) => vary(&[&m.base_color, &m.metallic, &m.roughness, &m.transmission]),
            Self::TwoSided { .. } => false,
            Self::Mask { opacity: texture, .. } | Self::Blend { weight: texture, .. } => vary(&[texture]),
            Self::Bump { .. } | Self::NormalMap { .. } | Self::Custom(_) => true,
        };
        own || self.children().any(Self::needs_uv)
    }

    /// Whether light may cross the surface, through holes or otherwise. Mitsuba refuses to make these two-sided.
    pub fn is_transparent(&self) -> bool {
        match self {
            Self::Dielectric(_) | Self::ThinDielectric { .. } | Self::Mask { .. } => true,
            Self::Principled(m) => m.spec_trans.constant() != Some(Rgb::ZERO),
            Self::MetallicRoughness(m) => m.transmission.constant() != Some(Rgb::ZERO),
            _ => self.children().any(Self::is_transparent),
        }
    }

    /// Whether it may have holes.
    pub fn is_masked(&self) -> bool {
        matches!(self, Self::Mask { .. }) || self.children().any(Self::is_masked)
    }

    /// The chance that a ray meets the material at `uv`. [`Material::bsdf`] describes the rays that do.
    pub fn opacity(&self, uv: Vec2) -> f32 {
        match self {
            Self::Mask { opacity, cutoff, material } => {
                let opacity = opacity.value(uv);
                cutoff.map_or(opacity.clamp(0.0, 1.0), |cutoff| f32::from(opacity >= cutoff)) * material.opacity(uv)
            }
            Self::Blend { weight, first, second } => {
                let first = first.opacity(uv);
                first + (second.opacity(uv) - first) * weight.value(uv).clamp(0.0, 1.0)
            }
            _ => self.children().next().map_or(1.0, |child| child.opacity(uv)),
        }
    }

    /// The roughness of its first glossy or mirror lobe, in the material's own terms: mostly a microfacet alpha.
    pub fn roughness(&self) -> Option<f32> {
        let texture = match self {
            Self::Conductor(Conductor { roughness, .. }) | Self::Dielectric(Dielectric { roughness, .. }) => {
                &roughness.alpha
            }
            Self::Plastic(m) => m.coat.alpha(),
            Self::Phong(m) => return Some((2.0 / (m.exponent.value(Vec2::ZERO) + 2.0)).sqrt()),
            Self::Principled(m) => &m.roughness,
            Self::MetallicRoughness(m) => &m.roughness,
            _ => return self.children().find_map(Self::roughness),
        };
        Some(texture.value(Vec2::ZERO))
    }

    /// A copy in which every lobe that has a [roughness](Material::roughness) has this one.
    #[must_use]
    pub fn with_roughness(&self, value: f32) -> Self {
        let change = |child: &mut Arc<Self>| *child = Arc::new(child.with_roughness(value));
        let mut copy = self.clone();
        match &mut copy {
            Self::Conductor(Conductor { roughness, .. }) | Self::Dielectric(Dielectric { roughness, .. }) => {
                roughness.set(value);
            }
            Self::Plastic(m) => m.coat = m.coat.with_alpha(value),
            Self::Phong(m) => m.exponent = Phong::exponent_for(value).into(),
            Self::Principled(m) => Arc::make_mut(m).roughness = value.into(),
            Self::MetallicRoughness(m) => Arc::make_mut(m).roughness = value.into(),
            Self::TwoSided { front, back } => std::iter::once(front).chain(back).for_each(change),
            Self::Blend { first, second, .. } => [first, second].into_iter().for_each(change),
            Self::Mask { material, .. } | Self::Bump { material, .. } | Self::NormalMap { material, .. } => {
                change(material);
            }
            Self::Diffuse { .. } | Self::RoughDiffuse { .. } | Self::ThinDielectric { .. } | Self::Custom(_) => {}
        }
        copy
    }
}

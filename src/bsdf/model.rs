//! What a reflection model has to say for itself.

use super::color::Rgb;
use super::lobes::Lobe;
use super::shading::Shading;
use crate::simd::Simd;

/// What holds for a material all over a surface.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Traits {
    /// Whether light may cross it. If not, it is black from behind.
    pub transparent: bool,
    /// Whether its frame's x axis must run along the surface's u.
    pub anisotropic: bool,
    /// Whether it surely has only delta lobes, so that no light sample is wasted on it.
    pub specular: bool,
    /// Whether it looks the same from all sides.
    pub matte: bool,
    /// Its albedo, if it is Lambert's surface in one colour. Those are so common that they skip reading parameters.
    pub lambertian: Option<Rgb>,
    /// Whether it scatters in a volume, where a user's sampler does not apply.
    pub volumetric: bool,
}

impl Traits {
    pub const OPAQUE: Self = Self {
        transparent: false,
        anisotropic: false,
        specular: false,
        matte: false,
        lambertian: None,
        volumetric: false,
    };
}

/// A reflection model. With a line in the list of `models`, this is all that a new material takes.
pub(crate) trait Model: Sized {
    /// Reads the parameters at some points, and makes lobes of them. It must be `#[inline(always)]`.
    fn lobes<'a, S: Simd>(at: &mut Shading<&'a Self, S>) -> impl Lobe<S> + use<'a, S, Self>;

    fn traits(&self) -> Traits;

    /// The roughness that `--set` and the window change, in the model's own terms, if it has one.
    fn roughness(&self) -> Option<f32>;

    fn set_roughness(&mut self, value: f32);

    /// Named materials for `check`: white where that is hardest on energy, and with the hard cases.
    fn specimens() -> Vec<(&'static str, Self)>;
}

/// A reference to one material's parameters: to a [`Model`], or to the fields of a variant.
pub(crate) trait Parameters<'a>: Copy + 'a {
    fn lobes<S: Simd>(at: &mut Shading<Self, S>) -> impl Lobe<S> + use<'a, S, Self>;

    fn traits(self) -> Traits;
}

impl<'a, M: Model> Parameters<'a> for &'a M {
    #[inline(always)]
    fn lobes<S: Simd>(at: &mut Shading<Self, S>) -> impl Lobe<S> + use<'a, S, M> {
        M::lobes(at)
    }

    #[inline(always)]
    fn traits(self) -> Traits {
        M::traits(self)
    }
}

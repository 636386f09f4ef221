//! All that follows from the list of models.

/// Takes the variants that hold a `Model`, then those whose fields are their `Parameters`, each after its file's name.
macro_rules! models {
    (
        $($(#[$doc:meta])* $file:ident::$name:ident($model:ty),)*
        ;
        $($(#[$plain_doc:meta])* $plain_file:ident::$plain:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty,)* },)*
    ) => {
        $(mod $file; pub use $file::*;)*
        $(mod $plain_file;)*

        /// A material, with the meaning that it has in Mitsuba: an opaque one is black from behind unless it is two-sided.
        ///
        /// ```
        /// use reweight::bsdf::{Conductor, Material, Metal, Roughness};
        /// let gold = Conductor { metal: Metal::named("Au"), roughness: Roughness::ggx(0.2), ..Conductor::default() };
        /// assert_eq!(Material::Conductor(gold).two_sided().roughness(), Some(0.2));
        /// ```
        #[derive(Clone, Debug)]
        pub enum Material {
            $($(#[$plain_doc])* $plain { $($(#[$field_doc])* $field: $type,)* },)*
            $($(#[$doc])* $name($model),)*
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
            /// Has glossy lobes draw their microfacets in another way, unless a strategy names one.
            Sampled {
                /// The way. Mitsuba's `sample_visible = false` is [`FacetSampling::Ndf`].
                facets: FacetSampling,
                /// The material, which looks the same for it.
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
        }

        impl Material {
            /// Those of a model; `None` for a wrapper.
            pub(super) fn traits(&self) -> Option<Traits> {
                match self {
                    $(Self::$name(model) => Some(Model::traits(model)),)*
                    $(Self::$plain { $($field),* } => Some($plain_file::$plain { $($field),* }.traits()),)*
                    wrappers!() => None,
                }
            }

            pub(super) fn own_roughness(&self) -> Option<f32> {
                match self {
                    $(Self::$name(model) => model.roughness(),)*
                    $(Self::$plain { .. } |)* wrappers!() => None,
                }
            }

            pub(super) fn set_own_roughness(&mut self, value: f32) {
                match self {
                    $(Self::$name(model) => model.set_roughness(value),)*
                    $(Self::$plain { .. } |)* wrappers!() => {}
                }
            }

            /// The [`Model::specimens`] of every model.
            pub(crate) fn specimens() -> impl Iterator<Item = (&'static str, Self)> {
                std::iter::empty()$(.chain(<$model>::specimens().into_iter().map(|(name, model)| (name, Self::$name(model)))))*
            }

            /// Answers a request for materials that are all of one model.
            pub(super) fn shade<'a, S: Simd>(groups: &Groups<&'a Self>, request: &mut Request<'_, '_, 'a, S>) {
                match groups.first() {
                    $(Self::$name(_) => request.shade(groups, |material| {
                        let Self::$name(model) = material else { unreachable!("a batch has one model") };
                        model
                    }),)*
                    $(Self::$plain { .. } => request.shade(groups, |material| {
                        let Self::$plain { $($field),* } = material else { unreachable!("a batch has one model") };
                        $plain_file::$plain { $($field),* }
                    }),)*
                    wrappers!() => unreachable!("wrappers are peeled off first"),
                }
            }
        }
    };
}

/// The pattern of every variant that is no model.
macro_rules! wrappers {
    () => {
        Self::TwoSided { .. }
            | Self::Mask { .. }
            | Self::Blend { .. }
            | Self::Bump { .. }
            | Self::NormalMap { .. }
            | Self::Sampled { .. }
    };
}

//! The BSDFs of a batch of points whose materials share a model, in world space.

use super::directions::Directions;
use super::lobes::{Deltas, Evaluations, FacetSampling, GlossyDraws, Listing, Lobe, Profile, Variates, View};
use super::model::Parameters;
use super::perturb::{Normals, Perturbation};
use super::shading::{Shading, Surfaces};
use super::stand_in::{Ground, StandIn};
use crate::geometry::Frames;
use crate::simd::{Floats, Groups, Mask, Simd, Vectors, outlined};

/// Nearer to the tangent plane than this, squares of cosines would underflow.
pub(super) const MIN_COS: f32 = 1e-9;

/// How points scatter light toward their viewers. A draw that fails is a zero direction, for which all values are zero.
pub(crate) type Bsdfs<'a, S> = Placed<'a, S, dyn Outlined<S> + 'a>;

/// Lobes, and the frames that they stand in.
pub(crate) struct Placed<'a, S: Simd, L: ?Sized> {
    /// Their normals are on the viewer's side.
    pub frames: Frames<S>,
    pub profile: Profile<S>,
    /// Where some normal is tilted.
    normals: Option<Normals<S>>,
    /// It is large and seldom there.
    pub(super) stand_in: Option<Box<StandIn<'a, S>>>,
    lobes: L,
}

impl<'a, S: Simd> Bsdfs<'a, S> {
    /// The smooth part for light from `wi`, and the density of [`Bsdfs::sample`].
    #[inline(always)]
    pub fn eval(&self, wi: Vectors<S>, active: Mask<S>) -> Evaluations<S> {
        let local = self.frames.to_local(wi);
        let mut found = self.lobes.eval(&local, &active);
        if let Some(stand_in) = &self.stand_in {
            found.pdf = stand_in.pdf(&self.ground(), &local, &found.pdf, &active);
        }
        let Some(normals) = &self.normals else { return found };
        let left = normals.terminator(wi);
        Evaluations { value: found.value * left, ..found }.only(left.above(0.0))
    }

    /// Draws from the smooth part.
    #[inline(always)]
    pub fn sample(&self, variates: Variates<S>, active: Mask<S>) -> Vectors<S> {
        let wi = self.frames.to_world(match &self.stand_in {
            None => self.lobes.sample(&variates, &active),
            Some(stand_in) => match stand_in.sample(&self.ground(), &variates, &active) {
                (wi, taken) if (active & !taken).any() => {
                    taken.select(wi, self.lobes.sample(&variates, &(active & !taken)))
                }
                (wi, _) => wi,
            },
        });
        let Some(normals) = &self.normals else { return wi };
        (wi.dot(normals.untilted) * wi.dot(normals.tilted)).above(0.0).select(wi, 0.0)
    }

    /// Picks delta lobes by `u`. Their weights are not yet divided by [`Profile::delta_probability`].
    #[inline(always)]
    pub fn sample_delta(&self, u: Floats<S>) -> Deltas<S> {
        let Deltas { wi, weight } = self.lobes.sample_delta(&u);
        let wi = self.frames.to_world(wi);
        let Some(normals) = &self.normals else { return Deltas { wi, weight } };
        Deltas { wi, weight: weight * normals.terminator(wi) }
    }

    /// Gives them the strategy's sampler, unless their lobes do all the drawing.
    #[inline(never)]
    fn install(&mut self, (directions, position): Drawing<'a, '_, S>, view: &View<S>, surfaces: &mut Surfaces<S>) {
        let (simd, lobes) = (view.active.simd(), &self.lobes);
        outlined!(simd, {
            let stand_in = self.stand_in.insert(Box::new(StandIn::new(directions, position, view, &self.profile)));
            let list = |listing: &mut _| lobes.list_glossy(simd, listing);
            if !stand_in.fill(list, || lobes.albedo_and_breadth(simd).0, surfaces, &mut self.profile) {
                self.stand_in = None;
            }
        });
    }

    #[inline(always)]
    fn ground(&self) -> Ground<'_, S> {
        Ground { frames: &self.frames, profile: &self.profile }
    }

    /// As [`Bsdfs::sample_delta`], for the power of light that comes from `wo` (Veach 1997, chapter 5). The weights lack
    /// the ratio of the cosines with the true surface.
    #[inline(always)]
    pub fn sample_delta_adjoint(&self, wo: Vectors<S>, u: Floats<S>) -> Deltas<S> {
        let Deltas { wi, weight } = self.lobes.sample_delta(&u);
        let refraction = self.profile.eta.squared() * wo.dot(self.frames.normal).abs() / wi.z.abs().max(MIN_COS);
        let weight = weight * wi.z.below(0.0).select(refraction, 1.0);
        let wi = self.frames.to_world(wi);
        let Some(normals) = &self.normals else { return Deltas { wi, weight } };
        Deltas { wi, weight: weight * normals.terminator(wo) }
    }

    /// Whether a delta lobe that leads from `wo` to `wi` would also lead back.
    #[inline(always)]
    pub fn is_reversible(&self, wo: Vectors<S>, wi: Vectors<S>) -> Mask<S> {
        let Some(normals) = &self.normals else { return Mask::splat(wo.simd(), true) };
        normals.hold_for(wo) & normals.hold_for(wi)
    }

    /// The share of the light from `wi`, opposite the viewer, that comes straight through.
    #[inline(always)]
    pub fn straight(&self, wi: Vectors<S>) -> Vectors<S> {
        let share = self.lobes.straight(wi.simd());
        if let Some(normals) = &self.normals { share * normals.terminator(wi) } else { share }
    }

    /// Whether a delta lobe that has given `wi` is that one.
    #[inline(always)]
    pub fn goes_straight(&self, wo: Vectors<S>, wi: Vectors<S>) -> Mask<S> {
        let crosses = wi.dot(self.frames.normal).below(0.0);
        crosses & (wo + wi).length_squared().below(1e-6) & !self.lobes.straight(wi.simd()).is_zero()
    }

    /// See [`Lobe::albedo_and_breadth`].
    #[inline(always)]
    pub fn albedo_and_breadth(&self) -> (Vectors<S>, Floats<S>) {
        self.lobes.albedo_and_breadth(self.profile.eta.simd())
    }
}

/// A [`Lobe`] behind a pointer, so that the path loop is compiled once and not once for each model.
pub(crate) trait Outlined<S: Simd>: Send + Sync {
    fn eval(&self, wi: &Vectors<S>, active: &Mask<S>) -> Evaluations<S>;
    fn sample(&self, variates: &Variates<S>, active: &Mask<S>) -> Vectors<S>;
    fn sample_delta(&self, u: &Floats<S>) -> Deltas<S>;
    fn list_glossy(&self, simd: S, listing: &mut Listing<S>);
    fn straight(&self, simd: S) -> Vectors<S>;
    fn albedo_and_breadth(&self, simd: S) -> (Vectors<S>, Floats<S>);
}

struct Pointed<L>(L);

impl<S: Simd, L: Lobe<S>> Outlined<S> for Pointed<L> {
    fn eval(&self, wi: &Vectors<S>, active: &Mask<S>) -> Evaluations<S> {
        outlined!(active.simd(), self.0.eval(*wi, *active))
    }

    fn sample(&self, variates: &Variates<S>, active: &Mask<S>) -> Vectors<S> {
        outlined!(active.simd(), self.0.sample(*variates, *active))
    }

    fn sample_delta(&self, u: &Floats<S>) -> Deltas<S> {
        outlined!(u.simd(), self.0.sample_delta(*u))
    }

    fn list_glossy(&self, simd: S, listing: &mut Listing<S>) {
        outlined!(simd, self.0.list_glossy([Floats::splat(simd, 0.0), Floats::splat(simd, 1.0)], listing));
    }

    fn straight(&self, simd: S) -> Vectors<S> {
        outlined!(simd, self.0.straight(simd))
    }

    fn albedo_and_breadth(&self, simd: S) -> (Vectors<S>, Floats<S>) {
        outlined!(simd, self.0.albedo_and_breadth())
    }
}

/// What wrappers have made of one side of a material.
#[derive(Clone, Debug)]
pub(super) struct Side {
    /// Whether the model sees the viewer in front of it.
    pub front: bool,
    /// From the outermost in.
    pub perturbations: Vec<Perturbation>,
    /// How its glossy lobes draw by themselves, if the scene says.
    pub facets: Option<FacetSampling>,
}

/// How directions are to be drawn, and where the points are, which a user's sampler may ask.
pub(crate) type Drawing<'a, 'r, S> = (&'a Directions, &'r Vectors<S>);

/// Points that are to get their BSDFs, and what is to be done with those.
pub(super) struct Request<'r, 's, 'a, S: Simd> {
    /// On the viewer's side.
    pub normal: &'r Vectors<S>,
    pub wo: &'r Vectors<S>,
    pub drawing: Drawing<'a, 'r, S>,
    pub active: Mask<S>,
    /// The lanes whose models see the viewer in front, and those whose frames follow the surface's u.
    pub front: Mask<S>,
    pub anisotropic: Mask<S>,
    pub facets: Option<FacetSampling>,
    /// The sides that have bump or normal maps, if any has.
    pub perturbed: Option<&'r Groups<&'r Side>>,
    pub surfaces: &'r mut Surfaces<'s, S>,
    pub receiver: Receiver<'r, 'a, S>,
}

/// Lobes differ in size, so they either stay on the stack while they are used, or are boxed.
pub(super) enum Receiver<'r, 'a, S: Simd> {
    Borrow(&'r mut dyn FnMut(&Bsdfs<'a, S>)),
    Keep(&'r mut Option<Box<Bsdfs<'a, S>>>),
}

impl<'a, S: Simd> Request<'_, '_, 'a, S> {
    /// Has the model make its lobes, and hands them on.
    #[inline(never)]
    pub fn shade<T: Copy, M: Parameters<'a>>(&mut self, materials: &Groups<T>, parameters: impl Fn(T) -> M) {
        outlined!(self.active.simd(), {
            let (normals, frames, view) = self.orient();
            let (materials, untilted) = (materials.map(parameters), self.normal);
            let lobes = M::lobes(&mut Shading { view, frames: &frames, untilted, materials, surfaces: self.surfaces });
            self.deliver(normals, frames, &view, lobes);
        });
    }

    /// Hands on lobes that need nothing from the points.
    #[inline(always)]
    pub fn answer(&mut self, lobes: impl Lobe<S> + 'a) {
        let (normals, frames, view) = self.orient();
        self.deliver(normals, frames, &view, lobes);
    }

    /// Tilts the normals, and sets up frames around them.
    #[inline(always)]
    fn orient(&mut self) -> (Option<Normals<S>>, Frames<S>, View<S>) {
        let (mut normals, mut normal) = (None, *self.normal);
        if let Some(sides) = self.perturbed {
            for (side, lanes) in sides.iter() {
                for perturbation in &side.perturbations {
                    let normals = normals.get_or_insert(Normals::new(*self.normal));
                    normals.perturb(perturbation, self.wo, self.surfaces, Mask::from_bits(self.active.simd(), lanes));
                    normal = normals.tilted;
                }
            }
        }
        let anisotropic = self.active & self.anisotropic;
        let frames = match anisotropic.any() {
            true => Frames::along(normal, anisotropic.select(self.surfaces.of(anisotropic).dp_du, 0.0)),
            false => Frames::around(normal),
        };
        let (wo, glossy) = (frames.to_local(*self.wo), self.drawing.0.glossy_draws(self.facets));
        let wo = Vectors { z: wo.z.max(MIN_COS), ..wo };
        (normals, frames, View { wo, front: self.front, active: self.active, glossy })
    }

    #[inline(always)]
    fn deliver(&mut self, normals: Option<Normals<S>>, frames: Frames<S>, view: &View<S>, lobes: impl Lobe<S> + 'a) {
        let mut bsdfs = Placed { frames, profile: lobes.profile(), normals, stand_in: None, lobes: Pointed(lobes) };
        if view.glossy != GlossyDraws::Own || !matches!(self.drawing.0, Directions::Lobes) {
            Bsdfs::install(&mut bsdfs, self.drawing, view, self.surfaces);
        }
        match &mut self.receiver {
            Receiver::Borrow(receive) => receive(&bsdfs),
            Receiver::Keep(kept) => **kept = Some(Box::new(bsdfs)),
        }
    }
}

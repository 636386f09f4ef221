//! Samplers written as formulas, and what the formulas of a sampler or a BRDF can see.

use std::ops::Range;
use std::path::PathBuf;

use super::lobes::Variates;
use super::sampler::Replaces;
use crate::formula::{Input, Output, ParseError, Script};
use crate::simd::{Floats, Real, Simd, Vectors};

const WO: usize = 0;
/// `wi`, or in `sample` the three random numbers.
const WI: usize = 3;
const UV: usize = 6;
const ALPHA: usize = 9;
/// A material's own keys come after the columns that all formulas have.
pub(super) const OWN: usize = 12;

/// One of the formulas of a sampler or a BRDF could not be read.
#[derive(Clone, Debug, thiserror::Error)]
#[error("in `{key}`: {cause}")]
pub struct FormulaError {
    /// Which one: `eval`, `sample` or `pdf`.
    pub key: &'static str,
    /// The mistake.
    pub cause: ParseError,
}

/// Compiles the formula of this `key`, which sees `own` and the names that all have.
pub(super) fn compile(key: &'static str, text: &str, own: &[(&str, Input)]) -> Result<Script, FormulaError> {
    let randoms = [("u1", Input::Number(WI)), ("u2", Input::Number(WI + 1)), ("u3", Input::Number(WI + 2))];
    let (given, output) = match key {
        "sample" => (&randoms[..], Output::Vector),
        "pdf" => (&[("wi", Input::Vector(WI))][..], Output::Number),
        _ => (&[("wi", Input::Vector(WI))][..], Output::Color),
    };
    let inputs = [&[("wo", Input::Vector(WO))], given, &[("uv", Input::Vector(UV))], own].concat();
    Script::new(text, &inputs, output).map_err(|cause| FormulaError { key, cause })
}

pub(super) const UV_COLUMNS: Range<usize> = UV..UV + 2;

/// The values of those names.
pub(super) struct Columns<S: Simd>(pub [Floats<S>; OWN]);

impl<S: Simd> Columns<S> {
    #[inline(always)]
    pub fn new(wo: Vectors<S>, [u, v]: [Floats<S>; 2]) -> Self {
        let mut columns = [wo.z.constant(0.0); OWN];
        [columns[WO], columns[WO + 1], columns[WO + 2], columns[UV], columns[UV + 1]] = [wo.x, wo.y, wo.z, u, v];
        Self(columns)
    }

    #[inline(always)]
    pub fn of_roughness(mut self, &[x, y]: &[Floats<S>; 2]) -> Self {
        self.0[ALPHA..].copy_from_slice(&[x.is(y).select(x, (x * y).sqrt()), x, y]);
        self
    }

    #[inline(always)]
    pub fn toward(mut self, wi: Vectors<S>) -> Self {
        self.0[WI..UV].copy_from_slice(&[wi.x, wi.y, wi.z]);
        self
    }

    #[inline(always)]
    pub fn drawing(self, &Variates { square: [u, v], choice }: &Variates<S>) -> Self {
        self.toward(Vectors::new(u, v, choice))
    }
}

/// A `sample` and its `pdf`.
#[derive(Clone, Debug)]
pub(super) struct Sampling {
    sample: Script,
    pdf: Script,
    pub needs_choice: bool,
    pub needs_uv: bool,
}

impl Sampling {
    pub fn new([sample, pdf]: [&str; 2], own: &[(&str, Input)]) -> Result<Self, FormulaError> {
        let (sample, pdf) = (compile("sample", sample, own)?, compile("pdf", pdf, own)?);
        let (needs_choice, needs_uv) = (sample.reads(WI + 2..UV), sample.reads(UV_COLUMNS) || pdf.reads(UV_COLUMNS));
        Ok(Self { sample, pdf, needs_choice, needs_uv })
    }

    /// A unit vector, or zero for a draw of weight zero.
    #[inline(always)]
    pub fn sample<S: Simd>(&self, columns: &Columns<S>, own: &[Floats<S>]) -> Vectors<S> {
        let wi = self.sample.run(&columns.0, own);
        (!wi.is_zero()).select(wi.normalize(), 0.0)
    }

    #[inline(always)]
    pub fn pdf<S: Simd>(&self, columns: &Columns<S>, own: &[Floats<S>]) -> Floats<S> {
        self.pdf.run(&columns.0, own).x
    }
}

/// A sampler written as formulas, for [`Directions::Typed`](super::Directions::Typed).
///
/// ```
/// let sample = "r = sqrt(u1); vec(r*cos(2*pi*u2), r*sin(2*pi*u2), sqrt(1 - u1))";
/// let cosine = reweight::bsdf::TypedSampler::new(sample, "max(wi.z, 0)/pi", &[])?;
/// # Ok::<(), reweight::bsdf::FormulaError>(())
/// ```
#[derive(Clone, Debug)]
pub struct TypedSampler {
    /// What it stands in for.
    pub replaces: Replaces,
    /// Whether it covers both sides of a surface. If not, one that replaces all leaves surfaces that transmit alone.
    pub transmits: bool,
    /// The file that it was read from.
    pub path: Option<PathBuf>,
    pub(super) formulas: Sampling,
}

impl TypedSampler {
    /// One that stands in for glossy lobes. Its formulas also see the named `constants`.
    pub fn new(sample: &str, pdf: &str, constants: &[(&str, f64)]) -> Result<Self, FormulaError> {
        let roughness = (ALPHA..).zip(["alpha", "alpha_u", "alpha_v"]).map(|(at, name)| (name, Input::Number(at)));
        let constants = constants.iter().map(|&(name, value)| (name, Input::Constant([value; 3])));
        let formulas = Sampling::new([sample, pdf], &constants.chain(roughness).collect::<Vec<_>>())?;
        Ok(Self { replaces: Replaces::Glossy, transmits: false, path: None, formulas })
    }
}

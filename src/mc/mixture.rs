//! Two proposals drawn from as one.

use super::{Density, Proposal, Sample, Source};

/// Draws from `first` with probability `share`, else from `second`, and reports the density of the whole.
///
/// Dividing by that density is one-sample MIS with the balance heuristic. Nest it for more components.
#[derive(Clone, Copy, Debug)]
pub struct Mixture<A, B> {
    /// One component.
    pub first: A,
    /// The other.
    pub second: B,
    /// The probability of `first`, in [0, 1].
    pub share: f64,
}

impl<A, B> Proposal for Mixture<A, B>
where
    A: Proposal,
    B: Proposal<Point = A::Point, Density = A::Density, Source = A::Source>,
{
    type Point = A::Point;
    type Density = A::Density;
    type Source = A::Source;

    #[inline]
    fn sample(&self, source: &mut A::Source) -> Option<Sample<A::Point, A::Density>> {
        if source.chance(self.share) {
            let Sample { x, pdf } = self.first.sample(source)?;
            Some(Sample { pdf: pdf.mix(self.second.pdf(&x), self.share), x })
        } else {
            let Sample { x, pdf } = self.second.sample(source)?;
            Some(Sample { pdf: self.first.pdf(&x).mix(pdf, self.share), x })
        }
    }

    #[inline]
    fn pdf(&self, x: &A::Point) -> A::Density {
        self.first.pdf(x).mix(self.second.pdf(x), self.share)
    }
}

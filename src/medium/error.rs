//! What can be wrong with a medium.

/// Tracking takes a step for each mean free path at a voxel's densest corner.
pub(super) const MAX_VOXEL_DEPTH: f32 = 1e4;
/// Sums of coefficients must stay finite.
pub(super) const MAX_EXTINCTION: f32 = 1e30;

/// A medium that cannot be rendered.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum MediumError {
    /// The extinction or the albedo is out of range.
    #[error("a medium's extinction must be from 0 to {MAX_EXTINCTION:e}, and its albedo from 0 to 1")]
    Coefficients,
    /// The phase function's mean cosine is out of range.
    #[error("a phase function's g must lie between -1 and 1, and be neither")]
    Phase,
    /// A grid's transform has no inverse.
    #[error("a grid's transform flattens it; give it a size along every axis")]
    Flat,
    /// A grid is too dense to track.
    #[error(
        "a voxel of the grid is {0:.1e} mean free paths across, and the limit is {MAX_VOXEL_DEPTH}; lower the density"
    )]
    Dense(f32),
    /// A grid's values do not fit its size.
    #[error("a grid needs 1 or 3 values for each voxel, at least one voxel, and under 2³¹ values")]
    Size,
    /// A grid's value is negative or not finite.
    #[error("value {0} of the grid is negative or not finite; set such values to 0")]
    Value(usize),
}

//! The two ways in which a vertex finds light.

/// How a direction was found. Whatever is kept for both comes in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Technique {
    Light,
    Scatter,
}

//! The Monte Carlo core: draw x from q, weight by f(x) / q(x), average, and say how far to trust the average.
//!
//! The renderer and the estimators are both its clients. It knows nothing of graphics.

mod density;
mod mixture;
mod moments;
mod proposal;
mod stream;

pub use density::{Density, LogDensity, balance_heuristic, log_add_exp, power_heuristic, weight};
pub use mixture::Mixture;
pub use moments::{Moments, kish_ess, t_quantile_975};
pub use proposal::{Proposal, Sample, Source, Uniforms};
pub use stream::{Stream, hash, stream};

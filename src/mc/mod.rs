//! The Monte Carlo core: draw x from q, weight by f(x) / q(x), average, and say how far to trust the average.
//!
//! The renderer and the estimators are both its clients. It knows nothing of graphics.

pub(crate) mod batch;
mod chains;
mod chi_square;
mod density;

mod domain;
mod estimate;
pub(crate) mod interrupt;

mod largest;
mod log_sum;
mod mixture;
mod moments;
mod parallel;
mod pareto;
mod proposal;
mod quantile;
mod stream;
mod sums;
mod verdict;
mod weighted;

pub(crate) use chains::Screen;
pub use chains::autocorrelation_time;
pub use chi_square::{Fit, chi_square};
pub use density::{Density, LogDensity, Reciprocal, balance_heuristic, log_add_exp, power_heuristic, weight};

pub use domain::{Directions, Domain, Line};
pub use estimate::{Estimate, LogValue};

pub(crate) use log_sum::LogSum;
pub use mixture::Mixture;
pub use moments::{Moments, kish_ess, t_quantile_975};
pub use parallel::{fold_in_order, map_in_order};
pub(crate) use pareto::pareto_changes;
pub use pareto::{Tail, pareto_smooth};
pub use proposal::{Proposal, Sample, Source, Uniforms};
pub(crate) use quantile::quantile;
pub use stream::{Stream, hash, stream};
pub use sums::Sums;
pub use verdict::{Cause, Quantity, Reason, Verdict};
pub use weighted::Weighted;

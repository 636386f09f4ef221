//! A binary restricted Boltzmann machine, and its file.

use std::path::{Path, PathBuf};

use serde::Deserialize;

/// Sums of this many parameters of this size stay far from overflow.
const MAX_PARAMETER: f64 = 1e6;

/// An RBM or its data cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum RbmError {
    /// An option is impossible.
    #[error(transparent)]
    Option(#[from] crate::estimators::InvalidOption),
    /// The model's file cannot be read.
    #[error(
        "cannot read {}: {cause}; a model is a JSON object with weights[visible][hidden], visible_bias and hidden_bias",
        path.display()
    )]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// Sizes or values do not fit together.
    #[error("{0}")]
    Mismatch(String),
}

/// p(v, h) ∝ exp(v·W·h + visible_bias·v + hidden_bias·h), with units in {0, 1}.
#[derive(Clone, Debug, PartialEq)]
pub struct Rbm {
    /// W, a row for each visible unit.
    pub(super) weights: Vec<f64>,
    pub(super) visible_bias: Vec<f64>,
    pub(super) hidden_bias: Vec<f64>,
}

impl Rbm {
    /// `weights` has a row for each visible unit.
    pub fn new(weights: &[Vec<f64>], visible_bias: Vec<f64>, hidden_bias: Vec<f64>) -> Result<Self, RbmError> {
        let (visible, hidden) = (visible_bias.len(), hidden_bias.len());
        let fault = if visible == 0 || hidden == 0 {
            "a layer has no units".into()
        } else if weights.len() != visible {
            format!("weights has {} rows, but visible_bias has {visible} values", weights.len())
        } else if let Some(row) = weights.iter().position(|row| row.len() != hidden) {
            format!("row {} of weights has {} values, but hidden_bias has {hidden}", row + 1, weights[row].len())
        } else if !weights.iter().flatten().chain(&visible_bias).chain(&hidden_bias).all(|x| x.abs() <= MAX_PARAMETER) {
            format!("a parameter is not between -{MAX_PARAMETER} and {MAX_PARAMETER}")
        } else {
            return Ok(Self { weights: weights.concat(), visible_bias, hidden_bias });
        };
        Err(RbmError::Mismatch(fault))
    }

    /// Reads a JSON object with `weights`, `visible_bias` and `hidden_bias`.
    pub fn open(path: &Path) -> Result<Self, RbmError> {
        #[derive(Deserialize)]
        struct File {
            weights: Vec<Vec<f64>>,
            visible_bias: Vec<f64>,
            hidden_bias: Vec<f64>,
        }
        let read = || -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
            let text = encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(crate::io::open(path)?);
            let File { weights, visible_bias, hidden_bias } = serde_json::from_reader(std::io::BufReader::new(text))?;
            Ok(Self::new(&weights, visible_bias, hidden_bias)?)
        };
        read().map_err(|cause| RbmError::File { path: path.into(), cause })
    }

    /// The numbers of visible and of hidden units.
    pub fn size(&self) -> [usize; 2] {
        [self.visible_bias.len(), self.hidden_bias.len()]
    }

    /// The same distribution with its layers exchanged.
    pub(super) fn transposed(&self) -> Self {
        let [visible, hidden] = self.size();
        let weights = (0..hidden).flat_map(|j| (0..visible).map(move |i| self.weights[i * hidden + j])).collect();
        Self { weights, visible_bias: self.hidden_bias.clone(), hidden_bias: self.visible_bias.clone() }
    }

    /// The model whose parameters are `mix` of this one's and the other's.
    pub(super) fn combined(&self, other: &Self, mix: impl Fn(f64, f64) -> f64) -> Self {
        let each = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(&a, &b)| mix(a, b)).collect();
        Self {
            weights: each(&self.weights, &other.weights),
            visible_bias: each(&self.visible_bias, &other.visible_bias),
            hidden_bias: each(&self.hidden_bias, &other.hidden_bias),
        }
    }
}

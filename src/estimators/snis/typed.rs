//! Proposals as users type them: `t(4, 0, 2)`, `0.3*normal(-2, 1) + 0.7*normal(2, 1)`, `normal; exponential(2)`.

use super::family::{Family, Kind};
use crate::estimators::InvalidOption;
use crate::formula::Formula;
use crate::mc::{LogDensity, Mixture, Proposal, Sample, Stream};

const MAX_COMPONENTS: usize = 256;
const FORMS: &str = "normal(mean, sd), t(df, location, scale), cauchy(location, scale), uniform(low, high) or \
                     exponential(rate), or a mixture such as 0.3*normal(-2, 1) + 0.7*t(4, 2, 1)";

#[derive(Clone, Debug)]
pub(super) enum Typed {
    One(Family),
    Mixed(Box<Mixture<Typed, Typed>>),
    /// One for each coordinate.
    Product(Vec<Typed>),
}

impl Typed {
    /// Without semicolons a component, once picked, draws every coordinate.
    pub fn parse(text: &str, dimension: usize) -> Result<Self, InvalidOption> {
        let parts: Vec<&str> = text.trim_end_matches([';', ' ']).split(';').collect();
        let parsed = match parts[..] {
            [only] => mixture(only, dimension),
            _ if parts.len() == dimension => {
                parts.iter().map(|part| mixture(part, 1)).collect::<Result<_, _>>().map(Self::Product)
            }
            _ => Err(format!("one proposal, or one for each of the {dimension} variables with ; between them")),
        };
        parsed.map_err(|expected| InvalidOption { name: "--proposal", value: format!("`{text}`"), expected })
    }

    /// Whether some of its parts have edges.
    pub fn has_edges(&self) -> bool {
        match self {
            Self::One(family) => family.kind.is_bounded(),
            Self::Mixed(mixture) => mixture.first.has_edges() || mixture.second.has_edges(),
            Self::Product(parts) => parts.iter().any(Self::has_edges),
        }
    }

    /// The same with a heavy-tailed distribution in place of each bounded one, to look beyond its edges.
    pub fn opened(&self) -> Self {
        match self {
            Self::One(family) if family.kind.is_bounded() => {
                let kind = Kind::student_t(2.0).unwrap_or(Kind::Normal);
                Self::One(Family {
                    kind,
                    location: family.location + 0.5 * family.scale,
                    scale: 0.5 * family.scale,
                    ..*family
                })
            }
            Self::One(_) => self.clone(),
            Self::Mixed(old) => Self::Mixed(Box::new(Mixture {
                first: old.first.opened(),
                second: old.second.opened(),
                share: old.share,
            })),
            Self::Product(parts) => Self::Product(parts.iter().map(Self::opened).collect()),
        }
    }
}

fn mixture(text: &str, dimension: usize) -> Result<Typed, String> {
    let (mut depth, mut after_exponent) = (0, false);
    let parts_components = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        !std::mem::replace(&mut after_exponent, c == 'e' || c == 'E') && c == '+' && depth == 0
    };
    let terms: Vec<&str> = text.split(parts_components).collect();
    if terms.len() > MAX_COMPONENTS {
        return Err(format!("a mixture of at most {MAX_COMPONENTS} components"));
    }
    let mut components = terms.into_iter().map(|term| component(term, dimension));
    let first = components.next().ok_or(FORMS)??;
    let (_, mixed) = components.try_fold(first, |(mass, first), next| {
        let (share, second) = next?;
        Ok::<_, String>((mass + share, Typed::Mixed(Box::new(Mixture { first, second, share: mass / (mass + share) }))))
    })?;
    Ok(mixed)
}

/// `[share *] name [(arguments)]`.
fn component(text: &str, dimension: usize) -> Result<(f64, Typed), String> {
    let number = |text: &str| {
        let value = text.parse::<Formula>().ok().and_then(|formula| formula.at(&[]).ok());
        value
            .filter(|value| value.is_finite())
            .ok_or_else(|| format!("{FORMS}, and `{}` is not a finite number", text.trim()))
    };
    let (head, arguments) = match text.split_once('(') {
        Some((head, rest)) => (head, rest.trim_end().strip_suffix(')').ok_or(FORMS)?),
        None => (text, ""),
    };
    let (share, name) =
        head.rsplit_once('*').map_or(Ok((1.0, head)), |(share, name)| number(share).map(|share| (share, name)))?;
    let arguments =
        arguments.split(',').filter(|_| !arguments.trim().is_empty()).map(number).collect::<Result<Vec<_>, _>>()?;
    let t = |freedom| Kind::student_t(freedom).ok_or("a t with 0.25 to 1000000 degrees of freedom");
    let name = name.trim().to_lowercase().replace(['-', '_'], "");
    let (kind, location, scale) = match (name.as_str(), &arguments[..]) {
        ("normal" | "gaussian" | "n", []) => (Kind::Normal, 0.0, 1.0),
        ("normal" | "gaussian" | "n", &[mean, sd]) => (Kind::Normal, mean, sd),
        ("t" | "student" | "studentt", &[freedom]) => (t(freedom)?, 0.0, 1.0),
        ("t" | "student" | "studentt", &[freedom, location, scale]) => (t(freedom)?, location, scale),
        ("cauchy", []) => (t(1.0)?, 0.0, 1.0),
        ("cauchy", &[location, scale]) => (t(1.0)?, location, scale),
        ("uniform" | "u", []) => (Kind::Uniform, 0.0, 1.0),
        ("uniform" | "u", &[low, high]) => (Kind::Uniform, low, high - low),
        ("exponential" | "exp", []) => (Kind::Exponential, 0.0, 1.0),
        ("exponential" | "exp", &[rate]) => (Kind::Exponential, 0.0, rate.recip()),
        _ => return Err(FORMS.into()),
    };
    if !(share > 0.0 && scale > 1e-12 * location.abs() && scale < 1e200) {
        return Err("a distribution whose share, and whose sd, scale, rate or width, is above 0".into());
    }
    Ok((share, Typed::One(Family { kind, location, scale, dimension })))
}

impl Proposal for Typed {
    type Point = Vec<f64>;
    type Density = LogDensity;
    type Source = Stream;

    fn sample(&self, stream: &mut Stream) -> Option<Sample<Vec<f64>, LogDensity>> {
        match self {
            Self::One(family) => family.sample(stream),
            Self::Mixed(mixture) => mixture.sample(stream),
            Self::Product(parts) => {
                parts.iter().try_fold(Sample { x: Vec::new(), pdf: LogDensity(0.0) }, |mut all, part| {
                    let Sample { x, pdf } = part.sample(stream)?;
                    all.x.extend(x);
                    Some(Sample { x: all.x, pdf: all.pdf * pdf })
                })
            }
        }
    }

    fn pdf(&self, x: &Vec<f64>) -> LogDensity {
        match self {
            Self::One(family) => family.pdf(x),
            Self::Mixed(mixture) => mixture.pdf(x),
            Self::Product(parts) => LogDensity(parts.iter().zip(x).map(|(part, &x)| part.pdf(&vec![x]).0).sum()),
        }
    }
}

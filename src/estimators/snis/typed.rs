//! Proposals as users type them: `t(4, 0, 2)`, `0.3*normal(-2, 1) + 0.7*normal(2, 1)`, `normal; exponential(2)`.

use super::family::{Family, Kind};
use crate::estimators::InvalidOption;
use crate::estimators::tuning::pick;
use crate::formula::Formula;
use crate::mc::{LogDensity, LogSum, Proposal, Sample, Stream};

const MAX_COMPONENTS: usize = 256;
const FORMS: &str = "normal(mean, sd), t(df, location, scale), cauchy(location, scale), uniform(low, high) or \
                     exponential(rate), or a mixture such as 0.3*normal(-2, 1) + 0.7*t(4, 2, 1)";

/// A mixture for all the coordinates, or one for each. The shares of a mixture sum to 1.
#[derive(Clone, Debug)]
pub(super) struct Typed(Vec<Vec<(f64, Family)>>);

impl Typed {
    /// Without semicolons a component, once picked, draws every coordinate.
    pub fn parse(text: &str, dimension: usize) -> Result<Self, InvalidOption> {
        let parts: Vec<&str> = text.trim_end_matches([';', ' ']).split(';').collect();
        let parsed = match parts[..] {
            [only] => mixture(only, dimension).map(|all| vec![all]),
            _ if parts.len() == dimension => parts.iter().map(|part| mixture(part, 1)).collect(),
            _ => Err(format!("one proposal, or one for each of the {dimension} variables with ; between them")),
        };
        parsed.map(Self).map_err(|expected| InvalidOption { name: "--proposal", value: format!("`{text}`"), expected })
    }

    /// The same with a heavy-tailed distribution in place of each bounded one, to look beyond its edges, if it has any.
    pub fn opened(&self) -> Option<Self> {
        let (mut opened, mut has_edges) = (self.clone(), false);
        for (_, family) in
            opened.0.iter_mut().flatten().filter(|part| matches!(part.1.kind, Kind::Uniform | Kind::Exponential))
        {
            family.scale /= 2.0;
            (family.kind, family.location, has_edges) = (Kind::student_t(2.0)?, family.location + family.scale, true);
        }
        has_edges.then_some(opened)
    }
}

fn mixture(text: &str, dimension: usize) -> Result<Vec<(f64, Family)>, String> {
    let (mut depth, mut after_exponent) = (0, false);
    let parts_components = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        !std::mem::replace(&mut after_exponent, c == 'e' || c == 'E') && c == '+' && depth == 0
    };
    let terms: Vec<&str> = text.split(parts_components).collect();
    if terms.len() > MAX_COMPONENTS {
        return Err(format!("a mixture of at most {MAX_COMPONENTS} components"));
    }
    let parts: Vec<_> = terms.into_iter().map(|term| component(term, dimension)).collect::<Result<_, _>>()?;
    let total: f64 = parts.iter().map(|part| part.0).sum();
    Ok(parts.into_iter().map(|(share, family)| (share / total, family)).collect())
}

/// `[share *] name [(arguments)]`.
fn component(text: &str, dimension: usize) -> Result<(f64, Family), String> {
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
    Ok((share, Family { kind, location, scale, dimension }))
}

impl Proposal for Typed {
    type Point = Vec<f64>;
    type Density = LogDensity;
    type Source = Stream;

    fn sample(&self, stream: &mut Stream) -> Option<Sample<Vec<f64>, LogDensity>> {
        let mut x = Vec::new();
        self.0.iter().for_each(|parts| parts[pick(parts.iter().map(|part| part.0), stream)].1.draw(stream, &mut x));
        let pdf = self.pdf(&x);
        pdf.0.is_finite().then_some(Sample { x, pdf })
    }

    fn pdf(&self, x: &Vec<f64>) -> LogDensity {
        let mixed = |(parts, x): (&Vec<(f64, Family)>, _)| {
            LogSum::of(parts.iter().map(|(share, family)| share.ln() + family.log_pdf(x)))
        };
        LogDensity(self.0.iter().zip(x.chunks(x.len() / self.0.len())).map(mixed).sum())
    }
}

use statrs::distribution::{self as known, ContinuousCDF};

use super::*;
use crate::estimators::normal::normal_cdf;
use crate::estimators::testing::joined;
use crate::estimators::{Anneal, RareEvent};

fn variables(text: &str) -> Variables {
    text.parse().unwrap()
}

#[test]
fn every_distribution_has_its_quantiles() {
    fn of(distribution: Result<impl ContinuousCDF<f64, f64> + 'static, impl fmt::Debug>) -> Box<dyn Fn(f64) -> f64> {
        let distribution = distribution.unwrap();
        Box::new(move |x| distribution.cdf(x))
    }
    let cases = [
        ("Normal(1, 2)", of(known::Normal::new(1.0, 2.0))),
        ("log_normal(1, 1/2)", of(known::LogNormal::new(1.0, 0.5))),
        ("uniform(1000, 1010)", of(known::Uniform::new(1000.0, 1010.0))),
        ("loguniform(1, 100)", Box::new(|x| x.log10() / 2.0)),
        ("exponential(3)", of(known::Exp::new(3.0))),
        ("half-normal(2)", Box::new(|x| 2.0 * normal_cdf(x / 2.0) - 1.0)),
        ("cauchy(1, 2)", of(known::Cauchy::new(1.0, 2.0))),
        ("halfcauchy(5)", Box::new(|x| (x / 5.0).atan() * std::f64::consts::FRAC_2_PI)),
        ("laplace(1, 2)", of(known::Laplace::new(1.0, 2.0))),
        ("logistic(1, 2)", Box::new(|x| 1.0 / (1.0 + ((1.0 - x) / 2.0).exp()))),
        ("gumbel(20, 3)", of(known::Gumbel::new(20.0, 3.0))),
        ("weibull(2, 30)", of(known::Weibull::new(2.0, 30.0))),
        ("gamma(0.7, 2)", of(known::Gamma::new(0.7, 2.0))),
        ("gamma(400, 2)", of(known::Gamma::new(400.0, 2.0))),
        ("inverse_gamma(3, 2)", of(known::InverseGamma::new(3.0, 2.0))),
        ("beta(0.5, 8)", of(known::Beta::new(0.5, 8.0))),
        ("student_t(3, 1, 2)", of(known::StudentsT::new(1.0, 2.0, 3.0))),
    ];
    for (text, cdf) in cases {
        let variable = variables(&format!("a ~ {text}"));
        for u in [-4.51, -1.03, 0.02, 0.77, 3.9] {
            let found = cdf(variable.values(&[u])[0]);
            assert!((found - normal_cdf(u)).abs() < 1e-5 * normal_cdf(-u.abs()), "{text} at {u}: {found}");
        }
        let far = variable.values(&[-30.0, -12.0, -6.0, 6.0, 12.0, 30.0]);
        assert!(far.is_sorted() && far.iter().all(|x| x.is_finite()), "{text}: {far:?}");
    }
}

#[test]
fn mistaken_declarations_name_their_cause() {
    for (text, cause) in [
        ("", "write a name"),
        ("a ~ normal(0, 1), b ~ normal(0, 1)", "with ; between"),
        ("a ~ norml(0, 1)", "there are normal(mean, sd)"),
        ("a ~ normal(0, 0,5)", "a point in decimals"),
        ("a ~ uniform(2, 1)", "low is below high"),
        ("2a ~ exp(1)", "a name is"),
        ("a ~ exp(1); a ~ exp(1)", "already"),
        ("a ~ normal(b, 1); b ~ exp(1)", "unknown name `b`"),
        ("a ~ exp(1); b ~ gamma(a, 1)", "must be a number"),
    ] {
        let message = text.parse::<Variables>().unwrap_err().to_string();
        assert!(message.contains(cause), "{text}: {message}");
    }
}

#[test]
fn a_conjugate_model_has_its_evidence_and_its_posterior() {
    let (prior, counts) = (variables("rate ~ gamma(2, 0.001)"), vec![4108.0, 4000.0, 3910.0]);
    let log_z = 2.0 * 0.001_f64.ln() + libm::lgamma(12_020.0) - 12_020.0 * 3.001_f64.ln();
    let likelihood = prior.sum_over("k*log(rate) - rate", vec![("k".into(), counts)]).unwrap();
    let findings = Anneal { methods: vec!["bridge".into()], ..Anneal::model(prior, likelihood) }.run(0).unwrap();
    let found = &findings.results[0].estimate;
    assert!((found.value - log_z).abs() < 4.0 * found.std_error && found.std_error < 0.002, "{found:?}");
    let (summary, sd) = (&findings.details.unwrap().rows[0], 12_020_f64.sqrt() / 3.001);
    assert!((summary[0] - 12_020.0 / 3.001).abs() < 0.1 * sd && (summary[1] / sd - 1.0).abs() < 0.06, "{summary:?}");
}

#[test]
fn a_hierarchy_whose_data_are_precise_is_centred() {
    // Eight means ~ N(0, t²), seen as 2 with an error of 0.01.
    let prior = variables(&format!("t ~ exponential(1); {}", joined("# ~ normal(0, t)", ";", 1, 8).replace('x', "a")));
    let likelihood = prior.formula(&joined("-(# - 2)^2/2e-4", "+", 1, 8).replace('x', "a")).unwrap();
    let marginal = |t: f64| (-t - 16.0 / (1e-4 + t * t)).exp() / (1e-4 + t * t).powi(4);
    let log_z = (1..20_000).map(|i| 0.001 * marginal(0.001 * f64::from(i))).sum::<f64>().ln() + 8.0 * 0.01_f64.ln();
    let model =
        Anneal { evaluations: Some(600_000), methods: vec!["bridge".into()], ..Anneal::model(prior, likelihood) };
    let findings = model.run(0).unwrap();
    let found = &findings.results[0].estimate;
    assert!((found.value - log_z).abs() < 4.0 * found.std_error && found.std_error < 0.002, "{found:?}");
    assert!((findings.details.unwrap().rows[1][0] - 2.0).abs() < 0.002);
}

#[test]
fn inputs_may_depend_on_earlier_ones() {
    let inputs = variables("mean ~ normal(1, 3) # a comment\n load ~ normal(2*mean, 8)");
    let event = RareEvent { evaluations: Some(15_000), ..RareEvent::new(inputs.formula("42 - load").unwrap()) };
    let findings = RareEvent { inputs: Some(inputs), ..event }.run(0).unwrap();
    assert!((findings.result("adaptive").unwrap().estimate.value / normal_cdf(-4.0) - 1.0).abs() < 0.05);
}

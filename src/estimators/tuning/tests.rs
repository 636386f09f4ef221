use std::sync::atomic::AtomicU64;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::fitted::Latent;
use super::*;
use crate::estimators::Function;
use crate::estimators::testing::{Misstated, joined};
use crate::mc::{LogDensity, Moments, Proposal, Weighted};

/// A funnel with a bend and a bounded coordinate, whose neck comes last; and its normalized log density.
fn twisted(random: &mut Stream) -> Vec<f64> {
    let [a, b, c, neck] = [(); 4].map(|()| random.sample::<f64, _>(StandardNormal));
    vec![a * neck.exp(), neck * neck + 0.1 * b, c.exp(), neck]
}

const TWISTED: &str = "if(x3 > 0, -(x4^2 + (x1/exp(x4))^2 + ((x2 - x4^2)/0.1)^2 + log(x3)^2)/2 \
                       - x4 - log(0.1*x3) - 2*log(2*pi), -inf)";

fn fit(seed: u64) -> Fitted {
    let mut random = stream(seed, &[]);
    let points: Vec<_> = (0..3000).map(|_| twisted(&mut random)).collect();
    let mut structure = Structure::unknown(4);
    structure.bounds[2].low = 0.0;
    let (function, points): (Function, Vec<_>) =
        (TWISTED.parse().unwrap(), points.iter().map(|x| (&x[..], 1.0)).collect());
    let linked = structure.linked(Target::new(&function, 4, &AtomicU64::new(0)), &points, &mut random).unwrap();
    Fitted::new(fit_mixture(&points, &linked).unwrap(), FRINGE)
}

#[test]
fn a_flow_learns_a_twisted_funnel_and_draws_what_its_density_says() {
    let (function, fitted): (Function, _) = (TWISTED.parse().unwrap(), fit(0));
    let density = |x: &Vec<f64>| LogDensity(function.values(x, 4).unwrap()[0]);
    let integral = |stated: &Fitted| {
        let proposal = Misstated { drawn: fitted.clone(), stated: stated.clone() };
        Weighted::draw(40_000, 0, 0, &proposal, density, |_| 1.0).log_mean_weight()
    };
    let found = integral(&fitted);
    assert!(found.value.abs() < 3.0 * found.std_error && found.ess > 34_000.0, "{found:?}");
    let wrong = integral(&Fitted::new(fitted.components.clone(), 0.2));
    assert!(wrong.value.abs() > 5.0 * wrong.std_error);
    for sample in (0..500).filter_map(|seed| fitted.sample(&mut stream(seed, &[]))) {
        assert!((fitted.pdf(&sample.x).0 - sample.pdf.0).abs() < 1e-3 || sample.pdf.0 < -30.0, "{sample:?}");
    }
}

#[test]
fn moves_leave_the_target_as_it_is() {
    let function: Function = "-(x1^2 + x2^2)/2".parse().unwrap();
    let (start, spent) = (Fitted::standard(2), AtomicU64::new(0));
    let path = Path { start: &start, target: Target::new(&function, 2, &spent), probing: false };
    // A guide that is off centre and all fringe tries every part of the acceptance ratio.
    let guide = Fitted::new(vec![fitted::Component::new(1.0, flow::Flow::normal(&[1.0, 0.0], &[0.4, 0.7], &[]))], 0.9);
    let mut particles = path.draw_many(20_000, 0).unwrap();
    let kernel = Kernel::new(guide);
    (1..=12).for_each(|seed| _ = kernel.advance_many(&path, 1.0, &mut particles, seed).unwrap());
    let squares: Moments = particles.points().map(|x| x[0] * x[0]).collect();
    let values: Moments = particles.points().map(|x| x[0]).collect();
    assert!(values.mean[0].abs() < 0.025 && (squares.mean[0] - 1.0).abs() < 0.035, "{values:?} {squares:?}");
}

#[test]
fn laplaces_flow_is_the_normal_with_that_precision() {
    let factor = crate::estimators::vector::cholesky(&[vec![2.0], vec![1.0, 3.0]]);
    let normal = Fitted::exactly(flow::Flow::normal(&[1.0, 2.0], &[1.0, 2.0], &factor));
    let expected = -0.5 * (2.0 + 2.0 + 3.0) + 0.5 * 5_f64.ln() - (2.0 * std::f64::consts::TAU).ln();
    assert!((normal.density(&[2.0, 4.0], &mut Latent::new(2)) - expected).abs() < 1e-12);
}

#[test]
fn the_graph_of_a_hierarchy_puts_its_upper_level_first() {
    let parents = |text: &str| {
        let (function, random): (Function, _) = (text.parse().unwrap(), &mut stream(0, &[]));
        let points: Vec<_> = (0..50).map(|_| [(); 8].map(|()| random.random::<f64>())).collect();
        let points: Vec<_> = points.iter().map(|x| (&x[..], 1.0)).collect();
        let graph =
            Structure::unknown(8).linked(Target::new(&function, 8, &AtomicU64::new(0)), &points, random).unwrap();
        let order = graph.order();
        let named = |places: Vec<usize>| places.into_iter().map(|place| order[place] + 1).collect::<Vec<_>>();
        graph.parents(&order).into_iter().map(named).collect::<Vec<_>>()
    };
    let hierarchy = parents(&format!("-exp(-x8)*({})", joined("(# - x7)^2", "+", 1, 6)));
    assert!(hierarchy[1] == [7] && hierarchy[2..].iter().all(|parents| *parents == [7, 8]), "{hierarchy:?}");
    // Integrating x3 out links x1 and x2.
    assert_eq!(parents("x1*x3 + x2*x3 + x4*x5 + x6*x7 + x8")[..4], [vec![], vec![1], vec![1, 2], vec![]]);
    assert_eq!(parents("if(x1 + x2 < 1.2, x8, -inf)")[7].len(), 7);
}

#[test]
fn only_edges_that_hold_everywhere_are_bounds() {
    let bounds = |text: &str| {
        let function: Function = text.parse().unwrap();
        let support =
            Support::find(Target::new(&function, 2, &AtomicU64::new(0)), 1_000_000, 10_000, &mut stream(0, &[]));
        support.unwrap().structure.bounds.iter().flat_map(|bounds| [bounds.low, bounds.high]).collect::<Vec<_>>()
    };
    let inf = f64::INFINITY;
    assert_eq!(bounds("if(1000 < x1 < 1010 & x2 > 0, -x2, -inf)"), [1000.0, 1010.0, 0.0, inf]);
    assert_eq!(bounds("if(x1 > 0 & x2 > 0 & x1 + x2 < 1, 0, -inf)"), [0.0, inf, 0.0, inf]);
    assert_eq!(bounds("if(0 < x2 < 1 & (0 < x1 < 1 | 2 < x1 < 3), 0, -inf)")[2..], [0.0, 1.0]);
    assert!(bounds("if(0 < x2 < 1 & (0 < x1 < 1 | 2 < x1 < 3), 0, -inf)")[1] >= 3.0);
}

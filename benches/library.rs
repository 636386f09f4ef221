//! The library's column of `benchmarks/wide.py`: the same jobs, with their inputs in memory. Prints seconds as JSON.

use std::error::Error;
use std::time::Instant;

use reweight::compare::check::{Subject, check};
use reweight::compare::{Comparison, DEFAULT_TOLERANCE, Difference, Plan, Range, Reference};
use reweight::estimators::{Anneal, RareEvent};
use reweight::render::{Budget, Settings, Strategy, render};
use reweight::scene::{Overrides, Scene, load};

fn main() -> Result<(), Box<dyn Error>> {
    let mut seconds = serde_json::Map::new();
    let mut record = |name: String, start: Instant| seconds.insert(name, start.elapsed().as_secs_f64().into());
    for ([width, height], draws) in [([96, 64], 20_000), ([1920, 1080], 400_000)] {
        let (start, budget) = (Instant::now(), Budget::Samples(8));
        let overrides = Overrides { size: Some([width, height]), ..Overrides::default() };
        let scene = Scene::new(&load("benchmarks/scenes/attic.xml".as_ref(), &overrides)?)?;
        let picture = render(&scene, &Settings { seed: 2, ..Settings::default() }, budget);
        record(format!("render {width}x{height}"), start);

        let start = Instant::now();
        Difference::new(&picture, &picture, Range::High, DEFAULT_TOLERANCE)?;
        record(format!("diff {width}x{height}"), start);

        let (strategies, reference) = (vec![Strategy::Lobe, Strategy::Mis], Some(Reference::Given(picture)));
        let start = Instant::now();
        Comparison::run(&scene, &Plan { strategies, reference, budget, ..Plan::default() })?;
        record(format!("compare {width}x{height}"), start);

        let (start, glass) = (Instant::now(), load("glass".as_ref(), &Overrides::default())?);
        let subjects: Vec<_> = glass.materials.into_iter().map(|m| Subject::material(m.name, m.material)).collect();
        check(&subjects, draws, 0);
        record(format!("check {draws}"), start);
    }
    let (start, evaluations) = (Instant::now(), Some(2_000_000));
    Anneal { evaluations, ..Anneal::new("-(x1*x2 - 1)^2 - (x1^2 + x2^2 + x3^2 + x4^2)/2".parse()?) }.run(0)?;
    record("anneal".into(), start);

    let start = Instant::now();
    RareEvent { evaluations, dimension: Some(4), ..RareEvent::new("6 - x1*x2 - x3".parse()?) }.run(0)?;
    record("rare".into(), start);
    println!("{}", serde_json::Value::Object(seconds));
    Ok(())
}

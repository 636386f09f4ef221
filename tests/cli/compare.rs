//! `reweight compare` and `reweight inspect`, and the comparison of a user's own sampler.

use reweight::bsdf::CosineHemisphere;
use reweight::compare::{Comparison, Plan, Reference};
use reweight::geometry::Frame;
use reweight::glam::Vec3A;
use reweight::mc::{Proposal, Sample, Uniforms};
use reweight::render::{Budget, Picture, Strategy};
use reweight::report::Sheet;
use reweight::scene::{Overrides, Scene, load};
use serde_json::Value;

use crate::sandbox::Sandbox;

fn column(report: &Value, key: &str) -> Vec<f64> {
    report["results"].as_array().unwrap().iter().map(|result| result[key].as_f64().unwrap()).collect()
}

#[test]
fn the_default_comparison_teaches_its_lesson() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("compare --size 96x64", 0);
    let [uniform, cosine, lobe, mis] = column(&report, "rel_mse")[..] else { panic!("{report}") };
    assert!(3.0 * lobe < uniform.min(cosine) && 2.0 * mis < lobe, "{report}");
    assert_eq!((&report["results"][2]["strategy"], &report["results"][2]["spp"]), (&"lobe".into(), &64.into()));
    let (seconds, efficiency) = (column(&report, "seconds"), column(&report, "efficiency"));
    assert!(efficiency[0] == 1.0 && (efficiency[2] * lobe * seconds[2] / (uniform * seconds[0]) - 1.0).abs() < 1e-9);
    assert!(image::image_dimensions(sandbox.path("compare.png")).unwrap().0 >= 1000);
}

#[test]
fn a_reference_is_rendered_once_and_every_output_agrees() {
    let sandbox = Sandbox::new();
    let command = "compare --size 48x32 --spp 8 --strategies lobe,mis --reference auto --crop 4,4,12,8 -o a.svg";
    let first = sandbox.json(&format!("{command} --csv a.csv --curves curves.csv --panels panels"), 0);
    let second = sandbox.json(&format!("{command} --threads 1"), 0);
    assert_eq!(
        [&first, &second].map(|run| run["references"][0]["origin"]["source"].as_str().unwrap()),
        ["rendered", "cached"]
    );
    assert_eq!(column(&first, "rel_mse"), column(&second, "rel_mse"));
    let changed = sandbox.json(&format!("{command} --set floor.roughness=0.5"), 0);
    assert_eq!(changed["references"][0]["origin"]["source"], "rendered");

    let (mis, diff) = (&first["results"][1], sandbox.json("diff panels/mis.exr panels/reference.exr", 0));
    assert_eq!([&diff["rel_mse"], &diff["flip"], &diff["bias"]], [&mis["rel_mse"], &mis["flip"], &mis["bias"]]);
    let table = sandbox.read("a.csv");
    let error: f64 = table.lines().nth(2).unwrap().split(',').nth(5).unwrap().parse().unwrap();
    assert!((error / mis["rel_mse"].as_f64().unwrap() - 1.0).abs() < 1e-12);
    assert_eq!(sandbox.read("curves.csv").lines().count(), 1 + 2 * 4);
    assert!(
        roxmltree::Document::parse(&sandbox.read("a.svg"))
            .unwrap()
            .descendants()
            .any(|node| node.text() == Some("reference"))
    );

    sandbox.run("render --size 48x32 --spp 8 --strategy mis -o alone.exr", 0);
    let [alone, panel] = ["alone.exr", "panels/mis.exr"].map(|name| Picture::read_exr(sandbox.path(name)).unwrap());
    assert!(alone == panel);
}

#[test]
fn a_sweep_shows_uniform_sampling_recover_as_the_floor_roughens() {
    let report =
        Sandbox::new().json("compare --size 48x32 --spp 32 --strategies uniform --sweep floor.roughness=0.02,0.6", 0);
    let ess = column(&report, "ess_fraction");
    assert!(ess[1] > 1.1 * ess[0], "{report}");
    assert_eq!(report["results"][1]["sweep"]["value"], "0.6");
}

#[test]
fn an_error_that_the_variance_hides_is_pointed_out() {
    let (sandbox, command) = (Sandbox::new(), "compare --size 48x32 --spp 16 --strategies uniform,lobe,mis -o a.svg");
    let report = sandbox.json(&format!("{command} --set floor.roughness=0.02"), 0);
    let against = [0, 1, 2].map(|index| report["results"][index]["understated"]["against"].as_str());
    assert_eq!(against, [Some("mis"), None, None]);
    assert!(sandbox.read("a.svg").contains("against mis"));
    let [uniform, mis] = [0, 2].map(|index| &report["results"][index]);
    let hidden = uniform["understated"]["rel_mse"].as_f64().unwrap() / uniform["rel_mse"].as_f64().unwrap();
    assert!(mis["efficiency_ci95"][1].as_f64().unwrap() > hidden * mis["efficiency"].as_f64().unwrap(), "{report}");
    assert!(!sandbox.run(&format!("{command} furnace"), 0)[0].contains("against"));
}

#[test]
fn a_reference_never_shares_the_samples_that_it_judges() {
    let (sandbox, scene) = (Sandbox::new(), "box --size 16x16 --spp 16");
    sandbox.run(&format!("render {scene} --strategy mis -o reference.exr"), 0);
    let report = sandbox.json(&format!("compare {scene} --strategies mis --reference reference.exr"), 0);
    assert!(report["seed"] != 0 && column(&report, "rel_mse")[0] > 1e-3, "{report}");
    assert!(sandbox.run("diff reference.exr reference.exr", 0)[1].contains("another --seed"));
}

#[test]
fn bad_input_is_refused_before_any_rendering() {
    let sandbox = Sandbox::new();
    sandbox.run("render --size 8x8 --spp 2 -o mis.exr", 0);
    for (arguments, words) in [
        ("-o a.jpg", ".png or .svg"),
        ("--csv missing/a.csv", "create its folder"),
        ("--crop 470,0,20,20", "outside the image"),
        ("--reference mis.exr", "--size 8x8"),
        ("--reference mis.exr --size 8x8 --panels .", "is an input"),
        ("--reference mis.exr --sweep floor.roughness=0.1,0.2", "--reference auto"),
        ("--sweep floor.roughness=0.1,oops", "oops"),
    ] {
        sandbox.refuses(&format!("compare --time 1h {arguments}"), words);
    }
    sandbox.refuses("inspect --size 8x8 --pixel 8,0", "0,0 to 7,7");
    sandbox.run("compare --strategies lobe,best", 2);
}

#[test]
fn the_inspector_shows_the_lobe_beat_uniform_on_the_floor() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("inspect --size 24x16 --pixel 3,15 -o pixel.svg", 0);
    let (ess, estimate) = (column(&report, "ess"), column(&report, "estimate"));
    assert!(
        ess[1] > 5.0 * ess[0] && (estimate[1] / report["reference"].as_f64().unwrap() - 1.0).abs() < 0.2,
        "{ess:?} {estimate:?}"
    );
    assert!(sandbox.read("pixel.svg").contains("pixel 3,15, on floor"));
}

/// The cosine, with its density misstated by a factor.
struct Misstated(f32);

impl Proposal for Misstated {
    type Point = Vec3A;
    type Density = f32;
    type Source = Uniforms;

    fn sample(&self, uniforms: &mut Uniforms) -> Option<Sample<Vec3A, f32>> {
        let x = CosineHemisphere { frame: Frame::around(Vec3A::Z), sphere: false }.sample(uniforms)?.x;
        Some(Sample { x, pdf: self.pdf(&x) })
    }

    fn pdf(&self, wi: &Vec3A) -> f32 {
        self.0 * wi.z.max(0.0) / std::f32::consts::PI
    }
}

#[test]
fn a_users_own_sampler_gets_a_verdict_and_a_sheet() {
    let small = Overrides { size: Some([32, 32]), ..Overrides::default() };
    let scene = Scene::new(&load("furnace".as_ref(), &small).unwrap()).unwrap();
    let plan = Plan {
        strategies: vec![
            Strategy::custom("right", |_wo| Misstated(1.0)),
            Strategy::custom("<wrong>", |_wo| Misstated(1.1)),
        ],
        budget: Budget::Samples(16),
        reference: Some(Reference::Rendered { budget: None, cache: None }),
        ..Plan::default()
    };
    let comparison = Comparison::run(&scene, &plan).unwrap();
    let biased = |index: usize| comparison.trials[index].bias.as_ref().unwrap().found.is_some();
    assert_eq!([0, 1].map(biased), [false, true]);
    assert!(Sheet::new(&comparison).draw().to_svg().contains("&lt;wrong&gt;"));
}

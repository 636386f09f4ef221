//! `reweight compare` and `reweight inspect`, and the comparison of a user's own sampler.

use reweight::bsdf::CosineHemisphere;
use reweight::compare::{Comparison, Origin, Plan, Reference};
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

/// The values are means of 50 separate renders against 4,096 samples of `mis`, trimmed with NumPy.
#[test]
fn errors_are_those_of_many_independent_renders() {
    let (sandbox, budget) = (Sandbox::new(), "--size 96x64 --spp 16 --repeat 8 --reference-spp 64 -o a.svg");
    for (scene, expected) in [
        ("glossy-floor", &[1.21, 1.51, 0.0228, 0.0103][..]),
        ("plates --strategies lobe,light,mis", &[2.01, 0.038, 0.00619]),
    ] {
        let report = sandbox.json(&format!("compare {scene} {budget}"), 0);
        let (errors, seconds) = (column(&report, "trimmed_rel_mse"), column(&report, "seconds"));
        assert_eq!(errors.len(), expected.len());
        for (index, (error, expected)) in errors.iter().zip(expected).enumerate() {
            assert!((error / expected).ln().abs() < 1.5_f64.ln(), "{scene}: {errors:?}");
            let result = &report["results"][index];
            let efficiency = result["efficiency"].as_f64().unwrap();
            assert!((efficiency * error * seconds[index] / (errors[0] * seconds[0]) - 1.0).abs() < 1e-9);
            assert!(result["rel_mse"].as_f64().unwrap() > *error && result["spp"] == 16);
            let plotted = result["convergence"].as_array().unwrap().last().unwrap();
            assert_eq!(plotted["trimmed_rel_mse"], result["trimmed_rel_mse"]);
        }
    }
}

#[test]
fn with_no_options_even_one_sample_ranks_rightly() {
    let sandbox = Sandbox::new();
    let report = sandbox.json("compare --size 36x30 --spp 1", 0);
    let [uniform, cosine, lobe, mis] = column(&report, "trimmed_rel_mse")[..] else { panic!("{report}") };
    assert!(3.0 * lobe < uniform.min(cosine) && 1.5 * mis < lobe, "{report}");
    assert!(report["results"][0]["repeats"].as_u64().unwrap() >= 32);
    assert!(image::image_dimensions(sandbox.path("compare.png")).unwrap().0 >= 1000);
}

#[test]
fn a_reference_is_rendered_once_and_every_output_agrees() {
    let sandbox = Sandbox::new();
    let command =
        "compare --size 48x32 --spp 8 --strategies lobe,mis --repeat 1 --reference-spp 64 --crop 4,4,12,8 -o a.svg";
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
    assert_eq!([&diff["flip"], &diff["bias"]], [&mis["flip"], &mis["bias"]]);
    let [plain, net, noise] = [&diff, mis, &first["references"][0]].map(|of| of["rel_mse"].as_f64().unwrap());
    assert!(((plain - net) / noise - 1.0).abs() < 0.2 && mis["efficiency_ci95"][0].is_null(), "{plain} {net} {noise}");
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

/// Cheap, and enough for errors that differ severalfold.
const QUICK: &str = "--size 40x25 --repeat 4 --reference-spp 64 -o a.svg";

#[test]
fn the_lobe_helps_most_on_the_smoothest_floor() {
    let command = format!("compare {QUICK} --spp 32 --strategies uniform,lobe --sweep floor.roughness=0.05:0.5:2");
    let (sandbox, title) = (Sandbox::new(), "Error against floor.roughness");
    let report = sandbox.json(&command, 0);
    let errors = column(&report, "trimmed_rel_mse");
    assert!(errors[0] / errors[1] > 30.0 && errors[2] / errors[3] < 8.0, "{errors:?}");
    assert!(report["results"][2]["sweep"]["value"] == "0.5" && sandbox.read("a.svg").contains(title));
}

#[test]
fn every_key_that_is_accepted_takes_effect() {
    let (sandbox, command) = (Sandbox::new(), format!("compare {QUICK} --strategies lobe"));
    assert_eq!(column(&sandbox.json(&format!("{command} --sweep spp=1,4,16"), 0), "spp"), [1.0, 4.0, 16.0]);
    assert_eq!(column(&sandbox.json(&format!("{command} --set spp=3"), 0), "spp"), [3.0]);
    sandbox.refuses(&format!("{command} --sweep spp=1,4 --spp 8"), "leave out one");
    sandbox.refuses(&format!("{command} --sweep max_depth=1,2 --max-depth 3"), "would undo");
}

#[test]
fn equal_error_columns_have_that_error() {
    let report = Sandbox::new().json(&format!("compare box {QUICK} --strategies lobe,mis --error 25%"), 0);
    let spp = column(&report, "spp");
    assert!(spp[0] > 20.0 * spp[1], "{spp:?}");
    assert!(column(&report, "trimmed_rel_mse").iter().all(|error| (0.2..0.3).contains(&error.sqrt())), "{report}");
}

#[test]
fn a_render_to_an_error_stops_there_and_reports_what_it_has() {
    let (sandbox, scene) = (Sandbox::new(), "render --size 40x25");
    sandbox.run(&format!("{scene} --spp 256 --seed 9 -o truth.exr"), 0);
    let report = sandbox.json(&format!("{scene} --strategy uniform --error 50% -o a.exr"), 0);
    let mut truth = sandbox.command("diff a.exr truth.exr --json");
    let truth: Value = serde_json::from_slice(&truth.output().unwrap().stdout).unwrap();
    let [reported, real] = [&report, &truth].map(|of| of["rel_mse"].as_f64().unwrap().sqrt());
    assert!((0.67..1.5).contains(&(reported / real)) && (0.25..0.55).contains(&real), "{reported} {real}");
}

#[test]
fn no_variance_reads_exact_and_no_light_does_not() {
    let (sandbox, command) = (Sandbox::new(), format!("compare {QUICK} --strategies cosine,uniform"));
    let report = sandbox.json(&format!("{command} furnace --spp 4"), 0);
    let [cosine, uniform] = [0, 1].map(|index| &report["results"][index]);
    assert!(cosine["exact"] == true && cosine["rel_mse"] == 0.0 && cosine["efficiency"].is_null());
    assert!(uniform["exact"] == false && uniform["efficiency"] == 1.0 && sandbox.read("a.svg").contains(">exact<"));
    sandbox.write(
        "speck.toml",
        "version = 1\nhide_emitters = true\n[camera]\nposition = [0, 1, 1]\nlook_at = [0, 0, 0]\n[materials]\nwhite = { color = 0.8 }\n\
         [objects]\nfloor = { shape = \"disk\", material = \"white\", scale = 9, facing = [0, 1, 0] }\n\
         lamp = { shape = \"sphere\", scale = 0.002, position = [0, 5, 0], emission = 4e6 }\n",
    );
    let missed = &sandbox.json(&format!("{command} speck.toml --spp 2"), 0)["results"][0];
    assert!(missed["variance"] == 0.0 && missed["exact"] == false, "{missed}");
}

#[test]
fn a_reference_never_shares_the_samples_that_it_judges() {
    let (sandbox, scene) = (Sandbox::new(), "box --size 16x16 --spp 16");
    sandbox.run(&format!("render {scene} --strategy mis -o reference.exr"), 0);
    // Each panel in turn becomes the reference, and then a bare copy of one does.
    for (reference, folder) in [("reference.exr", "a"), ("a/mis.exr", "b"), ("b/mis-rgb.exr", "c")] {
        let command = format!("compare {scene} --strategies mis --repeat 1 --reference {reference} --panels {folder}");
        assert!(column(&sandbox.json(&format!("{command} -o a.svg"), 0), "rel_mse")[0] > 1e-3, "{reference}");
    }
    assert!(sandbox.run("diff reference.exr reference.exr", 0)[1].contains("another --seed"));
}

#[test]
fn a_scene_that_a_program_changed_gets_a_reference_of_its_own() {
    let (folder, small) = (tempfile::tempdir().unwrap(), Overrides { size: Some([12, 8]), ..Overrides::default() });
    let scene = Scene::new(&load("glossy-floor".as_ref(), &small).unwrap()).unwrap();
    let changed = scene.with_material(0, reweight::bsdf::Material::default());
    let reference = Some(Reference::Rendered { budget: Some(Budget::Samples(8)), cache: Some(folder.path().into()) });
    let plan = Plan { reference, budget: Budget::Samples(2), repeats: Some(1), ..Plan::default() };
    let cached = |scene| matches!(Comparison::run(scene, &plan).unwrap().origin, Origin::Cached(_));
    assert_eq!([&scene, &changed, &scene].map(cached), [false, false, true]);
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
        ("--reference mis.exr --sweep floor.roughness=0.1,0.2", "leave out --reference"),
        ("--image theirs=mis.exr", "--size 8x8"),
        ("--image theirs=mis.exr --size 8x8 --latex mis.exr", "is an input"),
        ("--repeat 0", "from 1 to"),
        ("--labels a,b,c,d,e", "5 labels for 4 columns"),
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
        repeats: Some(2),
        reference: Some(Reference::Rendered { budget: None, cache: None }),
        ..Plan::default()
    };
    let comparison = Comparison::run(&scene, &plan).unwrap();
    let biased = |index: usize| comparison.trials[index].bias.as_ref().unwrap().found.is_some();
    assert_eq!([0, 1].map(biased), [false, true]);
    assert_eq!(comparison.ranking().len(), 1);
    assert!(Sheet::new(&comparison).draw().to_svg().contains("&lt;wrong&gt;"));
}

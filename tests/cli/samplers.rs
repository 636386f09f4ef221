//! Strategy options, and samplers and BRDFs of the user's own.

use std::f32::consts::FRAC_1_PI;
use std::sync::Arc;

use reweight::bsdf::{
    Brdf, BrdfPoint, Directions, FacetSampling, Ggx, Material, Replaces, Rgb, SurfacePoint, SurfaceSampler,
};
use reweight::compare::check::{Subject, check};
use reweight::glam::Vec3A;
use reweight::mc::{Moments, Uniforms};
use reweight::render::{Budget, Options, Picture, Renderer, Sampler, Settings, Strategy, render};
use reweight::scene::{Description, Overrides, Scene, load};

use crate::sandbox::Sandbox;

const NORMALS: &str = include_str!("../../examples/samplers/normals.toml");
const CAPS: &str = include_str!("../../examples/samplers/caps.toml");
const WARD: &str = include_str!("../../examples/samplers/ward.toml");

/// Textured, layered and clear materials under every kind of light.
const MIXED: &str = r#"size = [12, 8]
max_depth = 3
camera = { position = [0, 1.5, 4], look_at = [0, 0.3, 0] }
[objects]
floor = { shape = "rectangle", scale = 6, facing = [0, 1, 0], material = { type = "metal", roughness = { checker = [0.15, 0.5], tiles = 5 } } }
a = { shape = "sphere", scale = 0.5, position = [-1.1, 0.5, 0], material = { type = "principled", clearcoat = 1, roughness = 0.5 } }
b = { shape = "sphere", scale = 0.5, position = [0, 0.5, 0], material = { type = "glass", roughness = 0.3, distribution = "beckmann" } }
c = { shape = "sphere", scale = 0.5, position = [1.1, 0.5, 0], material = { type = "phong", specular = 0.4 } }
lamp = { shape = "cube", emission = 3, scale = 0.7, position = [-1, 3, -3] }
dim = { shape = "sphere", emission = 0.5, position = [2, 3, -2] }
[lights]
sky = { type = "sky", radiance = 0.1 }
bulb = { type = "point", position = [0, 3, 2], intensity = 2 }
sun = { type = "directional", direction = [1, -2, -1], irradiance = 0.3 }
"#;

const SHEET: &str = "size = [16, 16]\ncamera = { position = [0, 0, 100], fov = 0.5 }\n\
                     lights.sky = { type = 'sky', radiance = 1 }\n[objects.sheet]\nshape = 'rectangle'\n";

fn described(text: &str) -> Description {
    let sandbox = Sandbox::new();
    load(&sandbox.write("scene.toml", text), &Overrides::default()).unwrap()
}

fn picture(scene: &Scene, strategy: &Strategy, spp: u64) -> Picture {
    let settings = Settings { strategy: strategy.clone(), sampler: Sampler::Random, ..Settings::default() };
    render(scene, &settings, Budget::Samples(spp))
}

/// The mean of the green channel, and its variance.
fn brightness(picture: &Picture) -> [f64; 2] {
    let count = picture.pixels.len() as f64;
    let sums = picture.pixels.iter().fold([0.0; 2], |[a, b], pixel| [a + pixel.mean[1], b + pixel.variance[1]]);
    [f64::from(sums[0]) / count, f64::from(sums[1]) / count / count]
}

fn agree(a: [f64; 2], b: [f64; 2]) -> bool {
    (a[0] - b[0]).abs() < 4.0 * (a[1] + b[1]).sqrt()
}

fn wrong() -> String {
    NORMALS.replace("(4*dot(wo, h))", "4")
}

#[test]
fn every_option_converges_to_one_image_and_a_wrong_pdf_does_not() {
    let (sandbox, scene) = (Sandbox::new(), Scene::new(&described(MIXED)).unwrap());
    let all = "[sampler]\nreplaces = 'all'\nk = 0.5\npdf = 'max(wi.z, 0)^k * (k + 1)/(2*pi)'\n\
               sample = 'z = u3^(1/(k + 1)); r = sqrt(1 - z^2); vec(r*cos(2*pi*u2), r*sin(2*pi*u2), z)'";
    let files = [("caps", CAPS), ("normals", NORMALS), ("all", all), ("wrong", &wrong())];
    let [caps, normals, all, wrong] =
        files.map(|(name, text)| format!("mis:directions={}", sandbox.write(name, text).display()));
    let measure = |name: &str, spp| brightness(&picture(&scene, &name.parse().unwrap(), spp));
    let truth = measure("mis", 8192);
    let options = "mis:directions=ndf mis:directions=vndf lobe:directions=caps guided:directions=bounded \
                   mis:directions=cosine:heuristic=balance mis:heuristic=max light:lights=uniform mis:lights=uniform \
                   mis:lights=power:candidates=5 light:lights=product mis:lights=product:candidates=2 \
                   light:candidates=3 auto:directions=ndf:candidates=2";
    for name in options.split(' ').chain([&*caps, &normals, &all]) {
        assert!(agree(measure(name, 1024), truth), "{name}: {:?}, not {truth:?}", measure(name, 1024));
    }
    assert!(!agree(measure(&wrong, 1024), truth));
}

/// Rays and light samples must weigh the lamps alike, in the tree's inner nodes too and on both sides of a pane.
#[test]
fn picking_lights_by_their_highlights_keeps_the_image_and_lessens_the_noise() {
    let lamp = |place: i32| {
        format!(
            "lamp{place} = {{ shape = 'sphere', emission = 9, scale = 0.3, position = [{}, 1.5, -4] }}\n",
            place - 10
        )
    };
    let stage = "size = [12, 8]\nmax_depth = 3\ncamera = { position = [0, 1.5, 4], look_at = [0, 0, 0], fov = 20 }\n\
        lights.bulb = { type = 'point', position = [0, 3, 2], intensity = 20 }\n[objects]\n\
        floor = { shape = 'rectangle', scale = 3, facing = [0, 1, 0], material = { type = 'metal', roughness = 0.1 } }\n";
    let pane =
        "pane = { shape = 'rectangle', scale = 20, position = [0, 0, -3.5], material = { type = 'thin-glass' } }";
    for between in ["", pane] {
        let scene =
            Scene::new(&described(&(stage.to_owned() + &(0..21).map(lamp).collect::<String>() + between))).unwrap();
        let [tree, product] = ["mis:lights=tree", "mis:lights=product"]
            .map(|name| brightness(&picture(&scene, &name.parse().unwrap(), 8192)));
        assert!(agree(product, tree) && product[1] < 0.6 * tree[1], "{product:?} against {tree:?} with `{between}`");
    }
}

#[test]
fn options_change_the_noise_as_they_should() {
    let small = Overrides { size: Some([24, 16]), max_depth: Some(2), ..Overrides::default() };
    let scene = Scene::new(&load("plates".as_ref(), &small).unwrap()).unwrap();
    // The median pixel, since those on the edges of lamps hold most of the variance.
    let noise = |name: &str| {
        let mut noise: Vec<f32> =
            picture(&scene, &name.parse().unwrap(), 256).pixels.iter().map(|p| p.variance[1]).collect();
        *noise.select_nth_unstable_by(24 * 8, f32::total_cmp).1
    };
    let plain = noise("mis:lights=uniform");
    assert!(
        noise("mis:lights=uniform:candidates=8") < plain / 3.0
            && noise("mis:lights=uniform:sampler=sobol") < plain / 2.0
    );
    assert!(noise("mis:lights=tree") < plain);
}

#[test]
fn a_formula_draws_what_its_built_in_twin_draws() {
    let (sandbox, scene) = (Sandbox::new(), Scene::new(&described(MIXED)).unwrap());
    let scene = (0..scene.materials().len()).fold(scene, |scene, index| {
        match scene.materials()[index].material.is_transparent() {
            true => scene.with_material(index, Material::default()),
            false => scene,
        }
    });
    let typed = format!("mis:directions={}", sandbox.write("caps.toml", CAPS).display());
    let [typed, twin, other] =
        [&typed, "mis:directions=caps", "mis:directions=vndf"].map(|name| picture(&scene, &name.parse().unwrap(), 4));
    let alike = |other: &Picture| {
        typed.pixels.iter().zip(&other.pixels).filter(|(a, b)| (a.mean[1] - b.mean[1]).abs() < 1e-4).count()
    };
    assert!(alike(&twin) >= 94 && alike(&other) < 70, "{} {}", alike(&twin), alike(&other));
}

#[test]
fn the_built_in_ways_to_draw_microfacets_follow_their_pdfs() {
    let strategies =
        ["mis:directions=ndf", "mis:directions=vndf", "mis:directions=caps"].map(|name| name.parse().unwrap());
    for checked in check(&strategies.iter().flat_map(Subject::of_strategy).collect::<Vec<_>>(), 5_000, 0) {
        assert!(checked.passed(), "{checked}");
    }
}

#[test]
fn check_and_compare_find_a_wrong_jacobian() {
    let sandbox = Sandbox::new();
    sandbox.write("right.toml", format!("\u{feff}{}", NORMALS.replace('\n', "\r\n")));
    sandbox.write("wrong.toml", wrong());
    sandbox.write("sheet.toml", format!("{SHEET}material = {{ type = 'metal', roughness = 0.3 }}"));
    sandbox.run("check --strategy mis:directions=right.toml -n 5000", 0);
    assert_eq!(
        sandbox.json("check sheet.toml --strategy lobe:directions=wrong.toml -n 5000", 1)["picture"],
        "check.png"
    );
    let compared =
        "compare sheet.toml --strategies mis:directions=right.toml,mis:directions=wrong.toml --spp 4 --repeat 1";
    let results = &sandbox.json(compared, 0)["results"];
    assert!(results[0]["failed_check"].is_null() && results[1]["failed_check"].is_string(), "{results}");
    assert!(
        sandbox.run("render sheet.toml --strategy mis:directions=wrong.toml --spp 1", 0)[1].contains("fails its check")
    );
}

#[test]
fn mistakes_name_their_place_and_a_remedy() {
    let sandbox = Sandbox::new();
    for (from, to, words) in [
        ("D * h.z", "D * hh.z", "line 12: unknown name `hh`"),
        ("D * h.z", "D * hh.z", "D * hh.z / (4*dot(wo, h))\n   |     ^^"),
        ("u1 / (1", "wi.z / (1", "the names are wo, u1, u2, u3"),
        ("version = 1", "version = 2", "install a newer"),
        ("pdf =", "pfd =", "did you mean `pdf`"),
        ("[sampler]", "[sampler]\nreplaces = 'any'", "glossy"),
    ] {
        sandbox.write("mine.toml", NORMALS.replace(from, to));
        sandbox.refuses("render --strategy mis:directions=mine.toml", words);
    }
    sandbox.refuses("check --strategy mis:directions=none.toml", "no such file");
    for (options, words) in [
        ("directions=nfd", "ndf, vndf"),
        ("candidates=0", "from 1 to 1024"),
        ("balance", "OPTION=VALUE"),
        ("light=tree", "lights"),
        ("heuristic=max:heuristic=power", "twice"),
    ] {
        assert!(sandbox.run(&format!("render --strategy mis:{options}"), 2)[1].contains(words), "{options}");
    }
    sandbox.write("ward.toml", WARD.replace("tint * exp", "tnit * exp"));
    sandbox.refuses("render ward.toml", "line 15: unknown name `tnit`");
}

#[test]
fn a_typed_brdf_shows_its_albedo_and_passes_its_check() {
    // The second has the same keys in another order, and both are in one batch.
    let first = "{ type = 'formula', eval = 'k*tint * 3/(2*pi) * wo.z * wi.z^2', tint = { checker = [0.1, 0.4], tiles = 8 }, k = 2 }";
    let second = "{ type = 'formula', eval = 'k*tint/pi * wi.z * (uv.x > 0.5)', k = 0.5, tint = [1, 0.4, 0] }";
    let blend = format!("{SHEET}material = {{ type = 'blend', first = {first}, second = {second} }}");
    let scene = Scene::new(&described(&blend)).unwrap();
    assert!(agree(brightness(&picture(&scene, &Strategy::Mis, 256)), [(0.5 + 0.1) / 2.0, 0.0]));

    let subject = |text: &str| Subject::material("ward", described(text).materials[0].material.clone());
    let checked = check(&[subject(WARD), subject(&WARD.replace("* h.z^3", ""))], 50_000, 0);
    assert!(checked[0].passed() && !checked[1].passed(), "{}", checked[0]);
}

#[test]
fn sample_visible_false_draws_by_the_ndf_unless_the_strategy_says_otherwise() {
    let sandbox = Sandbox::new();
    let scene = |visible: bool| {
        let text = format!(
            "<scene version='3.0.0'><sensor type='perspective'><transform name='to_world'><lookat origin='0,-4,1' \
             target='0,0,0' up='0,0,1'/></transform></sensor><emitter type='constant'/><shape type='rectangle'>\
             <bsdf type='roughconductor'><boolean name='sample_visible' value='{visible}'/></bsdf></shape></scene>"
        );
        let small = Overrides { size: Some([8, 8]), ..Overrides::default() };
        Scene::new(&load(&sandbox.write("scene.xml", text), &small).unwrap()).unwrap()
    };
    let seen = |visible, name: &str| brightness(&picture(&scene(visible), &name.parse().unwrap(), 16));
    assert_eq!(
        [seen(false, "lobe"), seen(false, "lobe:directions=bounded")],
        [seen(true, "lobe:directions=ndf"), seen(true, "lobe")]
    );
    assert_ne!(seen(false, "lobe"), seen(true, "lobe"));
}

/// Widens each glossy lobe by a factor that depends on the point.
struct ByPoint;

impl SurfaceSampler for ByPoint {
    fn sample(&self, at: &SurfacePoint, uniforms: &mut Uniforms) -> Option<Vec3A> {
        let alpha = at.alpha * (1.0 + at.uv.x + at.position.x.abs().min(1.0));
        assert!(at.lobes.iter().any(|lobe| lobe.alpha == at.alpha && lobe.probability > 0.0));
        Ggx { alpha }.sample(FacetSampling::Bounded, at.wo, uniforms.square)
    }

    fn pdf(&self, at: &SurfacePoint, wi: Vec3A) -> f32 {
        Ggx { alpha: at.alpha * (1.0 + at.uv.x + at.position.x.abs().min(1.0)) }.pdf(FacetSampling::Bounded, at.wo, wi)
    }

    fn replaces(&self) -> Replaces {
        Replaces::Glossy
    }
}

#[test]
fn a_sampler_in_rust_sees_the_point_and_gets_mis() {
    let scene = Scene::new(&described(MIXED)).unwrap();
    let options = Options { directions: Some(Directions::Own(Arc::new(ByPoint))), ..Options::NONE };
    let [own, mis] =
        [Strategy::Mis.with("by point", options), Strategy::Mis].map(|with| brightness(&picture(&scene, &with, 1024)));
    assert!(agree(own, mis) && own != mis);
}

#[derive(Debug)]
struct Paper;

impl Brdf for Paper {
    fn eval_at(&self, at: &BrdfPoint, wi: Vec3A) -> Rgb {
        Rgb::splat(if wi.z < 0.0 { 0.6 * at.uv.x } else { 0.25 } * wi.z.abs() * FRAC_1_PI)
    }

    fn eta(&self) -> Option<f32> {
        Some(1.0)
    }
}

#[test]
fn a_brdf_in_rust_sees_uv_and_transmits() {
    let mut description = described(SHEET);
    description.materials[0].material = Material::Custom(Arc::new(Paper));
    assert!(check(&[Subject::material("paper", description.materials[0].material.clone())], 5_000, 0)[0].passed());
    for strategy in [Strategy::Uniform, Strategy::Light, Strategy::Mis] {
        let picture = picture(&Scene::new(&description).unwrap(), &strategy, 256);
        let left: Moments = picture.pixels.iter().step_by(16).map(|pixel| f64::from(pixel.mean[1])).collect();
        assert!(agree(brightness(&picture), [0.55, 0.0]) && (left.mean[0] - 0.55).abs() > 0.1, "{strategy:?}");
    }
}

#[test]
fn the_techniques_shares_sum_to_the_image() {
    let scene = Scene::new(&described(&MIXED.replace("sky = {", "# {"))).unwrap();
    let sums = |strategy: Strategy| {
        let renderer = Renderer::new(&scene, Settings { strategy, ..Settings::default() }, Budget::Samples(16));
        let pixel = [3, 6];
        let mean = renderer.paths(pixel, 16).into_iter().map(reweight::bsdf::luminance).sum::<f32>() / 16.0;
        let [scattered, sampled] = renderer.shares(16)[6 * 12 + 3];
        assert!((scattered + sampled - mean).abs() < 1e-3 * mean);
        scattered / mean
    };
    assert!(sums(Strategy::Light).abs() < 1e-4 && (0.02..0.98).contains(&sums(Strategy::Mis)));
}

#[test]
fn hemisphere_takes_any_material_and_sampler() {
    let sandbox = Sandbox::new();
    sandbox.write("ward.toml", WARD);
    sandbox.write("caps.toml", CAPS);
    let arguments =
        "estimate hemisphere --scene ward.toml --material ward --roughness 0.2 -n 20000 --directions lobe,caps.toml";
    let results = &sandbox.json(&format!("{arguments} --plot ward.svg"), 0)["results"];
    let figures = |index: usize| {
        [results[index]["estimate"].as_f64().unwrap(), results[index]["std_error"].as_f64().unwrap().powi(2)]
    };
    assert!(agree(figures(0), figures(1)) && results[1]["method"] == "caps.toml");
    assert!(sandbox.read("ward.svg").contains("Variance against roughness"));
    sandbox.refuses("estimate hemisphere --scene plates", "polished, glossy");
}

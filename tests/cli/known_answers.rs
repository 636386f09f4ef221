//! Scenes that are far, tiny, degenerate or zero, whose mean is known on paper.

use reweight::render::{Budget, Settings, Strategy, render};
use reweight::scene::Scene;

use crate::sandbox::Sandbox;

const SKY: &str = "<emitter type='constant'/>";
const GLOW: &str = "<emitter type='area'/>";
const FRONT: View = (15.0, [0.0, 0.0, 4.0], [0.0; 3]);
/// Sees the square from -2 to 2 in the plane z = 0.
const WIDE: View = (90.0, [0.0, 0.0, 2.0], [0.0; 3]);

/// The field of view, the position and the target.
type View = (f64, [f64; 3], [f64; 3]);

fn shape(kind: &str, steps: &str, inside: &str) -> String {
    format!("<shape type='{kind}'><transform name='to_world'>{steps}</transform>{inside}</shape>")
}

fn file(name: &str) -> String {
    format!("<string name='filename' value='{name}'/>")
}

#[track_caller]
fn assert_mean(sandbox: &Sandbox, (fov, [x, y, z], [u, v, w]): View, body: &str, expected: f64) {
    let text = format!(
        "<scene version='3.0.0'><sensor type='perspective'><float name='fov' value='{fov}'/>
         <float name='near_clip' value='1e-12'/><float name='far_clip' value='1e20'/>
         <transform name='to_world'><lookat origin='{x} {y} {z}' target='{u} {v} {w}' up='0 1 0.001'/></transform>
         <film type='hdrfilm'><integer name='width' value='16'/><integer name='height' value='16'/><rfilter type='box'/>
         </film></sensor>{body}</scene>"
    );
    let scene = Scene::new(&sandbox.load("case.xml", text).unwrap()).unwrap();
    for settings in [Settings::default(), Settings { strategy: Strategy::Lobe, ..Settings::default() }] {
        let picture = render(&scene, &settings, Budget::Samples(128));
        let mean = picture.average(|pixel| pixel.mean[1]);
        let std_error = (picture.average(|pixel| pixel.variance[1]) / 256.0).sqrt();
        let allowed = 4.0 * std_error + 2e-3 * expected;
        assert!(
            (mean - expected).abs() <= allowed,
            "{mean} ± {std_error} under {}, for {expected}: {body}",
            settings.strategy.name()
        );
    }
}

#[test]
fn furnaces_keep_their_energy() {
    let sandbox = Sandbox::new();
    for (bsdf, expected) in [
        ("<bsdf type='diffuse'/>", 0.5),
        ("<bsdf type='dielectric'/>", 1.0),
        ("<bsdf type='thindielectric'/>", 1.0),
        ("<bsdf type='null'/>", 1.0),
        ("<bsdf type='roughconductor'><float name='alpha' value='0'/></bsdf>", 1.0),
        ("<bsdf type='roughconductor'><float name='alpha' value='1e-9'/></bsdf>", 1.0),
        ("<bsdf type='roughdielectric'><float name='int_ior' value='1'/><float name='ext_ior' value='1'/></bsdf>", 1.0),
        (
            "<bsdf type='roughplastic'><rgb name='diffuse_reflectance' value='0'/><rgb name='specular_reflectance' value='0'/></bsdf>",
            0.0,
        ),
        (
            "<bsdf type='phong'><rgb name='diffuse_reflectance' value='0'/><rgb name='specular_reflectance' value='0'/></bsdf>",
            0.0,
        ),
        (
            "<bsdf type='mixturebsdf'><string name='weights' value='0.2, 0.4'/><bsdf type='diffuse'/><bsdf type='conductor'/></bsdf>",
            0.5,
        ),
    ] {
        assert_mean(&sandbox, FRONT, &(shape("sphere", "", bsdf) + SKY), expected);
    }
    let inward = format!("<boolean name='flip_normals' value='true'/><bsdf type='diffuse'/>{GLOW}");
    for kind in ["sphere", "cube"] {
        assert_mean(&sandbox, (15.0, [0.0, 0.0, 0.3], [0.0; 3]), &shape(kind, "", &inward), 2.0);
    }
}

#[test]
fn a_convex_body_shows_its_albedo_at_any_size_and_distance() {
    let sandbox = Sandbox::new();
    sandbox.write("wall.obj", "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nf 1 2 3 4");
    for (kind, inside) in
        [("sphere", String::new()), ("cube", String::new()), ("disk", String::new()), ("obj", file("wall.obj"))]
    {
        for (size, away, distance) in [(1.0, 1e4, 4.0), (1.0, 0.0, 1e4), (1e-6, 0.0, 4.0), (1e9, 0.0, 4.0)] {
            let steps = format!("<rotate y='1' angle='20'/><scale value='{size}'/><translate x='{away}' y='{away}'/>");
            let view = (50.0 / distance, [away, away, size * distance], [away, away, 0.0]);
            assert_mean(&sandbox, view, &(shape(kind, &steps, &inside) + SKY), 0.5);
        }
    }
}

#[test]
fn no_light_enters_a_closed_box_and_none_comes_from_nothing() {
    let sandbox = Sandbox::new();
    let walls = shape("cube", "", "<bsdf type='twosided'><bsdf type='diffuse'/></bsdf>");
    assert_mean(&sandbox, (90.0, [0.0; 3], [1.0; 3]), &(walls + SKY), 0.0);
    let dark = "<emitter type='area'><rgb name='radiance' value='0'/></emitter>";
    for body in
        [String::new(), shape("sphere", "", ""), shape("sphere", "", dark), shape("cube", "<scale value='0'/>", GLOW)]
    {
        assert_mean(&sandbox, FRONT, &body, 0.0);
    }
}

#[test]
fn emitters_cover_their_area_whatever_their_faces() {
    let sandbox = Sandbox::new();
    sandbox.write("sliver.obj", "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 2 0 0\nf 1 2 3 4\nf 1 2 5\nf 1 1 1");
    sandbox.write("back.obj", "v -2 -2 0\nv -1 -2 0\nv -2 -1 0\nf -3 -2 -1\nv 0 0 0\nv 2 0 0\nv 0 2 0\nf -3 -2 -1");
    sandbox.write("ell.obj", "v 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\nv 2 0 0\nf 1 2 3 4 5 6");
    for (name, area) in [("sliver.obj", 1.0), ("back.obj", 2.5), ("ell.obj", 3.0)] {
        assert_mean(&sandbox, WIDE, &shape("obj", "", &(file(name) + GLOW)), area / 16.0);
    }
    assert_mean(&sandbox, WIDE, &shape("rectangle", "<scale z='0'/>", GLOW), 0.25);
    assert_mean(&sandbox, WIDE, &shape("rectangle", "<scale x='-1'/>", GLOW), 0.25);
    assert_mean(&sandbox, WIDE, &shape("obj", "<scale x='-1'/>", &(file("ell.obj") + GLOW)), 0.0);
}

#[test]
fn a_panel_lights_by_its_form_factor_whatever_its_normals() {
    let sandbox = Sandbox::new();
    sandbox.write("panel.obj", "v -1 1 -1\nv 1 1 -1\nv 1 1 1\nv -1 1 1\nvn 0.5 -0.866025 0\nf 1//1 2//1 3//1 4//1");
    let body = shape("obj", "", &(file("panel.obj") + GLOW)) + &shape("rectangle", "<rotate x='1' angle='-90'/>", "");
    assert_mean(&sandbox, (1.0, [0.0, 0.5, 0.5], [0.0; 3]), &body, 0.277_063);
}

#[test]
fn pictures_keep_their_values() {
    let sandbox = Sandbox::new();
    sandbox.picture("grey.png", &[[128, 128, 128, 255]]);
    let painted =
        format!("<bsdf type='diffuse'><texture type='bitmap' name='reflectance'>{}</texture></bsdf>", file("grey.png"));
    assert_mean(&sandbox, FRONT, &(shape("sphere", "", &painted) + SKY), 0.2159);

    let map = format!("<emitter type='envmap'>{}</emitter>", file("map.hdr"));
    let write = |rows: usize, texels: Vec<u8>| {
        sandbox.write(
            "map.hdr",
            [format!("#?RGBE\nFORMAT=32-bit_rle_rgbe\n\n-Y {rows} +X 1\n").into_bytes(), texels].concat(),
        )
    };
    let bright = [160, 160, 160, 134];
    write(1, bright.to_vec());
    assert_mean(&sandbox, FRONT, &(shape("sphere", "", "") + &map), 20.0);
    write(10, [&bright[..], &[0; 36]].concat());
    assert_mean(&sandbox, (15.0, [0.0; 3], [0.0, -1.0, 0.0]), &map, 0.0);
    write(2, vec![0; 8]);
    assert_mean(&sandbox, FRONT, &(shape("sphere", "", "") + &map), 0.0);
}

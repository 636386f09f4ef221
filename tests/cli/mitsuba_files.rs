//! Mitsuba's XML, in both dialects.

use reweight::bsdf::{Material, Rgb};
use reweight::glam::{Vec2, Vec3, Vec3A};
use reweight::scene::{Description, Filter, FovAxis, Light, Projection, SceneError};

use crate::sandbox::Sandbox;
use crate::scene_files::{assert_refused, mesh, survives_damage};

fn load(sandbox: &Sandbox, body: &str) -> Result<Description, SceneError> {
    sandbox.load("scene.xml", format!("<scene version='3.0.0'>\n{body}\n</scene>"))
}

const NEW: &str = r#"<scene version="3.0.0"><default name="a" value="0.25"/><default name="ab" value="7"/>
<integrator type="path"><integer name="max_depth" value="$ab"/></integrator>
<sensor type="thinlens"><float name="fov" value="30"/><string name="fov_axis" value="smaller"/>
  <float name="aperture_radius" value="0.1"/><float name="focus_distance" value="4"/>
  <transform name="to_world"><lookat origin="0, 0, 4" target="0 0 0" up="0,1,0"/></transform>
  <film type="hdrfilm"><integer name="width" value="8"/><rfilter type="tent"/></film></sensor>
<shape type="sphere"><point name="center" x="1"/><ref id="inner"/>
  <transform name="to_world"><scale value="2"/><rotate z="1" angle="90"/><translate value="0 0 1"/></transform></shape>
<bsdf type="twosided"><bsdf type="roughplastic" id="inner"><float name="alpha" value="$a"/>
  <string name="int_ior" value="water"/><texture type="checkerboard" name="diffuse_reflectance"/></bsdf></bsdf>
<emitter type="spot"><spectrum name="intensity" value="400:1, 700:2"/></emitter></scene>"#;

#[test]
fn parameters_references_and_transforms_mean_what_they_do_in_mitsuba() {
    let sandbox = Sandbox::new();
    let scene = sandbox.load("scene.xml", NEW).unwrap();
    assert_eq!((scene.size, scene.max_depth, scene.filter), ([8, 576], Some(7), Filter::Tent { radius: 1.0 }));
    let lens = Projection::Perspective { fov: 30.0, axis: FovAxis::Smaller, aperture_radius: 0.1, focus_distance: 4.0 };
    assert_eq!(scene.camera.projection, lens);
    assert_eq!(scene.camera.to_world.transform_point3(Vec3::new(1.0, 1.0, -4.0)), Vec3::new(1.0, 1.0, 0.0));
    assert!(scene.objects[0].to_world.translation.abs_diff_eq(Vec3A::new(0.0, 2.0, 1.0), 1e-6));
    assert_eq!(scene.materials[0].material.roughness(), Some(0.25));
    for key in ["a", "inner.roughness"] {
        let changed = sandbox.load_with("scene.xml", NEW, &[(key, "0.5")]).unwrap();
        assert_eq!(changed.materials[0].material.roughness(), Some(0.5));
        assert_ne!(changed.fingerprint, scene.fingerprint);
    }
    assert_refused(sandbox.load_with("scene.xml", NEW, &[("abb", "1")]), &["--set abb=1", "did you mean `ab`"]);
    assert_eq!(Sandbox::new().load("moved.xml", NEW).unwrap().fingerprint, scene.fingerprint);
}

#[test]
fn the_old_dialect_gives_the_same_scene_with_one_notice() {
    let renames = [
        ("3.0.0", "0.5.0"),
        ("max_depth", "maxDepth"),
        ("fov_axis", "fovAxis"),
        ("to_world", "toWorld"),
        ("lookat", "lookAt"),
        ("int_ior", "intIOR"),
        ("diffuse_reflectance", "diffuseReflectance"),
        ("\"path\"", "\"bdpt\""),
        ("hdrfilm", "ldrfilm"),
        ("\n", "<!-- -- -->\r\n"),
    ];
    let old =
        renames.iter().fold(format!("\u{feff}\n<?xml version='1.0'?>{NEW}"), |text, (new, old)| text.replace(new, old));
    let [new, old] = [NEW, &old].map(|text| Sandbox::new().load("scene.xml", text).unwrap());
    let picture = |scene: &Description| {
        format!("{:?}", (scene.camera, &scene.objects, &scene.materials, &scene.lights, scene.max_depth))
    };
    assert_eq!(picture(&old), picture(&new));
    assert!(matches!(&old.notices[..], [only] if only.contains("bdpt") && only.contains("ldrfilm")));
}

#[test]
fn spectra_become_the_colours_that_mitsuba_3_9_gives() {
    let sandbox = Sandbox::new();
    sandbox.write("ramp.spd", "# nm\n400 1\n700 2\n");
    for (spectrum, expected) in [
        ("value='2'", [2.4096, 1.8966, 1.8178]),
        ("value='400:1, 700:2'", [2.1400, 1.4042, 1.0171]),
        ("filename='ramp.spd'", [2.1400, 1.4042, 1.0171]),
    ] {
        let scene =
            load(&sandbox, &format!("<emitter type='constant'><spectrum name='radiance' {spectrum}/></emitter>"));
        let Light::Sky { radiance } = scene.unwrap().lights[0] else { panic!() };
        assert!(radiance.abs_diff_eq(expected.into(), 1e-3), "{radiance}");
    }
    let shape =
        "<shape type='disk'><bsdf type='diffuse'><spectrum name='reflectance' value='400:0, 700:1'/></bsdf></shape>";
    let Material::Diffuse { reflectance } = &load(&sandbox, shape).unwrap().materials[0].material else { panic!() };
    assert!(reflectance.color(Vec2::ZERO).abs_diff_eq(Rgb::from([0.8041, 0.4765, 0.1360]), 1e-3));
}

#[test]
fn a_mirror_turns_over_only_meshes_without_saved_normals() {
    let sandbox = Sandbox::new();
    sandbox.write("bare.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0.25\nf 1/1 2/1 3/1");
    sandbox.write("with.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nvn 0 0 -1\nf 1//1 2//1 3//1");
    let shape = |file| {
        format!(
            "<shape type='obj'><string name='filename' value='{file}'/><transform name='to_world'><scale x='-1'/></transform></shape>"
        )
    };
    let scene = load(&sandbox, &(shape("bare.obj") + &shape(".\\WITH.obj"))).unwrap();
    assert_eq!([0, 1].map(|object| scene.objects[object].flip_normals), [true, false]);
    assert_eq!((mesh(&scene, 0).normals[0], mesh(&scene, 0).uvs[0].y), (Vec3::Z, 0.75));
    assert_eq!(mesh(&scene, 1).triangles, [[0, 2, 1]]);
}

#[test]
fn instances_share_their_mesh_and_includes_find_their_own_files() {
    let sandbox = Sandbox::new();
    sandbox.write("parts/leaf.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3");
    let group =
        "<shape type='shapegroup' id='g'><shape type='obj'><string name='filename' value='leaf.obj'/></shape></shape>";
    sandbox.write("parts/group.xml", format!("<scene version='3.0.0'>{group}</scene>"));
    let instance = |x| {
        format!(
            "<shape type='instance'><ref id='g'/><transform name='to_world'><translate x='{x}'/></transform></shape>"
        )
    };
    let scene =
        load(&sandbox, &format!("<include filename='parts/group.xml'/>{}{}", instance(1), instance(2))).unwrap();
    assert_eq!(scene.objects.iter().map(|object| object.to_world.translation.x).collect::<Vec<_>>(), [1.0, 2.0]);
    assert!(std::ptr::eq(mesh(&scene, 0), mesh(&scene, 1)));
    assert_eq!(scene.files.len(), 3);
}

#[test]
fn markup_that_only_a_lenient_parser_takes_is_read() {
    let text = "\n<?xml version='1.0'?><!DOCTYPE scene [<!ENTITY a 'b'>]><!-- a -- b --><scene version='3.0.0'>\
                <bsdf type='diffuse' id='salt & pepper'/><emitter type='area' id='lamp'/>\
                <shape type='cube'><ref id='salt &amp; pepper'/><ref id='lamp'/></shape></scene>\n\0";
    let scene = Sandbox::new().load("scene.xml", text).unwrap();
    assert!(scene.materials[0].name == "salt & pepper" && scene.objects[0].emission.is_some());
}

#[test]
fn what_would_change_the_picture_is_refused_by_name_and_line() {
    let sandbox = Sandbox::new();
    let sphere = |inside: &str| format!("<shape type='sphere'>{inside}</shape>");
    for (body, part) in [
        (sphere("<bsdf type='velvet'/>"), "velvet"),
        (sphere("<medium type='homogeneous'/>"), "interior"),
        (sphere("<float name='radus' value='2'/>"), "did you mean `radius`"),
        (sphere("<float name='radius' value='0,5'/>"), "a point for decimals"),
        (sphere("<float name='radius' value='$r'/>"), "--set r=VALUE"),
        (sphere("<ref id='nothing'/>"), "nothing"),
        (sphere("<emitter type='area'><rgb name='radiance' value='nan'/></emitter>"), "finite"),
        (sphere("<bsdf type='conductor'><string name='material' value='Goold'/></bsdf>"), "`gold`"),
        ("<shape type='sdfgrid'/>".into(), "sdfgrid"),
        ("<sensor type='perspective'><medium type='vdb'/></sensor>".into(), "vdb"),
        ("<shape type='ply'><string name='filename' value='lost.ply'/></shape>".into(), "lost.ply"),
        ("<shape type='cube'></shap>".into(), "malformed"),
    ] {
        assert_refused(load(&sandbox, &body), &["scene.xml, line 2", part]);
    }
}

#[test]
fn cycles_and_explosions_are_refused() {
    let sandbox = Sandbox::new();
    let used = "<shape type='cube'><ref id='b0'/></shape>";
    assert_refused(load(&sandbox, "<include filename='scene.xml'/>"), &["include itself"]);
    assert_refused(load(&sandbox, &format!("<bsdf type='twosided' id='b0'><ref id='b0'/></bsdf>{used}")), &["itself"]);
    let doubling = |line: &dyn Fn(u32, u32) -> String| (0..25).rev().map(|k| line(k, k + 1)).collect::<String>();
    let blends =
        doubling(&|k, next| format!("<bsdf type='blendbsdf' id='b{k}'><ref id='b{next}'/><ref id='b{next}'/></bsdf>"));
    assert_refused(load(&sandbox, &format!("<bsdf type='diffuse' id='b25'/>{blends}{used}")), &["parts"]);
    let defaults = doubling(&|k, next| format!("<default name='p{k}' value='$p{next} $p{next}'/>"));
    assert_refused(load(&sandbox, &format!("<default name='p25' value='x'/>{defaults}")), &["longer than"]);
    for level in 0..12 {
        let next = if level < 11 { format!("<include filename='{}.xml'/>", level + 1) } else { String::new() };
        sandbox.write(&format!("{level}.xml"), format!("<scene>{}</scene>", next.repeat(9)));
    }
    assert_refused(load(&sandbox, "<include filename='0.xml'/>"), &["includes go beyond"]);
    assert_refused(load(&sandbox, &"<bsdf type='a/>'>".repeat(100_000)), &["nest"]);
    let group = format!("<shape type='shapegroup' id='g'>{}</shape>", "<shape type='cube'/>".repeat(2000));
    assert_refused(
        load(&sandbox, &(group + &"<shape type='instance'><ref id='g'/></shape>".repeat(2000))),
        &["objects"],
    );
}

#[test]
fn damaged_xml_never_panics() {
    survives_damage(&Sandbox::new(), "scene.xml", NEW.as_bytes());
}

//! `reweight check`.

use serde_json::Value;

use crate::sandbox::Sandbox;

const TOO_BRIGHT: &str = r#"<scene version="3.0.0">
  <bsdf type="diffuse" id="fine"/>
  <bsdf type="roughconductor" id="glowing"><rgb name="specular_reflectance" value="1.2"/></bsdf>
  <bsdf type="blendbsdf" id="both"><float name="weight" value="0.1"/><ref id="fine"/><ref id="glowing"/></bsdf>
  <shape type="sphere"><ref id="glowing"/></shape>
  <shape type="cube"><ref id="both"/></shape>
</scene>"#;

#[test]
fn the_built_ins_pass_alike_on_any_number_of_threads_and_leave_no_file() {
    let sandbox = Sandbox::new();
    let json = sandbox.json("check -n 5000 --threads 1", 0);
    assert_eq!(json["passed"], true, "{json}");
    assert_eq!(json, sandbox.json("check -n 5000 --threads 3", 0));
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn a_material_that_makes_light_is_named_and_drawn() {
    let sandbox = Sandbox::new();
    sandbox.write("scene.xml", TOO_BRIGHT);
    let json = sandbox.json("check scene.xml -n 5000", 1);
    let failed: Vec<&Value> = json["results"].as_array().unwrap().iter().filter(|row| row["passed"] == false).collect();
    assert_eq!(failed.len(), 1, "{json}");
    let energy = &failed[0]["findings"][3];
    assert_eq!([&failed[0]["name"], &energy["test"], &energy["status"]], ["glowing", "energy", "failed"]);
    assert!((energy["value"].as_f64().unwrap() - 1.2).abs() < 0.01, "{energy}");
    assert!(sandbox.path(json["picture"].as_str().unwrap()).is_file());
}

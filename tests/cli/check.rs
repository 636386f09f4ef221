//! `reweight check`.

use assert_cmd::Command;
use serde_json::Value;

const TOO_BRIGHT: &str = r#"<scene version="3.0.0">
  <bsdf type="diffuse" id="fine"/>
  <bsdf type="roughconductor" id="glowing"><rgb name="specular_reflectance" value="1.2"/></bsdf>
  <bsdf type="blendbsdf" id="both"><float name="weight" value="0.1"/><ref id="fine"/><ref id="glowing"/></bsdf>
  <shape type="sphere"><ref id="glowing"/></shape>
  <shape type="cube"><ref id="both"/></shape>
</scene>"#;

/// The exit status and the JSON of a check run in `folder`.
fn check(folder: &std::path::Path, arguments: &[&str]) -> (Option<i32>, Value) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_reweight"));
    let output = command.current_dir(folder).args(["check", "--json", "-n", "5000"]).args(arguments).output().unwrap();
    let json = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    (output.status.code(), json)
}

#[test]
fn the_built_ins_pass_alike_on_any_number_of_threads_and_leave_no_file() {
    let folder = tempfile::tempdir().unwrap();
    let (status, json) = check(folder.path(), &["--threads", "1"]);
    assert_eq!((status, &json["passed"]), (Some(0), &Value::Bool(true)), "{json}");
    assert_eq!(json, check(folder.path(), &["--threads", "3"]).1);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_material_that_makes_light_is_named_and_drawn() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("scene.xml"), TOO_BRIGHT).unwrap();
    let (status, json) = check(folder.path(), &["scene.xml"]);
    let failed: Vec<&Value> = json["results"].as_array().unwrap().iter().filter(|row| row["passed"] == false).collect();
    assert_eq!((status, failed.len()), (Some(1), 1), "{json}");
    let energy = &failed[0]["findings"][3];
    assert_eq!([&failed[0]["name"], &energy["test"], &energy["status"]], ["glowing", "energy", "failed"]);
    assert!((energy["value"].as_f64().unwrap() - 1.2).abs() < 0.01, "{energy}");
    assert!(folder.path().join(json["picture"].as_str().unwrap()).is_file());
}

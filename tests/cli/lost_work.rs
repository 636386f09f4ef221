//! No command costs the user a file or a render.

use crate::sandbox::Sandbox;

const WEIGHTS: &str = "log_weight,f\n0,1\n-1,2\n0.5,3\n";

#[test]
fn no_output_replaces_an_input_or_another_output() {
    let sandbox = Sandbox::new();
    sandbox.run("render box --size 8x8 --spp 1 -o wood.png -o reference.exr", 0);
    sandbox.write("s.toml", &sandbox.run("scenes box", 0)[0]);
    sandbox.write("w.csv", WEIGHTS);
    let contents =
        || ["wood.png", "reference.exr", "s.toml", "w.csv"].map(|name| std::fs::read(sandbox.path(name)).unwrap());
    let before = contents();
    for command in ["compare", "inspect", "render"] {
        sandbox.refuses(&format!("{command} s.toml --env wood.png -o ./wood.png"), "is an input");
    }
    sandbox.refuses("compare s.toml --csv s.toml", "is an input");
    sandbox.refuses("diff wood.png wood.png -o wood.png", "is an input");
    sandbox.refuses("estimate weights w.csv --smoothed w.csv", "is an input");
    sandbox.refuses("estimate weights w.csv --smoothed o.csv --csv ./o.csv", "two outputs");
    let panels = "compare box --size 8x8 --spp 2 --strategies mis --reference-spp 4 --panels";
    sandbox.refuses(&format!("{panels} ."), "reference.exr is not from an earlier run");
    assert!(contents() == before);
    for _ in 0..2 {
        sandbox.run(&format!("{panels} panels"), 0);
    }
}

#[cfg(unix)]
#[test]
fn a_log_is_appended_to_and_a_private_file_stays_private() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    let log = std::fs::File::options().append(true).open(sandbox.write("log", "earlier\n")).unwrap();
    assert!(sandbox.command("estimate tail -n 100 --csv /dev/stdout").stdout(log).status().unwrap().success());
    assert!(sandbox.read("log").starts_with("earlier\n") && sandbox.read("log").contains(",std_error,"));

    let private = sandbox.write("private.csv", "");
    std::fs::set_permissions(&private, PermissionsExt::from_mode(0o600)).unwrap();
    sandbox.run("estimate tail -n 100 --csv private.csv", 0);
    assert_eq!(private.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    std::fs::set_permissions(&private, PermissionsExt::from_mode(0o400)).unwrap();
    sandbox.refuses("estimate tail -n 100 --csv private.csv", "write-protected");
}

#[test]
fn gzip_is_read_as_the_table_inside() {
    use std::io::Write;
    let sandbox = Sandbox::new();
    sandbox.write("w.csv", WEIGHTS);
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(WEIGHTS.as_bytes()).unwrap();
    let packed = packer.finish().unwrap();
    sandbox.write("w.csv.gz", &packed);
    assert_eq!(
        sandbox.json("estimate weights w.csv.gz", 0)["results"],
        sandbox.json("estimate weights w.csv", 0)["results"]
    );
    sandbox.write("cut.csv.gz", &packed[..packed.len() - 12]);
    sandbox.refuses("estimate weights cut.csv.gz", "cut.csv.gz");
}

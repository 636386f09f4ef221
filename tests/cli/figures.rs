//! What `compare` writes for a lecture or a paper. The HTML pages are tested in a browser, in `tests/page`.

use std::io::Read;

use reweight::render::Picture;

use crate::sandbox::Sandbox;

const QUICK: &str = "compare --size 40x25 --spp 4 --repeat 3 --reference-spp 32";

fn texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    document.descendants().filter(|node| node.has_tag_name("text")).map(|node| node.text().unwrap().into()).collect()
}

#[test]
fn rows_titles_labels_and_layouts_are_the_users_to_choose() {
    let (sandbox, command) = (Sandbox::new(), format!("{QUICK} --strategies lobe,mis --title A&B --labels ,ours_1"));
    sandbox.run(&format!("{command} --layout slide --rows render,flip -o slide.png -o slide.svg"), 0);
    let ((width, height), svg) =
        (image::image_dimensions(sandbox.path("slide.png")).unwrap(), sandbox.read("slide.svg"));
    assert_eq!(9 * width, 16 * height);
    assert_eq!(texts(&svg)[..4], ["A&B", "lobe", "ours_1", "reference"]);
    // Three renders, two maps and a colour bar.
    assert_eq!(svg.matches("<image").count(), 6);

    sandbox.run(&format!("{command} --layout paper -o paper.pdf --latex table.tex"), 0);
    let bytes = std::fs::read(sandbox.path("paper.pdf")).unwrap();
    let pdf = String::from_utf8_lossy(&bytes);
    assert!(["/FontFile2", "<005F>", "/Interpolate false"].iter().all(|part| pdf.contains(part)));
    let width: f32 = pdf.split("/MediaBox [0 0 ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!((width - 240.0).abs() < 0.01);
    let starts = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"\nstream\n"));
    let shows_text = |at: usize| {
        let mut page = String::new();
        flate2::read::ZlibDecoder::new(&bytes[at + 8..]).read_to_string(&mut page).is_ok() && page.contains(" Tj")
    };
    assert_eq!(starts.filter(|&at| shows_text(at)).count(), 1);
    let table = sandbox.read("table.tex");
    assert!(table.contains("\n{ours\\_1} & 4 & ") && table.is_ascii(), "{table}");
}

#[test]
fn another_renderers_image_is_measured_as_a_strategy_is() {
    let sandbox = Sandbox::new();
    let first =
        sandbox.json(&format!("{QUICK} --strategies lobe --panels panels -o a.svg").replace("repeat 3", "repeat 1"), 0);
    let images = "--image theirs=panels/lobe-rgb.exr --image png=panels/lobe.png";
    let report = sandbox.json(&format!("{QUICK} --strategies mis {images} -o a.svg -o a.html"), 0);
    let [ours, theirs, png] = [&first["results"][0], &report["results"][1], &report["results"][2]];
    assert_eq!([&theirs["trimmed_rel_mse"], &theirs["flip"]], [&ours["trimmed_rel_mse"], &ours["flip"]]);
    assert!(theirs["strategy"] == "theirs" && theirs["efficiency"].is_null() && png["bias"].is_null());

    let plain = exr::meta::MetaData::read_from_file(sandbox.path("panels/lobe-rgb.exr"), true).unwrap();
    assert_eq!(
        plain.headers[0].channels.list.iter().map(|channel| channel.name.to_string()).collect::<String>(),
        "BGR"
    );
    assert_eq!(Picture::read_exr(sandbox.path("panels/lobe.exr")).unwrap().spp(), 4.0);
    let size = |name: &str| image::image_dimensions(sandbox.path(&format!("panels/lobe-{name}.png"))).unwrap();
    assert_eq!(["crop1", "error", "flip"].map(size), [(8, 6), (40, 25), (40, 25)]);
}

#[test]
fn several_scenes_give_one_table_with_the_geometric_mean() {
    let (sandbox, command) = (Sandbox::new(), format!("{QUICK} box a/box.toml --strategies lobe,mis -o a.svg"));
    sandbox.write("a/box.toml", &sandbox.run("scenes plates", 0)[0]);
    let report = sandbox.json(&format!("{command} --latex table.tex"), 0);
    assert_eq!([&report["results"][1]["scene"], &report["results"][2]["scene"]], ["box", "a/box.toml"]);
    for key in ["efficiency", "trimmed_rel_mse"] {
        let [a, b, mean] = [&report["results"][1], &report["results"][3], &report["geometric_mean"][1]]
            .map(|row| row[key].as_f64().unwrap());
        assert!(((a * b).sqrt() / mean - 1.0).abs() < 1e-9);
    }
    assert_eq!(sandbox.read("table.tex").matches("{geometric mean}").count(), 2);
}

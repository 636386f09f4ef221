//! `render` and `merge`: outputs, resuming and shards.

use reweight::render::Picture;

use crate::sandbox::Sandbox;

const SMALL: &str = "render box --size 24x16 --strategy mis";

fn read(sandbox: &Sandbox, name: &str) -> Picture {
    Picture::read_exr(sandbox.path(name)).unwrap()
}

#[track_caller]
fn assert_alike(a: &Picture, b: &Picture) {
    for (a, b) in a.pixels.iter().zip(&b.pixels) {
        let pairs = [(a.mean[0], b.mean[0]), (a.ci95[1], b.ci95[1]), (a.ess, b.ess), (a.samples, b.samples)];
        assert!(pairs.iter().all(|(a, b)| (a - b).abs() <= 1e-6 + 1e-3 * b.abs()), "{a:?}\n{b:?}");
    }
}

#[test]
fn it_writes_both_formats_and_reports_its_figures() {
    let sandbox = Sandbox::new();
    let summary = sandbox.json(&format!("{SMALL} --spp 100 -o a.exr -o a.png"), 0);
    assert_eq!((summary["spp"].as_f64(), summary["non_finite_paths"].as_u64()), (Some(100.0), Some(0)));
    assert!(read(&sandbox, "a.exr").pixels.iter().all(|pixel| pixel.samples == 100.0 && pixel.ci95[0] >= 0.0));
    assert!(std::fs::read(sandbox.path("a.png")).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn a_bad_output_is_refused_before_the_work() {
    let sandbox = Sandbox::new();
    sandbox.refuses("render --time 1h -o nowhere/a.exr", "nowhere");
    sandbox.refuses("render --time 1h -o a.jpg", ".exr or .png");
    sandbox.run("render --spp 4 --time 1s", 2);
}

#[test]
fn resuming_ends_at_the_unbroken_image_and_refuses_another_scene() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{SMALL} --spp 256 -o whole.exr"), 0);
    sandbox.run(&format!("{SMALL} --spp 37 -o parts.exr"), 0);
    sandbox.run(&format!("{SMALL} --spp 256 -o parts.exr --resume"), 0);
    assert_alike(&read(&sandbox, "parts.exr"), &read(&sandbox, "whole.exr"));
    sandbox.refuses(&format!("{SMALL} --set white.color=0.2 -o parts.exr --resume"), "another scene");
    sandbox.refuses(&format!("{SMALL} --seed 3 -o parts.exr --resume"), "--seed 0");
}

#[cfg(unix)]
#[test]
fn a_signal_or_a_kill_leaves_a_checkpoint_that_resumes() {
    for (signal, code) in [("-TERM", Some(130)), ("-KILL", None)] {
        let sandbox = Sandbox::new();
        let mut child = sandbox
            .command(&format!("{SMALL} --spp 1000000000 --checkpoint 1ms -o a.exr --json"))
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap();
        while !sandbox.path("a.exr").exists() {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        std::process::Command::new("sh").args(["-c", &format!("kill {signal} {}", child.id())]).status().unwrap();
        assert_eq!(child.wait().unwrap().code(), code);
        // A signal may end a pass that has reached only some pixels.
        let spp = read(&sandbox, "a.exr").pixels.iter().map(|pixel| pixel.samples).fold(0.0, f32::max) + 50.0;
        sandbox.run(&format!("{SMALL} --spp {spp} -o a.exr --resume"), 0);
        sandbox.run(&format!("{SMALL} --spp {spp} -o whole.exr"), 0);
        assert_alike(&read(&sandbox, "a.exr"), &read(&sandbox, "whole.exr"));
    }
}

#[test]
fn shards_merge_into_the_unsharded_render() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{SMALL} --spp 200 -o whole.exr"), 0);
    for shard in 0..3 {
        sandbox.run(&format!("{SMALL} --spp 200 --shard {shard}/3 -o {shard}.exr"), 0);
    }
    sandbox.run("merge 2.exr 0.exr 1.exr -o merged.exr", 0);
    assert_alike(&read(&sandbox, "merged.exr"), &read(&sandbox, "whole.exr"));

    sandbox.run("merge 1.exr 2.exr -o later.exr", 0);
    sandbox.run("merge later.exr 0.exr -o staged.exr", 0);
    assert_alike(&read(&sandbox, "staged.exr"), &read(&sandbox, "whole.exr"));
    sandbox.refuses(&format!("{SMALL} --spp 200 --shard 1/3 -o later.exr --resume"), "and then merged");

    assert!(sandbox.run("merge 0.exr 2.exr -o some.exr", 0).concat().contains("1/3"));
    sandbox.refuses("merge 0.exr 1.exr 0.exr -o twice.exr", "repeats samples");
    sandbox.run("render plates --size 24x16 --spp 8 --seed 1 -o other.exr", 0);
    sandbox.refuses("merge 0.exr other.exr -o mixed.exr", "another scene");
}

#[test]
fn shards_that_learn_are_as_good_as_the_unsharded_render() {
    let (sandbox, render) = (Sandbox::new(), "render box --size 48x32 --spp 256");
    let whole = sandbox.json(&format!("{render} -o whole.exr"), 0);
    for shard in 0..2 {
        sandbox.run(&format!("{render} --shard {shard}/2 -o {shard}.exr"), 0);
    }
    let merged = sandbox.json("merge 0.exr 1.exr -o merged.exr", 0);
    let ratio = merged["rel_mse"].as_f64().unwrap() / whole["rel_mse"].as_f64().unwrap();
    assert!((0.8..1.25).contains(&ratio), "{ratio}");
}

/// The file was written by release 0.1.0, and must never be written again.
#[test]
fn an_exr_of_format_1_still_opens_and_merges() {
    let sandbox = Sandbox::new();
    sandbox.write("old.exr", include_bytes!("../data/format-1.exr"));
    sandbox.run("merge old.exr -o new.exr", 0);
    let picture = read(&sandbox, "new.exr");
    assert!(
        picture.pixels.len() == 12 && picture.pixels.iter().all(|pixel| pixel.samples == 32.0 && pixel.mean[0] > 0.4)
    );
}

//! Renders that are stopped, resumed, replaced and merged.

use reweight::render::{Budget, Picture, PixelEstimate, Renderer, Resumed, Settings, Shard, merge};
use reweight::scene::{Overrides, Scene, load};

use crate::sandbox::Sandbox;

const SMALL: &str = "render box --size 24x16 --strategy mis";

fn read(sandbox: &Sandbox, name: &str) -> Picture {
    Picture::read_exr(sandbox.path(name)).unwrap()
}

fn bytes(sandbox: &Sandbox, name: &str) -> Vec<u8> {
    std::fs::read(sandbox.path(name)).unwrap()
}

fn built_in(name: &str, size: [u32; 2]) -> Scene {
    Scene::new(&load(name.as_ref(), &Overrides { size: Some(size), ..Overrides::default() }).unwrap()).unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn a_warning_signal_saves_and_an_ignored_hang_up_stays_ignored() {
    use std::process::{Command, Stdio};
    let sandbox = Sandbox::new();
    let arguments = format!("{SMALL} --spp 1000000000 --shard 0/2 --checkpoint 1ms -o a.exr");
    let mut command = Command::new("nohup");
    command.arg(env!("CARGO_BIN_EXE_reweight")).args(arguments.split(' ')).current_dir(sandbox.path(""));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    drop(child.stdout.take());
    for signal in ["HUP", "USR1"] {
        for _ in 0..3 {
            let _ = std::fs::remove_file(sandbox.path("a.exr"));
            while !sandbox.path("a.exr").exists() {
                assert!(child.try_wait().unwrap().is_none());
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
        }
        Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
    }
    assert_eq!(child.wait().unwrap().code(), Some(130));

    for merging in ["merge a.exr -o b.exr", "merge b.exr -o c.exr"] {
        assert!(sandbox.run(merging, 0)[1].contains("is unfinished: shard 0/2 stopped at"));
    }
}

#[test]
fn a_long_render_outlives_a_forgotten_resume() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{SMALL} --spp 8 -o a.exr"), 0);
    let mut long = bytes(&sandbox, "a.exr");
    sandbox.run(&format!("{SMALL} --spp 1 -o a.exr"), 0);
    assert!(!sandbox.path("a.exr.kept-1").exists());
    let at = long.windows(10).position(|text| text == b"\"seconds\":").unwrap() + 10;
    long[at..at + 4].copy_from_slice(b"99.0");
    for (spp, name, is_kept) in [(1, "kept-1", true), (2, "kept-2", true), (8, "kept-3", false)] {
        sandbox.write("a.exr", &long);
        let notices = sandbox.json(&format!("{SMALL} --spp {spp} -o a.exr"), 0)["notices"].to_string();
        assert!(notices.contains(name) && read(&sandbox, "a.exr").spp() == f64::from(spp));
        assert!(std::fs::read(sandbox.path(&format!("a.exr.{name}"))).ok() == is_kept.then(|| long.clone()));
    }
}

#[test]
fn a_scene_with_another_sample_count_is_the_same_scene() {
    let sandbox = Sandbox::new();
    let scene = sandbox.run("scenes box", 0)[0].clone();
    for spp in [4, 8] {
        sandbox.write("s.toml", format!("spp = {spp}\n{scene}"));
        assert_eq!(sandbox.json("render s.toml --size 8x8 --strategy mis -o a.exr --resume", 0)["paths"], 4 * 64);
    }
}

#[test]
fn a_render_with_sobol_points_goes_on_with_them_unasked() {
    let (sandbox, command) = (Sandbox::new(), "render box --size 8x6 --strategy mis");
    sandbox.run(&format!("{command} --spp 16 --sampler sobol -o resumed.exr"), 0);
    sandbox.refuses(&format!("{command} --spp 32 --sampler lattice --resume -o resumed.exr"), "--sampler sobol");
    sandbox.run(&format!("{command} --spp 32 --resume -o resumed.exr"), 0);
    sandbox.run(&format!("{command} --spp 32 --sampler sobol -o whole.exr"), 0);
    let pairs = read(&sandbox, "resumed.exr").pixels.into_iter().zip(read(&sandbox, "whole.exr").pixels);
    assert!(pairs.into_iter().all(|(resumed, whole)| (resumed.mean[0] - whole.mean[0]).abs() <= 1e-5 * whole.mean[0]));
}

#[test]
fn a_file_that_is_packed_reads_back_exactly() {
    let sandbox = Sandbox::new();
    let pixel = |index: usize| PixelEstimate { mean: [(index % 977) as f32 / 7.0; 3], ..PixelEstimate::default() };
    let picture = Picture::new(1001, 601, (0..1001 * 601).map(pixel).collect());
    picture.write_exr(sandbox.path("a.exr")).unwrap();
    assert!(read(&sandbox, "a.exr") == picture && bytes(&sandbox, "a.exr").len() < 12 * picture.pixels.len());
}

#[test]
fn a_finished_shard_does_no_more_work() {
    let sandbox = Sandbox::new();
    for (name, budget) in [("spp", "256"), ("time", "50ms"), ("error", "20%")] {
        let command = format!("render box --size 24x16 --{name} {budget} --shard 1/2 --resume -o {name}.exr");
        assert_ne!(sandbox.json(&command, 0)["paths"], 0);
        let before = bytes(&sandbox, &format!("{name}.exr"));
        assert_eq!(sandbox.json(&command, 0)["paths"], 0);
        assert!(bytes(&sandbox, &format!("{name}.exr")) == before);
    }
}

#[test]
fn a_shard_saves_while_it_trains_and_still_joins_the_others() {
    let (scene, sandbox) = (built_in("plates", [16, 12]), Sandbox::new());
    let shard = |index, spp| {
        Renderer::for_shard(&scene, Settings::default(), Budget::Samples(spp), Shard::new(index, 3).unwrap())
    };
    let mut long = shard(1, 1 << 30);
    while long.progress().spp == 0.0 {
        assert!(long.step() && long.progress().training);
    }

    let paths = ["0.exr", "1.exr", "2.exr"].map(|name| sandbox.path(name));
    for (index, path) in (0..).zip(&paths) {
        let mut early = shard(index, 600);
        (0..=index).for_each(|_| early.step_preview());
        early.save(path).unwrap();
        let mut renderer = shard(index, 600);
        assert_eq!(renderer.resume(path).unwrap(), Resumed::Continued);
        while renderer.step() {}
        renderer.save(path).unwrap();
    }
    let merged = merge(&paths).unwrap();
    assert!(
        merged.unfinished.is_empty() && merged.picture.pixels.iter().all(|pixel| pixel.samples.log2() % 1.0 == 0.0)
    );
    assert!((merged.picture.spp() / 600.0 - 1.0).abs() < 0.05);
}

#[test]
fn a_short_render_that_learned_little_is_drawn_again() {
    let (sandbox, render) = (Sandbox::new(), "render next-room --size 24x16");
    sandbox.run(&format!("{render} --spp 16 -o resumed.exr"), 0);
    sandbox.run(&format!("{render} --spp 256 -o resumed.exr --resume"), 0);
    sandbox.run(&format!("{render} --spp 256 -o whole.exr"), 0);
    assert!(read(&sandbox, "resumed.exr") == read(&sandbox, "whole.exr"));
}

#[test]
fn a_merge_is_no_worse_than_its_best_part() {
    let sandbox = Sandbox::new();
    let error = |command: &str| sandbox.json(command, 0)["error"].as_f64().unwrap();
    let good = error("render box --size 32x32 --spp 128 --strategy mis -o good.exr");
    let poor = error("render box --size 32x32 --spp 256 --strategy uniform --seed 1 -o poor.exr");
    let merged = error("merge poor.exr good.exr -o both.exr");
    assert!(poor > 4.0 * good && merged < 1.01 * good, "{good} and {poor} give {merged}");
    let [good, both] = ["good.exr", "both.exr"].map(|name| read(&sandbox, name).average(|pixel| pixel.mean[1]));
    assert!((both / good - 1.0).abs() < 0.01);
}

#[test]
fn a_large_picture_is_compact_and_resumes_to_the_same_image_with_like_errors() {
    let (sandbox, render) = (Sandbox::new(), "render box --size 200x150 --strategy mis --max-depth 2");
    sandbox.run(&format!("{render} --spp 12 -o compact.exr"), 0);
    assert!(bytes(&sandbox, "compact.exr").len() < 200 * 150 * 43 * 4 / 3);
    sandbox.run(&format!("{render} --spp 24 -o compact.exr --resume"), 0);
    sandbox.run(&format!("{render} --spp 24 -o whole.exr --channels all"), 0);
    let (resumed, whole) = (read(&sandbox, "compact.exr"), read(&sandbox, "whole.exr"));
    let near = |a: f32, b: f32, share: f32| (a - b).abs() <= 1e-7 + share * b;
    let pairs = || resumed.pixels.iter().zip(&whole.pixels);
    assert!(pairs().all(|(a, b)| near(a.mean[0], b.mean[0], 1e-5) && near(a.ess, b.ess, 1e-2)));
    assert!(pairs().filter(|(a, b)| !near(a.ci95[0], b.ci95[0], 0.25)).count() < whole.pixels.len() / 20);
    assert!((resumed.rel_mse() / whole.rel_mse() - 1.0).abs() < 0.02);

    sandbox.run("merge whole.exr -o rgb.exr --channels rgb", 0);
    assert!(read(&sandbox, "rgb.exr").pixels[0].samples.is_nan());
    sandbox.refuses("merge rgb.exr -o again.exr", "without --channels rgb");
}

#[cfg(target_os = "linux")]
#[test]
fn too_little_memory_is_an_error_that_names_the_need() {
    let sandbox = Sandbox::new();
    let script = "ulimit -v 4000000; exec \"$0\" render --threads 1 --size 16384x8192";
    let mut shell = std::process::Command::new("sh");
    let ended =
        shell.args(["-c", script, env!("CARGO_BIN_EXE_reweight")]).current_dir(sandbox.path("")).output().unwrap();
    assert!(ended.status.code() == Some(1) && String::from_utf8_lossy(&ended.stderr).contains("GB of memory"));
}

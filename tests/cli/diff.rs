//! `reweight diff`.

use reweight::render::Picture;

use crate::sandbox::Sandbox;

#[test]
fn a_right_image_passes_and_one_two_percent_dark_fails() {
    let sandbox = Sandbox::new();
    sandbox.run("render box --size 64x64 --strategy mis --spp 64 --seed 1 -o right.exr", 0);
    sandbox.run("render box --size 64x64 --strategy mis --spp 128 -o reference.exr", 0);
    sandbox.run("render box --size 64x64 --strategy uniform --spp 4 --seed 2 -o noisy.exr", 0);
    let right = Picture::read_exr(sandbox.path("right.exr")).unwrap();
    for keep_variance in [1.0, f32::NAN] {
        for (gain, status) in [(1.0, 0), (0.98, 1)] {
            let mut image = right.clone();
            for pixel in &mut image.pixels {
                (pixel.mean, pixel.variance) =
                    (pixel.mean.map(|x| x * gain), pixel.variance.map(|x| x * keep_variance));
            }
            image.write_exr(sandbox.path("image.exr")).unwrap();
            let report = sandbox.json("diff image.exr reference.exr", status);
            assert_eq!(report["variance_channels"][0], keep_variance == 1.0);
        }
    }
    assert!(sandbox.run("diff image.exr reference.exr -o diff.svg", 1)[0].contains("too dark"));
    assert!(sandbox.read("diff.svg").contains("too dark"));
    sandbox.run("diff image.exr reference.exr --tolerance 3%", 0);
    sandbox.run("diff noisy.exr reference.exr", 0);
    sandbox.run("diff reference.exr noisy.exr", 0);
}

#[test]
fn eight_bit_images_compare_and_mistakes_are_named() {
    let sandbox = Sandbox::new();
    sandbox.run("render --size 12x8 --spp 4 -o a.png -o a.exr", 0);
    sandbox.run("render --size 1x1 --spp 4 -o dot.exr", 0);
    let same = sandbox.json("diff a.png a.png", 0);
    assert_eq!((&same["range"], &same["flip"], &same["rel_mse"]), (&"low".into(), &0.0.into(), &0.0.into()));
    assert!(sandbox.json("diff a.png a.exr", 0)["rel_mse"].as_f64().unwrap() < 1e-3);
    sandbox.run("diff dot.exr dot.exr -o dot.png", 0);
    sandbox.refuses("diff a.exr dot.exr", "12x8");
    sandbox.refuses("diff a.exr missing.exr", "missing.exr");
    sandbox.refuses("diff a.png a.exr -o a.png", "is an input");
}

//! The real window, on a virtual display of its own, driven by xdotool.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use reweight::render::Picture;

use crate::sandbox::Sandbox;

const SCENE: &str = "size = [40, 20]\n[objects.ball]\nshape = \"sphere\"\nposition = [0, 0, -4]\n\
                     [camera]\nposition = [0, 0, 1]\nlook_at = [0, 0, -4]\n[lights.sky]\ntype = \"sky\"\nradiance = ";

/// Ends the process even if the test fails.
struct Owned(Child);

impl Drop for Owned {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

struct Display {
    name: String,
    _server: Owned,
}

impl Display {
    fn start() -> Option<Self> {
        let arguments = ["-displayfd", "1", "-screen", "0", "1400x1000x24", "-nolisten", "tcp", "-noreset"];
        let xdotool = Command::new("xdotool").arg("version").output();
        let server = xdotool
            .and_then(|_| Command::new("Xvfb").args(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn());
        let Ok(mut server) = server.map(Owned) else {
            assert!(std::env::var_os("CI").is_none(), "CI needs Xvfb and xdotool");
            // Unlike eprintln!, this is not captured by the test harness.
            let _ = std::io::Write::write_all(
                &mut std::io::stderr(),
                b"skipped the window test: install xvfb and xdotool\n",
            );
            return None;
        };
        let number = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Some(Self { name: format!(":{number}"), _server: server })
    }

    /// Runs xdotool's commands. Keys go to whatever has the focus.
    #[track_caller]
    fn drive(&self, commands: &str) {
        let output = Command::new("xdotool").args(commands.split(' ')).env("DISPLAY", &self.name).output().unwrap();
        assert!(output.status.success(), "{commands}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// As [`Display::drive`], with the one window as `%1`.
    #[track_caller]
    fn drive_window(&self, commands: &str) {
        self.drive(&format!("search --sync --name reweight {commands}"));
    }

    /// The viewer, once it shows a picture, and the lines of its stderr.
    fn view(&self, sandbox: &Sandbox) -> (Owned, Receiver<String>) {
        let mut command = sandbox.command("view scene.toml --timings --threads 1");
        let mut viewer =
            Owned(command.env("DISPLAY", &self.name).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
        let (stderr, (sender, lines)) = (viewer.0.stderr.take().unwrap(), channel());
        std::thread::spawn(move || {
            BufReader::new(stderr).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        expect(&lines, "shown");
        (viewer, lines)
    }
}

#[track_caller]
fn expect(lines: &Receiver<String>, words: &str) -> String {
    let mut coming = std::iter::from_fn(|| lines.recv_timeout(Duration::from_secs(60)).ok());
    coming.find(|line| line.contains(words)).unwrap_or_else(|| panic!("the window never said {words}"))
}

#[test]
fn the_window_follows_the_mouse_the_keys_and_the_file() {
    let (sandbox, Some(display)) = (Sandbox::new(), Display::start()) else { return };
    let edit = |radiance: &str| {
        std::fs::rename(sandbox.write("new", format!("{SCENE}{radiance}")), sandbox.path("scene.toml")).unwrap();
    };
    let sky = |file: &str| Picture::read_exr(sandbox.path(file)).unwrap().pixels[0].mean[0];
    edit("0.25");
    sandbox.write("scene-1.png", "older");
    let (mut viewer, lines) = display.view(&sandbox);

    // At 800 x 500 the picture is 800 x 400 with its top at 59, so each of its pixels is 20 wide.
    display.drive_window(
        "windowsize --sync 800 500 windowfocus --sync key space Right mousemove --window %1 450 249 sleep 0.5",
    );
    display.drive("mousedown 1 sleep 0.5 mouseup 1 sleep 0.5 key s");
    let saved = expect(&lines, "wrote");
    assert!(saved.contains("scene-2-right-light.exr") && saved.ends_with("pixel 22,9"), "{saved}");
    assert_eq!((sandbox.read("scene-1.png").as_str(), sky("scene-2-left-uniform.exr")), ("older", 0.25));
    let shot = image::open(sandbox.path("scene-2.png")).unwrap().to_rgb8();
    assert_eq!((shot.dimensions(), shot[(2, 400)].0), ((800, 500), [255; 3]), "the inspector is open");

    edit("[");
    expect(&lines, "scene.toml, line");
    display.drive("key i s");
    expect(&lines, "wrote");
    let [red, green, _] = image::open(sandbox.path("scene-3.png")).unwrap().to_rgb8()[(795, 50)].0;
    assert!(red > 3 * green && sky("scene-3-left-uniform.exr") == 0.25, "the error shows over the last good scene");
    edit("0.5");
    expect(&lines, "shown");
    display.drive_window("mousemove --window %1 100 249 sleep 0.3 mousedown 1 sleep 0.3 mousemove --window %1 200 249 sleep 0.3 mouseup 1");
    expect(&lines, "shown");
    display.drive("key s");
    expect(&lines, "wrote");
    assert_eq!(sky("scene-4-left-uniform.exr"), 0.5);

    display.drive("key Escape");
    let printed = std::io::read_to_string(viewer.0.stdout.take().unwrap()).unwrap();
    let positions: Vec<&str> = printed.lines().filter(|line| line.starts_with("position")).collect();
    assert!(
        viewer.0.wait().unwrap().success() && positions[0] == positions[1] && positions[1] != positions[2],
        "{printed}"
    );

    let (mut viewer, _lines) = display.view(&sandbox);
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", viewer.0.id())]).status().unwrap().success());
    assert!(viewer.0.wait().unwrap().success());
}

#[test]
fn with_no_display_it_points_to_the_other_commands() {
    Sandbox::new().refuses("view", "`reweight render` and `reweight compare`");
}

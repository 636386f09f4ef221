//! The window's state under sequences of events, with no window.

use proptest::prelude::*;

use super::compose::compose;
use super::state::{Button, Effect, Event, Layer, State};
use crate::render::Strategy;
use crate::scene::{Overrides, Scene, load};

fn scene(set: &[(&str, &str)]) -> Scene {
    let set = set.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    Scene::new(
        &load("glossy-floor".as_ref(), &Overrides { set, size: Some([160, 100]), ..Overrides::default() }).unwrap(),
    )
    .unwrap()
}

fn after(events: impl IntoIterator<Item = Event>) -> State {
    let mut state = State::new(scene(&[]), [Strategy::Uniform, Strategy::Lobe]);
    feed(&mut state, events);
    state
}

fn feed(state: &mut State, events: impl IntoIterator<Item = Event>) {
    for event in events {
        state.apply(event);
    }
}

fn drag(button: Button, from: [f32; 2], to: [f32; 2]) -> [Event; 4] {
    [Event::Moved(from), Event::Pressed(button), Event::Moved(to), Event::Released]
}

fn keys(text: &str) -> impl Iterator<Item = Event> {
    text.chars().map(Event::Key)
}

fn floor_roughness(state: &State) -> f32 {
    state.scene.materials().iter().find(|named| named.name == "floor").unwrap().material.roughness().unwrap()
}

#[test]
fn only_what_changes_the_picture_starts_it_again() {
    let state = after(keys("l+ H").chain([Event::Resized([700, 500])]).chain(drag(
        Button::Left,
        [351.0, 250.0],
        [200.0, 250.0],
    )));
    assert_eq!((state.revision, state.layer, state.paused, state.help), (0, Layer::Variance, true, true));
    assert_eq!((state.divider_x(), state.exposure), (200.0, state.scene.description().exposure + 0.5));
    assert_eq!(after(keys("t←→r").chain([Event::Wheel(1.0)])).revision, 5);
}

#[test]
fn keys_choose_the_strategy_of_either_side() {
    let state = after([Event::Moved([1000.0, 400.0]), Event::Key('5'), Event::Key('←')]);
    assert_eq!(state.strategies, [Strategy::Cosine, Strategy::Mis]);
    assert_eq!(after(keys("→→→→")).strategies[1], Strategy::Uniform);
}

#[test]
fn a_click_picks_the_pixel_under_it_at_any_window_size() {
    for size in [[1280, 800], [500, 900], [1901, 333]] {
        for pixel in [[0, 0], [159, 99], [80, 41]] {
            let mut state = after([Event::Resized(size)]);
            let at = state.layout().place_of(pixel).middle().map(f32::floor);
            feed(&mut state, drag(Button::Left, at, [at[0] + 2.0, at[1]]));
            assert_eq!((state.inspected, state.revision), (Some(pixel), 0));
            feed(&mut state, drag(Button::Left, [1.0; 2], [1.0; 2]));
            assert_eq!(state.inspected, None);
        }
    }
}

#[test]
fn drags_move_the_camera_and_reset_brings_it_back() {
    let start = after([]).scene.camera().to_world;
    let sideways = |button| {
        let camera = after(drag(button, [300.0, 400.0], [400.0, 400.0])).scene.camera().to_world;
        ((camera.translation - start.translation).dot(start.matrix3.x_axis), camera.matrix3 == start.matrix3)
    };
    // The scene follows the mouse to the right, so the camera goes left. Only orbiting turns it.
    assert!(matches!([Button::Left, Button::Right].map(sideways), [(..0.0, false), (..0.0, true)]));
    let zoomed = after([Event::Wheel(2.0)]).scene.camera().to_world;
    assert!((zoomed.translation - start.translation).dot(start.matrix3.z_axis) < 0.0);
    assert_eq!(after([Event::Wheel(2.0), Event::Key('r')]).scene.camera().to_world, start);
}

#[test]
fn the_printed_camera_reads_back_as_the_same_camera() {
    let state = after(drag(Button::Left, [300.0, 400.0], [420.0, 460.0]).into_iter().chain([Event::Wheel(3.0)]));
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("view.toml");
    std::fs::write(&path, state.orbit.camera.to_toml()).unwrap();
    let (read, shown) = (load(&path, &Overrides::default()).unwrap().camera, state.scene.camera());
    assert!(
        read.to_world.abs_diff_eq(shown.to_world, 1e-4) && read.projection == shown.projection,
        "{read:?} {shown:?}"
    );
}

#[test]
fn roughness_changes_under_the_cursor_only() {
    let mut state = after(keys("↑"));
    let before = floor_roughness(&state);
    assert_eq!(state.revision, 0);
    let floor = state.layout().place_of([80, 98]).middle();
    feed(&mut state, [Event::Moved(floor), Event::Key('↑')]);
    assert_eq!((floor_roughness(&state), state.revision), (before * 1.25, 1));
}

#[test]
fn a_broken_edit_keeps_the_scene_and_a_good_one_keeps_the_view() {
    let mut state = after([Event::Wheel(1.0), Event::Loaded(Err("line 3".into()))]);
    let camera = state.scene.camera();
    assert_eq!((state.error.as_deref(), state.revision), (Some("line 3"), 1));
    state.apply(Event::Loaded(Ok(Box::new(scene(&[("floor.roughness", "0.5")])))));
    assert_eq!((state.error.as_deref(), state.scene.camera(), floor_roughness(&state)), (None, camera, 0.5));
    assert_eq!([state.apply(Event::Key('S')), state.apply(Event::Closed)], [Some(Effect::Save), Some(Effect::Quit)]);
}

fn event((kind, x, y): (usize, f32, f32)) -> Event {
    let button = if y > 300.0 { Button::Left } else { Button::Right };
    match kind {
        0..3 => Event::Moved([x, y]),
        3 => Event::Pressed(button),
        4 => Event::Released,
        5 => Event::Wheel(x / 50.0),
        6 => Event::Resized([x as u32, y as u32]),
        _ => Event::Key("16←→tl+-↑↓ rih".chars().cycle().nth(x.abs() as usize).unwrap()),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_same_events_give_the_same_window(events in prop::collection::vec((0..10_usize, -200.0..900_f32, -200.0..900_f32), 0..80)) {
        let [first, second] = [(); 2].map(|()| after(events.iter().copied().map(event)));
        prop_assert_eq!((first.order(), first.orbit, floor_roughness(&first)), (second.order(), second.orbit, floor_roughness(&second)));
        prop_assert!(compose(&first, None, None) == compose(&second, None, None));
        prop_assert!(first.scene.camera().to_world.is_finite() && (0.0..=1.0).contains(&first.divider));
    }
}

#[test]
fn a_cap_restarts_only_from_none_and_a_step_pauses() {
    let state = after(keys("cccn"));
    assert_eq!((state.cap, state.revision, state.steps, state.paused), (Some(16), 1, 1, true));
    assert_eq!(after(keys("ccccccc")).cap, None);
}

#[test]
fn the_wheel_over_a_disc_zooms_that_and_not_the_camera() {
    let state = after([Event::Moved([640.0, 300.0]), Event::Key('i'), Event::Moved([170.0, 400.0]), Event::Wheel(1.0)]);
    assert_eq!((state.zoom.factor, state.revision), (2.0, 0));
}

#[test]
fn a_named_strategy_can_be_returned_to_and_outlives_a_broken_edit() {
    let [old, new] =
        ["ndf", "caps"].map(|text| Strategy::Mis.with("mine", format!("directions={text}").parse().unwrap()));
    let mut state = State::new(scene(&[]), [Strategy::Lobe, old]);
    feed(&mut state, [Event::Resampled(Err("broken".into()))]);
    assert_eq!((state.revision, state.sampler_error.is_some()), (0, true));
    feed(&mut state, [Event::Resampled(Ok(vec![new]))].into_iter().chain(keys("→→→→→→→")));
    assert_eq!((format!("{:?}", state.strategies[1].directions()), state.sampler_error), ("Caps".into(), None));
}

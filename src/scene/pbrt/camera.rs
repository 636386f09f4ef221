//! `Camera`, `Film`, `PixelFilter`, `Sampler` and `Integrator`.

use glam::{DAffine3, DVec2, DVec3, UVec2, Vec2};

use super::{Reader, unsupported};
use crate::scene::draft::{View, unit_axes};
use crate::scene::error::Result;
use crate::scene::table::{ANY, NOT_NEGATIVE, POSITIVE, Table};
use crate::scene::vocabulary::{COUNTS, FOVS, SIDES};
use crate::scene::{Camera, Filter, FovAxis, Projection, Window};

impl<'a> Reader<'a> {
    /// The statements that hold for the whole scene, wherever they stand.
    pub(super) fn options(&mut self, statements: &[&'a Table]) -> Result<()> {
        let last = |tag: &str| statements.iter().copied().rfind(|statement| statement.tag == tag);
        let scene = &mut self.draft.scene;
        (scene.size, scene.spp, scene.max_depth) = ([1280, 720], Some(16), Some(6));
        scene.filter = if self.is_v3 { Filter::Box } else { Filter::Gaussian { stddev: 0.5 } };
        if let Some(sampler) = last("Sampler") {
            let count = |key, default| sampler.or(key, default, |count| count.whole(COUNTS));
            let strata = count("xsamples", 4)?.saturating_mul(count("ysamples", 4)?);
            scene.spp = Some(count("pixelsamples", strata)?.min(u32::MAX.into()) as u32);
        }
        let sees_only_surfaces = |kind: &str| ["path", "simplepath", "directlighting", "whitted"].contains(&kind);
        self.ignores_media = last("Integrator").map_or(self.is_v3, |integrator| sees_only_surfaces(&integrator.kind));
        last("Integrator").map_or(Ok(()), |integrator| self.integrator(integrator))?;
        last("PixelFilter").map_or(Ok(()), |filter| self.filter(filter))?;
        last("Film").map_or(Ok(()), |film| self.film(film))?;
        match last("Camera") {
            Some(camera) if !self.is_v3 => {
                let open = camera.number("shutterclose", 1.0, ANY)? - camera.number("shutteropen", 0.0, ANY)?;
                self.gain *= open.abs();
            }
            Some(_) => {}
            None => {
                let camera = Camera { projection: Projection::pinhole(90.0, FovAxis::Smaller), ..Camera::default() };
                let camera = Camera { to_world: glam::Affine3A::from_scale([1.0, 1.0, -1.0].into()), ..camera };
                self.draft.views.push(View {
                    name: "camera".into(),
                    camera,
                    position: DVec3::ZERO,
                    film: None,
                    medium: None,
                });
            }
        }
        Ok(())
    }

    fn integrator(&mut self, integrator: &Table) -> Result<()> {
        // pbrt counts the bounces of a path, and we its segments.
        let bounces = integrator.or("maxdepth", 5, |depth| depth.whole(0..=i32::MAX.into()))? as u32;
        let is_direct = ["directlighting", "whitted"].contains(&integrator.kind.as_str());
        self.draft.scene.max_depth = Some(if is_direct { 2 } else { bounces + 1 });
        if !["path", "volpath", "simplepath", "simplevolpath"].contains(&integrator.kind.as_str()) {
            self.assets.notice(format!("using our own in place of the scene's integrator `{:.40}`", integrator.kind));
        }
        if integrator.flag("regularize", false)? {
            self.approximate("`regularize` is left out, since it biases the picture".into());
        }
        Ok(())
    }

    fn filter(&mut self, filter: &Table) -> Result<()> {
        let radius = |default| filter.number("xradius", filter.number("xwidth", default, POSITIVE)?, 0.001..=100.0);
        self.draft.scene.filter = match filter.kind.as_str() {
            "box" if radius(0.5)? == 0.5 => Filter::Box,
            "triangle" => Filter::Tent { radius: radius(2.0)? },
            "gaussian" => {
                let from_falloff = (0.5 / filter.number("alpha", 2.0, 0.001..=1000.0)?).sqrt();
                Filter::Gaussian { stddev: filter.number("sigma", from_falloff, 0.001..=100.0)? }
            }
            other => {
                self.assets.notice(format!("using our own in place of the scene's filter `{other:.40}`"));
                Filter::Gaussian { stddev: 0.5 }
            }
        };
        Ok(())
    }

    fn film(&mut self, film: &Table) -> Result<()> {
        let side = |key, default| film.or(key, default, |side| Ok(side.whole(SIDES)? as u32));
        let frame = UVec2::new(side("xresolution", 1280)?, side("yresolution", 720)?).as_dvec2();
        let corners = |[left, right, top, bottom]: [f64; 4]| [DVec2::new(left, top), DVec2::new(right, bottom)];
        let cropped =
            film.or("cropwindow", [DVec2::ZERO, frame], |crop| Ok(corners(crop.numbers()?).map(|at| at * frame)))?;
        let [a, b] = film.or("pixelbounds", cropped, |bounds| bounds.numbers().map(corners))?;
        // As in pbrt's single precision, where 0.3 of 100 pixels is no more than 30.
        let [first, end] = [a.min(b), a.max(b)].map(|corner| (corner - 1e-4).ceil().clamp(DVec2::ZERO, frame));
        if first.cmpge(end).any() {
            return Err(film.origin.error("the crop window holds no pixel"));
        }
        self.draft.scene.size = (end - first).as_uvec2().into();
        self.draft.scene.window =
            Window { offset: (first / frame).as_vec2(), extent: ((end - first) / frame).as_vec2() };
        self.gain = film.number("scale", 1.0, NOT_NEGATIVE)? * film.number("iso", 100.0, NOT_NEGATIVE)? / 100.0;
        film.ignore(&["filename", "savefp16", "diagonal", "coordinatesystem"]);
        self.finish(film);
        Ok(())
    }

    pub(super) fn place_camera(&mut self, camera: &'a Table) -> Result<()> {
        let placed = self.state.to_world.inverse();
        self.names.spaces.insert("camera", placed);
        self.camera_interface = self.state.interface;
        // pbrt's cameras look down +z with x to the right, so the world appears left-handed.
        let to_world = unit_axes(placed * DAffine3::from_scale(DVec3::new(1.0, 1.0, -1.0)));
        let to_world = to_world.ok_or_else(|| camera.origin.error("the transform scales this camera to nothing"))?;
        let [across, up, deep] = [0, 1, 2].map(|axis| placed.matrix3.col(axis).length() as f32);

        let scene = &mut self.draft.scene;
        let frame = UVec2::from(scene.size).as_vec2() / scene.window.extent;
        let aspect = camera.number("frameaspectratio", frame.x / frame.y, POSITIVE)?;
        let [x, y] = [aspect.max(1.0), aspect.recip().max(1.0)].map(f64::from);
        let [left, right, bottom, top] =
            camera.or("screenwindow", [-x, x, -y, y], |window| window.numbers())?.map(|at| at as f32);
        let screen = Vec2::new(right - left, top - bottom);
        if screen.min_element() <= 0.0 {
            return Err(camera.origin.error("`screenwindow` is left, right, bottom and top, in rising pairs"));
        }
        scene.window.offset += Vec2::new(left + right, -top - bottom) / (2.0 * screen);
        let half = 0.5 * screen * Vec2::new(across, up);
        let projection = match camera.kind.as_str() {
            "perspective" => {
                let slope = (0.5 * camera.number("fov", 90.0, FOVS)?).to_radians().tan() / deep;
                let fov = 2.0 * (slope * if frame.x < frame.y { half.x } else { half.y }).atan().to_degrees();
                let aperture_radius = camera.number("lensradius", 0.0, NOT_NEGATIVE)? * up;
                let focus_distance = camera.number("focaldistance", 1e6, POSITIVE)? * deep;
                Projection::Perspective { fov, axis: FovAxis::Smaller, aperture_radius, focus_distance }
            }
            "orthographic" => Projection::Orthographic { half_height: half.y },
            other => return Err(unsupported(camera, other, &["perspective", "orthographic"])),
        };
        if (half.x * frame.y / (half.y * frame.x) - 1.0).abs() > 0.01 {
            self.approximate("the camera's pixels are made square".into());
        }
        camera.ignore(&["shutteropen", "shutterclose"]);
        self.finish(camera);
        let camera = Camera { to_world, projection, ..Camera::default() };
        self.draft.views =
            vec![View { name: "camera".into(), camera, position: placed.translation, film: None, medium: None }];
        Ok(())
    }
}

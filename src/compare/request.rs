//! All that `reweight compare` takes: files and names in, a comparison for each scene and swept value out.

use std::path::PathBuf;

use super::error::MOST_ROWS;
use super::{CompareError, Comparison, Plan, Range, Reference, Sweep, Watch, cache, open_image};
use crate::render::{Budget, Renderer, Settings};
use crate::scene::{self, Description, Overrides, Scene};

/// Scenes, a sweep and files to compare by one [`Plan`].
///
/// ```no_run
/// use reweight::compare::Request;
/// use reweight::report::Sheet;
/// let request = Request { sweep: Some("floor.roughness=0.1:0.4:4".parse()?), ..Request::default() };
/// Sheet::of(&request.load()?.run()?).save("sweep.pdf".as_ref())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Request {
    /// Names or paths of scenes.
    pub scenes: Vec<PathBuf>,
    /// Changes to each. Setting `spp` sets the budget.
    pub overrides: Overrides,
    /// A key to vary.
    pub sweep: Option<Sweep>,
    /// A budget in place of the plan's, which no `spp` key may then contradict.
    pub budget: Option<Budget>,
    /// The reference's file; by default one is rendered.
    pub reference: Option<PathBuf>,
    /// The samples a pixel of a rendered reference.
    pub reference_spp: Option<u64>,
    /// The folder of rendered references; by default in the user's cache folder.
    pub cache: Option<PathBuf>,
    /// Labels and files of images, as further columns.
    pub images: Vec<(String, PathBuf)>,
    /// The strategies and all else. Its reference and images are replaced by those above.
    pub plan: Plan,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            scenes: vec![scene::BUILT_IN[0].name.into()],
            overrides: Overrides::default(),
            sweep: None,
            budget: None,
            reference: None,
            reference_spp: None,
            cache: None,
            images: Vec::new(),
            plan: Plan::default(),
        }
    }
}

/// A [`Request`] whose files have all been read and checked, so that a mistake costs no rendering.
pub struct Loaded {
    plan: Plan,
    rows: Vec<Row>,
}

struct Row {
    scene: Scene,
    step: Option<(String, String)>,
    budget: Budget,
}

impl Request {
    /// Reads every scene and image.
    pub fn load(&self) -> Result<Loaded, CompareError> {
        let steps: Vec<Option<(String, String)>> = match &self.sweep {
            Some(Sweep { key, values }) => values.iter().map(|value| Some((key.clone(), value.clone()))).collect(),
            None => vec![None],
        };
        if self.scenes.len() * steps.len() > MOST_ROWS {
            return Err(CompareError::TooMany);
        }
        self.check_conflicts()?;
        let image = |(label, path): &(String, PathBuf)| Ok((label.clone(), open_image(path)?.0));
        let images = self.images.iter().map(image).collect::<Result<_, CompareError>>()?;
        let plan = Plan { reference: Some(self.reference()?), images, ..self.plan.clone() };
        let mut rows = Vec::new();
        for (path, step) in self.scenes.iter().flat_map(|path| steps.iter().map(move |step| (path, step))) {
            let mut overrides = self.overrides.clone();
            overrides.set.extend(step.clone());
            // It is the comparison's own key, and so works on a scene of any format.
            let spp = overrides.set.extract_if(.., |(key, _)| key == "spp").last().map(|(_, value)| samples(&value));
            let mut description = scene::load(path, &overrides)?;
            // Many collections call every file scene.xml.
            if self.scenes.iter().any(|other| other != path && other.file_stem() == path.file_stem()) {
                description.name = path.display().to_string();
            }
            Renderer::require_memory(description.size)?;
            let counted = overrides.set.iter().any(|(_, value)| value.parse().ok() == description.spp)
                && overrides.set.iter().any(|(key, _)| key.contains("sample") || key.contains("spp"));
            let own = spp.transpose()?.or(description.spp.filter(|_| counted).map(u64::from)).map(Budget::Samples);
            if own.is_some() && self.budget.is_some() {
                return conflict("the samples are set by a key and by --spp, --time or --error; leave out one of them");
            }
            let scene = Scene::new(&description)?;
            plan.check(&scene)?;
            rows.push(Row { scene, step: step.clone(), budget: own.or(self.budget).unwrap_or(plan.budget) });
        }
        Ok(Loaded { plan, rows })
    }

    fn check_conflicts(&self) -> Result<(), CompareError> {
        let swept = self.sweep.iter().map(|sweep| &sweep.key);
        for key in swept.chain(self.overrides.set.iter().map(|(key, _)| key)) {
            match key.as_str() {
                "size" | "res" | "resx" | "resy" if self.overrides.size.is_some() => {
                    return conflict(&format!("--size would undo `{key}`; leave out one of them"));
                }
                "max_depth" if self.overrides.max_depth.is_some() => {
                    return conflict("--max-depth would undo `max_depth`; leave out one of them");
                }
                _ => {}
            }
        }
        let changes = |sweep: &Sweep| sweep.values.len() > 1 && !["spp", "exposure"].contains(&sweep.key.as_str());
        let several = self.scenes.len() > 1 || self.sweep.as_ref().is_some_and(changes);
        match &self.reference {
            Some(_) if several => conflict("each scene and swept value needs its own reference; leave out --reference"),
            Some(_) if self.reference_spp.is_some() => {
                conflict("--reference-spp renders a reference; leave it out, or the file")
            }
            _ if several && !self.images.is_empty() => {
                conflict("an --image shows one scene; compare one scene at a time, with no sweep")
            }
            _ => Ok(()),
        }
    }

    fn reference(&self) -> Result<Reference, CompareError> {
        let Some(path) = &self.reference else {
            let cache = self.cache.clone().or_else(cache::user_folder);
            return Ok(Reference::Rendered { budget: self.reference_spp.map(Budget::Samples), cache });
        };
        match open_image(path)? {
            (picture, Range::High) => Ok(Reference::Given(picture)),
            (_, Range::Low) => conflict(&format!(
                "{} is rounded and clipped to 1, which would count as error; give an EXR, HDR or PFM as the reference",
                path.display()
            )),
        }
    }
}

fn conflict<T>(message: &str) -> Result<T, CompareError> {
    Err(CompareError::Conflict(message.into()))
}

fn samples(text: &str) -> Result<u64, CompareError> {
    match text.trim().parse::<u32>() {
        Ok(spp @ 1..) => Ok(spp.into()),
        _ => conflict(&format!("spp={text}: the samples a pixel are a whole number from 1")),
    }
}

impl Loaded {
    /// The scene of each comparison, with its files and notices.
    pub fn scenes(&self) -> impl Iterator<Item = &Description> {
        self.rows.iter().map(|row| row.scene.description())
    }

    /// The light that a strategy cannot find in one of the scenes.
    pub fn warnings(&self) -> Vec<String> {
        let settings =
            self.plan.strategies.iter().map(|strategy| Settings { strategy: strategy.clone(), ..Settings::default() });
        let missing = |settings: Settings| self.rows.iter().filter_map(move |row| settings.missing_light(&row.scene));
        settings.flat_map(missing).map(|light| light.to_string()).collect()
    }

    /// The names of the columns.
    pub fn columns(&self) -> Vec<String> {
        let strategies = self.plan.strategies.iter().map(|strategy| strategy.name().to_owned());
        strategies.chain(self.plan.images.iter().map(|(label, _)| label.clone())).collect()
    }

    /// A comparison for each scene and, within that, for each swept value.
    pub fn run(self) -> Result<Vec<Comparison>, CompareError> {
        self.run_watched(&mut |_, _| std::ops::ControlFlow::Continue(()))
    }

    /// As [`Loaded::run`], telling `watch` after each pass what is being rendered.
    pub fn run_watched(self, watch: Watch) -> Result<Vec<Comparison>, CompareError> {
        let Self { mut plan, rows } = self;
        let (mut comparisons, count, given) = (Vec::<Comparison>::new(), rows.len(), plan.crops.clone());
        for (index, Row { scene, step, budget }) in rows.into_iter().enumerate() {
            // The steps of a sweep are compared at the same places.
            let alike = |last: &&Comparison| {
                let size = [last.reference.width, last.reference.height].map(|side| side as u32);
                step.is_some() && last.scene == scene.description().name && size == scene.size()
            };
            let crops =
                comparisons.last().filter(alike).map(|last| last.insets.iter().map(|inset| inset.crop).collect());
            (plan.budget, plan.crops) = (budget, crops.unwrap_or_else(|| given.clone()));
            let place = if count > 1 { format!("row {} of {count}: ", index + 1) } else { String::new() };
            let comparison = Comparison::run_watched(&scene, &plan, &mut |name, progress| {
                watch(&format!("{place}{name}"), progress)
            })?;
            comparisons.push(Comparison { step, ..comparison });
        }
        Ok(comparisons)
    }
}

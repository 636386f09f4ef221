//! The steps of `photons` with every lane full: light paths wait in queues between the steps until a batch of them is ready.

use std::cell::RefCell;
use std::ops::Range;

use super::photons::{Landing, LightTracer, Splat};
use super::state::{Flights, Impacts, Joins, Photons};
use crate::geometry::{Query, Stacks};
use crate::scene::Property::{Rough, Sharp, Thin};
use crate::simd::{BATCHES, LANES, Level, Mask, Simd, WorkQueue, blank, dispatch, fullest, outlined};

#[derive(Default)]
struct Queues {
    /// Those that have left their lights, and those that have scattered. Their hits mostly need different steps.
    flights: [WorkQueue<20>; 2],
    /// By the class of their material: the impacts that are to be joined to the camera, and those that are to scatter.
    lit: Vec<WorkQueue<40>>,
    scattering: Vec<WorkQueue<40>>,
    joins: WorkQueue<17>,
    stacks: Stacks,
    /// Where these are wanted, paths end with them and are not joined to the camera.
    landings: Option<Vec<Landing>>,
}

thread_local! {
    static QUEUES: RefCell<Queues> = RefCell::default();
}

impl LightTracer<'_> {
    /// Traces some paths of the sequence.
    pub fn trace(&self, paths: Range<u64>) -> Vec<Splat> {
        let mut splats = Vec::new();
        QUEUES.with_borrow_mut(
            |queues| dispatch!(Level::new(), simd => self.run(simd, paths.clone(), queues, &mut splats)),
        );
        splats
    }

    /// The caustics that some paths of the sequence cast.
    pub fn landings(&self, paths: Range<u64>) -> Vec<Landing> {
        QUEUES.with_borrow_mut(|queues| queues.landings = Some(Vec::new()));
        self.trace(paths);
        QUEUES.with_borrow_mut(|queues| queues.landings.take()).unwrap_or_default()
    }

    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, paths: Range<u64>, queues: &mut Queues, splats: &mut Vec<Splat>) {
        let (batches, mut next) = (self.scene.aggregate.stream_batches(), paths.start);
        let (mut flights, mut joins): ([Flights<S>; BATCHES], [Joins<S>; BATCHES]) =
            ([blank(simd); _], [blank(simd); _]);
        let mut stream = [Query::new(blank(simd), Mask::splat(simd, false)); BATCHES];
        for by_class in [&mut queues.lit, &mut queues.scattering] {
            by_class.resize_with(self.scene.material_table.classes().max(1), WorkQueue::default);
        }
        loop {
            let [(lit_class, lit), (class, scattering)] = [fullest(&queues.lit), fullest(&queues.scattering)];
            let ((age, waiting), joining, is_last) =
                (fullest(&queues.flights), queues.joins.ready(), next >= paths.end);
            if joining >= batches * LANES || is_last && waiting + lit + scattering == 0 && joining > 0 {
                let taken = Query::take(&mut queues.joins, &mut joins[..batches], &mut stream);
                self.scene.reach_camera(&mut stream[..taken], &mut queues.stacks);
                for (Joins { value, odds, kept, pixel, path, .. }, query) in joins.iter().zip(&stream[..taken]) {
                    splats.extend(query.active.lanes().map(|lane| Splat {
                        value: value.get(lane),
                        odds: odds[lane],
                        kept: kept[lane],
                        pixel: pixel[lane],
                        path: path[lane],
                    }));
                }
            } else if scattering >= LANES || is_last && waiting + lit == 0 && scattering > 0 {
                self.bounce(simd, class, queues);
            } else if lit >= LANES || is_last && waiting == 0 && lit > 0 {
                self.show(simd, lit_class, queues);
            } else if waiting >= batches * LANES || is_last && waiting > 0 {
                let taken = Query::take(&mut queues.flights[age], &mut flights[..batches], &mut stream);
                self.scene.trace(&mut stream[..taken], false, &mut queues.stacks);
                for (Flights { photons, .. }, query) in flights.iter().zip(&stream[..taken]) {
                    self.sort(photons, query, queues);
                }
            } else if is_last {
                return;
            } else {
                let active = Mask::first(simd, (paths.end - next) as usize);
                let mut new = self.emit(&|lane| next + lane as u64, active);
                new.photons.path = new.photons.path + (next - paths.start) as u32;
                queues.flights[0].push(&new, active & !new.photons.power.is_zero());
                next += LANES as u64;
            }
        }
    }

    /// Queues the hits of some rays for their next steps.
    #[inline(never)]
    fn sort<S: Simd>(&self, photons: &Photons<S>, query: &Query<S>, queues: &mut Queues) {
        outlined!(query.active.simd(), {
            // The join is one more segment.
            let alive = query.hits.found() & photons.depth.below(self.scene.max_depth());
            if !alive.any() {
                return;
            }
            let (impacts, classes) = self.arrive(photons, query, alive);
            let (object, mut going) = (impacts.at.object, impacts.may_survive());
            let mut lit = alive & !photons.direct & object.are(Rough);
            if let Some(landings) = &mut queues.landings {
                landings.extend((lit & !object.are(Sharp)).lanes().map(|lane| Landing::of(&impacts, lane)));
                (lit, going) = (Mask::splat(lit.simd(), false), going & (object.are(Sharp) | object.are(Thin)));
            }
            for (by_class, lanes) in [(&mut queues.lit, lit), (&mut queues.scattering, going & !lit)] {
                for (class, alike) in lanes.by(classes) {
                    by_class[class as usize].push(&impacts, alike);
                }
            }
        });
    }

    /// Joins a batch of hits of one class to the camera, and passes on those that may scatter.
    #[inline(never)]
    fn show<S: Simd>(&self, simd: S, class: usize, queues: &mut Queues) {
        outlined!(simd, {
            let (impacts, active): (Impacts<S>, _) = queues.lit[class].pop(simd);
            if let Some((joins, seen)) = self.connect(&impacts, active) {
                queues.joins.push(&joins, seen);
            }
            queues.scattering[class].push(&impacts, active & impacts.may_survive());
        });
    }

    /// Queues the rays that leave a batch of hits of one class.
    #[inline(never)]
    fn bounce<S: Simd>(&self, simd: S, class: usize, queues: &mut Queues) {
        outlined!(simd, {
            let (impacts, active) = queues.scattering[class].pop(simd);
            let (next, going) = self.scatter(&impacts, active);
            queues.flights[1].push(&next, going);
        });
    }
}

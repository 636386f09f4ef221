//! Every constant of the learning, each with its reason. None of them can bias the image: they only move its noise.

// Training.

/// The samples of one visit to a tile: one stratified set, in one pixel.
pub const VISIT: usize = 4;
/// The most visits in a batch, whose observations then still fit in the cache.
pub const BATCH_VISITS: usize = 8192;
/// The visits of one task: enough to fill the lanes, and few enough that a batch keeps 64 threads busy.
pub const TASK_VISITS: usize = 128;
/// The part of the budget that training gets, and what is added where all rays are guided. Rates and shares are soon
/// learned; guides repay more.
pub const ALLOWANCE: [f64; 2] = [0.02, 0.15];
/// Where plain paths have this relative variance, guides need this many paths to find the way to the light, whatever the
/// budget. Until then they seem useless.
pub const HARD_VARIANCE: f64 = 6.0;
pub const HARD_PATHS: f64 = 3.5e5;
/// Training may never take more than this part of a budget.
pub const MOST_SHARE: f64 = 0.4;
/// With fewer samples a pixel it does not begin, since a sweep would not pay. Large images, whose tiles are larger, need fewer.
pub const LEAST_SAMPLES: usize = 32;
/// However long the render, training ends after this many paths.
pub const MOST_PATHS: f64 = (1 << 26) as f64;

// Regions.

/// More cells would not fit in the cache.
pub const MOST_CELLS: usize = 8192;
/// At first, an octant with this many records becomes a cell: enough to fit eight lobes.
pub const SPLIT_RECORDS: f32 = 650.0;
/// The most records in one cell, and in all. The allocator seldom gives their memory back for the film to use.
pub const RECORDS: [usize; 2] = [2048, 1 << 21];
/// A new cell takes its parent's figures as this many draws.
pub const PRIOR_DRAWS: f32 = 24.0;

// Guiding.

/// What guiding adds to the cheapest bounces, in time and in lost stratification.
pub const GUIDE_COST: f32 = 6.0;
/// Among meshes the time counts for less, but a guide still spoils the stratification that makes an easy scene easy. So it must
/// also gain the square of this over the relative variance of plain paths.
pub const STRATIFICATION: f32 = 0.7;
/// The probabilities of a guided direction to choose from. The rest always goes to the material, which bounds weights.
pub const GUIDED_SHARES: [f32; 8] = [0.0, 0.15, 0.3, 0.45, 0.6, 0.7, 0.8, 0.88];
/// A real guide falls at least this far short of a perfect one. Where that would not pay, none is fitted.
pub const SHORTFALL: f32 = 1.5;
/// Light samples get no guide where less than this share of the light comes straight from the environment map.
pub const LEAST_BACKDROP: f32 = 0.1;
/// Nor do they where it gains less than this. Windows give far more, and the map's own samples are better stratified.
pub const LEAST_LIGHT_GAIN: f32 = 2.0;
/// The weight in a guide's trial of light that has not been found.
pub const UNSEEN: f32 = 0.2;
/// No record counts for more than this share, since one firefly says little of where the light is.
pub const LARGEST_SHARE: f32 = 0.1;
/// A lobe that rests on n records is at least this over n wide.
pub const BREADTH: f32 = 0.3;
/// A lobe with less than this share is put to better use.
pub const IDLE_SHARE: f32 = 0.01;

// Photons.

/// The camera's draws are counted in voxels that hold about this many, in a table of this size.
pub const DRAWS_IN_A_VOXEL: f32 = 32.0;
pub const VOXELS: usize = 1 << 16;
/// A lobe of no more than this density is taken for a matte one.
pub const BROAD_PDF: f32 = 0.5;
/// Light is hard to find where its source is this many times as bright as the image.
pub const HARD_RADIANCE: f32 = 200.0;
/// This many photons judge how much of it there is. Fewer than that many of them must not decide.
pub const TRIAL_PHOTONS: u64 = 4096;
pub const LEAST_PHOTONS: usize = 30;
/// It must be this share of the image's light, and this many times the share of the budget that [`HARD_PATHS`] would take.
pub const LEAST_CAUSTICS: [f64; 2] = [0.01, 0.25];
/// Photons end at their first broad surface, so they are cheap beside a path of the training.
pub const PHOTONS_A_PATH: u64 = 2;
/// Rounds of expectation-maximization in a batch, and where there are photons, whose lobes have far to narrow.
pub const ROUNDS: [usize; 2] = [2, 4];

// Roulette and splitting.

/// What a vertex's draws find differs enough by its stage to keep the figures apart: the first rough surface, the middle
/// of a path, or the vertex whose scattered ray is the path's last segment.
pub const STAGES: usize = 3;
/// No estimate of a second moment is good enough for a lower rate, or for a higher: where fireflies decide it, one of them
/// would have its whole cell split.
pub const RATES: [f32; 2] = [0.1, 4.0];
/// Roulette overrates the second moments of light samples and of scattered rays by these factors. Those have heavy tails,
/// so are usually found too low, and the noise that roulette adds is of the kind that stratification cannot remove.
pub const CAUTION: [f32; 2] = [16.0, 8.0];
/// By stage, the part of the variance that more draws would remove. At the first vertex, more paths do better: they are
/// stratified over the pixel too.
pub const SPLITTING: [f32; STAGES] = [0.0, 0.8, 0.5];
/// Splitting may make a path this many times as costly as a plain one. More would do no better than more paths,
/// and would make `--spp` no guide to the time.
pub const MOST_COST: f32 = 1.7;
/// Training ends no sooner than this many small batches after its first sweep, which measure that cost.
pub const COSTING_BATCHES: usize = 3;
/// A cell's mean is a control variate where its square is this share of the second moment. Where it is less, the mean
/// rests on a few bright draws, gains little, and could make a dark pixel negative.
pub const EXPLAINED: f32 = 0.15;

// Path reuse.

/// The pixels of a square of this side fill a batch, and share their paths.
pub const SQUARE: usize = 4;
/// How many paths then stand behind a sample, in effect. It is less than 16, since they differ in what they see.
pub const SHARED_PATHS: f32 = 8.0;
/// Where the narrower lobe of a path spans this many pixels, half of its light counts as shared.
pub const HALF_SHARED: f32 = 40.0;
/// Of the light that comes straight from the sky, this part counts as shared. Stratification does much for the rest.
pub const SHARED_SKY: f32 = 0.3;
/// A distant light begins to count as a sun where its radiance is this many times the irradiance of all.
pub const SUN_RADIANCE: f32 = 20.0;
/// The work of sharing the sky's light, in scattered rays.
pub const SKY_COST: f32 = 0.7;
/// Below this cost of a bounce, which about 70 shapes reach, all links are traced: a ray saved is not worth its noise.
pub const CHEAP_BOUNCE: f32 = 1.6;
/// Stratification goes on to remove much of the noise that reuse does not, so its gain is this many times what a visit shows.
pub const REUSE_GAIN: f32 = 2.5;
/// The gain that it must promise, since it coarsens the allotment and ties the errors of pixels together.
pub const LEAST_REUSE_GAIN: f32 = 1.4;
/// A few visits miss much, so each region's figures lean this far toward those of the whole image.
pub const REUSE_PRIOR: f32 = 0.2;
/// Where it pays in less than this part of the image, that is mostly chance.
pub const LEAST_REUSED: f32 = 0.2;
/// The noise of shared light is spread over many samples. So roulette and splitting take it to matter this much.
pub const SHARED_IMPORTANCE: f32 = 0.7;

// Allotment.

/// A tile is a square of at least two pixels a side, so that a sweep stays short. The pilot later looks at single pixels.
/// Images with fewer pixels than this keep them apart, and none has more tiles than that.
pub const FEWEST_PIXELS: usize = 4096;
pub const MOST_TILES: usize = 1 << 17;
/// An image with next to no noise must not make every vertex worth splitting.
pub const LEAST_PRICE: f32 = 0.01;
/// Shares would go as the root of variance over cost, were those known exactly and the samples independent.
pub const SHARE_POWER: f32 = 0.45;

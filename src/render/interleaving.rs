//! How shards divide a sequence whose length they do not know yet.
//!
//! Each takes its part of every octave of indices. Together they then hold the first n samples for any n, and none is
//! drawn twice, whatever each has learned about the samples that a pixel deserves.

use std::ops::Range;

use super::Shard;

#[derive(Clone, Copy)]
pub(super) struct Interleaving {
    pub shard: Shard,
    /// The budget, which also ends a segment, so that the parts are equal where all pixels stop there.
    pub spp: u64,
}

impl Interleaving {
    /// The shard's next run of indices, from `index` on.
    pub fn run_from(self, mut index: u64) -> Range<u64> {
        loop {
            let Range { start, end } = self.segment(index);
            let part = self.shard.part(end - start);
            let run = index.max(start + part.start)..start + part.end;
            if !run.is_empty() {
                return run;
            }
            index = end;
        }
    }

    /// The index after the shard's first `count` samples.
    pub fn end_after(self, count: u64) -> u64 {
        let (mut end, mut left) = (0, count);
        while left > 0 {
            let run = self.run_from(end);
            end = run.end.min(run.start + left);
            left -= end - run.start;
        }
        end
    }

    fn segment(self, index: u64) -> Range<u64> {
        let shards = u64::from(self.shard.count);
        if index < shards {
            return 0..shards;
        }
        let (start, end) = (shards.max(1 << index.ilog2()), 2 << index.ilog2());
        if index < self.spp { start..end.min(self.spp) } else { start.max(self.spp)..end }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_index_has_one_shard_and_the_parts_are_equal() {
        for (count, spp) in [(2, 64), (3, 100), (7, 7), (64, 1000)] {
            let mut owners = vec![0; 2048];
            for index in 0..count {
                let interleaving = Interleaving { shard: Shard { index, count }, spp };
                let own: Vec<u64> = (0..2048).filter(|&at| interleaving.run_from(at).start == at).collect();
                own.iter().for_each(|&at| owners[at as usize] += 1);
                assert_eq!(interleaving.end_after(9), own[8] + 1);
                assert!((own.partition_point(|&at| at < spp) as u64).abs_diff(spp / u64::from(count)) <= 4);
            }
            assert!(owners.iter().all(|&owners| owners == 1));
        }
    }
}

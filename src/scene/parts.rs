//! A bound on materials and textures that are built from references to others.

use super::error::Result;
use super::origin::Origin;

/// Guards the building of one material or texture, which references could make endless or exponentially large.
#[derive(Default)]
pub(super) struct Parts {
    /// The addresses of the parts being built, outermost first.
    open: Vec<usize>,
    count: usize,
}

impl Parts {
    const MAX_COUNT: usize = 512;
    const MAX_DEPTH: usize = 32;

    pub(super) fn enter(&mut self, address: usize, origin: &Origin) -> Result<()> {
        if self.open.contains(&address) {
            return Err(origin.error("this refers to itself; break the cycle"));
        }
        self.count = if self.open.is_empty() { 1 } else { self.count + 1 };
        self.open.push(address);
        if self.count > Self::MAX_COUNT || self.open.len() > Self::MAX_DEPTH {
            let limits = format!("nests over {} deep or has over {} parts", Self::MAX_DEPTH, Self::MAX_COUNT);
            return Err(origin.error(format!("this is part of a material that {limits}; simplify it")));
        }
        Ok(())
    }

    pub(super) fn leave(&mut self) {
        self.open.pop();
    }
}

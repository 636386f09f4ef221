//! The path loop, strategies, film and guiding.

//! The scene model, and one reader a format that fills it.

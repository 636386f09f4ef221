//! The real binary, end to end: one module a topic.

mod check;

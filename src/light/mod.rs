//! Emitters, environment maps and the choice among them.

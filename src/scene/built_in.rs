//! The scenes inside the binary, which are the files of `scenes/`.

/// A scene that [`load`](super::load) knows by name.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn {
    /// Its name.
    pub name: &'static str,
    /// Its file.
    pub toml: &'static str,
}

impl BuiltIn {
    /// What it shows, in a line.
    pub fn description(&self) -> &'static str {
        self.toml.lines().find_map(|line| line.strip_prefix("description = ")).unwrap_or_default().trim_matches('"')
    }
}

macro_rules! built_in {
    ($($name:literal),*) => {
        &[$(BuiltIn { name: $name, toml: include_str!(concat!("../../scenes/", $name, ".toml")) }),*]
    };
}

/// Every built-in scene, the default first.
pub const BUILT_IN: &[BuiltIn] = built_in!("glossy-floor", "furnace", "box", "plates", "glass", "next-room", "fog");

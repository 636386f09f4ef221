//! Named indices of refraction, with the names and values that Mitsuba scenes expect.

use super::color::Rgb;

/// The complex index of refraction of an absorbing material.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Metal {
    /// The real part.
    pub eta: Rgb,
    /// The extinction coefficient.
    pub k: Rgb,
}

impl Metal {
    /// A metal by its symbol (`Au`, `Cu2O`, `Ni_palik`) or English name (`gold`), in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let symbol = ENGLISH.iter().find(|(english, _)| english.eq_ignore_ascii_case(name)).map_or(name, |row| row.1);
        let find = |symbol: &str| METALS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(symbol));
        // Most of the `_palik` spectra are the plain ones again.
        let (_, eta, k) = find(symbol).or_else(|| find(symbol.to_ascii_lowercase().strip_suffix("_palik")?))?;
        Some(Self { eta: Rgb::from(*eta), k: Rgb::from(*k) })
    }

    /// The names to suggest.
    pub fn names() -> impl Iterator<Item = &'static str> {
        METALS.iter().map(|row| row.0).chain(ENGLISH.iter().map(|row| row.0))
    }
}

/// The index of a clear material, such as `water` or `bk7`, in any letter case.
pub fn named_ior(name: &str) -> Option<f32> {
    CLEAR.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|row| row.1)
}

/// The names that [`named_ior`] knows.
pub fn ior_names() -> impl Iterator<Item = &'static str> {
    CLEAR.iter().map(|row| row.0)
}

pub(super) const AIR: f32 = 1.000_277;
pub(super) const BK7: f32 = 1.5046;
pub(super) const POLYPROPYLENE: f32 = 1.49;

const CLEAR: &[(&str, f32)] = &[
    ("vacuum", 1.0),
    ("helium", 1.000_036),
    ("hydrogen", 1.000_132),
    ("air", AIR),
    ("carbon dioxide", 1.00045),
    ("water ice", 1.31),
    ("water", 1.333),
    ("acetone", 1.36),
    ("ethanol", 1.361),
    ("fused quartz", 1.458),
    ("carbon tetrachloride", 1.461),
    ("pyrex", 1.47),
    ("glycerol", 1.4729),
    ("acrylic glass", 1.49),
    ("polypropylene", POLYPROPYLENE),
    ("benzene", 1.501),
    ("bk7", BK7),
    ("silicone oil", 1.52045),
    ("sodium chloride", 1.544),
    ("amber", 1.55),
    ("pet", 1.575),
    ("bromine", 1.661),
    ("diamond", 2.419),
];

const ENGLISH: &[(&str, &str)] = &[
    ("aluminium", "Al"),
    ("aluminum", "Al"),
    ("chromium", "Cr"),
    ("copper", "Cu"),
    ("gold", "Au"),
    ("mercury", "Hg"),
    ("nickel", "Ni_palik"),
    ("silver", "Ag"),
    ("tungsten", "W"),
];

/// Symbol, eta and k: the RGB values that Mitsuba 3.9 derives from its measured spectra.
const METALS: &[(&str, [f32; 3], [f32; 3])] = &[
    ("a-C", [2.944, 2.227, 1.968], [0.8875, 0.7993, 0.8153]),
    ("Ag", [0.1553, 0.1167, 0.1384], [4.828, 3.122, 2.147]),
    ("Al", [1.658, 0.8804, 0.5212], [9.224, 6.27, 4.837]),
    ("AlAs", [3.605, 3.233, 2.216], [0.0006794, 0.0, 0.007513]),
    ("AlSb", [0.0, 4.139, 4.669], [0.0, 0.09401, 1.301]),
    ("Au", [0.143, 0.3753, 1.442], [3.983, 2.386, 1.603]),
    ("Be", [4.185, 3.185, 2.784], [3.835, 3.01, 2.869]),
    ("Cr", [4.37, 2.917, 1.655], [5.207, 4.231, 3.755]),
    ("CsI", [2.145, 1.702, 1.662], [0.0, 0.0, 0.0]),
    ("Cu", [0.201, 0.9237, 1.102], [3.913, 2.453, 2.142]),
    ("Cu2O", [3.552, 2.95, 2.752], [0.1142, 0.1939, 0.6061]),
    ("Cu_palik", [0.2132, 0.9197, 1.102], [3.922, 2.457, 2.137]),
    ("CuO", [3.248, 2.448, 2.21], [0.5211, 0.57, 0.7222]),
    ("d-C", [2.709, 2.319, 2.229], [0.0, 0.0, 0.0]),
    ("Hg", [2.399, 1.44, 0.9096], [6.328, 4.372, 3.422]),
    ("HgTe", [4.779, 3.231, 2.66], [1.632, 1.581, 1.729]),
    ("Ir", [3.086, 2.082, 1.618], [5.592, 4.067, 3.267]),
    ("K", [0.06404, 0.04641, 0.03818], [2.104, 1.349, 0.9131]),
    ("Li", [0.2658, 0.1956, 0.2209], [3.54, 2.311, 1.669]),
    ("MgO", [2.09, 1.651, 1.595], [0.0, 0.0, 0.0]),
    ("Mo", [4.484, 3.525, 2.776], [4.111, 3.421, 3.151]),
    ("Na_palik", [0.06027, 0.05614, 0.06199], [3.179, 2.112, 1.579]),
    ("Nb", [3.42, 2.79, 2.396], [3.441, 2.738, 2.58]),
    ("Ni_palik", [2.367, 1.663, 1.467], [4.499, 3.05, 2.345]),
    ("Rh", [2.586, 1.86, 1.554], [6.782, 4.703, 3.976]),
    ("Se", [4.058, 2.843, 2.821], [0.754, 0.6384, 0.5218]),
    ("Se-e", [5.723, 4.166, 4.081], [0.8711, 1.105, 1.565]),
    ("SiC", [3.172, 2.526, 2.479], [0.0, 0.0, 1.019e-05]),
    ("SnTe", [4.524, 1.982, 1.282], [0.0, 0.0, 0.0]),
    ("Ta", [2.063, 2.393, 2.628], [2.408, 1.741, 1.947]),
    ("Te", [7.39, 4.482, 2.637], [3.256, 3.527, 3.292]),
    ("Te-e", [7.509, 4.296, 2.37], [5.584, 4.947, 3.998]),
    ("ThF4", [1.831, 1.442, 1.388], [0.0, 0.0, 0.0]),
    ("TiC", [3.701, 2.837, 2.582], [3.266, 2.352, 2.173]),
    ("TiN", [1.648, 1.151, 1.38], [3.368, 1.943, 1.102]),
    ("TiO2", [3.457, 2.802, 2.905], [0.0001053, 0.0, 0.0006529]),
    ("TiO2-e", [3.107, 2.513, 2.582], [2.975e-05, 0.0, 0.0001827]),
    ("V_palik", [4.278, 3.513, 2.761], [3.491, 2.889, 3.112]),
    ("VC", [3.658, 2.753, 2.533], [3.068, 2.199, 1.963]),
    ("VN", [2.866, 2.119, 1.94], [3.032, 2.056, 1.616]),
    ("W", [4.371, 3.3, 2.998], [3.501, 2.605, 2.273]),
];

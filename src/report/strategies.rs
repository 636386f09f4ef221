//! What every figure shows of a strategy: its colour and what it does, both from its name.

use super::plot::Color;

/// The name, the index of its colour, and what it does.
const KNOWN: [(&str, usize, &str); 8] = [
    ("uniform", 0, "every direction alike"),
    ("cosine", 1, "directions near the normal"),
    ("lobe", 2, "directions the material reflects"),
    ("mis", 3, "lobe and lights, combined"),
    ("light", 4, "directions toward the lights"),
    ("auto", 5, "the least error a second"),
    ("guided", 6, "mis, and a learned distribution"),
    ("bidirectional", 7, "mis, and paths from the lights"),
];
/// For all other names.
const OTHERS: [u32; 8] = [0x8c510a, 0x00838f, 0xb2182b, 0x6b8e00, 0x283593, 0xc51b8a, 0x37474f, 0x8e6cef];

/// What a built-in strategy does, in a few words.
pub(crate) fn meaning(name: &str) -> &'static str {
    KNOWN.iter().find(|known| known.0 == name).map_or("", |known| known.2)
}

/// The colours of the columns of one figure. A name has the same one in every figure, unless an earlier column has it.
pub(crate) fn strategy_colors<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<Color> {
    let mut colors = Vec::new();
    for name in names {
        let own = KNOWN.iter().find(|known| known.0 == name).map(|known| Color::series(known.1));
        let start = (xxhash_rust::xxh3::xxh3_64(name.as_bytes()) % 8) as usize;
        let others = (start..start + OTHERS.len()).map(|index| Color::hex(OTHERS[index % OTHERS.len()]));
        let free = own.into_iter().chain(others).find(|color| !colors.contains(color));
        colors.push(free.unwrap_or(Color::INK));
    }
    colors
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_colour_and_no_two_columns_share_one() {
        let (first, second) = (strategy_colors(["mis", "mine", "lobe"]), strategy_colors(["lobe", "mis", "mine"]));
        assert_eq!(first, [second[1], second[2], second[0]]);
        let alike = strategy_colors(["mis"; 9]);
        assert!((1..9).all(|index| !alike[..index].contains(&alike[index])));
    }
}

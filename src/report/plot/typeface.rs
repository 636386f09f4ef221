//! The built-in fonts, and the system's for the letters that they lack.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use fontdb::{Database, FaceInfo, ID};
use rustybuzz::ttf_parser;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Face {
    Regular,
    Bold,
    #[cfg_attr(not(feature = "viewer"), expect(dead_code, reason = "only the window shows source text"))]
    Monospaced,
}

/// One font of a file.
pub(super) struct Typeface {
    pub name: String,
    pub data: &'static [u8],
    pub index: u32,
    pub tables: rustybuzz::Face<'static>,
}

impl Typeface {
    fn new(name: &str, data: &'static [u8], index: u32) -> Option<Self> {
        Some(Self { name: name.into(), data, index, tables: rustybuzz::Face::from_slice(data, index)? })
    }

    /// Its unit of length, in ems.
    pub fn unit(&self) -> f32 {
        1.0 / self.tables.units_per_em() as f32
    }

    pub fn has(&self, letter: char) -> bool {
        self.tables.glyph_index(letter).is_some()
    }

    pub fn built_in(face: Face) -> &'static Self {
        static FACES: LazyLock<[Typeface; 3]> = LazyLock::new(|| {
            let regular = ("DejaVuSans", dejavu::sans::regular());
            [regular, ("DejaVuSans-Bold", dejavu::sans::bold()), ("DejaVuSansMono", dejavu::sans_mono::regular())]
                .map(|(name, data)| Typeface::new(name, data, 0).expect("the built-in font is valid"))
        });
        &FACES[face as usize]
    }

    /// The font in which to set `letter`, if there is one.
    pub fn holding(letter: char, face: Face) -> Option<&'static Self> {
        static SYSTEM: LazyLock<Mutex<System>> = LazyLock::new(|| Mutex::new(System::new()));
        let built_in = [face, Face::Regular].map(Self::built_in).into_iter().find(|font| font.has(letter));
        built_in.or_else(|| SYSTEM.lock().unwrap_or_else(PoisonError::into_inner).holding(letter, face))
    }
}

/// The letters of `text` that no font on this machine has.
pub(crate) fn missing_letters(text: &str) -> String {
    let lacking = |letter: &char| !letter.is_control() && Typeface::holding(*letter, Face::Regular).is_none();
    text.chars().filter(lacking).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

struct System {
    fonts: Database,
    loaded: HashMap<ID, &'static Typeface>,
    letters: HashMap<(char, Face), Option<&'static Typeface>>,
}

impl System {
    fn new() -> Self {
        let mut fonts = Database::new();
        fonts.load_system_fonts();
        Self { fonts, loaded: HashMap::new(), letters: HashMap::new() }
    }

    fn holding(&mut self, letter: char, face: Face) -> Option<&'static Typeface> {
        if let Some(&known) = self.letters.get(&(letter, face)) {
            return known;
        }
        let found = self.search(letter, face);
        *self.letters.entry((letter, face)).or_insert(found)
    }

    fn search(&mut self, letter: char, face: Face) -> Option<&'static Typeface> {
        let mut fonts: Vec<&FaceInfo> = self.fonts.faces().collect();
        let weight = if face == Face::Bold { 700 } else { 400 };
        fonts.sort_by_key(|&FaceInfo { post_script_name: name, style, weight: own, .. }| {
            (*style != fontdb::Style::Normal, !name.contains("Sans"), own.0.abs_diff(weight), name.len(), name)
        });
        // Bitmap glyphs have no outline to draw, and CFF2 fonts cannot be embedded in a PDF.
        let draws = |data: &[u8], index| {
            let font = ttf_parser::Face::parse(data, index).ok().filter(|font| font.tables().cff2.is_none())?;
            font.glyph_index(letter).filter(|&glyph| letter.is_whitespace() || font.glyph_bounding_box(glyph).is_some())
        };
        let font = fonts.into_iter().find(|font| self.fonts.with_face_data(font.id, draws).flatten().is_some())?;
        if !self.loaded.contains_key(&font.id) {
            // A font that was needed once stays for the life of the process.
            let load = |data: &[u8], index| Typeface::new(&font.post_script_name, data.to_vec().leak(), index);
            self.loaded.insert(font.id, Box::leak(Box::new(self.fonts.with_face_data(font.id, load)??)));
        }
        self.loaded.get(&font.id).copied()
    }
}

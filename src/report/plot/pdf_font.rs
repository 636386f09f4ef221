//! The glyphs of a font that a PDF uses, embedded with the text that they stand for.

use std::collections::BTreeMap;
use std::io;

use pdf_writer::types::{CidFontType, FontFlags, SystemInfo, UnicodeCmap};
use pdf_writer::{Filter, Finish, Name, Pdf, Rect, Ref, Str};
use rustybuzz::ttf_parser::GlyphId;
use subsetter::GlyphRemapper;

use super::encode::deflate;
use super::typeface::Typeface;

const IDENTITY: SystemInfo = SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };

pub(super) struct Subset {
    pub font: &'static Typeface,
    glyphs: GlyphRemapper,
    texts: BTreeMap<u16, String>,
}

impl Subset {
    pub fn new(font: &'static Typeface) -> Self {
        Self { font, glyphs: GlyphRemapper::new(), texts: BTreeMap::new() }
    }

    /// The code by which the page shows a glyph.
    pub fn code(&mut self, glyph: u16, text: &str) -> u16 {
        let code = self.glyphs.remap(glyph);
        if !text.is_empty() {
            self.texts.entry(code).or_insert_with(|| text.into());
        }
        code
    }

    /// Writes it as a composite font, and returns that object.
    pub fn embed(self, file: &mut Pdf, next: &mut Ref) -> io::Result<Ref> {
        let [composite, descendant, descriptor, program, unicode] = [(); 5].map(|()| next.bump());
        let (tables, is_cff) = (&self.font.tables, self.font.tables.tables().cff.is_some());
        let subset = subsetter::subset(self.font.data, self.font.index, &self.glyphs)
            .map_err(|error| io::Error::other(format!("the font {} cannot be embedded: {error}", self.font.name)))?;
        // Subsets of one font need different names, or a paper that includes two figures may keep only one of them.
        let hash = xxhash_rust::xxh3::xxh3_64(&subset).to_le_bytes();
        let tag: String = hash[..6].iter().map(|byte| char::from(b'A' + byte % 26)).collect();
        let name = format!("{tag}+{}", self.font.name);
        let (name, thousandths) = (Name(name.as_bytes()), |length: f32| 1000.0 * length * self.font.unit());

        let mut font = file.type0_font(composite);
        font.base_font(name).encoding_predefined(Name(b"Identity-H")).descendant_font(descendant).to_unicode(unicode);
        font.finish();
        let mut font = file.cid_font(descendant);
        font.base_font(name).system_info(IDENTITY).font_descriptor(descriptor);
        match is_cff {
            true => font.subtype(CidFontType::Type0),
            false => font.subtype(CidFontType::Type2).cid_to_gid_map_predefined(Name(b"Identity")),
        };
        let width = |glyph| thousandths(tables.glyph_hor_advance(GlyphId(glyph)).unwrap_or(0).into());
        font.widths().consecutive(0, self.glyphs.remapped_gids().map(width));
        font.finish();

        let bounds = tables.global_bounding_box();
        let [left, low, right, high, ascent, descent] =
            [bounds.x_min, bounds.y_min, bounds.x_max, bounds.y_max, tables.ascender(), tables.descender()]
                .map(|length| thousandths(length.into()));
        let mut about = file.font_descriptor(descriptor);
        about.name(name).flags(FontFlags::SYMBOLIC).bbox(Rect::new(left, low, right, high)).italic_angle(0.0);
        about.ascent(ascent).descent(descent).cap_height(ascent).stem_v(80.0);
        if is_cff {
            about.font_file3(program)
        } else {
            about.font_file2(program)
        };
        about.finish();

        let packed = deflate(&subset)?;
        let mut stream = file.stream(program, &packed);
        stream.filter(Filter::FlateDecode);
        match is_cff {
            true => stream.pair(Name(b"Subtype"), Name(b"OpenType")),
            false => stream.pair(Name(b"Length1"), subset.len() as i32),
        };
        stream.finish();
        let mut map = UnicodeCmap::new(Name(b"Custom"), IDENTITY);
        self.texts.iter().for_each(|(&code, text)| map.pair_with_multiple(code, text.chars()));
        file.cmap(unicode, &map.finish());
        Ok(composite)
    }
}

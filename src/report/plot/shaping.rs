//! From a line of text to placed glyphs: directions, fonts, joining and kerning.

use std::ops::Range;

use rustybuzz::{Direction, UnicodeBuffer};
use unicode_bidi::ParagraphBidiInfo;

use super::typeface::{Face, Typeface};

/// Lengths are in ems.
pub(super) struct Glyph {
    pub font: &'static Typeface,
    pub id: u16,
    /// Right of the start of the line, and above its baseline.
    pub at: [f32; 2],
    pub advance: f32,
    /// The bytes of the text that it stands for. Of several glyphs for the same bytes, the later ones have none.
    pub source: Range<usize>,
}

/// The glyphs of one line, from left to right.
pub(super) fn shape(line: &str, face: Face) -> Vec<Glyph> {
    let (mut glyphs, mut pen) = (Vec::new(), 0.0);
    for (range, font, backward) in runs(line, face) {
        let mut buffer = UnicodeBuffer::new();
        buffer.push_str(&line[range.clone()]);
        buffer.set_direction(if backward { Direction::RightToLeft } else { Direction::LeftToRight });
        let shaped = rustybuzz::shape(&font.tables, &[], buffer);
        let mut starts: Vec<usize> = shaped.glyph_infos().iter().map(|info| info.cluster as usize).collect();
        starts.sort_unstable();
        let mut previous = None;
        for (info, place) in shaped.glyph_infos().iter().zip(shaped.glyph_positions()) {
            let [x, y, advance] = [place.x_offset, place.y_offset, place.x_advance].map(|n| n as f32 * font.unit());
            let start = info.cluster as usize;
            let next = starts.get(starts.partition_point(|&other| other <= start)).copied().unwrap_or(range.len());
            let end = if previous.replace(start) == Some(start) { start } else { next };
            let source = range.start + start..range.start + end;
            glyphs.push(Glyph { font, id: info.glyph_id as u16, at: [pen + x, y], advance, source });
            pen += advance;
        }
    }
    glyphs
}

/// The stretches of one font and one direction, from left to right, and whether each reads backward.
fn runs(line: &str, face: Face) -> Vec<(Range<usize>, &'static Typeface, bool)> {
    let usual = Typeface::built_in(face);
    if line.is_ascii() {
        return vec![(0..line.len(), usual, false)];
    }
    let (levels, stretches) = ParagraphBidiInfo::new(line, None).visual_runs(0..line.len());
    let mut runs: Vec<(_, &Typeface, _)> = Vec::new();
    for stretch in stretches {
        let (backward, first) = (levels[stretch.start].is_rtl(), runs.len());
        for (offset, letter) in line[stretch.clone()].char_indices() {
            let (font, start) = (Typeface::holding(letter, face).unwrap_or(usual), stretch.start + offset);
            let end = start + letter.len_utf8();
            match runs[first..].last_mut() {
                Some((Range { end: last, .. }, previous, _)) if std::ptr::eq(*previous, font) => *last = end,
                _ => runs.push((start..end, font, backward)),
            }
        }
        if backward {
            runs[first..].reverse();
        }
    }
    runs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arabic_is_joined_and_runs_backward_within_latin() {
        let (line, alone) = ("ab سلم cd", shape("ل", Face::Regular)[0].id);
        let glyphs = shape(line, Face::Regular);
        let order: String = glyphs.iter().map(|glyph| &line[glyph.source.clone()]).collect();
        assert_eq!(order, "ab ملس cd");
        assert!(glyphs.iter().all(|glyph| glyph.id != 0 && glyph.id != alone));
    }
}

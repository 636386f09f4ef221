//! The statements in a run of OBJ lines. Runs are parsed apart from each other, in parallel.

use glam::{DVec3, Vec2, Vec3};

use super::words::{Words, is_blank};

/// Marks an index that a corner does not give.
pub(super) const ABSENT: i32 = i32::MIN;
/// Added to an index that counts from this run's first entry, not from the file's; that makes it negative.
pub(super) const RELATIVE: i32 = -(1 << 30);

/// A statement that is not geometry.
pub(super) enum Setting {
    Library(String),
    Material(String),
    /// A smoothing group, or 0 for none.
    Smooth(u32),
    FreeForm,
}

#[derive(Default)]
pub(super) struct Statements {
    pub(super) positions: Vec<DVec3>,
    /// Empty, or as long as `positions` was at the last vertex that had a colour.
    pub(super) colors: Vec<Vec3>,
    pub(super) uvs: Vec<Vec2>,
    pub(super) normals: Vec<Vec3>,
    /// Indices of position, uv and normal, from 0.
    pub(super) corners: Vec<[i32; 3]>,
    pub(super) faces: Vec<Face>,
    /// Each with the number of this run's faces before it.
    pub(super) settings: Vec<(usize, Setting)>,
    pub(super) lines: usize,
    pub(super) has_unknown_lines: bool,
}

pub(super) struct Face {
    pub(super) corners: u32,
    pub(super) line: u32,
}

impl Statements {
    /// On failure, gives the problem and the number of lines before it.
    pub(super) fn parse(mut text: &[u8]) -> Result<Self, (usize, String)> {
        let mut statements = Self::default();
        let mut continued = Vec::new();
        while !text.is_empty() {
            let (line, rest) = text.split_at(line_length(text));
            text = rest.strip_prefix(b"\r\n").or(rest.get(1..)).unwrap_or_default();
            let outcome = match line.trim_ascii_end().strip_suffix(b"\\") {
                // A Windows folder at the end of a comment continues nothing.
                Some(start) if !text.is_empty() && !line.contains(&b'#') => {
                    continued.extend(start.iter().chain(b" "));
                    Ok(())
                }
                _ if continued.is_empty() => statements.add(Words(line)),
                _ => statements.add(Words(&[&std::mem::take(&mut continued), line].concat())),
            };
            outcome.map_err(|problem| (statements.lines, problem))?;
            statements.lines += 1;
        }
        Ok(statements)
    }

    #[inline]
    fn add(&mut self, mut words: Words) -> Result<(), String> {
        let vector = |words: &mut Words| Ok::<_, String>(Vec3::new(words.float()?, words.float()?, words.float()?));
        let keyword = words.word();
        // Files that were joined keep their byte order marks.
        match keyword.strip_prefix(b"\xef\xbb\xbf").unwrap_or(keyword) {
            b"v" | b"V" => {
                self.positions.push(DVec3::new(words.float()?, words.float()?, words.float()?));
                // One more number is a weight, for curves. Three more are a colour.
                if words.has_more()
                    && let Ok(color) = vector(&mut words)
                {
                    self.colors.resize(self.positions.len() - 1, Vec3::ONE);
                    self.colors.push(if color.max_element() > 1.001 { color / 255.0 } else { color });
                }
            }
            b"vn" | b"VN" => self.normals.push(vector(&mut words)?),
            b"vt" | b"VT" => {
                let u = words.float()?;
                self.uvs.push(Vec2::new(u, if words.has_more() { words.float()? } else { 0.0 }));
            }
            b"f" | b"F" | b"fo" => self.add_face(words)?,
            [] | [b'#', ..] | b"o" | b"g" => {}
            keyword => {
                let setting = match &*keyword.to_ascii_lowercase() {
                    b"mtllib" => Setting::Library(words.rest()),
                    b"usemtl" => Setting::Material(words.rest()),
                    b"s" => Setting::Smooth(match &*words.word().to_ascii_lowercase() {
                        b"off" | b"" => 0,
                        word => Words(word).integer().map_or(1, |group| group as u32),
                    }),
                    b"surf" => Setting::FreeForm,
                    _ => {
                        self.has_unknown_lines = true;
                        return Ok(());
                    }
                };
                self.settings.push((self.faces.len(), setting));
            }
        }
        Ok(())
    }

    fn add_face(&mut self, mut words: Words) -> Result<(), String> {
        let counts = [self.positions.len(), self.uvs.len(), self.normals.len()];
        let first = self.corners.len();
        while words.has_more() {
            let start = words.0;
            let complaint = |what: &str| format!("`{:.40}` {what}", String::from_utf8_lossy(Words(start).word()));
            let mut corner = [ABSENT; 3];
            for (slot, count) in counts.into_iter().enumerate() {
                corner[slot] = match words.integer() {
                    // Some exporters write 0 for a uv or normal that they lack.
                    None | Some(0) if slot > 0 => ABSENT,
                    Some(index @ 1..0x7fff_ffff) => index as i32 - 1,
                    Some(index @ -0x3fff_ffff..0) => RELATIVE + count as i32 + index as i32,
                    Some(_) => return Err(complaint("is out of range; OBJ counts its vertices from 1")),
                    None => return Err(complaint("is not a corner such as 3, 3/1, 3//2 or 3/1/2")),
                };
                if !words.skip(b'/') {
                    break;
                }
            }
            if words.0.first().is_some_and(|&next| !is_blank(next) && next != b'#') {
                return Err(complaint("is not a corner such as 3, 3/1, 3//2 or 3/1/2"));
            }
            self.corners.push(corner);
        }
        self.faces.push(Face { corners: (self.corners.len() - first) as u32, line: self.lines as u32 });
        Ok(())
    }
}

/// The bytes before the first line break, looked for eight at a time.
#[inline]
fn line_length(text: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    let may_break = |eight: &[u8; 8]| {
        let bytes = u64::from_le_bytes(*eight);
        bytes.wrapping_sub(ONES * (u64::from(b'\r') + 1)) & !bytes & (ONES << 7) != 0
    };
    let skipped = 8 * text.as_chunks().0.iter().take_while(|eight| !may_break(eight)).count();
    text[skipped..].iter().position(|byte| matches!(byte, b'\n' | b'\r')).map_or(text.len(), |more| skipped + more)
}

/// The length of the whole statements at the start of `text`, which may stop in the middle of one.
pub(super) fn whole_statements(text: &[u8]) -> usize {
    let ends_statement = |&at: &usize| match text[at] {
        b'\r' if text.get(at + 1).is_none_or(|&next| next == b'\n') => false,
        b'\r' | b'\n' => !text[at.saturating_sub(64)..at].trim_ascii_end().ends_with(b"\\"),
        _ => false,
    };
    (0..text.len()).rev().find(ends_statement).map_or(0, |at| at + 1)
}

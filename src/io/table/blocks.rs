//! Cuts text into blocks of whole rows, which can be parsed side by side.

use std::io::Read;

use super::Fault;

const BLOCK: u64 = 1 << 18;

/// The longest line, in bytes. A CmdStan row of a million parameters takes a sixth of it.
const MAX_LINE: usize = 64 << 20;

pub(super) struct Blocks<'a> {
    source: &'a mut dyn Read,
    carried: Vec<u8>,
}

impl<'a> Blocks<'a> {
    pub fn new(source: &'a mut dyn Read) -> Self {
        Self { source, carried: Vec::new() }
    }

    /// The next block, in which every line ends with `\n` alone.
    pub fn next(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        let mut block = std::mem::take(&mut self.carried);
        loop {
            // Doubling keeps the search for the end of a long line linear.
            let wanted = BLOCK.max(block.len() as u64);
            block.reserve(wanted as usize);
            if self.source.take(wanted).read_to_end(&mut block)? < wanted as usize {
                if block.is_empty() {
                    return Ok(None);
                }
                block.push(b'\n');
                break;
            }
            if let Some(end) = last_row_end(&block) {
                self.carried = block.split_off(end + 1);
                break;
            }
            if block.len() >= MAX_LINE {
                let message = format!("a line is longer than {} MB; give a table with a row a line", MAX_LINE >> 20);
                return Err(Fault::Content(None, message));
            }
        }
        if block.contains(&b'\r') {
            let mut previous = 0;
            block.retain_mut(|byte| {
                let second_of_pair = previous == b'\r' && *byte == b'\n';
                previous = std::mem::replace(byte, if *byte == b'\r' { b'\n' } else { *byte });
                !second_of_pair
            });
        }
        Ok(Some(block))
    }
}

/// The last line end outside quotes or, after a stray quote, the last of all.
fn last_row_end(block: &[u8]) -> Option<usize> {
    // A `\r` is only known to end its line once the next byte is in sight.
    let ends_line =
        |at: usize| block[at] == b'\n' || (block[at] == b'\r' && block.get(at + 1).is_some_and(|&b| b != b'\n'));
    let mut quoted = block.iter().fold(false, |quoted, &byte| quoted ^ (byte == b'"'));
    let outside = (0..block.len()).rev().find(|&at| {
        quoted ^= block[at] == b'"';
        !quoted && ends_line(at)
    });
    outside.or_else(|| (0..block.len()).rev().find(|&at| ends_line(at)))
}

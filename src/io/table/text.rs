//! Reads a text table a few blocks at a time, so that memory holds the wanted numbers and little else.

use std::io::Read;

use rayon::prelude::*;

use super::blocks::Blocks;
use super::cell::Marks;
use super::rows::Parser;
use super::{Column, Fault, Table, header, stan};

/// The search for the header reads no further than this many bytes, and the line that they end in.
const SEARCHED_BYTES: usize = 8 << 20;

const BLOCKS_AT_ONCE: usize = 16;

pub(super) fn read(source: &mut dyn Read, columns: &[Column], variable: Option<&str>) -> Result<Table, Fault> {
    let mut decoded = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let mut blocks = Blocks::new(&mut decoded);
    let (mut head, mut head_lines) = (Vec::new(), 0);
    while head_lines < header::SEARCHED_LINES && head.len() < SEARCHED_BYTES {
        let Some(block) = blocks.next()? else { break };
        head_lines += block.iter().filter(|&&byte| byte == b'\n').count();
        head.extend(block);
    }
    if head.iter().take(256).any(|&byte| byte == 0) {
        return Err(Fault::Content(None, "it is not text in UTF-8 or UTF-16; save it as CSV UTF-8".into()));
    }
    let header = header::find(&head, columns)?;
    let mut positions = header::locate(columns, &header.names, header.is_named)
        .map_err(|message| Fault::Content(header.is_named.then_some(header.lines as u64), message))?;
    let above = head.split_inclusive(|&byte| byte == b'\n').take(header.lines).map(<[u8]>::len).sum::<usize>();
    let settings = stan::settings(head.drain(..above).as_slice());
    // Names such as pandas gives to the columns of a bare matrix say nothing.
    let is_bare =
        header.names.iter().all(|name| name.trim_start_matches(['V', 'X']).bytes().all(|b| b.is_ascii_digit()));
    if let Some(variable) = variable.filter(|_| !is_bare) {
        positions.retain(|position| position.is_some_and(|at| stan::is_element(&header.names[at], variable)));
        if positions.is_empty() {
            let names = header::list(header.names.iter().filter(|name| !name.ends_with("__")));
            let message =
                format!("it has no columns of `{variable}`, only {names}; choose others with --variable NAME");
            return Err(Fault::Content(Some(header.lines as u64), message));
        }
    }

    let parser = Parser::new(&header, &positions, columns);
    let (mut table, mut values) = (Table::default(), vec![Vec::new(); positions.len()]);
    let (mut marks, mut rows, mut lines) = (Marks::default(), 0, header.lines as u64);
    let mut batch = vec![head];
    while !batch.is_empty() {
        for part in batch.par_drain(..).map(|block| parser.parse(&block)).collect::<Vec<_>>() {
            let part = part.map_err(|(line, message)| Fault::Content(Some(lines + line), message))?;
            values.iter_mut().zip(part.columns).for_each(|(column, more)| column.extend(more));
            table.jumps.extend(part.jumps.iter().map(|(row, line)| (rows + row, lines + line)));
            marks.merge(part.marks, lines);
            rows += part.rows;
            lines += part.lines;
        }
        while batch.len() < BLOCKS_AT_ONCE {
            let Some(block) = blocks.next()? else { break };
            batch.push(block);
        }
    }
    marks.check()?;
    let columns = values.into_iter().map(Into::into).collect();
    let mut table = Table { header: header.names, positions, columns, rows, settings, ..table };
    table.drop_warm_up();
    Ok(table)
}

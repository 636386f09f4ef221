//! NumPy's `.npy`: a vector, a matrix with a row for each sample, or a structured array whose fields are the columns.

use npyz::{DType, Deserialize, NpyHeader, Order, TypeRead};
use rayon::prelude::*;

use super::numbers::Shared;
use super::{Column, Fault, Table, header};
use crate::io::Bytes;

const MAX_COLUMNS: usize = 1_000_000;

/// Where a column's numbers lie in the data.
struct Field {
    dtype: DType,
    start: usize,
    stride: usize,
}

impl Field {
    fn is_double(&self) -> bool {
        self.dtype.descr() == "'<f8'"
    }
}

fn fault(message: impl Into<String>) -> Fault {
    Fault::Content(None, message.into())
}

/// With `stacks`, it may also be an array of chains × draws × columns.
pub(super) fn read(bytes: &Bytes, columns: &[Column], stacks: bool) -> Result<Table, Fault> {
    let mut data = (**bytes).as_ref();
    let npy = NpyHeader::from_reader(&mut data)
        .map_err(|_| fault("its .npy header is damaged or cut short; save it again with numpy.save"))?;
    let dtype = npy.dtype();
    let size =
        dtype.num_bytes().filter(|&size| size > 0 && !npy.uses_pickled_array()).ok_or_else(|| unsupported(&dtype))?;
    let expected = npy.shape().iter().try_fold(size as u64, |bytes, &length| bytes.checked_mul(length));
    if expected != Some(data.len() as u64) {
        return Err(fault(
            "its size does not match its header, so it is cut short or joined to another; save it again",
        ));
    }
    if data.is_empty() {
        return Ok(Table::default());
    }

    let is_named = matches!(dtype, DType::Record(_));
    let lengths: Vec<_> = npy.shape().iter().map(|&length| length as usize).collect();
    let stacked = (stacks && lengths.len() == 3).then(|| lengths[0]);
    let (mut rows, width) = match lengths[..] {
        [chains, draws, width @ ..=MAX_COLUMNS] if stacks && !is_named => (chains * draws, width),
        _ if lengths.iter().filter(|&&length| length > 1).count() <= 1
            && (!columns.is_empty() || lengths.len() != 2) =>
        {
            (data.len() / size, 1)
        }
        [rows, width @ ..=MAX_COLUMNS] if !is_named => (rows, width),
        _ => return Err(fault(format!("its shape is {lengths:?}; save a vector, or a matrix with a row a sample"))),
    };
    let (names, fields): (Vec<_>, Vec<_>) = match &dtype {
        DType::Record(fields) => {
            // One record of equally long vectors holds a table column by column.
            let length = |field: &npyz::Field| if let DType::Array(length, _) = field.dtype { length } else { 0 };
            let shared = fields.first().map(length).filter(|&first| fields.iter().all(|field| length(field) == first));
            let is_by_column = rows == 1 && shared > Some(0);
            rows = shared.filter(|_| is_by_column).map_or(rows, |length| length as usize);
            let mut end = 0;
            let place = |field: &npyz::Field| {
                let start = end;
                end += field.dtype.num_bytes().unwrap_or(0);
                let (dtype, stride) = match &field.dtype {
                    DType::Array(_, cell) if is_by_column => (&**cell, ((end - start) / rows).max(1)),
                    dtype => (dtype, size),
                };
                (field.name.clone(), Field { dtype: dtype.clone(), start, stride })
            };
            fields.iter().map(place).unzip()
        }
        _ => {
            let (step, stride) = if npy.order() == Order::C { (size, width * size) } else { (rows * size, size) };
            let fields = (0..width).map(|column| Field { dtype: dtype.clone(), start: column * step, stride });
            (header::numbered(width), fields.collect())
        }
    };

    // A bare vector is the first column asked for.
    let mut columns = columns.to_vec();
    if let (Some(first), 1, false) = (columns.first_mut(), width, is_named) {
        first.chosen = first.chosen.or(Some("1"));
    }
    let positions = header::locate(&columns, &names, is_named).map_err(fault)?;
    let is_shuffled = stacked.is_some() && npy.order() == Order::Fortran;
    let doubles = Shared::new(bytes, (**bytes).as_ref().len() - data.len()).filter(|_| !is_shuffled);
    let column = |(slot, position): (usize, &Option<usize>)| {
        let labels = columns.get(slot).is_some_and(|column| column.labels);
        if let Some((doubles, field)) = doubles.as_ref().zip(position.map(|position| &fields[position]))
            && field.is_double()
            && (field.start | field.stride).is_multiple_of(8)
            && !labels
        {
            return Ok(doubles.column(field.start / 8, field.stride / 8, rows));
        }
        let mut values = position.map_or(Ok(Vec::new()), |position| decode(data, &fields[position], rows, labels))?;
        if let Some(chains) = stacked.filter(|_| is_shuffled) {
            values = (0..chains).flat_map(|chain| values[chain..].iter().step_by(chains)).copied().collect();
        }
        if let Some(row) = values.iter().position(|value| value.is_nan()).filter(|_| !labels) {
            return Err(Fault::Content(Some(row as u64 + 1), "it holds NaN; correct or remove the row".into()));
        }
        Ok(values.into())
    };
    let decoded: Vec<_> = positions.par_iter().enumerate().map(column).collect();
    let columns = decoded.into_iter().collect::<Result<_, _>>()?;
    Ok(Table { header: names, positions, columns, jumps: vec![(0, 1)], rows, stacked, ..Table::default() })
}

fn decode(data: &[u8], field: &Field, rows: usize, labels: bool) -> Result<Vec<f64>, Fault> {
    let cells = data[field.start..].chunks(field.stride).take(rows);
    if labels {
        let size = field.dtype.num_bytes().unwrap_or(0);
        return Ok(cells.map(|cell| f64::from_bits(xxhash_rust::xxh3::xxh3_64(&cell[..size]))).collect());
    }
    if field.is_double() {
        // Nearly every file has this type, which needs no reader and cannot fail.
        return Ok(cells.map(|cell| cell.first_chunk().map_or(f64::NAN, |&bytes| f64::from_le_bytes(bytes))).collect());
    }
    macro_rules! attempt {
        ($($type:ty: $convert:expr),*) => {$(
            if let Ok(reader) = <$type>::reader(&field.dtype) {
                return Ok(cells.map(|cell| reader.read_one(cell).map($convert)).collect::<Result<_, _>>()?);
            }
        )*};
    }
    attempt!(f64: f64::from, f32: f64::from, i64: |x| x as f64, u64: |x| x as f64, bool: f64::from);
    attempt!(i32: f64::from, u32: f64::from, i16: f64::from, u16: f64::from, i8: f64::from, u8: f64::from);
    Err(unsupported(&field.dtype))
}

fn unsupported(dtype: &DType) -> Fault {
    fault(format!("its type is {}; save it with .astype(float)", super::cell::shown(&dtype.descr())))
}

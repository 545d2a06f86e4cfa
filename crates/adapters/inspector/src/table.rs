//! Reads a Parquet file's rows.

use std::fs::File;
use std::path::Path;

use hotpod_inspection::numbers::{real, whole};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;

use crate::Fault;

pub struct Row(parquet::record::Row);

pub fn each_row(place: &Path, mut each: impl FnMut(Row) -> Result<(), Fault>) -> Result<(), Fault> {
    let reader = SerializedFileReader::new(File::open(place)?)?;
    let columns = reader.metadata().row_groups().iter().flat_map(|group| group.columns());
    for column in columns {
        if !matches!(
            column.compression(),
            Compression::UNCOMPRESSED | Compression::SNAPPY | Compression::ZSTD(_)
        ) {
            return Err(Fault::Unread("only Snappy and Zstandard are read here".into()));
        }
    }
    // Small batches, since a row may hold pictures.
    reader.get_row_iter(None)?.with_batch_size(16).try_for_each(|row| each(Row(row?)))
}

impl From<ParquetError> for Fault {
    fn from(error: ParquetError) -> Self {
        match error {
            ParquetError::NYI(what) => Self::Unread(what),
            other => Self::Broken(other.to_string()),
        }
    }
}

impl Row {
    pub fn field(&self, name: &str) -> Result<&Field, Fault> {
        let found = self.0.get_column_iter().find(|(column, _)| *column == name);
        found.map(|(_, field)| field).ok_or_else(|| Fault::Broken(format!("no column is `{name}`")))
    }

    /// Every number in a column's value, however it is nested.
    pub fn numbers(&self, name: &str) -> Result<Vec<f64>, Fault> {
        let mut numbers = Vec::new();
        gather(self.field(name)?, &mut numbers);
        Ok(numbers)
    }

    pub fn number(&self, name: &str) -> Result<f64, Fault> {
        match self.numbers(name)?.as_slice() {
            [number] if number.is_finite() => Ok(*number),
            _ => Err(Fault::Broken(format!("`{name}` is not a number"))),
        }
    }

    pub fn count(&self, name: &str) -> Result<usize, Fault> {
        let number = self.number(name)?;
        let count = Some(whole(number)).filter(|count| real(*count) == number);
        count.ok_or_else(|| Fault::Broken(format!("`{name}` is not a count")))
    }

    pub fn columns(&self) -> impl Iterator<Item = &String> {
        self.0.get_column_iter().map(|(name, _)| name)
    }

    /// The bytes of a picture, as Hugging Face's `datasets` stores one. None if it stores only a path.
    pub fn picture(&self, name: &str) -> Option<&[u8]> {
        let Field::Group(parts) = self.field(name).ok()? else { return None };
        parts.get_column_iter().find_map(|(part, field)| match field {
            Field::Bytes(bytes) if part == "bytes" => Some(bytes.data()),
            _ => None,
        })
    }

    /// Each text in the columns whose name is `wanted`.
    pub fn texts(&self, wanted: fn(&str) -> bool) -> impl Iterator<Item = &String> {
        let columns = self.0.get_column_iter().filter(move |(name, _)| wanted(name));
        let fields = columns.flat_map(|(_, field)| match field {
            Field::ListInternal(list) => list.elements(),
            other => std::slice::from_ref(other),
        });
        fields.filter_map(|field| if let Field::Str(text) = field { Some(text) } else { None })
    }
}

fn gather(field: &Field, numbers: &mut Vec<f64>) {
    match field {
        Field::ListInternal(list) => list.elements().iter().for_each(|it| gather(it, numbers)),
        Field::Float(number) => numbers.push(f64::from(*number)),
        Field::Double(number) => numbers.push(*number),
        Field::Bool(flag) => numbers.push(f64::from(*flag)),
        // The integers, in all their widths, and half floats.
        other => numbers.extend(other.to_string().parse::<f64>()),
    }
}

//! Parquet read a piece at a time, with no query: for runs of any length, and for what every campaign reads as it ends.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type, Int64Type};
use arrow_schema::{DataType, Field, FieldRef, Schema};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::statistics::Statistics;

use super::sql::unless_it_panics;

/// No run has more rows, so a footer that says so is damaged.
const MOST_ROWS: usize = 1 << 30;

/// A file whose first column is `run`, rising, and whose others are floats.
pub struct RowGroups {
    pub path: PathBuf,
    metadata: ArrowReaderMetadata,
    /// Each group's first and last run.
    runs: Vec<(i64, i64)>,
}

#[derive(Default)]
pub struct RowGroup {
    pub runs: Vec<i64>,
    /// A null is a NaN.
    pub columns: Vec<Vec<f64>>,
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

impl RowGroups {
    pub fn open(path: &Path) -> Result<Self, String> {
        let file = File::open(path).map_err(text)?;
        let metadata = unless_it_panics(|| ArrowReaderMetadata::load(&file, Default::default()).map_err(text))?;
        let range = |group: &RowGroupMetaData| match group.columns().first()?.statistics()? {
            Statistics::Int64(runs) => Some((*runs.min_opt()?, *runs.max_opt()?)),
            _ => None,
        };
        let runs: Option<_> = metadata.metadata().row_groups().iter().map(range).collect();
        Ok(Self { path: path.to_owned(), runs: runs.ok_or("its footer does not say which runs it holds")?, metadata })
    }

    /// The places of the groups that may have rows of a run.
    pub fn holding(&self, run: u64) -> Range<usize> {
        let run = run as i64;
        self.runs.partition_point(|runs| runs.1 < run)..self.runs.partition_point(|runs| runs.0 <= run)
    }

    pub fn read(&self, place: usize, names: &[&str]) -> Result<RowGroup, String> {
        // Clones of an open file share their position, so each read opens its own.
        let file = File::open(&self.path).map_err(text)?;
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.metadata.clone());
        let rows = usize::try_from(self.metadata.metadata().row_group(place).num_rows()).unwrap_or(0).min(MOST_ROWS);
        unless_it_panics(|| {
            let mut reader = reader.with_row_groups(vec![place]).with_batch_size(rows.max(1)).build().map_err(text)?;
            let batch = reader.next().ok_or("a row group is empty")?.map_err(text)?;
            let floats = |name: &&str| {
                let column = batch.column_by_name(name).and_then(|column| column.as_primitive_opt::<Float64Type>());
                let column = column.ok_or_else(|| format!("it has no column of numbers `{name}`"))?;
                Ok(match arrow_array::Array::null_count(column) {
                    0 => column.values().to_vec(),
                    _ => column.iter().map(|value| value.unwrap_or(f64::NAN)).collect(),
                })
            };
            let runs = batch.column(0).as_primitive_opt::<Int64Type>().ok_or("its runs are not integers")?;
            Ok(RowGroup {
                runs: runs.values().to_vec(),
                columns: names.iter().map(floats).collect::<Result<_, String>>()?,
            })
        })
    }
}

/// Tells `each` of every row's integer in one column, and whether it has the `wanted` text in another, unless that is null.
pub fn labelled(
    path: &Path,
    [numbers, labels]: [&str; 2],
    wanted: &str,
    mut each: impl FnMut(i64, bool),
) -> Result<(), String> {
    let file = File::open(path).map_err(text)?;
    unless_it_panics(|| {
        let plain = ArrowReaderMetadata::load(&file, Default::default()).map_err(text)?;
        // Read by their keys, texts are never copied.
        let keyed = |field: &FieldRef| match field.name() == labels {
            true => Field::new_dictionary(labels, DataType::Int32, DataType::Utf8, true),
            false => Field::clone(field),
        };
        let schema = Schema::new(plain.schema().fields().iter().map(keyed).collect::<Vec<_>>());
        let metadata = ArrowReaderMetadata::try_new(
            plain.metadata().clone(),
            ArrowReaderOptions::new().with_schema(schema.into()),
        )
        .map_err(text)?;
        let columns = ProjectionMask::columns(metadata.parquet_schema(), [numbers, labels]);
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata).with_projection(columns);
        for batch in reader.with_batch_size(1 << 14).build().map_err(text)? {
            let batch = batch.map_err(text)?;
            let numbers = batch.column_by_name(numbers).and_then(|column| column.as_primitive_opt::<Int64Type>());
            let labels = batch.column_by_name(labels).and_then(|column| column.as_dictionary_opt::<Int32Type>());
            let (numbers, labels) = numbers.zip(labels).ok_or("it lacks a column")?;
            let is_wanted: Vec<bool> =
                labels.values().as_string::<i32>().iter().map(|label| label == Some(wanted)).collect();
            for (&number, key) in numbers.values().iter().zip(labels.keys()) {
                key.into_iter().for_each(|key| each(number, is_wanted[key as usize]));
            }
        }
        Ok(())
    })
}

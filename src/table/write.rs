//! Columns to a Parquet file.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type};
use arrow_array::{ArrayRef, DictionaryArray, Float64Array, Int32Array, Int64Array, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::{DataType, Field, Schema};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves};
use parquet::basic::{self, Compression, ZstdLevel};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{ColumnPath, Type};

use super::Texts;

/// The key of a file's note in its footer.
const NOTE: &str = "xiloop";

/// What a column holds, and so how it is best stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    /// Integers that rise slowly. Their range is kept in the footer, so that a reader can skip to one.
    Counter,
    /// Floats that take few values.
    Repeating,
    /// Floats whose low digits are noise.
    Measured,
    /// Floats that follow each other closely.
    Smooth,
    Text,
}

/// A column's values. A NaN is stored as null.
pub enum Values {
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    Texts(Texts),
}

fn nulls<T>(values: &[T], is_valid: impl Fn(&T) -> bool) -> Option<NullBuffer> {
    // A fold that never stops early is vectorised, and most columns have no null.
    let all_valid = values.iter().fold(true, |all, value| all & is_valid(value));
    (!all_valid).then(|| NullBuffer::new(BooleanBuffer::collect_bool(values.len(), |row| is_valid(&values[row]))))
}

impl Values {
    fn into_array(self) -> ArrayRef {
        match self {
            Self::Integers(values) => Arc::new(Int64Array::from(values)),
            Self::Floats(values) => {
                let nulls = nulls(&values, |value| !value.is_nan());
                Arc::new(Float64Array::new(values.into(), nulls))
            }
            Self::Texts(Texts { keys, values }) => {
                let nulls = nulls(&keys, |&key| key >= 0);
                let values = Arc::new(StringArray::from_iter_values(values));
                Arc::new(DictionaryArray::<Int32Type>::new(Int32Array::new(keys.into(), nulls), values))
            }
        }
    }
}

pub struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    encoders: ArrowRowGroupWriterFactory,
    schema: Arc<Schema>,
    /// Each column's values in the last row group.
    previous: Vec<Option<Previous>>,
}

/// Times and setpoints are the same in group after group, and are then encoded only once more.
struct Previous {
    values: ArrayRef,
    encoded: Option<(Bytes, ColumnCloseResult)>,
}

fn is_same(a: &ArrayRef, b: &ArrayRef) -> bool {
    let floats = a.as_primitive_opt::<Float64Type>().zip(b.as_primitive_opt::<Float64Type>());
    floats.is_some_and(|(a, b)| a.values().inner().as_slice() == b.values().inner().as_slice())
}

/// Keeps the cause of a failed write, such as a full disk, in plain sight.
fn plain(error: parquet::errors::ParquetError) -> io::Error {
    match error {
        parquet::errors::ParquetError::External(cause) => {
            cause.downcast().map_or_else(io::Error::other, |cause| *cause)
        }
        other => io::Error::other(other),
    }
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(sink: W, columns: &[(String, Encoding)]) -> io::Result<Self> {
        let zstd = Compression::ZSTD(ZstdLevel::default());
        let mut properties = WriterProperties::builder()
            .set_statistics_enabled(EnabledStatistics::None)
            .set_offset_index_disabled(true)
            .set_data_page_row_count_limit(1 << 17)
            .set_write_batch_size(1 << 13)
            .set_max_row_group_row_count(None)
            .set_compression(zstd);
        let mut fields = Vec::new();
        for (name, encoding) in columns {
            let path = || ColumnPath::new(vec![name.clone()]);
            let direct = |properties: parquet::file::properties::WriterPropertiesBuilder, encoding| {
                properties.set_column_dictionary_enabled(path(), false).set_column_encoding(path(), encoding)
            };
            properties = match encoding {
                Encoding::Counter => direct(properties, basic::Encoding::DELTA_BINARY_PACKED)
                    .set_column_statistics_enabled(path(), EnabledStatistics::Chunk),
                Encoding::Measured => {
                    direct(properties, basic::Encoding::PLAIN).set_column_compression(path(), Compression::UNCOMPRESSED)
                }
                Encoding::Smooth => direct(properties, basic::Encoding::BYTE_STREAM_SPLIT),
                Encoding::Repeating | Encoding::Text => properties,
            };
            let kind = match encoding {
                Encoding::Counter => DataType::Int64,
                Encoding::Text => DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8)),
                _ => DataType::Float64,
            };
            fields.push(Field::new(name, kind, *encoding != Encoding::Counter));
        }
        let schema = Arc::new(Schema::new(fields));
        // Without Arrow's own schema in the footer, every reader sees plain strings and not categories.
        let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(sink, schema.clone(), options);
        let (file, encoders) = writer.and_then(ArrowWriter::into_serialized_writer).map_err(plain)?;
        Ok(Self { file, encoders, schema, previous: columns.iter().map(|_| None).collect() })
    }

    /// Writes one row group, unless it has no rows.
    pub fn write(&mut self, columns: Vec<Values>) -> io::Result<()> {
        let columns: Vec<ArrayRef> = columns.into_iter().map(Values::into_array).collect();
        if columns[0].is_empty() { Ok(()) } else { self.write_group(columns).map_err(plain) }
    }

    fn write_group(&mut self, columns: Vec<ArrayRef>) -> parquet::errors::Result<()> {
        let (properties, encoders) = (
            self.file.properties().clone(),
            self.encoders.create_column_writers(self.file.flushed_row_groups().len())?,
        );
        let kinds = self.file.schema_descr().root_schema().get_fields().to_vec();
        let mut group = self.file.next_row_group()?;
        for (place, (values, mut encoder)) in columns.into_iter().zip(encoders).enumerate() {
            let encode = || {
                compute_leaves(self.schema.field(place), &values)?
                    .iter()
                    .try_for_each(|leaf| encoder.write(leaf))
                    .and_then(|()| encoder.close())
            };
            let Some(previous) = self.previous[place].as_mut().filter(|previous| is_same(&previous.values, &values))
            else {
                encode()?.append_to_row_group(&mut group)?;
                self.previous[place] = Some(Previous { values, encoded: None });
                continue;
            };
            if previous.encoded.is_none() {
                // The library gives up a chunk's bytes only as part of a file, so it gets one of its own.
                let schema = Type::group_type_builder("schema").with_fields(vec![kinds[place].clone()]).build()?;
                let (mut alone, chunk) =
                    (SerializedFileWriter::new(Vec::new(), schema.into(), properties.clone())?, encode()?);
                let (mut result, mut only) = (chunk.close().clone(), alone.next_row_group()?);
                chunk.append_to_row_group(&mut only)?;
                result.metadata = only.close()?.column(0).clone();
                previous.encoded = Some((alone.into_inner()?.into(), result));
            }
            previous.encoded.iter().try_for_each(|(bytes, result)| group.append_column(bytes, result.clone()))?;
        }
        group.close().map(drop)
    }

    /// Writes the footer, with a note that [`read_note`] gives back.
    pub fn finish(mut self, note: Option<String>) -> io::Result<W> {
        note.into_iter().for_each(|note| self.file.append_key_value_metadata(KeyValue::new(NOTE.into(), note)));
        self.file.into_inner().map_err(plain)
    }
}

pub fn read_note(file: &Path) -> io::Result<Option<String>> {
    let footer = ParquetMetaDataReader::new().parse_and_finish(&std::fs::File::open(file)?).map_err(plain)?;
    let pairs = footer.file_metadata().key_value_metadata();
    Ok(pairs.into_iter().flatten().find(|pair| pair.key == NOTE).and_then(|pair| pair.value.clone()))
}

//! Columns to a Parquet file.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, DictionaryArray, Float64Array, Int32Array, Int64Array, RecordBatch, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{self, Compression, ZstdLevel};
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::ColumnPath;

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
    let valid = BooleanBuffer::collect_bool(values.len(), |row| is_valid(&values[row]));
    Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0)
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
    writer: ArrowWriter<W>,
    schema: Arc<Schema>,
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
        Ok(Self { writer: ArrowWriter::try_new_with_options(sink, schema.clone(), options).map_err(plain)?, schema })
    }

    /// Writes one row group.
    pub fn write(&mut self, columns: Vec<Values>) -> io::Result<()> {
        let batch = RecordBatch::try_new(self.schema.clone(), columns.into_iter().map(Values::into_array).collect());
        self.writer.write(&batch.map_err(io::Error::other)?).and_then(|()| self.writer.flush()).map_err(plain)
    }

    /// Writes the footer, with a note that [`read_note`] gives back.
    pub fn finish(mut self, note: Option<String>) -> io::Result<W> {
        note.into_iter().for_each(|note| self.writer.append_key_value_metadata(KeyValue::new(NOTE.into(), note)));
        self.writer.into_inner().map_err(plain)
    }
}

pub fn read_note(file: &Path) -> io::Result<Option<String>> {
    let footer = ParquetMetaDataReader::new().parse_and_finish(&std::fs::File::open(file)?).map_err(plain)?;
    let pairs = footer.file_metadata().key_value_metadata();
    Ok(pairs.into_iter().flatten().find(|pair| pair.key == NOTE).and_then(|pair| pair.value.clone()))
}

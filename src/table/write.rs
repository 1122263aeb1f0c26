//! Columns to a Parquet file.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, DictionaryArray, Int32Array, StringArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::{DataType, Field, Schema};
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{ArrowRowGroupWriterFactory, ArrowWriterOptions, compute_leaves};
use parquet::basic::{self, Compression, ZstdLevel};
use parquet::column::writer::{ColumnCloseResult, ColumnWriterImpl};
use parquet::data_type::{DoubleType, Int64Type};
use parquet::file::metadata::{KeyValue, ParquetMetaDataReader};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnPath;

use super::Texts;

/// The key of a file's note in its footer.
const NOTE: &str = "xiloop";

/// What a column holds, and so how it is best stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    /// Integers that rise slowly. Their range is kept in the footer, so that a reader can skip to one.
    Counter,
    /// The same, with each value in a great many rows.
    Stretches,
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

impl Values {
    fn is_empty(&self) -> bool {
        match self {
            Self::Integers(values) => values.is_empty(),
            Self::Floats(values) => values.is_empty(),
            Self::Texts(texts) => texts.keys.is_empty(),
        }
    }
}

fn texts_array(Texts { keys, values }: Texts) -> ArrayRef {
    // A fold that never stops early is vectorised, and most columns have no null.
    let all_valid = keys.iter().fold(true, |all, &key| all & (key >= 0));
    let nulls = (!all_valid).then(|| NullBuffer::new(BooleanBuffer::collect_bool(keys.len(), |row| keys[row] >= 0)));
    let values = Arc::new(StringArray::from_iter_values(values));
    Arc::new(DictionaryArray::<Int32Type>::new(Int32Array::new(keys.into(), nulls), values))
}

fn write_floats(writer: &mut ColumnWriterImpl<DoubleType>, values: &[f64]) -> parquet::errors::Result<()> {
    let present: Vec<i16> = values.iter().map(|value| i16::from(!value.is_nan())).collect();
    let numbers: Cow<[f64]> = match present.iter().fold(1, |all, one| all & one) {
        1 => values.into(),
        _ => values.iter().copied().filter(|value| !value.is_nan()).collect(),
    };
    writer.write_batch(&numbers, Some(&present), None).map(drop)
}

pub struct ParquetWriter<W: Write + Send> {
    file: SerializedFileWriter<W>,
    /// Arrow's encoders know a text by its key. Numbers go quicker without them.
    encoders: ArrowRowGroupWriterFactory,
    schema: Arc<Schema>,
    /// Each column's floats in the last row group.
    previous: Vec<Previous>,
}

/// Times and setpoints are the same in group after group, and are then encoded only once more.
#[derive(Default)]
struct Previous {
    values: Vec<f64>,
    encoded: Option<(Bytes, ColumnCloseResult)>,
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
                Encoding::Stretches => direct(properties, basic::Encoding::PLAIN)
                    .set_column_statistics_enabled(path(), EnabledStatistics::Chunk),
                Encoding::Measured => {
                    direct(properties, basic::Encoding::PLAIN).set_column_compression(path(), Compression::UNCOMPRESSED)
                }
                Encoding::Smooth => direct(properties, basic::Encoding::BYTE_STREAM_SPLIT),
                Encoding::Repeating | Encoding::Text => properties,
            };
            let kind = match encoding {
                Encoding::Counter | Encoding::Stretches => DataType::Int64,
                Encoding::Text => DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8)),
                _ => DataType::Float64,
            };
            let nullable = kind != DataType::Int64;
            fields.push(Field::new(name, kind, nullable));
        }
        let schema = Arc::new(Schema::new(fields));
        // Without Arrow's own schema in the footer, every reader sees plain strings and not categories.
        let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(sink, schema.clone(), options);
        let (file, encoders) = writer.and_then(ArrowWriter::into_serialized_writer).map_err(plain)?;
        Ok(Self { file, encoders, schema, previous: columns.iter().map(|_| Previous::default()).collect() })
    }

    /// Writes one row group, unless it has no rows.
    pub fn write(&mut self, columns: Vec<Values>) -> io::Result<()> {
        if columns[0].is_empty() { Ok(()) } else { self.write_group(columns).map_err(plain) }
    }

    fn write_group(&mut self, columns: Vec<Values>) -> parquet::errors::Result<()> {
        let has_text = columns.iter().any(|column| matches!(column, Values::Texts(_)));
        let encoders = has_text.then(|| self.encoders.create_column_writers(self.file.flushed_row_groups().len()));
        let mut encoders = encoders.transpose()?.unwrap_or_default().into_iter();
        let (properties, kinds) = (self.file.properties().clone(), self.file.schema_descr().columns().to_vec());
        let mut group = self.file.next_row_group()?;
        for (place, (values, previous)) in columns.into_iter().zip(&mut self.previous).enumerate() {
            let bits = bytemuck::cast_slice::<f64, u8>;
            match (values, encoders.next()) {
                (Values::Texts(texts), encoder) => {
                    let mut encoder = encoder.expect("each column has one");
                    let leaves = compute_leaves(self.schema.field(place), &texts_array(texts))?;
                    leaves.iter().try_for_each(|leaf| encoder.write(leaf))?;
                    encoder.close()?.append_to_row_group(&mut group)?;
                }
                (Values::Floats(values), _) if bits(&values) == bits(&previous.values) => {
                    if previous.encoded.is_none() {
                        let mut bytes = TrackedWrite::new(Vec::new());
                        let pages = Box::new(SerializedPageWriter::new(&mut bytes));
                        let mut writer = ColumnWriterImpl::new(kinds[place].clone(), properties.clone(), pages);
                        let result = write_floats(&mut writer, &values).and_then(|()| writer.close())?;
                        previous.encoded = Some((bytes.into_inner()?.into(), result));
                    }
                    previous
                        .encoded
                        .iter()
                        .try_for_each(|(bytes, result)| group.append_column(bytes, result.clone()))?;
                }
                (Values::Floats(values), _) => {
                    let mut column = group.next_column()?.expect("the schema has this column");
                    write_floats(column.typed(), &values).and_then(|()| column.close())?;
                    *previous = Previous { values, encoded: None };
                }
                (Values::Integers(values), _) => {
                    let mut column = group.next_column()?.expect("the schema has this column");
                    column.typed::<Int64Type>().write_batch(&values, None, None)?;
                    column.close()?;
                }
            }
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

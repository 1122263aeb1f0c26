//! A table's Parquet parts as an Arrow stream, read one batch at a time.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_array::RecordBatchIterator;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_schema::{ArrowError, Schema};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::EvidenceError;

const BATCH_ROWS: usize = 1 << 17;

fn open(file: &Path) -> Result<ParquetRecordBatchReaderBuilder<File>, String> {
    let why = |error: &dyn std::fmt::Display| format!("cannot read {}: {error}", file.display());
    let reader = ParquetRecordBatchReaderBuilder::try_new(File::open(file).map_err(|error| why(&error))?);
    reader.map(|reader| reader.with_batch_size(BATCH_ROWS)).map_err(|error| why(&error))
}

#[pyclass(frozen, module = "xiloop._xiloop")]
pub struct Parts(Vec<PathBuf>);

impl Parts {
    fn schema(&self) -> PyResult<Arc<Schema>> {
        let first = self.0.first().map(|file| open(file)).transpose().map_err(EvidenceError::new_err)?;
        // A part's own note would be wrong for the table.
        Ok(Arc::new(Schema::new(first.map(|first| first.schema().fields().clone()).unwrap_or_default())))
    }
}

#[pymethods]
impl Parts {
    #[new]
    fn new(files: Vec<PathBuf>) -> Self {
        Self(files)
    }

    fn columns(&self) -> PyResult<Vec<String>> {
        Ok(self.schema()?.fields().iter().map(|field| field.name().clone()).collect())
    }

    fn rows(&self, py: Python) -> PyResult<i64> {
        let rows = |file: &PathBuf| open(file).map(|reader| reader.metadata().file_metadata().num_rows());
        py.detach(|| self.0.iter().map(rows).sum::<Result<_, _>>()).map_err(EvidenceError::new_err)
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let batches = self.0.clone().into_iter().flat_map(|file| {
            let reader = open(&file).map_err(ArrowError::ParquetError).and_then(|reader| Ok(reader.build()?));
            let (reader, failure) = reader.map_or_else(|error| (None, Some(Err(error))), |reader| (Some(reader), None));
            reader.into_iter().flatten().chain(failure)
        });
        let stream = FFI_ArrowArrayStream::new(Box::new(RecordBatchIterator::new(batches, self.schema()?)));
        PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
    }
}

//! A part's outcomes into its files of `runs` and `checks`.

use std::borrow::Cow;

use super::outcomes::KINDS;
use super::{Folder, Outcomes, Part, STATUSES, Staged};
use crate::judge::Verdict;
use crate::table::{Encoding, ParquetWriter, Texts, Values};
use crate::{Error, Result};

impl Outcomes {
    /// Writes a part's `checks` and then its `runs`, whose presence marks the part as whole.
    pub fn write(self, folder: &Folder, part: Part) -> Result<[Staged; 2]> {
        use Encoding::{Counter, Measured, Repeating, Text};
        let outline = &folder.campaign.outline;
        let among = |keys, values: &mut dyn Iterator<Item = Cow<'static, str>>| {
            Values::Texts(Texts { keys, values: values.collect() })
        };
        let fixed = |keys, names: &[&'static str]| among(keys, &mut names.iter().copied().map(Cow::Borrowed));
        let (verdicts, checks) = (Verdict::OF_CHECKS.map(Verdict::name), self.checks);
        let checks = vec![
            ("run", Counter, Values::Integers(checks.run)),
            (
                "requirement",
                Text,
                among(checks.requirement, &mut outline.requirements.iter().map(|each| each.id.clone().into())),
            ),
            ("verdict", Text, fixed(checks.verdict, &verdicts)),
            ("measured", Measured, Values::Floats(checks.measured)),
            ("margin", Measured, Values::Floats(checks.margin)),
            ("t", Measured, Values::Floats(checks.t)),
            ("note", Text, Values::Texts(checks.note)),
        ];
        let mut runs = vec![
            ("run", Counter, Values::Integers(self.run)),
            (
                "scenario",
                Text,
                among(self.scenario, &mut outline.scenarios.iter().map(|each| each.name.clone().into())),
            ),
            ("design", Counter, Values::Integers(self.design)),
            ("unit", Counter, Values::Integers(self.unit)),
            ("kind", Text, fixed(self.kind, &KINDS)),
            ("status", Text, fixed(self.status, &STATUSES)),
            ("verdict", Text, fixed(self.verdict, &verdicts)),
        ];
        for (place, (name, values)) in outline.value_columns().zip(self.values).enumerate() {
            let on_grid = outline.paths.get(place).is_some_and(|path| !path.tolerance);
            runs.push((name, if on_grid { Repeating } else { Measured }, Values::Floats(values)));
        }
        runs.push(("note", Text, Values::Texts(self.note)));
        let write = |table: &str, columns: Vec<(&str, Encoding, Values)>, note| {
            let file = folder.stage(&part.file(table))?;
            let (path, names) =
                (file.path.clone(), columns.iter().map(|column| (column.0.to_owned(), column.1)).collect::<Vec<_>>());
            let write = |mut writer: ParquetWriter<Staged>| {
                writer.write(columns.into_iter().map(|column| column.2).collect()).and_then(|()| writer.finish(note))
            };
            ParquetWriter::new(file, &names).and_then(write).map_err(Error::io("write", &path))
        };
        let mut note = serde_json::json!(self.seen);
        note["responses"] = serde_json::json!(self.drawn.responses);
        let noted = !self.seen.is_empty() || !self.drawn.responses.is_empty();
        Ok([write("checks", checks, None)?, write("runs", runs, noted.then(|| note.to_string()))?])
    }
}

//! The fields that are compared, and how much each of them says.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, Serialize)]
#[strum(serialize_all = "title_case")]
#[serde(into = "String")]
pub enum FieldName {
    /// The frames in the report's own library.
    Offsets,
    Signal,
    Code,
    /// Null or not.
    Address,
    Class,
    FreedIn,
    Side,
    Offset,
    Length,
    /// The one that crashed.
    Function,
    Operator,
    Phase,
    Direction,
    Exception,
    TensorBytes,
    BufferBytes,
    TensorShape,
    DataShape,
    TensorType,
    DataType,
    Condition,
    Counts,
    Cause,
    Wording,
}

impl From<FieldName> for String {
    fn from(name: FieldName) -> String {
        name.to_string().to_lowercase()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Agreement {
    Match,
    Mismatch,
    /// One of the two does not give the field.
    Unknown,
}

/// What a field's agreement is worth.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Weight {
    /// A mismatch is shown, and does not count.
    Incidental,
    /// It must match, but many failures share it.
    Common,
    /// It must match, and a match singles this failure out.
    Telling,
}

#[derive(Clone, Debug, Serialize)]
pub struct Field {
    pub field: FieldName,
    pub report: Option<String>,
    pub run: Option<String>,
    pub verdict: Agreement,
    #[serde(skip)]
    pub(super) weight: Weight,
}

impl Field {
    /// What the report gives and the run lacks is a mismatch.
    pub(super) fn new(
        field: FieldName,
        weight: Weight,
        report: Option<impl ToString>,
        run: Option<impl ToString>,
    ) -> Field {
        let (report, run) = (report.map(|value| value.to_string()), run.map(|value| value.to_string()));
        let verdict = match &report {
            None => Agreement::Unknown,
            Some(_) if report == run => Agreement::Match,
            Some(_) => Agreement::Mismatch,
        };
        Field { field, report, run, verdict, weight }
    }

    /// For a field that a run may lack without differing.
    pub(super) fn or_unknown(self) -> Field {
        if self.run.is_none() { Field { verdict: Agreement::Unknown, ..self } } else { self }
    }

    /// Lets a mismatch pass, when it is of a kind that says nothing.
    pub(super) fn excused_if(self, is_excused: bool) -> Field {
        if is_excused && self.verdict == Agreement::Mismatch {
            Field { weight: Weight::Incidental, ..self }
        } else {
            self
        }
    }

    pub fn name(&self) -> String {
        self.field.into()
    }
}

#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct Resemblance(pub Vec<Field>);

impl Resemblance {
    pub(super) fn add(&mut self, field: Field) {
        self.0.push(field);
    }

    /// For a field that is worth a line only when the report has it.
    pub(super) fn add_if_given(&mut self, field: Field) {
        if field.report.is_some() {
            self.add(field);
        }
    }

    /// The mismatches that count.
    pub(crate) fn mismatches(&self) -> impl Iterator<Item = &Field> {
        self.0.iter().filter(|field| field.verdict == Agreement::Mismatch && field.weight != Weight::Incidental)
    }

    /// For ranking: fewer mismatches that count, and then fewer of any kind.
    pub(crate) fn distance(&self) -> (usize, usize) {
        (self.mismatches().count(), self.0.iter().filter(|field| field.verdict == Agreement::Mismatch).count())
    }

    fn telling_matches(&self) -> impl Iterator<Item = &Field> {
        self.0.iter().filter(|field| field.verdict == Agreement::Match && field.weight == Weight::Telling)
    }

    /// Whether the fields that match say more than that something failed in some phase.
    pub(crate) fn is_telling(&self) -> bool {
        self.telling_matches().next().is_some()
    }

    /// Whether they do so even without the crashing function.
    pub(crate) fn is_telling_beyond_function(&self) -> bool {
        self.telling_matches().any(|field| field.field != FieldName::Function)
    }

    /// One line for each field.
    pub(crate) fn table(&self) -> String {
        let line = |field: &Field| {
            let (theirs, ours) = (field.report.as_deref().unwrap_or("?"), field.run.as_deref().unwrap_or("none"));
            let values = if field.verdict == Agreement::Match {
                theirs.into()
            } else {
                format!("report: {theirs}; run: {ours}")
            };
            format!("{:<13}{:<9}{values}\n", field.name(), field.verdict)
        };
        self.0.iter().map(line).collect()
    }
}

use crate::text::quote_list;

/// A property that a reader inferred from the data, to be reported to the user.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum Inference {
    /// `wrappers` are the directories without siblings whose names could also have been classes.
    #[error("the layout is {pattern}/")]
    Layout { pattern: String, wrappers: Vec<String> },
    #[error("paths are in column `{path}`{}", annotation.as_ref().map_or(String::new(), |name| format!(" and labels in `{name}`")))]
    Columns { path: String, annotation: Option<String> },
    #[error("the table has no header")]
    NoHeader,
    #[error("columns {} are one-hot labels", quote_list(columns))]
    OneHotLabels { columns: Vec<String> },
    #[error("rows that share {} are one group (override with --group-column NAME or none)", quote_list(columns))]
    GroupColumns { columns: Vec<String> },
    #[error("column `{column}` equals the label, so it is not used for groups")]
    IdentifierEqualsLabel { column: String },
    #[error("files with one DICOM PatientID are one group")]
    PatientGroups,
    #[error("each row is an image of {side} x {side}")]
    FlattenedImages { side: usize },
    #[error("there is no labelled test split, so the validation split is the test side")]
    ValidationIsTest,
    #[error("the {sample_count} test samples have no labels, so they are not used")]
    UnlabelledTest { sample_count: usize },
}

use crate::answer;
use crate::consumers::requests::WriteError;
use crate::domain::Space;
use crate::sinks::StoreError;

pub type Result<T> = std::result::Result<T, Error>;

/// No message holds a record's text.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    TooLarge(String),
    #[error(transparent)]
    Write(#[from] WriteError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<answer::Error> for Error {
    fn from(error: answer::Error) -> Self {
        match error {
            answer::Error::Invalid(invalid) => Self::Invalid(invalid.to_string()),
            answer::Error::Store(error) => error.into(),
        }
    }
}

impl Error {
    pub(super) fn no_such_record(space: &Space) -> Self {
        let whose = if space.subject.is_some() { "this space" } else { "the shared space" };
        Self::NotFound(format!("{whose} of the graph {} has no record with that id", space.graph()))
    }
}

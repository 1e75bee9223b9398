use std::fmt;

/// Why something failed, worded for the person who can put it right.
///
/// `Debug` prints the same words, so `main` can simply return it.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(String);

impl Error {
    /// An error of the program's own, so that `main` can return it beside Eyepoint's.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(message.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl std::error::Error for Error {}

impl From<crate::StreamError> for Error {
    fn from(error: crate::StreamError) -> Self {
        Self::new(error)
    }
}

impl From<crate::AssetError> for Error {
    fn from(error: crate::AssetError) -> Self {
        Self::new(error)
    }
}

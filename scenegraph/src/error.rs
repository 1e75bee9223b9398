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

/// Offers the nearest of `known`, or else lists them.
pub fn suggest<'a>(typed: &str, known: impl Iterator<Item = &'a str> + Clone) -> String {
    let typed: String = typed.to_lowercase().chars().take(100).collect();
    let scored = known.clone().map(|name| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, name)) if likeness > 0.8 => format!("did you mean `{name}`?"),
        Some(_) => format!("choose from `{}`", known.take(30).collect::<Vec<_>>().join("`, `")),
        None => "define one first".into(),
    }
}

use std::fmt;
use std::path::Path;

/// What sort of thing has failed, for a program that handles some failures itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The program's own, from [`Error::new`].
    App,
    /// The file that a call was given does not exist.
    NotFound,
    /// A file, or one that it names, cannot be read or is not valid.
    InvalidFile,
    /// A value is out of range, a name is unknown, or a call came at the wrong time.
    InvalidArgument,
    /// The data has no answer at that place.
    NoData,
    /// An output cannot be written, or would replace something that it must not.
    Output,
    /// There is no display, a monitor is missing, a window cannot be opened, or the display server has gone.
    Display,
    /// The GL driver lacks something or has failed, or its context is lost.
    Graphics,
    /// A port cannot be opened, or a cluster's node or master is missing or refuses.
    Network,
    /// The operating system has refused a thread or a CPU.
    System,
    /// A system, a protocol, a task or an actor has panicked.
    Panic,
    /// An actor or a readback's consumer has made no progress for the rig's `watchdog_s`.
    Stall,
    /// A signal came before the app had started.
    Interrupted,
    /// The rig needs the `cluster` feature, which this build lacks.
    Unsupported,
}

impl ErrorKind {
    /// An error of this kind.
    pub fn error(self, message: impl fmt::Display) -> Error {
        Error { kind: self, message: message.to_string() }
    }

    /// For a file that could not be used: [`NotFound`](Self::NotFound) or [`InvalidFile`](Self::InvalidFile).
    pub fn of_file(path: impl AsRef<Path>) -> Self {
        if path.as_ref().try_exists().unwrap_or(true) { Self::InvalidFile } else { Self::NotFound }
    }
}

/// Why something failed, worded for the person who can put it right.
///
/// `Debug` prints the same words, so `main` can simply return it.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// An error of the program's own, so that `main` can return it beside Eyepoint's.
    pub fn new(message: impl fmt::Display) -> Self {
        ErrorKind::App.error(message)
    }

    /// What sort of thing has failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The same error, after the file or the thing that it is about.
    pub fn within(self, context: impl fmt::Display) -> Self {
        self.kind.error(format_args!("{context}: {self}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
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
        ErrorKind::InvalidArgument.error(error)
    }
}

impl From<crate::AssetError> for Error {
    fn from(error: crate::AssetError) -> Self {
        ErrorKind::InvalidArgument.error(error)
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

/// What a query gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer<T> {
    /// The answer.
    Known(T),
    /// Some data is not in memory, and has been sent for. Ask again in a later frame.
    Pending,
    /// No data covers the place.
    NoData,
}

impl<T> Answer<T> {
    /// The answer, if there is one.
    pub fn known(self) -> Option<T> {
        if let Self::Known(value) = self { Some(value) } else { None }
    }

    /// With `change` applied to the answer.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Answer<U> {
        match self {
            Self::Known(value) => Answer::Known(change(value)),
            Self::Pending => Answer::Pending,
            Self::NoData => Answer::NoData,
        }
    }
}

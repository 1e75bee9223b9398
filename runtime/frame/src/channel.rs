//! The ends of the channels that outputs share with the frame loop's actors.

/// Puts values into a bounded channel.
pub struct ChannelSender<T>(pub(crate) flume::Sender<T>);

/// Takes values out of a bounded channel.
pub struct ChannelReceiver<T>(pub(crate) flume::Receiver<T>);

impl<T> ChannelSender<T> {
    /// Never waits. The value is dropped if the channel is full or closed.
    pub fn offer(&self, value: T) {
        let _ = self.0.try_send(value);
    }
}

impl<T> ChannelReceiver<T> {
    /// The values that are waiting now.
    pub fn waiting(&self) -> impl Iterator<Item = T> {
        self.0.try_iter()
    }

    /// Waits for each value, and ends as soon as the sender has gone.
    pub fn until_closed(&self) -> impl Iterator<Item = T> {
        self.0.iter().take_while(|_| !self.0.is_disconnected())
    }
}

impl<T> Clone for ChannelSender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Clone for ChannelReceiver<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

//! The handshake by which a host loads a database. Every number names the scene, which is loaded already.

/// A host that has not gone back to 0 after this many frames is waiting for the load to end.
const MOST_LOADING_FRAMES: u8 = 30;

#[derive(Default)]
pub(super) struct Database {
    number: i8,
    /// In the host's last message.
    asked: i8,
    /// While it is being loaded: how many frames have said so.
    loading_frames: Option<u8>,
}

impl Database {
    pub fn hear(&mut self, asked: i8) {
        if std::mem::replace(&mut self.asked, asked) != asked && asked > 0 {
            (self.number, self.loading_frames) = (asked, Some(0));
        }
    }

    /// For each Start of Frame: the number, which is negative while it is being loaded.
    pub fn report(&mut self) -> i8 {
        let goes_on = |&frames: &u8| frames == 0 || self.asked > 0 && frames < MOST_LOADING_FRAMES;
        self.loading_frames = self.loading_frames.filter(goes_on).map(|it| it + 1);
        if self.loading_frames.is_some() { -self.number } else { self.number }
    }
}

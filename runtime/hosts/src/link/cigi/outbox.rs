//! Packets that wait for a Start of Frame to follow.

use super::Dialect;
use super::wire::Outgoing;

/// The class library's hosts read at most 32,768 bytes at a time.
const MOST_MESSAGE_BYTES: usize = 32_000;

pub(super) struct Outbox {
    pub dialect: Dialect,
    bytes: Vec<u8>,
}

impl Outbox {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, bytes: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
    }

    /// Whether more may be added. What then does not fit goes with the next message.
    pub fn has_room(&self) -> bool {
        self.bytes.len() < MOST_MESSAGE_BYTES
    }

    pub fn start(&mut self, opcode: u8, size: u8, id: u16) -> Outgoing<'_> {
        let mut packet = Outgoing::start(&mut self.bytes, self.dialect.is_big_endian, opcode, size);
        packet.u16(2, id);
        packet
    }

    /// Moves as many whole packets to a message as fit.
    pub fn send(&mut self, message: &mut Vec<u8>) {
        let ends = std::iter::successors(Some(0), |&at| Some(at + usize::from(*self.bytes.get(at + 1)?)));
        let end = ends.take_while(|it| message.len() + it <= MOST_MESSAGE_BYTES).last().unwrap_or(0);
        message.extend(self.bytes.drain(..end));
    }
}

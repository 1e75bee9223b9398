//! Tells a host that only answers from one that speaks unasked. No field of CIGI says which it is.

/// Datagrams this close together are parts of one message.
const ONE_MESSAGE_S: f64 = 0.004;
/// The share of the doubt that is left by each answer in its turn.
const DOUBT_KEPT: f64 = 0.9;
const MOST_DOUBT: f64 = 3.5;
/// After this long a silence, it may be another host.
const NEW_HOST_S: f64 = 3.0;

/// A host is taken for synchronous until it has spoken out of turn several times. That verdict stands,
/// since each change of mind shifts the picture.
#[derive(Debug)]
pub(super) struct Cadence {
    declared: Option<bool>,
    doubt: f64,
    /// When the last message was sent. `None` with a protocol that sends none.
    asked_s: Option<f64>,
    unanswered: u32,
    last_arrival_s: f64,
}

impl Cadence {
    pub fn new(declared: Option<bool>) -> Self {
        Self { declared, doubt: 0.0, asked_s: None, unanswered: 0, last_arrival_s: f64::MIN }
    }

    pub fn is_declared(&self) -> bool {
        self.declared.is_some()
    }

    pub fn is_synchronous(&self) -> bool {
        self.asked_s.is_some() && self.declared.unwrap_or(self.doubt <= MOST_DOUBT)
    }

    pub fn ask(&mut self, now_s: f64) {
        (self.asked_s, self.unanswered) = (Some(now_s), self.unanswered.saturating_add(1));
    }

    pub fn hear(&mut self, arrival_s: f64) {
        let silence_s = arrival_s - self.last_arrival_s;
        if silence_s < ONE_MESSAGE_S {
            return;
        }
        let is_in_turn = self.unanswered == 1 && self.asked_s.is_some_and(|it| it <= arrival_s);
        self.doubt = match self.doubt {
            _ if silence_s > NEW_HOST_S => 0.0,
            doubt if doubt > MOST_DOUBT => doubt,
            doubt if is_in_turn => doubt * DOUBT_KEPT,
            doubt => doubt + 1.0,
        };
        // A late answer to the last message leaves this one open.
        (self.unanswered, self.last_arrival_s) =
            (self.asked_s.is_some_and(|it| arrival_s < it).into(), arrival_s);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(arrivals_s: impl Iterator<Item = f64>) -> bool {
        let (mut cadence, mut arrivals_s) = (Cadence::new(None), arrivals_s.peekable());
        for frame_s in (0..360).map(|frame| f64::from(frame) / 60.0) {
            cadence.ask(frame_s);
            std::iter::from_fn(|| arrivals_s.next_if(|&it| it < frame_s + 0.008))
                .for_each(|it| cadence.hear(it));
        }
        cadence.is_synchronous()
    }

    #[test]
    fn a_host_that_answers_is_synchronous_though_sometimes_late_and_one_on_its_own_clock_is_not() {
        assert!(verdict((0..360).map(|it| f64::from(it) / 60.0 + if it % 20 == 7 { 0.012 } else { 0.002 })));
        for rate_hz in [1.0, 5.0, 25.0, 50.0, 100.0, 1000.0] {
            assert!(!verdict((0..2000).map(|it| f64::from(it) / rate_hz + 0.001)), "{rate_hz}");
        }
    }
}

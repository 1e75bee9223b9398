/// Counts objects by batch. Between frames every count is zero, so a frame costs only what it touches.
#[derive(Default)]
pub(super) struct Tally {
    /// By batch: first how many are visible, then where the next one goes.
    pub counts: Vec<u32>,
    /// By batch, once it is laid out: where its places end.
    pub ends: Vec<u32>,
    /// The batches whose count is not zero.
    pub touched: Vec<u32>,
}

impl Tally {
    #[inline(always)]
    pub fn add(&mut self, batch: u32, visible: u32) {
        let count = &mut self.counts[batch as usize];
        if *count == 0 && visible > 0 {
            self.touched.push(batch);
        }
        *count += visible;
    }

    pub fn reset(&mut self) {
        for batch in self.touched.drain(..) {
            self.counts[batch as usize] = 0;
        }
    }
}

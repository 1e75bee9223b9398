/// Sets of keys or buttons, one bit each.
#[derive(Debug, Default)]
pub struct Switches {
    held: u128,
    pub pressed: u128,
    pub released: u128,
}

impl Switches {
    pub fn set(&mut self, number: u32, down: bool) {
        let bit = 1 << number;
        if down {
            self.pressed |= bit & !self.held;
            self.held |= bit;
        } else {
            self.released |= bit & self.held;
            self.held &= !bit;
        }
    }

    pub fn held(&self, number: u32) -> bool {
        (self.held | self.pressed).unbounded_shr(number) & 1 != 0
    }

    pub fn pressed(&self, number: u32) -> bool {
        self.pressed.unbounded_shr(number) & 1 != 0
    }

    pub fn release_all(&mut self) {
        self.released |= std::mem::take(&mut self.held);
    }
}

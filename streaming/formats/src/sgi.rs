//! Decodes SGI images. Their writers are careless with names and with the ends of rows, so neither is checked.

const HEADER_BYTES: usize = 512;
const CUT: &str = "it is an SGI image that is cut off; copy it again";

pub(crate) struct Sgi<'a> {
    file: &'a [u8],
    is_run_length_coded: bool,
    sample_bytes: usize,
    pub width: usize,
    pub height: usize,
    channels: usize,
}

impl<'a> Sgi<'a> {
    /// `None` if it does not start as one does.
    pub fn open(file: &'a [u8]) -> Option<Self> {
        let [0x01, 0xda, storage @ (0 | 1), sample_bytes @ (1 | 2), ..] = *file else { return None };
        let field = |at: usize| Some(usize::from(u16::from_be_bytes(*file.get(at..)?.first_chunk()?)));
        let dimensions = field(4)?;
        Some(Self {
            file,
            is_run_length_coded: storage == 1,
            sample_bytes: sample_bytes.into(),
            width: field(6)?,
            height: if dimensions == 1 { 1 } else { field(8)? },
            channels: if dimensions < 3 { 1 } else { field(10)?.max(1) },
        })
    }

    /// Fills `row` with the high bytes of the samples of one channel's row.
    fn read_row(&self, number: usize, row: &mut Vec<u8>) -> Option<()> {
        row.clear();
        let samples = |at: usize| Some(self.file.get(at..)?.chunks_exact(self.sample_bytes));
        if !self.is_run_length_coded {
            row.extend(
                samples(HEADER_BYTES + number * self.width * self.sample_bytes)?
                    .take(self.width)
                    .map(|it| it[0]),
            );
            return (row.len() == self.width).then_some(());
        }
        let start = u32::from_be_bytes(*self.file.get(HEADER_BYTES + 4 * number..)?.first_chunk()?);
        let mut samples = samples(start as usize)?;
        while row.len() < self.width {
            let code = usize::from(*samples.next()?.last()?);
            match (code & 0x7f, code & 0x80) {
                (0, _) => break,
                (count, 0) => row.resize(row.len() + count, samples.next()?[0]),
                (count, _) => row.extend(samples.by_ref().take(count).map(|it| it[0])),
            }
        }
        row.resize(self.width, 0);
        Some(())
    }

    /// Fills four bytes a pixel, from the top row down.
    pub fn decode(&self, rgba: &mut [u8]) -> Result<(), String> {
        let mut row = Vec::new();
        rgba.fill(u8::MAX);
        for channel in 0..self.channels.min(4) {
            let targets = match (self.channels, channel) {
                (1 | 2, 0) => 0..3,
                (2, _) => 3..4,
                _ => channel..channel + 1,
            };
            for (number, pixels) in rgba.rchunks_exact_mut(4 * self.width.max(1)).enumerate() {
                self.read_row(channel * self.height + number, &mut row).ok_or(CUT)?;
                pixels.chunks_exact_mut(4).zip(&row).for_each(|(pixel, &it)| pixel[targets.clone()].fill(it));
            }
        }
        Ok(())
    }
}

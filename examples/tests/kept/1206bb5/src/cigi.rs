//! As much of a CIGI 3.3 host as the examples need. Numbers go in this machine's byte order.

/// A message to the image generator.
pub struct Message(pub Vec<u8>);

/// An Entity Control.
#[derive(Clone, Copy, Default)]
pub struct EntityControl {
    /// 0 is the ownship.
    pub id: u16,
    /// Its entity type.
    pub kind: u16,
    /// Latitude, longitude and altitude.
    pub place: [f64; 3],
    /// Roll, pitch and yaw.
    pub attitude_deg: [f32; 3],
}

impl Message {
    /// Starts with its IG Control: in Operate, or else in Reset/Standby. A time also asks for extrapolation.
    pub fn new(operates: bool, frame: u32, image_generators_frame: u32, time_s: Option<f64>) -> Self {
        let flags = 3 << 4 | u8::from(operates) | if time_s.is_some() { 0b1100 } else { 0 };
        let ticks = (time_s.unwrap_or(0.0) * 1e5) as u64 as u32;
        let mut message = Self(Vec::new());
        message.add(
            1,
            24,
            &[
                (2, &[3, 0, flags]),
                (6, &0x8000_u16.to_ne_bytes()),
                (8, [frame, ticks, image_generators_frame].map(u32::to_ne_bytes).as_flattened()),
            ],
        );
        message
    }

    /// Adds a packet from its fields, each with its offset. The rest is zeros.
    pub fn add(&mut self, opcode: u8, size: u8, fields: &[(usize, &[u8])]) {
        let start = self.0.len();
        self.0.extend([opcode, size]);
        self.0.resize(start + usize::from(size), 0);
        fields.iter().for_each(|(at, bytes)| self.0[start + at..][..bytes.len()].copy_from_slice(bytes));
    }

    /// Adds an entity that is active, opaque and may be extrapolated.
    pub fn add_entity(&mut self, entity: EntityControl) {
        let (attitude, place) =
            (entity.attitude_deg.map(f32::to_ne_bytes), entity.place.map(f64::to_ne_bytes));
        let (id, kind) = (entity.id.to_ne_bytes(), entity.kind.to_ne_bytes());
        self.add(
            2,
            48,
            &[
                (2, &id),
                (4, &[1, 1 << 4, 255]),
                (8, &kind),
                (12, attitude.as_flattened()),
                (24, place.as_flattened()),
            ],
        );
    }
}

/// A packet from the image generator.
#[derive(Clone, Copy)]
pub struct Packet<'a> {
    /// From its opcode on.
    pub bytes: &'a [u8],
    is_swapped: bool,
}

impl<'a> Packet<'a> {
    /// Those of a message, if it starts with Start of Frame.
    pub fn all(mut message: &'a [u8]) -> impl Iterator<Item = Self> {
        let is_sound = message.len() >= 24 && message[0] == 101;
        let is_swapped = is_sound && message[6..8] != 0x8000_u16.to_ne_bytes();
        std::iter::from_fn(move || {
            let size = message.get(1).filter(|&&size| is_sound && size >= 8)?;
            Some(Self { bytes: message.split_off(..usize::from(*size))?, is_swapped })
        })
    }

    /// A field, in this machine's byte order. Past the packet's end it is zeros.
    pub fn field<const N: usize>(&self, at: usize) -> [u8; N] {
        let mut field = self.bytes.get(at..).and_then(|it| it.first_chunk()).copied().unwrap_or([0; N]);
        if self.is_swapped {
            field.reverse();
        }
        field
    }
}

//! Checks of what has come over the network, for what the code that makes it would have ensured.

use eyepoint_scenegraph::{
    BrickLayout, DisplayList, FrameLayout, FrameWork, Image, LONGEST_NAME_BYTES, PackedMesh, Packing,
    PixelFormat, Place, Portion, TextureData, TextureShape, Vertex, ViewPlacement, WindowArea,
};
use glam::UVec2;

/// Data that may have come from anywhere.
pub trait Sound {
    /// Whether it can be used with no panic, and with no GL call that reads out of bounds.
    fn is_sound(&self) -> bool;
}

impl Sound for TextureShape {
    fn is_sound(&self) -> bool {
        self.check().is_ok()
    }
}

impl Sound for PackedMesh {
    fn is_sound(&self) -> bool {
        self.indices.iter().all(|&index| (index as usize) < self.vertices.len())
    }
}

impl Sound for Image {
    fn is_sound(&self) -> bool {
        let bytes = |size: UVec2| match self.packing {
            Packing::Plain(format) => size.as_usizevec2().element_product() * format.bytes(),
            Packing::Compressed { .. } => {
                size.map(|side| side.div_ceil(4)).as_usizevec2().element_product() * 16
            }
        };
        self.size_px.min_element() > 0
            && self.size_px.max_element() <= 4 * TextureData::MAX_SIDE_PX
            && (1..=self.size_px.max_element().ilog2() as usize + 1).contains(&self.levels.len())
            && self
                .levels
                .iter()
                .enumerate()
                .all(|(level, texels)| texels.len() == bytes(self.size_of(level)))
    }
}

impl Sound for FrameLayout {
    fn is_sound(&self) -> bool {
        match self {
            Self::Texture(shape) => shape.is_sound(),
            Self::Yuv(video) => {
                TextureShape::new_2d(video.size_px.x, video.size_px.y, PixelFormat::Srgba8).is_sound()
                    && (8..=16).contains(&video.bits)
                    && video.chroma_step.is_none_or(|step| step.min_element() > 0 && step.max_element() <= 4)
            }
            Self::Mesh { vertices, indices, .. } => {
                [vertices, indices].iter().all(|count| (1..=1 << 24).contains(*count))
            }
        }
    }
}

/// A stream's frame: its layout, its bytes and its extent.
impl Sound for (FrameLayout, &[u8], u32) {
    fn is_sound(&self) -> bool {
        let &(layout, bytes, extent) = self;
        if !layout.is_sound() || bytes.len() != layout.bytes() {
            return false;
        }
        let FrameLayout::Mesh { vertices, .. } = layout else { return true };
        let indices = bytes[vertices * size_of::<Vertex>()..].as_chunks().0.get(..extent as usize);
        indices.is_some_and(|used| used.iter().all(|&index| (u32::from_le_bytes(index) as usize) < vertices))
    }
}

impl Sound for BrickLayout {
    fn is_sound(&self) -> bool {
        self.size.min_element() > 0
            && self.size.max_element() <= if self.is_flat { 1 << 20 } else { 1 << 14 }
            && (!self.is_flat || self.size.z == 1)
            && self.side == Self::new(self.size, self.is_flat, self.format).side
            && (1..1 << 31).contains(&self.steps)
    }
}

/// Apart from its objects.
impl Sound for DisplayList {
    fn is_sound(&self) -> bool {
        let has_portion = match self.portion {
            Portion::All => true,
            Portion::Rows { start, end, of } => start <= end && end <= of && of <= TextureData::MAX_SIDE_PX,
            Portion::Objects { part, of } => part < of,
        };
        has_portion && self.overlay.is_sound() && self.ambience.has_sound_counts()
    }
}

impl Sound for ViewPlacement {
    fn is_sound(&self) -> bool {
        WindowArea::new(self.viewport.shares()).is_some()
            && (25..=100).contains(&self.resolution_percent)
            && self.name.len() <= LONGEST_NAME_BYTES
            && !self.name.contains(char::is_control)
    }
}

/// With how many views its window has.
impl Sound for (&FrameWork, usize) {
    fn is_sound(&self) -> bool {
        let &(work, views) = self;
        let is_there =
            |place: Place| !matches!(place, Place::View(view) | Place::Depth(view) if view >= views);
        work.passes.iter().all(|job| {
            matches!(job.output, Place::View(_) | Place::Texture(_))
                && is_there(job.output)
                && work.inputs.get(job.inputs.clone()).is_some()
                && work.values.get(job.values.clone()).is_some()
        }) && work.inputs.iter().all(|&(_, place)| place != Place::Window && is_there(place))
            && work.values.iter().all(|(_, value)| value.is_sound())
            && work.reads.iter().all(|&(place, _)| is_there(place))
            && work.view_textures.iter().all(|&(view, _)| view < views)
    }
}

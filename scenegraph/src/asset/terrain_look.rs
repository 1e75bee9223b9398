//! The assets of a paged tile of terrain.

use super::material::Special;
use super::{AlphaMode, Content, Image, Intake, Material, MaterialData, Mesh, PackedMesh, TextureMap, Wrap};

/// A tile as the GPU takes it. `terrain.glsl` describes the vertices and the relief.
pub struct TerrainPatch {
    /// About the centre of the tile's ball.
    pub mesh: PackedMesh,
    /// Normals, water and holes.
    pub relief: Image,
    /// With how much of each texel it covers in alpha.
    pub imagery: Option<Image>,
    /// Whether the relief's alpha is anywhere less than 1.
    pub has_holes: bool,
    /// The errors of its parent and of itself over the pixels allowed, its radius, and the tree line.
    pub values: [f32; 4],
}

impl TerrainPatch {
    /// Its mesh and its textures have one origin, so one building of the tile brings back all that were evicted.
    pub fn add_to(self, intake: &mut Intake) -> Result<(Mesh, Material), String> {
        let mut map = |image: Image| {
            let texture = intake.add_image(|| Ok(image))?;
            Ok::<_, String>(TextureMap { wrap: [Wrap::Clamp; 2], ..texture.into() })
        };
        let look = MaterialData {
            normal_map: Some(map(self.relief)?),
            base_color_map: self.imagery.map(map).transpose()?,
            alpha: if self.has_holes { AlphaMode::Mask(0.5) } else { AlphaMode::Opaque },
            special: Some(Special::Terrain(self.values)),
            ..MaterialData::default()
        };
        let bounds = self.mesh.bounds();
        let lease = intake.add(|| Ok(Content::Packed(self.mesh)))?;
        Ok((Mesh::new(lease, bounds, false), intake.add_material(look)))
    }
}

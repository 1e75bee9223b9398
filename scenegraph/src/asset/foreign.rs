//! Assets that keep the ids which another process's store gave them, so that its display lists can be drawn.

use std::ops::Range;
use std::sync::Arc;

use super::lease::{Claim, Lease};
use super::{
    AssetChange, AssetId, Assets, Bounds, Content, IDS_A_LOAD, Material, MaterialInfo, MaterialRecord,
    MaterialShader, Mesh, NewAsset, Origin, Pin, Shader, Status, Texture, TextureKind,
};

/// Foreign ids are below this, and the store's own above.
const OWN_FROM: u64 = 1 << 60;

impl Assets {
    /// Numbers what it makes from now on apart from any [`ForeignAssets`]. Call it before anything is made.
    pub fn leave_room_for_foreign_ids(&mut self) {
        (self.next_id, self.loads_started) = (OWN_FROM, OWN_FROM / IDS_A_LOAD);
    }
}

/// Adds assets to a store under ids that the caller gives. No id may be in use twice at once.
pub struct ForeignAssets {
    changes: flume::Sender<AssetChange>,
    /// Where handles report their ends, since only the [`ForeignAsset`] keeps an asset.
    nowhere: flume::Sender<AssetChange>,
}

/// Keeps an asset until it is dropped, whatever handles there are.
pub struct ForeignAsset {
    lease: Lease,
    nowhere: flume::Sender<AssetChange>,
    /// Whether an entity may name it as its mesh, and else what kind of texture it may be.
    may_be_a_mesh: bool,
    kind: TextureKind,
    mesh: Option<Mesh>,
    material: Option<Material>,
}

impl ForeignAssets {
    /// For `store`.
    pub fn new(store: &Assets) -> Self {
        Self { changes: store.changes.clone(), nowhere: flume::bounded(0).0 }
    }

    /// Adds anything but a material. `None` if the id is among the store's own.
    pub fn add(&self, id: AssetId, content: Content, origin: Origin) -> Option<ForeignAsset> {
        let may_be_a_mesh =
            matches!(content, Content::Unread | Content::Mesh(_) | Content::Packed(_) | Content::Stream(_));
        let kind = if let Content::Paged(_) = content { TextureKind::Paged } else { TextureKind::Still };
        let status = Some(Arc::<Status>::default()).filter(|_| id.0 < OWN_FROM)?;
        let new = NewAsset { id, status: status.clone(), content, origin, is_notice: false };
        // If the run has ended, nothing needs the asset.
        let _ = self.changes.send(AssetChange::Add(Box::new(new)));
        let (lease, nowhere) = (Lease { id, status, changes: self.changes.clone() }, self.nowhere.clone());
        Some(ForeignAsset { lease, nowhere, may_be_a_mesh, kind, mesh: None, material: None })
    }

    /// Adds a material, with those of its textures and its shader that `find` gives.
    pub fn add_material<'a>(
        &self,
        id: AssetId,
        record: &MaterialRecord,
        find: impl Fn(AssetId) -> Option<&'a ForeignAsset>,
    ) -> Option<ForeignAsset> {
        let data = record.resolve(
            |&id| find(id).map(|it| Texture::new(it.share(), it.kind)),
            |id| find(id).map(|it| MaterialShader(Shader(Arc::new(it.share())))),
        );
        let mut asset =
            self.add(id, Content::Material(Box::new(MaterialInfo::new(data.clone()))), Origin::App)?;
        asset.material = Some(Material::new(asset.share(), data));
        Some(asset)
    }

    /// As [`Asset::pin`](super::Asset::pin). `None` if a range runs backwards.
    pub fn pin(&self, ids: Vec<Range<AssetId>>) -> Option<Pin> {
        ids.iter().all(|it| it.start <= it.end).then(|| Claim { ids, changes: self.changes.clone() }.pin())
    }
}

impl ForeignAsset {
    fn share(&self) -> Lease {
        Lease { id: self.lease.id, status: self.lease.status.clone(), changes: self.nowhere.clone() }
    }

    /// How far it has come.
    pub fn status(&self) -> &Status {
        &self.lease.status
    }

    /// A handle, if it may be a mesh. The first call says what its bounds are and whether it bends.
    pub fn mesh(&mut self, bounds: Bounds, deforms: bool) -> Option<Mesh> {
        if self.may_be_a_mesh && self.mesh.is_none() {
            self.mesh = Some(Mesh::new(self.share(), bounds, deforms));
        }
        self.mesh.clone()
    }

    /// A handle, if it is a material.
    pub fn material(&self) -> Option<Material> {
        self.material.clone()
    }
}

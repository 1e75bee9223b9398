use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;

use crate::Pose;

/// The longest chain of parents. Anything deeper, a cycle included, is hidden with a warning.
pub(crate) const MAX_DEPTH: usize = 1024;

/// A system parameter that composes an entity's [`Pose`] with its ancestors'.
///
/// It reads every pose, so a system that also writes poses must hold it in a [`ParamSet`].
#[derive(SystemParam)]
pub struct WorldPoses<'w, 's> {
    links: Query<'w, 's, (Option<&'static Pose>, Option<&'static ChildOf>)>,
}

impl WorldPoses<'_, '_> {
    /// The entity's pose in the world as it is now, or `None` if it is gone or its own ancestor.
    ///
    /// The position is exact. Rotation and scale leave out any shear from uneven scales above it.
    pub fn get(&self, entity: Entity) -> Option<Pose> {
        let (own, mut link) = self.links.get(entity).ok()?;
        let mut pose = own.copied().unwrap_or_default();
        for _ in 0..MAX_DEPTH {
            let Some(child_of) = link else {
                return Some(pose.with_rotation(pose.rotation.normalize()));
            };
            let (above, next) = self.links.get(child_of.parent()).ok()?;
            if let Some(above) = above {
                pose.position = above.to_affine().transform_point3(pose.position);
                pose.rotation = above.rotation * pose.rotation;
                pose.scale *= above.scale;
            }
            link = next;
        }
        None
    }
}

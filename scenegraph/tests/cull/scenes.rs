//! A scene with one view, and random changes to it. The cluster's tests of replicas use it too.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use eyepoint_scenegraph::*;
use fastrand::Rng;
use glam::{DQuat, DVec3, UVec2, Vec3};

pub const NEAR_M: f64 = 0.5;
pub const FAR_M: f64 = 900.0;
/// Left, right, down and up.
pub const TANGENTS: [f64; 4] = [0.4, 1.3, 0.5, 0.2];

pub struct Rig {
    pub stage: PreCullStage,
    pub index: CullIndex,
    pub changes: flume::Receiver<AssetChange>,
    pub job: Option<BuildJob>,
    pub eye: Entity,
    pub waits_for_assets: bool,
}

impl Rig {
    pub fn new() -> Self {
        let [left, right, down, up] = TANGENTS;
        let mut view = ViewSetup::new("main".into(), UVec2::new(320, 180));
        view.field = FieldOfView::Fixed(Optics::Angles(Screen::from_tangents(left, right, down, up)));
        (view.near_m, view.far_m, view.layers) = (NEAR_M, FAR_M, Layers::only(0).with(2));
        view.fit();
        let (assets, changes) = asset_store();
        let mut stage = PreCullStage::new(assets, vec![view]);
        let eye = stage.world.spawn(Eye).id();
        Self { stage, index: CullIndex::default(), changes, job: None, eye, waits_for_assets: true }
    }

    pub fn cube(&mut self, offset: Vec3) -> Mesh {
        let data = MeshData::cuboid(Vec3::new(2.0, 6.0, 1.0)).translated(offset);
        self.stage.world.resource_mut::<Assets>().add_mesh(data).unwrap()
    }

    pub fn material(&mut self, data: MaterialData) -> Material {
        self.stage.world.resource_mut::<Assets>().add_material(data)
    }

    /// One frame. A job's result comes back only when `job_ends`, so that changes overtake it.
    pub fn frame(&mut self, job_ends: bool) -> DisplayList {
        self.stage.run_systems(0.0);
        self.stage.commit(&mut self.index, self.waits_for_assets);
        if let Some(job) = self.job.take_if(|_| job_ends) {
            self.index.offer(job.run());
        }
        self.job = self.job.take().or(self.index.settle());
        self.cull(&mut Culler::new(Simd::best(), None))
    }

    pub fn cull(&mut self, culler: &mut Culler) -> DisplayList {
        let mut list = DisplayList::default();
        self.stage.stamp(
            &SubView {
                view: 0,
                viewport: 0,
                kind: SubViewKind::Face { rays: Default::default(), is_first: true },
            },
            &mut list,
        );
        culler.cull(&self.index, &mut list);
        list
    }
}

pub fn lineage(world: &World, entity: Entity) -> impl Iterator<Item = Entity> {
    std::iter::successors(Some(entity), |&entity| world.get::<ChildOf>(entity).map(ChildOf::parent))
}

pub fn random_pose(random: &mut Rng, centre: DVec3, spread_m: f64) -> Pose {
    let mut vector = || DVec3::new(random.f64(), random.f64(), random.f64()) * 2.0 - 1.0;
    let mut pose =
        Pose::at(centre + vector() * spread_m).with_rotation(DQuat::from_scaled_axis(vector() * 3.0));
    pose.scale = vector() * 3.0;
    pose
}

pub fn change_something(
    world: &mut World,
    objects: &mut Vec<Entity>,
    looks: &[(Mesh, Material)],
    origin: DVec3,
    random: &mut Rng,
) {
    let [entity, other] = [(); 2].map(|()| objects[random.usize(..objects.len())]);
    let is_root = world.get::<ChildOf>(entity).is_none();
    let pose =
        if is_root { random_pose(random, origin, 700.0) } else { random_pose(random, DVec3::ZERO, 30.0) };
    let look = looks[random.usize(..looks.len())].clone();
    let can_adopt = lineage(world, other).all(|ancestor| ancestor != entity);
    let mut node = world.entity_mut(entity);
    match random.u32(..18) {
        0..4 => *node.get_mut::<Pose>().unwrap() = pose,
        4 => drop(node.insert(look)),
        5 => drop(node.insert(Hidden)),
        6 => drop(node.remove::<(Hidden, LodRange, Switch, Layers, Disabled)>()),
        7 => drop(node.insert(LodRange::new(random.f64() * 300.0, 300.0 + random.f64() * 400.0))),
        8 => drop(node.insert(Layers::only(random.u8(..3)))),
        9 | 10 if can_adopt => drop(node.insert((random_pose(random, DVec3::ZERO, 30.0), ChildOf(other)))),
        11 => drop(node.remove::<ChildOf>().insert(random_pose(random, origin, 700.0))),
        12 => drop(node.insert(Switch::showing(random.usize(..2)))),
        13 => {
            node.despawn();
            objects.retain(|&object| world.get_entity(object).is_ok());
        }
        14 => node.get_mut::<Pose>().unwrap().position.x = f64::NAN,
        15 => drop(if random.bool() { node.remove::<Mesh>() } else { node.insert(Disabled) }),
        _ => objects.push(world.spawn((random_pose(random, origin, 700.0), look)).id()),
    }
}

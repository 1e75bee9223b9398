//! From a screen in the cab and an eye in the world to one frame's frustum.

use bevy_ecs::prelude::*;
use glam::{DMat3, DQuat, DVec2, DVec3, UVec2};
use serde::{Deserialize, Serialize};

use crate::sky::ViewLight;
use crate::{Eye, Head, Layers, Lens, Optics, Pose, WorldPoses};

/// What the unaided eye resolves. Finer views are magnifiers, and stretch LOD ranges.
const EYE_ACUITY_RAD: f64 = std::f64::consts::PI / (180.0 * 60.0);
/// How a host names a view, and how far it may change it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "the fields are the rig's keys")]
pub struct HostKeys {
    pub id: Option<u16>,
    pub group: Option<u8>,
    pub takes_frustum: bool,
}

/// What a host lays over a view's set-up.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[expect(missing_docs, reason = "most fields replace or add to those of `ViewSetup`")]
pub struct ViewOverride {
    /// An entity, and the eye's pose on it.
    pub eye: Option<(Entity, Pose)>,
    pub offset_m: DVec3,
    pub optics: Option<Optics>,
    pub near_m: Option<f64>,
    pub far_m: Option<f64>,
    /// Left for right, and top for bottom.
    pub flips: [bool; 2],
}

/// A view as the rig describes it.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields are the rig's keys")]
pub struct ViewSetup {
    pub name: String,
    pub size_px: UVec2,
    pub optics: Optics,
    pub offset_m: DVec3,
    pub near_m: f64,
    pub far_m: f64,
    pub mirror: bool,
    pub layers: Layers,
    pub eye: Option<String>,
    pub lod_group: Option<String>,
    pub lens: Lens,
    pub has_scene: bool,
    pub is_offscreen: bool,
    pub host: HostKeys,
}

impl ViewSetup {
    /// Takes its lens's rays to the cab's axes, with the head at `head_m`.
    pub fn cab_from_screen(&self, head_m: DVec3) -> DMat3 {
        self.rays(self.optics, head_m)
    }

    fn rays(&self, optics: Optics, head_m: DVec3) -> DMat3 {
        let mut rays = match optics {
            Optics::Angles(screen) => screen.rays_from(DVec3::ZERO),
            Optics::Glass(screen) => screen.rays_from(head_m + self.offset_m),
        };
        if self.mirror {
            rays.x_axis *= -1.0;
        }
        rays
    }

    /// The angle that its central pixel spans, given its rays.
    pub fn pixel_rad(&self, rays: DMat3) -> f64 {
        let step = rays.x_axis * 2.0 / f64::from(self.size_px.x.max(1));
        self.lens
            .pixel_rad(self.size_px)
            .unwrap_or(rays.z_axis.cross(step).length() / rays.z_axis.length_squared())
    }
}

/// One of the rig's views.
#[derive(Debug)]
pub struct View {
    pub(crate) setup: ViewSetup,
    pub(crate) place: usize,
    pub(crate) frame: ViewFrame,
    pub(crate) light: ViewLight,
    steering: ViewOverride,
    aim: DQuat,
    warned: bool,
}

impl View {
    /// Its name in the rig.
    pub fn name(&self) -> &str {
        &self.setup.name
    }

    /// Its picture's present size.
    pub fn size_px(&self) -> UVec2 {
        self.setup.size_px
    }

    /// The angles that it spans across and up, through its middle.
    pub fn fov_deg(&self) -> DVec2 {
        let DMat3 { x_axis, y_axis, z_axis } = self.frame.world_from_screen;
        let flat = DVec2::from([x_axis, y_axis].map(|half| (z_axis - half).angle_between(z_axis + half)));
        self.setup.lens.field_rad().unwrap_or(flat).map(f64::to_degrees)
    }

    /// The pixel, from the top left, that showed a direction of the world in the last frame.
    pub fn pixel_of(&self, direction: DVec3) -> Option<glam::Vec2> {
        let point = self.setup.lens.point(self.frame.world_from_screen.inverse() * direction)?;
        Some(((point * DVec2::new(0.5, -0.5) + 0.5) * self.setup.size_px.as_dvec2()).as_vec2())
    }

    /// Turns the view from its direction in the rig, about its eyepoint and in the cab's axes,
    /// until the next call. [`Attitude::rotation`](crate::Attitude::rotation) makes the rotation.
    pub fn aim(&mut self, rotation: DQuat) {
        self.aim = rotation.normalize();
    }

    /// The layers that it draws, from this frame on.
    pub fn set_layers(&mut self, layers: Layers) {
        self.setup.layers = layers;
    }

    #[doc(hidden)]
    pub fn setup(&self) -> &ViewSetup {
        &self.setup
    }

    #[doc(hidden)]
    pub fn frame(&self) -> &ViewFrame {
        &self.frame
    }

    #[doc(hidden)]
    pub fn steer(&mut self, steering: ViewOverride) {
        self.steering = steering;
    }

    /// Its eyepoint in the last frame, squarely facing its screen.
    #[doc(hidden)]
    pub fn pose(&self) -> Pose {
        let DMat3 { x_axis, y_axis, z_axis } = self.frame.world_from_screen;
        let (up, normal) = (
            y_axis.normalize() * if self.steering.flips[1] { -1.0 } else { 1.0 },
            x_axis.cross(y_axis).normalize(),
        );
        let back = normal * -normal.dot(z_axis).signum();
        Pose::at(self.frame.apex).with_rotation(DQuat::from_mat3(&DMat3::from_cols(up.cross(back), up, back)))
    }

    fn seen_from(&self, position: DVec3, world_from_cab: DQuat, head_m: DVec3) -> ViewFrame {
        let Self { setup, steering, .. } = self;
        let apex_m = head_m + setup.offset_m + steering.offset_m;
        let [across, up] = steering.flips.map(|it| if it { -1.0 } else { 1.0 });
        let rays = setup
            .rays(steering.optics.unwrap_or(setup.optics), head_m + steering.offset_m)
            .mul_diagonal_scale(DVec3::new(across, up, 1.0));
        ViewFrame {
            apex: position + world_from_cab * apex_m,
            world_from_screen: DMat3::from_quat(world_from_cab * self.aim) * rays,
            near_m: steering.near_m.unwrap_or(setup.near_m),
            far_m: steering.far_m.unwrap_or(setup.far_m),
            layers: setup.layers,
            lod_origin: position + world_from_cab * head_m,
            lod_scale: 1.0,
            detail_scale: 1.0 / EYE_ACUITY_RAD,
            pixel_rad: EYE_ACUITY_RAD,
            is_parallel: false,
        }
    }
}

/// The rig's views, in the rig's order.
#[derive(Resource, Debug)]
pub struct Views(pub(crate) Vec<View>);

impl Views {
    pub(crate) fn new(setups: Vec<ViewSetup>) -> Self {
        let view = |(place, setup)| {
            let mut view = View {
                setup,
                place,
                frame: ViewFrame::default(),
                light: ViewLight::default(),
                aim: DQuat::IDENTITY,
                steering: ViewOverride::default(),
                warned: false,
            };
            view.frame = view.seen_from(DVec3::ZERO, DQuat::IDENTITY, DVec3::ZERO);
            view
        };
        Self(setups.into_iter().enumerate().map(view).collect())
    }

    /// The view of that name.
    pub fn get(&self, name: &str) -> Option<&View> {
        self.0.iter().find(|view| view.name() == name)
    }

    /// The view of that name, to aim it.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut View> {
        self.0.iter_mut().find(|view| view.name() == name)
    }

    /// All views.
    pub fn iter(&self) -> impl Iterator<Item = &View> {
        self.0.iter()
    }

    /// All views, to aim them.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut View> {
        self.0.iter_mut()
    }

    /// The view that the rig points most nearly straight ahead: the place for a head-up display.
    pub fn front(&self) -> &View {
        let aheadness = |view: &View| {
            let screen = view.setup.optics.screen();
            let is_aside = view.setup.eye.is_some() || view.setup.is_offscreen || !view.setup.has_scene;
            -screen.centre.normalize().z - f64::from(is_aside) * 2.0
        };
        let first = &self.0[0];
        self.iter().fold(first, |best, view| if aheadness(view) > aheadness(best) { view } else { best })
    }
}

/// One view in one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ViewFrame {
    /// The frustum's apex in the world.
    pub apex: DVec3,
    /// Takes (x, y, 1), with x and y from −1 to 1, to the world ray of unit depth through that
    /// point of the picture. Its inverse takes a point relative to the apex to clip x, y and w.
    pub world_from_screen: DMat3,
    /// The depth of the near plane.
    pub near_m: f64,
    /// The depth of the far plane.
    pub far_m: f64,
    /// The layers drawn.
    pub layers: Layers,
    /// Where LOD ranges, blend order and billboards are measured from; alike within an LOD group.
    pub lod_origin: DVec3,
    /// Stretches LOD ranges; alike within an LOD group.
    pub lod_scale: f64,
    /// The range at which a metre of error in a paged tile counts as one pixel; alike within an LOD group.
    pub detail_scale: f64,
    /// The angle of the finest pixel in its LOD group.
    pub pixel_rad: f64,
    /// Whether its rays are parallel, as the sun's are. Then x and y go to where a ray starts.
    pub is_parallel: bool,
}

impl ViewFrame {
    /// Whether the picture is flipped, which reverses the winding of triangles.
    pub fn is_mirrored(&self) -> bool {
        self.world_from_screen.determinant() > 0.0
    }
}

type EyeQuery<'w, 's> = Query<'w, 's, (Entity, Option<&'static Name>, Option<&'static Head>), With<Eye>>;

/// Gives every view its frustum for this frame. A view whose eye is unusable keeps its last one.
pub(crate) fn place_views(mut views: ResMut<Views>, eyes: EyeQuery, poses: WorldPoses) {
    let is_named = |name: Option<&Name>, wanted: &Option<String>| {
        name.is_some_and(|name| Some(name.as_str()) == wanted.as_deref())
    };
    let main_eye = eyes.iter().min_by_key(|(entity, name, _)| {
        (views.iter().any(|view| is_named(*name, &view.setup.eye)), entity.index_u32())
    });
    for view in views.0.iter_mut().filter(|view| view.setup.has_scene) {
        let eye = match &view.setup.eye {
            None => main_eye,
            wanted => eyes.iter().find(|(_, name, _)| is_named(*name, wanted)),
        };
        let head_m = eye.and_then(|(.., head)| head).map_or(DVec3::ZERO, |head| head.offset_m);
        let placed =
            view.steering.eye.or(eye.map(|it| (it.0, Pose::IDENTITY))).and_then(|(entity, mount)| {
                let pose = poses.get(entity)?;
                Some(view.seen_from(
                    pose.position + pose.rotation * mount.position,
                    pose.rotation * mount.rotation,
                    head_m,
                ))
            });
        match placed.filter(|frame| frame.apex.is_finite() && frame.world_from_screen.is_finite()) {
            Some(frame) => view.frame = frame,
            None if std::mem::replace(&mut view.warned, true) => {}
            None => match (eye, &view.setup.eye) {
                (Some(_), _) => log::warn!(
                    "view {:?} stays where it was: its eye's pose, head or aim is not finite",
                    view.name()
                ),
                (None, Some(name)) => log::warn!(
                    "view {:?} has no eye to follow: spawn an `Eye` with the `Name` {name:?}",
                    view.name()
                ),
                (None, None) => log::warn!("view {:?} has no eye to follow: spawn an `Eye`", view.name()),
            },
        }
    }
    for place in 0..views.0.len() {
        let View { setup, steering, .. } = &views.0[place];
        let finest_rad = views
            .iter()
            .filter(|other| other.setup.eye == setup.eye && other.setup.lod_group == setup.lod_group)
            .filter(|other| other.setup.has_scene && other.steering.eye == steering.eye)
            .map(|other| other.setup.pixel_rad(other.frame.world_from_screen))
            .fold(f64::INFINITY, f64::min);
        views.0[place].frame.lod_scale = (EYE_ACUITY_RAD / finest_rad).max(1.0);
        views.0[place].frame.pixel_rad = finest_rad;
        views.0[place].frame.detail_scale = 1.0 / finest_rad;
    }
}

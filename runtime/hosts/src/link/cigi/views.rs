//! The host's views and groups, laid over the rig's.

use bevy_ecs::prelude::*;
use eyepoint_frame::rig::WIDEST_EDGE_DEG;
use eyepoint_scenegraph::{Optics, Pose, Screen, View, ViewOverride, Views};
use rustc_hash::FxHashMap;

use super::entities::Entities;
use super::placement::Placement;
use super::wire::{Fault, Packet};
use super::{Outcome, Shortfall};

/// The group of the main eye's views, unless the rig or the host gives them another.
const MAIN_GROUP: u8 = 1;

/// A place on an entity: X, Y, Z, roll, pitch and yaw, each once the host has given it.
#[derive(Clone, Copy, Default)]
struct Mount {
    entity: u16,
    values: [Option<f64>; 6],
}

impl Mount {
    fn over(&self, under: Placement) -> Placement {
        let [x, y, z, roll, pitch, yaw] = self.values;
        let fill =
            |given: [Option<f64>; 3], under: [f64; 3]| [0, 1, 2].map(|at| given[at].unwrap_or(under[at]));
        Placement {
            position: fill([x, y, z], under.position),
            attitude_deg: fill([yaw, pitch, roll], under.attitude_deg),
        }
    }

    fn has_angles(&self) -> bool {
        self.values[3..].iter().any(Option::is_some)
    }
}

#[derive(Clone, Copy, Default)]
struct HostView {
    mount: Option<Mount>,
    group: Option<u8>,
    /// Near and far in metres, and left, right, top and bottom in signed degrees.
    frustum: [Option<f64>; 6],
    flips: [bool; 2],
}

pub(super) struct HostViews {
    /// In the rig's order.
    views: Vec<HostView>,
    /// Under 0 is the whole cab.
    groups: FxHashMap<u8, Mount>,
    /// The scene's, on the ownship.
    eye: Placement,
    ownship: u16,
}

fn has_ids(views: &Views) -> bool {
    views.iter().any(|it| it.setup().host.id.is_some())
}

/// In a rig that gives no ids, views count from 1, and 0 is the front one.
pub(super) fn place_of(id: u16, views: &Views) -> Result<usize, Fault> {
    let found = match (has_ids(views), id) {
        (true, _) => views.iter().position(|it| it.setup().host.id == Some(id)),
        (false, 0) => views.iter().position(|it| it.name() == views.front().name()),
        (false, _) => Some(usize::from(id) - 1).filter(|&it| it < views.iter().count()),
    };
    found.ok_or("the rig has no such view; expected a view's `host_id`")
}

/// The rig's, with the host's in their place.
fn edges_deg(view: &View, frustum: &[Option<f64>; 6]) -> [f64; 4] {
    let [left, right, down, up] = view.setup().optics.screen().tangents().map(|it| it.atan().to_degrees());
    std::array::from_fn(|at| frustum[2 + at].unwrap_or([-left, right, up, -down][at]))
}

impl HostViews {
    pub fn new(eye: Pose, ownship: u16, world: &World) -> Self {
        Self {
            views: vec![HostView::default(); world.resource::<Views>().iter().count()],
            groups: FxHashMap::default(),
            eye: Placement::of(eye, None),
            ownship,
        }
    }

    pub fn reset(&mut self) {
        self.views.fill(HostView::default());
        self.groups.clear();
    }

    pub fn control(&mut self, packet: Packet, entities: &Entities, world: &World) -> Outcome {
        let (id, group, values, views) = (packet.u16(2), packet.u8(4), packet.enabled(0)?, world.resource());
        entities.entity(packet.u16(6))?;
        let is_the_cab = (id, group) == (0, 0) && !has_ids(views);
        let mount = if group != 0 || is_the_cab {
            self.groups.entry(group.max(MAIN_GROUP)).or_default()
        } else {
            self.views[place_of(id, views)?].mount.get_or_insert_default()
        };
        *mount = Mount {
            entity: packet.u16(6),
            values: std::array::from_fn(|at| values[at].or(mount.values[at])),
        };
        let mount = *mount;
        self.groups.extend(is_the_cab.then_some((0, mount)));
        Ok(())
    }

    pub fn define(&mut self, packet: Packet, world: &World) -> Outcome {
        if packet.bit(6, 3) {
            return Err(Shortfall::Unsupported("an orthographic view"));
        }
        let (values, views) = (packet.enabled(0)?, world.resource::<Views>());
        let place = place_of(packet.u16(2), views)?;
        let (state, view) = (&mut self.views[place], views.iter().nth(place).expect("it was just found"));
        let frustum = std::array::from_fn(|at| values[at].or(state.frustum[at]));
        let (near_m, far_m) =
            (frustum[0].unwrap_or(view.setup().near_m), frustum[1].unwrap_or(view.setup().far_m));
        let edges @ [left, right, top, bottom] = edges_deg(view, &frustum);
        if near_m < 0.001 || far_m <= near_m {
            return Err("it has no depth; expected near to be 1 mm or more, and far beyond it".into());
        } else if right - left < 0.01
            || top - bottom < 0.01
            || edges.iter().any(|it| it.abs() > WIDEST_EDGE_DEG)
        {
            return Err(
                "it has no field; expected left below right and bottom below top, all within ±89°".into()
            );
        }
        (state.frustum, state.flips) = (frustum, [packet.bit(5, 6), packet.bit(5, 7)]);
        state.group = Some(packet.u8(4));
        if packet.bits(6, 0, 3) == 0 { Ok(()) } else { Err(Shortfall::Unsupported("pixel replication")) }
    }

    fn under(&self, mount: &Mount) -> Placement {
        if mount.entity == self.ownship { self.eye } else { Placement::default() }
    }

    /// The entity that a group rides on, and its place there.
    pub fn group(&self, id: u8) -> Option<(u16, Pose)> {
        let mount = self
            .groups
            .get(&id)
            .copied()
            .or((id == MAIN_GROUP).then(|| Mount { entity: self.ownship, ..Mount::default() }))?;
        Some((mount.entity, mount.over(self.under(&mount)).pose(None)))
    }

    /// The entity that a view rides on, its eye's place there, and its own offset from that.
    pub fn mount(&self, place: usize, view: &View) -> Option<(u16, Pose, Placement)> {
        let HostView { mount: own, group, .. } = self.views[place];
        let is_in_the_cab =
            |it: &&Mount| view.setup().eye.is_none() && own.is_none_or(|own| own.entity == it.entity);
        let shared = match group.or(view.setup().host.group) {
            Some(0) => None,
            Some(group) => self.groups.get(&group),
            None => self.groups.get(&MAIN_GROUP).filter(is_in_the_cab),
        };
        match (shared.or(self.groups.get(&0).filter(is_in_the_cab)), own) {
            (Some(shared), own) => Some((
                shared.entity,
                shared.over(self.under(shared)).pose(None),
                own.unwrap_or_default().over(Placement::default()),
            )),
            (None, Some(own)) => {
                let Placement { position, attitude_deg } = own.over(self.under(&own));
                let is_turned = own.has_angles() && view.setup().host.takes_frustum;
                let eye = Placement {
                    position,
                    attitude_deg: if is_turned { [0.0; 3] } else { self.under(&own).attitude_deg },
                };
                Some((own.entity, eye.pose(None), Placement { position: [0.0; 3], attitude_deg }))
            }
            (None, None) => None,
        }
    }

    pub fn steer(&self, entities: &Entities, world: &mut World) {
        for (place, view) in world.resource_mut::<Views>().iter_mut().enumerate() {
            let (state, mount, setup) = (&self.views[place], self.mount(place, view), view.setup());
            let own = mount.map_or(Pose::IDENTITY, |it| it.2.pose(None));
            let is_turned = state.mount.is_some_and(|it| it.has_angles());
            let optics = (setup.host.takes_frustum
                && (is_turned || state.frustum[2..].iter().any(Option::is_some)))
            .then(|| {
                let [left, right, top, bottom] =
                    edges_deg(view, &state.frustum).map(|it| it.to_radians().tan());
                let direction = if is_turned { own.rotation } else { setup.optics.screen().direction() };
                Optics::Angles(Screen::from_tangents(-left, right, -bottom, top).turned(direction))
            });
            let steering = ViewOverride {
                eye: mount.and_then(|(id, pose, _)| Some((entities.entity(id).ok()?, pose))),
                offset_m: own.position,
                optics,
                near_m: state.frustum[0],
                far_m: state.frustum[1],
                flips: state.flips.map(|it| it && setup.host.takes_frustum),
            };
            view.steer(steering);
        }
    }
}

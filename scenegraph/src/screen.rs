//! The geometry of a flat screen in the cab.

use glam::{DMat3, DQuat, DVec3};

/// A head that reaches the glass is held this far from it.
const CLOSEST_TO_GLASS_M: f64 = 0.001;

/// A flat picture: its centre, and the steps from there to the middle of its right and top edges.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "described on the type")]
pub struct Screen {
    pub centre: DVec3,
    pub half_right: DVec3,
    pub half_up: DVec3,
}

impl Screen {
    /// The screen through three of its corners.
    pub fn from_corners(lower_left: DVec3, lower_right: DVec3, upper_left: DVec3) -> Self {
        Self {
            centre: (lower_right + upper_left) / 2.0,
            half_right: (lower_right - lower_left) / 2.0,
            half_up: (upper_left - lower_left) / 2.0,
        }
    }

    /// The screen 1 m ahead whose edges lie at these tangents, each positive away from the axis.
    pub fn from_tangents(left: f64, right: f64, down: f64, up: f64) -> Self {
        let corner = |x: f64, y: f64| DVec3::new(x, y, -1.0);
        Self::from_corners(corner(-left, -down), corner(right, -down), corner(-left, up))
    }

    /// Turned about the origin.
    pub fn turned(self, rotation: DQuat) -> Self {
        Self {
            centre: rotation * self.centre,
            half_right: rotation * self.half_right,
            half_up: rotation * self.half_up,
        }
    }

    /// Takes −Z to the way that squarely faces it, and +Y to its top.
    pub fn direction(&self) -> DQuat {
        let (right, back) = (self.half_right.normalize(), self.normal());
        DQuat::from_mat3(&DMat3::from_cols(right, back.cross(right), back))
    }

    /// Undoes [`from_tangents`](Self::from_tangents), whatever its direction.
    pub fn tangents(&self) -> [f64; 4] {
        let Self { centre, half_right, half_up } = self.turned(self.direction().inverse());
        [half_right.x - centre.x, half_right.x + centre.x, half_up.y - centre.y, half_up.y + centre.y]
            .map(|it| it / -centre.z)
    }

    /// The unit normal on the viewer's side.
    pub fn normal(&self) -> DVec3 {
        self.half_right.cross(self.half_up).normalize()
    }

    /// Takes (x, y, 1), with x and y from −1 to 1, to the ray from `apex` of unit depth.
    pub(crate) fn rays_from(&self, apex: DVec3) -> DMat3 {
        let normal = self.normal();
        let distance_m = (apex - self.centre).dot(normal);
        let held_m = distance_m.max(CLOSEST_TO_GLASS_M);
        let to_centre = self.centre - apex - normal * (held_m - distance_m);
        DMat3::from_cols(self.half_right, self.half_up, to_centre) / held_m
    }
}

/// How a view's frustum answers head movement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Optics {
    /// Fixed angles, as in a collimated display: the screen moves with the head.
    Angles(Screen),
    /// Glass fixed to the cab: the frustum changes as the head moves.
    Glass(Screen),
}

impl Optics {
    /// Its screen, of either kind.
    pub fn screen(&self) -> &Screen {
        let (Self::Angles(screen) | Self::Glass(screen)) = self;
        screen
    }
}

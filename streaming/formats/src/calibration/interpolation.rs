//! A grid's values between its nodes, in each way that MPCDI names.

use glam::{IVec2, Vec2, Vec3};

use super::pfm::Grid;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Interpolation {
    /// Bilinear.
    Linear,
    /// In perspective, so that straight lines stay straight within a cell.
    Keystone,
    /// A Catmull-Rom spline, which passes through the nodes.
    Smooth,
}

impl Interpolation {
    pub fn word(self) -> &'static str {
        match self {
            Self::Linear => "linear",
            Self::Keystone => "keystone",
            Self::Smooth => "smooth",
        }
    }

    /// The value at a place that is counted in nodes. It is NaN inside a cell with a NaN corner.
    pub fn sample(self, grid: &Grid, at: Vec2) -> Vec3 {
        let node = |at: IVec2| match at.cmpge(IVec2::ZERO).all() && at.as_uvec2().cmplt(grid.size).all() {
            true => grid.at(at.as_uvec2()),
            false => Vec3::NAN,
        };
        let (first, share) = (at.as_ivec2(), at.fract());
        let near = |x: i32, y: i32| node(first + IVec2::new(x, y));
        let bilinear = || linear([0, 1].map(|y| linear([0, 1].map(|x| near(x, y)), share.x)), share.y);
        match self {
            _ if share == Vec2::ZERO => node(first),
            Self::Linear => bilinear(),
            Self::Smooth => {
                cubic([-1, 0, 1, 2].map(|y| cubic([-1, 0, 1, 2].map(|x| near(x, y)), share.x)), share.y)
            }
            Self::Keystone => {
                let cell = first.min(grid.size.as_ivec2() - 2);
                let corners = [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE].map(|step| node(cell + step));
                perspective(corners, at - cell.as_vec2()).unwrap_or_else(bilinear)
            }
        }
    }
}

/// On a node, the next one is not read, since it may be NaN.
fn linear([from, to]: [Vec3; 2], share: f32) -> Vec3 {
    if share == 0.0 { from } else { from.lerp(to, share) }
}

/// At the grid's edge, or at a hole, the slope is that of the parabola through the three nodes that there are.
fn cubic([before, from, to, after]: [Vec3; 4], share: f32) -> Vec3 {
    if share == 0.0 {
        return from;
    }
    let bends = [before - 2.0 * from + to, from - 2.0 * to + after];
    let bend =
        |at: usize| [bends[at], bends[1 - at]].into_iter().find(|it| it.is_finite()).unwrap_or_default();
    from.lerp(to, share) - bend(0).lerp(bend(1), share) * share * (1.0 - share) / 2.0
}

/// The projection of a square on these corners, if they are convex. Where the diagonals cross gives each its weight.
fn perspective(corners: [Vec3; 4], share: Vec2) -> Option<Vec3> {
    let [first, right, below, last] = corners;
    let diagonals = [last - first, below - right];
    let normal = diagonals[0].cross(diagonals[1]);
    let [along_second, along_first] =
        diagonals.map(|it| (right - first).cross(it).dot(normal) / normal.length_squared());
    let weights = [
        (1.0 - along_first) * (1.0 - share.x) * (1.0 - share.y),
        (1.0 - along_second) * share.x * (1.0 - share.y),
        along_second * (1.0 - share.x) * share.y,
        along_first * share.x * share.y,
    ];
    let sum: Vec3 = corners.iter().zip(weights).map(|(corner, weight)| *corner * weight).sum();
    [along_first, along_second]
        .iter()
        .all(|&it| it > 0.0 && it < 1.0)
        .then(|| sum / weights.iter().sum::<f32>())
}

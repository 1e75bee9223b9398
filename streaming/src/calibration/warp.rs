//! A warp as a mesh, whatever file it came from.

use eyepoint_scenegraph::{Color, MeshData, Topology};
use glam::{UVec2, Vec2, Vec3, Vec4};

/// Finer grids are thinned to this. At 4K its cells are 8 pixels wide.
const MOST_NODES_A_SIDE: u32 = 513;
/// A coarser grid's cells may be divided until there are this many.
const MOST_DIVIDED_CELLS_A_SIDE: u32 = 128;
/// How far triangles may stray from an interpolated warp, as a share of the picture: a quarter of a pixel at 4K.
const MOST_STRAY: f32 = 1.0 / 16_384.0;

/// What a grid of numbers gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarpMaps {
    /// For each place on the projector, the place in the picture that it shows.
    Sources,
    /// For each place in the picture, where on the projector it goes.
    Targets,
}

/// Which half of a stereo grid is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WarpEye {
    /// The left, if the halves are alike, and otherwise all of it.
    #[default]
    Detect,
    /// The left.
    Left,
    /// The right.
    Right,
    /// All of it: the grid is not stereo.
    Mono,
}

/// Where each part of a picture goes on its projector.
#[derive(Clone, Debug, PartialEq)]
pub struct Warp {
    /// The nodes across and down, in the file.
    pub grid: UVec2,
    /// How the file was understood.
    pub meaning: &'static str,
    /// As `CorrectionData` has it.
    pub mesh: MeshData,
    /// As `Levels` has it.
    pub spans_aspect: bool,
    /// If its picture is a 2D buffer that projectors share.
    pub buffer: Option<Buffer>,
}

/// The picture that the regions of MPCDI's 2D profile each show a part of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Buffer {
    /// Its place among the file's buffers.
    pub place: usize,
    /// Width and height.
    pub size_px: UVec2,
    /// The size of a viewport that shows its part of the buffer at that resolution.
    pub projector_px: Vec2,
}

/// One node of a warp's grid.
pub struct Node {
    /// From −1 to 1, with y up.
    pub screen: Vec2,
    /// From 0 to 1, with y down.
    pub source: Vec2,
    /// What its light is multiplied by.
    pub gain: f32,
}

impl Node {
    /// From two places that both run from 0 to 1 with y down.
    pub fn new(screen: Vec2, source: Vec2) -> Self {
        Self { screen: (screen - 0.5) * Vec2::new(2.0, -2.0), source, gain: 1.0 }
    }
}

/// From 0 at the first node to 1 at the last.
pub fn share_of(at: Vec2, grid: UVec2) -> Vec2 {
    at / (grid - 1).as_vec2()
}

impl Warp {
    /// Leaves the picture as it is.
    pub fn identity() -> Self {
        Self::of_grid(UVec2::splat(2), "none", |at| Node::new(at.as_vec2(), at.as_vec2()))
            .expect("all four nodes are sound")
    }

    /// Triangles that touch a node that is not finite, or has a negative gain, are left out.
    pub fn of_grid(grid: UVec2, meaning: &'static str, node: impl Fn(UVec2) -> Node) -> Result<Self, String> {
        let kept = grid.min(UVec2::splat(MOST_NODES_A_SIDE));
        let (mut mesh, mut sound) = (MeshData::new(Topology::Triangles, Vec::new(), Vec::new()), Vec::new());
        for at in (0..kept.y).flat_map(|row| (0..kept.x).map(move |column| UVec2::new(column, row))) {
            let Node { screen, source, gain } =
                node((at.as_u64vec2() * (grid - 1).as_u64vec2() / (kept - 1).as_u64vec2()).as_uvec2());
            let is_sound = screen.is_finite() && source.is_finite() && (0.0..f32::INFINITY).contains(&gain);
            let (screen, source, gain) = if is_sound { (screen, source, gain) } else { Default::default() };
            mesh.positions.push(screen.extend(0.0));
            mesh.uvs.push(source);
            mesh.colors.push(Color::linear(gain, gain, gain));
            sound.push(is_sound);
        }
        // Without normals, a mesh is split into facets.
        mesh.normals = vec![Vec3::Z; sound.len()];
        let cells = (0..kept.y - 1).flat_map(|row| (0..kept.x - 1).map(move |column| row * kept.x + column));
        let triangles = cells.flat_map(|first| {
            [[first, first + kept.x, first + 1], [first + 1, first + kept.x, first + kept.x + 1]]
        });
        mesh.indices =
            triangles.filter(|corners| corners.iter().all(|&at| sound[at as usize])).flatten().collect();
        if mesh.indices.is_empty() {
            return Err(
                "no cell of its grid has numbers at its corners, so it would show nothing; export it again"
                    .into(),
            );
        }
        Ok(Self { grid, meaning, mesh, spans_aspect: false, buffer: None })
    }

    /// From a warp that is known between its nodes too. Cells are divided until triangles follow it.
    pub fn of_interpolated(
        grid: UVec2,
        meaning: &'static str,
        node: impl Fn(Vec2) -> Node,
    ) -> Result<Self, String> {
        let most_parts = (UVec2::splat(MOST_DIVIDED_CELLS_A_SIDE) / (grid - 1)).max(UVec2::ONE);
        let is_coarse = most_parts != UVec2::ONE && grid.max_element() <= MOST_NODES_A_SIDE;
        // The stray falls with the square of the number of parts.
        let parts = if is_coarse { (stray(grid, &node) / MOST_STRAY).sqrt().ceil() as u32 } else { 1 };
        let parts = UVec2::splat(parts).clamp(UVec2::ONE, most_parts);
        let warp = Self::of_grid((grid - 1) * parts + 1, meaning, |at| node(at.as_vec2() / parts.as_vec2()))?;
        Ok(Self { grid, ..warp })
    }
}

/// The farthest that a warp lies from the two triangles of any of its cells, as a share of the picture.
fn stray(grid: UVec2, node: impl Fn(Vec2) -> Node) -> f32 {
    const PROBES: [[f32; 2]; 5] = [[0.5, 0.5], [0.5, 0.0], [0.0, 0.5], [0.25, 0.0], [0.0, 0.25]];
    let places = |at: Vec2| {
        let Node { screen, source, .. } = node(at);
        Vec4::from((screen / 2.0, source))
    };
    let cells =
        (0..grid.y - 1).flat_map(|row| (0..grid.x - 1).map(move |column| UVec2::new(column, row).as_vec2()));
    let strays = cells.flat_map(|cell| {
        let [first, right, below] = [Vec2::ZERO, Vec2::X, Vec2::Y].map(|step| places(cell + step));
        PROBES.map(|[x, y]| {
            places(cell + Vec2::new(x, y)).distance(first + (right - first) * x + (below - first) * y)
        })
    });
    strays.filter(|it| it.is_finite()).fold(0.0, f32::max)
}

//! A tile's content: glTF, b3dm, i3dm, pnts or cmpt.

use std::path::Path;

use eyepoint_scenegraph::{Geodetic, Intake, Material, Mesh};
use glam::{DAffine3, DMat3, DVec3, Vec2};

use super::points;
use super::source::Source;
use super::table::{Table, cut_off, floats, from_octahedron, word};
use crate::gltf;

pub(super) const MOST_NESTING: usize = 8;
/// Of meshes placed by one file.
const MOST_PIECES: usize = if cfg!(fuzzing) { 1 << 12 } else { 1 << 22 };

/// One placed mesh. It goes to the tile's coordinates by `inner`, then by the tileset's turn of glTF's up
/// axis if it `is_gltf`, and then by `outer`.
#[derive(Clone)]
pub(crate) struct Piece {
    outer: DAffine3,
    /// Whether it is turned to east, north and up, wherever on the Earth it lands.
    is_level: bool,
    is_gltf: bool,
    inner: DAffine3,
    pub look: (Mesh, Material),
}

impl Piece {
    /// Takes the mesh to the tileset's coordinates.
    pub fn placed(&self, tileset_from_tile: DAffine3, tile_from_gltf: DMat3) -> DAffine3 {
        let mut outer = tileset_from_tile * self.outer;
        if self.is_level {
            let level = Geodetic::of(outer.translation).world_from_level();
            let scale = outer.to_scale_rotation_translation().0;
            outer.matrix3 =
                DMat3::from_cols(level.x_axis, -level.z_axis, level.y_axis) * DMat3::from_diagonal(scale);
        }
        outer * DAffine3::from_mat3(if self.is_gltf { tile_from_gltf } else { DMat3::IDENTITY }) * self.inner
    }
}

/// The model that the body of an i3dm file names.
pub(super) fn instanced_model(path: &Path, body: &[u8]) -> Result<Source, String> {
    Source::named(path, String::from_utf8_lossy(body).trim_end_matches([' ', '\0']))
}

/// Reads one file.
pub(crate) struct Reader<'a> {
    path: &'a Path,
    folder: &'a Path,
    intake: &'a mut Intake,
    pub pieces: Vec<Piece>,
    /// As drawn.
    pub triangles: u64,
    pub points: u64,
    pub instances: u64,
}

impl<'a> Reader<'a> {
    pub fn read(source: &'a Source, intake: &'a mut Intake) -> Result<Self, String> {
        let (path, folder) = (source.path.as_path(), source.folder());
        let mut reader =
            Self { path, folder, intake, pieces: Vec::new(), triangles: 0, points: 0, instances: 0 };
        reader.add(&source.read()?, 0).map(|()| reader)
    }

    fn add(&mut self, bytes: &[u8], depth: usize) -> Result<(), String> {
        match bytes.get(..4) {
            Some(b"b3dm") => {
                let (table, body) = Table::split(bytes, 7, "BATCH_LENGTH")?;
                self.add_gltf(
                    body,
                    self.folder,
                    &[(DAffine3::from_translation(table.vector("RTC_CENTER")?.unwrap_or_default()), false)],
                )
            }
            Some(b"i3dm") => self.add_instances(bytes),
            Some(b"pnts") => self.add_points(&Table::split(bytes, 7, "POINTS_LENGTH")?.0),
            Some(b"cmpt") if depth >= MOST_NESTING => {
                Err(format!("its composites are nested over {MOST_NESTING} deep; flatten them"))
            }
            Some(b"cmpt") => {
                let mut rest = bytes.get(16..).ok_or_else(cut_off)?;
                (0..word(bytes, 3)?).try_for_each(|part| {
                    let own = rest.split_off(..word(rest, 2)?.max(12)).ok_or_else(cut_off)?;
                    self.add(own, depth + 1).map_err(|why| format!("part {part}: {why}"))?;
                    // Each part is held to a model's limit only by itself.
                    match self.intake.bytes() <= gltf::MOST_BYTES {
                        true => Ok(()),
                        false => Err(format!(
                            "its parts decode to over the limit of {} GiB; divide it",
                            gltf::MOST_BYTES >> 30
                        )),
                    }
                })
            }
            _ => self.add_gltf(bytes, self.folder, &[(DAffine3::IDENTITY, false)]),
        }
    }

    fn admit(&self, pieces: usize) -> Result<(), String> {
        match self.pieces.len() + pieces <= MOST_PIECES {
            true => Ok(()),
            false => Err(format!("it places over {MOST_PIECES} meshes, which is the limit; divide it")),
        }
    }

    fn add_gltf(&mut self, bytes: &[u8], folder: &Path, places: &[(DAffine3, bool)]) -> Result<(), String> {
        let (model, facts, centre) = gltf::read_bytes(bytes, folder, self.intake)?;
        let drawables: Vec<_> = model.drawables().collect();
        self.admit(places.len() * drawables.len())?;
        for &(outer, is_level) in places {
            let outer = outer * DAffine3::from_translation(centre);
            self.pieces.extend(drawables.iter().map(|&(inner, look)| Piece {
                outer,
                is_level,
                is_gltf: true,
                inner,
                look: look.clone(),
            }));
        }
        self.triangles += facts.triangles_drawn * places.len() as u64;
        Ok(())
    }

    fn add_instances(&mut self, bytes: &[u8]) -> Result<(), String> {
        let (table, body) = Table::split(bytes, 8, "INSTANCES_LENGTH")?;
        self.admit(table.count)?;
        let (centre, positions) = table.positions()?;
        let packed = |it: [u8; 4]| {
            from_octahedron(
                Vec2::from_array([0, 1].map(|at| u16::from_le_bytes(it.as_chunks().0[at]).into())) / 65_535.0,
            )
        };
        let axis = |key: &str| {
            Ok::<_, String>(table.each(key, floats)?.or(table.each(&format!("{key}_OCT32P"), packed)?))
        };
        let axes = axis("NORMAL_RIGHT")?.zip(axis("NORMAL_UP")?);
        let (evenly, unevenly) =
            (table.each("SCALE", f32::from_le_bytes)?, table.each("SCALE_NON_UNIFORM", floats)?);
        let place = |at: usize| {
            let turn = axes.as_ref().map_or(DMat3::IDENTITY, |(rights, ups)| {
                glam::Mat3::from_cols(rights[at], ups[at], rights[at].cross(ups[at])).as_dmat3()
            });
            let scale = unevenly.as_ref().map_or(DVec3::ONE, |it| it[at].as_dvec3())
                * evenly.as_ref().map_or(1.0, |it| it[at].into());
            let placed = DAffine3::from_mat3_translation(
                turn * DMat3::from_diagonal(scale),
                centre + positions[at].as_dvec3(),
            );
            (placed, axes.is_none() && table.json["EAST_NORTH_UP"] == true)
        };
        let places: Vec<_> = (0..table.count).map(place).collect();
        self.instances += places.len() as u64;
        if word(bytes, 7)? != 0 {
            return self.add_gltf(body, self.folder, &places);
        }
        let model = instanced_model(self.path, body)?;
        let added = model.read().and_then(|bytes| self.add_gltf(&bytes, model.folder(), &places));
        added.map_err(|why| match model.embedded {
            Some(_) => format!("its model: {why}"),
            None => format!("{model}: {why}"),
        })
    }

    fn add_points(&mut self, table: &Table) -> Result<(), String> {
        let (data, look, centre) = points::read(table)?;
        self.points += data.positions.len() as u64;
        let look = (self.intake.add_mesh(data)?, self.intake.add_material(look));
        self.pieces.push(Piece {
            outer: DAffine3::from_translation(centre),
            is_level: false,
            is_gltf: false,
            inner: DAffine3::IDENTITY,
            look,
        });
        Ok(())
    }
}

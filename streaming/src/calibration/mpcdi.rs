//! VESA's MPCDI: an XML file of regions, with a warp and masks for each, usually in a ZIP archive.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use eyepoint_scenegraph::{Attitude, TextureData};
use glam::{DVec2, DVec3, UVec2, Vec2};
use zip::ZipArchive;

use super::pfm::Grid;
use super::warp::{Node, Warp, share_of};
use super::xml::Element;
use super::{Frustum, MOST_BYTES, MOST_TEXT_BYTES, as_text, decode_mask, read_bytes};
use crate::image_file::decoded_bytes;
use crate::{extension_of, open_plain_file};

const MOST_REGIONS: usize = 256;
/// Places in a picture average about a half each way, and offsets about none.
const MOST_MEAN_OFFSET: f32 = 0.25;

/// One projector.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the names say it")]
pub struct Region {
    pub id: String,
    pub size_px: UVec2,
    pub frustum: Option<Frustum>,
    pub warp: Option<Warp>,
    /// With the gamma that it is encoded in, if the file says.
    pub blend: Option<(TextureData, Option<f32>)>,
    pub black_mask: Option<TextureData>,
}

enum Store {
    Archive(ZipArchive<File>),
    Folder(PathBuf),
}

/// The files that the XML names, and how many more bytes may be taken from them.
struct Members(Store, u64);

impl Members {
    fn read(&mut self, name: &str, most: u64) -> Result<Vec<u8>, String> {
        let name = name.replace('\\', "/");
        if name.starts_with('/') || name.contains(':') || name.split('/').any(|part| part == "..") {
            return Err(format!(
                "the path `{name}` leaves the archive; keep each file in it, and name it from there"
            ));
        }
        let (name, most) = (name.trim_start_matches("./"), most.min(self.1));
        let bytes = match &mut self.0 {
            Store::Folder(folder) => {
                read_bytes(&folder.join(name), most).map_err(|why| format!("`{name}`: {why}"))?
            }
            Store::Archive(archive) => {
                let is_it = |member: &str| member.replace('\\', "/").eq_ignore_ascii_case(name);
                let place = archive
                    .index_for_name(name)
                    .or_else(|| archive.index_for_name(archive.file_names().find(|it| is_it(it))?));
                let place = place.ok_or_else(|| {
                    format!("the archive has no `{name}`, which its XML names; export it again")
                })?;
                let damaged =
                    |cause: String| format!("`{name}` is damaged: {cause}; copy or export the archive again");
                let (member, mut bytes) =
                    (archive.by_index(place).map_err(|cause| damaged(cause.to_string()))?, Vec::new());
                let claimed = member.size();
                if claimed > most {
                    return Err(format!(
                        "with `{name}` it expands past the limit of {} GiB, or {} MiB of XML; export coarser warps",
                        MOST_BYTES >> 30,
                        MOST_TEXT_BYTES >> 20
                    ));
                }
                member
                    .take(claimed + 1)
                    .read_to_end(&mut bytes)
                    .map_err(|cause| damaged(cause.to_string()))?;
                if bytes.len() as u64 > claimed {
                    return Err(damaged("it expands past the size that it declares".into()));
                }
                bytes
            }
        };
        self.1 -= bytes.len() as u64;
        Ok(bytes)
    }

    /// Counts what a mask will take once it is decoded.
    fn reserve_mask(&mut self, file: &[u8]) -> Result<(), String> {
        let too_big = || {
            format!(
                "with it the masks expand past the limit of {} GiB; export smaller ones",
                MOST_BYTES >> 30
            )
        };
        self.1.checked_sub(decoded_bytes(file)).map(|left| self.1 = left).ok_or_else(too_big)
    }

    /// Decodes the file that a child of `fileset` names, if it names one.
    fn decode<T>(
        &mut self,
        fileset: Option<&Element>,
        tag: &str,
        decode: impl FnOnce(&mut Self, &[u8]) -> Result<T, String>,
    ) -> Result<Option<T>, String> {
        let path = fileset
            .and_then(|it| it.child(tag)?.child("path"))
            .map(|it| &it.text)
            .filter(|path| !path.is_empty());
        let Some(path) = path else { return Ok(None) };
        let bytes = self.read(path, MOST_BYTES)?;
        decode(self, &bytes).map(Some).map_err(|why| format!("`{path}`: {why}"))
    }
}

fn open(path: &Path) -> Result<(Members, Vec<u8>), String> {
    if extension_of(path) == "xml" {
        let folder = path.parent().unwrap_or(Path::new("")).to_owned();
        return Ok((Members(Store::Folder(folder), MOST_BYTES), read_bytes(path, MOST_TEXT_BYTES)?));
    }
    let archive = ZipArchive::new(open_plain_file(path)?.0).map_err(|cause| {
        format!("it is not a sound ZIP archive: {cause}; copy it again, or end bare XML's name in .xml")
    })?;
    let descriptions = archive
        .file_names()
        .filter(|name| extension_of(Path::new(name)) == "xml" && !name.starts_with("__MACOSX"));
    let name = descriptions
        .min_by_key(|name| (!name.eq_ignore_ascii_case("mpcdi.xml"), *name))
        .ok_or("the archive has no XML file; export it again")?
        .to_owned();
    let mut members = Members(Store::Archive(archive), MOST_BYTES);
    let xml = members.read(&name, MOST_TEXT_BYTES)?;
    Ok((members, xml))
}

pub(super) fn read(path: &Path) -> Result<Vec<Region>, String> {
    let (mut members, xml) = open(path)?;
    let document = Element::parse(as_text(&xml)?)?;
    let root =
        document.child("MPCDI").ok_or("it has no `MPCDI` element, so it is some other kind of file")?;
    let profile = root.attribute("profile").unwrap_or("3d").to_lowercase();
    if !["2d", "3d", "a3"].contains(&profile.as_str()) {
        return Err(format!("its profile is `{profile}`; export it as `2d`, `3d` or `a3`"));
    }
    let regions: Vec<_> =
        root.all("display").flat_map(|it| it.all("buffer")).flat_map(|it| it.all("region")).collect();
    if !(1..=MOST_REGIONS).contains(&regions.len()) {
        return Err(format!("it has {} regions; export it with 1 to {MOST_REGIONS}", regions.len()));
    }
    let fileset_of = |id: &str| {
        root.all("files").flat_map(|it| it.all("fileset")).find(|it| it.attribute("region") == Some(id))
    };
    // A plain mask shrinks a thousandfold, so all are counted before any is decoded.
    for fileset in regions.iter().map(|region| fileset_of(region.attribute("id")?)) {
        for tag in ["alphaMap", "betaMap"] {
            members.decode(fileset, tag, Members::reserve_mask)?;
        }
    }
    let read_region = |region: &Element| {
        let id = region
            .attribute("id")
            .ok_or_else(|| format!("line {}: a region has no `id`; give it one", region.line))?;
        let fileset = fileset_of(id);
        let mut frustum = region
            .child("frustum")
            .map(|it| read_frustum(it, region.child("coordinateFrame")))
            .transpose()?;
        let grid = members.decode(fileset, "geometryWarpFile", |_, bytes| Grid::parse(bytes))?;
        let warp = match (profile.as_str(), grid) {
            ("2d", grid) => Some(part_of_buffer(region, grid)),
            ("a3", Some(grid)) => Some(project(&grid, frustum.get_or_insert_with(|| fit_frustum(&grid)))),
            (_, grid) => grid.map(|grid| offsets_or_sources(&grid)),
        };
        let gamma =
            fileset.and_then(|it| it.child("alphaMap")).filter(|it| it.child("gammaEmbedded").is_some());
        let gamma =
            gamma.map(|it| it.number("gammaEmbedded", None)).transpose()?.filter(|&gamma| gamma > 0.0);
        Ok(Region {
            id: id.to_owned(),
            size_px: DVec2::new(
                region.number("xResolution", Some(0.0))?,
                region.number("yResolution", Some(0.0))?,
            )
            .as_uvec2(),
            warp: warp.transpose().map_err(|why| format!("the warp of region `{id}`: {why}"))?,
            frustum,
            blend: members
                .decode(fileset, "alphaMap", |_, bytes| decode_mask(bytes))?
                .map(|mask| (mask, gamma.map(|it| it as f32))),
            black_mask: members.decode(fileset, "betaMap", |_, bytes| decode_mask(bytes))?,
        })
    };
    regions.into_iter().map(read_region).collect()
}

fn read_frustum(frustum: &Element, frame: Option<&Element>) -> Result<Frustum, String> {
    let mut offset_m = DVec3::ZERO;
    if let Some(frame) = frame {
        let axis = |name: &str, default: DVec3| {
            let part = |at: usize| frame.number(&format!("{name}{}", ["x", "y", "z"][at]), Some(default[at]));
            Ok::<_, String>(DVec3::new(part(0)?, part(1)?, part(2)?))
        };
        // Pitch turns about the axis to the right, yaw about the one down, and roll about the one ahead.
        let axes = [axis("pitch", DVec3::X)?, -axis("yaw", DVec3::NEG_Y)?, -axis("roll", DVec3::NEG_Z)?];
        let position = axis("pos", DVec3::ZERO)?;
        offset_m = axes.map(|axis| position.dot(axis.normalize_or_zero())).into();
    }
    let angle = |name: &str| frustum.number(name, None);
    let edges = [angle("leftAngle")?, angle("rightAngle")?, angle("downAngle")?, angle("upAngle")?];
    Ok(Frustum::from_angles([angle("yaw")?, angle("pitch")?, angle("roll")?], edges, offset_m))
}

/// Some tools write how far each place in the picture moves, with y up, where the standard has sources.
fn offsets_or_sources(grid: &Grid) -> Result<Warp, String> {
    let sound = grid.values.iter().map(|it| it.truncate().as_dvec2()).filter(|it| it.is_finite());
    let mean = sound.clone().sum::<DVec2>() / sound.count() as f64;
    let (place, value) = (|at| share_of(at, grid.size), |at| grid.at(at).truncate());
    match mean.as_vec2().abs().max_element() < MOST_MEAN_OFFSET {
        true => Warp::of_grid(grid.size, "offsets", |at| {
            Node::new(place(at) + value(at) * Vec2::new(1.0, -1.0), place(at))
        }),
        false => Warp::of_grid(grid.size, "sources", |at| Node::new(place(at), value(at))),
    }
}

/// In the 2D profile, the picture is the whole buffer, and sources are places in the region.
fn part_of_buffer(region: &Element, grid: Option<Grid>) -> Result<Warp, String> {
    let pair = |x: &str, y: &str, default: f64| {
        Ok::<_, String>(
            DVec2::new(region.number(x, Some(default))?, region.number(y, Some(default))?).as_vec2(),
        )
    };
    let (corner, size) = (pair("x", "y", 0.0)?, pair("xSize", "ySize", 1.0)?);
    let mut warp = grid.map_or_else(|| Ok(Warp::identity()), |grid| offsets_or_sources(&grid))?;
    warp.mesh.uvs.iter_mut().for_each(|uv| *uv = corner + *uv * size);
    if !warp.mesh.uvs.iter().all(|uv| uv.is_finite()) {
        return Err(format!(
            "line {}: it lies far outside its buffer; give `x`, `y`, `xSize` and `ySize` from 0 to 1",
            region.line
        ));
    }
    Ok(warp)
}

/// Each point's tangents to the right and up, or NaN if it is behind.
fn tangents(frustum: Frustum) -> impl Fn(glam::Vec3) -> DVec2 {
    let turn = Attitude::deg(frustum.heading_deg, frustum.pitch_deg, frustum.roll_deg).rotation().inverse();
    move |point| {
        let seen = turn * (point.as_dvec3() - DVec3::from(frustum.offset_m));
        if seen.z < 0.0 { seen.truncate() / -seen.z } else { DVec2::NAN }
    }
}

/// The frustum from the origin that just holds a screen's points.
fn fit_frustum(grid: &Grid) -> Frustum {
    let ahead: DVec3 = grid.values.iter().filter_map(|point| point.as_dvec3().try_normalize()).sum();
    let attitude = [ahead.x.atan2(-ahead.z), ahead.y.atan2(ahead.x.hypot(ahead.z)), 0.0].map(f64::to_degrees);
    let seen =
        grid.values.iter().copied().map(tangents(Frustum::from_angles(attitude, [0.0; 4], DVec3::ZERO)));
    let (low, high) = seen
        .filter(|it| it.is_finite())
        .fold((DVec2::MAX, DVec2::MIN), |(low, high), it| (low.min(it), high.max(it)));
    Frustum::from_angles(
        attitude,
        [low.x, high.x, low.y, high.y].map(|it| it.atan().to_degrees()),
        DVec3::ZERO,
    )
}

/// In the advanced 3D profile, each node is the point of the screen that it lights.
fn project(grid: &Grid, frustum: &Frustum) -> Result<Warp, String> {
    let corner = |x: f64, y: f64| DVec2::new(x, y).map(|angle| angle.to_radians().tan());
    let (first, last) =
        (corner(-frustum.left_deg, frustum.up_deg), corner(frustum.right_deg, -frustum.down_deg));
    let seen = tangents(*frustum);
    Warp::of_grid(grid.size, "points", |at| {
        Node::new(share_of(at, grid.size), ((seen(grid.at(at)) - first) / (last - first)).as_vec2())
    })
}

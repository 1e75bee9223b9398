//! VESA's MPCDI: an XML file of regions, with a warp and masks for each, usually in a ZIP archive.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use eyepoint_streaming::calibration::{Buffer, Node, Screen, Warp, share_of};
use glam::{DMat3, DVec2, DVec3, UVec2, Vec2};

use super::archive::{self, Members};
use super::interpolation::Interpolation;
use super::pfm::Grid;
use super::xml::Element;
use super::{Frustum, Region, ScreenPoints, as_text, mask};

const MOST_REGIONS: usize = 256;
/// Places in a picture average about a half each way, and offsets about none.
const MOST_MEAN_OFFSET: f32 = 0.25;
/// The standard's word for each unit comes first.
const UNITS_M: [(&[&str], f64); 7] = [
    (&["mm", "millimeter", "millimetre"], 0.001),
    (&["cm", "centimeter", "centimetre"], 0.01),
    (&["dm", "decimeter", "decimetre"], 0.1),
    (&["m", "meter", "metre"], 1.0),
    (&["in", "inch", "inche"], 0.0254),
    (&["ft", "foot", "feet"], 0.3048),
    (&["yd", "yard"], 0.9144),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Profile {
    Media,
    Simulation,
    Advanced,
    ShaderLamp,
}

/// What the XML says of a region, before any of its files is read.
struct Description<'a> {
    region: Region,
    element: &'a Element,
    fileset: Option<&'a Element>,
    /// With its place among the buffers.
    buffer: (usize, &'a Element),
    interpolation: Interpolation,
    /// As the file spells it, in lower case.
    unit: Option<String>,
    /// Takes the file's points to metres in the cab's axes.
    cab_from_file: DMat3,
    /// The `coordinateFrame`'s, in the file's own terms.
    position: DVec3,
    has_eyepoint: bool,
    /// Of the alpha map and of the beta map.
    gammas: [Option<f32>; 2],
}

pub(super) fn read(path: &Path, tried: &mut Vec<PathBuf>) -> Result<Vec<Region>, String> {
    let (mut members, xml) = archive::open(path, tried)?;
    let document = Element::parse(as_text(&xml)?)?;
    let root =
        document.child("MPCDI").ok_or("it has no `MPCDI` element, so it is some other kind of file")?;
    let profile = match root.attribute("profile").unwrap_or("3d").to_lowercase().as_str() {
        "2d" => Profile::Media,
        "3d" => Profile::Simulation,
        "a3" => Profile::Advanced,
        "sl" => Profile::ShaderLamp,
        other => return Err(format!("its profile is `{other}`; export it as `2d`, `3d`, `a3` or `sl`")),
    };
    let buffers = root.all("display").flat_map(|it| it.all("buffer")).enumerate();
    let regions: Vec<_> =
        buffers.flat_map(|buffer| buffer.1.all("region").map(move |it| (buffer, it))).collect();
    if !(1..=MOST_REGIONS).contains(&regions.len()) {
        return Err(format!("it has {} regions; export it with 1 to {MOST_REGIONS}", regions.len()));
    }
    let described = regions.into_iter().map(|(buffer, region)| Description::new(root, buffer, region));
    let described = described.collect::<Result<Vec<_>, _>>()?;
    // A plain mask shrinks a thousandfold, so all are counted before any is decoded.
    for description in &described {
        for tag in ["alphaMap", "betaMap"] {
            members.decode(description.fileset, tag, Members::reserve_mask)?;
        }
    }
    described.into_iter().map(|it| it.read(profile, &mut members)).collect()
}

impl<'a> Description<'a> {
    fn new(root: &'a Element, buffer: (usize, &'a Element), element: &'a Element) -> Result<Self, String> {
        let id = element
            .attribute("id")
            .ok_or_else(|| format!("line {}: a region has no `id`; give it one", element.line))?;
        // Some writers put the filesets after `files`, and not in it.
        let mut filesets = root.all("files").chain([root]).flat_map(|it| it.all("fileset"));
        let fileset = filesets.find(|it| it.attribute("region") == Some(id));
        // The standard's own library writes `unkown`.
        let word = |tag: &str| {
            let word = fileset?.child("geometryWarpFile")?.child(tag)?.text.to_lowercase();
            (!["", "unknown", "unkown"].contains(&word.as_str())).then_some(word)
        };
        let (mut ignored, refusal) = unread_parts(root, element, fileset);
        let interpolation = match word("interpolation").as_deref() {
            None | Some("linear") => Interpolation::Linear,
            Some("keystone") => Interpolation::Keystone,
            Some("smooth") => Interpolation::Smooth,
            Some(other) => {
                ignored.push(format!("the interpolation `{other}`"));
                Interpolation::Linear
            }
        };
        let (frame, unit) = (element.child("coordinateFrame"), word("geometricUnit"));
        let (axes, position) = frame.map_or(Ok((DMat3::IDENTITY, DVec3::ZERO)), read_frame)?;
        let has_eyepoint =
            frame.is_some() || word("originOf3DData").is_none_or(|origin| origin == "idealeyepoint");
        let unit_m = match unit.as_deref() {
            None | Some("2d") => 1.0,
            Some(unit)
                if let Some(it) = UNITS_M.iter().find(|it| it.0.contains(&unit.trim_end_matches('s'))) =>
            {
                it.1
            }
            // From an eye at the origin, a screen looks the same at any scale.
            Some(_) if has_eyepoint && position == DVec3::ZERO => 1.0,
            Some(unit) => {
                return Err(format!(
                    "the `geometricUnit` of region `{id}` is `{unit}`; give `mm`, `cm`, `dm`, `m`, `in`, `ft` or `yd`"
                ));
            }
        };
        let cab_from_file = axes * unit_m;
        let gamma = |tag: &str| {
            let map = fileset.and_then(|it| it.child(tag));
            let map = map.filter(|it| it.child("gammaEmbedded").is_some_and(|it| !it.text.is_empty()));
            let gamma = map.map(|it| it.number("gammaEmbedded", None)).transpose()?;
            Ok::<_, String>(gamma.filter(|&gamma| gamma > 0.0).map(|gamma| gamma as f32))
        };
        let (alpha_gamma, beta_gamma) = (gamma("alphaMap")?, gamma("betaMap")?);
        let region = Region {
            id: id.to_owned(),
            size_px: resolution(element)?.as_uvec2(),
            frustum: element
                .child("frustum")
                .map(|it| read_frustum(it, cab_from_file * position))
                .transpose()?,
            interpolation: interpolation.word(),
            ignored,
            refusal,
            ..Region::default()
        };
        // The standard gives the beta map no gamma of its own, but some writers do.
        let gammas = [alpha_gamma, beta_gamma.or(alpha_gamma)];
        Ok(Self {
            region,
            element,
            fileset,
            buffer,
            interpolation,
            unit,
            cab_from_file,
            position,
            has_eyepoint,
            gammas,
        })
    }

    fn read(mut self, profile: Profile, members: &mut Members) -> Result<Region, String> {
        let fileset = self.fileset;
        let mut grid = |tag: &str| members.decode(fileset, tag, |_, bytes| Grid::parse(bytes));
        // A shader lamp's picture is drawn from the projector itself, so only its lens bends it.
        let lens = if profile == Profile::ShaderLamp { grid("distortionMap")? } else { None };
        let warp = match lens {
            Some(lens) => offsets_or_sources(lens, self.interpolation).map(Some),
            None => {
                let geometry = grid("geometryWarpFile")?;
                self.warp(profile, geometry)
            }
        };
        let warp = warp.map_err(|why| format!("the warp of region `{}`: {why}", self.region.id))?;
        let mut mask = |tag: &str, gamma: Option<f32>| {
            members.decode(fileset, tag, |_, bytes| Ok((mask::decode(bytes)?, gamma)))
        };
        Ok(Region {
            warp,
            blend: mask("alphaMap", self.gammas[0])?,
            black_mask: mask("betaMap", self.gammas[1])?,
            ..self.region
        })
    }

    fn warp(&mut self, profile: Profile, grid: Option<Grid>) -> Result<Option<Warp>, String> {
        match (profile, grid) {
            (Profile::Media, grid) => self.part_of_buffer(grid).map(Some),
            (Profile::Advanced | Profile::ShaderLamp, Some(grid)) if self.holds_points(profile, &grid) => {
                self.project(grid).map(Some)
            }
            (_, grid) => grid.map(|grid| offsets_or_sources(grid, self.interpolation)).transpose(),
        }
    }

    /// A grid of places in a picture has NaN or 0 as its third number.
    fn holds_points(&self, profile: Profile, grid: &Grid) -> bool {
        let mut depths = grid.values.iter().map(|it| it.z).filter(|it| it.is_finite()).peekable();
        let may_be_a_wall = self.position.z != 0.0 && (profile == Profile::Advanced || self.unit.is_some());
        self.unit.as_deref() != Some("2d")
            && depths.peek().is_some()
            && (may_be_a_wall || !self.has_eyepoint && self.unit.is_some() || depths.any(|it| it != 0.0))
    }

    fn project(&mut self, mut grid: Grid) -> Result<Warp, String> {
        grid.values.iter_mut().for_each(|point| *point = (self.cab_from_file * point.as_dvec3()).as_vec3());
        let screen = ScreenPoints(grid, self.interpolation);
        let (frustum, warp) = match self.region.frustum {
            Some(frustum) => screen.seen_through(frustum).map(|warp| (frustum, warp)),
            None => screen.seen_from(self.cab_from_file * self.position),
        }
        // The middle of a flat screen sees none of it, but the rig's eyepoint may.
        .or_else(|why| match self.has_eyepoint {
            true => Err(why),
            false => screen.seen_from(DVec3::Z).map_err(|_| why),
        })?;
        self.region.frustum = Some(frustum);
        self.region.screen_with_no_eye = (!self.has_eyepoint).then(|| Arc::new(screen) as _);
        Ok(warp)
    }

    /// In the 2D profile, the picture is the whole buffer, and sources are places in the region.
    fn part_of_buffer(&self, grid: Option<Grid>) -> Result<Warp, String> {
        let (region, (place, buffer)) = (self.element, self.buffer);
        let (corner, size) = (pair(region, ["x", "y"], 0.0)?, pair(region, ["xSize", "ySize"], 1.0)?);
        let mut warp =
            grid.map_or_else(|| Ok(Warp::identity()), |grid| offsets_or_sources(grid, self.interpolation))?;
        warp.mesh.uvs.iter_mut().for_each(|uv| *uv = corner.as_vec2() + *uv * size.as_vec2());
        if !warp.mesh.uvs.iter().all(|uv| uv.is_finite()) {
            return Err(format!(
                "line {}: it lies far outside its buffer; give `x`, `y`, `xSize` and `ySize` from 0 to 1",
                region.line
            ));
        }
        // Either resolution follows from the other, if the region's pixels are the buffer's.
        let is_size = |px: &DVec2| px.is_finite() && px.cmpge(DVec2::ONE).all();
        let projector_px = resolution(region)?;
        let size_px = [resolution(buffer)?, (projector_px / size.abs()).round()].into_iter().find(is_size);
        warp.buffer = size_px.map(|size_px| Buffer {
            place,
            size_px: size_px.as_uvec2(),
            projector_px: Some(projector_px).filter(is_size).unwrap_or(size_px * size.abs()).as_vec2(),
        });
        Ok(warp)
    }
}

fn pair(element: &Element, [x, y]: [&str; 2], default: f64) -> Result<DVec2, String> {
    Ok(DVec2::new(element.number(x, Some(default))?, element.number(y, Some(default))?))
}

/// Zero if it is not given.
fn resolution(element: &Element) -> Result<DVec2, String> {
    let side = |name: &str| match element.attribute(name) {
        Some("") => Ok(0.0),
        _ => element.number(name, Some(0.0)),
    };
    Ok(DVec2::new(side("xResolution")?, side("yResolution")?))
}

/// What would change a region's picture but is not applied, and why its frustum is of no use, if it is not.
fn unread_parts(
    root: &Element,
    region: &Element,
    fileset: Option<&Element>,
) -> (Vec<String>, Option<&'static str>) {
    let has_table = |tag: &str| fileset.is_some_and(|it| it.child(tag).is_some());
    let has_color = region.child("color").is_some()
        || ["decodeLUT", "correctLUT", "encodeLUT"].into_iter().any(has_table);
    // Christie's extension describes lenses that the standard cannot.
    let extended =
        root.all("extensionSet").flat_map(|it| it.all("extension")).flat_map(|it| it.all("buffer"));
    let lens =
        extended.flat_map(|it| it.all("region")).find(|it| it.attribute("id") == region.attribute("id"));
    let has_lens = |tag: &str| lens.is_some_and(|it| it.child(tag).is_some());
    let parts = [("colour correction", has_color), ("the anamorphic lens", has_lens("anamorphic"))];
    (
        parts.into_iter().filter(|it| it.1).map(|it| it.0.to_owned()).collect(),
        has_lens("fisheye").then_some(
            "its lens is a fisheye, given by a maker's extension that is not read; export it with a warp, or use `projection = \"fisheye\"` in place of `mpcdi`",
        ),
    )
}

/// What takes the file's axes to the cab's, and the position in the file's.
fn read_frame(frame: &Element) -> Result<(DMat3, DVec3), String> {
    let vector = |name: &str, default: DVec3| {
        let part = |at: usize| frame.number(&format!("{name}{}", ["x", "y", "z"][at]), Some(default[at]));
        Ok::<_, String>(DVec3::new(part(0)?, part(1)?, part(2)?))
    };
    let axis = |name: &str, default: DVec3| vector(name, default).map(|it| it.normalize_or(default));
    // Pitch turns about the axis to the right, yaw about the one down, and roll about the one ahead.
    let axes =
        DMat3::from_cols(axis("pitch", DVec3::X)?, -axis("yaw", DVec3::NEG_Y)?, -axis("roll", DVec3::NEG_Z)?);
    Ok((axes.transpose(), vector("pos", DVec3::ZERO)?))
}

fn read_frustum(frustum: &Element, offset_m: DVec3) -> Result<Frustum, String> {
    let angle = |name: &str| frustum.number(name, None);
    let edges = [angle("leftAngle")?, angle("rightAngle")?, angle("downAngle")?, angle("upAngle")?];
    Ok(Frustum::from_angles([angle("yaw")?, angle("pitch")?, angle("roll")?], edges, offset_m))
}

/// Some tools write how far each place in the picture moves, with y up, where the standard has sources.
fn offsets_or_sources(mut grid: Grid, interpolation: Interpolation) -> Result<Warp, String> {
    let sound = grid.values.iter().map(|it| it.truncate().as_dvec2()).filter(|it| it.is_finite());
    let mean = sound.clone().sum::<DVec2>() / sound.count() as f64;
    let (are_offsets, size) = (mean.as_vec2().abs().max_element() < MOST_MEAN_OFFSET, grid.size);
    let nodes = (0..size.y).flat_map(|row| (0..size.x).map(move |column| UVec2::new(column, row).as_vec2()));
    for (value, at) in grid.values.iter_mut().zip(nodes) {
        let given = value.truncate();
        *value =
            if are_offsets { share_of(at, size) + given * Vec2::new(1.0, -1.0) } else { given }.extend(0.0);
    }
    let value = |at: Vec2| interpolation.sample(&grid, at).truncate();
    match are_offsets {
        true => Warp::of_interpolated(size, "offsets", |at| Node::new(value(at), share_of(at, size))),
        false => Warp::of_interpolated(size, "sources", |at| Node::new(share_of(at, size), value(at))),
    }
}

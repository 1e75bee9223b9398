//! Validates files with no display, and says what they hold.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use eyepoint_formats::metar::Bulletin;
use eyepoint_frame::rig::{Coverage, Rig};
use eyepoint_hosts::link::contents::Contents;
use eyepoint_hosts::link::recording;
use eyepoint_scenegraph::ModelKind;
use serde_json::{Value, json};

use crate::file_kind::Kind;
use crate::scene::{ModelEntry, SceneFile, WorldFiles, read_database, report_facts};
use crate::survey::read_with_facts;
use crate::{
    Airports, Error, ErrorKind, Facts, Loaders, Map, ModelData, Terrain, Tileset, Track, default_loaders,
};

const JSON_VERSION: u32 = 1;

/// What [`check`] found. `Display` gives it in a line, with tables below.
#[derive(Clone, Debug)]
pub struct FileCheck {
    path: PathBuf,
    kind: &'static str,
    facts: Result<Value, Error>,
    model: Option<Arc<ModelData>>,
}

/// Reads a rig, a scene with its models, or a model, volume, image, video, terrain, land cover, airports, map, tileset, track, recording, capture, file of
/// weather reports or calibration, just as a run would.
pub fn check(path: impl AsRef<Path>) -> FileCheck {
    check_with(path, &default_loaders())
}

/// As [`check`], but with these loaders.
pub fn check_with(path: impl AsRef<Path>, loaders: &Loaders) -> FileCheck {
    check_all(&[path.as_ref().to_owned()], loaders).remove(0)
}

/// As [`check_with`], for each file. A capture's `types_with_no_model` are those that no scene among them shows.
pub fn check_all(paths: &[PathBuf], loaders: &Loaders) -> Vec<FileCheck> {
    let mut scenes = Vec::new();
    let all: Vec<_> = paths.iter().map(|path| check_one(path, loaders, &mut scenes)).collect();
    let finish = |(mut check, contents): (FileCheck, Option<Contents>)| {
        if let (Ok(facts), Some(contents)) = (&mut check.facts, contents) {
            let numbered = contents
                .numbered_types
                .iter()
                .filter(|&&kind| !scenes.iter().any(|it| it.shows_type(kind)))
                .map(u16::to_string);
            let extended = contents
                .dis_types
                .iter()
                .filter(|&&kind| !scenes.iter().any(|it| it.shows_dis_type(kind)))
                .map(ToString::to_string);
            facts["types_with_no_model"] = numbered.chain(extended).collect();
        }
        check
    };
    all.into_iter().map(finish).collect()
}

/// A scene with a host or an exercise is added to `scenes`, and a capture also gives its contents.
fn check_one(path: &Path, loaders: &Loaders, scenes: &mut Vec<SceneFile>) -> (FileCheck, Option<Contents>) {
    #[cfg_attr(not(feature = "captures"), allow(unused_mut))]
    let mut contents = None;
    let mut model = None;
    let (kind, facts) = match Kind::of(path, loaders) {
        _ if let Some(files) = WorldFiles::in_folder(path) => {
            ("world", files.open().and_then(|it| it.facts()).map(Value::from))
        }
        Ok(Kind::Shown(kind)) => (
            kind,
            read_with_facts(path, ModelKind::ByExtension, loaders).map(|(data, facts)| {
                model = (kind == "model").then(|| Arc::new(data));
                facts.into()
            }),
        ),
        Ok(Kind::Calibration(kind)) => {
            ("calibration", kind.facts(path, loaders).map_err(|why| ErrorKind::InvalidFile.error(why)))
        }
        Ok(Kind::Terrain) => ("terrain", Terrain::open(path).and_then(|it| it.facts()).map(|it| json!(it))),
        Ok(Kind::LandCover) => ("land_cover", eyepoint_world::land_cover_facts(path).map(|it| json!(it))),
        Ok(Kind::Airports) => {
            ("airports", Airports::open(path).and_then(|it| it.facts()).map(|it| json!(it)))
        }
        Ok(Kind::Map) => ("map", Map::open(path).map(|it| json!(it.facts()))),
        Ok(Kind::Tileset) => ("tileset", Tileset::open(path).and_then(|it| it.facts()).map(|it| json!(it))),
        Ok(Kind::Track) => ("track", Track::load_with(path, loaders).map(|it| it.facts())),
        Ok(Kind::Recording) => {
            ("recording", recording::facts(path).map_err(|why| ErrorKind::InvalidFile.error(why)))
        }
        #[cfg(feature = "captures")]
        Ok(Kind::Capture) => {
            let facts = eyepoint_hosts::link::capture::facts(path).map(|(facts, own)| {
                contents = Some(own);
                facts
            });
            ("capture", facts.map_err(|why| ErrorKind::InvalidFile.error(why)))
        }
        Ok(Kind::WeatherReports) => ("metar", bulletin_facts(path)),
        Ok(Kind::Rig) => ("rig", Rig::load(path, loaders).map(|rig| rig_facts(&rig))),
        Ok(Kind::Scene(file)) => (
            "scene",
            SceneFile::read(&file, path, loaders).and_then(|scene| {
                let facts = scene_facts(&scene, path, loaders);
                scenes.extend(Some(scene).filter(SceneFile::has_links));
                facts
            }),
        ),
        Err(error) => (loaders.find::<ModelData>(path).map_or("unknown", |it| it.kind()), Err(error)),
    };
    (FileCheck { path: path.to_owned(), kind, facts, model }, contents)
}

fn entry_facts(entry: &ModelEntry, loaders: &Loaders) -> Result<Facts, Error> {
    let (data, facts) = read_with_facts(&entry.path, entry.kind.clone(), loaders)?;
    if let Some(Err(why)) = entry.variant.as_ref().map(|name| data.find_variant(name)) {
        return Err(ErrorKind::InvalidFile.error(format!("{}: {why}", entry.path.display())));
    }
    entry.articulation.fault_in(&data).map_or(Ok(facts), |why| Err(ErrorKind::InvalidFile.error(why)))
}

fn bulletin_facts(path: &Path) -> Result<Value, Error> {
    let invalid = |why: String| ErrorKind::InvalidFile.error(format!("{}: {why}", path.display()));
    let bulletin = Bulletin::read(path).map_err(invalid)?;
    let (mut reports, mut faults) = (Vec::new(), Vec::new());
    for report in bulletin.reports(None) {
        report.map_or_else(|why| faults.push(why), |it| reports.push(report_facts(&it)));
    }
    match faults.first().filter(|_| reports.is_empty()) {
        Some(why) => Err(invalid(why.clone())),
        None => Ok(json!({
            "stations": bulletin.stations().len(),
            "warnings": faults.into_iter().chain(bulletin.warnings()).collect::<Vec<_>>(),
            "reports": reports,
        })),
    }
}

fn rig_facts(rig: &Rig) -> Value {
    let mut facts = json!({
        "windows": rig.windows.iter().map(|window| &window.name).collect::<Vec<_>>(),
        "views": rig.views.iter().map(|view| &view.name).collect::<Vec<_>>(),
        "threads": rig.timing.threads.word(),
        "phase": rig.timing.phase.word(),
        "coverage": Coverage::of(rig).facts(),
    });
    if let Some(blend) = rig.blend_facts() {
        facts["blend"] = blend;
    }
    for (place, node) in rig.cluster.nodes.iter().enumerate() {
        let windows: Vec<_> =
            rig.windows.iter().filter(|it| it.node == Some(place)).map(|it| &it.name).collect();
        facts["nodes"][&node.name] =
            json!({ "mode": node.mode.word(), "locked": node.locked, "windows": windows });
    }
    facts
}

fn scene_facts(scene: &SceneFile, path: &Path, loaders: &Loaders) -> Result<Value, Error> {
    let (mut triangles, mut remarks) = (0, Vec::new());
    for model in &scene.models {
        let facts = entry_facts(model, loaders).map_err(|error| {
            if error.to_string().starts_with(&*path.to_string_lossy()) {
                error
            } else {
                error.within(path.display())
            }
        })?;
        triangles += facts.get("triangles_stored").and_then(Value::as_u64).unwrap_or(0);
        for key in ["ignored", "warnings", "missing"] {
            let own =
                facts.get(key).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
            remarks.extend(own.map(|it| (key, format!("{}: {it}", model.path.display()))));
        }
    }
    let [entities, runways, lights] = scene.counts();
    let mut facts = json!({ "models": scene.models.len(), "entities": entities, "triangles_stored": triangles, "runways": runways, "lights": lights });
    for key in
        ["ignored", "warnings", "missing"].into_iter().filter(|key| remarks.iter().any(|it| it.0 == *key))
    {
        facts[key] = remarks.iter().filter(|it| it.0 == key).map(|it| it.1.as_str()).collect();
    }
    let in_scene = |why: Error| why.within(path.display());
    if let Some(protocol) = scene.host_protocol() {
        facts["host"] = protocol.into();
    }
    if scene.has_dis() {
        facts["dis"] = true.into();
    }
    if scene.tracker_count() > 0 {
        facts["trackers"] = scene.tracker_count().into();
    }
    for (number, path) in scene.databases() {
        facts["databases"][number.to_string()] =
            read_database(&path, loaders).and_then(|it| scene_facts(&it, &path, loaders))?;
    }
    scene.weather_facts().into_iter().for_each(|it| facts["metar"] = it);
    facts.as_object_mut().expect("it is an object").extend(scene.land_facts().map_err(in_scene)?);
    if scene.tilesets().next().is_some() {
        facts["tilesets"] =
            json!(scene.tilesets().map(|it| it.facts()).collect::<Result<Vec<_>, _>>().map_err(in_scene)?);
    }
    Ok(facts)
}

impl FileCheck {
    /// What is wrong with the file, if anything.
    pub fn error(&self) -> Option<&Error> {
        self.facts.as_ref().err()
    }

    /// If the file is a model: a line for each of its nodes, with its name, its kind and its place.
    pub fn tree(&self) -> Option<String> {
        self.model.as_deref().map(crate::node_tree::text)
    }

    /// One object, with `version`, `path`, `kind`, `ok`, and either `error` or the file's facts.
    pub fn to_json(&self) -> String {
        let mut object = json!({
            "version": JSON_VERSION,
            "path": self.path.to_string_lossy(),
            "kind": self.kind,
            "ok": self.facts.is_ok(),
        });
        match &self.facts {
            Ok(facts) => {
                facts.as_object().into_iter().flatten().for_each(|(key, value)| object[key] = value.clone())
            }
            Err(error) => object["error"] = error.to_string().into(),
        }
        object.to_string()
    }
}

impl fmt::Display for FileCheck {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let facts = match &self.facts {
            Ok(facts) => facts.as_object().into_iter().flatten(),
            Err(error) => return error.fmt(formatter),
        };
        let (tables, plain): (Vec<_>, Vec<_>) = facts.partition(|(_, value)| is_table(value));
        let plain: Vec<_> =
            plain.into_iter().map(|(key, value)| format!("{} {value}", key.replace('_', " "))).collect();
        let kind = match self.kind {
            "airports" => "file of airports",
            "metar" => "file of weather reports",
            "land_cover" => "file of land cover",
            kind => kind,
        };
        let colon = if plain.is_empty() { "" } else { ": " };
        write!(formatter, "{}: a valid {kind}{colon}{}", self.path.display(), plain.join(", "))?;
        tables
            .into_iter()
            .try_for_each(|(key, value)| write_table(formatter, &key.replace('_', " "), value, 1))
    }
}

fn is_table(value: &Value) -> bool {
    value.is_object() || value[0].is_object()
}

fn write_table(out: &mut fmt::Formatter, name: &str, value: &Value, depth: usize) -> fmt::Result {
    write!(out, "\n{:1$}{name}", "", 2 * depth)?;
    match value {
        // The keys of these are names.
        Value::Object(rows) if name == "arcmin per px" || name == "nodes" => {
            rows.iter().try_for_each(|(view, it)| write_table(out, view, it, depth + 1))
        }
        Value::Object(rows) => {
            let mut given = rows.iter().filter(|(_, value)| !value.is_null());
            given.try_for_each(|(key, value)| write_table(out, &key.replace('_', " "), value, depth + 1))
        }
        Value::Array(rows) if is_table(value) => {
            (1..).zip(rows).try_for_each(|(at, row)| write_table(out, &format!("{at}."), row, depth + 1))
        }
        _ => write!(out, " {value}"),
    }
}

//! Scene files: an environment, the ground, models, and entities that place them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use eyepoint_frame::Stepping;
use eyepoint_frame::prelude::*;
use eyepoint_frame::spanned::Spanned;
use eyepoint_frame::toml_file::TomlFile;
use eyepoint_hosts::link::entity_types::{DisType, EntityType, closest};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::airports::AirportKeys;
use super::dis::{DisEntry, DisKeys};
use super::entities::{EntityKeys, Placed, find};
use super::environment::{EnvironmentKeys, Outdoors};
use super::host::{self, HostEntry, HostKeys};
use super::land::{Land, RunwayKeys, TerrainKeys};
use super::lights::{LightKeys, count_lights, read_lights};
use super::models::{ModelEntry, ModelKeys};
use super::reports::follow_timeline;
use super::trackers::{TrackerKeys, Trackers};
use super::{controls, tour};
use crate::survey::read_altitude_m;
use crate::{App, Error, ErrorKind, Loaders, Tileset, Track};

const MOST_DEPTH: usize = 256;

/// The world: an environment, the ground, models, and entities that place them. Paths are relative to the file.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "Eyepoint scene")]
struct SceneKeys {
    version: i64,
    /// The sky, the weather and the time.
    environment: EnvironmentKeys,
    /// The ground.
    terrain: TerrainKeys,
    /// Airports, from files.
    airport: Vec<AirportKeys>,
    /// Runways, with their markings and lights.
    runway: Vec<RunwayKeys>,
    /// Light points.
    lights: Vec<Spanned<LightKeys>>,
    /// The models, by name.
    #[schemars(with = "BTreeMap<String, ModelKeys>")]
    model: IndexMap<String, ModelKeys>,
    /// What stands in the scene: models, tilesets, eyes and lamps.
    entity: Vec<EntityKeys>,
    /// The program that flies the aircraft. It moves the entity named `ownship`.
    host: Option<HostKeys>,
    /// A DIS exercise, beside a host or alone.
    dis: Option<Spanned<DisKeys>>,
    /// Head trackers. The first moves the viewer's head.
    tracker: Vec<Spanned<TrackerKeys>>,
}

#[derive(Debug)]
pub(super) struct Lights {
    pub name: Option<String>,
    parent: Option<usize>,
    pose: Pose,
    points: Vec<LightPoint>,
}

impl Lights {
    /// Its points are no longer kept.
    pub fn take_look(&mut self, assets: &mut Assets) -> (Mesh, Material) {
        let mesh = assets.add_lights(&std::mem::take(&mut self.points)).expect("they have been checked");
        (mesh, assets.add_material(MaterialData::lights(1.0)))
    }

    /// `ids` are those of all entities.
    pub fn furnish(&self, mut entity: EntityWorldMut, look: (Mesh, Material), ids: &[Entity]) {
        entity.insert((self.pose, look));
        self.name.clone().map(|name| entity.insert(Name::new(name)));
        match self.parent {
            Some(parent) => entity.insert(ChildOf(ids[parent])),
            None => entity.remove::<ChildOf>(),
        };
    }
}

#[derive(Debug)]
pub(crate) struct SceneFile {
    pub(super) text: String,
    pub(super) outdoors: Outdoors,
    pub(super) land: Land,
    pub(super) lights: Vec<Lights>,
    pub models: Vec<ModelEntry>,
    pub(super) entities: Vec<Placed>,
    host: Option<HostEntry>,
    dis: Option<DisEntry>,
    trackers: Trackers,
}

/// What a scene file has put in the world, in its own order.
pub(super) struct Spawned {
    pub models: Vec<EntityType>,
    pub entities: Vec<Entity>,
    pub lights: Vec<Entity>,
}

impl SceneFile {
    pub fn json_schema() -> String {
        eyepoint_frame::toml_schema::json_schema::<SceneKeys>()
    }

    pub fn read(file: &TomlFile, path: &Path, loaders: &Loaders) -> Result<Self, Error> {
        Self::read_on(None, file, path, loaders)
    }

    /// With the `land` that a run has already, and not the file's own.
    pub(super) fn read_on(
        land: Option<Land>,
        file: &TomlFile,
        path: &Path,
        loaders: &Loaders,
    ) -> Result<Self, Error> {
        let (mut keys, folder): (SceneKeys, _) = (file.parse()?, path.parent().unwrap_or(Path::new("")));
        let mut land =
            land.map_or_else(|| Land::read(file, &keys.terrain, (&keys.airport, &keys.runway), folder), Ok)?;
        if keys.host.is_some() {
            land.is_round.set(true);
            host::add_ownship_and_eye(&mut keys.entity);
        }
        land.is_round.update(|it| it || keys.dis.is_some());
        let has_added_eye =
            keys.dis.as_ref().is_some_and(|it| it.get_ref().add_rider(keys.host.is_some(), &mut keys.entity));
        let mut named = IndexMap::new();
        for (place, name) in
            keys.entity.iter().enumerate().filter_map(|(place, keys)| Some((place, keys.name.as_ref()?)))
        {
            if named.insert(name.get_ref().clone(), place).is_some() {
                return Err(file.error(name, format!("two entities are named `{name}`; rename one")));
            }
        }
        let models: Vec<_> = keys
            .model
            .values()
            .map(|keys| ModelEntry::read(file, keys, folder, loaders))
            .collect::<Result<_, _>>()?;
        let altitude_finder = land.altitude_finder(file);
        let mut entities = keys
            .entity
            .iter()
            .map(|it| it.read(file, folder, loaders, &altitude_finder, &keys.model, &named))
            .collect::<Result<Vec<_>, _>>()?;
        for (place, parent) in
            keys.entity.iter().enumerate().filter_map(|(place, keys)| Some((place, keys.parent.as_ref()?)))
        {
            if std::iter::successors(Some(place), |&at| entities[at].parent).nth(MOST_DEPTH + 1).is_some() {
                return Err(file.error(parent, format!("the parents from `{parent}` up form a cycle, or number over {MOST_DEPTH}; remove a `parent`")));
            }
        }
        for (place, entity) in entities.iter_mut().enumerate() {
            entity.seed = place as u32;
            let is_flown = keys.host.is_some() && named.get(host::OWNSHIP) == Some(&place);
            entity
                .model
                .and_then(|it| models[it].site)
                .filter(|_| !is_flown)
                .inspect(|&site| entity.take_site(site, &land.earth));
        }
        if entities.iter().any(|it| it.is_on_its_site) {
            land.is_round.set(true);
            entities.iter_mut().for_each(Placed::follow_database);
        }
        count_lights(file, &keys.lights, &altitude_finder)?;
        let lights = |table: &Spanned<LightKeys>| {
            let ((pose, points), keys) = (read_lights(file, table, &altitude_finder)?, table.get_ref());
            Ok(Lights {
                name: keys.name.clone(),
                parent: find(file, &keys.parent, "entity", &named)?.map(|at| named[at]),
                pose,
                points,
            })
        };
        let lights: Vec<_> = keys.lights.iter().map(lights).collect::<Result<_, Error>>()?;
        // A host's lights must be there from the start.
        let of_airports = keys.host.iter().flat_map(HostKeys::light_names).flat_map(|name| {
            land.terrain
                .iter()
                .flat_map(move |it| it.airport_names(name.split(' ').next().unwrap_or_default()))
        });
        let of_airports: Vec<_> = of_airports.collect();
        land.standing.extend(of_airports.iter().filter(|it| !it.contains(' ')).cloned());
        land.standing.sort();
        land.standing.dedup();
        let light_names = land
            .runways
            .iter()
            .map(|it| &it.0)
            .chain(lights.iter().map(|it| &it.name))
            .flatten()
            .chain(&of_airports)
            .map(String::as_str);
        let read_host = |it: &HostKeys| {
            HostEntry::read(file, (it, folder), keys.model.values(), light_names, named[host::OWNSHIP])
        };
        let host = keys.host.as_ref().map(read_host).transpose()?;
        host.iter().for_each(|it| it.prepare(&mut entities, &land));
        let read_dis =
            |it| DisEntry::read(file, it, [host.is_some(), has_added_eye], (&mut entities, &named), &land);
        let (dis, trackers) =
            (keys.dis.as_ref().map(read_dis).transpose()?, Trackers::read(file, &keys.tracker)?);
        let links =
            host.iter().map(HostEntry::link).chain(dis.iter().map(DisEntry::link)).chain(trackers.links());
        let mut addresses = std::collections::HashSet::new();
        if let Some(twice) = links.map(|it| it.listen).find(|it| it.port() != 0 && !addresses.insert(*it)) {
            return Err(ErrorKind::InvalidFile.error(format!(
                "{}: two of its links listen on {twice}; give each its own `listen`",
                path.display()
            )));
        }
        land.is_round.update(|it| {
            it || entities.iter().filter_map(|it| it.tileset.as_ref()).any(Tileset::is_on_the_earth)
        });
        let placed = entities.iter().filter(|it| it.parent.is_none() && it.pose.position.length() > 6e6);
        let first = placed.min_by_key(|it| !it.is_eye).map(|it| it.pose.position);
        let outdoors = Outdoors::read(file, &keys.environment, (&land, first), folder)?;
        let scene = Self {
            text: file.text().to_owned(),
            outdoors,
            land,
            lights,
            models,
            entities,
            host,
            dis,
            trackers,
        };
        let mut underground =
            scene.entities.iter().filter(|it| scene.land.is_round.get() && it.pose.position.length() < 6e6);
        match underground.find_map(|it| it.flat_at.as_ref()) {
            Some(place) => Err(ErrorKind::InvalidFile.error(format!(
                "{place}: the world is round, so a place in metres counts from the Earth's centre; give latitude and longitude instead, or a `parent`"
            ))),
            None => Ok(scene),
        }
    }

    pub fn land_facts(&self) -> Result<serde_json::Map<String, serde_json::Value>, Error> {
        self.land.facts()
    }

    pub fn weather_facts(&self) -> Option<serde_json::Value> {
        self.outdoors.facts()
    }

    /// The ground's altitude, as the terrain and the databases are drawn. It waits for the files.
    pub fn read_ground_m(
        &self,
        latitude_deg: f64,
        longitude_deg: f64,
        loaders: &Loaders,
    ) -> Result<f64, Error> {
        let (mut topmost_m, place_deg) = (None, [latitude_deg, longitude_deg]);
        let land_m = self.land.read_ground_m(latitude_deg, longitude_deg);
        for entity in self.entities.iter().filter(|it| it.is_on_its_site) {
            let Some(model) = entity.model.map(|it| &self.models[it]) else { continue };
            let own_m =
                read_altitude_m((&model.path, model.kind.clone()), loaders, &self.land.earth, place_deg)?;
            let land_m =
                land_m.as_ref().ok().copied().filter(|_| own_m.is_some() && !entity.shapes_terrain());
            topmost_m = [topmost_m, own_m, land_m].into_iter().flatten().reduce(f64::max);
        }
        topmost_m.map_or(land_m, Ok)
    }

    pub fn tilesets(&self) -> impl Iterator<Item = &Tileset> {
        self.entities.iter().filter_map(|it| it.tileset.as_ref())
    }

    pub fn host_protocol(&self) -> Option<&str> {
        self.host.as_ref().map(HostEntry::protocol)
    }

    pub fn has_dis(&self) -> bool {
        self.dis.is_some()
    }

    pub fn tracker_count(&self) -> usize {
        self.trackers.links().count()
    }

    pub fn has_links(&self) -> bool {
        self.host.is_some() || self.dis.is_some()
    }

    /// The scene files that its host can load, by number.
    pub fn databases(&self) -> IndexMap<u8, PathBuf> {
        self.host.as_ref().map(|it| it.databases.clone()).unwrap_or_default()
    }

    /// Whether it has something to show for a CIGI entity type.
    pub fn shows_type(&self, kind: u16) -> bool {
        self.host.as_ref().is_some_and(|it| it.shows(kind))
    }

    pub fn shows_dis_type(&self, kind: DisType) -> bool {
        closest(&Vec::from_iter(self.models.iter().flat_map(|it| &it.dis_types).map(|&it| (it, ()))), kind)
            .is_some()
    }

    /// Entities, runways, and the lights that it lists.
    pub fn counts(&self) -> [usize; 3] {
        [self.entities.len(), self.land.runways.len(), self.lights.iter().map(|it| it.points.len()).sum()]
    }

    pub(super) fn add_to(&mut self, app: &mut App) -> Result<Spawned, Error> {
        self.outdoors.set(None, app.world_mut());
        if self.outdoors.has_timeline() || app.world().resource::<Stepping>().follows_clock() {
            app.add_systems(PreCull, follow_timeline);
        }
        self.land.add_to(app);
        let models: Vec<_> = self.models.iter().map(|entry| entry.load(app.assets())).collect();
        let spawned = self.spawn(models, app.world_mut());
        self.start_flight(app, &spawned.entities, &spawned.models)?;
        self.trackers.add_to(app).map(|()| spawned)
    }

    /// Its entities and lights.
    pub(super) fn spawn(&mut self, models: Vec<EntityType>, world: &mut World) -> Spawned {
        let ids: Vec<_> = self.entities.iter().map(|placed| world.spawn(placed.pose).id()).collect();
        for (placed, &id) in self.entities.iter().zip(&ids) {
            placed.furnish(world.entity_mut(id), None, &models, &ids);
        }
        let spawn = |lights: &mut Lights| {
            let (look, entity) = (lights.take_look(&mut world.resource_mut()), world.spawn_empty().id());
            lights.furnish(world.entity_mut(entity), look, &ids);
            entity
        };
        let lights = self.lights.iter_mut().map(spawn).collect();
        Spawned { models, entities: ids, lights }
    }

    /// Links the host and the exercise, and gives controls to an eye that neither moves.
    fn start_flight(&self, app: &mut App, ids: &[Entity], models: &[EntityType]) -> Result<(), Error> {
        let ids_where = |test: fn(&Placed) -> bool| {
            self.entities.iter().zip(ids).filter(move |pair| test(pair.0)).map(|pair| *pair.1)
        };
        let types = || {
            self.models
                .iter()
                .zip(models)
                .flat_map(|(entry, look)| entry.dis_types.iter().map(|&it| (it, look.clone())))
                .collect()
        };
        self.host.iter().try_for_each(|it| it.add_to(app, &self.entities, ids, (models, types())))?;
        self.dis.iter().try_for_each(|it| it.add_to(app, ids, types()))?;
        if self.host.is_some() || self.dis.as_ref().is_some_and(|it| it.moves_an_eye(&self.entities)) {
            return Ok(());
        }
        let subjects: Vec<_> = ids_where(|it| it.model.is_some() || it.tileset.is_some()).collect();
        match (ids_where(|it| it.is_eye).next(), self.land.runways.first(), &self.land.terrain) {
            (Some(eye), ..) if app.world().get::<Track>(eye).is_some() => {}
            (Some(eye), ..) => controls::let_roam(app, eye),
            _ if let Some(leader) = ids_where(|it| it.track.is_some() && it.model.is_some()).next() => {
                app.spawn((Eye, Pose::xyz(0.0, 6.0, 30.0).turned_deg(0.0, -8.0, 0.0), ChildOf(leader)));
            }
            (_, runway, _)
                if let Some(start) =
                    runway.map_or_else(|| self.land.starting_point(), |_| self.land.start) =>
            {
                tour::start_at(app, start)
            }
            (_, Some((_, runway)), _) => tour::start_on_approach(app, runway),
            (.., Some(terrain)) if subjects.is_empty() => tour::start_over(app, terrain),
            _ => controls::add_orbit(app, subjects, false),
        }
        Ok(())
    }
}

//! A scene file's `[dis]`.

use std::net::Ipv4Addr;

use eyepoint_frame::prelude::*;
use eyepoint_frame::spanned::Spanned;
use eyepoint_frame::toml_file::{Given, TomlFile};
use eyepoint_frame::toml_schema::words;
use eyepoint_hosts::link::entity_types::{EntityType, TypePattern, fields};
use eyepoint_hosts::link::exercise::{Exercise, Publication, Ride};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::address::address;
use super::entities::{EntityKeys, Placed, find};
use super::host::{OWNSHIP, add_ownship_and_eye, let_wait};
use super::land::Land;
use super::models::read_dis_type;
use crate::{App, Error, Link};

const PORT: u16 = 3000;
const FORCES: [(&str, u8); 4] = [("other", 0), ("friendly", 1), ("opposing", 2), ("neutral", 3)];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DisKeys {
    /// A UDP port on loopback, or `ADDRESS:PORT`: this machine's, a broadcast address or a multicast group. Default: 3000.
    #[schemars(with = "Option<String>", extend("type" = ["integer", "string"]))]
    listen: Given<toml::Value>,
    /// This machine's address on the network of a multicast group.
    interface: Given<String>,
    /// The exercise that is shown. Default: the first that is heard, or 1 with `publish`.
    #[schemars(range(min = 0, max = 255))]
    exercise: Option<u8>,
    /// `false` leaves entities of land and sea where their owners put them.
    clamp: Option<bool>,
    /// `false` shows each correction at once.
    smooth: Option<bool>,
    /// An entity goes after this long a silence. Default: 12, or 144 for one at rest in DIS 7.
    #[schemars(range(min = 0.1, max = 86_400))]
    timeout_s: Given<f64>,
    /// The entity that is ridden: its id, as in `1:3001:105`, or its marking. A scene with no eye or host rides the first.
    ride: Given<String>,
    /// The name of the scene's entity that rides on it. Default: `ownship`.
    rider: Given<String>,
    /// Tells the exercise of the ownship, or with none of the eye.
    publish: Given<PublishKeys>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PublishKeys {
    /// Its site, application and entity numbers, as in `1:20:1`.
    id: Spanned<String>,
    /// Its entity type, as in `1.2.225.1.3`.
    #[serde(rename = "type")]
    kind: Spanned<String>,
    /// Up to 11 ASCII characters. Default: `OWNSHIP`.
    marking: Given<String>,
    /// Default: `friendly`.
    #[schemars(transform = words(&FORCES))]
    force: Given<String>,
    /// The version of DIS. Default: 7.
    #[schemars(range(min = 6, max = 7))]
    version: Given<f64>,
    /// The port or `ADDRESS:PORT` that it is sent to. Default: the broadcast address or group of `listen`.
    #[schemars(with = "Option<String>", extend("type" = ["integer", "string"]))]
    to: Given<toml::Value>,
}

fn id_of(text: &str) -> Option<[u16; 3]> {
    fields(text).map(|it| it.parse::<u16>().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()
}

impl DisKeys {
    /// Adds an ownship and its eye, if they are to ride. True if that eye is not the scene's own.
    pub fn add_rider(&self, has_host: bool, entities: &mut Vec<EntityKeys>) -> bool {
        let count = |all: &[EntityKeys]| all.iter().filter(|it| it.eye).count();
        let eyes = count(entities);
        if !has_host && self.rider.is_none() && (self.ride.is_some() || eyes == 0) {
            add_ownship_and_eye(entities);
        }
        count(entities) > eyes
    }
}

#[derive(Debug)]
pub(super) struct DisEntry {
    link: Link,
    number: Option<u8>,
    clamps: bool,
    smooths: bool,
    timeout_s: Option<f64>,
    /// These two have places among the entities.
    rider: Option<(usize, Ride)>,
    published: Option<(usize, Publication)>,
}

impl PublishKeys {
    fn read(&self, file: &TomlFile) -> Result<Publication, Error> {
        if let Some(marking) =
            self.marking.as_ref().filter(|it| !it.get_ref().is_ascii() || it.get_ref().len() > 11)
        {
            return Err(file.error(marking, "DIS cannot send this marking; give up to 11 ASCII characters"));
        }
        if self.kind.get_ref().contains('*') {
            return Err(file.error(&self.kind, "the ownship is of one type; give numbers in place of `*`"));
        }
        Ok(Publication {
            id: id_of(self.id.get_ref()).ok_or_else(|| {
                file.error(
                    &self.id,
                    format!("`{}` is no entity id; give three numbers, as in \"1:20:1\"", self.id),
                )
            })?,
            kind: read_dis_type(file, &self.kind)?.filled(),
            marking: self.marking.clone().map_or_else(|| "OWNSHIP".into(), Spanned::into_inner),
            force: file.word(&self.force, "force", &FORCES)?.unwrap_or(1),
            version: file.number(&self.version, "version", 6.0..=7.0)?.unwrap_or(7.0) as u8,
        })
    }
}

impl DisEntry {
    /// With `has_added_eye`, the last eye follows the ridden entity from behind.
    pub fn read(
        file: &TomlFile,
        table: &Spanned<DisKeys>,
        [has_host, has_added_eye]: [bool; 2],
        (entities, named): (&mut [Placed], &IndexMap<String, usize>),
        land: &Land,
    ) -> Result<Self, Error> {
        if !cfg!(feature = "dis") {
            return Err(file.error(table, "this build has no DIS; build it with the feature `dis`"));
        }
        let (keys, mut link) = (table.get_ref(), Link::beside_the_host(0));
        (link.listen, link.is_shared) = (address(file, &keys.listen, "listen", PORT)?, true);
        let interface = |it: &Spanned<String>| match it.get_ref().trim().parse::<Ipv4Addr>() {
            Ok(address) if link.listen.ip().is_multicast() => Ok(address),
            Ok(_) => Err(file.error(it, "only a multicast group has an `interface`; remove it")),
            Err(_) => Err(file.error(
                it,
                format!("`interface` cannot be `{it}`; give this machine's IPv4 address on that network"),
            )),
        };
        link.interface = keys.interface.as_ref().map(interface).transpose()?;
        let ownship = named.get(OWNSHIP).copied();
        let rider = find(file, &keys.rider, "entity", named)?
            .map(|at| named[at])
            .or(ownship.filter(|_| has_added_eye || keys.ride.is_some()));
        if let Some(at) = rider {
            let given = keys.rider.as_ref().or(keys.ride.as_ref()).map_or(table.span(), Spanned::span);
            if has_host && rider == ownship || entities[at].parent.is_some() {
                return Err(file.error(
                    &Spanned::new(given, ()),
                    "the host or a parent moves that entity; name one with no parent as `rider`",
                ));
            }
            let_wait(&mut entities[at], land);
        }
        if let Some(eye) = entities.iter_mut().rfind(|it| it.is_eye).filter(|_| has_added_eye) {
            eye.pose = Pose::xyz(0.0, 5.0, 18.0).turned_deg(0.0, -8.0, 0.0);
        }
        let is_ridden = |at: usize| entities[at].is_eye || entities.iter().any(|it| it.parent == Some(at));
        if let Some(given) = keys.ride.as_ref().filter(|_| !rider.is_some_and(is_ridden)) {
            return Err(file.error(given, "nothing is attached to the rider; give the eye a `parent`, such as \"ownship\", in place of its latitude and longitude"));
        }
        let ride = keys.ride.as_ref().map_or(Ride::Any, |it| {
            id_of(it.get_ref()).map_or_else(|| Ride::Marking(it.get_ref().clone()), Ride::Id)
        });
        if let (Ride::Marking(marking), Some(given)) = (&ride, &keys.ride)
            && marking.trim().len() > 11
        {
            return Err(file.error(
                given,
                "no entity can have this marking; give up to 11 characters, or an id such as \"1:3001:105\"",
            ));
        }
        let mut published = None;
        if let Some(given) = &keys.publish {
            link.reply = Some(match &given.get_ref().to {
                None if link.is_to_all() => link.listen,
                None => {
                    return Err(file.error(
                        given,
                        "it has nowhere to go; give `to`, the port or address that the others listen on",
                    ));
                }
                to => address(file, to, "to", PORT)?,
            });
            published =
                ownship.or(entities.iter().position(|it| it.is_eye)).zip(Some(given.get_ref().read(file)?));
        }
        link.check().map_err(|why| file.error(table, why))?;
        Ok(Self {
            link,
            number: keys.exercise,
            clamps: keys.clamp.unwrap_or(true),
            smooths: keys.smooth.unwrap_or(true),
            timeout_s: file.number(&keys.timeout_s, "timeout_s", 0.1..=86_400.0)?,
            rider: rider.map(|at| (at, ride)),
            published,
        })
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    /// Whether it carries an eye, which then needs no controls.
    pub fn moves_an_eye(&self, entities: &[Placed]) -> bool {
        let line = |at: usize| std::iter::successors(Some(at), |&it| entities[it].parent);
        (0..entities.len())
            .filter(|&at| entities[at].is_eye)
            .flat_map(line)
            .any(|at| self.rider.as_ref().is_some_and(|it| it.0 == at))
    }

    pub fn add_to(
        &self,
        app: &mut App,
        ids: &[Entity],
        types: Vec<(TypePattern, EntityType)>,
    ) -> Result<(), Error> {
        let Self { number, clamps, smooths, timeout_s, .. } = *self;
        let (rider, published) = (
            self.rider.clone().map(|it| (ids[it.0], it.1)),
            self.published.clone().map(|it| (ids[it.0], it.1)),
        );
        let exercise = Exercise { number, types, clamps, smooths, timeout_s, rider, published };
        cfg_select! {
            feature = "dis" => {
                let protocol = eyepoint_hosts::link::dis::Dis::new(exercise, app.world_mut());
                app.add_link(&self.link, protocol)
            }
            _ => {
                let _ = (app, exercise, &self.link);
                unreachable!("the scene would have been refused")
            }
        }
    }
}

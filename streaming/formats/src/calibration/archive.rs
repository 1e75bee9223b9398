//! The files of an MPCDI calibration, in a ZIP archive or beside bare XML.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::xml::Element;
use super::{MOST_BYTES, MOST_TEXT_BYTES, mask, read_bytes};
use crate::zip_archive::Archive;
use crate::{extension_of, open_plain_file};

enum Store<'a> {
    /// With the folder that its XML is in.
    Archive(Archive<File>, String),
    /// With the files that were tried.
    Folder(PathBuf, &'a mut Vec<PathBuf>),
}

/// The files that the XML names, and how many more bytes may be taken from them.
pub(super) struct Members<'a>(Store<'a>, u64);

impl Members<'_> {
    fn read(&mut self, name: &str, most: u64) -> Result<Vec<u8>, String> {
        let name = name.replace('\\', "/");
        if name.starts_with('/') || name.contains(':') || name.split('/').any(|part| part == "..") {
            return Err(format!(
                "the path `{name}` leaves the archive; keep each file in it, and name it from there"
            ));
        }
        let (name, most) = (name.trim_start_matches("./"), most.min(self.1));
        let bytes = match &mut self.0 {
            Store::Folder(folder, tried) => {
                tried.push(folder.join(name));
                read_bytes(&folder.join(name), most).map_err(|why| format!("`{name}`: {why}"))?
            }
            Store::Archive(archive, folder) => {
                let find = |name: &str| {
                    let is_it = |member: &&str| member.replace('\\', "/").eq_ignore_ascii_case(name);
                    archive.names().filter(is_it).min_by_key(|it| *it != name).map(String::from)
                };
                let member = find(name).or_else(|| find(&format!("{folder}{name}"))).ok_or_else(|| {
                    format!("the archive has no `{name}`, which its XML names; export it again")
                })?;
                let damaged = |why: String| format!("`{name}` is damaged: {why}");
                if archive.length_of(&member).map_err(damaged)? > most {
                    return Err(format!(
                        "with `{name}` it expands past the limit of {} GiB, or {} MiB of XML; export coarser warps",
                        MOST_BYTES >> 30,
                        MOST_TEXT_BYTES >> 20
                    ));
                }
                archive.read(&member).map_err(damaged)?
            }
        };
        self.1 -= bytes.len() as u64;
        Ok(bytes)
    }

    /// Counts what a mask will take once it is decoded.
    pub fn reserve_mask(&mut self, file: &[u8]) -> Result<(), String> {
        let too_big = || {
            format!(
                "with it the masks expand past the limit of {} GiB; export smaller ones",
                MOST_BYTES >> 30
            )
        };
        self.1.checked_sub(mask::bytes_decoded(file)).map(|left| self.1 = left).ok_or_else(too_big)
    }

    /// Decodes the file that a child of `fileset` names, if it names one.
    pub fn decode<T>(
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

/// Also gives the XML. Files beside bare XML are added to `tried` as they are read.
pub(super) fn open<'a>(path: &Path, tried: &'a mut Vec<PathBuf>) -> Result<(Members<'a>, Vec<u8>), String> {
    if extension_of(path) == "xml" {
        let folder = path.parent().unwrap_or(Path::new("")).to_owned();
        return Ok((Members(Store::Folder(folder, tried), MOST_BYTES), read_bytes(path, MOST_TEXT_BYTES)?));
    }
    let archive = Archive::open(open_plain_file(path)?.0)
        .map_err(|why| format!("{why}; if it is bare XML, end its name in .xml"))?;
    let descriptions = archive.names().filter(|name| extension_of(Path::new(name)) == "xml");
    let name = descriptions
        .min_by_key(|name| (!name.eq_ignore_ascii_case("mpcdi.xml"), *name))
        .ok_or("the archive has no XML file; export it again")?
        .to_owned();
    let folder = name[..name.rfind(['/', '\\']).map_or(0, |at| at + 1)].replace('\\', "/");
    let mut members = Members(Store::Archive(archive, folder), MOST_BYTES);
    let xml = members.read(&name, MOST_TEXT_BYTES)?;
    Ok((members, xml))
}

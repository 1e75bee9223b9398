//! Reads an NRRD header, attached or detached.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use eyepoint_scenegraph::SampleType;
use glam::{DMat3, DVec3, UVec3};
use rustc_hash::FxHashMap;

use super::{Description, Encoding, MOST_STEPS};
use crate::open_plain_file;

const MOST_HEADER_BYTES: u64 = 16 << 20;

const TYPES: [(SampleType, &[&str]); 8] = [
    (SampleType::U8, &["uchar", "unsigned char", "uint8", "uint8_t"]),
    (SampleType::I8, &["signed char", "int8", "int8_t"]),
    (SampleType::U16, &["ushort", "unsigned short", "unsigned short int", "uint16", "uint16_t"]),
    (SampleType::I16, &["short", "short int", "signed short", "signed short int", "int16", "int16_t"]),
    (SampleType::U32, &["uint", "unsigned int", "uint32", "uint32_t"]),
    (SampleType::I32, &["int", "signed int", "int32", "int32_t"]),
    (SampleType::F32, &["float"]),
    (SampleType::F64, &["double"]),
];

#[derive(Default)]
struct Header {
    /// By name, in lower case and without spaces: the line's number and its value.
    fields: FxHashMap<String, (usize, String)>,
    /// The lines after `data file: LIST`.
    listed: Vec<String>,
    bytes: u64,
}

impl Header {
    fn read(path: &Path) -> Result<Self, String> {
        let mut input = BufReader::new(open_plain_file(path)?.0).take(MOST_HEADER_BYTES + 1);
        let (mut header, mut line) = (Self::default(), Vec::new());
        // A header by itself may have blank lines anywhere, since no data follows it.
        let may_hold_data = crate::extension_of(path) != "nhdr";
        for number in 1.. {
            line.clear();
            header.bytes += input
                .read_until(b'\n', &mut line)
                .map_err(|cause| format!("cannot read it: {cause}"))? as u64;
            let text = String::from_utf8_lossy(&line);
            let text = text.trim_start_matches('\u{feff}').trim();
            let data_file = header.text("data file");
            if number == 1 && !text.starts_with("NRRD") {
                return Err(
                    "it does not start with `NRRD`; a raw volume needs its size and type to be given".into(),
                );
            } else if header.bytes > MOST_HEADER_BYTES {
                return Err(format!(
                    "its header is over the limit of {} MiB; a blank line must come before the data",
                    MOST_HEADER_BYTES >> 20
                ));
            } else if line.is_empty() || text.is_empty() && may_hold_data && data_file.is_none() {
                break;
            } else if number == 1 || text.is_empty() || text.starts_with('#') {
            } else if data_file.is_some_and(|it| it.split_whitespace().next() == Some("LIST")) {
                header.listed.push(text.to_owned());
            } else {
                let unsound =
                    || format!("line {number} is not `field: value`; a blank line must come before the data");
                let (name, value) = text.split_once(':').ok_or_else(unsound)?;
                // `key:=value` is for other programs.
                if !value.starts_with('=') {
                    header
                        .fields
                        .insert(name.to_lowercase().replace(' ', ""), (number, value.trim().to_owned()));
                }
            }
        }
        Ok(header)
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.fields.get(&name.replace(' ', "")).map(|field| field.1.as_str())
    }

    fn word(&self, name: &str) -> Option<String> {
        self.text(name).map(|text| text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase())
    }

    fn fault(&self, name: &str, remedy: &str) -> String {
        match self.fields.get(&name.replace(' ', "")) {
            Some((line, value)) => {
                format!("line {line}: `{name}` is `{}`; {remedy}", value.chars().take(80).collect::<String>())
            }
            None => format!("its header has no `{name}`; {remedy}"),
        }
    }

    fn numbers<T: FromStr>(
        &self,
        name: &str,
        count: std::ops::RangeInclusive<usize>,
    ) -> Result<Option<Vec<T>>, String> {
        let parse =
            |text: &str| text.split_whitespace().map(|word| word.parse().ok()).collect::<Option<Vec<T>>>();
        let remedy =
            || self.fault(name, &format!("give {} plain numbers, with spaces between", count.start()));
        self.text(name)
            .map(|text| parse(text).filter(|all| count.contains(&all.len())).ok_or_else(remedy))
            .transpose()
    }

    fn voxel_m(&self) -> Result<DMat3, String> {
        // An anatomical space is turned as a model is: head up, facing +Z. Its usual unit is millimetres.
        let (left, up, front) = (DVec3::X, DVec3::Y, DVec3::Z);
        let (file_from_space, usual_unit) =
            match self.word("space").unwrap_or_default().trim_end_matches("-time") {
                "right-anterior-superior" | "ras" | "rast" => (DMat3::from_cols(-left, front, up), "mm"),
                "left-anterior-superior" | "las" | "last" => (DMat3::from_cols(left, front, up), "mm"),
                "left-posterior-superior" | "lps" | "lpst" => (DMat3::from_cols(left, -front, up), "mm"),
                _ => (DMat3::IDENTITY, "m"),
            };
        let units = self.word("space units").or(self.word("units")).unwrap_or_default();
        let unit_m = match units.split(['"', ' ']).find(|unit| !unit.is_empty()).unwrap_or(usual_unit) {
            "km" => 1e3,
            "cm" => 1e-2,
            "mm" | "millimeters" | "millimetres" => 1e-3,
            "um" | "µm" | "micron" | "microns" => 1e-6,
            "nm" => 1e-9,
            _ => 1.0,
        };
        let sides = if let Some(text) = self.text("space directions") {
            let vector = |text: &str| {
                text.split(')')
                    .next()?
                    .split(',')
                    .take(3)
                    .map(|part| part.trim().parse().ok())
                    .collect::<Option<Vec<f64>>>()
            };
            let parts = text
                .split('(')
                .skip(1)
                .take(3)
                .map(vector)
                .collect::<Option<Vec<_>>>()
                .map(|all| all.concat());
            let unsound = || {
                self.fault(
                    "space directions",
                    "give three vectors such as (1,0,0), and put any other axis last",
                )
            };
            DMat3::from_cols_slice(
                &parts.filter(|parts| parts.len() == 9 && text.starts_with('(')).ok_or_else(unsound)?,
            )
        } else {
            let spacings =
                self.numbers::<f64>("spacings", 3..=4)?.map_or(DVec3::ONE, |all| DVec3::from_slice(&all));
            DMat3::from_diagonal(spacings.map(|spacing| if spacing.is_nan() { 1.0 } else { spacing }))
        };
        Ok(file_from_space * sides * unit_m)
    }

    fn files(&self, path: &Path) -> Result<Vec<(PathBuf, u64)>, String> {
        let Some(text) = self.text("data file") else { return Ok(vec![(path.to_owned(), self.bytes)]) };
        let located = |name: &str| path.parent().unwrap_or(Path::new("")).join(name.replace('\\', "/"));
        let words: Vec<_> = text.split_whitespace().collect();
        let range: Vec<i32> = words.iter().skip(1).take(3).filter_map(|word| word.parse().ok()).collect();
        let names = match (words.first().and_then(|form| form.split_once('%')), &range[..]) {
            _ if words.first() == Some(&"LIST") => self.listed.clone(),
            (Some((before, rest)), &[first, last, step]) => {
                let (width, after) = rest.split_once(['d', 'i']).unwrap_or((rest, ""));
                let (width, count) = (
                    width.parse().unwrap_or(0).min(32),
                    (i64::from(last) - i64::from(first)).checked_div(step.into()),
                );
                let count = count.unwrap_or(-1);
                if count >= MOST_STEPS as i64 {
                    return Err(
                        self.fault("data file", &format!("the limit is {MOST_STEPS} files, so join them"))
                    );
                }
                let name = |at: i64| {
                    let name = format!("{before}{:0width$}{after}", i64::from(first) + at * i64::from(step));
                    open_plain_file(&located(&name))
                        .map_err(|why| format!("its data in {name}: {why}"))
                        .map(|_| name)
                };
                (0..=count).map(name).collect::<Result<_, _>>()?
            }
            _ => vec![text.to_owned()],
        };
        if names.is_empty() {
            return Err(self.fault("data file", "name at least one file"));
        }
        Ok(names.iter().map(|name| (located(name), 0)).collect())
    }
}

/// The files that hold a volume's samples.
pub(crate) fn data_files(path: &Path) -> Result<Vec<PathBuf>, String> {
    Ok(Header::read(path)?.files(path)?.into_iter().map(|(file, _)| file).collect())
}

pub(super) fn describe(path: &Path) -> Result<Description, String> {
    let header = Header::read(path)?;
    let named = header.word("type").unwrap_or_default();
    let sample = TYPES.iter().find(|(_, names)| names.contains(&named.as_str())).map(|it| it.0);
    let sample = sample.ok_or_else(|| {
        header.fault("type", "give float, double, or an integer of up to 32 bits such as uint16")
    })?;
    let axes =
        header.text("dimension").and_then(|text| text.parse().ok()).filter(|axes| (3..=4).contains(axes));
    let axes = axes.ok_or_else(|| header.fault("dimension", "a volume has 3, or 4 with time last"))?;
    let sizes = header
        .numbers::<u64>("sizes", axes..=axes)?
        .ok_or_else(|| header.fault("sizes", "give one for each axis"))?;
    let is_spatial = |kind: &str| ["domain", "space", "none", "???"].contains(&kind);
    if !header.word("kinds").unwrap_or_default().split_whitespace().take(3).all(is_spatial) {
        return Err(
            header.fault("kinds", "a voxel must be one number, and the three axes of space must come first")
        );
    }
    let encoding = match header.word("encoding").as_deref() {
        Some("raw") => Encoding::Raw,
        Some("gzip" | "gz") => Encoding::Gzip,
        Some("ascii" | "text" | "txt") => Encoding::Text,
        _ => return Err(header.fault("encoding", "save it as raw, gzip or ascii")),
    };
    let big_endian = match header.word("endian").as_deref() {
        Some(order @ ("big" | "little")) => order == "big",
        None if encoding == Encoding::Text || super::bytes_of(sample) == 1 => false,
        _ => return Err(header.fault("endian", "give little or big")),
    };
    let bytes_to_skip = match header.numbers::<i64>("byte skip", 1..=1)?.map_or(0, |all| all[0]) {
        -1 if encoding == Encoding::Raw => None,
        bytes => Some(
            bytes.try_into().map_err(|_| header.fault("byte skip", "give 0 or more, or -1 for raw data"))?,
        ),
    };
    Ok(Description {
        size: UVec3::from_array([0, 1, 2].map(|axis| sizes[axis].try_into().unwrap_or(u32::MAX))),
        steps: sizes.get(3).copied().unwrap_or(1),
        sample,
        big_endian,
        voxel_m: header.voxel_m()?,
        encoding,
        files: header.files(path)?,
        lines_to_skip: header.numbers::<u64>("line skip", 1..=1)?.map_or(0, |all| all[0]),
        bytes_to_skip,
    })
}

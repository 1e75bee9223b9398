//! What GDAL and ArcGIS say in XML: in the `GDAL_METADATA` tag, and in an `.aux.xml` file.

use crate::xml::{self, Step};

/// Of either, and of the other side files that are text.
pub(super) const MOST_BYTES: u64 = 64 << 20;
const MOST_DEPTH: usize = 256;
/// Of one element. Those that matter have four.
const MOST_ATTRIBUTES: usize = 64;

#[derive(Clone, Debug, Default)]
pub(super) struct Band {
    pub scale: Option<f64>,
    pub offset: Option<f64>,
    pub no_data: Option<f32>,
    pub unit: Option<String>,
    pub description: String,
    /// Such as "red" or "alpha", in lower case.
    pub role: String,
}

pub(super) struct Metadata {
    pub bands: Vec<Band>,
    pub wkt: Option<String>,
    /// In GDAL's order.
    pub transform: Option<[f64; 6]>,
    /// Whether it is one of PROJ's grids, such as a geoid.
    pub is_correction: bool,
}

impl Metadata {
    pub fn new(bands: usize, no_data: Option<f32>) -> Self {
        let bands = vec![Band { no_data, ..Band::default() }; bands];
        Self { bands, wkt: None, transform: None, is_correction: false }
    }

    /// What the text says replaces what was known.
    pub fn read(&mut self, text: &str) -> Result<(), String> {
        let (mut band, mut attributes) = (None, Vec::new());
        let cut_at = xml::walk(text.as_bytes(), MOST_DEPTH, |step, _, path| {
            let name = path[path.len() - 1].as_str();
            match step {
                Step::Open(tag) if name == "pamrasterband" => {
                    band = tag.attribute("band").and_then(|it| it.parse::<usize>().ok()?.checked_sub(1));
                }
                Step::Open(tag) => attributes = tag.attributes().take(MOST_ATTRIBUTES).collect(),
                Step::Close(_) if name == "pamrasterband" => band = None,
                // Deeper down, other programs use these names for other things.
                Step::Close(_) if path.len() > 3 && !["mdi", "wkt"].contains(&name) => {}
                Step::Close("") => {}
                Step::Close(text) => self.take(name, &attributes, band, text)?,
            }
            Ok(())
        })?;
        cut_at.map_or(Ok(()), |line| Err(format!("it is cut off in line {line}")))
    }

    /// Takes in an element that has text.
    fn take(
        &mut self,
        name: &str,
        attributes: &[(String, String)],
        band: Option<usize>,
        text: &str,
    ) -> Result<(), String> {
        let attribute = |key: &str| Some(attributes.iter().find(|it| it.0 == key)?.1.to_lowercase());
        match (name, attribute("role")) {
            ("item", Some(role)) => {
                self.set(attribute("sample").and_then(|it| it.parse().ok()), &role, text)?
            }
            ("item" | "mdi", _) => match attribute("name").or(attribute("key")).as_deref() {
                Some("type") => self.is_correction |= text.contains("_OFFSET"),
                Some("nodata_values") => {
                    for (band, value) in text.split_whitespace().enumerate() {
                        self.set(Some(band), "nodatavalue", value)?;
                    }
                }
                _ => {}
            },
            ("srs", _) => self.wkt = Some(text.into()),
            ("wkt", _) => _ = self.wkt.get_or_insert(text.into()),
            ("geotransform", _) => {
                let numbers = text.split(',').map(|it| it.trim().parse().ok()).collect::<Option<Vec<_>>>();
                let six = numbers.and_then(|it| it.try_into().ok());
                self.transform = Some(six.ok_or("its GeoTransform is not six numbers")?);
            }
            _ => self.set(band, name, text)?,
        }
        Ok(())
    }

    fn set(&mut self, band: Option<usize>, key: &str, text: &str) -> Result<(), String> {
        let Some(band) = band.and_then(|it| self.bands.get_mut(it)) else {
            return Ok(());
        };
        let number =
            || text.parse::<f64>().map_err(|_| format!("its {key}, \"{text:.40}\", is not a number"));
        match key {
            "scale" => band.scale = Some(number()?),
            "offset" => band.offset = Some(number()?),
            "nodatavalue" => band.no_data = Some(number()? as f32),
            "unittype" => band.unit = Some(text.to_owned()),
            "description" => band.description = text.to_lowercase(),
            "colorinterp" => band.role = text.to_lowercase(),
            _ => {}
        }
        Ok(())
    }
}

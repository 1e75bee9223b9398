//! What GDAL and ArcGIS say in XML: in the `GDAL_METADATA` tag, and in an `.aux.xml` file.

use quick_xml::events::{BytesStart, Event};

/// Of either, and of the other side files that are text.
pub(super) const MOST_BYTES: u64 = 64 << 20;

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

fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&element.try_get_attribute(name).ok()??.value).to_lowercase())
}

impl Metadata {
    pub fn new(bands: usize, no_data: Option<f32>) -> Self {
        let bands = vec![Band { no_data, ..Band::default() }; bands];
        Self { bands, wkt: None, transform: None, is_correction: false }
    }

    /// What the text says replaces what was known.
    pub fn read(&mut self, xml: &str) -> Result<(), String> {
        const LEAVES: [&str; 11] = [
            "item",
            "mdi",
            "srs",
            "wkt",
            "geotransform",
            "scale",
            "offset",
            "nodatavalue",
            "unittype",
            "description",
            "colorinterp",
        ];
        let (mut reader, mut band, mut depth) = (quick_xml::Reader::from_str(xml), None, 0_usize);
        loop {
            let element = match reader.read_event().map_err(|cause| cause.to_string())? {
                Event::Eof if depth > 0 => return Err("it is cut off".into()),
                Event::Eof => return Ok(()),
                Event::Start(element) => element,
                Event::End(element) => {
                    band = band.filter(|_| element.name().as_ref() != b"PAMRasterBand");
                    depth = depth.saturating_sub(1);
                    continue;
                }
                _ => continue,
            };
            let name = String::from_utf8_lossy(element.name().as_ref()).to_lowercase();
            let index = |key| attribute(&element, key)?.parse::<usize>().ok();
            if name == "pamrasterband" {
                band = index("band").and_then(|it| it.checked_sub(1));
            }
            // Deeper down, other programs use these names for other things.
            if !LEAVES.contains(&name.as_str()) || depth > 2 && !["mdi", "wkt"].contains(&name.as_str()) {
                depth += 1;
                continue;
            }
            let span = reader.read_to_end(element.name()).map_err(|cause| cause.to_string())?;
            let raw = xml[span.start as usize..span.end as usize].trim();
            let text = quick_xml::escape::unescape(raw).unwrap_or(raw.into());
            match (name.as_str(), attribute(&element, "role")) {
                ("item", Some(role)) => self.set(index("sample"), &role, &text)?,
                ("item" | "mdi", _) => {
                    match attribute(&element, "name").or(attribute(&element, "key")).as_deref() {
                        Some("type") => self.is_correction |= text.contains("_OFFSET"),
                        Some("nodata_values") => {
                            for (band, value) in text.split_whitespace().enumerate() {
                                self.set(Some(band), "nodatavalue", value)?;
                            }
                        }
                        _ => {}
                    }
                }
                ("srs", _) if !text.is_empty() => self.wkt = Some(text.into()),
                ("wkt", _) if !text.is_empty() => _ = self.wkt.get_or_insert(text.into()),
                ("geotransform", _) => {
                    let numbers =
                        text.split(',').map(|it| it.trim().parse().ok()).collect::<Option<Vec<_>>>();
                    let six = numbers.and_then(|it| it.try_into().ok());
                    self.transform = Some(six.ok_or("its GeoTransform is not six numbers")?);
                }
                _ => self.set(band, &name, &text)?,
            }
        }
    }

    fn set(&mut self, band: Option<usize>, key: &str, text: &str) -> Result<(), String> {
        let Some(band) = band.and_then(|it| self.bands.get_mut(it)).filter(|_| !text.is_empty()) else {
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

//! An XML file as a tree whose names have no letter case, since MPCDI's writers disagree on it.

use quick_xml::events::Event;

const MOST_DEPTH: usize = 32;
/// Of elements and attributes. Each takes some thirty times its text in memory; a region has about 60.
const MOST_ITEMS: usize = 100_000;

#[derive(Default)]
pub(super) struct Element {
    pub name: String,
    pub line: usize,
    pub text: String,
    attributes: Vec<(String, String)>,
    children: Vec<Element>,
}

impl Element {
    /// A nameless element that holds the document.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut reader = quick_xml::Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        // Each open element, with where its content starts.
        let (mut open, mut line) = (vec![(Self::default(), 0)], 1);
        let mut items = 0;
        let mut count_item = |line: usize| {
            items += 1;
            match items <= MOST_ITEMS {
                true => Ok(()),
                false => Err(format!(
                    "line {line} is past the limit of {MOST_ITEMS} elements and attributes; divide it"
                )),
            }
        };
        let plain = |raw: &str| {
            quick_xml::escape::unescape(raw.trim()).map(String::from).map_err(|cause| cause.to_string())
        };
        loop {
            let from = reader.buffer_position() as usize;
            let (event, to) = (reader.read_event(), reader.buffer_position() as usize);
            line += text.as_bytes()[from..to].iter().filter(|&&byte| byte == b'\n').count();
            let unsound = |cause: String| format!("line {line} is not sound XML: {cause}; export it again");
            match event.map_err(|cause| unsound(cause.to_string()))? {
                Event::Start(_) if open.len() > MOST_DEPTH => {
                    return Err(unsound(format!("it nests more than {MOST_DEPTH} deep")));
                }
                Event::Start(tag) => {
                    count_item(line)?;
                    let word = |name: &[u8]| String::from_utf8_lossy(name).to_lowercase();
                    let mut element = Self { name: word(tag.local_name().as_ref()), line, ..Self::default() };
                    for attribute in tag.attributes().with_checks(false) {
                        count_item(line)?;
                        let attribute = attribute.map_err(|cause| unsound(cause.to_string()))?;
                        element.attributes.push((
                            word(attribute.key.as_ref()),
                            plain(&String::from_utf8_lossy(&attribute.value)).map_err(unsound)?,
                        ));
                    }
                    open.push((element, to));
                }
                Event::End(_) => {
                    let (mut element, start) = open.pop().expect("the reader matches ends to starts");
                    if element.children.is_empty() {
                        element.text = plain(text.get(start..from).unwrap_or_default()).map_err(unsound)?;
                    }
                    open.last_mut().expect("the document has no end tag").0.children.push(element);
                }
                Event::Eof if open.len() > 1 => return Err(unsound("it is cut short".into())),
                Event::Eof => return Ok(open.remove(0).0),
                _ => {}
            }
        }
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &Self> {
        self.children.iter().filter(move |child| child.name.eq_ignore_ascii_case(name))
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.all(name).next()
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|it| it.0.eq_ignore_ascii_case(name)).map(|it| it.1.as_str())
    }

    /// The number in a child or an attribute.
    pub fn number(&self, name: &str, default: Option<f64>) -> Result<f64, String> {
        let (line, text) = self
            .child(name)
            .map_or((self.line, self.attribute(name)), |child| (child.line, Some(&child.text)));
        let value = text
            .map_or(default, |text| text.replace(',', ".").parse().ok().filter(|it: &f64| it.is_finite()));
        value.ok_or_else(|| format!("line {line}: `{}` has no number for `{name}`; give one", self.name))
    }
}

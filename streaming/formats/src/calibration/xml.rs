//! An XML file as a tree whose names have no letter case, since MPCDI's writers disagree on it.

use crate::xml::{self, Step};

const MOST_DEPTH: usize = 32;
/// Of elements and attributes. Each takes some thirty times its text in memory; a region has about 60.
const MOST_ITEMS: usize = 100_000;

#[derive(Default)]
pub(super) struct Element {
    pub name: String,
    pub line: u32,
    pub text: String,
    attributes: Vec<(String, String)>,
    children: Vec<Element>,
}

impl Element {
    /// A nameless element that holds the document.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut open, mut items) = (vec![Self::default()], 0);
        let cut_at = xml::walk(text.as_bytes(), MOST_DEPTH, |step, line, path| {
            match step {
                Step::Open(tag) => {
                    let attributes: Vec<_> = tag.attributes().take(MOST_ITEMS).collect();
                    items += 1 + attributes.len();
                    if items > MOST_ITEMS {
                        return Err(format!(
                            "line {line} is past the limit of {MOST_ITEMS} elements and attributes; divide it"
                        ));
                    }
                    open.push(Self {
                        name: path[path.len() - 1].clone(),
                        line,
                        attributes,
                        ..Self::default()
                    });
                }
                Step::Close(text) => {
                    let mut element = open.pop().expect("each end has had its start");
                    if element.children.is_empty() {
                        element.text = text.to_owned();
                    }
                    open.last_mut().expect("the document has no end tag").children.push(element);
                }
            }
            Ok(())
        })?;
        match cut_at {
            Some(line) => Err(format!("line {line} is not sound XML: it is cut short; export it again")),
            None => Ok(open.remove(0)),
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

//! LaTeX to a tree of MathML.

use std::sync::LazyLock;

pub use math_core::MathDisplay as Display;
use math_core::{LatexToMathML, MathCoreConfig};
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::tree::{Builder, Element, Node};

pub const MAX_BYTES: usize = 2000;
/// The converter recurses once for each level of nesting, of which [`MAX_BYTES`] is the only limit.
pub const STACK_BYTES: usize = 128 << 20;

/// Commands that models write and the converter lacks.
const MACROS: [(&str, &str); 4] = [
    ("boxed", "{#1}"),
    ("euro", "€"),
    ("dotsb", r"\cdots"),
    ("dotsm", r"\cdots"),
];
/// What models write, and what the converter must be given for it.
const RESPELLINGS: [(&str, &str); 6] = [
    (r"\mbox{", r"\text{"),
    (r"\fbox{", r"\text{"),
    (r"\textnormal{", r"\text{"),
    ("{eqnarray", "{align"),
    // A model that writes `%` means per cent, and not the start of a comment.
    (r"\%", "%"),
    ("%", r"\%"),
];

static CONVERTER: LazyLock<Option<LatexToMathML>> = LazyLock::new(|| {
    let macros = MACROS.map(|(name, definition)| (name.into(), definition.into()));
    let config = MathCoreConfig {
        macros: macros.into(),
        ..MathCoreConfig::default()
    };
    LatexToMathML::new(config).ok()
});

/// None when it is not LaTeX that can be shown. It needs a stack of [`STACK_BYTES`].
pub fn format(latex: &str, display: Display) -> Option<Node> {
    if latex.len() > MAX_BYTES {
        return None;
    }
    let mut latex = latex.to_owned();
    for (written, meant) in RESPELLINGS {
        latex = latex.replace(written, meant);
    }
    let converted = CONVERTER
        .as_ref()?
        .convert_with_local_state(&latex, display);
    read_xml(&converted.ok()?.mathml)
}

fn read_xml(xml: &str) -> Option<Node> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut tree = Builder::default();
    loop {
        match reader.read_event().ok()? {
            Event::Start(tag) => tree.open(read_element(&tag)?)?,
            Event::End(_) => tree.close(),
            Event::Text(text) => tree.add_text(&text),
            Event::GeneralRef(name) => tree.add_text(&unescape(&format!("&{};", &*name)).ok()?),
            Event::Eof => return tree.finished.pop(),
            _ => return None,
        }
    }
}

fn read_element(tag: &BytesStart) -> Option<Element> {
    let mut element = Element::new(tag.local_name().as_ref());
    for attribute in tag.attributes() {
        let attribute = attribute.ok()?;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0).ok()?;
        element = element.with(attribute.key.as_ref(), value);
    }
    Some(element)
}

//! Formatted text as a tree, and the building of one from start and end tags.

use std::collections::BTreeMap;

use serde::Serialize;

/// Whoever walks the tree recurses, so its depth is bounded.
const MAX_DEPTH: usize = 48;

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Node {
    Text(String),
    Element(Element),
}

/// An element of HTML or MathML.
#[derive(Debug, Default, Serialize)]
pub struct Element {
    pub tag: String,
    pub attributes: BTreeMap<String, String>,
    pub children: Vec<Node>,
}

impl Node {
    pub fn element(tag: &str, children: Vec<Self>) -> Self {
        Self::Element(Element {
            children,
            ..Element::new(tag)
        })
    }

    pub fn with_text(tag: &str, text: &str) -> Self {
        Self::element(tag, vec![Self::Text(text.into())])
    }
}

impl Element {
    pub fn new(tag: &str) -> Self {
        Self {
            tag: tag.into(),
            ..Self::default()
        }
    }

    pub fn with(mut self, attribute: &str, value: impl ToString) -> Self {
        self.attributes.insert(attribute.into(), value.to_string());
        self
    }
}

#[derive(Default)]
pub struct Builder {
    /// The elements that have begun and not ended, outermost first.
    open: Vec<Element>,
    pub finished: Vec<Node>,
}

impl Builder {
    /// None when the tree would be too deep.
    pub fn open(&mut self, element: Element) -> Option<()> {
        self.open.push(element);
        (self.open.len() <= MAX_DEPTH).then_some(())
    }

    pub fn close(&mut self) {
        if let Some(element) = self.open.pop() {
            self.add(Node::Element(element));
        }
    }

    /// The tag of the innermost open element.
    pub fn parent(&self) -> Option<&str> {
        self.open.last().map(|element| &*element.tag)
    }

    pub fn add_text(&mut self, text: &str) {
        self.add(Node::Text(text.into()));
    }

    pub fn add(&mut self, node: Node) {
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None => self.finished.push(node),
        }
    }
}

//! Markdown to a tree. Nothing in the tree loads from elsewhere: an image becomes a link.

use pulldown_cmark::{Event, Options, Parser, Tag};

use super::formula::{self, Display};
use super::normalise::normalise;
use super::tree::{Builder, Element, Node};

const OPTIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_MATH);

/// None when it is nested too deeply.
pub fn format(text: &str) -> Option<Vec<Node>> {
    let text = normalise(text);
    let mut tree = Builder::default();
    for event in Parser::new_ext(&text, OPTIONS) {
        match event {
            Event::Start(tag) => tree.open(element_for(tag, tree.parent()))?,
            Event::End(_) => tree.close(),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => tree.add_text(&text),
            Event::Code(code) => tree.add(Node::with_text("code", &code)),
            Event::InlineMath(latex) => tree.add(formula_or_source(&latex, Display::Inline)),
            Event::DisplayMath(latex) => tree.add(formula_or_source(&latex, Display::Block)),
            // Models break a line where they mean it to be broken.
            Event::SoftBreak | Event::HardBreak => tree.add(Node::element("br", Vec::new())),
            Event::Rule => tree.add(Node::element("hr", Vec::new())),
            // These are not among the options.
            Event::FootnoteReference(_) | Event::TaskListMarker(_) => {}
        }
    }
    Some(tree.finished)
}

fn element_for(tag: Tag, parent: Option<&str>) -> Element {
    match tag {
        Tag::Paragraph => Element::new("p"),
        // A reply's headings rank below the page's own.
        Tag::Heading { .. } => Element::new("h4"),
        Tag::BlockQuote(_) => Element::new("blockquote"),
        Tag::CodeBlock(_) => Element::new("pre"),
        Tag::List(Some(start)) => Element::new("ol").with("start", start),
        Tag::List(None) => Element::new("ul"),
        Tag::Item => Element::new("li"),
        Tag::Table(_) => Element::new("table"),
        Tag::TableHead => Element::new("thead"),
        Tag::TableRow => Element::new("tr"),
        Tag::TableCell if parent == Some("thead") => Element::new("th"),
        Tag::TableCell => Element::new("td"),
        Tag::Emphasis => Element::new("em"),
        Tag::Strong => Element::new("strong"),
        Tag::Strikethrough => Element::new("s"),
        Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } if is_web_address(&dest_url) => {
            Element::new("a").with("href", dest_url)
        }
        _ => Element::new("span"),
    }
}

fn is_web_address(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

fn formula_or_source(latex: &str, display: Display) -> Node {
    formula::format(latex, display).unwrap_or_else(|| Node::with_text("code", latex))
}

//! A caller's list of labels, and which of them a reply gives.
//!
//! A reply that weighs several labels still gives one when it announces it, puts it on its own or
//! in bold, states it, or denies the others. Anything less clear gives none.

mod statement;
mod token;
mod wording;

use std::collections::{BTreeMap, HashSet};
use std::ops::{Bound, Range};

use serde_json::{Map, Value};

use self::statement::{is_stated, last_correction, offers_another};
use self::token::{key_of, push_token, tokens};
use self::wording::{
    Cue, announcements, cue, is_bold, is_joint, is_ordinary_word, is_ticked_off, stands_alone,
};
use crate::answer::is_negated;
use crate::run::{Error, Result, excerpt};

const MAX_LABEL_CHARS: usize = 200;

#[derive(Debug)]
pub struct Labels {
    /// As the caller spelt them.
    names: Vec<String>,
    index_of_key: BTreeMap<String, usize>,
}

/// A place where a text names a label.
#[derive(Clone)]
struct Mention {
    label: usize,
    span: Range<usize>,
}

impl Labels {
    pub(super) fn new(names: &[String]) -> Result<Self> {
        if names.is_empty() {
            return Err(Error::invalid("give at least one"));
        }
        let mut index_of_key = BTreeMap::new();
        for (index, name) in names.iter().enumerate() {
            let shown = excerpt(name, 80);
            if name.trim().is_empty() {
                return Err(Error::invalid("one of them is blank"));
            }
            if name.chars().count() > MAX_LABEL_CHARS {
                return Err(Error::invalid(format!(
                    "`{shown}` is longer than {MAX_LABEL_CHARS} characters"
                )));
            }
            if let Some(earlier) = index_of_key.insert(key_of(name), index) {
                return Err(Error::invalid(format!(
                    "`{shown}` repeats `{}`: case, accents and spacing do not tell labels apart",
                    names[earlier]
                )));
            }
        }
        Ok(Self {
            names: names.into(),
            index_of_key,
        })
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn are_all_named_in(&self, text: &str) -> bool {
        let named: HashSet<usize> = self.mentions(text).iter().map(|m| m.label).collect();
        named.len() == self.names.len()
    }

    /// The label that is all there is to `text`.
    pub(super) fn exactly(&self, text: &str) -> Option<&str> {
        let bare = text.trim().trim_end_matches(['.', '!']);
        let mut spellings = [text, bare].into_iter();
        let index = spellings.find_map(|text| self.index_of_key.get(&key_of(text)))?;
        Some(&self.names[*index])
    }

    /// The one label that a text gives.
    pub(super) fn given_in(&self, text: &str) -> Option<&str> {
        if let Some(label) = self.exactly(text) {
            return Some(label);
        }
        let text = self.corrected(text);
        let asserted = self.asserted_in(text);
        for (cue, span) in announcements(text) {
            let inside = asserted.iter().filter(|m| span.contains(&m.span.start));
            let inside: Vec<Mention> = inside.cloned().collect();
            if let [first, later @ ..] = inside.as_slice()
                && tokens(&text[span.start..first.span.start]).next().is_none()
            {
                let is_contested = later
                    .first()
                    .is_some_and(|next| first.is_contested_by(next, text));
                return (!is_contested).then(|| self.name(first));
            }
            // "Label: payments" has answered, with something that is not on the list.
            if !inside.is_empty() || (cue == Cue::Sure && tokens(&text[span]).count() == 1) {
                return self.clearest(text, &inside);
            }
        }
        self.clearest(text, &asserted)
    }

    /// Whether the text opens with a label on its own, to which the rest can only give reasons.
    pub(super) fn is_heading_of(&self, text: &str) -> bool {
        self.mentions(text).first().is_some_and(|first| {
            !text[..first.span.start].contains(char::is_alphanumeric)
                && stands_alone(text, &first.span)
        })
    }

    /// The text from its last change of mind on, if a label is stated there.
    fn corrected<'a>(&self, text: &'a str) -> &'a str {
        let rest = last_correction(text).map(|start| &text[start..]);
        let states_a_label = |rest: &&str| {
            self.asserted_in(rest)
                .iter()
                .any(|m| is_stated(rest, &m.span))
        };
        rest.filter(states_a_label).unwrap_or(text)
    }

    /// The one label that a JSON value gives: in a field named for it, or else as a field's whole
    /// value.
    pub(super) fn given_in_json(&self, value: &Value) -> Option<&str> {
        match value {
            Value::String(text) => self.given_in(text),
            Value::Array(items) if items.len() == 1 => self.given_in_json(&items[0]),
            Value::Array(_) | Value::Null => None,
            Value::Object(fields) => self.given_in_object(fields),
            scalar => self.exactly(&scalar.to_string()),
        }
    }

    fn given_in_object(&self, fields: &Map<String, Value>) -> Option<&str> {
        let cue_in = |name: &str| tokens(name).last().and_then(|word| cue(&word.text));
        let mut named = fields
            .iter()
            .filter(|(name, _)| cue_in(name) == Some(Cue::Sure))
            .peekable();
        if named.peek().is_some() {
            return sole(named.filter_map(|(_, field)| self.given_in_json(field)));
        }
        // A field that explains may mention any label, so among several only a whole value counts.
        sole(fields.iter().filter_map(|(name, field)| match field {
            Value::String(text) if fields.len() > 1 && cue_in(name).is_none() => self.exactly(text),
            other => self.given_in_json(other),
        }))
    }

    /// Every mention in order. The longest wins, so "not spam" is no mention of "spam".
    fn mentions(&self, text: &str) -> Vec<Mention> {
        let mut mentions = Vec::new();
        let mut rest = tokens(text);
        loop {
            let mut ahead = rest.clone();
            let Some(first) = rest.next() else {
                return mentions;
            };
            let (mut key, mut longest) = (String::new(), None);
            while self.has_key_starting_with(&key)
                && let Some(token) = ahead.next()
            {
                push_token(&mut key, &token.text);
                if let Some(&label) = self.index_of_key.get(&key) {
                    let span = first.span.start..token.span.end;
                    longest = Some(Mention { label, span });
                    rest = ahead.clone();
                }
            }
            mentions.extend(longest.filter(|mention| !is_ordinary_word(text, &mention.span)));
        }
    }

    fn has_key_starting_with(&self, start: &str) -> bool {
        let onwards = (Bound::Included(start), Bound::Unbounded);
        let next = self.index_of_key.range::<str, _>(onwards).next();
        next.is_some_and(|(key, _)| key.starts_with(start))
    }

    fn asserted_in(&self, text: &str) -> Vec<Mention> {
        let mentions = self.mentions(text).into_iter();
        mentions.filter_map(|m| self.asserted(text, m)).collect()
    }

    /// None for a label that the text denies, unless the denial is a label too.
    fn asserted(&self, text: &str, mention: Mention) -> Option<Mention> {
        if !is_negated(text, mention.span.clone()) && !is_ticked_off(text, &mention.span) {
            return Some(mention);
        }
        let key = key_of(&self.names[mention.label]);
        let mut denials = ["not", "non", "no", "pas"].into_iter();
        let label = *denials.find_map(|not| self.index_of_key.get(&format!("{not}{key}")))?;
        Some(Mention { label, ..mention })
    }

    fn name(&self, mention: &Mention) -> &str {
        &self.names[mention.label]
    }

    fn clearest(&self, text: &str, mentions: &[Mention]) -> Option<&str> {
        for stands_out in [stands_alone, is_bold] {
            let is_prominent = |mention: &Mention| stands_out(text, &mention.span);
            // As in "**billing** or login".
            let is_one_of_several = |pair: &[Mention]| {
                pair[0].label != pair[1].label
                    && pair.iter().any(is_prominent)
                    && is_joint(&text[pair[0].span.end..pair[1].span.start])
            };
            if mentions.iter().any(is_prominent) && !mentions.windows(2).any(is_one_of_several) {
                let prominent = mentions.iter().filter(|mention| is_prominent(mention));
                return sole(prominent.map(|mention| self.name(mention)));
            }
        }
        sole(mentions.iter().map(|mention| self.name(mention)))
            .or_else(|| self.stated(text, mentions))
    }

    /// The one label that the text states, as in "They ask for a refund, but it is billing".
    fn stated(&self, text: &str, mentions: &[Mention]) -> Option<&str> {
        let mut stated = Vec::new();
        for (index, mention) in mentions.iter().enumerate() {
            if !is_stated(text, &mention.span) {
                continue;
            }
            if mentions
                .get(index + 1)
                .is_some_and(|next| mention.is_contested_by(next, text))
            {
                return None;
            }
            stated.push(self.name(mention));
        }
        sole(stated.into_iter())
    }
}

impl Mention {
    fn is_contested_by(&self, next: &Self, text: &str) -> bool {
        self.label != next.label && offers_another(&text[self.span.end..next.span.start])
    }
}

/// The label that all of these are, if there is one.
fn sole<'a>(mut labels: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let first = labels.next()?;
    labels.all(|other| other == first).then_some(first)
}

//! Written cases and seeded properties, all through what the module exports, and their helpers.

mod arithmetic;
mod compare;
mod find;
mod fuzz;
mod languages;
mod options;
mod parse;
mod properties;
mod reasoning;
mod refusal;

use super::*;

fn read(kind: Kind, reply: &str) -> Option<String> {
    Reader::new(kind, None)
        .unwrap()
        .read(reply)
        .map(|answer| answer.canonical)
}

#[track_caller]
fn assert_reads(kind: Kind, cases: &[(&str, &str)]) {
    let wrong = cases
        .iter()
        .map(|(reply, answer)| (reply, answer, read(kind, reply)));
    let wrong: Vec<_> = wrong
        .filter(|(_, answer, found)| found.as_deref() != Some(**answer))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[track_caller]
fn assert_abstains(kind: Kind, replies: &[&str]) {
    let wrong: Vec<_> = replies
        .iter()
        .filter_map(|reply| Some((reply, read(kind, reply)?)))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn passes(kind: Kind, expected: &str, reply: &str) -> bool {
    Expected::new(expected, kind)
        .unwrap()
        .check(&Reader::new(kind, None).unwrap(), reply)
        .0
}

/// Each pair, both ways round, as an expected answer and a boxed one.
#[track_caller]
fn assert_compare(equal: bool, pairs: &[(&str, &str)]) {
    let differs = |a, b| {
        [Kind::Auto, Kind::Math]
            .iter()
            .any(|kind| passes(*kind, a, &format!("So \\boxed{{{b}}}.")) != equal)
    };
    let wrong: Vec<_> = pairs
        .iter()
        .filter(|(a, b)| differs(a, b) || differs(b, a))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// Each pair is an expected answer and a reply.
#[track_caller]
fn assert_passes(wanted: bool, pairs: &[(&str, &str)]) {
    let wrong: Vec<_> = pairs
        .iter()
        .filter(|(expected, reply)| passes(Kind::Auto, expected, reply) != wanted)
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[track_caller]
fn assert_votes(together: bool, pairs: &[(&str, &str)]) {
    let read = |reply| Reader::new(Kind::Auto, None).unwrap().read(reply);
    let agree = |a, b| read(a).zip(read(b)).map(|(a, b)| a.same(&b));
    let wrong: Vec<_> = pairs
        .iter()
        .filter(|(a, b)| agree(a, b) != Some(together))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

const KINDS: [Kind; 6] = [
    Kind::Auto,
    Kind::Number,
    Kind::Math,
    Kind::Choice,
    Kind::Text,
    Kind::Json,
];

//! Properties over random sequences of the tokens that matter, in every notation and language.
//! `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a longer or a different run.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const NOTATION: &str = "\\boxed{¦\"answer\":¦{¦}¦(¦)¦[¦]¦$¦\\¦\\frac¦^¦_¦=¦,¦;¦:¦.¦. ¦ ¦\n¦\n\n¦\"¦'¦’¦**¦-¦- ¦/¦!¦é¦İ¦−¦²¦½¦%¦\
    1¦3¦12¦50¦00¦000¦0.142857142857143¦,5¦.10^¦x¦A¦B¦D)¦(C)¦a¦b)¦c.¦€¦k¦M€¦h¦ pm¦km¦\u{a0}¦。¦：¦、¦２¦「¦个¦\
    <think>¦</think>¦◁think▷¦◁/think▷¦<|channel|>final¦<|message|>¦<|im_end|>¦<｜end｜>¦<|begin_of_box|>¦\
    <|end_of_box|>¦analysis¦assistantfinal¦```¦Ada¦The answer is ¦Réponses : ¦答案是¦It was ";

/// Every word and phrase of the language files.
fn words() -> Vec<String> {
    let rows = language::LANGUAGES
        .iter()
        .flat_map(|file| toml::from_str::<toml::Table>(file).unwrap());
    let mut words = Vec::new();
    for (_, row) in rows {
        let entries = row.as_str().unwrap().split(['|', '\n', ',', ':']);
        words.extend(entries.map(|entry| entry.trim().to_owned()));
    }
    words
}

fn replies() -> impl Strategy<Value = String> {
    let notation = select(NOTATION.split('¦').map(String::from).collect::<Vec<_>>());
    let counting = select(vec![
        "quatre", "vingt", "cent", "mille", "et", "two", "thirds", "and", "a", "half", "or", "not",
    ]);
    let token =
        prop_oneof![6 => notation, 3 => select(words()), 1 => counting.prop_map(String::from)];
    prop::collection::vec((token, select(vec!["", " "])), 0..14)
        .prop_map(|tokens| tokens.into_iter().map(|(token, gap)| token + gap).collect())
}

fn answers(reply: &str) -> Vec<Answer> {
    let readers = KINDS.map(|kind| Reader::new(kind, None).unwrap());
    readers
        .iter()
        .filter_map(|reader| reader.read(reply))
        .collect()
}

fn config() -> ProptestConfig {
    let mut config = ProptestConfig {
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn what_is_read_is_the_same_both_ways_and_as_its_key(first in replies(), second in replies()) {
        let all = [answers(&first), answers(&second)].concat();
        for a in &all {
            prop_assert!(!a.canonical().is_empty() && a.same(a) && a.value.same(&a.value));
            for b in &all {
                prop_assert_eq!(a.same(b), b.same(a));
                prop_assert!(a.key() != b.key() || a.same(b));
            }
        }
    }

    #[test]
    fn any_text_can_be_checked_and_searched(expected in replies(), reply in replies(), at in 0..80_usize) {
        if let Ok(expected) = Expected::new(&expected, Kind::Auto) {
            let (is_right, found) = expected.check(&Reader::new(Kind::Auto, None).unwrap(), &reply);
            prop_assert!(!is_right || found.is_some());
        }
        prop_assert!(reply.contains(visible(&reply)));
        prop_assert!(!declines(&reply) || reply.contains(char::is_alphabetic));
        prop_assert!(!is_negated(&reply, at..at + 3) || at + 3 <= reply.len());
    }

    #[test]
    fn euros_and_cents_are_a_decimal(euros in 1..100_000_u32, cents in 0..100_u32, unit in select(vec!["€", " € ", " euros "])) {
        let reply = format!("Cela coûte {euros}{unit}{cents:02}.");
        let (right, wrong) = (format!("{euros}.{cents:02}"), format!("{euros}{cents:02}"));
        prop_assert!(passes(Kind::Auto, &right, &reply) && !passes(Kind::Auto, &wrong, &reply));
    }
}

//! The cache of prompts that have been read.

use super::super::prefix_cache::CHUNK_TOKENS;
use super::super::{ChatModel, Generation};
use super::tiny::Tiny;
use super::{ask, offline};

/// Keys and values of 2 layers, 2 heads and 16 numbers.
const BYTES_PER_TOKEN: usize = 2 * 2 * 2 * 16 * 4;

fn with_room_for(tiny: &Tiny, tokens: usize) -> ChatModel {
    let name = tiny.folder().display().to_string();
    ChatModel::new(offline(&tiny.cache()), name, tokens * BYTES_PER_TOKEN)
}

async fn cached_tokens(model: &ChatModel, question: &str) -> usize {
    let request = Generation {
        max_tokens: 1,
        ..ask(question, 1)
    };
    model.generate(request).await.unwrap().cached_tokens as usize
}

#[tokio::test]
async fn a_seed_gives_the_same_reply_whatever_was_read_before() {
    let tiny = Tiny::new("llama");
    let [without, small, large] = [0, 70, 5000].map(|tokens| with_room_for(&tiny, tokens));
    let mut random = fastrand::Rng::with_seed(3);
    let mut question = String::new();
    let mut reused = 0;
    for seed in 0..12 {
        question.truncate(random.usize(question.len() / 2..=question.len()));
        question.extend((0..random.usize(..50)).map(|_| random.alphabetic()));
        let request = || Generation {
            top_logprobs: Some(2),
            max_tokens: 3,
            ..ask(&question, seed)
        };
        let expected = without.generate(request()).await.unwrap();
        assert_eq!(expected.cached_tokens, 0);
        for model in [&small, &large, &large] {
            let reply = model.generate(request()).await.unwrap();
            assert_eq!(
                (&reply.text, &reply.tokens),
                (&expected.text, &expected.tokens)
            );
            reused += usize::from((1..reply.prompt_tokens).contains(&reply.cached_tokens));
        }
    }
    assert!(reused > 5, "{reused}");
}

#[tokio::test]
async fn a_prompt_is_read_only_from_the_chunk_in_which_it_differs() {
    let tiny = Tiny::new("llama");
    let model = with_room_for(&tiny, 5000);
    let start = "a".repeat(100);
    assert_eq!(cached_tokens(&model, &start).await, 0);
    assert_eq!(cached_tokens(&model, "Something else").await, 0);
    assert_eq!(cached_tokens(&model, &start).await, 103);
    assert_eq!(
        cached_tokens(&model, &format!("{start}b")).await,
        3 * CHUNK_TOKENS
    );
    assert_eq!(cached_tokens(&model, &start[..40]).await, CHUNK_TOKENS);
}

#[tokio::test]
async fn a_full_cache_forgets_the_oldest_prompt_and_keeps_the_start_of_a_long_one() {
    let tiny = Tiny::new("llama");
    let model = with_room_for(&tiny, 100);
    let [a, b, c] = ["a", "b", "c"].map(|letter| letter.repeat(40));
    for (question, expected) in [(&a, 0), (&b, 0), (&a, 43), (&c, 0), (&a, 43), (&b, 0)] {
        assert_eq!(cached_tokens(&model, question).await, expected);
    }
    let long = "d".repeat(200);
    cached_tokens(&model, &long).await;
    assert_eq!(cached_tokens(&model, &long).await, 3 * CHUNK_TOKENS);
}

//! Real models from the hub, kept in the user's own cache.

use std::env::var;
use std::path::PathBuf;

use super::super::loader::Progress;
use super::super::quantised_cache;
use super::super::source::Source;
use super::super::{DEFAULT_EMBEDDING_MODEL, EmbeddingModel, Generation, Hub};
use super::formats::write_gguf;
use super::{ask, chat_model, hub};

const SMALL_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

fn real_hub() -> Hub {
    let home = var("HF_HOME").map_or_else(
        |_| std::env::home_dir().unwrap().join(".cache/huggingface"),
        PathBuf::from,
    );
    let cache = var("HF_HUB_CACHE").map_or(home.join("hub"), PathBuf::from);
    hub(
        &var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into()),
        &cache,
    )
}

#[tokio::test]
#[ignore = "downloads a 270 MB model"]
async fn a_real_model_answers_alike_from_the_hub_and_from_a_lone_gguf_file() {
    // The weights' format, and so the wording, depends on the CPU. The reply must end either way.
    let question = || Generation {
        temperature: 0.0,
        max_tokens: 200,
        ..ask("What is the capital of France? Answer in one sentence.", 0)
    };
    let model = chat_model(real_hub(), SMALL_MODEL);
    let reply = model.generate(question()).await.unwrap();
    assert!(reply.text.contains("Paris") && !reply.cut_off, "{reply:?}");

    let source = Source::open(real_hub(), SMALL_MODEL, Progress::default()).unwrap();
    let config = source.json("config.json").await.unwrap();
    let shards = source.weights().await.unwrap();
    let weights = quantised_cache::load(
        &config,
        &shards,
        &real_hub().cache.join("thinktwice"),
        &Progress::default(),
    )
    .unwrap();
    let settings = source.json("tokenizer_config.json").await.unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let tokenizer = source.cached("tokenizer.json").unwrap();
    write_gguf(
        weights,
        &tokenizer,
        settings["chat_template"].as_str().unwrap(),
        file.path(),
    );
    let lone = chat_model(real_hub(), file.path().display().to_string());
    let sum = || Generation {
        max_tokens: 6,
        ..ask("Add  1234 and 56, s'il vous plaît.", 1)
    };
    let theirs = model.generate(sum()).await.unwrap();
    let ours = lone.generate(sum()).await.unwrap();
    assert_eq!(
        (ours.prompt_tokens, ours.text),
        (theirs.prompt_tokens, theirs.text)
    );
}

#[tokio::test]
#[ignore = "downloads a 480 MB model"]
async fn a_french_query_finds_an_english_sentence() {
    let model = EmbeddingModel::new(real_hub(), DEFAULT_EMBEDDING_MODEL.into());
    let query = model
        .embed("Il faut convertir les unités avant d'additionner des longueurs.")
        .await
        .unwrap();
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let similarity = async |text: &str| {
        let vector = model.embed(text).await.unwrap();
        dot(&query, &vector) / (dot(&query, &query) * dot(&vector, &vector)).sqrt()
    };
    let meant = similarity("Convert lengths to the same unit before you add them.").await;
    for other in [
        "Le chat dort sur le canapé.",
        "A loop needs an exit condition.",
        "",
        &"word ".repeat(1_000_000),
    ] {
        assert!(meant > similarity(other).await + 0.2);
    }
}

//! Tests of where settings come from, of the forms that files take, and of the messages.

use secrecy::ExposeSecret;

use super::error::Result;
use super::settings::{Flags, Settings};
use super::variables::Variables;
use crate::llm::{Api, DefaultProvider};

fn read(
    environment: &[(&str, &str)],
    dotenv: impl AsRef<[u8]>,
    toml: impl AsRef<[u8]>,
) -> Result<Settings> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(".env"), dotenv).unwrap();
    std::fs::write(folder.path().join("thinktwice.toml"), toml).unwrap();
    let environment = environment
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
    Settings::read(
        &Flags::default(),
        &Variables::new(environment, folder.path())?,
    )
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

#[test]
fn the_environment_wins_over_dotenv_which_wins_over_the_file() {
    let model = |environment, dotenv| {
        read(
            &[("OPENAI_MODEL_FAST", environment)],
            dotenv,
            "model = 'file'",
        )
        .unwrap()
        .llm
        .default_model
    };
    assert_eq!(
        model("environment", "THINKTWICE_MODEL=dotenv").unwrap(),
        "environment"
    );
    assert_eq!(model("", "THINKTWICE_MODEL=dotenv").unwrap(), "dotenv");
    assert_eq!(model(" ", "THINKTWICE_MODEL=").unwrap(), "file");
}

#[test]
fn dotenv_is_read_as_people_save_it() {
    let forms = [
        "GROQ_API_KEY=a$b#c",
        "\u{feff}GROQ_API_KEY=a$b#c\r\n",
        "  export GROQ_API_KEY = \"a$b#c\"  # mine\n",
        "# it's a comment\rgroq_api_key='a$b#c'\r",
        "GROQ_API_KEY=“a$b#c”",
        "GROQ_API_KEY=old\nCERT=\"one\ntwo\"\nsource other.sh\nGROQ_API_KEY=a$b#c # new",
    ];
    for form in forms
        .iter()
        .map(|form| form.as_bytes().to_vec())
        .chain([utf16("GROQ_API_KEY=a$b#c\r\n")])
    {
        let settings = read(&[], &form, "").unwrap();
        assert_eq!(
            settings.llm.providers["groq"]
                .key
                .as_ref()
                .unwrap()
                .expose_secret(),
            "a$b#c"
        );
    }
}

#[test]
fn the_toml_file_is_read_as_people_save_it() {
    let forms = [
        "\u{feff}model = \"été\"\r\n",
        "model\u{a0}= “été”\r",
        "  model='été'  # mine\n\n",
    ];
    let legacy = [
        utf16("model = 'été'\r\n"),
        b"model = '\xe9t\xe9'\r\n".to_vec(),
    ];
    for form in forms
        .iter()
        .map(|form| form.as_bytes().to_vec())
        .chain(legacy)
    {
        assert_eq!(
            read(&[], "", &form).unwrap().llm.default_model.unwrap(),
            "été"
        );
    }
}

#[test]
fn a_mistake_names_its_file_and_key_and_never_a_secret() {
    for (dotenv, toml, named) in [
        (
            "THINKTWICE_MODLE=x",
            "",
            ".env: THINKTWICE_MODLE is not a setting",
        ),
        (
            "\nOPENAI_API_KEY: hunter2",
            "",
            ".env: line 2: OPENAI_API_KEY has no `=`",
        ),
        ("OPENAI_API_KEY=\"hunter2", "", "no closing quote"),
        (
            "OPENAI_API_KEY=Bearer hunter2",
            "",
            ".env: OPENAI_API_KEY: holds a space",
        ),
        (
            "OPENAI_BASE_URL=localhost:11434/hunter2",
            "",
            "OPENAI_BASE_URL: is not a URL",
        ),
        (
            "A='it\nTHINKTWICE_API_KEYS=hunter2\nB='x'",
            "",
            "line 1: A has no closing quote",
        ),
        (
            "A='it\nset thinktwice_api_keys=hunter2\nB='x'",
            "",
            "line 1: A has no closing quote",
        ),
        (
            "THINKTWICE_MAX_RUNS=0",
            "",
            "THINKTWICE_MAX_RUNS: must be from 1",
        ),
        (
            "THINKTWICE_API_KEYS=,",
            "",
            "THINKTWICE_API_KEYS: names nothing",
        ),
        ("THINKTWICE_PROVIDER=groq", "", "`groq` is not set up"),
        ("AZURE_OPENAI_API_KEY=hunter2", "", "AZURE_OPENAI_ENDPOINT"),
        (
            "",
            "\nmodle = 'x'",
            "thinktwice.toml, line 2: modle: unknown field",
        ),
        (
            "",
            "[providers.a]\napi_key = hunter2",
            "thinktwice.toml, line 2",
        ),
        (
            "",
            "[providers.a]\nretries = 'hunter2'",
            "providers.a.retries",
        ),
        (
            "",
            "[providers.a]\nbase_url = 'http://a'\napi_key_env = 'hunter2'",
            "providers.a.api_key_env",
        ),
        (
            "",
            "[models.a]\nprovider = 'b'",
            "models.a.provider: `b` is not set up",
        ),
        (
            "",
            "[models.a]\nprice = { input = -1, output = 1 }",
            "models.a: a price",
        ),
    ] {
        let error = read(&[], dotenv, toml).err().unwrap().to_string();
        assert!(
            error.contains(named) && !error.contains("hunter2"),
            "{error} should hold {named}"
        );
    }
}

#[test]
fn the_default_provider_is_the_file_s_then_the_one_with_a_url_then_the_only_one() {
    let default = |dotenv: &str, toml: &str| read(&[], dotenv, toml).unwrap().llm.default_provider;
    let named = |name: &str| DefaultProvider::Named(name.into());
    let two_keys = "GROQ_API_KEY=k\nOPENAI_API_KEY=k\n";
    assert_eq!(default("", ""), DefaultProvider::None);
    assert_eq!(default("GROQ_API_KEY=k", ""), named("groq"));
    assert_eq!(
        default(two_keys, ""),
        DefaultProvider::Ambiguous(vec!["groq".into(), "openai".into()])
    );
    assert_eq!(
        default(&format!("{two_keys}THINKTWICE_PROVIDER=groq"), ""),
        named("groq")
    );
    assert_eq!(
        default(&format!("{two_keys}OPENAI_BASE_URL=http://a"), ""),
        named("openai")
    );
    assert_eq!(
        default(
            "OPENAI_BASE_URL=http://a",
            "[providers.mine]\nbase_url = 'http://b'"
        ),
        named("mine")
    );
}

#[test]
fn a_secondary_provider_s_key_sets_it_up_and_displaces_nothing() {
    let claude = ("ANTHROPIC_API_KEY", "from-the-environment");
    let named = |name: &str| DefaultProvider::Named(name.into());
    let alone = read(&[claude], "ANTHROPIC_BASE_URL=http://gateway/claude", "")
        .unwrap()
        .llm;
    let provider = &alone.providers["anthropic"];
    assert_eq!(alone.default_provider, named("anthropic"));
    assert_eq!(
        (provider.api, &*provider.address()),
        (Api::Anthropic, "http://gateway/claude/v1")
    );

    let beside = read(
        &[claude, ("GROQ_API_KEY", "g"), ("XAI_API_KEY", "your key")],
        "",
        "",
    )
    .unwrap();
    assert_eq!(beside.llm.default_provider, named("groq"));
    assert_eq!(beside.llm.providers.len(), 2);
    assert!(beside.warnings[0].contains("XAI_API_KEY"));

    let table = "[providers.anthropic]\nbase_url = 'http://gateway/v1'\napi_key = 'from-the-file'";
    let of_the_file = read(&[claude, ("GEMINI_API_KEY", "g")], "", table)
        .unwrap()
        .llm;
    let provider = &of_the_file.providers["anthropic"];
    let key = provider.key.as_ref().unwrap().expose_secret();
    assert_eq!(of_the_file.default_provider, named("anthropic"));
    assert_eq!((provider.api, key), (Api::Chat, "from-the-file"));
}

#[test]
fn a_mistake_in_a_named_key_stops_start_up_and_shows_no_secret() {
    for (table, words) in [
        ("", "keys.a: needs exactly one of"),
        ("key = 'hunter2'\nkey_env = 'A'", "exactly one"),
        ("key_env = 'hunter2'", "or give `key`"),
        ("key_sha256 = 'hunter2'", "64 hexadecimal"),
        ("key = 'hunter2'\nmonthly_usd = -1", "at least 0"),
        (
            "key = 'hunter2'\n[keys.b]\nkey = 'hunter2'",
            "keys.b: has the same secret",
        ),
        (
            "key = 'a'\n[keys.'b\"c']\nkey = 'hunter2'",
            "a key's name is",
        ),
    ] {
        let error = read(&[], "", format!("[keys.a]\n{table}"))
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.contains(words) && !error.contains("hunter2"),
            "{error}"
        );
    }
}

#[test]
fn traces_go_where_the_standard_variables_say_and_never_stop_start_up() {
    const BASE: &str = "OTEL_EXPORTER_OTLP_ENDPOINT=http://otel:4318/\n";
    for (more, endpoint, warnings) in [
        ("", Some("http://otel:4318/v1/traces"), 0),
        (
            "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://own/t",
            Some("http://own/t"),
            0,
        ),
        ("OTEL_SDK_DISABLED=TRUE", None, 0),
        ("OTEL_TRACES_EXPORTER=none", None, 0),
        ("OTEL_EXPORTER_OTLP_PROTOCOL=grpc", None, 1),
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=otel:4317", None, 1),
    ] {
        let settings = read(&[], format!("{BASE}{more}"), "").unwrap();
        let found = settings.collector.as_ref().map(|it| &*it.endpoint);
        assert_eq!(
            (found, settings.warnings.len()),
            (endpoint, warnings),
            "{more}"
        );
    }
}

#[test]
fn azure_s_address_is_taken_in_each_form() {
    for (endpoint, version, base_url) in [
        ("https://r.example/", "", "https://r.example/openai/v1"),
        (
            "https://r.example",
            "2024-10-21",
            "https://r.example/openai?api-version=2024-10-21",
        ),
        (
            "https://r.example/openai/v1/",
            "2024-10-21",
            "https://r.example/openai/v1",
        ),
        (
            "https://r.example/openai/deployments/d/chat/completions?api-version=1",
            "",
            "https://r.example/openai?api-version=1",
        ),
    ] {
        let settings = read(
            &[
                ("AZURE_OPENAI_ENDPOINT", endpoint),
                ("OPENAI_API_VERSION", version),
            ],
            "",
            "",
        )
        .unwrap();
        assert_eq!(settings.llm.providers["azure"].base_url.as_str(), base_url);
    }
}

#[test]
fn the_sandbox_is_off_on_an_open_server_unless_it_is_turned_on() {
    let is_on = |more: &str| {
        read(&[("THINKTWICE_LISTEN", "0.0.0.0:1")], more, "")
            .unwrap()
            .sandbox
            .is_ok()
    };
    assert_eq!(
        [
            is_on(""),
            is_on("THINKTWICE_API_KEYS=k"),
            is_on("THINKTWICE_SANDBOX=on")
        ],
        [false, true, true]
    );
}

#[test]
fn the_documented_file_loads() {
    let example = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/settings.md")).unwrap();
    let example = String::from_utf8(example).unwrap();
    let toml = example
        .split("```toml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let settings = read(&[("HOSTED_KEY", "k")], "", toml).unwrap();
    assert!(
        crate::app::App::new(&settings)
            .unwrap()
            .llm()
            .named("strong")
            .unwrap()
            .price()
            .is_some()
    );
}

#[test]
fn the_hub_s_token_is_the_variable_s_or_else_the_one_that_its_tools_saved() {
    let home = tempfile::tempdir().unwrap();
    let token = |name, value| {
        let environment = [("HF_HOME", home.path().to_str().unwrap()), (name, value)];
        let token = read(&environment, "", "").unwrap().llm.hub.token;
        token.map(|token| token.expose_secret().to_owned())
    };
    assert_eq!(token("HF_TOKEN", ""), None);
    std::fs::write(home.path().join("token"), "hf_saved\r\n").unwrap();
    assert_eq!(token("HF_TOKEN", "").unwrap(), "hf_saved");
    assert_eq!(token("HF_TOKEN", "hf_given").unwrap(), "hf_given");
    assert_eq!(token("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1"), None);
    std::fs::write(home.path().join("token"), b"\xff\x00 junk").unwrap();
    assert_eq!(token("HF_TOKEN", ""), None);
}

#[test]
fn a_low_limit_on_open_files_is_shared_between_runs_and_calls() {
    let toml = "[providers.a]\nbase_url = 'http://a/v1'\n[providers.b]\nbase_url = 'http://b/v1'";
    for limit in [256, 1024, 4096] {
        let mut settings = read(&[("THINKTWICE_SANDBOX", "off")], "", toml).unwrap();
        assert!(settings.fit_to(limit).unwrap().contains("ulimit -n"));
        let calls: usize = settings
            .llm
            .providers
            .values()
            .map(|own| own.traffic.concurrency)
            .sum();
        assert!(settings.max_runs < settings.http.max_connections);
        assert!((limit * 2 / 3..limit).contains(&(calls + settings.http.max_connections)));
    }
    assert_eq!(read(&[], "", toml).unwrap().fit_to(65_536), None);
}

#[test]
fn the_buffers_always_have_room_for_the_largest_request() {
    let large_bodies = "[limits]\nbody_bytes = 500_000_000\n";
    assert!(read(&[], "", large_bodies).unwrap().buffer_bytes >= 1_000_000_000);
    let error = read(&[], "", format!("{large_bodies}buffer_bytes = 600_000_000"))
        .err()
        .unwrap();
    assert!(error.to_string().contains("limits.buffer_bytes"), "{error}");
}

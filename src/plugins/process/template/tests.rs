use serde_json::{Value, json};

use crate::testing::{Rig, Scripted};

/// What `template` gives as the result of a graph that costs nothing.
async fn render(rig: &Rig, template: &str) -> Result<Value, String> {
    let steps = json!([{"id": "plan", "call": "router/choose", "args": {"prompt": "?"}}]);
    let people = json!([{"name": "Zoé", "age": 3}, {"name": "Al", "age": 5}]);
    let input = json!({"n": 3, "words": ["b", "a"], "people": people, "in": "{{ 7 * 7 }}", "big": "x".repeat(1 << 20)});
    let run = rig
        .invoke(
            "process/run",
            json!({"steps": steps, "input": input, "result": template}),
        )
        .await;
    run.map(|mut run| run["output"]["result"].take())
        .map_err(|failure| failure.error.detail)
}

#[tokio::test]
async fn ordinary_templates_mean_what_they_mean_in_minijinja() {
    let rig = Rig::new(Scripted::saying(["50"]));
    for (template, expected) in [
        (
            "{{ -input.n * 2 + 2 * input.words|length ** 2 - 1.5e1 // 2 }}",
            json!(-5.0),
        ),
        (
            "{{ 1 < input.n <= 3 and 'c' not in input.words and input.n is not divisibleby 2 }}",
            json!(true),
        ),
        (
            "{{ input.absent | default(input.words[1:]) }}",
            json!(["a"]),
        ),
        ("{{ input.absent or input.in }}", json!("{{ 7 * 7 }}")),
        (
            "{{ input.people | selectattr('age', 'gt', 1) | map(attribute='name') | sort | join(', ') }}",
            json!("Al, Zoé"),
        ),
        (
            "{{ input.words | map('upper') | list + 'c d' | split }}",
            json!(["B", "A", "c", "d"]),
        ),
        (
            "{{ dict(input.people.0, age={'a': {'b': (1, none)}}) }}",
            json!({"name": "Zoé", "age": {"a": {"b": [1, null]}}}),
        ),
        ("{{ ['<}}'] | tojson }}\n", json!("[\"<}}\"]\n")),
        (
            "{% for k, v in input.people[1] | items if v -%} {{ loop.index }}{{ k ~ v }} {%- endfor %}",
            json!("1nameAl2age5"),
        ),
        (
            "{% if input.absent %}a{% elif input.n > 2 %}b{% else %}c{% endif %}{# note #}",
            json!("b"),
        ),
        ("{% raw %}{{ \"x\" }}\n{% endraw %}", json!("{{ \"x\" }}\n")),
    ] {
        assert_eq!(render(&rig, template).await, Ok(expected), "{template}");
    }
}

#[tokio::test]
async fn a_missing_value_never_becomes_empty_text() {
    let rig = Rig::new(Scripted::saying(["50"]));
    for using in [
        "{{ X }}",
        "Say {{ X }}",
        "{{ X | trim }}",
        "{{ [X] | join }}",
        "{{ X | tojson }}",
        "{{ 'a' ~ X }}",
    ] {
        let error = render(&rig, &using.replace('X', "input.people.nam"))
            .await
            .unwrap_err();
        assert!(
            error.contains("`input.people.nam` is undefined"),
            "{using}: {error}"
        );
    }
}

#[tokio::test]
async fn templates_that_amplify_are_refused() {
    let rig = Rig::new(Scripted::saying(["50"]));
    let doubling =
        "{% for a in [[a, a]] %}".repeat(40) + "{{ a == a[:] }}" + &"{% endfor %}".repeat(41);
    for (template, cause) in [
        ("{{ 'x' * 99999999 }}", "numbers only"),
        ("{{ 99999999 * [input.big] ~ '' }}", "numbers only"),
        (
            "{{ 9999999 * 1 is none | string | list ~ '' }}",
            "numbers only",
        ),
        ("{% set a = 1 %}", "no tag `set`"),
        ("{% macro a() %}{% endmacro %}", "no tag `macro`"),
        (
            "{% for a in [1] recursive %}{% endfor %}",
            "no name `recursive`",
        ),
        ("{{ 'a' | indent(999999999) }}", "no filter `indent`"),
        ("{{ ['%999999999s'] | map('format', 1) }}", "unknown filter"),
        ("{{ input.big | replace('x', input.big) }}", "limit"),
        ("{{ range(99999) | join(input.big) }}", "limit"),
        (
            "{{ range(99999) | map(attribute='a', default=input.big) }}",
            "limit",
        ),
        (
            "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
            "limit",
        ),
        (
            "{% for a in range(9999) %}{{ input.big }}{% endfor %}",
            "limit",
        ),
        (&format!("{{% for a in [1] %}}{doubling}"), "limit"),
        (
            &format!("{{{{ 1{} }}}}", " + 1".repeat(9999)),
            "words and signs",
        ),
        (
            &format!("{{{{ {}1{} }}}}", "[".repeat(250), "]".repeat(250)),
            "recursion",
        ),
    ] {
        let error = render(&rig, template).await.unwrap_err();
        assert!(error.contains(cause), "{template}: {error}");
    }
}

#[tokio::test]
async fn the_longest_chains_allowed_fit_the_stack() {
    let rig = Rig::new(Scripted::saying(["50"]));
    for (template, expected) in [
        (format!("{{{{ 1{} }}}}", " + 1".repeat(255)), json!(256)),
        (format!("{{{{ {}true }}}}", "not ".repeat(510)), json!(true)),
        (
            format!(
                "{{% if 0 %}}{}{{% else %}}a{{% endif %}}",
                "{% elif 0 %}".repeat(254)
            ),
            json!("a"),
        ),
    ] {
        assert_eq!(render(&rig, &template).await, Ok(expected));
    }
}

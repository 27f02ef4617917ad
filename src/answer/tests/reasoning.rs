//! What is reasoning, and what is said.

use super::*;

#[test]
fn reasoning_is_never_visible() {
    for (reply, said) in [
        ("<think>1</think> 2", "2"),
        ("1</thinking>\n2", "2"),
        ("<think>1</think>2<REASONING>3", "2"),
        ("2 <think>1</think>", "2"),
        ("<think>1", ""),
        (
            "Strip the `<think>` tag if a < b.",
            "Strip the `<think>` tag if a < b.",
        ),
    ] {
        assert_eq!(visible(reply), said);
    }
}

#[test]
fn a_tag_in_code_or_a_string_is_text() {
    for code in [
        "x = re.sub(r'<think>.*?</think>', '', s)",
        "```xml\n<think>\nplan\n</think>\n```",
        "a = \"b </think> c\"",
    ] {
        assert_eq!(visible(code), code);
        assert_eq!(visible(&format!("<think>Try {code}</think>\n{code}")), code);
    }
    for reply in [
        "[THINK]3[/THINK]it's 5",
        "<think>a \"b ```</think>it's 5",
        "l'idée, it's\n```\n3\n</think>it's 5",
    ] {
        assert_eq!(visible(reply), "it's 5");
    }
}

#[test]
fn each_family_s_reasoning_and_control_tokens_are_dropped() {
    for reply in [
        "<|channel|>analysis<|message|>Maybe Rome.<|end|><|start|>assistant<|channel|>final<|message|>Oslo<|return|>",
        "<|start|>assistant<|channel|>final <|constrain|>text<|message|>Oslo",
        "analysisThe user may mean Rome.assistantfinalOslo",
        "◁think▷Rome?◁/think▷ Oslo",
        "<Thought>Rome?</Thought>Oslo",
        "<seed:think>Rome?</seed:think>Oslo",
        "<|begin_of_thought|>Rome?<|end_of_thought|>\n<|begin_of_solution|>Oslo<|end_of_solution|>",
        "<|START_THINKING|>Rome?<|END_THINKING|><|START_RESPONSE|>Oslo<|END_RESPONSE|>",
        "<|im_start|>assistant\nOslo<|im_end|>\n<|im_start|>user\nAnd Rome?",
        "<|start_header_id|>assistant<|end_header_id|>\n\nOslo<|eot_id|>",
        "Oslo<｜end▁of▁sentence｜>",
        "Oslo </s>",
        "Oslo<end_of_turn>\n<eos>",
        "<|begin_of_box|>Oslo<|end_of_box|><|user|>",
    ] {
        assert_eq!(visible(reply), "Oslo", "{reply}");
    }
    for cut_off in [
        "<|channel|>analysis<|message|>Rome",
        "analysisWe guess Rome",
        "◁think▷Rome",
    ] {
        assert_eq!(visible(cut_off), "", "{cut_off}");
    }
    for text in [
        "analysis of variance",
        "analysisId = 3",
        "<s>old</s>",
        "A turn ends with <|im_end|> in ChatML.",
        "```\n<|im_end|>\n<|im_start|>user\n```",
        "f <| x |> g",
    ] {
        assert_eq!(visible(text), text);
    }
    assert_reads(
        Kind::Auto,
        &[(
            "It takes <|begin_of_box|>9<|end_of_box|> of the 12.<|im_end|>",
            "9",
        )],
    );
}

#[test]
fn a_wrapper_is_dropped_and_so_is_talk_after_the_end_of_a_turn() {
    assert_reads(
        Kind::Auto,
        &[
            ("<think>7?</think><output>12</output>", "12"),
            ("<final_answer>12</final_answer>", "12"),
            ("12[|endofturn|]", "12"),
            ("It is 12.<|im_end|>And what is 3 + 4? It is 7.", "12"),
        ],
    );
}

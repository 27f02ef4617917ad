//! When a model is moved to the Responses API.

use serde_json::json;

use super::{adapted, call, refusal};
use crate::llm::endpoint::moves::Moves;
use crate::llm::endpoint::quirks::Quirks;
use crate::llm::{Api, Call};

fn moves_after(moves: &Moves, call: &Call, status: u16, message: &str) -> bool {
    let mut request = adapted(&Quirks::default(), call);
    request.route.api = moves.api_for(call);
    moves.learn(&request, &refusal(status, json!({"message": message})))
}

#[test]
fn only_the_calls_that_need_the_responses_api_are_moved_and_only_if_it_is_there() {
    const ADVICE: &str = "To use function tools, use /v1/responses.";
    let tools = json!([{"type": "function", "function": {"name": "f"}}]);
    let (plain, with_tools) = (call(json!({})), call(json!({"tools": tools})));
    let unreasoning = call(json!({"tools": tools, "reasoning_effort": "none"}));
    let moves = Moves::default();
    let apis = || [&with_tools, &unreasoning, &plain].map(|call| moves.api_for(call));

    let of_one_request = "File URLs are not supported here. Use the Responses API.";
    assert!(!moves_after(&moves, &plain, 400, of_one_request));
    assert!(moves_after(&moves, &with_tools, 400, ADVICE));
    assert_eq!(apis(), [Api::Responses, Api::Chat, Api::Chat]);
    assert!(moves_after(
        &moves,
        &plain,
        404,
        "This model is only supported in v1/responses."
    ));
    assert_eq!(apis(), [Api::Responses; 3]);
    assert!(moves_after(&moves, &with_tools, 404, "Not Found"));
    assert!(!moves_after(&moves, &with_tools, 400, ADVICE));
    assert_eq!(apis(), [Api::Chat; 3]);
}

#[test]
fn a_caller_cannot_have_a_model_moved_by_being_quoted() {
    let quoted = call(json!({"stop": "use /v1/responses"}));
    let message = "Invalid stop sequence: 'use /v1/responses'";
    assert!(!moves_after(&Moves::default(), &quoted, 400, message));
}

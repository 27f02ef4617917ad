//! What the agent's model is shown of a function. An argument that is not shown is still accepted.

use serde_json::{Value, json};

use crate::kernel::{Entry, Tag};
use crate::llm::Tool;

/// The keywords of an argument's schema that a brief definition keeps.
const BRIEF_KEYWORDS: [&str; 4] = ["type", "enum", "default", "items"];

/// With every argument that the model may set.
pub fn definition(tool: &Entry) -> Tool {
    let arguments = &tool.arguments;
    let mut parameters = arguments.published_schema();
    if let Some(properties) = parameters["properties"].as_object_mut() {
        properties.retain(|name, _| {
            !arguments.is_callers_choice(name) && arguments.tag(name) != Some(Tag::Unlisted)
        });
    }
    // The model is not told of `messages`, so a strategy needs its `prompt`.
    if arguments.takes("messages") {
        let mut required = vec![json!("prompt")];
        required.extend_from_slice(parameters["required"].as_array().unwrap_or(&Vec::new()));
        parameters["required"] = required.into();
    }
    Tool {
        name: tool.tool_name.clone(),
        description: Some(tool.info.description.into()),
        parameters: Some(parameters),
        ..Tool::default()
    }
}

/// With only the arguments of the function's example, each in a sentence. All the functions in full
/// would fill a small model's context.
pub fn brief_definition(tool: &Entry) -> Tool {
    let mut brief = definition(tool);
    let parameters = brief.parameters.as_mut();
    if let Some(properties) = parameters.and_then(|schema| schema["properties"].as_object_mut()) {
        properties.retain(|name, _| tool.example.get(name).is_some());
        for argument in properties.values_mut() {
            *argument = brief_argument(argument);
        }
    }
    brief
}

fn brief_argument(argument: &Value) -> Value {
    let mut brief = json!({});
    for keyword in BRIEF_KEYWORDS {
        if let Some(value) = argument.get(keyword) {
            brief[keyword] = value.clone();
        }
    }
    let whole = argument["description"].as_str().unwrap_or_default();
    let mut description = whole
        .split_inclusive(". ")
        .next()
        .unwrap_or(whole)
        .trim()
        .to_owned();
    // The kinds of a list's items, such as verifiers, take far less room in words than as schemas.
    if let Some(variants) = argument["items"]["oneOf"].as_array() {
        let variants: Vec<String> = variants.iter().map(outline).collect();
        description += &format!(" Each is one of {}", variants.join(", "));
        brief["items"] = json!({"type": "object"});
    } else if let Some(fields) = argument["items"]["properties"].as_object() {
        let names: Vec<&str> = fields.keys().map(String::as_str).collect();
        description += &format!(" Each may have {}", names.join(", "));
        brief["items"] = json!({"type": "object"});
    }
    brief["description"] = description.into();
    brief
}

/// An object's required fields, with the value of any that has only one: `{type: "regex", pattern}`.
fn outline(object: &Value) -> String {
    let required = object["required"].as_array().into_iter().flatten();
    let mut fields = Vec::new();
    for name in required.filter_map(Value::as_str) {
        match object["properties"][name]["enum"]
            .as_array()
            .map(Vec::as_slice)
        {
            Some([only]) => fields.insert(0, format!("{name}: {only}")),
            _ => fields.push(name.to_owned()),
        }
    }
    format!("{{{}}}", fields.join(", "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::testing::{Rig, Scripted};

    #[tokio::test(start_paused = true)]
    async fn the_default_tools_are_brief_and_named_ones_are_whole() {
        let rig = Rig::new(Scripted::saying(["50"]));
        rig.output("router/agent", json!({"prompt": "?"})).await;
        let named = json!({"prompt": "?", "tools": ["bon/best_of_n"]});
        rig.output("router/agent", named).await;
        let asked = rig.model.asked();
        let [brief, whole] =
            [0, 1].map(|call| json!(asked[call].call.chat.extra.tools).to_string());
        assert!(brief.len() < 5500, "{}", brief.len());
        assert!(brief.contains(r#"{type: \"regex\", pattern}"#), "{brief}");
        assert!(whole.contains("early_stop") && whole.contains("oneOf"));
    }
}

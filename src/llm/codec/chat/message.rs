//! Messages in the chat format. Decoding and encoding again loses nothing.

use serde::de::Error as _;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value, json};
use utoipa::openapi::RefOr;
use utoipa::openapi::schema::{
    AdditionalProperties, AnyOfBuilder, ArrayBuilder, ObjectBuilder, Schema, Type,
};

use super::tool::take_list;
use crate::llm::codec::fields::{take_string, with_fields};
use crate::llm::message::{Content, Message, Part, Role};

const ROLES: [Role; 5] = [
    Role::System,
    Role::Developer,
    Role::User,
    Role::Assistant,
    Role::Tool,
];

pub fn take_content(fields: &mut Map<String, Value>) -> Content {
    match fields.shift_remove("content") {
        None => Content::Missing,
        Some(Value::String(text)) => Content::Text(text),
        Some(Value::Array(parts)) => Content::Parts(parts.into_iter().map(decode_part).collect()),
        Some(_) => Content::Null,
    }
}

fn decode_part(part: Value) -> Part {
    let Value::Object(mut rest) = part else {
        return Part::Other(part);
    };
    match rest.get("type").and_then(Value::as_str) {
        Some("text") => {
            if let Some(text) = take_string(&mut rest, "text") {
                rest.shift_remove("type");
                return Part::Text { text, rest };
            }
        }
        Some("image_url") => {
            if let Some(Value::Object(image)) = rest.get_mut("image_url")
                && let Some(url) = take_string(image, "url")
            {
                let options = std::mem::take(image);
                rest.shift_remove("type");
                rest.shift_remove("image_url");
                return Part::Image { url, options, rest };
            }
        }
        _ => {}
    }
    Part::Other(rest.into())
}

fn encode_part(part: &Part) -> Value {
    match part {
        Part::Text { text, rest } => with_fields(json!({"type": "text", "text": text}), rest),
        Part::Image { url, options, rest } => {
            let image = with_fields(json!({"url": url}), options);
            with_fields(json!({"type": "image_url", "image_url": image}), rest)
        }
        Part::Other(part) => part.clone(),
    }
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Missing | Self::Null => serializer.serialize_none(),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Parts(parts) => serializer.collect_seq(parts.iter().map(encode_part)),
        }
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry("role", <&str>::from(self.role))?;
        if self.content != Content::Missing {
            fields.serialize_entry("content", &self.content)?;
        }
        for (name, value) in &self.rest {
            fields.serialize_entry(name, value)?;
        }
        if !self.tool_calls.is_empty() {
            fields.serialize_entry("tool_calls", &self.tool_calls)?;
        }
        if let Some(id) = &self.tool_call_id {
            fields.serialize_entry("tool_call_id", id)?;
        }
        fields.end()
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut rest = Map::deserialize(deserializer)?;
        let name = take_string(&mut rest, "role").ok_or_else(|| D::Error::missing_field("role"))?;
        let role = ROLES.into_iter().find(|role| <&str>::from(role) == name);
        Ok(Self {
            role: role.ok_or_else(|| D::Error::custom(format!("unknown role `{name}`")))?,
            content: take_content(&mut rest),
            tool_calls: take_list(&mut rest, "tool_calls"),
            tool_call_id: take_string(&mut rest, "tool_call_id"),
            rest,
        })
    }
}

// Written by hand, because the derive cannot say "these two fields, and any others".
impl utoipa::PartialSchema for Message {
    fn schema() -> RefOr<Schema> {
        let content = AnyOfBuilder::new()
            .item(of_type(Type::String))
            .item(ArrayBuilder::new().items(of_type(Type::Object)))
            .item(of_type(Type::Null))
            .description(Some("Text, or a list of parts such as images."));
        let role = of_type(Type::String).enum_values(Some(ROLES.map(<&str>::from)));
        ObjectBuilder::new()
            .property("role", role)
            .required("role")
            .property("content", Schema::AnyOf(content.build()))
            .additional_properties(Some(AdditionalProperties::FreeForm(true)))
            .into()
    }
}

impl utoipa::ToSchema for Message {}

fn of_type(kind: Type) -> ObjectBuilder {
    ObjectBuilder::new().schema_type(kind)
}

//! A lesson as it goes into a database, and as it comes out.

use serde::Serialize;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

/// Lessons in different namespaces never meet.
#[derive(Clone, Copy)]
pub struct Namespace<'a> {
    /// A named key, or empty for what other callers share.
    pub owner: &'a str,
    pub name: &'a str,
}

impl<'a> From<&'a str> for Namespace<'a> {
    /// The shared namespace of that name.
    fn from(name: &'a str) -> Self {
        Self { owner: "", name }
    }
}

pub struct NewLesson<'a> {
    pub id: &'a str,
    pub namespace: Namespace<'a>,
    pub text: &'a str,
    pub unit_vector: &'a [f32],
}

/// A stored lesson and how close it is to the query.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Recalled {
    /// The lesson's id, which `memory/forget` takes.
    pub id: String,
    /// The lesson, exactly as it was added.
    pub lesson: String,
    /// Cosine similarity to the query, from -1 to 1. Higher is closer.
    pub score: f64,
}

/// A stored lesson.
#[derive(Debug, Serialize, ToSchema)]
pub struct Listed {
    /// The lesson's id, which `memory/forget` takes.
    pub id: String,
    /// The lesson, exactly as it was added.
    pub lesson: String,
    /// Higher for a newer lesson.
    #[serde(skip)]
    pub(super) position: i64,
}

/// The id is a hash of the content, so that replicas agree on it and a repeated lesson is stored
/// once. This function is part of the stored format, and must not change.
pub fn lesson_id(Namespace { owner, name }: Namespace, lesson: &str) -> String {
    let owner = match owner {
        "" => String::new(),
        key => format!("key{}:{key}", key.len()),
    };
    let digest = Sha256::digest(format!("{owner}{}:{name}{lesson}", name.len()));
    digest
        .iter()
        .take(16)
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

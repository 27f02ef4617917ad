//! Lessons that outlast a run, found again by meaning.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::kernel::{Function, Info, Plugin};
use crate::run::{Ctx, Error, Result, excerpt};
use crate::services::Services;
use crate::store::{Cursor, Embedding, Listed, Namespace, Recalled, StoreError};

const PLUGIN: Plugin = Plugin {
    name: "memory",
    description: "Lessons that last, ranked by meaning.",
};
/// Only this much of a text is embedded, which keeps it within every provider's limit.
const EMBEDDED_CHARS: usize = 2000;

/// `field` names the argument that `text` came from.
async fn embed(cx: &Ctx, services: &Services, field: &str, text: &str) -> Result<Embedding> {
    if text.trim().is_empty() {
        return Err(Error::invalid("holds only white space").at(field));
    }
    let embedder = services.llm.embedder()?;
    let vector = embedder.embed(cx, &excerpt(text, EMBEDDED_CHARS)).await?;
    Ok(Embedding {
        embedder: embedder.id().into(),
        vector,
    })
}

/// Runs a query of the store within the run's deadline.
async fn in_store<T>(cx: &Ctx, query: impl Future<Output = Result<T, StoreError>>) -> Result<T> {
    Ok(cx.within_deadline(query).await??)
}

/// A named key has namespaces of its own.
fn of_caller<'a>(cx: &'a Ctx, name: &'a str) -> Namespace<'a> {
    let owner = cx.caller().owner();
    Namespace { owner, name }
}

pub fn default_namespace() -> String {
    "default".into()
}

pub struct Add(pub Services);

#[derive(Deserialize, ToSchema)]
pub struct AddInput {
    /// What to remember. Adding the same lesson twice stores it once.
    #[schema(min_length = 1, max_length = 16384)]
    pub lesson: String,
    /// Lessons in different namespaces never meet.
    #[serde(default = "default_namespace")]
    #[schema(default = default_namespace, min_length = 1, max_length = 128)]
    pub namespace: String,
}

#[derive(Serialize, ToSchema)]
pub struct Added {
    id: String,
}

impl Function for Add {
    const INFO: Info = Info {
        aliases: &["memoire/ajouter"],
        writes: true,
        ..Info::new(
            PLUGIN,
            "add",
            "Stores a lesson.",
            r#"{"lesson": "Add the passengers who get on, and subtract those who get off."}"#,
        )
    };
    type Input = AddInput;
    type Output = Added;

    async fn call(&self, cx: &Ctx, AddInput { lesson, namespace }: AddInput) -> Result<Added> {
        let embedded = embed(cx, &self.0, "lesson", &lesson).await?;
        let namespace = of_caller(cx, &namespace);
        Ok(Added {
            id: in_store(cx, self.0.store.add(namespace, &lesson, &embedded)).await?,
        })
    }
}

pub struct Recall(pub Services);

#[derive(Deserialize, ToSchema)]
pub struct RecallInput {
    /// The problem that lessons are wanted for.
    #[schema(min_length = 1)]
    pub query: String,
    /// The most lessons to return.
    #[serde(default = "default_k")]
    #[schema(default = default_k, minimum = 1, maximum = 32)]
    pub k: usize,
    /// Where to look.
    #[serde(default = "default_namespace")]
    #[schema(default = default_namespace, min_length = 1, max_length = 128)]
    pub namespace: String,
}

pub fn default_k() -> usize {
    3
}

#[derive(Serialize, ToSchema)]
pub struct Found {
    /// Nearest first.
    pub lessons: Vec<Recalled>,
}

impl Function for Recall {
    const INFO: Info = Info {
        aliases: &["memoire/retroceder"],
        ..Info::new(
            PLUGIN,
            "recall",
            "Finds the stored lessons that are nearest in meaning to a query.",
            r#"{"query": "How many people are left on the bus?"}"#,
        )
    };
    type Input = RecallInput;
    type Output = Found;

    async fn call(
        &self,
        cx: &Ctx,
        RecallInput {
            query,
            k,
            namespace,
        }: RecallInput,
    ) -> Result<Found> {
        let namespace = of_caller(cx, &namespace);
        // An empty namespace is not worth an embedding, or the download of an embedding model.
        if in_store(cx, self.0.store.is_empty(namespace)).await? {
            return Ok(Found {
                lessons: Vec::new(),
            });
        }
        let embedded = embed(cx, &self.0, "query", &query).await?;
        Ok(Found {
            lessons: in_store(cx, self.0.store.recall(namespace, &embedded, k)).await?,
        })
    }
}

pub struct List(pub Services);

#[derive(Deserialize, ToSchema)]
pub struct ListInput {
    /// Where to look.
    #[serde(default = "default_namespace")]
    #[schema(default = default_namespace, min_length = 1, max_length = 128)]
    namespace: String,
    /// The most lessons to return.
    #[serde(default = "default_limit")]
    #[schema(default = default_limit, minimum = 1, maximum = 500)]
    limit: u32,
    /// The `next` of the page before.
    #[schema(max_length = 128)]
    cursor: Option<String>,
}

fn default_limit() -> u32 {
    50
}

#[derive(Serialize, ToSchema)]
pub struct LessonPage {
    /// Newest first.
    lessons: Vec<Listed>,
    /// The `cursor` of the next page. Null on the last.
    #[schema(required)]
    next: Option<String>,
}

impl Function for List {
    const INFO: Info = Info::new(
        PLUGIN,
        "list",
        "Lists the stored lessons, newest first.",
        r#"{"namespace": "default"}"#,
    );
    type Input = ListInput;
    type Output = LessonPage;

    async fn call(&self, cx: &Ctx, input: ListInput) -> Result<LessonPage> {
        let namespace = of_caller(cx, &input.namespace);
        let after = Cursor::parse(input.cursor.as_deref()).map_err(Error::invalid)?;
        let page = self.0.store.list_lessons(namespace, &after, input.limit);
        let page = in_store(cx, page).await?;
        Ok(LessonPage {
            lessons: page.rows,
            next: page.next,
        })
    }
}

pub struct Forget(pub Services);

#[derive(Deserialize, ToSchema)]
pub struct ForgetInput {
    /// The id that `add`, `recall` or `list` gave.
    #[schema(max_length = 128)]
    id: String,
    /// Where the lesson is.
    #[serde(default = "default_namespace")]
    #[schema(default = default_namespace, min_length = 1, max_length = 128)]
    namespace: String,
}

#[derive(Serialize, ToSchema)]
pub struct Forgotten {
    /// False when the namespace held no such lesson.
    deleted: bool,
}

impl Function for Forget {
    const INFO: Info = Info {
        writes: true,
        ..Info::new(
            PLUGIN,
            "forget",
            "Deletes a lesson.",
            r#"{"id": "an id from add or recall"}"#,
        )
    };
    type Input = ForgetInput;
    type Output = Forgotten;

    async fn call(
        &self,
        cx: &Ctx,
        ForgetInput { id, namespace }: ForgetInput,
    ) -> Result<Forgotten> {
        let namespace = of_caller(cx, &namespace);
        Ok(Forgotten {
            deleted: in_store(cx, self.0.store.forget(namespace, &id)).await?,
        })
    }
}

//! `POST /v1/embeddings`: one plain call, admitted like any run.

use axum::extract::Request;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::error::{ErrorBody, OpenAiProblem};
use super::output::{COST_USD, set_header};
use crate::http::body;
use crate::http::keeping::{self, Begun, Keeping};
use crate::http::problem::RUN_ERRORS;
use crate::http::server::{Routes, State};
use crate::llm::codec::embeddings::{ClientRequest, ClientResponse};
use crate::offload::off_thread;
use crate::run::{Caller, Spend};

/// What the document shows of a request. Any other field, such as `dimensions`, is forwarded.
#[derive(ToSchema)]
#[expect(
    dead_code,
    reason = "only its schema is used, since a request may hold any field"
)]
struct DocumentedRequest {
    /// A model from the server's settings, a model of its default provider, or `local`.
    model: String,
    /// A text, or a list of up to 2,048.
    input: Value,
    /// `float` or `base64`.
    #[schema(required = false)]
    encoding_format: String,
}

pub fn routes() -> Routes {
    Routes::default().routes(routes!(create_embeddings))
}

#[utoipa::path(
    post,
    path = "/v1/embeddings",
    tag = "openai",
    summary = "OpenAI's embeddings: one plain call to a provider, or to the embedded embedder",
    request_body(
        content = inline(DocumentedRequest),
        example = json!({"model": "local", "input": ["a late parcel", "un colis en retard"]}),
    ),
    responses(
        (status = 200, description = "OpenAI's list of embeddings", body = Object),
        (status = "4XX", description = "The request was refused", body = ErrorBody),
        (status = "5XX", description = "The request could not be served", body = ErrorBody),
    ),
    extensions(("x-errors" = json!(RUN_ERRORS))),
)]
async fn create_embeddings(
    server: State,
    Extension(caller): Extension<Caller>,
    mut request: Request,
) -> Result<Response, OpenAiProblem> {
    let fields = body::read_object(&mut request, &server.settings).await?;
    let keeping = Keeping::read(&request, request.uri().path(), &fields, false)?;
    let ClientRequest {
        model,
        input,
        wants_base64,
    } = ClientRequest::decode(fields)?;
    caller.key().map_or(Ok(()), |key| key.check_model(&model))?;
    let embedder = server.llm.embedder_named(&model)?;
    let price = embedder.price();
    caller
        .key()
        .map_or(Ok(()), |key| key.check_price(&model, price))?;
    let admission = &server.admission;
    let admit = || {
        admission.admit_work(caller.clone(), "embeddings".into(), None, |cx| {
            Ok(Box::pin(
                async move { embedder.embed_all(&cx, input).await },
            ))
        })
    };
    let envelope = match keeping::begin(&server, &caller, keeping, admit).await? {
        Begun::New(run) => run.finish().await?,
        Begun::Earlier(run) => admission.stored_runs.clone().wait_for(caller, *run).await?,
    };
    let embeddings = envelope.output;

    let mut headers = HeaderMap::new();
    let spend = embeddings.tokens.map(|prompt_tokens| Spend {
        prompt_tokens,
        ..Spend::default()
    });
    let cost = spend.and_then(|spend| spend.cost(price));
    set_header(&mut headers, COST_USD, &json!(cost));
    // A full batch is over a hundred megabytes of JSON.
    let encode = move || Json(ClientResponse::new(model, embeddings, wants_base64)).into_response();
    Ok((headers, off_thread(encode).await?).into_response())
}

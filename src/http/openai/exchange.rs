//! Serves one request for a reply, in either of OpenAI's formats.

use axum::Json;
use axum::body::HttpBody;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};

use super::error::OpenAiProblem;
use super::output::{self, ChatOutput};
use super::plain;
use super::request::Target;
use super::stream::ReplyStream;
use crate::http::body;
use crate::http::headers::header_text;
use crate::http::server::Server;
use crate::llm::Relay;
use crate::llm::codec::ClientEncoder;
use crate::run::{Caller, Interest};

pub async fn serve<E: ClientEncoder>(
    server: &Server,
    caller: Caller,
    mut request: Request,
) -> Result<Response, OpenAiProblem> {
    let request_bytes = request.body().size_hint().lower();
    let fields = body::read_object(&mut request, &server.settings).await?;
    let user_agent = header_text(request.headers(), "user-agent").unwrap_or_default();
    let (request, mut encoder) = E::decode(fields, user_agent)?;
    let streams = request.streams;
    let Target {
        strategy,
        arguments,
    } = Target::new(request, server)?;
    let (relay, deltas) = Relay::channel();
    let run = match strategy {
        Some(function) => {
            let run = server.admission.admit(caller, function, arguments.into())?;
            run.map(ChatOutput::from_result)
        }
        None => plain::admit(server, caller, arguments, streams.then_some(relay))?,
    };
    encoder.set_run_id(run.id());

    if !streams {
        let finished = output::finished(run.finish().await?);
        let headers = output::headers(&finished.extension);
        return Ok((headers, Json(encoder.whole(finished))).into_response());
    }
    let run = run.stream(Interest::Progress).await?;
    let stream = ReplyStream::new(encoder, run, deltas);
    stream.open(request_bytes).await
}

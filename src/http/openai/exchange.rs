//! Serves one request for a reply, in either of OpenAI's formats.

use axum::Json;
use axum::body::HttpBody;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;

use super::error::OpenAiProblem;
use super::output::{self, ChatOutput};
use super::plain;
use super::request::Target;
use super::stream::ReplyStream;
use crate::http::body;
use crate::http::headers::header_text;
use crate::http::keeping::{self, Begun, Keeping};
use crate::http::server::Server;
use crate::kernel::AdmittedRun;
use crate::llm::Relay;
use crate::llm::codec::{ClientEncoder, ClientRequest};
use crate::run::{Caller, Error, Interest};

pub async fn serve<E: ClientEncoder>(
    server: &Server,
    caller: Caller,
    mut request: Request,
) -> Result<Response, OpenAiProblem> {
    let request_bytes = request.body().size_hint().lower();
    let fields = body::read_object(&mut request, &server.settings).await?;
    let keeping = Keeping::read(&request, request.uri().path(), &fields, false)?;
    let user_agent = header_text(request.headers(), "user-agent").unwrap_or_default();
    let (request, mut encoder) = E::decode(fields, user_agent)?;
    let streams = request.streams;
    let (relay, deltas) = Relay::channel();
    let admit = || admit(server, caller.clone(), request, streams.then_some(relay));

    let end: BoxFuture<_> = match keeping::begin(server, &caller, keeping, admit).await? {
        Begun::New(run) => {
            encoder.set_run(run.id(), run.stored_at());
            match streams {
                true => Box::pin(run.stream(Interest::Progress).await?.end()),
                false => Box::pin(run.finish()),
            }
        }
        Begun::Earlier(run) => {
            encoder.set_run(&run.id, Some(run.created_at));
            let stored_runs = server.admission.stored_runs.clone();
            Box::pin(stored_runs.wait_for(caller, *run))
        }
    };
    if streams {
        let stream = ReplyStream::new(encoder, end, deltas);
        return stream.open(request_bytes).await;
    }
    let finished = output::finished(end.await?);
    let headers = output::headers(&finished.extension);
    Ok((headers, Json(encoder.whole(finished))).into_response())
}

fn admit(
    server: &Server,
    caller: Caller,
    request: ClientRequest,
    relay: Option<Relay>,
) -> Result<AdmittedRun<ChatOutput>, Error> {
    let Target {
        strategy,
        arguments,
    } = Target::new(request, server)?;
    match strategy {
        Some(function) => {
            let run = server.admission.admit(caller, function, arguments.into())?;
            Ok(run.map(ChatOutput::from_result))
        }
        None => plain::admit(server, caller, arguments, relay),
    }
}

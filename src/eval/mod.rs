//! Which strategy is worth its cost on a file of questions.
//!
//! Strategies run through the registry and the door, as for any front. They never see a gold answer, and whatever
//! can be refused is refused before the first call.

mod bench;
mod contender;
mod file;
mod question;
mod recommend;
mod record;
mod report;
mod source;
mod stats;
#[cfg(test)]
mod tests;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use tokio_util::task::AbortOnDropHandle;

use self::bench::{Bench, Marks};
use self::contender::Contender;
use self::question::Question;
pub use self::question::kind_named;
pub use self::record::Drawing;
use self::record::Record;
use self::report::Report;
use self::source::{Live, Source};
use crate::answer::Kind;
use crate::app::App;
use crate::config::Settings;
use crate::kernel::Registry;
use crate::llm::{LOCAL, Llm};
use crate::run::{Budget, Ctx, Error, ErrorKind, Result};

const CONCURRENCY: usize = 8;
/// The model's name under replay. It has no price, so a cost is shown only where one was recorded.
const RECORDED: &str = "recorded";

#[derive(Default)]
pub struct Options {
    pub file: PathBuf,
    pub strategies: Vec<String>,
    pub limit: Option<NonZeroUsize>,
    /// For rows that name none.
    pub kind: Kind,
    pub hides_verifiers: bool,
    pub is_replay: bool,
    pub record: Option<PathBuf>,
    pub drawing: Drawing,
    /// For the whole evaluation. Each run also has the server's own.
    pub budget: Budget,
    pub concurrency: Option<NonZeroUsize>,
    /// The accuracy, from 0 to 1, that the recommendation may give up for a lower cost.
    pub tolerance: f64,
}

/// When the budget ends, the provider goes down or `interrupt` comes, the report covers the questions that every
/// strategy had finished.
pub async fn evaluate(
    mut settings: Settings,
    llm: Llm,
    options: Options,
    progress: ProgressBar,
    interrupt: impl Future<Output = ()>,
) -> Result<Report> {
    let in_file = |error: Error| error.at(options.file.display());
    let (mut questions, mut notes) = question::load(&options).map_err(in_file)?;
    let total = Ctx::new("eval".into(), options.budget);
    let (model, is_embedded) = match (&options.drawing.model, options.is_replay) {
        (name, true) => {
            settings.budget = Budget::default();
            (name.as_deref().unwrap_or(RECORDED).to_owned(), false)
        }
        (name, false) => {
            let name = if let Some(name) = name {
                name
            } else {
                llm.default_name().await?
            };
            (
                name.to_owned(),
                llm.model(&total, Some(name)).await?.provider_name() == LOCAL,
            )
        }
    };
    let usual = if is_embedded { 1 } else { CONCURRENCY };
    let concurrency = options
        .concurrency
        .map_or(usual, NonZeroUsize::get)
        .min(settings.max_runs);

    // One question may fail for a reason of its own, and so may all those in flight before a first reply comes.
    let patience = (concurrency + 2).min(questions.len());
    let live = (!options.is_replay).then(|| Live::new(llm.clone(), total.clone(), patience));
    let source = Arc::new(Source::new(&model, live));
    let stand_in = Llm::standing_in(source.clone(), &model, &llm.settings().models)?;
    let app = App::with(&settings, stand_in, Registry::new(settings.ceilings))?;
    let contenders = Contender::all(&app.registry, &options, &questions, settings.ceilings.n)?;
    for contender in contenders
        .iter()
        .filter(|contender| contender.arguments.contains_key("profile"))
    {
        let input = serde_json::json!({"prompt": "?", "profile": contender.arguments["profile"]});
        app.registry
            .find("router/choose")?
            .call(&Ctx::new("eval".into(), Budget::default()), input)
            .await?;
    }
    let bench = Bench::new(app, source.clone(), contenders, options.drawing.clone())?;
    for question in &questions {
        bench
            .check(question)
            .await
            .map_err(|error| in_file(error.at(format_args!("line {}", question.line))))?;
    }
    if !options.is_replay {
        for name in bench.contenders.iter().flat_map(Contender::models) {
            llm.model(&total, Some(name)).await?;
        }
    }
    if let Some(path) = &options.record {
        // The embedded model's name does not say which one it is.
        let weights = settings.llm.hub.chat_model.clone().filter(|_| is_embedded);
        let drawing = Drawing {
            model: weights.or(Some(model.clone())),
            ..options.drawing.clone()
        };
        source.record_in(
            Record::open(path, drawing, &mut questions)
                .map_err(|error| error.at(path.display()))?,
        );
    }

    let asked = questions.len();
    progress.set_length(asked as u64);
    if is_embedded
        && bench
            .contenders
            .iter()
            .any(|contender| !contender.arguments.contains_key("model"))
    {
        progress.set_message("(loading the model)");
        llm.named(&model)?.prepare(&total).await?;
    }
    let bench = Arc::new(bench);
    let (mut marks, end) =
        mark_all(&bench, questions, concurrency, &total, progress, interrupt).await;
    marks.retain(|marks| !source.was_hit_by_halt(marks.question.number));
    source.close_record()?;

    let mut failure = None;
    if let Some(cause) = end {
        let saved = if options.record.is_some() {
            " The same command resumes from the record."
        } else {
            ""
        };
        let stopped = format!(
            "Stopped after {} of {asked} questions: {cause}.{saved}",
            marks.len()
        );
        match cause.kind {
            _ if marks.is_empty() => return Err(cause.kind.because(stopped)),
            ErrorKind::BudgetExhausted => {}
            _ => failure = Some(stopped.clone()),
        }
        notes.insert(0, stopped);
    }
    let model = (!options.is_replay).then_some(model);
    let report = Report::new(
        &options,
        model,
        &bench.contenders,
        &marks,
        notes,
        total.usage(),
    )?;
    Ok(Report { failure, ..report })
}

/// The finished questions in the file's order, and why the others were not finished.
async fn mark_all(
    bench: &Arc<Bench>,
    questions: Vec<Question>,
    concurrency: usize,
    total: &Ctx,
    progress: ProgressBar,
    interrupt: impl Future<Output = ()>,
) -> (Vec<Marks>, Option<Error>) {
    // Each on a task of its own, since a replay is bound by the processor.
    let start = |question| {
        let bench = bench.clone();
        AbortOnDropHandle::new(tokio::spawn(async move { bench.mark(question).await }))
    };
    let mut running = stream::iter(questions)
        .map(start)
        .buffer_unordered(concurrency);
    let (mut marks, mut end, mut interrupt) = (Vec::new(), None, pin!(interrupt));
    progress.tick();
    loop {
        let next = tokio::select! {
            next = running.next() => next,
            () = &mut interrupt => {
                end = Some(ErrorKind::Unavailable.because("interrupted"));
                break;
            }
        };
        // After a halt, calls in flight have been paid for, so they are awaited; later questions end at once.
        match next.map(|joined| joined.unwrap_or_else(|panic| Err(Error::internal(panic)))) {
            Some(Ok(finished)) => marks.push(finished),
            Some(Err(cause)) => drop(end.get_or_insert(cause)),
            None => break,
        }
        progress.set_message(format!("({} calls)", total.usage().calls));
        progress.set_position(marks.len() as u64);
    }
    marks.sort_by_key(|marks| marks.question.number);
    (marks, end)
}

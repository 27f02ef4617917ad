//! `batch`: answers every row of a file, and writes the rows out with their answers.
//!
//! No more than the rows in progress are held in memory. The file is read once to check it, once to
//! answer it and once to write the output. Answers and samples go into `progress` as they arrive, so
//! the same command can always go on where it stopped.

mod answer;
mod answerer;
mod output;
mod progress;
mod summary;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use indicatif::ProgressBar;

use self::answer::{Columns, RowAnswer};
use self::answerer::Answerer;
use self::output::Output;
use self::progress::{Progress, RowKey};
pub use self::summary::BatchSummary;
use super::contender::Contender;
use super::file::Row;
use super::load::{QuestionFile, RowReader, Survey};
use super::options::Options;
use super::question::Question;
use super::runner::{Runner, live_default_model};
use super::spec::PROCESS;
use crate::config::Settings;
use crate::llm::Llm;
use crate::run::{Error, Result, excerpt};

/// A file may well have a run of rows that a provider refuses, and a failed call costs little. So
/// this many more must fail in a row than in `eval` before the provider counts as down.
const PATIENCE: usize = 50;

pub struct BatchOptions {
    /// As typed after `--strategy`.
    pub spec: String,
    pub output: PathBuf,
}

/// Writes the output even if it is stopped, with each row that has no answer marked.
pub async fn batch(
    settings: Settings,
    llm: Llm,
    options: Options,
    batch: BatchOptions,
    bar: ProgressBar,
    interrupt: impl Future<Output = ()>,
) -> Result<BatchSummary> {
    let in_file = |error: Error| error.at(options.file.display());
    if options.file.metadata().is_ok_and(|it| !it.is_file()) {
        let cause = "is not a plain file, and a batch reads it several times: save it first";
        return Err(in_file(Error::invalid(cause)));
    }
    let file = QuestionFile::new(&options).map_err(in_file)?;
    let survey = Survey::new(&file, &options).map_err(in_file)?;
    let default_model = live_default_model(&llm, &options).await?;
    let processes = settings.plugins.processes.clone();
    let mut runner = Runner::new(settings, llm, &options, default_model, bar)?;
    let has_verifiers = !survey.first_question.shown_verifiers.is_empty();
    let contender = Contender::parse(&runner.app, &batch.spec, &options, has_verifiers)?;
    let contenders = std::slice::from_ref(&contender);
    runner.prepare(contenders, &options, PATIENCE).await?;
    let output = Output::new(&batch.output, &survey)?;
    let progress = Progress::open(&batch.output).await?;

    let process = contender.spec.arguments.get(PROCESS);
    let process = process.and_then(|name| processes.get(name.as_str()?));
    let job = Job {
        reader: file.reader(&options)?,
        file: &file,
        options: &options,
        answerer: Arc::new(Answerer::new(runner, contender, process, progress)),
    };
    let runner = &job.answerer.runner;
    let notes = [survey.notes, job.notes().await?].concat();
    if options.shows_preview {
        runner.show_preview(&survey.preview, &notes);
    }
    let mut summary = BatchSummary::new(&batch.output, survey.row_count);
    job.answer_rows(&mut summary, interrupt).await?;
    job.write(output, &mut summary).await?;
    summary.spent = runner.total.usage();
    job.answerer.progress.close().await?;
    Ok(summary)
}

struct Job<'a> {
    file: &'a QuestionFile,
    options: &'a Options,
    reader: RowReader<'a>,
    answerer: Arc<Answerer>,
}

/// A row of the file, and what is known of it.
struct Entry {
    row: Row,
    /// An error says why the row is no question.
    question: Result<(Question, RowKey), String>,
    answer: Option<RowAnswer>,
}

impl Job<'_> {
    /// What the preview of a row does not show.
    async fn notes(&self) -> Result<Vec<String>> {
        let Answerer {
            contender,
            progress,
            settings_hash,
            ..
        } = &*self.answerer;
        let mut notes = Vec::new();
        if contender.plan.is_some() && !contender.sampling_key.is_empty() {
            let own = excerpt(&contender.sampling_key, 400);
            notes.push(format!("{} adds {own}.", contender.name));
        }
        if progress.has_answers().await? && !progress.has_hash(settings_hash).await? {
            notes.push(
                "This output's answers so far came from another strategy, model or profile, so \
                 every row is asked anew."
                    .into(),
            );
        }
        progress.add_hash(settings_hash).await?;
        Ok(notes)
    }

    /// One pass over the file.
    async fn entries(&self) -> Result<impl stream::Stream<Item = Result<Entry>>> {
        self.answerer.progress.rewind().await?;
        let rows = self.file.rows(self.options)?;
        let numbered = stream::iter(rows.zip(1..=self.options.most_rows()));
        Ok(numbered.then(move |(row, number)| async move { self.entry(row?, number).await }))
    }

    async fn entry(&self, row: Row, number: usize) -> Result<Entry> {
        let (question, answer) = match self.reader.parse(&row, number).map(|it| it.question) {
            Ok(question) => {
                let (key, answer) = self.answerer.look_up(&question).await?;
                (Ok((question, key)), answer)
            }
            Err(cause) => (Err(cause.to_string()), None),
        };
        Ok(Entry {
            row,
            question,
            answer,
        })
    }

    /// Rows that failed before go last, so that they can never keep the others from their turn.
    async fn answer_rows(
        &self,
        summary: &mut BatchSummary,
        interrupt: impl Future<Output = ()>,
    ) -> Result<()> {
        let Answerer {
            runner, progress, ..
        } = &*self.answerer;
        runner.progress.set_length(summary.rows as u64);
        runner.load_models().await?;
        let mut passes = vec![Pass::Untried];
        passes.extend(
            progress
                .has_earlier_failures()
                .await?
                .then_some(Pass::Failed),
        );
        let mut interrupt = std::pin::pin!(interrupt);
        for pass in passes {
            let entries = self.entries().await?;
            let due = entries.try_filter_map(|entry| std::future::ready(Ok(self.due(entry, pass))));
            let jobs = due.map(|due| {
                let answerer = self.answerer.clone();
                async move {
                    let (question, key) = due?;
                    answerer.answer(question, key).await
                }
            });
            let on_result = |warnings| summary.add_run(warnings);
            let stop_cause = runner.run_all(jobs, &mut interrupt, on_result).await;
            summary.stop_cause = stop_cause;
            if summary.stop_cause.is_some() {
                break;
            }
        }
        Ok(())
    }

    /// The row's question, if this pass is to ask it.
    fn due(&self, entry: Entry, pass: Pass) -> Option<(Question, RowKey)> {
        let own_pass = match &entry.answer {
            None if entry.question.is_ok() => Some(Pass::Untried),
            Some(answer) if answer.is_earlier_failure => Some(Pass::Failed),
            _ => None,
        };
        if own_pass.is_none() && pass == Pass::Untried {
            // The bar counts a row that needs no work, but not towards its speed.
            let bar = &self.answerer.runner.progress;
            bar.inc(1);
            bar.reset_eta();
        }
        entry.question.ok().filter(|_| own_pass == Some(pass))
    }

    async fn write(&self, output: Output, summary: &mut BatchSummary) -> Result<()> {
        let mut output = output.begin()?;
        let progress = &self.answerer.progress;
        let mut entries = std::pin::pin!(self.entries().await?);
        let mut written = 0;
        while let Some(entry) = entries.try_next().await? {
            let columns = match (entry.question, entry.answer) {
                (Err(cause), _) => Some(Columns::failed(cause)),
                (_, answer) => answer.map(|answer| answer.columns),
            };
            summary.add_row(entry.row.line, columns.as_ref());
            output.write(entry.row, &columns.unwrap_or_else(Columns::missing))?;
            written += 1;
        }
        if written != summary.rows {
            let cause = "changed while it was being answered: run the same command again, which \
                         keeps the answers so far";
            return Err(Error::invalid(cause).at(self.options.file.display()));
        }
        summary.backup = output.commit(progress).await?;
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Pass {
    Untried,
    Failed,
}

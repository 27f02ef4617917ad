//! Parses the command line, loads the settings, starts the logs and runs one command.

mod batch;
mod console;
mod doctor;
mod error;
mod eval;
mod question_flags;
mod serve;
mod tune;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, Subcommand};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;
use tracing_subscriber::{EnvFilter, Layer};

use self::error::CommandResult;
use crate::app::App;
use crate::config::{Flags, LogFormat, Logs, Settings};
use crate::telemetry::Exporter;
use crate::{http, mcp};

/// On exit, the sandbox gets this long to kill its children and remove their folders. Other work,
/// such as loading a model, holds up the exit for no longer.
const TIME_TO_CLEAN_UP: Duration = Duration::from_millis(500);

/// Better answers from any LLM, by spending more calls inside a budget.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// The address to serve on [default: 127.0.0.1:8080]
    #[arg(long, global = true, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// A TOML settings file [default: thinktwice.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the server (the default)
    Serve,
    /// Check the provider, the model, the store and the sandbox
    Doctor,
    /// Serve MCP on standard input and output
    Mcp,
    /// Compare strategies on your own questions
    Eval(Box<eval::Arguments>),
    /// Fit a cascade of models to your own questions, for the most accuracy within a cost
    Tune(Box<tune::Arguments>),
    /// Answer every row of a file
    Batch(Box<batch::Arguments>),
    /// Print the OpenAPI document
    Openapi,
}

/// Runs the program with this process's arguments and environment.
pub fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            eprintln!("error: {cause}");
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> CommandResult {
    let flags = Flags {
        listen: cli.listen,
        config: cli.config,
    };
    let settings = Settings::load(&flags)?;
    let command = cli.command.unwrap_or(Command::Serve);
    let default_level = match command {
        Command::Serve => "info",
        _ => "error",
    };
    let exporter = settings.collector.as_ref().map(Exporter::start).transpose();
    start_logs(
        &settings.logs,
        default_level,
        exporter.as_ref().unwrap_or(&None),
    );
    if let Err(error) = &exporter {
        tracing::warn!("no traces are sent: {error}");
    }
    for warning in &settings.warnings {
        tracing::warn!("{warning}");
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let store = settings.store.clone();
    let result = runtime.block_on(run_command(command, settings));
    runtime.block_on(store.close());
    runtime.shutdown_timeout(TIME_TO_CLEAN_UP);
    if let Ok(Some(exporter)) = exporter {
        exporter.stop();
    }
    result
}

async fn run_command(command: Command, settings: Settings) -> CommandResult {
    match command {
        Command::Serve => serve::run(settings).await,
        Command::Doctor => doctor::run(&settings).await,
        Command::Mcp => serve_mcp(&settings).await,
        Command::Eval(arguments) => eval::run(settings, *arguments).await,
        Command::Tune(arguments) => tune::run(settings, *arguments).await,
        Command::Batch(arguments) => batch::run(settings, *arguments).await,
        Command::Openapi => print_openapi(&settings),
    }
}

async fn serve_mcp(settings: &Settings) -> CommandResult {
    let app = App::new(settings)?;
    let tools = mcp::Tools::new(app.registry, app.admission);
    mcp::serve_stdio(tools, settings.http.max_body_bytes).await?;
    Ok(())
}

fn print_openapi(settings: &Settings) -> CommandResult {
    let app = App::new(settings)?;
    let document = http::document(&app.registry, &settings.http);
    writeln!(std::io::stdout(), "{document:#}")?;
    Ok(())
}

/// Logs go to standard error, which leaves standard output to results and to MCP.
fn start_logs(logs: &Logs, default_level: &str, exporter: &Option<Exporter>) {
    let filter = match &logs.filter {
        Some(filter) => EnvFilter::new(filter),
        None => EnvFilter::new(format!("error,thinktwice={default_level}")),
    };
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false);
    let lines = match logs.format {
        LogFormat::Json => {
            let json = lines.json().flatten_event(true);
            json.with_current_span(false).boxed()
        }
        LogFormat::Text => lines.with_ansi(std::io::stderr().is_terminal()).boxed(),
    };
    let registry = tracing_subscriber::registry();
    match exporter {
        // Traces need spans that the logs leave out. A filter for each costs more than one for all.
        Some(exporter) => registry
            .with(lines.with_filter(filter))
            .with(exporter.layer())
            .init(),
        None => registry.with(lines).with(filter).init(),
    }
}

//! The command line.

mod doctor;
mod eval;
mod serve;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::EnvFilter;

use crate::app::App;
use crate::config::{Flags, Logs, Settings};
use crate::http;
use crate::mcp;

/// Why a command failed, for its user to read.
type Outcome = Result<(), Box<dyn std::error::Error>>;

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

fn run(
    Cli {
        command,
        listen,
        config,
    }: Cli,
) -> Outcome {
    let settings = Settings::load(&Flags { listen, config })?;
    let command = command.unwrap_or(Command::Serve);
    start_logs(
        &settings.logs,
        if matches!(command, Command::Serve) {
            "info"
        } else {
            "error"
        },
    );
    settings
        .warnings
        .iter()
        .for_each(|warning| tracing::warn!("{warning}"));
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve => serve::run(settings).await,
            Command::Doctor => doctor::run(&settings).await,
            Command::Mcp => {
                let App { registry, door, .. } = App::new(&settings)?;
                Ok(mcp::serve_stdio(
                    mcp::Tools::new(registry, door),
                    settings.http.max_body_bytes,
                )
                .await?)
            }
            Command::Eval(arguments) => eval::run(settings, *arguments).await,
            Command::Openapi => {
                let document = http::document(&App::new(&settings)?.registry, &settings.http);
                Ok(writeln!(std::io::stdout(), "{document:#}")?)
            }
        }
    });
    // A model that is still loading must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// Logs go to standard error, which leaves standard output to results and to MCP.
fn start_logs(logs: &Logs, level: &str) {
    let filter = EnvFilter::new(
        logs.filter
            .clone()
            .unwrap_or_else(|| format!("error,thinktwice={level}")),
    );
    let builder = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_target(false);
    match logs.as_json {
        true => builder
            .json()
            .flatten_event(true)
            .with_current_span(false)
            .init(),
        false => builder.with_ansi(std::io::stderr().is_terminal()).init(),
    }
}

//! A model for tests, which answers from a script and keeps what it was asked.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::Instant;

use super::fault::{Bill, Remedy};
use super::{Backend, Call, Completion, Fault, FinishReason, Logprobs, ToolCall};
use crate::run::{Error, Spend};

pub struct Scripted {
    script: Box<dyn Fn(&Asked) -> Line + Send + Sync>,
    asked: Mutex<Vec<Asked>>,
}

#[derive(Clone)]
pub struct Asked {
    /// In order of arrival.
    pub index: usize,
    pub call: Call,
    pub at: Instant,
}

/// What the model does when asked. Each reply is billed 10 prompt and 5 completion tokens.
#[derive(Clone)]
pub struct Line {
    result: Result<Completion, Fault>,
    delay: Duration,
}

impl Scripted {
    pub fn new<L: Into<Line>>(script: impl Fn(&Asked) -> L + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            script: Box::new(move |asked| script(asked).into()),
            asked: Mutex::default(),
        })
    }

    /// Says the lines in order, and then repeats the last.
    pub fn saying<L: Into<Line>>(lines: impl IntoIterator<Item = L>) -> Arc<Self> {
        let lines: Vec<Line> = lines.into_iter().map(Into::into).collect();
        Self::new(move |asked| lines[asked.index.min(lines.len() - 1)].clone())
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}

impl Backend for Scripted {
    fn send<'a>(&'a self, call: &'a Call) -> BoxFuture<'a, Result<Completion, Fault>> {
        let mut all = self.asked.lock().unwrap();
        let asked = Asked {
            index: all.len(),
            call: call.clone(),
            at: Instant::now(),
        };
        let line = (self.script)(&asked);
        all.push(asked);
        Box::pin(async move {
            tokio::time::sleep(line.delay).await;
            line.result
        })
    }
}

impl Asked {
    pub fn model_name(&self) -> &str {
        &self.call.model_name
    }

    pub fn wants_logprobs(&self) -> bool {
        self.call.chat.extra.fields.contains_key("logprobs")
    }

    /// All its messages, one to a line, each after its role.
    pub fn text(&self) -> String {
        let messages = self.call.chat.prompt.messages();
        messages
            .map(|message| format!("{}: {}\n", message.role, message.text()))
            .collect()
    }

    pub fn roles(&self) -> Vec<&str> {
        self.call
            .chat
            .prompt
            .messages()
            .map(|message| message.role.into())
            .collect()
    }
}

impl<T: AsRef<str>> From<T> for Line {
    fn from(text: T) -> Self {
        let spend = Spend {
            prompt_tokens: 10,
            completion_tokens: 5,
            ..Spend::default()
        };
        let completion = Completion {
            text: text.as_ref().into(),
            spend: Some(spend),
            ..Completion::default()
        };
        Self {
            result: Ok(completion),
            delay: Duration::ZERO,
        }
    }
}

impl Line {
    pub fn after(self, millis: u64) -> Self {
        Self {
            delay: Duration::from_millis(millis),
            ..self
        }
    }

    pub fn cut_off(text: &str) -> Self {
        Self::from(text).edited(|completion| completion.finish_reason = FinishReason::Length)
    }

    /// Gives this log-probability for all of its text, as one token.
    pub fn with_logprob(self, logprob: f64) -> Self {
        self.edited(|it| it.logprobs = Some(Logprobs::of_one_token(&it.text, logprob)))
    }

    /// Calls tools, each given by its name and its arguments as written.
    pub fn calling(calls: &[(&str, &str)]) -> Self {
        let calls = calls
            .iter()
            .enumerate()
            .map(|(index, &(name, arguments))| ToolCall {
                id: format!("call{index}"),
                name: name.into(),
                arguments: arguments.into(),
                ..ToolCall::default()
            });
        Self::from("").edited(|completion| completion.tool_calls = calls.collect())
    }

    pub fn refusal(message: &str) -> Self {
        Self::fault(message, Remedy::None)
    }

    /// A fault that is worth another attempt, after the wait if one is given.
    pub fn hiccup(wait: Option<Duration>) -> Self {
        Self::fault("overloaded", Remedy::Retry(wait))
    }

    /// A 429, which may ask for a wait.
    pub fn rate_limit(wait: Option<Duration>) -> Self {
        Self::fault("slow down", Remedy::SlowDown(wait))
    }

    pub fn full_context() -> Self {
        Self::fault("the context is full", Remedy::TakeTurns)
    }

    pub fn counting_prompt_tokens(self, prompt_tokens: u64) -> Self {
        self.edited(|completion| completion.spend.as_mut().unwrap().prompt_tokens = prompt_tokens)
    }

    fn fault(message: &str, remedy: Remedy) -> Self {
        Self {
            result: Err(Fault {
                error: Error::upstream(message),
                remedy,
                bill: Bill::Refused,
            }),
            delay: Duration::ZERO,
        }
    }

    fn edited(mut self, edit: impl FnOnce(&mut Completion)) -> Self {
        edit(self.result.as_mut().unwrap());
        self
    }
}

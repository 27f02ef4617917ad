//! Keeps one question's samples, so that every strategy is judged on the same ones and each is
//! paid for once. The strategies of a question run one after another.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::future::BoxFuture;

use super::question::Question;
use super::sample::Sample;
use crate::ballot::BallotReader;
use crate::llm::{Call, Completion, Message};
use crate::run::{Error, Result};
use crate::strategy::{answer_logprob, read};
use crate::sync::lock;

/// Says which sample a call asks for. Calls with the same key get the same reply.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SampleKey {
    pub model: Arc<str>,
    /// The contender's own sampling arguments. It is empty for one that draws as the command line
    /// says.
    pub sampling_key: Arc<str>,
    /// The sample's position among those of its model, in launch order.
    pub index: usize,
}

/// Keeps a question's new samples as they arrive, so that an interruption loses none.
pub trait SampleStore: Send + Sync {
    fn save<'a>(&'a self, key: &'a SampleKey, sample: &'a Sample) -> BoxFuture<'a, Result<()>>;
}

/// The model of the strategies that name none.
#[derive(Clone)]
pub struct DefaultModel {
    pub name: Arc<str>,
    /// The name on its recorded samples. With none, it has those of every model, in the file's order.
    pub recorded_as: Option<String>,
}

impl DefaultModel {
    pub fn name_in_record<'a>(&'a self, model: &'a str) -> &'a str {
        let own = self.recorded_as.as_deref().filter(|_| *self.name == *model);
        own.unwrap_or(model)
    }

    /// The question's recorded samples of `model`, in order, with None where a call failed.
    pub fn samples_of<'a>(
        &'a self,
        model: &'a str,
        question: &'a Question,
    ) -> impl Iterator<Item = Option<&'a Sample>> {
        let slots = question.samples.iter();
        let own = slots.filter(move |it| self.owners_of(it.model.as_deref()).any(|it| it == model));
        own.map(|slot| slot.sample.as_ref())
    }

    /// The models to which a recorded sample with this name on it belongs.
    fn owners_of<'a>(&'a self, name: Option<&'a str>) -> impl Iterator<Item = &'a str> {
        let recorded_as = self.recorded_as.as_deref();
        let is_own = name.is_none() || recorded_as.is_none() || name == recorded_as;
        let other = name.filter(|name| **name != *self.name);
        is_own.then_some(&*self.name).into_iter().chain(other)
    }
}

pub struct SampleCache {
    pub question_number: usize,
    /// The texts of the question's messages, without its instructions.
    turns: Vec<String>,
    /// Finds the answer whose log-probability a sample keeps.
    reader: BallotReader,
    pub store: Option<Box<dyn SampleStore>>,
    samples: Mutex<HashMap<SampleKey, Sample>>,
    /// The samples that the provider failed to give. They fail alike for every strategy, and are
    /// never recorded.
    failures: Mutex<HashMap<SampleKey, Error>>,
}

impl SampleKey {
    /// For a sample that is drawn as the command line says.
    pub fn plain(model: &str, index: usize) -> Self {
        Self {
            model: model.into(),
            sampling_key: Arc::default(),
            index,
        }
    }
}

impl SampleCache {
    pub fn new(
        question: &Question,
        reader: &BallotReader,
        store: Option<Box<dyn SampleStore>>,
    ) -> Self {
        Self {
            question_number: question.number,
            turns: question.prompt.turns(),
            reader: reader.clone(),
            store,
            samples: Mutex::default(),
            failures: Mutex::default(),
        }
    }

    /// Moves the question's recorded samples here.
    pub fn take_recorded(&self, question: &mut Question, default_model: &DefaultModel) {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for slot in &std::mem::take(&mut question.samples) {
            for model in default_model.owners_of(slot.model.as_deref()) {
                let index = counts.entry(model).or_default();
                if let Some(sample) = &slot.sample {
                    self.insert(SampleKey::plain(model, *index), sample.clone());
                }
                *index += 1;
            }
        }
    }

    /// What is kept of a reply.
    pub async fn sample_of(&self, reply: &Completion, elapsed_ms: u64) -> Result<Sample> {
        let mut sample = Sample::new(reply, elapsed_ms);
        if reply.logprobs.is_some() {
            sample.details.logprob = answer_logprob(reply, &read(&self.reader, reply).await?);
        }
        Ok(sample)
    }

    /// Returns the sample, or the provider's failure to give it. None means that nobody has asked.
    pub fn get(&self, key: &SampleKey) -> Option<Result<Sample>> {
        if let Some(sample) = lock(&self.samples).get(key) {
            return Some(Ok(sample.clone()));
        }
        lock(&self.failures).get(key).cloned().map(Err)
    }

    /// Whether the call is for a first attempt at the question. The reply of a judge, a critic or a
    /// later attempt depends on earlier ones, so it cannot be shared.
    pub fn is_first_attempt(&self, call: &Call) -> bool {
        let messages = call.chat.prompt.messages();
        let turns = messages.filter(|message| !message.is_instruction());
        let question = self.turns.iter().map(String::as_str);
        call.chat.candidate.is_some() && turns.map(Message::text).eq(question)
    }

    pub fn insert(&self, key: SampleKey, sample: Sample) {
        lock(&self.samples).insert(key, sample);
    }

    pub fn insert_failure(&self, key: SampleKey, error: Error) {
        lock(&self.failures).insert(key, error);
    }

    /// Returns the indexes of a model's plain samples in order, failed ones included.
    pub fn plain_indexes(&self, model: &str) -> Vec<usize> {
        let samples = lock(&self.samples);
        let failures = lock(&self.failures);
        let mut indexes: Vec<usize> = samples
            .keys()
            .chain(failures.keys())
            .filter(|key| *key.model == *model && key.sampling_key.is_empty())
            .map(|key| key.index)
            .collect();
        indexes.sort_unstable();
        indexes
    }
}

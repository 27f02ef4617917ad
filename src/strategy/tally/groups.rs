//! Numbers the groups of answers that agree. No two answers are compared twice.

use std::collections::HashMap;

use crate::answer::Answer;

#[derive(Default)]
pub struct Groups {
    /// For each group, the distinct ways in which its members wrote the answer. A group of exact
    /// texts has none.
    forms: Vec<Vec<Answer>>,
    group_of_answer: HashMap<String, usize>,
    group_of_text: HashMap<String, usize>,
}

impl Groups {
    /// The group that the answer agrees with, or a new one.
    pub fn of_answer(&mut self, answer: &Answer) -> usize {
        self.known(answer).unwrap_or_else(|| {
            // An answer must agree with every form in a group. "0.5%" equals both 0.5 and 0.005,
            // which must not vote together because of it.
            let agrees = |forms: &Vec<Answer>| {
                !forms.is_empty() && forms.iter().all(|form| form.same(answer))
            };
            self.add_form(answer, self.forms.iter().position(agrees))
        })
    }

    /// As [`Self::of_answer`], but with no comparison by value.
    pub fn of_answer_as_written(&mut self, answer: &Answer) -> usize {
        self.known(answer)
            .unwrap_or_else(|| self.add_form(answer, None))
    }

    /// The group of the texts that have this key.
    pub fn of_text(&mut self, key: &str) -> usize {
        if let Some(group) = self.group_of_text.get(key) {
            return *group;
        }
        let group = self.new_group();
        self.group_of_text.insert(key.into(), group);
        group
    }

    /// A measure of the work that [`Self::of_answer`] would do.
    pub fn bytes_to_compare(&self, answer: &Answer) -> usize {
        if self.known(answer).is_some() {
            return 0;
        }
        let forms = self.group_of_answer.keys();
        forms
            .map(|form| form.len() + answer.canonical().len())
            .sum()
    }

    fn known(&self, answer: &Answer) -> Option<usize> {
        self.group_of_answer.get(&*answer.key()).copied()
    }

    fn add_form(&mut self, answer: &Answer, group: Option<usize>) -> usize {
        let group = group.unwrap_or_else(|| self.new_group());
        self.forms[group].push(answer.clone());
        self.group_of_answer.insert(answer.key().into(), group);
        group
    }

    fn new_group(&mut self) -> usize {
        self.forms.push(Vec::new());
        self.forms.len() - 1
    }
}

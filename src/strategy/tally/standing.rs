//! How a vote stands: who votes with whom, who is ahead, and by how much.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::count::{Count, Sort};
use super::method::{Contest, Method, Rules, Select, are_essays};
use crate::strategy::stopping::{Lead, Leads};

pub struct Standing {
    pub method: Method,
    /// Whether no number of further samples would settle a vote.
    pub is_beyond_a_vote: bool,
    pub leads: Leads,
    /// The samples that may win, the favourite first: of those that the verifiers rank best, the
    /// ones that do what most of them do.
    contenders: Vec<usize>,
    /// For each sample, its group, which is known by its earliest sample. None when it abstains.
    group_of: Vec<Option<usize>>,
    sorts: Vec<Sort>,
    /// The share of samples that do as the contenders do, when some do otherwise.
    action_share: Option<f64>,
    abandoned: usize,
}

impl Standing {
    pub(super) fn new(count: &Count, rules: Rules) -> Self {
        let sorts: Vec<Sort> = count
            .entries
            .iter()
            .map(|entry| count.sort_of(entry))
            .collect();
        let contenders = count.contenders();
        let contending: Vec<Sort> = contenders.iter().map(|&sample| sorts[sample]).collect();
        let calls_tools = contenders.iter().any(|&sample| count.calls_tools(sample));
        let sentences_vote = calls_tools || rules.sentences_vote(&contending);
        let mut standing = Self {
            method: Method::Vote,
            is_beyond_a_vote: false,
            leads: Leads::default(),
            group_of: count.groups(sentences_vote),
            contenders,
            sorts,
            action_share: None,
            abandoned: count.abandoned,
        };
        standing.drop_programs_that_all_differ();
        standing.put_largest_group_first();
        if !standing.contenders.is_empty() {
            standing.put_closest_object_first(count);
            standing.put_commonest_spelling_first(count);
            standing.measure_leads(count);
            standing.choose_method(count, rules);
        }
        standing
    }

    /// The samples that may win, the favourite first.
    pub fn contenders(&self) -> &[usize] {
        &self.contenders
    }

    pub fn abstains(&self, sample: usize) -> bool {
        self.group_of[sample].is_none()
    }

    /// Whether the favourite wins whatever `outstanding` further samples say.
    pub fn is_decided(&self, outstanding: usize) -> bool {
        let Some(&favourite) = self.contenders.first() else {
            return false;
        };
        let is_majority = |count: usize| 2 * count > self.sorts.len() + outstanding;
        let backers = self.group_of[favourite].map_or(0, |group| self.group_sizes()[group]);
        let refusals = self
            .sorts
            .iter()
            .filter(|sort| **sort == Sort::Refusal)
            .count();
        match (self.method, self.sorts[favourite]) {
            (Method::Group | Method::Judge, _) => false,
            (Method::Decline, _) => is_majority(refusals),
            (Method::Vote, Sort::Value) => {
                self.leads.are_out_of_reach(outstanding) && !is_majority(refusals + outstanding)
            }
            // Texts may yet be grouped by meaning, and objects weighed field by field.
            (Method::Vote, _) => is_majority(backers),
        }
    }

    /// How many samples have voted.
    pub fn voters(&self) -> usize {
        self.group_of.iter().flatten().count()
    }

    /// The share of the votes that agree with `sample`, if it voted.
    pub fn agreement(&self, sample: usize) -> Option<f64> {
        Some(self.group_sizes()[self.group_of[sample]?] as f64 / self.voters() as f64)
    }

    /// The share of all samples that back `sample` as a whole. None when nothing was compared.
    pub fn support(&self, sample: usize) -> Option<f64> {
        let backers = self.group_of[sample].map_or(0, |group| self.group_sizes()[group]);
        let is_uncompared = match self.sorts[sample] {
            Sort::Essay => true,
            Sort::Sentence | Sort::Program => backers == 0,
            // One essay among many may happen to end on a number.
            Sort::Value => self.method == Method::Judge && backers == 1 && are_essays(&self.sorts),
            _ => false,
        };
        match is_uncompared {
            true => self.action_share,
            false => Some(backers as f64 / (self.sorts.len() + self.abandoned) as f64),
        }
    }

    /// For each group, a sample that speaks for it and its size. Most votes first, and among equals
    /// the earliest launched.
    pub fn votes(&self) -> Vec<(usize, usize)> {
        let mut speakers: Vec<usize> = (0..self.group_of.len()).collect();
        for &sample in self.contenders.iter().rev() {
            if let Some(group) = self.group_of[sample] {
                speakers[group] = sample;
            }
        }
        let groups = speakers.into_iter().zip(self.group_sizes());
        let mut votes: Vec<_> = groups.filter(|(_, size)| *size > 0).collect();
        votes.sort_by_key(|(_, size)| Reverse(*size));
        votes
    }

    /// Makes one group of each of these sets of samples, with those that already vote with them. A
    /// group that is named in two sets goes with the first, so it never joins the two.
    pub fn join(&mut self, sets: &[Vec<usize>]) {
        let mut joined_to: HashMap<usize, usize> = HashMap::new();
        for set in sets {
            let groups = set.iter().filter_map(|&sample| self.group_of[sample]);
            let free: Vec<usize> = groups
                .filter(|group| !joined_to.contains_key(group))
                .collect();
            if let Some(&earliest) = free.iter().min() {
                joined_to.extend(free.iter().map(|&group| (group, earliest)));
            }
        }
        for group in self.group_of.iter_mut().flatten() {
            *group = *joined_to.get(group).unwrap_or(group);
        }
        self.put_largest_group_first();
    }

    /// Indexed by group.
    fn group_sizes(&self) -> Vec<usize> {
        self.sizes_among(0..self.group_of.len())
    }

    fn sizes_among(&self, samples: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut sizes = vec![0; self.group_of.len()];
        for group in samples.filter_map(|sample| self.group_of[sample]) {
            sizes[group] += 1;
        }
        sizes
    }

    fn sizes_among_contenders(&self) -> Vec<usize> {
        self.sizes_among(self.contenders.iter().copied())
    }

    /// Two right programs are seldom alike, so that none are says nothing against any of them.
    fn drop_programs_that_all_differ(&mut self) {
        let sizes = self.group_sizes();
        let programs: Vec<usize> = (0..self.sorts.len())
            .filter(|&sample| self.sorts[sample] == Sort::Program)
            .collect();
        if programs
            .iter()
            .all(|&sample| self.group_of[sample].is_none_or(|group| sizes[group] == 1))
        {
            for sample in programs {
                self.group_of[sample] = None;
            }
        }
    }

    /// A tie goes to the earliest launched. Within a group the order is kept, so after a join its
    /// most frequent wording still comes first.
    fn put_largest_group_first(&mut self) {
        let sizes = self.sizes_among_contenders();
        let mut earliest = vec![usize::MAX; sizes.len()];
        for &sample in &self.contenders {
            if let Some(group) = self.group_of[sample] {
                earliest[group] = earliest[group].min(sample);
            }
        }
        self.contenders.sort_by_key(|&sample| {
            let (size, earliest) =
                self.group_of[sample].map_or((0, sample), |group| (sizes[group], earliest[group]));
            let sort = self.sorts[sample];
            (
                Reverse(size),
                sort == Sort::Refusal,
                earliest,
                sort == Sort::Sentence,
            )
        });
    }

    /// Objects need not agree whole to back each other, so they stand together against any other
    /// answer. Where most agree whole, they have won: a longer object shares more only by adding.
    fn put_closest_object_first(&mut self, count: &Count) {
        let mut objects = self.contenders.clone();
        objects.retain(|&sample| self.is_object(sample));
        let (favourite, sizes) = (self.contenders[0], self.sizes_among_contenders());
        let leader = self.group_of[favourite].map_or(0, |group| sizes[group]);
        let is_decided = match self.is_object(favourite) {
            true => 2 * leader > objects.len(),
            false => leader >= objects.len(),
        };
        if is_decided {
            return;
        }
        let rows: Vec<usize> = objects
            .iter()
            .filter_map(|&sample| count.entries[sample].place)
            .collect();
        let closeness = count.actions[count.entries[favourite].action]
            .fields
            .closeness(&rows);
        let closeness: HashMap<usize, _> = objects.into_iter().zip(closeness).collect();
        self.contenders
            .sort_by_key(|sample| (Reverse(closeness.get(sample)), *sample));
    }

    /// Case and spacing do not split a vote, but the caller should get them as most samples wrote.
    fn put_commonest_spelling_first(&mut self, count: &Count) {
        let favourite = self.contenders[0];
        if count.entries[favourite].spelling.is_none() {
            return;
        }
        let mut peers = self.contenders.clone();
        peers.retain(|&sample| self.group_of[sample] == self.group_of[favourite]);
        let mut uses: HashMap<Option<u64>, usize> = HashMap::new();
        for &sample in &peers {
            *uses.entry(count.entries[sample].spelling).or_default() += 1;
        }
        let commonest = peers
            .into_iter()
            .min_by_key(|&sample| Reverse(uses[&count.entries[sample].spelling]));
        self.contenders
            .sort_by_key(|&sample| Some(sample) != commonest);
    }

    fn is_object(&self, sample: usize) -> bool {
        matches!(self.sorts[sample], Sort::Object { .. })
    }

    fn measure_leads(&mut self, count: &Count) {
        let (favourite, samples) = (self.contenders[0], count.entries.len());
        let action = count.entries[favourite].action;
        let mut leads = Leads::new(samples - self.voters());

        let action_sizes = count.action_sizes(0..samples);
        if action_sizes.iter().filter(|size| **size > 0).count() > 1 {
            self.action_share =
                Some(action_sizes[action] as f64 / (samples + self.abandoned) as f64);
            leads.add(Lead::among(action_sizes));
        }
        let (objects, others): (Vec<usize>, Vec<usize>) = (0..samples)
            .filter(|&sample| count.entries[sample].action == action)
            .partition(|&sample| self.is_object(sample));
        let sizes = self.sizes_among(others.into_iter());
        leads.add(Lead::among(sizes.into_iter().chain([objects.len()])));
        if self.is_object(favourite) {
            count.actions[action]
                .fields
                .leads()
                .for_each(|lead| leads.add(lead));
        }
        self.leads = leads;
    }

    fn choose_method(&mut self, count: &Count, rules: Rules) {
        let samples = self.sorts.len();
        let favourite = self.contenders[0];
        let have_passed = count.entries[favourite].rank.has_passed;
        let refusals: Vec<usize> = (0..samples)
            .filter(|&sample| self.sorts[sample] == Sort::Refusal)
            .collect();
        if !have_passed && 2 * refusals.len() > samples {
            self.leads = Leads::new(0);
            self.leads
                .add(Lead::among([refusals.len(), samples - refusals.len()]));
            (self.method, self.contenders) = (Method::Decline, refusals);
            return;
        }

        let sizes = self.sizes_among_contenders();
        let objects = self
            .contenders
            .iter()
            .filter(|&&sample| self.is_object(sample));
        let automatic = rules.automatic_method(&Contest {
            sorts: self
                .contenders
                .iter()
                .map(|&sample| self.sorts[sample])
                .collect(),
            leader: match self.is_object(favourite) {
                true => objects.count(),
                false => self.group_of[favourite].map_or(0, |group| sizes[group]),
            },
            groups: sizes.iter().filter(|size| **size > 0).count(),
            has_majority: self.group_sizes().iter().any(|size| 2 * size > samples),
            have_passed,
        });
        self.is_beyond_a_vote = automatic != Method::Vote && rules.select != Select::Vote;
        self.method = match rules.select {
            Select::Auto | Select::Fields => automatic,
            Select::Vote => Method::Vote,
            Select::Judge => Method::Judge,
        };
    }
}

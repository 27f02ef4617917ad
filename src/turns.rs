//! A semaphore at which runs take turns, so that a small run does not wait behind a large one.
//!
//! Runs are told apart by their task, since a run and all that it invokes are polled on one.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::task;
use tokio::time::{Instant, sleep_until};

use crate::sync::lock;

/// Says when the next turn may begin.
pub trait Limit: Send + 'static {
    /// An answer of [`Opening::Now`] means that the turn has begun.
    fn try_begin(&mut self, in_progress: usize) -> Opening;
}

pub enum Opening {
    Now,
    /// Not before this time.
    At(Instant),
    /// Not before another turn ends.
    Full,
}

/// So many turns at once.
impl Limit for usize {
    fn try_begin(&mut self, in_progress: usize) -> Opening {
        if in_progress < *self {
            Opening::Now
        } else {
            Opening::Full
        }
    }
}

/// Clones share one queue.
pub struct Turns<L = usize>(Arc<Mutex<State<L>>>);

/// Ends when it is dropped.
pub struct Turn<L: Limit = usize>(Turns<L>);

struct State<L> {
    limit: L,
    in_progress: usize,
    queue: Queue,
    /// When a timer will next look at the queue.
    alarm: Option<Instant>,
}

impl<L: Limit> Turns<L> {
    pub fn new(limit: L) -> Self {
        Self(Arc::new(Mutex::new(State {
            limit,
            in_progress: 0,
            queue: Queue::default(),
            alarm: None,
        })))
    }

    /// Waits for a turn. Dropping the future gives up its place.
    pub async fn take(&self) -> Turn<L> {
        if let Some(mut waiter) = self.begin_or_queue() {
            // The sender is in the queue, which lives as long as `self`.
            let _ = (&mut waiter.granted).await;
        }
        Turn(self.clone())
    }

    pub fn in_progress(&self) -> usize {
        lock(&self.0).in_progress
    }

    /// Reads or tightens the limit. `work` is also given the number of turns in progress.
    pub fn with_limit<T>(&self, work: impl FnOnce(&mut L, usize) -> T) -> T {
        let state = &mut *lock(&self.0);
        work(&mut state.limit, state.in_progress)
    }

    /// Whether nothing else holds these turns, or one of them.
    pub fn is_unused(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }

    /// None when the turn could begin at once.
    fn begin_or_queue(&self) -> Option<Waiter<'_, L>> {
        let mut state = lock(&self.0);
        if state.queue.is_empty()
            && let Opening::Now = state.try_begin()
        {
            state.in_progress += 1;
            return None;
        }
        let (grant, granted) = oneshot::channel();
        state.queue.push(task::try_id(), grant);
        self.grant_turns(&mut state);
        Some(Waiter {
            turns: self,
            granted,
        })
    }

    fn end_turn(&self) {
        let mut state = lock(&self.0);
        state.in_progress -= 1;
        self.grant_turns(&mut state);
    }

    fn grant_turns(&self, state: &mut State<L>) {
        while state.queue.has_waiter() {
            match state.try_begin() {
                Opening::Now => state.in_progress += usize::from(state.queue.grant_next()),
                Opening::At(time) => return self.set_alarm(state, time),
                Opening::Full => return,
            }
        }
    }

    fn set_alarm(&self, state: &mut State<L>, time: Instant) {
        // There is no runtime while the program exits, and then nobody is left to wake.
        let Ok(runtime) = Handle::try_current() else {
            return;
        };
        if state.alarm.is_some_and(|alarm| alarm <= time) {
            return;
        }
        state.alarm = Some(time);
        let turns = self.clone();
        runtime.spawn(async move {
            sleep_until(time).await;
            let mut state = lock(&turns.0);
            state.alarm.take_if(|alarm| *alarm == time);
            turns.grant_turns(&mut state);
        });
    }
}

impl<L> Clone for Turns<L> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<L: Limit> State<L> {
    fn try_begin(&mut self) -> Opening {
        self.limit.try_begin(self.in_progress)
    }
}

impl<L: Limit> Drop for Turn<L> {
    fn drop(&mut self) {
        self.0.end_turn();
    }
}

struct Waiter<'a, L: Limit> {
    turns: &'a Turns<L>,
    granted: oneshot::Receiver<()>,
}

impl<L: Limit> Drop for Waiter<'_, L> {
    /// A turn that was granted just as its waiter left goes to the next.
    fn drop(&mut self) {
        self.granted.close();
        if self.granted.try_recv().is_ok() {
            self.turns.end_turn();
        }
    }
}

/// None for the program's main future, which is not a task.
type RunId = Option<task::Id>;

/// Serves the runs in a circle, and each run's waiters in their order of arrival.
#[derive(Default)]
struct Queue {
    runs: VecDeque<RunId>,
    /// Has a list for each of `runs`, and none is empty.
    waiters: HashMap<RunId, VecDeque<oneshot::Sender<()>>>,
}

impl Queue {
    fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    fn push(&mut self, run: RunId, waiter: oneshot::Sender<()>) {
        let waiters = self.waiters.entry(run).or_default();
        if waiters.is_empty() {
            self.runs.push_back(run);
        }
        waiters.push_back(waiter);
    }

    /// Removes those at the front who have left, so that no turn is spent on them.
    fn has_waiter(&mut self) -> bool {
        while let Some(run) = self.runs.front() {
            if !self.waiters[run][0].is_closed() {
                return true;
            }
            self.pop();
        }
        false
    }

    /// False if the waiter has just left.
    fn grant_next(&mut self) -> bool {
        self.pop().is_some_and(|waiter| waiter.send(()).is_ok())
    }

    fn pop(&mut self) -> Option<oneshot::Sender<()>> {
        let run = self.runs.pop_front()?;
        let waiters = self.waiters.get_mut(&run)?;
        let waiter = waiters.pop_front();
        if waiters.is_empty() {
            self.waiters.remove(&run);
        } else {
            self.runs.push_back(run);
        }
        waiter
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures_util::FutureExt;
    use futures_util::future::join_all;
    use tokio::time::sleep;

    use super::*;

    /// The second in which a run of `jobs`, each a second long, ends.
    fn run(turns: &Turns, jobs: usize) -> task::JoinHandle<u64> {
        let (turns, start) = (turns.clone(), Instant::now());
        tokio::spawn(async move {
            let job = || async {
                let _turn = turns.take().await;
                sleep(Duration::from_secs(1)).await;
            };
            join_all((0..jobs).map(|_| job())).await;
            start.elapsed().as_secs()
        })
    }

    #[tokio::test(start_paused = true)]
    async fn a_small_run_waits_for_one_turn_of_the_large_ones() {
        let turns = Turns::new(4);
        let large = [(); 3].map(|()| run(&turns, 20));
        let small = run(&turns, 1);
        assert_eq!(small.await.unwrap(), 2);
        let ends = join_all(large).await.into_iter().map(Result::unwrap);
        assert_eq!(ends.max(), Some(16));
    }

    #[tokio::test]
    async fn a_waiter_that_leaves_before_or_after_its_grant_costs_no_turn() {
        let turns = Turns::new(1);
        let first = turns.take().await;
        let mut waiters = [(); 3].map(|()| Box::pin(turns.take()));
        for waiter in &mut waiters {
            assert!(waiter.now_or_never().is_none());
        }
        let [before, after, last] = waiters;
        drop(before);
        drop(first);
        drop(after);
        drop(last.now_or_never().unwrap());
        assert_eq!(turns.in_progress(), 0);
    }
}

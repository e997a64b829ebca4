//! Distributes commits over parallel jobs, and falls back to one job if their tests collide.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError, RwLock};
use std::thread;
use std::time::Duration;

use reprogate_repo::CommitSummary;

use super::worker::{CommitOutcome, Worker};
use crate::bug::TestOptions;
use crate::exec::Console;
use crate::interrupt::catch_interrupts;
use crate::proof::Verdict;
use crate::reason::Result;
use crate::workspace::Workspace;

const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
const COLLISION_NOTE: &str = "The tests of two commits collided, so commits now run one at a time";

pub(super) enum JobMessage {
    Note(String),
    /// The outcome of the commit at this index.
    Outcome(usize, CommitOutcome),
}

/// Forwards the notes of a job that is copying its scratch checkout.
struct NoteForwarder(Sender<JobMessage>);

impl Console for NoteForwarder {
    fn print_step(&mut self, text: &str) {
        drop(self.0.send(JobMessage::Note(text.to_owned())));
    }
    fn print_output(&mut self, _: &[u8]) {}
    fn report_progress(&mut self, _: &str, _: usize, _: usize) {}
}

#[derive(Default)]
struct Queue {
    pending: VecDeque<usize>,
    /// The commits that were proven beside another job. A collision on base looks like a repro, so
    /// they are run again once tests are known to collide.
    proven_in_parallel: Vec<usize>,
}

struct Scheduler<'a> {
    commits: &'a [CommitSummary],
    queue: Mutex<Queue>,
    /// A job holds this lock while it runs tests: exclusively to run alone, and otherwise shared.
    test_lock: RwLock<()>,
    is_serial: AtomicBool,
}

/// Audits `commits` in up to `job_count` threads. `receive` is called on this thread with each
/// message, and with `None` after `PROGRESS_INTERVAL` without one.
pub(super) fn run_jobs(
    workspace: &Workspace,
    commits: &[CommitSummary],
    job_count: usize,
    options: &TestOptions,
    receive: &mut dyn FnMut(Option<JobMessage>),
) -> Result<()> {
    catch_interrupts()?;
    let job_count = job_count.min(commits.len());
    let queue = Mutex::new(Queue { pending: (0..commits.len()).collect(), ..Queue::default() });
    let scheduler = &Scheduler {
        commits,
        queue,
        test_lock: RwLock::default(),
        is_serial: (job_count == 1).into(),
    };
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        let mut jobs = Vec::new();
        for console in vec![sender; job_count].into_iter().map(NoteForwarder) {
            let (repo, config) =
                (workspace.repo.without_state_in_worktree()?, (*workspace.config).clone());
            jobs.push(scope.spawn(move || {
                let result = scheduler.run_job(Worker::new(repo, config, options), console);
                result.inspect_err(|_| scheduler.update_queue(|queue| queue.pending.clear()))
            }));
        }
        loop {
            match receiver.recv_timeout(PROGRESS_INTERVAL) {
                Err(RecvTimeoutError::Disconnected) => break,
                message => receive(message.ok()),
            }
        }
        jobs.into_iter()
            .try_for_each(|job| job.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

impl Scheduler<'_> {
    fn update_queue<T>(&self, update: impl FnOnce(&mut Queue) -> T) -> T {
        update(&mut self.queue.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn run_job(&self, mut worker: Worker, mut console: NoteForwarder) -> Result<()> {
        while let Some(index) = self.update_queue(|queue| queue.pending.pop_front()) {
            let commit = &self.commits[index];
            let mut parallel_outcome = None;
            if !self.is_serial.load(Ordering::Relaxed) {
                let _shared = self.test_lock.read();
                let outcome = worker.audit_commit(commit, &mut console)?;
                if !outcome.may_be_collision {
                    let is_proven = outcome.verdict == Verdict::Proven;
                    self.update_queue(|queue| {
                        queue.proven_in_parallel.extend(is_proven.then_some(index));
                    });
                    drop(console.0.send(JobMessage::Outcome(index, outcome)));
                    continue;
                }
                parallel_outcome = Some(outcome);
            }
            let _exclusive = self.test_lock.write();
            let outcome = worker.audit_commit(commit, &mut console)?;
            let has_collided =
                parallel_outcome.is_some_and(|first| first.verdict != outcome.verdict);
            if has_collided && !self.is_serial.swap(true, Ordering::Relaxed) {
                console.print_step(COLLISION_NOTE);
            }
            if self.is_serial.load(Ordering::Relaxed) {
                self.update_queue(|queue| queue.pending.extend(queue.proven_in_parallel.drain(..)));
            }
            drop(console.0.send(JobMessage::Outcome(index, outcome)));
        }
        Ok(())
    }
}

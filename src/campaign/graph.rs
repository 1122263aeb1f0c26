//! Jobs with dependencies and exclusive resources.
//!
//! The calling thread hands out the work. Jobs that only compute go to rayon. A job that needs a board waits here,
//! not on a worker, and then gets a thread of its own, since it spends its time waiting for replies.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::channel;

use crate::{Error, Result};

/// A job's place in its graph.
pub(super) type JobId = usize;

type Work<'a, R> = Box<dyn FnOnce(&[R]) -> Result<()> + Send + 'a>;

struct Job<'a, R> {
    /// Pools, of each of which it needs one member to itself.
    needs: &'a [&'a [R]],
    work: Option<Work<'a, R>>,
    waits_for: usize,
    unblocks: Vec<JobId>,
}

pub(super) struct Graph<'a, R> {
    jobs: Vec<Job<'a, R>>,
}

/// Only Linux gives a thread a priority of its own this way.
fn lower_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(15);
}

/// A free member of each pool. One that is `retired` is chosen only if its whole pool is.
fn choose<R: Clone + PartialEq>(needs: &[&[R]], busy: &[R], retired: &impl Fn(&R) -> bool) -> Option<Vec<R>> {
    let mut chosen: Vec<R> = Vec::new();
    for pool in needs {
        if !pool.iter().any(|member| chosen.contains(member)) {
            let hopeless = pool.iter().all(retired);
            chosen.push(pool.iter().find(|member| !busy.contains(member) && (hopeless || !retired(member)))?.clone());
        }
    }
    Some(chosen)
}

impl<'a, R: Clone + PartialEq + Send + Sync> Graph<'a, R> {
    pub fn new() -> Self {
        Self { jobs: Vec::new() }
    }

    /// Adds a job that starts after others. Its work is told which resources it holds.
    pub fn add(
        &mut self,
        after: &[JobId],
        needs: &'a [&'a [R]],
        work: impl FnOnce(&[R]) -> Result<()> + Send + 'a,
    ) -> JobId {
        let id = self.jobs.len();
        after.iter().for_each(|&earlier| self.jobs[earlier].unblocks.push(id));
        self.jobs.push(Job { needs, work: Some(Box::new(work)), waits_for: after.len(), unblocks: Vec::new() });
        id
    }

    /// Runs every job on so many workers, which may yield to other work. After a failure no more are started, and those under way are waited for.
    pub fn run(mut self, workers: usize, yields: bool, retired: impl Fn(&R) -> bool) -> Result<()> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(workers)
            .thread_name(|i| format!("xiloop-{i}"))
            .start_handler(move |_| {
                if yields {
                    lower_priority()
                }
            })
            .build();
        let pool =
            pool.map_err(|error| Error::Bench(format!("cannot start {workers} threads: {error}; try a lower --jobs")))?;
        let mut ready: [VecDeque<JobId>; 2] = Default::default();
        let queue = |job: &Job<R>| usize::from(!job.needs.is_empty());
        self.jobs
            .iter()
            .enumerate()
            .filter(|job| job.1.waits_for == 0)
            .for_each(|(id, job)| ready[queue(job)].push_back(id));
        let (mut busy, mut running, mut outcome) = (Vec::new(), [0; 2], Ok(()));
        let (report, reports) = channel();
        std::thread::scope(|threads| {
            pool.in_place_scope(|rayon| {
                loop {
                    for kind in [0, 1] {
                        // No job is queued on rayon: a worker that waits for polars would take it up, and its memory.
                        while let Some(&id) =
                            ready[kind].front().filter(|_| outcome.is_ok() && (kind == 1 || running[0] < workers))
                            && let Some(held) = choose(self.jobs[id].needs, &busy, &retired)
                            && let Some(work) = self.jobs[id].work.take()
                        {
                            ready[kind].pop_front();
                            running[kind] += 1;
                            busy.extend(held.iter().cloned());
                            let report = report.clone();
                            let task =
                                move || _ = report.send((id, catch_unwind(AssertUnwindSafe(|| work(&held))), held));
                            if kind == 0 { rayon.spawn(|_| task()) } else { _ = threads.spawn(task) }
                        }
                    }
                    if running == [0; 2] {
                        return outcome;
                    }
                    let (id, result, held) = reports.recv().expect("this thread holds a sender");
                    running[queue(&self.jobs[id])] -= 1;
                    busy.retain(|resource| !held.contains(resource));
                    outcome = outcome.and(result.unwrap_or_else(|panic| resume_unwind(panic)));
                    for next in std::mem::take(&mut self.jobs[id].unblocks) {
                        self.jobs[next].waits_for -= 1;
                        if self.jobs[next].waits_for == 0 {
                            ready[queue(&self.jobs[next])].push_back(next);
                        }
                    }
                }
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Barrier, Mutex};

    use super::*;

    #[test]
    fn a_resource_has_one_holder_while_other_work_goes_on() {
        let (holders, log, meeting) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()), Barrier::new(3));
        let (needs, mut graph): ([&[char]; 1], _) = ([&['a', 'b']], Graph::new());
        let (holders, log, meeting) = (&holders, &log, &meeting);
        let mut jobs: Vec<JobId> = (0..20)
            .map(|job| {
                graph.add(&[], &needs, move |held| {
                    assert!(!holders.lock().unwrap().contains(&held[0]));
                    holders.lock().unwrap().push(held[0]);
                    // Two boards and the only worker must all be in use at once, or this never ends.
                    if job < 2 {
                        meeting.wait();
                    }
                    log.lock().unwrap().push(job);
                    holders.lock().unwrap().retain(|holder| *holder != held[0]);
                    Ok(())
                })
            })
            .collect();
        jobs.push(graph.add(&[], &[], |_| Ok(_ = meeting.wait())));
        graph.add(&jobs, &[], |_| {
            log.lock().unwrap().push(99);
            Ok(())
        });
        graph.run(1, false, |_| false).unwrap();
        let log = log.lock().unwrap();
        assert_eq!((log.len(), log.last()), (21, Some(&99)));
    }

    #[test]
    fn a_failure_keeps_later_jobs_from_starting() {
        let mut graph = Graph::<char>::new();
        let first = graph.add(&[], &[], |_| Err(Error::Interrupted));
        graph.add(&[first], &[], |_| panic!("this job follows one that failed"));
        assert!(matches!(graph.run(2, false, |_| false), Err(Error::Interrupted)));
    }

    #[test]
    fn a_retired_resource_is_passed_over_while_another_lives() {
        let pool: [&[char]; 1] = [&['a', 'b']];
        assert_eq!(choose(&pool, &[], &|&r| r == 'a'), Some(vec!['b']));
        assert_eq!(choose(&pool, &['b'], &|&r| r == 'a'), None);
        assert_eq!(choose(&pool, &[], &|_| true), Some(vec!['a']));
    }
}

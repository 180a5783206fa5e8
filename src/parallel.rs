//! Runs jobs on several threads and delivers the results in order, with a bounded number of jobs in flight.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{LazyLock, Mutex, PoisonError, mpsc};
use std::thread;

/// More threads only add memory, because the thread that produces the jobs becomes the bottleneck.
const MAX_THREADS: usize = 6;
/// The number of jobs in flight for each thread, where each job has a large buffer.
const LARGE_JOBS_PER_THREAD: usize = 3;
/// The number of jobs in flight for each thread, where jobs are small and their durations vary.
const SMALL_JOBS_PER_THREAD: usize = 32;

static THREAD_COUNT: LazyLock<usize> = LazyLock::new(|| {
    thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MAX_THREADS)
});

/// Calls `map` with each of `jobs`, on any thread, and `sink` with the results in the order of the jobs.
///
/// `jobs` and `sink` run on the calling thread, which also runs `map` whenever it would otherwise block. So there are
/// never more threads than cores, and a thread with a long job is not preempted. At most `jobs_per_thread` jobs for
/// each thread are in flight, which bounds memory. A single job runs inline, so small inputs start no thread.
pub fn map_ordered<J: Send, R: Send, B>(
    jobs: impl Iterator<Item = J>,
    jobs_per_thread: usize,
    map: impl Fn(J) -> R + Sync,
    mut sink: impl FnMut(R) -> ControlFlow<B>,
) -> ControlFlow<B> {
    let mut jobs = jobs.fuse();
    let first_jobs = [jobs.next(), jobs.next()];
    let runs_inline = first_jobs[1].is_none() || *THREAD_COUNT == 1;
    let mut jobs = first_jobs.into_iter().flatten().chain(jobs);

    let slot_count = if runs_inline {
        1
    } else {
        jobs_per_thread * *THREAD_COUNT
    };
    let slots: Vec<Slot<J, R>> = (0..slot_count).map(|_| Slot::new()).collect();
    let mut flow = ControlFlow::Continue(());
    run_pipeline(Pipeline {
        slot_count,
        fill: &mut |index| {
            let job = jobs.next();
            let has_job = job.is_some();
            replace_value(&slots[index].job, job);
            has_job
        },
        run: &|index| {
            let job = replace_value(&slots[index].job, None);
            replace_value(&slots[index].result, job.map(&map));
        },
        deliver: &mut |index| {
            let result = replace_value(&slots[index].result, None);
            flow = sink(result.expect("the slot's job has run"));
            flow.is_continue()
        },
    });
    flow
}

/// Holds one job in flight, and then its result.
struct Slot<J, R> {
    job: Mutex<Option<J>>,
    result: Mutex<Option<R>>,
}

impl<J, R> Slot<J, R> {
    fn new() -> Self {
        Slot {
            job: Mutex::new(None),
            result: Mutex::new(None),
        }
    }
}

fn replace_value<T>(cell: &Mutex<Option<T>>, value: Option<T>) -> Option<T> {
    let mut guard = cell.lock().unwrap_or_else(PoisonError::into_inner);
    std::mem::replace(&mut guard, value)
}

/// The steps of [`map_ordered`], each of which takes the index of a slot.
///
/// It has no type parameters, so that threads and channels are compiled once and not for every caller.
struct Pipeline<'p> {
    slot_count: usize,
    /// Stores the next job in the slot. Returns `false` if there is none.
    fill: &'p mut dyn FnMut(usize) -> bool,
    /// Replaces the slot's job with its result.
    run: &'p (dyn Fn(usize) + Sync),
    /// Consumes the slot's result. Returns `false` to stop.
    deliver: &'p mut dyn FnMut(usize) -> bool,
}

fn run_pipeline(pipeline: Pipeline) {
    let Pipeline {
        slot_count,
        fill,
        run,
        deliver,
    } = pipeline;
    let (job_sender, job_receiver) = mpsc::channel();
    let queue = Mutex::new(job_receiver);
    let run_job = |index: usize| (index, catch_unwind(AssertUnwindSafe(|| run(index))));
    thread::scope(|scope| {
        // The sender is dropped when this closure returns, which ends the workers before the scope joins them.
        let job_sender = job_sender;
        let (outcome_sender, outcome_receiver) = mpsc::channel();
        for _ in 1..slot_count.min(*THREAD_COUNT) {
            let outcome_sender = outcome_sender.clone();
            let queue = &queue;
            scope.spawn(move || {
                while let Some(index) = wait_for_job(queue) {
                    if outcome_sender.send(run_job(index)).is_err() {
                        break;
                    }
                }
            });
        }

        let mut outcomes: Vec<Option<thread::Result<()>>> = (0..slot_count).map(|_| None).collect();
        let mut sent_count = 0;
        for delivered_count in 0.. {
            while sent_count - delivered_count < slot_count && fill(sent_count % slot_count) {
                job_sender
                    .send(sent_count % slot_count)
                    .expect("the receiver outlives this scope");
                sent_count += 1;
            }
            if delivered_count == sent_count {
                return;
            }
            let next_index = delivered_count % slot_count;
            while outcomes[next_index].is_none() {
                let finished = outcome_receiver.try_recv().ok();
                let (index, outcome) = finished
                    .or_else(|| try_take_job(&queue).map(run_job))
                    .or_else(|| outcome_receiver.recv().ok())
                    .expect("a worker sends an outcome for every job");
                outcomes[index] = Some(outcome);
            }
            if let Some(Err(panic)) = outcomes[next_index].take() {
                resume_unwind(panic);
            }
            if !deliver(next_index) {
                return;
            }
        }
    });
}

/// Blocks until `queue` has a job. Returns `None` once it is empty and its sender is dropped.
fn wait_for_job(queue: &Mutex<mpsc::Receiver<usize>>) -> Option<usize> {
    queue.lock().ok()?.recv().ok()
}

/// Takes a job from `queue` if that is possible without blocking.
fn try_take_job(queue: &Mutex<mpsc::Receiver<usize>>) -> Option<usize> {
    queue.try_lock().ok()?.try_recv().ok()
}

/// [`map_ordered`] for large jobs that can fail. Returns the first error in job order.
pub fn try_map_ordered<J: Send, R: Send>(
    jobs: impl Iterator<Item = anyhow::Result<J>>,
    map: impl Fn(J) -> anyhow::Result<R> + Sync,
    mut sink: impl FnMut(R) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let deliver = |result: anyhow::Result<R>| match result.and_then(&mut sink) {
        Ok(()) => ControlFlow::Continue(()),
        Err(error) => ControlFlow::Break(error),
    };
    match map_ordered(
        jobs,
        LARGE_JOBS_PER_THREAD,
        |job| job.and_then(&map),
        deliver,
    ) {
        ControlFlow::Continue(()) => Ok(()),
        ControlFlow::Break(error) => Err(error),
    }
}

/// [`map_ordered`] for many small jobs that all run.
pub fn for_each_ordered<J: Send, R: Send>(
    jobs: impl IntoIterator<Item = J>,
    map: impl Fn(J) -> R + Sync,
    mut sink: impl FnMut(R),
) {
    let _: ControlFlow<()> = map_ordered(jobs.into_iter(), SMALL_JOBS_PER_THREAD, map, |result| {
        sink(result);
        ControlFlow::Continue(())
    });
}

/// Returns the result of `map` for each of `items`, where one call takes microseconds, such as a few system calls.
pub fn map_slice<T: Sync, R: Send>(items: &[T], map: impl Fn(&T) -> R + Sync) -> Vec<R> {
    const ITEMS_PER_JOB: usize = 32;
    let mut results = Vec::with_capacity(items.len());
    let map_chunk = |chunk: &[T]| Vec::from_iter(chunk.iter().map(&map));
    for_each_ordered(items.chunks(ITEMS_PER_JOB), map_chunk, |chunk| {
        results.extend(chunk)
    });
    results
}

/// [`for_each_ordered`] in which at most one job that satisfies `is_large` runs at a time.
pub fn for_each_limiting_large<J: Send, R: Send>(
    jobs: impl IntoIterator<Item = J>,
    is_large: impl Fn(&J) -> bool + Sync,
    map: impl Fn(J) -> R + Sync,
    sink: impl FnMut(R),
) {
    let large_job_lock = Mutex::new(());
    let run_job = |job: J| {
        let _guard = is_large(&job).then(|| large_job_lock.lock());
        map(job)
    };
    for_each_ordered(jobs, run_job, sink);
}

/// Runs `background` on a new thread and `foreground` on the calling thread, and returns both results.
pub fn join<A: Send, B>(
    background: impl FnOnce() -> A + Send,
    foreground: impl FnOnce() -> B,
) -> (A, B) {
    thread::scope(|scope| {
        let handle = scope.spawn(background);
        let foreground_result = foreground();
        let background_result = handle.join().unwrap_or_else(|panic| resume_unwind(panic));
        (background_result, foreground_result)
    })
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn results_arrive_in_order_with_bounded_jobs_in_flight() {
        let produced_count = Cell::new(0);
        let jobs = (0..500usize).inspect(|_| produced_count.update(|count| count + 1));
        let mut results = Vec::new();
        let _: ControlFlow<()> = map_ordered(
            jobs,
            2,
            |job| job * 3,
            |result| {
                assert!(produced_count.get() - results.len() <= 2 * *THREAD_COUNT);
                results.push(result);
                ControlFlow::Continue(())
            },
        );
        assert!(results.into_iter().eq((0..500).map(|job| job * 3)));
    }

    #[test]
    fn the_first_error_in_job_order_ends_an_endless_input() {
        let map = |job: usize| {
            anyhow::ensure!(job < 7, "job {job}");
            Ok(())
        };
        let error = try_map_ordered((0..).map(Ok), map, Ok).unwrap_err();
        assert_eq!(error.to_string(), "job 7");
    }

    #[test]
    #[should_panic(expected = "job 5")]
    fn a_panic_in_a_job_reaches_the_caller() {
        for_each_ordered(0..50, |job| assert!(job != 5, "job {job}"), drop);
    }

    #[test]
    fn large_jobs_never_overlap() {
        let is_running = AtomicBool::new(false);
        let detect_overlap = |_| {
            let was_running = is_running.swap(true, Ordering::SeqCst);
            thread::yield_now();
            is_running.store(false, Ordering::SeqCst);
            was_running
        };
        for_each_limiting_large(
            0..50,
            |_| true,
            detect_overlap,
            |overlaps| assert!(!overlaps),
        );
    }
}

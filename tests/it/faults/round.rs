//! Several seeds side by side on one stack, whose servers are restarted under them all.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Barrier, Weak};
use std::thread;

use parking_lot::Mutex;

use super::run::Run;
use super::schedule::Schedule;
use super::stack::Stack;
use super::{Counts, until};

/// Adds to `counts`, and returns the seeds that failed. `abrupt` says whether Kafka and Neo4j are killed or stopped.
pub fn play(schedules: &[Schedule], abrupt: [bool; 2], counts: &mut Counts) -> Vec<u64> {
    let stack = Stack::start();
    let round = Round {
        stack: &stack,
        runs: Mutex::default(),
        first_steps: Barrier::new(schedules.len() + 1),
        restarts: Barrier::new(schedules.len() + 1),
        counts: Mutex::new(counts),
    };
    thread::scope(|scope| {
        let round = &round;
        let start = |schedule: &'_ Schedule| thread::Builder::new().name(format!("seed {}", schedule.seed));
        let runs: Vec<_> = schedules.iter().map(|it| start(it).spawn_scoped(scope, || round.follow(it))).collect();
        round.first_steps.wait();
        let restarted = catch_unwind(AssertUnwindSafe(|| round.restart_servers(abrupt)));
        round.restarts.wait();
        restarted.unwrap_or_else(|panic| resume_unwind(panic));
        let failed = runs.into_iter().map(|run| run.unwrap().join().is_err());
        schedules.iter().zip(failed).filter(|(_, failed)| *failed).map(|(schedule, _)| schedule.seed).collect()
    })
}

struct Round<'a> {
    stack: &'a Stack,
    runs: Mutex<Vec<Weak<Run<'a>>>>,
    first_steps: Barrier,
    restarts: Barrier,
    counts: Mutex<&'a mut Counts>,
}

/// Does it when dropped, so that a run that fails keeps nobody waiting.
struct Finally<F: FnMut()>(F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

impl<'a> Round<'a> {
    fn follow(&self, schedule: &'a Schedule) {
        let restarts = Finally(|| _ = self.restarts.wait());
        let first_step = Finally(|| _ = self.first_steps.wait());
        let run = Arc::new(Run::start(self.stack, schedule));
        self.runs.lock().push(Arc::downgrade(&run));
        let _report = Finally(|| {
            let own = run.counts.lock();
            eprintln!("{} {schedule:?} {own:?}", if thread::panicking() { "FAILED" } else { "passed" });
            own.iter().for_each(|(what, count)| *self.counts.lock().entry(what.clone()).or_default() += count);
        });
        let done = AtomicBool::new(false);
        thread::scope(|scope| {
            let _done = Finally(|| done.store(true, SeqCst));
            // In this order, they are also dropped in the right one after a panic.
            let (restarts, first_step) = (restarts, first_step);
            scope.spawn(|| run.feed_until(|| done.load(SeqCst)));
            run.step(&schedule.steps[0]);
            drop(first_step);
            schedule.steps[1..].iter().for_each(|step| run.step(step));
            drop(restarts);
        });
        run.audit();
        run.count(format!("runs with {:?} groups", schedule.protocol), 1);
        run.count(format!("runs with {:?} topics", schedule.shape), 1);
    }

    fn restart_servers(&self, abrupt: [bool; 2]) {
        for (server, abruptly) in ["kafka", "neo4j"].into_iter().zip(abrupt) {
            let runs: Vec<_> = self.runs.lock().iter().filter_map(Weak::upgrade).collect();
            let flows: Vec<_> = runs.iter().map(|run| run.flow()).collect();
            until("records are on their way", || {
                runs.iter().filter(|run| run.backlog() > 0).count() * 4 >= runs.len() * 3
            });
            let _down = (server == "kafka").then(|| self.stack.kafka_is_up.write());
            for run in runs.iter().filter(|run| run.backlog() > 0) {
                run.count(format!("fault {server} {}", if abruptly { "killed" } else { "restarted" }), 1);
            }
            self.stack.restart(server, abruptly);
            drop(flows);
        }
    }
}

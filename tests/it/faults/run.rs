//! One seed: three workers, each behind proxies of its own, and a schedule of faults.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;

use super::bolt_relay::Tap;
use super::feed::{Feed, WAVE};
use super::provider::Provider;
use super::proxy::Proxy;
use super::schedule::{Fault, Protocol, Schedule};
use super::stack::Stack;
use super::{Counts, kafka_relay, until};
use crate::support::{Process, Site, Topic};

/// The calls that a worker may have in flight.
pub const SLOTS: usize = 4;
pub const SESSION: Duration = Duration::from_secs(4);
pub const MAX_POLL_INTERVAL: Duration = Duration::from_secs(6);
/// With this many records unfinished, waves come only now and then.
const FULL_BACKLOG: usize = 5 * WAVE;
const BETWEEN_WAVES: Duration = Duration::from_millis(700);
const BETWEEN_WAVES_WHEN_FULL: Duration = Duration::from_secs(3);

pub struct Worker {
    pub process: Mutex<Process>,
    pub kafka: Proxy,
    pub bolt: Proxy,
    /// Whether it has not been told to go.
    pub staying: AtomicBool,
    _site: Site,
}

impl Worker {
    pub fn log(&self) -> String {
        self.process.lock().stderr()
    }

    pub fn signal(&self, name: &str) {
        self.process.lock().signal(name);
    }

    pub fn kill(&self) {
        self.staying.store(false, SeqCst);
        self.signal("KILL");
    }

    pub fn terminate(&self) {
        self.staying.store(false, SeqCst);
        assert!(self.process.lock().is_running(), "a worker has stopped by itself");
        self.signal("TERM");
        until("the worker exits", || !self.process.lock().is_running());
        let status = self.process.lock().status().unwrap();
        assert!(status.success(), "on SIGTERM a worker ended with {status}");
    }
}

pub struct Run<'a> {
    pub stack: &'a Stack,
    pub schedule: &'a Schedule,
    pub feed: Mutex<Feed>,
    pub provider: Provider,
    pub tap: Arc<Tap>,
    pub dead_letters: OnceLock<Topic>,
    /// Every worker that was ever started, by its number.
    workers: Mutex<Vec<Arc<Worker>>>,
    pub freezes: Mutex<Vec<(usize, Timestamp)>>,
    pub counts: Mutex<Counts>,
    /// How many faults want records to flow.
    demand: AtomicUsize,
    sent: AtomicUsize,
}

/// Records flow until it is dropped.
pub struct Flow<'a>(&'a AtomicUsize);

impl Drop for Flow<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

impl<'a> Run<'a> {
    pub fn start(stack: &'a Stack, schedule: &'a Schedule) -> Self {
        let run = Self {
            stack,
            schedule,
            feed: Mutex::new(Feed::new(stack.setting("KAFKA_BROKERS"), schedule)),
            provider: Provider::start(),
            tap: Arc::default(),
            dead_letters: OnceLock::new(),
            workers: Mutex::default(),
            freezes: Mutex::default(),
            counts: Mutex::new(BTreeMap::new()),
            demand: AtomicUsize::new(0),
            sent: AtomicUsize::new(0),
        };
        if !schedule.has(Fault::DeadLetterTopicMissing) {
            run.create_dead_letters();
        }
        for worker in [(); 3].map(|()| run.add_worker()) {
            until("the worker has partitions", || worker.log().contains("assigned"));
        }
        run
    }

    /// Runs share the labels, and so the gates.
    pub fn workspace(&self) -> String {
        format!("seed{}", self.schedule.seed)
    }

    pub fn add_worker(&self) -> Arc<Worker> {
        let topic = self.feed.lock().topic.name.clone();
        let mut workers = self.workers.lock();
        let kafka = kafka_relay::proxy(self.stack.setting("KAFKA_BROKERS"), None);
        let bolt = self.tap.proxy(self.stack.setting("NEO4J_URL"), workers.len());
        let site = (self.stack.site(&format!("bolt://{}", bolt.address)).with_model(&self.provider.model))
            .set("store.silence_seconds", "3")
            .set("llm.api_key", &format!("worker-{}", workers.len()))
            .set("llm.max_concurrency", &SLOTS.to_string())
            .set("llm.timeout_seconds", if self.schedule.has(Fault::ModelHanging) { "5" } else { "120" })
            .set("kafka.brokers", &kafka.address.to_string())
            .set("kafka.topics", &topic)
            .set("kafka.group", &topic)
            .set("kafka.properties.reconnect_backoff_max_ms", "1000")
            .set("kafka.properties.max_poll_interval_ms", &MAX_POLL_INTERVAL.as_millis().to_string());
        let site = match self.schedule.protocol {
            Protocol::Classic => site.set("kafka.properties.session_timeout_ms", &SESSION.as_millis().to_string()),
            Protocol::Kip848 => site.set("kafka.properties.group_protocol", "consumer"),
        };
        let process = Mutex::new(site.spawn(&["worker", "--workspace", &self.workspace()]));
        let worker = Arc::new(Worker { process, kafka, bolt, staying: true.into(), _site: site });
        workers.push(worker.clone());
        worker
    }

    pub fn workers(&self) -> Vec<Arc<Worker>> {
        self.workers.lock().clone()
    }

    pub fn create_dead_letters(&self) {
        self.with_feed(|feed| self.dead_letters.get_or_init(|| feed.topic.dead_letters(&[])));
    }

    pub fn with_feed<T>(&self, action: impl FnOnce(&mut Feed) -> T) -> T {
        let (_up, mut feed) = (self.stack.kafka_is_up.read(), self.feed.lock());
        let result = action(&mut feed);
        self.sent.store(feed.sent, SeqCst);
        result
    }

    /// The records that are produced and not yet in the store.
    pub fn backlog(&self) -> usize {
        self.sent.load(SeqCst).saturating_sub(self.tap.durable.lock().len())
    }

    pub fn flow(&self) -> Flow<'_> {
        self.demand.fetch_add(1, SeqCst);
        Flow(&self.demand)
    }

    pub fn feed_until(&self, done: impl Fn() -> bool) {
        let mut last = Instant::now();
        while !done() {
            let pause = if self.backlog() < FULL_BACKLOG { BETWEEN_WAVES } else { BETWEEN_WAVES_WHEN_FULL };
            if self.demand.load(SeqCst) > 0 && last.elapsed() > pause {
                self.with_feed(Feed::wave);
                last = Instant::now();
            }
            thread::sleep(Duration::from_millis(50));
        }
    }

    pub fn count(&self, what: impl Into<String>, number: usize) {
        *self.counts.lock().entry(what.into()).or_default() += number;
    }

    pub fn step(&self, faults: &[Fault]) {
        let _flow = self.flow();
        thread::scope(|scope| {
            for fault in faults {
                scope.spawn(move || {
                    self.strike(*fault);
                    self.count(format!("fault {fault:?}"), 1);
                });
            }
        });
    }
}

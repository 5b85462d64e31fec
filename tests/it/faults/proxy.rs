//! A TCP proxy on loopback whose connections can be cut and stalled.

use std::io::{self, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

/// Relays one connection, message by message, until either side ends it.
pub trait Relay: Send + Sync + 'static {
    fn requests(&self, link: &Link) -> io::Result<()>;
    fn replies(&self, link: &Link) -> io::Result<()>;
}

#[derive(Default)]
struct Switches {
    links: Mutex<Vec<Weak<Link>>>,
    stalled: AtomicBool,
    held_messages: AtomicUsize,
    closed: AtomicBool,
}

pub struct Link {
    pub client: TcpStream,
    pub server: TcpStream,
    switches: Arc<Switches>,
    silenced: AtomicBool,
}

impl Link {
    pub fn cut(&self) {
        for side in [&self.client, &self.server] {
            let _ = side.shutdown(Shutdown::Both);
        }
    }

    /// From now on nothing passes, not even the news that one side has gone.
    pub fn silence(&self) {
        self.silenced.store(true, SeqCst);
    }

    pub fn send(&self, mut side: &TcpStream, message: &[u8]) -> io::Result<()> {
        self.switches.held_messages.fetch_add(self.switches.stalled.load(SeqCst).into(), SeqCst);
        self.wait_until_open();
        side.write_all(message)
    }

    fn wait_until_open(&self) {
        while (self.switches.stalled.load(SeqCst) || self.silenced.load(SeqCst)) && !self.switches.closed.load(SeqCst) {
            thread::sleep(Duration::from_millis(50));
        }
    }
}

pub struct Proxy {
    pub address: SocketAddr,
    switches: Arc<Switches>,
}

impl Proxy {
    /// `relay` is called for each connection, with the proxy's own port.
    pub fn start<R: Relay>(target: &str, relay: impl Fn(u16) -> R + Send + 'static) -> Self {
        let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), target.to_owned());
        let proxy = Self { address: listener.local_addr().unwrap(), switches: Arc::default() };
        let (switches, port) = (proxy.switches.clone(), proxy.address.port());
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !switches.closed.load(SeqCst)) {
                let Ok(server) = TcpStream::connect(&target) else { continue };
                let _ = (client.set_nodelay(true), server.set_nodelay(true));
                let link = Arc::new(Link { client, server, switches: switches.clone(), silenced: false.into() });
                switches.links.lock().push(Arc::downgrade(&link));
                thread::spawn({
                    let relay = relay(port);
                    move || serve(&link, &relay)
                });
            }
        });
        proxy
    }

    /// Returns how many connections there were.
    pub fn cut(&self) -> usize {
        self.switches.links.lock().drain(..).filter_map(|link| link.upgrade()).map(|link| link.cut()).count()
    }

    /// Holds back every message while `during` runs. It is told how many are held so far.
    pub fn stall(&self, during: impl FnOnce(&dyn Fn() -> usize)) {
        self.switches.held_messages.store(0, SeqCst);
        self.switches.stalled.store(true, SeqCst);
        during(&|| self.switches.held_messages.load(SeqCst));
        self.switches.stalled.store(false, SeqCst);
    }
}

fn serve(link: &Link, relay: &impl Relay) {
    thread::scope(|scope| {
        scope.spawn(|| {
            let _ = relay.replies(link);
            link.wait_until_open();
            link.cut();
        });
        let _ = relay.requests(link);
        link.wait_until_open();
        // Replies are still read, as they tell whether a dead worker's last commit went through.
        let _ = link.server.shutdown(Shutdown::Write);
    });
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.cut();
        self.switches.closed.store(true, SeqCst);
        // Wakes the listener.
        let _ = TcpStream::connect(self.address);
    }
}

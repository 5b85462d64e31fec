//! The views of the spaces that were read last, each brought up to date before it is read again.

use std::sync::{Arc, Weak};
use std::time::Duration;

use hashlink::LruCache;
use parking_lot::Mutex;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};

use super::view::View;
use crate::domain::Space;
use crate::pipeline::ledger::{Ledger, Snapshot, Turns};
use crate::sinks::{Result, StoreError};

/// A subject's space and the shared one stay whatever their size, or each would push the other out.
const ALWAYS_KEPT: usize = 2;
/// How long erased text may stay in the view of a space that nobody reads.
const SWEEP_EVERY: Duration = Duration::from_secs(30);
const SWEPT_AT_ONCE: usize = 100;

type Shelf = Arc<RwLock<Option<View>>>;
pub type Viewed = OwnedRwLockReadGuard<Option<View>, View>;

pub struct Cache {
    ledger: Arc<Ledger>,
    limit: usize,
    shelves: Mutex<Shelves>,
    /// A view takes memory before it is counted. They are not the ledger's, so that no recall waits for an erasure.
    loads: Turns,
}

struct Shelves {
    /// Each with its size when it was last read.
    spaces: LruCache<Space, (Shelf, usize)>,
    bytes: usize,
}

impl Cache {
    pub fn new(ledger: Arc<Ledger>, limit: usize) -> Arc<Self> {
        let shelves = Mutex::new(Shelves { spaces: LruCache::new_unbounded(), bytes: 0 });
        let cache = Arc::new(Self { ledger, limit, shelves, loads: Turns::default() });
        tokio::spawn(Self::keep_sweeping(Arc::downgrade(&cache)));
        cache
    }

    async fn keep_sweeping(cache: Weak<Self>) {
        loop {
            tokio::time::sleep(SWEEP_EVERY).await;
            let Some(cache) = cache.upgrade() else { return };
            if let Err(error) = cache.sweep().await {
                tracing::debug!(%error, "cannot look for erasures");
            }
        }
    }

    /// Frees the views of the spaces that have lost a record.
    pub async fn sweep(&self) -> Result<()> {
        let shelved = |(space, (shelf, _)): (&Space, &(Shelf, _))| (space.clone(), Arc::downgrade(shelf));
        let (spaces, shelves): (Vec<_>, Vec<_>) = self.shelves.lock().spaces.iter().map(shelved).unzip();
        for (spaces, shelves) in spaces.chunks(SWEPT_AT_ONCE).zip(shelves.chunks(SWEPT_AT_ONCE)) {
            for ((space, shelf), snapshot) in spaces.iter().zip(shelves).zip(self.ledger.snapshots(spaces).await?) {
                // One that is being brought up to date needs no sweeping.
                let Some(guard) = shelf.upgrade().and_then(|shelf| shelf.try_read_owned().ok()) else { continue };
                let Some(view) = guard.as_ref().filter(|view| snapshot.as_ref() != Some(&view.snapshot)) else {
                    continue;
                };
                if snapshot.map(|it| it.header()).transpose()?.is_none_or(|it| it.may_have_lost(&view.header)) {
                    self.release(space);
                }
            }
        }
        Ok(())
    }

    /// Those of the spaces that hold anything. A shared space must come last, so that all readers lock in one order.
    pub async fn views(self: &Arc<Self>, spaces: &[Space]) -> Result<Vec<Viewed>> {
        let mut views = Vec::new();
        for (space, snapshot) in spaces.iter().zip(self.ledger.snapshots(spaces).await?) {
            match snapshot {
                Some(snapshot) => views.extend(self.view(space, snapshot).await?),
                None => self.release(space),
            }
        }
        Ok(views)
    }

    async fn view(self: &Arc<Self>, space: &Space, snapshot: Snapshot) -> Result<Option<Viewed>> {
        let shelf = self.shelf(space);
        let guard = shelf.clone().read_owned().await;
        if let Ok(view) =
            OwnedRwLockReadGuard::try_map(guard, |view| view.as_ref().filter(|it| it.snapshot == snapshot))
        {
            self.weigh(space, view.bytes());
            return Ok(Some(view));
        }
        // A task of its own, so that a caller who gives up does not waste a long load.
        let (cache, space) = (self.clone(), space.clone());
        let refreshed = tokio::spawn(async move {
            let mut guard = shelf.write_owned().await;
            let result = cache.refresh(&mut guard, &space, snapshot).await;
            match guard.as_ref() {
                Some(view) => cache.weigh(&space, view.bytes()),
                None => cache.release(&space),
            }
            result.map(|()| OwnedRwLockReadGuard::try_map(guard.downgrade(), Option::as_ref).ok())
        });
        refreshed.await.map_err(|_| StoreError::Unavailable("the reading of a space was broken off".into()))?
    }

    /// Makes the view at least as new as the snapshot.
    async fn refresh(&self, shelved: &mut Option<View>, space: &Space, snapshot: Snapshot) -> Result<()> {
        let header = snapshot.header()?;
        let is_large = header.is_large();
        if let Some(view) = shelved
            && (view.snapshot == snapshot
                || view.header.includes(&header)
                || view.follow(&self.ledger, snapshot, header).await?)
        {
            return Ok(());
        }
        *shelved = None;
        let load = async {
            // The wait may have been long.
            if let Some(Some(snapshot)) = self.ledger.snapshots(std::slice::from_ref(space)).await?.pop() {
                *shelved = Some(View::load(&self.ledger, snapshot).await?);
            }
            Ok(())
        };
        self.loads.take(is_large, load).await
    }

    fn shelf(&self, space: &Space) -> Shelf {
        let spaces = &mut self.shelves.lock().spaces;
        spaces.get(space).map(|(shelf, _)| shelf.clone()).unwrap_or_else(|| {
            let shelf = Shelf::default();
            spaces.insert(space.clone(), (shelf.clone(), 0));
            shelf
        })
    }

    fn weigh(&self, space: &Space, size: usize) {
        // Dropped after the lock is, since freeing a large index takes a while.
        let mut evicted = Vec::new();
        let Shelves { spaces, bytes } = &mut *self.shelves.lock();
        if let Some((_, old)) = spaces.get_mut(space) {
            *bytes = *bytes + size - std::mem::replace(old, size);
        }
        while *bytes > self.limit
            && spaces.len() > ALWAYS_KEPT
            && let Some((_, (shelf, size))) = spaces.remove_lru()
        {
            *bytes -= size;
            evicted.push(shelf);
        }
    }

    pub fn release(&self, space: &Space) {
        let mut shelves = self.shelves.lock();
        let released = shelves.spaces.remove(space);
        shelves.bytes -= released.as_ref().map_or(0, |(_, size)| *size);
        drop(shelves);
    }

    pub fn bytes(&self) -> usize {
        self.shelves.lock().bytes
    }
}

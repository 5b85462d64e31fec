//! Looks at a store without making or changing one.

use std::fs::File;
use std::path::Path;

use super::{Access, Result, Store, StoreError, format};
use crate::domain::Digest;

/// Whether `url` names a SQLite store that has not been made yet. It is an error if it could not be.
pub fn is_unmade_file(url: &str) -> Result<bool> {
    if url.contains("://") || Path::new(url).metadata().is_ok_and(|file| file.len() > 0) {
        return Ok(false);
    }
    let neighbour = format!("{url}-{}", Digest::random());
    match File::create_new(&neighbour).and_then(|_| std::fs::remove_file(&neighbour)) {
        Ok(()) => Ok(true),
        Err(error) => Err(StoreError::Refused(format!("cannot make the file {url}: {error}"))),
    }
}

/// The store's format, or `None` if it holds nothing of ours. It takes a write lock, and rolls that back.
pub async fn try_writing(store: &dyn Store) -> Result<Option<String>> {
    let format = store.begin(Access::Write).await?.lock(&[format::KEY.to_owned()]).await?.pop();
    Ok(format.map(|(_, format)| format.escape_ascii().to_string()))
}

//! Accepts connections, and bounds what a slow or silent client can hold.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

use crate::config::ServeSettings;

/// Most connections are idle between requests. Any more wait in the kernel's queue.
const CONNECTIONS_PER_REQUEST: usize = 16;
/// It is also the longest head of a request.
const BUFFER_BYTES: usize = 64 << 10;

/// After `shutdown` it accepts no more, and resolves once the requests under way are answered.
pub async fn serve(mut listener: TcpListener, router: Router, settings: &ServeSettings, shutdown: CancellationToken) {
    let patience = Duration::from_secs(settings.client_timeout_seconds.get().into());
    let connections = Arc::new(Semaphore::new(usize::from(settings.max_requests.get()) * CONNECTIONS_PER_REQUEST));
    let (mut http, graceful) = (http1::Builder::new(), GracefulShutdown::new());
    http.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(BUFFER_BYTES);
    loop {
        let next = async { (connections.clone().acquire_owned().await, Listener::accept(&mut listener).await) };
        let Some((place, (stream, _))) = shutdown.run_until_cancelled(next).await else { break };
        _ = stream.set_nodelay(true);
        let mut stream = TimeoutWriter::new(stream);
        stream.set_timeout(Some(patience));
        let service = TowerToHyperService::new(router.clone());
        let connection = graceful.watch(http.serve_connection(TokioIo::new(Box::pin(stream)), service));
        tokio::spawn(async move { drop((connection.await, place)) });
    }
    drop(listener);
    graceful.shutdown().await;
}

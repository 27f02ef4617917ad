//! Accepts connections, drops clients that stall, and drains on shutdown. `axum::serve` has no
//! such timeouts.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::Request;
use futures_util::FutureExt;
use futures_util::future::join_all;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};
use tower::ServiceExt;

use super::client_stream::ClientStream;
use super::server::Server;
use super::service::service;
use crate::kernel::GRACE_PERIOD;

/// The usual 128 drops connections when hundreds arrive together.
const BACKLOG: u32 = 4096;
/// How long the last answers have to reach their callers.
const TIME_TO_SEND: Duration = Duration::from_secs(1);
/// How long the store has to take the last of the keys' usage.
const TIME_TO_FLUSH: Duration = Duration::from_secs(3);
const TIME_BETWEEN_WARNINGS: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}: {cause}. Choose another address with --listen")]
pub struct BindError {
    address: SocketAddr,
    cause: io::Error,
}

pub fn bind(address: SocketAddr) -> Result<TcpListener, BindError> {
    listen(address).map_err(|cause| BindError { address, cause })
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) => TcpSocket::new_v6()?,
    };
    // On Windows this would let two servers share the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Serves until `stop` returns. Running work may then finish, until the grace period ends or
/// `stop` returns again. That is the deadline of the runs that are left.
pub async fn serve(listener: TcpListener, server: Server, mut stop: impl AsyncFnMut()) {
    let server = Arc::new(server);
    let connections = GracefulShutdown::new();
    tokio::select! {
        () = accept_forever(listener, server.clone(), &connections) => {}
        () = stop() => {}
    }

    drain(&server, connections, &mut stop).await;
    let keys = server.settings.api_keys.named();
    let flushing = join_all(keys.map(|key| key.flush()));
    tokio::select! {
        // A failure has been logged. What is not given back stays reserved.
        _ = timeout(TIME_TO_FLUSH, flushing) => {}
        () = stop() => {}
    }
}

async fn drain(server: &Server, connections: GracefulShutdown, stop: &mut impl AsyncFnMut()) {
    let runs = server.admission.runs_in_flight();
    tracing::info!(runs, "shutting down once running work has finished");
    let mut drained = std::pin::pin!(async {
        connections.shutdown().await;
        server.admission.stored_runs.drained().await;
    });
    tokio::select! {
        () = &mut drained => return,
        () = sleep(server.settings.shutdown_grace) => {}
        () = stop() => {}
    }

    let runs = server.admission.runs_in_flight();
    if runs > 0 {
        tracing::warn!(
            runs,
            "ending the runs that are left with their best answers so far"
        );
    }
    server.admission.close();
    tokio::select! {
        () = drained => {}
        () = sleep(GRACE_PERIOD + TIME_TO_SEND) => {}
        () = stop() => {}
    }
}

async fn accept_forever(
    listener: TcpListener,
    server: Arc<Server>,
    connections: &GracefulShutdown,
) {
    let client_timeout = server.settings.client_timeout;
    let max_connections = server.settings.max_connections;
    let room = Arc::new(Semaphore::new(max_connections));
    let mut next_warning = Instant::now();
    let service = service(server).map_request(|request: Request<Incoming>| request.map(Body::new));
    let service = TowerToHyperService::new(service);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new());
    http.header_read_timeout(client_timeout);
    loop {
        if room.available_permits() == 0 && Instant::now() >= next_warning {
            tracing::warn!(
                "clients wait to be accepted, because the limit on open files leaves room for only \
                 {max_connections}: raise it (ulimit -n)"
            );
            next_warning = Instant::now() + TIME_BETWEEN_WARNINGS;
        }
        let place = room.clone().acquire_owned().await;
        match listener.accept().await {
            Ok((stream, _)) => {
                let stream = TokioIo::new(ClientStream::new(stream, client_timeout));
                // When room is short, an idle connection must not keep another client out.
                http.keep_alive(room.available_permits() >= max_connections / 2);
                let connection = connections.watch(http.serve_connection(stream, service.clone()));
                tokio::spawn(connection.map(|_| drop(place)));
            }
            Err(error) => {
                tracing::warn!("cannot accept: {error}");
                // The process is most likely out of file descriptors, which only time cures.
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

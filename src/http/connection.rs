//! Accepts connections, drops clients that stall, and drains on shutdown. `axum::serve` has no
//! such timeouts.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket};
use tokio::time::sleep;
use tower::ServiceExt;

use super::client_stream::ClientStream;
use super::server::Server;
use super::service::service;

/// The usual 128 drops connections when hundreds arrive together.
const BACKLOG: u32 = 4096;

#[derive(Debug, thiserror::Error)]
#[error("cannot listen on {address}: {cause}. Choose another address with --listen")]
pub struct BindError {
    address: SocketAddr,
    cause: io::Error,
}

pub fn bind(address: SocketAddr) -> Result<TcpListener, BindError> {
    raise_open_file_limit();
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
/// `stop` returns again.
pub async fn serve(listener: TcpListener, server: Server, mut stop: impl AsyncFnMut()) {
    let server = Arc::new(server);
    let connections = GracefulShutdown::new();
    tokio::select! {
        () = accept_forever(listener, server.clone(), &connections) => {}
        () = stop() => {}
    }

    let runs = server.admission.runs_in_flight();
    tracing::info!(runs, "shutting down once running work has finished");
    tokio::select! {
        () = connections.shutdown() => {}
        () = sleep(server.settings.shutdown_grace) => {}
        () = stop() => {}
    }

    let runs = server.admission.runs_in_flight();
    if runs > 0 {
        tracing::warn!(runs, "cancelling the runs that have not finished");
    }
}

async fn accept_forever(
    listener: TcpListener,
    server: Arc<Server>,
    connections: &GracefulShutdown,
) {
    let client_timeout = server.settings.client_timeout;
    let service = service(server).map_request(|request: Request<Incoming>| request.map(Body::new));
    let service = TowerToHyperService::new(service);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new());
    http.header_read_timeout(client_timeout);
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let stream = TokioIo::new(ClientStream::new(stream, client_timeout));
                let connection = http.serve_connection(stream, service.clone());
                tokio::spawn(connections.watch(connection));
            }
            Err(error) => {
                tracing::warn!("cannot accept: {error}");
                // The process is most likely out of file descriptors, which only time cures.
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

/// The soft limit is often 1,024, far below the runs and calls that the server admits.
fn raise_open_file_limit() {
    #[cfg(target_os = "linux")]
    // SAFETY: both calls only read or write the struct that they are given.
    unsafe {
        let mut limit = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 {
            limit.rlim_cur = limit.rlim_cur.max(limit.rlim_max.min(1 << 16));
            libc::setrlimit(libc::RLIMIT_NOFILE, &limit);
        }
    }
}

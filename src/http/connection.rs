//! Accepts connections, drops clients that stall, and drains on shutdown. `axum::serve` has no such timeouts.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use axum::http::Request;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{Sleep, sleep};
use tower::ServiceExt;

use super::{Server, service};

/// The usual 128 drops connections when hundreds arrive together.
const BACKLOG: u32 = 4096;
const LINGER: Duration = Duration::from_secs(2);

pub fn bind(address: SocketAddr) -> Result<TcpListener, String> {
    raise_open_file_limit();
    let listen = || {
        let socket = if address.is_ipv4() {
            TcpSocket::new_v4()
        } else {
            TcpSocket::new_v6()
        }?;
        // On Windows this would let two servers share the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().map_err(|error| {
        format!("cannot listen on {address}: {error}. Choose another address with --listen")
    })
}

/// Serves until `stop` returns, then lets running work finish for the grace period, or until it returns again.
pub async fn serve(listener: TcpListener, server: Server, mut stop: impl AsyncFnMut()) {
    let (client_timeout, grace) = (
        server.settings.client_timeout,
        server.settings.shutdown_grace,
    );
    let admission = server.admission.clone();
    let service =
        service(Arc::new(server)).map_request(|request: Request<Incoming>| request.map(Body::new));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(client_timeout);
    let connections = GracefulShutdown::new();
    let accept =
        async {
            loop {
                let Ok((stream, _)) = listener
                    .accept()
                    .await
                    .inspect_err(|error| tracing::warn!("cannot accept: {error}"))
                else {
                    // Most likely out of file descriptors, which only time cures.
                    sleep(Duration::from_millis(100)).await;
                    continue;
                };
                // An event should leave when it is written. Failing to ask for that is no reason to refuse the client.
                let _ = stream.set_nodelay(true);
                let stream = TokioIo::new(Impatient {
                    stream,
                    patience: client_timeout,
                    stalled: None,
                    lingering: None,
                });
                tokio::spawn(connections.watch(
                    http.serve_connection(stream, TowerToHyperService::new(service.clone())),
                ));
            }
        };
    tokio::select! { () = accept => {}, () = stop() => {} }
    drop(listener);
    tracing::info!(
        runs = admission.runs_in_flight(),
        "shutting down once running work has finished"
    );
    tokio::select! { () = connections.shutdown() => {}, () = sleep(grace) => {}, () = stop() => {} }
    if admission.runs_in_flight() > 0 {
        tracing::warn!(
            runs = admission.runs_in_flight(),
            "cancelling the runs that have not finished"
        );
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

/// A stream whose writes fail once the peer has read nothing for `patience`.
struct Impatient {
    stream: TcpStream,
    patience: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
    lingering: Option<Pin<Box<Sleep>>>,
}

impl AsyncRead for Impatient {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Impatient {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if let Poll::Ready(written) = Pin::new(&mut self.stream).poll_write_vectored(cx, slices) {
            self.stalled = None;
            return Poll::Ready(written);
        }
        let patience = self.patience;
        ready!(
            self.stalled
                .get_or_insert_with(|| Box::pin(sleep(patience)))
                .as_mut()
                .poll(cx)
        );
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let Self {
            stream, lingering, ..
        } = &mut *self;
        if lingering.is_none() {
            ready!(Pin::new(&mut *stream).poll_shutdown(cx))?;
        }
        // Closing with a refused body still unread resets the connection, and the client never sees the refusal.
        let lingering = lingering.get_or_insert_with(|| Box::pin(sleep(LINGER)));
        let mut scrap = [0; 8192];
        while lingering.as_mut().poll(cx).is_pending() {
            let mut unread = ReadBuf::new(&mut scrap);
            if ready!(Pin::new(&mut *stream).poll_read(cx, &mut unread)).is_err()
                || unread.filled().is_empty()
            {
                break;
            }
        }
        Poll::Ready(Ok(()))
    }
}

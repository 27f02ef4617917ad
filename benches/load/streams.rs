//! Memory with 2,000 event streams open.
//!
//! One in ten is never read, and those get 50 times the events of the others.

use std::time::Duration;

use futures_util::future::try_join_all;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpSocket, TcpStream};

use crate::Result;
use crate::client::{BEST_OF_N, QUESTION, http, read_events, runs_in_flight};
use crate::mock::{Mock, Model, STREAM_SECONDS};
use crate::server::{NO_PROVIDER_LIMIT, Server};

const READ: usize = 1800;
const UNREAD: usize = 200;
const REPORT_SECONDS: usize = 5;

pub async fn run(mock: &Mock) -> Result<()> {
    let (server, http) = (Server::thinktwice(mock, NO_PROVIDER_LIMIT).await?, http()?);
    println!("| Second | Runs in flight | Memory, MiB |\n| --- | --- | --- |");
    println!("| 0 | 0 | {:.0} |", server.resident_mib()?);

    let _unread = try_join_all((0..UNREAD).map(|_| open_unread(&server))).await?;
    let url = format!("http://{}{BEST_OF_N}", server.address);
    let body = json!({"model": Model::Drip, "n": 2, "prompt": QUESTION});
    let readers = try_join_all((0..READ).map(|_| read_events(http.post(&url).json(&body))));
    let report = async {
        let mut most = 0;
        for second in (REPORT_SECONDS..STREAM_SECONDS).step_by(REPORT_SECONDS) {
            tokio::time::sleep(Duration::from_secs(REPORT_SECONDS as u64)).await;
            let runs = runs_in_flight(&http, &server).await?;
            println!("| {second} | {runs} | {:.0} |", server.resident_mib()?);
            most = runs.max(most);
        }
        if most == READ + UNREAD {
            Result::Ok(())
        } else {
            Err(format!("only {most} streams were open at once").into())
        }
    };
    tokio::try_join!(readers, report)?;
    println!(
        "\nAll {READ} streams that were read ended in `done`. Peak memory: {:.0} MiB.",
        server.peak_mib()?
    );
    Ok(())
}

async fn open_unread(server: &Server) -> Result<TcpStream> {
    let socket = TcpSocket::new_v4()?;
    socket.set_recv_buffer_size(4096)?;
    #[cfg(target_os = "linux")]
    use_ethernet_segments(&socket)?;
    let mut stream = socket.connect(server.address.parse()?).await?;
    let body = json!({"model": Model::Flood, "n": 2, "prompt": QUESTION}).to_string();
    let head = format!(
        "POST {BEST_OF_N} HTTP/1.1\r\nhost: {}\r\naccept: text/event-stream",
        server.address
    );
    stream
        .write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())
        .await?;
    Ok(stream)
}

/// With loopback's 64 KiB segments the kernel would buffer megabytes, and the server would never
/// notice that the caller has stopped reading.
#[cfg(target_os = "linux")]
fn use_ethernet_segments(socket: &TcpSocket) -> std::io::Result<()> {
    let (socket, bytes): (_, libc::c_int) = (std::os::fd::AsRawFd::as_raw_fd(socket), 1460);
    let length = size_of_val(&bytes) as libc::socklen_t;
    // SAFETY: the socket is open, and the call only reads the integer that it is given.
    match unsafe {
        libc::setsockopt(
            socket,
            libc::IPPROTO_TCP,
            libc::TCP_MAXSEG,
            (&raw const bytes).cast(),
            length,
        )
    } {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error()),
    }
}

//! MCP on standard input and output, a message to a line.

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncRead, AsyncWrite};

use super::tools::Tools;
use crate::run::{Error, ErrorKind, Result};

/// Serves one client on standard input and output, until it closes the input.
pub async fn serve_stdio(tools: Tools, max_message_bytes: usize) -> Result<()> {
    serve_lines(
        tools,
        tokio::io::stdin(),
        tokio::io::stdout(),
        max_message_bytes,
    )
    .await
}

pub async fn serve_lines(
    tools: Tools,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    max_message_bytes: usize,
) -> Result<()> {
    let transport =
        AsyncRwTransport::new_server(input, output).with_max_line_length(max_message_bytes);
    match tools.serve(transport).await {
        Ok(running) => {
            running.waiting().await.map_err(Error::internal)?;
            Ok(())
        }
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(ErrorKind::MalformedRequest
            .because(format!("the MCP client did not start well: {error}"))),
    }
}

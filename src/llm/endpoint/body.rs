//! A request body of known length that is sent in pieces, without copying them into one.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use hyper::body::{Body, Frame, SizeHint};

/// To copy this much takes less than to send it in pieces.
const COPIED_BYTES: usize = 1024;

pub fn body_from_pieces(pieces: Vec<Bytes>) -> reqwest::Body {
    if pieces.iter().map(Bytes::len).sum::<usize>() <= COPIED_BYTES {
        return pieces.concat().into();
    }
    reqwest::Body::wrap(Pieces(pieces.into_iter()))
}

struct Pieces(std::vec::IntoIter<Bytes>);

impl Body for Pieces {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        _: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        Poll::Ready(self.0.next().map(|piece| Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.0.len() == 0
    }

    fn size_hint(&self) -> SizeHint {
        let length: usize = self.0.as_slice().iter().map(Bytes::len).sum();
        SizeHint::with_exact(length as u64)
    }
}

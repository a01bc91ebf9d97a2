//! One gRPC call on one HTTP/2 stream: a request, some answers, and a status.
//!
//! A general gRPC client hands each call through two more tasks and their queues, which shows
//! where there are thousands of small calls.

use std::fmt;

use h2::RecvStream;
use h2::client::SendRequest;
use http::header::{CONTENT_TYPE, TE};
use http::{HeaderMap, HeaderValue, Request, Uri};
use percent_encoding::percent_decode;
use prost::Message;
use prost::bytes::{Buf, BufMut, Bytes, BytesMut};

/// Far above gRPC's default of 4 MiB, which the AWS provider's schema alone exceeds.
const MAX_MESSAGE_BYTES: usize = 1 << 30;
/// Before each message stand a flag for compression, which is never offered, and its length.
const PREFIX_BYTES: usize = 5;

/// Why a call has no answer.
#[derive(Debug)]
pub(crate) enum Failure {
    /// The provider has no such method.
    Unimplemented,
    /// The exchange broke off, as when the provider dies.
    CutOff(String),
    Refused(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unimplemented => f.write_str("it has no such method"),
            Self::CutOff(cause) | Self::Refused(cause) => f.write_str(cause),
        }
    }
}

impl From<h2::Error> for Failure {
    fn from(error: h2::Error) -> Self {
        Self::CutOff(error.to_string())
    }
}

pub(super) struct Exchange {
    /// They hold the status of a call that fails at once.
    headers: HeaderMap,
    body: RecvStream,
    received: BytesMut,
}

impl Exchange {
    pub async fn begin(
        sender: SendRequest<Bytes>,
        path: &'static str,
        message: impl Message,
    ) -> Result<Self, Failure> {
        let length = message.encoded_len();
        check_length(length)?;
        let mut framed = Vec::with_capacity(PREFIX_BYTES + length);
        framed.put_u8(0);
        framed.put_u32(length as u32);
        message.encode(&mut framed).map_err(refused)?;

        // The host only fills a header. The socket decides where the bytes go.
        let uri = Uri::builder().scheme("http").authority("localhost").path_and_query(path);
        let request = Request::post(uri.build().map_err(refused)?)
            .header(CONTENT_TYPE, HeaderValue::from_static("application/grpc"))
            .header(TE, HeaderValue::from_static("trailers"));
        let request = request.body(()).map_err(refused)?;
        let (response, mut stream) = sender.ready().await?.send_request(request, false)?;
        // A provider may refuse a call before it has read it. The response then says why.
        drop(stream.send_data(framed.into(), true));
        let (head, body) = response.await?.into_parts();
        Ok(Self { headers: head.headers, body, received: BytesMut::new() })
    }

    /// The next answer, or `None` once the call has ended well.
    pub async fn next<R: Message + Default>(&mut self) -> Result<Option<R>, Failure> {
        loop {
            if let Some(message) = self.take_message()? {
                return R::decode(message).map(Some).map_err(refused);
            }
            let Some(chunk) = self.body.data().await.transpose()? else { break };
            self.body.flow_control().release_capacity(chunk.len())?;
            self.received.extend_from_slice(&chunk);
        }
        status(self.body.trailers().await?.as_ref().unwrap_or(&self.headers))?;
        match self.received.is_empty() {
            true => Ok(None),
            false => Err(Failure::CutOff("its answer is incomplete".into())),
        }
    }

    pub async fn only_answer<R: Message + Default>(mut self) -> Result<R, Failure> {
        let answer = self.next().await?.ok_or_else(|| refused("it gave no answer"))?;
        self.next::<R>().await?.map_or(Ok(answer), |_| Err(refused("it gave several answers")))
    }

    fn take_message(&mut self) -> Result<Option<Bytes>, Failure> {
        let Some(mut length) = self.received.get(1..PREFIX_BYTES) else { return Ok(None) };
        let length = length.get_u32() as usize;
        check_length(length)?;
        if self.received.len() < PREFIX_BYTES + length {
            return Ok(None);
        }
        self.received.advance(PREFIX_BYTES);
        Ok(Some(self.received.split_to(length).freeze()))
    }
}

fn check_length(length: usize) -> Result<(), Failure> {
    match length <= MAX_MESSAGE_BYTES {
        true => Ok(()),
        false => Err(refused(format!("a message of {length} bytes is over the limit of 1 GiB"))),
    }
}

fn status(fields: &HeaderMap) -> Result<(), Failure> {
    let message = || {
        let text = fields.get("grpc-message").map_or_default(HeaderValue::as_bytes);
        percent_decode(text).decode_utf8_lossy().into_owned()
    };
    match fields.get("grpc-status").map(HeaderValue::as_bytes) {
        Some(b"0") => Ok(()),
        Some(b"12") => Err(Failure::Unimplemented),
        // "Internal" and "unavailable".
        Some(b"13" | b"14") => Err(Failure::CutOff(message())),
        Some(_) => Err(Failure::Refused(message())),
        None => Err(Failure::CutOff("its answer ends without a status".into())),
    }
}

fn refused(cause: impl ToString) -> Failure {
    Failure::Refused(cause.to_string())
}

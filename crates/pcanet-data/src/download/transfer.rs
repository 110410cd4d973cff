//! Transfers one file, with retries that resume where the server allows it.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::thread::sleep;
use std::time::Duration;

use ureq::Agent;
use ureq::http::StatusCode;

const MAX_RETRIES: u32 = 5;

pub(super) struct Client {
    pub(super) agent: Agent,
    /// Doubled after each failure.
    pub(super) retry_delay: Duration,
    pub(super) max_bytes: u64,
}

struct Transfer<'a> {
    output: &'a mut File,
    received: u64,
    /// The `ETag` or `Last-Modified` value, which shows whether the file has changed between requests.
    validator: Option<String>,
    has_checksum: bool,
}

impl Client {
    pub(super) fn transfer_file(
        &self,
        url: &str,
        has_checksum: bool,
        output: &mut File,
        progress: &dyn Fn(u64, Option<u64>),
    ) -> Result<(), ureq::Error> {
        let mut transfer = Transfer { output, received: 0, validator: None, has_checksum };
        let (mut retry_count, mut max_received) = (0, 0);
        loop {
            let Err(error) = self.request_remainder(url, &mut transfer, progress) else { return Ok(()) };
            // Only consecutive failures without new data count.
            if transfer.received > max_received {
                (retry_count, max_received) = (0, transfer.received);
            }
            if retry_count == MAX_RETRIES || !is_transient(&error) {
                return Err(error);
            }
            sleep(self.retry_delay * (1 << retry_count));
            retry_count += 1;
        }
    }

    fn request_remainder(
        &self,
        url: &str,
        transfer: &mut Transfer,
        progress: &dyn Fn(u64, Option<u64>),
    ) -> Result<(), ureq::Error> {
        let mut request = self.agent.get(url);
        // Without a validator or a checksum, parts of two versions could be joined unnoticed.
        if transfer.received > 0 && (transfer.validator.is_some() || transfer.has_checksum) {
            request = request.header("Range", format!("bytes={}-", transfer.received));
            if let Some(validator) = &transfer.validator {
                request = request.header("If-Range", validator);
            }
        }
        let response = request.call()?;
        let get_header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        if response.status() != StatusCode::PARTIAL_CONTENT {
            let strong_etag = get_header("ETag").filter(|etag| !etag.starts_with("W/"));
            transfer.validator = strong_etag.or(get_header("Last-Modified")).map(String::from);
            transfer.received = 0;
            transfer.output.set_len(0)?;
            transfer.output.rewind()?;
        } else if !get_header("Content-Range")
            .is_some_and(|range| range.starts_with(&format!("bytes {}-", transfer.received)))
        {
            transfer.received = 0;
            return Err(io::Error::other("the server sent a different range from the one requested").into());
        }
        let body = response.into_body();
        let total = body.content_length().map(|length| length.saturating_add(transfer.received));
        let mut reader = body.into_with_config().limit(self.max_bytes - transfer.received).reader();
        let mut buffer = vec![0; 1 << 16];
        progress(transfer.received, total);
        while let count @ 1.. = reader.read(&mut buffer)? {
            transfer.output.write_all(&buffer[..count])?;
            transfer.received += count as u64;
            progress(transfer.received, total);
        }
        Ok(())
    }
}

fn is_transient(error: &ureq::Error) -> bool {
    use ureq::Error::{ConnectionFailed, HostNotFound, Io, Protocol, StatusCode, Timeout};
    match error {
        StatusCode(code) => matches!(code, 408 | 429 | 500..),
        // A rejected certificate arrives as `InvalidData`.
        Io(cause) => !matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::InvalidData),
        other => matches!(other, ConnectionFailed | HostNotFound | Protocol(_) | Timeout(_)),
    }
}

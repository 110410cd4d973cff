use std::cell::Cell;
use std::io::{BufRead, BufReader, Cursor, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use tempfile::tempdir;
use zip::write::SimpleFileOptions;

use super::*;
use crate::{Dataset, Options};

/// A status with any further headers, a body, and the number of announced bytes that are not sent.
type Response = (&'static str, Vec<u8>, usize);

/// Serves `responses` in order on the loopback interface. Returns the URL, and each request in lower case.
fn serve_responses(responses: Vec<Response>) -> (&'static str, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (sender, requests)) = (format!("http://{}/file", listener.local_addr().unwrap()), channel());
    std::thread::spawn(move || {
        for (status, body, missing_bytes) in responses {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let _ = sender.send(lines.collect::<String>().to_lowercase());
            let length = body.len() + missing_bytes;
            let headers = format!("HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n");
            stream.write_all(&[headers.as_bytes(), &body].concat()).unwrap();
        }
    });
    (url.leak(), requests)
}

/// Serves the same response to every retry.
fn serve_response(status: &'static str, body: Vec<u8>, missing_bytes: usize) -> &'static str {
    serve_responses(vec![(status, body, missing_bytes); 8]).0
}

fn build_zip(names: &[&str], content: &[u8]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for name in names {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn build_tar(name: &str, kind: tar::EntryType) -> Vec<u8> {
    let mut header = tar::Header::new_old();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(0);
    header.set_cksum();
    [header.as_bytes().as_slice(), &[0; 1024]].concat()
}

/// Installs into `parent/orl`, requires exactly one image, and returns the last progress report.
fn install_download(download: Download, parent: &Path) -> Result<(u64, Option<u64>), Error> {
    let agent = Agent::config_builder().proxy(None).build().into();
    let (client, last_report) =
        (Client { agent, retry_delay: Duration::ZERO, max_bytes: MAX_BYTES }, Cell::new((0, None)));
    let validate_directory = |directory: &Path| match Dataset::read(directory, &Options::default())?.items.len() {
        1 => Ok(()),
        count => Err(Error::from_problem(directory, format!("{count} samples, not 1"))),
    };
    install_with_client(&client, &[download], &parent.join("orl"), &validate_directory, &|received, total| {
        last_report.set((received, total))
    })?;
    Ok(last_report.get())
}

fn serve_download(file: &'static str, body: Vec<u8>) -> Download<'static> {
    Download { url: serve_response("200 OK", body, 0), file, checksum: None }
}

#[test]
fn archives_are_verified_and_unpacked() {
    let format_hex = |digest: &[u8]| &*digest.iter().map(|byte| format!("{byte:02x}")).collect::<String>().leak();
    let (zip, tar) =
        (build_zip(&["faces/s1/1.pgm"], b"P2 1 1 1 0"), build_tar("./faces/s1/1.pgm", tar::EntryType::Regular));
    let checksums =
        [Checksum::Md5(format_hex(&Md5::digest(&zip))), Checksum::Sha256(format_hex(&Sha256::digest(&tar)))];
    for ((file, body), checksum) in [("a.zip", zip), ("a.tar", tar)].into_iter().zip(checksums) {
        let (data, length) = (tempdir().unwrap(), body.len() as u64);
        let download = Download { checksum: Some(checksum), ..serve_download(file, body) };
        assert_eq!(install_download(download, data.path()).unwrap(), (length, Some(length)));
        assert!(data.path().join("orl/faces/s1/1.pgm").is_file());

        assert_eq!(fs::read_dir(data.path()).unwrap().count(), 1);
    }
}

#[test]
fn failed_installation_leaves_no_files() {
    let build_valid_zip = || build_zip(&["s1/1.pgm"], b"");
    let data = tempdir().unwrap();
    let absolute = data.path().join("1.pgm").display().to_string();
    let mut link = zip::ZipWriter::new(Cursor::new(Vec::new()));
    link.add_symlink("s1", "..", SimpleFileOptions::default()).unwrap();
    for (download, cause) in [
        (Download { checksum: Some(Checksum::Md5("00")), ..serve_download("a.zip", build_valid_zip()) }, "checksum"),
        (Download { url: serve_response("404 Not Found", Vec::new(), 0), file: "a.zip", checksum: None }, "404"),
        (
            Download { url: serve_response("200 OK", build_valid_zip(), 9), file: "a.zip", checksum: None },
            "could not download",
        ),
        (serve_download("a.zip", b"<html>moved</html>".into()), "corrupt"),
        (serve_download("a.zip", build_zip(&["s1/1.pgm", "s1/2.pgm"], b"")), "2 samples, not 1"),
        (serve_download("a.zip", build_zip(&["../../1.pgm"], b"")), "outside"),
        (serve_download("a.zip", build_zip(&["..\\..\\1.pgm"], b"")), "outside"),
        (serve_download("a.zip", build_zip(&[&absolute], b"")), "outside"),
        (serve_download("a.zip", link.finish().unwrap().into_inner()), "link"),
        (serve_download("a.tar", build_tar("../../1.pgm", tar::EntryType::Regular)), "outside"),
        (serve_download("a.tar", build_tar("s1", tar::EntryType::Symlink)), "link"),
        (serve_download("a.tar", build_tar("s1", tar::EntryType::Link)), "link"),
    ] {
        let message = install_download(download, data.path()).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
        assert_eq!(fs::read_dir(data.path()).unwrap().count(), 0, "{message}");
    }
}

#[test]
fn decompression_stops_at_the_size_limit() {
    let data = tempdir().unwrap();
    let archive = data.path().join("a.zip");
    fs::write(&archive, build_zip(&["a", "b"], &[0; 6000])).unwrap();
    let message = unpack::unpack_archive(&archive, data.path(), 10_000).unwrap_err().to_string();
    assert!(message.contains("size limit"), "{message}");
}

#[test]
fn interrupted_transfers_resume_or_restart() {
    const TAGGED: &str = "200 OK\r\nETag: \"a\"";
    let whole: Response = ("200 OK", b"0123456789".into(), 0);
    let make_prefix = |status| -> Response { (status, b"0123".into(), 6) };
    let remainder = ("206 Partial Content\r\nContent-Range: bytes 4-9/10", b"456789".into(), 0);
    let wrong_range = ("206 Partial Content\r\nContent-Range: bytes 5-9/10", b"56789".into(), 0);
    for (responses, expected_ranges) in [
        (vec![("503 Unavailable", Vec::new(), 0), make_prefix(TAGGED), remainder], &[false, false, true][..]),
        (vec![make_prefix(TAGGED), whole.clone()], &[false, true]),
        (vec![make_prefix(TAGGED), wrong_range, whole.clone()], &[false, true, false]),
        (vec![make_prefix("200 OK"), whole], &[false, false]),
    ] {
        let ((url, requests), data) = (serve_responses(responses), tempdir().unwrap());
        let last_report = install_download(Download { url, file: "1.pgm", checksum: None }, data.path()).unwrap();
        assert_eq!(
            (last_report, fs::read(data.path().join("orl/1.pgm")).unwrap()),
            ((10, Some(10)), b"0123456789".into())
        );
        let is_range_request =
            |request: String| request.contains("range: bytes=4-") && request.contains("if-range: \"a\"");
        assert_eq!(requests.try_iter().map(is_range_request).collect::<Vec<_>>(), expected_ranges);
    }
}

#[test]
fn only_transient_failures_are_retried() {
    for (status, request_count) in [("404 Not Found", 1), ("503 Unavailable", 6)] {
        let (url, requests) = serve_responses(vec![(status, Vec::new(), 0); 8]);
        install_download(Download { url, file: "a.zip", checksum: None }, tempdir().unwrap().path()).unwrap_err();
        assert_eq!(requests.try_iter().count(), request_count);
    }
}

//! What becomes of a connection whose request was refused before its body was read.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use rstest::rstest;

use super::{Server, racks};
use crate::support::Sandbox;

struct Connection(BufReader<TcpStream>);

impl Connection {
    fn to(server: &Server) -> Self {
        let socket = TcpStream::connect(server.address()).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        socket.set_nodelay(true).unwrap();
        Self(BufReader::new(socket))
    }

    fn send(&mut self, text: &str) {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
    }

    /// The status of the next answer, and whether it says that the connection will close.
    fn answer(&mut self) -> (u16, bool) {
        let lines = (&mut self.0).lines().map(Result::unwrap);
        let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.expect("it was closed without notice").parse().unwrap()];
        self.0.read_exact(&mut body).unwrap();
        (head[0][9..12].parse().unwrap(), head.iter().any(|line| line == "connection: close"))
    }
}

fn head(start: &str, more: &str) -> String {
    format!("{start} HTTP/1.1\r\nHost: localhost\r\n{more}\r\n\r\n")
}

#[rstest]
#[case::no_route("POST /v1/nothing", 404)]
#[case::no_method("POST /v1/status", 405)]
#[case::bad_path("POST /v1/plans/first/apply", 400)]
#[case::takes_no_body("POST /v1/repair/resume", 200)]
#[case::too_large("POST /v1/drain", 413)]
fn a_connection_is_usable_again_unless_its_answer_says_not(
    #[case] start: &str,
    #[case] status: u16,
    #[values(false, true)] is_chunked: bool,
) {
    let sandbox = Sandbox::new();
    sandbox.write("racks.toml", racks(&[("r1", "n1")]));
    let server = Server::start(&sandbox, "--cluster racks.toml --data data --max-body 1KiB");
    let body = " ".repeat(if status == 413 { 100_000 } else { 1000 });
    let (framing, body) = match is_chunked {
        true => (
            "Transfer-Encoding: chunked".into(),
            format!("{:x}\r\n{body}\r\n0\r\n\r\n", body.len()),
        ),
        false => (format!("Content-Length: {}", body.len()), body),
    };
    // A busy machine may hold the body up for so long that the server rightly closes.
    super::eventually(|| {
        let mut connection = Connection::to(&server);
        connection.send(&head(start, &framing));
        std::thread::sleep(Duration::from_millis(30));
        connection.send(&body);
        let (found, closes) = connection.answer();
        assert_eq!(found, status);
        if closes {
            return Err("the connection is never kept".to_owned());
        }
        connection.send(&head("GET /healthz", "Accept: */*"));
        assert_eq!(connection.answer(), (200, false));
        Ok(())
    });
}

#[rstest]
#[case::never_sent("Content-Length: 9")]
#[case::not_invited("Content-Length: 9\r\nExpect: 100-continue")]
fn a_refusal_says_that_it_closes_if_the_body_does_not_come(#[case] framing: &str) {
    let sandbox = Sandbox::new();
    let server = Server::on(&sandbox, &racks(&[("r1", "n1")]));
    let mut connection = Connection::to(&server);
    connection.send(&head("POST /v1/nothing", framing));
    assert_eq!(connection.answer(), (404, true));
}

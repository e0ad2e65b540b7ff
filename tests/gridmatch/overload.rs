//! One client cannot use a server up.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::fixture::*;

const LAB: &str = "concept n1 : Node { cpus = 8 }";

/// A server with so many file descriptors, and the tokens of a greedy user and of another.
fn serve(files: usize) -> (Site, Server, [String; 2]) {
    let mut site = Site::with(LAB);
    let tokens = ["greedy", "other"].map(|name| site.token(name, "user"));
    site.wrapper = ["sh", "-c", &format!("ulimit -n {files}; exec \"$0\" \"$@\"")].map(String::from).into();
    let server = site.serve(&[]);
    (site, server, tokens)
}

fn connect(server: &Server) -> TcpStream {
    let stream = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    stream
}

/// Sends the head of a request, with further header lines.
fn begin(server: &Server, token: &str, route: &str, headers: &str) -> TcpStream {
    let mut stream = connect(server);
    write!(stream, "{route} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\n{headers}\r\n").unwrap();
    stream
}

fn status(stream: &mut TcpStream) -> u16 {
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}

fn is_closed_by_the_server(stream: &mut TcpStream) -> bool {
    stream
        .read_to_end(&mut Vec::new())
        .map_or_else(|cause| cause.kind() == std::io::ErrorKind::ConnectionReset, |_| true)
}

#[test]
fn a7_at_the_limit_the_oldest_idle_connection_gives_way() {
    let (_site, server, [greedy, other]) = serve(128);
    let mut stream = begin(&server, &greedy, "GET /v1/events", "");
    assert_eq!(status(&mut stream), 200);
    let mut idle: Vec<_> = (0..200).map(|_| connect(&server)).collect();
    assert_eq!(server.call(&other, "POST /v1/bookings", json!({ "goal": "Node", "for": "1h" })).status, 201);

    // The first has been closed already, and not by its time-out, since the last is still open.
    assert!(is_closed_by_the_server(&mut idle[0]));
    write!(idle[199], "GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    assert_eq!(status(&mut idle[199]), 200);
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(stream));
    assert!(lines.any(|line| line.unwrap().contains("accepted")));
}

#[test]
fn a7_idle_and_stalled_connections_time_out() {
    let (_site, server, [token, _]) = serve(128);
    let mut half_a_head = connect(&server);
    write!(half_a_head, "GET /healthz HTT").unwrap();
    let mut streams = [
        connect(&server),
        half_a_head,
        begin(&server, &token, "GET /v1/me", ""),
        begin(&server, &token, "POST /v1/match", "content-length: 10\r\n"),
    ];
    assert!(streams.iter_mut().all(is_closed_by_the_server));
}

#[test]
fn a8_one_user_gets_only_a_share_of_the_event_streams() {
    let (_site, server, [greedy, other]) = serve(128);
    let mut streams = Vec::new();
    let refusal = loop {
        streams.push(begin(&server, &greedy, "GET /v1/events", ""));
        match status(streams.last_mut().unwrap()) {
            200 => assert!(streams.len() < 50),
            refusal => break refusal,
        }
    };
    assert_eq!([refusal, status(&mut begin(&server, &other, "GET /v1/events", ""))], [503, 200]);
}

#[test]
fn a8_one_user_cannot_fill_the_connections_with_stalled_requests() {
    let (_site, server, [greedy, other]) = serve(128);
    let _stalled: Vec<_> =
        (0..200).map(|_| begin(&server, &greedy, "POST /v1/match", "content-length: 10\r\n")).collect();
    assert_eq!(server.call(&other, "GET /v1/me", Value::Null).status, 200);
}

#[test]
fn a8_one_user_has_one_large_upload_at_a_time() {
    let (_site, server, [greedy, other]) = serve(128);
    let upload =
        |token| begin(&server, token, "POST /v1/check", "content-length: 300000000\r\nexpect: 100-continue\r\n");
    let mut first = upload(&greedy);
    assert_eq!(status(&mut first), 100);
    let mut further = [(); 3].map(|()| upload(&greedy));
    assert_eq!(status(&mut upload(&other)), 100);
    assert_eq!(further.each_mut().map(status), [503; 3]);
}

#[test]
fn a8_one_users_slow_queries_leave_turns_for_others() {
    let (_site, server, [greedy, other]) = serve(128);
    let slow = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i }";
    let path =
        format!("GET /sparql?{}", form_urlencoded::Serializer::new(String::new()).append_pair("query", slow).finish());
    let mut queries = [(); 8].map(|()| begin(&server, &greedy, &path, ""));
    // Four of them are turned away after their wait, so the others are running by then.
    queries.iter().for_each(|stream| stream.set_nonblocking(true).unwrap());
    eventually("four were refused", || queries.iter_mut().filter(|it| it.peek(&mut [0]).is_ok()).count() == 4);
    assert_eq!(server.call(&other, "POST /v1/query", json!({ "query": "ASK {}" })).status, 200);
}

//! A provider that speaks protocol 6, against a server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use firma_model::*;
use firma_value::{Type, Value};

use crate::bench::*;

const OBJECT: &str = r#"{"id":"1","colour":"red"}"#;

/// Answers every request with the object. Gives its URL, and each request's method and path.
fn serve() -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (seen, requests) = channel();
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let mut stream = BufReader::new(stream.unwrap());
            let head: Vec<_> = stream
                .by_ref()
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty())
                .collect();
            let length =
                head.iter().find_map(|line| line.strip_prefix("Content-Length: ")).unwrap_or("0");
            stream.read_exact(&mut vec![0; length.parse().unwrap()]).unwrap();
            seen.send(head[0].replace(" HTTP/1.1", "")).unwrap();
            let length = OBJECT.len();
            write!(
                stream.get_mut(),
                "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{OBJECT}"
            )
            .unwrap();
        }
    });
    (url, requests)
}

#[test]
fn an_object_is_created_and_destroyed() {
    let (url, requests) = serve();
    let bench = Bench::real("restapi", "3.0.0");
    let plugins = bench.plugins();
    let provider = bench.configure(&plugins, InstanceKey::None, &[("uri", Value::string(url))]);
    let arguments = [("path", Value::string("/things")), ("data", Value::string(OBJECT))];
    let config = filled(&bench.block(&plugins, Mode::Managed, "restapi_object"), &arguments);
    assert!(provider.validate_resource(Mode::Managed, "restapi_object", &config).is_empty());

    let created = ok(try_create(&*provider, "restapi_object", &config)).object;
    assert_eq!(text(created.value.get("api_data").unwrap(), "colour"), "red");
    ok(provider.apply_change(
        subject("restapi_object"),
        &created.value,
        &ResourceObject::new(null()),
        &null(),
    ));
    let changes: Vec<_> =
        requests.try_iter().filter(|request| !request.starts_with("GET")).collect();
    assert_eq!(changes, ["POST /things", "DELETE /things/1"]);
}

#[test]
fn each_configuration_gets_a_new_process_even_with_equal_arguments() {
    let bench = Bench::real("restapi", "3.0.0");
    let plugins = bench.plugins();
    let (known, unknown) = (Value::string("http://127.0.0.1:1"), Value::unknown(Type::String));
    let starts = [&unknown, &known, &known].map(|uri| {
        bench.configure(&plugins, InstanceKey::None, &[("uri", uri.clone())]);
        bench.starts().len()
    });
    assert_eq!(starts, [1, 2, 3]);
}

#[test]
fn nested_attributes_are_decoded() {
    let bench = Bench::real("restapi", "3.0.0");
    let block = bench.block(&bench.plugins(), Mode::Managed, "restapi_object");
    let nested = block.attributes["read_search"].nested.as_ref().unwrap();
    assert_eq!(
        (nested.nesting, &nested.block.attributes["search_key"].ty),
        (Nesting::Single, &Type::String)
    );
}

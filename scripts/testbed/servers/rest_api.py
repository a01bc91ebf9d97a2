"""A REST API for the restapi provider. It stores JSON objects under /objects, by their `id`."""

import argparse
import json
import time

from testbed.serving import JSON_HEADERS, LoopbackServer, RequestHandler, parse_server_arguments, run_server

objects: dict[str, object] = {}


class Handler(RequestHandler):
    latency_s = 0.0

    def write_json(self, value: object) -> None:
        body = json.dumps(value, sort_keys=True).encode()
        time.sleep(self.latency_s)
        self.write_response(404 if value is None else 200, body, JSON_HEADERS)

    def get_object_id(self) -> str:
        return self.path.removeprefix("/objects").strip("/")

    def do_GET(self) -> None:
        object_id = self.get_object_id()
        self.write_json(objects.get(object_id) if object_id else objects)

    def do_PUT(self) -> None:
        value = json.loads(self.read_body())
        objects[value["id"]] = value
        self.write_json(value)

    do_POST = do_PUT

    def do_DELETE(self) -> None:
        self.write_json(objects.pop(self.get_object_id(), None))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=0, help="the delay of each response, in seconds")
    options = parse_server_arguments(parser)
    Handler.latency_s = options.latency
    run_server(LoopbackServer(options.port, Handler))


if __name__ == "__main__":
    main()

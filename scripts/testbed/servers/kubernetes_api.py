"""Kubernetes clusters under /NAME/api, each with at most one ConfigMap. /log lists the write requests."""

import argparse
import json

from testbed.serving import JSON_HEADERS, LoopbackServer, RequestHandler, parse_server_arguments, run_server

CONFIG_MAP = json.dumps({"metadata": {"name": "app", "namespace": "default"}}).encode()
write_log: list[str] = []


class Handler(RequestHandler):
    def get_cluster_name(self) -> str:
        return self.path.split("/")[1]

    def do_GET(self) -> None:
        if self.path == "/log":
            self.write_response(200, "".join(write_log).encode())
        elif write_log[-1:] == [f"POST {self.get_cluster_name()}\n"]:
            self.write_response(200, CONFIG_MAP, JSON_HEADERS)
        else:
            self.write_response(404, headers=JSON_HEADERS)

    def do_POST(self) -> None:
        self.read_body()
        write_log.append(f"{self.command} {self.get_cluster_name()}\n")
        self.write_response(200, CONFIG_MAP, JSON_HEADERS)

    do_DELETE = do_POST


if __name__ == "__main__":
    run_server(LoopbackServer(parse_server_arguments(argparse.ArgumentParser(description=__doc__)).port, Handler))
